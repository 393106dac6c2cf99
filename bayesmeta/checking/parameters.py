"""The values of a claim's parameters at which it comes closest to failing.

Floats only choose where to look. The verdict is then reached at those values, as at pinned ones.
"""

import contextlib
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR
from fractions import Fraction

import numpy as np

from bayesmeta.arithmetic.floats import TINY
from bayesmeta.checking.critical import (
    COVERS,
    CriticalValues,
    failure_of,
    probabilities_in,
)
from bayesmeta.checking.terms import Parameters, TermValues
from bayesmeta.core.arrays import Floats
from bayesmeta.core.errors import TooLarge
from bayesmeta.fields.field import Axis, Field, between, in_order, shape_over
from bayesmeta.formula.tree import Relation, Undefined
from bayesmeta.theory.ranges import OpenRange

# Places on the line, which `OpenRange.at` maps onto a range: a finer grid for fewer parameters.
GRIDS = (
    (-14, -9, -6, -4.5, -3.5, -2.5, -1.8, -1.2, -0.6, 0, 0.6, 1.2, 1.8, 2.5, 3.5, 4.5, 6, 9, 14),
    (-9, -5, -3, -2, -1, 0, 1, 2, 3, 5, 9),
    (-6, -3, -1, 0, 1, 3, 6),
    (-4, -1.5, 0, 1.5, 4),
)
ZOOMS = (0.25, 0.05, 0.01)  # the steps of finer grids around the worst place so far
NUDGE = 1e-6  # to either side of a critical value
GAPS = (1e-7, 1e-10, 1e-13)  # relative, below a probability of failure
PICKED = 24  # critical values, spread evenly, beside those that look worst
DIGITS = 9


class ParameterSearch:
    """Over the `free` parameters of one line. A case is a row of places, one for each."""

    def __init__(
        self,
        terms: TermValues,
        line: Relation,
        assumed: Sequence[Relation],
        free: Mapping[str, OpenRange],
        pinned: Parameters,
    ) -> None:
        self._terms, self._line, self._assumed = terms, line, assumed
        self._free, self._pinned, self._names = free, pinned, list(free)
        self._failure = next((n for n in free if failure_of(line, n) is not None), None)
        self._critical: CriticalValues | None = None  # of the failure probability
        self._cases: Floats = np.zeros((0, len(free)))  # those of its critical values
        self._tried = 0

    def worst(self) -> list[Parameters]:
        """A few values, among which is the worst that was found."""
        grid = GRIDS[len(self._names) - 1]
        cases = np.array(list(itertools.product(grid, repeat=len(self._names))), dtype=float)
        usual = [[math.log(1 / 19) if name == self._failure else 0.0 for name in self._names]]
        zooms = () if self._failure else ZOOMS
        try:  # δ = 0.05 comes first, and so is the one shown if no value is worse than another
            cases = np.concatenate([usual, cases, *self._at_critical_values(grid)])
            excess = self._excess(cases)
            for step in zooms:
                around = itertools.product(np.arange(-2, 3) * step, repeat=len(self._names))
                nearby = cases[excess[0].argmax()] + np.array(list(around))
                cases = np.concatenate([cases, nearby])
                excess = np.concatenate([excess, self._excess(nearby)], axis=1)
            self._tried, chosen = len(cases), cases[excess.argmax(axis=1)]
        except (TooLarge, Undefined):  # floats cannot take them all at once, so each is judged
            self._critical = None
            chosen = np.array(list(itertools.product(GRIDS[-1], repeat=len(self._names))))
            self._tried = len(chosen)
        found = [self._round(self._values(case), DIGITS) for case in chosen]
        found += self._below_the_probability()
        return list({tuple(values.items()): values for values in found}.values())

    def _below_the_probability(self) -> list[Parameters]:
        """Any δ between a critical value and the probability that it brings is a violation. The
        probability is known far more closely, so the narrowest such gaps are found from its end."""
        if self._critical is None or self._failure is None:
            return []
        ends, (places, after, _) = self._free[self._failure], self._critical.crossings
        bottom = ends.at(places)
        top = np.where(places < np.inf, np.minimum(after, float(ends.high)), 0.0)
        widest = np.unravel_index((top / np.maximum(bottom, TINY)).argmax(), top.shape)
        if not top[widest] > max(bottom[widest] * (1 - NUDGE), 0):
            return []
        case = self._round(self._values(self._cases[widest[0]]), DIGITS)
        is_wide = top[widest] > bottom[widest] * (1 + NUDGE)
        deltas = (
            Fraction(f"{top[widest] * (1 - gap):.15g}") for gap in GAPS[: 1 if is_wide else None]
        )
        return [{**case, self._failure: delta} for delta in deltas if ends.holds(delta)]

    def simpler(self, violated: Parameters) -> Iterator[Parameters]:
        """Rounder values, the roundest first, at which floats still see a violation."""
        exact = {name: float(violated[name]) for name in self._names}
        roundings = list(itertools.product((ROUND_CEILING, ROUND_FLOOR), repeat=len(exact)))
        for digits, ways in itertools.product(range(1, 7), roundings):
            values = self._round(exact, digits, ways)
            with contextlib.suppress(TooLarge, Undefined):
                left, right = self._sides(self._line, {**self._pinned, **values})
                if left > right:
                    yield values

    def coverage(self) -> str:
        """For which values a line that holds at the worst ones is known to hold."""
        others = [name for name in self._names if name != self._failure]
        with contextlib.suppress(TooLarge):
            for ends, words in COVERS.items():
                if self._critical and self._critical.covers(*ends):
                    rest = f", at the values tried of {' and '.join(others)}" if others else ""
                    return f"for every {self._failure}{words}{rest}"
        return f"at the worst of {self._tried} values tried of {' and '.join(self._names)}"

    def _values(self, places: Floats) -> dict[str, Floats]:
        """Each parameter's values at places[..., parameter]."""
        columns = zip(self._free.items(), np.moveaxis(places, -1, 0), strict=True)
        return {name: ends.at(column) for (name, ends), column in columns}

    def _round(
        self, values: Mapping[str, Floats | float], digits: int, ways: Sequence[str] | None = None
    ) -> Parameters:
        """To so many digits, or to as many more as keep them inside their ranges."""
        rounded = {}
        for (name, ends), way in zip(self._free.items(), ways or [None] * len(values), strict=True):
            found = ends.rounded(values[name], digits, way)
            rounded[name] = ends.middle if found is None else found
        return rounded

    def _bind(self, values: Mapping[str, Floats], axis: Axis) -> dict[str, Fraction | Field]:
        shape = shape_over(in_order([axis]))
        columns = {name: column.reshape(shape) for name, column in values.items()}
        return {**self._pinned, **{n: between(in_order([axis]), x, x) for n, x in columns.items()}}

    def _sides(self, line: Relation, bindings: Mapping[str, Fraction | Field]) -> list[Floats]:
        fields = [self._terms.compiler.field(side, bindings) for side in line.sides()]
        return [self._terms.floats.value(field) for field in fields]

    def _excess(self, cases: Floats) -> Floats:
        """[2, case]: by how much the left side is larger, relative to the right and absolutely."""
        bindings = self._bind(self._values(cases), Axis(len(cases)))
        left, right = np.broadcast_arrays(*self._sides(self._line, bindings), cases[:, 0])[:2]
        with np.errstate(all="ignore"):
            relative = np.where(
                np.isinf(right), -np.sign(right), (left - right) / (abs(right) + 1e-300)
            )
            excess = np.nan_to_num([relative, left - right], nan=-np.finfo(float).max)
        for relation in self._assumed:
            if relation.facts.free and relation.op in ("<", "<="):
                smaller, larger = self._sides(relation, bindings)
                excess = np.where(smaller <= larger, excess, -np.inf)
        return excess

    def _at_critical_values(self, grid: Sequence[float]) -> Iterator[Floats]:
        for column, name in enumerate(self._names):
            if self._failure not in (None, name):
                continue
            grids = [(0.0,) if other == name else grid for other in self._names]
            cases = np.array(list(itertools.product(*grids)), dtype=float)
            axis = Axis(len(cases))
            others = self._bind(self._values(cases), axis)
            for leaf in probabilities_in(self._line, name):
                found = CriticalValues(self._terms, leaf, name, self._free[name], others, axis)
                self._critical, self._cases = found if name == self._failure else None, cases
                rows, places = self._pick(found, name)
                for nudge in (NUDGE,) if self._critical else (-NUDGE, NUDGE):
                    picked = cases[rows]
                    picked[:, column] = places + nudge
                    yield picked

    def _pick(self, found: CriticalValues, name: str) -> tuple[np.ndarray, Floats]:
        """The cases and places of the critical values that are worth trying."""
        rows, outcomes = np.nonzero(np.isfinite(found.crossings.place))
        places, after = (part[rows, outcomes] for part in found.crossings[:2])
        values = abs(self._free[name].at(places)) + TINY
        worst = [np.argsort(-chance / values)[:3] for chance in (after, 1 - after)]
        spread = np.linspace(0, len(places) - 1, min(PICKED, len(places))).astype(int)
        chosen = worst[0] if name == self._failure else np.unique(np.concatenate([*worst, spread]))
        return rows[chosen], places[chosen]
