"""Arithmetic on arrays whose entries are tables, with the cost of each step counted first.

An array is either plain NumPy numbers, or holds a `Tabled` in each place. A table that keeps
growing, as a running total does, is cut: its value becomes a node of its own.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bayesmeta.core.limits import ENUMERATION_WORK, EXACT_CELLS, Limit
from bayesmeta.fields.field import Axes, Axis, in_order, shape_among, shape_over, size_of
from bayesmeta.models.network.nodes import Node, Origin, Tabled, classes_of

TABLE_CELLS = Limit(2**22, "cells")
CUT_ABOVE, CUT_UP_TO = 64, 2**20  # cells
CUT_LAWS_ABOVE = 2**16  # the table of a law grows just once, so it is seldom worth a cut
TABLE_WORK = 1000  # operations that it takes to start on a table, however small
SHARED_CELLS = 64  # equal tables up to this size are one array, so that a plate computes each once
TOO_LARGE = "the model is too large to compute exactly:"

Row = Sequence[Tabled]  # the operands of one entry of a result
Rule = Callable[..., np.ndarray]  # works entry by entry, and broadcasts


class _Joint(NamedTuple):
    axes: Axes
    shapes: tuple[tuple[int, ...], ...]  # in which each operand broadcasts
    cells: int
    grows: bool  # whether it is larger than each operand, and than is worth keeping


def is_plain(array: np.ndarray) -> bool:
    return array.dtype != object


def array_of(entries: Sequence[Tabled], shape: Sequence[int]) -> np.ndarray:
    return np.fromiter(entries, dtype=object, count=len(entries)).reshape(shape)


class Tabulator:
    """`open` holds the nodes that are drawn but have no law yet. No other node may rest on them.

    A total keeps apart its terms whose nodes have different `sides`, which go by their origins.
    """

    spare: Axes = ()  # axes of a table that are no nodes, and come first

    def __init__(self, *, cuts: bool, sides: Mapping[Origin, Hashable] | None = None) -> None:
        self.cuts, self._sides = cuts, sides or {}
        self.open: set[Axis] = set()
        self._work = 0
        self._joints: dict[tuple[Axes, ...], _Joint] = {}
        self._shared: dict[tuple, np.ndarray] = {}
        self._functions: dict[tuple[Axes, bytes], Node] = {}

    def spend(self, cells: int, tables: int = 0) -> None:
        """Count the cells that are about to be held at once, and the tables that they are in."""
        EXACT_CELLS.require(cells, f"{TOO_LARGE} one of its arrays takes")
        work = self._work + cells + tables * TABLE_WORK
        ENUMERATION_WORK.require(work, f"{TOO_LARGE} its tables take")
        self._work = work

    def side_of(self, axis: Axis) -> Hashable:
        return self._sides.get(axis.origin) if isinstance(axis, Node) and axis.origin else None

    def is_settled(self, *arrays: np.ndarray) -> bool:
        """Whether NumPy may work on them as they are."""
        return all(map(is_plain, arrays))

    def lifted(self, array: np.ndarray) -> np.ndarray:
        """The same array, with a table in each place."""
        if not is_plain(array):
            return array
        self.spend(0, array.size)
        numbers = (self.finish(Tabled((), self.shared(np.asarray(x)))) for x in array.flat)
        return array_of(list(numbers), array.shape)

    def finish(self, entry: Tabled) -> Tabled:
        """What is kept of a number that has just been computed."""
        return entry

    def sharp(self, entry: Tabled) -> Tabled:
        """The number without its spare axes."""
        return entry

    def shared(self, values: np.ndarray) -> np.ndarray:
        if values.size > SHARED_CELLS:
            return values
        return self._shared.setdefault((values.dtype, values.shape, values.tobytes()), values)

    def apply(self, rule: Rule, *arrays: np.ndarray) -> np.ndarray:
        """A rule on the entries of arrays that broadcast."""
        if self.is_settled(*arrays):
            return np.asarray(rule(*arrays))
        together = np.broadcast(*map(self.lifted, arrays))
        self.spend(0, together.size)
        return array_of(self.compute(rule, list(together)), together.shape)

    def compute(self, rule: Rule, rows: Sequence[Row]) -> list[Tabled]:
        """A rule on each row of operands."""
        rows, joints = self.joined(rows)
        keys = [
            (joint.shapes, *[id(entry.values) for entry in row])
            for row, joint in zip(rows, joints, strict=True)
        ]
        distinct = dict(zip(keys, zip(rows, joints, strict=True), strict=True))
        self.spend(sum(joint.cells for _, joint in distinct.values()))
        results = {}
        for key, (row, joint) in distinct.items():
            operands = map(np.ndarray.reshape, [entry.values for entry in row], joint.shapes)
            values = np.asarray(rule(*operands))
            if values.size < joint.cells:
                values = np.broadcast_to(values, shape_over(joint.axes))
            results[key] = values
        pairs = zip(joints, keys, strict=True)
        return [self.finish(Tabled(joint.axes, results[key])) for joint, key in pairs]

    def joined(self, rows: Sequence[Row]) -> tuple[Sequence[Row], list[_Joint]]:
        """The rows, cut if they would grow, and the axes that each has in all."""
        joints = list(map(self._joint, rows))
        growing = [row for row, joint in zip(rows, joints, strict=True) if self._needs_cut(joint)]
        if growing and (cut := self._cut(entry for row in growing for entry in row)):
            rows = [[cut.get(entry, entry) for entry in row] for row in rows]
            joints = list(map(self._joint, rows))
        largest = max((joint.cells for joint in joints), default=0)
        TABLE_CELLS.require(largest, f"{TOO_LARGE} one of its numbers has a table of")
        return rows, joints

    def _joint(self, row: Row) -> _Joint:
        scopes = tuple([entry.axes for entry in row])
        if (joint := self._joints.get(scopes)) is None:
            axes = in_order(axis for scope in scopes for axis in scope)
            cells = size_of(axes)
            is_affordable = TABLE_CELLS.admits(cells)
            shapes = tuple(shape_among(own, axes) for own in scopes) if is_affordable else ()
            grows = cells > CUT_ABOVE * size_of(self.spare) and len(axes) > max(map(len, scopes))
            joint = self._joints[scopes] = _Joint(axes, shapes, cells, grows)
        return joint

    def _needs_cut(self, joint: _Joint) -> bool:
        if not (joint.grows and self.cuts):
            return False
        return joint.cells > CUT_LAWS_ABOVE or self.open.isdisjoint(joint.axes)

    def _cut(self, entries: Iterable[Tabled]) -> dict[Tabled, Tabled]:
        """Smaller tables for some of the entries.

        Those that read the same nodes share one new node. With a node each, the k totals of one
        count would seem to have nᵏ joint values.
        """
        by_axes: dict[Axes, list[Tabled]] = defaultdict(list)
        for entry in dict.fromkeys(entries):
            axes = self.sharp(entry).axes
            if axes and size_of(axes) <= CUT_UP_TO and self.open.isdisjoint(axes):
                by_axes[axes].append(entry)
        groups: dict[Axes, list[Tabled]] = {}
        hosts: dict[Axis, list[Axes]] = defaultdict(list)
        for axes in sorted(by_axes, key=len, reverse=True):
            near = min((hosts[axis] for axis in axes), key=len)
            host = next((host for host in near if set(axes) <= set(host)), axes)
            if host not in groups:
                groups[host] = []
                for axis in host:
                    hosts[axis].append(host)
            groups[host] += by_axes[axes]
        return {old: new for item in groups.items() for old, new in self._cut_together(*item)}

    def _cut_together(self, axes: Axes, entries: list[Tabled]) -> list[tuple[Tabled, Tabled]]:
        if size_of(axes) <= 2:
            return []
        self.spend(size_of(axes) * len(entries), 4 * len(entries))
        labels, first = classes_of([_bits(self.sharp(entry)) for entry in entries], axes)
        if 2 * len(first) > size_of(axes):
            return []
        function = labels.trimmed()
        if 2 * len(first) <= function.values.size:
            function = Tabled((self._node(function, len(first)),), np.arange(len(first)))
        states, cut = first[function.values], []
        for entry in entries:
            spare = tuple(axis for axis in self.spare if axis in entry.axes)
            values = entry.spread((*spare, *axes)).reshape(*(axis.size for axis in spare), -1)
            cut.append((entry, Tabled((*spare, *function.axes), np.asarray(values[..., states]))))
        return cut

    def _node(self, function: Tabled, size: int) -> Node:
        """One node for each function, so that a total that is written twice is known to be one."""
        key = function.axes, function.values.tobytes()
        if key not in self._functions:
            self._functions[key] = Node(size, function)
        return self._functions[key]


def _bits(entry: Tabled) -> Tabled:
    """Equal only where all later arithmetic is: 1/0.0 is not 1/−0.0."""
    values = entry.values
    return (
        Tabled(entry.axes, values.view(f"i{values.itemsize}"))
        if values.dtype.kind == "f"
        else entry
    )
