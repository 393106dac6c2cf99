"""JAX's primitives, on arrays of tables. One that has no rule here is left to `opaque`."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jax.extend.core import JaxprEqn
from jax.lax import GatherScatterMode

from bayesmeta.models.network.elementwise import rule_of
from bayesmeta.models.network.indexing import Windows, gather, overwrite, places, scatter
from bayesmeta.models.network.nodes import Tabled
from bayesmeta.models.network.opaque import in_jax
from bayesmeta.models.network.routine import type_of
from bayesmeta.models.network.tabulator import Rule, Tabulator, array_of, is_plain
from bayesmeta.models.network.totals import total

Arrays = Sequence[np.ndarray]


def _broadcast(x: np.ndarray, shape: tuple[int, ...], broadcast_dimensions: Any, **_: Any) -> Any:
    own = dict(zip(broadcast_dimensions, x.shape, strict=True))
    return np.broadcast_to(x.reshape([own.get(axis, 1) for axis in range(len(shape))]), shape)


def _slice(x: np.ndarray, start_indices: Any, limit_indices: Any, strides: Any) -> np.ndarray:
    return x[(*map(slice, start_indices, limit_indices, strides or [1] * x.ndim), ...)]


def _reshape(x: np.ndarray, new_sizes: Any, dimensions: Any, **_: Any) -> np.ndarray:
    return (x if dimensions is None else x.transpose(dimensions)).reshape(new_sizes)


# These only move entries, whatever those are. The ones with no rule are asked of JAX.
MOVES: dict[str, Callable[..., np.ndarray] | None] = {
    "broadcast_in_dim": _broadcast,
    "concatenate": lambda *xs, dimension: np.concatenate(xs, dimension),
    "copy": lambda x: x,
    "pad": None,
    "reshape": _reshape,
    "rev": None,
    "slice": _slice,
    "split": None,
    "squeeze": lambda x, dimensions: x.squeeze(tuple(dimensions)),
    "stack": lambda *xs, axis: np.stack(xs, axis),
    "stop_gradient": lambda x: x,
    "tile": None,
    "transpose": lambda x, permutation: x.transpose(permutation),
    "unstack": None,
}
REDUCTIONS: dict[str, np.ufunc] = {
    "reduce_and": np.bitwise_and,
    "reduce_max": np.maximum,
    "reduce_min": np.minimum,
    "reduce_or": np.bitwise_or,
    "reduce_prod": np.multiply,
    "reduce_sum": np.add,
    "reduce_xor": np.bitwise_xor,
}
ACCUMULATIONS: dict[str, np.ufunc] = {
    "cumlogsumexp": np.logaddexp,
    "cummax": np.maximum,
    "cummin": np.minimum,
    "cumprod": np.multiply,
    "cumsum": np.add,
}
SCATTERS: dict[str, Rule] = {
    "scatter": overwrite,
    "scatter-add": np.add,
    "scatter-max": np.maximum,
    "scatter-min": np.minimum,
    "scatter-mul": np.multiply,
    "scatter-sub": np.subtract,
}


def evaluate(tabulator: Tabulator, equation: JaxprEqn, inputs: Arrays) -> Arrays | None:
    """The results of an equation that calls no program of the model's, if it has a rule."""
    name, params = equation.primitive.name, equation.params
    if name in MOVES:
        return _move(tabulator, equation, inputs)
    if name == "select_n" and is_plain(inputs[0]) and not all(map(is_plain, inputs)):
        cases = np.stack([tabulator.lifted(case) for case in inputs[1:]])
        which = np.broadcast_to(inputs[0].astype(int).clip(0, len(cases) - 1), cases.shape[1:])
        return [np.take_along_axis(cases, which[None], axis=0)[0, ...]]
    if rule := rule_of(equation, lambda *arrays: np.asarray(in_jax(equation, arrays)[0])):
        return [tabulator.apply(rule, *inputs)]
    if name == "iota":
        shape, axis = params["shape"], params["dimension"]
        return [_broadcast(np.arange(shape[axis]).astype(params["dtype"]), shape, [axis])]
    if all(x.size for x in inputs) and (found := _by_rule(tabulator, equation, inputs)) is not None:
        return [found]
    return None


def _by_rule(tabulator: Tabulator, equation: JaxprEqn, inputs: Arrays) -> np.ndarray | None:
    name, params, result = equation.primitive.name, equation.params, type_of(equation.outvars[0])
    if name in REDUCTIONS:
        axes, rule = tuple(params["axes"]), REDUCTIONS[name]
        terms = np.moveaxis(inputs[0], axes, range(len(axes))).reshape(-1, *result.shape)
        if tabulator.is_settled(terms):
            return np.asarray(rule.reduce(terms, dtype=terms.dtype))
        return total(tabulator, rule, [terms[k, ...] for k in range(len(terms))])
    if name in ("gather", "dynamic_slice"):
        return _gather(tabulator, equation, inputs)
    if tabulator.is_settled(*inputs):
        return None
    if name in ACCUMULATIONS:
        way = -1 if params["reverse"] else 1
        terms = np.moveaxis(tabulator.lifted(inputs[0]), params["axis"], 0)[::way]
        totals = itertools.accumulate(
            (terms[k, ...] for k in range(len(terms))),
            lambda so_far, term: tabulator.apply(ACCUMULATIONS[name], so_far, term),
        )
        return np.moveaxis(np.stack(list(totals))[::way], 0, params["axis"])
    if name in ("argmax", "argmin"):
        rows = np.moveaxis(tabulator.lifted(inputs[0]), params["axes"][0], -1)
        tabulator.spend(0, rows.size)
        return array_of(_best(tabulator, name, rows, result.dtype), result.shape)
    if name == "dot_general":
        return _dot(tabulator, equation, *inputs)
    if name == "scatter" and params["update_jaxpr"] is not None:  # as `x.at[k].apply(f)` gives
        return None
    if name in SCATTERS or name == "dynamic_update_slice":
        return _scatter(tabulator, equation, inputs)
    return None


def _move(tabulator: Tabulator, equation: JaxprEqn, inputs: Arrays) -> Arrays:
    if not all(map(is_plain, inputs)):
        inputs = [tabulator.lifted(x) for x in inputs]
    return moved(equation, inputs)


def moved(equation: JaxprEqn, inputs: Arrays) -> Arrays:
    """The results of one of the `MOVES`."""
    if move := MOVES[equation.primitive.name]:
        return [move(*inputs, **equation.params)]
    flat, ends = np.concatenate([x.ravel() for x in inputs]), np.cumsum([x.size for x in inputs])
    numbered = [
        np.arange(end - x.size, end).reshape(x.shape) for x, end in zip(inputs, ends, strict=True)
    ]
    return [flat[np.ravel(where)].reshape(where.shape) for where in in_jax(equation, numbered)]


def _best(tabulator: Tabulator, name: str, rows: np.ndarray, dtype: np.dtype) -> list[Tabled]:
    def best(*entries: np.ndarray) -> np.ndarray:
        return getattr(np, name)(np.stack(np.broadcast_arrays(*entries)), axis=0).astype(dtype)

    cut, joints = tabulator.joined([list(row) for row in rows.reshape(-1, rows.shape[-1])])
    tabulator.spend(max(joint.cells for joint in joints) * rows.shape[-1])
    return tabulator.compute(best, cut)


def _dot(tabulator: Tabulator, equation: JaxprEqn, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    summed, batches = equation.params["dimension_numbers"]
    result = type_of(equation.outvars[0])

    def arranged(array: np.ndarray, side: int) -> np.ndarray:
        """[term, batch, the rest]"""
        groups = summed[side], batches[side]
        sizes = [math.prod(array.shape[axis] for axis in axes) for axes in groups]
        moved = [axis for axes in groups for axis in axes]
        return np.moveaxis(array, moved, range(len(moved))).reshape(*sizes, -1)

    def times(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return a.astype(result.dtype) * b.astype(result.dtype)

    pairs = zip(arranged(x, 0)[..., None], arranged(y, 1)[:, :, None], strict=True)
    products = [tabulator.apply(times, *pair) for pair in pairs]
    return total(tabulator, np.add, products).reshape(result.shape)


def windows_read(equation: JaxprEqn, inputs: Arrays) -> tuple[Windows, Arrays]:
    """Of a `gather` or a `dynamic_slice`: its windows, and their starts along each indexed axis."""
    (array, *starts), params = inputs, equation.params
    if equation.primitive.name != "gather":
        every = range(array.ndim)
        return Windows(params["slice_sizes"], every, (), every), starts
    numbers = params["dimension_numbers"]
    own = numbers.operand_batching_dims
    windows = Windows(
        params["slice_sizes"],
        numbers.start_index_map,
        (*numbers.collapsed_slice_dims, *own),
        numbers.offset_dims,
        list(zip(own, numbers.start_indices_batching_dims, strict=True)),
        params["mode"] != GatherScatterMode.FILL_OR_DROP,
    )
    return windows, [starts[0][..., k] for k in range(starts[0].shape[-1])]


def _gather(tabulator: Tabulator, equation: JaxprEqn, inputs: Arrays) -> np.ndarray | None:
    (windows, starts), array, fill = windows_read(equation, inputs), inputs[0], None
    if not windows.clips:
        fill = np.asarray(equation.params["fill_value"], type_of(equation.outvars[0]).dtype)
    return gather(tabulator, array, places(tabulator, array.shape, starts, windows), fill)


def _scatter(tabulator: Tabulator, equation: JaxprEqn, inputs: Arrays) -> np.ndarray:
    name, params = equation.primitive.name, equation.params
    if name == "dynamic_update_slice":
        array, updates, *starts = inputs
        windows = Windows(updates.shape, range(array.ndim), (), range(array.ndim))
    else:
        (array, indices, updates), numbers = inputs, params["dimension_numbers"]
        own = numbers.operand_batching_dims
        dropped = (*numbers.inserted_window_dims, *own)
        lengths = (updates.shape[axis] for axis in numbers.update_window_dims)
        windows = Windows(
            [1 if axis in dropped else next(lengths) for axis in range(array.ndim)],
            numbers.scatter_dims_to_operand_dims,
            dropped,
            numbers.update_window_dims,
            list(zip(own, numbers.scatter_indices_batching_dims, strict=True)),
            params["mode"] == GatherScatterMode.CLIP,
        )
        starts = [indices[..., k] for k in range(indices.shape[-1])]
    where = places(tabulator, array.shape, starts, windows)
    return scatter(tabulator, array, where, updates, SCATTERS.get(name, overwrite))
