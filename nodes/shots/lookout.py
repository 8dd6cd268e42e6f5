"""A ball in the air that the tracker does not have, as when it follows another one along the floor."""

import math

import numpy as np

from nodes.shots.past import Fix, Moment, Past, sightings
from nodes.shots.search import Search, colour_of
from nodes.shots.seeds import MIN_HEIGHT, Seed, seed_of
from nodes.vision.lens import radii_between

EVERY_SECONDS = 0.3
"""The real time between scans."""
BACKGROUND_SECONDS = 0.6
"""The age of the picture that serves as the background, in real time."""
TRACED_SECONDS = 0.35
"""A ball that is found is traced back over this much real time."""
MAX_SPEED = 80.0
"""Radii per second."""
SAMPLES = 15
"""The ball's colour and size are the medians over this many of the tracker's sightings."""


class Lookout:
    """Scans the upper part of the picture now and then, for a ball like those that the tracker has followed."""

    def __init__(self, past: Past) -> None:
        self._past = past
        self._last_look = -math.inf
        self._samples: list[np.ndarray] = []

    def seed(self, moment: Moment, lowest: float, playback: float, gravity: float) -> Seed | None:
        if moment.picture is None or (moment.time - self._last_look) * playback < EVERY_SECONDS:
            return None
        self._last_look = moment.time
        lens = self._past.lens
        for ball in moment.balls.values():
            colour = colour_of([Fix(moment, ball)], moment.pose, lens)
            if colour is not None:
                self._samples = [*self._samples[1 - SAMPLES :], np.append(colour, ball[2])]
        if not self._samples:
            return None
        typical = np.median(self._samples, axis=0)
        background = self._past.picture_near(moment.time - BACKGROUND_SECONDS / playback)
        search = Search(lens, moment.pose, typical[:3], background)
        circle = search.scan(moment, typical[3], lowest - 1.5 * MIN_HEIGHT * typical[3])
        if circle is None or any(radii_between(tracked, circle) < 3 for tracked in sightings(moment, moment.pose)):
            return None
        return seed_of(self._traced(search, moment, circle, playback), gravity)

    def _traced(self, search: Search, now: Moment, circle: np.ndarray, playback: float) -> list[Fix]:
        fixes: list[Fix] = []
        for moment in reversed(self._past.pictured):
            if (now.time - moment.time) * playback > TRACED_SECONDS:
                break
            near = circle
            reach = 1.5 + MAX_SPEED * (now.time - moment.time) * playback
            if len(fixes) > 1:
                ahead = (moment.time - fixes[-1].time) / (fixes[-1].time - fixes[-2].time)
                near = fixes[-1].circle + ahead * (fixes[-1].circle - fixes[-2].circle) * (1, 1, 0)
                reach = 1.5 + ahead / 2
            found = search.find(moment, near, min(reach, 8))
            if not found:
                break
            fixes.append(found)
        return fixes[::-1]
