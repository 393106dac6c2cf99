"""The terms of the notation on one problem: in intervals, in balls, and roughly in floats."""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import partial

import numpy as np

from bayesmeta.arithmetic.balls import balls_at
from bayesmeta.arithmetic.floats import TINY, Array
from bayesmeta.core.figure import Figure
from bayesmeta.core.problem import Problem
from bayesmeta.fields.backends.balls import BallBackend
from bayesmeta.fields.backends.intervals import IntervalBackend
from bayesmeta.fields.evaluator import Evaluator, GuidedFloats
from bayesmeta.fields.field import Field
from bayesmeta.formula.readings.balls import Ball, BallReading, as_ball
from bayesmeta.formula.readings.intervals import Interval, interval, widen
from bayesmeta.formula.tree import Term
from bayesmeta.kinds.formulas import QUANTITY, compiler_for, table_of
from bayesmeta.kinds.kind import kind_of
from bayesmeta.kinds.numbers import Numbers

Parameters = Mapping[str, Fraction]
BALL_ENTRY = 8  # the cost of an operation on one entry of a field, in those of bare balls
ZERO_EFFORT = 0.02  # the share of the budget for ties that may go to proving that a term is 0
NARROW = 1e-12


class TermValues:
    """`figure` and `ball` give a named quantity that stands inside a term."""

    def __init__(
        self,
        problem: Problem,
        figure: Callable[[str], Figure],
        ball: Callable[[str, int], Ball | Figure],
    ) -> None:
        self._problem, self._figure, self._ball = problem, figure, ball
        self.compiler = compiler_for(problem)
        self.intervals = Evaluator(IntervalBackend(), self._interval, self.compiler.ties)
        self.floats = GuidedFloats(self._float, self.intervals)
        self._figures: dict[Field, Figure | None] = {}
        self._balls: dict[int, tuple[BallReading, Evaluator[Array]]] = {}

    def figure(self, term: Term, parameters: Parameters) -> Figure | None:
        """None if it may have no value."""
        field = self.compiler.field(term, parameters)
        if field not in self._figures:
            self._figures[field] = self._enclose(field)
        return self._figures[field]

    def _enclose(self, field: Field) -> Figure | None:
        low, high = (float(end) + 0.0 for end in self.intervals.value(field))
        if math.isnan(low) or math.isnan(high):
            return None
        if low == high:
            return Figure(low, low, high)
        if low <= 0 <= high and high - low < NARROW:
            return Figure(0.0, low, high)
        # The middle is a poor value where, say, a root has been taken of a rounding error.
        narrow = high - low < NARROW * abs(high)
        value = low / 2 + high / 2 if narrow else float(np.nan_to_num(self.floats.value(field)))
        return Figure(min(max(value, low), high), low, high)

    def prove_zero(self, term: Term, parameters: Parameters) -> None:
        """Sides often tie at 0. Where that is cheap to prove, the figure says so from now on."""
        field, figure = self.compiler.field(term, parameters), self.figure(term, parameters)
        in_doubt = figure is not None and figure.low <= 0 < figure.high < 1e-6
        if in_doubt and self.compiler.ties.attempt(field, np.asarray(True), ZERO_EFFORT) == [0]:
            self._figures[field] = Figure(0.0, 0.0, 0.0)

    def ball(
        self, term: Term, parameters: Parameters, bits: int, *, patient: bool, strict: bool
    ) -> Ball:
        """Use it inside `precision`."""
        if bits not in self._balls:
            reading = BallReading(strict=strict)
            backend = BallBackend(reading, BALL_ENTRY * balls_at(bits, patient=True).slowness)
            supply = partial(self._balls_of, bits=bits)
            self._balls[bits] = reading, Evaluator(backend, supply, self.compiler.ties)
        slowness = BALL_ENTRY * balls_at(bits, patient=patient).slowness
        return self._balls[bits][1].value(self.compiler.field(term, parameters), slowness).item()

    @property
    def scales(self) -> int:
        """As a `BallReading` counts them, over all that was computed in balls."""
        return max((reading.scales for reading, _ in self._balls.values()), default=0)

    def _is_inexact(self, name: str) -> bool:
        """Whether it is a quantity of which the engine has no fraction."""
        quantity = kind_of(self._problem).quantities.get(name.removeprefix(QUANTITY))
        return name.startswith(QUANTITY) and quantity is not None and not quantity.rational

    def _interval(self, name: str) -> Interval | None:
        if name == "theta":
            law = table_of(Numbers(self._problem), name)
            rounding = kind_of(self._problem).rounding(self._problem)
            return widen(np.maximum(law - TINY, 0.0), law + TINY, rounding)
        if not self._is_inexact(name):
            return None
        figure = self._figure(name.removeprefix(QUANTITY))
        return interval(figure.low, figure.high)

    def _float(self, name: str) -> Array | None:
        if name == "theta":
            return table_of(Numbers(self._problem), name)
        if not self._is_inexact(name):
            return None
        return np.asarray(self._figure(name.removeprefix(QUANTITY)).value)

    def _balls_of(self, name: str, bits: int) -> Array | None:
        if name == "theta":
            return table_of(Numbers(self._problem, balls_at(bits, patient=True)), name)
        if not self._is_inexact(name):
            return None
        return np.asarray(as_ball(self._ball(name.removeprefix(QUANTITY), bits)), dtype=object)
