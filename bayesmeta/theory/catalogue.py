"""Finding claims: in the catalogue, in a user's file, and by id or pattern."""

import fnmatch
import importlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bayesmeta.core.display import listing
from bayesmeta.core.errors import InputError, blaming, nearest
from bayesmeta.core.sources import run_python
from bayesmeta.theory.claim import Claim, essence, recording_claims
from bayesmeta.theory.scorecard import Paper, ScorecardRow

# Each has claims, a HEADING for its chapter of the report, and a SCORECARD of Rows.
MODULES = ("ood_supervised", "ood_rl", "ood_meta_gradient", "dcml")
MODULES += ("lit", "lit_expectation", "lit_tails", "lit_meta")
CASES = Path(__file__).with_name("cases")

Selection = Claim | str | Iterable[Claim | str]


class Chapter(NamedTuple):
    """What one module of the catalogue holds."""

    heading: str
    claims: Mapping[str, Claim]
    rows: Sequence[ScorecardRow]


@cache
def chapters() -> Sequence[Chapter]:
    modules = [importlib.import_module(f"{__package__}.{name}") for name in MODULES]
    return [
        Chapter(module.HEADING, _by_id(_claims_among(vars(module))), module.SCORECARD)
        for module in modules
    ]


def _claims_among(names: Mapping[str, object]) -> list[Claim]:
    return [value for value in names.values() if isinstance(value, Claim)]


@cache
def _catalogue() -> Mapping[str, Claim]:
    return _by_id(claim for chapter in chapters() for claim in chapter.claims.values())


def claims(pattern: str = "*") -> dict[str, Claim]:
    """The claims of the catalogue, by id.

    Args:
        pattern: An id, or a pattern in which `*` stands for any text. It is an InputError if
            no claim matches.

    Example:
        >>> import bayesmeta as bm
        >>> list(bm.claims("ood.thm2.rep*"))
        ['ood.thm2.repaired']
        >>> bm.claims()["ood.thm1"].expected
        'refuted'
    """
    return listing(select(pattern))


def scorecard() -> list[ScorecardRow]:
    """The rows of every paper, the main results first."""
    rows = [row for chapter in chapters() for row in chapter.rows]
    return sorted(rows, key=lambda row: row.minor)


def paper_of(id: str) -> Paper | None:
    """The paper in whose chapter a claim stands, if that chapter has a scorecard."""
    rows = (row for chapter in chapters() if id in chapter.claims for row in chapter.rows)
    return next((row.paper for row in rows), None)


def with_files(paths: Iterable[Path]) -> dict[str, Claim]:
    """The catalogue, and every claim that some Python files define or import."""
    known = dict(_catalogue())
    for path in {path.resolve(): path for path in paths}.values():
        with blaming(path):
            with recording_claims() as defined:
                named = _claims_among(run_python(path))
            if not (found := _by_id([*defined, *named])):
                raise InputError("it defines no claim; decorate a function with @bm.claim")
            # A file that imports another one defines that file's claims a second time.
            new = [c for id, c in found.items() if id not in known or not _alike(c, known[id])]
            known = _by_id([*known.values(), *new])
    return known


def _alike(first: Claim, second: Claim) -> bool:
    """Whether two claims say the same, under assumptions made by the same lines of one file."""

    def describe(claim: Claim) -> tuple[object, ...]:
        code = [getattr(assumption, "__code__", None) for assumption in claim.assumes.values()]
        files = [lines and Path(lines.co_filename).resolve() for lines in code]
        stated = essence(claim)
        return claim.kinds, stated, claim.expected, list(claim.assumes), code, files

    return describe(first) == describe(second)


def select(
    selection: Selection, known: Mapping[str, Claim] | None = None, kind: str | None = None
) -> dict[str, Claim]:
    """The claims that are given, named or matched. With `kind`, a pattern matches only claims
    about that kind."""
    known = _catalogue() if known is None else known
    chosen: list[Claim] = []
    if isinstance(selection, str) or not isinstance(selection, Iterable):
        selection = [selection]
    for item in selection:
        if isinstance(item, Claim):
            chosen.append(item)
        elif not isinstance(item, str):
            raise InputError(f"expected a Claim, an id or a pattern, got {item!r}")
        elif item in known:
            chosen.append(known[item])
        else:
            matched = [claim for id, claim in known.items() if fnmatch.fnmatchcase(id, item)]
            if not matched:
                raise InputError(f"no claim matches '{item}'; {nearest(item, known)}")
            fitting = [claim for claim in matched if kind is None or kind in claim.kinds]
            chosen += fitting or matched
    return _by_id(chosen)


def select_one(taker: str, selection: Selection, known: Mapping[str, Claim] | None = None) -> Claim:
    """The claim for a function or a command that takes only one."""
    chosen = list(select(selection, known).values())
    if len(chosen) != 1:
        raise InputError(f"{taker} takes one claim, and {selection!r} matches {len(chosen)}")
    return chosen[0]


def stored_cases() -> list[Path]:
    """The problems that `verify` replays first, since random ones can miss a false claim."""
    return sorted(CASES.glob("*.toml"))


def _by_id(found: Iterable[Claim]) -> dict[str, Claim]:
    result: dict[str, Claim] = {}
    for claim in found:
        if result.setdefault(claim.id, claim) is not claim:
            raise InputError(f"two different claims have the id '{claim.id}'")
    return result
