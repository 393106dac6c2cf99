"""How far a problem is from violating a claim, as one number to be raised."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import numpy as np

from bayesmeta.arithmetic.floats import SOFTENING, Arithmetic, Array
from bayesmeta.checking.critical import failure_of
from bayesmeta.checking.leaves import quantity_of
from bayesmeta.checking.search.failure import FailureRatio, margin_of
from bayesmeta.core.problem import Problem, pinned_parameters
from bayesmeta.fields.backends.floats import FloatBackend, PlainFloatBackend
from bayesmeta.fields.evaluator import Evaluator
from bayesmeta.fields.field import LEAST_SLOWNESS, Axis, Field, between
from bayesmeta.finite.formulas.compiler import Compiler
from bayesmeta.formula.fold import fold
from bayesmeta.formula.readings.arrays import FloatReading
from bayesmeta.formula.tree import Relation, Term
from bayesmeta.kinds.formulas import QUANTITY, compiler_for, table_of
from bayesmeta.kinds.kind import kind_of
from bayesmeta.kinds.numbers import Numbers
from bayesmeta.theory.ranges import OpenRange

FLOOR = 1e-6  # added to the right side, so that rounding is never mistaken for a ratio
PENALTY = 10.0  # for leaving an assumption about quantities
GRID_POINTS = (1, 49, 11, 6, 4)  # for each parameter, by how many there are


class Excess:
    """Of one line, on a problem whose numbers may then move. Its shapes, zeros and ties stay.

    It is the worst over a grid of the parameters that the problem does not pin. A bound on a
    probability of failure is taken at every δ, through each outcome's critical value.
    """

    def __init__(
        self,
        problem: Problem,
        line: Relation,
        assumed: Sequence[Relation] = (),
        ranges: Mapping[str, OpenRange] | None = None,
        slowness: int = 1,
    ) -> None:
        self.problem, self._line, self._assumed, self._slowness = problem, line, assumed, slowness
        pinned = pinned_parameters(problem)
        free = {name: ends for name, ends in (ranges or {}).items() if name not in pinned}
        bounded = (
            name
            for name in free
            if (leaf := failure_of(line, name)) is not None and margin_of(leaf) is not None
        )
        self._delta = next(bounded, None)
        grid = _grid({name: ends for name, ends in free.items() if name != self._delta})
        self._parameters: dict[str, Fraction | Field] = {**pinned, **grid}
        if self._delta is not None:  # for assumptions that read it
            self._parameters[self._delta] = free[self._delta].middle

    def at(self, numbers: Numbers, floor: float = FLOOR) -> Array:
        """The ratio of the sides minus 1, in a form that also rises where a side is 0 or less."""
        xp, (leaf, evaluator) = numbers.ar.xp, self._read(numbers)
        if self._delta is not None:
            total = self._failure.excess(evaluator(), numbers.ar)
        else:
            lhs, rhs = fold(self._line.sides(), FloatReading(xp), leaf)
            total = xp.where(rhs == np.inf, -1.0, (lhs - rhs - floor) / (abs(rhs) + floor))
        for relation in self._assumed:
            left, right = fold(relation.sides(), FloatReading(xp), leaf)
            if relation.op != "!=":
                total = total - PENALTY * xp.maximum(left - right, 0.0) / (abs(left) + 1e-3)
        return xp.max(xp.where(xp.isnan(total), -np.inf, total))

    def leaves(self, numbers: Numbers) -> Callable[[Term], Array]:
        """The value of any quantity or term, at these numbers."""
        return self._read(numbers)[0]

    @cached_property
    def _compiler(self) -> Compiler:
        return compiler_for(self.problem, max(LEAST_SLOWNESS, self._slowness))

    @cached_property
    def _failure(self) -> FailureRatio:
        assert self._delta is not None
        return FailureRatio(self._compiler, self._line.left, self._delta, self._parameters)

    def _read(
        self, numbers: Numbers
    ) -> tuple[Callable[[Term], Array], Callable[[], Evaluator[Array]]]:
        kind, ar = kind_of(self.problem), numbers.ar
        solved = kind.solve(numbers)

        @cache
        def quantity(name: str) -> Array:
            rule, formula = kind.quantities[name].exact, kind.quantities[name].formula
            if rule is None:
                assert formula is not None
                return term(formula)
            found: Any = rule(solved)
            return found if hasattr(found, "shape") else np.asarray(float(found))

        def supply(name: str) -> Array:
            own = name.removeprefix(QUANTITY)
            return table_of(numbers, name) if own == name else quantity(own)

        @cache
        def evaluator() -> Evaluator[Array]:
            only_tables = ar.traced and not kind.has_learner
            backend = PlainFloatBackend if only_tables else FloatBackend
            return Evaluator(
                backend(ar.xp, 2 * ar.slowness, SOFTENING if ar.traced else 0.0), supply
            )

        def term(leaf: Term) -> Array:
            if (name := quantity_of(kind, leaf)) is not None:
                return quantity(name)
            return evaluator().value(self._compiler.field(leaf, self._parameters))

        return term, evaluator


def _grid(ranges: Mapping[str, OpenRange]) -> dict[str, Field]:
    if not ranges:
        return {}
    places = np.sinh(np.linspace(-3, 3, GRID_POINTS[len(ranges)]))
    cases = np.array(list(itertools.product(places, repeat=len(ranges))))
    axes = (Axis(len(cases)),)
    columns = (ends.at(column) for column, ends in zip(cases.T, ranges.values(), strict=True))
    return {name: between(axes, x, x) for name, x in zip(ranges, columns, strict=True)}


class Thrifty(Arithmetic):
    """Floats that refuse what would take more than a few hundredths of a second, times `effort`."""

    def __init__(self, effort: float) -> None:
        self.slowness = max(1, round(300 / effort))
