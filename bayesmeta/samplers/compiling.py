"""Compiled programs that are shared by functions which differ only in the arrays that they hold.

`jax.jit` knows a function by its identity, and bakes in the arrays that it closes over. So a model
with another design, or a proposal with another fit, would compile anew. Here each function is
traced, its arrays become arguments, and the program is known by its steps. A function that reads
a global which has changed gives other steps or other arrays, and never a stale result.
"""

import functools
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from jax.core import eval_jaxpr
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal, Var

from bayesmeta.samplers.jaxprs import contents
from bayesmeta.samplers.jitting import QUICK, ROUGH, compiler_options

KEPT_PROGRAMS = 64
# Rules for derivatives are new functions in each trace. No traced program is differentiated again.
_DERIVATIVE_RULES = {"jvp_jaxpr_fun", "fwd_jaxpr_thunk", "bwd", "out_trees"}


@dataclass(frozen=True)
class _Program:
    steps: Hashable
    jaxpr: Jaxpr = field(compare=False)


def compiled(function: Callable[..., Any], level: int = QUICK) -> Callable[..., Any]:
    """As `jax.jit`, for a function of positional pytrees that is not called under a transform.

    `level` is how hard XLA optimises it, unless the user has asked JAX for the least.
    """
    level = ROUGH if jax.config.read("jax_disable_most_optimizations") else level
    traced = {}

    def call(*arguments: object) -> object:
        leaves, structure = jax.tree.flatten(arguments)
        signature = structure, *map(jax.typeof, leaves)
        if signature not in traced:
            closed, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
            program = _Program(_steps(closed.jaxpr, {}), closed.jaxpr)
            arrays = jax.device_put(list(closed.consts))
            traced[signature] = _executable(program, level), arrays, jax.tree.structure(shapes)
        executable, arrays, results = traced[signature]
        return results.unflatten(executable(arrays, *leaves))

    return call


@functools.lru_cache(KEPT_PROGRAMS)
def _executable(program: _Program, level: int) -> Callable:
    def shared_program(arrays: list[jax.Array], *leaves: jax.Array) -> list[jax.Array]:
        return eval_jaxpr(program.jaxpr, arrays, *leaves)

    return jax.jit(shared_program, compiler_options=compiler_options(level))


def _steps(jaxpr: Jaxpr, seen: dict[int, Hashable]) -> Hashable:
    """Equal for two programs only if they compute the same from the same inputs."""
    if id(jaxpr) in seen:
        return seen[id(jaxpr)]
    numbers: dict[Var, int] = {}

    def declare(variables: list[Var]) -> Hashable:
        for var in variables:
            numbers[var] = len(numbers)
        return tuple(var.aval for var in variables)

    def read(operands: list[Var | Literal]) -> Hashable:
        return tuple(
            (x.aval, contents(x.val)) if isinstance(x, Literal) else numbers[x] for x in operands
        )

    steps = [declare(jaxpr.constvars), declare(jaxpr.invars)]
    for equation in jaxpr.eqns:
        settings = {k: x for k, x in equation.params.items() if k not in _DERIVATIVE_RULES}
        step = equation.primitive, tuple(settings), _setting(tuple(settings.values()), seen)
        steps.append((*step, read(equation.invars), declare(equation.outvars)))
    seen[id(jaxpr)] = (*steps, read(jaxpr.outvars))
    return seen[id(jaxpr)]


def _setting(value: object, seen: dict[int, Hashable]) -> Hashable:
    if isinstance(value, ClosedJaxpr):
        return _steps(value.jaxpr, seen), *map(contents, value.consts)
    if isinstance(value, Jaxpr):
        return _steps(value, seen)
    if isinstance(value, tuple | list):
        return tuple(_setting(item, seen) for item in value)
    if isinstance(value, float | np.generic | np.ndarray | jax.Array):
        return contents(value)  # NaN does not equal itself, and −0.0 equals 0.0
    try:
        hash(value)
    except TypeError:
        return object()  # which equals nothing else
    return type(value), value
