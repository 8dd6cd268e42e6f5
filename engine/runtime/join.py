"""Lining up a node's inputs, frame by frame.

Every edge carries one ticket per admitted frame, in order, so aligned inputs match by position alone.
"""

import math
from collections import deque
from collections.abc import Callable
from time import monotonic
from typing import Any, Protocol

from engine.frame import Stamp
from engine.graph.plan import Edge, Plan, Vertex
from engine.runtime.horizon import Horizon
from engine.runtime.nearest import NearestInput
from engine.transport.packets import END, Ticket

Consumed = Callable[[Edge, Ticket], None]


class _Input:
    """`held` is the value that the node gets next, and `origin` the frame that it belongs to."""

    held: Any = None
    origin: Stamp = END
    patience = math.inf
    """The seconds after which a frame no longer waits for this input."""

    def hold(self, ticket: Ticket, value: Any) -> None:
        if value is not None:
            self.held = value
            self.origin = ticket.stamp


class _Queued(_Input):
    """An input that is matched by position. With `lag` it gives the previous frame's value, and with `keeps` the last
    that was not `None`.
    """

    def __init__(self, lag: bool, keeps: bool) -> None:
        self._lag = lag
        self._keeps = keeps
        self.queue: deque[tuple[Ticket, Any, float]] = deque()
        self.reset()

    def reset(self) -> None:
        self.queue.clear()
        if self._lag:
            self.queue.append((Ticket(0, -1, END, 0), None, 0.0))

    def put(self, ticket: Ticket, value: Any, arrived: float) -> None:
        self.queue.append((ticket, value, arrived))

    def is_ready(self, ticket: Ticket) -> bool:
        return bool(self.queue)

    def take(self) -> tuple[Any, bool]:
        ticket, value, _ = self.queue.popleft()
        if self._keeps:
            self.hold(ticket, value)
            return self.held, ticket.void
        self.origin = ticket.stamp
        return value, ticket.void


class _Ahead(_Queued):
    """An aligned input that also waits for later values. `later` holds those that the current frame may see."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        super().__init__(lag=False, keeps=False)

    def reset(self) -> None:
        super().reset()
        self._horizon = Horizon(self._seconds)
        self._counts = deque[int]()
        self.later = deque[tuple[Stamp, Any]]()

    def put(self, ticket: Ticket, value: Any, arrived: float) -> None:
        super().put(ticket, value, arrived)
        ready = [*self._horizon.end(), (END, 0)] if ticket.void else self._horizon.add(ticket.stamp)
        self._counts.extend(count for _, count in ready)

    def is_ready(self, ticket: Ticket) -> bool:
        return bool(self._counts)

    def take(self) -> tuple[Any, bool]:
        value, void = super().take()
        if self.later:
            _, value = self.later.popleft()
        self._count = self._counts.popleft()
        return value, void

    def unseen(self) -> list[tuple[Stamp, Any]]:
        """The values that have just entered the look-ahead. The caller decodes them and adds them to `later`."""
        return [(self.queue[at][0].stamp, self.queue[at][1]) for at in range(len(self.later), self._count)]


class _Newest(_Input):
    """The newest value in live mode: whatever has come, without waiting."""

    def reset(self) -> None:
        """What has arrived is not in flight, and stays."""

    def put(self, ticket: Ticket, value: Any, arrived: float) -> None:
        self.hold(ticket, value)

    def is_ready(self, ticket: Ticket) -> bool:
        return True

    def take(self) -> tuple[Any, bool]:
        return self.held, False


class _ByTime(_Input):
    """The newest value of another source in lossless mode: waits until that source has passed this frame's time."""

    def __init__(self, edge: Edge, consumed: Consumed) -> None:
        self._edge = edge
        self._consumed = consumed
        self._queue: deque[tuple[Ticket, Any]] = deque()
        self._failed = False
        self._ended = False
        self._now = -float("inf")

    def reset(self) -> None:
        self._queue.clear()

    def put(self, ticket: Ticket, value: Any, arrived: float) -> None:
        self._queue.append((ticket, value))
        self._advance()

    def is_ready(self, ticket: Ticket) -> bool:
        self._now = ticket.stamp.time
        self._advance()
        return self._ended or bool(self._queue) or ticket.stamp == END

    def take(self) -> tuple[Any, bool]:
        return self.held, self._failed

    def _advance(self) -> None:
        while self._queue and (self._queue[0][0].stamp.time <= self._now or self._queue[0][0].stamp == END):
            ticket, value = self._queue.popleft()
            self._ended = ticket.stamp == END
            self._failed |= ticket.void and not self._ended
            self.hold(ticket, value)
            self._consumed(self._edge, ticket)


class Join:
    """One node's inputs. Used from that node's thread alone."""

    def __init__(self, vertex: Vertex, plan: Plan, consumed: Consumed) -> None:
        self._inputs: dict[str, _Queued | _Newest | _ByTime | NearestInput] = {}
        self._aligned: list[_Queued] = []
        self.aheads: dict[str, _Ahead] = {}
        self.epoch = 0
        self._gives_up_at: float | None = None
        for edge in vertex.edges:
            if edge.take == "nearest":
                self._inputs[edge.input] = NearestInput(edge, plan.live, consumed)
            elif edge.takes_newest and plan.live:
                self._inputs[edge.input] = _Newest()
            elif plan.crosses_sources(edge):
                self._inputs[edge.input] = _ByTime(edge, consumed)
            else:
                queued = _Queued(lag=edge.take == "previous" or edge.closes_loop, keeps=edge.takes_newest)
                if edge.ahead:
                    queued = self.aheads[edge.input] = _Ahead(edge.ahead)
                self._inputs[edge.input] = queued
                if edge.take == "aligned":
                    self._aligned.append(queued)
        self._unaligned = {edge.input: self._inputs[edge.input] for edge in vertex.edges if edge.take != "aligned"}
        fresh = [self._inputs[edge.input] for edge in vertex.edges if edge.take == "fresh"]
        self._fresh = [port for port in fresh if isinstance(port, _Input)]

    def reset(self, epoch: int) -> None:
        self.epoch = epoch
        self._gives_up_at = None
        for port in self._inputs.values():
            port.reset()

    def put(self, name: str, ticket: Ticket, value: Any, arrived: float) -> None:
        if ticket.epoch == self.epoch:
            self._inputs[name].put(ticket, value, arrived)

    def is_ready(self) -> bool:
        for port in self._aligned:
            if not port.queue:
                return False
        ticket = self._aligned[0].queue[0][0]
        patiences = [port.patience for port in self._inputs.values() if not port.is_ready(ticket)]
        if not patiences:
            return True
        if max(patiences) == math.inf:
            self._gives_up_at = None
            return False
        self._gives_up_at = self._arrival() + max(patiences)
        return monotonic() >= self._gives_up_at

    def seconds_left(self) -> float | None:
        """For how long the next frame still waits for a `nearest` input, if it does."""
        return max(self._gives_up_at - monotonic(), 0.0) if self._gives_up_at else None

    def take(self) -> tuple[Ticket, dict[str, Any], float]:
        """The next frame's ticket and inputs, and the moment when it no longer waited for any."""
        ticket = self._aligned[0].queue[0][0]
        arrived = min(self._gives_up_at, monotonic()) if self._gives_up_at else self._arrival()
        self._gives_up_at = None
        values = {}
        for name, port in self._inputs.items():
            values[name], void = port.take()
            if void:
                ticket = ticket._replace(void=True)
        return ticket, values, arrived

    def hand_over(self, values: dict[str, Any]) -> dict[str, Stamp]:
        """Mark `fresh` values as used, now that the node runs on them. Returns the frames of the unaligned values."""
        for port in self._fresh:
            port.held = None
        return {name: port.origin for name, port in self._unaligned.items() if values[name] is not None}

    def _arrival(self) -> float:
        """When the next frame's last aligned input arrived."""
        return max([port.queue[0][2] for port in self._aligned])


class InputOrder(Protocol):
    """What a stage needs of a `Join`, or of whatever else orders a node's inputs."""

    aheads: dict[str, _Ahead]

    def reset(self, epoch: int) -> None: ...
    def put(self, name: str, ticket: Ticket, value: Any, arrived: float) -> None: ...
    def is_ready(self) -> bool: ...
    def seconds_left(self) -> float | None: ...
    def take(self) -> tuple[Ticket, dict[str, Any], float]: ...
    def hand_over(self, values: dict[str, Any]) -> dict[str, Stamp]: ...
