"""A claim: an inequality over a problem's quantities and variables, with its assumptions."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction

from bayesmeta.core.display import Displayed, Stated
from bayesmeta.core.errors import InputError, blaming, nearest
from bayesmeta.core.numbers import written
from bayesmeta.core.problem import Problem, pinned_parameters
from bayesmeta.formula.declarations import Declarations, declaring, premise
from bayesmeta.formula.readings.printed import Latex, Plain
from bayesmeta.formula.tree import Relation, Term, symbols
from bayesmeta.kinds import kind_named
from bayesmeta.kinds.kind import Kind, kind_of
from bayesmeta.theory.assumptions import Assumption, run_assumption
from bayesmeta.theory.ranges import OpenRange, read_ranges
from bayesmeta.theory.statements import (
    ONLY_LINE,
    Symbols,
    names_in,
    quantities_of,
    trace,
    variables_used,
)

EXPECTATIONS = ("survived", "refuted", "inconclusive")


@dataclass(frozen=True, eq=False, repr=False)
class Claim(Displayed):
    """What `@claim` makes of a function.

    Args:
        id: Its name, such as "ood.thm1".
        kinds: The kinds of problem that it is about.
        statement: The formula that is checked, as LaTeX.
        source: Where it comes from.
        expected: The verdict that `verify` should reach.
        assumes: Each assumption, by its name.

    Example:
        >>> import bayesmeta as bm
        >>> printed = bm.claims("ood.thm1")["ood.thm1"]
        >>> printed.expected, printed.kinds[0]
        ('refuted', 'supervised')
    """

    id: str
    kinds: tuple[str, ...]
    statement: str
    source: str
    expected: str
    assumes: Mapping[str, Assumption]
    _lines: Mapping[str, Relation]
    _notes: str
    _trial_kinds: tuple[str, ...]
    _ranges: Mapping[str, OpenRange]
    _variables: tuple[str, ...]  # the names that it uses, beside quantities
    _declarations: Declarations


Statement = Callable[[Symbols], Term | Mapping[str, Term]]


def claim(
    id: str,
    *,
    kind: str | Sequence[str],
    assumes: Mapping[str, Assumption] | None = None,
    source: str = "",
    expected: str = "survived",
    for_all: Mapping[str, tuple[float | Fraction, float | Fraction]] | None = None,
) -> Callable[[Statement], Claim]:
    """Make a Claim of a function that returns `lhs <= rhs` or `x == y`, over the names `q.name`.

    The function is called once, on symbols. Its docstring is its text in the report. It may use
    the operators of `bayesmeta.notation`, and may return a dict of named relations: the lines of
    a proof, which must all hold.

    Args:
        id: A name for it, such as "my.thm2".
        kind: The kind of problem that it is about, or a list of kinds.
        assumes: Named conditions. Each is a function of the problem, whose keys are exact and
            whose quantities are symbols: `p.test == p.train`, or `p.gap >= 0`. One with two
            parameters is also given `q`.
        source: Where the claim comes from.
        expected: "survived", "refuted" or "inconclusive": what `verify` should find.
        for_all: Parameters and their open ranges, as in `{"delta": (0, 1)}`, read as `q.delta`.

    Example:
        >>> import bayesmeta as bm
        >>> @bm.claim("my.chain", kind="supervised", assumes={"one task": lambda p: p.n == 1})
        ... def chain(q):
        ...     return q.mi_joint == q.mi_meta + q.mi_task
        >>> bm.verify(chain, examples=20)["my.chain"].verdict
        'survived'
    """
    if not isinstance(id, str) or not id.strip():
        raise InputError('a claim needs an id, as in @claim("my.bound", kind="supervised")')
    kinds = tuple(kind) if isinstance(kind, list | tuple) else (str(kind),)
    assumes = {} if assumes is None else assumes
    with blaming(f"claim {id}"):
        if not kinds:
            raise InputError("kind: name at least one")
        for name in kinds:
            kind_named(name)
        ranges = read_ranges(for_all, names_in(kinds))
        if expected not in EXPECTATIONS:
            raise InputError(f"expected: unknown '{expected}'; {nearest(expected, EXPECTATIONS)}")
        if not isinstance(assumes, Mapping) or not all(map(callable, assumes.values())):
            raise InputError('assumes: expected a dict such as {"one task": lambda p: p.n == 1}')

    def define(function: Statement) -> Claim:
        q = Symbols(kinds, ranges)
        with blaming(f"claim {id}"), declaring() as register:
            lines = trace(function, q)
        made = Claim(
            id,
            kinds,
            _write(_typesetter(kinds, lines), lines, ranges, register.declarations),
            source,
            expected,
            dict(assumes),
            _lines=lines,
            _notes=inspect.getdoc(function) or "",
            _trial_kinds=kinds,
            _ranges=ranges,
            _variables=variables_used(q),
            _declarations=register.declarations,
        )
        for record in _records:
            record.append(made)
        return made

    return define


_records: list[list[Claim]] = []  # shared by threads, since a claims file may start its own


@contextmanager
def recording_claims() -> Iterator[list[Claim]]:
    """Collect every claim that is defined inside, whether or not a name goes on holding it."""
    record: list[Claim] = []
    _records.append(record)
    try:
        yield record
    finally:
        _records[:] = [other for other in _records if other is not record]


def fingerprint(claim: Claim, problem: Problem) -> str:
    """A text that changes with anything in the claim that its check on the problem rests on."""
    assumed = conditions(claim, problem)
    if isinstance(assumed, str):
        return repr((claim.id, assumed))
    return repr((claim.id, essence(claim), {name: x.facts.key for name, x in assumed.items()}))


def essence(claim: Claim) -> str:
    """A text that is equal just for claims that state the same, whatever they assume."""
    lines = {name: line.facts.key for name, line in claim._lines.items()}
    return repr((lines, claim._ranges, claim._declarations))


def variables_of(claim: Claim) -> tuple[str, ...]:
    """The names that it uses, beside quantities."""
    return claim._variables


def declarations_of(claim: Claim) -> Declarations:
    return claim._declarations


def kind_for(claim: Claim, name: str) -> Kind:
    """A kind, with problems that are made for the claim if it declares its own variables."""
    kind = kind_named(name)
    return kind.fitted(claim._declarations) if kind.fitted else kind


def lines_of(claim: Claim) -> Mapping[str, Relation]:
    """Its relations by name. A claim that is not in steps has the `ONLY_LINE`."""
    return claim._lines


def with_line(claim: Claim, line: Relation) -> Claim:
    """The claim with one relation in the place of its own."""
    return replace(claim, _lines={ONLY_LINE: line})


def ranges_of(claim: Claim) -> Mapping[str, OpenRange]:
    return claim._ranges


def formula_of(claim: Claim) -> str:
    """Its statement as plain text."""
    return _write(
        Plain(among=claim._lines.values()), claim._lines, claim._ranges, claim._declarations
    )


def stated(claim: Claim) -> Stated:
    is_identity = all(line.op == "==" for line in claim._lines.values())
    return Stated(claim.id, formula_of(claim), claim.statement, is_identity)


def stated_steps(claim: Claim) -> dict[str, Stated]:
    """Each line by its name, if the claim is in steps."""
    return {
        name: Stated(
            name, formula_of(with_line(claim, line)), typeset(claim, line), line.op == "=="
        )
        for name, line in claim._lines.items()
        if name != ONLY_LINE
    }


def typeset(claim: Claim, part: Term, kind: str | None = None) -> str:
    """One of its lines or terms as LaTeX, in the letters of its statement or of that kind. A line
    comes with the ranges of its parameters, and the laws of any declared variables."""
    writer = _typesetter((kind, *claim.kinds) if kind else claim.kinds, claim._lines)
    is_line = any(part is line for line in claim._lines.values())
    used = {name: ends for name, ends in claim._ranges.items() if name in part.facts.free}
    context = (used, claim._declarations) if is_line else ({}, Declarations())
    return _write(writer, {ONLY_LINE: part}, *context)


def _typesetter(kinds: tuple[str, ...], lines: Mapping[str, Relation]) -> Latex:
    quantities = quantities_of(kinds)
    return Latex(lambda name: quantities[name].symbol, among=lines.values())


def _write(
    writer: Plain,
    lines: Mapping[str, Term],
    ranges: Mapping[str, OpenRange],
    declared: Declarations,
) -> str:
    text = writer.between_lines.join(writer.step(n, writer.write(x)) for n, x in lines.items())
    text += "".join(writer.for_all(name, *ends) for name, ends in ranges.items())
    return text + premise(declared, writer)


def notes_of(claim: Claim) -> list[str]:
    """The paragraphs of the claim's docstring. The first is its title."""
    return [" ".join(paragraph.split()) for paragraph in claim._notes.split("\n\n") if paragraph]


def trial_kinds_of(claim: Claim) -> tuple[str, ...]:
    """The kinds of which `verify` draws problems for the claim."""
    return claim._trial_kinds


def restrict_trials(claim: Claim, kinds: Sequence[str]) -> Claim:
    """The same claim, with problems drawn only of those of its trial kinds that are listed."""
    return replace(claim, _trial_kinds=tuple(k for k in claim._trial_kinds if k in kinds))


def conditions(claim: Claim, problem: Problem) -> str | dict[str, Relation]:
    """Why the claim does not apply, as far as the keys tell, or else the assumptions that are
    left to judge from quantities."""
    if problem.kind not in claim.kinds:
        return f"it is a claim about {' or '.join(claim.kinds)} problems"
    kind = kind_for(claim, problem.kind)
    names = kind.variables.names() if kind.variables else {}
    if lacking := [name for name in claim._variables if name not in names]:
        return f"a {problem.kind} problem has no {lacking[0]}"
    if reason := kind.mismatch(problem):
        return reason
    for name, value in pinned_parameters(problem).items():
        if name in claim._ranges and not claim._ranges[name].holds(value):
            return f"it is for {name} in {claim._ranges[name]}, and not for {written(value)}"
    trees = {}
    for name, assumption in claim.assumes.items():
        with blaming(f"claim {claim.id}: assumption '{name}'"), declaring(claim._declarations):
            symbolic = Symbols((problem.kind,), claim._ranges)
            met = run_assumption(assumption, problem, quantities_of(claim.kinds), symbolic)
        if isinstance(met, Relation):
            trees[name] = met
        elif not met:
            return f"it assumes {name}"
    lacks = [missing_from(problem, line, *trees.values()) for line in claim._lines.values()]
    return lacks[0] if lacks[0] and all(lacks) else trees  # other lines are still judged


def missing_from(problem: Problem, *trees: Term) -> str | None:
    """Why a quantity that they name has no value on the problem, if one has none."""
    quantities = kind_of(problem).quantities
    for name in symbols(*trees):
        if name not in quantities:
            return f"a {problem.kind} problem has no {name}"
        if reason := quantities[name].missing(problem):
            return f"{name} {reason}"
    return None
