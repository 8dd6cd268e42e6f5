import numpy as np
import pytest
from scipy.stats import multivariate_normal

from nodes.segment.mixture import Mixture, fit

TRUE = Mixture(
    np.array([1, 2, 3]) / 6,
    np.array([[2.5, 8], [8, 2.5], [10, 10]]),
    np.array([[[2.0, 2], [2, 4]], [[4, 2], [2, 2]], [[2, 0], [0, 2]]]),
)


def draw(seed):
    random = np.random.default_rng(seed)
    groups = [random.multivariate_normal(mean, spread, round(1800 * w)) for w, mean, spread in zip(*TRUE, strict=True)]
    return np.vstack(groups).T


@pytest.mark.parametrize("seed", range(3))
def test_three_gaussians_are_recovered(seed):
    found = fit(draw(seed), 3, steps=100, floor=0)
    order = np.argsort(found.weights)
    np.testing.assert_allclose(found.weights[order], TRUE.weights, atol=0.01)
    np.testing.assert_allclose(found.means[order], TRUE.means, atol=0.3)
    np.testing.assert_allclose(found.covariances[order], TRUE.covariances, atol=0.3, rtol=0.2)


@pytest.mark.parametrize("components", [2, 3, 6])
def test_likelihood_never_falls(components):
    points = draw(components)
    mixture = None
    likelihoods = []
    for steps in [0] + [1] * 40:
        mixture = fit(points, components, steps, floor=0, start=mixture)
        likelihoods.append(mixture.log_density(points).mean())
    assert np.diff(likelihoods).min() > -1e-12
    assert likelihoods[-1] > likelihoods[0]


def test_density_matches_scipy():
    random = np.random.default_rng(0)
    roots = random.normal(size=(3, 3, 3))
    points = random.normal(size=(3, 50))
    mixture = Mixture(TRUE.weights, random.normal(size=(3, 3)), roots @ roots.mT + np.eye(3))
    expected = sum(w * multivariate_normal(mean, cov).pdf(points.T) for w, mean, cov in zip(*mixture, strict=True))
    np.testing.assert_allclose(mixture.log_density(points), np.log(expected))


@pytest.mark.parametrize("count", [1, 40])
def test_identical_points_give_one_gaussian_as_wide_as_the_floor(count):
    points = np.full((3, count), 90.0)
    density = fit(points, 5, steps=3, floor=4).log_density(points)
    np.testing.assert_allclose(density, -1.5 * np.log(2 * np.pi * 4))
