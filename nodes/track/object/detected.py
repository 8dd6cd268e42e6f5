"""An upstream detector's boxes, as evidence for a learned object."""

import numpy as np

from nodes.track.cues.cue import Cue
from nodes.track.view import View

# A detector knows kinds of thing and not this one, so it may tip the balance but not outvote the learned cues.
WEIGHT = 6.0
# The misfit, in radii, that costs two fifths of the weight.
TOLERANCE = 0.35


class DetectedCue(Cue):
    """Favours poses that fit a detector's box, by its score, and has the shape cue look at the surest ones."""

    def observe(self, view: View, camera: np.ndarray | None) -> None:
        found = view.detections[view.detections[:, 2] > 0]
        self._found = found[np.argsort(-found[:, 3], kind="stable")]
        self.seeds = self._found[:, :3]

    def score(self, circles: np.ndarray) -> np.ndarray:
        best = np.zeros(len(circles))
        for found in self._found:
            misfit = np.square(circles[:, :3] - found[:3]).sum(axis=1) / (TOLERANCE * found[2]) ** 2
            np.maximum(best, WEIGHT * found[3] * np.exp(-misfit / 2), out=best)
        return best
