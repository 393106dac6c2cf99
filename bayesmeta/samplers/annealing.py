"""Annealed importance sampling, forwards and backwards (Neal, 2001; Grosse et al., 2015).

A chain moves through prior · likelihood^t and sums Δt · log likelihood. From a prior draw the sum
has a mean of at most the log evidence, log ∫ prior · likelihood. From an exact posterior draw,
with t falling, its mean is at least that. Every move is Metropolis-corrected, so neither bound
assumes that the chain mixes: poor mixing only moves them apart.

`forward` and `sandwich` are for one dataset, and `jax.vmap` gives many. All are pure.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree

from bayesmeta.samplers.chain import PyTree

LEAPFROG_STEPS = 3
TARGET_ACCEPTANCE = 0.85
LARGEST_STEP = 0.6  # in standard deviations; three such steps give an independent draw


class Path(NamedTuple):
    """A prior, to draw from and to score, and a likelihood.

    The float leaves of a position are unconstrained, and move by Hamiltonian steps. Other leaves
    move only by `jump(key, position, data)`, which returns a proposal and the logarithm of
    q(position | proposal) / q(proposal | position).
    """

    draw: Callable[[Array, PyTree], PyTree]  # (key, data)
    log_prior: Callable[[PyTree, PyTree], Array]  # (position, data)
    log_likelihood: Callable[[PyTree, PyTree], Array]  # (position, data)
    jump: Callable[[Array, PyTree, PyTree], tuple[PyTree, Array]] | None = None


class Schedule(NamedTuple):
    temperatures: Array  # [rung], from 0 to 1
    step_sizes: Array  # [rung, coordinate]


class _Move(NamedTuple):
    position: PyTree
    log_likelihood: Array  # before the move
    gradient: Array  # of the tempered target, before the move
    acceptance: Array


def tune(key: Array, path: Path, data: PyTree, *, temperatures: int) -> Schedule:
    """Fit a schedule to a batch of datasets (64 are enough), stacked on the first axis of `data`.

    They must be other draws than those that the schedule is used on.
    """
    count = len(jax.tree.leaves(data)[0])
    start_key, move_key = jax.random.split(key)
    pairs = jax.vmap(jax.vmap(path.draw), (0, None))(jax.random.split(start_key, (2, count)), data)
    positions = jax.tree.map(lambda leaf: leaf[0], pairs)
    first = jax.tree.map(lambda leaf: leaf[0], positions)
    x, _ = _floats(first)

    scores = jax.vmap(jax.vmap(path.log_likelihood), (0, None))(pairs, data)  # [2, dataset]
    size = sum(leaf.size for leaf in jax.tree.leaves(first))
    ladder = _ladder(_typical(scores[0] - scores[1]) / size**0.5, temperatures).astype(x.dtype)

    def rung(carry: tuple, at: tuple[Array, Array]) -> tuple[tuple, Array]:
        positions, step, slope = carry
        key, t = at
        move = jax.vmap(lambda key, *rest: _move(key, path, t, step / slope, *rest))
        moved = move(jax.random.split(key, count), positions, data)
        step *= jnp.exp(moved.acceptance.mean() - TARGET_ACCEPTANCE).astype(x.dtype)
        step = jnp.minimum(step, LARGEST_STEP)
        # E[gradient²] is the mean curvature, so 1 / slope is each coordinate's own scale.
        seen = _typical(moved.gradient)
        slope = jnp.where(seen > 0, jnp.where(t == 0, seen, (slope + seen) / 2), slope)
        return (moved.position, step, slope), step / slope

    step = jnp.asarray(min(LARGEST_STEP, max(x.size, 1) ** -0.25), x.dtype)
    rungs = jax.random.split(move_key, temperatures + 1), ladder
    return Schedule(ladder, jax.lax.scan(rung, (positions, step, jnp.ones_like(x)), rungs)[1])


def forward(key: Array, path: Path, schedule: Schedule, data: PyTree) -> tuple[Array, PyTree]:
    """An estimate of the log evidence from below, and the chain's end, near the posterior."""
    start_key, move_key = jax.random.split(key)
    return _anneal(move_key, path, schedule, path.draw(start_key, data), data)


def sandwich(
    key: Array, path: Path, schedule: Schedule, posterior: PyTree, data: PyTree
) -> tuple[Array, Array]:
    """Estimates of the log evidence from below and, given an exact posterior draw, from above."""
    start_key, move_key = jax.random.split(key)
    schedules = jax.tree.map(lambda rows: jnp.stack([rows, _flip(rows)]), schedule)
    starts = jax.tree.map(lambda *two: jnp.stack(two), path.draw(start_key, data), posterior)
    up, down = jax.lax.map(  # one loop for both compiles in half the time
        lambda run: _anneal(run[0], path, run[1], run[2], data)[0],
        (jax.random.split(move_key), schedules, starts),
    )
    return up, -down


def _anneal(
    key: Array, path: Path, schedule: Schedule, position: PyTree, data: PyTree
) -> tuple[Array, PyTree]:
    def rung(carry: tuple[Array, PyTree], at: tuple) -> tuple[tuple[Array, PyTree], None]:
        total, position = carry
        key, rise, t, step_size = at
        moved = _move(key, path, t, step_size, position, data)
        return (total + (rise * moved.log_likelihood).astype(total.dtype), moved.position), None

    t, step_sizes = schedule
    rungs = jax.random.split(key, len(t) - 1), jnp.diff(t), t[1:], step_sizes[1:]
    return jax.lax.scan(rung, (jnp.zeros((), t.dtype), position), rungs)[0]


def _move(key: Array, path: Path, t: Array, step: Array, position: PyTree, data: PyTree) -> _Move:
    """One transition that keeps prior · likelihood^t."""

    def target(position: PyTree) -> tuple[Array, Array]:
        log_likelihood = path.log_likelihood(position, data)
        return path.log_prior(position, data) + t * log_likelihood, log_likelihood

    glide_key, jump_key, test_key = jax.random.split(key, 3)
    moved = _hamiltonian(glide_key, target, step, position)
    if path.jump is None:
        return moved
    proposal, log_ratio = path.jump(jump_key, moved.position, data)
    log_odds = target(proposal)[0] - target(moved.position)[0] + log_ratio
    taken = jnp.log(jax.random.uniform(test_key)) < log_odds
    position = jax.tree.map(lambda new, old: jnp.where(taken, new, old), proposal, moved.position)
    return moved._replace(position=position)


def _hamiltonian(key: Array, target: Callable, step: Array, position: PyTree) -> _Move:
    x, restore = _floats(position)
    if x.size == 0:
        return _Move(position, target(position)[1], x, jnp.ones((), x.dtype))
    momentum_key, uniform_key = jax.random.split(key)
    momentum = jax.random.normal(momentum_key, x.shape, x.dtype)
    jitter, test = jax.random.uniform(uniform_key, (2,), x.dtype)
    step = step * (0.5 + jitter)  # one size suits neither every dataset nor every period

    def leap(carry: tuple, weights: tuple) -> tuple[tuple, tuple]:
        (y, p, first), (kick, drift, is_first) = carry, weights
        scores, gradient = jax.value_and_grad(lambda y: target(restore(y)), has_aux=True)(y)
        p = p + kick * step * gradient
        return (y + drift * step * p, p, jnp.where(is_first, gradient, first)), scores

    # A loop with half kicks at its ends holds the target once, so it is compiled once.
    at = jnp.arange(LEAPFROG_STEPS + 1)
    kicks = jnp.where(at % LEAPFROG_STEPS == 0, 0.5, 1).astype(x.dtype)
    weights = kicks, (at < LEAPFROG_STEPS).astype(x.dtype), at == 0
    (y, p, gradient), (density, likelihood) = jax.lax.scan(leap, (x, momentum, x), weights)
    log_odds = density[-1] - density[0] + jnp.sum(momentum**2 - p**2) / 2
    acceptance = jnp.where(jnp.isnan(log_odds), 0, jnp.exp(jnp.minimum(log_odds, 0)))
    return _Move(restore(jnp.where(test < acceptance, y, x)), likelihood[0], gradient, acceptance)


def _floats(position: PyTree) -> tuple[Array, Callable[[Array], PyTree]]:
    """The float leaves as one vector, and the way back to a whole position."""
    leaves, tree = jax.tree.flatten(position)
    smooth = [jnp.issubdtype(jnp.result_type(leaf), jnp.floating) for leaf in leaves]
    x, unravel = ravel_pytree([leaf for leaf, kept in zip(leaves, smooth, strict=True) if kept])

    def restore(x: Array) -> PyTree:
        moved = iter(unravel(x))
        pairs = zip(leaves, smooth, strict=True)
        return jax.tree.unflatten(tree, [next(moved) if kept else leaf for leaf, kept in pairs])

    return (x if any(smooth) else jnp.zeros(0)), restore


def _ladder(sharpness: Array, temperatures: int) -> Array:
    """Temperatures at which a Gaussian's precision, 1 + sharpness · t, grows by equal factors."""
    rate = jnp.log1p(jnp.clip(sharpness, 1e-3, 1e15))
    return (jnp.expm1(jnp.linspace(0, rate, temperatures + 1)) / jnp.expm1(rate)).at[-1].set(1)


def _typical(values: Array) -> Array:
    """A root mean square over the first axis that a few wild or infinite values do not move."""
    sizes = jnp.where(jnp.isfinite(values), jnp.abs(values), jnp.nan)
    return jnp.nan_to_num(jnp.nanquantile(sizes, 0.68, axis=0))


def _flip(rows: Array) -> Array:
    return rows[::-1]
