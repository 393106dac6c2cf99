"""Formulas, kept as trees whose equal parts may be shared."""

from __future__ import annotations

import hashlib
import math
import numbers
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple, NoReturn

import numpy as np

from bayesmeta.core.errors import InputError

FUNCTIONS = "np.sqrt, np.log, np.exp, np.minimum, np.maximum and abs"
ARITHMETIC = frozenset(
    {"add", "subtract", "multiply", "divide", "power", "negative", "absolute"}
    | {"sqrt", "log", "exp", "minimum", "maximum", "floor", "kl_inverse"}
)
CONSTANTS = frozenset({"number", "literal", "pi"})
# These are not functions of their first argument: of (x, at), and of (learner, *arguments).
CONDITIONAL = frozenset({"expect", "sup", "law", "variable"})
_BRACKETS = "& and | join events; put each comparison in brackets, as in (x > 0) & (y > 0)"


class Undefined(Exception):
    """The formula means nothing on this problem, as with the root of a negative number."""


class Legend(NamedTuple):
    """A line of a glossary: a symbol as LaTeX, how a claim writes it, and what it means."""

    symbol: str
    name: str
    meaning: str


class Named(NamedTuple):
    """The value of a `named` term: how it is written, with `%s` for each argument, and what it
    means. The arguments are only shown."""

    meaning: Term
    plain: str
    latex: str
    legend: Legend | None = None


class Primitive(NamedTuple):
    """The value of a term that brings in or binds something: a variable, a draw or an index."""

    name: str
    random: frozenset[str] = frozenset()  # what chance enters through it
    free: frozenset[str] = frozenset()  # the indices and parameters that it depends on


class Facts(NamedTuple):
    key: bytes  # equal just for terms that are built alike
    random: frozenset[str]  # the variables that it is a function of
    free: frozenset[str]  # the indices and parameters


def _operands(x: Term, y: object, swapped: bool = False) -> tuple[Term, Term]:
    return (term(y), term(x)) if swapped else (term(x), term(y))


def _binary(op: str, *, swapped: bool = False) -> Callable[[Term, object], Term]:
    def build(self: Term, other: object) -> Term:
        return Term(op, _operands(self, other, swapped))

    return build


def _comparison(op: str, *, swapped: bool = False) -> Callable[[Term, object], Relation]:
    def build(self: Term, other: object) -> Relation:
        return (Turned if swapped else Relation)(op, _operands(self, other, swapped))

    return build


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    """An operation `op` on the terms `args`.

    A leaf has a `value` instead: a `symbol` has a name, a `number` a Fraction, and a `literal`
    a float that stands for some number close to it. A term is a number, which may be random,
    unless it is one of the rows or laws of `formula.sorts`.
    """

    op: str
    args: tuple[Term, ...] = ()
    value: Any = None

    __add__, __radd__ = _binary("add"), _binary("add", swapped=True)
    __sub__, __rsub__ = _binary("subtract"), _binary("subtract", swapped=True)
    __mul__, __rmul__ = _binary("multiply"), _binary("multiply", swapped=True)
    __truediv__, __rtruediv__ = _binary("divide"), _binary("divide", swapped=True)
    __pow__, __rpow__ = _binary("power"), _binary("power", swapped=True)
    __le__, __ge__ = _comparison("<="), _comparison("<=", swapped=True)
    __lt__, __gt__ = _comparison("<"), _comparison("<", swapped=True)
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> Relation:  # pyright: ignore[reportIncompatibleMethodOverride]
        return Relation("==", _operands(self, other))

    def __ne__(self, other: object) -> Relation:  # pyright: ignore[reportIncompatibleMethodOverride]
        return Relation("!=", _operands(self, other))

    def __floordiv__(self, other: object) -> Term:
        return _floor(self / other)

    def __rfloordiv__(self, other: object) -> Term:
        return _floor(other / self)

    def __mod__(self, other: object) -> Term:
        return _remainder(*_operands(self, other))

    def __rmod__(self, other: object) -> Term:
        return _remainder(*_operands(self, other, swapped=True))

    def __neg__(self) -> Term:
        return Term("negative", (term(self),))

    def __pos__(self) -> Term:
        return self

    def __abs__(self) -> Term:
        return Term("absolute", (term(self),))

    def __and__(self, other: object) -> Term:
        raise InputError(_BRACKETS)

    __or__ = __rand__ = __ror__ = __and__

    def __invert__(self) -> Term:
        raise InputError("~ negates an event; put the comparison in brackets: ~(x > 0)")

    def __index__(self) -> NoReturn:
        raise InputError(
            "a quantity has no value yet, so `range` and lists cannot use it; write "
            "mean(lambda j: ..., q.m), or total, least or greatest, from bayesmeta.notation"
        )

    def as_number(self) -> Term:
        """Itself, unless it is a row or a law."""
        return self

    @property
    def facts(self) -> Facts:
        if "_facts" not in vars(self):
            for node in filter(_lacks_facts, walk(self, into=_lacks_facts)):
                vars(node)["_facts"] = _find_facts(node)
        return vars(self)["_facts"]

    def __bool__(self) -> NoReturn:
        raise InputError(
            "a quantity has no value yet, so `if`, `and`, `or`, `not`, `min`, `max` and chained "
            "comparisons cannot use it, nor can np.where; write np.minimum, np.maximum or the "
            "notation's `where`, join events by & and |, or put each condition in `assumes`"
        )

    def __float__(self) -> NoReturn:
        raise InputError(f"`math` functions and `float` cannot take a quantity; use {FUNCTIONS}")

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: object, **options: object
    ) -> Term:
        name = ufunc.__name__
        if method != "__call__" or options or name not in (*ARITHMETIC, *_SPELLED_OUT):
            raise InputError(f"np.{name} cannot take a quantity; use + - * / **, {FUNCTIONS}")
        args = tuple(map(term, inputs))
        return _SPELLED_OUT[name](*args) if name in _SPELLED_OUT else Term(name, args)


class Event(Term):
    """A term that is 1 where something happens, and 0 elsewhere."""

    def __and__(self, other: object) -> Event:
        if not isinstance(other, Event):
            raise InputError(_BRACKETS)
        return Event("and", (self, other))

    def __or__(self, other: object) -> Event:
        return Event("or", (self & other).args)

    def __invert__(self) -> Event:
        return Event("not", (self,))


class Relation(Event):
    """`left op right`, where op is `<=`, `<`, `==` or `!=`."""

    @property
    def left(self) -> Term:
        return self.args[0]

    @property
    def right(self) -> Term:
        return self.args[1]

    def sides(self) -> tuple[Term, Term]:
        """The sides to compare. An identity x = y is read as max(x, y) ≤ min(x, y)."""
        if self.op in ("==", "!="):
            return Term("maximum", self.args), Term("minimum", self.args)
        return self.left, self.right


class Turned(Relation):
    """One that was written with `>` or `>=`. As an event, it is printed that way round."""


def _floor(x: Term) -> Term:
    """As a leaf of its own, so that the engine decides a tie such as ⌊3/3⌋ exactly."""
    meaning = Term("rounded", (Term("floor", (x,)),))
    return Term("named", (x,), Named(meaning, "⌊%s⌋", r"\left\lfloor %s\right\rfloor "))


def _ceiling(x: Term) -> Term:
    return Term("named", (x,), Named(-_floor(-x), "⌈%s⌉", r"\left\lceil %s\right\rceil "))


def _remainder(x: Term, y: Term) -> Term:
    latex = r"\mathrm{mod}\left(%s, %s\right)"
    return Term("named", (x, y), Named(x - y * _floor(x / y), "mod(%s, %s)", latex))


_SPELLED_OUT: dict[str, Callable[..., Term]] = {
    "remainder": _remainder,
    "floor": _floor,
    "ceil": _ceiling,
    "floor_divide": lambda x, y: _floor(x / y),
    "expm1": lambda x: Term("exp", (x,)) - 1,
    "cosh": lambda x: (Term("exp", (x,)) + Term("exp", (-x,))) / 2,
    "tanh": lambda x: 1 - 2 / (Term("exp", (2 * x,)) + 1),
    "square": lambda x: x**2,
    "log1p": lambda x: Term("log", (1 + x,)),
    "log2": lambda x: Term("log", (x,)) / math.log(2),
    "isfinite": lambda x: abs(x) < math.inf,
    "less_equal": operator.le,
    "less": operator.lt,
    "greater_equal": operator.ge,
    "greater": operator.gt,
    "equal": operator.eq,
    "not_equal": operator.ne,
}


def symbol(name: str) -> Term:
    return Term("symbol", value=name)


def number(value: Fraction | int) -> Term:
    return Term("number", value=Fraction(value))


def term(value: object) -> Term:
    """A number as a term.

    A float is the short decimal, small fraction or familiar constant that rounds to it, if there
    is one. Any other is a literal.
    """
    if isinstance(value, Term):
        return value.as_number()
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, numbers.Rational):
        if abs(int(value.numerator)) > 10**300 * int(value.denominator):
            raise InputError("a constant is too large; the limit is 1e300, or np.inf")
        return number(Fraction(int(value.numerator), int(value.denominator)))
    if not isinstance(value, numbers.Real) or math.isnan(value):
        raise InputError(f"a formula is made of quantities and numbers, not {value!r}")
    rounded = float(value)
    if type(value) is np.float32 and float(np.float32(f"{rounded:.5g}")) == rounded:
        rounded = float(f"{rounded:.5g}")
    if math.isfinite(rounded):
        for simple in (Fraction(f"{rounded:.10g}"), Fraction(rounded).limit_denominator(10_000)):
            if float(simple) == rounded:
                return number(simple)
    return _familiar().get(rounded, Term("literal", value=rounded))


def as_typed(value: object) -> object:
    """A float as the decimal or the fraction that a formula takes it for: 1 / 3 is a third."""
    is_float = isinstance(value, float) and math.isfinite(value)
    return term(value).value if is_float and term(value).op == "number" else value


@cache
def _familiar() -> dict[float, Term]:
    constants = {math.pi: Term("pi"), math.e: Term("exp", (number(1),))}
    for k in range(2, 101):
        constants[math.log(k)] = Term("log", (number(k),))
        constants[math.sqrt(k)] = Term("sqrt", (number(k),))
    log2, pi, e = (constants[x] for x in (math.log(2), math.pi, math.e))
    for k in (1, 2, 3, 4, 8):  # the terms are built of integers, so they do not come back here
        simple = {
            k / math.log(2): k / log2,
            math.log(2) / k: log2 / k,
            k * math.pi: k * pi,
            math.pi / k: pi / k,
            math.e - k: e - k,
            math.sqrt(k * math.pi): Term("sqrt", (k * pi if k > 1 else pi,)),
            math.sqrt(k / math.pi): Term("sqrt", (k / pi,)),
        }
        constants = simple | constants
    return constants


def parts(node: Term) -> tuple[Term, ...]:
    """The terms that it is computed from."""
    return (node.value.meaning,) if node.op == "named" else node.args


def meaning_of(node: Term) -> Term:
    while node.op == "named":
        node = node.value.meaning
    return node


def walk(
    *trees: Term,
    into: Callable[[Term], bool] = lambda node: True,
    children: Callable[[Term], tuple[Term, ...]] = parts,
) -> Iterator[Term]:
    """Each node once, after its parts, in reading order. `into` says whose to visit."""
    seen: set[int] = set()
    stack = [(tree, False) for tree in reversed(trees)]
    while stack:
        node, ready = stack.pop()
        if ready:
            yield node
        elif id(node) not in seen:
            seen.add(id(node))
            stack.append((node, True))
            if into(node):
                stack += [(arg, False) for arg in reversed(children(node))]


def is_arithmetic(node: Term) -> bool:
    return node.op in ARITHMETIC or node.op in CONSTANTS


def leaves(*trees: Term) -> list[Term]:
    """What the arithmetic of some trees works on, each once, in reading order: their quantities,
    parameters, expectations and so on."""
    found = (node for node in walk(*trees, into=is_arithmetic) if not is_arithmetic(node))
    return list({node.facts.key: node for node in found}.values())


def leaves_of(*relations: Relation) -> list[Term]:
    """Those of their sides."""
    return leaves(*(side for relation in relations for side in relation.args))


def symbols(*trees: Term) -> list[str]:
    """The names of the quantities anywhere in some trees, each once, in reading order."""
    return list(dict.fromkeys(node.value for node in walk(*trees) if node.op == "symbol"))


def has_literal(*trees: Term) -> bool:
    """Whether some constant is known only as a float."""
    return any(node.op == "literal" and math.isfinite(node.value) for node in walk(*trees))


def _lacks_facts(node: Term) -> bool:
    return "_facts" not in vars(node)


def _find_facts(node: Term) -> Facts:
    below = [part.facts for part in parts(node)]
    if node.op == "named":
        return below[0]
    own = node.value if isinstance(node.value, Primitive) else Primitive(repr(node.value))
    text = repr((node.op, own.name, sorted(own.free))).encode()
    key = hashlib.blake2b(b"".join([text, *(part.key for part in below)]), digest_size=16).digest()
    passed = below[1:] if node.op in CONDITIONAL else below
    free = own.free.union(*(part.free for part in below))
    if node.op == "loop":  # of (index, count, body)
        free = (below[2].free - below[0].free) | below[1].free
    return Facts(key, own.random.union(*(part.random for part in passed)), free)
