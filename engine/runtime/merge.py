"""A node whose inputs all have `take: each`. It runs once for each value, whichever source that comes from.

No one source's frames set its pace, so it begins a stream of its own, with its own gate and frame numbers.
"""

import math
from collections import deque
from collections.abc import Callable
from functools import partial
from time import monotonic, time
from typing import Any, Protocol

from engine.contract.hooks import implements
from engine.frame import Stamp
from engine.graph.plan import Vertex
from engine.graph.schedule import Schedule
from engine.observe.counters import Counters
from engine.runtime.activity import NodePhase
from engine.runtime.gate import LiveGate, LosslessGate
from engine.runtime.join import Consumed
from engine.runtime.node_stage import NodeStage
from engine.runtime.timeline import Timeline
from engine.transport.packets import END, Ticket

_WAKE = object()


class KnowsClocks(Protocol):
    def common_time(self, input: str, time: float) -> float:
        """Lossless: a frame time of one input, on a clock that all the inputs share. Values come in that order."""


class Merge:
    """Puts the values of several sources in order. It stands in for a `Join`.

    Lossless, it waits for a ticket on every input, and gives the earliest. Live, it waits for none, and only the newest
    values of each input are kept.
    """

    def __init__(self, vertex: Vertex, backlog: int | None, consumed: Consumed, has_room: Callable[[], bool]) -> None:
        self._edges = {edge.input: edge for edge in vertex.edges}
        self._live = backlog is not None
        self._consumed = consumed
        self._has_room = has_room
        self._queues = {name: deque[tuple[Ticket, Any, float]](maxlen=backlog) for name in self._edges}
        self._ended: set[str] = set()
        self._epoch = 0
        self._origins: dict[str, Stamp] = {}
        self._has_failed = False
        self.aheads: dict[str, Any] = {}
        self.common_time: Callable[[str, float], float] = lambda _, second: second
        self.moment = 0.0
        """When the last value that was taken was captured: live on the wall clock, and otherwise on the common one."""
        self.dropped = 0

    @property
    def has_ended(self) -> bool:
        return len(self._ended) == len(self._edges) and not any(self._queues.values())

    def reset(self, epoch: int) -> None:
        self._epoch = epoch
        self._ended.clear()

    def put(self, name: str, ticket: Ticket, value: Any, arrived: float) -> None:
        queue = self._queues[name]
        if ticket.epoch != self._epoch:
            return
        if self._live and ticket.stamp == END:
            self._ended.add(name)
        elif value is not None or not self._live:
            self.dropped += len(queue) == queue.maxlen
            queue.append((ticket, value, arrived))

    def is_ready(self) -> bool:
        if self._live:
            return any(self._queues.values())
        is_complete = all(queue or name in self._ended for name, queue in self._queues.items())
        return is_complete and not self.has_ended and self._has_room()

    def seconds_left(self) -> None:
        """It never waits by the clock."""

    def take(self) -> tuple[Ticket, dict[str, Any], float]:
        """The earliest ticket, which is void if no node should run on it; the inputs; and when it arrived."""
        name = min((name for name, queue in self._queues.items() if queue), key=self._next_moment)
        self.moment = self._next_moment(name)
        ticket, value, arrived = self._queues[name].popleft()
        self._origins = {name: ticket.stamp}
        if not self._live:
            self._consumed(self._edges[name], ticket)
            self._has_failed |= ticket.void and ticket.stamp != END
        if ticket.stamp == END:
            self._ended.add(name)
        ticket = ticket._replace(void=self._has_failed or value is None)
        return ticket, dict.fromkeys(self._edges) | {name: value}, arrived

    def hand_over(self, values: dict[str, Any]) -> dict[str, Stamp]:
        return self._origins

    def _next_moment(self, name: str) -> float:
        stamp = self._queues[name][0][0].stamp
        if stamp == END:
            return -math.inf
        return stamp.captured if self._live else self.common_time(name, stamp.time)


class MergeStage(NodeStage):
    def __init__(self, schedule: Schedule, *arguments: Any) -> None:
        super().__init__(*arguments)
        plan = self._plan
        name = self.vertex.name
        host = self._host
        self._gate_counters = Counters(lane_drops=self.counters.lane_drops)
        kind = LiveGate if plan.live else LosslessGate
        emit = partial(host.emit, name)
        self.gate = kind(plan, schedule, name, self._gate_counters, emit, partial(host.drained, name))
        self.gate.wake = lambda: self.mailbox.put(_WAKE)
        self.timeline = Timeline()
        backlog = schedule.backlog if plan.live else None
        self._join = self._merge = Merge(self.vertex, backlog, self._consumed, self.gate.has_room)
        self._count = 0
        self._first_moment: float | None = None
        self._moment = -math.inf

    async def _open(self) -> None:
        await super()._open()
        if implements(self.node, KnowsClocks):
            self._merge.common_time = self.node.common_time

    def _on_waiting(self) -> None:
        if self._merge.has_ended and not self.gate.is_ending:
            self.gate.end()

    async def _step(self) -> None:
        ticket, inputs, _ = self._merge.take()
        if ticket.void or self._has_failed:
            return
        ticket = ticket._replace(stamp=self._next_stamp(ticket.stamp))
        try:
            self.gate.offer(ticket.stamp, await self._process(ticket, inputs, monotonic()))
        except BaseException as error:
            await self._recover(NodePhase.PROCESSING, ticket.stamp.frame, error)
        self.counters.dropped = self._merge.dropped + self._gate_counters.dropped
        self._activity.leave(self.counters)

    def _next_stamp(self, origin: Stamp) -> Stamp:
        """The stamp of the latest moment so far. A value that took a slower path does not turn the time back."""
        self._moment = max(self._moment, self._merge.moment)
        stamp = origin._replace(frame=self._count, time=self._moment)
        self._count += 1
        if self._plan.live:
            self._moment = min(self._moment, time())  # A camera whose clock is wrong must not hold it in the future.
            self._first_moment = self._first_moment or self._moment
            stamp = stamp._replace(time=self._moment - self._first_moment, captured=self._moment)
        return self.timeline.shifted(stamp, None)
