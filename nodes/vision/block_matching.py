"""How far a whole view has shifted between two small pictures, by block matching and a vote among the blocks.

It is coarse, but finds jumps that are too large for optical flow, and says whether the pictures show one view at all.
"""

from typing import NamedTuple

import cv2
import numpy as np

BLOCK_SIDE = 20
"""Pixels, in a picture whose longer side has about 128."""
SEARCH_RADIUS = 24
"""Pixels. It covers a jump of almost a fifth of the picture."""
MIN_CONTRAST = 1.0
"""The standard deviation of a block's detail, in grey levels, below which it has only noise to match."""
MIN_CORRELATION = 0.6
"""A block's best normalised cross-correlation must reach this for the block to vote."""
SHIFT_TOLERANCE = 2
"""Pixels. Blocks whose shifts differ by no more agree, which allows for a few degrees of roll."""
DETAIL_SIGMAS = 0.9, 5.0
"""Pixels. A difference of Gaussians removes the aliasing of point samples, and the lighting."""


class ViewShift(NamedTuple):
    x: float
    y: float
    support: float
    """The share of the textured blocks that agree on it, from 0 to 1."""


def match_blocks(before: np.ndarray, after: np.ndarray) -> ViewShift:
    """The shift from one BGR picture to another of the same size that most blocks agree on."""
    reference = _detail(before)
    searched = _detail(after)
    height, width = reference.shape
    textured = 0
    shifts = []
    for top in _block_starts(height):
        for left in _block_starts(width):
            block = reference[top : top + BLOCK_SIDE, left : left + BLOCK_SIDE]
            if block.std() < MIN_CONTRAST:
                continue
            textured += 1
            area_top = max(top - SEARCH_RADIUS, 0)
            area_left = max(left - SEARCH_RADIUS, 0)
            area = searched[area_top : top + BLOCK_SIDE + SEARCH_RADIUS, area_left : left + BLOCK_SIDE + SEARCH_RADIUS]
            _, correlation, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(area, block, cv2.TM_CCOEFF_NORMED))
            if correlation >= MIN_CORRELATION:
                shifts.append((area_left + x - left, area_top + y - top))
    if not shifts:
        return ViewShift(0.0, 0.0, 0.0)
    votes = np.array(shifts)
    agreement = np.abs(votes[:, None] - votes[None]).max(axis=2) <= SHIFT_TOLERANCE
    winners = votes[agreement[agreement.sum(axis=1).argmax()]]
    shift_x, shift_y = np.median(winners, axis=0).tolist()
    return ViewShift(shift_x, shift_y, len(winners) / textured)


def _detail(image: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32)
    smooth = cv2.GaussianBlur(grey, (0, 0), DETAIL_SIGMAS[0])
    return smooth - cv2.GaussianBlur(smooth, (0, 0), DETAIL_SIGMAS[1])


def _block_starts(length: int) -> list[int]:
    count = max(round(length / BLOCK_SIDE), 1)
    return np.linspace(0, max(length - BLOCK_SIDE, 0), count).astype(int).tolist()
