"""Bad generative problems are refused with the key and the cause."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from jax.tree_util import Partial

import bayesmeta as bm
from bayesmeta.checking.generation import draw
from bayesmeta.core.errors import TooLarge
from bayesmeta.kinds.generative import strategies
from tests.common import LOGIT_COINS

COINS = bm.load(LOGIT_COINS).replace({"test": None})
GIBBS_META = {"meta.learner": "gibbs", "meta.steps": None, "meta.step_size": None}
RNG = np.random.default_rng(0)
DRAWING_FROM_NUMPY = {
    "train": lambda: RNG.beta(2, 2),
    "sample": lambda bias: RNG.random() < bias,
    "loss": lambda w, flip: (w - flip + RNG.normal()) ** 2,
    "base.prior": lambda theta: dist.Normal(theta + RNG.normal()),
    "base": {"learner": lambda key, theta, data: data.mean() + RNG.normal()},
    "meta": {"learner": lambda key, data: data.mean() + jax.random.normal(fresh_key())},
}


def fresh_key():
    return jax.random.key(RNG.integers(2**31))


@pytest.mark.parametrize(
    "learn",
    [
        lambda turn, data: data[turn] * 1.0,
        lambda turn, data: data.max() * 1.0 if turn else data.min() * 1.0,
        lambda turn, data: jnp.subtract(*[data.mean(), data.var()][:: 1 - 2 * turn]),
    ],
)
def test_a_choice_that_python_makes_anew_in_each_call_is_refused(learn):
    turns = itertools.cycle([0, 1])
    with pytest.raises(bm.InputError, match="change from call to call"):
        COINS.replace({"base": {"learner": lambda key, theta, data: learn(next(turns), data)}})


def test_what_a_learner_closes_over_is_not_taken_for_a_draw():
    fixed, loaded = jax.random.key(1), []

    @jax.jit
    def load(shift):
        def learner(key, theta, data):
            return shift + jax.random.normal(fixed) + np.random.default_rng(0).normal()

        loaded.append(COINS.replace({"meta": None, "base": {"learner": learner}}))

    load(1.0)
    assert loaded[0].meta is None


def reweighted():
    numpyro.factor("tilt", 1.0)
    return numpyro.sample("bias", dist.Beta(2, 2))


def branching(bias):
    return numpyro.sample("flip", dist.Bernoulli(0.9 if bias > 0.5 else 0.1))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"test": reweighted}, "test: site 'tilt' is a numpyro.factor"),
        (
            {"sample": lambda bias: numpyro.sample("flip", dist.Bernoulli(bias), obs=1)},
            "sample: site 'flip' has obs",
        ),
        ({"sample": branching}, "sample: JAX cannot trace"),
        ({"train": "coin"}, "train: expected a NumPyro program.*never runs code"),
        ({"train": lambda: None}, "train: the program returns nothing"),
        ({"train": lambda size: size}, "train: TypeError"),
        ({"test": lambda: jnp.ones(3) / 2}, r"test: its samples have the shape \(3,\)"),
        ({"loss": lambda w, flip: jnp.ones(2)}, r"loss: it must return one number.*\(2,\)"),
        *(
            ({key: function}, f"{key}(.learner)?: its numbers change from call to call")
            for key, function in DRAWING_FROM_NUMPY.items()
        ),
        ({"loss_range": [1, 0]}, "loss_range: expected"),
        ({"base.prior": [0.5, 0.5]}, "base.prior: expected a NumPyro distribution"),
        (
            {"base.prior": lambda theta: theta + numpyro.sample("e", dist.Normal())},
            "base.prior: .*returns each of its sites",
        ),
        ({"base.prior": dist.Poisson(2.0)}, "base.prior: .*finitely many values"),
        ({"base.beta": float("inf")}, "base.beta: expected a finite number"),
        ({"base.steps": 3}, 'base.steps: .*learner = "sgld"'),
        ({"base.bet": 3}, "base.bet: unknown key; did you mean 'beta'"),
        ({"meta.prior": dist.HalfNormal()}, "meta.prior: Langevin steps would leave its support"),
        ({"meta.start": {"a": 1.0}}, "meta.start: it is not shaped like"),
        ({"meta.start": np.array(np.nan)}, "meta.start: every number must be finite"),
        ({"meta.batch": 3}, "meta.batch: .*n = 2"),
        ({"meta.step_size": None}, "meta.step_size: this key is missing"),
        ({**GIBBS_META, "meta.batch": 1}, "meta.batch: a Gibbs learner"),
    ],
)
def test_a_fault_of_form_is_found_on_loading(changes, message):
    with pytest.raises(bm.InputError, match=message):
        COINS.replace(changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"loss_range": [0, 0.5]}, r"loss: it returned 0\.9.*outside loss_range = \[0, 0.5\]"),
        ({"loss": Partial(strategies.squared_error, np.nan)}, "loss: it returned NaN"),
        ({"test": Partial(strategies.coin, np.nan, 1.0)}, "test: site 'log_odds'.*NaN"),
        ({"base.prior": Partial(strategies.normal, -1.0)}, "base.prior: .*scale = -1"),
        ({"meta.step_size": 4}, "meta.step_size: the Langevin steps diverge at 4"),
        ({"meta.step_size": 1e60}, "meta.step_size: .*NaN or infinite"),
        ({"base.prior": lambda t: dist.Uniform(t - 1, t + 1)}, "base.prior: its support moves"),
    ],
)
def test_a_fault_of_value_is_found_on_sampling(changes, message):
    with pytest.raises(bm.InputError, match=message):
        bm.quantities(COINS.replace(changes), "gap", draws=256)


@pytest.mark.parametrize(
    "changes",
    [
        {"m": 10**6},
        {"n": 10_000, "m": 10_000},
        {"base.prior": lambda theta: dist.Normal(theta, jnp.ones(5000))},
        {"base.prior": dist.Bernoulli(0.5).expand([20])},
        {"n": 1000, "meta.steps": 100_000},
    ],
)
def test_a_large_problem_is_refused_before_it_runs(changes):
    with pytest.raises(TooLarge, match="limit"):
        COINS.replace(changes)


def test_too_many_draws_are_refused():
    with pytest.raises(TooLarge, match="10,000,128 draws"):
        bm.quantities(COINS, "gap", draws=10**7)


def test_nothing_is_computed_exactly_or_saved(tmp_path):
    with pytest.raises(bm.InputError, match="--method mcmc"):
        bm.quantities(COINS, "gap", method="exact")
    with pytest.raises(bm.InputError, match="cannot hold code"):
        COINS.save(tmp_path / "coins.toml")


def test_keys_are_attributes_with_their_defaults():
    assert (
        COINS.test
        == COINS.train
        == COINS.replace({"test": Partial(strategies.coin, 1.0, 1.0)}).test
    )
    assert COINS.replace({"test": Partial(strategies.coin, 1.0, 0.6)}).test != COINS.train
    assert (COINS.base.learner, COINS.meta.learner, COINS.meta.batch) == ("gibbs", "sgld", 2)
    assert COINS.replace({"meta": None}).meta is None
    assert bm.quantities(COINS.replace({"loss_range": [-1, 2]}), "sigma")["sigma"].value == 1.5


def test_no_bound_applies_without_a_loss_range():
    check = bm.check(COINS.replace({"loss_range": None}), "ood.thm1")["ood.thm1"]
    assert check.verdict == "not-applicable" and "loss_range" in check.reason


def test_pinned_keys_are_kept():
    drawn = draw(bm.problems("generative", n=1, **{"meta.learner": "gibbs"}), 3, seed=0)
    assert [(p.n, p.meta.learner) for p in drawn] == [(1, "gibbs")] * 3
