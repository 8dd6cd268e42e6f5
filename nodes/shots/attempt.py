"""One attempt, from its release to its outcome."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nodes.messages import Verdict
from nodes.shots.arc import Arc
from nodes.shots.release import Release
from nodes.vision.lens import Lens, reproject


class FittedThrow(NamedTuple):
    """An attempt's free flight, where that was seen."""

    arc: Arc
    release: Release
    fixes: tuple[np.ndarray, np.ndarray, np.ndarray]
    """The times, circles and error multiples that the arc was fitted to."""
    ring: np.ndarray | None
    """The circle of the ring that it flew to, in the same pose."""

    @property
    def contact_time(self) -> float:
        """When the free flight ended."""
        return float(self.fixes[0][-1])


class Instant(NamedTuple):
    frame: int
    time: float


@dataclass(frozen=True, eq=False)
class Attempt:
    """It holds no pictures, so a session can keep them all."""

    release: Instant
    end: Instant
    outcome: Verdict
    reason: str
    throw: FittedThrow | None
    is_from_below: bool = False
    """Whether the ball was first seen rising close beside the hoop, as in a lay-up."""


class Still(NamedTuple):
    picture: np.ndarray
    pose: np.ndarray


class ShotPath(NamedTuple):
    """The ball's path to the hoop, for drawing: circles in one pose, and their times."""

    times: np.ndarray
    circles: np.ndarray
    pose: np.ndarray

    def points(self, pose: np.ndarray, lens: Lens, until: float = np.inf) -> np.ndarray:
        """Its pixels in a picture with this pose."""
        return lens.pixels(reproject(self.circles[self.times <= until], self.pose, pose))[:, :2].copy()


class Found(NamedTuple):
    """An attempt, with what is needed only to show it."""

    attempt: Attempt
    trace: ShotPath
    still: Still
