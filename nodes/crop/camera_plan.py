"""The planned virtual camera: receding-horizon optimisation of the smoothest path that holds the subject.

The path is a quadratic B-spline of the window's centre, in window lengths. Its cost has an L1 term on the speed, as in
Grundmann et al., "Auto-directed video stabilization with robust L1 optimal camera paths" (2011).
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nodes.crop.camera import CameraSettings

KNOTS_PER_SECOND = 30
"""The density of the spline's knots."""
MAX_KNOTS = 120
"""The longest horizon, which bounds the cost of a plan."""
REPLANNING_KNOTS = 5
"""The path is planned again after this many knots."""
_LOST_WEIGHT = 2000.0
"""The weight of the squared distance by which the essential box leaves the window."""
_SLACK_WEIGHT = 30.0
"""The same for the distance by which the subject exceeds the slack."""
_CENTRING_WEIGHT = 1.0
"""The same for the subject's distance from the window's centre."""
_HOME_WEIGHT = 2.0
"""The same for the distance from the home position, while there is no subject."""
_EDGE_WEIGHT = 1e6
"""The same for leaving the picture, which makes that a hard constraint in effect."""
_ACCELERATION_WEIGHT = 0.08
"""The weight of the squared acceleration, in window lengths per second squared."""
_EXCESS_WEIGHT = 100.0
"""The same for its excess over the limit."""
_JERK_WEIGHT = 3e-4
"""The same for the jerk."""
_SPEED_WEIGHT = 0.6
"""The weight of the absolute speed. This L1 term makes the camera stand quite still when it can."""
_MIN_SPEED = 2e-4
"""Window lengths per second. It bounds the reweighting of that term."""
_ACCELERATION_SHARE = 0.4
"""The share of the node's `acceleration` that is used. A camera that starts in time needs less."""
_MARGIN = 0.1
"""Window lengths. The essential box stays this far from the window's edge."""
_PREDICTED_WEIGHT = 0.15
"""The factor on the weights of a subject that is only predicted."""
_ITERATIONS = 40
"""The solver's iterations for each plan."""
_STEP_SHARES = np.array([[1], [0.3], [0.05], [0]])
"""The line search tries these shares of each step."""


class Aim(NamedTuple):
    """The centre and half length of the essential box, and of the wider group, in pixels along the camera's axis."""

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
        self._now += step * KNOTS_PER_SECOND
        middle = round(self._now)
        if middle + 1 >= min(self._due, self._first + len(self._knots)):
            self._plan(coming(), home / self._window, middle)
        self._used = middle + 1
        past = self._now - middle
        basis = (0.5 - past) ** 2 / 2, 0.75 - past**2, (0.5 + past) ** 2 / 2
        position = float(self._knots[middle - 1 - self._first :][:3] @ basis)
        return round((min(max(position, 0.5), self._length - 0.5) - 0.5) * self._window, 2)

    def _plan(self, aims: Aims, home: float, middle: int) -> None:
        first = max(self._used - 2, 0)
        fixed = self._used + 1 - first
        count = middle - first + 2 + min(round(aims[-1][0] * KNOTS_PER_SECOND), MAX_KNOTS)
        bands = self._bands(aims, home, self._now - first, count)
        known = self._knots[first - self._first :][:count]
        guess = np.pad(known, (0, count - len(known)), "edge") if len(known) else np.full(count, self._length / 2)
        limit = _ACCELERATION_SHARE * self._settings.acceleration * self._length
        self._knots = _optimise(guess, fixed, bands, limit)
        self._first = first
        self._due = middle + 1 + REPLANNING_KNOTS

    def _bands(self, aims: Aims, home: float, now: float, count: int) -> np.ndarray:
        """For each kind of cost and each knot: the lowest and highest position that cost nothing, and the weight
        beyond.
        """
        bands = np.zeros((4, count, 3))
        window = self._window
        patience = self._settings.patience
        bands[3] = 0.5, self._length - 0.5, _EDGE_WEIGHT
        clock = self._now / KNOTS_PER_SECOND
        self._seen_at = clock if aims[0][1] else self._seen_at
        sightings = np.array([self._seen_at - clock, *(later for later, aim in aims if aim)])
        for later, aim in aims:
            knot = round(now + later * KNOTS_PER_SECOND)
            if knot >= count:
                break
            if aim is None:
                is_idle = len(sightings) == 1 and later - sightings[0] > patience
                bands[2, knot] = home, home, _HOME_WEIGHT * is_idle
                continue
            trust = 1.0 if aim.is_seen else _PREDICTED_WEIGHT
            centre = aim.wider_centre / window
            room = max(0.5 - aim.radius / window - _MARGIN, 0.05)
            slack = self._settings.slack * max(0.5 - aim.wider_radius / window, 0.06)
            bands[0, knot] = aim.centre / window - room, aim.centre / window + room, _LOST_WEIGHT * trust
            bands[1, knot] = centre - slack, centre + slack, _SLACK_WEIGHT * trust
            bands[2, knot] = centre, centre, _CENTRING_WEIGHT * trust
        bands[:3, :, :2] = bands[:3, :, :2].clip(0.5, self._length - 0.5)
        return bands


def _optimise(knots: np.ndarray, fixed: int, bands: np.ndarray, limit: float) -> np.ndarray:
    """Minimise the path's cost by iteratively reweighted least squares. The first `fixed` knots have been used, and
    stay.
    """
    lows, highs, weights = bands.transpose(2, 0, 1)
    speed, acceleration, jerk = (
        np.diff(np.eye(len(knots)), order, axis=0) * KNOTS_PER_SECOND**order for order in (1, 2, 3)
    )
    smooth = _ACCELERATION_WEIGHT * acceleration.T @ acceleration + _JERK_WEIGHT * jerk.T @ jerk

    def costs(paths: np.ndarray) -> np.ndarray:
        """One for each row."""
        spread = paths[:, None]
        beyond = (weights * (spread - spread.clip(lows, highs)) ** 2).sum(axis=(1, 2))
        excess = (np.abs(paths @ acceleration.T) - limit).clip(0)
        return np.asarray(
            beyond
            + (paths @ smooth * paths).sum(axis=1)
            + _EXCESS_WEIGHT * (excess**2).sum(axis=1)
            + _SPEED_WEIGHT * np.abs(paths @ speed.T).sum(axis=1)
        )

    for number in range(_ITERATIONS):
        nearest = knots.clip(lows, highs)
        accelerations = acceleration @ knots
        active = weights * ((knots <= lows) | (knots >= highs))
        hard = _EXCESS_WEIGHT * (np.abs(accelerations) > limit)
        # The floor on the speed starts high and shrinks. Otherwise a path at rest would take long to start moving.
        moving = _SPEED_WEIGHT / 2 / np.maximum(np.abs(speed @ knots), max(0.3 * 0.7**number, _MIN_SPEED))
        matrix = (
            smooth
            + (speed.T * moving) @ speed
            + (acceleration.T * hard) @ acceleration
            + np.diag(active.sum(axis=0) + 1e-3)
        )
        right_side = (
            (active * nearest).sum(axis=0) + 1e-3 * knots + acceleration.T @ (hard * np.sign(accelerations) * limit)
        )
        change = np.zeros(len(knots))
        change[fixed:] = np.linalg.solve(matrix[fixed:, fixed:], (right_side - matrix @ knots)[fixed:])
        candidates = knots + _STEP_SHARES * change
        knots = candidates[costs(candidates).argmin()]
    return knots
