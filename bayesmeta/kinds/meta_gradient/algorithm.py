"""The noisy two-level policy-gradient algorithm, for one run. Both levels are `sgld`.

The `data` of a Langevin step is what its gradient is estimated from, so its key gives only the
noise, and tasks that share a key share ζ.
"""

from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
from jax import Array

from bayesmeta.core.problem import Problem
from bayesmeta.kinds.meta_gradient.rollouts import (
    Rollout,
    Simulator,
    log_probability,
    policy_gradient,
    rollout,
    simulator,
)
from bayesmeta.kinds.shared.mdp import MdpTables
from bayesmeta.samplers.jitting import STATIC
from bayesmeta.samplers.langevin import LangevinState, sgld


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Algorithm:
    """The settings. Only the static ones and the shapes of `mdps` cause a new compilation."""

    mdps: Simulator
    base_rate: float  # β
    base_noise: float  # κ
    shared_noise: bool
    meta_rate: float  # α
    meta_noise: float  # κ̃
    base_steps: int = field(metadata=STATIC)  # T
    batch: int = field(metadata=STATIC)  # b
    replicas: int = field(metadata=STATIC)  # K
    full: bool = field(metadata=STATIC)  # whether G is differentiated through φ


def algorithm_of(problem: Problem, tables: MdpTables) -> Algorithm:
    base, meta = problem.base, problem.meta
    return Algorithm(
        simulator(tables),
        base_rate=float(base.rate),
        base_noise=float(base.noise),
        shared_noise=base.shared_noise,
        meta_rate=float(meta.rate),
        meta_noise=float(meta.noise),
        base_steps=base.steps,
        batch=meta.batch,
        replicas=problem.replicas,
        full=meta.estimator == "full",
    )


def adapt(
    key: Array, noise_key: Array, algorithm: Algorithm, theta: Array, task: Array
) -> tuple[Array, tuple[Array, Rollout]]:
    """φ^{t+1} = φ^t + β Ret(ω_t) ∇ log P(ω_t | φ^t) + ζ, from φ^0 = theta.

    Gives φ^T, and φ^t and ω_t for each t < T. The derivative of φ holds every ω_t and ζ fixed.
    """
    learner = sgld(
        lambda _, phi, trajectory: policy_gradient(phi, trajectory),
        step_size=algorithm.base_rate,
        noise=algorithm.base_noise,
    )

    def step(
        state: LangevinState, keys: tuple[Array, Array]
    ) -> tuple[LangevinState, tuple[Array, Rollout]]:
        rollout_key, step_key = keys
        trajectory = rollout(rollout_key, state.position, algorithm.mdps, task)
        return learner.step(step_key, state, trajectory)[0], (state.position, trajectory)

    steps = algorithm.base_steps
    keys = jax.random.split(key, steps), jax.random.split(noise_key, steps)
    adapted, path = jax.lax.scan(step, learner.init(theta, None), keys)
    return adapted.position, path


def task_gradient(
    key: Array, noise_key: Array, algorithm: Algorithm, theta: Array, task: Array
) -> Array:
    """Adapt to one task, draw ω_T at φ^T, and give the meta-gradient.

    The first-order one is Ret(ω_T) ∇ log P(ω_T | φ^T). The full one is
    Ret(ω_T) ∇_theta Σ_{t=0..T} log P(ω_t | φ^t(theta)), which is unbiased for ∇ g(theta, M).
    """
    adapt_key, last_key = jax.random.split(key)

    def likelihood(theta: Array) -> tuple[Array, tuple[Array, Rollout]]:
        phi, path = adapt(adapt_key, noise_key, algorithm, theta, task)
        last = rollout(last_key, phi, algorithm.mdps, task)
        return jax.vmap(log_probability)(*path).sum() + log_probability(phi, last), (phi, last)

    if not algorithm.full:
        return policy_gradient(*likelihood(theta)[1])
    score, (_, last) = jax.grad(likelihood, has_aux=True)(theta)
    return last.reward * score


def meta_gradient(key: Array, algorithm: Algorithm, theta: Array, tasks: Array) -> Array:
    """G: the mean meta-gradient of b of the tasks, drawn without replacement."""
    size = algorithm.batch
    keys = jax.random.split(key, 2 * size + 1)
    if size < len(tasks):  # those with the largest of some uniform numbers
        tasks = tasks[jax.lax.top_k(jax.random.uniform(keys[-1], tasks.shape), size)[1]]
    noise_keys = keys[size + jnp.where(algorithm.shared_noise, 0, jnp.arange(size))]
    each = jax.vmap(task_gradient, (0, 0, None, None, 0))
    return each(keys[:size], noise_keys, algorithm, theta, tasks).mean(axis=0)


def meta_step(key: Array, algorithm: Algorithm, theta: Array, tasks: Array) -> tuple[Array, Array]:
    """theta + α G + ξ, and K independent draws of G, [K, s, a], of which it used the first."""
    keys = jax.random.split(key, algorithm.replicas + 1)
    draws = jax.vmap(meta_gradient, (0, None, None, None))(keys[1:], algorithm, theta, tasks)
    learner = sgld(
        lambda _, theta, drawn: drawn, step_size=algorithm.meta_rate, noise=algorithm.meta_noise
    )
    return learner.step(keys[0], learner.init(theta, None), draws[0])[0].position, draws


def fresh_passes(
    key: Array, algorithm: Algorithm, theta: Array, tasks: Array
) -> tuple[Array, Array]:
    """Adapt to each task anew: φ^T, [task, s, a], and K draws of each g_t, [task, t, K, s, a].

    What is measured on them is a sum over tasks, so it is the same whether they share ζ or not.
    """

    def one(key: Array, task: Array) -> tuple[Array, Array]:
        def draw(key: Array, phi: Array) -> Array:
            return policy_gradient(phi, rollout(key, phi, algorithm.mdps, task))

        adapt_key, noise_key, draw_key = jax.random.split(key, 3)
        phi, (path, _) = adapt(adapt_key, noise_key, algorithm, theta, task)
        keys = jax.random.split(draw_key, (algorithm.base_steps, algorithm.replicas))
        return phi, jax.vmap(jax.vmap(draw, (0, None)))(keys, path)

    return jax.vmap(one)(jax.random.split(key, len(tasks)), tasks)
