"""Variable elimination: summing axes out of a product of weights, the cheapest first."""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import reduce as fold
from typing import Any, NamedTuple

import numpy as np

from bayesmeta.core.limits import HUGE
from bayesmeta.fields.backend import Backend
from bayesmeta.fields.field import (
    Axes,
    Axis,
    Field,
    axes_of,
    identity,
    in_order,
    integers,
    operate,
    reduce,
    shape_over,
    size_of,
)
from bayesmeta.fields.groups import Labelled
from bayesmeta.fields.numbers import ONE

CERTAIN = operate("weight", ONE)
MAX_NEIGHBOURS = 64  # no array has more axes, so the size of a larger one is not worked out
# A function that is applied before those that it reads leaves a dense table where a sparse one
# would do. That looks cheap at the time, so its cost is multiplied by this.
OUT_OF_TURN = 2**16


def product(weights: Iterable[Field]) -> Field:
    smallest_first = sorted(weights, key=lambda field: size_of(field.axes))
    return fold(lambda v, w: operate("times", v, w), smallest_first) if smallest_first else CERTAIN


def eliminate(
    weights: Iterable[Field], axes: Iterable[Axis], functions: Mapping[Axis, Field] | None = None
) -> Field:
    """The product of the weights, summed over some axes.

    An axis in `functions` equals a known field of other axes. That is a weight of 1 or 0, but it
    need not be written out: a running total of n bits then takes n² cells, and not n³.
    """
    pool = _Pool()
    for weight in weights:
        pool.add(_Factor(weight))
    for axis, labels in (functions or {}).items():
        pool.add(_Factor(labels, axis))
    costs = {axis: pool.cost(axis) for axis in in_order(axes)}
    queue = [(cost, axis.serial, axis) for axis, cost in costs.items()]
    heapq.heapify(queue)
    while costs:
        cost, _, axis = heapq.heappop(queue)
        if costs.get(axis) != cost:
            continue
        used = pool.take(axis)
        read, fresh = _inputs_and_outputs(used, axis)
        gone = [other for other in read if other in costs and not pool.holds(other)]
        joined = product(factor.weight() for factor in used if factor.output not in fresh)
        summed = _total_into(joined, gone, fresh) if fresh else reduce("total", joined, gone)
        pool.add(_Factor(summed))
        for other in gone:
            del costs[other]
        for other in summed.axes:
            if other in costs and costs[other] != (cost := pool.cost(other)):
                costs[other] = cost
                heapq.heappush(queue, (cost, other.serial, other))
    return product(factor.weight() for factor in pool.factors.values())


class _Factor(NamedTuple):
    """Weights or, with an `output`, the known values of that axis."""

    field: Field
    output: Axis | None = None

    @property
    def axes(self) -> Axes:
        return self.field.axes if self.output is None else (*self.field.axes, self.output)

    def weight(self) -> Field:
        if self.output is None:
            return self.field
        return operate("weight", integers(np.equal, self.field, identity(self.output)))


class _Pool:
    """The factors that are left. No step looks at them all, so a chain takes linear time."""

    def __init__(self) -> None:
        self.factors: dict[int, _Factor] = {}
        self._holders: dict[Axis, dict[int, _Factor]] = defaultdict(dict)
        self._neighbours: dict[Axis, Counter[Axis]] = defaultdict(Counter)
        self._keys = itertools.count()
        self._outputs: set[Axis | None] = set()  # of the functions that are not yet applied

    def add(self, factor: _Factor) -> None:
        self.factors[key := next(self._keys)] = factor
        if factor.output is not None:
            self._outputs.add(factor.output)
        for axis in (axes := factor.axes):
            self._holders[axis][key] = factor
            for other in axes:
                self._neighbours[axis][other] += 1

    def holds(self, axis: Axis) -> bool:
        return bool(self._holders[axis])

    def take(self, axis: Axis) -> list[_Factor]:
        """Remove the factors that have the axis."""
        taken = dict(self._holders[axis])
        for key, factor in taken.items():
            del self.factors[key]
            self._outputs.discard(factor.output)
            for own in (axes := factor.axes):
                del self._holders[own][key]
                neighbours = self._neighbours[own]
                for other in axes:
                    neighbours[other] -= 1
                    if not neighbours[other]:
                        neighbours.pop(other)
        return list(taken.values())

    def cost(self, axis: Axis) -> int:
        """The cells of the largest array that it takes to sum the axis out now."""
        if len(self._neighbours[axis]) > MAX_NEIGHBOURS:
            return HUGE
        if not self._outputs:
            return size_of(self._neighbours[axis])
        factors = self._holders[axis].values()
        read, fresh = _inputs_and_outputs(factors, axis)
        cells = size_of(read) * max(size_of(fresh), axis.size) // axis.size
        inputs = (own for field, output in factors if output is not None for own in field.axes)
        return cells if self._outputs.isdisjoint(inputs) else cells * OUT_OF_TURN


def _inputs_and_outputs(factors: Iterable[_Factor], axis: Axis) -> tuple[Axes, dict[Axis, Field]]:
    """The axes that some factors read, and the functions among them whose axes none reads."""
    factors = list(factors)
    read = in_order([axis, *axes_of(*(factor.field for factor in factors))])
    functions = ((output, field) for field, output in factors if output is not None)
    return read, {output: field for output, field in functions if output not in read}


def _total_into(weight: Field, gone: list[Axis], functions: Mapping[Axis, Field]) -> Field:
    """The total over some axes, at each value of some functions."""
    every = in_order([*gone, *axes_of(weight, *functions.values())])
    axes = in_order([*functions, *(axis for axis in every if axis not in gone)])

    def compute(backend: Backend[Any], x: object) -> object:
        shape = shape_over(every)
        places = np.zeros(shape, dtype=np.int64)
        for axis in axes:
            places = places * axis.size + (functions.get(axis) or identity(axis)).known_among(every)
        groups = Labelled(places.ravel())
        cells = np.arange(size_of(weight.axes)).reshape(weight.shape_among(every))
        flat = backend.rearrange(x, lambda y: y.reshape(-1)[np.broadcast_to(cells, shape).ravel()])
        rows = np.full(shape_over(axes), -1)
        rows.flat[groups.labels] = np.arange(len(groups.labels))
        totals = backend.rearrange(backend.total(flat, groups), lambda y: y[rows])
        return backend.times(totals, backend.weight(backend.lift((rows >= 0).astype(int))))

    return Field(axes, compute, (weight,), size_of(every))
