"""An upstream detector's boxes, as evidence for a learned object."""

import numpy as np

from nodes.track.cues.cue import Cue
from nodes.track.view import View

WEIGHT = 6.0
"""Log odds. A detector knows classes and not this instance, so it may tip the balance but not outvote the
learned cues.
"""
POSITION_STD = 0.35
"""Radii: the standard deviation of a pose around a detection."""


class DetectedCue(Cue):
    """Favours poses that fit a detector's box, by its score, and has the shape cue look at the surest ones."""

    def observe(self, view: View, camera: np.ndarray | None) -> None:
        found = view.detections[view.detections[:, 2] > 0]
        self._found = found[np.argsort(-found[:, 3], kind="stable")]
        self.seeds = self._found[:, :3]

    def score(self, circles: np.ndarray) -> np.ndarray:
        best = np.zeros(len(circles))
        for found in self._found:
            mahalanobis_sq = np.square(circles[:, :3] - found[:3]).sum(axis=1) / (POSITION_STD * found[2]) ** 2
            np.maximum(best, WEIGHT * found[3] * np.exp(-mahalanobis_sq / 2), out=best)
        return best
