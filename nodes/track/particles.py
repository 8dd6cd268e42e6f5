"""The weighted cloud that every tracker keeps. A tracker adds its motion model and its way to weigh."""

import math

import numpy as np

from nodes.cluster import cluster_cloud
from nodes.messages import Box, Cloud
from nodes.track.resampling import effective_size, systematic

NEGLIGIBLE = 1e-3
"""Particles lighter than this share of the heaviest are not clustered, and so cannot bridge two clusters."""


class ParticleSet:
    """A particle is a row of `state` that begins x, y. The weights sum to the chance that the target is there."""

    def __init__(self, state: np.ndarray, weights: np.ndarray, random: np.random.Generator) -> None:
        self.state, self.weights, self._random = state, weights, random

    def resample(self, count: int, below: float) -> None:
        """Draw `count` particles anew, if their number changes or the effective share has fallen under `below`."""
        total = self.weights.sum()
        if total < 1e-12:
            if count != len(self.weights):
                self.state, self.weights = np.resize(self.state, (count, self.state.shape[1])), np.zeros(count)
        elif count != len(self.weights) or effective_size(self.weights) < below * count:
            # Drawing by the square root, and leaving the other root as weight, keeps light rivals alive without bias.
            roots = np.sqrt(self.weights)
            drawn = systematic(roots, count, self._random)
            self.state, self.weights = self.state[drawn], roots[drawn]
            self.weights *= total / self.weights.sum()

    def cloud(self, scale: np.ndarray, measured: Box | None, least: float = NEGLIGIBLE**2) -> Cloud:
        """The particles above this share of the heaviest, in picture pixels."""
        alive = self.weights > least * self.weights.max()
        kept = self.weights[alive]
        return Cloud(self.state[alive, :2] * scale, kept / kept.sum() if len(kept) else kept, measured)

    def heaviest(self, counted: np.ndarray, gap: float, rounding: float | None = None) -> np.ndarray:
        """Those of the `counted` particles that make the heaviest spanning-tree cluster.

        Rounding them to this many steps per gap merges most into a few points, which makes the tree cheap.
        """
        points = self.state[counted, :2]
        if rounding:
            points, gap = np.round(points / gap * rounding), rounding
        # A cloud that is no wider than the gap has no edge to cut.
        if math.hypot(*np.ptp(points, axis=0)) <= gap:
            return counted
        return counted[cluster_cloud(points, self.weights[counted], gap=gap).labels == 1]

    def mean(self, members: np.ndarray) -> tuple[np.ndarray, float]:
        """The weighted mean of these particles, and their weight."""
        belief = float(self.weights[members].sum())
        # A plain sum: a matrix product's rounding may depend on the number of threads.
        return (self.state[members] * self.weights[members, None]).sum(axis=0) / belief, belief
