"""How a flight set off, which tells most shots from dribbles, passes and rebounds where no hoop does.

Lengths are in the ball's radii: 8.4 to the metre for a basketball. Angles are in degrees.
"""

import math
from dataclasses import dataclass

from nodes.shots.arc import MAX_NOISE
from nodes.shots.flight import ShotFlight
from nodes.shots.release import Release

PLAIN_LIFT = 3.5
"""A throw that was lifted this far in the hands may be a shot even if it reaches no hoop."""
PLAIN_RISE = 7.0
"""It must then rise this far."""
PLAIN_ANGLE = 35.0
"""It must also leave at this angle."""
MIN_SEEN = 5.0
"""If a flight's start or apex is out of view, this much of its rise or fall must have been seen."""
MIN_FALL = 0.5
"""Any other flight must have come down this far from its apex."""
UNEXPECTED_GRAVITY_FALL = 2.5
"""The same if its gravity is not the clip's."""
MIN_COVERAGE = 0.55
"""The share of a flight's frames in which the ball must have been found."""


@dataclass(frozen=True, eq=False)
class Launch:
    """If the release was not seen, the figures refer to the flight's first sighting."""

    release: Release
    rise: float
    angle: float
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
        return cls(release, top - start, arc.slope(release.time), passed_apex, is_flight)

    @property
    def is_plain(self) -> bool:
        """Whether it looks like a shot, wherever it goes."""
        is_strong = self.release.lift >= PLAIN_LIFT and self.rise >= PLAIN_RISE and self.angle >= PLAIN_ANGLE
        return is_strong and self.is_flight and not self.release.is_bounce
