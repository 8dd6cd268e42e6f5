"""How far an input with `ahead` sees. It depends on the frames' stamps alone, so results do not depend on placing."""

from collections import deque
from collections.abc import Iterable

from engine.frame import Stamp

MAX_FRAMES = 600
"""The most frames that an input sees ahead. They wait in memory."""
MAX_BYTES = 768 << 20
"""The same limit in bytes, with frames counted as BGR."""


class Horizon:
    """Tracks which frames have their whole look-ahead: a frame is ready once one has arrived that is
    `seconds` later.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._waiting = deque[Stamp]()

    def add(self, stamp: Stamp) -> list[tuple[Stamp, int]]:
        """The frames that this one makes ready, each with the number of later frames that it sees."""
        waiting = self._waiting
        ready = []
        waiting.append(stamp)
        max_waiting = min(max(MAX_BYTES // max(3 * stamp.width * stamp.height, 1), 1), MAX_FRAMES)
        while len(waiting) > max_waiting or stamp.time >= waiting[0].time + self._seconds:
            ready.append((waiting.popleft(), len(waiting)))
        return ready

    def end(self) -> list[tuple[Stamp, int]]:
        """At the end of the stream, all waiting frames are ready."""
        return [(self._waiting.popleft(), len(self._waiting)) for _ in range(len(self._waiting))]


class Lag:
    """Counts the frames that can have passed a chain of look-aheads."""

    def __init__(self, aheads: Iterable[float]) -> None:
        self._horizons = [Horizon(seconds) for seconds in aheads]
        self.count = 0

    def add(self, stamp: Stamp) -> list[Stamp]:
        stamps = [stamp]
        for horizon in self._horizons:
            stamps = [ready for each in stamps for ready, _ in horizon.add(each)]
        self.count += len(stamps)
        return stamps
