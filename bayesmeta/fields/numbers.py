"""Arithmetic and logic on fields. An event is a field of 0s and 1s."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce

import numpy as np

from bayesmeta.fields.field import (
    Field,
    arithmetic,
    constant,
    integers,
    operate,
    settle,
)
from bayesmeta.formula.interpreting import KEEP_WHOLE
from bayesmeta.formula.tree import Term, number

ZERO, ONE, HALF = constant(0), constant(1), constant(Fraction(1, 2))
MINUS_INFINITY = constant(-math.inf)
MAX_WHOLE = 2**26  # a product of two such integers is exact in a float
MAX_EXPONENTS = 16


def calculate(op: str, *args: Field) -> Field:
    """An operation of `formula.tree.ARITHMETIC`."""
    if op in KEEP_WHOLE and all(
        x.known is not None and abs(x.known).max() < MAX_WHOLE for x in args
    ):
        return integers(getattr(np, op), *args)
    return arithmetic(Term(op), *args)


def calculate_with_care(node: Term, args: Sequence[Field]) -> Field:
    """The same for a user's formula, where rounding must not hide a 0 under a root, in a
    logarithm or in a divisor."""
    if not args:
        return constant(node.value) if node.op == "number" else arithmetic(node)
    if node.op == "power":
        return _power(node, *args)
    if node.op in ("sqrt", "log"):
        return calculate(node.op, settle(args[0], "negative" if node.op == "sqrt" else "zero"))
    if node.op == "divide":
        return calculate("divide", args[0], settle(args[1]))
    if node.op == "kl_inverse":
        return calculate("kl_inverse", *(settle(arg, "negative") for arg in args))
    return calculate(node.op, *args)


def _power(node: Term, base: Field, exponent: Field) -> Field:
    if exponent.known is None or len(wholes := np.unique(exponent.known)) > MAX_EXPONENTS:
        return arithmetic(node, settle(base, "negative"), exponent)
    base = base if wholes[0] >= 0 else settle(base)
    powers = [arithmetic(Term("power", (node, number(int(k)))), base, ZERO) for k in wholes]
    return choose(integers(lambda k: np.searchsorted(wholes, k), exponent), powers)


def _binary(op: str) -> Callable[[Field, Field], Field]:
    return lambda x, y: calculate(op, x, y)


add, subtract, multiply, divide = map(_binary, ("add", "subtract", "multiply", "divide"))


def weighted(weight: Field, x: Field) -> Field:
    """weight · x, which is 0 where the weight is, even if x has no value there."""
    if x.known is not None:
        return multiply(weight, x)
    return multiply(weight, operate("unless_zero", weight, x, ZERO))


def less(x: Field, y: Field) -> Field:
    if x.known is not None and y.known is not None:
        return integers(np.less, x, y)
    return settle(operate("less", x, y))


def negate(event: Field) -> Field:
    if event.known is not None:
        return integers(np.logical_not, event)
    return operate("less", event, HALF)


def compare(op: str, x: Field, y: Field) -> Field:
    if op in ("<", "<="):
        return less(x, y) if op == "<" else negate(less(y, x))
    differ = calculate("maximum", less(x, y), less(y, x))
    return differ if op == "!=" else negate(differ)


def where(event: Field, x: Field, y: Field) -> Field:
    if event.known is not None:
        return choose(event, [y, x])
    return add(weighted(event, x), weighted(negate(event), y))


def choose(index: Field, options: Sequence[Field]) -> Field:
    """options[index], for an index that is known."""
    used = [int(k) for k in np.unique(index.known_among(index.axes))]

    def prefer(chosen: Field, k: int) -> Field:
        other = integers(lambda i: i != k, index)
        if chosen.known is not None and options[k].known is not None:
            return integers(np.where, other, chosen, options[k])
        return operate("unless_zero", other, chosen, options[k])

    return reduce(prefer, used[1:], options[used[0]])


def log_factorial(counts: Field) -> Field:
    known = counts.known_among(counts.axes)
    return Field(counts.axes, lambda backend: backend.log_factorial(known))


def not_negative(x: Field) -> Field:
    return operate("not_negative", x)


def kl_of_coins(a: Field, b: Field) -> Field:
    def part(x: Field, y: Field) -> Field:
        x, y = settle(x), settle(y)
        terms = weighted(x, subtract(calculate("log", x), calculate("log", y)))
        return add_no_value(terms, calculate("sqrt", y))

    return not_negative(add(part(a, b), part(subtract(ONE, a), subtract(ONE, b))))


def above_kl_inverse(a: Field, c: Field, b: Field) -> Field:
    """The event that b is above the largest number x with kl(a, x) ≤ c."""
    within_one = calculate("minimum", calculate("maximum", b, ZERO), ONE)
    too_far = calculate("minimum", less(a, b), less(c, kl_of_coins(a, within_one)))
    event = calculate("maximum", too_far, less(ONE, b))
    return add_no_value(event, calculate("sqrt", settle(c, "negative")))


def add_no_value(x: Field, other: Field) -> Field:
    """x, but with no value where the other has none."""
    return calculate("maximum", x, calculate("minimum", other, MINUS_INFINITY))
