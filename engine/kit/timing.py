"""What is assumed of frames' times, and the times at which things happen."""

import threading
from datetime import datetime
from time import monotonic

DEFAULT_RATE = 30.0
"""Frames per second, for a source that states no rate."""
ROUNDING = 0.0006
"""Seconds. Containers may round timestamps to a millisecond, so times that differ by less than this count as equal."""


class TimedEvent(threading.Event):
    set_at: float | None = None
    """When it was first set, by `time.monotonic`."""

    def set(self) -> None:
        self.set_at = self.set_at or monotonic()
        super().set()


def clock_time(unix_seconds: float) -> str:
    """Local time in ISO 8601 with its offset, such as `2026-05-04T17:03:21.250+02:00`."""
    return datetime.fromtimestamp(unix_seconds).astimezone().isoformat(timespec="milliseconds")
