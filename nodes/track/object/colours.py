"""The colour cue: histogram back-projection of the object against its surroundings, as in Staple (Bertinetto et al.,
2016).
"""

import math

import cv2
import numpy as np

from engine.kit.compiled import fast_kernel, kernel
from nodes.track.cues.cue import Cue, Sighting
from nodes.track.object.palette import BIN_COUNT, BINS, smoothed
from nodes.track.poses import RADIUS, STRETCH, BoxSighting, X, Y
from nodes.track.view import View

LEARNING_SECONDS = 1.0
"""The histograms' time constant."""
UPDATE_SECONDS = 0.09
"""They are updated at most this often, to save time."""
FIRST_SHARE = 0.2
"""The weight of the first frame's colours, which are never forgotten."""
SURROUNDINGS = 2.5
"""In half sides of the box: how far out the background histogram is gathered."""
RING = 1.4
"""In half sides of the box: the outer edge of the ring that a box is compared with."""
WEIGHT = 15.0
"""Log odds per unit of contrast between a box and its ring."""
NEUTRAL_CONTRAST = 0.5
"""A box with this share of the object's typical contrast is no evidence either way."""
SIZING_WEIGHT = 45.0
"""The weight in estimating the size. It is multiplied by the contrast, so indistinct colours say little."""
_SAMPLES = 48


class ColoursCue(Cue):
    """Favours boxes that are full of the object's colours, with few of them just outside."""

    def __init__(self) -> None:
        # The object as first seen, the object lately, and its surroundings lately.
        self._histograms = np.zeros((3, BIN_COUNT), np.float32)
        self._typical_contrast = np.zeros(1)
        self._since_update = math.inf
        # The probability along the first box's edge, on a scale from that outside (0) to that inside (1).
        self._edge = np.zeros(1)

    def observe(self, view: View, camera: np.ndarray | None) -> None:
        self._view = view
        self._since_update += view.step
        self._back_project()

    def score(self, circles: np.ndarray) -> np.ndarray:
        typical = float(self._typical_contrast[0])
        contrast = _contrast(self._sums, circles, RING)
        return WEIGHT * (contrast - NEUTRAL_CONTRAST * typical)

    def score_sizes(self, poses: np.ndarray, around: np.ndarray) -> np.ndarray:
        """Log odds for sizes near the pose `around`.

        Maximising the contrast would shrink the box to its purest part. This score keeps the framing of the user's
        first box.
        """
        inside, _, outside = _profile(self._sums, around)
        level = outside + float(self._edge[0]) * (inside - outside)
        return np.asarray(
            _surplus(self._sums, poses, level) * SIZING_WEIGHT * max(inside - outside, 0) / (2 * around[RADIUS]) ** 2
        )

    def learn(self, sighting: Sighting | None) -> None:
        if not (isinstance(sighting, BoxSighting) and sighting.certain) or self._since_update < UPDATE_SECONDS:
            return
        first = not self._histograms.any()
        rate = 1.0 if first else 1 - math.exp(-min(self._since_update, 0.2) / LEARNING_SECONDS)
        self._since_update = 0.0
        for histogram, seen in zip(
            self._histograms[1:], _count(self._view.fine, sighting.pose, SURROUNDINGS), strict=True
        ):
            # The tiny constant keeps shares that only fade from becoming denormal, and slow.
            histogram += rate * (smoothed(seen) + 1e-12 - histogram)
        if first:
            self._histograms[0] = self._histograms[1]
            self._back_project()
            inside, edge, outside = _profile(self._sums, sighting.pose)
            self._edge[0] = min(max((edge - outside) / max(inside - outside, 0.05), 0.1), 0.6)
        self._typical_contrast += rate * (_contrast(self._sums, sighting.pose[None], RING) - self._typical_contrast)

    def arrays(self) -> dict[str, np.ndarray]:
        """What has been learned, not copied."""
        return {"histograms": self._histograms, "usual": self._typical_contrast, "edge": self._edge}

    def mask(self) -> np.ndarray:
        """255 where the latest view's colour is likelier on the object than around it."""
        return cv2.threshold(self._probability, 160, 255, cv2.THRESH_BINARY)[1]

    def _back_project(self) -> None:
        self._probability = _probability(self._view.fine, self._histograms, FIRST_SHARE)
        self._sums = cv2.integral(self._probability)


@fast_kernel
def _probability(image: np.ndarray, histograms: np.ndarray, first_share: float) -> np.ndarray:
    """For each pixel, 255 times the chance that its colour is the object's."""
    float32 = np.float32
    table = np.empty(BIN_COUNT, np.uint8)
    for colour in range(len(table)):
        own = float32(first_share) * histograms[0, colour] + float32(1 - first_share) * histograms[1, colour]
        table[colour] = np.int32(float32(255) * (own + float32(1e-5)) / (own + histograms[2, colour] + float32(5e-5)))
    height, width = image.shape[:2]
    probability = np.empty((height, width), np.uint8)
    bins = np.empty(width, np.uint16)
    lines = image.reshape(height, -1)
    for row in range(height):
        line = lines[row]
        for at in range(width):
            bins[at] = (line[3 * at] >> 3 << 10) | (line[3 * at + 1] >> 3 << 5) | (line[3 * at + 2] >> 3)
        for at in range(width):
            probability[row, at] = table[BINS[bins[at]]]
    return probability


@fast_kernel
def _count(image: np.ndarray, pose: np.ndarray, reach: float) -> np.ndarray:
    """Histograms of a box and of its surroundings. The middle of the box counts most, as its corners are background."""
    seen = np.zeros((2, BIN_COUNT), np.float32)
    totals = np.full(2, 1e-9)
    for side in range(2):
        extent = reach if side else 1.0
        for row in range(_SAMPLES):
            for column in range(_SAMPLES):
                across = extent * ((2 * column + 1) / _SAMPLES - 1)
                down = extent * ((2 * row + 1) / _SAMPLES - 1)
                x = pose[X] + across * pose[RADIUS] * pose[STRETCH]
                y = pose[Y] + down * pose[RADIUS] / pose[STRETCH]
                weight = 1.0 * (max(abs(across), abs(down)) > 1.05) if side else 1 - across**2 - down**2
                if weight > 0 and 0 <= x < image.shape[1] and 0 <= y < image.shape[0]:
                    blue = image[int(y), int(x), 0]
                    green = image[int(y), int(x), 1]
                    red = image[int(y), int(x), 2]
                    seen[side, BINS[(blue >> 3 << 10) | (green >> 3 << 5) | (red >> 3)]] += weight
                    totals[side] += weight
        seen[side] /= totals[side]
    return seen


@kernel
def _sum_to(sums: np.ndarray, x: float, y: float) -> float:
    left = int(x)
    top = int(y)
    upper = sums[top, left] + (x - left) * (sums[top, left + 1] - sums[top, left])
    lower = sums[top + 1, left] + (x - left) * (sums[top + 1, left + 1] - sums[top + 1, left])
    return float(upper + (y - top) * (lower - upper))


@kernel
def _box_sum(sums: np.ndarray, x: float, y: float, across: float, down: float) -> tuple[float, float]:
    """The summed probability in a box, and the box's area, within the picture."""
    width = sums.shape[1] - 1.001
    height = sums.shape[0] - 1.001
    left = min(max(x - across, 0.0), width)
    right = min(max(x + across, 0.0), width)
    top = min(max(y - down, 0.0), height)
    bottom = min(max(y + down, 0.0), height)
    total = _sum_to(sums, right, bottom) - _sum_to(sums, left, bottom) - _sum_to(sums, right, top)
    return (total + _sum_to(sums, left, top)) / 255, (right - left) * (bottom - top)


@kernel
def _profile(sums: np.ndarray, pose: np.ndarray) -> tuple[float, float, float]:
    """The mean probability inside a box, along its edge and outside it."""
    means = np.empty(3)
    total = 0.0
    area = 0.0
    for band, reach in enumerate((0.88, 1.12, 1.6)):
        radius = reach * pose[RADIUS]
        wider, wider_area = _box_sum(sums, pose[X], pose[Y], radius * pose[STRETCH], radius / pose[STRETCH])
        means[band] = (wider - total) / max(wider_area - area, 1.0)
        total = wider
        area = wider_area
    return means[0], means[1], means[2]


@kernel
def _surplus(sums: np.ndarray, poses: np.ndarray, level: float) -> np.ndarray:
    surpluses = np.empty(len(poses))
    for index in range(len(poses)):
        x = poses[index, X]
        y = poses[index, Y]
        radius = poses[index, RADIUS]
        stretch = poses[index, STRETCH]
        total, area = _box_sum(sums, x, y, radius * stretch, radius / stretch)
        surpluses[index] = total - level * area
    return surpluses


@kernel
def _contrast(sums: np.ndarray, poses: np.ndarray, ring: float) -> np.ndarray:
    contrasts = np.empty(len(poses))
    for index in range(len(poses)):
        x = poses[index, X]
        y = poses[index, Y]
        radius = poses[index, RADIUS]
        stretch = poses[index, STRETCH]
        inner, area = _box_sum(sums, x, y, radius * stretch, radius / stretch)
        outer, outer_area = _box_sum(sums, x, y, ring * radius * stretch, ring * radius / stretch)
        contrasts[index] = inner / max(area, 2.5 * radius**2) - (outer - inner) / max(outer_area - area, 1)
    return contrasts
