"""Numbers that each run gives, or that it can only place between two ends, and their arithmetic."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import rel_entr

from bayesmeta.arithmetic.floats import Array
from bayesmeta.core.arrays import Floats
from bayesmeta.formula.interpreting import KEEP_WHOLE
from bayesmeta.formula.readings.arrays import FloatReading
from bayesmeta.formula.readings.intervals import Interval, QuietIntervals, interval
from bayesmeta.formula.tree import Term, Undefined
from bayesmeta.simulation.formulas.objects import Measurement

MANY = 10**9  # values; a variable with more is taken as continuous
TIE = 1e-6  # relative: two of a few values that are this close differ by rounding in float32
ROUNDING = 1e-12


class Extent(NamedTuple):
    """What a number can be, by its type."""

    low: float
    high: float
    whole: bool
    distinct: float  # at least the number of its values

    @staticmethod
    def of(
        low: float = -math.inf, high: float = math.inf, whole: bool = False, count: float = math.inf
    ) -> Extent:
        low, high = (-math.inf, math.inf) if math.isnan(low) or math.isnan(high) else (low, high)
        if whole:
            low, high = float(np.ceil(low - TIE)), float(np.floor(high + TIE))
            count = min(count, high - low + 1)
        return Extent(low, high, whole, count if count <= MANY else math.inf)


BIT = Extent.of(0, 1, whole=True)


def hull(extents: Iterable[Extent]) -> Extent:
    lows, highs, wholes, counts = zip(*extents, strict=True)
    return Extent.of(min(lows), max(highs), all(wholes), sum(counts))


class RunBounds(NamedTuple):
    """For each run, or for all at once: an estimate, and ends that hold the truth."""

    value: Array
    low: Array
    high: Array
    terms: Array | None = None  # the size of what it was summed from, if that may be the larger

    @property
    def size(self) -> Array:
        """What its rounding error is relative to."""
        size = np.abs(self.value) if self.terms is None else np.maximum(self.terms, abs(self.value))
        return np.where(np.isfinite(size), size, 0.0)


def exactly(value: Array | float, terms: Array | None = None) -> RunBounds:
    value = np.asarray(value, float)
    return RunBounds(value, value, value, terms)


class RunReader(Protocol):
    """The values of variables in all runs."""

    runs: int
    alpha: float  # the error rate of one limit of one statistic

    def read(self, variable: Variable) -> RunBounds: ...
    def measured(self, measurement: Measurement) -> Floats: ...
    def uniform(self, name: str) -> Floats: ...
    def note(self, reason: str | None, draws: Floats) -> None:
        """What a statistic was made of, and why an end of it is open."""

    def apart(self) -> RunReader:
        """A reader whose arrays are dropped with it."""
        ...


@dataclass(frozen=True, eq=False)
class Variable:
    compute: Callable[[RunReader], RunBounds]
    extent: Extent
    parts: Sequence[Variable] = ()
    random: bool = True
    exact: bool = True  # whether its ends are its value
    constant: float | None = None
    measurement: Measurement | None = None
    miss: float = 0.0  # the chance, in each run, that its own ends do not hold it
    is_statistic: bool = False  # whether it takes a share of the error rate
    lacks: str | None = None  # why its ends are only those of its extent


def below(variable: Variable, *, within_runs: bool = False) -> Iterator[Variable]:
    """Itself and all that it is made of, each once; or only what varies from run to run."""
    seen, waiting = {variable}, [variable]
    while waiting:
        yield (found := waiting.pop())
        fresh = [x for x in found.parts if x not in seen and (x.random or not within_runs)]
        seen.update(fresh)
        waiting += reversed(list(dict.fromkeys(fresh)))


def constant(value: float) -> Variable:
    value = float(value)
    extent = Extent.of(value, value, value.is_integer(), 1)
    return Variable(lambda reader: exactly(value), extent, random=False, constant=value)


def between(bounds: RunBounds, *, lacks: str | None = None) -> Variable:
    """A number that is not random."""
    extent = Extent.of(float(bounds.low), float(bounds.high))
    return Variable(lambda reader: bounds, extent, random=False, exact=False, lacks=lacks)


def unknown(extent: Extent, reason: str) -> Variable:
    ends = _ends(extent)
    return between(RunBounds(np.clip(0.0, *ends), *ends), lacks=reason)


def uniform(name: str, size: int) -> Variable:
    """On 0, …, size − 1."""
    extent = Extent.of(0, size - 1, whole=True)
    return Variable(lambda reader: exactly(np.floor(reader.uniform(name) * size)), extent)


def measured(
    measurement: Measurement, pick: Callable[[Floats], Floats], extent: Extent
) -> Variable:
    def compute(reader: RunReader) -> RunBounds:
        return exactly(pick(reader.measured(measurement)))

    return Variable(compute, extent, measurement=measurement)


class _Floats(FloatReading):
    """What has no value is NaN, which matters only if no `where` leaves it out."""

    def sqrt(self, x: Array) -> Array:
        return np.where(x < -ROUNDING, np.nan, super().sqrt(x))

    def log(self, x: Array) -> Array:
        return np.where(x < -ROUNDING, np.nan, super().log(x))


def _combined(
    parts: Sequence[Variable], rule: Callable[..., RunBounds], extent: Extent
) -> Variable:
    values = [part.constant for part in parts if part.constant is not None]
    if len(values) == len(parts):
        with np.errstate(all="ignore"):
            return constant(float(rule(*map(exactly, values)).value))
    return Variable(
        lambda reader: rule(*map(reader.read, parts)),
        extent,
        parts,
        random=any(part.random for part in parts),
        exact=all(part.exact for part in parts),
    )


def _ends(extent: Extent) -> Interval:
    return interval(extent.low, extent.high)


def _applied(node: Term, args: Sequence[RunBounds]) -> RunBounds:
    if node.op == "floor" and args[0].low is args[0].high:  # so that ⌊3 · (1/3)⌋ is 1
        return exactly(np.floor(args[0].value + ROUNDING * args[0].size))
    if all(x.low is x.high for x in args):
        return exactly(_Floats().apply(node, [x.value for x in args]), _terms(node.op, args))
    ends = QuietIntervals(strict=False).apply(node, [Interval(x.low, x.high) for x in args])
    return RunBounds(FloatReading().apply(node, [x.value for x in args]), *ends)


def _terms(op: str, args: Sequence[RunBounds]) -> Array | None:
    """A difference that is 0 but for rounding stays so through these operations."""
    if op in ("add", "subtract", "negative", "absolute"):
        return reduce(np.maximum, (x.size for x in args))
    if op in ("minimum", "maximum"):
        is_first = (args[0].value < args[1].value) == (op == "minimum")
        return np.where(is_first, args[0].size, args[1].size)
    if op == "multiply":
        return args[0].size * args[1].size
    if op == "divide":
        return args[0].size / np.abs(args[1].value)
    return np.asarray(1.0) if op == "log" else None


def _extent_of(node: Term, extents: Sequence[Extent]) -> Extent:
    with np.errstate(all="ignore"):
        low, high = QuietIntervals(strict=False).apply(node, list(map(_ends, extents)))
    whole = node.op == "floor" or (node.op in KEEP_WHOLE and all(x.whole for x in extents))
    return Extent.of(float(low), float(high), whole, math.prod(x.distinct for x in extents))


def calculate(node: Term, parts: Sequence[Variable]) -> Variable:
    """A constant or an operation of `formula.tree.ARITHMETIC`."""
    extent = _extent_of(node, [part.extent for part in parts])
    return _combined(parts, lambda *args: _applied(node, args), extent)


def scaled(factor: float, x: Variable) -> Variable:
    return x if factor == 1 else calculate(Term("multiply"), [constant(factor), x])


def folded(op: str, parts: Sequence[Variable]) -> Variable:
    """The sum, minimum or maximum of many, which are read one at a time."""
    node = Term(op)
    if len(parts) <= 2 or all(part.constant is not None for part in parts):
        return reduce(lambda x, y: calculate(node, [x, y]), parts or [constant(0)])

    def compute(reader: RunReader) -> RunBounds:
        return reduce(lambda x, y: _applied(node, [x, y]), (reader.apart().read(x) for x in parts))

    extent = reduce(lambda x, y: _extent_of(node, [x, y]), (part.extent for part in parts))
    return replace(_combined(parts, exactly, extent), compute=compute)


def clipped_to(x: Variable, low: float, high: float) -> Variable:
    """For a number that is known to lie there."""

    def rule(found: RunBounds) -> RunBounds:
        if found.low is found.high:
            return exactly(np.clip(found.value, low, high), found.terms)
        return RunBounds(*(np.clip(part, low, high) for part in found[:3]))

    ends = np.clip([x.extent.low, x.extent.high], low, high).tolist()
    return _combined([x], rule, x.extent._replace(low=ends[0], high=ends[1]))


def tolerance(*variables: Variable) -> float:
    """By what share of their size two values may differ and still be equal. Where there are only a
    few, they may come from a table in float32."""
    if all(x.extent.whole for x in variables):
        return 0.0
    return TIE if all(x.extent.distinct < math.inf for x in variables) else ROUNDING


def compared(op: str, x: Variable, y: Variable) -> Variable:
    """An event. Values that differ only by rounding are equal."""
    if op == "!=":
        return calculate(Term("subtract"), [constant(1), compared("==", x, y)])

    def rule(a: RunBounds, b: RunBounds) -> RunBounds:
        slack = tolerance(x, y) * np.maximum(a.size, b.size)

        def test(first: Array, second: Array, back: tuple[Array, Array]) -> Array:
            found = first < second - slack if op == "<" else first <= second + slack
            found = found & (back[0] <= back[1] + slack) if op == "==" else found
            return np.where(np.isnan(first) | np.isnan(second), np.nan, found)

        value = test(a.value, b.value, (b.value, a.value))
        if a.low is a.high and b.low is b.high:
            return exactly(value)
        return RunBounds(
            value, test(a.high, b.low, (b.high, a.low)), test(a.low, b.high, (b.low, a.high))
        )

    return _combined([x, y], rule, BIT)


def chosen(index: Variable, options: Sequence[Variable]) -> Variable:
    """options[index]. Where the index is in doubt, the ends hold every option that it may pick."""

    def rule(at: RunBounds, *found: RunBounds) -> RunBounds:
        picks = [at.value == k for k in range(len(found))]
        value = np.select(picks, [x.value for x in found], np.nan)
        if all(x.low is x.high for x in (at, *found)):
            return exactly(value, np.select(picks, [x.size for x in found]))
        low, high = np.asarray(np.inf), np.asarray(-np.inf)
        for k, option in enumerate(found):
            possible = (at.low <= k + TIE) & (k - TIE <= at.high)
            low = np.where(possible, np.minimum(low, option.low), low)
            high = np.where(possible, np.maximum(high, option.high), high)
        return RunBounds(value, *Interval(low, high).unless(np.asarray(low > high)))

    if index.constant is not None and index.constant in range(len(options)):
        return options[int(index.constant)]
    return _combined([index, *options], rule, hull(option.extent for option in options))


def coin(bias: Variable, name: str) -> Variable:
    def compute(reader: RunReader) -> RunBounds:
        found, level = reader.read(bias), reader.uniform(name)
        if np.any(found.high < -TIE) or np.any(found.low > 1 + TIE) or np.isnan(found.low).any():
            raise Undefined("a coin's bias is outside [0, 1]")
        if found.low is found.high:
            return exactly(level < found.value)
        return RunBounds(*(np.asarray(level < part, float) for part in found[:3]))

    return Variable(compute, BIT, [bias], exact=bias.exact)


def kl_of_coins(a: Variable, b: Variable) -> Variable:
    def kl(p: Array, r: Array) -> Array:
        p, r = np.clip(p, 0, 1), np.clip(r, 0, 1)
        return np.asarray(rel_entr(p, r) + rel_entr(1 - p, 1 - r))

    def rule(p: RunBounds, r: RunBounds) -> RunBounds:
        outside = (np.minimum(p.high, r.high) < -TIE) | (np.maximum(p.low, r.low) > 1 + TIE)
        value = np.where(outside, np.nan, kl(p.value, r.value))
        if p.low is p.high and r.low is r.high:
            return exactly(value)
        # It grows as the two move apart.
        corners = kl(p.low, r.high), kl(p.high, r.low)
        low = np.where((p.low <= r.high) & (r.low <= p.high), 0.0, np.minimum(*corners))
        return RunBounds(value, *Interval(low, np.maximum(*corners)).unless(np.asarray(outside)))

    return _combined([a, b], rule, Extent.of(0, count=a.extent.distinct * b.extent.distinct))
