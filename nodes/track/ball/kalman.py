"""The reported path: a Kalman filter with steady acceleration, which starts a new leg at each bounce or throw."""

import numpy as np

from engine.kit.compiled import kernel

# Standard deviations, in radii and seconds: a new leg's velocity, its acceleration across and down, and their drift.
NEW_VELOCITY = 100.0
NEW_ACROSS = 15.0
NEW_DOWN = 50.0
DRIFT = 12.0
# A measurement this many standard deviations from the prediction starts a new leg.
SURPRISE = 3.0
# A leg of this many measurements predicts better than the particles, which must allow for anything.
SETTLED = 4


class KalmanPath:
    """One ball's position, and its velocity against the scene."""

    def __init__(self, x: float, y: float, radius: float, error: float) -> None:
        # Per axis: position, velocity and acceleration, and their covariance.
        self._mean = np.array([[x, 0, 0], [y, 0, 0]], float)
        self._covariance = np.zeros((2, 3, 3))
        _begin(self._covariance, radius, error)
        self._measured = (x, y)
        self._error = error
        self._since = 0.0
        self._count = 1
        self.radius = radius

    @property
    def state(self) -> tuple[float, float, float, float]:
        """x, y, vx, vy."""
        (x, vx, _), (y, vy, _) = self._mean.tolist()
        return x, y, vx, vy

    @property
    def settled(self) -> bool:
        return self._count >= SETTLED

    def predict(self, step: float, camera: np.ndarray | None) -> None:
        """Move on by `step` seconds, and with the camera, whose map is in coarse pixels."""
        if camera is not None:
            (a, b, right), (c, d, down) = camera.tolist()
            x, y = self.state[:2]
            old_x, old_y = self._measured
            self._mean[:, 0] = a * x + b * y + 2 * right, c * x + d * y + 2 * down
            self._measured = a * old_x + b * old_y + 2 * right, c * old_x + d * old_y + 2 * down
        _advance(self._mean, self._covariance, step, DRIFT * self.radius)
        self._since += step

    def correct(self, x: float, y: float, radius: float, error: float) -> None:
        """Take a measured circle, whose centre has this standard error."""
        self.radius += 0.6 * (radius - self.radius)
        mean = self._mean
        covariance = self._covariance
        if _surprise(mean, covariance, x, y, error) > SURPRISE**2:
            # The new leg starts at the last measurement. Only gravity outlasts a bounce.
            fall = max(mean[1, 2], 0.0) if self.settled else min(max(mean[1, 2], 0.0), 2 * NEW_DOWN * radius)
            mean[:] = (self._measured[0], 0, 0), (self._measured[1], 0, fall)
            _begin(covariance, self.radius, self._error)
            _advance(mean, covariance, self._since, DRIFT * self.radius)
            self._count = 1
        _correct(mean, covariance, x, y, error)
        self._measured = (x, y)
        self._error = error
        self._since = 0.0
        self._count = self._count + 1


@kernel
def _begin(covariance: np.ndarray, radius: float, error: float) -> None:
    covariance[:] = 0
    for axis in range(2):
        covariance[axis, 0, 0] = error**2
        covariance[axis, 1, 1] = (NEW_VELOCITY * radius) ** 2
        covariance[axis, 2, 2] = ((NEW_DOWN if axis else NEW_ACROSS) * radius) ** 2


@kernel
def _advance(mean: np.ndarray, covariance: np.ndarray, step: float, drift: float) -> None:
    for axis in range(2):
        covariance[axis, 2, 2] += drift**2 * step
        _integrate(mean[axis], step)
        for row in range(3):
            _integrate(covariance[axis, row], step)
        for column in range(3):
            _integrate(covariance[axis, :, column], step)


@kernel
def _integrate(motion: np.ndarray, step: float) -> None:
    motion[0] += step * (motion[1] + step * motion[2] / 2)
    motion[1] += step * motion[2]


@kernel
def _surprise(mean: np.ndarray, covariance: np.ndarray, x: float, y: float, error: float) -> float:
    across = (x - mean[0, 0]) ** 2 / (covariance[0, 0, 0] + error**2)
    return float(across + (y - mean[1, 0]) ** 2 / (covariance[1, 0, 0] + error**2))


@kernel
def _correct(mean: np.ndarray, covariance: np.ndarray, x: float, y: float, error: float) -> None:
    for axis in range(2):
        shared = covariance[axis, 0].copy()
        miss = (y if axis else x) - mean[axis, 0]
        variance = shared[0] + error**2
        for row in range(3):
            mean[axis, row] += shared[row] * miss / variance
            for column in range(3):
                covariance[axis, row, column] -= shared[row] * shared[column] / variance
