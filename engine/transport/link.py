"""An ordered stream of messages to one other host, which outlives its connections."""

import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from engine.transport.budget import Budget
from engine.transport.session import Session

PING_SECONDS = 0.2
SILENCE_SECONDS = 1.2
SILENT_TRIPS = 12
MOST_SILENCE = 15.0
"""On a distant link, TCP may stay silent for many round trips while it sends a lost packet again and again."""
_MOST_BEHIND = 8


class Link:
    """A `lossless` link keeps each message until the peer has it, and sends it again after a cut."""

    def __init__(self, peer: str, lossless: bool) -> None:
        self.peer = peer
        self._lossless = lossless
        self.session: Session | None = None
        self.life: bytes | None = None
        """Tells the peer's runs apart."""
        self.received = 0
        self.clock_offset = 0.0
        self.down_since: float | None = None
        self.trip = 0.0
        """The seconds there and back while the link is empty, as last measured."""
        self._is_measured = False
        self.budget = Budget()
        self._kept: deque[Sequence[Any]] = deque()
        self._forgotten = 0
        self._sent = 0

    @property
    def is_flushed(self) -> bool:
        return not self._kept

    @property
    def is_keeping_up(self) -> bool:
        return self.session is not None and self._sent - self.session.acknowledged <= _MOST_BEHIND

    @property
    def allowed_silence(self) -> float:
        slowest = self.session.trips[1] if self.session and self.session.trips else 0.0
        return min(SILENCE_SECONDS + SILENT_TRIPS * self.trip + (slowest if slowest > 1 else 0), MOST_SILENCE)

    def attach(self, session: Session, life: bytes, peer_received: int) -> None:
        self.session = session
        self.life = life
        self.down_since = None
        self._is_measured = False
        self.budget.connect(self.trip)
        self._forget(peer_received)
        self._sent = peer_received + len(self._kept)
        session.ping(self.received)
        for parts in self._kept:
            session.send(parts, self.received)

    def detach(self) -> None:
        if self.session:
            self.session = None
            self.down_since = time.monotonic()

    def send(self, parts: Sequence[Any]) -> None:
        if self._lossless:
            self._kept.append(parts)
        if self.session:
            self._sent += 1
            self.session.send(parts, self.received)
            if not self._lossless:
                self.budget.sent(self._sent, sum(memoryview(part).nbytes for part in parts), time.monotonic())

    def note(self, session: Session) -> None:
        """Take in what the session has learned from its last chunk."""
        self._forget(session.acknowledged)
        offset = session.clock_offset
        if offset is not None:
            self.clock_offset = offset
        if trips := session.trips:
            # Pings wait behind frames, so only the quickest of all tells. A new connection starts afresh.
            self.trip = min(self.trip, trips[0]) if self._is_measured else trips[0]
            self._is_measured = True
        self.budget.acknowledged(session.acknowledged, time.monotonic(), self.trip)

    def _forget(self, peer_received: int) -> None:
        while self._kept and self._forgotten < peer_received:
            self._kept.popleft()
            self._forgotten += 1
