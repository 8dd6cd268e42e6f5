"""Systematic resampling, and the measure of when it is due."""

import numpy as np

from engine.kit.compiled import kernel


@kernel
def effective_size(weights: np.ndarray) -> float:
    """How many equal particles these weights are worth: from 1 to their number."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


@kernel
def systematic(weights: np.ndarray, count: int, chance: float) -> np.ndarray:
    """`count` indices, in which each particle occurs its fair number of times, rounded up or down by one `chance`."""
    drawn = np.empty(count, np.int64)
    step = weights.sum() / count
    particle = 0
    running = weights[0]
    for mark in range(count):
        while running <= (mark + chance) * step and particle + 1 < len(weights):
            particle += 1
            running += weights[particle]
        drawn[mark] = particle
    return drawn
