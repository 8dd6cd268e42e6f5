"""What each object did during a run: how far and fast it went, and how long it spent in each zone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from nodes.display.steps import MAX_STEP
from nodes.messages import Event, Place, Position, Track
from nodes.world.odometer import Odometer

SPEED_SECONDS = 0.5
"""The top speed is the mean over this long, since one frame's is mostly noise."""
ZONE_PREFIX = "seconds_in_"
_SAVED_OBJECTS_PER_SECOND = 200
"""A long run meets many objects. Their records are saved less often as they grow, so that the cost stays the same."""


@dataclass(slots=True)
class _Record:
    label: str | None
    first_time: float
    last_time: float
    seconds: float = 0.0
    """Those for which it was tracked."""
    distance: float = 0.0
    measured_seconds: float = 0.0
    """Those that `distance` covers. They are fewer if the floor was marked during the run."""
    top_speed: float = 0.0
    lap: tuple[float, float] = (0.0, 0.0)
    """The `measured_seconds` and the distance from which the present speed is taken."""
    stays: dict[str, float] = field(default_factory=dict)
    """The seconds of its finished stays in each zone."""
    entered: dict[str, float] = field(default_factory=dict)
    """For each zone that it is in, the `seconds` at which it entered."""


class ObjectRecords:
    """`saved` is an earlier `to_json()`."""

    def __init__(self, saved: Any = None) -> None:
        saved = saved or {}
        self._records = {number: _Record(*values) for number, values in saved.get("records", ())}
        self._odometer = Odometer(saved.get("odometer"))
        self._zones: list[str] = saved.get("zones", [])
        self._unit: str = saved.get("unit", "px")
        self.seconds: float = saved.get("seconds", 0.0)
        """The time for which there have been frames."""
        self._time = math.inf
        self._saved_at = -math.inf

    def add(
        self,
        time: float,
        tracks: Sequence[Track],
        positions: Sequence[Position] | None,
        events: Sequence[Event],
        places: Sequence[Place],
    ) -> float:
        """Take one frame. Returns the seconds that it stands for, which are none after an outage."""
        step = time - self._time if 0 <= time - self._time <= MAX_STEP else 0.0
        self._time = time
        self.seconds += step
        if positions is not None and self._unit != "m":
            self._change_to_metres()
        metres = {position.id: position.distance for position in positions or ()}
        for track in tracks:
            if (box := track.box) is None:
                continue
            is_new = track.id not in self._records
            record = self._records.setdefault(track.id, _Record(track.label, time, time))
            record.label = track.label
            record.last_time = time
            record.seconds += 0.0 if is_new else step
            if self._unit == "px":
                size = math.sqrt(box.w * box.h) if track.state == "tracking" else math.inf
                _travel(record, self._odometer.advance(track.id, *box.centre, size), 0.0 if is_new else step)
            elif track.id in metres:
                _travel(record, metres[track.id], 0.0 if is_new else step)
        self._zones += [place.name for place in places if place.is_zone and place.name not in self._zones]
        for event in events:
            self._note(event)
        return step

    def rows(self) -> list[dict[str, Any]]:
        """One for each object, as in `objects.csv`."""
        rows = []
        for number, record in self._records.items():
            mean_speed = record.distance / record.measured_seconds if record.measured_seconds else 0.0
            figures = {
                "first_time": record.first_time,
                "last_time": record.last_time,
                "seconds": record.seconds,
                "distance": record.distance,
                "mean_speed": mean_speed,
                "top_speed": max(record.top_speed, mean_speed),
            }
            for zone in self._zones:
                unfinished = record.seconds - record.entered.get(zone, record.seconds)
                figures[ZONE_PREFIX + zone] = record.stays.get(zone, 0.0) + unfinished
            rounded = {name: round(value, 4) for name, value in figures.items()}
            rows.append({"id": number, "label": record.label, "unit": self._unit} | rounded)
        return sorted(rows, key=lambda row: row["id"] or 0)

    def is_worth_saving(self, time: float) -> bool:
        return abs(time - self._saved_at) * _SAVED_OBJECTS_PER_SECOND >= len(self._records)

    def to_json(self) -> dict[str, Any]:
        self._saved_at = self._time
        records = [(number, [getattr(each, name) for name in each.__slots__]) for number, each in self._records.items()]
        odometer = self._odometer.to_json()
        return {
            "records": records,
            "odometer": odometer,
            "zones": self._zones,
            "unit": self._unit,
            "seconds": self.seconds,
        }

    def _change_to_metres(self) -> None:
        self._unit = "m"
        for record in self._records.values():
            _restart_travel(record)

    def _note(self, event: Event) -> None:
        record = self._records.get(event.id)
        if record and event.event == "enter":
            record.entered[event.place] = record.seconds
        elif record and event.event == "exit":
            record.entered.pop(event.place, None)
            record.stays[event.place] = record.stays.get(event.place, 0.0) + (event.seconds or 0.0)


def _travel(record: _Record, distance: float, step: float) -> None:
    if distance < record.distance:  # The floor has been marked anew.
        _restart_travel(record)
    record.distance = distance
    record.measured_seconds += step
    lap_seconds = record.measured_seconds - record.lap[0]
    if lap_seconds >= SPEED_SECONDS:
        record.top_speed = max(record.top_speed, (distance - record.lap[1]) / lap_seconds)
        record.lap = record.measured_seconds, distance


def _restart_travel(record: _Record) -> None:
    record.distance = 0.0
    record.measured_seconds = 0.0
    record.top_speed = 0.0
    record.lap = 0.0, 0.0
