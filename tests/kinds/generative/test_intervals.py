"""Sampled intervals hold truths that were found in other ways."""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from jax.tree_util import Partial
from numpyro import handlers
from scipy.special import expit, rel_entr, softmax
from scipy.stats import binom, norm

import bayesmeta as bm
from bayesmeta.kinds.generative import strategies
from bayesmeta.kinds.generative.sampled import setting
from bayesmeta.kinds.generative.strategies import SAMPLES, STEPS
from bayesmeta.samplers.diagnostics import MixingWarning
from bayesmeta.samplers.precision import precision
from bayesmeta.simulation.environments import Environments
from bayesmeta.simulation.shift import data_above
from tests.common import LOGIT_COINS

SAMPLING = {"draws": 1024, "confidence": 0.999}

COINS = bm.load(LOGIT_COINS)


def assert_inside(figures, truths, widths):
    for name, truth in truths.items():
        figure = figures[name]
        assert figure.low <= truth <= figure.high, (name, truth, figure)
        assert figure.high - figure.low <= widths[name], (name, figure)
        assert "failure" not in (figure.diagnostics or {})


def entropy(p):
    return -rel_entr(p, 1).sum(axis=-1)


def coins_by_quadrature():
    """Axes: t for theta, w, z and y for counts of heads, k for tasks."""
    t, w, odds, heads = *(np.linspace(-x, x, 121) for x in (5, 8, 9)), np.arange(SAMPLES + 1)
    train, test = softmax(norm.logpdf(odds, 1, 1)), softmax(norm.logpdf(odds, -0.5, 1.5))
    counts = binom.pmf(heads, SAMPLES, expit(odds)[:, None])  # [k, z]
    p, q = train @ counts, test @ counts

    def risk(share):
        return share[:, None] * expit(-w) ** 2 + (1 - share[:, None]) * expit(w) ** 2

    fit, score = risk(heads / SAMPLES), w - t[:, None, None]
    base = softmax(-(score**2) / 2 - 20 * fit, axis=-1)  # [t, z, w]
    g = (base * fit).sum(axis=-1)
    slope = (base * (fit - g[..., None]) * score).sum(axis=-1).T  # [z, t]
    means = t + 0.05 * (-t - 150 * (slope[:, None] + slope) / 2)
    kernel = softmax(-((t - means[..., None]) ** 2) / 0.2, axis=-1)  # [z, y, t, t']
    meta = (t == 0) * np.ones((*means.shape[:2], 1, 1))
    for _ in range(STEPS):
        meta = meta @ kernel
    meta = meta[:, :, 0]
    joint = np.einsum("z,y,zyt->tz", p, p, meta)
    theta, adapted = joint.sum(axis=1), counts @ base  # [t, k, w]
    truths = {
        "empirical": (joint * g).sum(),
        "population": theta @ (adapted * risk(expit(odds))).sum(axis=-1) @ test,
        "kl_data": rel_entr(p, q).sum(),
        "mi_meta": entropy(theta) - p @ entropy(meta) @ p,
        "mi_task_fresh": theta @ (entropy(adapted) @ test - entropy(base) @ q),
    }
    noise = (joint * entropy(base)).sum()
    truths["mi_task"] = (
        entropy(np.einsum("tz,tzw->tw", joint, base).ravel()) - entropy(theta) - noise
    )
    pairs = base.mT @ np.einsum("z,y,zyt->tzy", p, p, meta) @ base
    truths["mi_joint"] = entropy(pairs.ravel()) - p @ entropy(meta) @ p - 2 * noise
    return truths | {"gap": truths["empirical"] - truths["population"]}


@pytest.fixture(scope="module")
def coins():
    truths = coins_by_quadrature()
    return bm.quantities(COINS, list(truths), **SAMPLING), truths


def test_coins_agree_with_quadrature(coins):
    figures, truths = coins
    risks = {"empirical": 0.07, "population": 0.07, "gap": 0.13}
    assert_inside(figures, truths, dict.fromkeys(truths, 0.45) | risks | {"mi_joint": 0.9})
    assert all(figures[name].low > truths[name] / 3 for name in ("kl_data", "mi_meta", "mi_task"))


def test_a_figure_that_assumes_mixing_carries_its_chains(coins):
    figures, _ = coins
    found = figures["gap"].diagnostics
    assert found["rhat"] <= 1.01 and found["ess"] > 1000 and 0.5 < found["acceptance"] <= 1
    assert figures["gap"].draws["posterior"]["w"].dims[:2] == ("chain", "draw")
    assert figures["gap"].draws["posterior"].sizes["chain"] >= 4
    assert "rhat" not in figures["mi_meta"].diagnostics  # Langevin steps need not have mixed


def test_a_figure_depends_on_its_seed_and_not_on_what_else_is_asked(coins):
    def alone(seed):
        return bm.quantities(COINS, "mi_meta", seed=seed, **SAMPLING)["mi_meta"]

    assert alone(0) == coins[0]["mi_meta"] != alone(1)


def test_learners_that_ignore_the_data_have_no_information():
    blind = COINS.replace({"base.beta": 0, "meta.beta": 0, "test": None})
    names = ["kl_tasks", "kl_data", "mi_meta", "mi_task", "mi_joint", "mi_task_fresh"]
    for figure in bm.quantities(blind, names, draws=256).values():
        assert figure.low == figure.high == 0


def test_chains_that_have_not_mixed_decide_nothing():
    wide = Partial(strategies.coin, 0.0, 4.0)
    stiff = COINS.replace({"base.beta": 10**10, "train": wide, "test": None, "meta": None})
    with pytest.warns(MixingWarning):
        check = bm.check(stiff, "ood.thm1.gibbs", draws=256)["ood.thm1.gibbs"]
    assert check.verdict == "inconclusive" and "not mixed" in check.reason


def test_finite_programs_agree_with_the_exact_engine():
    tasks, priors = np.array([[0.9, 0.1], [0.2, 0.8]]), np.array([[0.8, 0.2], [0.2, 0.8]])
    tables = {"kind": "supervised", "n": 2, "m": 3, "tasks": tasks, "loss": [[0, 1], [1, 0]]}
    tables |= {"train": [0.5, 0.5], "test": [0.1, 0.9], "base": {"prior": priors, "beta": 4}}
    tables |= {"meta": {"prior": [0.5, 0.5], "beta": 8}}
    programs = {
        "kind": "generative",
        "n": 2,
        "m": 3,
        "train": lambda: numpyro.sample("task", dist.Bernoulli(0.5)),
        "test": lambda: numpyro.sample("task", dist.Bernoulli(0.9)),
        "sample": lambda k: numpyro.sample("s", dist.Categorical(jnp.asarray(tasks)[k])),
        "loss": lambda w, s: w != s,
        "loss_range": [0, 1],
        "base": {"prior": lambda theta: dist.Categorical(jnp.asarray(priors)[theta]), "beta": 4},
        "meta": {"prior": dist.Bernoulli(0.5), "beta": 8},
    }
    names = ["gap", "kl_tasks", "mi_meta", "mi_task", "mi_joint", "mi_task_fresh"]
    truths = {name: f.value for name, f in bm.quantities(bm.load(tables), names).items()}
    figures = bm.quantities(bm.load(programs), names, draws=4096, confidence=0.999)
    assert_inside(figures, truths, dict.fromkeys(names, 0.15) | {"mi_joint": 0.3})


def pair(task):
    """A sample with two sites, one of which is in a plate."""
    x = numpyro.sample("x", dist.Normal(task["x"], 1.0))
    with numpyro.plate("outputs", 2):
        return x, numpyro.sample("y", dist.Normal(task["y"], 1.0))


def test_langevin_learners_on_pytrees_with_minibatches():
    """Three coordinates, in each of which everything is linear in the datasets' means."""
    n, m, steps, size, beta, inner_size, inner_beta = 2, 4, 3, 0.1, 6, 0.1, 1

    def train():
        with numpyro.plate("outputs", 2):
            y = numpyro.sample("y", dist.Normal(0.0, 1.0))
        return {"x": numpyro.sample("x", dist.Normal(0.0, 1.0)), "y": y}

    def prior(theta):
        return {name: dist.Normal(theta[name], 1.0) for name in ("x", "y")}

    problem = bm.load(
        {
            "kind": "generative",
            "n": n,
            "m": m,
            "train": train,
            "sample": pair,
            "loss": lambda w, s: (w["x"] - s[0]) ** 2 + jnp.sum((w["y"] - s[1]) ** 2),
            "base": {"learner": "sgld", "prior": prior, "beta": inner_beta}
            | {"steps": 2, "step_size": inner_size},
            "meta": {"learner": "sgld", "prior": prior({"x": 0.0, "y": np.zeros(2)}), "beta": beta}
            | {"steps": steps, "step_size": size, "batch": 1, "inner_draws": 8},
        }
    )
    # W = (1 − k) θ + k mean(Z) + N(0, c). A step of θ sees one task, and the mean of 8 such noises.
    a = 1 - inner_size * (1 + 2 * inner_beta)
    k, c = 2 * inner_beta * inner_size * (1 + a), 2 * inner_size * (1 + a**2)
    gain = 2 * size * beta * (1 - k)
    decays = (1 - size - gain * (1 - k)) ** np.arange(steps)
    jitter = (2 * size + gain**2 * c / 8) * (decays**2).sum()
    rng = np.random.default_rng(0)
    seen = rng.integers(n, size=(100_000, steps, 1)) == np.arange(n)
    weights, spread = gain * (1 - k) * decays @ seen, 1 + 1 / m  # of each task's mean, in θ
    miss = jitter + spread * ((weights - np.eye(n)[0]) ** 2).sum(axis=1).mean()
    truths = {
        "empirical": 3 * ((1 - k) ** 2 * miss + c + 1 - 1 / m),
        "mi_task_fresh": 1.5 * np.log1p(k**2 / m / c),
    }
    figures = bm.quantities(problem, [*truths, "mi_meta"], **SAMPLING)
    assert_inside(figures, truths, {"empirical": 0.7, "mi_task_fresh": 0.25})
    # Knowing the minibatches can only add to the information; a Gaussian θ has the least of it.
    told = 1.5 * np.log1p(spread * (weights**2).sum(axis=1) / jitter).mean()
    signal = spread * (weights.mean(axis=0) ** 2).sum()
    least = -1.5 * np.log1p(-signal / (jitter + spread * (weights**2).sum(axis=1).mean()))
    assert (
        least / 2 < figures["mi_meta"].low <= told and least <= figures["mi_meta"].high < 2 * told
    )

    sites = handlers.trace(handlers.seed(problem.model, 0)).get_trace()
    assert sites["data"]["value"][1].shape == (n, m, 2) and sites["w"]["value"]["x"].shape == (n,)
    assert sites["theta"]["value"]["y"].shape == (2,) and sites["task"]["value"]["x"].shape == (n,)


def test_a_sample_that_adds_its_task_to_its_site_is_not_scored_by_that_site():
    """The site's law is the same for all tasks, so its densities would give a divergence of 0."""
    additive = {"sample": lambda task: task + numpyro.sample("noise", dist.Normal(0.0, 1.0))}
    with precision():
        above, _ = data_above(Environments(setting(COINS.replace(additive)), seed=0), 4096)
    kl_tasks = np.log(1.5) + (1 + 1.5**2) / (2 * 1.5**2) - 1 / 2
    assert list(above) == ["tasks"] and above["tasks"].mean() == pytest.approx(kl_tasks, abs=0.05)
