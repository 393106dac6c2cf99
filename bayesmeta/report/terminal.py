"""Tables and progress in a terminal. Every cell is literal text, never markup."""

import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bayesmeta.checking.conclusions import Verification
from bayesmeta.checking.proof import Proof
from bayesmeta.checking.verdicts import Check
from bayesmeta.core.figure import Figure
from bayesmeta.core.progress import showing
from bayesmeta.kinds.kind import Quantity
from bayesmeta.report import summaries, tables, wording
from bayesmeta.report.streams import tell
from bayesmeta.theory.catalogue import paper_of
from bayesmeta.theory.claim import Claim

LONGEST_TERM = 70  # characters on one line of a table
COLOURS = {
    "holds": "green",
    "survived": "green",
    "proved": "bold green",
    "violated": "bold red",
    "refuted": "bold red",
    "inconclusive": "yellow",
    "not-applicable": "dim",
}


def show(table: tables.TextTable) -> None:
    """Only the last column wraps."""
    result, last = (
        Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False),
        len(table.headers) - 1,
    )
    for i, header in enumerate(table.headers):
        result.add_column(Text(header), no_wrap=i != last, overflow="fold")
    for row in table.rows:
        result.add_row(*(Text(cell, COLOURS.get(cell, "")) for cell in row))
    columns = list(zip(table.headers, *table.rows, strict=True))[:last]
    fixed = sum(max(map(len, "\n".join(column).split("\n"))) + 3 for column in columns)
    available = Console().width if sys.stdout.isatty() else 200
    console = Console(width=max(available, fixed + 24))
    with console.capture() as captured:
        console.print(result)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def show_figures(figures: Mapping[str, Figure], vocabulary: Mapping[str, Quantity]) -> None:
    show(tables.of_figures(figures, vocabulary))


def show_checks(checks: Mapping[str, Check], vocabulary: Mapping[str, Quantity]) -> None:
    show(tables.of_checks(checks))
    _show_caveats(id for id, check in checks.items() if check.verdict == "violated")
    if any(check.vacuous for check in checks.values()):
        print("\nA vacuous bound exceeds the largest value that its left side could take.")
    used = {name: f for check in checks.values() for name, f in check.quantities.items()}
    if sampled := {textwrap.fill(x, LONGEST_TERM): f for x, f in used.items() if f.confidence}:
        print()
        show_figures(sampled, vocabulary)


def _show_caveats(failed: Iterable[str]) -> None:
    """Say what a claim's failure does and does not show, where its paper has a word on that."""
    for id in failed:
        if (paper := paper_of(id)) and paper.if_refuted:
            print(f"\n{id}: {paper.if_refuted}")


def show_claims(claims: Mapping[str, Claim]) -> None:
    show(tables.of_claims(claims))


def show_verifications(results: Mapping[str, Verification]) -> None:
    show(tables.of_verifications(results))
    _show_caveats(id for id, result in results.items() if result.verdict == "refuted")
    surprises = sum(result.verdict != result.expected for result in results.values())
    counts = wording.tally(results.values())
    print(f"\n{counts}; {f'{surprises} not' if surprises else 'all'} as expected.")


def show_search(result: Verification, path: Path | None) -> None:
    print(summaries.as_lines(summaries.of_verification(result), whole=True))
    show_written([path] if path else [])


def show_proof(claim: Claim, proof: Proof) -> None:
    print(f"{claim.id}: proved\n{textwrap.indent(str(proof), '  ')}")


def show_written(paths: Sequence[Path]) -> None:
    if paths:
        print(f"\nWrote {', '.join(map(str, paths))}")


def progress() -> AbstractContextManager[None]:
    """Show the loops that are running, on standard error, once the work proves to be long."""
    return showing(lambda text: tell(text, end=""))
