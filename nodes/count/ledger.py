"""The counter's state: where each object stands at each line and zone, and the totals."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from nodes.count.handover import HANDOVER_SECONDS, MAX_HIDDEN, MAX_OUTAGE, CountedObject, match_new_ids
from nodes.count.places import MIN_BOX_SIDE, Change, Line, PlaceSighting, PlaceState, Zone
from nodes.count.timing import ZoneTiming
from nodes.count.totals import Contribution, PlaceKey, PlaceTotals
from nodes.messages import Box, Event, Occupancy, Place, Total, Track
from nodes.vision.boxes import Size, has_area

OUTAGE_STEPS = 3
"""A step between two frames is an outage if it is this many times the one before, and outlasts a handover."""
RECOVERY_SECONDS = 3.0
"""After an outage, how long a tracker may take to confirm a faint object again."""


class CountLedger:
    def __init__(self) -> None:
        self.timing = ZoneTiming()
        self._last_entries: dict[str, float] = {}
        """The time of each zone's last `enter`."""
        self._places: Sequence[Line | Zone] = ()
        self._objects: dict[int, CountedObject] = {}
        self._gone: dict[int, CountedObject] = {}
        """Objects that have left their zones, but may still reappear from behind something, across a line."""
        self._records: dict[PlaceKey, PlaceTotals] = {}
        """A place that has been removed keeps its totals."""
        self._size: Size = (0, 0)
        self._time: float | None = None
        self._step = math.inf
        self._is_restored = False

    def redraw(self, places: Sequence[Line | Zone], frame: int, time: float, size: Size) -> list[Event]:
        """Count at these places from now on. Totals go by name, and whatever is in a zone that changes leaves it."""
        self._begin_frame(frame, time)
        before = {place.shape: at for at, place in enumerate(self._places)}
        shapes = [place.shape for place in places]
        for each in self._objects.values():
            for at in (at for shape, at in before.items() if shape not in shapes):
                self._record(at, each, self._places[at].end(each.states[at], each.time))
            each.states = [each.states[before[shape]] if shape in before else PlaceState() for shape in shapes]
        self._gone.clear()
        self._size = size
        self._set_places(places)
        return self._events

    def add(
        self,
        tracks: Sequence[Track],
        frame: int,
        time: float,
        size: Size,
        height: float,
        margin: float,
        *,
        is_cut: bool = False,
        is_steady: bool = True,
    ) -> list[Event]:
        """Process one frame's tracks, and return its events.

        Args:
            size: The picture's width and height.
            height: The anchor point's position, as a share of the box's height from its top.
            margin: The hysteresis at a border, as a share of the box's shorter side.
            is_cut: The frame begins another scene, so every object ends.
            is_steady: If false, the camera has been knocked. The boxes are then not trusted, and nothing is counted.
        """
        if size != self._size:
            self._size = size
            for place in self._places:
                place.fit(size)
        self._height = height
        self._margin = margin
        self._begin_frame(frame, time)
        self._bridge_outage(time)
        if is_cut or any(track.first and track.first.follows_cut for track in tracks):
            for number, each in list(self._objects.items()):
                for state in each.states:
                    state.pending = ()  # The sighting that would confirm it will never come.
                self._end(number)
            self._gone.clear()
        seen = []
        for track in tracks:
            if track.id is not None and track.id >= 0 and track.state != "lost":
                if known := self._objects.get(track.id):
                    known.list_at(time)
                if track.state == "tracking" and (box := track.box) and has_area(box):
                    seen.append((track.id, track, box))
        if is_steady:
            if any(number not in self._objects for number, _, _ in seen):
                self._admit(seen, time)
            for number, track, box in seen:
                self._update(self._objects[number], track, box, time)
            for number in [number for number, each in self._objects.items() if time > each.expires]:
                self._end(number)
        if self._gone:
            self._gone = {number: each for number, each in self._gone.items() if time - each.time <= MAX_HIDDEN}
        return self._events

    def forget_sides(self) -> None:
        """The places have jumped against the objects, which is no crossing."""
        self._gone.clear()
        for each in self._objects.values():
            self._forget_sides(each)

    def places(self) -> tuple[Place, ...]:
        return tuple(self._place(at) for at in range(len(self._places)))

    def event_totals(self) -> list[tuple[str, Total]]:
        """Every total with its place's name. The place may have been removed since."""
        return [
            (name, Total(kind, label, count))
            for (_, name), totals in self._records.items()
            for (kind, label), count in totals.events.items()
        ]

    def event_kinds(self) -> list[tuple[str, str]]:
        """Each place's name, with each kind of event that it can have."""
        return [(place.name, kind) for place in self._places for kind in place.kinds]

    def snapshot(self) -> dict[str, Any]:
        """All that `restore` needs, in types that JSON holds."""
        return {
            "time": self._time,
            "entries": self._last_entries,
            "places": [(isinstance(place, Zone), place.name, place.points) for place in self._places],
            "totals": [
                (key, list(totals.events.items()), list(totals.seconds.items()))
                for key, totals in self._records.items()
            ],
            "objects": [(number, each.to_json()) for number, each in self._objects.items()],
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go on from a snapshot, as after an outage."""
        self._time = snapshot["time"]
        self._last_entries = snapshot["entries"]
        self._is_restored = True
        for (is_zone, name), events, seconds in snapshot["totals"]:
            counts = Counter({(kind, label): count for (kind, label), count in events})
            self._records[is_zone, name] = PlaceTotals(counts, dict(seconds))
        self._set_places([(Zone if is_zone else Line)(name, points) for is_zone, name, points in snapshot["places"]])
        self._objects = {number: CountedObject.from_json(saved) for number, saved in snapshot["objects"]}

    def _begin_frame(self, frame: int, time: float) -> None:
        self._now = frame, round(time, 6)
        self._events: list[Event] = []

    def _set_places(self, places: Sequence[Line | Zone]) -> None:
        self._places = places
        for place in places if self._size[0] else ():
            place.fit(self._size)
        self._zones = {at for at, place in enumerate(places) if isinstance(place, Zone)}
        self._keys = [(isinstance(place, Zone), place.name) for place in places]
        self._totals = [self._records.setdefault(key, PlaceTotals()) for key in self._keys]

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
        """Give each new id the state of the object that it continues, or else a fresh one."""
        seen_ids = {number for number, _, _ in seen}
        for number in seen_ids & self._gone.keys():
            self._objects[number] = self._gone.pop(number)
        unseen = {number: each for number, each in (self._gone | self._objects).items() if number not in seen_ids}
        new = {number: (track, box) for number, track, box in seen if number not in self._objects}
        for number, earlier, is_close in match_new_ids(new, unseen, time, self._size):
            self._objects[number] = (self._gone if earlier in self._gone else self._objects).pop(earlier)
            if not is_close:  # A mistaken match must not count as a crossing.
                self._forget_sides(self._objects[number])
        for number, (track, box) in new.items():
            if number not in self._objects:
                self._objects[number] = self._begin(track, box, time)

    def _begin(self, track: Track, box: Box, time: float) -> CountedObject:
        """A line that it crossed between its first detection and getting its id counts too."""
        each = CountedObject(track, box, time, [PlaceState() for _ in self._places], [(time, track)], track.label)
        if track.first and track.first.time < time and has_area(track.first.box):
            sighting = self._sighting(track.first.box, track.first.time, step=0.0)
            for place, state in zip(self._places, each.states, strict=True):
                if isinstance(place, Line):
                    place.update(state, sighting)
        return each

    def _end(self, number: int) -> None:
        each = self._objects.pop(number)
        for at, place in enumerate(self._places):
            state = each.states[at]
            self._record(at, each, place.end(state, each.time))
            if at in self._zones:
                each.states[at] = PlaceState()
            elif state.pending:
                state.side = 0
                state.pending = ()
        if len(self._zones) < len(self._places):
            self._gone[number] = each

    def _forget_sides(self, each: CountedObject) -> None:
        each.states = [old if at in self._zones else PlaceState() for at, old in enumerate(each.states)]

    def _sighting(self, box: Box, time: float, step: float) -> PlaceSighting:
        point = box.x + box.w / 2, box.y + self._height * box.h
        margin = self._margin * max(min(box.w, box.h), MIN_BOX_SIDE)
        return PlaceSighting(time, box, point, margin, step, self.timing.at_once)

    def _update(self, each: CountedObject, track: Track, box: Box, time: float) -> None:
        box = Box(*map(float, box))
        sighting = self._sighting(box, time, time - each.time)
        each.see(track, box, time)
        if track.label != each.label:
            self._relabel(each, track.label)
        for at, (place, state) in enumerate(zip(self._places, each.states, strict=True)):
            self._record(at, each, place.update(state, sighting))
            if at in self._zones and state.side and not state.pending:
                self._add_dwell(at, each, time - state.entered)
                if not state.is_announced:
                    self._record(at, each, [Change("enter")])

    def _relabel(self, each: CountedObject, label: str | None) -> None:
        """Move all that the object has added to the totals to the label that the tracker now gives it."""
        for key, contribution in each.contributions.items():
            contribution.relabel(self._records[key], each.label, label)
            if contribution.events:
                self._events.append(Event(*self._now, key[1], "relabel", each.track.id or 0, label))
        each.label = label

    def _contribution(self, at: int, each: CountedObject) -> Contribution:
        if self._keys[at] not in each.contributions:
            each.contributions[self._keys[at]] = Contribution()
        return each.contributions[self._keys[at]]

    def _add_dwell(self, at: int, each: CountedObject, stay: float) -> None:
        """Bring the zone's total time up to date with a stay that has lasted `stay` seconds."""
        state = each.states[at]
        self._contribution(at, each).add_seconds(self._totals[at], max(stay - state.spent, 0.0), each.label)
        state.spent = stay

    def _record(self, at: int, each: CountedObject, changes: Iterable[Change]) -> None:
        for kind, seconds in changes:
            if seconds is not None:
                self._add_dwell(at, each, seconds)
                each.states[at].spent = 0.0
            if at in self._zones and not self._announce(at, each, kind):
                continue
            self._contribution(at, each).add_event(self._totals[at], kind, each.label)
            spent = None if seconds is None else round(seconds, 3)
            self._events.append(Event(*self._now, self._places[at].name, kind, each.track.id or 0, each.label, spent))

    def _announce(self, at: int, each: CountedObject, kind: str) -> bool:
        """Whether a change at a zone becomes an event now. A stay whose `enter` was held back has no `exit` either."""
        state = each.states[at]
        if kind == "exit":
            was_announced = state.is_announced
            state.is_announced = False
            return was_announced
        name = self._places[at].name
        now = self._now[1]
        stay = each.time - state.entered if state.side else 0.0
        state.is_announced = self.timing.allows_entry(name, stay, now - self._last_entries.get(name, -math.inf))
        if state.is_announced:
            self._last_entries[name] = now
        return state.is_announced

    def _place(self, at: int) -> Place:
        place = self._places[at]
        is_zone = at in self._zones
        totals = tuple(Total(kind, label, count) for (kind, label), count in self._totals[at].events.items() if count)
        inside = Counter(each.label for each in self._objects.values() if is_zone and each.states[at].side)
        occupancy = tuple(
            Occupancy(label, inside[label], round(spent, 3)) for label, spent in self._totals[at].seconds.items()
        )
        points = tuple(map(tuple, place.corners[: -1 if is_zone else None].tolist()))
        return Place(place.name, is_zone, points, totals, occupancy, place.kinds)
