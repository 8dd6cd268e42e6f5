"""Live admission control: when may the next frame enter without having to queue at any node?

Each node reports every frame that it finishes. From the reports, the pacer estimates how long a frame takes to reach
the node (`lead`) and how long the node works on it (`service`). It simulates the frames in flight to predict when each
node will be free, and admits the next frame so that it arrives no earlier. Stages then overlap, and no queue builds up.
"""

import math
from collections import deque
from collections.abc import Iterable

_MEDIAN_FRAMES = 5
"""The estimates are medians over this many frames, which ignores one slow frame but follows a lasting
change quickly.
"""


class _NodeTiming:
    """The timing estimates of one node."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, float]] = deque(maxlen=_MEDIAN_FRAMES)
        self.lead = math.inf
        self.service = math.inf
        self.finished_at = -math.inf
        self.in_flight: deque[float] = deque()
        """When each frame that it has not finished was admitted."""

    def finish(self, now: float, seconds: float, waited: float) -> None:
        self.finished_at = now
        self._recent.append((max(0.0, now - self.in_flight.popleft() - seconds - waited), seconds))
        self.lead, self.service = (sorted(column)[(len(column) - 1) // 2] for column in zip(*self._recent, strict=True))

    def opens_at(self, now: float, lead: float, service: float) -> float:
        """The earliest admission time at which a frame would find this node free."""
        if not self.in_flight:
            return now
        if not self._recent:
            return math.inf
        free = self.finished_at
        for position, admitted in enumerate(self.in_flight):
            free = max(free, admitted + lead) + service
            if position == 0 and now > free + 0.002 + lead / 4:
                return math.inf  # The node is overdue, so the estimate is wrong. Wait for its report.
        return free - lead


class Pacer:
    """Admission for one lane. `loops` holds the first and last node of each feedback loop."""

    def __init__(self, nodes: Iterable[str], loops: Iterable[tuple[str, str]] = ()) -> None:
        self._timings = {name: _NodeTiming() for name in nodes}
        self._loops = [(self._timings[first], self._timings[last]) for first, last in loops]

    def admit(self, now: float) -> None:
        for timing in self._timings.values():
            timing.in_flight.append(now)

    def finish(self, node: str, now: float, seconds: float, waited: float) -> None:
        self._timings[node].finish(now, seconds, waited)

    def opens_at(self, now: float) -> float:
        """The moment from which the next frame may enter; infinite until another report comes."""
        moments = [timing.opens_at(now, timing.lead, timing.service) for timing in self._timings.values()]
        for first, last in self._loops:
            lap = last.lead + last.service - first.lead
            if last.in_flight:
                moments.append(last.opens_at(now, first.lead, max(lap, 0.0)) if math.isfinite(lap) else math.inf)
        return max(moments, default=now)
