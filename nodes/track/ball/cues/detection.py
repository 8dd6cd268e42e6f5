"""Detections: the boxes of an upstream detector."""

import numpy as np

from nodes.track.cues.cue import Cue
from nodes.track.view import View

# Log odds for a sure detection: more than the other cues can take from a still, square thing of the wrong colour.
WEIGHT = 26.0
# What everything else loses in a frame with a sure detection.
ELSEWHERE = -6.0
# The misfit, in radii, that costs two fifths of the weight.
TOLERANCE = 0.35


class DetectionCue(Cue):
    """Favours circles that fit a detector's box, by its score. It has no say in a frame without detections."""

    def observe(self, view: View, camera: np.ndarray | None) -> None:
        self._found = view.detections
        self.seeds = self._found[:, :3] if len(self._found) else None

    def score(self, circles: np.ndarray) -> np.ndarray:
        found = self._found
        if not len(found):
            return np.zeros(len(circles))
        misfit = np.square(circles[:, None, :3] - found[:, :3]).sum(axis=2) / np.square(TOLERANCE * found[:, 2])
        fits: np.ndarray = (found[:, 3] * np.exp(-misfit / 2)).max(axis=1)
        return (WEIGHT - ELSEWHERE) * fits + ELSEWHERE * float(found[:, 3].max())
