"""Arrays over named axes, described now and computed later."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NoReturn

import numpy as np

from bayesmeta.arithmetic import cost
from bayesmeta.arithmetic.floats import Array
from bayesmeta.core.arrays import Integers
from bayesmeta.core.limits import HUGE
from bayesmeta.fields.backend import Backend, Question
from bayesmeta.fields.forms import Undecided
from bayesmeta.fields.groups import Labelled, Rows
from bayesmeta.formula.tree import Term

Compute = Callable[..., Any]  # from a backend and the values of the arguments, the field's value
LEAST_SLOWNESS = 20  # no field is made that intervals could not afford
ALWAYS_AFFORDED = 2**22  # cells: the limit, rounded up to hold 22 bits
_SERIALS = itertools.count()


class Axis:
    """The values 0, 1, … of a random variable, or of an index."""

    def __init__(self, size: int) -> None:
        self.size, self.serial = size, next(_SERIALS)


Axes = tuple[Axis, ...]


def in_order(axes: Iterable[Axis]) -> Axes:
    """As every field has them: each once, by age, and none that has a single value."""
    return tuple(sorted({axis for axis in axes if axis.size > 1}, key=lambda axis: axis.serial))


def size_of(axes: Iterable[Axis]) -> int:
    return math.prod(axis.size for axis in axes)


def shape_over(axes: Iterable[Axis]) -> tuple[int, ...]:
    return tuple(axis.size for axis in axes)


def shape_among(own: Axes, axes: Axes) -> tuple[int, ...]:
    """The shape in which an array over its `own` axes broadcasts over more."""
    return tuple(axis.size if axis in own else 1 for axis in axes)


def require_cells(cells: int) -> None:
    if cells > ALWAYS_AFFORDED:
        cost.require_at(LEAST_SLOWNESS, "its outcomes", cells=min(cells, HUGE))


class Field:
    """An array with a dimension for each of its axes.

    `compute` makes it from its `args`, through arrays of up to `cells` entries. Whole numbers that
    follow from the structure alone are also `known` at once. Where rounding leaves a `question`
    about an entry open, exact arithmetic is asked. A backend may be given other numbers in the
    place of a field that has a `name`. One is `rough` if it rests on numbers `between` floats.
    """

    __slots__ = ("args", "axes", "cells", "compute", "known", "name", "question", "rough", "shape")

    def __init__(
        self, axes: Axes, compute: Compute, args: Sequence[Field] = (), cells: int = 0
    ) -> None:
        self.axes, self.compute, self.args = axes, compute, tuple(args)
        self.shape = shape_over(axes)
        self.cells = max(cells, math.prod(self.shape))
        self.known: Integers | None = None
        self.question: Question | None = None
        self.name: str | None = None
        self.rough = any(arg.rough for arg in self.args)
        require_cells(self.cells)

    def shape_among(self, axes: Axes) -> tuple[int, ...]:
        return shape_among(self.axes, axes)

    def known_among(self, axes: Axes) -> Integers:
        assert self.known is not None
        return self.known.reshape(self.shape_among(axes))


def axes_of(*fields: Field) -> Axes:
    return in_order(axis for field in fields for axis in field.axes)


def table(axes: Sequence[Axis], entries: Array, name: str | None = None) -> Field:
    """Integers or Fractions, with a dimension for each axis. The axes must be in order of age."""
    kept = in_order(axes)
    assert list(kept) == [axis for axis in axes if axis.size > 1]
    entries = np.broadcast_to(entries, shape_over(axes))
    entries = entries.reshape(shape_over(kept))
    field = Field(kept, lambda backend: backend.lift(entries))
    field.known, field.name = None if entries.dtype == object else entries, name
    return field


def constant(value: Fraction | int | float) -> Field:
    whole = not isinstance(value, float) and value.denominator == 1 and abs(value) < 2**53
    return table((), np.asarray(int(value)) if whole else np.asarray(value, dtype=object))


def between(axes: Axes, low: Array, high: Array) -> Field:
    """Numbers that are known only to lie between floats."""
    field = Field(axes, lambda backend: backend.between(low, high))
    field.rough = True
    return field


def supplied(axes: Sequence[Axis], name: str) -> Field:
    """Numbers that each backend is given, and that have no exact form."""

    def unknown(backend: Backend[Any]) -> NoReturn:
        raise Undecided(f"a tie rests on {name}, which has no exact form")

    field = Field(in_order(axes), unknown)
    field.name = name
    return field


def identity(axis: Axis) -> Field:
    require_cells(axis.size)
    return table((axis,), np.arange(axis.size))


def integers(rule: Callable[..., Array], *fields: Field) -> Field:
    """A NumPy rule, on fields that are known."""
    axes = axes_of(*fields)
    require_cells(size_of(axes))
    found = rule(*(field.known_among(axes) for field in fields))
    return table(axes, np.asarray(found, dtype=np.int64))


def pointwise(compute: Compute, *fields: Field) -> Field:
    """An operation of a backend, on fields that are broadcast against each other."""
    axes = axes_of(*fields)
    shapes = [None if field.axes == axes else field.shape_among(axes) for field in fields]

    def aligned(backend: Backend[Any], *values: object) -> object:
        args = (
            value if shape is None else backend.rearrange(value, lambda x, s=shape: x.reshape(s))
            for value, shape in zip(values, shapes, strict=True)
        )
        return compute(backend, *args)

    return Field(axes, aligned, fields)


def operate(method: str, *fields: Field) -> Field:
    """The backend's method of that name."""
    return pointwise(lambda backend, *args: getattr(backend, method)(*args), *fields)


def arithmetic(node: Term, *fields: Field) -> Field:
    return pointwise(lambda backend, *args: backend.apply(node, args), *fields)


def settle(field: Field, question: Question = "zero") -> Field:
    """The same numbers, but exact where rounding would leave the question open."""
    if field.known is not None:
        return field
    settled = Field(field.axes, lambda backend, value: value, (field,))
    settled.question = question
    return settled


def take(field: Field, at: Mapping[Axis, Field]) -> Field:
    """The field with known indices in the place of some axes."""
    at = {axis: index for axis, index in at.items() if axis in field.axes}
    if not at:
        return field
    axes = in_order([*(axis for axis in field.axes if axis not in at), *axes_of(*at.values())])

    def gather(x: Array) -> Array:
        indices = (at.get(axis) or identity(axis) for axis in field.axes)
        return x[None][(np.zeros(1, dtype=np.intp), *(i.known_among(axes) for i in indices))]

    shape = shape_over(axes)
    if field.known is not None:
        require_cells(size_of(axes))
        return table(axes, gather(field.known).reshape(shape))
    return Field(
        axes, lambda backend, x: backend.rearrange(x, lambda y: gather(y).reshape(shape)), (field,)
    )


def reduce(method: str, field: Field, over: Iterable[Axis]) -> Field:
    """The backend's `sum`, `max` or `total` over some axes."""
    gone = in_order(over)
    if not gone:
        return field
    every = in_order([*field.axes, *gone])
    kept = tuple(axis for axis in every if axis not in gone)
    order = [every.index(axis) for axis in (*kept, *gone)]
    shape = shape_over(kept)

    def as_rows(x: Array) -> Array:
        return _spread(x, field, every).transpose(order).reshape(-1, size_of(gone))

    if field.known is not None and method != "total":
        require_cells(size_of(every))
        return table(kept, getattr(as_rows(field.known), method)(axis=1).reshape(shape))

    def compute(backend: Backend[Any], x: object) -> object:
        reduced = getattr(backend, method)(backend.rearrange(x, as_rows), Rows(size_of(gone)))
        return backend.rearrange(reduced, lambda y: y.reshape(shape))

    return Field(kept, compute, (field,), size_of(every))


def reduce_by(method: str, field: Field, labels: Field, wanted: Field) -> Field:
    """Reduce over the axes of `labels`, among entries with equal labels, and give each entry of
    `wanted` the result for its label. Every wanted label must occur. Other axes stay apart."""
    apart = tuple(axis for axis in field.axes if axis not in labels.axes)
    every, axes = in_order([*apart, *labels.axes]), in_order([*apart, *wanted.axes])

    def numbered(known: Field, among: Axes) -> Integers:
        number = known.known_among(among)
        for axis in apart:
            number = number * axis.size + identity(axis).known_among(among)
        return number

    def compute(backend: Backend[Any], x: object) -> object:
        groups = Labelled(numbered(labels, every).ravel())
        flat = backend.rearrange(x, lambda y: _spread(y, field, every).reshape(-1))
        places = np.searchsorted(groups.labels, numbered(wanted, axes).ravel())
        shape = shape_over(axes)
        reduced = getattr(backend, method)(flat, groups)
        return backend.rearrange(reduced, lambda y: y[places].reshape(shape))

    return Field(axes, compute, (field,), size_of(every))


def _spread(x: Array, field: Field, axes: Axes) -> Array:
    """A field's array, repeated along the axes that it lacks."""
    x = x.reshape(field.shape_among(axes))
    for place, axis in enumerate(axes):
        x = x if axis in field.axes else x.repeat(axis.size, axis=place)
    return x
