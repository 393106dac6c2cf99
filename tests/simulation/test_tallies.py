"""Scoring a dataset by the counts of its distinct samples."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from jax.tree_util import Partial

from bayesmeta.samplers.precision import precision
from bayesmeta.simulation.setting import MeanLoss
from bayesmeta.simulation.tallies import count_distinct


def flip(task):
    return numpyro.sample("flip", dist.Bernoulli(task))


def flips_and_die(task):
    flips = numpyro.sample("flips", dist.Bernoulli(task).expand([2]))
    return flips, numpyro.sample("die", dist.Categorical(logits=jnp.zeros(3)))


@pytest.mark.parametrize(
    ("sample", "m", "count"),
    [
        (flip, 200, 2),
        (flip, 10, None),
        (flips_and_die, 200, 12),
        (lambda task: flip(task) * task, 200, None),
        (lambda task: numpyro.sample("z", dist.Poisson(task)), 200, None),
        (lambda task: flip(task) + (numpyro.sample("z", dist.Normal()) > 0), 200, None),
    ],
)
def test_only_samples_that_are_certainly_few_are_counted(sample, m, count):
    assert count_distinct(Partial(sample), 0.5, m) == count


def test_the_risks_are_those_of_the_whole_dataset():
    """Two of the twelve samples that could occur never do."""
    rng = np.random.default_rng(0)
    x, y, w = rng.integers(2, size=(200, 2)), rng.integers(3, size=200), rng.normal(size=5)
    y = np.where(x[:, 0] == 1, y % 2, y)
    expected = ((w[:, None] * (x[:, 0] + 2 * x[:, 1]) - y) ** 2).mean(axis=1)
    loss = MeanLoss(Partial(lambda w, z: (w * (z[0][0] + 2 * z[0][1]) - z[1]) ** 2), 12)

    @jax.jit
    def risks(data):
        counted = loss.condensed(data)
        return jax.vmap(loss.risk, (0, None))(w, counted), loss.risks(w, counted)

    with precision():
        np.testing.assert_allclose(risks((x, y)), [expected, expected], rtol=1e-12)
