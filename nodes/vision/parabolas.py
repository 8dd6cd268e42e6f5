"""Fitting parabolas to a path in the plane, by weighted least squares. A point is the complex number x + iy."""

import math
from typing import NamedTuple

import numpy as np

from engine.kit.compiled import kernel

_EPSILON = 1e-12
"""Keeps the normal equations solvable when the points have fewer than three distinct times."""


class Parabola(NamedTuple):
    """Motion with constant acceleration. `position` and `velocity` hold at `time`."""

    time: float
    position: complex
    velocity: complex
    acceleration: complex


class _Moments(NamedTuple):
    """The normal equations: the weighted sums of t^k, and of z t^k, over points z at times t."""

    t0: float
    t1: float
    t2: float
    t3: float
    t4: float
    z0: complex
    z1: complex
    z2: complex


@kernel
def position_at(curve: Parabola, time: float) -> complex:
    dt = time - curve.time
    return curve.position + dt * (curve.velocity + dt / 2 * curve.acceleration)


@kernel
def velocity_at(curve: Parabola, time: float) -> complex:
    return curve.velocity + (time - curve.time) * curve.acceleration


@kernel
def fit_parabola(path: np.ndarray, weights: np.ndarray, acceleration_std: float) -> Parabola:
    """The parabola that fits a path best.

    Args:
        path: Rows of (time, x, y).
        weights: One over the variance of each point.
        acceleration_std: A zero-mean Gaussian prior, which steadies a fit of few points. Infinity means none.
    """
    mean_time = sum(path[:, 0]) / len(path)
    moments = _Moments(0.0, 0.0, 0.0, 0.0, 0.0, 0j, 0j, 0j)
    for row in range(len(path)):
        moments = _added(moments, path[row, 0] - mean_time, complex(path[row, 1], path[row, 2]), weights[row])
    constant, linear, quadratic = _solve(moments, (2 / acceleration_std) ** 2)
    return Parabola(mean_time, constant, linear, 2 * quadratic)


@kernel
def cut_into_parabolas(path: np.ndarray, weights: np.ndarray, penalty: float, max_duration: float) -> np.ndarray:
    """Cut a path into the pieces that parabolas fit best: segmented least squares, by dynamic programming.

    Args:
        path: Rows of (time, x, y), in order of time.
        weights: One over the variance of each point.
        penalty: The cost of each piece, which is added to the weighted squared residuals. More gives fewer pieces.
        max_duration: The longest piece, in the path's unit of time.

    Returns:
        The row at which each piece starts, followed by the number of rows.
    """
    costs = np.full(len(path) + 1, np.inf)
    starts = np.zeros(len(path) + 1, np.int64)
    costs[0] = 0
    for last in range(len(path)):
        moments = _Moments(0.0, 0.0, 0.0, 0.0, 0.0, 0j, 0j, 0j)
        sum_of_squares = 0.0
        for first in range(last, -1, -1):
            # Measuring from the last point keeps the sums small, and so exact.
            age = path[last, 0] - path[first, 0]
            point = complex(path[first, 1] - path[last, 1], path[first, 2] - path[last, 2])
            if age > max_duration:
                break
            moments = _added(moments, age, point, weights[first])
            sum_of_squares += weights[first] * _dot(point, point)
            residual = 0.0
            if last - first >= 3:  # A parabola passes through any three points.
                constant, linear, quadratic = _solve(moments, 0.0)
                explained = _dot(constant, moments.z0) + _dot(linear, moments.z1) + _dot(quadratic, moments.z2)
                residual = sum_of_squares - explained
            if costs[first] + residual + penalty < costs[last + 1]:
                costs[last + 1] = costs[first] + residual + penalty
                starts[last + 1] = first
    cuts = [len(path)]
    while cuts[-1] > 0:
        cuts.append(starts[cuts[-1]])
    return np.array(cuts[::-1])


def warm_up() -> None:
    cut_into_parabolas(np.zeros((1, 3)), np.ones(1), 1.0, 1.0)
    position_at(fit_parabola(np.zeros((1, 3)), np.ones(1), math.inf), 0.0)


@kernel
def _added(m: _Moments, t: float, point: complex, weight: float) -> _Moments:
    w1 = weight * t
    w2 = w1 * t
    return _Moments(
        m.t0 + weight,
        m.t1 + w1,
        m.t2 + w2,
        m.t3 + w2 * t,
        m.t4 + w2 * t * t,
        m.z0 + weight * point,
        m.z1 + w1 * point,
        m.z2 + w2 * point,
    )


@kernel
def _solve(m: _Moments, ridge: float) -> tuple[complex, complex, complex]:
    """The coefficients of 1, t and t^2, by Gaussian elimination. `ridge` penalises the last one."""
    mean_t = m.t1 / m.t0
    mean_t2 = m.t2 / m.t0
    linear_pivot = m.t2 - mean_t * m.t1 + _EPSILON
    coupling = (m.t3 - mean_t * m.t2) / linear_pivot
    quadratic_pivot = m.t4 - mean_t2 * m.t2 - coupling * coupling * linear_pivot + ridge + _EPSILON
    linear_moment = m.z1 - mean_t * m.z0
    quadratic = (m.z2 - mean_t2 * m.z0 - coupling * linear_moment) * (1 / quadratic_pivot)
    linear = linear_moment * (1 / linear_pivot) - coupling * quadratic
    return m.z0 * (1 / m.t0) - mean_t * linear - mean_t2 * quadratic, linear, quadratic


@kernel
def _dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag
