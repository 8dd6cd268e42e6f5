"""Every object's standing at every place, and the totals. Objects that are gone are forgotten."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from nodes.count.places import LEAST_MARGIN, Change, Line, PlaceSighting, Standing, Zone
from nodes.geometry import Size, has_area
from nodes.messages import Box, Event, Occupancy, Place, Total, Track

# A new id that appears this soon after another was last seen, and this many sizes from it, is the same object.
HANDOVER_SECONDS, HANDOVER_REACH = 1.0, 1.0


@dataclass(slots=True)
class _Object:
    track: Track
    box: Box
    time: float
    """Those three are of its last sighting."""
    listed: float
    """When the tracker last named it, seen or not."""
    standings: list[Standing]
    label: str | None


class Census:
    def __init__(self) -> None:
        self._places: Sequence[Line | Zone] = ()
        self._objects: dict[int, _Object] = {}
        self._records: dict[tuple[type, str], tuple[Counter[tuple[str, str | None]], dict[str | None, float]]] = {}

    def redraw(self, places: Sequence[Line | Zone], frame: int, time: float) -> list[Event]:
        """Count at these places from now on. Totals go by name, and whatever is in a zone that changes leaves it."""
        self._now, self._events = (frame, round(time, 6)), list[Event]()
        before, shapes = {place.shape: at for at, place in enumerate(self._places)}, [place.shape for place in places]
        for each in self._objects.values():
            for at in (at for shape, at in before.items() if shape not in shapes):
                self._note(at, each, self._places[at].end(each.standings[at], each.time))
            each.standings = [each.standings[before[shape]] if shape in before else Standing() for shape in shapes]
        self._places, self._size = places, (0, 0)
        records = [self._records.setdefault((type(place), place.name), (Counter(), {})) for place in places]
        self._totals, self._seconds = [totals for totals, _ in records], [seconds for _, seconds in records]
        self._zones = {at for at, place in enumerate(places) if isinstance(place, Zone)}
        return self._events

    def add(
        self, tracks: Iterable[Track], frame: int, time: float, size: Size, height: float, margin: float
    ) -> list[Event]:
        """An object counts as being at this share of its box's `height`. `margin` is a share of its shorter side."""
        if size != self._size:
            self._size = size
            for place in self._places:
                place.fit(size)
        self._now, self._events = (frame, round(time, 6)), list[Event]()
        seen = []
        for track in tracks:
            if track.id is not None and track.id >= 0 and track.state != "lost":
                if known := self._objects.get(track.id):
                    known.listed = time
                if track.state == "tracking" and (box := track.box) and has_area(box):
                    seen.append((track.id, track, box))
        ids = {number for number, _, _ in seen}
        for number, track, box in seen:
            if number not in self._objects:
                fresh = _Object(track, box, time, time, [Standing() for _ in self._places], track.label)
                self._objects[number] = self._predecessor(track, box, time, ids) or fresh
            self._judge(self._objects[number], track, box, time, height, margin)
        for number, each in list(self._objects.items()):
            if time - each.listed > HANDOVER_SECONDS:
                del self._objects[number]
                for at, place in enumerate(self._places):
                    self._note(at, each, place.end(each.standings[at], each.time))
        return self._events

    def places(self) -> tuple[Place, ...]:
        return tuple(self._place(at) for at in range(len(self._places)))

    def _judge(self, each: _Object, track: Track, box: Box, time: float, height: float, margin: float) -> None:
        box = Box(*map(float, box))
        point, clear = (box.x + box.w / 2, box.y + height * box.h), max(margin * min(box.w, box.h), LEAST_MARGIN)
        sighting = PlaceSighting(time, box, point, clear, time - each.time)
        each.track, each.box, each.time, each.listed = track, box, time, time
        # An object leaves a zone under the label that it entered with, so that the totals balance.
        if not any(each.standings[at].side for at in self._zones):
            each.label = track.label
        for at, (place, standing) in enumerate(zip(self._places, each.standings, strict=True)):
            self._note(at, each, place.judge(standing, sighting))
            if at in self._zones and standing.side and not standing.due:
                self._spend(at, each, time - standing.entered)

    def _spend(self, at: int, each: _Object, stay: float) -> None:
        """Bring the total up to date with a stay that has lasted so many seconds."""
        standing, seconds = each.standings[at], self._seconds[at]
        seconds[each.label], standing.spent = seconds.get(each.label, 0.0) + max(stay - standing.spent, 0.0), stay

    def _note(self, at: int, each: _Object, changes: Iterable[Change]) -> None:
        label = each.label if at in self._zones else each.track.label
        for kind, seconds in changes:
            self._totals[at][kind, label] += 1
            if seconds is not None:
                self._spend(at, each, seconds)
                each.standings[at].spent = 0.0
            spent = None if seconds is None else round(seconds, 3)
            self._events.append(Event(*self._now, self._places[at].name, kind, each.track.id or 0, label, spent))

    def _predecessor(self, track: Track, box: Box, time: float, seen: set[int]) -> _Object | None:
        """Take the nearest like object that has just gone unseen off the list."""
        nearest, least = None, HANDOVER_REACH
        for number, each in self._objects.items():
            is_like = each.track.label == track.label and time - each.time <= HANDOVER_SECONDS
            if number not in seen and is_like and not self._was_leaving(each):
                (x, y), gap, old = each.box.centre, time - each.time, each.track
                miss = math.dist((x + (old.vx or 0) * gap, y + (old.vy or 0) * gap), box.centre) / max(box.w, box.h)
                if miss < least and 0.5 < (box.w * box.h) / (each.box.w * each.box.h) < 2:
                    nearest, least = number, miss
        return None if nearest is None else self._objects.pop(nearest)

    def _was_leaving(self, each: _Object) -> bool:
        """What comes in where this went out of the picture is another object."""
        (x, y, w, h), vx, vy = each.box, each.track.vx or 0, each.track.vy or 0
        start, length, speed, room = (x, w, vx, self._size[0]) if abs(vx) > abs(vy) else (y, h, vy, self._size[1])
        return (speed < 0 and start < 0.1 * length) or (speed > 0 and start + 1.1 * length > room)

    def _place(self, at: int) -> Place:
        place, is_zone = self._places[at], at in self._zones
        totals = tuple(Total(kind, label, count) for (kind, label), count in self._totals[at].items())
        inside = Counter(each.label for each in self._objects.values() if is_zone and each.standings[at].side)
        occupancy = tuple(
            Occupancy(label, inside[label], round(spent, 3)) for label, spent in self._seconds[at].items()
        )
        points = tuple(map(tuple, place.corners[: -1 if is_zone else None].tolist()))
        return Place(place.name, is_zone, points, totals, occupancy)
