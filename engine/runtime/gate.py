"""Where a source's frames enter the graph. All backpressure is applied here, by credit-based flow control.

Nodes return a credit for each frame that they finish, wherever they run. Only the gate admits frames, and only against
credits, so every queue and socket behind it is bounded without a limit of its own.
"""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from engine.frame import Stamp
from engine.graph.plan import Plan
from engine.graph.schedule import MAX_WINDOW_BYTES, Schedule
from engine.observe.counters import Counters
from engine.runtime.horizon import Lag
from engine.runtime.pacer import Pacer
from engine.transport.packets import ALL_LANES, END, Ticket

CREDIT_EVERY = 4
"""A lossless credit also covers all earlier frames, so only every fourth is sent to another process."""
MAX_BACKLOG_SECONDS = 0.5
"""A live frame that has waited this long is dropped if a newer one has arrived."""


def creditors(plan: Plan, source: str) -> set[str]:
    """The nodes that return credits to a source. Live, all of them do, for the pacer. Lossless, only the graph's sinks
    do.
    """
    names = {name for name, vertex in plan.nodes.items() if vertex.source == source != name}
    if plan.live:
        return names
    edges = [edge for edge in plan.edges if plan.nodes[edge.producer].source == source]
    ends = names - {edge.producer for edge in edges if edge.take == "aligned"}
    return ends | {edge.name for edge in edges if plan.crosses_sources(edge)}


def is_credit_needed(ticket: Ticket) -> bool:
    """Whether to send this ticket's credit to a lossless gate in another process. A small window needs every one."""
    is_large = 3 * ticket.stamp.width * ticket.stamp.height * 4 * CREDIT_EVERY > MAX_WINDOW_BYTES
    return ticket.void or is_large or (ticket.serial + 1) % CREDIT_EVERY == 0


class Gate:
    """The base of both gates. It is safe to call from any thread.

    `emit` passes an admitted frame on. `drained` is called when the end-of-stream ticket has passed every creditor.
    """

    def __init__(
        self,
        plan: Plan,
        schedule: Schedule,
        source: str,
        counters: Counters,
        emit: Callable[[Ticket, dict[str, Any]], None],
        drained: Callable[[int], None],
    ) -> None:
        self._plan = plan
        self._schedule = schedule
        self._source = source
        self._counters = counters
        self._emit = emit
        self._drained = drained
        self._lock = threading.RLock()
        self._credited = dict.fromkeys(creditors(plan, source), -1)
        self._epoch = 0
        self._serial = 0
        self._batch: list[tuple[Ticket, dict[str, Any]]] = []
        self._batch_size = 1
        self._is_open = False
        self._ending = False
        self._end_sent = False
        self.is_file = False
        """Whether the source reads a file, as fast as it can. It is known once the source has opened."""
        self.actions: list[Any] = []
        """Replayed actions, which travel with the next admitted frame."""
        self.wake: Callable[[], None] = lambda: None
        """Tells the source that `has_room` may have changed."""

    def open(self, epoch: int) -> None:
        with self._lock:
            self._epoch = epoch
            self._serial = 0
            self._credited = dict.fromkeys(self._credited, -1)
            self._is_open = True
            self._end_sent = False
            self._advance()
        self.wake()

    def hold(self) -> None:
        with self._lock:
            self._is_open = False

    def end(self) -> None:
        """Admit no more frames. Once those in flight are finished, the gate reports that it has drained."""
        with self._lock:
            self._ending = True
            self._advance()
        self.wake()

    @property
    def is_ending(self) -> bool:
        return self._ending

    def credit(self, creditor: str, epoch: int, serial: int, seconds: float, waited: float) -> None:
        with self._lock:
            if epoch != self._epoch or not self._is_open or not self._credited[creditor] < serial <= self._serial:
                return
            self._credited[creditor] = serial
            if self._end_sent:
                self._report_if_drained()
            else:
                self._on_credit(creditor, seconds, waited)

    def has_room(self) -> bool:
        raise NotImplementedError

    def offer(self, stamp: Stamp, outputs: dict[str, Any], pixel_bytes: int = 0) -> None:
        raise NotImplementedError

    def flush(self) -> None:
        """Pass on the frames that wait for the rest of their batch."""
        with self._lock:
            while self._batch:
                self._emit(*self._batch.pop(0))

    def _on_credit(self, creditor: str, seconds: float, waited: float) -> None:
        raise NotImplementedError

    def _admit(self, stamp: Stamp, outputs: dict[str, Any], lanes: int) -> None:
        ticket = Ticket(self._epoch, self._serial, stamp, lanes, False, tuple(self.actions))
        del self.actions[: len(ticket.actions)]
        self._serial += 1
        self._counters.frames_out += 1
        self._counters.last = ticket.stamp
        self._batch.append((ticket, outputs))
        if len(self._batch) >= self._batch_size or not self.has_room():
            self.flush()

    def _advance(self) -> None:
        if self._is_open and self._ending and not self._end_sent:
            self._end_sent = True
            self.flush()
            self._emit(Ticket(self._epoch, self._serial, END, ALL_LANES, void=True), {})
            self._report_if_drained()

    def _report_if_drained(self) -> None:
        if all(serial == self._serial for serial in self._credited.values()):
            self._drained(self._epoch)


class LosslessGate(Gate):
    """Blocks the source while a full window of frames is in flight. Frames that wait for a look-ahead do not count."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._window = self._schedule.window
        nodes = self._plan.nodes
        producers = {edge.name: edge.producer for edge in self._plan.edges}
        self._behind = {name: nodes[producers.get(name, name)].behind for name in self._credited}
        self._begin_lags()

    def open(self, epoch: int) -> None:
        with self._lock:
            self._begin_lags()
            super().open(epoch)

    def has_room(self) -> bool:
        return self._is_open and self._free_slots() > 0

    def offer(self, stamp: Stamp, outputs: dict[str, Any], pixel_bytes: int = 0) -> None:
        with self._lock:
            self._window, self._batch_size = self._schedule.flow_limits(self.is_file, pixel_bytes)
            if not self._ending:
                self._counters.frames_in += 1
                for lag in self._lags.values():
                    lag.add(stamp)
                self._admit(stamp, outputs, ALL_LANES)

    def _begin_lags(self) -> None:
        self._lags = {aheads: Lag(aheads) for aheads in set(self._behind.values())}

    def _free_slots(self) -> int:
        lags = self._lags
        behind = self._behind
        in_flight = [lags[behind[name]].count - serial - 1 for name, serial in self._credited.items()]
        return self._window - max(in_flight, default=0)

    def _on_credit(self, creditor: str, seconds: float, waited: float) -> None:
        if self._free_slots() >= self._batch_size:
            self.wake()


class LiveGate(Gate):
    """Never blocks the source. It keeps the newest frames, up to the backlog, and admits one when the pacer allows."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._loop = asyncio.get_running_loop()
        self._waiting: deque[tuple[float, Stamp, dict[str, Any]]] = deque()
        self._pacers: dict[int, Pacer] = {}
        self._timer_due = math.inf

    def open(self, epoch: int) -> None:
        lanes = {name: self._plan.nodes[name].lane for name in self._credited}
        loops = [edge for edge in self._plan.edges if edge.take == "previous" and edge.closes_loop]
        with self._lock:
            for lane in {0, *lanes.values()}:
                names = [name for name in lanes if lanes[name] == lane]
                ends = [(edge.consumer, edge.producer) for edge in loops if {edge.consumer, edge.producer} <= {*names}]
                self._pacers[lane] = Pacer(names, ends)
            super().open(epoch)

    def has_room(self) -> bool:
        return bool(self._pacers)

    def offer(self, stamp: Stamp, outputs: dict[str, Any], pixel_bytes: int = 0) -> None:
        with self._lock:
            if not self._ending:
                self._counters.frames_in += 1
                self._waiting.append((time.monotonic(), stamp, outputs))
                self._advance()

    def _on_credit(self, creditor: str, seconds: float, waited: float) -> None:
        self._pacers[self._plan.nodes[creditor].lane].finish(creditor, time.monotonic(), seconds, waited)
        self._advance()

    def _advance(self) -> None:
        now = time.monotonic()
        waiting = self._waiting
        while len(waiting) > self._schedule.backlog or (len(waiting) > 1 and now - waiting[0][0] > MAX_BACKLOG_SECONDS):
            waiting.popleft()
            self._counters.dropped += 1
        while waiting and self._is_open:
            moment = self._pacers[0].opens_at(now)
            if moment > now:
                if moment < self._timer_due:
                    self._timer_due = moment
                    self._loop.call_soon_threadsafe(self._loop.call_at, moment, self._on_timer)
                break
            _, stamp, outputs = waiting.popleft()
            self._admit(stamp, outputs, self._enter_lanes(now))
        if not waiting:
            super()._advance()

    def _enter_lanes(self, now: float) -> int:
        lanes = 0
        for lane, pacer in self._pacers.items():
            if lane == 0 or pacer.opens_at(now) <= now:
                pacer.admit(now)
                lanes |= 1 << lane
            else:
                self._counters.lane_drops[lane] = self._counters.lane_drops.get(lane, 0) + 1
        return lanes

    def _on_timer(self) -> None:
        with self._lock:
            self._timer_due = math.inf
            self._advance()
