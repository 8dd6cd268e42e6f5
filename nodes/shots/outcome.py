"""Made or missed, from the way a flight ended.

A ring and a board are hard: the ball leaves them with speed, and then falls freely. A net is soft: it takes the ball's
speed without a rebound, holds it up, and lets it drop nearly straight. Lengths are in the ball's radii, of which a ring
is 3.8 across and a net about 3.5 deep, and speeds in radii per second, of which 8.4 are a metre.
"""

import math
from enum import Enum
from typing import NamedTuple

import numpy as np

from nodes.messages import Verdict
from nodes.shots.ending import Ending, Ring

RING_RADIUS = 1.9
SEEN_DEPTH = 1.0
"""A flight that goes in is seen to end about this far below the ring."""
MIN_DROP = 6.0
"""A ball that was followed this far down has left the hoop."""
MIN_SIDEWAYS = 6.0
"""So has one that was followed this far aside."""
REBOUND = 0.45
"""A ball that rises this much after the flight has hit something hard."""
GLANCE = 3.2
"""So has one that moves this far aside."""
NET_DRIFT = 15.0
"""The most sideways speed with which a ball leaves a net."""
RING_DRIFT = 20.0
"""The least sideways speed with which it leaves a ring."""
HELD = 0.05
"""Seconds. A net delays a ball that drops into it from the ring by at least this much."""
UNHELD = 0.03
"""Seconds. With a smaller delay, nothing held the ball."""
LODGED_SECONDS = 0.4
"""A ball that lies still this long, within `LODGED_REACH` of the flight's end, is lodged in the net."""
LODGED_REACH = 4.0
CLEAN = 0.6
"""Ring radii. A ball within this of the middle can pass without touching."""
INSIDE = 1.1
"""Ring radii. A ball within this can still go in."""
LEARNED_RING_ERROR = 1.2
"""The error in the position of a ring that was inferred from other shots."""


class Kind(Enum):
    """What the ball did, with the outcome that this alone gives."""

    THROUGH = "made", "the net slowed it"
    LODGED = "made", "it stayed in the net"
    REBOUNDED = "missed", "it came off the ring or the board"
    UNTOUCHED = "unknown", "nothing touched it: an air ball, or a hoop with no net"
    DROPPED = "unknown", "it fell freely by the ring: outside it, or through one with no net"
    UNCLEAR = "unknown", "the net or the ring may have turned it"
    CARRIED = "unknown", "it was caught"
    UNSEEN = "unknown", "its end is not in view"

    @property
    def is_made(self) -> bool:
        return self.value[0] == "made"

    @property
    def is_decided(self) -> bool:
        return self.value[0] != "unknown"

    @property
    def is_at_hoop(self) -> bool:
        return self.is_decided or self in (Kind.DROPPED, Kind.UNCLEAR)


class Outcome(NamedTuple):
    verdict: Verdict
    reason: str


def kind_of(ending: Ending, is_low: bool) -> Kind:
    """A flight `is_low` if it ended well below where it began, where no hoop is."""
    after = ending.after
    is_after = ending.times >= 0
    times = ending.times[is_after]
    across, down = after[-1]
    if is_low or (down > MIN_DROP and _stayed_on_course(ending)):
        return Kind.UNTOUCHED
    if len(after) < 3:
        return Kind.UNSEEN
    if down > MIN_DROP:
        return _kind_of_drop(ending)
    if np.hypot(*after.T).max() < LODGED_REACH:
        lying = after[times > ending.watched - LODGED_SECONDS]
        is_lodged = ending.watched > 1.5 * LODGED_SECONDS and len(lying) >= 3 and np.ptp(lying, axis=0).max() < 2
        return Kind.LODGED if is_lodged else Kind.UNSEEN
    if _flies_freely(ending):
        return Kind.REBOUNDED if abs(across) > MIN_SIDEWAYS and not _stayed_on_course(ending) else Kind.UNSEEN
    return Kind.CARRIED if times[-1] > LODGED_SECONDS else Kind.UNSEEN


def outcome_of(ending: Ending, kind: Kind, ring: Ring | None, has_net: bool) -> Outcome:
    """`has_net` says that a net was seen to slow other shots."""
    alone = Outcome(*kind.value)
    if ring is None or (ring.is_learned and kind.is_decided):
        return alone
    middle, level, radius = ending.place_of(ring)
    if kind is Kind.LODGED:
        across, down = ending.after[-1] - (middle, level)
        is_in_net = abs(across) < 1.5 * radius and -0.5 < down / radius < 3
        return alone if is_in_net else Outcome("unknown", "it stopped away from the net")
    crossing = ending.crossing(level)
    if crossing is None:
        if ending.points[:, 1].min() > level and kind is not Kind.UNSEEN:
            return Outcome("missed", "it stayed below the ring")
        return alone if kind is Kind.REBOUNDED else Outcome(*Kind.UNSEEN.value)
    aside = max(abs(crossing[1] - middle) - LEARNED_RING_ERROR * ring.is_learned, 0) / radius
    fell_freely = kind in (Kind.UNTOUCHED, Kind.REBOUNDED, Kind.DROPPED)
    if aside > (CLEAN if fell_freely else INSIDE):
        return alone if kind is Kind.REBOUNDED else Outcome("missed", "it came down outside the ring")
    if kind is Kind.UNCLEAR and aside <= CLEAN and not ring.is_learned:
        return Outcome("made", "it was slowed inside the ring")
    if fell_freely and has_net and ending.jitter < UNHELD / 2:
        return Outcome("missed", "it fell in front of the net or behind it")
    return Outcome("unknown", "it fell freely: past the ring, or through one with no net") if fell_freely else alone


def ring_of(ending: Ending) -> Ring:
    """Where the ring is, going by a shot that went in."""
    top = max(float(ending.after[:, 1].min()), -3.0)
    in_net = ending.after[ending.after[:, 1] < 4]
    return ending.ring_at(float(np.median(in_net[:, 0])), (top - SEEN_DEPTH) * (top > -REBOUND), RING_RADIUS)


def _stayed_on_course(ending: Ending) -> bool:
    residual = (ending.points - ending.onward)[-1]
    heading = ending.onward[-1] - ending.onward[-3]
    travel = np.hypot(*ending.onward[-1])
    x, y = heading / (np.hypot(*heading) + 1e-9)
    late = 2 * ending.jitter * travel / max(ending.times[-1], 1e-6)
    return bool(abs(residual @ (y, -x)) < 0.4 + 0.05 * travel and abs(residual @ (x, y)) < 0.6 + 0.08 * travel + late)


def _flies_freely(ending: Ending) -> bool:
    """Whether gravity alone explains the last of the way."""
    last = ending.times > max(ending.times[-1] - 0.35, 0)
    times = ending.times[last]
    points = ending.points[last]
    if len(times) < 3:
        return False
    straightened = points - np.outer(times**2 / 2, (0, ending.gravity))
    start, velocity = np.polynomial.polynomial.polyfit(times, straightened, 1)
    residuals = np.hypot(*(straightened - start - np.outer(times, velocity)).T)
    return bool(np.median(residuals) < 0.2 + ending.jitter * np.hypot(*(points[-1] - points[0])) / np.ptp(times))


def _kind_of_drop(ending: Ending) -> Kind:
    after = ending.after
    times = ending.times[ending.times >= 0]
    bottom = after[-1, 1]
    end = times[-1]
    lower = ending.crossing(bottom - 4)
    if not lower or (end - lower[0]) ** 2 * ending.gravity > 8:
        return Kind.CARRIED  # Slower than a fall from rest.
    drift = abs(after[-1, 0] - lower[1]) / (end - lower[0])
    level = ending.crossing(2.5)
    if level and abs(level[1]) > 2.5 * RING_RADIUS:
        return Kind.REBOUNDED
    top = _last_top(after[:, 1])
    glance = np.abs(after[after[:, 1] < 2.5, 0]).max()
    if top is None and glance < GLANCE:
        return Kind.THROUGH if drift < NET_DRIFT else Kind.REBOUNDED if drift > RING_DRIFT else Kind.UNCLEAR
    # It met the ring or the board. From the top of its last rebound it fell freely, unless the net took it.
    is_aside = top is not None and glance > 0.85 * GLANCE
    is_plain = is_aside or after[:, 1].min() < -2 * REBOUND
    top = top or 0.0
    start = ending.crossing(top + 1.5)
    free = math.sqrt(2 / ending.gravity) * (math.sqrt(bottom - top) - math.sqrt(1.5))
    held = end - start[0] - 1.05 * free if start else 0.0
    if held > HELD + ending.jitter and drift < NET_DRIFT:
        return Kind.THROUGH
    if drift > RING_DRIFT:
        return Kind.REBOUNDED
    return Kind.UNCLEAR if held >= UNHELD or not is_plain else Kind.REBOUNDED if is_aside else Kind.DROPPED


def _last_top(heights: np.ndarray) -> float | None:
    """Among places measured downwards, the highest of the last rebound, if there was one."""
    highest = np.minimum.accumulate(heights[::-1])
    # The further down, the more likely a small rebound is only the net's swing.
    before = np.flatnonzero(heights[::-1] - highest > REBOUND + 0.7 * np.maximum(highest, 0))
    return float(highest[before[0]]) if len(before) else None
