"""For each outcome, the value of a parameter past which its event occurs.

A failure probability is 0 on most problems and at most values of δ, so it cannot be sampled or
climbed. But it only changes at these critical values, which therefore decide every δ at once.
"""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from bayesmeta.arithmetic.floats import EPSILON
from bayesmeta.checking.terms import TermValues
from bayesmeta.core.arrays import Floats, Integers, Mask
from bayesmeta.fields.field import (
    Axes,
    Axis,
    Field,
    between,
    in_order,
    operate,
    shape_over,
    size_of,
)
from bayesmeta.formula.tree import Event, Relation, Term, is_arithmetic, leaves_of, meaning_of, walk
from bayesmeta.theory.ranges import OpenRange

Values = Mapping[str, Fraction | Field]
BY_OUTCOME = frozenset({"named", "where", "kl", "rounded", "loop", "parameter"})
REACH = 660.0  # of a place on the line, so that δ goes down to 1e-286
RESOLUTION = 1e-8
# Where intervals cannot cover every δ, they may cover all but the ends: floats stop near 0, and
# cannot tell whether log(1/δ) is negative at 1.
COVERS = {
    (0.0, 1.0): "",
    (0.0, 1 - 1e-12): " below 1 − 1e-12",
    (1e-280, 1.0): " above 1e-280",
    (1e-280, 1 - 1e-12): " from 1e-280 to 1 − 1e-12",
}


def event_of(leaf: Term, name: str) -> Term | None:
    """The event of which the leaf is the probability, if it reads the parameter by outcome."""
    node = meaning_of(leaf)
    if node.op != "expect" or not isinstance(node.args[0], Event) or name not in node.facts.free:
        return None
    reads = [x for x in walk(node.args[0]) if name in x.facts.free]
    plain = all(is_arithmetic(x) or isinstance(x, Event) or x.op in BY_OUTCOME for x in reads)
    return node.args[0] if plain else None


def failure_of(line: Relation, name: str) -> Term | None:
    """The probability of failure, if the line says just that it is at most that parameter."""
    left, right = line.args
    if line.op == "<=" and right.op == "parameter" and right.value.name == name:
        return left if event_of(left, name) is not None else None
    return None


def probabilities_in(line: Relation, name: str) -> list[Term]:
    return [leaf for leaf in leaves_of(line) if event_of(leaf, name) is not None]


class Crossings(NamedTuple):
    """[case, outcome], where a case is one value of all the other parameters. Outcomes are in the
    order in which their events change as the parameter rises."""

    place: Floats  # on the line; -inf and inf for an outcome whose event never changes
    after: Floats  # the probability of the event once that outcome has changed
    order: Integers  # the outcome's position in the field


class CriticalValues:
    """Those of the parameter `name` in a probability. The `others` may vary along `cases`."""

    def __init__(
        self, terms: TermValues, leaf: Term, name: str, ends: OpenRange, others: Values, cases: Axis
    ) -> None:
        event = event_of(leaf, name)
        assert event is not None
        self._terms, self._leaf, self._event = terms, leaf, event
        self._name, self._ends, self._others, self._cases = name, ends, others, cases
        middle = np.asarray(float(ends.middle))
        bindings = {**others, name: between((), middle, middle)}
        occurs, weights = terms.compiler.outcomes(leaf, event, bindings)
        self._chances = operate("probability", weights)
        self._axes = in_order([cases, *occurs.axes])
        self.crossings = self._cross()

    def _to_rows(self, array: Floats, field: Field, *last: Axis) -> Floats:
        """[case, outcome, *last]."""
        axes = in_order([*self._axes, *last])
        whole = np.broadcast_to(array.reshape(field.shape_among(axes)), shape_over(axes))
        if self._cases in axes:
            whole = np.moveaxis(whole, axes.index(self._cases), 0)
        return whole.reshape(self._cases.size, -1, *(axis.size for axis in last))

    def _from_rows(self, rows: Floats, *last: Axis) -> tuple[Axes, Floats]:
        axes = in_order([*self._axes, *last])
        others = [axis.size for axis in axes if axis is not self._cases]
        if self._cases not in axes:
            return axes, rows.reshape(others)
        return axes, np.moveaxis(rows.reshape(-1, *others), 0, axes.index(self._cases))

    def _occurs(self, low: Floats, high: Floats, *last: Axis) -> Field:
        (axes, low), (_, high) = self._from_rows(low, *last), self._from_rows(high, *last)
        bindings = {**self._others, self._name: between(axes, low, high)}
        return self._terms.compiler.event(self._leaf, self._event, bindings)

    def _states(self, places: Floats) -> Mask:
        """Whether the event occurs at places[case, outcome, probe]."""
        probe, values = Axis(places.shape[2]), self._ends.at(places)
        occurs = self._occurs(values, values, probe)
        return self._to_rows(self._terms.floats.value(occurs), occurs, probe) > 0

    def _cross(self) -> Crossings:
        chance = self._to_rows(self._terms.floats.value(self._chances), self._chances)
        bounded = np.isfinite(float(self._ends.high) - float(self._ends.low))
        top = 36.0 if bounded else 230.0
        ends = self._states(np.broadcast_to([-REACH, top], (*chance.shape, 2)))
        first, last = ends[..., 0], ends[..., 1]
        place, width = np.full(chance.shape, -REACH), REACH + top
        probes = max(2, min(64, 20_000 // size_of(self._axes)))
        while width > RESOLUTION and (first != last).any():
            width /= probes + 1
            states = self._states(place[..., None] + width * np.arange(1, probes + 1))
            place = place + width * np.cumprod(states == first[..., None], axis=2).sum(axis=2)
        place = np.where(first != last, place, np.where(first, -np.inf, np.inf))
        order = np.argsort(place, axis=1, kind="stable")
        change = np.take_along_axis(chance * (1.0 * last - first), order, axis=1)
        after = (chance * first).sum(axis=1, keepdims=True) + change.cumsum(axis=1)
        return Crossings(np.take_along_axis(place, order, axis=1), after, order)

    def covers(self, least: float, most: float) -> bool:
        """Whether Pr(event) ≤ δ is proved for every δ in the range from `least` to `most`.

        Let F be an outcome's probability plus that of all before it. If no outcome's event occurs
        at a δ below its F, then at any δ those that do occur have at most δ between them.
        """
        if self._ends.low < 0:
            return False
        order = self.crossings.order
        low = max(least, np.nextafter(float(self._ends.low), 0))
        top = min(most, np.nextafter(float(self._ends.high), np.inf))
        early = np.take_along_axis(self._too_early(order, low, top), order, axis=1)
        if not early.any() or (self.crossings.place[early] < np.inf).any():
            return not early.any()
        # Any order will do. An event that may begin just at the top must not come last.
        never = ~self._may_occur(low, np.full(order.shape, top))
        moved = np.argsort(np.take_along_axis(never, order, axis=1), axis=1, kind="stable")
        return not self._too_early(np.take_along_axis(order, moved, axis=1), low, top).any()

    def _too_early(self, order: Integers, low: float, top: float) -> Mask:
        """[case, outcome]: whether its event may occur below its F, in that order."""
        chance = self._to_rows(self._terms.intervals.value(self._chances).high, self._chances)
        ranked = np.take_along_axis(chance, order, axis=1).cumsum(axis=1)
        cumulative = np.empty_like(ranked)
        np.put_along_axis(cumulative, order, ranked * (1 + 2 * ranked.shape[1] * EPSILON), axis=1)
        high = np.minimum(cumulative, top)
        return self._may_occur(low, high) & (chance > 0) & (high > low)

    def _may_occur(self, low: float, high: Floats) -> Mask:
        """[case, outcome]: at some value from `low` to its `high`."""
        occurs = self._occurs(np.full(high.shape, low), np.maximum(high, low))
        return self._to_rows(self._terms.intervals.value(occurs).high, occurs) != 0
