"""The colour cue: histogram back-projection of the ball's colours against the scene's, with the mask as a prior."""

import math

import numpy as np

from engine.kit.compiled import fast_kernel, kernel
from nodes.colour.ranges import BASKETBALL
from nodes.colour.threshold import hsv_of, select
from nodes.track.cues.cue import UNCONFIRMED_SECONDS, Sighting
from nodes.track.cues.sampling import contrast
from nodes.track.view import PixelBounds, View

HUES = 45
"""Histogram bins. Hue is the finest axis, since shading changes it least."""
SATURATIONS = 8
VALUES = 4
PRIOR_SHARE = 0.01
"""The share of the ball that each colour bin within the mask is assumed to hold, before a ball has been seen."""
MAX_TRUST = 0.7
"""The most weight of the learned histogram. The prior keeps the rest, so that a change of light or a mistake can be
undone.
"""
CHOSEN_TRUST = 0.9
"""The same for a ball that the user chose."""
LEARNING_SECONDS = 0.3
"""The time constant with which the histogram follows a ball that is certain."""
FORGETTING_SECONDS = 5.0
"""The time constant with which its weight decays while no ball is seen."""
INSIDE_WEIGHT = 11.0
"""Log odds for a circle that is full of ball colours."""
AROUND_WEIGHT = -4.5
"""Log odds for ball colours all around it, which suggest a larger object."""
OFFSET = -8.0
"""Log odds for a circle with no ball colours."""
MIN_LOG_ODDS = -5.0
"""A ball can lose its colour against the sky, and the other cues must then be able to outweigh this one."""


class ColourCue:
    """Learns the ball's colours and the scene's."""

    def __init__(self) -> None:
        self._ball, self._scene = np.zeros((2, HUES * SATURATIONS * VALUES), np.float32)
        self._trust = 0.0
        self._is_chosen = False
        self._min_trust = 0.0
        self._last = (0.0, 0.0, 0.0)
        self._bins: np.ndarray = np.zeros((0, 0), np.uint16)
        self.probability: np.ndarray = np.zeros((0, 0), np.float32)
        """For each pixel of `View.coarse`, the probability from its colour that it is ball and not scene."""

    def attend(self, view: View, window: PixelBounds, is_whole: bool) -> None:
        """Update `probability` within a window. The scene's histogram is updated only if that is the whole picture."""
        if self._bins.shape != view.grey.shape:
            self._bins = np.zeros(view.grey.shape, np.uint16)
            self.probability = np.zeros(view.grey.shape, np.float32)
        allowed = select(view.coarse, [BASKETBALL]) if view.mask is None else view.mask
        _sort_into_bins(view.coarse, window, self._bins)
        if is_whole:
            _count_scene(self._bins, self._last, self._scene)
        _back_project(self._bins, allowed, window, self._ball, self._scene, self._trust, self.probability)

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
        self._trust = self._min_trust = CHOSEN_TRUST

    def learn(self, view: View, sighting: Sighting | None) -> None:
        if sighting is None:
            forgetting = UNCONFIRMED_SECONDS if self._is_chosen else FORGETTING_SECONDS
            self._trust = max(self._trust * math.exp(-view.step / forgetting), self._min_trust)
            return
        self._last = (sighting.x / 2, sighting.y / 2, 0.6 * sighting.radius)
        if sighting.certain:
            rate = 1 - math.exp(-view.step / LEARNING_SECONDS)
            max_trust = CHOSEN_TRUST if self._is_chosen else MAX_TRUST
            self._trust += rate * (max_trust - self._trust)
            self._min_trust = self._trust * self._is_chosen
            share = rate * max_trust / self._trust
            _blend_in(self._ball, self._bins, sighting.x / 2, sighting.y / 2, 0.4 * sighting.radius, share)


@fast_kernel
def add_colour(scores: np.ndarray, circles: np.ndarray, probability: np.ndarray) -> None:
    """Favour circles that are filled with ball colours and not surrounded by them."""
    for index, found in enumerate(contrast(probability, circles, INSIDE_WEIGHT, AROUND_WEIGHT, OFFSET)):
        scores[index] += max(found, MIN_LOG_ODDS)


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
    """Histogram the scene. The ball's last circle is left out, or a large ball would make its own colour common."""
    scene[:] = 0
    for row in range(0, len(bins), 2):
        for column in range(row % 3, bins.shape[1], 3):
            if (column - last[0]) ** 2 + (row - last[1]) ** 2 >= last[2] ** 2:
                scene[bins[row, column]] += 6 / bins.size


@fast_kernel
def _back_project(
    bins: np.ndarray,
    allowed: np.ndarray,
    window: PixelBounds,
    ball: np.ndarray,
    scene: np.ndarray,
    trust: float,
    probability: np.ndarray,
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
        found = probability[row, left:right]
        for x in range(len(found)):
            found[x] = table[colours[x], flags[x] >> 7]


@fast_kernel
def _blend_in(ball: np.ndarray, bins: np.ndarray, x: float, y: float, radius: float, share: float) -> None:
    """Blend a disc's colours into the histogram with the weight `share`, smoothed over neighbouring hues."""
    seen = np.zeros(len(ball), np.float32)
    count = 0
    for row in range(max(0, int(y - radius)), min(bins.shape[0], int(y + radius) + 1)):
        for column in range(max(0, int(x - radius)), min(bins.shape[1], int(x + radius) + 1)):
            if (column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2 <= radius**2:
                seen[bins[row, column]] += 1
                count += 1
    hue_step = SATURATIONS * VALUES
    for colour in range(len(ball) if count else 0):
        neighbours = seen[colour - hue_step] + seen[colour + hue_step - len(ball)]
        ball[colour] += share * ((0.7 * seen[colour] + 0.15 * neighbours) / count - ball[colour])
