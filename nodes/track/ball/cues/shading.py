"""Shading: light comes from above, so a ball's top is brighter than its underside. A head, under its hair, is not."""

import math

import numpy as np

from engine.kit.compiled import fast_kernel

# Points of the lower cap, in radii. The upper cap mirrors them.
_CAP = np.array([(-0.45, 0.55), (-0.2, 0.7), (0.0, 0.55), (0.2, 0.7), (0.45, 0.55)])
WEIGHT = 5.0
"""Log odds per unit of the logarithm of the top's brightness over the bottom's."""
OFFSET = -0.8
"""Log odds for an evenly lit circle."""
MIN_LOG_ODDS = -2.5
"""The bounds are tight, since light may come from elsewhere."""
MAX_LOG_ODDS = 1.5
NOISE_LEVEL = 10.0
"""Levels that are added to each point, so that noise in the dark gives no large ratio."""


@fast_kernel
def add_shading(scores: np.ndarray, circles: np.ndarray, image: np.ndarray) -> None:
    """Favour circles that are brighter at the top than at the bottom."""
    height, width = image.shape[:2]
    for index in range(len(circles)):
        upper = 0.0
        lower = 0.0
        for point in range(len(_CAP)):
            x = circles[index, 0] + circles[index, 2] * _CAP[point, 0]
            y = circles[index, 1]
            reach = circles[index, 2] * _CAP[point, 1]
            if 0 <= x < width and reach <= y < height - reach:
                column = int(x)
                top = int(y - reach)
                bottom = int(y + reach)
                upper += NOISE_LEVEL + max(image[top, column, 0], image[top, column, 1], image[top, column, 2])
                lower += NOISE_LEVEL + max(image[bottom, column, 0], image[bottom, column, 1], image[bottom, column, 2])
        if lower:
            scores[index] += min(max(WEIGHT * math.log(upper / lower) + OFFSET, MIN_LOG_ODDS), MAX_LOG_ODDS)
