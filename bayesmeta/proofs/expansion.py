"""A side of a claim as a sum of entropies, at one size.

A side is not random, so it is its own mean. An entropy is the mean of a surprisal, and a mean of a
conditional mean is a plain one.
"""

import textwrap
from collections.abc import Callable, Hashable, Iterable, Mapping
from fractions import Fraction

from bayesmeta.formula.interpreting import SIGNS, identify
from bayesmeta.formula.readings.printed import plain
from bayesmeta.formula.tree import Term
from bayesmeta.proofs.checker import Group
from bayesmeta.proofs.variables import Indices, TermGraph, Unprovable

ONE: Group = frozenset()  # no variables have no entropy, so their place is free for a constant
EntropySum = Mapping[Group, Fraction]


class NotLinear(Unprovable):
    """The claim is not of the sort that can be proved here."""


class _Stuck(Exception):
    """At a term that is not linear, or at the outermost one with a name that holds such a term."""


def combine(terms: Iterable[tuple[Fraction | int, EntropySum]]) -> EntropySum:
    total: dict[Group, Fraction] = {}
    for factor, entropies in terms:
        for group, weight in entropies.items():
            total[group] = total.get(group, 0) + factor * weight
    return {group: weight for group, weight in total.items() if weight}


class Expander:
    """`formula` gives what a named scalar stands for, if that is known."""

    def __init__(self, variables: TermGraph, formula: Callable[[str], Term | None]) -> None:
        self._variables, self._formula = variables, formula
        self._found: dict[Hashable, EntropySum] = {}

    def expand(self, side: Term) -> EntropySum:
        try:
            return self._mean(side, {})
        except _Stuck as stuck:
            shown = textwrap.shorten(plain(stuck.args[0]), 80, placeholder=" …")
            raise NotLinear(f"{shown} is not a sum of H and I with rational weights") from None

    def _mean(self, term: Term, indices: Indices) -> EntropySum:
        if (key := identify(term, indices)) not in self._found:
            self._found[key] = self._expand(term, indices)
        return self._found[key]

    def _expand(self, term: Term, indices: Indices) -> EntropySum:
        variables, args = self._variables, term.args
        if (constant := variables.rational(term, indices)) is not None:
            return {ONE: constant}
        if term.op == "surprisal":
            group = variables.graph.group(variables.mention(args[0], indices))
            return {group: Fraction(1)} if group else {}
        if term.op == "loop" and term.value in ("mean", "total"):
            positions = variables.positions(term, indices)
            share = Fraction(1, len(positions)) if term.value == "mean" else 1
            return combine((share, self._mean(args[2], at)) for at in positions)
        if term.op in ("named", "symbol"):
            meaning = term.value.meaning if term.op == "named" else self._formula(term.value)
            try:
                if meaning is not None:
                    return self._mean(meaning, indices)
            except _Stuck:  # its parts may not be the user's, or have no names
                pass
            raise _Stuck(term)
        return combine((weight, self._mean(x, indices)) for weight, x in self._parts(term, indices))

    def _parts(self, term: Term, indices: Indices) -> list[tuple[Fraction | int, Term]]:
        """The terms whose means add up to its own, with their weights."""
        signs = SIGNS | {"expect": (1,), "not_negative": (1,)}
        if term.op in signs:
            return list(zip(signs[term.op], term.args, strict=False))
        if term.op in ("multiply", "divide"):
            x, y = term.args
            left, right = (self._variables.rational(arg, indices) for arg in term.args)
            if term.op == "divide" and right == 0:
                raise Unprovable("it divides by 0")
            if right is not None:
                return [(right if term.op == "multiply" else 1 / right, x)]
            if left is not None and term.op == "multiply":
                return [(left, y)]
        raise _Stuck(term)
