"""The arithmetics that exact rules are written over.

A rule uses `+ - * / @`, `.sum`, indexing and `ar.xp` on its arrays, and the methods here for all
else. So one rule gives floats for values, balls for certificates and tracers for gradients.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesmeta.core.arrays import Fractions, Integers, Mask

EPSILON = 2.0**-52
TINY = 1e-300  # below this floats lose digits, and then become 0
SOFTENING = 1e-14  # added to what is under a root, where its gradient must be finite

# The numbers of some arithmetic, with any number of axes: floats, fractions, balls or tracers.
# Rules use only the part of NumPy's interface that JAX shares.
Array = NDArray[Any]
# What a rule gives for a quantity: a scalar of its arithmetic, or a number that is known exactly.
Scalar = Array | Fraction | float


class _Infinite(float):
    """An infinity proved from supports, as opposed to a float that overflowed."""

    def __reduce__(self) -> str:
        return "INFINITE"


INFINITE = _Infinite("inf")


class Arithmetic:
    """NumPy floats. Other arithmetics override what differs."""

    xp: Any = np
    slowness = 1  # the cost of an operation, in those of floats
    traced = False  # whether the numbers are JAX tracers, and not those of the problem

    def lift(self, table: object) -> Array:
        """Fractions or integers, nested in tuples or an array, as an array of this arithmetic."""
        return np.asarray(table, dtype=float)

    def lift_log(self, table: object) -> Array:
        """Their logarithms, with 0 for log 0. A probability of 1e-400 does not underflow."""
        return np.asarray(_log_fractions(fractions(table)), dtype=float)

    def exp(self, x: Array) -> Array:
        return self.xp.exp(x)

    def log(self, x: Array) -> Array:
        """The logarithm, with 0 for log 0: such a term always has weight 0."""
        return self.xp.log(self.xp.where(x > 0, x, 1.0))

    def log1p(self, x: Array) -> Array:
        return self.xp.log1p(x)

    def log_factorial(self, counts: Integers) -> Array:
        every_count = range(int(counts.max(initial=0)) + 1)
        return np.array([math.lgamma(count + 1) for count in every_count])[counts]

    def sqrt(self, x: Array) -> Array:
        """The root of something that is known not to be negative."""
        return self.xp.sqrt(self.xp.maximum(x, 0.0))

    def max(self, x: Array, axis: int | None = None) -> Array:
        return self.xp.max(x, axis=axis)

    def keep(self, mask: Mask, x: Array) -> Array:
        """`x` where the mask is true, and exactly 0 elsewhere."""
        return x if mask.all() else self.xp.where(mask, x, self.lift(0))

    def divide(self, x: Array, y: Array) -> Array:
        """x / y, for a y that is 0 only where x is; the quotient is then 0."""
        return x / self.xp.where(y > 0, y, 1.0)

    def difference(self, x: Array, y: Array) -> Array:
        """x - y. Floats give 0 when all that is left is rounding."""
        return np.where(abs(x - y) <= 256 * EPSILON * (abs(x) + abs(y)), 0.0, x - y)

    def log_sum_exp(self, logits: Array, mask: Mask) -> Array:
        """log Σ exp over the last axis, where the mask is true; 0 where it never is."""
        masked = logits if mask.all() else self.xp.where(mask, logits, -np.inf)
        top = self.keep(np.asarray(mask.any(axis=-1)), masked.max(axis=-1))
        return top + self.log(self.exp(masked - top[..., None]).sum(axis=-1))

    def log_softmax(self, logits: Array, mask: Mask) -> Array:
        """Normalised log-probabilities over the last axis, and 0 where the mask is false."""
        masked = logits if mask.all() else self.xp.where(mask, logits, -np.inf)
        shifted = masked - masked.max(axis=-1, keepdims=True)
        return self.keep(mask, shifted - self.log(self.exp(shifted).sum(axis=-1, keepdims=True)))

    def divergence(self, p: Array, q: Array) -> Array:
        """The terms p log(p/q) - p + q, whose sum over two distributions is D(p ‖ q).

        No term is negative, so a divergence near 0 keeps its digits. q is 0 only where p is.
        """
        return self.divergence_of_logs(p, self.log(p), q, self.log(q))

    def divergence_of_logs(self, p: Array, log_p: Array, q: Array, log_q: Array) -> Array:
        """The same terms, where the logarithms are known even if q has underflowed."""
        close = abs(p - q) < q / 2
        shift = self.divide(np.where(close, self.difference(p, q), 0.0), q)
        near = q * ((1 + shift) * np.log1p(shift) - shift)
        return np.where(close, np.maximum(near, 0.0), p * (log_p - log_q) - p + q)


class Rationals(Arithmetic):
    """Fractions, for the rules that need no more than `+ - * /`: they decide ties."""

    slowness = 1000

    def lift(self, table: object) -> Array:
        return np.asarray(_as_fractions(fractions(table)), dtype=object)


FLOATS = Arithmetic()
RATIONALS = Rationals()


def fractions(table: object) -> Fractions:
    """Nested tuples as an array of Python numbers."""
    return np.asarray(table, dtype=object)


def support(table: object) -> Mask:
    """Where a table of fractions is not 0."""
    return fractions(table).astype(bool)


def _log_fraction(x: Fraction) -> float:
    if float(x) > TINY:
        return math.log(x)
    return math.log(x.numerator) - math.log(x.denominator) if x else 0.0


_as_fractions = np.frompyfunc(Fraction, 1, 1)
_log_fractions = np.frompyfunc(_log_fraction, 1, 1)
