"""An ordered stream of messages to one other host, which outlives its connections."""

import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from engine.transport.budget import Budget
from engine.transport.session import Session

PING_SECONDS = 0.2
"""The interval between heartbeats."""
SILENCE_SECONDS = 1.2
"""A nearby link counts as down after this long without a message."""
SILENT_TRIPS = 12
"""The round trips that are added to that. On a distant link, TCP may be silent while it retransmits a lost packet."""
MAX_SILENCE = 15.0
"""Seconds."""
_MAX_BEHIND = 8
"""A link with more unacknowledged messages than this is not keeping up."""


class Link:
    """A `lossless` link keeps each message until the peer has it, and sends it again after a cut."""

    def __init__(self, peer: str, lossless: bool) -> None:
        self.peer = peer
        self._lossless = lossless
        self.session: Session | None = None
        self.incarnation_id: bytes | None = None
        """Identifies the peer's current run. It changes when the peer restarts."""
        self.received = 0
        self.clock_offset = 0.0
        self.down_since: float | None = None
        self.round_trip = 0.0
        """The round-trip time of the empty link in seconds, as last measured."""
        self._is_measured = False
        self.budget = Budget()
        self._unacknowledged: deque[Sequence[Any]] = deque()
        self._dropped = 0
        self._sent = 0

    @property
    def is_flushed(self) -> bool:
        return not self._unacknowledged

    @property
    def is_keeping_up(self) -> bool:
        return self.session is not None and self._sent - self.session.acknowledged <= _MAX_BEHIND

    @property
    def allowed_silence(self) -> float:
        slowest = self.session.round_trips[1] if self.session and self.session.round_trips else 0.0
        return min(SILENCE_SECONDS + SILENT_TRIPS * self.round_trip + (slowest if slowest > 1 else 0), MAX_SILENCE)

    def attach(self, session: Session, incarnation_id: bytes, peer_received: int) -> None:
        self.session = session
        self.incarnation_id = incarnation_id
        self.down_since = None
        self._is_measured = False
        self.budget.connect(self.round_trip)
        self._drop_acknowledged(peer_received)
        self._sent = peer_received + len(self._unacknowledged)
        session.ping(self.received)
        for parts in self._unacknowledged:
            session.send(parts, self.received)

    def detach(self) -> None:
        if self.session:
            self.session = None
            self.down_since = time.monotonic()

    def send(self, parts: Sequence[Any]) -> None:
        if self._lossless:
            self._unacknowledged.append(parts)
        if self.session:
            self._sent += 1
            self.session.send(parts, self.received)
            if not self._lossless:
                self.budget.sent(self._sent, sum(memoryview(part).nbytes for part in parts), time.monotonic())

    def update(self, session: Session) -> None:
        """Take over the acknowledgements and clock measurements from the session's last chunk."""
        self._drop_acknowledged(session.acknowledged)
        offset = session.clock_offset
        if offset is not None:
            self.clock_offset = offset
        if round_trips := session.round_trips:
            # Pings wait behind frames, so only the quickest of all tells. A new connection starts afresh.
            self.round_trip = min(self.round_trip, round_trips[0]) if self._is_measured else round_trips[0]
            self._is_measured = True
        self.budget.acknowledged(session.acknowledged, time.monotonic(), self.round_trip)

    def _drop_acknowledged(self, peer_received: int) -> None:
        while self._unacknowledged and self._dropped < peer_received:
            self._unacknowledged.popleft()
            self._dropped += 1
