"""Candidates for the ball: blobs of a hint map, refined by hill climbing. No particle then has to hit the
ball by luck.
"""

import cv2
import numpy as np

from engine.kit.compiled import kernel
from nodes.track.cues.cue import Scorer

MAX_SEEDS = 20
"""The blobs that are tried for one ball."""
MORE_PER_TARGET = 4
"""The further blobs for each further ball."""
MIN_RADIUS = 2.5
"""Pixels of the view. A smaller circle has no outline to measure."""
MIN_RESPONSE = 0.06
"""The least centre-surround response of a blob, in a map from 0 to 1."""
ROUNDS = ((0.22, 10), (0.15, 6), (0.08, 6))
"""For each round of the climb: the step in radii, and the number of circles that are kept."""
# Moves in x, y and radius: stay, along each axis, and growing or shrinking with one side held.
_MOVES = np.array(
    [(0, 0, 0), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)]
    + [(0.6 * x, 0.6 * y, 0.6 * grow) for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)) for grow in (1, -1)]
)


def blob_seeds(hint: np.ndarray, targets: int = 1, min_response: float = MIN_RESPONSE) -> np.ndarray:
    """Rough (x, y, radius) rows, in fine pixels, for the strongest blobs of any size in a coarse map."""
    found = _blobs(
        hint, cv2.integral(hint, sdepth=cv2.CV_64F), MAX_SEEDS + MORE_PER_TARGET * (targets - 1), min_response
    )
    return found[found[:, 3] > 0, :3]


def climb(seeds: np.ndarray, score: Scorer, targets: int = 1, close: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Move the seeds uphill. Returns the best few distinct circles, best first, and their scores.

    Seeds that are `close` skip the widest round.
    """
    circles = np.ascontiguousarray(seeds)
    scores = np.zeros(len(seeds))
    for step, keep in ROUNDS[1:] if close else ROUNDS:
        trials = _neighbours(circles, step)
        circles, scores = _best_distinct(trials, score(trials), len(_MOVES), keep + MORE_PER_TARGET * (targets - 1))
    return circles, scores


@kernel
def _box_sum(sums: np.ndarray, x: int, y: int, reach: int) -> tuple[float, int]:
    left = max(x - reach, 0)
    right = min(x + reach + 1, sums.shape[1] - 1)
    top = max(y - reach, 0)
    bottom = min(y + reach + 1, sums.shape[0] - 1)
    return sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left], (right - left) * (
        bottom - top
    )


@kernel
def _blobs(hint: np.ndarray, sums: np.ndarray, count: int, min_response: float) -> np.ndarray:
    """Rows of (x, y, radius, response) at the strongest centre-surround responses, from the integral image `sums`."""
    height, width = hint.shape
    found = np.zeros((count, 4))
    weakest = 0
    threshold = min_response
    reach = 1
    while reach < min(height, width) / 2:
        stride = max(1, (reach + 1) // 2)
        radius = 2.2 * (reach + 0.5)
        for y in range(stride // 2, height, stride):
            for x in range(stride // 2, width, stride):
                if reach < 4 and hint[y, x] <= threshold:
                    continue
                inner, inner_area = _box_sum(sums, x, y, reach)
                if inner <= threshold * inner_area:
                    continue
                outer, outer_area = _box_sum(sums, x, y, 2 * reach + 1)
                response = inner / inner_area - 1.5 * (outer - inner) / max(outer_area - inner_area, 1)
                if response <= threshold:
                    continue
                # A blob has one place in the list, which its best circle takes.
                place = weakest
                for other in range(count):
                    distance_sq = (found[other, 0] - 2 * x - 1) ** 2 + (found[other, 1] - 2 * y - 1) ** 2
                    if distance_sq < radius**2 and found[other, 2] > 0.55 * radius:
                        place = other
                        break
                if response > found[place, 3]:
                    found[place, 0] = 2 * x + 1
                    found[place, 1] = 2 * y + 1
                    found[place, 2] = radius
                    found[place, 3] = response
                    for other in range(count):
                        if found[other, 3] < found[weakest, 3]:
                            weakest = other
                    threshold = max(found[weakest, 3], min_response)
        reach = max(reach + 1, int(reach * 1.35))
    return found


@kernel
def _neighbours(circles: np.ndarray, step: float) -> np.ndarray:
    trials = np.empty((len(circles) * len(_MOVES), 3))
    for row in range(len(trials)):
        circle, move = divmod(row, len(_MOVES))
        for column in range(3):
            trials[row, column] = circles[circle, column] + step * circles[circle, 2] * _MOVES[move, column]
        trials[row, 2] = max(trials[row, 2], MIN_RADIUS)
    return trials


@kernel
def _best_distinct(trials: np.ndarray, scores: np.ndarray, group: int, keep: int) -> tuple[np.ndarray, np.ndarray]:
    """The best of each group of trials, best first, without those that repeat a better one."""
    circles = np.empty((keep, 3))
    best_scores = np.empty(keep)
    taken = np.zeros(len(trials) // group, np.bool_)
    count = 0
    for _ in range(len(taken)):
        best = -1
        for row in range(len(trials)):
            if not taken[row // group] and (best < 0 or scores[row] > scores[best]):
                best = row
        taken[best // group] = True
        repeats = False
        for other in range(count):
            distance_sq = 0.0
            for column in range(3):
                distance_sq += (circles[other, column] - trials[best, column]) ** 2
            repeats |= distance_sq < (0.35 * circles[other, 2]) ** 2
        if not repeats:
            for column in range(3):
                circles[count, column] = trials[best, column]
            best_scores[count] = scores[best]
            count += 1
            if count == keep:
                break
    return circles[:count], best_scores[:count]
