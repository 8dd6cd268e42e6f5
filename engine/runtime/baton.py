"""Letting threads work one at a time, where more of them are ready than there are cores.

Such threads pass the GIL round at every call that releases it, which is a hundred switches for each frame, and push
the decoder off its core. One that keeps the baton too long has it taken away, so that a stuck node holds up nobody.
"""

import threading
from collections.abc import Callable
from time import monotonic

_LONGEST_TURN = 0.04
_ASKING_AGAIN = 0.005


class Baton:
    """With `is_needed`, a thread waits for its turn only for as long as that says so."""

    def __init__(self, is_needed: Callable[[], bool] | None = None) -> None:
        self._is_needed = is_needed
        self._held = threading.Lock()
        self._guard = threading.Lock()
        self._holder: int | None = None
        self._since = 0.0

    def __enter__(self) -> None:
        self.take()

    def __exit__(self, *_: object) -> None:
        self.put_down()

    def take(self) -> None:
        while not self._is_needed or self._is_needed():
            is_free = self._held.acquire(timeout=_ASKING_AGAIN if self._is_needed else _LONGEST_TURN)
            with self._guard:
                if is_free or (self._holder and monotonic() - self._since > _LONGEST_TURN):
                    self._holder = threading.get_ident()
                    self._since = monotonic()
                    return

    def put_down(self) -> None:
        """Does nothing unless this thread has it."""
        with self._guard:
            if self._holder == threading.get_ident():
                self._holder = None
                self._held.release()
