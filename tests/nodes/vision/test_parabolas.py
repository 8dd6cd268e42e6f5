import itertools
import math

import numpy as np
import pytest
from scipy.linalg import lstsq

from nodes.vision.parabolas import cut_into_parabolas, fit_parabola, position_at, velocity_at


def random_path(seed, count):
    random = np.random.default_rng(seed)
    times = 1000 + np.cumsum(random.uniform(0.2, 2, count))
    return np.column_stack([times, np.cumsum(random.normal(0, 5, (count, 2)), axis=0)]), random.uniform(0.1, 2, count)


def scipy_fit(path, weights, origin, acceleration_std=math.inf):
    """Position, velocity and acceleration at `origin`, and the weighted squared residuals."""
    times = path[:, 0] - origin
    design = np.column_stack([np.ones(len(times)), times, times**2 / 2]) * np.sqrt(weights)[:, None]
    targets = (path[:, 1] + 1j * path[:, 2]) * np.sqrt(weights)
    solution = lstsq(np.vstack([design, (0, 0, 1 / acceleration_std)]), np.append(targets, 0))[0]
    return solution, float(np.sum(np.abs(design @ solution - targets) ** 2))


@pytest.mark.parametrize(("count", "acceleration_std"), [(3, math.inf), (40, math.inf), (2, 4.0), (9, 0.5)])
@pytest.mark.parametrize("seed", range(3))
def test_the_fit_is_scipys(seed, count, acceleration_std):
    path, weights = random_path(seed, count)
    curve = fit_parabola(path, weights, acceleration_std)
    time = path[0, 0]
    ours = position_at(curve, time), velocity_at(curve, time), curve.acceleration
    assert ours == pytest.approx(scipy_fit(path, weights, time, acceleration_std)[0], abs=1e-6)


def test_one_point_is_at_rest():
    assert fit_parabola(np.array([[7.0, 3, 4]]), np.ones(1), 4.0) == pytest.approx((7, 3 + 4j, 0, 0))


@pytest.mark.parametrize("seed", range(6))
def test_the_cuts_are_the_cheapest_of_all(seed):
    path, weights = random_path(seed, 10)

    def cost(cuts):
        pieces = [slice(*ends) for ends in itertools.pairwise(cuts)]
        if any(np.ptp(path[piece, 0]) > 7 for piece in pieces):
            return math.inf
        return sum(20 + scipy_fit(path[piece], weights[piece], 1000)[1] for piece in pieces)

    every = ((0, *inner, 10) for count in range(5) for inner in itertools.combinations(range(1, 10), count))
    assert cost(cut_into_parabolas(path, weights, 20.0, 7.0)) == pytest.approx(min(map(cost, every)))
