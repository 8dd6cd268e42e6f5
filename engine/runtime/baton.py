"""Letting a process's many cameras do their quick work one at a time.

Threads that are all ready to run pass the GIL round at every call that releases it, which is a hundred switches for
each frame. One that keeps the baton too long has it taken away, so that a stuck node holds up nobody.
"""

import threading
from time import monotonic

_LONGEST_TURN = 0.04


class Baton:
    def __init__(self) -> None:
        self._held, self._guard = threading.Lock(), threading.Lock()
        self._holder: int | None = None
        self._since = 0.0

    def __enter__(self) -> None:
        while True:
            is_free = self._held.acquire(timeout=_LONGEST_TURN)
            with self._guard:
                if is_free or (self._holder and monotonic() - self._since > _LONGEST_TURN):
                    self._holder, self._since = threading.get_ident(), monotonic()
                    return

    def __exit__(self, *_: object) -> None:
        with self._guard:
            if self._holder == threading.get_ident():
                self._holder = None
                self._held.release()
