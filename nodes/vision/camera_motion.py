"""Estimating the camera's motion between frames, from Lucas-Kanade flow on a grid and a RANSAC similarity fit."""

import cv2
import numpy as np

from engine.kit.compiled import fast_kernel
from nodes.vision.pyramid import halve
from nodes.vision.similarity import Similarity

GRID = 7
"""Points along each side of the picture."""
MIN_INLIERS = 10
MIN_SPAN = 0.6
"""The share of the picture that the inliers must span. A smaller group is on a moving object."""
MIN_SHIFT = 0.4
"""Pixels of the grey image. Smaller movements accumulate against one reference until they reach this."""
_MIN_TEXTURE = 25.0
"""Squared levels. A patch's structure tensor must have about this smaller eigenvalue to show motion."""


class CameraMotion:
    """Follows a grid of points, and fits the pan, roll and zoom that most of them agree on."""

    def __init__(self) -> None:
        self._reference: np.ndarray | None = None
        self._grid = np.empty((0, 2), np.float32)

    def movement(self, grey: np.ndarray) -> Similarity | None:
        """The transform from earlier positions to those in this grey image, or `None` if the camera stood still."""
        small = halve(grey)
        reference = self._reference
        self._reference = small
        if reference is None:
            shares = (np.mgrid[:GRID, :GRID].reshape(2, -1).T + 0.5) / GRID
            self._grid = np.ascontiguousarray(shares * small.shape[::-1], np.float32)
            return None
        if _stands_still(reference, small, self._grid):
            self._reference = reference
            return None
        moved, status, _ = cv2.calcOpticalFlowPyrLK(
            reference, small, self._grid, self._grid.copy(), winSize=(8, 8), maxLevel=2, criteria=(3, 6, 0.03)
        )
        followed = status.ravel() > 0
        before = 2 * self._grid[followed]
        after = 2 * moved[followed]
        if len(before) < MIN_INLIERS:
            return None
        if 2 * np.count_nonzero(np.abs(after - before).max(axis=1) < MIN_SHIFT) > len(before):
            self._reference = reference
            return None
        movement, inliers = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=0.8, maxIters=60)
        if movement is None or np.count_nonzero(inliers) < max(MIN_INLIERS, len(before) // 3):
            return None
        # Points that agree in one part of a plain picture are on a moving thing.
        span = np.ptp(before[inliers.ravel() > 0], axis=0) / grey.shape[::-1]
        return Similarity.from_matrix(movement) if span.max() > MIN_SPAN else None


@fast_kernel
def _stands_still(before: np.ndarray, after: np.ndarray, points: np.ndarray) -> bool:
    """Whether a single Lucas-Kanade step shows that most points have not moved. It spares a still camera
    the full flow.
    """
    height, width = before.shape
    textured = 0
    still = 0
    for point in points:
        left = int(point[0]) - 4
        top = int(point[1]) - 4
        xx = xy = yy = xt = yt = tt = np.int64(0)
        for y in range(max(top, 1), min(top + 8, height - 1)):
            for x in range(max(left, 1), min(left + 8, width - 1)):
                across = np.int64(before[y, x + 1]) - np.int64(before[y, x - 1])
                down = np.int64(before[y + 1, x]) - np.int64(before[y - 1, x])
                change = 2 * (np.int64(after[y, x]) - np.int64(before[y, x]))
                xx += across * across
                xy += across * down
                yy += down * down
                xt += across * change
                yt += down * change
                tt += change * change
        determinant = float(xx) * yy - float(xy) * xy
        if determinant > _MIN_TEXTURE * (xx + yy):
            textured += 1
            shift = 2 * max(abs(float(xt) * yy - float(yt) * xy), abs(float(yt) * xx - float(xt) * xy)) / determinant
            # One step says little of a large movement, but that changes the patch as much as its edges do.
            still += int(shift < 0.8 * MIN_SHIFT and tt < 0.25 * (xx + yy))
    return textured >= MIN_INLIERS and 2 * still > textured
