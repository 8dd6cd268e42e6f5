"""What has been counted at each place, and each object's share of it, which moves when its label changes."""

from collections import Counter
from dataclasses import dataclass, field

PlaceKey = tuple[bool, str]
"""Whether the place is a zone, and its name."""


@dataclass
class PlaceTotals:
    events: Counter[tuple[str, str | None]] = field(default_factory=Counter)
    """By the event's kind and the object's label."""
    seconds: dict[str | None, float] = field(default_factory=dict)
    """The time spent in a zone, by label."""


@dataclass(slots=True)
class Contribution:
    """What one object has added to one place's totals."""

    events: dict[str, int] = field(default_factory=dict)
    seconds: float | None = None
    """`None` unless it has been in the zone."""

    def add_event(self, totals: PlaceTotals, kind: str, label: str | None) -> None:
        self.events[kind] = self.events.get(kind, 0) + 1
        totals.events[kind, label] += 1

    def add_seconds(self, totals: PlaceTotals, seconds: float, label: str | None) -> None:
        self.seconds = (self.seconds or 0.0) + seconds
        totals.seconds[label] = totals.seconds.get(label, 0.0) + seconds

    def relabel(self, totals: PlaceTotals, old: str | None, new: str | None) -> None:
        for kind, count in self.events.items():
            totals.events[kind, old] -= count
            totals.events[kind, new] += count
        if self.seconds is not None:
            totals.seconds[old] = max(totals.seconds[old] - self.seconds, 0.0)
            totals.seconds[new] = totals.seconds.get(new, 0.0) + self.seconds
