"""Playing a clip at its own speed, as if a camera were seeing it."""

import threading
import time
from collections.abc import Iterable, Iterator

from engine.frame import Frame
from nodes.video.clip import played

_MAX_YIELD_SECONDS = 0.01
"""The longest that the source sleeps after a frame, to leave the CPU to the nodes that work on it."""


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


def paced(frames: Iterable[Frame], stopping: threading.Event) -> Iterator[Frame]:
    """Each frame once it is due, as if captured at that moment. Ends as soon as `stopping` is set."""
    began = None
    playhead = Playhead()
    asked = time.monotonic()
    before = 0.0
    for frame in frames:
        now = time.monotonic()
        second = playhead.advance(frame.time)
        began = now if began is None else began
        wait = began + second - now
        due = time.time() + wait
        if stopping.wait(max(wait, 0)):
            return
        yield Frame.of(frame.picture, frame.index, frame.time, due)
        # Where there is time to spare, making the next frame does not compete with the work on this one.
        if wait > 0 and (spare := min(second - before - 3 * (now - asked), _MAX_YIELD_SECONDS)) > 0:
            stopping.wait(spare)
        asked = time.monotonic()
        before = second


class ShowPacer:
    """Spaces frames as their times are spaced. A late frame shifts all later ones, so nothing rushes to catch up."""

    def __init__(self) -> None:
        self._last: tuple[float, float] | None = None

    def due(self, frame_time: float, slow: float) -> float:
        """The clock time at which to show this frame."""
        if self._last is None:
            return 0.0
        last_frame_time, last_shown = self._last
        return last_shown + played(frame_time - last_frame_time) * slow

    def shown(self, frame_time: float, slow: float, now: float) -> None:
        """Note that the frame is being shown. The few milliseconds by which waits overshoot do not add up."""
        due = self.due(frame_time, slow)
        self._last = frame_time, due if 0 <= now - due < 0.02 else now
