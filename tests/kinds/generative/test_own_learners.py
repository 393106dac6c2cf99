"""Learners that are plain JAX functions, against closed forms."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest

import bayesmeta as bm
from bayesmeta.kinds.generative.sampled import setting
from bayesmeta.simulation import cost
from tests.common import assert_holds

N, M, NOISE = 3, 4, 0.5
SAMPLING = {"draws": 2048, "confidence": 0.999}


def halfway(key, theta, data):
    return (theta + data.mean()) / 2


def pooled(key, datasets):
    return datasets.mean()


MEANS = bm.load(
    {
        "kind": "generative",
        "n": N,
        "m": M,
        "train": lambda: numpyro.sample("centre", dist.Normal()),
        "sample": lambda centre: numpyro.sample("z", dist.Normal(centre, 1.0)),
        "loss": lambda w, z: jnp.sum((w - z) ** 2),
        "base": {"learner": halfway},
        "meta": {"learner": pooled},
    }
)
SPREAD = 1 + 1 / M  # the variance of a dataset's mean
EMPIRICAL = (1 - 1 / M) + SPREAD * (1 - 1 / N) / 4
POPULATION = 1 + (SPREAD / N + 1 + 1 / M) / 4


def test_risks_need_only_draws_and_an_information_says_why_it_has_no_upper_end():
    found = bm.quantities(MEANS, **SAMPLING)
    assert (found["mi_task"].low, found["mi_task"].high) == (0, np.inf)
    assert_holds(found["empirical"], EMPIRICAL, 0.15)
    assert_holds(found["population"], POPULATION, 0.3)
    information = found["mi_task_fresh"]
    assert information.low > 1 and information.high == np.inf
    assert "base.learner has no density" in information.reason


def test_a_learner_that_returns_its_law_has_both_ends():
    noisy = MEANS.replace(
        {
            "base.learner": lambda *given: dist.Normal(halfway(*given), NOISE),
            "meta.learner": lambda *given: dist.Normal(pooled(*given), NOISE),
        }
    )
    found = bm.quantities(noisy, ["mi_meta", "mi_task", "mi_task_fresh"], **SAMPLING)
    signal = SPREAD / N
    left = SPREAD - signal**2 / (signal + NOISE**2)  # the variance of one mean, given theta
    assert_holds(found["mi_meta"], np.log1p(signal / NOISE**2) / 2, 0.25)
    assert_holds(found["mi_task"], np.log1p(left / 4 / NOISE**2) / 2, 0.25)
    assert_holds(found["mi_task_fresh"], np.log1p(1 / M / 4 / NOISE**2) / 2, 0.1)


def test_a_langevin_meta_learner_differentiates_through_a_function():
    meta = {"learner": "sgld", "prior": dist.Normal(), "beta": 10, "steps": 1, "step_size": 0.1}
    # One step from 0 gives theta = mean(Z) / 2 + N(0, 0.2).
    population = 1 + (SPREAD / N / 4 + 0.2 + 1 + 1 / M) / 4
    found = bm.quantities(MEANS.replace({"meta": meta}), "population", draws=16384)
    assert_holds(found["population"], population, 0.1)


def test_a_large_output_is_drawn_again_and_not_kept(monkeypatch):
    def spread(key, datasets):
        return jnp.full(4096, datasets.mean() / 64)

    wide = MEANS.replace(
        {"meta.learner": spread, "base.learner": lambda k, t, z: halfway(k, t.sum() / 64, z)}
    )
    kept = bm.quantities(wide, ["empirical", "mi_meta"], draws=512)
    assert_holds(kept["empirical"], EMPIRICAL, 0.3)
    assert kept["mi_meta"].high == np.inf and "4,096 numbers" in kept["mi_meta"].reason
    monkeypatch.setattr(cost, "KEPT", cost.KEPT._replace(most=2**16))
    monkeypatch.setattr(cost, "BATCH_CELLS", 1)
    assert bm.quantities(wide, "empirical", draws=512)["empirical"] == kept["empirical"]


def test_langevin_steps_on_more_numbers_than_the_estimators_read():
    base = {"learner": "sgld", "beta": 0, "steps": 1, "step_size": 0.02}
    base["prior"] = lambda theta: dist.Normal(jnp.zeros(2500), 1.0)
    large = MEANS.replace({"base": base, "meta": None, "n": 1, "loss": lambda w, z: (w**2).mean()})
    assert_holds(bm.quantities(large, "empirical", draws=256)["empirical"], 0.04, 0.001)


def test_a_learner_keeps_its_float32_unless_a_numpy_array_may_be_shared():
    assert setting(MEANS).base.form.dtypes == (np.float32,)
    shares = np.array([0.5, 0.5])
    shared = MEANS.replace(
        {
            "loss": lambda w, z: jnp.sum(shares * (w - z) ** 2),
            "base.learner": lambda key, theta, z: jnp.sum(shares * jnp.array([theta, z.mean()])),
        }
    )
    assert_holds(bm.quantities(shared, "empirical", **SAMPLING)["empirical"], EMPIRICAL, 0.15)


def test_an_assumed_sigma_is_said_to_be_so():
    assumed = MEANS.replace({"sigma": 3, "base.learner": lambda k, t, z: dist.Normal(t, 1.0)})
    figure = bm.quantities(assumed, "sigma")["sigma"]
    assert figure.value == 3 and "assumed" in figure.reason
    mine = bm.claim("mine", kind="generative")(lambda q: q.empirical <= 10 * q.sigma)
    found = bm.check(assumed, mine, draws=256)["mine"]
    assert found.verdict == "holds" and "sigma: it is assumed" in found.reason


def loops(key, theta, data):
    return jax.lax.while_loop(lambda w: w < data.mean(), lambda w: w + 0.1, theta)


SGLD = {"learner": "sgld", "prior": dist.Normal(), "beta": 1, "steps": 2, "step_size": 0.1}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"base.learner": lambda k, t, z: t if z[0] > 0 else -t}, "base.learner: JAX cannot trace"),
        ({"base.learner": lambda k, t, z: np.asarray(z).mean()}, "base.learner: JAX cannot trace"),
        ({"base.learner": lambda t, z: t}, "base.learner: .*takes 2 positional"),
        ({"meta.learner": lambda k, z: None}, "meta.learner: it returns nothing"),
        (
            {"meta.learner": lambda k, z: {"centre": z.mean()}},
            r"base.learner: .*its theta, from meta.learner, has the shape \{'centre'",
        ),
        (
            {"base.learner": lambda k, t, z: z, "loss": lambda w, z: w - z},
            r"loss: .*one number.*from base.learner, has the shape \(4,\)",
        ),
        ({"base.learner": lambda k, t, z: numpyro.sample("w", dist.Normal())}, "return the distr"),
        ({"base.beta": 3}, "base.beta: a learner that is a function has no such key"),
        ({"base.learner": loops, "meta": SGLD}, "base.learner: meta.learner differentiates"),
        ({"base.learner": lambda k, t, z: z[0] > t, "meta": SGLD}, "its output is discrete"),
        ({"sigma": -1}, "sigma: must be at least 0"),
    ],
)
def test_a_learner_of_the_wrong_form_is_named_on_loading(changes, message):
    with pytest.raises(bm.InputError, match=message):
        MEANS.replace(changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"meta.learner": lambda k, z: jnp.log(z.mean())}, "meta.learner: it returned NaN"),
        ({"base.learner": lambda k, t, z: dist.Normal(t, z[0])}, "base.learner: .*scale = -"),
        ({"base.learner": lambda k, t, z: dist.Normal(t + 1, 1e-7)}, "lost in rounding"),
    ],
)
def test_a_learner_with_wrong_values_is_named_on_sampling(changes, message):
    with pytest.raises(bm.InputError, match=message):
        bm.quantities(MEANS.replace(changes), "gap", draws=256)
