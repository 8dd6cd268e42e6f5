"""Fair admission control, for when several cameras ask one model for more than it can do.

A camera that is not admitted skips its frame and does not wait, so the model always sees fresh frames. Among the
cameras that keep asking, the one with the fewest turns goes first.
"""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Hashable, Iterator

_MAX_QUEUE_SECONDS = 0.2
"""The work that may wait. It is enough to keep the model busy between two cameras' frames."""
_STARVED_QUEUE_FACTOR = 1.4
"""A camera that has fallen furthest behind may join a queue that is this much longer."""
_MAX_CREDIT = 3
"""Turns that a camera can save up by not asking."""
_ASKING_SECONDS = 1.5
"""A camera that has not asked for this long has lost its link, or its scene is still."""


class FairAdmission:
    """`at_once` is how many pictures the model works on at a time. Safe on any thread."""

    def __init__(self, at_once: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._at_once = at_once
        self._clock = clock
        self._lock = threading.Lock()
        self._asked: dict[Hashable, float] = {}
        self._served: dict[Hashable, tuple[int, float]] = {}
        """How many turns each has had, and when its last was."""
        self._in_flight = 0
        self._seconds_each = math.inf

    @contextlib.contextmanager
    def admit(self, camera: Hashable) -> Iterator[bool]:
        """Yields whether the camera may use the model during the block."""
        began = self._clock()
        ahead = self._enqueue(camera, began)
        if not ahead:
            yield False
            return
        try:
            yield True
        finally:
            with self._lock:
                self._in_flight -= 1
                each = (self._clock() - began) / max(ahead, self._at_once)
                self._seconds_each = each if self._seconds_each == math.inf else 0.8 * self._seconds_each + 0.2 * each

    def forget(self, camera: Hashable) -> None:
        with self._lock:
            self._asked.pop(camera, None)
            self._served.pop(camera, None)

    def _enqueue(self, camera: Hashable, now: float) -> int:
        """The camera's place in the queue, from 1, or 0 if it is refused."""
        with self._lock:
            places = max(self._at_once + 1, _MAX_QUEUE_SECONDS / max(self._seconds_each, 1e-6))
            count, last = self._served.get(camera, (0, now))
            max_count = max((count for count, _ in self._served.values()), default=0)
            own = self._served[camera] = max(count, max_count - _MAX_CREDIT), last
            earlier = sum(
                now - asked < _ASKING_SECONDS and self._served[other] < own for other, asked in self._asked.items()
            )
            # One with fewer frames asks less often, so the queue must not be full of the others each time.
            if self._in_flight + earlier + 1 > places * (
                _STARVED_QUEUE_FACTOR if own[0] <= max_count - _MAX_CREDIT else 1
            ):
                self._asked[camera] = now
                return 0
            self._asked.pop(camera, None)
            self._served[camera] = (own[0] + 1, now)
            self._in_flight += 1
            return self._in_flight
