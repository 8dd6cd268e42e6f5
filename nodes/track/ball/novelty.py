"""What is in a grey picture that was not there a moment ago, once the camera's movement is taken out."""

from collections import deque

import cv2
import numpy as np

from engine.kit.compiled import fast_kernel
from nodes.vision.camera_motion import CameraMotion

AGES = (0.07, 0.17, 0.33)
"""Seconds. The background is the median of three pictures of about these ages, so a passing ball leaves no ghost."""
MAX_KEPT = 32
# A row is shifted in pieces of this many pixels, each by whole pixels, which costs far less than a warp.
PIECE = 64


class Novelty:
    def __init__(self) -> None:
        self._camera = CameraMotion()
        self._earlier: deque[tuple[float, np.ndarray, np.ndarray]] = deque(maxlen=MAX_KEPT)
        self._time = 0.0
        self._pose = np.eye(3)
        self.movement: np.ndarray | None = None
        """The camera's 2x3 map from the last picture's pixels to this one's, if it moved."""

    def of(self, grey: np.ndarray, step: float) -> np.ndarray:
        """At half the size, by how many levels it is brighter or darker than all the background within a pixel."""
        self._time = self._time + step
        earlier = self._earlier
        movement = self._camera.movement(cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        self.movement = None if movement is None else movement * (1, 1, 2)
        if self.movement is not None:
            self._pose = np.vstack([self.movement, (0, 0, 1)]) @ self._pose
        while len(earlier) > len(AGES) and self._time - earlier[1][0] >= AGES[-1]:
            earlier.popleft()
        _, pictures, poses = zip(*self._chosen() if earlier else [(0, grey, self._pose)] * len(AGES), strict=True)
        if not earlier or self._time - earlier[-1][0] > AGES[-1] / MAX_KEPT:
            earlier.append((self._time, grey, self._pose))
        return _novelty(grey, pictures, np.array(poses) @ np.linalg.inv(self._pose))

    def _chosen(self) -> list[tuple[float, np.ndarray, np.ndarray]]:
        """Different ones, as far as there are any."""
        ages = np.array([self._time - time for time, _, _ in reversed(self._earlier)])
        chosen = []
        limit = len(ages)
        for rank, age in reversed(list(enumerate(AGES))):
            limit = max(min(max(int(np.abs(ages - age).argmin()), rank), limit - 1), 0)
            chosen.append(self._earlier[-1 - limit])
        return chosen


@fast_kernel
def _novelty(grey: np.ndarray, earlier: tuple, maps: np.ndarray) -> np.ndarray:
    height, width = grey.shape
    novelty = np.zeros((height // 2, width // 2), np.int16)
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
            means = novelty[y // 2 - 1]
            for x in range(width // 2):
                means[x] = (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2) >> 2
    return novelty


@fast_kernel
def _fetch(picture: np.ndarray, to_picture: np.ndarray, y: int, present: np.ndarray, row: np.ndarray) -> None:
    """Fill in what an earlier picture showed of this row. What has only now come into view is as it is at `present`."""
    height, width = picture.shape
    for left in range(0, width, PIECE):
        right = min(left + PIECE, width)
        middle = (left + right) / 2
        shift = round(to_picture[0, 0] * middle + to_picture[0, 1] * y + to_picture[0, 2] - middle)
        line = round(to_picture[1, 0] * middle + to_picture[1, 1] * y + to_picture[1, 2])
        first = max(left, -shift)
        end = min(right, width - shift) if 0 <= line < height else 0
        if end - first < right - left:
            row[left:right] = present[left:right]
        if first < end:
            source = picture[line, first + shift : end + shift]
            target = row[first:end]
            for x in range(len(target)):
                target[x] = source[x]
