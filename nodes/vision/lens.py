"""A pinhole camera that may rotate and zoom.

A circle is (u, v, radius) in normalised image coordinates: from the middle of the picture, in focal lengths, with v
down. A pose is the 3x3 homography from one picture's rays to the first picture's.
"""

import math

import cv2
import numpy as np

from nodes.messages import Pan

STILL = np.eye(3)


class Lens:
    """For pictures of one size, whose longer side spans `fov` degrees."""

    def __init__(self, size: tuple[int, int], fov: float) -> None:
        self.size = size
        self.focal = max(size) / 2 / math.tan(math.radians(fov) / 2)
        self._middle = np.array([size[0] / 2, size[1] / 2, 0])
        self.half_extent = self._middle[:2] / self.focal
        """The distances from the middle to the right and bottom edges."""

    def circles(self, pixels: np.ndarray | tuple[float, float, float]) -> np.ndarray:
        return np.asarray((pixels - self._middle) / self.focal)

    def pixels(self, circles: np.ndarray) -> np.ndarray:
        return np.asarray(circles * self.focal + self._middle)

    def margin(self, circle: np.ndarray) -> float:
        """How far the circle's centre lies inside the picture, in its radii."""
        return float(min(self.half_extent[0] - abs(circle[0]), self.half_extent[1] - abs(circle[1])) / circle[2])

    def turned(self, pose: np.ndarray, pan: Pan) -> np.ndarray:
        """The pose after the camera motion `pan`."""
        # A turn moves the picture's edges further than its middle, and the pan is the mean over all of it.
        across, down = (pan.x, pan.y) / (self.focal * (1 + self.half_extent**2 / 3))
        turn = cv2.Rodrigues(np.array([down, -across, -pan.turn]))[0]
        pose = pose @ turn / (pan.zoom, pan.zoom, 1)
        return np.asarray(pose / np.abs(pose).max())


def reproject(circles: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Circles from a picture with the pose `source`, as they appear in one with the pose `target`."""
    if source is target:
        return circles
    between = np.linalg.solve(target, source)
    rays = circles[..., :2] @ between[:, :2].T + between[:, 2]
    zoom = np.linalg.norm(between[:, 1])
    return np.asarray(np.concatenate([rays[..., :2], circles[..., 2:] * zoom], -1) / np.maximum(rays[..., 2:], 1e-3))


def radii_between(circle: np.ndarray, other: np.ndarray) -> float:
    """The distance between their centres, in the other's radii."""
    return float(math.hypot(circle[0] - other[0], circle[1] - other[1]) / other[2])
