"""An input with `take: nearest`: another source's value that was captured closest to this frame."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any

from engine.frame import Stamp
from engine.graph.plan import Edge
from engine.kit.timing import ROUNDING
from engine.transport.packets import END, Ticket

HISTORY_SECONDS = 2.0
"""Live, values are kept for this long beyond the tolerance, for a frame that takes a slower path to the node."""


class NearestInput:
    """Live, frames are compared by their capture times. Lossless, their own times are used, so that results repeat.

    The choice is made once the other source has come so far that no later value could be nearer. A lossless input reads
    only that far, so what it has seen never depends on timing. A live one gives up waiting after `patience` seconds.
    """

    def __init__(self, edge: Edge, live: bool, consumed: Callable[[Edge, Ticket], None]) -> None:
        self._edge = edge
        self._live = live
        self._consumed = consumed
        self.patience = edge.within if live else math.inf
        self.origin = END
        self._unread: deque[tuple[Ticket, Any]] = deque()
        self._history: deque[tuple[Stamp, Any]] = deque()
        self._now = -math.inf
        self._reached = -math.inf
        """The moment of the last ticket that was read."""
        self._has_failed = False

    def reset(self) -> None:
        """What has arrived is not in flight, and stays."""

    def put(self, ticket: Ticket, value: Any, arrived: float) -> None:
        self._unread.append((ticket, value))
        self._read()

    def is_ready(self, ticket: Ticket) -> bool:
        self._now = self._moment(ticket.stamp)
        self._read()
        return ticket.stamp == END or self._is_decided()

    def take(self) -> tuple[Any, bool]:
        self.origin, value = self._nearest() or (END, None)
        return value, self._has_failed

    def _moment(self, stamp: Stamp) -> float:
        return stamp.captured if self._live and stamp != END else stamp.time

    def _distance(self, stamp: Stamp) -> float:
        return abs(self._moment(stamp) - self._now)

    def _nearest(self) -> tuple[Stamp, Any] | None:
        near = (item for item in self._history if self._distance(item[0]) <= self._edge.within + ROUNDING)
        return min(near, key=lambda item: self._distance(item[0]), default=None)

    def _is_decided(self) -> bool:
        nearest = self._nearest()
        return self._reached - self._now >= (self._distance(nearest[0]) if nearest else self._edge.within + ROUNDING)

    def _read(self) -> None:
        while self._unread and (self._live or not self._is_decided()):
            ticket, value = self._unread.popleft()
            self._reached = self._moment(ticket.stamp)
            if value is not None:
                self._history.append((ticket.stamp, value))
            if not self._live:
                self._has_failed |= ticket.void and ticket.stamp != END
                self._consumed(self._edge, ticket)
            self._forget()

    def _forget(self) -> None:
        """Drop the values that no coming frame can choose."""
        history = self._history
        while len(history) > 1 and self._moment(history[1][0]) <= self._now:
            history.popleft()
        while self._live and history and self._age(history[0][0]) > HISTORY_SECONDS + self._edge.within:
            history.popleft()

    def _age(self, stamp: Stamp) -> float:
        """How much older this frame is than the last one with a value."""
        return self._moment(self._history[-1][0]) - self._moment(stamp)
