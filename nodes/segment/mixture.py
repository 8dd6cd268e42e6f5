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
    weights, means, covariances = start or _maximise(points, _split(points, components), float(floor))
    for _ in range(steps):
        weights, means, covariances = _step(points, weights, means, covariances, float(floor))
    return Mixture(weights, means, covariances)


@fast_kernel
def _step(points: np.ndarray, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray, floor: float) -> tuple:
    responsibilities, _, totals = _expect(points, weights, means, covariances)
    for i in range(len(totals)):
        totals[i] = points.dtype.type(1) / totals[i]
    for k in range(len(responsibilities)):
        for i in range(len(totals)):
            responsibilities[k, i] *= totals[i]
    return _maximise(points, responsibilities, floor)


@fast_kernel
def _split(points: np.ndarray, components: int) -> np.ndarray:
    """Initial responsibilities, by splitting the most scattered group across its principal axis (Orchard and Bouman,
    1991).
    """
    dimensions, count = points.shape
    responsibilities = np.zeros((min(components, count), count), points.dtype)
    responsibilities[0] = 1
    for groups in range(1, len(responsibilities)):
        weights, means, covariances = _maximise(points, responsibilities[:groups], 0.0)
        widest = 0
        max_scatter = -1.0
        for k in range(groups):
            scatter = 0.0
            for a in range(dimensions):
                scatter += weights[k] * covariances[k, a, a]
            if scatter > max_scatter:
                widest = k
                max_scatter = scatter
        axis = _principal_axis(covariances[widest])
        along = np.zeros(count)
        for a in range(dimensions):
            for i in range(count):
                along[i] += axis[a] * (points[a, i] - means[widest, a])
        for i in range(count):
            responsibilities[groups, i] = responsibilities[widest, i] * (along[i] > 0)
            responsibilities[widest, i] -= responsibilities[groups, i]
    return responsibilities


@fast_kernel
def _principal_axis(covariance: np.ndarray) -> np.ndarray:
    """The leading eigenvector, by power iteration from the coordinate that varies most."""
    first = 0
    for a in range(len(covariance)):
        first = a if covariance[a, a] > covariance[first, first] else first
    axis = covariance[first].copy()
    product = np.empty(len(covariance))
    for _ in range(24):
        for a in range(len(axis)):
            product[a] = 0
            for b in range(len(axis)):
                product[a] += covariance[a, b] * axis[b]
        for a in range(len(axis)):
            axis[a] = product[a] / (covariance[first, first] + 1e-12)
    return axis


@fast_kernel
def _maximise(points: np.ndarray, responsibilities: np.ndarray, floor: float) -> tuple:
    """The M step. Returns the weights, means and covariances."""
    dimensions, count = points.shape
    weights = np.empty(len(responsibilities))
    means = np.empty((len(responsibilities), dimensions))
    covariances = np.empty((len(responsibilities), dimensions, dimensions))
    real = points.dtype.type
    for k in range(len(responsibilities)):
        mass = real(1e-12)  # A component that has lost all its points stays finite.
        for i in range(count):
            mass += responsibilities[k, i]
        weights[k] = mass / count
        for a in range(dimensions):
            total = real(0)
            for i in range(count):
                total += responsibilities[k, i] * points[a, i]
            means[k, a] = total / mass
            for b in range(a + 1):
                total = real(0)
                mean_a = real(means[k, a])
                mean_b = real(means[k, b])
                for i in range(count):
                    total += responsibilities[k, i] * (points[a, i] - mean_a) * (points[b, i] - mean_b)
                covariances[k, a, b] = covariances[k, b, a] = total / mass
            covariances[k, a, a] += floor
    return weights, means, covariances


@fast_kernel
def _expect(points: np.ndarray, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> tuple:
    """The E step. Returns each component's weighted density at each point divided by the largest there, the logarithm
    of that largest, and their sum.
    """
    dimensions, count = points.shape
    cholesky = np.zeros((dimensions, dimensions))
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
                    rest -= cholesky[a, c] * cholesky[b, c]
                cholesky[a, b] = np.sqrt(rest) if a == b else rest / cholesky[b, b]
            constant -= np.log(cholesky[a, a])
            mean = real(means[k, a])
            gain = real(1 / cholesky[a, a])
            for i in range(count):
                whitened[a, i] = (points[a, i] - mean) * gain
            for b in range(a):
                factor = real(cholesky[a, b] * gain)
                for i in range(count):
                    whitened[a, i] -= factor * whitened[b, i]
            for i in range(count):
                logs[k, i] -= real(0.5) * whitened[a, i] * whitened[a, i]
        for i in range(count):
            logs[k, i] += real(constant)
            peaks[i] = logs[k, i] if logs[k, i] > peaks[i] else peaks[i]
    for k in range(len(weights)):
        for i in range(count):
            logs[k, i] = _fast_exp(logs[k, i] - peaks[i], real)
            totals[i] += logs[k, i]
    return logs, peaks, totals


@fast_kernel
def _fast_exp(x: float, real: type) -> float:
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
