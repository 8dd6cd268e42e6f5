"""From a path's sightings to where the target was at any moment: parabolas, which meet at hits and bounces."""

import math

import numpy as np

from engine.kit.compiled import kernel
from nodes.track.chains import IS_START, TICK
from nodes.track.rivals import CONFIDENCE, STREAK_X, STREAK_Y, H, W, X, Y
from nodes.vision.parabolas import Parabola, cut_into_parabolas, fit_parabola, position_at, velocity_at

# The error of a sighting: in pixels, as shares of its radius and its streak, and in ticks.
ERROR = 0.5
RADIUS_ERROR = 0.05
STREAK_ERROR = 0.1
JITTER = 0.1
PRICE = 25.0
LONGEST = 45.0
"""What one more parabola must gain, in squared standard deviations, and the most ticks that one lasts."""
# In errors: how far smoothing may move a sighting.
MAX_SMOOTHING = 1.5
# In pixels per tick squared. It steadies a curve of few sightings.
DEFAULT_PULL = 4.0
# Across a gap, two curves must meet: within this share of the way that the target went unseen, and so many radii.
MEETING_SHARE = 0.35
MEETING_RADII = 2.0
# A turn explains this much of the nearest sightings, and changes the velocity by so many errors a tick.
TURN_GAIN = 8.0
NEAR = 6
TURN_ERRORS = 2.0
# It changes the direction, or else the speed by more than a repeated or missing frame would.
TURN_COSINE = math.cos(math.radians(25))
TURN_RATIO = 2.3

PLACE_COLUMNS = 9
TURN_COLUMNS = 7
AT_X, AT_Y, WIDTH, HEIGHT, VX, VY, SURENESS, IS_SEEN, IS_NEW = range(PLACE_COLUMNS)
"""Of a place, in the frame's own pixels and ticks. Where there is none, the width is 0."""
WHEN = 0
"""Of a turn. Its place follows, and then its velocities before and after."""


@kernel
def follow(
    links: np.ndarray, ticks: np.ndarray, turns: np.ndarray, shifts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The places at these frames' ticks, and the turns between them. Every link must be of one of the frames.

    In a frame, the scene's point z, as a complex number, is at `turn * z + shift`.
    """
    places = np.zeros((len(ticks), PLACE_COLUMNS))
    corners = np.empty((len(links), TURN_COLUMNS))
    frames = np.searchsorted(ticks, links[:, TICK].copy())
    path = np.empty((len(links), 3))
    for at, frame in enumerate(frames):
        point = (complex(links[at, X], links[at, Y]) - shifts[frame]) / turns[frame]
        path[at, 0] = links[at, TICK]
        path[at, 1] = point.real
        path[at, 2] = point.imag
    errors = _errors(links, path)
    cuts = _cuts(links, path, errors)
    count = 0
    before = Parabola(0.0, 0j, 0j, 0j)
    for piece in range(len(cuts) - 1):
        first = cuts[piece]
        end = cuts[piece + 1]
        curve = _fit(path[first:end], errors[first:end])
        _along(places, curve, links[first:end], path[first:end], errors[first:end], frames[first:end], ticks)
        is_joined = first > 0 and not links[first, IS_START]
        if is_joined:
            pair = slice(first - 1, first + 1)
            when, is_joined = _bridge(places, before, curve, path[pair], frames[pair], ticks)
            near = slice(max(first - NEAR, cuts[piece - 1]), min(first + NEAR, end))
            old, new = _turn(path[near], errors[near], first - near.start, when)
            if is_joined and old != new:
                frame = frames[first - 1] + np.abs(ticks[frames[first - 1] : frames[first] + 1] - when).argmin()
                point = turns[frame] * (position_at(before, when) + position_at(curve, when)) / 2 + shifts[frame]
                old = turns[frame] * old
                new = turns[frame] * new
                corners[count] = np.array([when, point.real, point.imag, old.real, old.imag, new.real, new.imag])
                count += 1
        places[frames[first], IS_NEW] = not is_joined
        before = curve
    for frame, place in enumerate(places):
        point = turns[frame] * complex(place[AT_X], place[AT_Y]) + shifts[frame]
        _put(place, point, turns[frame] * complex(place[VX], place[VY]))
    return places, corners[:count]


@kernel
def _errors(links: np.ndarray, path: np.ndarray) -> np.ndarray:
    errors = np.empty(len(links))
    for at, link in enumerate(links):
        speed = math.inf
        for other in at - 1, at + 1:
            if 0 <= other < len(links) and not links[max(at, other), IS_START]:
                way = math.hypot(path[other, 1] - path[at, 1], path[other, 2] - path[at, 2])
                speed = min(speed, way / abs(path[other, 0] - path[at, 0]))
        own = ERROR + RADIUS_ERROR * (link[W] + link[H]) / 4 + STREAK_ERROR * math.hypot(link[STREAK_X], link[STREAK_Y])
        errors[at] = math.hypot(own, JITTER * speed if speed < math.inf else 0.0)
    return errors


@kernel
def _cuts(links: np.ndarray, path: np.ndarray, errors: np.ndarray) -> list[int]:
    cuts = [0]
    first = 0
    for end in range(1, len(links) + 1):
        if end == len(links) or links[end, IS_START]:
            for cut in cut_into_parabolas(path[first:end].copy(), errors[first:end] ** -2, PRICE, LONGEST)[1:]:
                cuts.append(first + cut)
            first = end
    return cuts


@kernel
def _fit(path: np.ndarray, errors: np.ndarray) -> Parabola:
    return fit_parabola(path, errors**-2, DEFAULT_PULL)


@kernel
def _along(
    places: np.ndarray,
    curve: Parabola,
    links: np.ndarray,
    path: np.ndarray,
    errors: np.ndarray,
    frames: np.ndarray,
    ticks: np.ndarray,
) -> None:
    """Fill in the frames from a curve's first sighting to its last."""
    for at, frame in enumerate(frames):
        place = places[frame]
        seen = complex(path[at, 1], path[at, 2])
        moved = position_at(curve, ticks[frame]) - seen
        moved *= min(MAX_SMOOTHING * errors[at] / max(abs(moved), 1e-9), 1.0)
        _put(place, seen + moved, velocity_at(curve, ticks[frame]))
        near = links[max(at - 1, 0) : at + 2]
        place[WIDTH] = near[:, W].mean()
        place[HEIGHT] = near[:, H].mean()
        place[SURENESS] = links[at, CONFIDENCE]
        place[IS_SEEN] = 1
        for between in range(frames[at - 1] + 1 if at else frame, frame):
            _put(places[between], position_at(curve, ticks[between]), velocity_at(curve, ticks[between]))
            places[between, WIDTH] = place[WIDTH]
            places[between, HEIGHT] = place[HEIGHT]


@kernel
def _bridge(
    places: np.ndarray, before: Parabola, after: Parabola, ends: np.ndarray, frames: np.ndarray, ticks: np.ndarray
) -> tuple[float, bool]:
    """When two curves come closest, and whether they meet then. If so, the frames between the `ends` are filled in."""
    when = ends[0, 0]
    nearest = math.inf
    for tick in np.linspace(ends[0, 0], ends[1, 0], 1 + 8 * (frames[1] - frames[0])):
        if abs(position_at(after, tick) - position_at(before, tick)) < nearest:
            when = tick
            nearest = abs(position_at(after, tick) - position_at(before, tick))
    corner = (position_at(before, when) + position_at(after, when)) / 2
    last = places[frames[0]]
    way = abs(corner - complex(ends[0, 1], ends[0, 2])) + abs(corner - complex(ends[1, 1], ends[1, 2]))
    share = MEETING_SHARE if frames[1] - frames[0] > 3 else 1.0
    if nearest > share * way + MEETING_RADII * (last[WIDTH] + last[HEIGHT]) / 4:
        return when, False
    for frame in range(frames[0] + 1, frames[1]):
        tick = ticks[frame]
        curve, end = (before, ends[0, 0]) if tick <= when else (after, ends[1, 0])
        point = position_at(curve, tick) + (corner - position_at(curve, when)) * (tick - end) / (when - end)
        _put(places[frame], point, velocity_at(curve, tick))
        places[frame, WIDTH] = last[WIDTH]
        places[frame, HEIGHT] = last[HEIGHT]
    return when, True


@kernel
def _turn(path: np.ndarray, errors: np.ndarray, first: int, when: float) -> tuple[complex, complex]:
    """The velocities before and after a cut, or two zeros if it only follows a bend, such as drag makes."""
    if min(first, len(path) - first) < 2:
        return 0j, 0j
    before = _fit(path[:first], errors[:first])
    after = _fit(path[first:], errors[first:])
    whole = _fit(path, errors)
    gain = 0.0
    old = velocity_at(before, when)
    new = velocity_at(after, when)
    for at in range(len(path)):
        tick = path[at, 0]
        seen = complex(path[at, 1], path[at, 2])
        own = position_at(before if at < first else after, tick)
        gain += (abs(position_at(whole, tick) - seen) ** 2 - abs(own - seen) ** 2) / errors[at] ** 2
    slower = min(abs(old), abs(new))
    faster = max(abs(old), abs(new))
    is_sharp = (new * old.conjugate()).real < TURN_COSINE * slower * faster or faster > TURN_RATIO * slower
    is_turn = gain > TURN_GAIN and is_sharp and abs(new - old) > TURN_ERRORS * errors.min()
    return (old, new) if is_turn else (0j, 0j)


@kernel
def _put(place: np.ndarray, point: complex, velocity: complex) -> None:
    place[AT_X] = point.real
    place[AT_Y] = point.imag
    place[VX] = velocity.real
    place[VY] = velocity.imag
