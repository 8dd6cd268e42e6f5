"""When a zone's `enter` may fire: at once, after a dwell, or once a cooldown is over."""

from collections.abc import Mapping
from typing import NamedTuple

ZoneSeconds = float | Mapping[str, float]
"""For every zone, or by a zone's name."""


class ZoneTiming(NamedTuple):
    """The fields are the counter's parameters of the same names."""

    at_once: bool = False
    dwell: ZoneSeconds = 0.0
    cooldown: ZoneSeconds = 0.0

    def allows_entry(self, zone: str, stay: float, since_last_entry: float) -> bool:
        """`stay` is the seconds that the object has been inside."""
        return _has_passed(stay, self.dwell, zone) and _has_passed(since_last_entry, self.cooldown, zone)


def _has_passed(elapsed: float, seconds: ZoneSeconds, zone: str) -> bool:
    required = seconds.get(zone, 0.0) if isinstance(seconds, Mapping) else seconds
    return not required or round(elapsed, 6) >= required
