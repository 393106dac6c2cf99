"""How each result shows itself at the prompt and in a notebook. Importing this registers it."""

from collections.abc import Mapping
from typing import Any

from bayesmeta.checking.conclusions import Verification
from bayesmeta.checking.proof import Proof, parts_of, text_of_proof, weighted
from bayesmeta.checking.verdicts import Check, subject_of
from bayesmeta.core.display import Listing, as_html, as_text
from bayesmeta.core.figure import Figure
from bayesmeta.core.problem import Problem
from bayesmeta.kinds import kind_named
from bayesmeta.kinds.kind import Quantity
from bayesmeta.report import summaries, tables
from bayesmeta.theory.claim import Claim, stated

MOST_IN_FULL = 3  # results of a dict; more are a table
MOST_TYPESET = 12  # statements in a table; each takes a twentieth of a second


def _render(macro: str, *arguments: object) -> str:
    from bayesmeta.report.pages import templates

    macros = templates().get_template("notebook.html").module
    return str(getattr(macros, macro)(*arguments))


def _summary(result: Claim | Check | Verification) -> summaries.Summary:
    if isinstance(result, Claim):
        return summaries.of_claim(result)
    if isinstance(result, Check):
        return summaries.of_check(result)
    return summaries.of_verification(result)


@as_text.register
def _result_as_text(result: Claim | Check | Verification) -> str:
    return summaries.as_lines(_summary(result))


@as_html.register
def _result_as_html(result: Claim | Check | Verification) -> str:
    return _render("summary", _summary(result))


@as_text.register
def _problem_as_text(problem: Problem) -> str:
    return f"# {summaries.title_of(problem)}\n{summaries.excerpt(problem)}"


@as_html.register
def _problem_as_html(problem: Problem) -> str:
    return _render("problem", problem)


as_text.register(Proof, text_of_proof)


@as_html.register
def _proof_as_html(proof: Proof) -> str:
    return _render("proof", proof.scope, parts_of(proof), weighted)


def _all_are(results: Mapping[str, object], sort: type | tuple[type, ...]) -> bool:
    """A user may have put anything into the dict."""
    fit = (isinstance(key, str) and isinstance(x, sort) for key, x in results.items())
    return bool(results) and all(fit)


def _vocabulary(results: Listing[Any]) -> Mapping[str, Quantity]:
    return kind_named(results._kind).quantities if results._kind else {}


def _table(results: Listing[Any]) -> tables.TextTable | None:
    if _all_are(results, Figure):
        return tables.of_figures(results, _vocabulary(results))
    if _all_are(results, Check):
        return tables.of_checks(results)
    if _all_are(results, Verification):
        return tables.of_verifications(results)
    return tables.of_claims(results) if _all_are(results, Claim) else None


@as_text.register(Listing)
def _listing_as_text(results: Listing[Any]) -> str:
    if not (table := _table(results)):
        return dict.__repr__(results)
    return "\n".join([tables.aligned(table), *tables.omissions(results._skipped or {})])


@as_html.register(Listing)
def _listing_as_html(results: Listing[Any]) -> str | None:
    if not (table := _table(results)):
        return None
    if _all_are(results, Figure):
        symbols = {name: quantity.symbol for name, quantity in _vocabulary(results).items()}
        return _render("figures", table, symbols, tables.omissions(results._skipped or {}))
    if len(results) <= MOST_IN_FULL:
        return "".join(_render("summary", _summary(result)) for result in results.values())
    subjects = {
        id: stated(x) if isinstance(x, Claim) else subject_of(x) for id, x in results.items()
    }
    return _render("results", table, subjects if len(results) <= MOST_TYPESET else {})
