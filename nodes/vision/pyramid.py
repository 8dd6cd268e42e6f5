"""Image pyramids: an image and its successive halvings."""

import math

import cv2
import numpy as np

MAX_DEPTH = 3
"""Halvings. An eighth of the analysis size still holds the largest object in a few dozen pixels."""


def halve(image: np.ndarray) -> np.ndarray:
    """The image at half its width and height, with each pixel the mean of four. Both sides must be at least 2."""
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def quarter(image: np.ndarray) -> np.ndarray:
    """The image halved twice, which OpenCV does in under half the time of one reduction by four."""
    return halve(halve(image))


class Pyramid:
    """An image's halvings, made on demand, so that a large region can be sampled without aliasing.

    Args:
        levels: The image, followed by any of its halvings that exist already.
    """

    def __init__(self, *levels: np.ndarray) -> None:
        self._levels = list(levels)

    def level(self, spacing: float) -> tuple[np.ndarray, int]:
        """The level to read for samples that are `spacing` full-size pixels apart, and its reduction factor."""
        # A level is used from slightly below its own pixel size, since blur does less harm than aliasing.
        depth = min(max(math.floor(math.log2(spacing) + 0.25), 0), MAX_DEPTH)
        while len(self._levels) <= depth:
            self._levels.append(halve(self._levels[-1]))
        return self._levels[depth], 2**depth
