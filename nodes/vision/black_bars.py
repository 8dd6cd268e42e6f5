"""Finding the picture within baked-in black bars: a letterbox, a pillarbox, or both.

A bar is black from the frame's border to a sharp, straight edge that nothing crosses, and has a partner on the
opposite side. A dark scene or a fade has no such edge, so it neither makes bars nor ends them.
"""

from collections import deque

import numpy as np

from nodes.messages import Box

MAX_BLACK = 24
"""The brightest level of a bar. Video whose range is wrongly marked has its black at 16."""
MIN_STEP = 8
"""Levels by which the picture must be brighter than the bar. Less may be noise."""
MAX_UNEVENNESS = 2
"""Levels by which the black of a pair of bars may vary. Shadows vary more."""
SAMPLES = 64
"""Points at which each row or column is read."""
EDGE_REACH = 8
"""Pixels. Compression rings this far from an edge."""
EDGE_WIDTH = 2
"""Pixels over which scaling and chroma subsampling spread an edge."""
MAX_CROSSING = 0.02
"""The share of a bar's edge that may be lit on its black side. More is an object before a black background."""
MAX_LIT = 0.15
"""The share of a bar that subtitles and logos may cover."""
MAX_ASYMMETRY = 3.0
"""One bar may be this many times as thick as its partner, which leaves room for subtitles."""
MIN_PICTURE = 0.2
"""The share of the frame's side that lies between two bars. A cinema picture in an upright frame has 0.23."""
STEADY_SECONDS = 1.0
"""Within a shot, a place must have been black for this long to become a bar."""

Pair = tuple[int, int]
"""The thickness of two opposite bars, in pixels."""


class BlackBars:
    """Show it the frames in order."""

    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()

    def picture_area(self, image: np.ndarray, time: float, begins_shot: bool) -> Box:
        """The part of a BGR frame that is no bar, in whole pixels."""
        if image.shape != self._shape:
            self._shape = image.shape
            self._letterbox = _BarPair()
            self._pillarbox = _BarPair()
        top, bottom = self._letterbox.update(image, time, begins_shot)
        left, right = self._pillarbox.update(image.swapaxes(0, 1), time, begins_shot)
        return Box(left, top, image.shape[1] - left - right, image.shape[0] - top - bottom)


class _BarPair:
    """The bars above and below a picture. Those at its sides are found in the transposed frame."""

    def __init__(self) -> None:
        self._bars: Pair = 0, 0
        self._black_depths: deque[tuple[float, Pair]] = deque()
        """For each recent frame, its time and how deep the black reached from each border."""

    def update(self, image: np.ndarray, time: float, begins_shot: bool) -> Pair:
        columns = np.linspace(0, image.shape[1] - 1, SAMPLES).astype(int)
        if _row_medians(_brightness(image[[0, -1]], columns)).max() > MAX_BLACK:
            # Most video ends here, after two rows.
            self._bars = 0, 0
            self._note_depths(time, (0, 0), begins_shot)
            return self._bars
        levels = _brightness(image, columns)
        sides = _Side(levels), _Side(levels[::-1])
        is_blank = min(side.black_depth for side in sides) == len(levels)
        self._note_depths(time, (sides[0].black_depth, sides[1].black_depth), begins_shot or is_blank)
        if not all(side.may_be_bar(depth) for side, depth in zip(sides, self._bars, strict=True)):
            self._bars = 0, 0
        found = _find_pair(*sides)
        # A known edge that wavers, as in a fade, must not shake the picture.
        tolerance = EDGE_REACH if any(self._bars) else 0
        is_new = found is not None and np.abs(np.subtract(found, self._bars)).max() > tolerance
        if found and is_new and self._was_black(found):
            self._bars = found
        return self._bars

    def _note_depths(self, time: float, depths: Pair, starts_afresh: bool) -> None:
        recent = self._black_depths
        while recent and (starts_afresh or not 0 < time - recent[0][0] < STEADY_SECONDS):
            recent.popleft()
        recent.append((time, depths))

    def _was_black(self, bars: Pair) -> bool:
        min_depths = np.min([depths for _, depths in self._black_depths], axis=0)
        return bool((min_depths > 0).all() and (min_depths + EDGE_REACH + EDGE_WIDTH >= bars).all())


class _Side:
    """One frame, read from one border inwards."""

    def __init__(self, levels: np.ndarray) -> None:
        self.levels = levels
        self._medians = _row_medians(levels)
        self._black = int(self._medians[0])
        lit_rows = np.flatnonzero(self._medians > self._black + MIN_STEP)
        self.black_depth = int(lit_rows[0]) if len(lit_rows) else len(levels)

    def may_be_bar(self, depth: int) -> bool:
        """Whether so many rows are black, but for subtitles and logos."""
        rows = self.levels[: max(depth - EDGE_WIDTH, 0)]
        lit = np.count_nonzero(rows > self._black + MIN_STEP)
        return bool(depth <= self.black_depth + EDGE_REACH + EDGE_WIDTH and lit <= MAX_LIT * rows.size)

    def is_even(self, depth: int, other: "_Side") -> bool:
        """Whether so many rows have the black of the opposite border, from end to end."""
        rows = self.levels[: max(depth - EDGE_REACH, 1)]
        quarters = np.median(rows.reshape(len(rows), 4, -1), axis=2)
        # Subtitles may spoil a quarter of them.
        return bool(np.mean(np.abs(quarters - other._black) <= MAX_UNEVENNESS) >= 0.75)

    def bar_depth(self) -> int | None:
        """The thickness of a bar with its soft edge, if this frame shows that edge."""
        start = max(self.black_depth - EDGE_WIDTH, 0)
        near = self._medians[start : self.black_depth + EDGE_REACH]
        steps = near[EDGE_WIDTH:] - near[:-EDGE_WIDTH]
        if not len(steps) or steps.max() < max(MIN_STEP, self._black):
            return None
        depth = start + int(steps.argmax()) + EDGE_WIDTH + 1
        return depth if self.is_clear(depth, max(MIN_STEP, steps.max() / 2)) and self.may_be_bar(depth) else None

    def is_clear(self, depth: int, tolerance: float = MIN_STEP) -> bool:
        """Whether nothing crosses the edge of a bar that is so thick, and reaches further than ringing does."""
        near = max(depth - 2 * EDGE_WIDTH, 0)
        outside = self.levels[max(near - EDGE_REACH, 0) : near + 1].min(axis=0)
        return bool(np.mean(outside > self._black + tolerance) <= MAX_CROSSING)


def _find_pair(first: _Side, second: _Side) -> Pair | None:
    """Where the picture is dark along one bar, that is taken to be as thick as the other."""
    one = first.bar_depth()
    other = second.bar_depth()
    # A lone edge close to the border is as likely the rim of a wall.
    if one and not other and one > EDGE_REACH and second.may_be_bar(one) and second.is_clear(one):
        other = one
    if other and not one and other > EDGE_REACH and first.may_be_bar(other) and first.is_clear(other):
        one = other
    if not (one and other) or max(one, other) > MAX_ASYMMETRY * min(one, other):
        return None
    if not (first.is_even(one, second) and second.is_even(other, first)):
        return None
    return (one, other) if one + other <= (1 - MIN_PICTURE) * len(first.levels) else None


def _brightness(image: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The brightest channel in these columns."""
    samples = image[:, columns]
    return np.asarray(np.maximum(np.maximum(samples[..., 0], samples[..., 1]), samples[..., 2]), np.int16)


def _row_medians(levels: np.ndarray) -> np.ndarray:
    return np.sort(levels, axis=1)[:, SAMPLES // 2]
