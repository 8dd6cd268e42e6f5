"""Lines and zones, and how each turns one object's sightings into events.

Events have hysteresis: a change of side counts once the object is clear of the border in two sightings running. So
neither jitter nor one stray box is an event.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from nodes.count.geometry import crossings, depth, distance, passage
from nodes.messages import Box
from nodes.vision.boxes import Point, Size

EventKind = Literal["left", "right", "up", "down", "enter", "exit"]

SPARSE_SECONDS = 0.19
"""If sightings are this far apart, an event does not wait for a second one."""
MIN_BOX_SIDE = 50 / 3
"""Pixels. A smaller box has the margin of one this large, since its jitter does not shrink with it."""


class PlaceSighting(NamedTuple):
    time: float
    box: Box
    point: Point
    """Where the object counts as being."""
    margin: float
    """How far from a border it is clear of it."""
    step: float
    """Seconds since the sighting before; 0 for the first."""
    enters_at_once: bool = False
    """Whether it enters a zone as soon as its point is inside, with no hysteresis."""


class Change(NamedTuple):
    kind: EventKind
    seconds: float | None = None


@dataclass(slots=True)
class PlaceState:
    """The state of one object at one line or zone."""

    point: Point | None = None
    """In fractions of the picture: at a line where it last was, and at a zone where it last agreed with `side`."""
    time: float = 0.0
    side: int = 0
    """At a line, its net crossings since it was last clear of it. At a zone, 1 if it counts as inside."""
    is_settled: bool = False
    """Whether it has ever been clear of the line."""
    pending: tuple[Change, ...] = ()
    """The events that the next sighting must confirm."""
    entered: float = 0.0
    spent: float = 0.0
    """The seconds of its present stay that are already in the totals."""
    is_announced: bool = False
    """Whether its present stay has had its `enter`, which a dwell or a cooldown can hold back."""


class Border:
    def __init__(self, name: str, fractions: Sequence[Point]) -> None:
        self.name = name
        self.points = fractions
        self._fractions = np.array(fractions, float)
        self.fit((1, 1))

    @property
    def shape(self) -> tuple[object, ...]:
        """Equal for places that judge alike."""
        return type(self), self.name, self._fractions.tobytes()

    def fit(self, size: Size) -> None:
        self._size = size
        self.corners = self._fractions * size

    def _stored(self, point: Point) -> Point:
        return point[0] / self._size[0], point[1] / self._size[1]

    def _restored(self, point: Point) -> Point:
        return point[0] * self._size[0], point[1] * self._size[1]


class Line(Border):
    def fit(self, size: Size) -> None:
        super().fit(size)
        right, down = (self.corners[-1] - self.corners[0]).tolist()
        upright: tuple[EventKind, EventKind] = ("left", "right") if down > 0 else ("right", "left")
        level: tuple[EventKind, EventKind] = ("down", "up") if right > 0 else ("up", "down")
        self.kinds = upright if abs(down) >= abs(right) else level
        # How far into the picture it reaches from the left, the top, the right and the bottom.
        self._reaches = *self.corners.max(axis=0).tolist(), *(size - self.corners.min(axis=0)).tolist()

    def update(self, state: PlaceState, seen: PlaceSighting) -> Sequence[Change]:
        point, margin = self._point_of(seen)
        if state.point:
            state.side += crossings(self.corners, *self._restored(state.point), *point)
        state.point = self._stored(point)
        if not state.side:
            state.pending = ()
        if (state.side or not state.is_settled) and distance(self.corners, *point) > margin:
            if state.is_settled and not state.pending and seen.step < SPARSE_SECONDS:
                state.pending = (Change(self.kinds[state.side < 0]),)
                return ()
            changes = (Change(self.kinds[state.side < 0]),) if state.is_settled else ()
            state.side = 0
            state.pending = ()
            state.is_settled = True
            return changes
        return ()

    def end(self, state: PlaceState, time: float) -> Sequence[Change]:
        return state.pending

    def _point_of(self, seen: PlaceSighting) -> tuple[Point, float]:
        """A line too near an edge for the object's point to pass is crossed by the side of its box at that edge."""
        x, y = seen.point
        box = seen.box
        margin = seen.margin
        width, height = self._size
        left, top, right, bottom = self._reaches
        if left < x - box.x + margin:
            x = box.x
            margin = min(margin, left / 2)
        elif right < box.x + box.w - x + margin:
            x = box.x + box.w
            margin = min(margin, right / 2)
        if top < y - box.y + margin:
            y = box.y
            margin = min(margin, top / 2)
        elif bottom < box.y + box.h - y + margin:
            y = box.y + box.h
            margin = min(margin, bottom / 2)
        return _within((x, y), width, height), margin


class Zone(Border):
    kinds = "enter", "exit"

    def __init__(self, name: str, fractions: Sequence[Point]) -> None:
        super().__init__(name, [*fractions, fractions[0]])
        self.points = fractions

    def fit(self, size: Size) -> None:
        super().fit(size)
        # A narrow zone has no point that is far from its border.
        self._max_margin = _area(self.corners) / float(np.hypot(*np.diff(self.corners, axis=0).T).sum()) / 2

    def update(self, state: PlaceState, seen: PlaceSighting) -> Sequence[Change]:
        point = _within(seen.point, *self._size)
        margin = min(seen.margin, self._max_margin)
        inside = depth(self.corners, *point)
        at_once = seen.enters_at_once and not state.side
        pending: tuple[Change, ...] = ()
        if state.side and inside < -margin:
            pending = (Change("exit", seen.time - state.entered),)
        elif (
            not state.side and inside > 0 and (at_once or inside > margin or not state.point or self._is_at_edge(point))
        ):
            pending = (Change("enter"),)
            state.entered = state.entered if state.pending else seen.time
        elif not state.side and inside <= 0 and state.point:
            share = passage(self.corners, *self._restored(state.point), *point, margin)
            pending = (Change("enter"), Change("exit", share * (seen.time - state.time))) if share else ()
        if not pending:
            state.pending = ()
            if (inside > 0) == bool(state.side):
                state.point = self._stored(point)
                state.time = seen.time
            return ()
        if not (state.pending or at_once) and seen.step < SPARSE_SECONDS:
            state.pending = pending
            return ()
        changes = state.pending if len(pending) == len(state.pending) else pending
        state.side = int(changes[-1].kind == "enter")
        state.pending = ()
        state.point = self._stored(point)
        state.time = seen.time
        return changes

    def end(self, state: PlaceState, time: float) -> Iterator[Change]:
        """The object was last seen at this time. One that was only ever seen once has entered nothing."""
        if state.point:
            yield from state.pending
            if state.pending[-1].kind == "enter" if state.pending else state.side:
                yield Change("exit", time - state.entered)

    def _is_at_edge(self, point: Point) -> bool:
        """An object at the picture's edge can get no further from a border that runs along it."""
        return not (1 < point[0] < self._size[0] - 1 and 1 < point[1] < self._size[1] - 1)


def warm_up() -> None:
    corners = np.eye(3, 2)
    crossings(corners, 0.0, 0.0, 1.0, 1.0)
    passage(corners, 0.0, 0.0, 1.0, 1.0, 0.0)
    depth(corners, 0.0, distance(corners, 0.0, 0.0))


def _area(corners: np.ndarray) -> float:
    """Of a polygon."""
    xs, ys = corners.T
    return abs(float((xs * np.roll(ys, 1) - ys * np.roll(xs, 1)).sum())) / 2


def _within(point: Point, width: int, height: int) -> Point:
    return min(max(point[0], 0.01), width - 0.01), min(max(point[1], 0.01), height - 0.01)
