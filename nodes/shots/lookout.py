"""A ball in the air that the tracker does not have, as when it follows another one along the floor."""

import math

import numpy as np

from nodes.shots.past import Fix, Moment, Past, sightings
from nodes.shots.search import Search, colour_of
from nodes.shots.seeds import HIGH, Seed, seed_of
from nodes.vision.lens import radii_between

# In seconds of life: between looks, and back to the picture that serves as the background.
EVERY_SECONDS = 0.3
BACKGROUND_SECONDS = 0.6
# A ball that was found is traced back this many seconds, at up to this many radii a second.
TRACED_SECONDS = 0.35
FASTEST = 80.0
# The look of the ball is the usual one of this many of the tracker's sightings.
SAMPLES = 15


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
        usual = np.median(self._samples, axis=0)
        background = self._past.picture_near(moment.time - BACKGROUND_SECONDS / playback)
        search = Search(lens, moment.pose, usual[:3], background)
        circle = search.scan(moment, usual[3], lowest - 1.5 * HIGH * usual[3])
        if circle is None or any(radii_between(tracked, circle) < 3 for tracked in sightings(moment, moment.pose)):
            return None
        return seed_of(self._traced(search, moment, circle, playback), gravity)

    def _traced(self, search: Search, now: Moment, circle: np.ndarray, playback: float) -> list[Fix]:
        fixes: list[Fix] = []
        for moment in reversed(self._past.pictured):
            if (now.time - moment.time) * playback > TRACED_SECONDS:
                break
            near = circle
            reach = 1.5 + FASTEST * (now.time - moment.time) * playback
            if len(fixes) > 1:
                ahead = (moment.time - fixes[-1].time) / (fixes[-1].time - fixes[-2].time)
                near = fixes[-1].circle + ahead * (fixes[-1].circle - fixes[-2].circle) * (1, 1, 0)
                reach = 1.5 + ahead / 2
            found = search.find(moment, near, min(reach, 8))
            if not found:
                break
            fixes.append(found)
        return fixes[::-1]
