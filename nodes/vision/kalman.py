"""The Kalman filter for a kinematic state: a position, its velocity and its acceleration, with the position measured.

The process noise is continuous white noise on each of the three (Bar-Shalom, Li and Kirubarajan, "Estimation with
Applications to Tracking and Navigation", section 6.2). With no variance and no noise in the acceleration, it is the
constant-velocity filter. Axes with the same noise share one covariance, and so one gain.

Everything is a small tuple of floats, so these kernels allocate nothing and are inlined into the loops that call them.
"""

from typing import NamedTuple

import numpy as np

from engine.kit.compiled import kernel

STATE_COLUMNS = 3
COVARIANCE_COLUMNS = 6
"""The columns that a `Kinematics` and a `Covariance` take in a row of a tracker's table."""


class Kinematics(NamedTuple):
    """The state along one axis. A Kalman gain has the same three parts."""

    position: float
    velocity: float
    acceleration: float


class Covariance(NamedTuple):
    """The upper triangle of the covariance matrix of position (p), velocity (v) and acceleration (a)."""

    pp: float
    pv: float
    pa: float
    vv: float
    va: float
    aa: float


class ProcessNoise(NamedTuple):
    """The variance that each part of the state gains by itself in one unit of time."""

    position: float
    velocity: float
    acceleration: float


@kernel
def predict_state(state: Kinematics, dt: float) -> Kinematics:
    position = state.position + dt * (state.velocity + dt * state.acceleration / 2)
    return Kinematics(position, state.velocity + dt * state.acceleration, state.acceleration)


@kernel
def predict_covariance(p: Covariance, dt: float, noise: ProcessNoise) -> Covariance:
    """F P F' + Q, written out."""
    dt2 = dt * dt
    dt3 = dt2 * dt
    dt4 = dt2 * dt2
    pp = p.pp + 2 * dt * p.pv + dt2 * (p.vv + p.pa) + dt3 * p.va + dt4 / 4 * p.aa
    pv = p.pv + dt * (p.vv + p.pa) + 1.5 * dt2 * p.va + dt3 / 2 * p.aa
    pa = p.pa + dt * p.va + dt2 / 2 * p.aa
    vv = p.vv + 2 * dt * p.va + dt2 * p.aa
    va = p.va + dt * p.aa
    return Covariance(
        pp + noise.position * dt + noise.velocity * dt3 / 3 + noise.acceleration * dt4 * dt / 20,
        pv + noise.velocity * dt2 / 2 + noise.acceleration * dt4 / 8,
        pa + noise.acceleration * dt3 / 6,
        vv + noise.velocity * dt + noise.acceleration * dt3 / 3,
        va + noise.acceleration * dt2 / 2,
        p.aa + noise.acceleration * dt,
    )


@kernel
def correct_covariance(p: Covariance, measurement_variance: float) -> tuple[Covariance, Kinematics]:
    """The covariance after a measurement of the position, and the Kalman gain to pass to `correct_state`."""
    innovation_variance = p.pp + measurement_variance
    gain = Kinematics(p.pp / innovation_variance, p.pv / innovation_variance, p.pa / innovation_variance)
    corrected = Covariance(
        p.pp - gain.position * p.pp,
        p.pv - gain.position * p.pv,
        p.pa - gain.position * p.pa,
        p.vv - gain.velocity * p.pv,
        p.va - gain.velocity * p.pa,
        p.aa - gain.acceleration * p.pa,
    )
    return corrected, gain


@kernel
def correct_state(state: Kinematics, gain: Kinematics, measured: float) -> Kinematics:
    innovation = measured - state.position
    return Kinematics(
        state.position + gain.position * innovation,
        state.velocity + gain.velocity * innovation,
        state.acceleration + gain.acceleration * innovation,
    )


@kernel
def load_state(row: np.ndarray, column: int) -> Kinematics:
    return Kinematics(row[column], row[column + 1], row[column + 2])


@kernel
def load_covariance(row: np.ndarray, column: int) -> Covariance:
    return Covariance(row[column], row[column + 1], row[column + 2], row[column + 3], row[column + 4], row[column + 5])


@kernel
def store(row: np.ndarray, column: int, values: Kinematics | Covariance) -> None:
    """Write a state or a covariance to the row, from `column` on."""
    for offset in range(len(values)):
        row[column + offset] = values[offset]
