import numpy as np
import pytest

from bayesmeta.kinds.meta_gradient.brackets import Moments, lower, upper

C = 3.0
ROOT = np.array([[1.0, 0.5, 0.0], [0.0, 2.0, 0.0], [0.0, 0.0, 0.0]])  # one direction is constant
PSI = np.linalg.slogdet(np.eye(3) + C * ROOT.T @ ROOT)[1]


def gradients(runs, replicas, seed):
    """Two tasks and two terms, the second with the columns reversed and another mean."""
    draws = np.random.default_rng(seed).normal(size=(runs, 2, 2, replicas, 3)) @ ROOT
    draws[:, :, 1] = draws[:, :, 1, :, ::-1] + 5
    return draws


@pytest.mark.parametrize("replicas", [2, 3, 8])
def test_lower_is_the_log_determinant_of_each_sample_covariance(replicas):
    draws = gradients(5, replicas, seed=0)
    cells = draws.reshape(-1, replicas, 3)
    expected = [np.linalg.slogdet(np.eye(3) + C * np.cov(cell.T))[1] for cell in cells]
    assert lower(draws, C) == pytest.approx(np.reshape(expected, (5, 4)).sum(axis=1))


def test_rounding_does_not_raise_the_lower_estimate_when_the_noise_is_tiny():
    along = np.random.default_rng(0).normal(size=(50, 1, 1, 8, 1))
    direction = np.array([0.1, 0.7, -0.3])
    variance = along.var(axis=3, ddof=1).ravel() * (direction @ direction)
    assert lower(along * direction, 1e40) == pytest.approx(np.log1p(1e40 * variance))
    assert (lower(np.full((1, 1, 1, 3, 2), 0.1), 1e40) == 0).all()


@pytest.mark.parametrize(("fitted_on", "least", "most"), [(1, 0.5, np.inf), (4000, -0.05, 0.05)])
def test_upper_is_above_for_a_poor_fit_and_close_for_a_good_one(fitted_on, least, most):
    moments = Moments().including(gradients(fitted_on, 2, 1)).including(gradients(fitted_on, 2, 2))
    assert least < upper(gradients(40_000, 2, 3), C, moments.fit()).mean() - 4 * PSI < most
