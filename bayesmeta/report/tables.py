"""Results as rows of plain text, for the commands, the prompt and a notebook alike."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from bayesmeta.checking.conclusions import Verification
from bayesmeta.checking.verdicts import Check
from bayesmeta.core.figure import Figure, is_sharp
from bayesmeta.kinds.kind import Quantity
from bayesmeta.report import wording
from bayesmeta.theory.claim import Claim, formula_of


class TextTable(NamedTuple):
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> TextTable:
    """Without its empty columns."""
    rows = list(rows)
    kept = [i for i in range(len(headers)) if any(row[i] for row in rows)]
    return TextTable([headers[i] for i in kept], [[row[i] for i in kept] for row in rows])


def aligned(table: TextTable) -> str:
    rows = [[cell.replace("\n", " ") for cell in row] for row in [table.headers, *table.rows]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def of_figures(figures: Mapping[str, Figure], vocabulary: Mapping[str, Quantity]) -> TextTable:
    def row(name: str, figure: Figure) -> list[str]:
        quantity, sampled = vocabulary.get(name), figure.confidence is not None
        return [
            name,
            wording.number(figure.value, max(5, wording.digits_of_width(figure)) if sampled else 9),
            wording.interval(figure) if figure.reason or not is_sharp(figure) else "",
            quantity.unit if quantity else "",
            wording.diagnostics(figure) or (quantity.meaning if quantity else ""),
        ]

    levels = [figure.confidence for figure in figures.values() if figure.confidence]
    interval = f"{wording.percent(min(levels))} interval" if levels else "interval"
    headers = ("quantity", "value", interval, "unit", "")
    return table(headers, (row(*item) for item in figures.items()))


def omissions(skipped: Mapping[str, str]) -> list[str]:
    """The lines under a table of figures."""
    return [f"skipped {name}: {reason}" for name, reason in skipped.items()]


def of_checks(checks: Mapping[str, Check]) -> TextTable:
    def row(id: str, check: Check) -> list[str]:
        sides = wording.amount(check.lhs), wording.amount(check.rhs)
        sides = wording.apart(check, 6) if check.verdict == "violated" else sides
        return [id, check.verdict, *sides, wording.remarks(check)]

    rows = []
    for id, check in checks.items():
        rows += [row(id, check), *(row(f"  {name}", step) for name, step in check.steps.items())]
    return table(("claim", "verdict", "left", "right", ""), rows)


def of_claims(claims: Mapping[str, Claim]) -> TextTable:
    def row(id: str, claim: Claim) -> list[str]:
        assumed = f", if {' and '.join(claim.assumes)}" if claim.assumes else ""
        source = f"\n({claim.source})" if claim.source else ""
        return [id, claim.expected, f"{formula_of(claim)}{assumed}{source}"]

    return table(("claim", "expected", "statement"), (row(*item) for item in claims.items()))


def of_verifications(results: Mapping[str, Verification]) -> TextTable:
    def row(id: str, result: Verification) -> list[str]:
        surprise = None if result.verdict == result.expected else f"EXPECTED {result.expected}"
        scope = result.proof and result.proof.scope
        is_shown = wording.standing(result) == "proved"
        notes = [surprise, result.reason, scope if is_shown or not scope else f"proved {scope}"]
        if result.counterexample and result.check:
            notes.append(f"{wording.sides(result.check)}, {wording.basis(result.check)}")
        ratio = wording.number(result.max_ratio, 4)
        note = "; ".join(filter(None, notes))
        return [id, wording.standing(result), str(result.problems), ratio, note]

    rows = []
    for id, result in results.items():
        steps = (replace(step, expected=step.verdict) for step in result.steps.values())
        rows += [row(id, result), *map(row, (f"  {name}" for name in result.steps), steps)]
    return table(("claim", "verdict", "decided", "max ratio", ""), rows)
