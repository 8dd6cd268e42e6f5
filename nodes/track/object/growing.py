"""From a click to a box, by region growing: the region of similar colour whose border lies best on edges."""

import cv2
import numpy as np

from engine.kit.picture import Picture
from nodes.messages import Box
from nodes.vision.boxes import box_around, moved_into

SIZE = 256
"""Pixels along the longer side of the picture that is searched."""
TOLERANCES = (7, 11, 16, 23, 32, 45)
"""The distances in Lab from the clicked colour that are tried."""
LIGHTNESS_WEIGHT = 0.4
"""Lightness counts less than colour, since shading varies it within one object."""
MAX_SHARE = 0.45
"""A region whose box covers more of the picture is background."""
MIN_PIXELS = 16
"""A smaller region is a speck."""
MIN_EDGE = 6.0
"""The least median step in Lab across the region's border."""
AREA_POWER = 0.2
"""This favours the larger of two regions with equal borders, since the smaller is usually a marking on it."""
SQUARE_SHARE = 0.12
"""The side of the fallback square, as a share of the picture's shorter side."""
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_FILLED = 128


def grow_box(image: np.ndarray, x: float, y: float) -> Box:
    """The box of the object at a point of a BGR image, or a modest square if nothing stands out there."""
    small = cv2.medianBlur(Picture(image).reduced(SIZE), 3)
    across = image.shape[1] / small.shape[1]
    down = image.shape[0] / small.shape[0]
    seed = min(int(x / across), small.shape[1] - 1), min(int(y / down), small.shape[0] - 1)
    distance = _distance_from(small, seed)
    edges = cv2.morphologyEx(distance, cv2.MORPH_GRADIENT, _CROSS)
    merit, (left, top, width, height) = max(_region(distance, edges, seed, tolerance) for tolerance in TOLERANCES)
    if merit:
        return Box(left * across, top * down, width * across, height * down)
    rows, columns = image.shape[:2]
    side = SQUARE_SHARE * min(rows, columns)
    return moved_into(box_around(x, y, side, side), Box(0, 0, columns, rows))


def warm_up() -> None:
    """OpenCV builds its Lab tables on first use, which takes a tenth of a second."""
    grow_box(np.zeros((16, 16, 3), np.uint8), 8, 8)


def _distance_from(image: np.ndarray, seed: tuple[int, int]) -> np.ndarray:
    lab = cv2.cvtColor(image, cv2.COLOR_BGR2LAB)
    x, y = seed
    colour = np.median(lab[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3], axis=(0, 1))
    squares = np.square((np.arange(256)[:, None] - colour) * (LIGHTNESS_WEIGHT, 1, 1)).astype(np.float32)
    return cv2.convertScaleAbs(cv2.sqrt(cv2.transform(cv2.LUT(lab, squares[None]), np.ones((1, 3)))))


def _region(
    distance: np.ndarray, edges: np.ndarray, seed: tuple[int, int], tolerance: int
) -> tuple[float, tuple[int, ...]]:
    """The merit, 0 if it is no object, and the box of the region within this tolerance."""
    alike = cv2.threshold(distance, tolerance, 255, cv2.THRESH_BINARY_INV)[1]
    # Closing crosses seams and print; opening cuts thin leaks into the background.
    alike = cv2.morphologyEx(cv2.morphologyEx(alike, cv2.MORPH_CLOSE, _CROSS), cv2.MORPH_OPEN, _CROSS)
    if not alike[seed[::-1]]:
        return 0.0, (0, 0, 0, 0)
    area, _, _, box = cv2.floodFill(alike, None, seed, (_FILLED,))
    if area < MIN_PIXELS or box[2] * box[3] > MAX_SHARE * alike.size:
        return 0.0, tuple(box)
    contours, _ = cv2.findContours((alike == _FILLED).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    border = contours[0][:, 0]
    edge = float(np.median(edges[border[:, 1], border[:, 0]]))
    fullness = area / (box[2] * box[3])
    return (edge * fullness * area**AREA_POWER if edge >= MIN_EDGE else 0.0), tuple(box)
