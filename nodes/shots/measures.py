"""A shot's figures in degrees and metres, each with its standard error."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nodes.shots.arc import GRAVITY, UNKNOWNS, Arc
from nodes.shots.attempt import Attempt

EARTH_GRAVITY = 9.81
DEFAULT_PLAYBACKS = (1 / 8, 1 / 4, 1 / 2, 1.0, 2.0, 4.0)
# A measured playback speed within this factor of a usual one is taken for that.
NEAR_ENOUGH = 1.13
# As shares: the error of the ball's size in the picture, that of the focal length, and the most that gravity's may be.
SIZE_DOUBT = 0.07
FOCAL_DOUBT = 0.08
MAX_GRAVITY_DOUBT = 0.12
# In radians: a real lens bends the arc, which the fit takes for the camera's roll and pitch.
ROLL_BIAS = math.radians(1)
PITCH_BIAS = math.radians(3)
# The errors beyond which a figure says nothing: in degrees, and as a share.
WORST_ANGLE = 6.0
WORST_SHARE = 0.25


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
    """What leads from an arc's radii and seconds to life."""

    radius: float
    playback: float
    is_exact: bool
    """Whether the playback speed is known, rather than measured with the ball's size."""

    def is_by_fall(self, arc: Arc) -> bool:
        """With the playback speed known, the fall gives lengths far better than the ball's few pixels do."""
        return self.is_exact and arc.gravity_doubt < SIZE_DOUBT


def playback_of(attempts: list[Attempt]) -> float | None:
    """How many times as fast as life the clip plays at the first attempt. Others that agree with it steady it."""
    sure = [each.playback for each in attempts if each.arc.gravity_doubt < MAX_GRAVITY_DOUBT]
    if not sure:
        return None
    playback = float(np.median([each for each in sure if abs(math.log(each / sure[0])) < 0.2]))
    usual = min(DEFAULT_PLAYBACKS, key=lambda usual: abs(math.log(playback / usual)))
    return usual if abs(math.log(playback / usual)) < math.log(NEAR_ENOUGH) else float(f"{playback:.2g}")


def measure(attempt: Attempt, scale: Scale, arrival: Figure) -> Measures:
    """`arrival` is when the ball reached the hoop."""
    arc = attempt.arc
    release = attempt.launch.release
    is_by_fall = scale.is_by_fall(attempt.arc)
    best = np.array([*arc.values, release.time, arrival.value or attempt.contact_time, 1, 1])
    # Each row is one independent error: of the fit, the two times, the focal length, the ball's size, roll and pitch.
    errors = np.diag([0] * UNKNOWNS + [release.doubt or 0, arrival.error or 0, FOCAL_DOUBT, SIZE_DOUBT])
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
    spreads = np.sqrt(np.square([figures(row) - values for row in (*(best + errors), *(best - errors))]).sum(0) / 2)
    has_start = release.doubt is not None
    has_end = arrival.value is not None
    are_given = (*[has_start] * 3, has_end, has_start and has_end)
    are_angles = (True, False, False, True, False)
    return Measures(*map(_figure, values.tolist(), spreads.tolist(), are_given, are_angles))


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
    if not (is_given and error <= (WORST_ANGLE if is_angle else WORST_SHARE * value)):
        return Figure()
    decimals = 1 if is_angle else 2
    return Figure(round(value, decimals), max(round(error, decimals), 10**-decimals))
