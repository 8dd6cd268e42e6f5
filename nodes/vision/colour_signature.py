"""Colour histograms, by which an object is recognised in another view."""

import cv2
import numpy as np

from engine.kit.picture import Picture
from nodes.messages import Box

BINS = 6, 12, 12
"""Along Lab's axes. Lightness is coarse, since exposure changes from shot to shot."""
RANGES = 0, 256, 80, 176, 80, 176
"""The lowest and highest 8-bit value on each axis. Few real colours lie beyond, and those count as the nearest."""
BLUR_KERNEL = 0.15, 0.7, 0.15
"""A colour's shares in its own bin and the two next to it, so that a slight change of light changes little."""
GRID_SIDE = 24
"""A box is sampled at this many columns and rows."""
CORE_SIGMAS = 0.18, 0.3
"""Shares of a box's width and height. Samples weigh less away from its middle, where there is more background."""


def colour_signature(image: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The square root of a weighted histogram of a BGR image. It is all zero if the weights are."""
    lab = cv2.cvtColor(image, cv2.COLOR_BGR2Lab).reshape(-1, 3).astype(int)
    lows = np.array(RANGES[::2])
    cells = (lab - lows) * BINS // (RANGES[1::2] - lows)
    flat = np.ravel_multi_index(tuple(cells.T), BINS, mode="clip")
    histogram: np.ndarray = np.bincount(flat, weights.ravel(), np.prod(BINS)).reshape(BINS)
    for blur in _BLURS:
        histogram = np.tensordot(histogram, blur, (0, 0))
    return np.asarray(np.sqrt(histogram.ravel() / (histogram.sum() or 1)))


def box_signature(picture: Picture, box: Box) -> np.ndarray:
    """The signature of the object in a detector's box."""
    places = (np.arange(GRID_SIDE) + 0.5) / GRID_SIDE
    columns = (box.x + places * box.w).clip(0, picture.size[0] - 1).astype(int)
    rows = (box.y + places * box.h).clip(0, picture.size[1] - 1).astype(int)
    across, down = (np.exp(-0.5 * ((places - 0.5) / sigma) ** 2) for sigma in CORE_SIGMAS)
    return colour_signature(picture.at(columns, rows), np.outer(down, across))


def similarity(one: np.ndarray, other: np.ndarray) -> float:
    """The Bhattacharyya coefficient of two signatures: 1 for the same colours, and 0 for none in common."""
    return float(one @ other)


_BLURS = [sum(share * np.eye(count, k=step) for step, share in enumerate(BLUR_KERNEL, -1)) for count in BINS]
