"""What the JAX program of a user's function tells about it, without running it."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Literal, Var

from bayesmeta.core.errors import InputError
from bayesmeta.samplers.chain import PyTree
from bayesmeta.samplers.jitting import is_traced


def trace_repeatable(
    function: Callable[..., Any], *arguments: PyTree, subject: str = "its"
) -> tuple[ClosedJaxpr, PyTree]:
    """Its program and the shapes of what it returns, if a second trace gives the same.

    A number that Python draws is fixed when JAX traces the function. It would be the same in every
    run of one program, and another in the next program. Two draws may agree by chance, and JAX
    does not trace again what it has cached, so this finds most such numbers and not all.
    """

    def trace_afresh() -> tuple[ClosedJaxpr, PyTree]:
        return jax.make_jaxpr(lambda *given: function(*given), return_shape=True)(*arguments)

    (program, shapes), (again, _) = trace_afresh(), trace_afresh()
    same_steps = [*_outline(program)] == [*_outline(again)]
    if not (same_steps and all(map(_is_same, _constants(program), _constants(again)))):
        raise InputError(
            f"{subject} numbers change from call to call, as with np.random or np.empty",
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


def _outline(program: ClosedJaxpr) -> Iterator[object]:
    """Each step, with the places of its operands and its whole-number settings, such as an index.

    Other settings may be functions, which are new in each trace.
    """
    for part in _with_inner(program):
        jaxpr = _opened(part)
        made = (x for equation in jaxpr.eqns for x in equation.outvars)
        places = {x: i for i, x in enumerate((*jaxpr.constvars, *jaxpr.invars, *made))}
        for equation in jaxpr.eqns:
            settings = jax.tree.leaves(equation.params)
            yield equation.primitive, [x for x in settings if isinstance(x, int | np.integer)]
        yield [places[x] if isinstance(x, Var) else None for x in _operands(jaxpr)]


def _constants(program: ClosedJaxpr) -> Iterator[object]:
    """Those of the programs that it calls too."""
    for part in _with_inner(program):
        yield from getattr(part, "consts", ())
        yield from (x.val for x in _operands(_opened(part)) if isinstance(x, Literal))


def _opened(program: ClosedJaxpr | Jaxpr) -> Jaxpr:
    return program.jaxpr if isinstance(program, ClosedJaxpr) else program


def _operands(jaxpr: Jaxpr) -> list[Var | Literal]:
    return [*(x for equation in jaxpr.eqns for x in equation.invars), *jaxpr.outvars]


def _is_same(first: object, second: object) -> bool:
    """Inside a caller's `jit`, a constant may have no value yet."""
    if first is second or is_traced(first, second):
        return True
    with jax.ensure_compile_time_eval():
        return contents(first) == contents(second)


def contents(array: object) -> Hashable:
    """Equal for two arrays only if their types, shapes and bits are."""
    if isinstance(array, jax.Array) and jnp.issubdtype(array.dtype, jax.dtypes.prng_key):
        return array.dtype, contents(jax.random.key_data(array))
    array = np.asarray(array)
    return array.dtype, array.shape, array.tobytes()
