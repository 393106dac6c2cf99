"""What a sampler is, and the loop that runs one."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
from jax import Array

PyTree = Any


class Sampler(NamedTuple):
    """`init(position, data) -> state` and `step(key, state, data) -> (state, info)`.

    Data is an argument, so one compilation serves every dataset. A state has a `position`.
    """

    init: Callable[[PyTree, PyTree], Any]
    step: Callable[[Array, Any, PyTree], tuple[Any, Any]]


def advance(key: Array, sampler: Sampler, state: Any, data: PyTree, steps: int) -> Any:
    """The state after `steps` steps, of which nothing else is kept."""

    def step(state: Any, key: Array) -> tuple[Any, None]:
        return sampler.step(key, state, data)[0], None

    return jax.lax.scan(step, state, jax.random.split(key, steps))[0]


def sample(
    key: Array,
    sampler: Sampler,
    position: PyTree,
    data: PyTree = None,
    *,
    draws: int,
    warmup: int = 0,
) -> tuple[PyTree, Any]:
    """Run one chain, and return its positions and each step's info. `jax.vmap` gives many."""
    sampler = Sampler(*sampler)

    def step(state: Any, key: Array) -> tuple[Any, tuple[PyTree, Any]]:
        state, info = sampler.step(key, state, data)
        return state, (state.position, info)

    warmup_key, draw_key = jax.random.split(key)
    state = advance(warmup_key, sampler, sampler.init(position, data), data, warmup)
    return jax.lax.scan(step, state, jax.random.split(draw_key, draws))[1]
