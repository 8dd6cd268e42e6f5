"""How boxes move from one picture to the next, by the optical flow of points on each."""

import math

import cv2
import numpy as np

from engine.kit.compiled import kernel
from nodes.track.multi.matching import median
from nodes.track.multi.table import H, W, X, Y

ACROSS = 3
DOWN = 5
# The share of a box that its points span, since its rim is mostly background.
WIDTH_SHARE = 0.35
HEIGHT_SHARE = 0.7
MIN_POINTS = 3
# The mean difference of levels round a point, above which it has been lost.
MAX_ERROR = 20.0
_WINDOW = (9, 9)
_LEVELS = 2
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)


def moves_of(
    boxes: np.ndarray, guesses: np.ndarray, before: np.ndarray, after: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    """For rows that begin X, Y, W, H, how far each has moved, or NaN where the grey pictures do not tell.

    `scale` leads to those pictures' pixels. A box whose guessed move is NaN is not followed, and hides no other.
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
        _agree(starts, ends, owners, found.ravel(), errors.ravel(), scale, moves)
    return moves


@kernel
def _points(boxes: np.ndarray, guesses: np.ndarray, scale: np.ndarray, width: int, height: int) -> tuple:
    """Points on the boxes that no nearer box covers, where they are expected next, and whose each is."""
    most = len(boxes) * ACROSS * DOWN
    count = 0
    starts = np.empty((most, 2), np.float32)
    ends = np.empty((most, 2), np.float32)
    owners = np.empty(most, np.int64)
    nearer = np.empty(len(boxes), np.int64)
    for number, box in enumerate(boxes):
        if math.isnan(guesses[number, 0]):
            continue
        rivals = 0
        for place, other in enumerate(boxes):
            is_lower = other[Y] + other[H] / 2 > box[Y] + box[H] / 2 and not math.isnan(guesses[place, 0])
            nearer[rivals] = place
            rivals += is_lower and 2 * abs(other[X] - box[X]) < other[W] + box[W]
        for point in range(ACROSS * DOWN):
            x = box[X] + box[W] * WIDTH_SHARE * (point % ACROSS / (ACROSS - 1) - 0.5)
            y = box[Y] + box[H] * HEIGHT_SHARE * (point // ACROSS / (DOWN - 1) - 0.5)
            is_clear = 0 <= x * scale[0] < width and 0 <= y * scale[1] < height
            for place in nearer[:rivals]:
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
def _agree(
    starts: np.ndarray,
    ends: np.ndarray,
    owners: np.ndarray,
    found: np.ndarray,
    errors: np.ndarray,
    scale: np.ndarray,
    moves: np.ndarray,
) -> None:
    """Each box moves by the median of its points."""
    shifts = np.empty((2, ACROSS * DOWN))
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
