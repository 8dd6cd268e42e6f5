"""How boxes move from one picture to the next: the median of pyramidal Lucas-Kanade flow at a grid of
points on each.
"""

import math

import cv2
import numpy as np

from engine.kit.compiled import kernel
from nodes.track.multi.matching import median
from nodes.track.multi.table import H, W, X, Y

GRID_COLUMNS = 3
GRID_ROWS = 5
"""The grid is taller than wide, as people are."""
WIDTH_SHARE = 0.35
"""The share of a box's width that the grid spans, since its rim is mostly background."""
HEIGHT_SHARE = 0.7
"""The same for its height."""
MIN_POINTS = 3
"""A box with fewer followed points has no measured motion."""
MAX_ERROR = 20.0
"""Grey levels. A point whose window differs by more on average has been lost."""
_WINDOW = (9, 9)
_LEVELS = 2
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)


def moves_of(
    boxes: np.ndarray, guesses: np.ndarray, before: np.ndarray, after: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    """Each box's displacement in pixels of the picture, or NaN where it cannot be measured.

    Args:
        boxes: Rows that begin with X, Y, W and H.
        guesses: Each box's expected displacement. A box with NaN is not followed, and occludes no other.
        before: The earlier grey image.
        after: The later one.
        scale: The grey images' pixels per pixel of the picture, across and down.
    """
    moves = np.full((len(boxes), 2), np.nan)
    starts, ends, owners = _points(boxes, guesses, scale, before.shape[1], before.shape[0])
    if len(owners):
        ends, found, errors = cv2.calcOpticalFlowPyrLK(
            before,
            after,
            starts,
            ends,
            winSize=_WINDOW,
            maxLevel=_LEVELS,
            criteria=_STOP,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        _median_moves(starts, ends, owners, found.ravel(), errors.ravel(), scale, moves)
    return moves


@kernel
def _points(boxes: np.ndarray, guesses: np.ndarray, scale: np.ndarray, width: int, height: int) -> tuple:
    """The grid points that no nearer box occludes, their expected next positions, and the index of each one's box."""
    capacity = len(boxes) * GRID_COLUMNS * GRID_ROWS
    count = 0
    starts = np.empty((capacity, 2), np.float32)
    ends = np.empty((capacity, 2), np.float32)
    owners = np.empty(capacity, np.int64)
    nearer = np.empty(len(boxes), np.int64)
    for number, box in enumerate(boxes):
        if math.isnan(guesses[number, 0]):
            continue
        occluders = 0
        for place, other in enumerate(boxes):
            is_lower = other[Y] + other[H] / 2 > box[Y] + box[H] / 2 and not math.isnan(guesses[place, 0])
            nearer[occluders] = place
            occluders += is_lower and 2 * abs(other[X] - box[X]) < other[W] + box[W]
        for point in range(GRID_COLUMNS * GRID_ROWS):
            x = box[X] + box[W] * WIDTH_SHARE * (point % GRID_COLUMNS / (GRID_COLUMNS - 1) - 0.5)
            y = box[Y] + box[H] * HEIGHT_SHARE * (point // GRID_COLUMNS / (GRID_ROWS - 1) - 0.5)
            is_clear = 0 <= x * scale[0] < width and 0 <= y * scale[1] < height
            for place in nearer[:occluders]:
                other = boxes[place]
                is_clear &= 2.5 * abs(x - other[X]) > other[W] or 2 * abs(y - other[Y]) > other[H]
            if is_clear:
                starts[count, 0] = x * scale[0]
                starts[count, 1] = y * scale[1]
                owners[count] = number
                ends[count, 0] = (x + guesses[number, 0]) * scale[0]
                ends[count, 1] = (y + guesses[number, 1]) * scale[1]
                count += 1
    return starts[:count], ends[:count], owners[:count]


@kernel
def _median_moves(
    starts: np.ndarray,
    ends: np.ndarray,
    owners: np.ndarray,
    found: np.ndarray,
    errors: np.ndarray,
    scale: np.ndarray,
    moves: np.ndarray,
) -> None:
    """Each box moves by the median of its points."""
    shifts = np.empty((2, GRID_COLUMNS * GRID_ROWS))
    count = 0
    for point, owner in enumerate(owners):
        if found[point] and errors[point] < MAX_ERROR:
            shifts[0, count] = ends[point, 0] - starts[point, 0]
            shifts[1, count] = ends[point, 1] - starts[point, 1]
            count += 1
        if point + 1 == len(owners) or owners[point + 1] != owner:
            for axis in range(2 if count >= MIN_POINTS else 0):
                moves[owner, axis] = median(shifts[axis, :count]) / scale[axis]
            count = 0
