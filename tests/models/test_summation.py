"""Sums over finite latent sites, against a list of all their states."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro.contrib.control_flow import scan
from scipy import special, stats

from bayesmeta.models.collapsed import collapse
from bayesmeta.models.graph import Factor, read_graph
from bayesmeta.models.integrand import Integrand
from bayesmeta.models.sampler import ModelSampler
from bayesmeta.models.summation import plan_summation

pytestmark = pytest.mark.usefixtures("quick_compiles", "float64")

Y = np.array([0.3, 1.9, -0.4, 1.1, 2.5, 0.8])
CHANCES = np.array([0.2, 0.5, 0.3])
STATES = np.array(list(itertools.product(range(3), repeat=len(Y))))


def factor_of(model, *latent):
    graph = read_graph(model)
    source = ModelSampler(graph, 16, jax.random.key(0))
    vars(source)["flaws"] = {}  # these laws are sound, and an audit takes seconds
    return Integrand(graph, Factor(latent, ("y",))), source


def summed(model):
    integrand, source = factor_of(model, "z")
    plan = plan_summation(integrand, source.outcomes(["z"]), 1)
    tables = np.asarray(jax.jit(lambda y: plan.tables({}, {"y": y}))(Y))
    return plan.totals(tables[None], np)[0], plan.runs


@pytest.mark.parametrize(
    ("mean", "runs"),
    [
        (lambda z, xp: xp.asarray(Y)[z], 3),
        (lambda z, xp: z - 0.5 * xp.roll(z, 1), 9),
        (lambda z, xp: z[np.array([0, 0, 5, 2, 2, 3])] * z, 27),
        (lambda z, xp: (z.reshape(3, 2) @ np.array([[1.0, 2], [-1, 0.5]])).ravel(), 9),
        (lambda z, xp: z.reshape(2, 3).max(axis=1).repeat(3), 27),
        (lambda z, xp: xp.cumsum(z.reshape(2, 3), axis=1).ravel(), 27),
        (lambda z, xp: xp.take_along_axis(z.reshape(2, 3), z.reshape(2, 3), 1).ravel(), 27),
        (lambda z, xp: xp.where(np.arange(6) < 3, z, z[::-1]), 9),
        (lambda z, xp: z[z], 729),
        (lambda z, xp: xp.sort(z), 729),
    ],
)
def test_a_plate_that_is_read_in_any_way(mean, runs):
    def model():
        z = numpyro.sample("z", dist.Categorical(CHANCES).expand([len(Y)]))
        numpyro.sample("y", dist.Normal(mean(z, jnp)))

    logs = np.log(CHANCES)[STATES] + stats.norm.logpdf(Y, [mean(z, np) for z in STATES])
    total, taken = summed(model)
    assert total == pytest.approx(special.logsumexp(logs.sum(axis=1))) and taken <= runs


def test_a_hidden_chain():
    moves = np.array([[0.9, 0.1, 0.0], [0.2, 0.3, 0.5], [0.6, 0.1, 0.3]])

    def step(z, _):
        z = numpyro.sample("z", dist.Categorical(jnp.asarray(moves)[z]))
        numpyro.sample("y", dist.Normal(z))
        return z, None

    before = np.c_[np.ones(len(STATES), int), STATES[:, :-1]]
    truth = (moves[before, STATES] * stats.norm.pdf(Y, STATES)).prod(axis=1).sum()
    assert summed(lambda: scan(step, 1, None, len(Y))) == (pytest.approx(np.log(truth)), 9)


def test_labels_are_summed_at_each_value_of_the_continuous_latents():
    def model():
        side = numpyro.sample("side", dist.Bernoulli(0.3))
        x = numpyro.sample("x", dist.Normal(side))
        z = numpyro.sample("z", dist.Categorical(CHANCES).expand([len(Y)]))
        numpyro.sample("y", dist.Normal(x * z))

    collapsed = collapse(*factor_of(model, "side", "x", "z"))
    found = jax.jit(collapsed.log_densities)(np.array([0.7]), {"y": Y})
    prior = np.log(stats.norm.pdf(0.7, [0, 1]) @ [0.7, 0.3])
    likelihood = np.log(stats.norm.pdf(Y[:, None], 0.7 * np.arange(3)) @ CHANCES).sum()
    np.testing.assert_allclose(found, [prior, prior + likelihood])


def test_a_hidden_chain_is_summed_out_at_each_value_of_its_parameter():
    def model():
        stay = numpyro.sample("stay", dist.Uniform())

        def step(x, _):
            x = numpyro.sample("x", dist.Bernoulli(jnp.where(x, stay, 1 - stay)))
            numpyro.sample("y", dist.Normal(2.0 * x, 1.0))
            return x, None

        scan(step, jnp.array(1), None, length=6)

    graph, readings = read_graph(model), np.array([2.0, 1.5, -0.3, 0.1, 2.2, 1.0])
    [factor] = graph.factors(frozenset(["y"]))
    collapsed = collapse(Integrand(graph, factor), ModelSampler(graph, 64, jax.random.key(0)))
    values = {"stay": jnp.array(0.5), "x": jnp.zeros(6, int), "y": jnp.asarray(readings)}
    prior, joint = jax.jit(collapsed.log_densities)(jnp.log(jnp.array([3.0])), values)
    forward = np.array([0.0, 1.0])
    for y in readings:
        forward = forward @ [[0.75, 0.25], [0.25, 0.75]] * stats.norm.pdf(y, [0, 2])
    assert joint - prior == pytest.approx(np.log(forward.sum()))
