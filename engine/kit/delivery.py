"""The queue between a pipeline and a receiver that may be slow or absent. Adding to it never waits.

Of a state, such as a position, only the newest is delivered. An event is retried, in order, until it is delivered or
the queue's bound pushes it out. Everything that is not delivered is counted.
"""

import contextvars
import logging
import math
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from time import monotonic
from typing import Any, Generic, NamedTuple, TypeVar

from engine.kit.addresses import redact
from engine.kit.errors import describe
from engine.kit.words import counted

_log = logging.getLogger(__name__)
Item = TypeVar("Item")

TOTALS = "delivered", "dropped_events", "skipped_states"
MAX_EVENTS = 10_000
MAX_BYTES = 64 << 20
"""The events that may wait. Beyond either bound, the oldest are dropped."""
LINGER_SECONDS = 5.0
"""How long waiting events are still tried after the run's end."""
LEAVING_SECONDS = 2.0
"""How long a connection gets to take its leave, after the last message."""
LEAVING_SECONDS_IN_OUTAGE = 0.1
FIRST_RETRY_SECONDS = 0.05
"""The wait after a failure. It doubles with each further one."""
MAX_RETRY_SECONDS = 2.0
MAINTENANCE_SECONDS = 0.1
RECOVERY_SECONDS = 3.0
"""An outage is over once deliveries work this long after the last failure."""
WARNING_SECONDS = 60.0
"""The same warning is not repeated sooner."""


class Undeliverable(Exception):
    """This item can never be delivered, so it is dropped and the next is tried."""


class NoListener(Exception):
    """Nobody is listening just now, which is no fault. A state is skipped and an event waits, with no warning."""


class _Entry(NamedTuple):
    item: Any
    is_event: bool
    size: int


class DeliveryQueue(Generic[Item]):
    """Calls `deliver`, `maintain` and the jobs of `submit` one at a time, on a thread of its own.

    Args:
        name: The node's, for messages.
        deliver: Takes an item and whether it is an event. If it raises, the item is usually tried again.
        count: Adds to one of the `TOTALS`.
        maintain: Called about ten times a second, as to keep a connection alive. It may raise too.
    """

    def __init__(
        self,
        name: str,
        deliver: Callable[[Item, bool], object],
        count: Callable[[str, float], None],
        maintain: Callable[[], object] | None = None,
    ) -> None:
        self._name = name
        self._deliver = deliver
        self._count = count
        self._maintain = maintain
        self._changed = threading.Condition()
        self._waiting = deque[_Entry]()
        self._bytes = 0
        self._jobs = deque[Callable[[], None]]()
        self._in_flight: _Entry | None = None
        self._is_closing = False
        self._is_closed = False
        self._dropped = 0
        self._put_at = -math.inf
        self._delivered_at = -math.inf
        self._maintain_at = 0.0 if maintain else math.inf
        self._retry_at = 0.0
        self._failed_at = -math.inf
        self._delay = 0.0
        """The last wait after a failure. It is 0 while there is no outage."""
        self._cause = ""
        self._warned_at: dict[str, float] = {}
        for total in TOTALS:
            count(total, 0)
        run = contextvars.copy_context().run
        threading.Thread(target=run, args=[self._run], name=f"{name} delivery", daemon=True).start()

    def put(self, item: Item, is_event: bool, size: int = 0, *, is_instant: bool = False) -> None:
        """With `is_instant`, delivering never blocks, so the caller's thread does it if nothing else is waiting."""
        entry = _Entry(item, is_event, size)
        with self._changed:
            self._put_at = monotonic()
            has_worked = self._delivered_at > self._failed_at
            if not (is_instant and has_worked and not (self._waiting or self._in_flight)):
                self._append(entry)
                self._changed.notify_all()
                return
            self._in_flight = entry
        self._attempt(entry)

    def submit(self, job: Callable[[], Any]) -> "Future[Any]":
        """Run a job on the queue's thread, before any waiting item."""
        future: Future[Any] = Future()

        def run() -> None:
            try:
                future.set_result(job())
            except BaseException as error:
                future.set_exception(error)

        with self._changed:
            self._jobs.append(run)
            self._changed.notify_all()
        return future

    def close(
        self, last_job: Callable[[], Any], ended_at: float | None = None, *, is_patient: bool = False
    ) -> "Future[Any]":
        """Deliver what is waiting, for a few seconds, and drop the rest. `last_job` runs once the thread is free.

        Nodes close one after another, so those seconds count from `ended_at`, the run's end, and do not add up.
        With `is_patient`, it goes on for as long as deliveries succeed.
        """
        with self._changed:
            began = max(ended_at or monotonic(), self._put_at)
            self._is_closing = True
            self._retry_at = 0.0
            self._changed.notify_all()
            while self._is_worth_waiting(began):
                left = max(began, self._delivered_at if is_patient else began) + LINGER_SECONDS - monotonic()
                if left <= 0:
                    break
                self._changed.wait(left)
            for entry in filter(None, (self._in_flight, *self._waiting)):
                self._drop(entry)
            self._waiting.clear()
            self._is_closed = True
            return self.submit(last_job)

    def hang_up(self, disconnect: Callable[[], Any], ended_at: float | None, *, is_patient: bool = False) -> None:
        """Close, and wait a moment for `disconnect`."""
        closed = self.close(disconnect, ended_at, is_patient=is_patient)
        is_reachable = self._delivered_at >= self._failed_at
        if wait([closed], LEAVING_SECONDS if is_reachable else LEAVING_SECONDS_IN_OUTAGE).done:
            closed.result()

    def losses(self) -> str:
        """A sentence for the user, if any event was dropped."""
        cause = f" The last failure: {self._cause}" if self._cause else " The receiver was too slow."
        return f"{counted(self._dropped, 'event')} could not be delivered.{cause}" if self._dropped else ""

    def _is_worth_waiting(self, closed_at: float) -> bool:
        """A last state gets one more try."""
        entry = self._in_flight or (self._waiting[0] if self._waiting else None)
        return entry is not None and (entry.is_event or self._failed_at < closed_at)

    def _append(self, entry: _Entry) -> None:
        waiting = self._waiting
        if waiting and not (entry.is_event or waiting[-1].is_event):
            self._bytes -= waiting[-1].size
            self._drop(waiting.pop())
        waiting.append(entry)
        self._bytes += entry.size
        while len(waiting) > MAX_EVENTS or (self._bytes > MAX_BYTES and len(waiting) > 1):
            self._drop(self._take())
            self._warn("its queue is full, so the oldest events are being dropped.")

    def _take(self) -> _Entry:
        self._bytes -= self._waiting[0].size
        return self._waiting.popleft()

    def _drop(self, entry: _Entry) -> None:
        self._dropped += entry.is_event
        self._count("dropped_events" if entry.is_event else "skipped_states", 1)

    def _run(self) -> None:
        while work := self._next_work():
            work()
            del work  # Otherwise the last item stays in memory.

    def _next_work(self) -> Callable[[], None] | None:
        with self._changed:
            while not (self._jobs or self._is_closed):
                now = monotonic()
                may_deliver = self._waiting and not self._in_flight
                due = max(0.0 if may_deliver else self._maintain_at, self._retry_at)
                if now < due:
                    self._changed.wait(min(due - now, threading.TIMEOUT_MAX))
                elif now >= self._maintain_at:
                    return self._do_maintenance
                else:
                    self._in_flight = self._take()
                    return partial(self._attempt, self._in_flight)
            return self._jobs.popleft() if self._jobs else None

    def _do_maintenance(self) -> None:
        assert self._maintain
        try:
            self._maintain()
        except Exception as error:
            with self._changed:
                self._note_failure(error)
        self._maintain_at = max(monotonic(), self._retry_at) + MAINTENANCE_SECONDS

    def _attempt(self, entry: _Entry) -> None:
        failure = None
        try:
            self._deliver(entry.item, entry.is_event)
        except Exception as error:
            failure = error
        with self._changed:
            self._in_flight = None
            if self._is_closed:
                return
            if failure is None:
                self._note_success()
            elif isinstance(failure, Undeliverable):
                self._drop(entry)
                self._cause = redact(str(failure))
                self._warn(f"a message was dropped: {self._cause}")
            elif isinstance(failure, NoListener):
                self._cause = str(failure)
                self._wait_for_listener(entry)
            else:
                self._note_failure(failure)
                self._keep(entry)
            if self._waiting or self._is_closing:
                self._changed.notify_all()

    def _keep(self, entry: _Entry) -> None:
        if entry.is_event or not self._waiting:
            self._waiting.appendleft(entry)
            self._bytes += entry.size
        else:
            self._drop(entry)

    def _wait_for_listener(self, entry: _Entry) -> None:
        if entry.is_event:
            self._retry_at = monotonic() + FIRST_RETRY_SECONDS
            self._keep(entry)
        else:
            self._drop(entry)

    def _note_success(self) -> None:
        self._count("delivered", 1)
        self._delivered_at = monotonic()
        if self._delay and self._delivered_at - self._failed_at > RECOVERY_SECONDS:
            self._delay = 0.0
            _log.info("'%s' delivers again.", self._name)

    def _note_failure(self, error: Exception) -> None:
        self._cause = redact(describe(error))
        if not self._delay:
            self._warned_at.clear()
            self._warn(f"cannot deliver, and keeps trying: {self._cause}")
        self._delay = min(max(2 * self._delay, FIRST_RETRY_SECONDS), MAX_RETRY_SECONDS)
        self._failed_at = monotonic()
        self._retry_at = self._failed_at + self._delay

    def _warn(self, text: str) -> None:
        kind = text.partition(":")[0]
        if monotonic() - self._warned_at.get(kind, -math.inf) >= WARNING_SECONDS:
            self._warned_at[kind] = monotonic()
            _log.warning("'%s': %s", self._name, text)
