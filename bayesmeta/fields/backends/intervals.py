"""Fields in intervals of floats, rounded outwards. A weight is its logarithm."""

from collections.abc import Callable, Sequence

import numpy as np

from bayesmeta.arithmetic.balls import enclosure, precision
from bayesmeta.arithmetic.floats import EPSILON, Array
from bayesmeta.core.arrays import Integers, Mask
from bayesmeta.core.numbers import outwards
from bayesmeta.fields.backend import Backend, Question
from bayesmeta.fields.backends.floats import FloatBackend
from bayesmeta.fields.forms import Exact, ball_of
from bayesmeta.fields.groups import Groups
from bayesmeta.formula.readings.intervals import (
    SLACK,
    Interval,
    QuietIntervals,
    widen,
    within_floats,
)
from bayesmeta.formula.tree import Term

_FLOATS = FloatBackend()


class IntervalBackend(Backend[Interval]):
    def __init__(self, slowness: int = 20) -> None:
        self.slowness, self._reading = slowness, QuietIntervals(strict=True)

    def lift(self, table: Array) -> Interval:
        if table.dtype != object:
            floats = table.astype(float)
            return Interval(floats, floats) if abs(floats).max() < 2**53 else widen(floats, floats)
        ends = [(x, x) if isinstance(x, float) else outwards(x, x) for x in table.flat]
        return Interval(*np.array(ends).T.reshape(2, *table.shape))

    def between(self, low: Array, high: Array) -> Interval:
        return Interval(low, high)

    def rearrange(self, x: Interval, move: Callable[[Array], Array]) -> Interval:
        return Interval(move(x.low), move(x.high))

    def apply(self, node: Term, args: Sequence[Interval]) -> Interval:
        if len(args) == 2 and args[0].low.shape != args[1].low.shape:
            ends = np.broadcast_arrays(*args[0], *args[1])
            args = Interval(*ends[:2]), Interval(*ends[2:])
        return self._reading.apply(node, args)

    def less(self, x: Interval, y: Interval) -> Interval:
        found = Interval(np.where(x.high < y.low, 1.0, 0.0), np.where(x.low < y.high, 1.0, 0.0))
        return found.unless(np.isnan(x.low) | np.isnan(y.low))

    def unless_zero(self, test: Interval, x: Interval, fill: Interval) -> Interval:
        zero = (test.low == 0) & (test.high == 0)
        return Interval(np.where(zero, fill.low, x.low), np.where(zero, fill.high, x.high))

    def not_negative(self, x: Interval) -> Interval:
        return Interval(np.maximum(x.low, 0.0), np.maximum(x.high, 0.0))

    def log_factorial(self, counts: Integers) -> Interval:
        value = _FLOATS.log_factorial(counts)
        return widen(value, value, 8 * SLACK)

    def sum(self, x: Interval, groups: Groups) -> Interval:
        low, high = _FLOATS.sum(x.low, groups), _FLOATS.sum(x.high, groups)
        slack = groups.longest * EPSILON
        below, above = (
            _FLOATS.sum(np.where(np.isinf(end), 0, abs(end) * slack), groups) for end in x
        )
        total = Interval(low - below, high + above)
        if np.isfinite(high - low).all():
            return total
        infinite, up, down = (
            groups.reduce(np.logical_or, mask)
            for mask in (x.infinite, x.high == np.inf, x.low == -np.inf)
        )
        # A partial sum that overflowed says nothing of the whole, unless all terms have its sign.
        mixed = groups.reduce(np.logical_or, x.low < 0) & groups.reduce(np.logical_or, x.high > 0)
        lost = mixed & ~infinite & ((low == np.inf) | (high == -np.inf))
        return within_floats(*total, infinite).unless(up & down | lost | np.isnan(high))

    def max(self, x: Interval, groups: Groups) -> Interval:
        return self.rearrange(x, lambda end: _FLOATS.max(end, groups))

    def weight(self, probability: Interval) -> Interval:
        return self._reading.log(probability)

    def probability(self, weight: Interval) -> Interval:
        low, high = self._reading.exp(weight)
        return Interval(low, np.minimum(high, 1.0))

    def exp_weight(self, logarithm: Interval) -> Interval:
        return logarithm

    def log_weight(self, weight: Interval) -> Interval:
        return weight

    def times(self, v: Interval, w: Interval) -> Interval:
        return widen(v.low + w.low, v.high + w.high)

    def share(self, part: Interval, whole: Interval) -> Interval:
        low, high = widen(part.low - whole.high, part.high - whole.low)
        low = np.where(part.low == -np.inf, -np.inf, low)
        return Interval(low, np.where(part.high == -np.inf, -np.inf, np.minimum(high, 0.0)))

    def total(self, weight: Interval, groups: Groups) -> Interval:
        low, high = widen(_FLOATS.total(weight.low, groups), _FLOATS.total(weight.high, groups))
        error = (2 * groups.longest + 8) * EPSILON
        return Interval(low - error, high + error)

    def doubtful(self, x: Interval, question: Question) -> Mask:
        if question == "whole":
            return x.low < x.high
        if question == "negative":
            return (x.low < 0) & (x.high >= 0)
        return (x.low <= 0) & (x.high >= 0) & (x.low < x.high)

    def amend(self, x: Interval, where: Mask, exact: Sequence[Exact]) -> Interval:
        low, high = np.array(x.low), np.array(x.high)
        low[where], high[where] = np.transpose([_ends(value) for value in exact])
        return Interval(low, high)


def _ends(value: Exact) -> tuple[float, float]:
    if isinstance(value, float | int):
        return value, value
    with precision(128):
        figure = enclosure(ball_of(value))
    return figure.low, figure.high
