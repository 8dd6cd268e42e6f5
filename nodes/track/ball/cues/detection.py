"""Detections: the boxes of an upstream detector."""

import math

import numpy as np

from engine.kit.compiled import kernel

# Log odds for a sure detection: more than the other cues can take from a still, square thing of the wrong colour.
WEIGHT = 26.0
# What everything else loses in a frame with a sure detection.
ELSEWHERE = -6.0
# The misfit, in radii, that costs two fifths of the weight.
TOLERANCE = 0.35


@kernel
def add_detections(scores: np.ndarray, circles: np.ndarray, found: np.ndarray) -> None:
    """Favour circles that fit a detector's box, by its score. It has no say in a frame without detections."""
    for index in range(len(circles) if len(found) else 0):
        fit = 0.0
        surest = 0.0
        for x, y, radius, score in found:
            misfit = (circles[index, 0] - x) ** 2 + (circles[index, 1] - y) ** 2 + (circles[index, 2] - radius) ** 2
            fit = max(fit, score * math.exp(-misfit / (TOLERANCE * radius) ** 2 / 2))
            surest = max(surest, score)
        scores[index] += (WEIGHT - ELSEWHERE) * fit + ELSEWHERE * surest
