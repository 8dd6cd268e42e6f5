"""Track management after each round of detection: tracks are corrected, confirmed, started and deleted."""

import math

import numpy as np

from engine.kit.compiled import kernel
from nodes.track.multi.appearance import learn_appearance
from nodes.track.multi.edges import reconcile, visible_part
from nodes.track.multi.matching import overlap
from nodes.track.multi.table import (
    CONFIRMATION,
    ID,
    IS_SEEN,
    LABEL,
    MISSES,
    REST_X,
    REST_Y,
    RESTED,
    SCORE,
    UNSEEN,
    X,
    Y,
    begin,
    correct,
    size_of,
)
from nodes.track.settings.multi import BoxMotion, Management


@kernel
def apply_matches(
    table: np.ndarray,
    count: int,
    detections: np.ndarray,
    chosen: np.ndarray,
    threshold: float,
    last_id: int,
    is_first: bool,
    size: np.ndarray,
    families: np.ndarray,
    management: Management,
    model: BoxMotion,
) -> tuple[int, int]:
    """Correct the matched tracks, start new ones and confirm them. Returns the new count and the last id.

    Args:
        table: Its first `count` rows are the tracks, and it has room for a new one for every detection.
        chosen: Each track's detection, or -1.
        threshold: The score that starts a track.
        is_first: Confirm every track at once, as in the first frame of a scene.
        size: The picture's width and height.
        families: A number for each label, which is the same for labels that are often confused.
    """
    is_used = np.zeros(len(detections), np.bool_)
    for number in range(count):
        row = table[number]
        if chosen[number] >= 0:
            is_used[chosen[number]] = True
            found = detections[chosen[number]].copy()
            if found[SCORE] >= threshold:
                travelled = math.hypot(row[X] - row[REST_X], row[Y] - row[REST_Y]) / size_of(row)
                row[CONFIRMATION] += (
                    management.confirmation_per_second * row[UNSEEN]
                    + management.confirmation_per_size * travelled * row[IS_SEEN]
                )
            reconcile(row, found, size)
            correct(row, found, model)
            learn_appearance(row, found)
        else:
            row[MISSES] += 1
    for number in np.argsort(-detections[:, SCORE]):
        found = detections[number]
        if (
            not is_used[number]
            and found[SCORE] >= threshold
            and not _is_known(table[:count], found, size, families, management)
        ):
            begin(table[count], found, model)
            reconcile(table[count], found.copy(), size)
            learn_appearance(table[count], found)
            count += 1
    for row in table[:count]:
        if not (row[ID] or row[MISSES]) and row[SCORE] >= threshold:
            row[CONFIRMATION] += (1 - (1 - row[SCORE]) / max(1 - threshold, 1e-6)) ** 2
        if not row[ID] and (row[CONFIRMATION] >= management.confirmation_threshold or is_first):
            last_id += 1
            row[ID] = last_id
    return count, last_id


@kernel
def _is_known(
    table: np.ndarray, found: np.ndarray, size: np.ndarray, families: np.ndarray, management: Management
) -> bool:
    box = np.empty(4)
    for row in table:
        visible_part(row, found, size, box)
        is_alike = families[int(row[LABEL])] == families[int(found[LABEL])]
        if not row[MISSES] and overlap(box, found, 1.0) > (
            management.duplicate_iou if is_alike else management.any_label_duplicate_iou
        ):
            return True
    return False


@kernel
def delete_stale(table: np.ndarray, coast: float, patience: float, management: Management) -> int:
    """Delete old tracks by moving the others up, and return their number.

    A track that the detector has missed lasts `coast` seconds. If the detector has not run, it lasts `patience`
    seconds.
    """
    count = 0
    for row in table:
        lasts = (
            (max(coast, min(row[RESTED], management.max_rest_seconds)) if row[ID] else -1.0)
            if row[MISSES]
            else patience
        )
        if row[UNSEEN] <= lasts:
            row[IS_SEEN] *= not row[MISSES] or row[UNSEEN] <= management.max_flow_only_seconds
            table[count] = row
            count += 1
    return count
