"""Detecting frames that repeat the previous picture, as in screen recordings and clips converted to a higher rate."""

import functools
import math
import statistics
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from engine.kit.compiled import kernel
from engine.kit.picture import Picture
from nodes.messages import Box, Track
from nodes.vision.boxes import Size, widened

MAX_REPEAT_SECONDS = 0.09
"""A picture that stays for longer shows a still scene."""
CODING_NOISE = 12.0
"""Levels. Lossy coding changes a repeated picture by no more."""
MIN_MOVEMENT = 4.0
"""Levels. The previous picture must have changed by this much, or the scene was simply at rest."""
REPEAT_SHARE = 0.3
"""A repeat changes by less than this share of the previous picture's change."""
MAX_CYCLE_SECONDS = 0.25
"""Repeats that are further apart are dropouts, and not the cadence of a rate conversion."""


class Grid(NamedTuple):
    """How many pixels are read along each side of a region, and into how many cells they are averaged."""

    samples: int
    cells: int


NEAR = Grid(48, 8)
WHOLE = Grid(128, 64)


class RepeatDetector:
    """Recognises a repeat by a sudden stop of movement. Neither slow steady change nor steady rest counts as one."""

    def __init__(self) -> None:
        self._pictures: deque[Picture] = deque(maxlen=2)
        self._time = 0.0
        self._whole: dict[Picture, list[np.ndarray]] = {}
        """The cells of recent whole pictures, each of which is compared several times."""

    @staticmethod
    def warm_up() -> None:
        _spaced(0.0, 1.0, 1, 1)
        cells = _means(np.zeros((NEAR.samples, NEAR.samples, 3), np.uint8), NEAR.cells)
        _change([cells], [cells])

    def add(self, picture: Picture, time: float) -> None:
        """Note a picture that was not a repeat."""
        if self._pictures and self._pictures[-1].size != picture.size:
            self._pictures.clear()
        self._pictures.append(picture)
        self._whole = {kept: self._whole[kept] for kept in self._pictures if kept in self._whole}
        self._time = time

    def is_repeat(self, picture: Picture, time: float, targets: Sequence[Box]) -> bool:
        """Only the surroundings of the `targets` are compared, if there are any. That is quick, and ignores a mouse
        pointer.
        """
        last = self._pictures[-1] if self._pictures else None
        if last is None or last.size != picture.size or not 0 < time - self._time < MAX_REPEAT_SECONDS:
            return False
        cells_of: Callable[[Picture], list[np.ndarray]] = self._whole_cells
        if targets:
            places = [_places(widened(box, 0.25), last.size, NEAR) for box in targets]
            cells_of = functools.partial(_cells, places=places, grid=NEAR)
        shown = cells_of(last)
        change = _change(shown, cells_of(picture))
        if change > CODING_NOISE:
            return False
        if len(self._pictures) == 1:
            # Nothing is known of the movement yet, but a blank picture could show none.
            return change < MIN_MOVEMENT and max(np.ptp(part, axis=(0, 1)).max() for part in shown) > CODING_NOISE
        movement = _change(shown, cells_of(self._pictures[0]))
        return movement > MIN_MOVEMENT and change < REPEAT_SHARE * movement

    def _whole_cells(self, picture: Picture) -> list[np.ndarray]:
        if picture not in self._whole:
            whole = Box(0.0, 0.0, *map(float, picture.size))
            self._whole[picture] = _cells(picture, [_places(whole, picture.size, WHOLE)], WHOLE)
        return self._whole[picture]


class Cadence:
    """The time between the pictures of converted footage.

    From 24 to 30 frames a second, new pictures are stamped 1, 1, 1 and 2 frames apart, but were taken evenly.
    """

    def __init__(self) -> None:
        # A cycle ends with the first new picture after a repeat: its number of pictures, and its seconds.
        self._cycles: deque[tuple[int, float]] = deque(maxlen=12)
        self._pictures = 0
        self._seconds = math.inf

    def step(self, stamped: float, frames: int) -> float:
        """The true seconds to a new picture that came `stamped` seconds and so many frames after the last."""
        self._pictures += 1
        self._seconds += stamped
        pictures = self._pictures
        if frames > 1:
            if self._seconds < MAX_CYCLE_SECONDS:
                self._cycles.append((self._pictures, self._seconds))
            self._pictures = 0
            self._seconds = 0.0
        if not self._cycles:
            return stamped
        typical = statistics.mode(count for count, _ in self._cycles)
        regular = [seconds for count, seconds in self._cycles if count == typical]
        period = statistics.fmean(regular) / typical
        # Repeats at random stand in for lost frames, and then the timestamps are right.
        in_rhythm = 3 * len(regular) > 2 * len(self._cycles) and (
            pictures == typical if frames > 1 else pictures < typical
        )
        return period if in_rhythm and abs(period - stamped) < 0.9 * stamped / frames else stamped


def are_repeated(before: Sequence[Track], tracks: Sequence[Track]) -> bool:
    """Whether a frame's tracks come from a repeated picture, for a node that has no `RepeatDetector` of its own.

    A tracker answers a repeat with its last estimates. A moving target is otherwise never exactly where it was.
    """
    earlier = [(track.x, track.y, track.vx, track.vy) for track in before]
    current = [(track.x, track.y, track.vx, track.vy) for track in tracks]
    return current == earlier and any(track.vx or track.vy for track in tracks)


def _places(region: Box, size: Size, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The columns and rows at which a region is sampled."""
    return _spaced(region.x, region.w, size[0], grid.samples), _spaced(region.y, region.h, size[1], grid.samples)


def _cells(picture: Picture, places: Sequence[tuple[np.ndarray, np.ndarray]], grid: Grid) -> list[np.ndarray]:
    """Each region's mean colours on a grid. Means keep movement, and lose coding noise."""
    return [_means(picture.at(columns, rows), grid.cells) for columns, rows in places]


def _change(before: Sequence[np.ndarray], after: Sequence[np.ndarray]) -> float:
    """The root mean square difference, in the patch of `NEAR.cells` cells where it is greatest."""
    return max(_greatest_change(*pair, NEAR.cells) for pair in zip(before, after, strict=True))


@kernel
def _spaced(start: float, length: float, limit: int, count: int) -> np.ndarray:
    """Evenly spaced pixels of a stretch, as far as it lies within 0 to `limit`."""
    first = min(max(int(start), 0), limit - 1)
    span = min(max(int(start + length), first) + 1, limit) - first
    pixels = np.empty(count, np.int64)
    for index in range(count):
        pixels[index] = first + index * span // count
    return pixels


@kernel
def _means(samples: np.ndarray, cells: int) -> np.ndarray:
    side = len(samples) // cells
    means = np.empty((cells, cells, 3), np.int32)
    sums = np.empty(3 * len(samples), np.int32)
    for row in range(cells):
        sums[:] = 0
        for y in range(row * side, (row + 1) * side):
            line = samples[y].reshape(-1)
            for at in range(len(sums)):
                sums[at] += line[at]
        for column in range(cells):
            for channel in range(3):
                total = 0
                for x in range(column * side, (column + 1) * side):
                    total += sums[3 * x + channel]
                means[row, column, channel] = int(total * (1 / side**2) + 0.5)
    return means


@kernel
def _greatest_change(before: np.ndarray, after: np.ndarray, patch: int) -> float:
    """Patches at the edges are filled up by mirroring."""
    cells = len(before)
    side = cells + patch - 1
    squares = np.empty((side, 3 * side), np.int32)
    for row in range(side):
        y = cells - 1 - abs(cells - 1 - abs(row - patch // 2))
        for column in range(side):
            x = cells - 1 - abs(cells - 1 - abs(column - patch // 2))
            for channel in range(3):
                squares[row, 3 * column + channel] = (before[y, x, channel] - after[y, x, channel]) ** 2
    strips = np.zeros(3 * side, np.int32)
    sums = np.empty(3 * cells, np.int32)
    greatest = np.int32(0)
    for row in range(side):
        for at in range(len(strips)):
            strips[at] += squares[row, at]
        if row < patch - 1:
            continue
        sums[:] = 0
        for offset in range(patch):
            shifted = strips[3 * offset :]
            for at in range(len(sums)):
                sums[at] += shifted[at]
        for at in range(len(sums)):
            greatest = max(greatest, sums[at])
        for at in range(len(strips)):
            strips[at] -= squares[row + 1 - patch, at]
    return math.sqrt(greatest) / patch
