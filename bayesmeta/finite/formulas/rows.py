"""Rows of variables. A stretch of exchangeable entries is one typical entry and a bag of counts."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from functools import reduce as fold
from typing import NamedTuple, NoReturn

import numpy as np

from bayesmeta.arithmetic import cost
from bayesmeta.arithmetic.counting import compositions
from bayesmeta.fields import numbers
from bayesmeta.fields.field import (
    Axis,
    Field,
    constant,
    in_order,
    operate,
    reduce,
    require_cells,
    shape_over,
    size_of,
    table,
    take,
)
from bayesmeta.finite.formulas.frame import Frame, Refine, require_few
from bayesmeta.formula.interpreting import entry_at
from bayesmeta.formula.tree import Undefined


class Bag:
    """The positions `start` to `start + size` of a learner, which a term does not tell apart.

    `column` gives the typical position's `S`, `ghost` or `U`. The bag's own axis lists how often
    each joint value of those occurs. It is made when it is first read.
    """

    def __init__(
        self,
        frame: Frame,
        learner: Hashable,
        positions: range,
        column: Callable[[str], Entry],
        owner: tuple[object, str] | None,
    ) -> None:
        self.learner, self.start, self.size = learner, positions.start, len(positions)
        self._frame, self._column, self._owner = frame, column, owner

    def total(self, typical: Field) -> Field:
        """The sum over the bag of something that is given for its typical position."""
        if not self.demand(typical):
            return numbers.multiply(constant(self.size), typical)
        kind, counts = self.kinds
        return reduce("sum", numbers.weighted(counts, self.by_kind(typical)), [kind])

    def demand(self, typical: Field) -> bool:
        """Whether it depends on the bag's columns. Those must then be counted."""
        owners = [self._frame.owners.get(axis) for axis in typical.axes]
        used = {(self.learner, owner[1]) for owner in owners if owner and owner[0] is self}
        if not used <= self._frame.plan.columns:
            raise Refine(columns=used)
        return bool(used)

    def by_kind(self, typical: Field) -> Field:
        """With the axis of kinds in the place of those of the columns."""
        return take(typical, self._coordinates)

    @cached_property
    def _columns(self) -> tuple[Axis, ...]:
        counted = sorted(role for name, role in self._frame.plan.columns if name == self.learner)
        return in_order(axis for role in counted for axis in _own_axes(self._column(role)))

    @cached_property
    def _axes(self) -> tuple[Axis, Axis]:
        kinds = size_of(self._columns)
        require_cells(kinds)
        require_cells(cost.multisets(kinds, self.size) * kinds)
        return Axis(cost.multisets(kinds, self.size)), Axis(kinds)

    @cached_property
    def _coordinates(self) -> dict[Axis, Field]:
        kind = self._axes[1]
        places = np.indices(shape_over(self._columns)).reshape(-1, kind.size)
        return {axis: table([kind], row) for axis, row in zip(self._columns, places, strict=True)}

    @cached_property
    def kinds(self) -> tuple[Axis, Field]:
        """An index over the joint values of the columns, and how many positions have each."""
        (axis, kind), frame = self._axes, self._frame
        counts = table([axis, kind], compositions(self.size, kind.size))
        column = frame.space.conditional(
            self._columns, lambda other: frame.owners.get(other, (None,))[0] is self
        )
        log_each = numbers.multiply(counts, operate("log_weight", self.by_kind(column)))
        log_weight = numbers.add(reduce("sum", log_each, [kind]), log_orders(counts, kind))
        frame.variable(axis, operate("exp_weight", log_weight), self._owner)
        return kind, counts


def log_orders(counts: Field, kind: Axis) -> Field:
    """The logarithm of the number of sequences that have these counts."""
    whole = numbers.log_factorial(reduce("sum", counts, [kind]))
    return numbers.subtract(whole, reduce("sum", numbers.log_factorial(counts), [kind]))


def _own_axes(entry: Entry) -> Iterator[Axis]:
    if isinstance(entry, Field):
        yield from entry.axes
        return
    for run in entry.runs:
        if run.bag is None:
            yield from _own_axes(run.entry)
        elif isinstance(run.entry, Field) and run.bag.demand(run.entry):
            yield run.bag.kinds[1].axes[0]


def open_up(bags: Iterable[Bag]) -> NoReturn:
    """Tell apart every position of some bags."""
    bags = list(bags)
    require_few(sum(bag.size for bag in bags))
    raise Refine((bag.learner, bag.start + k) for bag in bags for k in range(bag.size))


class Run(NamedTuple):
    """One entry, or the typical entry of a bag."""

    entry: Entry
    bag: Bag | None = None

    @property
    def length(self) -> int:
        return 1 if self.bag is None else self.bag.size


class Row(NamedTuple):
    runs: tuple[Run, ...]

    @property
    def length(self) -> int:
        return sum(run.length for run in self.runs)

    def map(self, function: Callable[[Entry], Entry]) -> Row:
        return Row(tuple(Run(function(run.entry), run.bag) for run in self.runs))

    def total(self, function: Callable[[Entry], Field]) -> Field:
        return add_runs([Run(function(run.entry), run.bag) for run in self.runs])

    def entries(self) -> list[Entry]:
        """Each by itself."""
        if bags := [run.bag for run in self.runs if run.bag]:
            open_up(bags)
        return [run.entry for run in self.runs]

    def cut(self, *positions: int) -> list[tuple[Run, ...]]:
        """The runs before, between and after some positions, which are in order."""
        pieces: list[list[Run]] = [[] for _ in range(len(positions) + 1)]
        start = 0
        for run in self.runs:
            inside = [p - start for p in positions if start < p < start + run.length]
            if inside and (bag := run.bag):
                raise Refine((bag.learner, bag.start + offset) for offset in inside)
            pieces[sum(start >= position for position in positions)].append(run)
            start += run.length
        return list(map(tuple, pieces))

    def around(self, position: int) -> tuple[tuple[Run, ...], Entry, tuple[Run, ...]]:
        """What is before an entry, that entry, and what is after. Python's -1 is the last."""
        position = entry_at(position, self.length)
        before, [run], after = self.cut(position, position + 1)
        return before, run.entry, after


Entry = Field | Row


def row_of(entries: Iterable[Entry]) -> Row:
    return Row(tuple(map(Run, entries)))


def as_field(entry: Entry) -> Field:
    assert isinstance(entry, Field)
    return entry


def as_row(entry: Entry) -> Row:
    assert isinstance(entry, Row)
    return entry


def add_runs(runs: Sequence[Run]) -> Field:
    terms = [run.bag.total(as_field(run.entry)) if run.bag else as_field(run.entry) for run in runs]
    return fold(numbers.add, terms) if terms else numbers.ZERO


def choose(index: Field, options: Sequence[Entry]) -> Entry:
    """options[index], for an index that is known."""
    if all(isinstance(option, Field) for option in options):
        return numbers.choose(index, list(map(as_field, options)))
    if not index.axes:
        return options[int(index.known_among(()))]
    rows = [as_row(option).entries() for option in options]
    if len(set(map(len, rows))) > 1:
        raise Undefined("a random index chooses among rows of different lengths")
    return row_of(choose(index, column) for column in zip(*rows, strict=True))
