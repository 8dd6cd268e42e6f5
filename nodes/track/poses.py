"""A pose is a row of (x, y, radius, stretch): a circle, as every cue knows it, drawn out into a box.

The box is `2 * radius * stretch` wide and `2 * radius / stretch` high, around (x, y).
"""

import math
from dataclasses import dataclass

import numpy as np

from nodes.messages import Box
from nodes.track.cues.cue import Sighting
from nodes.vision.boxes import box_around

X, Y, RADIUS, STRETCH = range(4)
MIN_SIDE = 4.0
"""Pixels of the view. A thinner box holds too little to learn."""


@dataclass(frozen=True)
class BoxSighting(Sighting):
    """A sighting that also gives the box's proportions."""

    stretch: float = 1.0

    @property
    def pose(self) -> np.ndarray:
        return np.array([self.x, self.y, self.radius, self.stretch])


def sides(pose: np.ndarray) -> tuple[float, float]:
    """The box's width and height."""
    return float(2 * pose[RADIUS] * pose[STRETCH]), float(2 * pose[RADIUS] / pose[STRETCH])


def pose_of(box: Box, scale: np.ndarray) -> np.ndarray:
    """The pose of a box in the picture, which is `scale` times the analysed image across and down."""
    width = max(box.w / scale[0], MIN_SIDE)
    height = max(box.h / scale[1], MIN_SIDE)
    return np.array([*(box.centre / scale), math.sqrt(width * height) / 2, math.sqrt(width / height)])


def box_of(pose: np.ndarray, scale: np.ndarray) -> Box:
    return box_around(*(pose[:2] * scale).tolist(), *(scale * sides(pose)).tolist())


def placed(pose: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """Copies of a pose at each point of a grid, as (rows, columns, 4)."""
    grid = np.empty((len(ys), len(xs), 4))
    grid[..., X] = xs
    grid[..., Y] = ys[:, None]
    grid[..., RADIUS:] = pose[RADIUS:]
    return grid
