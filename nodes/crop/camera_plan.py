"""A camera that knows what is coming: the smoothest path that holds the subject, planned anew as more comes into view.

The path is a spline with a knot for each thirtieth of a second. Places are the window's centre, in window lengths.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nodes.crop.camera import CameraSettings

KNOTS_A_SECOND = 30
MAX_KNOTS = 120
REPLANNING = 5
# What each knot costs, by the square: losing what must be held, straying beyond the slack, and being off the middle.
_LOSING = 2000.0
_STRAYING = 30.0
_OFF_MIDDLE = 1.0
_OFF_HOME = 2.0
_OFF_PICTURE = 1e6
# By the square of the acceleration, of its excess over the limit, and of the jerk, in window lengths and seconds.
_ACCELERATING = 0.08
_TOO_HARD = 100.0
_JERKING = 3e-4
# By the speed itself and not its square, so that the camera stands quite still when it can.
_MOVING = 0.6
_CREEP = 2e-4
# Of `acceleration`. Setting off in time needs less.
_GENTLER = 0.4
_MARGIN = 0.1
_PREDICTED = 0.15
_ROUNDS = 40


class Aim(NamedTuple):
    """Along the camera's axis, in pixels: the centres and half lengths of what must be held, and of what should be."""

    centre: float
    radius: float
    wider_centre: float
    wider_radius: float
    is_seen: bool


Aims = Sequence[tuple[float, Aim | None]]
"""Seconds from now, and what there is to hold then."""


class PlannedCamera:
    """The camera for one shot. It never jumps."""

    def __init__(self, settings: CameraSettings, picture: int, window: int) -> None:
        self._settings = settings
        self._window = window
        self._length = picture / window
        self._knots = np.empty(0)
        self._first = 0
        self._now = 1.0
        self._used = -1
        self._due = -math.inf
        self._seen_at = -math.inf

    def follow(self, step: float, coming: Callable[[], Aims], home: float) -> float:
        """Where the window begins, `step` seconds after the last frame. With no subject, it centres on `home`."""
        self._now += step * KNOTS_A_SECOND
        middle = round(self._now)
        if middle + 1 >= min(self._due, self._first + len(self._knots)):
            self._plan(coming(), home / self._window, middle)
        self._used = middle + 1
        past = self._now - middle
        shares = (0.5 - past) ** 2 / 2, 0.75 - past**2, (0.5 + past) ** 2 / 2
        place = float(self._knots[middle - 1 - self._first :][:3] @ shares)
        return round((min(max(place, 0.5), self._length - 0.5) - 0.5) * self._window, 2)

    def _plan(self, aims: Aims, home: float, middle: int) -> None:
        first = max(self._used - 2, 0)
        fixed = self._used + 1 - first
        count = middle - first + 2 + min(round(aims[-1][0] * KNOTS_A_SECOND), MAX_KNOTS)
        bands = self._bands(aims, home, self._now - first, count)
        known = self._knots[first - self._first :][:count]
        guess = np.pad(known, (0, count - len(known)), "edge") if len(known) else np.full(count, self._length / 2)
        limit = _GENTLER * self._settings.acceleration * self._length
        self._knots = _cheapest(guess, fixed, bands, limit)
        self._first = first
        self._due = middle + 1 + REPLANNING

    def _bands(self, aims: Aims, home: float, now: float, count: int) -> np.ndarray:
        """For each kind of cost and each knot: the lowest and highest place that are free, and the weight beyond."""
        bands = np.zeros((4, count, 3))
        window = self._window
        patience = self._settings.patience
        bands[3] = 0.5, self._length - 0.5, _OFF_PICTURE
        clock = self._now / KNOTS_A_SECOND
        self._seen_at = clock if aims[0][1] else self._seen_at
        sightings = np.array([self._seen_at - clock, *(later for later, aim in aims if aim)])
        for later, aim in aims:
            knot = round(now + later * KNOTS_A_SECOND)
            if knot >= count:
                break
            if aim is None:
                is_idle = len(sightings) == 1 and later - sightings[0] > patience
                bands[2, knot] = home, home, _OFF_HOME * is_idle
                continue
            trust = 1.0 if aim.is_seen else _PREDICTED
            centre = aim.wider_centre / window
            room = max(0.5 - aim.radius / window - _MARGIN, 0.05)
            slack = self._settings.slack * max(0.5 - aim.wider_radius / window, 0.06)
            bands[0, knot] = aim.centre / window - room, aim.centre / window + room, _LOSING * trust
            bands[1, knot] = centre - slack, centre + slack, _STRAYING * trust
            bands[2, knot] = centre, centre, _OFF_MIDDLE * trust
        bands[:3, :, :2] = bands[:3, :, :2].clip(0.5, self._length - 0.5)
        return bands


def _cheapest(knots: np.ndarray, fixed: int, bands: np.ndarray, limit: float) -> np.ndarray:
    """By least squares, weighted anew in each round for the bounds that are then passed."""
    lows, highs, weights = bands.transpose(2, 0, 1)
    speed, pull, jerk = (np.diff(np.eye(len(knots)), order, axis=0) * KNOTS_A_SECOND**order for order in (1, 2, 3))
    smooth = _ACCELERATING * pull.T @ pull + _JERKING * jerk.T @ jerk

    def cost(path: np.ndarray) -> float:
        beyond = (weights * (path - path.clip(lows, highs)) ** 2).sum()
        excess = (np.abs(pull @ path) - limit).clip(0)
        return float(beyond + path @ smooth @ path + _TOO_HARD * excess @ excess + _MOVING * np.abs(speed @ path).sum())

    for number in range(_ROUNDS):
        nearest = knots.clip(lows, highs)
        pulls = pull @ knots
        active = weights * ((knots <= lows) | (knots >= highs))
        hard = _TOO_HARD * (np.abs(pulls) > limit)
        # At first any speed is as cheap as a stroll, or a camera at rest would be slow to set off.
        moving = _MOVING / 2 / np.maximum(np.abs(speed @ knots), max(0.3 * 0.7**number, _CREEP))
        matrix = smooth + (speed.T * moving) @ speed + (pull.T * hard) @ pull + np.diag(active.sum(axis=0) + 1e-3)
        wanted = (active * nearest).sum(axis=0) + 1e-3 * knots + pull.T @ (hard * np.sign(pulls) * limit)
        change = np.zeros(len(knots))
        change[fixed:] = np.linalg.solve(matrix[fixed:, fixed:], (wanted - matrix @ knots)[fixed:])
        knots = min((knots + share * change for share in (1, 0.3, 0.05, 0)), key=cost)
    return knots
