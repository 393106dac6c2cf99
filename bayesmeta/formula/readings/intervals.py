"""A formula over intervals of floats, rounded outwards. The ends may be arrays.

[∞, ∞] is a true infinity and [0, 0] a true zero: overflow and underflow give neither. Ends that
are NaN say that there may be no value at all.
"""

import math
import sys
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from bayesmeta.arithmetic.floats import TINY, Array
from bayesmeta.core.numbers import outwards
from bayesmeta.formula.fold import Reading
from bayesmeta.formula.literals import possible_error
from bayesmeta.formula.readings.kl_inverse import bisect
from bayesmeta.formula.tree import Undefined

SLACK = 2.0**-50  # a few ulps, more than any one operation loses
LARGEST = sys.float_info.max


class Interval(NamedTuple):
    low: Array
    high: Array

    @property
    def infinite(self) -> Array:
        """Where it is surely infinite."""
        return (self.low == np.inf) | (self.high == -np.inf)

    @property
    def unbounded(self) -> Array:
        return (self.high == np.inf) | (self.low == -np.inf)

    def unless(self, valueless: Array) -> "Interval":
        if not valueless.any():
            return self
        return Interval(
            np.where(valueless, np.nan, self.low), np.where(valueless, np.nan, self.high)
        )


def interval(low: float, high: float) -> Interval:
    return Interval(np.asarray(low, dtype=float), np.asarray(high, dtype=float))


def widen(low: Array, high: Array, slack: float = SLACK) -> Interval:
    """Move both ends outwards by a share of their size."""
    return Interval(low * (1 - np.copysign(slack, low)), high * (1 + np.copysign(slack, high)))


class IntervalReading(Reading[Interval]):
    """Where an interval leaves open whether an operation has a value, a `strict` reading gives NaN.

    A lenient one takes it to have a value, and notes in `assumed` that it did. That is for sampled
    figures, of which no closer reading can be had.
    """

    def __init__(self, *, strict: bool) -> None:
        self.strict, self.assumed = strict, False

    def number(self, value: Fraction) -> Interval:
        return interval(*outwards(value, value))

    def literal(self, value: float) -> Interval:
        error = possible_error(value) if math.isfinite(value) else 0.0
        return widen(*interval(value - error, value + error))

    def pi(self) -> Interval:
        return widen(*interval(math.pi, math.pi))

    def add(self, x: Interval, y: Interval) -> Interval:
        low, high = x.low + y.low, x.high + y.high
        if np.isfinite(high - low).all():
            return widen(low, high)
        low, high = np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)
        total = within_floats(low, high, x.infinite | y.infinite)
        may_clash = (x.high == np.inf) & (y.low == -np.inf) | (x.low == -np.inf) & (
            y.high == np.inf
        )
        clash = may_clash if self.strict else may_clash & x.infinite & y.infinite
        return total.unless(clash | np.isnan(x.low) | np.isnan(y.low))

    def negative(self, x: Interval) -> Interval:
        return Interval(-x.high, -x.low)

    def multiply(self, x: Interval, y: Interval) -> Interval:
        corners = np.array([a * b for a in x for b in y])
        if ((abs(corners) > TINY) & (abs(corners) < np.inf)).all():
            return widen(corners.min(axis=0), corners.max(axis=0))
        corners = np.where(np.isnan(corners), 0.0, corners)  # 0·∞
        positive = (x.high > 0) & (y.high > 0) | (x.low < 0) & (y.low < 0)
        negative = (x.high > 0) & (y.low < 0) | (x.low < 0) & (y.high > 0)
        low, high = _with_signs(corners.min(axis=0), corners.max(axis=0), negative, positive)
        product = within_floats(low, high, x.infinite | y.infinite)
        return product.unless(np.isnan(x.low) | np.isnan(y.low))

    def divide(self, x: Interval, y: Interval) -> Interval:
        clash = x.unbounded & y.unbounded if self.strict else x.infinite & y.infinite
        return self.multiply(x, _reciprocal(y)).unless(clash)

    def absolute(self, x: Interval) -> Interval:
        return Interval(np.maximum(np.maximum(x.low, -x.high), 0.0), np.maximum(-x.low, x.high))

    def floor(self, x: Interval) -> Interval:
        return Interval(np.floor(x.low), np.floor(x.high))

    def square(self, x: Interval) -> Interval:
        size = self.absolute(x)
        return self.multiply(size, size)

    def sqrt(self, x: Interval) -> Interval:
        low, high = self._not_negative(x, "root")
        return widen(np.sqrt(low), np.sqrt(high))

    def log(self, x: Interval) -> Interval:
        low, high = self._not_negative(x, "logarithm")
        return widen(np.log(low), np.log(high))

    def exp(self, x: Interval) -> Interval:
        low, high = _with_signs(np.exp(x.low), np.exp(x.high), np.asarray(False), x.high > -np.inf)
        return within_floats(low, high, x.infinite)

    def maximum(self, x: Interval, y: Interval) -> Interval:
        return Interval(np.maximum(x.low, y.low), np.maximum(x.high, y.high))

    def kl_inverse(self, x: Interval, y: Interval) -> Interval:
        a, c = (self._not_negative(z, "kl_inverse") for z in (x, y))
        self._not_negative(Interval(1 - x.high, np.where(x.low > 1, -1.0, 1.0)), "kl_inverse")
        low = np.maximum(bisect(a.low, c.low, caution=1)[0], a.low)
        high = bisect(np.minimum(a.high, 1.0), c.high, caution=-1)[1]
        beyond = x.high > 1 if self.strict else x.low > 1
        return Interval(low, high).unless(np.isnan(a.low) | np.isnan(c.low) | beyond)

    def undefined(self, what: str) -> None:
        """Called where an argument is surely negative."""
        raise Undefined(f"it takes the {what} of a negative number")

    def _not_negative(self, x: Interval, what: str) -> Interval:
        doubtful = x.low < 0
        if not doubtful.any():
            return x
        if (x.high < 0).any():
            self.undefined(what)
        if self.strict:
            return x.unless(doubtful)
        self.assumed = True
        return Interval(np.maximum(x.low, 0.0), x.high)


class QuietIntervals(IntervalReading):
    """For arrays over outcomes, where an entry that has no value may never count."""

    def undefined(self, what: str) -> None:
        pass


def _reciprocal(x: Interval) -> Interval:
    low, high = 1 / (x.high + 0.0), 1 / (x.low + 0.0)  # adding 0 makes -0 a 0
    low, high = _with_signs(low, high, (x.low < 0) & ~x.infinite, (x.high > 0) & ~x.infinite)
    ends = within_floats(low, high, (x.low == 0) & (x.high == 0))
    across = (x.low < 0) & (x.high >= 0)
    return Interval(np.where(across, -np.inf, ends.low), np.where(across, np.inf, ends.high))


def _with_signs(low: Array, high: Array, negative: Array, positive: Array) -> Interval:
    """Undo underflow, where the result may be negative or positive."""
    return Interval(
        np.where(abs(low) < TINY, np.where(negative, -TINY, 0.0), low),
        np.where(abs(high) < TINY, np.where(positive, TINY, 0.0), high),
    )


def within_floats(low: Array, high: Array, infinite: Array) -> Interval:
    """Undo overflow, unless the result may truly be infinite, and round outwards."""
    return widen(
        np.where(infinite, low, np.minimum(low, LARGEST)),
        np.where(infinite, high, np.maximum(high, -LARGEST)),
    )
