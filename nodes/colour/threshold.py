"""Select pixels by hue, saturation and value, in OpenCV's units: hue 0 to 179, the others 0 to 255."""

from collections.abc import Iterable

import cv2
import numpy as np

from engine.kit.compiled import kernel
from nodes.colour.ranges import HsvRange


def select(image: np.ndarray, ranges: Iterable[HsvRange]) -> np.ndarray:
    """255 where a BGR image lies in any of the ranges, bounds included, and 0 elsewhere."""
    pixels = np.ascontiguousarray(image).view()
    mask = np.zeros(image.shape[:2], np.uint8)
    pixels.flags.writeable = False  # One array type, so one compilation.
    _select(pixels, np.array(list(ranges), np.uint8).reshape(-1, 6), mask)
    return mask


@kernel
def hsv_of(blue: int, green: int, red: int) -> tuple[np.uint8, np.uint8, np.uint8]:
    """Exactly as `cv2.cvtColor`, but with divisions for its tables, so that a loop over pixels vectorises."""
    whole = np.int32
    single = np.float32
    b = whole(blue)
    g = whole(green)
    r = whole(red)
    value = max(b, g, r)
    spread = whole(value - min(b, g, r))
    turn = whole(g - b if value == r else b - r + 2 * spread if value == g else r - g + 4 * spread)
    per_value = whole(np.rint(single(255 << 12) / single(max(value, whole(1)))))
    per_spread = whole(np.rint(single(30 << 12) / single(max(spread, whole(1)))))
    hue = whole(whole(turn * per_spread + 2048) >> 12)
    return np.uint8(hue + 180 if hue < 0 else hue), np.uint8(whole(spread * per_value + 2048) >> 12), np.uint8(value)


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
            first, last, palest, fullest, darkest, brightest = ranges[number]
            wraps = first > last
            for x in range(width):
                above = hues[x] >= first
                below = hues[x] <= last
                fits = ((above & below) | (wraps & (above | below))) & (saturations[x] >= palest)
                fits &= (saturations[x] <= fullest) & (values[x] >= darkest) & (values[x] <= brightest)
                marks[x] |= np.uint8(255) * fits


def threshold(
    image: np.ndarray, ranges: Iterable[HsvRange], blur: int = 0, opening: int = 0, closing: int = 0
) -> np.ndarray:
    """The mask of a BGR image: blurred, selected, rid of specks, then of holes. Each step's size is a radius."""
    if blur:
        image = cv2.blur(image, (2 * blur + 1, 2 * blur + 1))
    mask = select(image, ranges)
    for operation, radius in ((cv2.MORPH_OPEN, opening), (cv2.MORPH_CLOSE, closing)):
        if radius:
            disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
            mask = cv2.morphologyEx(mask, operation, disc)
    return mask
