"""The keys of a generative problem."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.tree_util import Partial

from bayesmeta.core.errors import InputError
from bayesmeta.core.keys import Keys
from bayesmeta.core.numbers import describe, exact
from bayesmeta.kinds.generative.sampled import setting
from bayesmeta.simulation import cost
from bayesmeta.simulation.learners.priors import is_law

MAX_TASKS, MAX_SAMPLES, MAX_STEPS, MAX_INNER_DRAWS = 10_000, 100_000, 100_000, 65_536
MAX_BETA = 10**12
INNER_DRAWS = 256
LEARNERS = ("gibbs", "sgld")


@dataclass(frozen=True, repr=False)
class Program:
    """A user's function or distributions, as a key of a problem.

    JAX compiles `traced` once. It is new at each `load`, which may follow a change to a global that
    the function reads. A Partial is taken as it is, and shares compilations with its like.
    """

    source: Any = field(hash=False)
    traced: Partial = field(compare=False)
    # Whether its author works in float64.
    wide: bool = field(default_factory=lambda: jax.dtypes.canonicalize_dtype(float) == np.float64)

    def __call__(self, *arguments: object) -> object:
        return self.traced(*arguments)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and _same(self.source, other.source)

    def __hash__(self) -> int:
        return 0

    @property
    def __name__(self) -> str:
        return repr(self)

    def __repr__(self) -> str:
        if isinstance(self.source, Partial):
            return f"{_name(self.source.func)}({', '.join(map(repr, self.source.args))})"
        return _name(self.source)


def read(keys: Keys) -> None:
    keys.allow("n", "m", "train", "test", "sample", "loss", "loss_range", "sigma", "base", "meta")
    n = keys.integer("n", high=MAX_TASKS)
    keys.integer("m", high=MAX_SAMPLES)
    environment = _function("a NumPyro program that takes no arguments and returns one task")
    keys.take("test", environment, default=keys.take("train", environment))
    keys.take("sample", _function("a NumPyro program that takes a task and returns one sample"))
    keys.take("loss", _function("a function of a hypothesis and a sample"))
    limits = keys.array("loss_range", end=2, default=None)
    if limits and limits[0] > limits[1]:
        raise keys.error("loss_range", "expected [lowest, highest], but the first is larger")
    keys.number("sigma", low=0, default=None)
    base = keys.section("base")
    base.allow("learner", "prior", "beta", "steps", "step_size")
    if callable(base.raw("learner")):
        _own_learner(base, "key, theta, data")
    else:
        _learner(base, lambda make: lambda theta: make(theta))
    if meta := keys.section("meta", default=None):
        _read_meta(meta, n)
    cost.count_draws(setting(keys.values()), cost.MIN_DRAWS)


def _read_meta(meta: Keys, n: int) -> None:
    meta.allow("learner", "prior", "beta", "start", "steps", "step_size", "batch", "inner_draws")
    if callable(meta.raw("learner")):
        _own_learner(meta, "key, datasets")
        return
    if _learner(meta, lambda make: lambda context: make()) == "sgld":
        meta.take("start", _start, default=_start(0))
    if meta.integer("batch", high=MAX_TASKS, default=n) > n:
        raise meta.error("batch", f"a step cannot use more tasks than n = {n}")
    meta.integer("inner_draws", high=MAX_INNER_DRAWS, default=INNER_DRAWS)


def _own_learner(keys: Keys, arguments: str) -> None:
    keys.take("learner", _function(f'"gibbs", "sgld" or a function of ({arguments})'))
    if extra := [name for name in keys.values() if name != "learner" and name in keys]:
        raise keys.error(extra[0], "a learner that is a function has no such key; remove it")


def _learner(keys: Keys, with_context: Callable[[Any], Callable[[Any], Any]]) -> str:
    def prior(value: Any) -> Program:
        if isinstance(value, Program):
            return value
        if callable(value) and not is_law(value):
            return Program(
                value, value if isinstance(value, Partial) else Partial(with_context(value))
            )
        leaves = jax.tree.leaves(value, is_leaf=is_law)
        if not (leaves and all(map(is_law, leaves))):
            raise InputError(
                "expected a NumPyro distribution, a pytree of them, or a function that gives one, "
                f"got {describe(value)}"
            )
        return Program(value, Partial(lambda context: value))

    learner = keys.choice("learner", LEARNERS, default="gibbs")
    keys.take("prior", prior)
    keys.number("beta", low=0, high=MAX_BETA)
    if learner == "sgld":
        keys.integer("steps", high=MAX_STEPS)
        keys.number("step_size", above=0)
    elif extra := [name for name in ("start", "steps", "step_size", "batch") if name in keys]:
        raise keys.error(extra[0], 'a Gibbs learner has no such key; set learner = "sgld"')
    return learner


def _function(expected: str) -> Callable[[Any], Program]:
    def convert(value: Any) -> Program:
        if isinstance(value, Program):
            return value
        if not callable(value) or is_law(value):
            raise InputError(
                f"expected {expected}, got {describe(value)}. A generative problem is written in "
                "Python: a TOML file never runs code"
            )
        traced = value if isinstance(value, Partial) else Partial(lambda *given: value(*given))
        return Program(value, traced)

    return convert


def _start(value: Any) -> Program:
    """A number, or a pytree of arrays, as a program that returns it."""
    if isinstance(value, Program):
        return value

    def numbers(leaf: Any) -> np.ndarray:
        array = np.asarray(leaf if hasattr(leaf, "shape") else exact(leaf), dtype=float)
        if not np.isfinite(array).all():
            raise InputError("every number must be finite")
        return array

    start = jax.tree.map(numbers, value)
    return Program(start, Partial(lambda: start))


def _name(source: Any) -> str:
    if isinstance(source, partial):
        return _name(source.func)
    named = jax.tree.map(lambda x: _law_name(x) if is_law(x) else x, source, is_leaf=is_law)
    return getattr(source, "__name__", None) or str(named)


def _law_name(law: Any) -> str:
    """With its parameters, if they are single numbers."""
    given = [vars(law).get(name) for name in law.arg_constraints]
    is_brief = given and all(x is not None and np.ndim(x) == 0 for x in given)
    return type(law).__name__ + (f"({', '.join(map(str, given))})" if is_brief else "")


def _same(first: Any, second: Any) -> bool:
    """Whether two pytrees, such as distributions or Partials, have one form and equal leaves."""
    (ours, form), (theirs, other_form) = jax.tree.flatten(first), jax.tree.flatten(second)
    return first is second or (form == other_form and all(map(np.array_equal, ours, theirs)))
