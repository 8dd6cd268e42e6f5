"""Movement: what differs from the background, once the camera's own movement is taken out."""

import math
from collections.abc import Sequence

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
# What a circle loses if all moves where a head would have its body: these points, in radii.
BELOW = -2.5
_BODY = np.array([(x, y) for x in (-1.2, -0.4, 0.4, 1.2) for y in (2.2, 3.2, 4.2)])
# What a still thing loses, before and after a moving ball has been seen.
STILL_AT_FIRST, STILL_LATER = -1.0, -3.0
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class MovementCue(Cue):
    """Favours circles that are not part of the scenery. A tracked ball that comes to rest never becomes scenery."""

    def __init__(self) -> None:
        self._background: np.ndarray | None = None
        self._brightness = 1.0
        self._offset = STILL_AT_FIRST
        self.change = np.zeros((0, 0), np.float32)
        """How surely each pixel of `View.coarse` has changed, from 0 to 1."""

    def observe(self, view: View, camera: np.ndarray | None) -> None:
        self._first = self._background is None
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
        self.change, self.hint = _compare(view.coarse, self._background, edges, gain, view.brightness)
        self._view, self._gain = view, gain

    def score(self, circles: np.ndarray) -> np.ndarray:
        if self._first:
            return np.zeros(len(circles))
        scores = contrast(self.change, circles, INSIDE + STILL_AT_FIRST - self._offset, AROUND, self._offset)
        _mark_down_heads(scores, self.change, circles, BELOW)
        return scores

    def learn(self, sighting: Sighting | None) -> None:
        self.learn_all([sighting] if sighting else [])

    def learn_all(self, sightings: Sequence[Sighting]) -> None:
        assert self._background is not None
        rate = 1 - math.exp(-self._view.step / BACKGROUND_SECONDS)
        if any(sighting.certain for sighting in sightings):
            self._offset += rate * (STILL_LATER - self._offset)
        under_balls = [_under(self._background, sighting) for sighting in sightings if sighting.proven]
        kept = [patch * self._gain for patch in under_balls]
        _blend(self._background, self._view.coarse, self._gain * (1 - rate), rate)
        for patch, before in zip(under_balls, kept, strict=True):
            patch[:] = before


def _under(background: np.ndarray, sighting: Sighting) -> np.ndarray:
    x, y, reach = sighting.x / 2, sighting.y / 2, sighting.radius / 2
    top, bottom, left, right = (max(0, round(edge)) for edge in (y - reach, y + reach, x - reach, x + reach))
    return background[top:bottom, left:right]


@fast_kernel
def _blend(background: np.ndarray, image: np.ndarray, kept: float, added: float) -> None:
    old, new, keep, add = background.reshape(-1), image.reshape(-1), np.float32(kept), np.float32(added)
    for at in range(len(old)):
        # The small constant keeps a black scene from decaying into slow, subnormal numbers.
        old[at] = keep * old[at] + add * np.float32(new[at]) + np.float32(1e-6)


@fast_kernel
def _mark_down_heads(scores: np.ndarray, change: np.ndarray, circles: np.ndarray, weight: float) -> None:
    for index in range(len(circles)):
        for point in range(len(_BODY)):
            x = (circles[index, 0] + circles[index, 2] * _BODY[point, 0]) / 2
            y = (circles[index, 1] + circles[index, 2] * _BODY[point, 1]) / 2
            if 0 <= x < change.shape[1] and 0 <= y < change.shape[0]:
                scores[index] += weight / len(_BODY) * change[int(y), int(x)]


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
