"""Full-covariance Gaussian mixtures, fitted by expectation-maximisation.

Points are the columns of a (dimensions, count) array, so that the inner loops vectorise. Those loops work in the
points' own precision, and `float32` is twice as fast.
"""

from typing import NamedTuple

import numpy as np

from engine.kit.compiled import fast_kernel


class Mixture(NamedTuple):
    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    def log_density(self, points: np.ndarray) -> np.ndarray:
        _, peaks, totals = _expect(np.ascontiguousarray(points), *self)
        return peaks + np.log(totals)


def fit(points: np.ndarray, components: int, steps: int, floor: float, start: Mixture | None = None) -> Mixture:
    """Take `steps` EM steps from `start`, or from a repeatable split of the points.

    `floor` is added to every variance, so that flat colour keeps a finite density.
    """
    points = np.ascontiguousarray(points)
    weights, means, spreads = start or _maximise(points, _split(points, components), float(floor))
    for _ in range(steps):
        weights, means, spreads = _step(points, weights, means, spreads, float(floor))
    return Mixture(weights, means, spreads)


@fast_kernel
def _step(points: np.ndarray, weights: np.ndarray, means: np.ndarray, spreads: np.ndarray, floor: float) -> tuple:
    shares, _, totals = _expect(points, weights, means, spreads)
    for i in range(len(totals)):
        totals[i] = points.dtype.type(1) / totals[i]
    for k in range(len(shares)):
        for i in range(len(totals)):
            shares[k, i] *= totals[i]
    return _maximise(points, shares, floor)


@fast_kernel
def _split(points: np.ndarray, components: int) -> np.ndarray:
    """Halve the most scattered group across its longest axis until there are enough (Orchard and Bouman)."""
    dimensions, count = points.shape
    shares = np.zeros((min(components, count), count), points.dtype)
    shares[0] = 1
    for groups in range(1, len(shares)):
        weights, means, spreads = _maximise(points, shares[:groups], 0.0)
        widest = 0
        most = -1.0
        for k in range(groups):
            scatter = 0.0
            for a in range(dimensions):
                scatter += weights[k] * spreads[k, a, a]
            if scatter > most:
                widest = k
                most = scatter
        axis = _longest_axis(spreads[widest])
        along = np.zeros(count)
        for a in range(dimensions):
            for i in range(count):
                along[i] += axis[a] * (points[a, i] - means[widest, a])
        for i in range(count):
            shares[groups, i] = shares[widest, i] * (along[i] > 0)
            shares[widest, i] -= shares[groups, i]
    return shares


@fast_kernel
def _longest_axis(spread: np.ndarray) -> np.ndarray:
    """By power iteration, from the coordinate that varies most."""
    first = 0
    for a in range(len(spread)):
        first = a if spread[a, a] > spread[first, first] else first
    axis = spread[first].copy()
    turned = np.empty(len(spread))
    for _ in range(24):
        for a in range(len(axis)):
            turned[a] = 0
            for b in range(len(axis)):
                turned[a] += spread[a, b] * axis[b]
        for a in range(len(axis)):
            axis[a] = turned[a] / (spread[first, first] + 1e-12)
    return axis


@fast_kernel
def _maximise(points: np.ndarray, shares: np.ndarray, floor: float) -> tuple:
    """Weights, means and covariances."""
    dimensions, count = points.shape
    weights = np.empty(len(shares))
    means = np.empty((len(shares), dimensions))
    spreads = np.empty((len(shares), dimensions, dimensions))
    real = points.dtype.type
    for k in range(len(shares)):
        mass = real(1e-12)  # A component that has lost all its points stays finite.
        for i in range(count):
            mass += shares[k, i]
        weights[k] = mass / count
        for a in range(dimensions):
            total = real(0)
            for i in range(count):
                total += shares[k, i] * points[a, i]
            means[k, a] = total / mass
            for b in range(a + 1):
                total = real(0)
                mean_a = real(means[k, a])
                mean_b = real(means[k, b])
                for i in range(count):
                    total += shares[k, i] * (points[a, i] - mean_a) * (points[b, i] - mean_b)
                spreads[k, a, b] = spreads[k, b, a] = total / mass
            spreads[k, a, a] += floor
    return weights, means, spreads


@fast_kernel
def _expect(points: np.ndarray, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> tuple:
    """Each component's weighted density at each point over the greatest there; that one's logarithm; their sum."""
    dimensions, count = points.shape
    root = np.zeros((dimensions, dimensions))
    whitened = np.empty_like(points)
    real = points.dtype.type
    logs = np.zeros((len(weights), count), real)
    peaks = np.full(count, -1e30, real)
    totals = np.zeros(count, real)
    for k in range(len(weights)):
        constant = np.log(weights[k]) - 0.5 * dimensions * np.log(2 * np.pi)
        for a in range(dimensions):
            # One row of the Cholesky factor, then one row of forward substitution for all points.
            for b in range(a + 1):
                rest = covariances[k, a, b]
                for c in range(b):
                    rest -= root[a, c] * root[b, c]
                root[a, b] = np.sqrt(rest) if a == b else rest / root[b, b]
            constant -= np.log(root[a, a])
            mean = real(means[k, a])
            gain = real(1 / root[a, a])
            for i in range(count):
                whitened[a, i] = (points[a, i] - mean) * gain
            for b in range(a):
                lean = real(root[a, b] * gain)
                for i in range(count):
                    whitened[a, i] -= lean * whitened[b, i]
            for i in range(count):
                logs[k, i] -= real(0.5) * whitened[a, i] * whitened[a, i]
        for i in range(count):
            logs[k, i] += real(constant)
            peaks[i] = logs[k, i] if logs[k, i] > peaks[i] else peaks[i]
    for k in range(len(weights)):
        for i in range(count):
            logs[k, i] = _falling_exp(logs[k, i] - peaks[i], real)
            totals[i] += logs[k, i]
    return logs, peaks, totals


@fast_kernel
def _falling_exp(x: float, real: type) -> float:
    """exp(x) for x from -60 to 0, in a form that vectorises: a short series at x / 256, squared eight times."""
    t = (x if x > real(-60) else real(-60)) * real(1 / 256)
    # One less than the power, which keeps its digits.
    y = t * (real(1) + t * (real(1 / 2) + t * (real(1 / 6) + t * (real(1 / 24) + t * real(1 / 120)))))
    for _ in range(4):
        y *= y + real(2)
    y += real(1)
    for _ in range(4):
        y *= y
    return y
