"""How a flight set off, which tells most shots from dribbles, passes and rebounds.

Lengths are in the ball's radii: 8.4 to the metre for a basketball. Angles are in degrees.
"""

import math
from dataclasses import dataclass

import numpy as np

from nodes.shots.arc import MAX_NOISE
from nodes.shots.flight import ShotFlight
from nodes.shots.past import sightings
from nodes.shots.release import Release

MIN_LIFT = 2.0
"""Any shot is lifted this far in the hands, rises by `MIN_RISE`, and leaves at `MIN_ANGLE`."""
MIN_RISE = 3.0
MIN_ANGLE = 27.0
PLAIN_LIFT = 3.5
"""A throw with this lift, `PLAIN_RISE` and `PLAIN_ANGLE` is a shot even if it reaches no hoop."""
PLAIN_RISE = 7.0
PLAIN_ANGLE = 35.0
LOW_END = 7.0
"""A flight that ends this far below its release met no hoop."""
MIN_SEEN = 5.0
"""If a flight's start or apex is out of view, this much of its rise or fall must have been seen."""
MIN_FALL = 0.5
"""Any other flight must have come down this far from its apex."""
UNEXPECTED_GRAVITY_FALL = 2.5
"""The same if its gravity is not the clip's."""
HOOP_HEIGHT = 12.0
"""A hoop is at least this far above the ball's lowest recent position. A catcher's hands are not."""
RECENT_SECONDS = 6.0
"""The real time over which that lowest position is taken."""
# The share of a flight's frames in which the ball must have been found.
MIN_COVERAGE = 0.55


@dataclass(frozen=True, eq=False)
class Launch:
    """If the release was not seen, the figures refer to the flight's first sighting."""

    release: Release
    rise: float
    angle: float
    end: float
    """The height at which the free flight ended."""
    is_high: bool
    """Whether a hoop could hang there."""
    passed_apex: bool
    is_flight: bool
    """Whether it was seen well enough to be more than hands that lift the ball, or chance."""

    @classmethod
    def of(cls, flight: ShotFlight, release: Release, expected_gravity: float) -> "Launch":
        arc = flight.arc
        last = flight.fixes[-1].time
        start, top, end = (arc.height(time) for time in (release.time, max(arc.apex_time, release.time), last))
        # Slow hands can pass for a flight in slow motion, until it has to come down again.
        is_unexpected = abs(math.log(arc.gravity / expected_gravity)) > 0.5
        passed_apex = not flight.is_rising and top - end > (UNEXPECTED_GRAVITY_FALL if is_unexpected else MIN_FALL)
        is_cut_short = flight.is_out_of_view or not flight.is_over
        is_flight = passed_apex or (is_cut_short and not is_unexpected and end - start >= MIN_SEEN)
        is_flight = is_flight and arc.noise < 0.95 * MAX_NOISE and flight.coverage() >= MIN_COVERAGE
        is_high = is_flight and end - _lowest(flight) >= HOOP_HEIGHT
        return cls(release, top - start, arc.slope(release.time), end - start, is_high, passed_apex, is_flight)

    @property
    def is_plain(self) -> bool:
        """Whether it looks like a shot, wherever it goes."""
        return self._is_thrown(PLAIN_LIFT, PLAIN_RISE, PLAIN_ANGLE)

    @property
    def is_possible(self) -> bool:
        """Whether meeting a hoop would make it one."""
        if self.release.time_std is None:
            return self.is_flight and self.rise - self.end >= MIN_SEEN
        return self._is_thrown(MIN_LIFT, MIN_RISE, MIN_ANGLE) and not self.is_low

    @property
    def is_low(self) -> bool:
        return self.release.time_std is not None and self.end < -LOW_END

    def _is_thrown(self, lift: float, rise: float, angle: float) -> bool:
        is_strong = self.release.lift >= lift and self.rise >= rise and self.angle >= angle
        return is_strong and self.is_flight and not self.release.is_bounce


def _lowest(flight: ShotFlight) -> float:
    """The height of the lowest sightings before the flight, each at the distance that its size gives."""
    start = flight.fixes[0].time
    moments = [at for at in flight.past.after(start - RECENT_SECONDS / flight.playback) if at.time < start and at.balls]
    if not moments:
        return -math.inf
    circles = np.array([each for at in moments[:: 1 + len(moments) // 60] for each in sightings(at, flight.pose)])
    points = np.column_stack([circles[:, :2], np.ones(len(circles))]) / circles[:, 2:]
    return float(np.sort(points @ flight.arc.up)[len(points) // 30])
