"""From a path's sightings to the target's position in every frame: piecewise parabolas that meet at hits and bounces.

Lengths are in pixels and times in ticks, as in `nodes.track.chains`.
"""

import math

import numpy as np

from engine.kit.compiled import kernel
from nodes.track.chains import IS_START, TICK
from nodes.track.rivals import CONFIDENCE, STREAK_X, STREAK_Y, H, W, X, Y
from nodes.vision.parabolas import Parabola, cut_into_parabolas, fit_parabola, position_at, velocity_at

BASE_STD = 0.5
"""Pixels. Every sighting's position has at least this standard deviation."""
RADIUS_STD_SHARE = 0.05
"""The share of its radius that adds to that."""
STREAK_STD_SHARE = 0.1
"""The share of its motion blur that adds to that."""
TIME_STD = 0.1
"""Ticks. A timing error displaces a fast ball along its path."""
PIECE_PENALTY = 25.0
"""One more parabola must lower the chi-squared by this much."""
MAX_PIECE_TICKS = 45.0
"""Drag makes a longer flight depart from one parabola."""
MAX_SMOOTHING = 1.5
"""Standard deviations. Smoothing moves a sighting no further, so a poor fit does little harm."""
ACCELERATION_STD = 4.0
"""Pixels per tick squared. This prior steadies a curve with few sightings."""
MEETING_SHARE = 0.35
"""Two curves join across a gap if they pass within this share of the unseen distance, plus `MEETING_RADII`."""
MEETING_RADII = 2.0
"""Radii."""
MIN_TURN_GAIN = 8.0
"""At a real turn, two curves lower the chi-squared of the nearest sightings by this much against one curve."""
TURN_SIGHTINGS = 6
"""The sightings on each side of a turn that are used for that test."""
MIN_TURN_STDS = 2.0
"""The least change of velocity at a turn, in standard deviations of the position per tick."""
TURN_COSINE = math.cos(math.radians(25))
"""A turn changes the direction by over 25 degrees, or else the speed by `TURN_RATIO`."""
TURN_RATIO = 2.3
"""A repeated or missing frame changes the apparent speed by a factor of 2, so this must be more."""

POSITION_COLUMNS = 9
TURN_COLUMNS = 7
AT_X, AT_Y, WIDTH, HEIGHT, VX, VY, AT_CONFIDENCE, IS_SEEN, IS_NEW = range(POSITION_COLUMNS)
"""The columns of a position, in the frame's own pixels. A frame with no position has the width 0."""
WHEN = 0
"""The first column of a turn, in ticks. Then come its x and y, and its velocities before and after."""


@kernel
def smooth_path(
    links: np.ndarray, frames: np.ndarray, ticks: np.ndarray, linears: np.ndarray, shifts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit curves to a path.

    Args:
        links: The path, as rows from `Chains.best_since`.
        frames: The index of each link's frame.
        ticks: The time of each frame.
        linears: With `shifts`, each frame's `Similarity` from the stabilised scene to that frame.
        shifts: See `linears`.

    Returns:
        A row of position columns for each frame, and a row for each turn.
    """
    positions = np.zeros((len(ticks), POSITION_COLUMNS))
    turns = np.empty((len(links), TURN_COLUMNS))
    path = np.empty((len(links), 3))
    for at, frame in enumerate(frames):
        point = (complex(links[at, X], links[at, Y]) - shifts[frame]) / linears[frame]
        path[at, 0] = links[at, TICK]
        path[at, 1] = point.real
        path[at, 2] = point.imag
    stds = _position_stds(links, path)
    cuts = _cuts(links, path, stds)
    count = 0
    before = Parabola(0.0, 0j, 0j, 0j)
    for piece in range(len(cuts) - 1):
        first = cuts[piece]
        end = cuts[piece + 1]
        curve = _fit(path[first:end], stds[first:end])
        _fill_along(positions, curve, links[first:end], path[first:end], stds[first:end], frames[first:end], ticks)
        is_joined = first > 0 and not links[first, IS_START]
        if is_joined:
            pair = slice(first - 1, first + 1)
            when, is_joined = _bridge(positions, before, curve, path[pair], frames[pair], ticks)
            near = slice(max(first - TURN_SIGHTINGS, cuts[piece - 1]), min(first + TURN_SIGHTINGS, end))
            old, new = _turn(path[near], stds[near], first - near.start, when)
            if is_joined and old != new:
                frame = frames[first - 1]
                while frame < frames[first] and ticks[frame + 1] - when < when - ticks[frame]:
                    frame += 1
                point = linears[frame] * (position_at(before, when) + position_at(curve, when)) / 2 + shifts[frame]
                old = linears[frame] * old
                new = linears[frame] * new
                for column, value in enumerate((when, point.real, point.imag, old.real, old.imag, new.real, new.imag)):
                    turns[count, column] = value
                count += 1
        positions[frames[first], IS_NEW] = not is_joined
        before = curve
    for frame, position in enumerate(positions):
        point = linears[frame] * complex(position[AT_X], position[AT_Y]) + shifts[frame]
        _put(position, point, linears[frame] * complex(position[VX], position[VY]))
    return positions, turns[:count]


@kernel
def _position_stds(links: np.ndarray, path: np.ndarray) -> np.ndarray:
    stds = np.empty(len(links))
    for at, link in enumerate(links):
        speed = math.inf
        for other in at - 1, at + 1:
            if 0 <= other < len(links) and not links[max(at, other), IS_START]:
                distance = math.hypot(path[other, 1] - path[at, 1], path[other, 2] - path[at, 2])
                speed = min(speed, distance / abs(path[other, 0] - path[at, 0]))
        own = (
            BASE_STD
            + RADIUS_STD_SHARE * (link[W] + link[H]) / 4
            + STREAK_STD_SHARE * math.hypot(link[STREAK_X], link[STREAK_Y])
        )
        stds[at] = math.hypot(own, TIME_STD * speed if speed < math.inf else 0.0)
    return stds


@kernel
def _cuts(links: np.ndarray, path: np.ndarray, stds: np.ndarray) -> list[int]:
    cuts = [0]
    first = 0
    for end in range(1, len(links) + 1):
        if end == len(links) or links[end, IS_START]:
            for cut in cut_into_parabolas(
                path[first:end].copy(), stds[first:end] ** -2, PIECE_PENALTY, MAX_PIECE_TICKS
            )[1:]:
                cuts.append(first + cut)
            first = end
    return cuts


@kernel
def _fit(path: np.ndarray, stds: np.ndarray) -> Parabola:
    return fit_parabola(path, stds**-2, ACCELERATION_STD)


@kernel
def _fill_along(
    positions: np.ndarray,
    curve: Parabola,
    links: np.ndarray,
    path: np.ndarray,
    stds: np.ndarray,
    frames: np.ndarray,
    ticks: np.ndarray,
) -> None:
    """Fill in the frames from a curve's first sighting to its last."""
    for at, frame in enumerate(frames):
        position = positions[frame]
        seen = complex(path[at, 1], path[at, 2])
        moved = position_at(curve, ticks[frame]) - seen
        moved *= min(MAX_SMOOTHING * stds[at] / max(abs(moved), 1e-9), 1.0)
        _put(position, seen + moved, velocity_at(curve, ticks[frame]))
        near = links[max(at - 1, 0) : at + 2]
        position[WIDTH] = sum(near[:, W]) / len(near)
        position[HEIGHT] = sum(near[:, H]) / len(near)
        position[AT_CONFIDENCE] = links[at, CONFIDENCE]
        position[IS_SEEN] = 1
        for between in range(frames[at - 1] + 1 if at else frame, frame):
            _put(positions[between], position_at(curve, ticks[between]), velocity_at(curve, ticks[between]))
            positions[between, WIDTH] = position[WIDTH]
            positions[between, HEIGHT] = position[HEIGHT]


@kernel
def _bridge(
    positions: np.ndarray, before: Parabola, after: Parabola, ends: np.ndarray, frames: np.ndarray, ticks: np.ndarray
) -> tuple[float, bool]:
    """The time at which two curves come closest, and whether they meet. If so, the frames of the gap are filled in."""
    when = ends[0, 0]
    nearest = math.inf
    steps = 8 * (frames[1] - frames[0])
    for step in range(steps + 1):
        tick = ends[0, 0] + (ends[1, 0] - ends[0, 0]) * step / steps
        if abs(position_at(after, tick) - position_at(before, tick)) < nearest:
            when = tick
            nearest = abs(position_at(after, tick) - position_at(before, tick))
    corner = (position_at(before, when) + position_at(after, when)) / 2
    last = positions[frames[0]]
    distance = abs(corner - complex(ends[0, 1], ends[0, 2])) + abs(corner - complex(ends[1, 1], ends[1, 2]))
    share = MEETING_SHARE if frames[1] - frames[0] > 3 else 1.0
    if nearest > share * distance + MEETING_RADII * (last[WIDTH] + last[HEIGHT]) / 4:
        return when, False
    for frame in range(frames[0] + 1, frames[1]):
        tick = ticks[frame]
        curve, end = (before, ends[0, 0]) if tick <= when else (after, ends[1, 0])
        point = position_at(curve, tick) + (corner - position_at(curve, when)) * (tick - end) / (when - end)
        _put(positions[frame], point, velocity_at(curve, tick))
        positions[frame, WIDTH] = last[WIDTH]
        positions[frame, HEIGHT] = last[HEIGHT]
    return when, True


@kernel
def _turn(path: np.ndarray, stds: np.ndarray, first: int, when: float) -> tuple[complex, complex]:
    """The velocities before and after a cut. Both are zero if the cut only follows a gradual bend, as from drag."""
    if min(first, len(path) - first) < 2:
        return 0j, 0j
    before = _fit(path[:first], stds[:first])
    after = _fit(path[first:], stds[first:])
    whole = _fit(path, stds)
    gain = 0.0
    old = velocity_at(before, when)
    new = velocity_at(after, when)
    for at in range(len(path)):
        tick = path[at, 0]
        seen = complex(path[at, 1], path[at, 2])
        own = position_at(before if at < first else after, tick)
        gain += (abs(position_at(whole, tick) - seen) ** 2 - abs(own - seen) ** 2) / stds[at] ** 2
    slower = min(abs(old), abs(new))
    faster = max(abs(old), abs(new))
    is_sharp = (new * old.conjugate()).real < TURN_COSINE * slower * faster or faster > TURN_RATIO * slower
    is_turn = gain > MIN_TURN_GAIN and is_sharp and abs(new - old) > MIN_TURN_STDS * min(stds)
    return (old, new) if is_turn else (0j, 0j)


@kernel
def _put(position: np.ndarray, point: complex, velocity: complex) -> None:
    position[AT_X] = point.real
    position[AT_Y] = point.imag
    position[VX] = velocity.real
    position[VY] = velocity.imag
