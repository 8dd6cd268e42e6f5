"""What the filter asks of a kind of evidence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nodes.track.view import View

DOUBTING_SECONDS = 0.7
"""A selection that is not seen again is soon doubted: it may have been blurred, or half a hand."""

Scorer = Callable[[np.ndarray], np.ndarray]
"""Log odds for each row of places."""


@dataclass(frozen=True)
class Sighting:
    """Where the filter saw the target in this frame."""

    x: float
    y: float
    radius: float
    certain: bool
    """Whether the evidence is strong and the target is on the move, so that it is safe to learn from."""
    proven: bool
    """Whether it has been certain at any time since it was found."""


class Cue:
    """One kind of evidence. Each frame brings one `observe`, several calls of `score`, and one `learn`."""

    hint: np.ndarray | None = None
    """Where it is worth looking: a float32 map over `View.coarse`, from 0 to 1. The cues' hints are multiplied."""
    seeds: np.ndarray | None = None
    """Rows of (x, y, radius) to try in this frame, whatever the hints say."""

    def observe(self, view: View, camera: np.ndarray | None) -> None:
        """Take in a frame. `camera` maps the last frame's coarse pixels to this one's, if the camera moved."""

    def score(self, circles: np.ndarray) -> np.ndarray:
        """For rows of (x, y, radius), the log odds that this cue adds to the target being there."""
        raise NotImplementedError

    def learn(self, sighting: Sighting | None) -> None:
        """Adapt to the filter's verdict on this frame."""

    def learn_all(self, sightings: Sequence[Sighting]) -> None:
        """The verdict on every target that was seen, the best to learn from first. That one goes to `learn`."""
        self.learn(sightings[0] if sightings else None)
