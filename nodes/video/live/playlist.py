"""Playing a live HLS playlist, whose frames come a whole segment at a time."""

import time

MAX_STEP = 5.0
"""Seconds between two frames. More is a discontinuity or a skipped segment, which is not waited out."""
MAX_OVERLAP = 60.0
"""Seconds of the past that a playlist may give again when it is reopened."""


class LivePlaylist:
    """Lets frames through at the pace of their timestamps, and each only once, however often it is reopened."""

    def __init__(self) -> None:
        self._stamp: float | None = None
        self._due: float | None = None

    def reopen(self) -> None:
        self._due = None

    def is_repeated(self, stamp: float | None) -> bool:
        """Whether the frame was let through before the playlist was reopened."""
        if self._due is not None or stamp is None or self._stamp is None:
            return False
        return self._stamp - MAX_OVERLAP < stamp <= self._stamp

    def wait_for(self, stamp: float | None) -> None:
        """Returns at once for a late frame, so that a slow download adds no lasting delay."""
        now = time.monotonic()
        if self._due is None:
            self._due = now
        elif stamp is not None and self._stamp is not None and 0 < stamp - self._stamp <= MAX_STEP:
            self._due += stamp - self._stamp
        self._stamp = stamp
        time.sleep(max(self._due - now, 0))
