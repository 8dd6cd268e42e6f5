"""The foreground of a grey picture: what was not there a moment ago, after compensating for the camera's motion."""

import math

import numpy as np

from engine.kit.compiled import fast_kernel
from nodes.vision.camera_motion import CameraMotion
from nodes.vision.pyramid import halve
from nodes.vision.recent import RecentFrames
from nodes.vision.similarity import IDENTITY, Similarity

AGES = (0.07, 0.17, 0.33)
"""Seconds. The background is the median of three pictures of about these ages, so a passing ball leaves no ghost."""
MAX_KEPT = 32
"""Pictures. At a high frame rate, only some are kept."""
MAX_PIECE_SLIP = 0.75
"""Pixels. Each row is shifted in pieces by whole pixels, which costs far less than a warp. The true shifts of a piece's
two ends differ by at most this.
"""
MIN_PIECE = 128
"""Pixels. This bounds the cost under a fast roll or zoom."""


class SpeckForeground:
    """Background subtraction against the median of three earlier pictures, each aligned by the camera's motion."""

    def __init__(self) -> None:
        self._camera = CameraMotion()
        self._earlier = RecentFrames[tuple[np.ndarray, Similarity]](AGES[-1], MAX_KEPT, min_count=len(AGES) + 1)
        self._time = 0.0
        self._pose = IDENTITY
        """The transform from the first picture to the latest."""
        self.movement: Similarity | None = None
        """The transform from the last picture to this one, if the camera moved."""

    def of(self, grey: np.ndarray, step: float) -> np.ndarray:
        """A half-size map of how much brighter or darker each pixel is than all of the background within one pixel of
        it.
        """
        self._time += step
        halved_movement = self._camera.movement(halve(grey))
        self.movement = halved_movement.scaled(2) if halved_movement else None
        if self.movement:
            self._pose = self._pose.then(self.movement)
        earlier = self._earlier
        chosen = self._chosen() if earlier else [(grey, self._pose)] * len(AGES)
        if not earlier or self._time - earlier.times[-1] > AGES[-1] / MAX_KEPT:
            earlier.add(self._time, (grey, self._pose))
        to_first = self._pose.inverse()
        to_earlier = np.array([to_first.then(pose) for _, pose in chosen])
        return _subtract_background(grey, tuple(picture for picture, _ in chosen), to_earlier)

    def _chosen(self) -> list[tuple[np.ndarray, Similarity]]:
        """The picture nearest to each of `AGES`, oldest first. They are distinct, as far as there are enough."""
        newest = len(self._earlier) - 1
        chosen = []
        steps_back = newest + 1
        for rank, age in reversed(list(enumerate(AGES))):
            nearest = newest - self._earlier.index_near(self._time - age)
            steps_back = max(min(max(nearest, rank), steps_back - 1), 0)
            chosen.append(self._earlier[newest - steps_back])
        return chosen


@fast_kernel
def _subtract_background(grey: np.ndarray, earlier: tuple, maps: np.ndarray) -> np.ndarray:
    height, width = grey.shape
    foreground = np.zeros((height // 2, width // 2), np.int16)
    pair = np.zeros((2, width), np.int16)
    old = np.empty((3, width), np.uint8)
    background = np.empty((3, width), np.uint8)
    highs = np.empty(width, np.uint8)
    lows = np.empty(width, np.uint8)
    for y in range(height):
        for which in range(3):
            _fetch(earlier[which], maps[which], y, grey[y], old[which])
        a = old[0]
        b = old[1]
        c = old[2]
        median = background[y % 3]
        for x in range(width):
            median[x] = max(min(a[x], b[x]), min(max(a[x], b[x]), c[x]))
        if y < 2:
            continue
        a = background[0]
        b = background[1]
        c = background[2]
        now = grey[y - 1, 1:]
        beyond = pair[y & 1, 1:]
        for x in range(width):
            highs[x] = max(a[x], b[x], c[x])
            lows[x] = min(a[x], b[x], c[x])
        for x in range(width - 2):
            high = max(highs[x], highs[x + 1], highs[x + 2])
            low = min(lows[x], lows[x + 1], lows[x + 2])
            beyond[x] = np.int16(now[x]) - np.int16(min(max(now[x], low), high))
        if not y & 1:
            upper = pair[0]
            lower = pair[1]
            means = foreground[y // 2 - 1]
            for x in range(width // 2):
                means[x] = (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2) >> 2
    return foreground


@fast_kernel
def _fetch(picture: np.ndarray, to_picture: np.ndarray, y: int, present: np.ndarray, row: np.ndarray) -> None:
    """Fill `row` with what an earlier picture showed of row `y`. Pixels that have only now come into view are taken
    from `present`.
    """
    height, width = picture.shape
    linear = to_picture[0]
    offset = to_picture[1]
    length = max(int(MAX_PIECE_SLIP / (abs(linear - 1) + 1e-6)), MIN_PIECE)
    for left in range(0, width, length):
        right = min(left + length, width)
        middle = (left + right) / 2
        source_point = linear * complex(middle, y) + offset
        shift = math.floor(source_point.real - middle + 0.5)
        line = math.floor(source_point.imag + 0.5)
        first = max(left, -shift)
        end = min(right, width - shift) if 0 <= line < height else 0
        # Unsigned indices spare the test for negative ones, so that these loops vectorise.
        if end - first < right - left:
            for x in range(right - left):
                row[np.uint64(left + x)] = present[np.uint64(left + x)]
        for x in range(end - first):
            row[np.uint64(first + x)] = picture[line, np.uint64(first + shift + x)]
