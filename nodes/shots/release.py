"""Where a flight left the hands, and whether it set off as a shot does: lifted, and thrown high."""

import itertools
from typing import NamedTuple

import numpy as np

from nodes.shots.flight import ShotFlight
from nodes.shots.past import Fix, sightings, table_of
from nodes.shots.search import FAINT_SIGMA_SCALE
from nodes.shots.trail import Trail
from nodes.vision.lens import radii_between

PUSH_SECONDS = 0.25
"""The real time of the final push."""
MOTION_SECONDS = 1.0
"""The real time of a shot's whole motion."""
STEADY_RADII = 2.5
"""The push is taken to be constant up to this far from the arc."""
PUSH = 3.0
"""The acceleration that the hands add, as a multiple of gravity."""
PUSH_STD = 2.5
"""Its standard deviation."""
DROP = 2.5
"""Radii. A ball that drops this far within `DROP_SECONDS` and flies up within `BOUNCE_SECONDS` has bounced. A shooter's
dip is slower.
"""
DROP_SECONDS = 0.16
BOUNCE_SECONDS = 0.25


class Release(NamedTuple):
    time: float
    time_std: float | None
    """In the clip's seconds. It is `None` if the ball was already in flight when it was first seen."""
    lift: float
    """How many radii the ball was raised before it."""
    is_bounce: bool


def find_release(flight: ShotFlight) -> Release:
    """Find when the ball left the hands, and refit the flight's arc to what follows."""
    playback = flight.playback
    first = flight.fixes[0]
    trail = Trail(flight, backwards=True)
    for moment in itertools.takewhile(
        lambda moment: (first.time - moment.time) * playback <= PUSH_SECONDS, flight.past.before(first.time)
    ):
        trail.follow(moment)
    held = list(trail.fixes[::-1]) or _tracked_before(flight, first, PUSH_SECONDS)[::-1]
    time = first.time
    time_std = None
    for margin in (0.08, 0.0, 0.0):
        free = [fix for fix in flight.fixes if (fix.time - time) * playback >= margin]
        flight.refit(free if len(free) >= 5 else flight.fixes[-5:], 3)
        if held:
            time, time_std = _parting(flight, held)
    start = flight.arc.circle(time)
    motion = _tracked_before(flight, held[0] if held else first, MOTION_SECONDS)[::-1] + held
    earlier = [fix for fix in held + flight.fixes if 0.05 <= (time - fix.time) * playback <= 0.2]
    came_down = bool(earlier) and np.median([start[1] - fix.circle[1] for fix in earlier]) > -0.3 * start[2]
    lift = max((fix.circle[1] - start[1] for fix in motion), default=0.0) / start[2]
    return Release(time, time_std, max(float(lift), 0.0), bool(came_down) or _turns_sharply(flight, motion, time))


def is_bounce(flight: ShotFlight) -> bool:
    """Whether the tracker's sightings alone show that it began with one. This spares most flights all further work."""
    first = flight.fixes[0]
    return _turns_sharply(flight, _tracked_before(flight, first, 2 * BOUNCE_SECONDS)[::-1], first.time)


def _turns_sharply(flight: ShotFlight, motion: list[Fix], start: float) -> bool:
    """Whether the ball came down steadily and fast to a point of the arc, shortly before `start`."""
    fixes = [
        fix
        for fix in motion + flight.fixes
        if -2 * BOUNCE_SECONDS <= (fix.time - start) * flight.playback <= 0.1 and fix.sigma_scale != FAINT_SIGMA_SCALE
    ]
    bottom = max(fixes, key=lambda fix: fix.circle[1], default=None)
    if not bottom or (start - bottom.time) * flight.playback > BOUNCE_SECONDS:
        return False
    falling = [fix.circle[1] for fix in fixes if 0 <= (bottom.time - fix.time) * flight.playback <= DROP_SECONDS]
    steps = np.diff(falling) / bottom.circle[2]
    is_on_arc = radii_between(bottom.circle, flight.arc.circle(bottom.time)) < 2 * STEADY_RADII
    return bool(is_on_arc and len(steps) > 1 and steps.sum() > DROP and steps.max() < 0.85 * steps.sum())


def _parting(flight: ShotFlight, held: list[Fix]) -> tuple[float, float]:
    """The time at which a steady push best joins the arc, and its standard error."""
    arc = flight.arc
    playback = flight.playback
    first = flight.fixes[0].time
    times, circles, sigma_scales = table_of(held + [fix for fix in flight.fixes if (fix.time - first) * playback < 0.2])
    expected = arc.circles(times)
    offsets = (circles - expected)[:, :2] / expected[:, 2:]
    far = np.flatnonzero(np.hypot(*offsets.T)[: len(held) - 1] > STEADY_RADII)
    times, offsets, sigma_scales = (each[far[-1] if len(far) else 0 :] for each in (times, offsets, sigma_scales))
    candidates = np.linspace(times[0], min(first + 0.12 / playback, times[-1]), 60)[1:]
    # Looking back from the release, a steady push parts from the arc with the square of the time.
    shapes = arc.gravity * np.maximum(candidates[:, None] - times, 0) ** 2 / 2
    velocity = np.diff(arc.circles(times[[0, -1]]), axis=0)[0, :2] / expected[0, 2] / np.ptp(times)
    prior_push = PUSH * velocity / np.hypot(*velocity) - (0, 1)
    errors = np.hypot(
        np.hypot(arc.noise + 0.02, arc.jitter * np.hypot(*velocity)) * sigma_scales, 0.1 * np.hypot(*offsets.T)
    )
    precision = ((shapes / errors) ** 2).sum(axis=1, keepdims=True) + PUSH_STD**-2
    pushes = ((shapes / errors**2) @ offsets + prior_push / PUSH_STD**2) / precision
    squares = ((offsets - shapes[..., None] * pushes[:, None]) ** 2).sum(axis=2) / errors**2
    costs = (9 * np.log1p(squares / 9)).sum(axis=1) * min(1.0, 12 / len(times))
    costs += ((pushes - prior_push) ** 2).sum(axis=1) / PUSH_STD**2
    posterior = np.exp((costs.min() - costs) / 2)
    time = float(np.average(candidates, weights=posterior))
    return time, float(np.hypot(np.average((candidates - time) ** 2, weights=posterior) ** 0.5, 0.008 / playback))


def _tracked_before(flight: ShotFlight, last: Fix, seconds: float) -> list[Fix]:
    """The tracker's sightings that lead up to a fix at a speed that hands can have, the latest first."""
    fixes = [last]
    for moment in flight.past.before(last.time):
        if (last.time - moment.time) * flight.playback > seconds:
            break
        reach = min(2 + 70 * (fixes[-1].time - moment.time) * flight.playback, 10)
        near = [circle for circle in sightings(moment, flight.pose) if radii_between(circle, fixes[-1].circle) < reach]
        fixes += [Fix(moment, circle) for circle in near[:1]]
    return fixes[1:]
