"""Shading: light comes from above, so a ball's top is brighter than its underside. A head, under its hair, is not."""

import math

import numpy as np

from engine.kit.compiled import fast_kernel

# Points of the lower cap, in radii. The upper cap mirrors them.
_CAP = np.array([(-0.45, 0.55), (-0.2, 0.7), (0.0, 0.55), (0.2, 0.7), (0.45, 0.55)])
# Log odds per unit of the log of the ratio of brightness. The bounds leave room for light from elsewhere.
WEIGHT = 5.0
OFFSET = -0.8
WORST = -2.5
BEST = 1.5
# Levels added to each point, so that noise in the dark makes no ratio.
GLOOM = 10.0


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
                upper += GLOOM + max(image[top, column, 0], image[top, column, 1], image[top, column, 2])
                lower += GLOOM + max(image[bottom, column, 0], image[bottom, column, 1], image[bottom, column, 2])
        if lower:
            scores[index] += min(max(WEIGHT * math.log(upper / lower) + OFFSET, WORST), BEST)
