"""The Gibbs learner, drawn by Metropolis-adjusted Hamiltonian steps."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree
from jax.scipy.special import ndtr

from bayesmeta.core.errors import InputError
from bayesmeta.samplers.arguments import as_position, require_function, require_size
from bayesmeta.samplers.chain import PyTree, Sampler

Score = Callable[[PyTree, PyTree], Array]
LEAPS = 3


class GibbsState(NamedTuple):
    position: PyTree
    log_density: Array
    gradient: Array  # flat


class GibbsInfo(NamedTuple):
    acceptance: Array  # the probability with which the proposal was taken
    accepted: Array


def gibbs(risk: Score, log_prior: Score, *, beta: Any, step_size: Any) -> Sampler:
    """Draw w ∝ prior(w) · exp(-beta · risk(w)); both functions take (position, data).

    A proposal starts with the Langevin step x + h·∇ log target + √(2h)·ε, for an h drawn between
    a quarter of `step_size` and all of it, and keeps its momentum for two more leapfrog steps
    (Duane et al., 1987). The Metropolis-Hastings test removes their bias, so the step size only
    affects speed: start from a quarter of the target's least variance. NaN densities are refused.
    """
    require_function("risk", risk, "position, data")
    require_function("log_prior", log_prior, "position, data")
    require_size("beta", beta, zero=True)
    require_size("step_size", step_size)

    def log_target(position: PyTree, data: PyTree) -> Array:
        scores = {"log_prior": log_prior(position, data), "risk": risk(position, data)}
        for name, score in scores.items():
            if jnp.shape(score) != ():
                raise InputError(f"{name}: expected one number, got the shape {jnp.shape(score)}")
        return scores["log_prior"] - 1.0 * beta * scores["risk"]

    def state_at(position: PyTree, data: PyTree) -> GibbsState:
        value, gradient = jax.value_and_grad(log_target)(position, data)
        return GibbsState(position, value, ravel_pytree(gradient)[0])

    def init(position: PyTree, data: PyTree) -> GibbsState:
        return state_at(as_position(position), data)

    def step(key: Array, state: GibbsState, data: PyTree) -> tuple[GibbsState, GibbsInfo]:
        x, unravel = ravel_pytree(state.position)
        # Random numbers are most of a step's cost, so one call gives the two uniforms as well.
        normals = jax.random.normal(key, (x.size + 2,), jnp.promote_types(x.dtype, "float32"))
        momentum, (jitter, uniform) = normals[2:], ndtr(normals[:2])
        size = jnp.sqrt(2 * step_size) * (1 + jitter) / 2  # a fixed size could meet a period

        def leap(_: Array, carry: tuple[GibbsState, Array]) -> tuple[GibbsState, Array]:
            here, p = carry
            p = p + size / 2 * here.gradient
            moved = ravel_pytree(here.position)[0] + size * p
            there = state_at(unravel(moved.astype(x.dtype)), data)
            return there, (p + size / 2 * there.gradient).astype(momentum.dtype)

        proposal, p = jax.lax.fori_loop(0, LEAPS, leap, (state, momentum))
        log_odds = proposal.log_density - state.log_density + jnp.sum(momentum**2 - p**2) / 2
        acceptance = jnp.where(jnp.isnan(log_odds), 0.0, jnp.exp(jnp.minimum(log_odds, 0.0)))
        accepted = uniform < acceptance
        state = jax.tree.map(lambda new, old: jnp.where(accepted, new, old), proposal, state)
        return state, GibbsInfo(acceptance, accepted)

    return Sampler(init, step)
