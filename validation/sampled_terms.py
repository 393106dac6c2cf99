"""Finite problems written as programs, and terms that both engines can take.

The exact engine's value of a term on the tables must lie in its sampled interval on the programs.
"""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.tree_util import Partial

import bayesmeta as bm
from bayesmeta.notation import E, H, I, Pr, Var, coin, density, draw, kl, least, mean, sup, where


def task_of(weights):
    return numpyro.sample("task", dist.Categorical(weights))


def symbol_of(tasks, task):
    return numpyro.sample("symbol", dist.Categorical(tasks[task]))


def entry(table, w, symbol):
    return table[w, symbol]


def prior_of(priors, theta):
    return dist.Categorical(priors if theta is None else priors[theta])


def as_programs(problem):
    """Problems of one shape share their compilations."""

    def table(key):
        return np.array(key, float)

    loss = table(problem.loss)
    return bm.load(
        {
            "kind": "generative",
            "n": problem.n,
            "m": problem.m,
            "train": Partial(task_of, table(problem.train)),
            "test": Partial(task_of, table(problem.test)),
            "sample": Partial(symbol_of, table(problem.tasks)),
            "loss": Partial(entry, jnp.asarray(loss)),
            "loss_range": [0, 1],
            "base": {
                "prior": Partial(prior_of, table(problem.base.prior)),
                "beta": problem.base.beta,
            },
            "meta": {
                "prior": Partial(prior_of, table(problem.meta.prior)),
                "beta": problem.meta.beta,
            },
        }
    )


def random_problem(rng):
    """Some of its rows are nearly certain, so that values are rare."""

    def rows(*shape):
        found = rng.dirichlet(np.full(shape[-1], rng.choice([0.2, 1, 5])), shape[:-1]).round(4)
        return (found / found.sum(axis=-1, keepdims=True)).tolist()

    loss = rng.choice([[0, 1], [0, 0.5, 1, 0.25]][rng.integers(2)], (2, 2))
    loss[0] = rng.permutation([0, 1])
    return bm.load(
        {"kind": "supervised", "n": 2, "m": 2, "tasks": rows(2, 2), "loss": loss.tolist()}
        | {"train": rows(2), "test": rows(2)}
        | {"base": {"prior": rows(2, 2), "beta": int(rng.choice([0, 1, 4, 30]))}}
        | {"meta": {"prior": rows(2), "beta": int(rng.choice([0, 8, 50]))}}
    )


def loss_difference(q, task):
    def term(j):
        first, second = task.loss(task.W, task.pairs[j])
        return np.sqrt(2 * I(coin(second) - coin(first), task.U[j]))

    return mean(term, q.m)


def neighbour(q, task):
    other = draw(task.learner(task.S.replace(0, task.ghost[0])))
    return E(abs(task.loss(task.W, task.ghost[1]) - task.loss(other, task.ghost[1])))


def retrained(q, task):
    return Pr(draw(q.meta.learner(q.Z.replace(0, q.meta.ghost[0]))) != q.theta)


def held_out(q, task):
    return I(task.loss(task.W, task.pool[task.held_out]), task.held_out)


# Each is a function of `q` and of the base learner on a new test task.
TERMS = {
    "training gap": lambda q, t: mean(lambda i: E(q.training[i].gen), q.n),
    "meta gap": lambda q, t: E(q.meta.gen),
    "absolute gap": lambda q, t: E(abs(t.gen)),
    "tail": lambda q, t: Pr(t.gen > 0.21),
    "tie": lambda q, t: Pr(t.empirical_risk(t.W) <= 0.5),
    "variance": lambda q, t: Var(t.empirical_risk(t.W)),
    "weighted risk": lambda q, t: E(t.risk(t.W) * (t.S[0] == 1) - t.risk(t.W) * t.risk(t.W)),
    "tower": lambda q, t: E(E(t.gen, at=t.S) / 2 + where(t.W == 0, t.risk(t.W), 1)),
    "unseen member": lambda q, t: E(t.loss(t.W, t.pairs[1][1 - t.U[1]]) * t.U[0]),
    "best fixed": lambda q, t: least(lambda w: E(t.risk(w)), t.hypotheses),
    "prior": lambda q, t: E(t.loss(draw(t.prior), draw(t.data))),
    "coin of a risk": lambda q, t: I(coin(q.meta.loss(q.theta, q.Z[0])), q.theta),
    "two coins": lambda q, t: Pr((coin(t.risk(t.W)) == 1) & (coin(t.risk(t.W)) == 1)),
    "divergence of risks": lambda q, t: kl(E(t.empirical_risk(t.W)), 0.1 + E(t.risk(t.W)) / 2),
    "supremum": lambda q, t: sup(t.empirical_risk(t.W)),
    "entropy": lambda q, t: H([t.W, q.theta], given=t.tau),
    "one sample": lambda q, t: mean(lambda j: I(t.W, t.S[j], given=q.theta), q.m),
    "one task": lambda q, t: I(q.theta, q.Z[0]),
    "independent": lambda q, t: I(q.theta, t.S),
    "disintegrated": lambda q, t: E(I(t.W, t.U[0], at=t.pairs[0])),
    "density": lambda q, t: E(density(t.W, t.S) - t.gen),
    "loss difference": loss_difference,
    "neighbour": neighbour,
    "retrained": retrained,
    "held out": held_out,
}


def as_claim(name):
    def statement(q):
        return TERMS[name](q, q.new_task(q.test)) <= np.inf

    return bm.claim(name, kind=["supervised", "generative"])(statement)


def both_sides(problem, claims, **sampling):
    """For each claim's term, its exact Figure and its sampled one."""
    exact, sampled = bm.check(problem, claims), bm.check(as_programs(problem), claims, **sampling)
    return {id: (exact[id].lhs, sampled[id].lhs) for id in exact}
