"""Cutting tracks into flights: stretches that one parabola explains, and that bend as gravity would."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nodes.messages import Track
from nodes.track.parabolas import cut_into_parabolas, warm_up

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
        warm_up()

    def add(self, tracks: Iterable[Track]) -> list[Flight]:
        ended = self._paths
        self._paths = {}
        flights = []
        for track in tracks:
            box = track.box
            if box is not None and np.isfinite(sum(box)):
                identity = track.id or 0
                path = self._paths[identity] = ended.pop(identity, [])
                # A moving ball that is exactly where it was is in a repeated frame.
                repeated = bool(path and (track.vx or track.vy)) and (path[-1].x, path[-1].y) == box.centre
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
    seconds = path[-1].time - path[0].time
    if len(path) < FEWEST_POINTS or seconds < SHORTEST - 1e-3:
        return None
    table = np.array(path)
    times = table[:, 1] - path[0].time
    radius = float(np.median(table[:, 4]))
    curve = np.polynomial.polynomial.polyfit(times, table[:, 2:4], 2, w=np.sqrt(weights))
    sideways, gravity = (2 * curve[2]).tolist()
    falls = gravity >= MIN_GRAVITY * radius and gravity * seconds**2 / 8 >= MIN_SAG * radius
    if not falls or abs(sideways) > MAX_SIDEWAYS * gravity:
        return None
    rise = min(max(float(-curve[1, 1] / gravity), 0.0), seconds)
    if rise > 0.85 * seconds and not is_last:
        return None  # a lift in the hands looks just like a rise that never turns into a fall
    x, y = (rise ** np.arange(3) @ curve).tolist()
    apex = PathPoint(path[int(np.abs(times - rise).argmin())].frame, path[0].time + rise, x, y, radius)
    return Flight(identity, apex, tuple(path))
