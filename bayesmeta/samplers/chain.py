"""What a sampler is, and the loop that runs one."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from jax.core import Tracer

from bayesmeta.core.errors import InputError
from bayesmeta.core.sampling import require_integer

PyTree = Any
MAX_STEPS = 2**31 - 1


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
    """Run one chain, and return its positions and each step's info. `jax.vmap` gives many.

    Both have a first axis of length `draws`. A chain that diverges is an InputError, except
    under `jit` or `vmap`, where its values are not known and it is returned as it is.
    """
    if not (isinstance(sampler, tuple) and len(sampler) == 2 and all(map(callable, sampler))):
        raise InputError(f"sampler: expected the pair of functions (init, step), got {sampler!r}")
    require_integer("draws", draws, 1, MAX_STEPS)
    require_integer("warmup", warmup, 0, MAX_STEPS)
    try:
        warmup_key, draw_key = jax.random.split(key)
    except (TypeError, ValueError) as error:
        raise InputError(f"key: expected one key, such as jax.random.key(0): {error}") from None
    sampler = Sampler(*sampler)

    def step(state: Any, key: Array) -> tuple[Any, tuple[PyTree, Any]]:
        state, info = sampler.step(key, state, data)
        return state, (state.position, info)

    state = sampler.init(position, data)
    if warmup:
        state = advance(warmup_key, sampler, state, data, warmup)
    positions, info = jax.lax.scan(step, state, jax.random.split(draw_key, draws))[1]
    _require_finite(positions)
    return positions, info


def _require_finite(positions: PyTree) -> None:
    for leaf in jax.tree.leaves(positions):
        if not isinstance(leaf, Tracer) and not np.isfinite(leaf).all():
            raise InputError(
                "the chain diverged to NaN or infinity; try a smaller step_size, and check that "
                "the gradient is finite"
            )
