"""One frame, made ready for analysis.

Positions inside the tracker are in pixels of the `fine` image, whose first pixel covers 0 to 1.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from nodes.colour.reduce import reduce
from nodes.messages import Detection, Mask

# Enough for the coarsest image that any cue makes.
LEAST_SIDE = 16


@dataclass(frozen=True, eq=False)
class View:
    """What every cue sees of a frame. Its arrays are contiguous, and cues must not write to them."""

    fine: np.ndarray
    """BGR at the analysis size, for outlines."""
    coarse: np.ndarray
    """BGR at exactly half that, for maps of the whole picture."""
    grey: np.ndarray
    """`coarse` in grey."""
    mask: np.ndarray | None
    """The upstream mask, laid over `coarse`."""
    brightness: float
    """The mean grey level, by which thresholds scale."""
    step: float
    """Seconds since the frame before."""
    detections: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    """An upstream detector's boxes, as rows of (x, y, radius, score). The radius is half the mean side."""


def prepare(image: np.ndarray, mask: Mask | None, size: int, step: float, detections: Sequence[Detection] = ()) -> View:
    """The view of a BGR image with its longer side at most `size`."""
    fine = reduce(image, size)
    height, width = (max(LEAST_SIDE, side - side % 2) for side in fine.shape[:2])
    if fine is image or fine.shape[:2] != (height, width):
        # Also copies a read-only or strided input, so that the compiled loops meet one array type only.
        fine = cv2.resize(fine, (width, height))
    coarse = cv2.resize(fine, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(coarse, cv2.COLOR_BGR2GRAY)
    laid = None if mask is None else lay_over(mask, image.shape, grey.shape)
    across, down = width / image.shape[1], height / image.shape[0]
    circles = np.array([(*d.box.centre, math.sqrt(d.box.w * d.box.h) / 2, d.score) for d in detections]).reshape(-1, 4)
    circles *= (across, down, math.sqrt(across * down), 1)
    return View(fine, coarse, grey, laid, max(cv2.mean(grey)[0], 8.0), step, circles)


def lay_over(mask: Mask, picture: tuple[int, ...], shape: tuple[int, ...]) -> np.ndarray:
    """The mask's pixels in an array of `shape` that covers a picture of the shape `picture`."""
    x, y, w, h = mask.box
    if not (mask.pixels.size and w > 0 and h > 0):
        return np.zeros(shape, np.uint8)
    if mask.pixels.shape == shape and (x, y, h, w) == (0, 0, *picture[:2]):
        return mask.pixels.copy()
    across, down = shape[1] / picture[1], shape[0] / picture[0]
    wide, tall = across * w / mask.pixels.shape[1], down * h / mask.pixels.shape[0]
    placing = np.array([[wide, 0, x * across + (wide - 1) / 2], [0, tall, y * down + (tall - 1) / 2]])
    return cv2.warpAffine(mask.pixels, placing, (shape[1], shape[0]), flags=cv2.INTER_NEAREST)
