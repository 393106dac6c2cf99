"""Which entries of some arrays each result of a JAX function may read.

The function's program is run on sets in the place of numbers. A dependence may be overstated, but
is never missed: a step that has no rule here makes all its results read all that it is given.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import JaxprEqn

from bayesmeta.models.network.elementwise import rule_of
from bayesmeta.models.network.indexing import places
from bayesmeta.models.network.opaque import in_jax
from bayesmeta.models.network.primitives import (
    ACCUMULATIONS,
    MOVES,
    REDUCTIONS,
    evaluate,
    moved,
    windows_read,
)
from bayesmeta.models.network.routine import Instruction, Routine, type_of
from bayesmeta.models.network.tabulator import Tabulator, is_plain

MAX_ENTRIES = 2**13  # that are followed; a set of them takes up to 1 kB
MAX_WORK = 2**22  # numbers that the program computes
MAX_BITS = 2**33  # in all the sets that are made on the way
MAX_MEMBERS = 2**20  # of all the sets that are listed

# An array of objects holds a set for each number, as the bits of a Python integer. Any other array
# holds integers or booleans that are known, since they may be indices.
Content = np.ndarray


def sets_read(
    function: Callable[..., jax.Array], shapes: Sequence[Any], sets: Sequence[Content]
) -> Content | None:
    """For each number of the result, the union of the sets of the inputs' numbers that it reads.

    None if the program is too long to follow.
    """
    routine = Routine(jax.make_jaxpr(function)(*shapes))
    entries = max(int(own.max(initial=0)).bit_length() for own in sets)
    if routine.size > MAX_WORK or routine.size * entries > MAX_BITS:
        return None
    with np.errstate(all="ignore"):
        return _sets(_run(routine, sets)[0])


def nothing(shape: Sequence[int]) -> Content:
    """Numbers that are not known, and that read no entry."""
    return np.zeros(shape, dtype=object)


def singletons(first: int, count: int) -> Content:
    """[entry]: the sets that hold one of these entries each."""
    return np.array([1 << entry for entry in range(first, first + count)], dtype=object)


def listed(sets: Content) -> list[tuple[int, ...]] | None:
    """The members of each set of a vector. None if they are too many."""
    if sum(bits.bit_count() for bits in sets) > MAX_MEMBERS:
        return None
    return list(map(_members, sets))


def _members(bits: int) -> tuple[int, ...]:
    found = []
    while bits:
        found.append((bits & -bits).bit_length() - 1)
        bits &= bits - 1
    return tuple(found)


def _run(routine: Routine, arguments: Sequence[Content]) -> list[Content]:
    def apply(step: Instruction, inputs: list[Any]) -> Sequence[Content]:
        return _step(step, list(map(_as_content, inputs)))

    return list(map(_as_content, routine.run(arguments, apply)))


def _as_content(x: Any) -> Content:
    """A float or a random key that the program holds reads no entry."""
    return x if isinstance(x, np.ndarray) and x.dtype.kind in "Obiu" else nothing(x.shape)


def _step(step: Instruction, inputs: list[Content]) -> Sequence[Content]:
    equation, name = step.equation, step.equation.primitive.name
    shapes = [type_of(var).shape for var in equation.outvars]
    if name == "scan":
        return _scan(step, inputs)
    if name == "cond":
        cases = zip(*(_run(body, inputs[1:]) for body in step.bodies), strict=True)
        return [_union([inputs[0], *case], case[0].shape) for case in cases]
    if step.bodies:
        return _run(step.bodies[0], inputs)
    if all(map(is_plain, inputs)) and not step.has_keys and all(map(math.prod, shapes)):
        found = evaluate(Tabulator(cuts=False), equation, inputs)
        return list(map(np.asarray, in_jax(equation, inputs) if found is None else found))
    has_rule = (name in MOVES or all(x.size for x in inputs)) and not step.has_keys
    if has_rule and (found := _by_rule(equation, inputs, shapes[0])) is not None:
        return found
    return [_union([_over(x, range(x.ndim)) for x in inputs], shape) for shape in shapes]


def _by_rule(
    equation: JaxprEqn, inputs: list[Content], shape: tuple[int, ...]
) -> Sequence[Content] | None:
    name, params = equation.primitive.name, equation.params
    if name in MOVES:
        return moved(equation, list(map(_sets, inputs)))
    if name == "select_n" and is_plain(inputs[0]):
        return [
            np.asarray(
                np.choose(inputs[0].astype(int), list(map(_sets, inputs[1:])), mode="clip"), object
            )
        ]
    if rule_of(equation, lambda *arrays: arrays[0]):
        return [_union(inputs, shape)]
    if name in REDUCTIONS or name in ("argmax", "argmin"):
        return [_over(inputs[0], params["axes"])]
    if name in ACCUMULATIONS:
        way = (slice(None),) * params["axis"] + (slice(None, None, -1 if params["reverse"] else 1),)
        return [np.bitwise_or.accumulate(_sets(inputs[0])[way], params["axis"])[way]]
    if name == "dot_general":
        return [_dot(equation, *inputs).reshape(shape)]
    if name in ("gather", "dynamic_slice"):
        return [_gather(equation, inputs, shape)]
    if name in ("cholesky", "triangular_solve"):  # of a stack of matrices, each on its own
        return [_union([_over(x, (-2, -1))[..., None, None] for x in inputs], shape)]
    return None


def _dot(equation: JaxprEqn, *inputs: Content) -> Content:
    """[batch, the rest of the first, the rest of the second]"""
    sides = []
    for x, summed, batch in zip(inputs, *equation.params["dimension_numbers"], strict=True):
        x = np.moveaxis(x, (*summed, *batch), range(len(summed) + len(batch)))
        x = _over(x, range(len(summed)))
        sides.append(x.reshape(math.prod(x.shape[: len(batch)]), -1))
    return sides[0][:, :, None] | sides[1][:, None]


def _gather(equation: JaxprEqn, inputs: list[Content], shape: tuple[int, ...]) -> Content:
    """An index that is not known may reach any place along its axis."""
    array, (windows, starts) = _sets(inputs[0]), windows_read(equation, inputs)
    unknown = [
        (x, axis) for x, axis in zip(starts, windows.indexed, strict=True) if not is_plain(x)
    ]
    axes = tuple(axis for _, axis in unknown)
    array = np.broadcast_to(np.expand_dims(_over(array, axes), axes), array.shape)
    starts = [x if is_plain(x) else np.zeros(x.shape, int) for x in starts]
    where = places(Tabulator(cuts=False), array.shape, starts, windows)
    found = np.append(array.ravel(), nothing([1]))[where.ravel()].reshape(shape)
    return _union([found, *(np.expand_dims(x, tuple(windows.axes)) for x, _ in unknown)], shape)


def _scan(step: Instruction, inputs: list[Content]) -> list[Content]:
    params, [body] = step.equation.params, step.bodies
    fixed, carry, series = step.scan_operands(inputs)
    carried = len(carry)
    stacks = [nothing(type_of(var).shape) for var in step.equation.outvars[carried:]]
    for time in range(params["length"])[:: -1 if params["reverse"] else 1]:
        results = _run(body, [*fixed, *carry, *(x[time, ...] for x in series)])
        carry = results[:carried]
        for stack, row in zip(stacks, results[carried:], strict=True):
            stack[time : time + 1] = _sets(row)[None]
    return carry + stacks


def _sets(x: Content) -> Content:
    return nothing(x.shape) if is_plain(x) else x


def _over(x: Content, axes: Sequence[int]) -> Content:
    """The union along some axes."""
    return np.asarray(np.bitwise_or.reduce(_sets(x), axis=tuple(axes), initial=0), dtype=object)


def _union(arrays: Sequence[Content], shape: tuple[int, ...]) -> Content:
    found = nothing(shape)
    for x in arrays:
        if not is_plain(x):
            found |= x
    return found
