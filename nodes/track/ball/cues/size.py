"""Size: a ball that comes back is about as large as it was, and a larger circle is less often chance."""

import math
from collections.abc import Sequence

import numpy as np

from engine.kit.compiled import fast_kernel
from nodes.track.cues.cue import DOUBTING_SECONDS, Sighting

LEARNING_SECONDS = 0.25
FORGETTING_SECONDS = 5.0
# The log of the ratio of radii that costs one unit of log odds, and the most that a wrong size can cost.
TOLERANCE = 0.25
MAX_PENALTY = 5.0
# Until the size is known: log odds per unit of log radius, from nothing at a usual radius to an ample one, in pixels.
LARGER = 1.5
USUAL = 6.0
AMPLE = 12.0


class SizeCue:
    """Knows the size of the ball last seen for certain, and of any other now followed."""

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
            self.trust *= math.exp(-step / (DOUBTING_SECONDS if self._is_unconfirmed else FORGETTING_SECONDS))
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
            penalty = min(penalty, ((log_radius - known) / TOLERANCE) ** 2)
        scores[index] += (1 - trust) * LARGER * (min(log_radius, math.log(AMPLE)) - math.log(USUAL)) - trust * penalty
