"""Looking for a counterexample where random problems found none.

Everything here only proposes. A proposal is written in fractions and judged like any problem.
"""

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from bayesmeta.checking.search import reach
from bayesmeta.checking.search.growth import Ascent, around
from bayesmeta.checking.search.objective import Excess, Thrifty
from bayesmeta.checking.search.shrinking import DENOMINATORS, round_to_fractions
from bayesmeta.checking.trials import Trial, try_claim
from bayesmeta.checking.verdicts import ratio
from bayesmeta.core.errors import InputError, TooLarge
from bayesmeta.core.problem import Problem, count_numbers, functions_of, read
from bayesmeta.core.progress import track
from bayesmeta.formula.tree import Undefined
from bayesmeta.kinds.kind import Kind, Tunable, kind_of
from bayesmeta.kinds.numbers import Numbers
from bayesmeta.theory.claim import Claim, conditions, kind_for, lines_of, ranges_of
from bayesmeta.theory.requirements import impose, restrict

Item = TypeVar("Item")
# At an effort of 1:
STARTS = 256  # of a climb
SHAPES = 6  # templates to climb; each costs a compilation
OWN_SHAPES = 3  # of the problems tried, to climb if no template suits the claim
ENLARGED = 6  # of the problems tried, to grow
GROWN = 5000  # small problems that are looked at in floats; a large one counts for more

FLOOR = 1e-10  # of the right side, while problems grow
MAX_CLIMBED = 200  # numbers, of a grown problem that is then climbed
JUDGED = 3  # of the highest grown problems


class _Refuted(Exception):
    pass


class Search:
    """For one line of a claim. If only some problems will do (`pins` is None), it keeps their
    shapes, sizes and zeros, and moves their numbers.

    It stops at the first violation, unless it is to find the `largest` one.
    """

    def __init__(
        self,
        claim: Claim,
        seed: int,
        pins: Mapping[str, Any] | None,
        effort: float,
        *,
        largest: bool = False,
    ) -> None:
        self._claim, self._seed, self._pins, self._effort = claim, seed, pins, effort
        self._largest, self._floats = largest, Thrifty(effort)
        self._ascents: list[Ascent] = []
        self._climbs = 0
        self._trials: dict[Problem, Trial] = {}

    def run(self, trials: Sequence[Trial], shapes: int = SHAPES) -> list[Trial]:
        """New trials, beyond these."""
        usable = [t for t in trials if t.decided and kind_of(t.problem).search_space]
        known = [t.problem for t in sorted(usable, key=lambda t: -abs(ratio(t.check) or 0))]
        with contextlib.suppress(_Refuted):
            if self._pins is None:
                for problem in track(known[: self._scaled(OWN_SHAPES)], "shapes"):
                    self._climb(problem, nearby=True)
            else:
                self._explore(known, self._scaled(shapes) if shapes else 0)
        return list(self._trials.values())

    def reach(self, decided: Sequence[Problem]) -> str:
        return reach.with_search(decided, self._ascents, self._climbs)

    def is_rising_above(self, ratio: float) -> bool:
        return any(edge.ratio > ratio for edge in reach.rising_edges(self._ascents))

    def _scaled(self, count: int) -> int:
        return math.ceil(count * self._effort)

    def _explore(self, known: list[Problem], shapes: int) -> None:
        """What is cheap and likely comes first."""
        own_learner = any(map(callable, _pinned_values(self._pins or {})))
        names = dict.fromkeys(p.kind for p in known) if self._pins and known else self._claim.kinds
        kinds = [kind for name in names if (kind := kind_for(self._claim, name)).search_space]
        by_kind = [
            [Ascent(kind, family, self._height) for family in kind.search_space.families()]
            for kind in kinds
            if kind.search_space and not own_learner
        ]
        self._ascents = list(_in_turn(by_kind))
        self._grow_from(known[: self._scaled(ENLARGED)], "a random problem")
        self._grow(self._scaled(GROWN) // 25)
        small = [p for p in known[:OWN_SHAPES] if count_numbers(p) <= 10 * MAX_CLIMBED]
        templates = (self._templates(kinds) or small)[:shapes]
        for place, template in enumerate(track(templates, "shapes")):
            self._climb(template, nearby=False)
            if place == 1:
                self._grow_to_the_end()
        self._grow_to_the_end()

    def _grow_from(self, problems: Iterable[Problem], name: str) -> None:
        self._ascents += [Ascent(kind_of(p), around(p, name), self._height) for p in problems]

    def _grow(self, budget: int) -> None:
        """Let the highest ascent take a step, until the budget is spent. One that has had little
        of it is favoured, since the fastest growth may start low."""

        def promise(ascent: Ascent) -> float:
            return max(ascent.best.score, -5.0) - ascent.spent / 100 - math.sqrt(ascent.spent) / 10

        for goal in track(range(budget + 1), "growing"):
            while sum(ascent.spent for ascent in self._ascents) < goal:
                if not (going := [ascent for ascent in self._ascents if not ascent.finished]):
                    return
                max(going, key=promise).step()

    def _grow_to_the_end(self) -> None:
        self._grow(self._scaled(GROWN))
        peaks = sorted((ascent.best for ascent in self._ascents), key=lambda point: -point.score)
        highest = [p.problem for p in peaks if p.problem is not None and p.score > -math.inf]
        new = [p for p in list(dict.fromkeys(highest))[:JUDGED] if p not in self._trials]
        for problem in new:
            self._judge(problem)
        for problem in [p for p in new if count_numbers(p) <= MAX_CLIMBED][:1]:
            if self._climbs <= 2:
                self._climb(problem, nearby=True)

    def _judge(self, problem: Problem) -> Trial:
        if problem not in self._trials:
            self._trials[problem] = try_claim(self._claim, problem)
        if self._trials[problem].violated and not self._largest:
            raise _Refuted
        return self._trials[problem]

    def _fit(self, problem: Problem) -> Problem:
        """Made to meet the claim's requirements, and the pins."""
        problem = impose(self._claim.assumes.values(), problem)
        return problem.replace(self._pins) if self._pins else problem

    def _excess(self, problem: Problem, slowness: int) -> Excess | None:
        if isinstance(assumed := conditions(self._claim, problem), str):
            return None
        [line] = lines_of(self._claim).values()
        return Excess(problem, line, list(assumed.values()), ranges_of(self._claim), slowness)

    def _height(self, problem: Problem) -> tuple[float, Problem]:
        """The excess in floats; -inf where the claim does not apply, or floats mislead."""
        problem = self._fit(problem)
        if (excess := self._excess(problem, self._floats.slowness)) is None:
            return -math.inf, problem
        try:
            with np.errstate(all="ignore"):
                height = float(excess.at(Numbers(problem, self._floats), FLOOR))
        except (Undefined, OverflowError):
            return -math.inf, problem
        if height > 0 and not self._largest and not self._judge(problem).violated:
            return -math.inf, problem
        return height, problem

    def _templates(self, kinds: Sequence[Kind]) -> list[Problem]:
        """The kinds' templates that meet the claim's assumptions, and on which it could fail."""

        def usable(kind: Kind, variants: Sequence[Mapping[str, Any]]) -> Iterator[Problem]:
            for keys in variants:
                with contextlib.suppress(InputError):  # the pins do not fit this shape
                    height, problem = self._height(read(kind, {"kind": kind.name, **keys}))
                    if height > -math.inf:
                        yield problem

        by_kind = [
            _in_turn([usable(kind, variants) for variants in kind.search_space.templates()])
            for kind in kinds
            if kind.search_space
        ]
        return list(dict.fromkeys(_in_turn(by_kind)))

    def _tunables(self, problem: Problem) -> list[Tunable]:
        space, fixed = kind_of(problem).search_space, [*(self._pins or {}), *functions_of(problem)]
        assert space is not None
        free = [t for t in space.tunables(problem) if not any(_within(t.key, k) for k in fixed)]
        return restrict(self._claim.assumes.values(), problem, free)

    def _climb(self, template: Problem, *, nearby: bool) -> None:
        from bayesmeta.checking.search.climbing import climb

        tunables, excess = self._tunables(template), self._excess(template, 1)
        if excess is None or not tunables:
            return
        try:
            peaks = climb(excess, tunables, self._seed, starts=self._scaled(STARTS), nearby=nearby)
        except (TooLarge, Undefined):
            return
        self._climbs += 1
        for _, numbers in [peak for peak in peaks if peak[0] > 0] or peaks[:1]:
            for denominator in (10**6,) if self._largest else (*DENOMINATORS[1:], 10**6):
                changes = {
                    t.key: round_to_fractions(t, numbers[t.key], denominator) for t in tunables
                }
                self._judge(proposal := template.replace(changes))
                if denominator == 100 and self._pins is not None:
                    self._grow_from([proposal], "a climbed problem")


def _pinned_values(pins: Mapping[str, Any]) -> Iterator[object]:
    for value in pins.values():
        yield from _pinned_values(value) if isinstance(value, Mapping) else [value]


def _within(key: str, pin: str) -> bool:
    return key == pin or key.startswith(f"{pin}.")


def _in_turn(groups: Iterable[Iterable[Item]]) -> Iterator[Item]:
    """The first of each group, then the second of each, and so on."""
    return filter(None, itertools.chain(*itertools.zip_longest(*groups)))
