"""Frames that only show the picture before again, as in screen recordings and clips converted to a higher rate."""

import math
import statistics
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from nodes.messages import Box
from nodes.track.history import Observation

# Seconds. A picture that stays for longer shows a scene that stands still.
LONGEST_HOLD = 0.09
# In levels: the most that lossy coding changes in a repeat, and the least change that is surely movement.
CODING_NOISE, MOVEMENT = 12.0, 4.0
# A repeat changes by less than this share of what the picture before it did.
REPEAT_SHARE = 0.3
# Seconds. Repeats further apart than this are hiccups, and no conversion's rhythm.
LONGEST_CYCLE = 0.25


class Grid(NamedTuple):
    """How many pixels are read along each side of a region, and into how many cells they are averaged."""

    samples: int
    cells: int


NEAR, WHOLE = Grid(48, 8), Grid(128, 64)


class RepeatDetector:
    """Tells a repeat by a sudden end of movement. Steady change, however slight, and steady rest are no repeats."""

    def __init__(self) -> None:
        self._pictures: deque[Observation] = deque(maxlen=2)

    def add(self, observation: Observation) -> None:
        """Note a shot that was no repeat."""
        if self._pictures and self._pictures[-1].size != observation.size:
            self._pictures.clear()
        self._pictures.append(observation)

    def is_repeat(self, observation: Observation, targets: Sequence[Box]) -> bool:
        """Only the targets' surroundings count, which is quick, and blind to a screen recording's pointer."""
        last = self._pictures[-1] if self._pictures else None
        if last is None or last.size != observation.size or not 0 < observation.time - last.time < LONGEST_HOLD:
            return False
        regions = [Box(x - w / 4, y - h / 4, 1.5 * w, 1.5 * h) for x, y, w, h in targets] or [
            Box(0, 0, *observation.size)
        ]
        grid = NEAR if targets else WHOLE
        shown = _cells(last, regions, grid)
        change = _change(shown, _cells(observation, regions, grid))
        if change > CODING_NOISE:
            return False
        if len(self._pictures) == 1:
            # Nothing is known of the movement yet, but a blank picture could show none.
            return change < MOVEMENT and max(np.ptp(part, axis=(0, 1)).max() for part in shown) > CODING_NOISE
        movement = _change(shown, _cells(self._pictures[0], regions, grid))
        return movement > MOVEMENT and change < REPEAT_SHARE * movement


class Cadence:
    """The time between the pictures of converted footage.

    From 24 to 30 frames a second, new pictures are stamped 1, 1, 1 and 2 frames apart, but were taken evenly.
    """

    def __init__(self) -> None:
        # A cycle ends with the first new picture after a repeat: its number of pictures, and its seconds.
        self._cycles: deque[tuple[int, float]] = deque(maxlen=12)
        self._pictures, self._seconds = 0, math.inf

    def step(self, stamped: float, frames: int) -> float:
        """The true seconds to a new picture that came `stamped` seconds and so many frames after the last."""
        self._pictures, self._seconds = self._pictures + 1, self._seconds + stamped
        pictures = self._pictures
        if frames > 1:
            if self._seconds < LONGEST_CYCLE:
                self._cycles.append((self._pictures, self._seconds))
            self._pictures, self._seconds = 0, 0.0
        if not self._cycles:
            return stamped
        usual = statistics.mode(count for count, _ in self._cycles)
        regular = [seconds for count, seconds in self._cycles if count == usual]
        period = statistics.fmean(regular) / usual
        # Repeats at random stand in for lost frames, and then the timestamps are right.
        in_rhythm = 3 * len(regular) > 2 * len(self._cycles) and (pictures == usual if frames > 1 else pictures < usual)
        return period if in_rhythm and abs(period - stamped) < 0.9 * stamped / frames else stamped


def _cells(observation: Observation, regions: Sequence[Box], grid: Grid) -> list[np.ndarray]:
    """Each region's mean colours on a grid. Means keep movement, and lose coding noise."""
    parts = []
    for x, y, w, h in regions:
        left, top = min(max(int(x), 0), observation.size[0] - 1), min(max(int(y), 0), observation.size[1] - 1)
        part = observation.image[top : max(int(y + h), top) + 1, left : max(int(x + w), left) + 1]
        samples = cv2.resize(part, (grid.samples, grid.samples), interpolation=cv2.INTER_NEAREST)
        parts.append(cv2.resize(samples, (grid.cells, grid.cells), interpolation=cv2.INTER_AREA))
    return parts


def _change(before: Sequence[np.ndarray], after: Sequence[np.ndarray]) -> float:
    """The root mean square difference, in the patch of a target's grid size where it is greatest."""
    squares = (np.square(cv2.absdiff(*pair), dtype=np.float32) for pair in zip(before, after, strict=True))
    return math.sqrt(max(float(cv2.blur(part, (NEAR.cells, NEAR.cells)).max()) for part in squares))
