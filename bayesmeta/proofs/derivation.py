"""A proof of one relation at one size: found, checked, and put into words."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import NamedTuple

from bayesmeta.formula.declarations import Declarations
from bayesmeta.formula.readings.printed import Latex, Plain
from bayesmeta.formula.tree import Relation, Term, walk
from bayesmeta.proofs.checker import Group, Line, is_proof
from bayesmeta.proofs.expansion import ONE, EntropySum, Expander, combine
from bayesmeta.proofs.graph import NodeGraph
from bayesmeta.proofs.variables import TermGraph, Unprovable


class TooManyVariables(Unprovable):
    pass


class Spelling(NamedTuple):
    plain: str
    latex: str


class ProofTerm(NamedTuple):
    """`weight` times a `term`, which is never negative, or is 0 if it `vanishes`."""

    weight: Fraction
    term: Spelling
    vanishes: bool
    why: Spelling


class Derivation(NamedTuple):
    """What the right side less the left adds up to; with `converse`, the left less the right."""

    summands: tuple[ProofTerm, ...]
    converse: bool = False


def derive(
    relation: Relation,
    declarations: Declarations,
    sizes: Mapping[str, int],
    formula: Callable[[str], Term | None],
) -> list[Derivation]:
    """One, or two for an identity that needs both. Undefined if it means nothing at that size."""
    has_pairs = any(x.op == "variable" and x.value.name == "pairs" for x in walk(relation))
    pairings = (True, False) if has_pairs else (False,)
    graphs = [TermGraph(declarations, sizes, paired) for paired in pairings]

    def one_way(sign: int) -> Derivation:
        failures = []
        for variables in graphs:
            left, right = (Expander(variables, formula).expand(side) for side in relation.args)
            try:
                summands = _summands(variables.graph, combine([(sign, right), (-sign, left)]))
            except Unprovable as failure:
                failures.append(failure)
            else:
                return Derivation(summands, converse=sign < 0)
        raise failures[0]

    first = one_way(1)
    enough = relation.op == "<=" or all(summand.vanishes for summand in first.summands)
    return [first] if enough else [first, one_way(-1)]


def _summands(graph: NodeGraph, difference: EntropySum) -> tuple[ProofTerm, ...]:
    from bayesmeta.proofs.finder import MAX_VARIABLES, Finder

    slack = difference.get(ONE, Fraction(0))
    goal = {group: weight for group, weight in difference.items() if group != ONE}
    finder = Finder(graph.network, goal)
    if slack < 0 or (lines := finder.find()) is None:
        if slack >= 0 and len(finder.blocks) > MAX_VARIABLES:
            raise TooManyVariables(
                f"it tells apart {len(finder.blocks)} variables; past {MAX_VARIABLES}, only short "
                "proofs are looked for, and none was found"
            )
        raise Unprovable("no sum of Shannon's inequalities and its independences was found")
    if not is_proof(graph.network, goal, lines):
        raise Unprovable("the sum that the solver proposed does not hold in fractions")
    lines.sort(key=lambda line: (line.vanishes, len(line.x | line.y | line.given), min(line.x)))
    speller = _Speller(graph)
    summands = [_summand(speller, line) for line in lines]
    if slack > 0:
        summands.append(ProofTerm(slack, Spelling("1", "1"), False, _sentence("a constant")))
    return tuple(summands)


def _summand(speller: _Speller, line: Line) -> ProofTerm:
    x, y, given = (speller.spell(group) for group in (line.x, line.y, line.given))
    opening, *between = ("H(", x) if line.x == line.y else ("I(", x, Spelling("; ", "; "), y)
    condition = [Spelling(" | ", r" \,|\, "), given] if line.given else []
    term = _sentence(Spelling(opening, opening), *between, *condition, Spelling(")", ")"))
    return ProofTerm(line.weight, term, line.vanishes, _reason(speller, line))


def _reason(speller: _Speller, line: Line) -> Spelling:
    if not line.vanishes:
        return _sentence("Shannon")
    x, y, given = (speller.spell(group, tupled=True) for group in (line.x, line.y, line.given))
    if line.x == line.y:
        return (
            _sentence(x, " is a function of ", given)
            if line.given
            else _sentence(x, " is constant")
        )
    condition = [" given ", given] if line.given else []
    return _sentence(x, " and ", y, " are independent", *condition)


def _sentence(*parts: str | Spelling) -> Spelling:
    spelled = [Spelling(x, rf"\textrm{{{x}}}") if isinstance(x, str) else x for x in parts]
    return Spelling(*map("".join, zip(*spelled, strict=True)))


class _Speller:
    """Names for the sets of one derivation. A named scalar's new task may have the number of one
    of the claim's own, so a name that is taken gets a prime."""

    def __init__(self, graph: NodeGraph) -> None:
        self._graph = graph
        self._names: dict[Group, Spelling] = {}

    def spell(self, group: Group, *, tupled: bool = False) -> Spelling:
        names = [self._name(part) for part in self._graph.cover(group)]
        plain, latex = (", ".join(name[form] for name in names) for form in (0, 1))
        return (
            Spelling(f"({plain})", f"({latex})") if tupled and names[1:] else Spelling(plain, latex)
        )

    def _name(self, part: Group) -> Spelling:
        if part not in self._names:
            term = Term("listing", (self._graph.names[part],))  # so that an event is 1[…]
            writers = Plain(), Latex(lambda name: rf"\mathrm{{{name}}}".replace("_", r"\_"))
            name = Spelling(*(x.write(term).partition(x.where)[0] for x in writers))
            while any(name.plain == other.plain for other in self._names.values()):
                name = Spelling(f"{name.plain}'", f"{{{name.latex}}}'")
            self._names[part] = name
        return self._names[part]
