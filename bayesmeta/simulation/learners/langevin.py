"""Langevin learners on many datasets, and a bound on the density of their last point.

For any backward kernels b, E log p(x_T) ≤ E[log p(x_1:T) − Σ log b_t(x_t | x_t+1)], all given the
data. Each b_t here is a Gaussian regression, fitted on pilot runs. No mixing is assumed.
"""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayesmeta.core.arrays import Floats, Integers
from bayesmeta.core.errors import InputError
from bayesmeta.samplers.chain import PyTree
from bayesmeta.samplers.chunks import row_keys, take
from bayesmeta.samplers.jitting import QUICK, jit
from bayesmeta.samplers.langevin import sgld
from bayesmeta.samplers.precision import require_resolved
from bayesmeta.simulation.learners.pieces import InPieces
from bayesmeta.simulation.learners.protocol import Case, Cases, Runs
from bayesmeta.simulation.setting import Learner

# How much longer than its first move a chain's last may be: in a typical run, and in any.
USUAL_GROWTH, MOST_GROWTH = 20, 1e6
SPAN = 1.12  # steps share a backward kernel if their numbers are within this factor


class LangevinPath(NamedTuple):
    points: Array  # [step + 1, coordinate]
    gradients: Array  # [step, coordinate], of the log target
    log_ratio: Array  # the divergence of the whole path from that at beta = 0
    predictors: (
        Array  # [step, coordinate, predictor]: functions of the data that predict the gradients
    )


def descend(key: Array, learner: Learner, context: PyTree, data: PyTree) -> LangevinPath:
    """Take the learner's steps on log prior − beta · risk."""
    prior, objective = learner.prior, learner.objective
    data = objective.condensed(data)
    assert learner.step_size is not None
    stepper = sgld(lambda key, x, gradient: gradient, step_size=learner.step_size)

    def pull(x: Array, seen: PyTree) -> Array:
        return -learner.beta * jax.grad(learner.risk)(x, context, seen)

    def step(
        carry: tuple[Array, PyTree], key: Array
    ) -> tuple[tuple[Array, PyTree], tuple[Array, Array, Array, Array | None]]:
        (x, data), (visit_key, noise_key) = carry, jax.random.split(key)
        seen, data, tasks = objective.visit(visit_key, prior.value(x, context), data)
        force = pull(x, seen)
        gradient = jax.grad(prior.log_density)(x, context) + force
        moved = stepper.step(noise_key, stepper.init(x, None), gradient)[0].position
        return (moved, data), (moved, gradient, force @ force, tasks)

    start = prior.coordinates(context) if learner.start is None else jnp.asarray(learner.start)
    keys = jax.random.split(key, learner.steps or 0)
    points, gradients, forces, tasks = jax.lax.scan(step, (start, data), keys)[1]
    if tasks is None:
        predictors = jnp.broadcast_to(gradients[0][:, None], (*gradients.shape, 1))
    else:
        each = jax.vmap(lambda task: pull(start, take(task, None)))(data)  # [task, coordinate]
        now = each[tasks].mean(axis=1)
        last = jnp.concatenate([jnp.zeros_like(now[:1]), now[:-1]])
        predictors = jnp.stack(
            jnp.broadcast_arrays(each.mean(axis=0), now, last, last.cumsum(0)), -1
        )
    points = jnp.concatenate([start[None], points])
    return LangevinPath(points, gradients, forces.sum() * learner.step_size / 4, predictors)


def last_point(key: Array, learner: Learner, context: PyTree, data: PyTree) -> Array:
    return descend(key, learner, context, data).points[-1]


@jit(QUICK)
def _last_points(key: Array, rows: Array, learner: Learner, cases: PyTree) -> Array:
    return jax.vmap(lambda key, case: last_point(key, learner, *case))(row_keys(key, rows), cases)


@jit(QUICK)
def _descend(key: Array, rows: Array, learner: Learner, cases: PyTree) -> LangevinPath:
    return jax.vmap(lambda key, case: descend(key, learner, *case))(row_keys(key, rows), cases)


class _Course(NamedTuple):
    """What tells whether each of some runs has gone wrong."""

    last: Array  # [run, coordinate]
    starts_well: Array  # whether its first gradient is finite
    growth: Array  # how much longer than its first move its last is


def _course(runs: LangevinPath, learner: Learner) -> _Course:
    """Of paths in NumPy or in JAX."""
    x, xp = runs.points, runs.points.__array_namespace__()
    first, last = (xp.linalg.norm(x[:, i] - x[:, i - 1], axis=-1) for i in (1, -1))
    assert learner.step_size is not None
    growth = last / xp.maximum(first, (2 * learner.step_size * learner.size) ** 0.5)
    return _Course(x[:, -1], xp.isfinite(runs.gradients[:, 0]).all(axis=-1), growth)


def _require_steady(course: _Course, learner: Learner, name: str) -> None:
    """Refuse a step size at which a group of runs diverges."""
    last, starts_well, growth = course
    if not starts_well.all():
        raise InputError(
            f"{name}: the gradient at the start is NaN or infinite; the prior's density and the "
            "loss must be differentiable there"
        )
    if not (np.median(growth) <= USUAL_GROWTH and growth.max() <= MOST_GROWTH):
        end = "grow without bound" if np.isfinite(growth).all() else "became NaN or infinite"
        raise _divergence(name, learner, end)
    require_resolved(name, np.asarray(last), (2 * (learner.step_size or 0.0)) ** 0.5)


def run_descents(
    key: Array, rows: Integers, learner: Learner, cases: PyTree, name: str
) -> LangevinPath:
    """One run for each of a group of cases, in NumPy. Refuses a step size that diverges."""
    runs = jax.tree.map(lambda x: np.asarray(x, float), _descend(key, rows, learner, cases))
    with np.errstate(all="ignore"):
        course = _course(runs, learner)
    _require_steady(course, learner, name)
    return runs


def _divergence(name: str, learner: Learner, end: str) -> InputError:
    return InputError(
        f"{name}.step_size: the Langevin steps diverge at {learner.step_size:g}: they {end}; "
        f"try a smaller {name}.step_size"
    )


def _terms(runs: LangevinPath, learner: Learner) -> list[Array]:
    """What b_t reads, and last what it predicts, x_t − x_t+1. Each broadcasts to the axes
    [run, step, coordinate]. The paths are in NumPy or in JAX."""
    x, xp = runs.points, runs.points.__array_namespace__()
    later = xp.zeros_like(x[:, 2:])
    # A gradient that remembers the path would tell b_t the answer.
    if not learner.objective.remembers:
        later = xp.concatenate([runs.gradients[:, 2:], later[:, :1]], axis=1)
    predictors = xp.moveaxis(runs.predictors[:, 1:], -1, 0)
    return [xp.ones_like(later), x[:, 2:], x[:, :1], later, *predictors, x[:, 1:-1] - x[:, 2:]]


def _design(runs: LangevinPath, learner: Learner) -> Floats:
    """[step, coordinate, run, term]"""
    terms = np.broadcast_arrays(*_terms(runs, learner))
    return np.stack([term.transpose(1, 2, 0) for term in terms], axis=-1)


@jit(QUICK)
def _scored(
    runs: LangevinPath, learner: Learner, weights: Floats, variance: Floats
) -> tuple[_Course, Array]:
    """The bound on each run's density. It is computed on the device, so the paths stay there."""
    h = jnp.asarray(learner.step_size)
    noise = jnp.diff(runs.points, axis=1) - h * runs.gradients
    forward = -(noise**2 / (2 * h) + jnp.log(4 * jnp.pi * h)).sum(axis=(1, 2)) / 2
    misses = sum(term * weights[..., i] for i, term in enumerate(_terms(runs, learner)))
    squares = jnp.sum(misses**2 / variance, axis=(1, 2))
    return _course(runs, learner), forward + (squares + jnp.log(2 * np.pi * variance).sum()) / 2


def _regress(gram: Floats, count: Integers) -> tuple[Floats, Floats]:
    """From sums of products: weights that give the residual, and its variance on a new draw."""
    sizes = np.sqrt(np.einsum("...ii->...i", gram)[..., :-1, None]) + 1e-150
    inverse = np.linalg.pinv(gram[..., :-1, :-1] / sizes / sizes.mT, rtol=1e-10, hermitian=True)
    slopes = (inverse @ (gram[..., :-1, -1:] / sizes) / sizes)[..., 0]
    weights = np.concatenate([-slopes, np.ones_like(slopes[..., :1])], axis=-1)
    terms = gram.shape[-1]
    variance = np.einsum("...i,...ij,...j->...", weights, gram, weights) / count
    variance = np.maximum(variance, 1e-300) * (count + terms) / (count - terms)
    return weights, variance


@dataclass(frozen=True)
class LangevinDraws(InPieces):
    """A Langevin learner with too many coordinates for its paths to be kept."""

    learner: Learner
    width: int
    name: str
    choices = None
    mixing = None

    def piece(self, key: Array, rows: Integers, cases: Case, ends: int) -> Runs:
        x = np.asarray(_last_points(key, rows, self.learner, cases))
        if not np.isfinite(x).all():
            raise _divergence(self.name, self.learner, "became NaN or infinite")
        return Runs(x)

    def draw(self, key: Array, context: PyTree, data: PyTree) -> Array:
        return last_point(key, self.learner, context, data)


@dataclass(frozen=True)
class Langevin(LangevinDraws):
    """A Langevin learner, with its fitted backward kernels."""

    weights: Floats  # [step, coordinate, term]
    variance: Floats  # [step, coordinate]
    group: int  # runs that are tested for divergence together

    def piece(self, key: Array, rows: Integers, cases: Case, ends: int) -> Runs:
        runs = _descend(key, rows, self.learner, cases)
        course, density = jax.device_get(_scored(runs, self.learner, self.weights, self.variance))
        for start in range(0, len(rows), self.group):
            _require_steady(take(course, slice(start, start + self.group)), self.learner, self.name)
        return Runs(course.last, density, np.asarray(runs.log_ratio, float))


def prepare(
    key: Array, learner: Learner, cases: Cases, group: int, width: int, name: str, count: int
) -> Langevin:
    """Fit the backward kernels on `count` pilot cases, for each coordinate or for all at once."""
    pieces = np.arange(-(-count // group) * group, dtype=np.int32).reshape(-1, group)
    designs = (_design(run_descents(key, r, learner, cases(r), name), learner) for r in pieces)
    gram = np.asarray(sum(design.mT @ design for design in designs))
    # Every fitted number loosens the bound, so late steps, whose kernels differ little, share one.
    ages = np.floor(np.log(np.arange(1, len(gram) + 1)) / np.log(SPAN))
    ages[-1:] = np.inf  # the last step has no later gradient
    _, starts, span_of, lengths = np.unique(
        ages, return_index=True, return_inverse=True, return_counts=True
    )
    gram, counts = np.add.reduceat(gram, starts), pieces.size * lengths[:, None]
    separate = _regress(gram, counts)
    pooled = _regress(gram.sum(axis=1, keepdims=True), counts * learner.size)
    pool = np.log(pooled[1]) <= np.log(separate[1]).mean(axis=1, keepdims=True)  # [span, 1]
    weights = np.where(pool[..., None], pooled[0], separate[0])
    variance = np.where(pool, pooled[1], separate[1])
    return Langevin(learner, width, name, weights[span_of], variance[span_of], group)
