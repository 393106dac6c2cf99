"""A Gaussian problem as programs: for the samplers, and as a NumPyro model."""

import math
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.tree_util import Partial
from jax.typing import ArrayLike

from bayesmeta.core.arrays import Floats
from bayesmeta.core.errors import InputError, blaming
from bayesmeta.core.problem import Problem
from bayesmeta.core.sampling import Sampling
from bayesmeta.kinds.gaussian.exact import ClosedForms, posterior
from bayesmeta.kinds.numbers import Numbers
from bayesmeta.samplers.precision import precision
from bayesmeta.simulation.cost import COORDINATES
from bayesmeta.simulation.footprint import Footprint
from bayesmeta.simulation.learners.priors import read_prior
from bayesmeta.simulation.quantities import Simulation
from bayesmeta.simulation.setting import Learner, MeanLoss, Setting


@precision()
def simulate(problem: Problem, sampling: Sampling) -> Simulation:
    """The samplers are told the priors, the loss and the meta-risk, and no quantity."""
    train = _environment(problem.train)
    origin = np.zeros(len(problem.train.mean))
    base = _learner("base", problem.base, origin, MeanLoss(Partial(_loss)))
    meta = problem.meta and _learner("meta", problem.meta, origin, None)
    pull = float(1 - posterior(problem.base.std, 2 * problem.base.beta)[0])
    setting = Setting(
        n=problem.n,
        m=problem.m,
        train=train,
        test=train if problem.test == problem.train else _environment(problem.test),
        sample=Partial(_sample, float(problem.noise)),
        sample_size=len(origin),
        loss=base.objective,
        loss_footprint=Footprint(len(origin), len(origin)),
        base=base,
        meta=meta,
        batch=problem.n,
        task_risk=Partial(_task_risk, pull),
    )
    return Simulation(setting, sampling)


def model(problem: Problem) -> Callable[[], None]:
    """Each learner is its normalised conditional. `data` is [sample, task, coordinate]."""
    forms = ClosedForms(Numbers(problem))
    k, c, h, e = map(float, (forms.k, forms.c, forms.h, forms.e))
    environment, noise = _environment(problem.train), float(problem.noise)

    def learned(name: str, mean: Array, variance: float) -> ArrayLike:
        if variance == 0:
            return numpyro.deterministic(name, mean)
        return numpyro.sample(name, _normal(mean, variance**0.5))

    def program() -> None:
        tasks = numpyro.plate("tasks", problem.n, dim=-1)
        with tasks:
            task = environment()
            with numpyro.plate("samples", problem.m, dim=-2):
                means = jnp.mean(_sample(noise, task), axis=0)
        theta = jnp.asarray(learned("theta", h * means.mean(axis=0), e))
        with tasks:
            learned("w", (1 - k) * theta + k * means, c)

    return program


def _learner(name: str, keys: Any, origin: Floats, objective: MeanLoss | None) -> Learner:
    if keys.beta == math.inf:
        raise InputError(f"{name}.beta: no chain can draw a learner at inf; use --method exact")
    with blaming("train.mean"):
        prior, _ = read_prior(Partial(_prior, origin, float(keys.std)), None)
        COORDINATES.require(prior.layout.size, "it draws")
    if keys.learner == "gibbs":
        return Learner(prior, objective, float(keys.beta))
    return Learner(prior, objective, float(keys.beta), float(keys.step_size), origin, keys.steps)


def _environment(keys: Any) -> Partial:
    return Partial(_task, np.array(keys.mean, float), float(keys.std))


def _normal(mean: ArrayLike, std: float) -> dist.Distribution:
    return dist.Normal(mean, std).to_event(1)


def _task(mean: Array, std: float) -> ArrayLike:
    return numpyro.sample("task", _normal(mean, std))


def _sample(noise: float, task: Array) -> ArrayLike:
    return numpyro.sample("data", _normal(task, noise))


def _prior(origin: Array, std: float, theta: Array | None) -> dist.Distribution:
    return _normal(origin if theta is None else origin + theta, std)


def _loss(w: Array, sample: Array) -> Array:
    return jnp.sum((w - sample) ** 2)


def _task_risk(pull: float, theta: Array, samples: Array) -> Array:
    """E L(W, Z), less the terms without theta. W's mean is `pull` of the way to theta."""
    return pull**2 * _loss(theta, samples.mean(axis=0))
