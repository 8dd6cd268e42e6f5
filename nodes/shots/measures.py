"""A shot's figures in degrees and metres, each with its standard error."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nodes.shots.arc import GRAVITY, UNKNOWNS, Arc
from nodes.shots.attempt import Attempt

EARTH_GRAVITY = 9.81
DEFAULT_PLAYBACKS = (1 / 8, 1 / 4, 1 / 2, 1.0, 2.0, 4.0)
SNAP_FACTOR = 1.13
"""A measured playback speed within this factor of a common one is taken to be that one."""
SIZE_STD = 0.07
"""The relative error of the ball's size in the picture."""
FOCAL_STD = 0.08
"""The relative error of the focal length."""
MAX_GRAVITY_STD = 0.12
"""A flight whose gravity has a larger relative error does not measure the playback speed."""
ROLL_BIAS = math.radians(1)
"""Radians. Lens distortion bends the arc, which the fit mistakes for the camera's roll and pitch."""
PITCH_BIAS = math.radians(3)
MAX_ANGLE_STD = 6.0
"""Degrees. An angle with a larger error is left out."""
MAX_RELATIVE_STD = 0.25
"""The same for lengths and speeds."""


class Figure(NamedTuple):
    value: float | None = None
    error: float | None = None


class Measures(NamedTuple):
    angle: Figure
    speed: Figure
    rise: Figure
    entry_angle: Figure
    distance: Figure


class Scale(NamedTuple):
    """Converts an arc's radii and seconds to metres and real time."""

    radius: float
    playback: float
    is_exact: bool
    """Whether the playback speed is known, rather than measured with the ball's size."""

    def is_by_fall(self, arc: Arc) -> bool:
        """With the playback speed known, the fall gives lengths far better than the ball's few pixels do."""
        return self.is_exact and arc.gravity_relative_std < SIZE_STD


def playback_of(attempts: list[Attempt]) -> float | None:
    """The playback speed at the first attempt. It is the median over the attempts that agree with that one."""
    sure = [each.playback for each in attempts if each.arc.gravity_relative_std < MAX_GRAVITY_STD]
    if not sure:
        return None
    playback = float(np.median([each for each in sure if abs(math.log(each / sure[0])) < 0.2]))
    common = min(DEFAULT_PLAYBACKS, key=lambda common: abs(math.log(playback / common)))
    return common if abs(math.log(playback / common)) < math.log(SNAP_FACTOR) else float(f"{playback:.2g}")


def measure(attempt: Attempt, scale: Scale, arrival: Figure) -> Measures:
    """The shot's figures, with errors propagated by central differences. `arrival` is when the ball reached
    the hoop.
    """
    arc = attempt.arc
    release = attempt.launch.release
    is_by_fall = scale.is_by_fall(attempt.arc)
    best = np.array([*arc.values, release.time, arrival.value or attempt.contact_time, 1, 1])
    # Each row is one independent error: of the fit, the two times, the focal length, the ball's size, roll and pitch.
    errors = np.diag([0] * UNKNOWNS + [release.time_std or 0, arrival.error or 0, FOCAL_STD, SIZE_STD])
    variances, directions = np.linalg.eigh(arc.covariance)
    errors[:UNKNOWNS, :UNKNOWNS] = (directions * np.sqrt(variances.clip(0))).T
    errors = np.concatenate([errors, np.zeros((2, len(best)))])
    errors[-2, GRAVITY] = arc.gravity * ROLL_BIAS
    errors[-1, GRAVITY + 2] = arc.gravity * PITCH_BIAS

    def figures(row: np.ndarray) -> list[float]:
        start, end, focal, size = row[UNKNOWNS:].tolist()
        varied = replace(arc, values=row[:UNKNOWNS] * ((1, 1, focal) * 3 + (1,)))
        metres = EARTH_GRAVITY * scale.playback**2 / varied.gravity if is_by_fall else scale.radius * size
        seconds = scale.playback * (1 if scale.is_exact else size**0.5)
        return [
            varied.slope(start),
            math.hypot(*varied.velocity(start)) * metres / seconds,
            (varied.height(varied.apex_time) - varied.height(start)) * metres,
            -varied.slope(end),
            _level(varied, start, end) * metres,
        ]

    values = np.array(figures(best))
    stds = np.sqrt(np.square([figures(row) - values for row in (*(best + errors), *(best - errors))]).sum(0) / 2)
    has_start = release.time_std is not None
    has_end = arrival.value is not None
    are_given = (*[has_start] * 3, has_end, has_start and has_end)
    are_angles = (True, False, False, True, False)
    return Measures(*map(_figure, values.tolist(), stds.tolist(), are_given, are_angles))


def side_view(attempt: Attempt, scale: Scale, arrival: Figure) -> np.ndarray:
    """Points of the flight in metres from its start: along the floor, and up."""
    arc = attempt.arc
    start = attempt.launch.release.time
    metres = EARTH_GRAVITY * scale.playback**2 / arc.gravity if scale.is_by_fall(arc) else scale.radius
    times = np.linspace(start, arrival.value or attempt.contact_time, 24).tolist()
    return metres * np.array([(_level(arc, start, time), arc.height(time) - arc.height(start)) for time in times])


def _level(arc: Arc, start: float, end: float) -> float:
    way = arc.place(end) - arc.place(start)
    return math.sqrt(max(way @ way - (way @ arc.up) ** 2, 0))


def _figure(value: float, error: float, is_given: bool, is_angle: bool) -> Figure:
    if not (is_given and error <= (MAX_ANGLE_STD if is_angle else MAX_RELATIVE_STD * value)):
        return Figure()
    decimals = 1 if is_angle else 2
    return Figure(round(value, decimals), max(round(error, decimals), 10**-decimals))
