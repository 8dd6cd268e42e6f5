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
SURROUND_WEIGHT = 1.5
_LEVELS = 255
"""The map is searched in whole levels, whose sums are exact and quick."""
ROUNDS = ((0.22, 10), (0.15, 6), (0.08, 6))
"""For each round of the climb: the step in radii, and the number of circles that are kept."""
# Moves in x, y and radius: stay, along each axis, and growing or shrinking with one side held.
_MOVES = np.array(
    [(0, 0, 0), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)]
    + [(0.6 * x, 0.6 * y, 0.6 * grow) for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)) for grow in (1, -1)]
)


def blob_seeds(hint: np.ndarray, targets: int = 1, min_response: float = MIN_RESPONSE) -> np.ndarray:
    """Rough (x, y, radius) rows, in fine pixels, for the strongest blobs of any size in a coarse map."""
    found = np.zeros((MAX_SEEDS + MORE_PER_TARGET * (targets - 1), 4))
    levels = cv2.convertScaleAbs(hint, alpha=_LEVELS)
    _find_blobs(levels, cv2.integral(levels), _LEVELS * min_response, found)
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
def _find_blobs(hint: np.ndarray, sums: np.ndarray, min_response: float, found: np.ndarray) -> None:
    """Fill in rows of (x, y, radius, response) at the strongest centre-surround responses. `sums` is the integral
    image.
    """
    height, width = hint.shape
    scratch = np.empty(3 * width + 4 * height, np.int32)
    inner = np.empty(width, np.float32)
    outer = np.empty(width, np.float32)
    weakest = 0
    threshold = min_response
    reach = 1
    while reach < min(height, width) / 2:
        stride = max(1, (reach + 1) // 2)
        radius = 2.2 * (reach + 0.5)
        for y in range(stride // 2, height, stride):
            inner_rows = _box_sums(sums, y, reach, scratch, inner)
            outer_rows = _box_sums(sums, y, 2 * reach + 1, scratch, outer)
            if not _to_responses(inner, outer, reach, inner_rows, outer_rows, threshold):
                continue
            for x in range(stride // 2, width, stride):
                response = inner[x]
                if response <= threshold or (reach < 4 and hint[y, x] <= threshold):
                    continue
                # A blob has one place in the list, which its best circle takes.
                place = weakest
                for other in range(len(found)):
                    distance_sq = (found[other, 0] - 2 * x - 1) ** 2 + (found[other, 1] - 2 * y - 1) ** 2
                    if distance_sq < radius**2 and found[other, 2] > 0.55 * radius:
                        place = other
                        break
                if response > found[place, 3]:
                    found[place, 0] = 2 * x + 1
                    found[place, 1] = 2 * y + 1
                    found[place, 2] = radius
                    found[place, 3] = response
                    for other in range(len(found)):
                        if found[other, 3] < found[weakest, 3]:
                            weakest = other
                    threshold = max(found[weakest, 3], min_response)
        reach = max(reach + 1, int(reach * 1.35))


@kernel
def _box_sums(sums: np.ndarray, y: int, reach: int, running: np.ndarray, out: np.ndarray) -> int:
    """Fill in the sum of the square around each pixel of a row, cut off at the edges. Returns the squares' height."""
    top = max(y - reach, 0)
    bottom = min(y + reach + 1, len(sums) - 1)
    width = len(out)
    inside = running[reach:]
    ahead = running[2 * reach + 1 :]
    for x in range(reach):
        running[x] = 0
    for x in range(width + 1):
        inside[x] = sums[bottom, x] - sums[top, x]
    for x in range(width + 1, width + reach + 1):
        inside[x] = inside[width]
    for x in range(width):
        out[x] = np.int32(ahead[x] - running[x])
    return bottom - top


@kernel
def _to_responses(
    inner: np.ndarray, outer: np.ndarray, reach: int, inner_rows: int, outer_rows: int, threshold: float
) -> bool:
    """Replace the `inner` sums by their mean, less the weighted mean around them. Returns whether any is over the
    threshold.
    """
    float32 = np.float32
    width = float32(len(inner))
    near = float32(reach + 0.5)
    far = float32(2 * reach + 1.5)
    is_any_over = False
    for x in range(len(inner)):
        left = float32(np.int32(x)) + float32(0.5)
        right = width - left
        inner_area = float32(inner_rows) * (min(left, near) + min(right, near))
        ring_area = max(float32(outer_rows) * (min(left, far) + min(right, far)) - inner_area, float32(1))
        surround = float32(SURROUND_WEIGHT) * (outer[x] - inner[x])
        inner[x] = (inner[x] * ring_area - surround * inner_area) / (inner_area * ring_area)
        is_any_over |= inner[x] > float32(threshold)
    return is_any_over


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
