"""Steps that JAX computes whole, in each joint state of all that they read.

That is exact for any primitive, but takes each entry of a result to depend on every operand.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.core import JaxprEqn

from bayesmeta.fields.field import Axes, shape_over, size_of
from bayesmeta.models.network.nodes import Tabled
from bayesmeta.models.network.routine import Instruction, is_key, type_of
from bayesmeta.models.network.tabulator import TABLE_WORK, Tabulator, array_of, is_plain

LONG_STEP, FEW_STATES = 2**15, 2**14  # tables for so many numbers take longer than compiling does


@dataclass(frozen=True)
class TabledKeys:
    """Random keys that a model makes from its sites."""

    words: np.ndarray  # [..., word]: tables

    def __getitem__(self, index: tuple[int, EllipsisType]) -> "TabledKeys":
        return TabledKeys(self.words[index])


class Operands(NamedTuple):
    """The operands of an equation, in each joint state of some axes."""

    axes: Axes
    arrays: list[np.ndarray]  # [state, ...], or as they were if they do not vary
    varies: list[bool]

    def results(self, equation: JaxprEqn) -> list[np.ndarray]:
        """[state, ...]"""
        in_axes = [0 if varies else None for varies in self.varies]
        mapped = jax.vmap(lambda *xs: in_jax(equation, xs), in_axes, axis_size=size_of(self.axes))
        return list(map(np.asarray, mapped(*self.arrays)))

    def tabled(self, tabulator: Tabulator, result: np.ndarray) -> np.ndarray:
        shape = shape_over(self.axes)
        entries = (Tabled(self.axes, x.reshape(shape)) for x in result.reshape(len(result), -1).T)
        return array_of(list(map(tabulator.finish, entries)), result.shape[1:])


def in_jax(equation: JaxprEqn, inputs: Sequence[Any]) -> list[jax.Array]:
    """The equation's primitive, on arrays that need not have its shapes."""
    primitive = equation.primitive
    found = primitive.bind(*inputs, **primitive.get_bind_params(equation.params))
    return found if primitive.multiple_results else [found]


def admit_whole(tabulator: Tabulator, step: Instruction, inputs: Sequence[object]) -> bool:
    """Whether a loop or product is long and reads few states. If so, its cost is counted."""
    if step.equation.primitive.name not in ("scan", "dot_general") or step.size < LONG_STEP:
        return False
    arrays = [x for x in inputs if isinstance(x, np.ndarray)]
    if step.has_draws or step.has_keys or len(arrays) < len(inputs):
        return False
    entries = (entry for x in arrays if not is_plain(x) for entry in x.flat)
    states = size_of({axis for entry in entries for axis in tabulator.sharp(entry).axes})
    if states > FEW_STATES:
        return False
    states *= size_of(tabulator.spare)
    held = states * max((body.size for body in step.bodies), default=0)
    tabulator.spend(held, states * step.size // TABLE_WORK)
    return True


def on_words(equation: JaxprEqn, inputs: Sequence[Any]) -> tuple[JaxprEqn, list[np.ndarray]]:
    """The same step and operands, with the integers of each random key in its place."""

    def call(*arrays: jax.Array) -> list[jax.Array]:
        operands = [
            jax.random.wrap_key_data(x, dtype=type_of(var).dtype) if is_key(var) else x
            for x, var in zip(arrays, equation.invars, strict=True)
        ]
        results = zip(in_jax(equation, operands), equation.outvars, strict=True)
        return [jax.random.key_data(x) if is_key(var) else x for x, var in results]

    arrays, types = [], []
    for x, var in zip(inputs, equation.invars, strict=True):
        if is_key(var):
            x = x.words if isinstance(x, TabledKeys) else np.asarray(jax.random.key_data(x))
        arrays.append(x)
        types.append(jax.ShapeDtypeStruct(x.shape, "uint32" if is_key(var) else type_of(var).dtype))
    return jax.make_jaxpr(jax.jit(call))(*types).jaxpr.eqns[0], arrays


def in_every_state(
    tabulator: Tabulator, equation: JaxprEqn, inputs: Sequence[np.ndarray]
) -> list[np.ndarray]:
    if all(map(is_plain, inputs)):
        return [np.asarray(x) for x in in_jax(equation, inputs)]
    batch = batch_of(tabulator, equation, inputs)
    return [batch.tabled(tabulator, result) for result in batch.results(equation)]


def batch_of(tabulator: Tabulator, equation: JaxprEqn, inputs: Sequence[np.ndarray]) -> Operands:
    """Its axes start with the tabulator's spare ones."""
    spare = Tabled(tabulator.spare, np.zeros(shape_over(tabulator.spare)))
    entries = [entry for x in inputs if not is_plain(x) for entry in x.flat]
    [row], [joint] = tabulator.joined([[*entries, spare]])
    made = sum(math.prod(type_of(var).shape) for var in equation.outvars)
    tabulator.spend(joint.cells * (len(entries) + made), len(entries) + made)
    columns = (entry.spread(joint.axes) for entry in row)

    def stacked(x: np.ndarray, dtype: np.dtype) -> np.ndarray:
        own = np.array([next(columns) for _ in x.flat], dtype)
        return own.T.reshape(joint.cells, *x.shape)

    pairs = zip(inputs, equation.invars, strict=True)
    operands = [x if is_plain(x) else stacked(x, type_of(var).dtype) for x, var in pairs]
    return Operands(joint.axes, operands, [not is_plain(x) for x in inputs])
