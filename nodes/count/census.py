"""Every object's standing at every place, and the totals. Objects that are gone are forgotten."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any

from nodes.count.handover import HANDOVER_SECONDS, MAX_OUTAGE, CountedObject, match_new_ids
from nodes.count.places import LEAST_MARGIN, Change, Line, PlaceSighting, Standing, Zone
from nodes.geometry import Size, has_area
from nodes.messages import Box, Event, Occupancy, Place, Total, Track

OUTAGE_STEPS = 3
"""A step between two frames is an outage if it is this many times the one before, and outlasts a handover."""
RECOVERY_SECONDS = 3.0
"""After an outage, how long a tracker may take to confirm a faint object again."""


@dataclass
class _Totals:
    """What has been counted at one place."""

    events: Counter[tuple[str, str | None]] = field(default_factory=Counter)
    """By the event's kind and the object's label."""
    seconds: dict[str | None, float] = field(default_factory=dict)
    """The time spent in a zone, by label."""


class Census:
    def __init__(self) -> None:
        self._places: Sequence[Line | Zone] = ()
        self._objects: dict[int, CountedObject] = {}
        self._records: dict[tuple[bool, str], _Totals] = {}
        """By whether the place is a zone, and its name. A place that has been removed keeps its totals."""
        self._size: Size = (0, 0)
        self._time: float | None = None
        self._step = math.inf
        self._is_restored = False

    def redraw(self, places: Sequence[Line | Zone], frame: int, time: float) -> list[Event]:
        """Count at these places from now on. Totals go by name, and whatever is in a zone that changes leaves it."""
        self._begin_frame(frame, time)
        before = {place.shape: at for at, place in enumerate(self._places)}
        shapes = [place.shape for place in places]
        for each in self._objects.values():
            for at in (at for shape, at in before.items() if shape not in shapes):
                self._note(at, each, self._places[at].end(each.standings[at], each.time))
            each.standings = [each.standings[before[shape]] if shape in before else Standing() for shape in shapes]
        self._set_places(places)
        return self._events

    def add(
        self, tracks: Iterable[Track], frame: int, time: float, size: Size, height: float, margin: float
    ) -> list[Event]:
        """An object counts as being at this share of its box's `height`. `margin` is a share of its shorter side."""
        if size != self._size:
            self._size = size
            for place in self._places:
                place.fit(size)
        self._begin_frame(frame, time)
        self._bridge_outage(time)
        seen = []
        for track in tracks:
            if track.id is not None and track.id >= 0 and track.state != "lost":
                if known := self._objects.get(track.id):
                    known.list_at(time)
                if track.state == "tracking" and (box := track.box) and has_area(box):
                    seen.append((track.id, track, box))
        if any(number not in self._objects for number, _, _ in seen):
            self._admit(seen, time)
        for number, track, box in seen:
            self._judge(self._objects[number], track, box, time, height, margin)
        for number, each in list(self._objects.items()):
            if time > each.expires:
                del self._objects[number]
                for at, place in enumerate(self._places):
                    self._note(at, each, place.end(each.standings[at], each.time))
        return self._events

    def places(self) -> tuple[Place, ...]:
        return tuple(self._place(at) for at in range(len(self._places)))

    def event_totals(self) -> list[tuple[str, Total]]:
        """With each one's place, which may have been removed since."""
        return [
            (name, Total(kind, label, count))
            for (_, name), totals in self._records.items()
            for (kind, label), count in totals.events.items()
        ]

    def snapshot(self) -> dict[str, Any]:
        """All that `restore` needs, in types that JSON holds."""
        return {
            "time": self._time,
            "places": [(isinstance(place, Zone), place.name, place.points) for place in self._places],
            "totals": [
                (key, list(totals.events.items()), list(totals.seconds.items()))
                for key, totals in self._records.items()
            ],
            "objects": [(number, astuple(each)) for number, each in self._objects.items()],
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go on from a snapshot, as after an outage."""
        self._time = snapshot["time"]
        self._is_restored = True
        for (is_zone, name), events, seconds in snapshot["totals"]:
            counts = Counter({(kind, label): count for (kind, label), count in events})
            self._records[is_zone, name] = _Totals(counts, dict(seconds))
        self._set_places([(Zone if is_zone else Line)(name, points) for is_zone, name, points in snapshot["places"]])
        self._objects = {number: CountedObject.from_fields(*fields) for number, fields in snapshot["objects"]}

    def _begin_frame(self, frame: int, time: float) -> None:
        self._now = frame, round(time, 6)
        self._events: list[Event] = []

    def _set_places(self, places: Sequence[Line | Zone]) -> None:
        self._places = places
        self._size = (0, 0)
        self._zones = {at for at, place in enumerate(places) if isinstance(place, Zone)}
        self._totals = [self._records.setdefault((isinstance(each, Zone), each.name), _Totals()) for each in places]

    def _bridge_outage(self, time: float) -> None:
        """Nobody is taken to have left only because no frames came, as during a restart or with a cable pulled."""
        if self._time is not None:
            step = time - self._time
            is_outage = self._is_restored or step > max(HANDOVER_SECONDS, OUTAGE_STEPS * self._step)
            if is_outage and step <= MAX_OUTAGE:
                for each in self._objects.values():
                    if each.listed == self._time or each.was_in_outage:
                        each.was_in_outage = True
                        each.expires = time + RECOVERY_SECONDS
            self._step = step
        self._time = time
        self._is_restored = False

    def _admit(self, seen: Sequence[tuple[int, Track, Box]], time: float) -> None:
        """Give each new id the standings of the object that it continues, or else fresh ones."""
        seen_ids = {number for number, _, _ in seen}
        unseen = {number: each for number, each in self._objects.items() if number not in seen_ids}
        new = {number: (track, box) for number, track, box in seen if number not in self._objects}
        for number, earlier, is_close in match_new_ids(new, unseen, time, self._size):
            each = self._objects[number] = self._objects.pop(earlier)
            if not is_close:  # A mistaken match must not count as a crossing.
                each.standings = [old if at in self._zones else Standing() for at, old in enumerate(each.standings)]
        for number, (track, box) in new.items():
            if number not in self._objects:
                self._objects[number] = CountedObject(track, box, time, [Standing() for _ in self._places], track.label)

    def _judge(self, each: CountedObject, track: Track, box: Box, time: float, height: float, margin: float) -> None:
        box = Box(*map(float, box))
        point = box.x + box.w / 2, box.y + height * box.h
        clearance = max(margin * min(box.w, box.h), LEAST_MARGIN)
        sighting = PlaceSighting(time, box, point, clearance, time - each.time)
        each.see(track, box, time)
        # An object leaves a zone under the label that it entered with, so that the totals balance.
        if not any(each.standings[at].side for at in self._zones):
            each.label = track.label
        for at, (place, standing) in enumerate(zip(self._places, each.standings, strict=True)):
            self._note(at, each, place.judge(standing, sighting))
            if at in self._zones and standing.side and not standing.due:
                self._spend(at, each, time - standing.entered)

    def _spend(self, at: int, each: CountedObject, stay: float) -> None:
        """Bring the total up to date with a stay that has lasted so many seconds."""
        standing = each.standings[at]
        seconds = self._totals[at].seconds
        seconds[each.label] = seconds.get(each.label, 0.0) + max(stay - standing.spent, 0.0)
        standing.spent = stay

    def _note(self, at: int, each: CountedObject, changes: Iterable[Change]) -> None:
        label = each.label if at in self._zones else each.track.label
        for kind, seconds in changes:
            self._totals[at].events[kind, label] += 1
            if seconds is not None:
                self._spend(at, each, seconds)
                each.standings[at].spent = 0.0
            spent = None if seconds is None else round(seconds, 3)
            self._events.append(Event(*self._now, self._places[at].name, kind, each.track.id or 0, label, spent))

    def _place(self, at: int) -> Place:
        place = self._places[at]
        is_zone = at in self._zones
        totals = tuple(Total(kind, label, count) for (kind, label), count in self._totals[at].events.items())
        inside = Counter(each.label for each in self._objects.values() if is_zone and each.standings[at].side)
        occupancy = tuple(
            Occupancy(label, inside[label], round(spent, 3)) for label, spent in self._totals[at].seconds.items()
        )
        points = tuple(map(tuple, place.corners[: -1 if is_zone else None].tolist()))
        return Place(place.name, is_zone, points, totals, occupancy)
