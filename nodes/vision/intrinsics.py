"""A calibrated lens: OpenCV's pinhole model with distortion, or its fisheye model."""

from dataclasses import dataclass, replace

import numpy as np

from nodes.vision.boxes import Size

MAX_ROUND_TRIP = 0.5
"""Pixels. A point that does not project back to itself lies beyond the range in which the model can be inverted."""
_ZERO = np.zeros(3)


@dataclass(frozen=True, eq=False)
class Intrinsics:
    """For pictures of `size`, or scaled copies. As in OpenCV, the first pixel's centre is at (0, 0)."""

    size: Size
    matrix: np.ndarray
    """The 3x3 camera matrix."""
    distortion: np.ndarray
    """For a pinhole k1, k2, p1, p2, k3 and any further ones; for a fisheye k1 to k4."""
    is_fisheye: bool = False

    def fits(self, size: Size) -> bool:
        """Whether a picture of this width and height has the calibrated shape, within the rounding of a resize."""
        return abs(size[0] * self.size[1] / self.size[0] - size[1]) <= 2

    def resized(self, size: Size) -> "Intrinsics":
        """The same lens for pictures that are scaled to this width and height."""
        scales = np.divide(size, self.size)
        matrix = self.matrix * np.append(scales, 1)[:, None]
        matrix[:2, 2] += (scales - 1) / 2
        return replace(self, size=size, matrix=matrix)

    def undistort(self, fractions: np.ndarray) -> np.ndarray:
        """Normalised image coordinates for (n, 2) fractions of the picture. They are NaN where the model has none."""
        import cv2  # Checking a pipeline reads lenses, and should not wait for OpenCV.

        pixels = (fractions * self.size - 0.5).reshape(-1, 1, 2)
        if self.is_fisheye:
            points = cv2.fisheye.undistortPoints(pixels, self.matrix, self.distortion).reshape(-1, 2)
        else:
            until_exact = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 200, 1e-6
            ideal = cv2.undistortImagePoints(pixels, self.matrix, self.distortion, None, until_exact)
            points = (ideal.reshape(-1, 2) - self.matrix[:2, 2]) / self.matrix.diagonal()[:2]
        errors = np.linalg.norm((self.distort(points) - fractions) * self.size, axis=1)
        return np.where(errors[:, None] < MAX_ROUND_TRIP, points, np.nan)

    def distort(self, points: np.ndarray) -> np.ndarray:
        """Fractions of the picture for (n, 2) normalised image coordinates."""
        import cv2

        if self.is_fisheye:
            pixels = cv2.fisheye.distortPoints(points.reshape(-1, 1, 2), self.matrix, self.distortion)
        else:
            rays = np.column_stack([points, np.ones(len(points))])
            pixels = cv2.projectPoints(rays, _ZERO, _ZERO, self.matrix, self.distortion)[0]
        return np.asarray((pixels.reshape(-1, 2) + 0.5) / self.size)
