"""What every tracker reports, and the life cycle that decides its state."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from engine.kit.picture import Pixels
from nodes.messages import Box, Cloud, Detection, Mask, Pan, State, Track
from nodes.track.settings import FilterSettings

Velocity = tuple[float, float]

COASTING_CONFIDENCE = 0.25
"""The confidence of a target that has just been hidden. It then falls to 0."""
NO_CLOUD = Cloud(np.empty((0, 2)), np.empty(0))


@dataclass(frozen=True, eq=False)
class Estimate:
    """One frame's result, in picture pixels and seconds. A lost target has no box."""

    state: State
    cloud: Cloud
    box: Box | None = None
    velocity: Velocity = (0.0, 0.0)
    confidence: float = 0.0
    jumped: bool = False
    """Whether the tracker has switched to another object, so that this box does not continue the last one's path."""
    pan: Pan | None = None
    """How the camera moved, if it did and the tracker knows."""
    rivals: np.ndarray | None = None
    """All candidates for this target, as in `Rivals.table`, if the tracker has more than its box."""


class Tracker(Protocol):
    def update(
        self, image: Pixels, mask: Mask | None, step: float, detections: Sequence[Detection] = ()
    ) -> Sequence[Estimate]:
        """Take a BGR image, `step` seconds after the one before. Gives one estimate per target, in a fixed order."""
        ...


class LifeCycle:
    """A target is `tracking` while it is seen, `coasting` on its prediction for `coast` seconds, and then `lost`."""

    def __init__(self, settings: FilterSettings) -> None:
        self._settings = settings
        self.unseen = math.inf
        """The seconds since it was last seen. The tracker adds each step."""

    def seen(self, cloud: Cloud, box: Box, velocity: Velocity, confidence: float, jumped: bool = False) -> Estimate:
        self.unseen = 0.0
        return Estimate("tracking", cloud, box, velocity, confidence, jumped)

    def missed(self, cloud: Cloud = NO_CLOUD, predicted: Box | None = None, velocity: Velocity = (0, 0)) -> Estimate:
        """The estimate for a frame in which the target was not seen. Without a `predicted` box it is lost at once."""
        if predicted is None or self.unseen > self._settings.coast:
            self.unseen = math.inf
            return Estimate("lost", cloud)
        confidence = COASTING_CONFIDENCE * (1 - self.unseen / self._settings.coast)
        return Estimate("coasting", cloud, predicted, velocity, confidence)


def rounded_track(
    frame: int,
    time: float,
    state: State,
    values: Iterable[float],
    confidence: float,
    identity: int | None,
    label: str | None = None,
) -> Track:
    """A track with its `values` (x, y, w, h, vx and vy) rounded as tables show them."""
    # Adding zero turns -0.0 into 0.0.
    x, y, w, h, vx, vy = (round(float(value), 1) + 0.0 for value in values)
    return Track(frame, time, state, x, y, w, h, round(confidence, 3), vx, vy, identity, label)
