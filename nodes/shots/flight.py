"""One free flight. It grows from a few sightings, backwards to its start and forwards until something stops it."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from nodes.shots.arc import Arc, first_guess, fit_arc
from nodes.shots.past import Fix, Moment, Past, sightings, table_of
from nodes.shots.search import FAINT_SIGMA_SCALE, Search, colour_of
from nodes.vision.lens import radii_between, reproject

GATE = 3.5
"""Standard deviations. A sighting further from the arc is rejected."""
BASE_STD = 0.12
"""Radii. Every sighting has at least this error."""
SWERVE_ACCELERATION = 3.0
"""Radii per second squared. Spin and camera motion may add this while the ball is not seen."""
NARROW_GATE = 3.0
"""Radii. With a wider gate, a single sighting proves nothing, and the picture is not searched."""
SAME_BALL_RADII = 6.0
"""A sighting this close to the flight's end is of the same ball, even if it is off the arc."""
CUT_SIGMA_SCALE = 4.0
"""The factor on the error of a sighting that the picture's edge cuts."""
MAX_MISSES = 3
"""A flight ends only after this many frames without a fix."""
OFF_ARC_SECONDS = 0.12
"""It must also have been missed for this much real time, if the ball is seen nearby."""
HIDDEN_SECONDS = 0.3
"""The same if the ball is not seen at all."""
MAX_FALL = 9.0
"""Radii. A ball that has fallen this far below its start can no longer meet a hoop."""
REFIT_SECONDS = 0.06
"""The real time between fits of the arc."""
MAX_HALF_SECONDS = 1.8
"""The most real time from the apex to either end."""
CLEAR_SECONDS = 0.25
"""The real time in which a ball moves clear of its place, so that an older picture shows the background."""
MIN_CORE_FIXES = 7
"""The fixes that a refit from the middle of the flight needs."""


class ShotFlight:
    """`real_gravity` is in radii per real second squared, and `gravity` is the one that is expected in the
    clip's time.
    """

    def __init__(self, past: Past, fixes: list[Fix], gravity: float, real_gravity: float) -> None:
        self.past = past
        self.fixes = fixes
        self.pose = fixes[-1].moment.pose
        self._gravity = gravity
        self._real_gravity = real_gravity
        self.arc: Arc = first_guess(*table_of(fixes)[:2], gravity)
        self.refit(fixes, 5)
        self.is_over = False
        self.is_out_of_view = False
        """Whether the arc has been outside the picture since the last fix."""
        self._unconfirmed: Fix | None = None
        self._misses: list[float] = []

    @property
    def playback(self) -> float:
        """The seconds of real time in one second of the clip."""
        return math.sqrt(self.arc.gravity / self._real_gravity)

    @property
    def is_rising(self) -> bool:
        return self.fixes[-1].time < self.arc.apex_time

    @property
    def risen(self) -> float:
        """In radii, from its first fix up to its last."""
        return float((self.fixes[0].circle[1] - self.fixes[-1].circle[1]) / self.fixes[-1].circle[2])

    def ends_at(self, moment: Moment, circle: np.ndarray) -> bool:
        """Whether one of the moment's own circles is the latest fix."""
        last = self.fixes[-1]
        return last.moment is moment and radii_between(reproject(circle, moment.pose, self.pose), last.circle) < 1

    def coverage(self) -> float:
        """The share of its frames that have a fix, of those that could have one."""
        moments = (at for at in self.past.after(self.fixes[0].time) if at.time <= self.fixes[-1].time)
        return len(self.fixes) / (1 + sum(self._is_in_view(at) for at in moments if at.balls or at.picture is not None))

    def sightings(self) -> dict[Moment, np.ndarray]:
        """Each fix in its own picture."""
        return {moment: reproject(circle, self.pose, moment.pose) for moment, circle, _ in self.fixes}

    def shared_with(self, known: Mapping[Moment, np.ndarray]) -> int:
        """How many of its fixes are among these sightings."""
        return sum(radii_between(circle, known[at]) < 1 for at, circle in self.sightings().items() if at in known)

    def refit(self, fixes: list[Fix], rounds: int) -> None:
        self.arc = fit_arc(self.arc, *table_of(fixes), self._gravity, rounds)
        self._unfitted = 0.0

    def search(self, backwards: bool, background_time: float) -> Search | None:
        """A search for the ball as it looked near one end of the flight; at the very end, something may be over it."""
        fixes = self.fixes if backwards else self.fixes[::-1]
        colour = colour_of(fixes[2:] + fixes[:2], self.pose, self.past.lens)
        background = self.past.picture_near(background_time)
        return None if colour is None else Search(self.past.lens, self.pose, colour, background)

    def extend(self, moment: Moment) -> None:
        self.is_over = not self._goes_on(moment, backwards=False)

    def reach_back(self) -> None:
        """Take in the earlier frames that lie on the arc, whether or not the tracker saw the ball in them."""
        was_out_of_view = self.is_out_of_view
        self._unconfirmed = None
        self._misses = []
        for moment in self.past.before(self.fixes[0].time):
            if not self._goes_on(moment, backwards=True):
                break
        while self.fixes[0].sigma_scale == FAINT_SIGMA_SCALE and len(self.fixes) > MIN_CORE_FIXES:
            del self.fixes[0]
        self.is_out_of_view = was_out_of_view
        self._unconfirmed = None
        self._misses = []

    def settle(self) -> None:
        """Refit from the middle of the flight outwards, since hands at one end and a net at the other may have bent the
        arc.
        """
        first = self.fixes[0].time
        last = self.fixes[-1].time
        span = min(last - first, 1 / self.playback)
        later = [fix for fix in self.fixes if fix.time >= first + 0.25 * span]
        core = [fix for fix in later if fix.time <= last - 0.15 * span]
        if len(core) < MIN_CORE_FIXES or self.is_rising:
            core = later
        if len(core) >= MIN_CORE_FIXES:
            self.fixes = core
            self.refit(core, 4)
            self.reach_back()
            tail = later[len(core) :]
            while tail and (
                tail[-1].sigma_scale == FAINT_SIGMA_SCALE
                or not self._nearest(tail[-1:], tail[-1].sigma_scale * BASE_STD / 2)
            ):
                tail.pop()
            self.fixes = self.fixes + tail

    def _goes_on(self, moment: Moment, backwards: bool) -> bool:
        """Look for the ball in one more frame."""
        arc = self.arc
        end = self.fixes[0 if backwards else -1]
        top = min(max(arc.apex_time, self.fixes[0].time), self.fixes[-1].time)
        lowest = min(arc.height(self.fixes[0].time), arc.height(top) - MAX_FALL) - MAX_FALL
        if arc.height(moment.time) < lowest or abs(moment.time - top) * self.playback > MAX_HALF_SECONDS:
            return False
        is_off_arc = any(
            radii_between(circle, end.circle) < SAME_BALL_RADII and 0.7 < circle[2] / end.circle[2] < 1.4
            for circle in sightings(moment, self.pose)
        )
        if self._take(moment, backwards, may_search=not is_off_arc):
            self._misses = []
            self._unconfirmed = None
            self.is_out_of_view = False
        elif not self._is_in_view(moment):
            self._misses = [moment.time]
            self.is_out_of_view = True
        else:
            self._misses.append(moment.time)
            missed = abs(moment.time - self._misses[0]) * self.playback
            # Hidden on its way over, it may come down again. Seen near by and off the arc, it was held or struck.
            may_return = (arc.apex_time - end.time) * (moment.time - end.time) > 0 and not is_off_arc
            return (
                may_return
                or len(self._misses) < MAX_MISSES
                or missed <= (OFF_ARC_SECONDS if is_off_arc else HIDDEN_SECONDS)
            )
        return True

    def _take(self, moment: Moment, backwards: bool, may_search: bool) -> bool:
        gap = abs(moment.time - self.fixes[0 if backwards else -1].time) * self.playback
        extra_std = BASE_STD + SWERVE_ACCELERATION * gap**2
        covariance = self.arc.innovation_covariance(moment.time)
        gate = GATE * math.sqrt(covariance.trace() / 2 + extra_std**2)
        tracked = [
            Fix(
                moment,
                reproject(circle, moment.pose, self.pose),
                1.0 if self.past.lens.margin(circle) > 1 else CUT_SIGMA_SCALE,
            )
            for circle in moment.balls.values()
        ]
        fix = self._nearest(tracked, extra_std, covariance)
        if not fix and may_search and gate < NARROW_GATE and moment.picture is not None:
            search = self.search(backwards, moment.time + (1 if backwards else -1) * CLEAR_SECONDS / self.playback)
            if search and (found := search.find(moment, self.arc.circle(moment.time), gate + 1)):
                fix = self._nearest([found], math.hypot(extra_std, BASE_STD * found.sigma_scale / 2), covariance)
        if not fix:
            return False
        taken = [fix]
        if gate >= NARROW_GATE and self._misses:
            unconfirmed = self._unconfirmed
            self._unconfirmed = fix
            if not (unconfirmed and self._moves_with_arc(unconfirmed, fix)):
                return False
            taken = [unconfirmed, fix]
        self.fixes = taken[::-1] + self.fixes if backwards else self.fixes + taken
        self._unfitted += gap
        if self._unfitted >= REFIT_SECONDS or gate > 1:
            self.refit(self.fixes, 1 if gate < NARROW_GATE else 4)
        return True

    def _nearest(self, fixes: Iterable[Fix], extra_std: float, covariance: np.ndarray | None = None) -> Fix | None:
        """The fix that is nearest to the arc by Mahalanobis distance, among those within the gate and of the right
        size.
        """
        best = None
        min_mahalanobis_sq = GATE**2
        for fix in fixes:
            u, v, radius = self.arc.circle(fix.time).tolist()
            (xx, xy), (_, yy) = (
                self.arc.innovation_covariance(fix.time) if covariance is None else covariance
            ).tolist()
            x = (fix.circle[0] - u) / radius
            y = (fix.circle[1] - v) / radius
            xx += extra_std**2
            yy += extra_std**2
            mahalanobis_sq = (x * x * yy - 2 * x * y * xy + y * y * xx) / (xx * yy - xy * xy)
            if 0.6 < fix.circle[2] / radius < 1.6 and mahalanobis_sq < min_mahalanobis_sq:
                best = fix
                min_mahalanobis_sq = mahalanobis_sq
        return best

    def _moves_with_arc(self, first: Fix, second: Fix) -> bool:
        expected = (self.arc.circle(second.time) - self.arc.circle(first.time))[:2]
        return math.hypot(*((second.circle - first.circle)[:2] - expected)) < 0.6 * math.hypot(*expected)

    def _is_in_view(self, moment: Moment) -> bool:
        return self.past.lens.margin(reproject(self.arc.circle(moment.time), self.pose, moment.pose)) >= 1
