"""The movement cue: background subtraction against a running average, which is warped to follow the camera."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from engine.kit.compiled import fast_kernel
from nodes.track.cues.cue import Sighting
from nodes.track.cues.sampling import contrast
from nodes.track.view import PixelBounds, View

BACKGROUND_SECONDS = 0.4
"""The running average's time constant."""
NOISE_SHARE = 0.06
"""A difference under this share of the picture's brightness is noise."""
CLEAR_SHARE = 0.25
"""A difference over this share is certainly a change."""
EDGE_SLACK = 0.2
"""The share of an edge's contrast that is allowed for, since the background is never aligned exactly."""
STILL_HINT = 0.4
"""The factor on the search hint where nothing moves."""
INSIDE_WEIGHT = 5.0
"""Log odds for a circle in which everything has changed."""
AROUND_WEIGHT = -3.0
"""Log odds for change all around it, which suggests a larger object."""
BODY_WEIGHT = -2.5
"""Log odds for change at all the points of `_BODY`, which suggests that the circle is a head."""
_BODY = np.array([(x, y) for x in (-1.2, -0.4, 0.4, 1.2) for y in (2.2, 3.2, 4.2)])
"""Points below a circle, in radii, where a head has its body."""
STILL_AT_FIRST = -1.0
"""Log odds for an object that stands still, until a moving ball has been seen."""
STILL_LATER = -3.0
"""The same afterwards, when a still object is more likely scenery."""


class MovementCue:
    """Keeps the background model. It is not updated under a tracked ball, so a ball that comes to rest stays
    foreground.
    """

    def __init__(self) -> None:
        self._background: np.ndarray = np.zeros((0, 0, 3), np.float32)
        self.change: np.ndarray = np.zeros((0, 0), np.float32)
        """How surely each pixel of `View.coarse` has changed, from 0 to 1."""
        self.still_odds = math.nan
        """The current log odds for a still object. It is NaN in the first frame, which shows no movement."""
        self._brightness = 1.0
        self._gain = 1.0

    def observe(self, view: View, camera: np.ndarray | None) -> None:
        if not self._background.size:
            self._background = view.coarse.astype(np.float32)
            self._brightness = view.brightness
            self.change = np.zeros(view.grey.shape, np.float32)
        elif camera is not None:
            # What comes into view at the edges starts as background.
            present = view.coarse.astype(np.float32)
            size = view.grey.shape[::-1]
            self._background = cv2.warpAffine(
                self._background, camera, size, present, borderMode=cv2.BORDER_TRANSPARENT
            )
        self._gain = view.brightness / self._brightness
        self._brightness = view.brightness

    def attend(self, view: View, window: PixelBounds) -> None:
        _compare(view.coarse, view.grey, self._background, window, self._gain, view.brightness, self.change)

    def hint_with(self, other: np.ndarray) -> np.ndarray:
        """Another cue's hint, weakened where nothing moves."""
        return _hint(other, self.change)

    def learn(self, view: View, sightings: Sequence[Sighting]) -> None:
        rate = 1 - math.exp(-view.step / BACKGROUND_SECONDS)
        if math.isnan(self.still_odds):
            self.still_odds = STILL_AT_FIRST
        if any(sighting.certain for sighting in sightings):
            self.still_odds += rate * (STILL_LATER - self.still_odds)
        under_balls = [_under(self._background, sighting) for sighting in sightings if sighting.proven]
        kept = [patch * self._gain for patch in under_balls]
        _blend(self._background, view.coarse, self._gain * (1 - rate), rate)
        for patch, before in zip(under_balls, kept, strict=True):
            patch[:] = before


def _under(background: np.ndarray, sighting: Sighting) -> np.ndarray:
    x = sighting.x / 2
    y = sighting.y / 2
    reach = sighting.radius / 2
    top, bottom, left, right = (max(0, round(edge)) for edge in (y - reach, y + reach, x - reach, x + reach))
    return background[top:bottom, left:right]


@fast_kernel
def add_movement(scores: np.ndarray, circles: np.ndarray, change: np.ndarray, still_odds: float) -> None:
    """Favour circles that are not part of the scenery, and have no moving body under them."""
    if math.isnan(still_odds):
        return
    for index, found in enumerate(
        contrast(change, circles, INSIDE_WEIGHT + STILL_AT_FIRST - still_odds, AROUND_WEIGHT, still_odds)
    ):
        scores[index] += found
        for point in range(len(_BODY)):
            x = (circles[index, 0] + circles[index, 2] * _BODY[point, 0]) / 2
            y = (circles[index, 1] + circles[index, 2] * _BODY[point, 1]) / 2
            if 0 <= x < change.shape[1] and 0 <= y < change.shape[0]:
                scores[index] += BODY_WEIGHT / len(_BODY) * change[int(y), int(x)]


@fast_kernel
def _blend(background: np.ndarray, image: np.ndarray, kept: float, added: float) -> None:
    old = background.reshape(-1)
    new = image.reshape(-1)
    keep = np.float32(kept)
    add = np.float32(added)
    for at in range(len(old)):
        # The small constant keeps a black scene from decaying into slow, subnormal numbers.
        old[at] = keep * old[at] + add * np.float32(new[at]) + np.float32(1e-6)


@fast_kernel
def _hint(other: np.ndarray, change: np.ndarray) -> np.ndarray:
    return other * (np.float32(STILL_HINT) + np.float32(1 - STILL_HINT) * change)


@fast_kernel
def _compare(
    image: np.ndarray,
    grey: np.ndarray,
    background: np.ndarray,
    window: PixelBounds,
    gain: float,
    brightness: float,
    change: np.ndarray,
) -> None:
    """Fill in `change` within the window. `gain` is the change of exposure."""
    left, top, right, bottom = window
    height, width = grey.shape
    float32 = np.float32
    exposure = float32(gain)
    noise = float32(NOISE_SHARE * brightness)
    slope = float32(1 / ((CLEAR_SHARE - NOISE_SHARE) * brightness))
    # Each column's extremes over three rows, with the outer columns repeated.
    highs = np.empty(width + 2, np.uint8)
    lows = np.empty(width + 2, np.uint8)
    for row in range(top, bottom):
        above = grey[max(row - 1, 0)]
        here = grey[row]
        below = grey[min(row + 1, height - 1)]
        for x in range(width):
            highs[x + 1] = max(above[x], here[x], below[x])
            lows[x + 1] = min(above[x], here[x], below[x])
        highs[0] = highs[1]
        lows[0] = lows[1]
        highs[-1] = highs[-2]
        lows[-1] = lows[-2]
        now = image[row].reshape(-1)[3 * left :]
        before = background[row].reshape(-1)[3 * left :]
        high = highs[left:]
        low = lows[left:]
        found = change[row, left:right]
        for x in range(len(found)):
            edge = float32(max(high[x], high[x + 1], high[x + 2])) - float32(min(low[x], low[x + 1], low[x + 2]))
            blue = float32(now[3 * x]) - exposure * before[3 * x]
            green = float32(now[3 * x + 1]) - exposure * before[3 * x + 1]
            red = float32(now[3 * x + 2]) - exposure * before[3 * x + 2]
            difference = abs(green) + abs(red - green) + abs(blue - green)
            found[x] = min(max((difference - noise - float32(EDGE_SLACK) * edge) * slope, float32(0)), float32(1))
