"""Windows as corners (x0, y0, x1, y1) from 0 to 1: candidates, mined crops, and choosing among them."""

import numpy as np
from numpy.typing import ArrayLike

from engine.kit.errors import Refused

WHOLE = np.array([0.0, 0.0, 1.0, 1.0])
_MIN_SIDE = 1e-3
"""The shortest side of a window, as a share of the picture's."""
_TEMPERATURE = 0.15
"""The temperature of the softmax in `consensus`, in units of score."""


def to_corners(boxes: ArrayLike, width: int, height: int) -> np.ndarray:
    """From (x, y, w, h) in pixels, cut to the picture."""
    try:
        values = np.array(boxes, float, ndmin=2)
    except (TypeError, ValueError):
        values = np.zeros((1, 1))
    if not values.size:
        return np.zeros((0, 4))
    if values.shape[1:] != (4,) or not np.isfinite(values).all():
        raise Refused("boxes are rows of four finite numbers: x, y, w, h.")
    low, high = ((ends / (width, height)).clip(0, 1) for ends in (values[:, :2], values[:, :2] + values[:, 2:]))
    empty = (high <= low).any(axis=1)
    if empty.any():
        raise Refused(f"the box {values[empty][0].tolist()} covers nothing of a {width}x{height} image.")
    low = np.minimum(low, 1 - _MIN_SIDE)
    return np.hstack([low, np.maximum(high, low + _MIN_SIDE)])


def iou(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """`Box.iou` for whole arrays of windows. It broadcasts over all axes but the last."""
    shared = _shared(one, other)
    return np.asarray(shared / (_shared(one, one) + _shared(other, other) - shared))


def share_within(parts: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """For each window, how much of each part it holds."""
    return np.asarray(_shared(windows[:, None], parts) / _shared(parts, parts))


def _shared(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    a, b, c, d = np.moveaxis(one, -1, 0)
    e, f, g, h = np.moveaxis(other, -1, 0)
    return np.asarray((np.minimum(c, g) - np.maximum(a, e)).clip(0) * (np.minimum(d, h) - np.maximum(b, f)).clip(0))


def placed(sizes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A place runs from 0 to 1 over the room that the size leaves."""
    low = places * (1 - sizes)
    return np.concatenate([low, low + sizes], axis=-1)


def candidates(shape: float | None) -> np.ndarray:
    """`shape` is the window's aspect divided by the picture's, or None for any."""
    if shape is None:
        sides = (0.5, 0.62, 0.74, 0.86, 0.96)
        sizes = np.array([(w, h) for w in sides for h in sides])
        steps = (5, 5)
    else:
        sizes = np.outer((1, 0.92, 0.84, 0.76, 0.68), (min(shape, 1), min(1 / shape, 1)))
        steps = (25, 5) if shape < 1 else (5, 25)
    places = np.stack(np.meshgrid(*(np.linspace(0, 1, count) for count in steps)), axis=-1).reshape(-1, 2)
    return np.unique(placed(sizes[:, None], places).reshape(-1, 4), axis=0)


def consensus(windows: np.ndarray, scores: np.ndarray, temperature: float = _TEMPERATURE) -> np.ndarray:
    """The window with the highest expected IoU under the softmax of the scores: steadier than the top score."""
    top = np.argsort(-scores, kind="stable")[:128]
    belief = np.exp((scores[top] - scores[top[0]]) / temperature)
    return windows[top[(iou(windows[top, None], windows[top]) @ belief).argmax()]]


def mined(aspect: float, rng: np.random.Generator) -> np.ndarray:
    """The paper's worse views of a good photograph: eight border crops, then six squares, jittered."""
    corners = np.array([(0, 0), (1, 0), (0, 1), (1, 1)] * 2)
    along = np.array([(0, 0.5), (0.5, 0.5), (1, 0.5)] * 2)[:, :: 1 if aspect >= 1 else -1]
    scales = np.repeat([0.5, 0.6, 0.7, 0.8], [4, 4, 3, 3])[:, None] + rng.uniform(-0.02, 0.02, (14, 1))
    sizes = scales * np.repeat([(1, 1), (min(1 / aspect, 1), min(aspect, 1))], [8, 6], axis=0)
    places = np.vstack([corners, along]) + rng.uniform(-0.1, 0.1, (14, 2))
    return placed(sizes, 1 - np.abs(1 - np.abs(places)))
