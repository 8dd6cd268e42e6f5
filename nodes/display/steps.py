"""How each target moved, for the trail and the plot."""

import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nodes.messages import Track

MAX_TRAIL_STEPS = 2048
"""This bounds memory and drawing time, even when frame times stand still."""
SUBPIXEL_BITS = 4
MAX_STEP = 1.0
"""Seconds. After a longer gap, as when a camera drops out, the target's path is unknown."""


class PathStep(NamedTuple):
    """A move of one target's centre, in fractions of the picture so that its size may change."""

    x0: float
    y0: float
    x1: float
    y1: float
    time: float
    id: int
    coasting: bool
    first: bool
    """Whether the target has just appeared; the step then has no length."""


class Stepper:
    """Turns tracks into steps, none of which joins two ids or spans a loss."""

    def __init__(self) -> None:
        self._last: dict[int | None, tuple[float, float]] = {}
        self._time = 0.0

    def advance(self, tracks: Iterable[Track], time: float, size: tuple[int, int]) -> list[PathStep]:
        before = self._last if time - self._time <= MAX_STEP else {}
        self._last = {}
        self._time = time
        steps = []
        for track in tracks:
            if track.state == "lost" or (box := track.box) is None or not math.isfinite(sum(box)):
                continue
            x, y = box.centre
            here = self._last[track.id] = (x / size[0], y / size[1])
            start = before.get(track.id, here)
            first = track.id not in before
            steps.append(PathStep(*start, *here, time, track.id or 0, track.state == "coasting", first))
        return steps


class RecentSteps:
    """The steps of the last few seconds."""

    def __init__(self) -> None:
        self._stepper = Stepper()
        self._steps: deque[PathStep] = deque(maxlen=MAX_TRAIL_STEPS)

    def extend(self, tracks: Iterable[Track], time: float, size: tuple[int, int]) -> None:
        self._steps.extend(self._stepper.advance(tracks, time, size))

    def recent(self, now: float, seconds: float) -> tuple[np.ndarray, ...]:
        """Target by target: the steps' (n, 4) ends, freshness from 0 to 1, whether they coasted, and ids."""
        while self._steps and not 0 <= now - self._steps[0].time < seconds:
            self._steps.popleft()
        ordered = sorted(self._steps, key=lambda step: step.id)
        rows = np.array([(*step[:4], 1 - (now - step.time) / seconds, step.coasting, step.id) for step in ordered])
        rows = rows.reshape(-1, 7)
        return rows[:, :4], rows[:, 4].clip(0, 1), rows[:, 5] > 0, (rows[:, 6] % 2**30).astype(int)


def fixed_point(x: float, y: float, size: tuple[int, int]) -> tuple[int, int]:
    """A place in fractions of a picture of this size, as OpenCV draws it with a shift of `SUBPIXEL_BITS`."""
    column, row = (min(max(part, -2), 3) * side - 0.5 for part, side in zip((x, y), size, strict=True))
    return round(column * 2**SUBPIXEL_BITS), round(row * 2**SUBPIXEL_BITS)
