"""Specks: small patches of novelty, each with the odds that it is a ball.

A ball of four pixels, or a streak of blur, has no outline or colour to go by. It is told from the limbs and rackets
that also move by standing out, and by being alone.
"""

import math

import cv2
import numpy as np

from engine.kit.compiled import kernel
from nodes.track import rivals
from nodes.track.rivals import CONFIDENCE, ODDS, STREAK_X, STREAK_Y, TONE, TRUST, UNLIKELY, UNTRUSTED, H, W, X, Y

FAINT = 7
STRONG = 28
"""Levels of novelty. Patches are cut out at both, so that a ball comes free of a shadow or a blur that it touches."""
# In pixels of the novelty map: the greatest half width and half length. And the least sum of levels.
WIDEST = 14
LONGEST = 45
MIN_MASS = 14
# The log odds of a patch: a base, and per log of its contrast, of the novelty near it and of that further out.
BASE = -3.2
CONTRAST = 1.7
NEAR = -2.0
FAR = -0.8
DEFAULT_CONTRAST = 20
AMPLE_CONTRAST = 120
QUIET = 0.5
# For standing out from its sides in the picture itself, which the place that something has left does not.
PRESENT = 0.7
# The reaches of near and far, in pixels of the novelty map, besides the patch's own size.
NEAR_REACH = 5
FAR_REACH = 20
MAX_PATCHES = 256


class Specks:
    """Those of one picture."""

    def __init__(self, novelty: np.ndarray, grey: np.ndarray) -> None:
        levels = cv2.min(cv2.convertScaleAbs(novelty), STRONG)
        self._sums = cv2.integral(levels)
        self.found = _patches(novelty, levels, self._sums, grey)
        """As rows of rivals, in the pixels of `grey`."""

    def stir(self, circles: np.ndarray) -> np.ndarray:
        """For rows of (x, y, radius), the shares of each and of its surroundings that are new."""
        return _stir(self._sums, circles)


@kernel
def best_apart(specks: np.ndarray, count: int) -> np.ndarray:
    """The likeliest few, without those that repeat a likelier one."""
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
def _patches(novelty: np.ndarray, levels: np.ndarray, sums: np.ndarray, grey: np.ndarray) -> np.ndarray:
    found = np.zeros((MAX_PATCHES + 1, rivals.COLUMNS))
    count = 0
    pixels = np.empty((novelty.size, 2), np.int16)
    taken = np.zeros(novelty.shape, np.uint8)
    for level in FAINT, STRONG:
        for y in range(len(levels)):
            row = levels[y]
            for x in range(len(row) if _highest(row) >= level else 0):
                if row[x] < level or taken[y, x] == level:
                    continue
                size = _flood(novelty, taken, level, x, y, pixels)
                if _describe(novelty, sums, grey, pixels[:size], found[count]):
                    if count < MAX_PATCHES:
                        count += 1
                    else:
                        found[found[:, ODDS].argmin()] = found[count]
    return found[:count]


@kernel
def _highest(row: np.ndarray) -> int:
    highest = np.uint8(0)
    for x in range(len(row)):
        highest = max(highest, row[x])
    return int(highest)


@kernel
def _flood(novelty: np.ndarray, taken: np.ndarray, level: int, x: int, y: int, pixels: np.ndarray) -> int:
    """Flood-fill the pixels of this one's sign that reach `level`, into `pixels`. Returns their number.

    Novel pixels are rare, so the whole search is over three times as fast as OpenCV's labelling of the four masks
    alone.
    """
    height, width = novelty.shape
    sign = np.sign(novelty[y, x])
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
                if taken[row, column] != level and sign * novelty[row, column] >= level:
                    pixels[size, 0] = column
                    pixels[size, 1] = row
                    taken[row, column] = level
                    size += 1
    return size


@kernel
def _describe(novelty: np.ndarray, sums: np.ndarray, grey: np.ndarray, pixels: np.ndarray, speck: np.ndarray) -> bool:
    """Fill in the speck that these pixels make. False if it is no ball."""
    peak = 0.0
    mass = 0.0
    cx = 0.0
    cy = 0.0
    xx = 0.0
    xy = 0.0
    yy = 0.0
    for at in range(len(pixels)):
        peak = max(peak, abs(novelty[pixels[at, 1], pixels[at, 0]]))
    for at in range(len(pixels)):
        x = pixels[at, 0] + 0.5
        y = pixels[at, 1] + 0.5
        # A pixel at the rim counts by how much of it the ball covers, and a ball's own pattern hardly does.
        weight = min(abs(novelty[pixels[at, 1], pixels[at, 0]]), max(0.8 * peak, FAINT))
        mass = mass + weight
        cx = cx + weight * x
        cy = cy + weight * y
        xx = xx + weight * x * x
        xy = xy + weight * x * y
        yy = yy + weight * y * y
    cx = cx / mass
    cy = cy / mass
    xx = xx / mass - cx**2 + 1 / 12
    xy = xy / mass - cx * cy
    yy = yy / mass - cy**2 + 1 / 12
    mean = (xx + yy) / 2
    split = math.hypot((xx - yy) / 2, xy)
    length = 2 * math.sqrt(mean + split)
    radius = 2 * math.sqrt(mean - split)
    if radius > WIDEST or length > LONGEST or mass < MIN_MASS:
        return False
    wide = 2 * math.sqrt(xx)
    tall = 2 * math.sqrt(yy)
    own = _sum_round(sums, cx, cy, wide + 1.5, tall + 1.5)
    near = _mean_between(own, _sum_round(sums, cx, cy, wide + radius + NEAR_REACH, tall + radius + NEAR_REACH))
    far = _mean_between(own, _sum_round(sums, cx, cy, 2 * radius + FAR_REACH, 2 * radius + FAR_REACH))
    odds = BASE + CONTRAST * math.log(min(peak, AMPLE_CONTRAST) / DEFAULT_CONTRAST) - math.log(length / radius)
    odds += NEAR * math.log(near + QUIET) + FAR * math.log(far + QUIET)
    if odds < UNLIKELY:
        return False
    angle = math.atan2(2 * xy, xx - yy) / 2
    tone = np.sign(novelty[pixels[0, 1], pixels[0, 0]])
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
    speck[ODDS] = odds + PRESENT * min(max(stands_out / peak, -1.0), 1.0)
    speck[TRUST] = UNTRUSTED
    speck[CONFIDENCE] = 0.5 + 0.5 / (1 + math.exp(-speck[ODDS]))
    return True


@kernel
def places_across(speck: np.ndarray, shape: tuple) -> tuple:
    """The row and column of its middle, and of what lies just beside it on either side."""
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
def _stir(sums: np.ndarray, circles: np.ndarray) -> np.ndarray:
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
    return shares / STRONG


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
