"""Stochastic gradient Langevin dynamics."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree

from bayesmeta.samplers.chain import PyTree, Sampler

Gradient = Callable[[Array, PyTree, PyTree], PyTree]


class LangevinState(NamedTuple):
    position: PyTree


class LangevinInfo(NamedTuple):
    gradient_norm: Array


def sgld(gradient: Gradient, *, step_size: Any, noise: Any = None) -> Sampler:
    """Stochastic gradient Langevin dynamics (Welling and Teh, 2011).

    A step is x + h·g + noise·ε, with ε standard normal and g = gradient(key, x, data) an estimate
    of ∇ log target. The default noise, √(2h), aims at the target, with a bias: on N(0, 1) the
    variance is 1 / (1 - h/2).
    """
    scale = (2 * step_size) ** 0.5 if noise is None else noise

    def init(position: PyTree, data: PyTree) -> LangevinState:
        return LangevinState(position)

    def step(key: Array, state: LangevinState, data: PyTree) -> tuple[LangevinState, LangevinInfo]:
        gradient_key, noise_key = jax.random.split(key)
        x, unravel = ravel_pytree(state.position)
        g, _ = ravel_pytree(gradient(gradient_key, state.position, data))
        moved = x + step_size * g + scale * jax.random.normal(noise_key, x.shape, x.dtype)
        return LangevinState(unravel(moved)), LangevinInfo(gradient_norm=jnp.linalg.norm(g))

    return Sampler(init, step)
