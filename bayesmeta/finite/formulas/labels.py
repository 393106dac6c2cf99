"""Which outcomes a variable tells apart. Two values are one only if they are provably equal."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from bayesmeta.core.arrays import Integers
from bayesmeta.fields import numbers
from bayesmeta.fields.distinct import DistinctValues
from bayesmeta.fields.field import (
    Axes,
    Axis,
    Field,
    axes_of,
    in_order,
    require_cells,
    shape_over,
    size_of,
    table,
    take,
)
from bayesmeta.finite.formulas.frame import Frame
from bayesmeta.finite.formulas.rows import Bag, Entry, Run, log_orders, row_of
from bayesmeta.formula.readings.balls import has_no_value

MAX_CODE = 2**62
Outcome = tuple[Hashable, ...]


class Label(NamedTuple):
    """The entries of a bag are labelled by their counts. Each label then stands for several
    sequences, which are equally likely, and `log_orders` says how many."""

    codes: Field  # 0, 1, …
    outcomes: Callable[[], Sequence[Outcome]]  # the value that each code stands for
    log_orders: Field | None = None
    layout: Hashable = None  # outcomes can be compared only where this is equal
    bags: frozenset[Bag] = frozenset()


class Labeller:
    def __init__(self, frame: Frame, values: DistinctValues) -> None:
        self._frame, self._values = frame, values
        self._found: dict[tuple[Run, ...], Label] = {}

    def label(self, variable: Entry) -> Label:
        """An outcome is a tuple: a value for each single number, and counts for each bag."""
        runs = tuple(_flatten(variable))
        if runs not in self._found:
            self._found[runs] = self._of_runs(runs)
        return self._found[runs]

    def _of_runs(self, runs: tuple[Run, ...]) -> Label:
        if len(runs) == 1 and isinstance(runs[0].entry, Field) and runs[0].bag is None:
            return self._of_number(runs[0].entry)
        bags = list(dict.fromkeys(run.bag for run in runs if run.bag))
        parts = [self.label(run.entry) for run in runs if run.bag is None]
        parts += [self._of_bag(bag, [run.entry for run in runs if run.bag is bag]) for bag in bags]
        axes = axes_of(*(part.codes for part in parts))
        require_cells(size_of(axes))
        columns = [_flat(part.codes, axes) for part in parts]
        codes, first = _number_rows(columns, size_of(axes))

        @cache
        def outcomes() -> list[Outcome]:
            pairs = [(p.outcomes(), c[first].tolist()) for p, c in zip(parts, columns, strict=True)]
            return [sum((values[own[k]] for values, own in pairs), ()) for k in range(len(first))]

        orders = None
        for part in parts:
            if part.log_orders is not None:
                orders = numbers.add(orders, part.log_orders) if orders else part.log_orders
        places = tuple(run.bag and bags.index(run.bag) for run in runs)
        layout = (places, tuple(part.layout for part in parts)) if bags else None
        every_bag = frozenset(bags).union(*(part.bags for part in parts))
        return Label(_field(axes, codes), outcomes, orders, layout, every_bag)

    def _of_number(self, field: Field) -> Label:
        if field.known is not None:
            wholes, codes = np.unique(field.known, return_inverse=True)
            return Label(_field(field.axes, codes), lambda: [(k,) for k in wholes.tolist()])
        entries = self._frame.ties.entries(field)
        valueless = _field(field.axes, np.array(list(map(has_no_value, entries))) * 1)
        self._frame.require_impossible(valueless, "one of its variables may have no value")
        seen: dict[Hashable, int] = {}
        codes = [seen.setdefault(self._values.name(x), len(seen)) for x in entries]
        return Label(_field(field.axes, np.array(codes)), lambda: [(name,) for name in seen])

    def _of_bag(self, bag: Bag, entries: Sequence[Entry]) -> Label:
        typical = self.label(row_of(entries))
        value = Axis(int(typical.codes.known_among(typical.codes.axes).max()) + 1)
        if bag.demand(typical.codes):
            axes, counts = _count_values(bag, typical.codes, value.size)
        else:
            axes = typical.codes.axes
            counts = bag.size * np.eye(value.size, dtype=np.int64)[_flat(typical.codes, axes)]
        codes, first = _number_rows(list(counts.T), len(counts))
        labels, code, distinct = _field(axes, codes), Axis(len(first)), counts[first]
        orders = take(log_orders(table([value, code], distinct.T), value), {code: labels})
        if typical.log_orders is not None:
            orders = numbers.add(orders, bag.total(typical.log_orders))

        def outcomes() -> list[Outcome]:
            values = typical.outcomes()
            held = ([(values[v], k) for v, k in enumerate(row) if k] for row in distinct.tolist())
            return [(frozenset(pairs),) for pairs in held]

        return Label(labels, outcomes, orders, (bag.size, typical.layout), typical.bags)


def _count_values(bag: Bag, typical: Field, values: int) -> tuple[Axes, Integers]:
    """The axes of the outcomes, and [outcome, value]: how many of the bag have that value."""
    kind, counts = bag.kinds
    by_kind = bag.by_kind(typical)
    outside = tuple(axis for axis in by_kind.axes if axis is not kind)
    axes = in_order([counts.axes[0], *outside])
    require_cells(max(size_of(axes), by_kind.cells) * values // 4)
    codes = np.moveaxis(by_kind.known_among(by_kind.axes), by_kind.axes.index(kind), 0)
    holds = (codes[..., None] == np.arange(values)).astype(float)  # [kind, *outside, value]
    found = np.tensordot(counts.known_among(counts.axes), holds, 1)  # [bag, *outside, value]
    found = np.moveaxis(found, 0, axes.index(counts.axes[0]))
    return axes, found.reshape(-1, values).astype(np.int64)


def _flatten(variable: Entry) -> Iterator[Run]:
    if isinstance(variable, Field):
        yield Run(variable)
        return
    for run in variable.runs:
        yield from [run] if run.bag else _flatten(run.entry)


def _flat(field: Field, axes: Axes) -> Integers:
    return np.broadcast_to(field.known_among(axes), shape_over(axes)).ravel()


def _field(axes: Axes, entries: Integers) -> Field:
    return table(axes, entries.reshape(shape_over(axes)))


def _number_rows(columns: Sequence[Integers], rows: int) -> tuple[Integers, Integers]:
    """A code for each row of some columns, and the first row that has each code."""
    code, bound = np.zeros(rows, dtype=np.int64), 1
    for column in columns:
        radix = int(column.max()) + 1
        if bound * radix >= MAX_CODE:
            code, bound = np.unique(code, return_inverse=True)[1], rows
        code, bound = code * radix + column, bound * radix
    _, first, code = np.unique(code, return_index=True, return_inverse=True)
    return code, first
