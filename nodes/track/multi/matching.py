"""Data association: an optimal assignment of detections to tracks, by buffered IoU, distance and appearance."""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment

from engine.kit.compiled import fast_kernel, kernel
from nodes.track.multi.edges import visible_part
from nodes.track.multi.table import (
    APPEARANCE,
    BINS,
    DETECTION_COLUMNS,
    HITS,
    ID,
    LABEL,
    MISSES,
    POSITION_COVARIANCE,
    SCORE,
    UNSEEN,
    H,
    W,
    X,
    Y,
    size_of,
)
from nodes.track.settings.multi import Association, MultiSettings
from nodes.vision.kalman import load_covariance


def match(table: np.ndarray, detections: np.ndarray, size: np.ndarray, settings: MultiSettings) -> np.ndarray:
    """The index of each track's detection, or -1. `size` is the picture's width and height, or zeros if unknown."""
    values = np.zeros((len(table), len(detections)))
    chosen = np.empty(len(table), np.int64)
    threshold = float(settings.threshold)
    _match_values(table, detections, threshold, size, values, settings.motion.centre_std, settings.association)
    rows, columns = linear_sum_assignment(values, maximize=True)
    _keep_positive(values, rows, columns, chosen)
    return chosen


@kernel
def compensate_camera(table: np.ndarray, detections: np.ndarray, chosen: np.ndarray, association: Association) -> bool:
    """Shift all tracks by part of their median innovation. Returns whether the shift is large enough to match again."""
    innovations = np.empty((2, len(table)))
    count = 0
    sizes = 0.0
    for row, number in zip(table, chosen):  # noqa: B905  (Numba has no strict)
        if number >= 0 and not row[MISSES] and row[HITS] > 2:
            innovations[0, count] = detections[number, X] - row[X]
            innovations[1, count] = detections[number, Y] - row[Y]
            count += 1
            sizes += size_of(row)
    if count < association.min_camera_tracks:
        return False
    right = association.camera_share * median(innovations[0, :count])
    down = association.camera_share * median(innovations[1, :count])
    for row in table:
        row[X] += right
        row[Y] += down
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
def _match_values(
    table: np.ndarray,
    detections: np.ndarray,
    threshold: float,
    size: np.ndarray,
    values: np.ndarray,
    centre_std: float,
    association: Association,
) -> None:
    """Fill `values` with the value of matching each track to each detection, which is 0 if that is ruled out."""
    box = np.empty(4)
    strong = threshold + association.strong_share * (1 - threshold)
    for place, row in enumerate(table):
        variance = (load_covariance(row, POSITION_COVARIANCE).pp + centre_std**2) * row[W] * row[H]
        hidden = row[UNSEEN] if row[MISSES] else 0.0
        priority = math.exp(-association.hidden_decay * hidden) * (1.0 if row[ID] else association.unconfirmed_factor)
        distance_affinity = association.distance_affinity * (
            math.exp(-hidden / association.distance_affinity_seconds)
            if detections.shape[1] == DETECTION_COLUMNS
            else 1.0
        )
        for number in range(len(detections)):
            apart = abs(detections[number, X] - row[X])
            if apart > row[W] + detections[number, W] and apart**2 > association.max_mahalanobis_sq * variance:
                continue
            found = detections[number]
            visible_part(row, found, size, box)
            mahalanobis_sq = ((found[X] - box[X]) ** 2 + (found[Y] - box[Y]) ** 2) / variance
            affinity = overlap(box, found, 1 + 2 * association.buffer)
            if affinity <= 0 and mahalanobis_sq > association.max_mahalanobis_sq:
                continue
            strength = min(found[SCORE] / strong, 1.0)
            widths = _ratio(found[W], box[W])
            heights = _ratio(found[H], box[H])
            affinity = (
                max(affinity, distance_affinity * math.exp(-mahalanobis_sq / 8) * widths * heights)
                * heights**association.height_power
            )
            affinity *= (1.0 if found[LABEL] == row[LABEL] else association.other_label_factor) * _colour_factor(
                row, found, association
            )
            margin = affinity - (
                association.weak_min_affinity
                + strength**2 * (association.strong_min_affinity - association.weak_min_affinity)
            )
            if margin > 0:
                change = math.exp(-association.score_change_decay * abs(found[SCORE] - row[SCORE]))
                values[place, number] = margin * priority * change * math.sqrt(found[SCORE])


@fast_kernel
def _ratio(one: float, other: float) -> float:
    return min(one, other) / max(one, other)


@fast_kernel
def _colour_factor(row: np.ndarray, found: np.ndarray, association: Association) -> float:
    agreement = 0.0
    for at in range(len(found) - DETECTION_COLUMNS):
        agreement += row[APPEARANCE + at] * found[DETECTION_COLUMNS + at]
    return (
        math.exp(association.appearance_weight * (agreement - association.neutral_appearance))
        if len(found) > BINS and agreement > 0
        else 1.0
    )


@kernel
def _keep_positive(values: np.ndarray, rows: np.ndarray, columns: np.ndarray, chosen: np.ndarray) -> None:
    chosen[:] = -1
    for pair in range(len(rows)):
        if values[rows[pair], columns[pair]] > 0:
            chosen[rows[pair]] = columns[pair]
