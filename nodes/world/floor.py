"""The homography from the picture to a flat floor."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from nodes.vision.intrinsics import Intrinsics

MIN_CONDITION = 3e-3
"""The least ratio of singular values in normalised coordinates. Below it, the points are as good as in a line."""
MAX_RESIDUAL = 0.1
"""With more than four points, none may miss its place by more than this share of their extent."""


class Floor:
    """Raises `ValueError` unless the points, which are rows of x and y in fractions and X and Y in metres, fix one."""

    def __init__(self, points: ArrayLike, lens: "Intrinsics | None" = None) -> None:
        self._lens = lens
        fractions, metres = np.hsplit(np.array(points, float), 2)
        ideal = self._undistorted(fractions)
        if np.isnan(ideal).any():
            number = 1 + np.isnan(ideal[:, 0]).argmax()
            raise ValueError(f"point {number} lies beyond what the lens was calibrated for. Choose one further in")
        homography = _fit(ideal, metres)
        depths = _homogeneous(ideal) @ homography[2]
        if depths.min() * depths.max() <= 0:
            raise ValueError("the points come in another order on the floor than in the picture. Check their metres")
        self._homography = homography * np.sign(depths[0])
        residuals = np.linalg.norm(self.locate(fractions) - metres, axis=1)
        if residuals.max() > MAX_RESIDUAL * np.ptp(metres, axis=0).max():
            raise ValueError(
                f"the points do not fit one flat floor: one is off by {residuals.max():.2g} m. "
                "Check their metres, or give a lens"
            )

    def locate(self, fractions: np.ndarray) -> np.ndarray:
        """Metres for (n, 2) fractions of the picture. They are NaN at the horizon and beyond."""
        mapped = _homogeneous(self._undistorted(fractions)) @ self._homography.T
        return np.asarray(mapped[:, :2] / np.where(mapped[:, 2:] > 0, mapped[:, 2:], np.nan))

    def _undistorted(self, fractions: np.ndarray) -> np.ndarray:
        return self._lens.undistort(fractions) if self._lens else fractions


def _fit(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The normalised direct linear transform. Unlike `cv2.findHomography`, it shows whether the points fix a result."""
    from_source = _normalising(sources)
    from_target = _normalising(targets)
    source = _homogeneous(sources) @ from_source.T
    target = _homogeneous(targets) @ from_target.T
    zeros = np.zeros_like(source)
    equations = np.block([[source, zeros, -target[:, :1] * source], [zeros, source, -target[:, 1:2] * source]])
    _, singular_values, solutions = np.linalg.svd(equations)
    homography = solutions[-1].reshape(3, 3)
    if singular_values[7] < MIN_CONDITION * singular_values[0] or np.linalg.cond(homography) > 1 / MIN_CONDITION:
        raise ValueError("the points lie in a line, or nearly. Four of them must have no three in a line")
    return np.asarray(np.linalg.inv(from_target) @ homography @ from_source)


def _normalising(points: np.ndarray) -> np.ndarray:
    """The transform that gives the points the mean 0 and the standard deviation 1."""
    mean = points.mean(axis=0)
    scale = 1 / max(float((points - mean).std()), 1e-12)
    return np.array([[scale, 0, -scale * mean[0]], [0, scale, -scale * mean[1]], [0, 0, 1]])


def _homogeneous(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points, np.ones(len(points))])
