"""The last few frames, so that a selection can start on the frame that the user saw."""

from collections import deque
from typing import NamedTuple

from engine.kit.picture import Picture
from nodes.messages import Detection, Mask

MAX_BYTES = 64 << 20
MAX_SECONDS = 1.0
MAX_KEPT = 120
# However slow the frame rate, a window may be this many frames behind.
MIN_KEPT = 16
LONGEST_HOLD = 20.0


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


class History:
    """The observations of the last `most_seconds` that fit in `most_bytes`."""

    def __init__(self, most_bytes: int = MAX_BYTES, most_seconds: float = MAX_SECONDS) -> None:
        self._kept: deque[Observation] = deque()
        self._room = most_bytes
        self._most_seconds = most_seconds
        self.held: int | None = None
        """A frame that is to stay. Those after it are thinned out instead."""

    def add(self, observation: Observation) -> None:
        self._kept.append(observation)
        self._room -= observation.nbytes
        while (is_full := self._room < 0 or len(self._kept) > MAX_KEPT) or self._spans_too_long():
            kept = self._kept
            at = 0
            if self.held is not None and len(kept) > 2 and kept[1].frame > self.held:
                if observation.time - kept[0].time > LONGEST_HOLD:
                    self.held = None
                elif not is_full:
                    return
                else:
                    at = min(range(1, len(kept) - 1), key=lambda at: kept[at + 1].time - kept[at - 1].time)
            self._room += kept[at].nbytes
            del kept[at]

    def since(self, frame: int) -> list[Observation]:
        """The kept observations from this frame on, oldest first."""
        return [observation for observation in self._kept if observation.frame >= frame]

    def _spans_too_long(self) -> bool:
        return len(self._kept) > MIN_KEPT and self._kept[-1].time - self._kept[0].time > self._most_seconds
