"""A flight that may be a shot, with all that is known of it; and what tells a shot from a dribble, pass or rebound.

Lengths are in the ball's radii: 8.4 to the metre for a basketball.
"""

import math
from dataclasses import dataclass

import numpy as np

from nodes.shots.arc import MOST_NOISE, Arc
from nodes.shots.ending import Ending, Ring
from nodes.shots.flight import Flight
from nodes.shots.outcome import Kind
from nodes.shots.past import sightings
from nodes.shots.release import Release

# Any shot is lifted and rises this far, and this steeply, in degrees.
LEAST_LIFT, LEAST_RISE, LEAST_ANGLE = 2.0, 3.0, 27.0
# A throw that is lifted, and rises, this far and this steeply is a shot even if it reaches no hoop.
PLAIN_LIFT, PLAIN_RISE, PLAIN_ANGLE = 3.5, 7.0, 35.0
# One that is caught must have gone this far above where it was held, which a pass does not.
CAUGHT_CLIMB = 20.0
# A flight that ends this far below its release met no hoop. A ball lodges at least this far above where it was held.
LOW, LODGED_CLIMB = 7.0, 10.0
# Of a flight that leaves the picture or the clip before its top, this much must have been seen.
LEAST_SEEN_RISE = 5.0
# Any other must have come down again this far; further if its gravity is not the clip's.
LEAST_FALL, SURPRISING_FALL = 0.5, 2.5
# A hoop is at least this far above the lowest place where the ball was lately, which a catcher's hands are not.
HOOP_HEIGHT, LATELY_SECONDS = 12.0, 6.0
# The share of a flight's frames in which the ball must have been found.
LEAST_COVERAGE = 0.55
# What passes this near the ring is a shot, and what stays this far from it is none.
NEAR, WIDE = 4.0, 16.0


@dataclass(frozen=True, eq=False)
class Launch:
    """How a flight set off. If the release was not seen, this is from where it first was."""

    release: Release
    rise: float
    angle: float
    end: float
    """The height at which the free flight ended."""
    elevation: float
    """That above the lowest place where the ball was lately."""
    passed_apex: bool
    is_flight: bool
    """Whether it was seen well enough to be more than hands that lift the ball, or chance."""

    @classmethod
    def of(cls, flight: Flight, release: Release, is_cut_short: bool, usual_gravity: float) -> "Launch":
        arc, last = flight.arc, flight.fixes[-1].time
        start, top, end = (arc.height(time) for time in (release.time, max(arc.apex_time, release.time), last))
        # Slow hands can pass for a flight in slow motion, until it has to come down again.
        is_surprising = abs(math.log(arc.gravity / usual_gravity)) > 0.5
        passed_apex = last > arc.apex_time and top - end > (SURPRISING_FALL if is_surprising else LEAST_FALL)
        is_flight = passed_apex or (is_cut_short and not is_surprising and end - start >= LEAST_SEEN_RISE)
        is_flight = is_flight and arc.noise < 0.95 * MOST_NOISE and flight.coverage() >= LEAST_COVERAGE
        return cls(release, top - start, arc.slope(release.time), end - start, end - _lowest(flight), passed_apex, is_flight)

    @property
    def is_plain(self) -> bool:
        """Whether it looks like a shot, wherever it goes."""
        return self._is_thrown(PLAIN_LIFT, PLAIN_RISE, PLAIN_ANGLE)

    @property
    def is_possible(self) -> bool:
        """Whether meeting a hoop would make it one."""
        if self.release.doubt is None:
            return self.is_flight and self.rise - self.end >= LEAST_SEEN_RISE
        return self._is_thrown(LEAST_LIFT, LEAST_RISE, LEAST_ANGLE) and not self.is_low

    @property
    def is_high(self) -> bool:
        return self.elevation >= HOOP_HEIGHT

    def _is_thrown(self, lift: float, rise: float, angle: float) -> bool:
        is_high = self.release.lift >= lift and self.rise >= rise and self.angle >= angle
        return is_high and self.is_flight and not self.release.is_bounce

    @property
    def is_low(self) -> bool:
        return self.release.doubt is not None and self.end < -LOW


@dataclass(frozen=True, eq=False)
class Attempt:
    launch: Launch
    arc: Arc
    playback: float
    """By this flight's fall."""
    ending: Ending
    kind: Kind
    ring: Ring | None
    """The one that the user marked."""
    release_frame: int
    release_time: float
    contact_time: float
    """When the free flight ended."""
    end_frame: int
    end_time: float

    def is_shot(self, rings: list[Ring]) -> bool:
        """`rings` are where hoops are known to be."""
        launch, kind = self.launch, self.kind
        nearest = min((self.ending.nearest(ring) for ring in rings), default=None)
        if nearest is not None and launch.passed_apex and kind is not Kind.UNSEEN:
            if nearest < NEAR and kind is not Kind.CARRIED:
                return True
            # Whatever it met there, a hoop that was only learned may not be the only one.
            if nearest > WIDE and not (kind.value[0] != "unknown" and rings[0].is_learned):
                return False
        if kind is Kind.CARRIED or (kind is Kind.LODGED and launch.release.lift + launch.end < LODGED_CLIMB):
            return launch.is_plain and launch.release.lift + launch.rise >= CAUGHT_CLIMB
        return launch.is_plain or kind.is_at_hoop


def _lowest(flight: Flight) -> float:
    """The height of the lowest recent sightings, each at the distance that its size gives."""
    start = flight.fixes[0].time
    moments = [at for at in flight.past.after(start - LATELY_SECONDS / flight.playback) if at.time < start and at.balls]
    if not moments:
        return -math.inf
    circles = np.array([each for at in moments[:: 1 + len(moments) // 60] for each in sightings(at, flight.pose)])
    points = np.column_stack([circles[:, :2], np.ones(len(circles))]) / circles[:, 2:]
    return float(np.sort(points @ flight.arc.up)[len(points) // 30])
