"""Select pixels by hue, saturation and value, in OpenCV's units: hue 0 to 179, the others 0 to 255."""

from collections.abc import Iterable

import cv2
import numpy as np

from engine.kit.compiled import as_input, kernel
from nodes.colour.ranges import HsvRange


def select(image: np.ndarray, ranges: Iterable[HsvRange]) -> np.ndarray:
    """255 where a BGR image lies in any of the ranges, bounds included, and 0 elsewhere."""
    mask = np.zeros(image.shape[:2], np.uint8)
    _select(as_input(image), np.array(list(ranges), np.uint8).reshape(-1, 6), mask)
    return mask


@kernel
def hsv_of(blue: int, green: int, red: int) -> tuple[np.uint8, np.uint8, np.uint8]:
    """Exactly as `cv2.cvtColor`, but with divisions for its tables, so that a loop over pixels vectorises."""
    int32 = np.int32
    float32 = np.float32
    b = int32(blue)
    g = int32(green)
    r = int32(red)
    value = max(b, g, r)
    chroma = int32(value - min(b, g, r))
    sector = int32(g - b if value == r else b - r + 2 * chroma if value == g else r - g + 4 * chroma)
    per_value = int32(np.rint(float32(255 << 12) / float32(max(value, int32(1)))))
    per_chroma = int32(np.rint(float32(30 << 12) / float32(max(chroma, int32(1)))))
    hue = int32(int32(sector * per_chroma + 2048) >> 12)
    return np.uint8(hue + 180 if hue < 0 else hue), np.uint8(int32(chroma * per_value + 2048) >> 12), np.uint8(value)


@kernel
def _select(image: np.ndarray, ranges: np.ndarray, mask: np.ndarray) -> None:
    width = mask.shape[1]
    hues = np.empty(width, np.uint8)
    saturations = np.empty(width, np.uint8)
    values = np.empty(width, np.uint8)
    for row in range(len(mask)):
        colours = image[row].reshape(-1)
        marks = mask[row]
        for x in range(width):
            hues[x], saturations[x], values[x] = hsv_of(colours[3 * x], colours[3 * x + 1], colours[3 * x + 2])
        for number in range(len(ranges)):
            min_hue, max_hue, min_saturation, max_saturation, min_value, max_value = ranges[number]
            wraps = min_hue > max_hue
            for x in range(width):
                above = hues[x] >= min_hue
                below = hues[x] <= max_hue
                fits = ((above & below) | (wraps & (above | below))) & (saturations[x] >= min_saturation)
                fits &= (saturations[x] <= max_saturation) & (values[x] >= min_value) & (values[x] <= max_value)
                marks[x] |= np.uint8(255) * fits


def threshold(
    image: np.ndarray, ranges: Iterable[HsvRange], blur: int = 0, opening: int = 0, closing: int = 0
) -> np.ndarray:
    """The mask of the pixels of a BGR image that lie in any of the ranges.

    Args:
        blur: The radius of a box blur before the threshold.
        opening: The radius of a morphological opening after it, which removes specks.
        closing: The radius of a closing after that, which fills holes.
    """
    if blur:
        image = cv2.blur(image, (2 * blur + 1, 2 * blur + 1))
    mask = select(image, ranges)
    for operation, radius in ((cv2.MORPH_OPEN, opening), (cv2.MORPH_CLOSE, closing)):
        if radius:
            disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
            mask = cv2.morphologyEx(mask, operation, disc)
    return mask
