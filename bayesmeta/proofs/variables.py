"""The node, row or constant that each term of a claim stands for, at one size.

Whatever is not a primitive variable is a function of its inputs, and no more is known of it.
"""

import operator
from collections.abc import Hashable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Self

from bayesmeta.formula.declarations import Declarations, declared_term
from bayesmeta.formula.interpreting import entry_at, identify, require_count, slice_end
from bayesmeta.formula.learner_names import ONE_TASK, LearnerNames
from bayesmeta.formula.operators import NOTHING
from bayesmeta.formula.readings.printed import plain
from bayesmeta.formula.sorts import named
from bayesmeta.formula.tree import CONDITIONAL, Primitive, Term, Undefined, meaning_of, number
from bayesmeta.proofs.graph import NodeGraph, Outcome, Vertex
from bayesmeta.proofs.learners import LearnerGraph, MetaGraph

Indices = Mapping[str, int]
MAX_COUNT, MAX_POWER = 200, 64
_RATIONAL = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "absolute": abs,
    "minimum": min,
    "maximum": max,
    "floor": lambda x: Fraction(x // 1),
    "rounded": lambda x: x,
    "power": lambda x, y: x**y if y.denominator == 1 and abs(y) <= MAX_POWER else None,
}


class Unprovable(Exception):
    """Why no proof of this sort is looked for, or found."""

    def within(self, place: str) -> Self:
        return type(self)(f"{place}, {self}")


class TermGraph:
    """`sizes` has n and m, as far as the kind has them."""

    def __init__(self, declarations: Declarations, sizes: Mapping[str, int], paired: bool) -> None:
        self.graph, self._sizes, self._paired = NodeGraph(), sizes, paired
        self._found: dict[Hashable, Outcome] = {}
        self._rationals: dict[Hashable, Fraction | None] = {}
        self._declared: dict[str, Vertex] = {}
        for declared in declarations.variables:
            make = self.graph.computed if declared.deterministic else self.graph.drawn
            parents = (self._declared[name] for name in declared.parents)
            self._declared[declared.name] = make(("declared", declared.name), *parents)
            self.graph.name(self._declared[declared.name], declared_term(declared))

    def rational(self, term: Term, indices: Indices) -> Fraction | None:
        """Its value, if that follows from the sizes and is a fraction."""
        term = meaning_of(term)
        if (key := identify(term, indices)) not in self._rationals:
            self._rationals[key] = self._calculate(term, indices)
        return self._rationals[key]

    def _calculate(self, term: Term, indices: Indices) -> Fraction | None:
        if term.op == "number":
            return term.value
        if term.op == "index" and (name := min(term.facts.free)) in indices:
            return Fraction(indices[name])
        if term.op == "symbol" and term.value in self._sizes:
            return Fraction(self._sizes[term.value])
        if term.op == "variable" and term.value.name == "m":
            return Fraction(self._sizes.get("n" if term.args[0].op == "meta" else "m", 1))
        if term.op not in _RATIONAL:
            return None
        operands = [self.rational(arg, indices) for arg in term.args]
        try:
            return None if None in operands else _RATIONAL[term.op](*operands)
        except ZeroDivisionError:
            raise Unprovable("it divides by 0") from None

    def positions(self, loop: Term, indices: Indices) -> list[Indices]:
        """The indices of each term of a mean or its kin."""
        count, [name] = self.rational(loop.args[1], indices), loop.args[0].facts.free
        if count is None or count > MAX_COUNT:
            raise Unprovable(
                f"the count {plain(loop.args[1])} is not a small number, given n and m"
            )
        if count.denominator > 1:
            raise Undefined("a count is not a whole number")
        return [{**indices, name: k} for k in range(require_count(loop, int(count)))]

    def mention(self, term: Term, indices: Indices) -> Outcome:
        """A variable or a list of them, whose names a proof may then use."""
        if term.op == "group":
            return tuple(self.mention(entry, indices) for entry in term.args)
        found = self.outcome(term, indices)
        self.graph.name(found, self._spelled(term, indices), preferred=True)
        return found

    def _spelled(self, term: Term, indices: Indices) -> Term:
        """To be printed, with a number in the place of each index."""
        if not indices:
            return term
        if term.facts.free and (value := self.rational(term, indices)) is not None:
            return number(value)
        return replace(term, args=tuple(self._spelled(arg, indices) for arg in term.args))

    def outcome(self, term: Term, indices: Indices) -> Outcome:
        meaning = meaning_of(term)
        if (key := identify(meaning, indices)) not in self._found:
            value = self.rational(meaning, indices)
            self._found[key] = self._compute(meaning, indices) if value is None else value
        if meaning.op == "draw" and term is not meaning:
            self.graph.name(self._found[key], self._spelled(term, indices))
        return self._found[key]

    def _compute(self, term: Term, indices: Indices) -> Outcome:
        op, graph = term.op, self.graph
        if op == "declared":
            return self._declared[term.value.name]
        if op == "variable":
            arguments = tuple(self.outcome(arg, indices) for arg in term.args[1:])
            return self._learner(term.args[0], indices).variable(term.value.name, arguments)
        if op == "loop":
            args = tuple(self.outcome(term.args[2], at) for at in self.positions(term, indices))
        else:
            args = tuple(self.outcome(arg, indices) for arg in term.args)
        if op == "group":
            return args
        if op == "draw":
            return graph.drawn(identify(term, indices), *args)
        if (
            op in ("entry", "without", "replace", "span")
            and (part := _of_row(term, *args)) is not None
        ):
            return part
        own = term.value.name if isinstance(term.value, Primitive) else term.value
        return graph.computed((op, own, args), args[1:] if op in CONDITIONAL else args)

    @cached_property
    def _main(self) -> LearnerGraph:
        names = LearnerNames(Term("main"), ONE_TASK)
        return LearnerGraph(self.graph, "main", names, self._sizes["m"], paired=self._paired)

    @cached_property
    def _meta(self) -> MetaGraph:
        return MetaGraph(self.graph, self._sizes["n"], self._sizes.get("m", 1), paired=self._paired)

    def _learner(self, who: Term, indices: Indices) -> LearnerGraph:
        if who.op == "training":
            i = self.rational(who.args[0], indices)
            if i is None or i.denominator > 1:
                raise Unprovable(f"the index {plain(who.args[0])} does not follow from n and m")
            return self._meta.training(int(i))
        if who.op == "task":
            [tau] = who.args
            marks = [tau.value.name, *(str(indices[name]) for name in sorted(tau.value.free))]
            tag = named(NOTHING, "_".join(marks), rf"\star {', '.join(marks)}")
            return self._meta.task(self.outcome(tau, indices), "new%s.", tag)
        return self._meta if who.op == "meta" else self._main


def _of_row(term: Term, row: Outcome, *others: Outcome) -> Outcome | None:
    """A part of a row, if its entries and the place are known."""
    if not isinstance(row, tuple):
        return None
    if term.op == "span" and term.args[2].op == "literal":  # it runs to the end
        others = others[0], Fraction(len(row))
    places = others if term.op == "span" else others[:1]
    wholes = [int(x) for x in places if isinstance(x, Fraction) and x.denominator == 1]
    if len(wholes) < len(places):
        return None
    if term.op == "span":
        return row[slice(*(slice_end(end, len(row)) for end in wholes))]
    place = entry_at(wholes[0], len(row))
    return row[place] if term.op == "entry" else (*row[:place], *others[1:], *row[place + 1 :])
