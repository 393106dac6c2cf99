"""Finite random variables, and numbers that are functions of a few of them."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from bayesmeta.core.arrays import Integers
from bayesmeta.fields.field import Axes, Axis, shape_among, shape_over

# Which entry a node is, in any reading of its model: the site, the step of a scan, and the place.
Origin = tuple[str, int, int]


class Tabled:
    """One number, with a dimension of `values` for each of its axes. Those are in order of age."""

    __slots__ = ("axes", "values")

    def __init__(self, axes: Axes, values: np.ndarray) -> None:
        self.axes, self.values = axes, values

    def among(self, axes: Axes) -> np.ndarray:
        """Its values, in the shape in which they broadcast over more axes."""
        return self.values.reshape(shape_among(self.axes, axes))

    def spread(self, axes: Axes) -> np.ndarray:
        """[state]: its value in each joint state of more axes."""
        return np.broadcast_to(self.among(axes), shape_over(axes)).ravel()

    def trimmed(self, keep: Axis | None = None) -> "Tabled":
        """The same number, without the axes that it does not depend on."""
        axes, values = list(self.axes), self.values
        for place in reversed(range(len(axes))):
            first = values.take([0], axis=place)
            if axes[place] is not keep and (values == first).all():
                values = first.squeeze(place)
                del axes[place]
        return Tabled(tuple(axes), values)


class Node(Axis):
    """An entry of a sampled site, or a function of other nodes.

    The `rule` of a sampled node is its log probability, over itself and its parents. That of a
    function is its value, over its parents, which are all older.
    """

    rule: Tabled

    def __init__(
        self, size: int, function: Tabled | None = None, origin: Origin | None = None
    ) -> None:
        super().__init__(size)
        self.is_function, self.origin = function is not None, origin
        if function is not None:
            self.rule = function

    @cached_property
    def kernel(self) -> "Kernel":
        return Kernel(self.rule, self if self.is_function else None)


class Kernel(NamedTuple):
    """A factor of a joint law: log weights or, with an `output`, the value of that axis."""

    table: Tabled
    output: Axis | None = None

    @property
    def axes(self) -> Axes:
        return self.table.axes if self.output is None else (*self.table.axes, self.output)


def lineage(
    axes: Iterable[Axis], others: Mapping[Axis, Kernel] | None = None
) -> dict[Axis, Kernel]:
    """The kernels of some nodes and of all that they depend on, in order of age.

    A node in `others` has that kernel in the place of its own.
    """
    found: dict[Axis, Kernel] = {}
    waiting, others = list(axes), others or {}
    while waiting:
        if (axis := waiting.pop()) not in found:
            found[axis] = others.get(axis) or cast(Node, axis).kernel
            waiting += found[axis].table.axes
    return {axis: found[axis] for axis in sorted(found, key=lambda axis: axis.serial)}


def classes(columns: Iterable[np.ndarray], shape: Sequence[int]) -> tuple[Integers, Integers]:
    """Group the states on which all the columns agree, in the order in which they first occur.

    Gives the class of each state, in the shape that the columns broadcast to, and the first state
    of each class, by its flat place.
    """
    code, bound = np.zeros(shape, dtype=np.int64), 1
    for column in columns:
        distinct, ranks = np.unique(column, return_inverse=True)
        if bound > 2**38:
            code, bound = np.unique(code, return_inverse=True)[1].reshape(shape), code.size
        code, bound = code * len(distinct) + ranks.reshape(column.shape), bound * len(distinct)
    _, first, labels = np.unique(code, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return np.argsort(order)[labels.ravel()].reshape(shape), first[order]


def classes_of(entries: Iterable[Tabled], axes: Axes) -> tuple[Tabled, Integers]:
    """The same, over the joint states of some axes."""
    labels, first = classes((entry.among(axes) for entry in entries), shape_over(axes))
    return Tabled(axes, labels), first


def linked(families: Sequence[Sequence[Hashable]]) -> list[int]:
    """For each family, the first one that a chain of overlapping families joins it to."""
    leaders = list(range(len(families)))
    first: dict[Hashable, int] = {}

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    for index, family in enumerate(families):
        for member in family:
            low, high = sorted((leader(index), leader(first.setdefault(member, index))))
            leaders[high] = low
    return list(map(leader, range(len(families))))
