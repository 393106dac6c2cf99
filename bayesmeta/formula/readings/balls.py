"""A formula in ball arithmetic. Use it inside `arithmetic.balls.precision`.

A value is an `arb`, or a float: an infinity that is exact, or NaN where there may be no value.
A value that exists but cannot be placed, such as ∞ times a ball around 0, is an `arb` that is not
finite.
"""

import math
from collections.abc import Callable
from fractions import Fraction

from flint import arb

from bayesmeta.arithmetic.balls import ball, root
from bayesmeta.core.figure import Figure
from bayesmeta.formula.fold import Reading
from bayesmeta.formula.literals import possible_error
from bayesmeta.formula.readings.kl_inverse import kl_inverse_of_balls
from bayesmeta.formula.tree import Undefined

Ball = arb | float


class BallReading(Reading[Ball]):
    """Under a root or a logarithm, a ball around 0 may have no value. A `strict` reading says so.
    A lenient one takes it for 0 or more, and notes in `assumed` that it did.

    `scales` is how many powers of 2 lie between 1 and the farthest number that was added to or
    exponentiated. So many bits may be lost to cancellation.
    """

    def __init__(
        self, *, strict: bool, literal_error: Callable[[float], float] = possible_error
    ) -> None:
        self.strict, self.literal_error = strict, literal_error
        self.assumed, self.scales = False, 0

    def number(self, value: Fraction) -> Ball:
        return ball(value)

    def literal(self, value: float) -> Ball:
        return value if math.isinf(value) else arb(value, self.literal_error(value))

    def pi(self) -> Ball:
        return arb.pi()

    def add(self, x: Ball, y: Ball) -> Ball:
        if isinstance(x, arb) and isinstance(y, arb):
            return self._noted(x) + self._noted(y)
        return _beside_infinity(x) + _beside_infinity(y)

    def negative(self, x: Ball) -> Ball:
        return -x

    def multiply(self, x: Ball, y: Ball) -> Ball:
        if has_no_value(x) or has_no_value(y):
            return math.nan
        if is_zero(x) or is_zero(y):
            return arb(0)
        if isinstance(x, arb) and isinstance(y, arb):
            return x * y
        sign = _sign(x) * _sign(y)
        return sign * math.inf if sign else arb.nan()

    def divide(self, x: Ball, y: Ball) -> Ball:
        if is_finite(y):
            assert isinstance(y, arb)
            return self.multiply(x, math.inf if y.is_zero() else 1 / y)
        if not is_finite(x) or has_no_value(y):
            return math.nan
        return self.multiply(x, arb(0) if isinstance(y, float) else y)

    def absolute(self, x: Ball) -> Ball:
        return abs(x)

    def floor(self, x: Ball) -> Ball:
        return x.floor() if isinstance(x, arb) else x

    def sqrt(self, x: Ball) -> Ball:
        x = self._not_negative(x, "root")
        return root(x) if isinstance(x, arb) else x

    def log(self, x: Ball) -> Ball:
        x = self._not_negative(x, "logarithm")
        if not isinstance(x, arb):
            return x
        return -math.inf if x.is_zero() else x.log()

    def exp(self, x: Ball) -> Ball:
        if isinstance(x, arb):
            return self._noted(x).exp()
        return arb(0) if x < 0 else x

    def power(self, x: Ball, y: Ball) -> Ball:
        base = self._not_negative(x, "logarithm")
        if isinstance(base, arb) and base.contains(0) and not base.is_zero() and y > 0:
            top = super().power(base.upper(), y)  # the logarithm of the whole ball is not finite
            return top.union(arb(0)) if isinstance(top, arb) else arb.nan()
        return super().power(base, y)

    def maximum(self, x: Ball, y: Ball) -> Ball:
        if has_no_value(x) or has_no_value(y):
            return math.nan
        if not isinstance(x, arb):
            return x if x > 0 else y
        return x.max(y) if isinstance(y, arb) else self.maximum(y, x)

    def kl_inverse(self, x: Ball, y: Ball) -> Ball:
        a, room, c = (self._not_negative(z, "kl_inverse") for z in (x, 1 - x, y))
        if any(map(has_no_value, (a, room, c))) or not isinstance(a, arb):
            return math.nan
        if not isinstance(c, arb):
            return arb(1)
        return kl_inverse_of_balls(a, c) if c.is_finite() else arb(0.5, 0.5)

    def _not_negative(self, x: Ball, what: str) -> Ball:
        if x < 0:
            raise Undefined(f"it takes the {what} of a negative number")
        if not isinstance(x, arb) or x >= 0:
            return x
        if self.strict or not x.is_finite():
            return math.nan
        self.assumed = True
        return x.nonnegative_part()

    def _noted(self, x: arb) -> arb:
        if x.is_finite() and not x.contains(0):
            mantissa, exponent = x.mid().man_exp()
            self.scales = max(self.scales, abs(int(exponent) + mantissa.bit_length()))
        return x


def as_ball(value: Ball | Figure) -> Ball:
    if not isinstance(value, Figure):
        return value
    if value.low == math.inf or value.high == -math.inf:
        return value.value
    return arb(value.low).union(arb(value.high))


def has_no_value(x: object) -> bool:
    return isinstance(x, float) and math.isnan(x)


def _beside_infinity(x: Ball) -> float:
    """What a term adds to a sum that is infinite or has no value."""
    if isinstance(x, arb):
        return 0.0 if x.is_finite() else math.nan
    return x


def is_finite(x: Ball) -> bool:
    return isinstance(x, arb) and x.is_finite()


def is_zero(x: Ball) -> bool:
    return isinstance(x, arb) and x.is_zero()


def _sign(x: Ball) -> int:
    """0 if the ball leaves it open."""
    return 1 if x > 0 else -1 if x < 0 else 0
