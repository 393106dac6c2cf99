"""Exact numbers in a normal form, so that ties can be proved.

A number is a rational, an infinity, NaN where there is no value, or a `Form`: a quotient of two
polynomials with rational coefficients, in exponentials of rationals and in atoms such as log 2.
A form whose numerator cancels is 0. Any other is placed by ball arithmetic, or is `Undecided`.
"""

import math
from collections.abc import Hashable, Iterable
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from flint import arb, fmpq, fmpz

from bayesmeta.arithmetic.balls import precision
from bayesmeta.core.errors import TooLarge
from bayesmeta.formula.fold import Reading
from bayesmeta.formula.readings.balls import has_no_value
from bayesmeta.formula.readings.kl_inverse import kl_inverse_of_balls

BITS = 1024
MAX_PRODUCTS = 200_000  # of two terms, in answer to one question: about a second
MAX_FACTORED = 2**64
MAX_POWER = 2**22  # bits, of a rational that an exponential turns out to be
ZERO, ONE = fmpq(0), fmpq(1)


class Undecided(TooLarge):
    """Two numbers may be equal, and neither that nor the opposite can be proved."""

    def __init__(self, *args: object) -> None:
        super().__init__(*args or ["two of its values are too close to tell whether they tie"])


class Atom:
    """A number that is not taken apart. It may be the logarithm or the root of a rational."""

    def __init__(self, ball: arb, log_of: fmpq | None = None, root_of: fmpq | None = None) -> None:
        self.ball, self.log_of, self.root_of = ball, log_of, root_of


class Monomial(NamedTuple):
    """exp(top / bottom), times some powers of atoms. Integers hash much faster than rationals."""

    top: int = 0
    bottom: int = 1
    powers: frozenset[tuple[Atom, int]] = frozenset()

    @property
    def exponent(self) -> fmpq:
        return fmpq(self.top, self.bottom)

    def times_exp(self, top: int, bottom: int) -> "Monomial":
        top, bottom = self.top * bottom + top * self.bottom, self.bottom * bottom
        common = math.gcd(top, bottom)
        return Monomial(top // common, bottom // common, self.powers)


def _exponential(exponent: fmpq) -> Monomial:
    return Monomial(int(exponent.p), int(exponent.q))


Polynomial = dict[Monomial, fmpq]
UNIT: Polynomial = {Monomial(): ONE}


class Form:
    def __init__(self, top: Polynomial, bottom: Polynomial = UNIT) -> None:
        self.top, self.bottom = top, bottom

    @cached_property
    def ball(self) -> arb:
        with precision(BITS):
            return _ball(self.top) / _ball(self.bottom)

    @property
    def key(self) -> Hashable:
        return frozenset(self.top.items()), frozenset(self.bottom.items())


Exact = fmpq | Form | float


def exact(value: Fraction | int | float) -> Exact:
    return value if isinstance(value, float) else fmpq(value.numerator, value.denominator)


def whole_number(x: Exact, limit: int) -> int | None:
    """It as an int, if it is one below the limit."""
    if isinstance(x, Form) and x.ball.contains_integer():
        raise Undecided
    return int(x.p) if isinstance(x, fmpq) and x.q == 1 and abs(x.p) < limit else None


def ball_of(x: fmpq | Form) -> arb:
    """Use it inside `precision`."""
    return x.ball if isinstance(x, Form) else arb(x)


def sign(x: Exact) -> int:
    value = x.ball if isinstance(x, Form) else x
    if isinstance(x, Form) and not (value > 0 or value < 0):
        raise Undecided
    return (value > 0) - (value < 0)


class FormReading(Reading[Exact]):
    """Each operation spends of `budget`, and is `Undecided` when that is gone."""

    def __init__(self) -> None:
        self._atoms: dict[Hashable, Atom] = {}
        self.budget = MAX_PRODUCTS

    def number(self, value: Fraction) -> Exact:
        return exact(value)

    def literal(self, value: float) -> Exact:
        if math.isfinite(value):
            raise Undecided("a tie rests on a float constant; write it as a Fraction")
        return value

    def pi(self) -> Exact:
        with precision(BITS):
            return self._atom("pi", Atom(arb.pi()))

    def add(self, x: Exact, y: Exact) -> Exact:
        if isinstance(x, fmpq) and isinstance(y, fmpq):
            return x + y
        if not (isinstance(x, fmpq | Form) and isinstance(y, fmpq | Form)):
            return sum(z for z in (x, y) if isinstance(z, float))
        a, b = _as_form(x), _as_form(y)
        if a.bottom == b.bottom:
            return self._quotient(_collect([*a.top.items(), *b.top.items()]), a.bottom)
        terms = *self._product(a.top, b.bottom).items(), *self._product(b.top, a.bottom).items()
        return self._quotient(_collect(terms), self._product(a.bottom, b.bottom))

    def negative(self, x: Exact) -> Exact:
        return Form({m: -c for m, c in x.top.items()}, x.bottom) if isinstance(x, Form) else -x

    def multiply(self, x: Exact, y: Exact) -> Exact:
        if isinstance(x, fmpq) and isinstance(y, fmpq):
            return x * y
        if has_no_value(x) or has_no_value(y):
            return math.nan
        if not (isinstance(x, fmpq | Form) and isinstance(y, fmpq | Form)):
            signs = sign(x) * sign(y)
            return signs * math.inf if signs else ZERO
        a, b = _as_form(x), _as_form(y)
        if a.top == b.bottom:
            return self._quotient(b.top, a.bottom)
        if b.top == a.bottom:
            return self._quotient(a.top, b.bottom)
        return self._quotient(self._product(a.top, b.top), self._product(a.bottom, b.bottom))

    def divide(self, x: Exact, y: Exact) -> Exact:
        if not isinstance(y, fmpq | Form):
            return math.nan if isinstance(x, float) or has_no_value(y) else ZERO
        if sign(y) == 0:
            return self.multiply(x, math.inf)
        return self.multiply(x, self._quotient(y.bottom, y.top) if isinstance(y, Form) else 1 / y)

    def absolute(self, x: Exact) -> Exact:
        return self.negative(x) if sign(x) < 0 else x

    def floor(self, x: Exact) -> Exact:
        if not isinstance(x, Form):
            return fmpq(x.floor()) if isinstance(x, fmpq) else x
        with precision(BITS):
            if (whole := x.ball.floor().unique_fmpz()) is None:
                raise Undecided
        return fmpq(whole)

    def less(self, x: Exact, y: Exact) -> Exact:
        if has_no_value(x) or has_no_value(y):
            return math.nan
        if isinstance(x, Form) and isinstance(y, Form) and not x.ball.overlaps(y.ball):
            return ONE if x.ball < y.ball else ZERO
        return ONE if sign(self.subtract(x, y)) < 0 else ZERO  # ∞ − ∞ has the sign 0

    def maximum(self, x: Exact, y: Exact) -> Exact:
        below = self.less(x, y)
        return below if has_no_value(below) else y if below else x

    def sqrt(self, x: Exact) -> Exact:
        if sign(x) <= 0 or not isinstance(x, fmpq | Form):
            return math.nan if sign(x) < 0 else x
        if isinstance(x, Form):
            with precision(BITS):
                return self._atom(("sqrt", x.key), Atom(x.ball.sqrt()))
        root: Exact = ONE / x.q
        for factor, power in _factors(x.p * x.q):
            root = self.multiply(root, fmpq(factor ** (power // 2)))
            if power % 2:
                with precision(BITS):
                    atom = Atom(arb(factor).sqrt(), root_of=fmpq(factor))
                root = self.multiply(root, self._atom(("sqrt", factor), atom))
        return root

    def log(self, x: Exact) -> Exact:
        if sign(x) <= 0 or not isinstance(x, fmpq | Form):
            return math.nan if sign(x) < 0 or has_no_value(x) else x if sign(x) else -math.inf
        if isinstance(x, Form):
            return self.subtract(self._log_size(x.top), self._log_size(x.bottom))
        total: Exact = ZERO
        for factor, power in (*_factors(x.p), *((f, -k) for f, k in _factors(x.q))):
            if ("log", factor) not in self._atoms:
                with precision(BITS):
                    self._atoms["log", factor] = Atom(arb(factor).log(), log_of=fmpq(factor))
            total = self.add(total, _multiple(self._atoms["log", factor], fmpq(power)))
        return total

    def exp(self, x: Exact) -> Exact:
        if not isinstance(x, fmpq | Form):
            return ZERO if x < 0 else x
        form, factor, exponent = _as_form(x), ONE, ZERO
        for monomial, c in form.top.items():
            base = _base_of_logarithm(monomial) if c.q == 1 else None
            if form.bottom == UNIT and monomial == Monomial():
                exponent = c
            elif form.bottom == UNIT and base and abs(c.p) * base.p.bit_length() < MAX_POWER:
                factor *= base ** int(c.p)
            else:
                with precision(BITS):
                    return self._atom(("exp", form.key), Atom(form.ball.exp()))
        return self._quotient({_exponential(exponent): factor}, UNIT)

    def kl_inverse(self, x: Exact, y: Exact) -> Exact:
        if has_no_value(x) or has_no_value(y) or not isinstance(x, fmpq | Form):
            return math.nan
        room = self.subtract(ONE, x)
        if min(sign(x), sign(room), sign(y)) < 0:
            return math.nan
        if sign(y) == 0 or sign(room) == 0 or not isinstance(y, fmpq | Form):
            return ONE if sign(y) else x
        with precision(BITS // 4):
            ball = kl_inverse_of_balls(ball_of(x), ball_of(y))
        return self._atom(("kl_inverse", _as_form(x).key, _as_form(y).key), Atom(ball))

    def _atom(self, key: Hashable, atom: Atom) -> Form:
        return _multiple(self._atoms.setdefault(key, atom), ONE)

    def _log_size(self, polynomial: Polynomial) -> Exact:
        """log |polynomial|, with its leading coefficient and exponential taken out."""
        exponent, c = _leading(polynomial)
        outside = self.add(self.log(abs(c)), exponent)
        rest = Form(_scaled(polynomial, -exponent, 1 / c))
        if rest.top == UNIT:
            return outside
        with precision(BITS):
            return self.add(outside, self._atom(("log", rest.key), Atom(abs(rest.ball).log())))

    def _product(self, first: Polynomial, second: Polynomial) -> Polynomial:
        if first == UNIT or second == UNIT:
            return second if first == UNIT else first
        self.budget -= len(first) * len(second)
        if self.budget < 0:
            raise Undecided
        return _collect(_times(a, b, c * d) for a, c in first.items() for b, d in second.items())

    def _quotient(self, top: Polynomial, bottom: Polynomial) -> Exact:
        self.budget -= len(top)
        if not top:
            return ZERO
        if bottom != UNIT:
            exponent, c = _leading(bottom)
            top, bottom = (_scaled(part, -exponent, 1 / c) for part in (top, bottom))
            exponent, c = _leading(top)
            if len(top) == len(bottom) and _scaled(top, -exponent, 1 / c) == bottom:
                top, bottom = {_exponential(exponent): c}, UNIT
        if bottom == UNIT and top.keys() == UNIT.keys():
            return top[Monomial()]
        return Form(top, bottom)


def _as_form(x: fmpq | Form) -> Form:
    return x if isinstance(x, Form) else Form({Monomial(): x} if x else {})


def _multiple(atom: Atom, c: fmpq) -> Form:
    return Form({Monomial(powers=frozenset({(atom, 1)})): c})


def _base_of_logarithm(monomial: Monomial) -> fmpq | None:
    """The rational of which it is the logarithm, if it is one."""
    if monomial.exponent or len(monomial.powers) != 1:
        return None
    [(atom, power)] = monomial.powers
    return atom.log_of if power == 1 else None


def _factors(whole: fmpz) -> list[tuple[fmpz, int]]:
    """Its primes with their powers, or itself if it is long."""
    return whole.factor() if whole < MAX_FACTORED else [(whole, 1)]


def _collect(terms: Iterable[tuple[Monomial, fmpq]]) -> Polynomial:
    total: Polynomial = {}
    for monomial, c in terms:
        total[monomial] = total.get(monomial, ZERO) + c
    return {monomial: c for monomial, c in total.items() if c}


def _times(a: Monomial, b: Monomial, c: fmpq) -> tuple[Monomial, fmpq]:
    if not b.powers:
        return a.times_exp(b.top, b.bottom), c
    powers = dict(a.powers)
    for atom, power in b.powers:
        powers[atom] = powers.get(atom, 0) + power
        if atom.root_of is not None and powers[atom] == 2:
            c *= atom.root_of
            del powers[atom]
    return Monomial(a.top, a.bottom, frozenset(powers.items())).times_exp(b.top, b.bottom), c


def _leading(polynomial: Polynomial) -> tuple[fmpq, fmpq]:
    """The exponent and the coefficient of the term with the largest exponential."""
    return max((monomial.exponent, c) for monomial, c in polynomial.items())


def _scaled(polynomial: Polynomial, exponent: fmpq, factor: fmpq) -> Polynomial:
    if not exponent and factor == 1:
        return polynomial
    top, bottom, _ = _exponential(exponent)
    return {m.times_exp(top, bottom): c * factor for m, c in polynomial.items()}


def _ball(polynomial: Polynomial) -> arb:
    total = arb(0)
    for monomial, c in polynomial.items():
        term = arb(c) * arb(monomial.exponent).exp()
        for atom, power in monomial.powers:
            term *= atom.ball**power
        total += term
    return total
