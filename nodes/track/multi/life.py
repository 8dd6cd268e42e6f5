"""A round of detection's consequences: objects are corrected, confirmed, begun and forgotten."""

import math

import numpy as np

from engine.kit.compiled import kernel
from nodes.track.multi.edges import reconcile, visible_part
from nodes.track.multi.looks import learn_looks
from nodes.track.multi.matching import overlap
from nodes.track.multi.table import (
    ID,
    IS_SEEN,
    LABEL,
    MISSES,
    PROOF,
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

# A detection adds the square of its way from the threshold to certainty, and this much gets an object its id.
ENOUGH = 0.5
# So does staying above the threshold: this much for each second, which counts where detections are sparse.
PROOF_RATE = 0.4
# So does being detected where the optical flow has carried it: this much for each of its own sizes travelled.
# False detections mostly stand still, and a fast object is in view too briefly to prove itself by time.
TRAVEL_PROOF = 0.25
# A detection that overlaps an object by more is that object again: with a label of its family, and with any.
SAME = 0.5
SAME_ANYWAY = 0.7
# Seconds. An object that stood still is remembered for as long as it did so, up to this.
LONGEST_REST = 300.0
# The seconds for which the image alone vouches for an object that the detector has missed.
VOUCHING = 0.3


@kernel
def settle(
    table: np.ndarray,
    count: int,
    detections: np.ndarray,
    chosen: np.ndarray,
    threshold: float,
    last_id: int,
    is_first: bool,
    size: np.ndarray,
    families: np.ndarray,
) -> tuple[int, int]:
    """The first `count` rows are objects, and there is room for every detection. Gives the new count and last id.

    With `is_first` every object gets its id at once, since nothing is gained by doubting what the scene opens with.
    `size` is the picture's. `families` has a number for each label, which is the same for labels that get confused.
    """
    is_used = np.zeros(len(detections), np.bool_)
    for number in range(count):
        row = table[number]
        if chosen[number] >= 0:
            is_used[chosen[number]] = True
            found = detections[chosen[number]].copy()
            if found[SCORE] >= threshold:
                travelled = math.hypot(row[X] - row[REST_X], row[Y] - row[REST_Y]) / size_of(row)
                row[PROOF] += PROOF_RATE * row[UNSEEN] + TRAVEL_PROOF * travelled * row[IS_SEEN]
            reconcile(row, found, size)
            correct(row, found)
            learn_looks(row, found)
        else:
            row[MISSES] += 1
    for number in np.argsort(-detections[:, SCORE]):
        found = detections[number]
        if not is_used[number] and found[SCORE] >= threshold and not _is_known(table[:count], found, size, families):
            begin(table[count], found)
            reconcile(table[count], found.copy(), size)
            learn_looks(table[count], found)
            count += 1
    for row in table[:count]:
        if not (row[ID] or row[MISSES]) and row[SCORE] >= threshold:
            row[PROOF] += (1 - (1 - row[SCORE]) / max(1 - threshold, 1e-6)) ** 2
        if not row[ID] and (row[PROOF] >= ENOUGH or is_first):
            last_id += 1
            row[ID] = last_id
    return count, last_id


@kernel
def _is_known(table: np.ndarray, found: np.ndarray, size: np.ndarray, families: np.ndarray) -> bool:
    box = np.empty(4)
    for row in table:
        visible_part(row, found, size, box)
        is_alike = families[int(row[LABEL])] == families[int(found[LABEL])]
        if not row[MISSES] and overlap(box, found, 1.0) > (SAME if is_alike else SAME_ANYWAY):
            return True
    return False


@kernel
def sweep(table: np.ndarray, coast: float, patience: float) -> int:
    """Close up the rows that are still wanted, and give their number.

    An object that the detector missed lasts `coast` seconds; one that it has not looked for, `patience`.
    """
    count = 0
    for row in table:
        lasts = (max(coast, min(row[RESTED], LONGEST_REST)) if row[ID] else -1.0) if row[MISSES] else patience
        if row[UNSEEN] <= lasts:
            row[IS_SEEN] *= not row[MISSES] or row[UNSEEN] <= VOUCHING
            table[count] = row
            count += 1
    return count
