"""The time of each call of a node in the caller's own loop."""

from collections.abc import Iterable

from engine.kit.timing import USUAL_RATE


class CallClock:
    """A call takes the `time` of its messages, such as tracks. With none, it follows on at the recent pace."""

    def __init__(self) -> None:
        self._known_time = 0.0
        self._calls_since = -1
        self._rate = USUAL_RATE
        self._message_time = 0.0

    def set(self, time: float) -> float:
        """The caller, or a message, has given this call's time."""
        if self._calls_since >= 0 and time > self._known_time:
            self._rate = (self._calls_since + 1) / (time - self._known_time)
        self._known_time = time
        self._calls_since = 0
        return time

    def time_of(self, inputs: Iterable[object]) -> float:
        time = _time_in(inputs)
        # Messages that all carry one time, as those built by hand may, say nothing.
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
