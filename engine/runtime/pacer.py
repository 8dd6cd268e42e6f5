"""Live admission: when may the next frame enter, so that it waits in no queue on its way?

Each node reports every frame that it finishes. From that the pacer knows how long a frame takes to reach
the node (its lead) and to pass it (its service), and plays forward the frames under way. A frame enters
when it would reach each node just as that node falls free. Stages then overlap, and nothing piles up.
"""

import math
from collections import deque
from collections.abc import Iterable

_MEMORY = 5
"""Medians over this many frames: enough to ignore one slow frame, and quick to follow a change."""


class _Station:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, float]] = deque(maxlen=_MEMORY)
        self.lead = math.inf
        self.service = math.inf
        self.finished_at = -math.inf
        self.under_way: deque[float] = deque()
        """When each frame that it has not finished was admitted."""

    def finish(self, now: float, seconds: float, waited: float) -> None:
        self.finished_at = now
        self._recent.append((max(0.0, now - self.under_way.popleft() - seconds - waited), seconds))
        self.lead, self.service = (sorted(column)[(len(column) - 1) // 2] for column in zip(*self._recent, strict=True))

    def opens_at(self, now: float, lead: float, service: float) -> float:
        if not self.under_way:
            return now
        if not self._recent:
            return math.inf
        free = self.finished_at
        for position, admitted in enumerate(self.under_way):
            free = max(free, admitted + lead) + service
            if position == 0 and now > free + 0.002 + lead / 4:
                return math.inf  # it is late, so only its report can tell when it is free
        return free - lead


class Pacer:
    """Admission for one lane. `loops` holds the first and last node of each feedback loop."""

    def __init__(self, nodes: Iterable[str], loops: Iterable[tuple[str, str]] = ()) -> None:
        self._stations = {name: _Station() for name in nodes}
        self._loops = [(self._stations[first], self._stations[last]) for first, last in loops]

    def admit(self, now: float) -> None:
        for station in self._stations.values():
            station.under_way.append(now)

    def finish(self, node: str, now: float, seconds: float, waited: float) -> None:
        self._stations[node].finish(now, seconds, waited)

    def opens_at(self, now: float) -> float:
        """The moment from which the next frame may enter; infinite until another report comes."""
        moments = [station.opens_at(now, station.lead, station.service) for station in self._stations.values()]
        for first, last in self._loops:
            lap = last.lead + last.service - first.lead
            if last.under_way:
                moments.append(last.opens_at(now, first.lead, max(lap, 0.0)) if math.isfinite(lap) else math.inf)
        return max(moments, default=now)
