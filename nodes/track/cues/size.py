"""Size: a ball that comes back is about as large as it was."""

import math

import numpy as np

from nodes.track.cues.cue import Cue, Sighting
from nodes.track.view import View

LEARNING_SECONDS = 0.25
FORGETTING_SECONDS = 5.0
# The log of the ratio of radii that costs one unit of log odds, and the most that a wrong size can cost.
TOLERANCE, MOST_PENALTY = 0.25, 5.0


class SizeCue(Cue):
    """Marks down circles far larger or smaller than the ball last seen for certain."""

    def __init__(self) -> None:
        self._log_radius = 0.0
        self._trust = 0.0

    def observe(self, view: View, camera: np.ndarray | None) -> None:
        self._step = view.step

    def score(self, circles: np.ndarray) -> np.ndarray:
        misfit = np.square(np.log(circles[:, 2]) - self._log_radius)
        return np.minimum(misfit, MOST_PENALTY * TOLERANCE**2) * (-self._trust / TOLERANCE**2)

    def learn(self, sighting: Sighting | None) -> None:
        if sighting is None:
            self._trust *= math.exp(-self._step / FORGETTING_SECONDS)
        elif sighting.certain:
            rate = 1 - math.exp(-self._step / LEARNING_SECONDS)
            self._trust += rate * (1 - self._trust)
            self._log_radius += rate / self._trust * (math.log(sighting.radius) - self._log_radius)
