"""One name for each exact value, however it was reached."""

from collections import defaultdict
from collections.abc import Hashable

from flint import fmpq

from bayesmeta.arithmetic.balls import precision
from bayesmeta.fields.forms import (
    BITS,
    MAX_PRODUCTS,
    Exact,
    Form,
    FormReading,
    Undecided,
    sign,
)
from bayesmeta.formula.readings.balls import has_no_value

GRID = 2**40  # values that are equal fall in one cell of so many to the unit, or in the next


class DistinctValues:
    def __init__(self, reading: FormReading) -> None:
        self._reading = reading
        self._names: dict[Hashable, Exact] = {}
        self._cells: dict[int, list[Exact]] = defaultdict(list)

    def name(self, x: Exact) -> Hashable:
        """The first value that was seen and is provably equal. Undecided, if one may be."""
        if not isinstance(x, fmpq | Form):
            return None if has_no_value(x) else x
        key = x.key if isinstance(x, Form) else x
        if key not in self._names:
            self._names[key] = self._first_equal(x)
        found = self._names[key]
        return int(found.p) if isinstance(found, fmpq) and found.q == 1 else found

    def _first_equal(self, x: fmpq | Form) -> Exact:
        cell = _cell(x)
        self._reading.budget = MAX_PRODUCTS
        for other in (y for near in (cell, cell - 1, cell + 1) for y in self._cells.get(near, ())):
            if sign(self._reading.subtract(x, other)) == 0:
                return other
        if isinstance(x, Form) and x.ball.contains_integer():  # integers are never listed here
            raise Undecided
        self._cells[cell].append(x)
        return x


def _cell(x: fmpq | Form) -> int:
    if isinstance(x, fmpq):
        return int((x * GRID).floor())
    with precision(BITS):
        scaled = x.ball * GRID
        if not scaled.rad() < 0.25:
            raise Undecided
        return int(scaled.mid().floor().fmpz())
