"""Making a counterexample small enough to check by hand."""

import itertools
import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from bayesmeta.arithmetic.floats import fractions, support
from bayesmeta.checking.trials import Trial, try_claim
from bayesmeta.checking.verdicts import ratio
from bayesmeta.core.errors import InputError
from bayesmeta.core.problem import (
    Problem,
    count_numbers,
    functions_of,
    given,
    lookup,
    replaces_a_function,
)
from bayesmeta.kinds.kind import Tunable, kind_of
from bayesmeta.theory.claim import Claim

DENOMINATORS = (1, 2, 3, 4, 5, 6, 8, 10, 20, 50, 100, 1000, 10_000)
MAX_TRIES = 600
MAX_READ = 500_000  # numbers, in the changes that are tried; a large table allows fewer tries
FEW_ROWS = 8
CLEAR = 1.03  # a ratio that a reader sees at three digits; shrinking does not give it up


def size(trial: Trial) -> tuple[float, ...]:
    """Orders counterexamples, best first: certified, finite, clear, few numbers, simple ones."""
    infinite = trial.check.lhs is None or math.isinf(trial.check.lhs.value)
    narrow = (ratio(trial.check) or 0) < CLEAR
    return not trial.check.certified, infinite, narrow, *_bulk(trial.problem)


def _bulk(problem: Problem) -> tuple[int, int]:
    return count_numbers(problem), _height(given(problem))


def _height(value: object) -> int:
    """How hard the numbers are to read. No law is easier than the uniform one."""
    if isinstance(value, Mapping):
        return sum(map(_height, value.values()))
    if isinstance(value, tuple) and value:
        is_uniform = value[0] == Fraction(1, len(value)) and len(set(value)) == 1
        return len(value) if is_uniform else sum(map(_height, value))
    if isinstance(value, int | Fraction):
        return abs(value.numerator) + value.denominator
    return 2 if isinstance(value, float) else 0


def shrink(claim: Claim, violation: Trial) -> Trial:
    """Drop parts and round numbers for as long as the violation stays certified."""
    return _Shrinker(claim, violation).run()


class _Shrinker:
    """It passes through the list of simpler problems until none is a violation. A change that
    works is made again 2, 4, 8, … times at once, since each certificate may take a second."""

    def __init__(self, claim: Claim, best: Trial) -> None:
        self._claim, self._best, self._seen = claim, best, {best.problem}
        self._numbers_read = 0

    def run(self) -> Trial:
        before = None
        while self._best is not before:
            before, place = self._best, 0
            while (place := self._improve(place)) is not None:
                times = 2
                while self._takes(self._repeated(place, times)):
                    times *= 2
        return self._best

    def _improve(self, first: int) -> int | None:
        """Take the first change that works, from a place in the list on, and give its place."""
        problem = self._best.problem
        count = _bulk(problem)[0]
        for place, changes in itertools.islice(enumerate(_simpler(problem)), first, None):
            self._numbers_read += count
            if len(self._seen) > MAX_TRIES or self._numbers_read > MAX_READ:
                break
            if self._takes(_smaller_by(changes, problem)):
                return place
        return None

    def _repeated(self, place: int, times: int) -> Problem | None:
        problem = self._best.problem
        for _ in range(times):
            changes = next(itertools.islice(_simpler(problem), place, None), None)
            if changes is None or (problem := _smaller_by(changes, problem)) is None:
                return None
        return problem

    def _takes(self, problem: Problem | None) -> bool:
        if problem is None or problem in self._seen:
            return False
        self._seen.add(problem)
        trial = try_claim(self._claim, problem)
        if is_better := trial.violated and size(trial) < size(self._best):
            self._best = trial
        return is_better


def _smaller_by(changes: Mapping[str, Any], problem: Problem) -> Problem | None:
    if replaces_a_function(problem, changes):
        return None
    try:
        changed = problem.replace(changes)
    except InputError:
        return None
    return changed if _bulk(changed) < _bulk(problem) else None


def _simpler(problem: Problem) -> Iterator[Mapping[str, Any]]:
    space = kind_of(problem).search_space
    if space is None:
        return
    for key in space.sizes:
        value = lookup(problem, key)
        for smaller in (1, value // 2, value * 7 // 8, value - 1):
            yield {key: smaller}
    yield from space.smaller(problem)
    tunables = [t for t in space.tunables(problem) if t.key not in functions_of(problem)]
    laws = [t.key for t in tunables if t.form == "rows"]
    for key in laws:
        yield from ({key: rows} for rows in _evened(lookup(problem, key)))
    for denominator in DENOMINATORS:
        changes = {
            t.key: round_to_fractions(t, lookup(problem, t.key), denominator) for t in tunables
        }
        yield changes
        for key, value in changes.items():
            yield {key: value}
    for key in laws:
        yield from ({key: rows} for rows in _less_rare(lookup(problem, key)))


def _evened(rows: object) -> Iterator[object]:
    """With every law uniform on its support, and then with one at a time, if they are few."""
    table = fractions(rows)
    possible = fractions(support(table).astype(int)) * Fraction(1)
    even = possible / possible.sum(axis=-1, keepdims=True)
    yield even.tolist()
    places = list(np.ndindex(table.shape[:-1]))
    if not 1 < len(places) <= FEW_ROWS:
        return
    for place in places:
        changed = table.copy()
        changed[place] = even[place]
        yield changed.tolist()


def _less_rare(rows: object) -> Iterator[object]:
    """With each tiny probability raised to a power of ten, at the cost of its row's largest."""
    table = fractions(rows)
    rarest = table[table > 0].min()
    for power in itertools.takewhile(lambda k: Fraction(1, 10**k) > rarest, itertools.count(3)):
        least = fractions(Fraction(1, 10**power))
        raised = np.where((table > 0) & (table < least), least, table)
        largest = np.arange(table.shape[-1]) == table.argmax(axis=-1, keepdims=True)
        yield (raised + largest * (1 - raised.sum(axis=-1, keepdims=True))).tolist()


def round_to_fractions(tunable: Tunable, values: object, denominator: int) -> object:
    """Numbers as multiples of 1/denominator. Rows still sum to 1, by largest remainders."""
    floats = np.asarray(values, dtype=float)
    scaled = floats * denominator
    if tunable.form == "positive":
        digits = max(1, round(math.log10(denominator)))
        return Fraction(1) if denominator == 1 else Fraction(f"{float(floats):.{digits}g}")
    if tunable.form == "box":
        counts = np.round(scaled)
    else:
        rows = scaled.reshape(-1) if tunable.form == "joint" else scaled
        counts = np.floor(rows)
        rank = np.argsort(np.argsort(counts - rows, axis=-1, kind="stable"), axis=-1)
        counts = counts + (rank < denominator - counts.sum(axis=-1, keepdims=True))
    as_fraction = np.frompyfunc(lambda count: Fraction(int(count), denominator), 1, 1)
    return fractions(as_fraction(counts.reshape(scaled.shape))).tolist()
