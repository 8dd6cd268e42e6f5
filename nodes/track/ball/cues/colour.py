"""Colour: what the mask allows or this ball has shown, weighed against how common it is in the scene."""

import math

import cv2
import numpy as np

from nodes.colour.ranges import BASKETBALL
from nodes.colour.threshold import select
from nodes.compiled import fast_kernel
from nodes.track.cues.cue import Cue, Sighting
from nodes.track.cues.sampling import contrast
from nodes.track.view import View

HUES, SATURATIONS, VALUES = 45, 8, 4
# The share of a ball that one colour bin is taken to hold, before any ball has been seen.
PRIOR_SHARE = 0.01
# The prior keeps a say, so that a change of light or a wrong lesson can be undone.
MOST_TRUST = 0.7
LEARNING_SECONDS = 0.3
FORGETTING_SECONDS = 5.0
INSIDE, AROUND, OFFSET = 11.0, -4.5, -8.0
# A ball can lose its colour against the sky, and be followed by the other cues meanwhile.
WORST = -5.0


class ColourCue(Cue):
    """Favours circles that are filled with ball colours and not surrounded by them."""

    def __init__(self) -> None:
        self._ball = np.zeros(HUES * SATURATIONS * VALUES, np.float32)
        self._trust = 0.0
        self._last = (0.0, 0.0, 0.0)

    def observe(self, view: View, camera: np.ndarray | None) -> None:
        hsv = cv2.cvtColor(view.coarse, cv2.COLOR_BGR2HSV)
        allowed = select(hsv, [BASKETBALL]) if view.mask is None else view.mask
        self._bins, self._likeness = _likeness(hsv, allowed, self._ball, self._trust, self._last)
        self._step = view.step
        self.hint = self._likeness

    def score(self, circles: np.ndarray) -> np.ndarray:
        return np.maximum(contrast(self._likeness, circles, INSIDE, AROUND, OFFSET), WORST)

    def learn(self, sighting: Sighting | None) -> None:
        if sighting is None:
            self._trust *= math.exp(-self._step / FORGETTING_SECONDS)
            return
        self._last = (sighting.x / 2, sighting.y / 2, 0.6 * sighting.radius)
        if sighting.certain:
            rate = 1 - math.exp(-self._step / LEARNING_SECONDS)
            self._trust += rate * (MOST_TRUST - self._trust)
            share = rate * MOST_TRUST / self._trust
            _blend_in(self._ball, self._bins, sighting.x / 2, sighting.y / 2, 0.4 * sighting.radius, share)


@fast_kernel
def _likeness(
    hsv: np.ndarray, allowed: np.ndarray, ball: np.ndarray, trust: float, last: tuple[float, float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's colour bin, and the chance that a pixel of that colour is ball rather than scene."""
    height, width = allowed.shape
    pixels, flags = hsv.reshape(-1), allowed.reshape(-1)
    bins = np.empty(height * width, np.uint16)
    for at in range(len(bins)):
        hue, saturation, value = pixels[3 * at] >> 2, pixels[3 * at + 1] >> 5, pixels[3 * at + 2] >> 6
        bins[at] = (min(hue, HUES - 1) * SATURATIONS + saturation) * VALUES + value
    scene = np.zeros(len(ball), np.float32)
    # The ball's last circle is not scene, or a ball that is close by would make its own colour common.
    for row in range(0, height, 2):
        for column in range(row % 3, width, 3):
            if (column - last[0]) ** 2 + (row - last[1]) ** 2 >= last[2] ** 2:
                scene[bins[row * width + column]] += 6 / len(bins)
    table = np.empty((len(ball), 2), np.float32)
    for colour in range(len(ball)):
        for inside in range(2):
            share = trust * ball[colour] + (1 - trust) ** 2 * PRIOR_SHARE * inside
            table[colour, inside] = share / (share + scene[colour] + 0.1 * PRIOR_SHARE)
    likeness = np.empty(height * width, np.float32)
    for at in range(len(bins)):
        likeness[at] = table[bins[at], flags[at] >> 7]
    return bins.reshape(height, width), likeness.reshape(height, width)


@fast_kernel
def _blend_in(ball: np.ndarray, bins: np.ndarray, x: float, y: float, radius: float, share: float) -> None:
    """Give the colours of a disc a share of the histogram, spilling into the neighbouring hues."""
    seen = np.zeros(len(ball), np.float32)
    count = 0
    for row in range(max(0, int(y - radius)), min(bins.shape[0], int(y + radius) + 1)):
        for column in range(max(0, int(x - radius)), min(bins.shape[1], int(x + radius) + 1)):
            if (column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2 <= radius**2:
                seen[bins[row, column]] += 1
                count += 1
    hue_step = SATURATIONS * VALUES
    for colour in range(len(ball) if count else 0):
        spilt = seen[colour - hue_step] + seen[(colour + hue_step) % len(ball)]
        ball[colour] += share * ((0.7 * seen[colour] + 0.15 * spilt) / count - ball[colour])
