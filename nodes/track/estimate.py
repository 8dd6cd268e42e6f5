"""What a tracker is told, and what it reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from nodes.messages import Box, Cloud, Detection, Mask, State


class Settings(Protocol):
    """Read afresh on each frame. The `particle_filter` node says what each means."""

    particles: int
    targets: int
    size: int
    gravity: float
    coast: float
    resample_below: float
    min_speed: float
    max_speed: float
    spread: float


@dataclass(frozen=True, eq=False)
class Estimate:
    """One frame's result, in picture pixels and seconds. A lost target has no box."""

    state: State
    cloud: Cloud
    box: Box | None = None
    velocity: tuple[float, float] = (0.0, 0.0)
    confidence: float = 0.0
    jumped: bool = False
    """Whether the tracker changed its mind, so that this box does not continue the path of the last."""


class Tracker(Protocol):
    def update(
        self, image: np.ndarray, mask: Mask | None, step: float, detections: Sequence[Detection] = ()
    ) -> Sequence[Estimate]:
        """Take a BGR image, `step` seconds after the one before. Gives one estimate per target, in a fixed order."""
        ...


def box_around(x: float, y: float, width: float, height: float) -> Box:
    return Box(x - width / 2, y - height / 2, width, height)
