"""Cutting tracks into flights: stretches that one parabola explains, and that bend as gravity would."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nodes.messages import Track
from nodes.vision.parabolas import cut_into_parabolas, fit_parabola, position_at, warm_up
from nodes.vision.repeats import are_repeated

MIN_POINTS = 5
"""The sightings that a flight needs."""
MIN_SECONDS = 0.2
MAX_SECONDS = 6.0
"""What a flight has: sightings, and seconds."""
MIN_GRAVITY = 12.0
"""Radii per second squared. A basketball has 82, and less in slow motion."""
MAX_SIDEWAYS = 0.5
"""The most sideways acceleration, as a share of the downward one."""
MIN_SAG = 0.4
"""How far a flight bends from a straight line, in radii; less could be noise."""
POSITION_STD = 0.1
"""Radii."""
TIME_STD = 0.012
"""Seconds. Screen recordings and converted clips repeat and skip frames."""
PIECE_PENALTY = 20.0
"""One more parabola must lower the chi-squared by this much."""
MAX_WAITING = 1500
"""Sightings are cut into flights when their id ends, or there are this many, or they span twice `MAX_SECONDS`."""


class PathPoint(NamedTuple):
    frame: int
    time: float
    x: float
    y: float
    radius: float


@dataclass(frozen=True)
class Flight:
    """`apex` is the highest point that was in view, on the fitted parabola; `path` is every sighting."""

    id: int
    apex: PathPoint
    path: tuple[PathPoint, ...]

    @property
    def seconds(self) -> float:
        return self.path[-1].time - self.path[0].time


class FlightFinder:
    """Takes each frame's tracks, and gives flights some seconds after they end. No flight joins two ids."""

    def __init__(self) -> None:
        self._paths: dict[int, list[PathPoint]] = {}
        self._previous: dict[int, Track] = {}
        warm_up()

    def add(self, tracks: Iterable[Track]) -> list[Flight]:
        previous = self._previous
        self._previous = {}
        ended = self._paths
        self._paths = {}
        flights = []
        for track in tracks:
            box = track.box
            if box is not None and np.isfinite(sum(box)):
                track_id = track.id or 0
                path = self._paths[track_id] = ended.pop(track_id, [])
                repeated = track_id in previous and are_repeated([previous[track_id]], [track])
                self._previous[track_id] = track
                if track.state == "tracking" and not repeated:
                    path.append(PathPoint(track.frame, track.time, *box.centre, max((box.w + box.h) / 4, 0.5)))
                if path and (len(path) >= MAX_WAITING or track.time - path[0].time > 2 * MAX_SECONDS):
                    flights += _take_flights(track_id, path, goes_on=True)
        return flights + [flight for item in ended.items() for flight in _take_flights(*item, goes_on=False)]

    def finish(self) -> list[Flight]:
        """The flights that have not been given yet."""
        return self.add(())


def weights_of(path: np.ndarray, radii: np.ndarray, jitter: float) -> np.ndarray:
    """One over the variance of each row of (time, x, y). `jitter` is the standard deviation of the times."""
    steps = np.hypot(*np.diff(path[:, 1:], axis=0).T) / np.maximum(np.diff(path[:, 0]), 1e-3)
    speeds = np.maximum(np.append(steps, 0), np.append(0, steps))
    return np.asarray(1 / ((POSITION_STD * radii) ** 2 + (jitter * speeds) ** 2))


def _take_flights(track_id: int, path: list[PathPoint], goes_on: bool) -> list[Flight]:
    """Cut flights off the path, and remove them from it. If the path `goes_on`, its last piece stays for more
    sightings.
    """
    if len(path) < MIN_POINTS:
        path.clear()
        return []
    table = np.array(path)
    weights = weights_of(table[:, 1:4], table[:, 4], TIME_STD)
    cuts = cut_into_parabolas(table[:, 1:4].copy(), weights, PIECE_PENALTY, MAX_SECONDS).tolist()
    if goes_on and len(cuts) > 2:
        cuts.pop()
    pieces = [(path[start:end], weights[start:end], end == len(path)) for start, end in itertools.pairwise(cuts)]
    del path[: cuts[-1]]
    return [flight for piece in pieces if (flight := _as_flight(track_id, *piece))]


def _as_flight(track_id: int, path: list[PathPoint], weights: np.ndarray, is_last: bool) -> Flight | None:
    start = path[0].time
    seconds = path[-1].time - start
    if len(path) < MIN_POINTS or seconds < MIN_SECONDS - 1e-3:
        return None
    table = np.array(path)
    radius = float(np.median(table[:, 4]))
    curve = fit_parabola(table[:, 1:4].copy(), weights, math.inf)
    gravity = curve.acceleration.imag
    falls = gravity >= MIN_GRAVITY * radius and gravity * seconds**2 / 8 >= MIN_SAG * radius
    if not falls or abs(curve.acceleration.real) > MAX_SIDEWAYS * gravity:
        return None
    apex_time = min(max(curve.time - curve.velocity.imag / gravity, start), start + seconds)
    if apex_time - start > 0.85 * seconds and not is_last:
        return None  # A rise that never turns into a fall may be the hands lifting the ball.
    top = position_at(curve, apex_time)
    frame = path[int(np.abs(table[:, 1] - apex_time).argmin())].frame
    return Flight(track_id, PathPoint(frame, apex_time, top.real, top.imag, radius), tuple(path))
