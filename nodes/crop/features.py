"""The two feature maps of a picture, which all of its windows share."""

import cv2
import numpy as np

from engine.kit.errors import Refused
from nodes.crop.head import GRID
from nodes.vision.backbone import SIDE, Backbone


def squeeze(image: np.ndarray) -> np.ndarray:
    """A grey, BGR or BGRA image as the backbone's RGB square. Floats run from 0 to 1."""
    if not isinstance(image, np.ndarray) or not image.size or image.shape[2:] not in ((), (1,), (3,), (4,)):
        raise Refused("an image is a non-empty array of height by width, with 1, 3 or 4 channels.")
    if image.ndim < 2 or not (image.dtype in (np.uint8, np.uint16) or image.dtype.kind == "f"):
        raise Refused(f"an image has rows and columns of uint8, uint16 or floats, not {image.shape} {image.dtype}.")
    white = 1 if image.dtype.kind == "f" else np.iinfo(image.dtype).max
    if white == 1:
        image = np.nan_to_num(image.astype(np.float32)).clip(0, 1)
    # Area averaging is fast only by a whole factor.
    double = cv2.resize(image, (2 * SIDE, 2 * SIDE), interpolation=cv2.INTER_LINEAR)
    square = cv2.resize(double, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(square, cv2.COLOR_GRAY2RGB if square.ndim == 2 else cv2.COLOR_BGR2RGB) / np.float32(white)


def describe(square: np.ndarray, backbone: Backbone) -> tuple[np.ndarray, np.ndarray]:
    """Cells by channels: a fine map of `GRID` squared cells, and a coarse one with half the side."""
    early, middle, late = backbone(square)
    late = np.log1p(late.clip(0))
    edges = _shrink(np.abs(cv2.Laplacian(cv2.cvtColor(square, cv2.COLOR_RGB2GRAY), cv2.CV_32F)))[..., None]
    early = _shrink(early)
    energy = cv2.resize(late.mean(axis=2), (GRID, GRID))[..., None]
    # How a cell differs from the rest of its picture carries over to unseen subjects.
    cues = np.dstack([np.log(edges + 0.005), energy, *map(_rarity, (_shrink(square), early, middle))])
    relative = (cues - cues.mean(axis=(0, 1))) / (cues.std(axis=(0, 1)) + 0.01)
    return np.dstack([cues, relative, early, middle]).reshape(GRID**2, -1), late.reshape(GRID**2 // 4, -1)


def _shrink(values: np.ndarray) -> np.ndarray:
    step = len(values) // GRID
    rows = values.reshape(GRID, step, -1).mean(axis=1)
    return rows.reshape(GRID, GRID, step, *values.shape[2:]).mean(axis=2)


def _rarity(cells: np.ndarray) -> np.ndarray:
    return np.linalg.norm(cells - cells.mean(axis=(0, 1)), axis=2)
