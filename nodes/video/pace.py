"""Playing a clip at its own speed, as if a camera were seeing it."""

import threading
import time
from collections.abc import Iterable, Iterator

from nodes.video.clip import Picture, played


class Playhead:
    """The second at which each frame in turn is played: its time since the first, less any jumps of the clock."""

    def __init__(self) -> None:
        self._time: float | None = None
        self._second = 0.0

    def advance(self, time: float) -> float:
        if self._time is not None:
            self._second += played(time - self._time)
        self._time = time
        return self._second


def paced(pictures: Iterable[Picture], stopping: threading.Event) -> Iterator[tuple[Picture, float]]:
    """Each picture once it is due, with that wall-clock moment. Ends as soon as `stopping` is set."""
    began, playhead = None, Playhead()
    for picture in pictures:
        now = time.monotonic()
        began = now if began is None else began
        wait = began + playhead.advance(picture.time) - now
        due = time.time() + wait
        if stopping.wait(max(wait, 0)):
            return
        yield picture, due
