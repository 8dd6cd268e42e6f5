"""Following the ball where it does not fly freely: in the hands before a flight, and at the hoop after it.

A swinging net or an arm can look like the ball for a while, so rival trails are kept. One scores by how much its fixes
look like the ball, pays for each change of course, and can gain no more speed than a fall gives.
"""

from typing import NamedTuple

import numpy as np

from nodes.shots.flight import ShotFlight
from nodes.shots.past import Fix, Moment, sightings
from nodes.shots.search import FAINT
from nodes.vision.lens import radii_between

RIVALS = 8
CANDIDATES = 4
# In radii: how far round the best trail the ball is sought, and the error of a fix.
REACH = 9.0
SLACK = 1.0
# On the scale of a search's scores: the tracker's word, and the price of a knock and of a frame with no fix.
TRACKED = 0.25
KNOCK = 0.25
HIDDEN = 0.03
# A net may swing, but only a ball falls on and on. One that does, at this many radii a second, gains this much.
BRISK = 15.0
FALLING = 0.3


class _Rival(NamedTuple):
    score: float
    fixes: tuple[Fix, ...]
    velocity: complex
    """In radii per second of life."""
    pace: float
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
        self._rivals = [_Rival(0.0, (end,), velocity, abs(velocity))]

    @property
    def fixes(self) -> tuple[Fix, ...]:
        return self._rivals[0].fixes[1:]

    def follow(self, moment: Moment) -> None:
        if self._search and moment.picture is None:
            return
        rivals = [rival._replace(score=rival.score - HIDDEN) for rival in self._rivals]
        for fix, likeness in self._candidates(moment):
            grown = [longer for rival in self._rivals if (longer := self._grown(rival, fix, likeness))]
            rivals += sorted(grown, key=lambda rival: -rival.score)[:1]
        self._rivals = sorted(rivals, key=lambda rival: -rival.score)[:RIVALS]

    def _candidates(self, moment: Moment) -> list[tuple[Fix, float]]:
        near = np.append(self._rivals[0].fixes[-1].circle[:2], self._radius)
        tracked = [circle for circle in sightings(moment, self._pose) if 0.6 < circle[2] / self._radius < 1.6]
        if not self._search:
            return [(Fix(moment, circle), TRACKED) for circle in tracked]
        # The tracker may have settled on the ring, so it counts only where the picture has changed.
        return [
            next(
                ((Fix(moment, each), score + TRACKED) for each in tracked if radii_between(each, fix.circle) < 1),
                (fix, score),
            )
            for fix, score in self._search.peaks(moment, near, REACH, CANDIDATES)
        ]

    def _grown(self, rival: _Rival, fix: Fix, likeness: float) -> _Rival | None:
        last = rival.fixes[-1]
        seconds = abs(fix.time - last.time) * self._playback
        step = complex(*(fix.circle - last.circle)[:2]) / self._radius
        fall = self._gravity * seconds
        late = 2 * self._jitter * rival.pace
        if abs(step) > (1.2 * rival.pace + fall / 2) * seconds + late + SLACK:
            return None
        miss = abs(step - (rival.velocity + 0.5j * fall) * seconds) / (SLACK + late)
        surprise = min(miss**2, 1)
        score = rival.score + likeness - FAINT - KNOCK * surprise
        score += FALLING * (1 - surprise) * min(max(step.imag / seconds / BRISK, 0), 1)
        pace = max(abs(step) / seconds, rival.pace * 0.5 ** (seconds / 0.07)) + fall / 2
        return _Rival(score, (*rival.fixes, fix), step / seconds + 0.5j * fall, pace)
