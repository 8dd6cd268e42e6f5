"""Illumination: the slowly varying part of a picture, and compensation for changes in it."""

import cv2
import numpy as np

from nodes.motion.kernels import shifted_share

GRID_SIDE = 40
"""Points along the longer side at which the light is compared."""
MIN_CHANGE = 3.0
"""Levels. A smaller change of light is left alone."""
MIN_CHANGED_SHARE = 0.1
"""So is one that touches less of the picture."""
_DARK_LEVEL = 4.0
"""Added to both sides of a ratio of levels, so that noise in black does not decide it."""
_STEPS_PER_OCTAVE = 40
"""The resolution of a gain, which is stored in a byte for the median filter."""
_GAINS = np.exp2((np.arange(256, dtype=np.float32) - 128) / _STEPS_PER_OCTAVE)


def surround(image: np.ndarray) -> np.ndarray:
    """The median of each pixel's wide neighbourhood: what the floor would look like there with nothing on it."""
    coarse = _wide_median(_grid(image, 2 * GRID_SIDE), GRID_SIDE // 4)
    return cv2.resize(coarse, image.shape[1::-1])


def relit(image: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """A BGR image in the light of another of the same view, or the image itself if the light is the same.

    The gain of each channel is the local median of the ratio of the two, so objects do not change it.
    """
    if shifted_share(image, reference, MIN_CHANGE) < MIN_CHANGED_SHARE:
        return image
    own = _grid(image, GRID_SIDE) + np.float32(_DARK_LEVEL)
    ratios = (_grid(reference, GRID_SIDE) + np.float32(_DARK_LEVEL)) / own
    codes = np.clip(np.log2(ratios) * _STEPS_PER_OCTAVE + 128.5, 0, 255).astype(np.uint8)
    gains = _GAINS[_wide_median(codes, GRID_SIDE // 5)]
    return cv2.multiply(image, cv2.resize(gains, image.shape[1::-1]), dtype=cv2.CV_8U)


def _grid(image: np.ndarray, longer_side: int) -> np.ndarray:
    scale = longer_side / max(image.shape[:2])
    size = [max(round(side * scale), 1) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def _wide_median(image: np.ndarray, radius: int) -> np.ndarray:
    # OpenCV would repeat the border, and so let an object in a corner fill most of the window.
    padded = cv2.copyMakeBorder(image, radius, radius, radius, radius, cv2.BORDER_REFLECT)
    return cv2.medianBlur(padded, 2 * radius + 1)[radius:-radius, radius:-radius]
