"""Stochastic gradient Langevin dynamics."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree

from bayesmeta.samplers.arguments import as_position, require_function, require_like, require_size
from bayesmeta.samplers.chain import PyTree, Sampler

Gradient = Callable[[Array, PyTree, PyTree], PyTree]

# The noise uses the counters 0, 1, ... of a step's key, and the gradient's key the last one. In
# few dimensions a `split` costs a third of a step, even if the gradient draws nothing.
_GRADIENT_STREAM = 2**32 - 1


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
    require_function("gradient", gradient, "key, position, data")
    require_size("step_size", step_size, zero=noise is not None)
    if noise is not None:
        require_size("noise", noise, zero=True)
    scale = (2 * step_size) ** 0.5 if noise is None else noise

    def init(position: PyTree, data: PyTree) -> LangevinState:
        return LangevinState(as_position(position))

    def step(key: Array, state: LangevinState, data: PyTree) -> tuple[LangevinState, LangevinInfo]:
        slope = gradient(jax.random.fold_in(key, _GRADIENT_STREAM), state.position, data)
        require_like(slope, state.position)
        (x, unravel), (g, _) = ravel_pytree(state.position), ravel_pytree(slope)
        moved = x + step_size * g + scale * jax.random.normal(key, x.shape, x.dtype)
        return LangevinState(unravel(moved.astype(x.dtype))), LangevinInfo(jnp.linalg.norm(g))

    return Sampler(init, step)
