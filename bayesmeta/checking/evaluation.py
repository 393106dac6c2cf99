"""The quantities of one problem, each computed once, by the rule that the method selects."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmeta.arithmetic.floats import INFINITE, TINY
from bayesmeta.core.display import listing
from bayesmeta.core.errors import InputError, TooLarge, blaming, nearest
from bayesmeta.core.figure import Figure, clipped, is_sharp, within
from bayesmeta.core.parallel import spreading
from bayesmeta.core.problem import Problem, source_of
from bayesmeta.core.progress import on_request, track
from bayesmeta.core.sampling import Sampling
from bayesmeta.formula.tree import Term
from bayesmeta.kinds.kind import Range, SampledTerms, kind_of
from bayesmeta.kinds.numbers import Numbers

if TYPE_CHECKING:
    from bayesmeta.checking.terms import TermValues
    from bayesmeta.formula.readings.balls import Ball

PRECISIONS = (128, 1024)  # bits
ACCURACY = 1e-9  # a float that may be off by more is recomputed in balls, if that is affordable


class Evaluation:
    """Figures and balls of a problem's quantities. `known` figures stand in for their rules."""

    def __init__(
        self, problem: Problem, sampling: Sampling, known: Mapping[str, Figure] | None = None
    ) -> None:
        require_problem(problem)
        self.problem, self.sampling, self.kind = problem, sampling, kind_of(problem)
        self._known = known or {}
        self._figures: dict[str, Figure | TooLarge] = dict(self._known)
        self._balls: dict[tuple[str, int], Ball | Figure] = {}
        self._solved_in_balls: dict[tuple[int, bool], object] = {}

    def is_sampled(self, name: str) -> bool:
        quantity = self.kind.quantities[name]
        if quantity.sampled is None or name in self._known:
            return False
        if quantity.exact is None or self.sampling.method == "mcmc":
            return True
        return self.kind.inexact(self.problem) is not None

    def range(self, name: str) -> Range:
        limits = self.kind.quantities[name].range
        return limits(self.problem) if callable(limits) else limits

    def figure(self, name: str) -> Figure:
        """The quantity's figure; TooLarge if it cannot be afforded."""
        if name not in self._figures:
            try:
                figure = clipped(self._compute(name), *self.range(name))
                caveat = self.kind.quantities[name].caveat(self.problem)
                self._figures[name] = replace(figure, reason=caveat) if caveat else figure
            except TooLarge as error:
                self._figures[name] = error
        found = self._figures[name]
        if isinstance(found, TooLarge):
            raise copy.copy(found)  # whoever catches it may add to its message
        return found

    def require(self, names: Iterable[str]) -> None:
        """Compute quantities whose size is a reason to refuse the problem."""
        vocabulary = self.kind.quantities
        for name in track(sorted(names, key=lambda n: not vocabulary[n].costliest), "quantities"):
            try:
                self.figure(name)
            except TooLarge as error:
                if vocabulary[name].sampled and not self.is_sampled(name):
                    error.curing("use --method mcmc to sample it")
                raise error.at(name) from None

    def affordable(self, names: Sequence[str]) -> tuple[dict[str, Figure], dict[str, str]]:
        """The figures that can be had, and the reason for skipping each of the others."""
        figures, skipped = {}, {}
        for name in track(names, "quantities"):
            try:
                figures[name] = self.figure(name)
            except TooLarge as error:
                skipped[name] = str(error)
        return figures, skipped

    def ball(self, name: str, bits: int, *, patient: bool) -> Ball | Figure:
        """The quantity as a ball or `math.inf`; as its Figure, if it has no rule in balls."""
        from bayesmeta.arithmetic.balls import ball, precision

        if name in self._known or self.is_sampled(name):
            return self.figure(name)
        if (name, bits) not in self._balls:
            with precision(bits):
                found = self._in_balls(name, bits, patient)
                if isinstance(found, Figure):
                    found = clipped(found, *self.range(name))
                elif isinstance(found, float) and not math.isfinite(found):
                    found = float(found)
                else:
                    found = ball(found)  # pyright: ignore[reportArgumentType]
                    if self.range(name)[0] >= 0 and found.is_finite():
                        found = found.nonnegative_part()
            self._balls[name, bits] = found
        return self._balls[name, bits]

    def _in_balls(self, name: str, bits: int, patient: bool) -> Ball | Figure | Fraction:
        from bayesmeta.arithmetic.balls import balls_at

        if (formula := self._formula(name)) is not None:
            return self.terms.ball(formula, {}, bits, patient=patient, strict=bits == PRECISIONS[0])
        if (bits, patient) not in self._solved_in_balls:
            numbers = Numbers(self.problem, balls_at(bits, patient=patient))
            self._solved_in_balls[bits, patient] = self.kind.solve(numbers)
        return self._exact(name, self._solved_in_balls[bits, patient])

    def _formula(self, name: str) -> Term | None:
        quantity = self.kind.quantities[name]
        return None if quantity.exact or quantity.sampled else quantity.formula

    @cached_property
    def terms(self) -> TermValues:
        from bayesmeta.checking.terms import TermValues

        return TermValues(self.problem, self.figure, partial(self.ball, patient=True))

    @property
    def scales(self) -> int:
        """As a `BallReading` counts them, within the terms that were computed in balls."""
        return self.terms.scales if "terms" in vars(self) else 0

    @cached_property
    def simulated(self) -> object:
        return self.kind.simulate(self.problem, self.sampling)

    @cached_property
    def sampled_terms(self) -> SampledTerms:
        assert self.kind.sample_terms is not None
        if self.sampling.method == "exact":
            raise InputError(f"{self.kind.inexact(self.problem)}; use --method mcmc")
        return self.kind.sample_terms(self.simulated)

    @cached_property
    def _solved(self) -> object:
        return self.kind.solve(Numbers(self.problem))

    @cached_property
    def _rounding(self) -> float:
        return self.kind.rounding(self.problem)

    def _exact(self, name: str, solved: object) -> Any:
        rule = self.kind.quantities[name].exact
        assert rule is not None
        with np.errstate(all="ignore"):  # a float that is not finite is recomputed in balls
            found = rule(solved)
        return found.item() if isinstance(found, np.ndarray) else found

    def _compute(self, name: str) -> Figure:
        quantity = self.kind.quantities[name]
        if quantity.sampled and self.is_sampled(name):
            if self.sampling.method == "exact":
                reason = self.kind.inexact(self.problem) or "it has no exact rule"
                raise InputError(f"{name}: {reason}; use --method mcmc")
            return quantity.sampled(self.simulated)
        if (formula := self._formula(name)) is not None:
            self.terms.prove_zero(formula, {})
            figure = self.terms.figure(formula, {})
            return figure if figure and is_sharp(figure, 1e-11) else self._refined(name, figure)
        found = self._exact(name, self._solved)
        if isinstance(found, Figure):
            return found
        if found is INFINITE:
            return within(math.inf)
        if isinstance(found, int | Fraction):
            return within(float(found), 0 if float(found) == found else math.ulp(found))
        figure = self._widened(name, found) if math.isfinite(found) else None
        # A figure that is not sharp is what is left of two large terms.
        if figure and self._rounding <= ACCURACY and is_sharp(figure):
            return figure
        return self._refined(name, figure)

    def _widened(self, name: str, value: float) -> Figure:
        scale = self.kind.quantities[name].scale(self.problem)
        return within(value, self._rounding * max(abs(value), scale) + TINY)

    def _refined(self, name: str, rough: Figure | None) -> Figure:
        from flint import arb

        from bayesmeta.arithmetic.balls import enclosure

        try:
            found = self.ball(name, PRECISIONS[-1], patient=rough is None)
        except TooLarge:
            found = None
        if isinstance(found, arb) and found.is_finite():
            return enclosure(found)
        if found == math.inf and isinstance(found, float):
            return within(math.inf)
        if rough is not None:
            return rough
        raise TooLarge("the problem's numbers are too extreme to compute it")


def require_problem(problem: object) -> None:
    if not isinstance(problem, Problem):
        raise InputError(f"expected a Problem, got {type(problem).__name__}; use bm.load first")


def listed(problem: Problem) -> list[str]:
    """The quantities that are given when none is named."""
    vocabulary = kind_of(problem).quantities.values()
    return [q.name for q in vocabulary if q.listed and not q.missing(problem)]


def compute(
    evaluation: Evaluation, names: str | Iterable[str] | None
) -> tuple[dict[str, Figure], dict[str, str]]:
    """The figures of the named or listed quantities, and the reason for each one skipped."""
    problem, vocabulary = evaluation.problem, evaluation.kind.quantities
    with blaming(source_of(problem)):
        wanted = _wanted(problem, names)
        evaluation.require([n for n in wanted if names is not None or not vocabulary[n].optional])
        return evaluation.affordable(wanted)


def _wanted(problem: Problem, names: str | Iterable[str] | None) -> Sequence[str]:
    vocabulary = kind_of(problem).quantities
    if names is None:
        if not (wanted := listed(problem)):
            raise InputError("kind: this problem is an experiment; use `bayesmeta run`")
        return wanted
    wanted = [names] if isinstance(names, str) else list(names)
    for name in wanted:
        if name not in vocabulary:
            raise InputError(f"unknown quantity '{name}'; {nearest(name, vocabulary)}")
        if reason := vocabulary[name].missing(problem):
            raise InputError(f"{name} {reason}")
    return wanted


def quantities(
    problem: Problem,
    names: str | Iterable[str] | None = None,
    *,
    method: str | None = None,
    draws: int | None = None,
    confidence: float = 0.99,
    seed: int = 0,
    executor: Executor | None = None,
    progress: bool = False,
) -> dict[str, Figure]:
    """Compute a problem's quantities: the named ones, or the usual ones of its kind.

    Args:
        problem: What `load` gave.
        names: A name or a list of them. Without any, an added quantity that is too large to
            compute is left out, and the reason is shown under the table.
        method: "exact", "mcmc", or "auto", which is the default: exact wherever the kind allows.
        draws: How many independent draws a sampled figure rests on. Each kind has a default.
        confidence: The chance that each sampled interval holds the truth.
        seed: The same seed gives the same figures.
        executor: Any `concurrent.futures` executor, to share out the runs of simulated learners.
            Without one they go to all of JAX's local devices. The figures do not depend on it.
        progress: Whether long work shows its progress and the time left, on standard error.

    Example:
        >>> import bayesmeta as bm
        >>> memoriser = bm.load({
        ...     "kind": "supervised", "n": 1, "m": 1, "tasks": [[0.5, 0.5]], "train": [1],
        ...     "loss": [[0, 1], [1, 0]], "base": {"prior": [[0.5, 0.5]], "beta": "inf"},
        ... })
        >>> round(bm.quantities(memoriser, "mi_task")["mi_task"].value, 4)  # one bit, in nats
        0.6931
    """
    with spreading(executor), on_request(progress):
        evaluation = Evaluation(problem, Sampling(method, draws, confidence, seed))
        figures, skipped = compute(evaluation, names)
        return listing(figures, problem.kind, skipped)
