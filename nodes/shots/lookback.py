"""Looking back from the hoop to where the ball was thrown.

No arc is fitted, so this also works for a lay-up, through a ramp of slow motion, and across a swing of the camera.
"""

import math

import numpy as np

from engine.kit.picture import Picture
from nodes.detect.court import ball_near
from nodes.shots.attempt import ShotPath
from nodes.shots.past import Fix, Moment, Past, sightings, table_of
from nodes.shots.visit import Visit
from nodes.vision.lens import radii_between, reproject

MAX_SPEED = 90.0
"""Radii per real second. A ball is thrown no faster."""
MAX_STEP = 12.0
"""Radii. After a gap in its sightings, a ball that is further away is taken for another."""
MAX_GAP_SECONDS = 0.5
"""The real time for which the ball may have gone unseen within the picture."""
MAX_SECONDS = 2.5
"""The real time that a throw may take to reach the hoop."""
EDGE_RADII = 4.0
"""A ball that is first or last seen this near to the picture's edge was beyond it."""
TYPICAL_RELEASE = 6.0
"""Radii. A ball usually leaves the hands this far below the ring."""
MIN_RISE = 1.0
"""Radii. Seen backwards, a ball that has sunk this far and then rises as far again was in the hands at its lowest."""
TRACING_REACH = 2.5
"""Radii. The ball is expected this near to where its later sightings lead."""
MAX_TRACING_MISSES = 5
"""Pictures in a row without the ball, after which tracing ends."""
MIN_BRIDGED_STEPS = 4
"""A gap in a drawn path that lasts this many of its usual steps is bridged by a curve."""


def trace_back(visit: Visit, past: Past, playback: float) -> None:
    """Follow a visit's ball back through the kept pictures with the court network, and add it to their moments.

    The tracker may have been following another ball, or this one may not have its colour.
    """
    later, last = (Fix(each.moment, each.circle) for each in (visit.sightings[2], visit.sightings[0]))
    pose = last.moment.pose
    later = later._replace(circle=reproject(later.circle, later.moment.pose, pose))
    misses = 0
    for moment in reversed(past.pictured):
        if moment.time >= last.time:
            continue
        if misses == MAX_TRACING_MISSES or (visit.sightings[0].moment.time - moment.time) * playback > MAX_SECONDS:
            return
        step = (last.circle - later.circle) * (1, 1, 0) * (last.time - moment.time) / (later.time - last.time)
        expected = reproject(last.circle + step, pose, moment.pose)
        reach = TRACING_REACH + math.hypot(*step[:2]) / last.circle[2] / 2
        found = next((each for each in moment.balls.values() if radii_between(each, expected) < reach), None)
        if found is None and (found := _found_near(expected, reach, moment, past)) is not None:
            moment.balls[-visit.number] = found
        misses = misses + 1 if found is None else 0
        if found is not None and radii_between(found, reproject(last.circle, pose, moment.pose)) > 0.2:
            later = last
            last = Fix(moment, reproject(found, moment.pose, pose))


def _found_near(expected: np.ndarray, reach: float, moment: Moment, past: Past) -> np.ndarray | None:
    """The circle of the ball that the network sees within `reach` radii of the expected one."""
    assert moment.picture is not None
    ball = ball_near(Picture(moment.picture), past.lens.pixels(expected).tolist(), reach)
    return past.refined(moment.picture, np.array([ball.x, ball.y, ball.width / 2])) if ball else None


def look_back(visit: Visit, past: Past, playback: float) -> list[Fix]:
    """The ball's path from its likely release, or its first sighting, until it reached the ring.

    The circles are in the pose of that last moment.
    """
    arrival = visit.arrival.moment
    pose = arrival.pose
    near_hoop = [each for each in visit.sightings if each.moment.time <= arrival.time]
    path = [Fix(each.moment, reproject(each.circle, each.moment.pose, pose)) for each in reversed(near_hoop)]
    for moment in past.before(path[-1].time):
        last = path[-1]
        gap = (last.time - moment.time) * playback
        was_outside = _is_at_edge(last, pose, past)
        if gap > (MAX_SECONDS if was_outside else MAX_GAP_SECONDS):
            break
        fixes = [Fix(moment, circle) for circle in sightings(moment, pose)]
        reach = min(2 + MAX_SPEED * gap, MAX_STEP)
        if was_outside and gap > MAX_GAP_SECONDS:
            path += [fix for fix in fixes if _is_at_edge(fix, pose, past)][:1]
        else:
            path += [fix for fix in fixes if radii_between(fix.circle, last.circle) < reach][:1]
    return path[: _release_index(path, visit.hoop.ring.seen_from(pose)) + 1][::-1]


def drawn_path(path: list[Fix]) -> ShotPath:
    """The result of `look_back` for drawing. Where the ball went unseen, a parabola joins the sightings around."""
    times, circles, _ = table_of(path)
    steps = np.diff(times)
    usual_step = np.median(steps) if len(steps) else 0.0
    all_times = [times]
    all_circles = [circles]
    for gap in np.flatnonzero(steps > MIN_BRIDGED_STEPS * usual_step):
        around = slice(max(gap - 2, 0), gap + 4)
        bridge = np.arange(usual_step, steps[gap], usual_step)
        parabola = np.polynomial.polynomial.polyfit(times[around] - times[gap], circles[around], 2)
        all_times.append(times[gap] + bridge)
        all_circles.append(np.polynomial.polynomial.polyval(bridge, parabola).T)
    times = np.concatenate(all_times)
    order = times.argsort()
    return ShotPath(times[order], np.concatenate(all_circles)[order], path[-1].moment.pose)


def _is_at_edge(fix: Fix, pose: np.ndarray, past: Past) -> bool:
    return past.lens.margin(reproject(fix.circle, pose, fix.moment.pose)) < EDGE_RADII


def _release_index(path: list[Fix], ring: np.ndarray) -> int:
    """On a path that runs backwards in time: where the ball is as low as a release, or stops sinking."""
    highest = 0
    lowest = 0
    for index, fix in enumerate(path):
        _, down, radius = fix.circle.tolist()
        has_sunk = path[lowest].circle[1] - path[highest].circle[1] > MIN_RISE * radius
        if has_sunk and path[lowest].circle[1] - down > MIN_RISE * radius:
            return lowest
        if down - ring[1] > TYPICAL_RELEASE * radius:
            return index
        if down < path[highest].circle[1]:
            highest = lowest = index
        elif down > path[lowest].circle[1]:
            lowest = index
    return len(path) - 1
