"""What the JAX program of a user's function tells about it, without running it."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Literal, Var

from bayesmeta.core.errors import InputError
from bayesmeta.samplers.chain import PyTree


def trace_repeatable(
    function: Callable[..., Any], *arguments: PyTree, subject: str = "its"
) -> tuple[ClosedJaxpr, PyTree]:
    """Its program and the shapes of what it returns, if a second trace gives the same numbers.

    A number that Python draws is fixed when JAX traces the function. It would be the same in every
    run of one program, and another in the next program.
    """

    def trace_afresh() -> tuple[ClosedJaxpr, PyTree]:
        return jax.make_jaxpr(lambda *given: function(*given), return_shape=True)(*arguments)

    (program, shapes), (again, _) = trace_afresh(), trace_afresh()
    if _constants(program) != _constants(again):
        raise InputError(
            f"{subject} numbers change from call to call, as they do if it draws from NumPy",
            cure="draw with numpyro.sample in a model and with jax.random in a learner, or draw "
            "once, outside the function",
        )
    return program, shapes


def reads(program: ClosedJaxpr, position: int) -> bool:
    """Whether the outputs may depend on that input."""
    jaxpr = program.jaxpr
    reached = {jaxpr.invars[position]}
    for equation in jaxpr.eqns:
        if any(isinstance(x, Var) and x in reached for x in equation.invars):
            reached.update(equation.outvars)
    return any(isinstance(x, Var) and x in reached for x in jaxpr.outvars)


def holds_numpy_array(program: ClosedJaxpr) -> bool:
    """Whether it, or a program that it calls, closes over an array that is not JAX's own."""
    found = (x for part in _with_inner(program) for x in getattr(part, "consts", ()))
    return any(np.size(x) > 1 and not hasattr(x, "devices") for x in found)


def called(equation: JaxprEqn) -> list[ClosedJaxpr | Jaxpr]:
    """The programs inside one step, such as the body of a scan."""
    settings = (x if isinstance(x, tuple) else (x,) for x in equation.params.values())
    return [x for group in settings for x in group if isinstance(x, ClosedJaxpr | Jaxpr)]


def _with_inner(program: ClosedJaxpr | Jaxpr) -> Iterator[ClosedJaxpr | Jaxpr]:
    yield program
    for equation in program.eqns:
        for inner in called(equation):
            yield from _with_inner(inner)


def _constants(program: ClosedJaxpr) -> list[Hashable]:
    """Those of the programs that it calls too."""
    found = []
    for part in _with_inner(program):
        jaxpr = part.jaxpr if isinstance(part, ClosedJaxpr) else part
        operands = [x for equation in jaxpr.eqns for x in equation.invars] + [*jaxpr.outvars]
        found += [
            *getattr(part, "consts", ()),
            *(x.val for x in operands if isinstance(x, Literal)),
        ]
    return [contents(x) for x in found]


def contents(array: object) -> Hashable:
    """Equal for two arrays only if their types, shapes and bits are."""
    if isinstance(array, jax.Array) and jnp.issubdtype(array.dtype, jax.dtypes.prng_key):
        return array.dtype, contents(jax.random.key_data(array))
    array = np.asarray(array)
    return array.dtype, array.shape, array.tobytes()
