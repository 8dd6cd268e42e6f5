"""Congestion control for a live link: its budget in bytes a second, and from that the JPEG quality and frame rate.

The control is delay-based. When acknowledgements take longer than the empty link's round trip, the budget drops to just
under the measured throughput, so that the queue drains. While there is no queue, it grows again.
"""

import math
from collections import deque

MIN_QUEUE_SECONDS = 0.25
"""The link counts as congested once messages queue for this long, or for `QUEUE_SHARE` of its round trip."""
QUEUE_SHARE = 0.6
BACK_OFF = 0.8
"""After congestion, the budget is this share of the measured throughput."""
GROWTH = 1.08
"""The factor on the budget in each round without congestion."""
DISTANT_SECONDS = 0.1
"""With a longer round trip, congestion is noticed late, so the link begins with a slow start."""
SLOW_START_BYTES = 20_000.0
"""Bytes a second."""
SLOW_START_GROWTH = 1.3
"""The factor for each round, until the first congestion."""
MIN_GOOD_RATE = 8.0
"""Frames a second. The JPEG quality is lowered before the rate falls under this."""
MIN_QUALITY = 30
QUALITY_STEP = 10
MIN_BYTES = 2000.0
"""Bytes a second. The budget never drops under this."""
FRAME_BYTES = 4000
"""A message of this size is assumed to hold a frame. Smaller ones say nothing about the link's capacity."""


class Budget:
    def __init__(self) -> None:
        self.bytes_per_second = math.inf
        self._quality = 100
        self._growth = GROWTH
        self._frame_bytes = 0
        self._in_flight: deque[tuple[int, float, int]] = deque()
        self._arrived: deque[tuple[float, float, int]] = deque(maxlen=256)
        self._judged_at = -math.inf

    @property
    def frame_seconds(self) -> float:
        """The time that one frame takes on the link, within the budget."""
        return self._frame_bytes / self.bytes_per_second

    def quality(self, limit: int) -> int:
        self._quality = min(self._quality, limit)
        return self._quality

    def sent(self, number: int, size: int, now: float) -> None:
        if size >= FRAME_BYTES:
            self._in_flight.append((number, now, size))
            self._frame_bytes = size

    def connect(self, round_trip: float) -> None:
        """Begin a new connection. The messages that were in flight are lost."""
        if round_trip > DISTANT_SECONDS and self.bytes_per_second == math.inf:
            self.bytes_per_second = SLOW_START_BYTES
            self._growth = SLOW_START_GROWTH
        self._in_flight.clear()
        self._arrived.clear()

    def acknowledged(self, count: int, now: float, round_trip: float) -> None:
        """The peer has received `count` messages. `round_trip` is the link's when it is empty, in seconds."""
        sent = -math.inf
        while self._in_flight and self._in_flight[0][0] <= count:
            _, sent, size = self._in_flight.popleft()
            self._arrived.append((now, sent, size))
        if sent <= self._judged_at:
            return  # It was sent before the budget last changed.
        # An acknowledgement rides on the next message back, which may be a ping.
        if (
            now - sent - round_trip - min(self.frame_seconds, 1.0)
            > max(MIN_QUEUE_SECONDS, QUEUE_SHARE * round_trip) + 0.2
        ):
            self._slow_down(now, now - sent - round_trip)
        elif now - self._judged_at > 0.5 and self.bytes_per_second < math.inf:
            self._speed_up(now)

    def _slow_down(self, now: float, queued: float) -> None:
        span = max(2 * queued, 1.0)
        span = min(span, now - self._arrived[0][1])
        passed = sum(size for at, _, size in self._arrived if now - at <= span) / span
        self.bytes_per_second = max(BACK_OFF * min(passed, self.bytes_per_second), MIN_BYTES)
        self._judged_at = now
        self._growth = GROWTH
        excess = self.frame_seconds * MIN_GOOD_RATE
        if excess > 1:
            steps = math.ceil(2 * math.log2(excess))
            self._quality = max(self._quality - steps * QUALITY_STEP, min(self._quality, MIN_QUALITY))

    def _speed_up(self, now: float) -> None:
        self.bytes_per_second = self._growth * self.bytes_per_second
        self._judged_at = now
        if self.frame_seconds * MIN_GOOD_RATE < 0.6:
            self._quality = min(self._quality + QUALITY_STEP // 2, 100)
        if self.frame_seconds < 0.001:
            self.bytes_per_second = math.inf
            self._quality = 100
