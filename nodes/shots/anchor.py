"""Anchoring a flight to the ring that it flew to, whose size and height are known.

A ball's few pixels say little about its distance, so an arc alone may trade a flight away from the camera for a higher
one. The ring's width is a second measure of the distance, and its height limits the camera's tilt.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nodes.shots.arc import Arc, fit_arc
from nodes.shots.attempt import FittedThrow

EARTH_GRAVITY = 9.81
RING_RADIUS = 0.2375
"""Metres, to the middle of the steel."""
RING_HEIGHT = 3.05
"""Metres. The heights below are for a ring at this height, and scale with a lower one."""
MIN_REGULAR_RADIUS = 0.085
"""Metres. A smaller ball is a toy's, and its ring is smaller in proportion."""
DISTANCE_STD = 0.07
"""The relative error of the distance that the ring's width and the ball's give together."""
CAMERA_HEIGHT = 1.1
"""Metres. A phone lies on the floor, stands on a tripod or is held."""
CAMERA_HEIGHT_STD = 0.6
RELEASE_HEIGHT = 2.25
"""Metres, between a child's set shot and a tall player's jump shot."""
RELEASE_HEIGHT_STD = 0.4


class Dimensions(NamedTuple):
    """In metres."""

    ball_radius: float
    ring_height: float

    @property
    def ring_radius(self) -> float:
        return RING_RADIUS if self.ball_radius >= MIN_REGULAR_RADIUS else 2 * self.ball_radius

    def release_deviation(self, height: float) -> float:
        """How unusual a release at this height is, in standard deviations."""
        return (height * RING_HEIGHT / self.ring_height - RELEASE_HEIGHT) / RELEASE_HEIGHT_STD


class Anchored(NamedTuple):
    arc: Arc
    metres: float
    """The length of the arc's unit, which is the ball's radius as it appears."""
    ring: np.ndarray
    """The ring's centre, in the arc's coordinates."""


def anchor(throw: FittedThrow, dimensions: Dimensions, playback: float | None) -> Anchored:
    """Refit a throw that has a ring. `playback` is the clip's speed if that is known, which then fixes gravity."""
    assert throw.ring is not None
    ray = np.array([*throw.ring[:2], 1.0])
    ring_height = dimensions.ring_height
    distance = dimensions.ring_radius / float(throw.ring[2])
    times = np.linspace(min(throw.arc.apex_time, throw.contact_time), throw.contact_time, 20)
    nearest = float(times[np.linalg.norm(throw.arc.circles(times)[:, :2] - ray[:2], axis=1).argmin()])

    def anchored(arc: Arc) -> Anchored:
        depth = max(float(arc.place(nearest)[2]), 1.0)
        # Blur widens a small ball and a bracket widens a ring, by about as much. So the two count equally.
        return Anchored(arc, math.sqrt(dimensions.ball_radius * distance / depth), depth * ray)

    def residuals(values: np.ndarray) -> np.ndarray:
        arc, metres, ring = anchored(replace(throw.arc, values=values))
        ring_level = float(ring @ arc.up) * metres
        rows = [((1 - ring_level / ring_height) * RING_HEIGHT - CAMERA_HEIGHT) / CAMERA_HEIGHT_STD]
        if throw.release.time_std is not None:
            release_height = ring_height + arc.height(throw.release.time) * metres - ring_level
            rows.append(dimensions.release_deviation(release_height))
        if playback:
            rows.append(math.log(arc.gravity * metres / (EARTH_GRAVITY * playback**2)) / DISTANCE_STD)
        return np.array(rows)

    return anchored(fit_arc(throw.arc, *throw.fixes, throw.arc.gravity, 5, residuals))
