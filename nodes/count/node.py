"""The `counter` node."""

from collections import Counter as Tally
from dataclasses import replace
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from engine import Frame, Node
from engine.kit.errors import suggest
from engine.kit.timing import clock_time
from nodes.count.timing import ZoneTiming
from nodes.keepsakes import Keepsake
from nodes.messages import DIRECTIONS, Event, Place, Track
from nodes.shapes import Name, Shapes, check_polygons, given_shapes

WHOLE_PICTURE = {"picture": ((0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0))}
"""The zone that is used if the user gives no line or zone."""
NO_LABEL = "object"
_EVENT_WORDS = {"enter": "entered", "exit": "left it", "relabel": "was taken for something else"}


Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Counted(NamedTuple):
    events: tuple[Event, ...]
    """What happened in this frame."""
    totals: tuple[Place, ...]
    """Each line and zone, with what has been counted there so far."""


class Counter(Node):
    """Count the tracks that cross lines, and that enter and leave zones. With neither, the picture is one zone.

    With the `frame`, a scene cut or a knock to the camera counts nothing.
    """

    is_quick = True
    kernel_modules = ("nodes.count.places",)

    lines: Annotated[Shapes, "lines"] = None
    """Names to two or more `[x, y]`, in fractions of the picture, such as `{door: [[0.5, 0], [0.5, 1]]}`."""
    zones: Annotated[Shapes, "zones"] = None
    """Names to the three or more corners of a polygon."""
    anchor: Literal["centre", "bottom"] = "centre"
    """The point of its box at which an object counts as being. `bottom` suits places drawn on the ground."""
    margin: Annotated[float, Field(ge=0, le=2)] = 0.15
    """How far past a border an object must get to count, as a share of its box's shorter side."""
    follow: bool = True
    """With the `frame`: keep lines and zones on the scene if the camera moves. Not for a camera in a vehicle."""
    at_once: bool = False
    """Enter a zone at the first sighting inside it, without the `margin`. It is quicker, but a stray box counts."""
    dwell: Seconds | dict[Name, Seconds] = 0.0
    """The seconds that an object must stay in a zone before it counts as entering, for all zones or by name."""
    cooldown: Seconds | dict[Name, Seconds] = 0.0
    """The least seconds between two entries to a zone, for all zones or by name."""

    def check(self) -> None:
        lines = given_shapes(self.lines)
        zones = given_shapes(self.zones)
        if both := lines.keys() & zones.keys():
            raise ValueError(f"'{both.pop()}' names both a line and a zone. Rename one")
        for name, points in lines.items():
            if len(points) < 2 or points[0] == points[-1]:
                raise ValueError(f"the line '{name}' needs two different ends. A closed shape is a zone")
        check_polygons(self.zones, "zone")
        known = list(zones if zones or lines else WHOLE_PICTURE)
        for param, seconds in {"dwell": self.dwell, "cooldown": self.cooldown}.items():
            for name in seconds if isinstance(seconds, dict) else ():
                if name not in known:
                    raise ValueError(f"{param} names '{name}', which is no zone. {suggest(name, known)}")

    def open(self) -> None:
        from nodes.count.ledger import CountLedger
        from nodes.count.places import warm_up
        from nodes.count.view import SceneView

        warm_up()
        self._ledger = CountLedger()
        self._drawn: object = None
        self._places: tuple[Place, ...] = ()
        self._gauged: set[tuple[str, str]] = set()
        self._keepsake = Keepsake(self.context.keepsake("census"))
        saved = self._keepsake.load() or {}
        self._view = SceneView(self.context.name, np.array(saved["view"]) if saved.get("view") else None)
        if saved:
            self._ledger.restore(saved["census"])
            self._places = self._ledger.places()
            self._report_events()
            self._report_zones()

    def process(self, tracks: tuple[Track, ...], frame: Frame | None = None) -> Counted:
        context = self.context
        view = self._view
        number, time = context.stamp[:2]
        size = context.picture_size()
        self._ledger.timing = ZoneTiming(self.at_once, self.dwell, self.cooldown)
        events = self._redraw(number, time) if self._drawn != (self.lines, self.zones) else []
        is_cut = frame is not None and view.update(frame.picture, time, self._has_places, self.follow)
        if view.has_jumped:
            self._ledger.forget_sides()
        if view.has_moved:
            tracks = view.to_reference(tracks, size)
        height = 1.0 if self.anchor == "bottom" else 0.5
        is_steady = view.is_steady(time)
        events += self._ledger.add(tracks, number, time, size, height, self.margin, is_cut=is_cut, is_steady=is_steady)
        if context.live:
            events = [replace(event, clock=clock_time(context.stamp.captured)) for event in events]
        self._places = self._ledger.places()
        if view.has_moved:
            self._places = tuple(view.to_picture(place, size) for place in self._places)
        # Where a restart is possible, only what has been saved is reported. So no total ever falls.
        is_due = self._keepsake.is_due(has_news=bool(events))
        if is_due:
            self._save()
        if is_due or not self._keepsake.has_file:
            self._report_zones()
        if events:
            self._report_events()
        for event in events:
            words = _EVENT_WORDS.get(event.event) or f"went {DIRECTIONS[event.event]}"
            context.announce(f"{event.place}: {event.label or NO_LABEL} {event.id} {words}")
        return Counted(tuple(events), self._places)

    def close(self) -> None:
        if self._places:
            if self._keepsake.is_due(has_news=True):
                self._save()
            self._report_zones()
            self.context.conclude(" ".join([*map(_in_words, self._places), *self._view.notes.values()]))

    def _redraw(self, frame: int, time: float) -> list[Event]:
        from nodes.count.places import Line, Zone

        if self._drawn is not None and self._view.has_moved:
            # They were drawn on the picture as it is now.
            self._view.take_as_reference()
            self._ledger.forget_sides()
        self._drawn = self.lines, self.zones
        lines = given_shapes(self.lines)
        zones = given_shapes(self.zones)
        areas = (Zone(*item) for item in (zones if zones or lines else WHOLE_PICTURE).items())
        self._has_places = bool(lines or zones)
        events = self._ledger.redraw(
            [*(Line(*item) for item in lines.items()), *areas], frame, time, self.context.picture_size()
        )
        # So that a place has its series in /metrics before anything has happened there.
        for place, kind in self._ledger.event_kinds():
            self.context.set_count("events", 0, place=place, event=kind, label="")
        return events

    def _save(self) -> None:
        view = self._view.transform.tolist() if self._view.has_moved else None
        self._keepsake.save({"census": self._ledger.snapshot(), "view": view})

    def _report_events(self) -> None:
        for place, total in self._ledger.event_totals():
            self.context.set_count("events", total.count, place=place, event=total.event, label=total.label or NO_LABEL)

    def _report_zones(self) -> None:
        emptied = self._gauged
        self._gauged = set()
        for place in self._places:
            for each in place.occupancy:
                label = each.label or NO_LABEL
                self.context.gauge("occupancy", each.count, place=place.name, label=label)
                self.context.set_count("seconds", each.seconds, place=place.name, label=label)
                self._gauged.add((place.name, label))
        for name, label in emptied - self._gauged:
            self.context.gauge("occupancy", 0, place=name, label=label)


def _in_words(place: Place) -> str:
    """Such as "door: 3 leftwards (2 person, 1 dog), 1 rightwards (person)."."""
    kinds: dict[str, Tally[str]] = {}
    for total in place.totals:
        if total.event != "exit":
            kinds.setdefault(DIRECTIONS.get(total.event, "entered"), Tally())[total.label or NO_LABEL] += total.count
    parts = []
    for kind, labels in kinds.items():
        named = [f"{count:,} {label}" if len(labels) > 1 else label for label, count in labels.most_common()]
        parts.append(f"{labels.total():,} {kind} ({', '.join(named)})")
    return f"{place.name}: {', '.join(parts) or 'nothing'}."
