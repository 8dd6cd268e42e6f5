"""The written-out Kalman filter against the matrix equations, with F and Q from SciPy's matrix exponential."""

import numpy as np
import pytest
from scipy.linalg import expm

from nodes.track.ball import path
from nodes.vision import kalman

UPPER = np.triu_indices(3)


def discretised(dt, noise):
    """Van Loan's method."""
    dynamics = np.eye(3, k=1)
    block = expm(dt * np.block([[-dynamics, np.diag(noise)], [np.zeros((3, 3)), dynamics.T]]))
    transition = block[3:, 3:].T
    return transition, transition @ block[:3, 3:]


def reference_step(mean, covariance, dt, noise, measured, variance):
    transition, process_noise = discretised(dt, noise)
    mean = transition @ mean
    covariance = transition @ covariance @ transition.T + process_noise
    gain = covariance[:, 0] / (covariance[0, 0] + variance)
    return mean + gain * (measured - mean[0]), covariance - np.outer(gain, covariance[0])


@pytest.mark.parametrize("has_acceleration", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_the_filter_follows_the_matrix_equations(seed, has_acceleration):
    random = np.random.default_rng(seed)
    used = np.array([1, 1, has_acceleration])
    root = random.normal(size=(3, 3)) * used[:, None]
    mean = random.normal(size=3) * used
    matrix = root @ root.T
    noise = kalman.ProcessNoise(*random.uniform(0, 2, 3) * used)
    state = kalman.Kinematics(*mean)
    covariance = kalman.Covariance(*matrix[UPPER])
    for dt, measured, variance in random.uniform(0.01, 3, (30, 3)):
        mean, matrix = reference_step(mean, matrix, dt, noise, measured, variance)
        covariance, gain = kalman.correct_covariance(kalman.predict_covariance(covariance, dt, noise), variance)
        state = kalman.correct_state(kalman.predict_state(state, dt), gain, measured)
        assert state == pytest.approx(mean, abs=1e-8)
        assert covariance == pytest.approx(matrix[UPPER], abs=1e-8)
    assert has_acceleration or state.acceleration == 0


def test_a_balls_path_is_that_filter_until_it_bounces():
    radius = 10.0
    heights = 300 - 400 * np.arange(20) / 30 + 410 * (np.arange(20) / 30) ** 2
    heights += np.random.default_rng(0).normal(0, 0.5, 20)
    ball = path.KalmanPath(0.0, heights[0], radius, 1.0)
    mean = np.array([heights[0], 0, 0])
    matrix = np.diag([1, path.NEW_VELOCITY_STD * radius, path.NEW_DOWNWARD_ACCELERATION_STD * radius]) ** 2
    for height in heights[1:]:
        ball.predict(1 / 30, None)
        ball.correct(0.0, height, radius, 1.0)
        mean, matrix = reference_step(mean, matrix, 1 / 30, (0, 0, (path.ACCELERATION_DRIFT * radius) ** 2), height, 1)
        assert ball.state[1::2] == pytest.approx(mean[:2])
    ball.predict(1 / 30, None)
    ball.correct(0.0, heights[-1] - 12, radius, 1.0)
    assert not ball.settled and ball.state[3] == pytest.approx(-12 * 30, rel=0.1)
