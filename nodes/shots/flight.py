"""One free flight, which grows from a few sightings: back to where it began, and on until something stops it."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from nodes.shots.arc import Arc, first_guess, fit_arc
from nodes.shots.past import Fix, Moment, Past, sightings, table_of
from nodes.shots.search import FAINT_DOUBT, Search, colour_of
from nodes.vision.lens import carry, radii_between

# In standard deviations, how far from the arc a sighting may lie; and in radii, an error that any may have.
GATE = 3.5
LEEWAY = 0.12
# In radii per second squared: what spin and the camera's movement may add while the ball is not seen.
SWERVE = 3.0
# In radii. With a wider gate than this, one sighting proves nothing, and the picture is not searched.
NARROW = 3.0
# A sighting within this many radii of the flight's end is of the same ball. One that the picture's edge cuts is poor.
ASTRAY = 6.0
CUT_DOUBT = 4.0
# The flight is over after this many frames without a fix, and seconds of life: with the ball seen beside it, or not.
MAX_MISSES = 3
ASTRAY_SECONDS = 0.12
HIDDEN_SECONDS = 0.3
# In radii: a ball that has fallen this far below where it set off meets no hoop any more.
FALL = 9.0
# In seconds of life: between fits, from the top to either end at most, and until a ball is clear of where it was.
REFIT_SECONDS = 0.06
LONGEST_SECONDS = 1.8
CLEAR_SECONDS = 0.25
FEWEST_IN_CORE = 7


class ShotFlight:
    """`life_gravity` is the ball's, in radii per second squared, and `gravity` the one to expect in this clip."""

    def __init__(self, past: Past, fixes: list[Fix], gravity: float, life_gravity: float) -> None:
        self.past = past
        self.fixes = fixes
        self.pose = fixes[-1].moment.pose
        self._gravity = gravity
        self._life_gravity = life_gravity
        self.arc: Arc = first_guess(*table_of(fixes)[:2], gravity)
        self.refit(fixes, 5)
        self.is_over = False
        self.is_out_of_view = False
        """Whether the arc has been outside the picture since the last fix."""
        self._doubtful: Fix | None = None
        self._misses: list[float] = []

    @property
    def playback(self) -> float:
        """Seconds of life in one of the clip."""
        return math.sqrt(self.arc.gravity / self._life_gravity)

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
        return last.moment is moment and radii_between(carry(circle, moment.pose, self.pose), last.circle) < 1

    def coverage(self) -> float:
        """The share of its frames that have a fix, of those that could have one."""
        moments = (at for at in self.past.after(self.fixes[0].time) if at.time <= self.fixes[-1].time)
        return len(self.fixes) / (1 + sum(self._is_in_view(at) for at in moments if at.balls or at.picture is not None))

    def sightings(self) -> dict[Moment, np.ndarray]:
        """Each fix in its own picture."""
        return {moment: carry(circle, self.pose, moment.pose) for moment, circle, _ in self.fixes}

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
        self._doubtful = None
        self._misses = []
        for moment in self.past.before(self.fixes[0].time):
            if not self._goes_on(moment, backwards=True):
                break
        while self.fixes[0].doubt == FAINT_DOUBT and len(self.fixes) > FEWEST_IN_CORE:
            del self.fixes[0]
        self.is_out_of_view = was_out_of_view
        self._doubtful = None
        self._misses = []

    def settle(self) -> None:
        """Start afresh from the middle. Hands at one end, and a net at the other, may have bent the growing arc."""
        first = self.fixes[0].time
        last = self.fixes[-1].time
        span = min(last - first, 1 / self.playback)
        later = [fix for fix in self.fixes if fix.time >= first + 0.25 * span]
        core = [fix for fix in later if fix.time <= last - 0.15 * span]
        if len(core) < FEWEST_IN_CORE or self.is_rising:
            core = later
        if len(core) >= FEWEST_IN_CORE:
            self.fixes = core
            self.refit(core, 4)
            self.reach_back()
            tail = later[len(core) :]
            while tail and (tail[-1].doubt == FAINT_DOUBT or not self._nearest(tail[-1:], tail[-1].doubt * LEEWAY / 2)):
                tail.pop()
            self.fixes = self.fixes + tail

    def _goes_on(self, moment: Moment, backwards: bool) -> bool:
        """Look for the ball in one more frame."""
        arc = self.arc
        end = self.fixes[0 if backwards else -1]
        top = min(max(arc.apex_time, self.fixes[0].time), self.fixes[-1].time)
        lowest = min(arc.height(self.fixes[0].time), arc.height(top) - FALL) - FALL
        if arc.height(moment.time) < lowest or abs(moment.time - top) * self.playback > LONGEST_SECONDS:
            return False
        is_astray = any(
            radii_between(circle, end.circle) < ASTRAY and 0.7 < circle[2] / end.circle[2] < 1.4
            for circle in sightings(moment, self.pose)
        )
        if self._take(moment, backwards, may_search=not is_astray):
            self._misses = []
            self._doubtful = None
            self.is_out_of_view = False
        elif not self._is_in_view(moment):
            self._misses = [moment.time]
            self.is_out_of_view = True
        else:
            self._misses.append(moment.time)
            missed = abs(moment.time - self._misses[0]) * self.playback
            # Hidden on its way over, it may come down again. Seen near by and off the arc, it was held or struck.
            may_return = (arc.apex_time - end.time) * (moment.time - end.time) > 0 and not is_astray
            return (
                may_return
                or len(self._misses) < MAX_MISSES
                or missed <= (ASTRAY_SECONDS if is_astray else HIDDEN_SECONDS)
            )
        return True

    def _take(self, moment: Moment, backwards: bool, may_search: bool) -> bool:
        gap = abs(moment.time - self.fixes[0 if backwards else -1].time) * self.playback
        leeway = LEEWAY + SWERVE * gap**2
        spread = self.arc.spread(moment.time)
        gate = GATE * math.sqrt(spread.trace() / 2 + leeway**2)
        tracked = [
            Fix(moment, carry(circle, moment.pose, self.pose), 1.0 if self.past.lens.room(circle) > 1 else CUT_DOUBT)
            for circle in moment.balls.values()
        ]
        fix = self._nearest(tracked, leeway, spread)
        if not fix and may_search and gate < NARROW and moment.picture is not None:
            search = self.search(backwards, moment.time + (1 if backwards else -1) * CLEAR_SECONDS / self.playback)
            if search and (found := search.find(moment, self.arc.circle(moment.time), gate + 1)):
                fix = self._nearest([found], math.hypot(leeway, LEEWAY * found.doubt / 2), spread)
        if not fix:
            return False
        taken = [fix]
        if gate >= NARROW and self._misses:
            doubtful = self._doubtful
            self._doubtful = fix
            if not (doubtful and self._moves_with_arc(doubtful, fix)):
                return False
            taken = [doubtful, fix]
        self.fixes = taken[::-1] + self.fixes if backwards else self.fixes + taken
        self._unfitted += gap
        if self._unfitted >= REFIT_SECONDS or gate > 1:
            self.refit(self.fixes, 1 if gate < NARROW else 4)
        return True

    def _nearest(self, fixes: Iterable[Fix], leeway: float, spread: np.ndarray | None = None) -> Fix | None:
        """Of the fixes that are within the gate, and of the right size."""
        best = None
        least = GATE**2
        for fix in fixes:
            u, v, radius = self.arc.circle(fix.time).tolist()
            (xx, xy), (_, yy) = (self.arc.spread(fix.time) if spread is None else spread).tolist()
            x = (fix.circle[0] - u) / radius
            y = (fix.circle[1] - v) / radius
            xx = xx + leeway**2
            yy = yy + leeway**2
            square = (x * x * yy - 2 * x * y * xy + y * y * xx) / (xx * yy - xy * xy)
            if 0.6 < fix.circle[2] / radius < 1.6 and square < least:
                best = fix
                least = square
        return best

    def _moves_with_arc(self, first: Fix, second: Fix) -> bool:
        expected = (self.arc.circle(second.time) - self.arc.circle(first.time))[:2]
        return math.hypot(*((second.circle - first.circle)[:2] - expected)) < 0.6 * math.hypot(*expected)

    def _is_in_view(self, moment: Moment) -> bool:
        return self.past.lens.room(carry(self.arc.circle(moment.time), self.pose, moment.pose)) >= 1
