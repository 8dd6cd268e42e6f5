"""Movement: what differs from the background, once the camera's own movement is taken out."""

import math

import cv2
import numpy as np

from nodes.compiled import fast_kernel
from nodes.track.cues.cue import Cue, Sighting
from nodes.track.cues.sampling import contrast
from nodes.track.view import View

BACKGROUND_SECONDS = 0.4
# Differences, as shares of the picture's brightness, that count as noise and as surely a change.
NOISE, CLEAR = 0.06, 0.25
# A slightly misplaced edge changes its pixels by this share of its strength.
EDGE_SLACK = 0.2
STILL_HINT = 0.4
INSIDE, AROUND = 5.0, -3.0
# What a still thing loses, before and after a moving ball has been seen.
STILL_AT_FIRST, STILL_LATER = -1.0, -3.0
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class MovementCue(Cue):
    """Favours circles that are not part of the scenery. A tracked ball that comes to rest never becomes scenery."""

    def __init__(self) -> None:
        self._background: np.ndarray | None = None
        self._brightness = 1.0
        self._offset = STILL_AT_FIRST

    def observe(self, view: View, camera: np.ndarray | None) -> None:
        if self._background is None:
            self._background, self._brightness = view.coarse.astype(np.float32), view.brightness
        elif camera is not None:
            # What comes into view at the edges starts as background.
            present = view.coarse.astype(np.float32)
            size = view.grey.shape[1], view.grey.shape[0]
            self._background = cv2.warpAffine(
                self._background, camera, size, present, borderMode=cv2.BORDER_TRANSPARENT
            )
        edges = cv2.morphologyEx(view.grey, cv2.MORPH_GRADIENT, _NEIGHBOURS)
        gain, self._brightness = view.brightness / self._brightness, view.brightness
        self._change, self.hint = _compare(view.coarse, self._background, edges, gain, view.brightness)
        self._view, self._gain = view, gain

    def score(self, circles: np.ndarray) -> np.ndarray:
        return contrast(self._change, circles, INSIDE + STILL_AT_FIRST - self._offset, AROUND, self._offset)

    def learn(self, sighting: Sighting | None) -> None:
        assert self._background is not None
        rate = 1 - math.exp(-self._view.step / BACKGROUND_SECONDS)
        under_ball = self._background[:0, :0]
        if sighting and sighting.proven:
            x, y, reach = sighting.x / 2, sighting.y / 2, sighting.radius / 2
            top, bottom, left, right = (max(0, round(edge)) for edge in (y - reach, y + reach, x - reach, x + reach))
            under_ball = self._background[top:bottom, left:right]
            if sighting.certain:
                self._offset += rate * (STILL_LATER - self._offset)
        kept = under_ball * self._gain
        image = self._view.coarse
        cv2.addWeighted(self._background, self._gain * (1 - rate), image, rate, 0, self._background, cv2.CV_32F)
        under_ball[:] = kept


@fast_kernel
def _compare(
    image: np.ndarray, background: np.ndarray, edges: np.ndarray, gain: float, brightness: float
) -> tuple[np.ndarray, np.ndarray]:
    """How surely each pixel has changed, from 0 to 1, and the hint that follows. `gain` is the change of exposure."""
    now, before, slack = image.reshape(-1), background.reshape(-1), edges.reshape(-1)
    change, hint = np.empty(len(slack), np.float32), np.empty(len(slack), np.float32)
    single = np.float32
    exposure, noise, slope = single(gain), single(NOISE * brightness), single(1 / ((CLEAR - NOISE) * brightness))
    for at in range(len(slack)):
        blue = single(now[3 * at]) - exposure * before[3 * at]
        green = single(now[3 * at + 1]) - exposure * before[3 * at + 1]
        red = single(now[3 * at + 2]) - exposure * before[3 * at + 2]
        difference = abs(green) + abs(red - green) + abs(blue - green)
        level = (difference - noise - single(EDGE_SLACK) * single(slack[at])) * slope
        change[at] = min(max(level, single(0)), single(1))
        hint[at] = single(STILL_HINT) + single(1 - STILL_HINT) * change[at]
    return change.reshape(edges.shape), hint.reshape(edges.shape)
