"""Which detection belongs to which object."""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment

from engine.kit.compiled import fast_kernel, kernel
from nodes.track.multi.edges import visible_part
from nodes.track.multi.table import (
    BINS,
    DETECTION_COLUMNS,
    HITS,
    ID,
    LABEL,
    LOOKS,
    MISSES,
    PLACE_ERROR,
    POSITION_COVARIANCE,
    SCORE,
    UNSEEN,
    H,
    W,
    X,
    Y,
    size_of,
)
from nodes.vision.kalman import load_covariance

# Boxes are widened by this share on each side before their overlap is taken.
BUFFER = 0.22
# The power of the ratio of heights, which tell near from far.
HEIGHTS = 1.3
# A detection is strong from this share of the way from the threshold to certainty.
STRONG = 0.3
# The likeness that a pair needs: with a strong detection, and with the weakest.
STRONG_BAR = 0.2
WEAK_BAR = 0.64
# The likeness of boxes that do not overlap, where the object is as likely to be as anywhere; as at low frame rates.
REACH = 0.4
# In variances: a detection that is further than this, and does not overlap, is another object.
FAR = 16
# The seconds for which a hidden object keeps most of that, unless its colours speak for it.
REACH_SECONDS = 0.5
# What a pair's worth is cut by: for each unit that the scores differ, each second hidden, and if not yet confirmed.
SCORE_CHANGE = 0.5
HIDDEN = 0.3
UNCONFIRMED = 0.36
OTHER_LABEL = 0.7
# The agreement of colours, from 0 to 1, that says nothing; and the log of the factor for each unit beyond it.
DEFAULT_AGREEMENT = 0.75
COLOURS = 3.0
# The share of the objects' common miss that is put down to the camera, when there is no picture to tell.
CAMERA_SHARE = 0.5
MIN_WITNESSES = 3


def match(table: np.ndarray, detections: np.ndarray, threshold: float, size: np.ndarray) -> np.ndarray:
    """For each object the number of its detection, or -1. `size` is the picture's, or zeros if unknown."""
    worth = np.zeros((len(table), len(detections)))
    chosen = np.empty(len(table), np.int64)
    _appraise(table, detections, threshold, size, worth)
    rows, columns = linear_sum_assignment(worth, maximize=True)
    _keep_worthwhile(worth, rows, columns, chosen)
    return chosen


@kernel
def shift_by_common_miss(table: np.ndarray, detections: np.ndarray, chosen: np.ndarray) -> bool:
    """Move all objects by what most of them missed by. Says whether that was enough to change any match."""
    misses = np.empty((2, len(table)))
    count = 0
    sizes = 0.0
    for row, number in zip(table, chosen):  # noqa: B905  (Numba has no strict)
        if number >= 0 and not row[MISSES] and row[HITS] > 2:
            misses[0, count] = detections[number, X] - row[X]
            misses[1, count] = detections[number, Y] - row[Y]
            count = count + 1
            sizes = sizes + size_of(row)
    if count < MIN_WITNESSES:
        return False
    right = CAMERA_SHARE * median(misses[0, :count])
    down = CAMERA_SHARE * median(misses[1, :count])
    for row in table:
        row[X] = row[X] + right
        row[Y] = row[Y] + down
    return math.hypot(right, down) > 0.02 * sizes / count


@kernel
def median(values: np.ndarray) -> float:
    """The median of a few values, which it sorts in place. `np.median` would take a second longer to compile."""
    for end in range(1, len(values)):
        at = end
        value = values[end]
        while at and values[at - 1] > value:
            values[at] = values[at - 1]
            at -= 1
        values[at] = value
    return (values[(len(values) - 1) // 2] + values[len(values) // 2]) / 2


@fast_kernel
def overlap(one: np.ndarray, other: np.ndarray, scale: float) -> float:
    """The intersection over the union of two rows' boxes, each scaled about its centre."""
    across = min(scale * (one[W] + other[W]) / 2 - abs(one[X] - other[X]), scale * min(one[W], other[W]))
    down = min(scale * (one[H] + other[H]) / 2 - abs(one[Y] - other[Y]), scale * min(one[H], other[H]))
    shared = max(across, 0.0) * max(down, 0.0)
    return shared / (scale**2 * (one[W] * one[H] + other[W] * other[H]) - shared)


@fast_kernel
def _appraise(table: np.ndarray, detections: np.ndarray, threshold: float, size: np.ndarray, worth: np.ndarray) -> None:
    box = np.empty(4)
    strong = threshold + STRONG * (1 - threshold)
    for place, row in enumerate(table):
        variance = (load_covariance(row, POSITION_COVARIANCE).pp + PLACE_ERROR**2) * row[W] * row[H]
        hidden = row[UNSEEN] if row[MISSES] else 0.0
        standing = math.exp(-HIDDEN * hidden) * (1.0 if row[ID] else UNCONFIRMED)
        reach = REACH * (math.exp(-hidden / REACH_SECONDS) if detections.shape[1] == DETECTION_COLUMNS else 1.0)
        for number in range(len(detections)):
            apart = abs(detections[number, X] - row[X])
            if apart > row[W] + detections[number, W] and apart**2 > FAR * variance:
                continue
            found = detections[number]
            visible_part(row, found, size, box)
            surprise = ((found[X] - box[X]) ** 2 + (found[Y] - box[Y]) ** 2) / variance
            likeness = overlap(box, found, 1 + 2 * BUFFER)
            if likeness <= 0 and surprise > FAR:
                continue
            strength = min(found[SCORE] / strong, 1.0)
            widths = _ratio(found[W], box[W])
            heights = _ratio(found[H], box[H])
            likeness = max(likeness, reach * math.exp(-surprise / 8) * widths * heights) * heights**HEIGHTS
            likeness *= (1.0 if found[LABEL] == row[LABEL] else OTHER_LABEL) * _colour_factor(row, found)
            margin = likeness - (WEAK_BAR + strength**2 * (STRONG_BAR - WEAK_BAR))
            if margin > 0:
                change = math.exp(-SCORE_CHANGE * abs(found[SCORE] - row[SCORE]))
                worth[place, number] = margin * standing * change * math.sqrt(found[SCORE])


@fast_kernel
def _ratio(one: float, other: float) -> float:
    return min(one, other) / max(one, other)


@fast_kernel
def _colour_factor(row: np.ndarray, found: np.ndarray) -> float:
    agreement = 0.0
    for at in range(len(found) - DETECTION_COLUMNS):
        agreement += row[LOOKS + at] * found[DETECTION_COLUMNS + at]
    return math.exp(COLOURS * (agreement - DEFAULT_AGREEMENT)) if len(found) > BINS and agreement > 0 else 1.0


@kernel
def _keep_worthwhile(worth: np.ndarray, rows: np.ndarray, columns: np.ndarray, chosen: np.ndarray) -> None:
    chosen[:] = -1
    for pair in range(len(rows)):
        if worth[rows[pair], columns[pair]] > 0:
            chosen[rows[pair]] = columns[pair]
