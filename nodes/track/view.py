"""One frame, made ready for analysis.

Positions inside the tracker are in pixels of the `fine` image, whose first pixel covers 0 to 1.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from engine.kit.ownership import freeze
from engine.kit.picture import Picture
from engine.kit.picture.forms import MAX_HALVED_SIDE
from nodes.messages import Detection, Mask
from nodes.vision.pyramid import halve

MIN_SIDE = 16
"""Pixels. This leaves enough for the coarsest image that any cue makes."""
MIN_BRIGHTNESS = 8.0
"""Grey levels. Thresholds that scale with the brightness would otherwise fall to zero in a black picture."""
COARSE_SCALE = 2
"""The size of a pixel of `View.coarse`, in pixels of `View.fine`."""
_NO_DETECTIONS = np.empty((0, 4))

PixelBounds = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels of `View.coarse`."""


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
    detections: np.ndarray
    """An upstream detector's boxes, as rows of (x, y, radius, score). The radius is half the root of the area."""
    has_chosen_colours: bool = False
    """Whether the mask holds colours that the user chose, outside which no ball is wanted."""


def prepare(picture: Picture, mask: Mask | None, size: int, step: float, detections: Sequence[Detection] = ()) -> View:
    """The view of a picture with its longer side at most `size`."""
    fine = picture.reduced(size)
    height, width = (max(MIN_SIDE, side - side % 2) for side in fine.shape[:2])
    # The compiled loops are to meet one array type only.
    is_usable = fine.shape[:2] == (height, width) and fine.flags.c_contiguous and not fine.flags.writeable
    if not is_usable:
        fine = freeze(cv2.resize(fine, (width, height)))
    coarse_side = max(width, height) // COARSE_SCALE
    # The picture's own halving is shared with the mask.
    coarse = picture.reduced(coarse_side) if is_usable and coarse_side <= MAX_HALVED_SIDE else freeze(halve(fine))
    grey = cv2.cvtColor(coarse, cv2.COLOR_BGR2GRAY)
    brightness = max(cv2.sumElems(grey)[0] / grey.size, MIN_BRIGHTNESS)
    laid = None if mask is None else lay_over(mask, picture.size[::-1], grey.shape)
    is_chosen = mask is not None and not mask.is_default
    if not detections:
        return View(fine, coarse, grey, laid, brightness, step, _NO_DETECTIONS, is_chosen)
    across = width / picture.size[0]
    down = height / picture.size[1]
    circles = np.array([(*d.box.centre, math.sqrt(d.box.w * d.box.h) / 2, d.score) for d in detections])
    return View(
        fine, coarse, grey, laid, brightness, step, circles * (across, down, math.sqrt(across * down), 1), is_chosen
    )


def lay_over(mask: Mask, picture: tuple[int, ...], shape: tuple[int, ...]) -> np.ndarray:
    """The mask's pixels in an array of `shape` that covers a picture of the shape `picture`."""
    x, y, w, h = mask.box
    if not (mask.pixels.size and w > 0 and h > 0):
        return np.zeros(shape, np.uint8)
    if (x, y, h, w) == (0, 0, *picture[:2]):
        return cv2.resize(mask.pixels, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT)
    across = shape[1] / picture[1]
    down = shape[0] / picture[0]
    wide = across * w / mask.pixels.shape[1]
    tall = down * h / mask.pixels.shape[0]
    transform = np.array([[wide, 0, x * across + (wide - 1) / 2], [0, tall, y * down + (tall - 1) / 2]])
    return cv2.warpAffine(mask.pixels, transform, (shape[1], shape[0]), flags=cv2.INTER_NEAREST)
