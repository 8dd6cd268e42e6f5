"""Following the ball where it does not fly freely: in the hands before a flight, and at the hoop after it.

A swinging net or an arm can look like the ball for a while, so this is a beam search. A hypothesis gains from fixes
that look like the ball, pays for each change of course, and can gain no more speed than gravity gives.
"""

from typing import NamedTuple

import numpy as np

from nodes.shots.flight import ShotFlight
from nodes.shots.past import Fix, Moment, sightings
from nodes.shots.search import FAINT_SCORE
from nodes.vision.lens import radii_between

BEAM_WIDTH = 8
CANDIDATES = 4
"""The peaks that are tried in each picture."""
SEARCH_RADII = 9.0
"""The search radius around the best hypothesis."""
FIX_ERROR = 1.0
"""Radii."""
TRACKED_BONUS = 0.25
"""What a fix gains if the tracker agrees with it, on the scale of a search's scores."""
KNOCK_COST = 0.25
"""The cost of a change of course."""
HIDDEN_COST = 0.03
"""The cost of a frame with no fix."""
FALLING_SPEED = 15.0
"""Radii per second."""
FALLING_BONUS = 0.3
"""What a fix gains by falling at that speed. A net may swing, but only the ball keeps falling."""


class _Hypothesis(NamedTuple):
    score: float
    fixes: tuple[Fix, ...]
    velocity: complex
    """In radii per second of life."""
    max_speed: float
    """The speed that it may still have; a repeated frame shows none."""


class Trail:
    """Goes on from the flight's last fix, or back from its first."""

    def __init__(self, flight: ShotFlight, backwards: bool) -> None:
        self._pose = flight.pose
        self._playback = flight.playback
        arc = flight.arc
        end = flight.fixes[0 if backwards else -1]
        instant = (-0.01 if backwards else 0.01) / flight.playback
        self._search = flight.search(backwards, end.time - 40 * instant)
        here, ahead = arc.circles(np.array([end.time, end.time + instant]))
        self._radius = here[2]
        self._gravity = arc.gravity / self._playback**2
        self._jitter = arc.jitter * self._playback
        velocity = complex(*(ahead - here)[:2]) / self._radius / 0.01
        self._hypotheses = [_Hypothesis(0.0, (end,), velocity, abs(velocity))]

    @property
    def fixes(self) -> tuple[Fix, ...]:
        return self._hypotheses[0].fixes[1:]

    def follow(self, moment: Moment) -> None:
        if self._search and moment.picture is None:
            return
        hypotheses = [hypothesis._replace(score=hypothesis.score - HIDDEN_COST) for hypothesis in self._hypotheses]
        for fix, fix_score in self._candidates(moment):
            grown = [longer for hypothesis in self._hypotheses if (longer := self._grown(hypothesis, fix, fix_score))]
            hypotheses += sorted(grown, key=lambda hypothesis: -hypothesis.score)[:1]
        self._hypotheses = sorted(hypotheses, key=lambda hypothesis: -hypothesis.score)[:BEAM_WIDTH]

    def _candidates(self, moment: Moment) -> list[tuple[Fix, float]]:
        near = np.append(self._hypotheses[0].fixes[-1].circle[:2], self._radius)
        tracked = [circle for circle in sightings(moment, self._pose) if 0.6 < circle[2] / self._radius < 1.6]
        if not self._search:
            return [(Fix(moment, circle), TRACKED_BONUS) for circle in tracked]
        # The tracker may have settled on the ring, so it counts only where the picture has changed.
        return [
            next(
                ((Fix(moment, each), score + TRACKED_BONUS) for each in tracked if radii_between(each, fix.circle) < 1),
                (fix, score),
            )
            for fix, score in self._search.peaks(moment, near, SEARCH_RADII, CANDIDATES)
        ]

    def _grown(self, hypothesis: _Hypothesis, fix: Fix, fix_score: float) -> _Hypothesis | None:
        last = hypothesis.fixes[-1]
        seconds = abs(fix.time - last.time) * self._playback
        step = complex(*(fix.circle - last.circle)[:2]) / self._radius
        fall = self._gravity * seconds
        late = 2 * self._jitter * hypothesis.max_speed
        if abs(step) > (1.2 * hypothesis.max_speed + fall / 2) * seconds + late + FIX_ERROR:
            return None
        relative_innovation = abs(step - (hypothesis.velocity + 0.5j * fall) * seconds) / (FIX_ERROR + late)
        deviation = min(relative_innovation**2, 1)
        score = hypothesis.score + fix_score - FAINT_SCORE - KNOCK_COST * deviation
        score += FALLING_BONUS * (1 - deviation) * min(max(step.imag / seconds / FALLING_SPEED, 0), 1)
        max_speed = max(abs(step) / seconds, hypothesis.max_speed * 0.5 ** (seconds / 0.07)) + fall / 2
        return _Hypothesis(score, (*hypothesis.fixes, fix), step / seconds + 0.5j * fall, max_speed)
