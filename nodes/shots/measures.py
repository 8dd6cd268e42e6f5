"""A shot's figures in degrees and metres, each with its standard error."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nodes.shots.anchor import EARTH_GRAVITY, Dimensions, anchor
from nodes.shots.arc import GRAVITY, UNKNOWNS, Arc
from nodes.shots.attempt import FittedThrow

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
RING_LEVEL_STD = 0.7
"""Radii. The error in the height of the ring."""
MAX_RELEASE_DEVIATION = 3.0
"""Standard deviations of the prior on the release's height."""
MIN_ALIGNMENT = 0.6
"""A camera sees how far the ball passed to the left or right of the ring in its picture, but not how far behind. So
`depth` or `side` is given only if the cosine between its direction and the picture's is at least this.
"""


class Figure(NamedTuple):
    value: float | None = None
    error: float | None = None


class Measures(NamedTuple):
    """A value is `None` where the view cannot give it."""

    angle: Figure = Figure()
    speed: Figure = Figure()
    rise: Figure = Figure()
    entry_angle: Figure = Figure()
    distance: Figure = Figure()
    release_height: float | None = None
    depth: float | None = None
    side: float | None = None
    side_view: tuple[tuple[float, float], ...] = ()
    """Points of the flight in metres from its start: along the floor, and up."""
    spot: tuple[float, float] | None = None
    """Where it was thrown from, in metres from the ring: to the camera's right, and towards the camera."""
    arrival: float | None = None
    """When its free flight came down to the ring, or met the hoop above it."""


class Scale(NamedTuple):
    """What converts an arc's radii and seconds to metres and real time."""

    dimensions: Dimensions
    playback: float
    is_exact: bool
    """Whether the playback speed is known, rather than measured."""


def playback_of(throw: FittedThrow, dimensions: Dimensions) -> float | None:
    """The playback speed that a throw's fall shows, if it does. The ball's and the ring's size give the scale."""
    arc, metres = (throw.arc, dimensions.ball_radius) if throw.ring is None else anchor(throw, dimensions, None)[:2]
    if not arc.gravity_relative_std < MAX_GRAVITY_STD:
        return None
    return math.sqrt(arc.gravity * metres / EARTH_GRAVITY)


def common_playback(playbacks: list[float]) -> float | None:
    """The median of the speeds that agree with the first, or a common speed that is near to it."""
    if not playbacks:
        return None
    playback = float(np.median([each for each in playbacks if abs(math.log(each / playbacks[0])) < 0.2]))
    common = min(DEFAULT_PLAYBACKS, key=lambda common: abs(math.log(playback / common)))
    return common if abs(math.log(playback / common)) < math.log(SNAP_FACTOR) else float(f"{playback:.2g}")


def measure(throw: FittedThrow, scale: Scale) -> Measures:
    """A throw's figures."""
    arc = throw.arc
    radius = scale.dimensions.ball_radius
    ring = None
    arrival = Figure()
    if throw.ring is not None:
        arc, radius, ring = anchor(throw, scale.dimensions, scale.playback if scale.is_exact else None)
        arrival = _arrival(arc, ring, throw.contact_time)
    # With the playback speed known, the fall gives lengths far better than a few pixels' width does.
    is_by_fall = scale.is_exact and arc.gravity_relative_std < SIZE_STD
    metres = EARTH_GRAVITY * scale.playback**2 / arc.gravity if is_by_fall else radius
    start = throw.release.time
    end = arrival.value or throw.contact_time
    values, stds = _figures(
        arc, scale, None if is_by_fall else radius, (start, end), (throw.release.time_std, arrival.error)
    )
    has_start = throw.release.time_std is not None
    has_end = arrival.value is not None
    are_given = (*[has_start] * 3, has_end, has_start and has_end)
    are_angles = (True, False, False, True, False)
    angle, speed, rise, entry_angle, distance = map(_figure, values, stds, are_given, are_angles)
    times = np.linspace(start, end, 24).tolist()
    view = tuple((metres * _level(arc, start, time), metres * (arc.height(time) - arc.height(start))) for time in times)
    measures = Measures(angle, speed, rise, entry_angle, distance, side_view=view, arrival=arrival.value)
    return measures if ring is None else _with_places(measures, arc, start, ring, metres, scale.dimensions)


def _arrival(arc: Arc, ring: np.ndarray, contact_time: float) -> Figure:
    """When the arc comes down to the ring's level. A ball that met the hoop above that level arrived then."""
    fall = arc.height(arc.apex_time) - float(ring @ arc.up)
    if fall <= 0:
        return Figure()
    seconds = math.sqrt(2 * fall / arc.gravity)
    return Figure(min(arc.apex_time + seconds, contact_time), RING_LEVEL_STD / (arc.gravity * seconds))


def _with_places(
    measures: Measures, arc: Arc, start: float, ring: np.ndarray, metres: float, dimensions: Dimensions
) -> Measures:
    """Add where the ball left the hands, and where it came down, relative to the ring."""
    away = ring - (ring @ arc.up) * arc.up
    away /= np.linalg.norm(away)
    right = np.cross(away, arc.up)
    origin = metres * (arc.place(start) - ring)
    release_height = dimensions.ring_height + float(origin @ arc.up)
    if measures.angle.value is not None and abs(dimensions.release_deviation(release_height)) > MAX_RELEASE_DEVIATION:
        # Nobody shoots from there, so the arc's start is wrong, as when the camera's swing was misjudged.
        measures = Measures(entry_angle=measures.entry_angle, arrival=measures.arrival)
    if measures.angle.value is not None:
        measures = measures._replace(release_height=round(release_height, 2))
    if measures.distance.value is not None:
        measures = measures._replace(spot=(float(origin @ right), -float(origin @ away)))
    fall = arc.height(arc.apex_time) - float(ring @ arc.up)
    if measures.entry_angle.value is None or fall <= 0:
        return measures
    level_time = arc.apex_time + math.sqrt(2 * fall / arc.gravity)
    offset = metres * float((arc.place(level_time) - ring) @ right)
    velocity = arc.velocity(level_time)
    heading = math.atan2(velocity @ away, velocity @ right)
    depth, side = (
        round(offset * share, 2) + 0.0 if abs(share) >= MIN_ALIGNMENT else None
        for share in (math.cos(heading), math.sin(heading))
    )
    return measures._replace(depth=depth, side=side)


def _figures(
    arc: Arc,
    scale: Scale,
    radius: float | None,
    times: tuple[float, float],
    time_stds: tuple[float | None, float | None],
) -> tuple[list[float], list[float]]:
    """The five main figures between two times, and their errors, which are propagated by central differences.

    `radius` is the arc's unit in metres. With `None`, lengths are measured by the fall.
    """
    best = np.array([*arc.values, *times, 1, 1])
    # Each row is one independent error: of the fit, the two times, the focal length, the ball's size, roll and pitch.
    errors = np.diag([0] * UNKNOWNS + [*(std or 0 for std in time_stds), FOCAL_STD, SIZE_STD])
    variances, directions = np.linalg.eigh(arc.covariance)
    errors[:UNKNOWNS, :UNKNOWNS] = (directions * np.sqrt(variances.clip(0))).T
    errors = np.concatenate([errors, np.zeros((2, len(best)))])
    errors[-2, GRAVITY] = arc.gravity * ROLL_BIAS
    errors[-1, GRAVITY + 2] = arc.gravity * PITCH_BIAS

    def figures(row: np.ndarray) -> list[float]:
        start, end, focal, size = row[UNKNOWNS:].tolist()
        varied = replace(arc, values=row[:UNKNOWNS] * ((1, 1, focal) * 3 + (1,)))
        metres = EARTH_GRAVITY * scale.playback**2 / varied.gravity if radius is None else radius * size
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
    return values.tolist(), stds.tolist()


def _level(arc: Arc, start: float, end: float) -> float:
    way = arc.place(end) - arc.place(start)
    return math.sqrt(max(way @ way - (way @ arc.up) ** 2, 0))


def _figure(value: float, error: float, is_given: bool, is_angle: bool) -> Figure:
    if not (is_given and error <= (MAX_ANGLE_STD if is_angle else MAX_RELATIVE_STD * value)):
        return Figure()
    decimals = 1 if is_angle else 2
    return Figure(round(value, decimals), max(round(error, decimals), 10**-decimals))
