"""One hoop: where its ring is in the scene, as the mean of many measurements, and how sure that is."""

from typing import NamedTuple

import numpy as np

from nodes.detect.court import RingPeak
from nodes.messages import Box
from nodes.vision.boxes import box_around
from nodes.vision.lens import Lens, reproject

MIN_VOTES = 3
"""The network's false rings seldom last for this many frames."""
MIN_SCORE = 0.38
"""Under this mean score a hoop is false."""
SURE_SCORE = 0.62
"""From this one on it is real. In between, a ball that plainly hits it can settle the matter."""
DROPPING_SCORE = 0.2
"""The mean score under which it is forgotten."""
MAX_MEAN = 12
"""The means are over about this many measurements, so that they follow a zoom or a change of view."""
MOVING_GAIN = 0.4
"""The gain on the position while the camera moves, since the accumulated camera motion drifts."""
MAX_MARKED_OPENNESS = 0.4
"""A user's box that is taller, relative to its width, takes in the net."""


class Ring(NamedTuple):
    """A ring as a circle of its width, in a picture with this pose."""

    circle: np.ndarray
    pose: np.ndarray

    def seen_from(self, pose: np.ndarray) -> np.ndarray:
        return reproject(self.circle, self.pose, pose)


class TrackedHoop:
    def __init__(self, ring: Ring, openness: float, is_marked: bool = False) -> None:
        """`openness` is the ring's height over its width. A hoop that the user marked keeps its size."""
        self.ring = ring
        self.openness = openness
        self.is_marked = is_marked
        self._marked_openness = openness if is_marked else None
        """That of the user's box, which is shown as it was drawn, but is mostly too tall to judge by."""
        self.has_net = 0.8
        """The probability that it has one."""
        self.score = 0.0
        self.attempts = 0
        self.wide_throws = 0
        """The plain throws that came down far from it, while it was the nearest."""
        self._votes = 0
        self._weight = 0.0

    @classmethod
    def marked(cls, box: Box, lens: Lens, pose: np.ndarray) -> "TrackedHoop":
        """From a user's box around the ring, in the pixels of `lens`."""
        openness = box.h / box.w if box.h <= MAX_MARKED_OPENNESS * box.w else MAX_MARKED_OPENNESS
        circle = lens.circles((box.centre[0], box.y + openness * box.w / 2, box.w / 2))
        return cls(Ring(circle, pose), openness, is_marked=True)

    @property
    def probability(self) -> float:
        """That it is a real hoop."""
        if self.is_marked or self.attempts:
            return 1.0
        return 0.0 if self.is_new else min(max((self.score - MIN_SCORE) / (SURE_SCORE - MIN_SCORE), 0.0), 1.0) ** 2

    @property
    def is_confirmed(self) -> bool:
        return self.probability > 0.5

    @property
    def is_refuted(self) -> bool:
        return not self.is_marked and self._votes >= MIN_VOTES and self.score < DROPPING_SCORE

    @property
    def is_new(self) -> bool:
        return self._votes < MIN_VOTES

    def box(self, pose: np.ndarray, lens: Lens) -> Box:
        x, y, radius = lens.pixels(self.ring.seen_from(pose)).tolist()
        return box_around(x, y, 2 * radius, 2 * (self._marked_openness or self.openness) * radius)

    def miss(self) -> None:
        """Count a picture in which the ring should show, but was not found."""
        self._vote(0.0)

    def measure(self, ring: Ring, peak: RingPeak) -> None:
        """Take in a sighting of the ring. A weak one, as when the ball hides it, counts for little."""
        self._vote(peak.score)
        weight = peak.score**2
        self._weight += weight - self._weight / MAX_MEAN
        gain = weight / self._weight
        has_moved = ring.pose is not self.ring.pose
        shift_gain = max(gain, MOVING_GAIN * weight) if has_moved else gain
        gains = (MOVING_GAIN * weight * has_moved,) * 2 + (0.0,) if self.is_marked else (shift_gain, shift_gain, gain)
        expected = self.ring.seen_from(ring.pose)
        self.ring = Ring(expected + (ring.circle - expected) * gains, ring.pose)
        self.has_net += gain * (peak.has_net - self.has_net)
        self.openness += gain * (peak.openness - self.openness)

    def _vote(self, score: float) -> None:
        self._votes += 1
        self.score += (score - self.score) / min(self._votes, MAX_MEAN)
