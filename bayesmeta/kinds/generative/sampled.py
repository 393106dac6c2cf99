"""A generative problem as a Setting. Its programs are traced here, which finds most faults."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, ShapeDtypeStruct
from jax.tree_util import Partial

from bayesmeta.core.errors import InputError, blaming
from bayesmeta.core.limits import Limit
from bayesmeta.models.program import run
from bayesmeta.samplers.chain import PyTree
from bayesmeta.samplers.jaxprs import holds_numpy_array, trace_repeatable
from bayesmeta.samplers.precision import precision
from bayesmeta.simulation import cost
from bayesmeta.simulation.footprint import Footprint, footprint
from bayesmeta.simulation.formulas.value_types import ValueTypes
from bayesmeta.simulation.formulas.variables import Extent
from bayesmeta.simulation.learners.functions import FunctionLearner, read_function
from bayesmeta.simulation.learners.priors import Prior, read_prior
from bayesmeta.simulation.setting import AnyLearner, Learner, MeanLoss, Setting, widened
from bayesmeta.simulation.tallies import count_distinct

SAMPLE_SIZE = Limit(16_384, "numbers")
TRACING = (
    "JAX cannot trace it: use jnp and jax.lax in place of NumPy, `if` and `while` on its "
    "arguments, and keep shapes fixed"
)
_TRACER_ERRORS = (jax.errors.JAXTypeError, jax.errors.JAXIndexError)


class _Environments(NamedTuple):
    sample: PyTree  # the shapes of one
    distinct: int | None  # samples of a dataset, if they are few
    hold_numpy: bool  # whether their programs close over an array of NumPy


@precision()
def setting(problem: Any) -> Setting:
    """`problem` has the keys of a generative problem as attributes."""
    train, sample = problem.train.traced, problem.sample.traced
    test = train if problem.test == problem.train else problem.test.traced
    found = _read_environments(train, test, sample, problem.m)
    loss, limits = MeanLoss(problem.loss.traced, found.distinct), problem.loss_range
    # JAX cannot trace one NumPy array in two precisions, and a learner may share one with these.
    levels = [level for level in (problem.base, problem.meta) if level is not None]
    wide = found.hold_numpy or any(not _is_function(x) or x.learner.wide for x in levels)
    base, meta, loss_footprint = _read_learners(problem, found.sample, wide)
    if isinstance(base, Learner):
        base = replace(base, objective=loss)
    return Setting(
        n=problem.n,
        m=problem.m,
        train=train,
        test=test,
        sample=sample,
        sample_size=_size(found.sample),
        loss=loss,
        base=base,
        meta=meta,
        batch=(problem.meta and problem.meta.batch) or problem.n,
        inner_draws=(problem.meta and problem.meta.inner_draws) or 0,
        loss_range=limits and (float(limits[0]), float(limits[1])),
        loss_footprint=loss_footprint,
    )


@precision()
def loss_extent(problem: Any) -> Extent:
    return ValueTypes(setting(problem)).loss


def _is_function(keys: Any) -> bool:
    return callable(keys.learner)


def _read_learners(
    problem: Any, sample: PyTree, wide: bool
) -> tuple[AnyLearner, AnyLearner | None, Footprint]:
    data, meta, theta = _stacked(sample, problem.m), None, ShapeDtypeStruct((), float)
    if problem.meta is not None:
        meta, theta = _read_meta(problem.meta, _stacked(data, problem.n), wide)
    given = ""
    if isinstance(meta, FunctionLearner):
        given = f" (its theta, from meta.learner, has the shape {_shapes(theta)})"
    if _is_function(problem.base):
        with _calling("base.learner", given=given):
            base, w = read_function(problem.base.learner.traced, theta, data, wide=wide)
        given = f" (its hypothesis, from base.learner, has the shape {_shapes(w)})"
    else:
        prior, w = _prior("base", problem.base, theta, given)
        if problem.base.learner == "sgld":
            with _calling("base.learner", "its steps start at theta, which is not shaped like w: "):
                jax.eval_shape(Prior.coordinates, prior, theta)
        base = _learner(problem.base, prior, None)
        given = ""
    with _calling("loss", given=given):
        program, found = trace_repeatable(_scored, problem.loss.traced, w, sample)
        if not isinstance(found, ShapeDtypeStruct) or found.size != 1:
            cause = f"it must return one number for one sample, not the shape {_shapes(found)}"
            raise InputError(cause + given)
    if not wide and holds_numpy_array(program):
        return _read_learners(problem, sample, wide=True)
    if isinstance(base, FunctionLearner) and isinstance(meta, Learner) and not meta.finite:
        _require_gradient(base, meta, MeanLoss(problem.loss.traced), theta, data)
    return base, meta, footprint(program)


def _read_meta(keys: Any, datasets: PyTree, wide: bool) -> tuple[AnyLearner, PyTree]:
    if _is_function(keys):
        with _calling("meta.learner"):
            function = Partial(_without_context, keys.learner.traced)
            return read_function(function, None, datasets, wide=wide)
    prior, theta = _prior("meta", keys, None)
    return _learner(keys, prior, _start(keys, prior)), theta


def _without_context(function: Partial, key: Array, context: None, datasets: PyTree) -> PyTree:
    return function(key, datasets)


def _require_gradient(
    base: FunctionLearner, meta: Learner, loss: MeanLoss, theta: PyTree, data: PyTree
) -> None:
    """A built-in meta-learner follows the gradient of the base learner's training risk."""

    def risk(theta: PyTree, data: PyTree) -> Array:
        return loss.risk(base.draw(jax.random.key(0), theta, data).output, data)

    with _calling("base.learner", "meta.learner differentiates through it, and cannot: "):
        if meta.steps and not any(jnp.issubdtype(x, jnp.floating) for x in base.form.dtypes):
            raise TypeError("its output is discrete")
        jax.eval_shape(jax.grad(risk), theta, data)


@contextmanager
def _calling(key: str, context: str = "", given: str = "") -> Iterator[None]:
    """Whatever goes wrong in a user's function is a fault of its key. `context` goes before
    the cause, and `given` after it."""
    with blaming(key):
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            first_line = str(error).partition("\n")[0]
            if isinstance(error, _TRACER_ERRORS):
                raise InputError(f"{TRACING} ({first_line})") from error
            if isinstance(error, AssertionError) and not first_line:  # NumPyro's, for a lost key
                first_line = "to draw, use the key with jax.random, or return the distribution"
            raise InputError(f"{context}{type(error).__name__}: {first_line}{given}") from error


def _output(program: Partial, *arguments: PyTree) -> object:
    return run(program, *arguments).output


def _size(tree: PyTree) -> int:
    return sum(leaf.size for leaf in jax.tree.leaves(tree))


def _shapes(tree: PyTree) -> PyTree:
    return jax.tree.map(lambda leaf: leaf.shape, tree)


def _stacked(tree: PyTree, count: int) -> PyTree:
    return jax.tree.map(lambda leaf: ShapeDtypeStruct((count, *leaf.shape), leaf.dtype), tree)


def _read_environments(train: Partial, test: Partial, sample: Partial, m: int) -> _Environments:
    samples, programs, counts = [], [], []
    environments = {"train": train} if test is train else {"train": train, "test": test}
    for key, environment in environments.items():
        with _calling(key):
            drawing_task, task = trace_repeatable(_output, environment)
            if not _size(task):
                raise InputError("the program returns nothing; it must return one task")
        with _calling("sample", f"on a task of {key}, "):
            drawing_sample, one = trace_repeatable(_output, sample, task)
            if not _size(one):
                raise InputError("the program returns nothing; it must return one sample")
            SAMPLE_SIZE.require(_size(one), "it returns")
            counts.append(count_distinct(sample, task, m))
        samples.append(one)
        programs += [drawing_task, drawing_sample]
    trained, tested = _shapes(samples[0]), _shapes(samples[-1])
    if trained != tested:
        raise InputError(f"test: its samples have the shape {tested}, those of train {trained}")
    distinct = None if None in counts else max(counts)
    return _Environments(samples[0], distinct, any(map(holds_numpy_array, programs)))


def _scored(loss: Partial, w: PyTree, sample: PyTree) -> object:
    return _output(loss, widened(w), sample)


def _prior(level: str, keys: Any, context: PyTree, given: str = "") -> tuple[Prior, PyTree]:
    with _calling(f"{level}.prior", given=given):
        prior, value = read_prior(keys.prior.traced, context)
        if keys.learner == "gibbs":
            cure = f'set {level}.learner to "sgld", or to a function'
            cost.COORDINATES.require(prior.layout.size, "it draws", cure=cure)
        elif not prior.layout.real:
            raise InputError(
                "Langevin steps would leave its support, which is not all the reals; transform "
                f'the value where it is used, or set {level}.learner = "gibbs"'
            )
    return prior, value


def _start(keys: Any, prior: Prior) -> np.ndarray | None:
    if keys.learner != "sgld":
        return None
    with _calling("meta.start", "it is not shaped like a draw of meta.prior: "):
        start = keys.start()
        if len(prior.layout.names) == 1 and isinstance(start, list | tuple):
            start = np.asarray(start)
        return np.asarray(prior.coordinates(start))


def _learner(keys: Any, prior: Prior, start: np.ndarray | None) -> Learner:
    """It has no objective yet."""
    step_size = None if keys.step_size is None else float(keys.step_size)
    return Learner(prior, None, float(keys.beta), step_size, start, keys.steps)
