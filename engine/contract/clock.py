"""The time of each call of a node in the caller's own loop."""

from collections.abc import Iterable

from engine.kit.timing import DEFAULT_RATE


class CallClock:
    """Gives each call a time: that of its messages, such as tracks, or else one interval after the last call."""

    def __init__(self) -> None:
        self._known_time = 0.0
        self._calls_since = -1
        self._rate = DEFAULT_RATE
        self._message_time = 0.0

    def set(self, time: float) -> float:
        """Use a time that the caller or a message has given, and update the estimated rate from it."""
        if self._calls_since >= 0 and time > self._known_time:
            self._rate = (self._calls_since + 1) / (time - self._known_time)
        self._known_time = time
        self._calls_since = 0
        return time

    def time_of(self, inputs: Iterable[object]) -> float:
        time = _time_in(inputs)
        # Messages that were built by hand may all carry the same time, which is then ignored.
        if time is not None and time != self._message_time:
            self._message_time = time
            return self.set(time)
        self._calls_since += 1
        return self._known_time + self._calls_since / self._rate


def _time_in(inputs: Iterable[object]) -> float | None:
    for value in inputs:
        message = value[0] if isinstance(value, tuple | list) and value and not hasattr(value, "time") else value
        time = getattr(message, "time", None)
        if isinstance(time, int | float):
            return float(time)
    return None
