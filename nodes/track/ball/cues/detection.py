"""Detections: the boxes of an upstream detector."""

import math

import numpy as np

from engine.kit.compiled import kernel

WEIGHT = 26.0
"""Log odds for a certain detection. It outweighs the other cues even for a still, square object of the wrong colour."""
ELSEWHERE_LOG_ODDS = -6.0
"""What every other place gets in a frame with a certain detection."""
POSITION_STD = 0.35
"""Radii: the standard deviation of a circle around a detection."""


@kernel
def add_detections(scores: np.ndarray, circles: np.ndarray, found: np.ndarray) -> None:
    """Add log odds for circles that fit a detection, by its score. A frame without detections adds nothing."""
    for index in range(len(circles) if len(found) else 0):
        fit = 0.0
        best_score = 0.0
        for x, y, radius, score in found:
            distance_sq = (
                (circles[index, 0] - x) ** 2 + (circles[index, 1] - y) ** 2 + (circles[index, 2] - radius) ** 2
            )
            fit = max(fit, score * math.exp(-distance_sq / (POSITION_STD * radius) ** 2 / 2))
            best_score = max(best_score, score)
        scores[index] += (WEIGHT - ELSEWHERE_LOG_ODDS) * fit + ELSEWHERE_LOG_ODDS * best_score
