"""An object's appearance: the square roots of the colour histograms of its upper and lower halves.

The dot product of two such vectors is their Bhattacharyya coefficient.
"""

import math

import numpy as np

from engine.kit.compiled import as_input, fast_kernel
from engine.kit.picture import Picture
from nodes.track.multi.table import APPEARANCE, BINS, DETECTION_COLUMNS, HITS, SCORE, H, W, X, Y

GRID_COLUMNS = 8
GRID_ROWS = 16
WIDTH_SHARE = 0.6
"""The share of a box's width that is sampled, since its rim is mostly background."""
HEIGHT_SHARE = 0.9
"""The same for its height."""
LEARNING_RATE = 0.2
"""The weight of a certain detection in a track's appearance."""


def describe(detections: np.ndarray, picture: Picture, longer_side: int) -> np.ndarray:
    """The detections with their appearance, as the picture shows it once it is reduced to this size."""
    image = as_input(picture.reduced(longer_side))
    return with_appearance(detections, image, image.shape[1] / picture.size[0], image.shape[0] / picture.size[1])


@fast_kernel
def with_appearance(detections: np.ndarray, image: np.ndarray, across: float, down: float) -> np.ndarray:
    """The detections with their appearance in further columns. `across` and `down` convert their pixels to
    the image's.
    """
    rows = np.zeros((len(detections), DETECTION_COLUMNS + BINS))
    for number, found in enumerate(detections):
        counts = rows[number, DETECTION_COLUMNS:]
        rows[number, :DETECTION_COLUMNS] = found
        for point in range(GRID_COLUMNS * GRID_ROWS):
            x = (found[X] + found[W] * WIDTH_SHARE * ((point % GRID_COLUMNS + 0.5) / GRID_COLUMNS - 0.5)) * across
            y = (found[Y] + found[H] * HEIGHT_SHARE * ((point // GRID_COLUMNS + 0.5) / GRID_ROWS - 0.5)) * down
            if 0 <= x < image.shape[1] and 0 <= y < image.shape[0]:
                blue, green, red = image[int(y), int(x)]
                # Dark clothes differ little in their levels, so hue is told by differences, and brightness by its root.
                light = min(int(math.sqrt(green) / 4), 3)
                colour = 4 * _grade(float(red) - float(green)) + _grade(float(blue) - float(green))
                counts[64 * (2 * point // (GRID_COLUMNS * GRID_ROWS)) + 16 * light + colour] += 1
        counts[:] = np.sqrt(counts / max(counts.sum(), 1.0))
    return rows


@fast_kernel
def _grade(difference: float) -> int:
    return (difference > -8) + (difference > 8) + (difference > 32)


@fast_kernel
def learn_appearance(row: np.ndarray, found: np.ndarray) -> None:
    if len(found) > DETECTION_COLUMNS:
        share = max(LEARNING_RATE * found[SCORE], 1 / row[HITS])
        total = 1e-12
        for at in range(BINS):
            row[APPEARANCE + at] += share * (found[DETECTION_COLUMNS + at] - row[APPEARANCE + at])
            total += row[APPEARANCE + at] ** 2
        row[APPEARANCE:] /= math.sqrt(total)
