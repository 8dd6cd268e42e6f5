"""Specks: small connected patches of foreground, each with the log odds that it is a ball.

A ball of four pixels, or a streak of blur, has no usable outline or colour. It differs from moving limbs and rackets by
its contrast and by being isolated.
"""

import math

import cv2
import numpy as np

from engine.kit.compiled import kernel
from nodes.track import rivals
from nodes.track.rivals import CONFIDENCE, ODDS, STREAK_X, STREAK_Y, TONE, TRUST, UNLIKELY, UNTRUSTED, H, W, X, Y

LOW_THRESHOLD = 7
"""Grey levels of foreground."""
HIGH_THRESHOLD = 28
"""Patches are also cut at this level, which separates a ball from a shadow or blur that it touches."""
MAX_HALF_WIDTH = 14
"""Pixels of the foreground map."""
MAX_HALF_LENGTH = 45
"""Pixels of the foreground map. A fast ball's streak is this long."""
MIN_MASS = 14
"""The least sum of a patch's levels. Less is noise."""
BASE_LOG_ODDS = -3.2
"""A patch's log odds are this, plus the weighted logarithms of its contrast and of the foreground around it."""
CONTRAST_WEIGHT = 1.7
NEAR_WEIGHT = -2.0
"""For the mean foreground within `NEAR_REACH`."""
FAR_WEIGHT = -0.8
"""For the mean foreground within `FAR_REACH`."""
NEUTRAL_CONTRAST = 20
"""Grey levels. This contrast gains nothing."""
MAX_REWARDED_CONTRAST = 120
"""Grey levels. More gains no more."""
NOISE_LEVEL = 0.5
"""Grey levels that are added to the surrounding foreground, so that its logarithm stays finite."""
PRESENCE_WEIGHT = 0.7
"""Log odds for standing out in the picture itself. The ghost that a moved object leaves does not."""
NEAR_REACH = 5
"""Pixels of the foreground map, beyond the patch's own size."""
FAR_REACH = 20
"""The same."""
MAX_PATCHES = 256
"""Only the likeliest are kept, which bounds the cost in a busy picture."""


class Specks:
    """The specks of one picture."""

    def __init__(self, foreground: np.ndarray, grey: np.ndarray) -> None:
        levels = cv2.min(cv2.convertScaleAbs(foreground), HIGH_THRESHOLD)
        self._sums = cv2.integral(levels)
        self.found = _patches(foreground, np.flatnonzero(levels >= LOW_THRESHOLD), self._sums, grey)
        """As rows of rivals, in the pixels of `grey`."""

    def foreground_shares(self, circles: np.ndarray) -> np.ndarray:
        """For rows of (x, y, radius), the share of foreground in each circle and around it."""
        return _foreground_shares(self._sums, circles)


@kernel
def best_apart(specks: np.ndarray, count: int) -> np.ndarray:
    """Non-maximum suppression: the `count` likeliest specks that do not overlap a likelier one."""
    kept = [0][:0]
    for at in np.argsort(-specks[:, ODDS], kind="mergesort"):
        is_new = len(kept) < count
        for other in kept:
            apart = math.hypot(specks[at, X] - specks[other, X], specks[at, Y] - specks[other, Y])
            is_new &= apart > max(specks[other, W] / 2, 3.0)
        if is_new:
            kept.append(at)
    return specks[np.array(kept)]


@kernel
def _patches(foreground: np.ndarray, starts: np.ndarray, sums: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """`starts` are the flat indices of the pixels that reach the lower threshold."""
    found = np.zeros((MAX_PATCHES + 1, rivals.COLUMNS))
    count = 0
    pixels = np.empty((len(starts), 2), np.int16)
    taken = np.zeros(foreground.shape, np.uint8)
    for level in LOW_THRESHOLD, HIGH_THRESHOLD:
        for start in starts:
            if abs(foreground.flat[start]) < level or taken.flat[start] == level:
                continue
            y, x = divmod(start, foreground.shape[1])
            size = _flood(foreground, taken, level, x, y, pixels)
            if not _describe(foreground, sums, grey, pixels[:size], found[count]):
                continue
            if count < MAX_PATCHES:
                count += 1
            else:
                weakest = found[:, ODDS].argmin()
                for column in range(rivals.COLUMNS):
                    found[weakest, column] = found[count, column]
    return found[:count]


@kernel
def _flood(foreground: np.ndarray, taken: np.ndarray, level: int, x: int, y: int, pixels: np.ndarray) -> int:
    """Flood-fill the pixels of this one's sign that reach `level`, into `pixels`. Returns their number.

    Novel pixels are rare, so the whole search is over three times as fast as OpenCV's labelling of the four masks
    alone.
    """
    height, width = foreground.shape
    sign = np.sign(foreground[y, x])
    pixels[0, 0] = x
    pixels[0, 1] = y
    taken[y, x] = level
    size = 1
    at = 0
    while at < size:
        x = pixels[at, 0]
        y = pixels[at, 1]
        at += 1
        for row in range(max(y - 1, 0), min(y + 2, height)):
            for column in range(max(x - 1, 0), min(x + 2, width)):
                if taken[row, column] != level and sign * foreground[row, column] >= level:
                    pixels[size, 0] = column
                    pixels[size, 1] = row
                    taken[row, column] = level
                    size += 1
    return size


@kernel
def _describe(
    foreground: np.ndarray, sums: np.ndarray, grey: np.ndarray, pixels: np.ndarray, speck: np.ndarray
) -> bool:
    """Fill in a speck from its pixels' image moments. Returns False if it cannot be a ball."""
    peak = 0.0
    mass = 0.0
    cx = 0.0
    cy = 0.0
    xx = 0.0
    xy = 0.0
    yy = 0.0
    for at in range(len(pixels)):
        peak = max(peak, abs(foreground[pixels[at, 1], pixels[at, 0]]))
    for at in range(len(pixels)):
        x = pixels[at, 0] + 0.5
        y = pixels[at, 1] + 0.5
        # A pixel at the rim counts by how much of it the ball covers, and a ball's own pattern hardly does.
        weight = min(abs(foreground[pixels[at, 1], pixels[at, 0]]), max(0.8 * peak, LOW_THRESHOLD))
        mass += weight
        cx += weight * x
        cy += weight * y
        xx += weight * x * x
        xy += weight * x * y
        yy += weight * y * y
    cx = cx / mass
    cy = cy / mass
    xx = xx / mass - cx**2 + 1 / 12
    xy = xy / mass - cx * cy
    yy = yy / mass - cy**2 + 1 / 12
    mean = (xx + yy) / 2
    split = math.hypot((xx - yy) / 2, xy)
    length = 2 * math.sqrt(mean + split)
    radius = 2 * math.sqrt(mean - split)
    if radius > MAX_HALF_WIDTH or length > MAX_HALF_LENGTH or mass < MIN_MASS:
        return False
    wide = 2 * math.sqrt(xx)
    tall = 2 * math.sqrt(yy)
    own = _sum_round(sums, cx, cy, wide + 1.5, tall + 1.5)
    near = _mean_between(own, _sum_round(sums, cx, cy, wide + radius + NEAR_REACH, tall + radius + NEAR_REACH))
    far = _mean_between(own, _sum_round(sums, cx, cy, 2 * radius + FAR_REACH, 2 * radius + FAR_REACH))
    odds = (
        BASE_LOG_ODDS
        + CONTRAST_WEIGHT * math.log(min(peak, MAX_REWARDED_CONTRAST) / NEUTRAL_CONTRAST)
        - math.log(length / radius)
    )
    odds += NEAR_WEIGHT * math.log(near + NOISE_LEVEL) + FAR_WEIGHT * math.log(far + NOISE_LEVEL)
    if odds < UNLIKELY:
        return False
    angle = math.atan2(2 * xy, xx - yy) / 2
    tone = np.sign(foreground[pixels[0, 1], pixels[0, 0]])
    speck[X] = 2 * cx
    speck[Y] = 2 * cy
    speck[W] = 4 * radius
    speck[H] = 4 * radius
    speck[TONE] = tone
    streak = 2 * (length - radius)
    speck[STREAK_X] = streak * math.cos(angle)
    speck[STREAK_Y] = streak * math.sin(angle)
    middle, one, other = places_across(speck, grey.shape)
    stands_out = min(tone * (float(grey[middle]) - grey[one]), tone * (float(grey[middle]) - grey[other]))
    speck[ODDS] = odds + PRESENCE_WEIGHT * min(max(stands_out / peak, -1.0), 1.0)
    speck[TRUST] = UNTRUSTED
    speck[CONFIDENCE] = 0.5 + 0.5 / (1 + math.exp(-speck[ODDS]))
    return True


@kernel
def places_across(speck: np.ndarray, shape: tuple) -> tuple:
    """The (row, column) of the speck's middle, and of the background on either side of its streak."""
    angle = math.atan2(speck[STREAK_Y], speck[STREAK_X])
    reach = speck[W] / 2 + 2.5
    x = speck[X]
    y = speck[Y]
    right = -reach * math.sin(angle)
    down = reach * math.cos(angle)
    return _pixel(x, y, shape), _pixel(x + right, y + down, shape), _pixel(x - right, y - down, shape)


@kernel
def _pixel(x: float, y: float, shape: tuple) -> tuple[int, int]:
    return min(max(int(y), 0), shape[0] - 1), min(max(int(x), 0), shape[1] - 1)


@kernel
def _foreground_shares(sums: np.ndarray, circles: np.ndarray) -> np.ndarray:
    shares = np.empty((len(circles), 2))
    for at in range(len(circles)):
        x = circles[at, 0] / 2
        y = circles[at, 1] / 2
        radius = circles[at, 2] / 2
        total, area = _sum_round(sums, x, y, 0.8 * radius, 0.8 * radius)
        own = _sum_round(sums, x, y, radius + 1.5, radius + 1.5)
        far = 3 * radius + NEAR_REACH
        shares[at, 0] = total / max(area, 1)
        shares[at, 1] = _mean_between(own, _sum_round(sums, x, y, far, far))
    return shares / HIGH_THRESHOLD


@kernel
def _sum_round(sums: np.ndarray, x: float, y: float, across: float, down: float) -> tuple[int, int]:
    """The sum in a box, and its area."""
    top, left = _pixel(x - across, y - down, sums.shape)
    bottom, right = _pixel(x + across + 1, y + down + 1, sums.shape)
    return sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left], (right - left) * (
        bottom - top
    )


@kernel
def _mean_between(inner: tuple[int, int], outer: tuple[int, int]) -> float:
    return max(outer[0] - inner[0], 0) / max(outer[1] - inner[1], 1)
