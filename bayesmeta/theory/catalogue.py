"""Finding claims: in the catalogue, in a user's file, and by id or pattern."""

import fnmatch
import importlib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from bayesmeta.core.errors import InputError, blaming, nearest
from bayesmeta.core.sources import run_python
from bayesmeta.theory.claim import Claim
from bayesmeta.theory.scorecard import Row

# Each has claims, a HEADING for its part of the report, and a SCORECARD of Rows.
MODULES = ("ood_supervised", "ood_rl", "ood_meta_gradient", "dcml", "lit")
CASES = Path(__file__).with_name("cases")

Selection = Claim | str | Iterable[Claim | str]


def modules() -> list[ModuleType]:
    return [importlib.import_module(f"{__package__}.{name}") for name in MODULES]


def claims_in(names: Mapping[str, Any]) -> dict[str, Claim]:
    return _by_id(value for value in names.values() if isinstance(value, Claim))


@cache
def _catalogue() -> Mapping[str, Claim]:
    return _by_id(found for module in modules() for found in claims_in(vars(module)).values())


def claims(pattern: str = "*") -> dict[str, Claim]:
    """The claims of the catalogue whose ids match a pattern, such as `"ood.thm1*"`."""
    return select(pattern)


def scorecard() -> list[Row]:
    """The rows of every paper, theorems first."""
    rows = [row for module in modules() for row in module.SCORECARD]
    return sorted(rows, key=lambda row: not row.title.startswith("Theorem"))


def with_files(paths: Iterable[Path]) -> dict[str, Claim]:
    """The catalogue, and the claims that some Python files define."""
    known = dict(_catalogue())
    for path in dict.fromkeys(paths):
        with blaming(path):
            found = claims_in(run_python(path))
            if not found:
                raise InputError("it defines no claim; decorate a function with @bm.claim")
            known = _by_id([*known.values(), *found.values()])
    return known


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
            matched = [found for id, found in known.items() if fnmatch.fnmatchcase(id, item)]
            if not matched:
                raise InputError(f"no claim matches '{item}'; {nearest(item, known)}")
            fitting = [found for found in matched if kind is None or kind in found.kinds]
            chosen += fitting or matched
    return _by_id(chosen)


def stored_cases() -> list[Path]:
    """The problems that `verify` replays first, since random ones can miss a false claim."""
    return sorted(CASES.glob("*.toml"))


def _by_id(found: Iterable[Claim]) -> dict[str, Claim]:
    result: dict[str, Claim] = {}
    for one in found:
        if result.setdefault(one.id, one) is not one:
            raise InputError(f"two different claims have the id '{one.id}'")
    return result
