"""The weighted particle set that all trackers share. Each tracker adds its own motion model and likelihood."""

import math

import numpy as np

from engine.kit.compiled import kernel
from engine.kit.ownership import freeze
from nodes.cluster import cluster_cloud
from nodes.messages import Box, Cloud
from nodes.track.resampling import effective_size, systematic

NEGLIGIBLE = 1e-3
"""Particles lighter than this share of the heaviest are not clustered, and so cannot bridge two clusters."""


class ParticleSet:
    """A particle is a row of `state` that begins with x and y. The weights sum to the probability that the target is
    present.
    """

    def __init__(self, state: np.ndarray, weights: np.ndarray, random: np.random.Generator) -> None:
        self.state = state
        self.weights = weights
        self._random = random

    def resample(self, count: int, below: float) -> None:
        """Resample to `count` particles, if their number changes or the effective sample size is under `below` times
        that.
        """
        total, effective = _total_and_effective_size(self.weights)
        if total < 1e-12:
            if count != len(self.weights):
                self.state = np.resize(self.state, (count, self.state.shape[1]))
                self.weights = np.zeros(count)
        elif count != len(self.weights) or effective < below * count:
            self.state, self.weights = _resampled(self.state, self.weights, count, self._random.random())

    def cloud(self, scale: np.ndarray, measured: Box | None, min_share: float = NEGLIGIBLE**2) -> Cloud:
        """The particles that weigh over `min_share` of the heaviest, in pixels of the picture."""
        points, weights = _alive(self.state, self.weights, scale, float(min_share))
        return Cloud(freeze(points), freeze(weights), measured)

    def heaviest(self, counted: np.ndarray, gap: float, rounding: float | None = None) -> np.ndarray:
        """The indices, among `counted`, of the heaviest single-linkage cluster with this `gap`.

        `rounding` snaps the particles to that many grid steps per gap. This merges most of them, and makes clustering
        cheap.
        """
        # A cloud that is no wider than the gap has no edge to cut.
        if _extent(self.state, counted) <= gap:
            return counted
        points = self.state[counted, :2]
        if rounding:
            points = np.round(points / gap * rounding)
            gap = rounding
        return counted[cluster_cloud(points, self.weights[counted], gap=gap).labels == 1]

    def mean(self, members: np.ndarray) -> tuple[np.ndarray, float]:
        """The weighted mean of these particles, and their weight."""
        weight = float(self.weights[members].sum())
        # A plain sum: a matrix product's rounding may depend on the number of threads.
        return (self.state[members] * self.weights[members, None]).sum(axis=0) / weight, weight


def warm_up() -> None:
    """Load the loops that a short trial of a tracker may not reach."""
    particles = ParticleSet(np.eye(2), np.ones(2), np.random.default_rng(0))
    particles.resample(3, 0)
    particles.heaviest(np.arange(3), 0.5)


@kernel
def _total_and_effective_size(weights: np.ndarray) -> tuple[float, float]:
    return sum(weights), effective_size(weights)


@kernel
def heavier_than(weights: np.ndarray, limit: float) -> np.ndarray:
    """The indices of the weights that are over the limit."""
    indices = np.empty(len(weights), np.int64)
    count = 0
    for index in range(len(weights)):
        indices[count] = index
        count += weights[index] > limit
    return indices[:count]


@kernel
def _resampled(state: np.ndarray, weights: np.ndarray, count: int, draw: float) -> tuple[np.ndarray, np.ndarray]:
    """Resample in proportion to the square roots of the weights, and keep the other root as the new weight.

    This is unbiased, and keeps light hypotheses alive.
    """
    roots = np.sqrt(weights)
    new_state = np.empty((count, state.shape[1]))
    new_weights = np.empty(count)
    for place, particle in enumerate(systematic(roots, count, draw)):
        new_weights[place] = roots[particle]
        for column in range(state.shape[1]):
            new_state[place, column] = state[particle, column]
    new_weights *= sum(weights) / sum(new_weights)
    return new_state, new_weights


@kernel
def _alive(state: np.ndarray, weights: np.ndarray, scale: np.ndarray, min_share: float) -> tuple:
    alive = heavier_than(weights, min_share * max(weights))
    points = np.empty((len(alive), 2))
    kept = np.empty(len(alive))
    for place, particle in enumerate(alive):
        points[place, 0] = state[particle, 0] * scale[0]
        points[place, 1] = state[particle, 1] * scale[1]
        kept[place] = weights[particle]
    kept /= sum(kept)
    return points, kept


@kernel
def _extent(state: np.ndarray, counted: np.ndarray) -> float:
    """The diagonal of the box round these particles."""
    left = math.inf
    top = math.inf
    right = -math.inf
    bottom = -math.inf
    for particle in counted:
        x = state[particle, 0]
        y = state[particle, 1]
        left = min(left, x)
        top = min(top, y)
        right = max(right, x)
        bottom = max(bottom, y)
    return math.hypot(right - left, bottom - top)
