"""Full-covariance Gaussian mixtures, fitted by expectation-maximisation.

Points are the columns of a (dimensions, count) array, so that the inner loops vectorise.
"""

from typing import NamedTuple

import numpy as np

from nodes.compiled import fast_kernel


class Mixture(NamedTuple):
    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    def log_density(self, points: np.ndarray) -> np.ndarray:
        return self.expect(points)[1]

    def expect(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each component's share of each point, and each point's log density."""
        points = np.ascontiguousarray(points, np.float64)
        shares = np.zeros((len(self.weights), points.shape[1]))
        peaks = np.full(points.shape[1], -np.inf)
        _relative_log_densities(
            points, *self, np.zeros(self.covariances.shape[1:]), np.empty_like(points), shares, peaks
        )
        np.exp(shares, out=shares)
        total = shares.sum(axis=0)
        shares /= total
        return shares, peaks + np.log(total)


def fit(points: np.ndarray, components: int, steps: int, floor: float, start: Mixture | None = None) -> Mixture:
    """Take `steps` EM steps from `start`, or from a repeatable split of the points.

    `floor` is added to every variance, so that flat colour keeps a finite density.
    """
    points = np.ascontiguousarray(points, np.float64)
    mixture = _split(points, components, floor) if start is None else start
    for _ in range(steps):
        mixture = _maximise(points, mixture.expect(points)[0], floor)
    return mixture


def _maximise(points: np.ndarray, shares: np.ndarray, floor: float) -> Mixture:
    count, dimensions = len(shares), len(points)
    mixture = Mixture(np.empty(count), np.empty((count, dimensions)), np.empty((count, dimensions, dimensions)))
    _weighted_moments(points, shares, float(floor), *mixture)
    return mixture


def _split(points: np.ndarray, components: int, floor: float) -> Mixture:
    """Halve the most scattered group across its longest axis until there are enough (Orchard and Bouman)."""
    shares = np.zeros((min(components, points.shape[1]), points.shape[1]))
    shares[0] = 1
    for count in range(1, len(shares)):
        groups = _maximise(points, shares[:count], 0.0)
        widest = np.argmax(groups.weights * groups.covariances.trace(axis1=1, axis2=2))
        axis = np.linalg.eigh(groups.covariances[widest])[1][:, -1]
        shares[count] = shares[widest] * (axis @ points > axis @ groups.means[widest])
        shares[widest] -= shares[count]
    return _maximise(points, shares, floor)


@fast_kernel
def _weighted_moments(
    points: np.ndarray, shares: np.ndarray, floor: float, weights: np.ndarray, means: np.ndarray, spreads: np.ndarray
) -> None:
    dimensions, count = points.shape
    for k in range(len(shares)):
        mass = 1e-12  # A component that has lost all its points stays finite.
        for i in range(count):
            mass += shares[k, i]
        weights[k] = mass / count
        for a in range(dimensions):
            total = 0.0
            for i in range(count):
                total += shares[k, i] * points[a, i]
            means[k, a] = total / mass
            for b in range(a + 1):
                total, mean_a, mean_b = 0.0, means[k, a], means[k, b]
                for i in range(count):
                    total += shares[k, i] * (points[a, i] - mean_a) * (points[b, i] - mean_b)
                spreads[k, a, b] = spreads[k, b, a] = total / mass
            spreads[k, a, a] += floor


@fast_kernel
def _relative_log_densities(
    points: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    covariances: np.ndarray,
    root: np.ndarray,
    whitened: np.ndarray,
    logs: np.ndarray,
    peaks: np.ndarray,
) -> None:
    """Fill `peaks` with each point's best weighted log density, and `logs` with each component's less that."""
    dimensions, count = points.shape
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
            mean, gain = means[k, a], 1 / root[a, a]
            for i in range(count):
                whitened[a, i] = (points[a, i] - mean) * gain
            for b in range(a):
                lean = root[a, b] * gain
                for i in range(count):
                    whitened[a, i] -= lean * whitened[b, i]
            for i in range(count):
                logs[k, i] -= 0.5 * whitened[a, i] * whitened[a, i]
        for i in range(count):
            logs[k, i] += constant
            peaks[i] = logs[k, i] if logs[k, i] > peaks[i] else peaks[i]
    for k in range(len(weights)):
        for i in range(count):
            gap = logs[k, i] - peaks[i]
            logs[k, i] = gap if gap > -60.0 else -60.0  # Exponentials that underflow are slow.
