"""Laws, which may be random: reading them, drawing from them, and their divergences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesmeta.fields import numbers
from bayesmeta.fields.field import Axis, Field, identity, operate, reduce, settle, table, take
from bayesmeta.fields.numbers import add, calculate, multiply, subtract, weighted
from bayesmeta.finite.formulas.frame import Frame
from bayesmeta.finite.formulas.labels import Label, Outcome
from bayesmeta.finite.formulas.rows import Entry, open_up


class Law(NamedTuple):
    """`weights` has the index `axis`, over the outcomes. `of` is the variable whose law it is,
    with its label; without one, the outcomes are 0, 1, …"""

    axis: Axis
    weights: Field
    of: tuple[Entry, Label] | None = None

    @property
    def outcomes(self) -> Sequence[Outcome]:
        return self.of[1].outcomes() if self.of else [(k,) for k in range(self.axis.size)]

    @property
    def label(self) -> Label:
        return self.of[1] if self.of else Label(identity(self.axis), lambda: self.outcomes)


def law_of(frame: Frame, variable: Entry, label: Label, at: Label) -> Law:
    if shared := label.bags & at.bags:  # given one sequence, another is not exchangeable
        open_up(shared)
    axis = Axis(int(label.codes.known_among(label.codes.axes).max()) + 1)
    return Law(axis, frame.space.law(label.codes, identity(axis), at.codes), (variable, label))


def coin(frame: Frame, bias: Field) -> Law:
    chances = [settle(subtract(numbers.ONE, bias)), settle(bias)]
    for side in chances:
        negative = frame.whole(numbers.less(side, numbers.ZERO), "a coin's bias")
        frame.require_impossible(negative, "a coin's bias is outside [0, 1]")
    axis, possible = Axis(2), frame.space.joint(frame.space.random_axes(bias))
    weights = numbers.not_negative(numbers.choose(identity(axis), chances))
    # On an impossible outcome the bias may have no value.
    weights = operate("unless_zero", operate("probability", possible), weights, numbers.HALF)
    return Law(axis, operate("weight", weights))


def _weights_at(law: Law, outcomes: Sequence[Outcome], axis: Axis) -> Field:
    """The weight of each of some outcomes, along an index over them."""
    places = {outcome: k for k, outcome in enumerate(law.outcomes)}
    found = np.array([places.get(outcome, -1) for outcome in outcomes])
    weights = take(law.weights, {law.axis: table([axis], np.maximum(found, 0))})
    if found.min() >= 0:
        return weights
    return operate("times", weights, operate("weight", table([axis], (found >= 0) * 1)))


def chance(law: Law, label: Label) -> Field:
    """The probability that a law gives to the value of a variable."""
    if bags := law.label.bags | label.bags:
        open_up(bags)
    axis = Axis(len(label.outcomes()))
    weights = take(_weights_at(law, label.outcomes(), axis), {axis: label.codes})
    return operate("probability", weights)


def draw(frame: Frame, law: Law) -> Entry:
    if law.label.bags:
        open_up(law.label.bags)
    axis = Axis(law.axis.size)
    code = frame.variable(axis, take(law.weights, {law.axis: identity(axis)}), None)
    if law.of is None:
        return code
    variable, label = law.of
    first = np.unique(label.codes.known_among(label.codes.axes), return_index=True)[1]
    places = np.unravel_index(first, label.codes.shape) if label.codes.axes else ()
    example = {old: table([axis], row) for old, row in zip(label.codes.axes, places, strict=True)}

    def rebuild(entry: Entry) -> Entry:
        """Its value on the first outcome that has the drawn code."""
        return take(entry, example) if isinstance(entry, Field) else entry.map(rebuild)

    return rebuild(variable)


class Pair(NamedTuple):
    """Two laws over the same outcomes."""

    axis: Axis
    first: Field
    second: Field

    def _terms(self) -> tuple[Field, Field, Field]:
        logs = (operate("log_weight", weights) for weights in (self.first, self.second))
        return operate("probability", self.first), next(logs), next(logs)

    def kl(self) -> Field:
        p, log_p, log_r = self._terms()
        terms = weighted(p, subtract(log_p, log_r))
        return numbers.not_negative(reduce("sum", terms, [self.axis]))

    def total_variation(self) -> Field:
        p, r = (operate("probability", weights) for weights in (self.first, self.second))
        distance = reduce("sum", calculate("absolute", subtract(p, r)), [self.axis])
        return multiply(numbers.HALF, distance)

    def renyi(self, alpha: Field) -> Field:
        p, log_p, log_r = self._terms()
        above_one = subtract(alpha, numbers.ONE)
        terms = calculate("exp", add(log_p, multiply(above_one, subtract(log_p, log_r))))
        moment = reduce("sum", operate("unless_zero", p, terms, numbers.ZERO), [self.axis])
        return numbers.not_negative(numbers.divide(calculate("log", moment), above_one))

    def largest_log_ratio(self) -> Field:
        p, log_p, log_r = self._terms()
        ratios = operate("unless_zero", p, subtract(log_p, log_r), numbers.MINUS_INFINITY)
        return numbers.not_negative(reduce("max", ratios, [self.axis]))


def match(p: Law, r: Law) -> Pair:
    """Outcomes match by value. Exchangeable laws differ just as the laws of their counts do."""
    if p.axis is r.axis:
        return Pair(p.axis, p.weights, r.weights)
    if p.label.layout != r.label.layout:
        open_up(p.label.bags | r.label.bags)
    outcomes = list(dict.fromkeys([*p.outcomes, *r.outcomes]))
    axis = Axis(len(outcomes))
    return Pair(axis, _weights_at(p, outcomes, axis), _weights_at(r, outcomes, axis))
