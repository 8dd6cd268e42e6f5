"""The reported path: a constant-acceleration Kalman filter, which starts a new leg at each bounce or throw."""

import numpy as np

from engine.kit.compiled import kernel
from nodes.vision import kalman
from nodes.vision.similarity import Similarity

NEW_VELOCITY_STD = 100.0
"""Radii per second. A new leg may have almost any velocity."""
NEW_SIDEWAYS_ACCELERATION_STD = 15.0
"""Radii per second squared. Only drag, spin and perspective act sideways."""
NEW_DOWNWARD_ACCELERATION_STD = 50.0
"""Radii per second squared. Gravity is 82 for a basketball, and less in slow motion."""
ACCELERATION_DRIFT = 12.0
"""Radii per second squared: the standard deviation of the acceleration's change within one second."""
MAX_MAHALANOBIS = 3.0
"""A measurement that is further from the prediction, in standard deviations, starts a new leg."""
MIN_SETTLED_COUNT = 4
"""A leg with this many measurements predicts better than the particles, which must allow for any motion."""
RADIUS_GAIN = 0.6
"""The share by which the radius moves towards each measured one."""

# The filter's table has a row for each axis, which holds the state and then its covariance.
_POSITION, _VELOCITY, _ACCELERATION, _COVARIANCE = range(4)


class KalmanPath:
    """One ball's position, and its velocity relative to the scene. `std` is the first position's standard deviation."""

    def __init__(self, x: float, y: float, radius: float, std: float) -> None:
        self._axes = np.zeros((2, kalman.STATE_COLUMNS + kalman.COVARIANCE_COLUMNS))
        _begin_leg(self._axes, x, y, radius, std)
        self._measured = complex(x, y)
        self._measured_std = std
        self._since_measured = 0.0
        self._count = 1
        self.radius = radius

    @property
    def state(self) -> tuple[float, float, float, float]:
        """x, y, vx, vy."""
        (x, vx), (y, vy) = self._axes[:, :_ACCELERATION].tolist()
        return x, y, vx, vy

    @property
    def settled(self) -> bool:
        return self._count >= MIN_SETTLED_COUNT

    def predict(self, step: float, camera: Similarity | None) -> None:
        """Move on by `step` seconds, and with the camera."""
        if camera:
            position = camera.apply(complex(*self.state[:2]))
            self._axes[:, _POSITION] = position.real, position.imag
            self._measured = camera.apply(self._measured)
        _predict(self._axes, step, self.radius)
        self._since_measured += step

    def correct(self, x: float, y: float, radius: float, std: float) -> None:
        """Take a measured circle, whose centre has the standard deviation `std`."""
        self.radius += RADIUS_GAIN * (radius - self.radius)
        if _mahalanobis_sq(self._axes, x, y, std) > MAX_MAHALANOBIS**2:
            self._restart_at_last_measurement(radius)
        _correct(self._axes, x, y, std)
        self._measured = complex(x, y)
        self._measured_std = std
        self._since_measured = 0.0
        self._count += 1

    def _restart_at_last_measurement(self, radius: float) -> None:
        """Only gravity outlasts a bounce. A short leg's estimate of it is unreliable, and so is limited."""
        gravity = max(self._axes[1, _ACCELERATION], 0.0)
        if not self.settled:
            gravity = min(gravity, 2 * NEW_DOWNWARD_ACCELERATION_STD * radius)
        _begin_leg(self._axes, self._measured.real, self._measured.imag, self.radius, self._measured_std)
        self._axes[1, _ACCELERATION] = gravity
        _predict(self._axes, self._since_measured, self.radius)
        self._count = 1


def warm_up() -> None:
    path = KalmanPath(0.0, 0.0, 1.0, 1.0)
    path.predict(1.0, None)
    path.correct(0.0, 0.0, 1.0, 1.0)


@kernel
def _begin_leg(axes: np.ndarray, x: float, y: float, radius: float, std: float) -> None:
    for axis in range(2):
        acceleration_std = radius * (NEW_DOWNWARD_ACCELERATION_STD if axis else NEW_SIDEWAYS_ACCELERATION_STD)
        covariance = kalman.Covariance(std**2, 0.0, 0.0, (NEW_VELOCITY_STD * radius) ** 2, 0.0, acceleration_std**2)
        kalman.store(axes[axis], _POSITION, kalman.Kinematics(y if axis else x, 0.0, 0.0))
        kalman.store(axes[axis], _COVARIANCE, covariance)


@kernel
def _predict(axes: np.ndarray, step: float, radius: float) -> None:
    noise = kalman.ProcessNoise(0.0, 0.0, (ACCELERATION_DRIFT * radius) ** 2)
    for row in axes:
        kalman.store(row, _POSITION, kalman.predict_state(kalman.load_state(row, _POSITION), step))
        kalman.store(row, _COVARIANCE, kalman.predict_covariance(kalman.load_covariance(row, _COVARIANCE), step, noise))


@kernel
def _mahalanobis_sq(axes: np.ndarray, x: float, y: float, std: float) -> float:
    total = 0.0
    for axis in range(2):
        innovation = (y if axis else x) - axes[axis, _POSITION]
        total += innovation**2 / (kalman.load_covariance(axes[axis], _COVARIANCE).pp + std**2)
    return total


@kernel
def _correct(axes: np.ndarray, x: float, y: float, std: float) -> None:
    for axis in range(2):
        row = axes[axis]
        covariance, gain = kalman.correct_covariance(kalman.load_covariance(row, _COVARIANCE), std**2)
        kalman.store(row, _POSITION, kalman.correct_state(kalman.load_state(row, _POSITION), gain, y if axis else x))
        kalman.store(row, _COVARIANCE, covariance)
