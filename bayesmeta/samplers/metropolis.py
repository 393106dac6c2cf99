"""The Gibbs learner, drawn by Metropolis-adjusted Langevin steps."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree

from bayesmeta.samplers.chain import PyTree, Sampler

Score = Callable[[PyTree, PyTree], Array]


class GibbsState(NamedTuple):
    position: PyTree
    log_density: Array
    gradient: Array  # flat


class GibbsInfo(NamedTuple):
    acceptance: Array  # the probability with which the proposal was taken
    accepted: Array


def gibbs(risk: Score, log_prior: Score, *, beta: Any, step_size: Any) -> Sampler:
    """Draw w ∝ prior(w) · exp(-beta · risk(w)); both functions take (position, data).

    A proposal is x + h·∇ log target + √(2h)·ε, and the Metropolis-Hastings test removes the bias
    of that step (Roberts and Tweedie, 1996). A proposal whose density is NaN is refused.
    """

    def init(position: PyTree, data: PyTree) -> GibbsState:
        value, gradient = jax.value_and_grad(lambda w: log_prior(w, data) - beta * risk(w, data))(
            position
        )
        return GibbsState(position, value, ravel_pytree(gradient)[0])

    def step(key: Array, state: GibbsState, data: PyTree) -> tuple[GibbsState, GibbsInfo]:
        noise_key, test_key = jax.random.split(key)
        x, unravel = ravel_pytree(state.position)
        noise = jax.random.normal(noise_key, x.shape, x.dtype)
        scale = jnp.sqrt(2 * step_size)
        proposal = init(unravel(x + step_size * state.gradient + scale * noise), data)
        back = noise + scale / 2 * (state.gradient + proposal.gradient)  # minus the reverse noise
        log_odds = proposal.log_density - state.log_density + (noise @ noise - back @ back) / 2
        acceptance = jnp.where(jnp.isnan(log_odds), 0.0, jnp.exp(jnp.minimum(log_odds, 0.0)))
        accepted = jax.random.uniform(test_key, dtype=acceptance.dtype) < acceptance
        state = jax.tree.map(lambda new, old: jnp.where(accepted, new, old), proposal, state)
        return state, GibbsInfo(acceptance, accepted)

    return Sampler(init, step)
