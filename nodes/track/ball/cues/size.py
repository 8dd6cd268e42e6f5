"""Size: a ball that comes back is about as large as it was, and a larger circle is less often chance."""

import math
from collections.abc import Sequence

import numpy as np

from nodes.compiled import fast_kernel
from nodes.track.cues.cue import Cue, Sighting
from nodes.track.view import View

LEARNING_SECONDS = 0.25
FORGETTING_SECONDS = 5.0
# The log of the ratio of radii that costs one unit of log odds, and the most that a wrong size can cost.
TOLERANCE, MOST_PENALTY = 0.25, 5.0
# Until the size is known: log odds per unit of log radius, from nothing at a usual radius to an ample one, in pixels.
LARGER, USUAL, AMPLE = 1.5, 6.0, 12.0


class SizeCue(Cue):
    """Marks down circles far larger or smaller than the ball last seen for certain, and than any other now followed."""

    def __init__(self) -> None:
        self._log_radii = np.zeros(1)
        self._trust = 0.0

    def observe(self, view: View, camera: np.ndarray | None) -> None:
        self._step = view.step

    def score(self, circles: np.ndarray) -> np.ndarray:
        return _sizes(circles, self._log_radii, self._trust, LARGER)

    def learn(self, sighting: Sighting | None) -> None:
        if sighting is None:
            self._trust *= math.exp(-self._step / FORGETTING_SECONDS)
        elif sighting.certain:
            rate = 1 - math.exp(-self._step / LEARNING_SECONDS)
            self._trust += rate * (1 - self._trust)
            self._log_radii[0] += rate / self._trust * (math.log(sighting.radius) - self._log_radii[0])

    def learn_all(self, sightings: Sequence[Sighting]) -> None:
        super().learn_all(sightings)
        self._log_radii = np.array([self._log_radii[0], *(math.log(other.radius) for other in sightings[1:])])


@fast_kernel
def _sizes(circles: np.ndarray, log_radii: np.ndarray, trust: float, larger: float) -> np.ndarray:
    scores = np.empty(len(circles))
    for index in range(len(circles)):
        log_radius, penalty = math.log(circles[index, 2]), MOST_PENALTY
        for known in log_radii:
            penalty = min(penalty, ((log_radius - known) / TOLERANCE) ** 2)
        scores[index] = (1 - trust) * larger * (min(log_radius, math.log(AMPLE)) - math.log(USUAL)) - trust * penalty
    return scores
