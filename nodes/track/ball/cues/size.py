"""The size cue: a ball that reappears has about its last size, and a larger circle is less likely to be clutter."""

import math
from collections.abc import Sequence

import numpy as np

from engine.kit.compiled import fast_kernel
from nodes.track.cues.cue import UNCONFIRMED_SECONDS, Sighting

LEARNING_SECONDS = 0.25
"""The time constant with which the known size follows a ball that is certain."""
FORGETTING_SECONDS = 5.0
"""The time constant with which its weight decays while no ball is seen."""
LOG_RADIUS_SCALE = 0.25
"""The difference in log radius that costs one unit of log odds."""
MAX_PENALTY = 5.0
"""Log odds. A ball of another size can still be found."""
LOG_RADIUS_WEIGHT = 1.5
"""Until the size is known, the log odds per unit of log radius."""
NEUTRAL_RADIUS = 6.0
"""Pixels. This radius then gains nothing."""
MAX_REWARDED_RADIUS = 12.0
"""Pixels. A larger one gains no more."""


class SizeCue:
    """Knows the size of the last certain ball, and of any other balls that are being tracked."""

    def __init__(self) -> None:
        self.log_radii = np.zeros(1)
        self.trust = 0.0
        self._is_unconfirmed = False

    def choose(self, radius: float) -> None:
        self.log_radii = np.log([radius])
        self.trust = 1.0
        self._is_unconfirmed = True

    def learn(self, step: float, sightings: Sequence[Sighting]) -> None:
        known = float(self.log_radii[0])
        if not sightings:
            self.trust *= math.exp(-step / (UNCONFIRMED_SECONDS if self._is_unconfirmed else FORGETTING_SECONDS))
        elif sightings[0].certain:
            rate = 1 - math.exp(-step / LEARNING_SECONDS)
            self._is_unconfirmed = False
            self.trust += rate * (1 - self.trust)
            known += rate / self.trust * (math.log(sightings[0].radius) - known)
        self.log_radii = np.array([known, *(math.log(other.radius) for other in sightings[1:])])


@fast_kernel
def add_size(scores: np.ndarray, circles: np.ndarray, log_radii: np.ndarray, trust: float) -> None:
    """Mark down circles far larger or smaller than any known ball."""
    for index in range(len(circles)):
        log_radius = math.log(circles[index, 2])
        penalty = MAX_PENALTY
        for known in log_radii:
            penalty = min(penalty, ((log_radius - known) / LOG_RADIUS_SCALE) ** 2)
        scores[index] += (1 - trust) * LOG_RADIUS_WEIGHT * (
            min(log_radius, math.log(MAX_REWARDED_RADIUS)) - math.log(NEUTRAL_RADIUS)
        ) - trust * penalty
