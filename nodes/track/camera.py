"""How the camera moved between frames."""

import cv2
import numpy as np

GRID = 7
LEAST_AGREEING, LEAST_SPAN = 10, 0.6
# In pixels of the grey image. Smaller movements add up until they are worth a warp.
LEAST_SHIFT = 0.4


class CameraMotion:
    """Follows a grid of points, and fits the pan, roll and zoom that most of them agree on."""

    def __init__(self) -> None:
        self._reference: np.ndarray | None = None
        self._grid = np.empty((0, 2), np.float32)

    def movement(self, grey: np.ndarray) -> np.ndarray | None:
        """The 2x3 map from earlier positions to those in this image, or `None` if the camera stood still."""
        small = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        reference, self._reference = self._reference, small
        if reference is None:
            shares = (np.mgrid[:GRID, :GRID].reshape(2, -1).T + 0.5) / GRID
            self._grid = np.ascontiguousarray(shares * small.shape[::-1], np.float32)
            return None
        moved, status, _ = cv2.calcOpticalFlowPyrLK(
            reference, small, self._grid, self._grid.copy(), winSize=(8, 8), maxLevel=2, criteria=(3, 6, 0.03)
        )
        followed = status.ravel() > 0
        before, after = 2 * self._grid[followed], 2 * moved[followed]
        if len(before) < LEAST_AGREEING:
            return None
        if 2 * np.count_nonzero(np.abs(after - before).max(axis=1) < LEAST_SHIFT) > len(before):
            self._reference = reference
            return None
        movement, agreeing = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=0.8, maxIters=60)
        if movement is None or np.count_nonzero(agreeing) < max(LEAST_AGREEING, len(before) // 3):
            return None
        # Points that agree in one part of a plain picture are on a moving thing.
        span = np.ptp(before[agreeing.ravel() > 0], axis=0) / grey.shape[::-1]
        return movement if span.max() > LEAST_SPAN else None
