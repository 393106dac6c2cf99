"""The values that a claim's arithmetic works on: quantities, parameters and terms."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import TYPE_CHECKING

from bayesmeta.arithmetic.floats import RATIONALS
from bayesmeta.checking.evaluation import PRECISIONS, Evaluation
from bayesmeta.core.errors import TooLarge
from bayesmeta.core.figure import Figure
from bayesmeta.core.numbers import outwards
from bayesmeta.formula.likeness import likeness
from bayesmeta.formula.readings.intervals import IntervalReading, interval
from bayesmeta.formula.readings.printed import plain
from bayesmeta.formula.tree import Event, Term, leaves, meaning_of, symbols
from bayesmeta.kinds.kind import ANY, Kind, Range
from bayesmeta.kinds.numbers import Numbers

if TYPE_CHECKING:
    from bayesmeta.formula.readings.balls import Ball

CURE = (
    "lower m or n; a term reaches furthest if it reads the samples and the tasks only as a whole "
    "or at one position, and no learner is an ordered table"
)


@cache
def _with_own_rule(kind: Kind) -> Mapping[bytes, str]:
    quantities = kind.quantities.values()
    ruled = (q for q in quantities if q.exact or q.sampled)
    return {likeness(q.formula): q.name for q in ruled if q.formula is not None}


def quantity_of(kind: Kind, leaf: Term) -> str | None:
    """The quantity that a leaf names, or whose formula it is, if that has a rule of its own."""
    return leaf.value if leaf.op == "symbol" else _with_own_rule(kind).get(likeness(leaf))


def scalar_within(kind: Kind, part: Term) -> str | None:
    """Inside a sampled term: the quantity that a part names, or the information that it spells
    out. A mean is better taken with the rest of the term."""
    if part.facts.random or part.facts.free or (name := quantity_of(kind, part)) is None:
        return None
    return name if part.op == "symbol" or kind.quantities[name].unit == "nats" else None


def is_sampled_term(kind: Kind, leaf: Term) -> bool:
    is_term = leaf.op != "parameter" and quantity_of(kind, leaf) is None
    return is_term and kind.sample_terms is not None


def name_of(leaf: Term) -> str:
    return leaf.value if leaf.op == "symbol" else plain(leaf)


def range_of(evaluation: Evaluation, leaf: Term) -> Range:
    """What it could be for any learner and any data, as far as its form and the loss tell."""
    if (name := quantity_of(evaluation.kind, leaf)) is not None:
        return evaluation.range(name)
    node = meaning_of(leaf)
    if node.op in ("expect", "sup"):
        return range_of(evaluation, node.args[0])
    if isinstance(node, Event):
        return 0.0, 1.0
    variables = evaluation.kind.variables
    if variables and node.op == "variable" and node.value.name.endswith("risk"):
        loss = variables.table(Numbers(evaluation.problem, RATIONALS), "loss")
        return outwards(loss.min(), loss.max())
    if node.op not in ("subtract", "absolute"):
        return ANY
    ends = [range_of(evaluation, arg) for arg in node.args]
    if ANY in ends:
        return ANY
    low, high = IntervalReading(strict=False).apply(node, [interval(*pair) for pair in ends])
    return float(low), float(high)


class Leaves:
    """Those of one problem, at some values of the parameters."""

    def __init__(self, evaluation: Evaluation, parameters: Mapping[str, Fraction]) -> None:
        self.evaluation, self.parameters = evaluation, parameters

    def figure(self, leaf: Term) -> Figure | None:
        """None if it may have no value."""
        if leaf.op == "parameter":
            value = self.parameters[leaf.value.name]
            return Figure(float(value), *outwards(value, value))
        with self._naming(leaf):
            if (name := quantity_of(self.evaluation.kind, leaf)) is not None:
                return self.evaluation.figure(name)
            if is_sampled_term(self.evaluation.kind, leaf):
                return self.evaluation.sampled_terms.figure(leaf, self.parameters, self._scalar)
            figure = self.evaluation.terms.figure(leaf, self.parameters)
            sampled = filter(self.evaluation.is_sampled, symbols(leaf))
            risks = [1 - (self.evaluation.figure(name).confidence or 1) for name in sampled]
        return replace(figure, confidence=1 - sum(risks)) if figure and any(risks) else figure

    def _scalar(self, part: Term | str) -> Figure | None:
        evaluation = self.evaluation
        name = part if isinstance(part, str) else scalar_within(evaluation.kind, part)
        if name is None or evaluation.kind.quantities[name].missing(evaluation.problem):
            return None
        return evaluation.figure(name)

    def prove_zeros(self, side: Term) -> None:
        """Make exact the figures of those of its terms that are 0, where that is cheap."""
        if self.evaluation.kind.sample_terms:
            return
        for leaf in leaves(side):
            if leaf.op != "parameter" and quantity_of(self.evaluation.kind, leaf) is None:
                self.evaluation.terms.prove_zero(leaf, self.parameters)

    def ball(self, leaf: Term, bits: int, *, patient: bool) -> Ball | Figure:
        """Its Figure, if it has no rule in balls. Use it inside `precision`."""
        from bayesmeta.arithmetic.balls import ball

        evaluation = self.evaluation
        if leaf.op == "parameter":
            return ball(self.parameters[leaf.value.name])
        if (name := quantity_of(evaluation.kind, leaf)) is not None:
            return evaluation.ball(name, bits, patient=patient)
        if is_sampled_term(evaluation.kind, leaf):
            return evaluation.sampled_terms.figure(leaf, self.parameters, self._scalar)
        inside = (evaluation.ball(name, bits, patient=patient) for name in symbols(leaf))
        if any(isinstance(value, Figure) for value in inside) and (figure := self.figure(leaf)):
            return figure
        strict = bits == PRECISIONS[0]
        return evaluation.terms.ball(leaf, self.parameters, bits, patient=patient, strict=strict)

    @contextmanager
    def _naming(self, leaf: Term) -> Iterator[None]:
        try:
            yield
        except TooLarge as error:
            if leaf.op != "symbol":
                has_learner = self.evaluation.kind.has_learner
                error.at(textwrap.shorten(plain(leaf), 100, placeholder=" …")).curing(
                    error.cure or (CURE if type(error) is TooLarge and has_learner else None)
                )
            raise
