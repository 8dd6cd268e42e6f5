"""How far an input with `ahead` sees. It depends on the frames' stamps alone, so results do not depend on placing."""

from collections import deque
from collections.abc import Iterable

from engine.frame import Stamp

MOST_FRAMES = 600
MOST_BYTES = 768 << 20
"""Other nodes' frames wait for the one that looks ahead, so it sees no more than these, counted as BGR."""


class Horizon:
    """A frame is ripe once one has come that is `seconds` later."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._unripe = deque[Stamp]()

    def add(self, stamp: Stamp) -> list[tuple[Stamp, int]]:
        """The frames that this one ripens, each with the number that it sees after itself."""
        unripe = self._unripe
        ripe = []
        unripe.append(stamp)
        most = min(max(MOST_BYTES // max(3 * stamp.width * stamp.height, 1), 1), MOST_FRAMES)
        while len(unripe) > most or stamp.time >= unripe[0].time + self._seconds:
            ripe.append((unripe.popleft(), len(unripe)))
        return ripe

    def end(self) -> list[tuple[Stamp, int]]:
        """No more will come, so all are ripe."""
        return [(self._unripe.popleft(), len(self._unripe)) for _ in range(len(self._unripe))]


class Lag:
    """Which frames can have passed several look-aheads, one after the other."""

    def __init__(self, aheads: Iterable[float]) -> None:
        self._horizons = [Horizon(seconds) for seconds in aheads]
        self.count = 0

    def add(self, stamp: Stamp) -> list[Stamp]:
        stamps = [stamp]
        for horizon in self._horizons:
            stamps = [ripe for each in stamps for ripe, _ in horizon.add(each)]
        self.count += len(stamps)
        return stamps
