"""A free flight in three dimensions, fitted to the circles that a camera saw.

Lengths are in the ball's radii, along the camera's axes: right, down and away. Time is the clip's. So the fit needs
neither the ball's size nor the playback speed, and the strength of its gravity tells how those two are related.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.kit.compiled import kernel

POSITION = 0
"""The first index of each vector in an arc's values. The last value is the drag, as a multiple of `DEFAULT_DRAG`."""
VELOCITY = 3
GRAVITY = 6
DRAG = 9
UNKNOWNS = 10
DEFAULT_DRAG = 0.013
"""Air takes about 12% of a basketball's speed each second. This is that rate over the root of its gravity, 82."""
DRAG_STD = 0.7
"""The prior on the drag's multiple, around 1."""
DEFAULT_PITCH = math.radians(7)
"""Radians. People tilt a camera up a little."""
PITCH_STD = math.radians(9)
ROLL_STD = math.radians(2)
"""Radians. People hold a camera nearly level."""
GRAVITY_STD = 0.2
"""The prior on the strength of gravity, as a share of the expected one."""
APPROACH_STD = 6.0
"""The prior on the speed towards the camera, divided by the root of gravity."""
DEFAULT_NOISE = 0.1
"""Radii. The typical scatter of the centres."""
DEFAULT_BLUR = 0.06
"""Radii. The typical scatter of the radii."""
DEFAULT_JITTER = 0.3
"""Frames. The typical error of the times, since converted clips repeat and skip frames."""
MAX_NOISE = 0.16
"""Radii. A path that scatters more is not a free flight."""
MAX_JITTER = 0.4
"""Frames."""
CORRELATION_FACTORS = (1.6, 3.0)
"""The errors of centres and of radii exceed their scatter by these factors, because neighbouring frames err alike.
Light and background affect the radius most.
"""
MIN_STD = 0.02
"""Radii."""
MAX_INDEPENDENT = 30
"""More circles than this add no information, for the same reason."""


@dataclass(frozen=True, eq=False)
class Arc:
    origin: float
    """The time to which the place and the velocity belong."""
    values: np.ndarray
    covariance: np.ndarray
    noise: float
    blur: float
    jitter: float
    """In seconds."""

    @cached_property
    def gravity(self) -> float:
        return float(np.linalg.norm(self.values[GRAVITY:DRAG]))

    @cached_property
    def up(self) -> np.ndarray:
        return np.asarray(-self.values[GRAVITY:DRAG] / self.gravity)

    @cached_property
    def gravity_relative_std(self) -> float:
        """The standard deviation of gravity, as a share of it."""
        return math.sqrt(max(self.up @ self.covariance[GRAVITY:DRAG, GRAVITY:DRAG] @ self.up, 0)) / self.gravity

    @cached_property
    def apex_time(self) -> float:
        seconds = float(self.values[VELOCITY:GRAVITY] @ self.up) / self.gravity
        return self.origin + seconds - DEFAULT_DRAG * self.values[DRAG] * self.gravity**0.5 * seconds**2 / 2

    def place(self, time: float) -> np.ndarray:
        return np.array(_state(self.values, float(time - self.origin))[:3])

    def velocity(self, time: float) -> np.ndarray:
        return np.array(_state(self.values, float(time - self.origin))[3:6])

    def height(self, time: float) -> float:
        return float(self.place(time) @ self.up)

    def slope(self, time: float) -> float:
        """In degrees above the horizontal."""
        velocity = self.velocity(time)
        return math.degrees(math.asin(min(max(velocity @ self.up / (math.hypot(*velocity) + 1e-9), -1), 1)))

    def circle(self, time: float) -> np.ndarray:
        x, y, z = _state(self.values, float(time - self.origin))[:3]
        return np.array([x, y, 1.0]) / max(z, 1.0)

    def circles(self, times: np.ndarray) -> np.ndarray:
        return np.array([self.circle(time) for time in times.tolist()]).reshape(-1, 3)

    def innovation_covariance(self, time: float) -> np.ndarray:
        """The covariance of a sighting's centre around the predicted circle, in radii squared."""
        jacobian = np.empty((3, UNKNOWNS))
        late = self.jitter * np.array(_linearise(self.values, float(time - self.origin), jacobian)[3:])
        innovation_covariance = jacobian[:2] @ self.covariance @ jacobian[:2].T + late[:, None] * late
        return np.asarray(innovation_covariance + (self.noise + MIN_STD) ** 2 * np.eye(2))


def first_guess(times: np.ndarray, circles: np.ndarray, gravity: float) -> Arc:
    """An arc at a steady distance, for `fit_arc` to start from."""
    origin = float(times.mean())
    depth = 1 / float(circles[:, 2].mean())
    t = times - origin
    straightened = circles[:, :2] * depth - np.outer(t**2 / 2, (0, gravity))
    values = np.array([*straightened.mean(axis=0), depth, *(t @ straightened / (t @ t)), 0, 0, gravity, 0, 1])
    return Arc(origin, values, np.eye(UNKNOWNS), MAX_NOISE, DEFAULT_BLUR, DEFAULT_JITTER * _interval(times))


def fit_arc(
    arc: Arc,
    times: np.ndarray,
    circles: np.ndarray,
    sigma_scales: np.ndarray,
    gravity: float,
    rounds: int,
    constraints: Callable[[np.ndarray], np.ndarray] | None = None,
) -> Arc:
    """Refine an arc by Gauss-Newton iterations, with priors and a Cauchy loss.

    Args:
        arc: The starting point.
        times: The time of each circle.
        circles: Rows of (u, v, radius), as in `nodes.vision.lens`.
        sigma_scales: Each circle's error, as a multiple of the typical one.
        gravity: The expected gravity, in radii per second squared. The circles can overrule it.
        rounds: The number of iterations.
        constraints: Gives further residuals for an arc's values, each in its standard deviations.
    """
    values = arc.values
    t = times - arc.origin
    interval = _interval(times)
    scatter = np.array([arc.noise, arc.blur, arc.jitter])
    typical = (DEFAULT_NOISE, DEFAULT_BLUR, DEFAULT_JITTER * interval)
    # The scatter of a few circles says little, so the usual one counts for a few more.
    few = min(4.0, 100 / len(t) ** 1.5)
    assumed = few / (few + max(len(t) - 3, 1))
    for _ in range(rounds):
        normal = 1e-12 * np.eye(UNKNOWNS)
        gradient = np.zeros(UNKNOWNS)
        _add_circles(normal, gradient, values, t, circles, sigma_scales, scatter)
        _add_priors(normal, gradient, values, float(gravity))
        if constraints:
            _add_constraints(normal, gradient, values, constraints)
        covariance = np.linalg.inv(normal)
        step = covariance @ gradient
        # No step halves gravity or the distance, where the model is far from linear.
        largest = max(math.hypot(*step[GRAVITY:DRAG]) / math.hypot(*values[GRAVITY:DRAG]), abs(step[2] / values[2]))
        values = values + step * min(1.0, 0.5 / (largest + 1e-9))
        squares = _add_circles(normal, gradient, values, t, circles, sigma_scales, scatter)
        scatter = np.sqrt(assumed * np.square(typical) + (1 - assumed) * np.array(squares))
        scatter = np.minimum(scatter, (MAX_NOISE, 1.0, MAX_JITTER * interval))
    return Arc(arc.origin, values, covariance, *scatter.tolist())


def warm_up() -> None:
    times = np.linspace(0, 1, 5)
    circles = np.column_stack([times / 10, times**2 / 2, np.full(5, 0.01)])
    arc = fit_arc(first_guess(times, circles, 100.0), times, circles, np.ones(5), 100.0, 1)
    arc.innovation_covariance(arc.height(0.0))


def _interval(times: np.ndarray) -> float:
    return float(np.sort(times[1:] - times[:-1])[len(times) // 2 - 1])


def _add_constraints(
    normal: np.ndarray, gradient: np.ndarray, values: np.ndarray, constraints: Callable[[np.ndarray], np.ndarray]
) -> None:
    """Add them to the normal equations, with a Cauchy loss and a Jacobian by forward differences."""
    residuals = constraints(values)
    step = 1e-4
    jacobian = np.column_stack([constraints(values + step * axis) - residuals for axis in np.eye(UNKNOWNS)]) / step
    weights = 1 / (1 + residuals**2 / 9)
    normal += (jacobian.T * weights) @ jacobian
    gradient -= jacobian.T @ (weights * residuals)


@kernel
def _state(values: np.ndarray, t: float) -> tuple[float, float, float, float, float, float, float, float]:
    """The position and velocity at time `t`, the displacement per unit of gravity, and the drag per second."""
    x = values[0]
    y = values[1]
    z = values[2]
    vx = values[3]
    vy = values[4]
    vz = values[5]
    gx = values[GRAVITY]
    gy = values[GRAVITY + 1]
    gz = values[GRAVITY + 2]
    drag = DEFAULT_DRAG * values[DRAG] * math.sqrt(math.sqrt(gx * gx + gy * gy + gz * gz))
    fall = t * t / 2 - drag * t * t * t / 6
    gain = t - drag * t * t / 2
    ax = gx - drag * vx
    ay = gy - drag * vy
    az = gz - drag * vz
    x = x + vx * t + ax * fall
    y = y + vy * t + ay * fall
    z = z + vz * t + az * fall
    return x, y, z, vx + ax * gain, vy + ay * gain, vz + az * gain, fall, drag


@kernel
def _linearise(values: np.ndarray, t: float, jacobian: np.ndarray) -> tuple[float, float, float, float, float]:
    """The projected circle, and its centre's velocity in radii per second.

    It fills `jacobian` with the circle's derivatives by the arc's values, in radii.
    """
    x, y, z, vx, vy, vz, fall, drag = _state(values, t)
    radius = 1 / max(z, 1.0)
    u = x * radius
    v = y * radius
    gravity = math.sqrt(values[GRAVITY] ** 2 + values[GRAVITY + 1] ** 2 + values[GRAVITY + 2] ** 2)
    for row in range(3):
        jacobian[row, DRAG] = 0.0
        for axis in range(3):
            slope = -(u if row == 0 else v if row == 1 else radius) if axis == 2 else 1.0 * (axis == row)
            jacobian[row, POSITION + axis] = slope
            jacobian[row, GRAVITY + axis] = slope * fall
            jacobian[row, VELOCITY + axis] = slope * (t - drag * fall)
            slowing = values[VELOCITY + axis] * t * t / 2 + values[GRAVITY + axis] * t * t * t / 6
            jacobian[row, DRAG] -= slope * slowing * DEFAULT_DRAG * math.sqrt(gravity)
    return u, v, radius, vx - u * vz, vy - v * vz


@kernel
def _add_row(normal: np.ndarray, gradient: np.ndarray, row: np.ndarray, residual: float, weight: float) -> None:
    for i in range(UNKNOWNS):
        gradient[i] += weight * row[i] * residual
        for j in range(UNKNOWNS):
            normal[i, j] += weight * row[i] * row[j]


@kernel
def _add_circles(
    normal: np.ndarray,
    gradient: np.ndarray,
    values: np.ndarray,
    t: np.ndarray,
    circles: np.ndarray,
    sigma_scales: np.ndarray,
    scatter: np.ndarray,
) -> tuple[float, float, float]:
    """Add the circles to the normal equations, with a Cauchy loss. Returns the variances of centre, radius and time."""
    jacobian = np.empty((3, UNKNOWNS))
    squares = np.zeros(3)
    mean_speed_sq = 1e-9
    share = min(MAX_INDEPENDENT / len(t), 1.0)
    for at in range(len(t)):
        u, v, radius, across, down = _linearise(values, t[at], jacobian)
        speed = math.sqrt(across * across + down * down) + 1e-9
        x = (circles[at, 0] - u) / radius
        y = (circles[at, 1] - v) / radius
        c = across / speed
        s = down / speed
        # Turned so that the first miss is along the path, where a wrong time shows, and the second across it.
        residuals = c * x + s * y, c * y - s * x, circles[at, 2] / radius - 1
        for i in range(UNKNOWNS):
            jacobian[0, i], jacobian[1, i] = (
                c * jacobian[0, i] + s * jacobian[1, i],
                c * jacobian[1, i] - s * jacobian[0, i],
            )
        for row in range(3):
            variance = (CORRELATION_FACTORS[row // 2] * scatter[row // 2]) ** 2 + MIN_STD**2
            variance += (row == 0) * (scatter[2] * speed) ** 2
            square = (residuals[row] / sigma_scales[at]) ** 2
            robust_weight = 1 / (1 + square / variance / 5)
            _add_row(
                normal,
                gradient,
                jacobian[row],
                residuals[row],
                share * robust_weight / (variance * sigma_scales[at] ** 2),
            )
            squares[row] += robust_weight * square / max(len(t) - 3, 1)
        mean_speed_sq += speed * speed / len(t)
    return squares[1], squares[2], max(squares[0] - squares[1], 0.0) / mean_speed_sq


@kernel
def _add_priors(normal: np.ndarray, gradient: np.ndarray, values: np.ndarray, expected: float) -> None:
    """Add the priors on the camera's roll and pitch, gravity, drag and the speed towards the camera."""
    x = values[GRAVITY]
    y = values[GRAVITY + 1]
    z = values[GRAVITY + 2]
    gravity = math.sqrt(x * x + y * y + z * z)
    rows = np.zeros((5, UNKNOWNS))
    for axis in range(3):
        down = values[GRAVITY + axis] / gravity
        rows[0, GRAVITY + axis] = ((axis == 0) - down * x / gravity) / gravity
        rows[1, GRAVITY + axis] = ((axis == 2) - down * z / gravity) / gravity
        rows[2, GRAVITY + axis] = down / gravity
    rows[3, DRAG] = 1
    rows[4, VELOCITY + 2] = 1
    log_ratio = math.log(expected / gravity)
    _add_row(normal, gradient, rows[0], -x / gravity, 1 / ROLL_STD**2)
    _add_row(normal, gradient, rows[1], -DEFAULT_PITCH - z / gravity, 1 / PITCH_STD**2)
    _add_row(normal, gradient, rows[2], log_ratio, 1 / (GRAVITY_STD**2 + log_ratio**2))
    _add_row(normal, gradient, rows[3], 1 - values[DRAG], 1 / DRAG_STD**2)
    _add_row(normal, gradient, rows[4], -values[VELOCITY + 2], 1 / (APPROACH_STD**2 * gravity))
