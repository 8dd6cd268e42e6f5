"""Where patches lie, and how hard they are to restore."""

import itertools

import cv2
import numpy as np

_BEST = 100.0


def corners(height: int, width: int, side: int, step: int) -> list[tuple[int, int]]:
    """Top and left of each patch, row by row."""
    return list(itertools.product(_starts(height, side, step), _starts(width, side, step)))


def psnr(hr: np.ndarray, lr: np.ndarray) -> float:
    """Of bicubic enlargement, which stands in for ClassSR's trained network."""
    enlarged = cv2.resize(lr, (hr.shape[1], hr.shape[0]), interpolation=cv2.INTER_CUBIC)
    return round(min(cv2.PSNR(hr, enlarged), _BEST), 3)


def _starts(length: int, side: int, step: int) -> list[int]:
    starts = list(range(0, length - side + 1, step))
    # ClassSR adds a patch at the edge when over 48 pixels of 128 are left.
    if starts and length - side - starts[-1] > side * 3 / 8:
        starts.append(length - side)
    return starts
