"""Systematic resampling, and the measure of when it is due."""

import numpy as np


def effective_size(weights: np.ndarray) -> float:
    """How many equal particles these weights are worth: from 1 to their number."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def systematic(weights: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """`count` indices, in which each particle occurs its fair number of times, rounded up or down."""
    running = np.cumsum(weights)
    marks = (np.arange(count) + random.random()) * (running[-1] / count)
    return np.searchsorted(running[:-1], marks, side="right")
