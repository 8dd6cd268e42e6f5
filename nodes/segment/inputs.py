"""Checks a caller's image, box and strokes, and brings each to the one form that the solver takes."""

import math
from collections.abc import Iterable

import numpy as np

UNMARKED = 0
OBJECT = 1
BACKGROUND = 2

Slices = tuple[slice, slice]


def as_bgr(image: np.ndarray) -> np.ndarray:
    """Any grey or colour array as 8-bit BGR. Alpha is dropped, and other depths are scaled by their brightest value."""
    image = np.asarray(image)
    if image.ndim not in (2, 3) or image.size == 0 or image.dtype.kind not in "buif":
        raise ValueError(f"the image must be a 2-D or 3-D array of numbers, not {image.dtype} of shape {image.shape}.")
    image = np.atleast_3d(image)
    if image.shape[2] > 4:
        raise ValueError(f"the image must have 1 to 4 channels on its last axis, not {image.shape[2]}.")
    image = image[..., :3] if image.shape[2] >= 3 else image[..., :1]
    if image.dtype != np.uint8:
        image = _as_bytes(image)
    return image if image.shape[2] == 3 else np.stack([image[..., 0]] * 3, axis=2)


def _as_bytes(image: np.ndarray) -> np.ndarray:
    low = min(float(image.min()), 0.0)
    high = float(image.max())
    if not math.isfinite(high - low):
        raise ValueError("the image holds NaN or infinite values.")
    gain = 255 / (high - low) if high > low else 0.0
    scaled = np.empty(image.shape, np.uint8)
    for top in range(0, len(image), 32):  # In strips, as a float copy of a large photo takes hundreds of megabytes.
        scaled[top : top + 32] = (image[top : top + 32].astype(np.float64) - low) * gain + 0.5
    return scaled


def box_window(box: Iterable[float], shape: tuple[int, ...]) -> Slices:
    """The rows and columns of an image that a box covers: at least one of each."""
    try:
        x, y, w, h = (float(value) for value in box)
    except (TypeError, ValueError):
        raise ValueError(f"the box must be four numbers, x, y, w, h, not {box!r}.") from None
    named = f"the box {x:g},{y:g},{w:g},{h:g}"
    if not math.isfinite(x + y + w + h) or w <= 0 or h <= 0:
        raise ValueError(f"{named} must be finite, with a positive width and height.")
    height, width = shape[:2]
    if x >= width or y >= height or x + w <= 0 or y + h <= 0:
        raise ValueError(f"{named} lies outside the {width}x{height} image.")
    return _span(y, h, height), _span(x, w, width)


def _span(start: float, length: float, limit: int) -> slice:
    first = min(max(round(start), 0), limit - 1)
    return slice(first, min(max(round(start + length), first + 1), limit))


def same_size(name: str, array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(array)
    if array.shape != shape[:2]:
        raise ValueError(f"the {name} must have the image's shape, {shape[:2]}, not {array.shape}.")
    return array


def stroke_masks(strokes: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Where the object and the background are painted."""
    strokes = same_size("strokes", strokes, shape)
    kept = strokes == OBJECT
    dropped = strokes == BACKGROUND
    if np.count_nonzero(kept) + np.count_nonzero(dropped) != np.count_nonzero(strokes):
        raise ValueError("the strokes may hold only 0 (unmarked), 1 (object) and 2 (background).")
    return kept, dropped
