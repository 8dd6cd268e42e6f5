"""The last few frames, so that a selection can start on the frame that the user saw."""

from typing import NamedTuple

from engine.kit.picture import Picture
from nodes.messages import Detection, Mask
from nodes.vision.recent import RecentFrames

MAX_BYTES = 64 << 20
"""About 24 frames of 720p."""
MAX_SECONDS = 1.0
"""A user's click refers to a frame that is at most this old."""
MAX_KEPT = 120
"""Frames."""
MIN_KEPT = 16
"""Frames. A window may be this far behind, however low the frame rate."""
MAX_HOLD_SECONDS = 20.0
"""A held frame is released after this long, in case the selection never comes."""


class Origin(NamedTuple):
    """The frame that a value belongs to."""

    frame: int
    time: float


class Observation(NamedTuple):
    """One frame, with what upstream nodes said of it."""

    frame: int
    time: float
    picture: Picture
    mask: Mask | None = None
    detections: tuple[Detection, ...] = ()

    @property
    def size(self) -> tuple[int, int]:
        return self.picture.size

    @property
    def nbytes(self) -> int:
        return self.picture.nbytes + (self.mask.pixels.nbytes if self.mask else 0)


class History(RecentFrames[Observation]):
    """The recent observations, which can keep one older frame while the user is making a selection on it."""

    def __init__(self, max_bytes: int = MAX_BYTES, seconds: float = MAX_SECONDS) -> None:
        super().__init__(seconds, MAX_KEPT, max_bytes, MIN_KEPT)
        self.held: int | None = None
        """The number of a frame that must stay. The frames after it are thinned out instead."""

    def record(self, observation: Observation) -> None:
        self.add(observation.time, observation, observation.nbytes)

    def from_frame(self, frame: int) -> list[Observation]:
        """The observations from this frame number on, oldest first."""
        return [observation for observation in self if observation.frame >= frame]

    def _index_to_evict(self) -> int | None:
        index = super()._index_to_evict()
        if index is None or self.held is None or len(self) <= 2 or self[1].frame <= self.held:
            return index
        times = self.times
        if times[-1] - times[0] > MAX_HOLD_SECONDS:
            self.held = None
            return index
        if not self._is_full:
            return None
        return min(range(1, len(self) - 1), key=lambda middle: times[middle + 1] - times[middle - 1])
