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

FEWEST_POINTS = 5
SHORTEST = 0.2
LONGEST = 6.0
"""What a flight has: sightings, and seconds."""
MIN_GRAVITY = 12.0
MAX_SIDEWAYS = 0.5
"""In radii per second squared (a basketball has 82, less in slow motion), and as a share of that."""
MIN_SAG = 0.4
"""How far a flight bends from a straight line, in radii; less could be noise."""
NOISE_RADII = 0.1
NOISE_SECONDS = 0.012
"""How far off a sighting may be. Screen recordings and converted clips repeat and skip frames."""
PRICE = 20.0
"""What one more parabola must gain, in squared standard deviations."""
MAX_WAITING = 1500
"""Sightings are cut into flights when their id ends, or there are this many, or they span twice `LONGEST`."""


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
                identity = track.id or 0
                path = self._paths[identity] = ended.pop(identity, [])
                repeated = identity in previous and are_repeated([previous[identity]], [track])
                self._previous[identity] = track
                if track.state == "tracking" and not repeated:
                    path.append(PathPoint(track.frame, track.time, *box.centre, max((box.w + box.h) / 4, 0.5)))
                if path and (len(path) >= MAX_WAITING or track.time - path[0].time > 2 * LONGEST):
                    flights += _take_flights(identity, path, goes_on=True)
        return flights + [flight for item in ended.items() for flight in _take_flights(*item, goes_on=False)]

    def finish(self) -> list[Flight]:
        """The flights that have not been given yet."""
        return self.add(())


def weights_of(path: np.ndarray, radii: np.ndarray, jitter: float) -> np.ndarray:
    """For rows of (time, x, y) whose times may be off by `jitter`, one over the variance of each."""
    steps = np.hypot(*np.diff(path[:, 1:], axis=0).T) / np.maximum(np.diff(path[:, 0]), 1e-3)
    speeds = np.maximum(np.append(steps, 0), np.append(0, steps))
    return np.asarray(1 / ((NOISE_RADII * radii) ** 2 + (jitter * speeds) ** 2))


def _take_flights(identity: int, path: list[PathPoint], goes_on: bool) -> list[Flight]:
    """Removes what it has judged from `path`. The last piece of a path that goes on waits for more."""
    if len(path) < FEWEST_POINTS:
        path.clear()
        return []
    table = np.array(path)
    weights = weights_of(table[:, 1:4], table[:, 4], NOISE_SECONDS)
    cuts = cut_into_parabolas(table[:, 1:4].copy(), weights, PRICE, LONGEST).tolist()
    if goes_on and len(cuts) > 2:
        cuts.pop()
    pieces = [(path[start:end], weights[start:end], end == len(path)) for start, end in itertools.pairwise(cuts)]
    del path[: cuts[-1]]
    return [flight for piece in pieces if (flight := _as_flight(identity, *piece))]


def _as_flight(identity: int, path: list[PathPoint], weights: np.ndarray, is_last: bool) -> Flight | None:
    start = path[0].time
    seconds = path[-1].time - start
    if len(path) < FEWEST_POINTS or seconds < SHORTEST - 1e-3:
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
    return Flight(identity, PathPoint(frame, apex_time, top.real, top.imag, radius), tuple(path))
