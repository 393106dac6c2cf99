"""The best constant of a bound: the largest at which it can still be refuted."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from decimal import ROUND_FLOOR
from fractions import Fraction
from typing import TYPE_CHECKING

from bayesmeta.checking.closed_forms import closed_form
from bayesmeta.checking.conclusions import Latitude, Verification, conclude
from bayesmeta.checking.trials import Trial, try_claim
from bayesmeta.checking.verdicts import ratio
from bayesmeta.checking.verification import first_trials
from bayesmeta.core.errors import InputError, nearest
from bayesmeta.core.problem import Problem
from bayesmeta.core.progress import track
from bayesmeta.theory.catalogue import select_one
from bayesmeta.theory.claim import Claim, lines_of, ranges_of

if TYPE_CHECKING:
    from bayesmeta.checking.search.proposals import Search
    from bayesmeta.checking.verification import Problems

ROUNDS = 3  # of search; each is held at the best constant so far
CANDIDATES = 3  # the problems of a round whose own constant is worked out
REACH = 20.0  # of a place on the line, so that a constant in (0, ∞) lies within e^±20
DIGITS = 7
NEARLY = 0.99  # a ratio, at the best constant, of a problem that nearly sets it
FITS = 1e-3  # how far above the constant found a closed form may lie


def sharpest(
    claim: Claim | str,
    parameter: str,
    *,
    problems: Problems = None,
    examples: int = 200,
    effort: float = 1,
    seed: int = 0,
) -> Verification:
    """The largest value of a constant at which a claim is still refuted, with its certificate.

    No smaller constant can be right. That no larger one is needed is evidence, and no proof.

    Args:
        claim: A Claim, or the id of one in the catalogue.
        parameter: The name of one of its `for_all` parameters, which makes it weaker as it grows.
        problems: A list or a Hypothesis strategy, in place of the stored and random problems.
        examples: How many random problems to start from.
        effort: Multiplies the sizes and the time of the search.
        seed: The same seed gives the same result.

    Returns:
        A Verification. The constant is among its `counterexample.parameters`, and its `conjecture`
        is a simple closed form that fits, if there is one.

    Example:
        >>> import bayesmeta as bm
        >>> @bm.claim("my.range", kind="learning", for_all={"c": (0, 10)})
        ... def at_most_the_range(q):
        ...     return q.mi_task <= q.c * q.m
        >>> coins = bm.problems("learning", loss=[[0, 1], [1, 0]], **{"learner.beta": "inf"})
        >>> found = bm.sharpest(at_most_the_range, "c", problems=coins, examples=5, effort=0.02)
        >>> round(float(found.counterexample.parameters.c), 4), found.conjecture
        (0.6931, 'log 2')
    """
    claim = select_one("sharpest", claim)
    id = claim.id
    if parameter not in (ranges := ranges_of(claim)):
        known = nearest(parameter, ranges) if ranges else 'declare it: for_all={"c": (0, np.inf)}'
        raise InputError(f"{id} has no parameter '{parameter}'; {known}")
    if len(lines_of(claim)) > 1:
        raise InputError(f"{id} is in steps; give the line with the constant as a claim of its own")
    trials, latitude = first_trials({id: claim}, problems, examples, seed, effort)
    decided = [trial.problem for trial in trials[id] if trial.decided]
    return replace(_Sharpener(claim, parameter, latitude).run(decided), _constant=parameter)


class _Sharpener:
    """A problem that violates the claim at the best constant so far has a larger one of its own."""

    def __init__(self, claim: Claim, name: str, latitude: Latitude) -> None:
        self._claim, self._name, self._latitude = claim, name, latitude
        self._key, self._ends = f"parameters.{name}", ranges_of(claim)[name]
        width = float(self._ends.high - self._ends.low)
        self._reach = REACH + (math.log(width) if 1 < width < math.inf else 0)
        self._search: Search | None = None  # the last one

    def run(self, problems: list[Problem]) -> Verification:
        from bayesmeta.checking.search.proposals import Search

        latitude, best, value = self._latitude, None, self._value(0.0)
        trials = [self._try(problem, value) for problem in problems]
        for round_ in track(range(ROUNDS + 1), "rounds"):
            found = max(self._own_constants(trials), key=lambda pair: pair[0], default=None)
            if found is not None and (best is None or found[0] > value):
                value, best = found
            elif round_ > 1:
                break
            if round_ < ROUNDS:
                starts = [self._try(t.problem, value) for t in _tightest(trials, 4 * CANDIDATES)]
                pins = None if latitude.pins is None else {**latitude.pins, self._key: value}
                effort = (latitude.effort or 1) / 2
                search = Search(self._claim, latitude.seed + round_, pins, effort, largest=True)
                trials = starts + search.run(starts, shapes=4 if round_ == 1 else 0)
                self._search = search
        return self._conclude(best, value, problems)

    def _conclude(
        self, best: Trial | None, value: Fraction, problems: list[Problem]
    ) -> Verification:
        value = self._value(-self._reach) if best is None else value
        pins = None if self._latitude.pins is None else {**self._latitude.pins, self._key: value}
        trials = [*(self._try(problem, value) for problem in problems), *filter(None, [best])]
        result = conclude(self._claim, trials, replace(self._latitude, pins=pins, effort=None))
        if result.verdict != "refuted":
            reason = f"it was not refuted even at {self._name} = {float(value):.3g}"
            went = self._search and self._search.reach([t.problem for t in trials if t.decided])
            return replace(result, reason=result.reason or reason, reach=went)
        if value == self._value(self._reach):
            reason = (
                f"it is refuted even at {self._name} = {float(value):.3g}: either no constant will "
                f"do, or a larger {self._name} does not make it weaker"
            )
            return replace(result, reason=reason)
        if self._search and self._search.is_rising_above(NEARLY):
            reason = (
                f"it is refuted at {self._name} = {float(value):.7g}, and the constant was still "
                "growing with the size of the problem, so there may be none"
            )
            return replace(result, reason=reason)
        fitting = closed_form(float(value), float(value) + FITS * abs(float(value)))
        return replace(result, conjecture=fitting)

    def _value(self, place: float) -> Fraction:
        value = self._ends.at(place)
        found = self._ends.rounded(value, DIGITS, ROUND_FLOOR)
        return Fraction(float(value)) if found is None else found

    def _try(self, problem: Problem, value: Fraction) -> Trial:
        return try_claim(self._claim, problem.replace({self._key: value}))

    def _own_constants(self, trials: list[Trial]) -> Iterable[tuple[Fraction, Trial]]:
        """For the tightest problems, the largest constant that each refutes, by bisection."""
        for problem, _ in _tightest(trials, CANDIDATES):
            if (top := self._try(problem, self._value(self._reach))).violated:
                yield self._value(self._reach), top
                continue
            low, high, refuted = -self._reach, self._reach, None
            while high - low > 10.0**-DIGITS:
                middle = (low + high) / 2
                if (trial := self._try(problem, self._value(middle))).violated:
                    low, refuted = middle, trial
                else:
                    high = middle
            if refuted is not None:
                yield self._value(low), refuted


def _tightest(trials: list[Trial], count: int) -> list[Trial]:
    def closeness(trial: Trial) -> tuple[float, float]:
        """Sides that tie at every constant say nothing of it. Where the right side is not
        positive there is no finite ratio, and the difference decides."""
        found, check = ratio(trial.check), trial.check
        is_tie = check.certified and not trial.violated and found == 1
        excess = check.lhs.value - check.rhs.value if check.lhs and check.rhs else math.nan
        excess = -math.inf if math.isnan(excess) else excess
        return -math.inf if found is None else found - 1e-3 * is_tie, excess

    return sorted(trials, key=closeness, reverse=True)[:count]
