"""The way down of one flight and what followed, as the camera saw it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nodes.vision.lens import reproject


class Ring(NamedTuple):
    """A hoop's ring, as a circle of its width in a picture with this pose."""

    circle: np.ndarray
    pose: np.ndarray
    is_learned: bool = False
    """Whether it comes from where shots went in, and so is rough."""


@dataclass(frozen=True, eq=False)
class Ending:
    """Positions are in radii from the end of the free flight, across and down. Times are real seconds since then."""

    times: np.ndarray
    points: np.ndarray
    onward: np.ndarray
    """Where the ball would have been at those times, had nothing touched it."""
    gravity: float
    jitter: float
    watched: float
    """The time until which the ball was looked for."""
    origin: np.ndarray
    """The circle at which the flight ended."""
    axes: np.ndarray
    pose: np.ndarray

    @property
    def after(self) -> np.ndarray:
        """The places from the flight's end on."""
        return np.asarray(self.points[self.times >= 0])

    def place_of(self, ring: Ring) -> np.ndarray:
        """The ring's middle and half its width."""
        circle = reproject(ring.circle, ring.pose, self.pose)
        return np.asarray(np.append(self.axes @ (circle - self.origin)[:2], circle[2]) / self.origin[2])

    def ring_at(self, across: float, down: float, radius: float) -> Ring:
        centre = self.origin[:2] + self.origin[2] * (self.axes.T @ (across, down))
        return Ring(np.append(centre, radius * self.origin[2]), self.pose, is_learned=True)

    def crossing(self, level: float, first: bool = False) -> tuple[float, float] | None:
        """The time and the place across at which the ball last, or `first`, came down through a level."""
        heights = self.points[:, 1]
        steps = np.flatnonzero((heights[:-1] <= level) & (heights[1:] > level))
        if not len(steps):
            return None
        at = steps[0 if first else -1]
        step = slice(at, at + 2)
        time, across = (float(np.interp(level, heights[step], each[step])) for each in (self.times, self.points[:, 0]))
        return time, across

    def nearest(self, ring: Ring) -> float:
        """How close the ball came to a ring's middle."""
        return float(np.hypot(*(self.points - self.place_of(ring)[:2]).T).min())
