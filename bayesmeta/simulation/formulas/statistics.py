"""Numbers that are estimated over the runs: means, suprema and sums of entropies."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bayesmeta.core.arrays import Floats, Integers
from bayesmeta.estimators import confidence
from bayesmeta.estimators.counts import Entropy, entropy_sum
from bayesmeta.formula.tree import Undefined
from bayesmeta.simulation.formulas.variables import (
    Extent,
    RunBounds,
    RunReader,
    Variable,
    below,
    clipped_to,
    folded,
    scaled,
    tolerance,
)

Label = frozenset[Variable]  # some variables with few values, which stand for their tuple


@dataclass(frozen=True)
class Linear:
    """The expectation of a weighted sum of variables, plus a weighted sum of entropies.

    All its terms are added up within each run, so it has one sampling error, and not one for each.
    """

    terms: Sequence[tuple[float, Variable]] = ()
    entropies: Mapping[Label, float] = field(default_factory=dict)
    low: float = -math.inf
    high: float = math.inf

    @staticmethod
    def of(variable: Variable) -> Linear:
        return Linear([(1.0, variable)], {}, variable.extent.low, variable.extent.high)

    @staticmethod
    def total(parts: Sequence[Linear]) -> Linear:
        entropies: dict[Label, float] = {}
        for part in parts:
            for label, weight in part.entropies.items():
                entropies[label] = entropies.get(label, 0.0) + weight
        terms = [term for part in parts for term in part.terms]
        return Linear(terms, entropies, sum(x.low for x in parts), sum(x.high for x in parts))

    def times(self, factor: float) -> Linear:
        if factor == 0:
            return Linear.total([])
        return Linear(
            [(factor * weight, x) for weight, x in self.terms],
            {label: factor * weight for label, weight in self.entropies.items()},
            *sorted([factor * self.low, factor * self.high]),
        )

    def estimate(self) -> Variable:
        fixed = [scaled(weight, x) for weight, x in self.terms if not x.random]
        if varying := [scaled(weight, x) for weight, x in self.terms if x.random]:
            fixed.append(_mean(folded("add", varying)))
        if entropies := {label: c for label, c in self.entropies.items() if c and label}:
            fixed.append(_entropies(entropies))
        ends = Extent.of(self.low, self.high)
        return clipped_to(folded("add", fixed), ends.low, ends.high)


def _statistic(
    compute: Callable[[RunReader], tuple[float, float, float]],
    extent: Extent,
    parts: list[Variable],
) -> Variable:
    def bounds(reader: RunReader) -> RunBounds:
        found = np.clip(compute(reader.apart()), extent.low, extent.high)
        return RunBounds(*(np.asarray(x) for x in found))

    kept = Extent.of(extent.low, extent.high)
    return Variable(bounds, kept, parts, random=False, exact=False, is_statistic=True)


def _in_every_run(reader: RunReader, x: Variable) -> RunBounds:
    found = reader.read(x)
    if np.isnan(found.low).any() or np.isnan(found.high).any():
        raise Undefined("in some runs it has no value, as with the root of a negative number")
    return found


def _mean(x: Variable) -> Variable:
    least, most = x.extent.low, x.extent.high
    parts = list(below(x, within_runs=True))
    miss = sum(part.miss for part in parts)
    # A formula that is unbounded on bounded values has a pole, which a rare run may hit.
    has_pole = math.isinf(most - least) and all(
        math.isfinite(part.extent.high - part.extent.low) for part in parts if not part.parts
    )

    def compute(reader: RunReader) -> tuple[float, float, float]:
        found = _in_every_run(reader, x)
        value, low, high = (
            np.resize(np.clip(part, least, most), reader.runs) for part in found[:3]
        )
        if np.isinf(low).any() or np.isinf(high).any():
            surely = [end for end in (math.inf, -math.inf) if (low == high)[low == end].any()]
            return (surely[0], surely[0], surely[0]) if len(surely) == 1 else (0.0, least, most)
        middle, doubt = (low + high) / 2, (high - low) / 2
        below_mean, above_mean, reason = _limits(middle, reader.alpha, most - least)
        if has_pole:
            reason = "it is unbounded, and no run can rule out a rare value that is infinite"
            below_mean = least if math.isinf(least) else below_mean
            above_mean = most if math.isinf(most) else above_mean
        reader.note(reason, middle)
        # The true values are within `doubt` of these, which bounds their mean and their spread.
        odds = 2 * math.log(2 / reader.alpha) / (reader.runs - 1)
        margin = doubt.mean() + math.sqrt(odds * np.mean(doubt**2))
        margin += miss * (most - least) if miss else 0.0
        return float(np.nanmean(value)), below_mean - margin, above_mean + margin

    return _statistic(compute, x.extent, [x])


def _limits(values: Floats, alpha: float, span: float) -> confidence.MeanLimits:
    if span < math.inf:
        return confidence.MeanLimits(*confidence.limits(values, alpha, span))
    return confidence.unbounded_limits(values, alpha)


def supremum(x: Variable) -> Variable:
    """At least what some run gave. Only its type bounds it from above."""
    miss = any(part.miss for part in below(x, within_runs=True))

    def compute(reader: RunReader) -> tuple[float, float, float]:
        found = _in_every_run(reader, x)
        reader.note("no run can bound a supremum from above", np.resize(found.value, reader.runs))
        return np.nanmax(found.value), x.extent.low if miss else found.low.max(), x.extent.high

    return _statistic(compute, x.extent, [x]) if x.random else x


def possible_values(label: Label) -> float:
    return math.prod(x.extent.distinct for x in label)


def _entropies(weights: Mapping[Label, float]) -> Variable:
    def compute(reader: RunReader) -> tuple[float, float, float]:
        def each() -> Iterator[Entropy]:
            for label, weight in weights.items():
                yield Entropy(weight, _codes(reader.apart(), label), int(possible_values(label)))

        summands, low, high = entropy_sum(each(), reader.runs, reader.alpha)
        reader.note(None, summands)
        return summands.mean(), low, high

    sizes = [weight * math.log(possible_values(label)) for label, weight in weights.items()]
    extent = Extent.of(sum(min(size, 0) for size in sizes), sum(max(size, 0) for size in sizes))
    return _statistic(compute, extent, [x for label in weights for x in label])


def _codes(reader: RunReader, label: Label) -> Integers:
    codes = np.zeros(reader.runs, int)
    for x in label:
        found = _in_every_run(reader, x)
        seen, first, places = np.unique(found.value, return_index=True, return_inverse=True)
        sizes = found.size[first]
        is_new = np.diff(seen) > tolerance(x) * np.maximum(sizes[1:], sizes[:-1])
        own = np.cumsum(np.r_[0, is_new])[places]
        codes = codes * (own.max() + 1) + own
    return codes
