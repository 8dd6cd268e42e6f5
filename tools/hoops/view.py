"""A hoop's dimensions, and a camera that looks at it.

The origin is the ring's centre. x runs along the board, y up, and z from the board into the court, all in metres.
"""

import math
from typing import NamedTuple

import numpy as np

RING_RADIUS = 0.2375
"""To the middle of the steel."""
BALL_RADIUS = 0.119
BOARD_Z = -0.38


class View(NamedTuple):
    """A pinhole camera that is aimed at the ring's centre."""

    axes: np.ndarray
    """Rows: the picture's right, its down, and the direction of view."""
    distance: float
    elevation: float
    """Radians by which the camera looks up."""

    @classmethod
    def random(cls, random: np.random.Generator) -> "View":
        """Mostly from across a court, but also from close below the ring and from the stands."""
        kind = random.random()
        if kind < 0.6:
            distance = random.uniform(4, 16)
            elevation = math.asin(random.uniform(1.0, 3.0) / distance)
        elif kind < 0.9:
            distance = random.uniform(2, 5)
            elevation = math.radians(random.uniform(10, 62))
        else:
            distance = random.uniform(6, 25)
            elevation = math.radians(random.uniform(-25, 5))
        azimuth = math.radians(random.uniform(-105, 105) if random.random() < 0.93 else random.uniform(-180, 180))
        roll = math.radians(random.normal(0, 3) + random.normal(0, 8) * abs(math.sin(elevation)))
        level = math.cos(elevation)
        forward = np.array([-math.sin(azimuth) * level, math.sin(elevation), -math.cos(azimuth) * level])
        right = np.array([math.cos(azimuth), 0, -math.sin(azimuth)])
        down = np.cross(forward, right)
        cos = math.cos(roll)
        sin = math.sin(roll)
        return cls(np.array([cos * right + sin * down, cos * down - sin * right, forward]), distance, elevation)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Rows of x and y, in ring widths from the ring's centre, and the magnification relative to the ring."""
        camera = points @ self.axes.T
        magnification = self.distance / np.maximum(self.distance + camera[..., 2:], 0.4)
        return np.concatenate([camera[..., :2] * magnification / (2 * RING_RADIUS), magnification], axis=-1)


def circle(
    angles: np.ndarray, radius: float | np.ndarray = RING_RADIUS, height: float | np.ndarray = 0.0
) -> np.ndarray:
    """Points of a level circle around the ring's axis."""
    return np.stack(np.broadcast_arrays(radius * np.cos(angles), height, radius * np.sin(angles)), axis=-1)
