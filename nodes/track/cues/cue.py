"""The interface of a cue: one source of evidence in a tracker's observation model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nodes.track.view import View

UNCONFIRMED_SECONDS = 0.7
"""The time constant for forgetting a selection that is not seen again. It may have been blurred, or half a hand."""

Scorer = Callable[[np.ndarray], np.ndarray]
"""Gives the log odds of the target being at each of these rows, such as circles."""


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
        """Take in a frame.

        Args:
            view: The frame at the analysis size.
            camera: The 2x3 matrix from the last frame's pixels of `view.coarse` to this one's, or `None` if the camera
                stood still.
        """

    def score(self, circles: np.ndarray) -> np.ndarray:
        """For rows of (x, y, radius), the log odds that this cue adds to the target being there."""
        raise NotImplementedError

    def learn(self, sighting: Sighting | None) -> None:
        """Adapt to where the filter saw the target in this frame. `sighting` is `None` if it did not."""

    def learn_all(self, sightings: Sequence[Sighting]) -> None:
        """As `learn`, with every target that was seen, the most certain first. By default the first goes to `learn`."""
        self.learn(sightings[0] if sightings else None)
