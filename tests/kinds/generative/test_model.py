"""`problem.model` has the law of the training procedure, in sites that questions can name."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro.infer import Predictive
from numpyro.infer.util import log_density
from scipy.stats import norm

import bayesmeta as bm
from tests.common import EXAMPLES
from validation.sampled_terms import as_programs

pytestmark = pytest.mark.usefixtures("quick_compiles")


def test_finite_learners_give_the_exact_engines_information():
    tables = bm.load(EXAMPLES / "two-coins.toml")
    truths, model = bm.quantities(tables), bm.prepare(as_programs(tables).model)
    assert bm.mutual_information(model, "theta", "data").value == pytest.approx(
        truths["mi_meta"].value
    )
    found = bm.mutual_information(model, "w[0]", "data[0]", given="theta")
    assert found.confidence is None and found.value == pytest.approx(truths["mi_task"].value)


def pair(centre):
    x = numpyro.sample("x", dist.Normal(centre, 1.0))
    return x, numpyro.sample("y", dist.Normal(x, 2.0), sample_shape=(2,))


PAIRS = bm.load(
    {
        "kind": "generative",
        "n": 2,
        "m": 3,
        "train": lambda: 2 * numpyro.sample("half", dist.Normal()),
        "sample": pair,
        "loss": lambda w, z: (w - z[0]) ** 2,
        "base": {"learner": "sgld", "prior": lambda theta: dist.Normal(theta, 1.0), "beta": 1}
        | {"steps": 1, "step_size": 0.125},
        "meta": {"learner": lambda key, datasets: dist.Normal(datasets[0].mean(), 3.0)},
    }
)


def test_the_density_is_that_of_the_programs_and_of_both_learners():
    rng = np.random.default_rng(0)
    half, x, y, theta, w = (rng.normal(size=shape) for shape in (2, (2, 3), (2, 3, 2), (), 2))
    values = {"seed": np.zeros(2, int), "task/half": half, "data.0": x, "data.1": y}
    found = jax.jit(lambda v: log_density(PAIRS.model, (), {}, v)[0])(
        values | {"theta": theta, "w": w}
    )
    laws = [(half, 0, 1), (x, 2 * half[:, None], 1), (y, x[..., None], 2), (theta, x.mean(), 3)]
    laws.append((w, theta + (x.mean(axis=1) - theta) / 4, 0.5))
    truth = sum(norm.logpdf(*law).sum() for law in laws) - 60 * np.log(2)
    assert found == pytest.approx(truth, rel=1e-5)


def test_a_law_that_cannot_be_stacked_has_a_site_for_each_sample():
    def sample(centre):
        return numpyro.sample("z", dist.Weibull(jnp.exp(centre / 8), 1.0))

    copier = {"learner": lambda key, theta, z: z[0]}
    odd = PAIRS.replace(
        {"sample": sample, "loss": lambda w, z: w - z, "base": copier, "meta": None}
    )
    sites = Predictive(odd.model, num_samples=4000, parallel=True)(jax.random.key(0))
    assert (sites["data"][:, 1, 2] == sites["data/1/2/z"]).all()
    assert (sites["w"] == sites["data"][:, :, 0]).all()
    scaled = sites["data"] / np.exp(sites["task"] / 8)[..., None]
    assert scaled.mean() == pytest.approx(1, abs=0.03)
    assert abs(np.corrcoef(scaled[:, 0, 0], scaled[:, 0, 1])[0, 1]) < 0.06
