"""The few sightings from which a flight grows: the end of a track, high up, that falls freely or rises fast."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from nodes.shots.past import Fix, Moment, table_of
from nodes.vision.flights import MAX_SECONDS, MAX_SIDEWAYS, PIECE_PENALTY, weights_of
from nodes.vision.lens import reproject
from nodes.vision.parabolas import cut_into_parabolas, fit_parabola

MAX_SIGHTINGS = 240
MIN_SIGHTINGS = 4
MIN_HEIGHT = 9.0
"""Radii above the lowest recent sighting. A shot passes this height, so lower flights such as dribbles are skipped."""
MIN_LENGTH = 4.0
"""Radii."""
MIN_SAG = 0.3
"""Radii. A seed must bend this far from a straight line to show its own gravity."""
MIN_DROP = 5.0
"""Radii. A straighter seed must move fast enough to rise this far, at the expected gravity."""
MAX_GAP = 0.5
"""Seconds. An id that is unseen for longer starts a new run."""


class Seed(NamedTuple):
    fixes: list[Fix]
    """In the pose of the last."""
    gravity: float
    """The one to expect of them."""


class Seeds:
    """Keeps each id's latest run of sightings."""

    def __init__(self) -> None:
        self._runs: dict[int, deque[Fix]] = {}
        self._tried: dict[int, np.ndarray] = {}
        self.lowest = 0.0
        """How far down the picture a ball has been; until one was lower, its middle."""

    def add(self, moment: Moment) -> None:
        for number, circle in moment.balls.items():
            self._runs.setdefault(number, deque(maxlen=MAX_SIGHTINGS)).append(Fix(moment, circle))
            self._tried.setdefault(number, circle)
            self.lowest = max(self.lowest, circle[1])
        for number in [number for number, run in self._runs.items() if moment.time - run[-1].time > MAX_GAP]:
            del self._runs[number], self._tried[number]

    def seed(self, number: int, gravity: float) -> Seed | None:
        run = self._runs[number]
        u, v, radius = run[-1].circle.tolist()
        tried = self._tried[number]
        if self.lowest - v < MIN_HEIGHT * radius or math.hypot(u - tried[0], v - tried[1]) < radius:
            return None
        self._tried[number] = run[-1].circle
        pose = run[-1].moment.pose
        return seed_of([Fix(moment, reproject(circle, moment.pose, pose)) for moment, circle, _ in run], gravity)


def seed_of(fixes: list[Fix], gravity: float) -> Seed | None:
    """The last of these fixes, if they could be a flight in a clip with this gravity or with any other."""
    if len(fixes) < MIN_SIGHTINGS:
        return None
    times, circles, _ = table_of(fixes)
    path = np.column_stack([times, circles[:, :2] / circles[-1, 2]])
    path -= path[-1]
    far = np.flatnonzero(np.hypot(*path[: 1 - MIN_SIGHTINGS, 1:].T) >= MIN_LENGTH)
    if not len(far):
        return None
    weights = weights_of(path, np.ones(len(path)), (times[-1] - times[-3]) / 8)
    first = cut_into_parabolas(path, weights, PIECE_PENALTY, MAX_SECONDS)[-2]
    if first <= min(far[-1], len(path) - MIN_SIGHTINGS - 1):
        sideways, own = _acceleration(path[first:])
        if own * path[first, 0] ** 2 / 8 >= MIN_SAG and abs(sideways) < MAX_SIDEWAYS * own:
            return Seed(fixes[first:], gravity if 0.4 < own / gravity < 2.5 else own)
    seconds, _, climb = path[far[-1]]
    sideways, own = _acceleration(path[far[-1] :])
    is_fast = (climb / seconds) ** 2 > 2 * gravity * MIN_DROP
    is_steady = own > -gravity / 2 and math.hypot(sideways, own - gravity) * seconds**2 / 8 < MIN_SAG
    return Seed(fixes[far[-1] :], gravity) if is_fast and is_steady else None


def _acceleration(path: np.ndarray) -> tuple[float, float]:
    """To the right and down."""
    acceleration = fit_parabola(path, np.ones(len(path)), math.inf).acceleration
    return acceleration.real, acceleration.imag
