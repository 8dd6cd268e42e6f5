"""Fitting a live stream to its link: how many bytes a second it may take, and so what JPEG quality and frame rate.

A link is full when messages take longer to be acknowledged than they did. The budget then drops to a little under
what is getting through, so that the queue drains, and it creeps up again while there is none.
"""

import math
from collections import deque

# A queue counts from this many seconds, or from this share of the round trip.
LEAST_QUEUE = 0.25
QUEUE_SHARE = 0.6
# The budget as a share of what got through a full link, and its growth in each calm round.
CAUTION = 0.8
GROWTH = 1.08
# On a distant link a queue is noticed late, so the budget starts low and grows quickly until there is one.
DISTANT_SECONDS = 0.1
FIRST_BYTES = 20_000.0
FIRST_GROWTH = 1.3
# Quality gives way before the rate falls under this many frames a second, down to this.
FAIR_RATE = 8.0
LEAST_QUALITY = 30
QUALITY_STEP = 10
LEAST_BYTES = 2000.0
# A message this large is taken to hold a frame. Smaller ones say nothing of how much the link can carry.
FRAME_BYTES = 4000


class Budget:
    def __init__(self) -> None:
        self.bytes_per_second = math.inf
        self._quality = 100
        self._growth = GROWTH
        self._frame_bytes = 0
        self._under_way: deque[tuple[int, float, int]] = deque()
        self._arrived: deque[tuple[float, float, int]] = deque(maxlen=256)
        self._judged_at = -math.inf

    @property
    def frame_seconds(self) -> float:
        """How long each frame should have the link for."""
        return self._frame_bytes / self.bytes_per_second

    def quality(self, most: int) -> int:
        self._quality = min(self._quality, most)
        return self._quality

    def sent(self, number: int, size: int, now: float) -> None:
        if size >= FRAME_BYTES:
            self._under_way.append((number, now, size))
            self._frame_bytes = size

    def connect(self, trip: float) -> None:
        """What was under way is lost."""
        if trip > DISTANT_SECONDS and self.bytes_per_second == math.inf:
            self.bytes_per_second = FIRST_BYTES
            self._growth = FIRST_GROWTH
        self._under_way.clear()
        self._arrived.clear()

    def acknowledged(self, count: int, now: float, trip: float) -> None:
        """The peer has this many messages. `trip` is the link's round trip when it is empty."""
        sent = -math.inf
        while self._under_way and self._under_way[0][0] <= count:
            _, sent, size = self._under_way.popleft()
            self._arrived.append((now, sent, size))
        if sent <= self._judged_at:
            return  # It set off before the last change could have any effect.
        # An acknowledgement rides on the next message back, which may be a ping.
        if now - sent - trip - min(self.frame_seconds, 1.0) > max(LEAST_QUEUE, QUEUE_SHARE * trip) + 0.2:
            self._slow_down(now, now - sent - trip)
        elif now - self._judged_at > 0.5 and self.bytes_per_second < math.inf:
            self._speed_up(now)

    def _slow_down(self, now: float, queued: float) -> None:
        span = max(2 * queued, 1.0)
        span = min(span, now - self._arrived[0][1])
        passed = sum(size for at, _, size in self._arrived if now - at <= span) / span
        self.bytes_per_second = max(CAUTION * min(passed, self.bytes_per_second), LEAST_BYTES)
        self._judged_at = now
        self._growth = GROWTH
        excess = self.frame_seconds * FAIR_RATE
        if excess > 1:
            steps = math.ceil(2 * math.log2(excess))
            self._quality = max(self._quality - steps * QUALITY_STEP, min(self._quality, LEAST_QUALITY))

    def _speed_up(self, now: float) -> None:
        self.bytes_per_second = self._growth * self.bytes_per_second
        self._judged_at = now
        if self.frame_seconds * FAIR_RATE < 0.6:
            self._quality = min(self._quality + QUALITY_STEP // 2, 100)
        if self.frame_seconds < 0.001:
            self.bytes_per_second = math.inf
            self._quality = 100
