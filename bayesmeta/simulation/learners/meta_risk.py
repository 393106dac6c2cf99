"""The meta-learner's objective: the mean over tasks of g(θ, Z) = E L(W, Z), under the base learner.

An estimate of g keeps a state for each task: `prepare` makes it from the task's samples, `refresh`
renews it before a Langevin step, and `risk` reads it. The estimate is part of the meta-learner.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import ndtri
from jax.tree_util import Partial, register_dataclass

from bayesmeta.core.arrays import Floats
from bayesmeta.samplers.annealing import Schedule
from bayesmeta.samplers.chain import PyTree
from bayesmeta.samplers.chunks import row_keys, take
from bayesmeta.samplers.jitting import QUICK, ROUGH, STATIC, jit
from bayesmeta.simulation.learners.functions import FunctionLearner
from bayesmeta.simulation.learners.gibbs import MIN_RUNGS, Stage, anneal
from bayesmeta.simulation.learners.langevin import last_point
from bayesmeta.simulation.setting import AnyLearner, Learner, MeanLoss

ADAPTATIONS = 5
INFLATION = 1.25  # of a proposal's spread over that of its target


State = TypeVar("State")
Samples = TypeVar("Samples")


class TaskRisk(Protocol[State]):
    """An estimate of g for one task."""

    def prepare(self, key: Array, samples: PyTree) -> State: ...

    def refresh(self, key: Array, theta: PyTree, state: State) -> State: ...

    def risk(self, theta: PyTree, state: State) -> Array: ...


@register_dataclass
@dataclass(frozen=True)
class OverTasks:
    """The meta-risk. Its data are the states of the n tasks, of which a step sees `batch`."""

    estimate: TaskRisk
    batch: int = field(metadata=STATIC)

    @property
    def remembers(self) -> bool:
        return isinstance(self.estimate, WarmChains)

    def prepare(self, key: Array, datasets: PyTree) -> PyTree:
        return jax.vmap(self.estimate.prepare)(_one_each(key, datasets), datasets)

    def condensed(self, data: PyTree) -> PyTree:
        return data

    def risk(self, value: PyTree, data: PyTree) -> Array:
        return jax.vmap(self.estimate.risk, (None, 0))(value, data).mean()

    def visit(self, key: Array, value: PyTree, data: PyTree) -> tuple[PyTree, PyTree, Array | None]:
        n, tasks, seen = len(jax.tree.leaves(data)[0]), None, data
        if self.batch < n:
            key, pick_key = jax.random.split(key)
            tasks = jax.random.choice(pick_key, n, (self.batch,), replace=False)
            seen = take(data, tasks)
        seen = jax.vmap(self.estimate.refresh, (0, None, 0))(_one_each(key, seen), value, seen)
        if not self.remembers:
            return seen, data, tasks
        if tasks is None:
            return seen, seen, None
        return seen, jax.tree.map(lambda old, new: old.at[tasks].set(new), data, seen), tasks


@jit(QUICK)
def task_states(key: Array, rows: Array, objective: OverTasks, datasets: PyTree) -> PyTree:
    """`datasets` has the axes [row, task, sample, ...]."""
    return jax.vmap(objective.prepare)(row_keys(key, rows), datasets)


def _one_each(key: Array, tree: PyTree) -> Array:
    return jax.random.split(key, len(jax.tree.leaves(tree)[0]))


@register_dataclass
@dataclass(frozen=True)
class KnownRisk:
    """A formula for g."""

    formula: Partial

    def prepare(self, key: Array, samples: Samples) -> Samples:
        return samples

    def refresh(self, key: Array, theta: PyTree, state: Samples) -> Samples:
        return state

    def risk(self, theta: PyTree, state: PyTree) -> Array:
        return self.formula(theta, state)


@register_dataclass
@dataclass(frozen=True)
class Unrolled:
    """Runs of a base learner that takes Langevin steps or is a function, differentiated through."""

    base: AnyLearner
    loss: MeanLoss
    draws: int = field(metadata=STATIC)

    def prepare(self, key: Array, samples: Samples) -> tuple[Array, Samples]:
        return jax.random.key_data(key), samples

    def refresh(
        self, key: Array, theta: PyTree, state: tuple[Array, Samples]
    ) -> tuple[Array, Samples]:
        return self.prepare(key, state[1])

    def risk(self, theta: PyTree, state: PyTree) -> Array:
        def one(key: Array) -> Array:
            if isinstance(self.base, FunctionLearner):
                w = self.base.draw(key, theta, state[1]).output
            else:
                w = self.base.prior.value(last_point(key, self.base, theta, state[1]), theta)
            return self.loss.risk(w, state[1])

        keys = jax.random.split(jax.random.wrap_key_data(state[0]), self.draws)
        return jax.vmap(one)(keys).mean()


class Particles(NamedTuple):
    x: Array  # [particle, coordinate]
    risks: Array
    offsets: Array  # −beta · risk − log proposal


@register_dataclass
@dataclass(frozen=True)
class Reweighted:
    """One set of hypotheses for each task, weighted by the Gibbs base learner at each θ.

    The gradient of the weighted risk is Cov(L, ∇ log prior). A finite learner's hypotheses are
    all of them, which is exact. Otherwise they are evenly spread draws from a Gaussian, which is
    fitted to the learner whose prior is N(centre, spread²).
    """

    base: Learner
    theta: PyTree  # any: the hypothesis that coordinates stand for does not depend on it
    centre: Floats
    spread: Floats
    draws: int = field(metadata=STATIC)

    def prepare(self, key: Array, samples: PyTree) -> Particles:
        samples = self.base.objective.condensed(samples)

        def weigh(x: Array, log_proposal: Array | float) -> Particles:
            values = jax.vmap(self.base.prior.value, (0, None))(x, self.theta)
            risks = self.base.objective.risks(values, samples)
            offsets = jnp.where(jnp.isfinite(risks), -self.base.beta * risks, -jnp.inf)
            return Particles(x, jnp.where(jnp.isfinite(risks), risks, 0), offsets - log_proposal)

        def adapt(
            _: Array, carry: tuple[Array, Array, Particles]
        ) -> tuple[Array, Array, Particles]:
            centre, spread, _old = carry
            x = centre + INFLATION * spread * noise
            found = weigh(x.T, log_proposal)
            log_prior = -(((x - start[0]) / start[1]) ** 2).sum(axis=0) / 2
            weights = _tempered(log_prior + found.offsets)
            centre = (weights * x).sum(axis=1, keepdims=True)
            return centre, jnp.sqrt((weights * (x - centre) ** 2).sum(axis=1, keepdims=True)), found

        if self.base.finite:
            return weigh(jnp.asarray(self.base.prior.layout.grid), 0.0)
        points = (
            _lattice(self.draws, self.base.size) + jax.random.uniform(key, (self.base.size,))
        ) % 1
        # [coordinate, particle]: a CPU is many times slower on a short last axis.
        noise = ndtri(jnp.clip(points, 1e-6, 1 - 1e-6)).T
        log_proposal = -(noise**2).sum(axis=0) / 2
        start = jnp.asarray(self.centre)[:, None], jnp.asarray(self.spread)[:, None]
        empty = Particles(noise.T, noise[0], noise[0])
        return jax.lax.fori_loop(0, ADAPTATIONS, adapt, (*start, empty))[2]

    def refresh(self, key: Array, theta: PyTree, state: Particles) -> Particles:
        return state

    def weights(self, theta: PyTree, state: Particles) -> Array:
        log_prior = jax.vmap(self.base.prior.log_density, (0, None))(state.x, theta)
        return jax.nn.softmax(log_prior + state.offsets)

    def risk(self, theta: PyTree, state: Particles) -> Array:
        return (self.weights(theta, state) * state.risks).sum()


@jit(ROUGH)
def concentration(estimate: Reweighted, thetas: PyTree, states: Particles) -> Array:
    """The mean, over rows and tasks, of 1 / (the effective number of particles)."""
    weights = jax.vmap(jax.vmap(estimate.weights, (None, 0)))(thetas, states)
    return (weights**2).sum(axis=-1).mean()


def _lattice(count: int, size: int) -> Floats:
    """Evenly spread points in a cube: multiples of the powers of a generalised golden ratio."""
    ratio = 2.0
    for _ in range(64):
        ratio = (1 + ratio) ** (1 / (size + 1))
    return np.outer(np.arange(count), ratio ** -np.arange(1.0, size + 1)) % 1


def _tempered(log_weights: Array) -> Array:
    """The highest power of the weights that leaves a fifth of the draws effective."""
    powers = 0.5 ** np.arange(12)
    log_weights -= log_weights.max()
    raised = [jnp.exp(powers[-1] * log_weights).astype(jnp.float32)]  # these only choose the power
    for _ in powers:  # squaring costs far less than an exponential for each power
        raised.insert(0, raised[0] ** 2)
    totals = jnp.stack(raised).sum(axis=1)
    enough = totals[:-1] * len(log_weights) <= 5 * totals[1:] ** 2
    return jax.nn.softmax(jnp.asarray(powers)[enough.at[-1].set(True).argmax()] * log_weights)


class Visited(NamedTuple):
    samples: PyTree
    x: Array  # [chain, draw, coordinate]
    excess: Array  # [chain, draw]: the risk, less the mean risk of the other chains


@register_dataclass
@dataclass(frozen=True)
class WarmChains:
    """Chains of the Gibbs base learner that go on from one Langevin step of θ to the next.

    `risk` is not g, but its gradient estimates that of g, Cov(L, ∇ log prior).
    """

    base: Learner
    schedule: Schedule
    theta: PyTree  # the start
    draws: int = field(metadata=STATIC)

    @property
    def chains(self) -> int:
        return max(2, math.isqrt(self.draws))

    def prepare(self, key: Array, samples: PyTree) -> Visited:
        def one(key: Array) -> Array:
            start_key, up_key = jax.random.split(key)
            x, stage = self.base.prior.draw(start_key, self.theta), Stage(0, 1, 2 * MIN_RUNGS)
            return anneal(up_key, self.base, self.schedule, stage, x, (self.theta, samples)).x

        keys = jax.random.split(key, self.chains + 1)
        return self._go_on(keys[0], self.theta, samples, jax.vmap(one)(keys[1:]))

    def refresh(self, key: Array, theta: PyTree, state: Visited) -> Visited:
        return self._go_on(key, theta, state.samples, state.x[:, -1])

    def risk(self, theta: PyTree, state: Visited) -> Array:
        density = jax.vmap(jax.vmap(self.base.prior.log_density, (0, None)), (0, None))
        return (state.excess * density(state.x, theta)).mean()

    def _go_on(self, key: Array, theta: PyTree, samples: PyTree, starts: Array) -> Visited:
        def step(x: Array, key: Array) -> tuple[Array, tuple[Array, Array]]:
            x = anneal(key, self.base, self.schedule, Stage(1, 1, 1), x, (theta, samples)).x
            return x, (x, self.base.risk(x, theta, samples))

        keys = jax.random.split(key, (self.chains, -(-self.draws // self.chains)))
        x, risks = jax.vmap(lambda *chain: jax.lax.scan(step, *chain)[1])(starts, keys)
        means = risks.mean(axis=1, keepdims=True)
        return Visited(samples, x, risks - (means.sum() - means) / (self.chains - 1))
