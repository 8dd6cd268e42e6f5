"""Change detection, which spares the detector a picture that it has already seen."""

import cv2
import numpy as np

from nodes.vision.boxes import scaled_size
from nodes.vision.pyramid import halve

CELLS = 160
"""The cells along the longer side. The smallest object that a detector finds covers a few."""
MIN_CHANGE = 8
"""Levels of a cell's mean colour. A smaller change never counts."""
MAX_CHANGE = 24
"""Levels. A larger change always counts."""
_TIMES_NOISE = 8
"""Between those, a change must be this many times the mean change, which measures the noise."""


def cells_of(image: np.ndarray) -> np.ndarray:
    size = image.shape[1], image.shape[0]
    # Halving is several times as quick as any other step.
    while max(image.shape[:2]) >= 2 * CELLS and not (image.shape[0] % 2 or image.shape[1] % 2):
        image = halve(image)
    return cv2.resize(image, scaled_size(size, min(CELLS / max(size), 1)), interpolation=cv2.INTER_AREA)


def differ(before: np.ndarray, after: np.ndarray) -> bool:
    if before.shape != after.shape:
        return True
    change = cv2.absdiff(before, after)
    return bool(change.max() > np.clip(_TIMES_NOISE * change.mean(), MIN_CHANGE, MAX_CHANGE))
