"""Systematic resampling, and the measure of when it is due."""

import numpy as np

from engine.kit.compiled import kernel


@kernel
def effective_size(weights: np.ndarray) -> float:
    """The effective sample size, from 1 to the number of particles."""
    return float(sum(weights) ** 2 / sum(weights * weights))


@kernel
def systematic(weights: np.ndarray, count: int, draw: float) -> np.ndarray:
    """Systematic resampling: `count` indices, at evenly spaced points of the cumulative weight. `draw` is uniform in
    [0, 1).
    """
    drawn = np.empty(count, np.int64)
    step = sum(weights) / count
    particle = 0
    cumulative = weights[0]
    for mark in range(count):
        while cumulative <= (mark + draw) * step and particle + 1 < len(weights):
            particle += 1
            cumulative += weights[particle]
        drawn[mark] = particle
    return drawn
