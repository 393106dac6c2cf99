"""Gradient ascent on a claim's ratio, through the exact engine, from many starts at once."""

import math
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from bayesmeta.arithmetic.floats import Array, support
from bayesmeta.arithmetic.tracers import TRACERS
from bayesmeta.checking.search.objective import Excess
from bayesmeta.core.problem import Problem, lookup
from bayesmeta.kinds.kind import Tunable
from bayesmeta.kinds.numbers import Numbers
from bayesmeta.samplers.jitting import QUICK, compiler_options

STEPS, RATE = 300, 0.3
LIMIT = 12.0  # on every logit


class _Climbers(NamedTuple):
    """[start, ...]"""

    logits: jax.Array
    state: optax.OptState
    best: jax.Array  # the greatest height so far
    where: jax.Array  # and its logits


def decoder(
    template: Problem, tunables: Sequence[Tunable]
) -> tuple[int, Callable[..., dict[str, Array]]]:
    """The length of a vector of logits, and the function from one to the template's numbers."""
    shapes = [Numbers(template).array(tunable.key).shape for tunable in tunables]
    ends = np.cumsum([math.prod(shape) for shape in shapes]).tolist()

    def numbers(logits: Array, xp: ModuleType = jnp) -> dict[str, Array]:
        result = {}
        for tunable, shape, end in zip(tunables, shapes, ends, strict=True):
            weight = xp.exp(logits[end - math.prod(shape) : end].reshape(shape))
            if tunable.form == "box":
                weight = tunable.top * weight / (1 + weight)
            elif tunable.form != "positive":  # zeros stay, since supports come from the template
                weight = weight * support(lookup(template, tunable.key))
                weight = weight / weight.sum(-1 if tunable.form == "rows" else None, keepdims=True)
            result[tunable.key] = weight
        return result

    return ends[-1], numbers


def _logits_of(problem: Problem, tunables: Sequence[Tunable]) -> Array:
    """Those that `decoder` takes to the problem's own numbers."""
    parts = []
    for tunable in tunables:
        values = Numbers(problem).array(tunable.key)
        if tunable.form == "box":
            values = values / np.maximum(tunable.top - values, 1e-9)
        parts.append(np.log(np.maximum(values, 1e-9)).ravel())
    return np.clip(np.concatenate(parts), -LIMIT / 2, LIMIT / 2)


def climb(
    excess: Excess, tunables: Sequence[Tunable], seed: int, *, starts: int, nearby: bool
) -> list[tuple[float, Mapping[str, np.ndarray]]]:
    """The highest excess that each start reached, with its numbers: the best few.

    The whole climb is one compiled loop, on JAX's default device. With `nearby`, half of the
    starts lie around the problem's own numbers.
    """
    template = excess.problem
    length, numbers = decoder(template, tunables)
    adam = optax.adam(optax.cosine_decay_schedule(RATE, STEPS, alpha=0.1))

    def height(logits: Array) -> jax.Array:
        return jnp.arcsinh(excess.at(Numbers(template, TRACERS, numbers(logits))))

    def step(_: int, climbers: _Climbers) -> _Climbers:
        heights, slopes = jax.vmap(jax.value_and_grad(height))(climbers.logits)
        moves, state = adam.update(-jnp.nan_to_num(slopes, posinf=0, neginf=0), climbers.state)
        higher = heights > climbers.best
        return _Climbers(
            jnp.clip(jnp.add(climbers.logits, jnp.asarray(moves)), -LIMIT, LIMIT),
            state,
            jnp.where(higher, heights, climbers.best),
            jnp.where(higher[:, None], climbers.logits, climbers.where),
        )

    @jax.jit
    def run(logits: jax.Array) -> _Climbers:
        first = _Climbers(logits, adam.init(logits), jnp.full(starts, -jnp.inf), logits)
        return jax.lax.fori_loop(0, STEPS, step, first)

    spreads = np.resize([1.0, 1.0, 2.0, 3.0], (starts, 1))
    logits = spreads * np.random.default_rng(seed).standard_normal((starts, length))
    if nearby:
        logits[: starts // 2] = _logits_of(template, tunables) + logits[: starts // 2] / 4
    with jax.enable_x64(True):
        reached = run.lower(logits).compile(compiler_options(QUICK))(logits)
        best, where = np.asarray(reached.best), np.asarray(reached.where)
    return [(float(best[i]), numbers(where[i], np)) for i in np.argsort(-best, kind="stable")[:4]]
