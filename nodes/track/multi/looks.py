"""What an object looks like: the square roots of two colour histograms, of its upper and its lower half."""

import math

import numpy as np

from engine.kit.compiled import fast_kernel
from nodes.track.multi.table import BINS, DETECTION_COLUMNS, HITS, LOOKS, SCORE, H, W, X, Y

ACROSS = 8
DOWN = 16
# The share of a box that is sampled, since its rim is mostly background.
WIDTH_SHARE = 0.6
HEIGHT_SHARE = 0.9
LEARNING = 0.2


@fast_kernel
def with_looks(detections: np.ndarray, image: np.ndarray, across: float, down: float) -> np.ndarray:
    """The detections with their looks in further columns. `across` and `down` lead to the image's pixels."""
    rows = np.zeros((len(detections), DETECTION_COLUMNS + BINS))
    for number, found in enumerate(detections):
        counts = rows[number, DETECTION_COLUMNS:]
        rows[number, :DETECTION_COLUMNS] = found
        for point in range(ACROSS * DOWN):
            x = (found[X] + found[W] * WIDTH_SHARE * ((point % ACROSS + 0.5) / ACROSS - 0.5)) * across
            y = (found[Y] + found[H] * HEIGHT_SHARE * ((point // ACROSS + 0.5) / DOWN - 0.5)) * down
            if 0 <= x < image.shape[1] and 0 <= y < image.shape[0]:
                blue, green, red = image[int(y), int(x)]
                # Dark clothes differ little in their levels, so hue is told by differences, and brightness by its root.
                light = min(int(math.sqrt(green) / 4), 3)
                colour = 4 * _grade(float(red) - float(green)) + _grade(float(blue) - float(green))
                counts[64 * (2 * point // (ACROSS * DOWN)) + 16 * light + colour] += 1
        counts[:] = np.sqrt(counts / max(counts.sum(), 1.0))
    return rows


@fast_kernel
def _grade(difference: float) -> int:
    return (difference > -8) + (difference > 8) + (difference > 32)


@fast_kernel
def learn_looks(row: np.ndarray, found: np.ndarray) -> None:
    if len(found) > DETECTION_COLUMNS:
        share = max(LEARNING * found[SCORE], 1 / row[HITS])
        total = 1e-12
        for at in range(BINS):
            row[LOOKS + at] += share * (found[DETECTION_COLUMNS + at] - row[LOOKS + at])
            total += row[LOOKS + at] ** 2
        row[LOOKS:] /= math.sqrt(total)
