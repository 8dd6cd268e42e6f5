"""Visits: the paths of balls near one hoop, linked from the network's sightings by greedy matching.

Positions are complex numbers, in ring widths from the ring's centre, with the imaginary part down.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from nodes.shots import passage
from nodes.shots.hoop import TrackedHoop
from nodes.shots.past import Moment

NEUTRAL_SCORE = 0.5
"""A weaker sighting can only continue a visit, and is no evidence of a ball."""
URGENT_SCORE = 0.6
"""A first sighting with this score is followed up in the next frames."""
MAX_SIZE_RATIO = 2.2
"""A ball that is larger or smaller than one at the ring by more is too far from it."""
TYPICAL_SPEED = 8.0
"""Ring widths per real second, or about 4 m/s, for a visit whose velocity is not yet known."""
DRIFT_SPEED = 2.0
"""Ring widths per real second by which the error of a prediction grows."""
MAX_PREDICTION_SECONDS = 0.15
"""The real time for which a velocity is extrapolated."""
POSITION_STD = 0.25
"""Ring widths. The error of a prediction over one frame, which includes a bounce's."""
SCORE_WEIGHT = 10.0
"""The log odds that a sighting is of a ball, per unit of score over `NEUTRAL_SCORE`."""
MAX_COST = 0.5
"""A sighting that costs more to link is likelier to be of something else."""
LOG_SIZE_STD = 0.25
"""The change of a ball's log size between two sightings."""
HIDDEN_SECONDS = 0.45
"""The real time for which a ball may go unseen, as in the net or behind the board."""
AIRBORNE_SECONDS = 1.3
"""The same for one that was last seen rising, and may come down again."""
TENTATIVE_SECONDS = 0.1
"""The same for something that has not yet moved, which would otherwise take the next ball for itself."""
RESTING_SECONDS = 1.5
"""A visit also ends when its ball has lain still for this long."""
CLEAR_DROP = 2.2
"""Ring widths. It ends at once when the ball has dropped this far below the ring, so a put-back is another visit."""
CLEAR_OFFSET = 2.4
"""Ring widths. It also ends at once when the ball has come off the ring and flown this far aside."""
WAKING_DEPTH = 1.3
"""Ring widths. What stays further below the ring, as the players mostly do, is not followed in every frame."""
MIN_TRAVEL = 0.25
"""Ring widths. A visit that spans less is of something that stands still."""
ARRIVAL_DISTANCE = 0.9
"""Ring widths. A ball this near to the centre has reached the ring."""
MIN_EVIDENCE = 0.8
"""A visit is believed to be of a ball once its sightings exceed `NEUTRAL_SCORE` by this much in all."""
MAX_SIGHTINGS = 600
"""A visit ends with this many, which bounds its memory."""
_numbers = itertools.count(1)


class HoopSighting(NamedTuple):
    moment: Moment
    circle: np.ndarray
    """In the moment's own pose."""
    position: complex
    size: float
    """1 for a ball at the ring's distance."""
    covered: float
    score: float


class Visit:
    def __init__(self, hoop: TrackedHoop, first: HoopSighting) -> None:
        self.hoop = hoop
        self.number = next(_numbers)
        self.sightings = [first]
        self.is_moving = False
        self.is_traced = False
        """Whether its ball has been followed back through the earlier frames."""
        self._velocity: complex | None = None
        self._rest = first
        self.hoop_probability = hoop.probability
        """That of the hoop while the ball was there. It may have left the picture since."""
        self._was_above = first.position.imag < 0
        self._has_arrived = False

    @property
    def is_ball(self) -> bool:
        """Whether it is of a moving ball at a hoop that may be real."""
        evidence = sum(max(each.score - NEUTRAL_SCORE, 0) for each in self.sightings)
        is_long = len(self.sightings) >= passage.MIN_SIGHTINGS
        return self.is_moving and is_long and self.hoop_probability > 0 and evidence >= MIN_EVIDENCE

    @property
    def is_at_ring(self) -> bool:
        return self.is_moving and abs(self.sightings[-1].position) < ARRIVAL_DISTANCE

    @property
    def is_urgent(self) -> bool:
        """Whether it has come near the ring's height, and is moving or too new to tell."""
        is_new = len(self.sightings) < passage.MIN_SIGHTINGS and self.sightings[0].score >= URGENT_SCORE
        return (self.is_moving or is_new) and (self._was_above or self.sightings[-1].position.imag < WAKING_DEPTH)

    @property
    def arrival(self) -> HoopSighting:
        """The sighting at which it first reached the ring, or else came nearest."""
        nearest = min(self.sightings, key=lambda each: abs(each.position))
        return next((each for each in self.sightings if abs(each.position) < ARRIVAL_DISTANCE), nearest)

    def judge(self) -> passage.Probabilities:
        rows = [
            (each.moment.time, each.position.real, each.position.imag, each.size, each.covered)
            for each in self.sightings
        ]
        return passage.judge(np.array(rows), self.hoop.openness, self.hoop.has_net)

    def cost(self, sighting: HoopSighting, playback: float) -> float:
        """The negative log odds of going on to this sighting."""
        last = self.sightings[-1]
        seconds = sighting.moment.time - last.moment.time
        step = sighting.position - last.position
        if self._velocity is None:
            error = abs(step)
            std = POSITION_STD + TYPICAL_SPEED * seconds * playback
        else:
            # It may have flown on, or have been stopped or thrown back by the hoop.
            travel = self._velocity * min(seconds, MAX_PREDICTION_SECONDS / playback)
            error = abs(step - travel / 2)
            std = POSITION_STD + abs(travel) / 2 + DRIFT_SPEED * seconds * playback
        resized = math.log(sighting.size / last.size) / LOG_SIZE_STD
        # Student's t with four degrees of freedom, since converted clips skip frames.
        motion_cost = 3 * math.log1p((error / std) ** 2 / 4) + 2 * math.log(std)
        return motion_cost + resized**2 / 2 - SCORE_WEIGHT * (sighting.score - NEUTRAL_SCORE)

    def add(self, sighting: HoopSighting) -> None:
        last = self.sightings[-1]
        velocity = (sighting.position - last.position) / (sighting.moment.time - last.moment.time)
        self._velocity = velocity if self._velocity is None else (self._velocity + 2 * velocity) / 3
        self.sightings.append(sighting)
        self._has_arrived = self._has_arrived or abs(sighting.position) < ARRIVAL_DISTANCE
        self.hoop_probability = self.hoop.probability
        self._was_above = self._was_above or sighting.position.imag < 0
        self.is_moving = self.is_moving or abs(sighting.position - self.sightings[0].position) >= MIN_TRAVEL
        if abs(sighting.position - self._rest.position) > POSITION_STD:
            self._rest = sighting

    def is_over(self, time: float, playback: float) -> bool:
        last = self.sightings[-1]
        is_airborne = (
            self.is_moving
            and last.position.imag < -ARRIVAL_DISTANCE
            and self._velocity is not None
            and self._velocity.imag < 0
        )
        patience = AIRBORNE_SECONDS if is_airborne else HIDDEN_SECONDS if self.is_moving else TENTATIVE_SECONDS
        return (
            (time - last.moment.time) * playback > patience
            or (last.moment.time - self._rest.moment.time) * playback > RESTING_SECONDS
            or (self._was_above and last.position.imag > CLEAR_DROP)
            or (abs(last.position.real) > CLEAR_OFFSET and self._has_arrived)
            or len(self.sightings) >= MAX_SIGHTINGS
        )


class Visits:
    """Those that are under way at one hoop."""

    def __init__(self, hoop: TrackedHoop) -> None:
        self._hoop = hoop
        self.open: list[Visit] = []

    @property
    def is_busy(self) -> bool:
        """Whether a ball may be near the ring, so that every frame counts."""
        return any(visit.is_urgent for visit in self.open)

    def add(self, moment: Moment, sightings: list[HoopSighting], playback: float) -> list[Visit]:
        """Link one frame's sightings, and return the visits that have ended."""
        free = [each for each in sightings if 1 / MAX_SIZE_RATIO < each.size < MAX_SIZE_RATIO]
        pairs = [(visit.cost(each, playback), visit, each) for visit in self.open for each in free]
        for cost, visit, sighting in sorted(pairs, key=lambda pair: pair[0]):
            is_free = any(each is sighting for each in free)
            if cost < MAX_COST and is_free and visit.sightings[-1].moment is not moment:
                visit.add(sighting)
                free = [each for each in free if each is not sighting]
        # A ball in the net may give two peaks, of which the second must start no visit.
        at_ring = [visit.sightings[-1].position for visit in self.open if visit.is_at_ring]
        free = [each for each in free if all(abs(each.position - position) > ARRIVAL_DISTANCE for position in at_ring)]
        self.open += [Visit(self._hoop, each) for each in free if each.score >= NEUTRAL_SCORE]
        ended = [visit for visit in self.open if visit.is_over(moment.time, playback)]
        self.open = [visit for visit in self.open if visit not in ended]
        return ended

    def finish(self) -> list[Visit]:
        ended = self.open
        self.open = []
        return ended
