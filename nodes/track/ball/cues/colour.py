"""Colour: what the mask allows or this ball has shown, weighed against how common it is in the scene."""

import math

import numpy as np

from engine.kit.compiled import fast_kernel, kernel
from nodes.colour.ranges import BASKETBALL
from nodes.colour.threshold import hsv_of, select
from nodes.track.cues.cue import DOUBTING_SECONDS, Sighting
from nodes.track.cues.sampling import contrast
from nodes.track.view import PixelBounds, View

HUES = 45
SATURATIONS = 8
VALUES = 4
# The share of a ball that one colour bin is taken to hold, before any ball has been seen.
PRIOR_SHARE = 0.01
# The prior keeps a say, so that a change of light or a wrong lesson can be undone.
MAX_TRUST = 0.7
# A ball that was chosen, once it has been seen to move, is not forgotten.
CHOSEN_TRUST = 0.9
LEARNING_SECONDS = 0.3
FORGETTING_SECONDS = 5.0
INSIDE = 11.0
AROUND = -4.5
OFFSET = -8.0
# A ball can lose its colour against the sky, and be followed by the other cues meanwhile.
WORST = -5.0


class ColourCue:
    """Learns the ball's colours and the scene's."""

    def __init__(self) -> None:
        self._ball, self._scene = np.zeros((2, HUES * SATURATIONS * VALUES), np.float32)
        self._trust = 0.0
        self._is_chosen = False
        self._least_trust = 0.0
        self._last = (0.0, 0.0, 0.0)
        self._bins: np.ndarray = np.zeros((0, 0), np.uint16)
        self.likeness: np.ndarray = np.zeros((0, 0), np.float32)
        """The chance that each pixel of `View.coarse`, by its colour, is ball rather than scene."""

    def attend(self, view: View, window: PixelBounds, is_whole: bool) -> None:
        """The scene's colours are counted anew only in the whole picture."""
        if self._bins.shape != view.grey.shape:
            self._bins = np.zeros(view.grey.shape, np.uint16)
            self.likeness = np.zeros(view.grey.shape, np.float32)
        allowed = select(view.coarse, [BASKETBALL]) if view.mask is None else view.mask
        _sort_into_bins(view.coarse, window, self._bins)
        if is_whole:
            _count_scene(self._bins, self._last, self._scene)
        _liken(self._bins, allowed, window, self._ball, self._scene, self._trust, self.likeness)

    def choose(self, ball: Sighting) -> None:
        _blend_in(self._ball, self._bins, ball.x / 2, ball.y / 2, max(0.4 * ball.radius, 0.75), 1.0)
        self._is_chosen = True
        self._trust = CHOSEN_TRUST
        self._last = ball.x / 2, ball.y / 2, 0.6 * ball.radius

    def model(self) -> np.ndarray:
        return self._ball.copy()

    def recall(self, colours: np.ndarray) -> None:
        self._ball[:] = colours
        self._is_chosen = True
        self._trust = self._least_trust = CHOSEN_TRUST

    def learn(self, view: View, sighting: Sighting | None) -> None:
        if sighting is None:
            forgetting = DOUBTING_SECONDS if self._is_chosen else FORGETTING_SECONDS
            self._trust = max(self._trust * math.exp(-view.step / forgetting), self._least_trust)
            return
        self._last = (sighting.x / 2, sighting.y / 2, 0.6 * sighting.radius)
        if sighting.certain:
            rate = 1 - math.exp(-view.step / LEARNING_SECONDS)
            most = CHOSEN_TRUST if self._is_chosen else MAX_TRUST
            self._trust += rate * (most - self._trust)
            self._least_trust = self._trust * self._is_chosen
            share = rate * most / self._trust
            _blend_in(self._ball, self._bins, sighting.x / 2, sighting.y / 2, 0.4 * sighting.radius, share)


@fast_kernel
def add_colour(scores: np.ndarray, circles: np.ndarray, likeness: np.ndarray) -> None:
    """Favour circles that are filled with ball colours and not surrounded by them."""
    for index, found in enumerate(contrast(likeness, circles, INSIDE, AROUND, OFFSET)):
        scores[index] += max(found, WORST)


@kernel
def _sort_into_bins(image: np.ndarray, window: PixelBounds, bins: np.ndarray) -> None:
    left, top, right, bottom = window
    for row in range(top, bottom):
        colours = image[row].reshape(-1)[3 * left :]
        found = bins[row, left:right]
        for x in range(len(found)):
            hue, saturation, value = hsv_of(colours[3 * x], colours[3 * x + 1], colours[3 * x + 2])
            found[x] = (min(int(hue) >> 2, HUES - 1) * SATURATIONS + (saturation >> 5)) * VALUES + (value >> 6)


@fast_kernel
def _count_scene(bins: np.ndarray, last: tuple[float, float, float], scene: np.ndarray) -> None:
    """The ball's last circle is not scene, or a ball that is close by would make its own colour common."""
    scene[:] = 0
    for row in range(0, len(bins), 2):
        for column in range(row % 3, bins.shape[1], 3):
            if (column - last[0]) ** 2 + (row - last[1]) ** 2 >= last[2] ** 2:
                scene[bins[row, column]] += 6 / bins.size


@fast_kernel
def _liken(
    bins: np.ndarray,
    allowed: np.ndarray,
    window: PixelBounds,
    ball: np.ndarray,
    scene: np.ndarray,
    trust: float,
    likeness: np.ndarray,
) -> None:
    table = np.empty((len(ball), 2), np.float32)
    for colour in range(len(ball)):
        for inside in range(2):
            share = trust * ball[colour] + (1 - trust) ** 2 * PRIOR_SHARE * inside
            table[colour, inside] = share / (share + scene[colour] + 0.1 * PRIOR_SHARE)
    left, top, right, bottom = window
    for row in range(top, bottom):
        colours = bins[row, left:right]
        flags = allowed[row, left:right]
        found = likeness[row, left:right]
        for x in range(len(found)):
            found[x] = table[colours[x], flags[x] >> 7]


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
        spilt = seen[colour - hue_step] + seen[colour + hue_step - len(ball)]
        ball[colour] += share * ((0.7 * seen[colour] + 0.15 * spilt) / count - ball[colour])
