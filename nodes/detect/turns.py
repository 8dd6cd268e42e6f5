"""Who is next, when several cameras ask one model for more than it can do.

A camera whose turn has not come is turned away at once rather than kept waiting, so that what the model sees is always
a fresh frame. Among those that keep asking, the one that has had the fewest turns goes first.
"""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Hashable, Iterator

_LONGEST_QUEUE = 0.2
"""Seconds of work that may wait: enough to keep the model busy from one camera's frame to the next's."""
_ROOM_FOR_THE_LAST = 1.4
_MAX_SAVED = 3
"""Turns that a camera can save up by not asking."""
_STILL_ASKING = 1.5
"""Seconds. A camera that has not asked for longer has lost its link, or its scene is still."""


class Turns:
    """`at_once` is how many pictures the model works on at a time. Safe on any thread."""

    def __init__(self, at_once: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._at_once = at_once
        self._clock = clock
        self._lock = threading.Lock()
        self._asked: dict[Hashable, float] = {}
        self._served: dict[Hashable, tuple[int, float]] = {}
        """How many turns each has had, and when its last was."""
        self._under_way = 0
        self._seconds_each = math.inf

    @contextlib.contextmanager
    def taken(self, camera: Hashable) -> Iterator[bool]:
        """Whether it is this camera's turn, which then lasts for the block."""
        began = self._clock()
        ahead = self._admit(camera, began)
        if not ahead:
            yield False
            return
        try:
            yield True
        finally:
            with self._lock:
                self._under_way -= 1
                each = (self._clock() - began) / max(ahead, self._at_once)
                self._seconds_each = each if self._seconds_each == math.inf else 0.8 * self._seconds_each + 0.2 * each

    def forget(self, camera: Hashable) -> None:
        with self._lock:
            self._asked.pop(camera, None)
            self._served.pop(camera, None)

    def _admit(self, camera: Hashable, now: float) -> int:
        """Its place in the queue, from 1; or 0."""
        with self._lock:
            places = max(self._at_once + 1, _LONGEST_QUEUE / max(self._seconds_each, 1e-6))
            count, last = self._served.get(camera, (0, now))
            most = max((count for count, _ in self._served.values()), default=0)
            own = self._served[camera] = max(count, most - _MAX_SAVED), last
            earlier = sum(
                now - asked < _STILL_ASKING and self._served[other] < own for other, asked in self._asked.items()
            )
            # One with fewer frames asks less often, so the queue must not be full of the others each time.
            if self._under_way + earlier + 1 > places * (_ROOM_FOR_THE_LAST if own[0] <= most - _MAX_SAVED else 1):
                self._asked[camera] = now
                return 0
            self._asked.pop(camera, None)
            self._served[camera] = (own[0] + 1, now)
            self._under_way = self._under_way + 1
            return self._under_way
