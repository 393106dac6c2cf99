"""A checked proof, and how it is printed."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import NamedTuple

from bayesmeta.core.display import Displayed
from bayesmeta.core.errors import InputError
from bayesmeta.proofs.derivation import Derivation, ProofTerm, Spelling

Sizes = tuple[tuple[str, int], ...]  # such as (("m", 3),); none where the claim has no size
SHOWN_SIZE = 3  # large enough to show the pattern


class ProvedLine(NamedTuple):
    """One relation of a claim, with its derivations at each size."""

    name: str
    statement: Spelling
    cases: Mapping[Sizes, Sequence[Derivation]]


@dataclass(frozen=True, repr=False)
class Proof(Displayed):
    """A sum of Shannon's inequalities and independences, checked in fractions, as `prove` gives it.

    `print` shows it. One that has been made for several sizes shows a small one; see `at`.

    Args:
        kinds: The kinds of problem that it covers.

    Example:
        >>> import bayesmeta as bm
        >>> proof = bm.prove("lit.chain-rule")
        >>> proof.sizes[0], proof.sizes[-1]
        ({'m': 1}, {'m': 10})
        >>> proof.scope
        'for any learner and any alphabets, at m ≤ 10'
    """

    kinds: tuple[str, ...]
    _lines: tuple[ProvedLine, ...] = field(compare=False)
    _is_partial: bool = False  # whether the claim is about further kinds

    @property
    def sizes(self) -> list[dict[str, int]]:
        """Each n and m at which it was checked. A lemma has none, and so one empty dict."""
        return list(map(dict, common_sizes(self._lines)))

    @property
    def scope(self) -> str:
        """What it covers, in words."""
        if not any(sizes := common_sizes(self._lines)):
            return "for every size of alphabet"
        kinds = f", on {' and '.join(self.kinds)} problems" if self._is_partial else ""
        return f"for any learner and any alphabets, at {_describe(sizes)}{kinds}"

    @property
    def latex(self) -> str:
        """The same lines as `print` shows, for a display. They need no package."""
        return "".join(displays(self, sys.maxsize))

    def at(self, **sizes: int) -> Proof:
        """The proof at one size.

        Args:
            **sizes: Such as `m=5`.
        """
        kept = [case for case in common_sizes(self._lines) if sizes.items() <= set(case)]
        if not kept:
            asked = _describe([tuple(sizes.items())])
            raise InputError(f"there is no proof at {asked}; it is {self.scope}")
        lines = (x._replace(cases={case: x.cases[case] for case in kept}) for x in self._lines)
        return replace(self, _lines=tuple(lines))


def text_of_proof(proof: Proof) -> str:
    rows = [f"Proved {proof.scope}."]
    for line, heading, summands in parts_of(proof):
        if line:
            rows.append((f"{line.name!r}: " if line.name else "") + line.statement.plain)
        rows.append(heading)
        terms = [weighted(x).plain for x in summands]
        width = min(max(map(len, terms), default=0), 60)
        rows += [
            f"  {term:<{width}}  {'=' if x.vanishes else '≥'} 0  {x.why.plain}"
            for term, x in zip(terms, summands, strict=True)
        ]
    return "\n".join(rows)


def parts_of(proof: Proof) -> Iterator[tuple[ProvedLine | None, str, Sequence[ProofTerm]]]:
    """At the size that is shown: each line where it begins, a heading, and the sum."""
    shown = min(common_sizes(proof._lines), key=_distance_from_shown)
    where = f"At {_describe([shown])}, the" if shown else "The"
    for line in proof._lines:
        for summands, converse in line.cases[shown]:
            if not summands:
                heading = "two sides are the same sum of entropies."
            else:
                sides = "left side less the right" if converse else "right side less the left"
                heading = f"{sides} is the sum of"
            yield None if converse else line, f"{where} {heading}", summands


def displays(proof: Proof, most_rows: int) -> list[str]:
    """As LaTeX, in arrays that are short enough for a page."""
    rows = []
    for line, heading, summands in parts_of(proof):
        rows += [line.statement.latex] if line else []
        rows.append(rf"\textrm{{{heading}}}")
        for x in summands:
            sign = "=" if x.vanishes else r"\geq"
            rows.append(rf"\quad {weighted(x).latex} {sign} 0 \qquad {x.why.latex}")
    pages = (" \\\\\n".join(rows[k : k + most_rows]) for k in range(0, len(rows), most_rows))
    return [f"\\begin{{array}}{{l}}\n{page}\n\\end{{array}}" for page in pages]


def lines_of_proof(proof: Proof) -> tuple[ProvedLine, ...]:
    return proof._lines


def common_sizes(lines: Sequence[ProvedLine]) -> list[Sizes]:
    return [case for case in lines[0].cases if all(case in line.cases for line in lines)]


def _distance_from_shown(sizes: Sizes) -> int:
    """With two levels, a proof is long enough one size lower."""
    return sum(abs(value - (SHOWN_SIZE + 1 - len(sizes))) for _, value in sizes)


def weighted(summand: ProofTerm) -> Spelling:
    weight, term = _weight(summand.weight), summand.term
    return Spelling(weight.plain + term.plain, weight.latex + term.latex)


def _weight(weight: Fraction) -> Spelling:
    sign, size = "-" if weight < 0 else "+", abs(weight)
    if size == 1:
        return Spelling(f"{sign} ", f"{sign}")
    latex = size if size.denominator == 1 else rf"\frac{{{size.numerator}}}{{{size.denominator}}}"
    return Spelling(f"{sign} {size}·", rf"{sign}{latex}\,")


def _describe(cases: Sequence[Sizes]) -> str:
    """As in `n ≤ 4 and m ≤ 6`. Values of the first size that have the same others go together."""
    name = cases[0][0][0]
    others: dict[int, list[Sizes]] = {}
    for (_, value), *rest in cases:
        others.setdefault(value, []).append(tuple(rest))
    parts = []
    for rest, values in itertools.groupby(others, key=others.__getitem__):
        first = _describe_values(name, list(values))
        parts.append(f"{first} and {_describe(rest)}" if rest[0] else first)
    return "; ".join(parts)


def _describe_values(name: str, values: Sequence[int]) -> str:
    low, high = values[0], values[-1]
    if len(values) == 1 or len(values) <= high - low:
        return f"{name} = {', '.join(map(str, values))}"
    return f"{name} ≤ {high}" if low == 1 else f"{low} ≤ {name} ≤ {high}"
