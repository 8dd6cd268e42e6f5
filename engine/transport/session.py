"""One connection between two hosts: messages cut into chunks, each sealed with AES-GCM under the session's key."""

import struct
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import msgpack
import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

CHUNK_BYTES = 512 << 10
"""The largest chunk. Chunks are sized to take a tenth of a second on the link, so that a slow link does not
seem dead.
"""
MIN_CHUNK_BYTES = 8 << 10
"""The size of the first chunks."""
MAX_MESSAGE_BYTES = 1 << 30
MAX_PARTS = 4096
ID_BYTES = 16
_COUNTER = struct.Struct(">Q")
_PING = 0
_MESSAGE = 1
_CLOCK_SAMPLES = 25


class Malformed(Exception):
    """A chunk or message is invalid. It is dropped and counted."""


class Session:
    """`write` sends one chunk's two parts. `deliver` takes a message's parts, or `None` for one that was too large."""

    def __init__(
        self,
        identity: bytes,
        key: bytes,
        dials: bool,
        write: Callable[[list[bytes]], object],
        deliver: Callable[[list[np.ndarray] | None], None],
    ) -> None:
        self.identity = identity
        self._cipher = AESGCM(key)
        self.write = write
        self._deliver = deliver
        # The two directions share the key, so their nonces start differently.
        self._outwards, self._inwards = (b"dial", b"host") if dials else (b"host", b"dial")
        self._sent = 0
        self._opened = 0
        self._opened_bytes = 0
        self._progress: tuple[float, int] | None = None
        self.chunk_bytes = MIN_CHUNK_BYTES
        self._sizes: deque[int] = deque()
        self._parts: list[np.ndarray] | None = None
        self._filled = 0
        self._echo: tuple[float, float] | None = None
        self._clock: deque[tuple[float, float]] = deque(maxlen=_CLOCK_SAMPLES)
        self.heard_at = time.monotonic()
        self.acknowledged = 0
        """How many of our messages the peer has."""

    @property
    def clock_offset(self) -> float | None:
        """The peer's wall clock less ours, from the quickest recent round trip."""
        return min(self._clock)[1] if self._clock else None

    @property
    def has_heard(self) -> bool:
        return self._opened > 0

    @property
    def round_trips(self) -> tuple[float, float] | None:
        """The quickest and the slowest recent round trip."""
        return (max(min(self._clock)[0], 0.0), max(self._clock)[0]) if self._clock else None

    def ping(self, received: int) -> None:
        echo = [self._echo[0], time.monotonic() - self._echo[1]] if self._echo else None
        self._seal(msgpack.packb([_PING, received, time.time(), time.monotonic(), echo, self._opened_bytes]))

    def send(self, parts: Sequence[Any], received: int) -> None:
        views = [memoryview(part) for part in parts]
        self._seal(msgpack.packb([_MESSAGE, received, [view.nbytes for view in views]]))
        for view in views:
            for start in range(0, view.nbytes, self.chunk_bytes):
                self._seal(view[start : start + self.chunk_bytes])

    def open(self, head: bytes, sealed: Any) -> None:
        """Take one chunk. A forged, repeated or reordered one raises `Malformed` and changes nothing."""
        counter = _COUNTER.pack(self._opened)
        try:
            if head != self.identity + counter:
                raise InvalidTag
            chunk = self._cipher.decrypt(self._inwards + counter, sealed, head)
        except InvalidTag:
            raise Malformed("not sealed for this connection") from None
        self._opened += 1
        self.heard_at = time.monotonic()
        self._opened_bytes += len(chunk)
        if self._sizes:
            self._fill(chunk)
        else:
            self._begin(chunk)

    def _seal(self, chunk: Any) -> None:
        counter = _COUNTER.pack(self._sent)
        self._sent += 1
        head = self.identity + counter
        self.write([head, self._cipher.encrypt(self._outwards + counter, chunk, head)])

    def _begin(self, chunk: bytes) -> None:
        try:
            record = msgpack.unpackb(chunk)
        except (ValueError, TypeError) as error:
            raise Malformed("no msgpack") from error
        match record:
            case [0, int(received), float(wall), float(moment), None | [float(), float()] as echo, int(opened)]:
                self._note_progress(moment, opened)
                self.acknowledged = received
                self._echo = (moment, time.monotonic())
                if echo:
                    round_trip = time.monotonic() - echo[0] - echo[1]
                    self._clock.append((round_trip, wall + round_trip / 2 - time.time()))
            case [1, int(received), [_, *_] as sizes] if all(type(size) is int and size > 0 for size in sizes):
                self.acknowledged = received
                self._sizes = deque(sizes)
                self._parts = [] if sum(sizes) <= MAX_MESSAGE_BYTES and len(sizes) <= MAX_PARTS else None
            case _:
                raise Malformed("neither a ping nor a message")

    def _note_progress(self, moment: float, opened: int) -> None:
        """Adapt the chunk size from a ping: by the peer's time `moment`, it had opened this many bytes. An idle link is
        ignored.
        """
        before = self._progress
        self._progress = (moment, opened)
        if before and moment - before[0] > 0.1 and opened - before[1] >= MIN_CHUNK_BYTES:
            carried = 0.1 * (opened - before[1]) / (moment - before[0])
            self.chunk_bytes = round(min(max(carried, self.chunk_bytes / 2, MIN_CHUNK_BYTES), CHUNK_BYTES))

    def _fill(self, chunk: bytes) -> None:
        size = self._sizes[0]
        start = self._filled
        if not 0 < len(chunk) <= size - start:
            self._parts = None
        if self._parts is not None:
            if start == 0:
                self._parts.append(np.empty(size, np.uint8))
            self._parts[-1][start : start + len(chunk)] = np.frombuffer(chunk, np.uint8)
        self._filled += len(chunk)
        if self._filled >= size:
            self._filled = 0
            self._sizes.popleft()
            if not self._sizes:
                parts = self._parts
                self._parts = None
                self._deliver(parts)
