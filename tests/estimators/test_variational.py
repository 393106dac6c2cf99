"""Each bound is on its side of a known information, and near it where its model fits."""

import numpy as np
from scipy.stats import norm

from bayesmeta.estimators import variational
from bayesmeta.estimators.confidence import limits

DRAWS, PILOT = 5120, 1024


def channel(size, noise, rng):
    z = rng.normal(size=(DRAWS, 1, size))
    x = z + noise * rng.normal(size=z.shape)
    return z, x, norm.logpdf(x, z, noise).sum(axis=-1), size / 2 * np.log1p(noise**-2)


def test_a_large_information_is_bracketed_where_contrasts_saturate():
    z, x, density, truth = channel(8, 0.2, np.random.default_rng(0))
    low = limits(variational.normal_scores(z, x, PILOT), 1e-3)[0]
    high = limits(variational.fitted_marginal(density, x, x[..., :0], PILOT, None), 1e-3)[1]
    assert truth - 0.3 < low <= truth <= high < truth + 0.3
    assert (
        variational.among_draws(x, z, PILOT).max()
        <= np.log((DRAWS - PILOT) / variational.MIN_GROUPS) + 1e-9
    )


def test_a_fitted_contrast_finds_a_small_information_and_invents_none():
    rng = np.random.default_rng(1)
    z, x, _, truth = channel(1, 1.0, rng)
    assert truth - 0.07 < limits(variational.among_draws(x, z, PILOT), 1e-3)[0] <= truth
    unrelated = rng.normal(size=(DRAWS, 1, 40))
    assert limits(variational.among_draws(x, unrelated, PILOT), 1e-3)[0] <= 0
    assert limits(variational.normal_scores(unrelated, x, PILOT), 1e-3)[0] <= 0


def test_a_marginal_with_two_modes_is_fitted_by_a_mixture():
    """A fair sign, seen through little noise, holds log 2 nats. One Gaussian would say 2.3."""
    rng = np.random.default_rng(2)
    signs = rng.choice([-1.0, 1.0], size=(DRAWS, 1, 1))
    x = signs + 0.1 * rng.normal(size=signs.shape)
    above = variational.fitted_marginal(
        norm.logpdf(x, signs, 0.1)[..., 0], x, x[..., :0], PILOT, None
    )
    assert np.log(2) <= limits(above, 1e-3)[1] < np.log(2) + 0.15


def test_the_scores_of_a_task_with_two_modes_are_decoded():
    rng = np.random.default_rng(4)
    task = rng.choice([-2.0, 2.0], size=(DRAWS, 1, 3)) + 0.5 * rng.normal(size=(DRAWS, 1, 3))
    scores = norm.ppf((norm.cdf(task, -2, 0.5) + norm.cdf(task, 2, 0.5)) / 2)
    truth = 3 * (np.log(2) + np.log1p(0.5**2 / 0.2**2) / 2)  # the modes barely overlap
    gains = variational.normal_scores(scores, task + 0.2 * rng.normal(size=task.shape), PILOT)
    assert truth - 0.5 < limits(gains, 1e-3)[0] <= truth


def test_noisy_normalisers_leave_both_gibbs_contrasts_valid():
    rng = np.random.default_rng(3)
    z, x, _, truth = channel(1, 1.0, rng)
    z, x = z.reshape(-1, 32), x.reshape(-1, 32)
    evidence, inverse = rng.normal(-0.125, 0.5, size=(2, *z.shape))  # exp of each has mean 1
    weights = norm.logpdf(x[:, :, None], z[:, None])
    below, above = variational.gibbs_contrasts(weights, evidence, inverse)
    assert truth - 0.2 < below.mean() < truth < above.mean() < truth + 0.25
