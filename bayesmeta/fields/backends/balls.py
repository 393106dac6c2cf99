"""Fields in ball arithmetic. Use it inside `arithmetic.balls.precision`."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from flint import arb

from bayesmeta.arithmetic.balls import BALLS, ball
from bayesmeta.arithmetic.floats import Array, fractions
from bayesmeta.core.arrays import Integers, Mask
from bayesmeta.fields.backend import Question
from bayesmeta.fields.backends.entrywise import Entrywise, Operation, each
from bayesmeta.fields.forms import Exact, Undecided, ball_of
from bayesmeta.fields.groups import Groups
from bayesmeta.formula.readings.balls import Ball, BallReading, has_no_value, is_finite, is_zero
from bayesmeta.formula.tree import Term, Undefined


class BallBackend(Entrywise):
    def __init__(self, reading: BallReading, slowness: int) -> None:
        self.reading, self.slowness = reading, slowness

    def lift(self, table: Array) -> Array:
        return each(_lift, table)

    def between(self, low: Array, high: Array) -> Array:
        raise Undecided

    def operation(self, node: Term) -> Operation:
        if node.op in ("add", "subtract", "multiply", "maximum"):
            return getattr(self.reading, node.op)

        def quietly(*args: Ball) -> Ball:
            try:
                return self.reading.apply(node, args)
            except Undefined:
                return math.nan

        return quietly

    def less(self, x: Array, y: Array) -> Array:
        return each(_less, x, y)

    def unless_zero(self, test: Array, x: Array, fill: Array) -> Array:
        return np.where(each(is_zero, test).astype(bool), fill, x)

    def not_negative(self, x: Array) -> Array:
        return each(lambda z: z.nonnegative_part() if is_finite(z) else z, x)

    def log_factorial(self, counts: Integers) -> Array:
        return BALLS.log_factorial(counts.ravel()).reshape(counts.shape)

    def times(self, v: Array, w: Array) -> Array:
        return fractions(v * w)

    def total(self, weight: Array, groups: Groups) -> Array:
        return groups.reduce(np.add, weight)

    def doubtful(self, x: Array, question: Question) -> Mask:
        def in_doubt(z: Ball) -> bool:
            if question == "whole":
                return isinstance(z, arb) and not z.is_exact()
            if not isinstance(z, arb) or not z.contains(0) or z.is_zero():
                return False
            return question == "zero" or not z >= 0

        return each(in_doubt, x).astype(bool)

    def amend(self, x: Array, where: Mask, exact: Sequence[Exact]) -> Array:
        amended = x.copy()
        amended[where] = [z if isinstance(z, float | int) else ball_of(z) for z in exact]
        return amended


def _lift(x: Fraction | int | float) -> Ball:
    return x if isinstance(x, float) else ball(x)


def _less(x: Ball, y: Ball) -> Ball:
    if has_no_value(x) or has_no_value(y):
        return math.nan
    if any(isinstance(z, arb) and not z.is_finite() for z in (x, y)):
        return arb(0.5, 0.5)
    return arb(1) if x < y else arb(0) if x >= y else arb(0.5, 0.5)
