"""The verdict on a claim, over stored, random and searched problems."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, cast

from bayesmeta.checking import generation
from bayesmeta.checking.conclusions import Latitude, Verification, conclude, trials_of
from bayesmeta.checking.evaluation import require_problem
from bayesmeta.checking.pools import (
    MIN_DECIDED,
    Assignment,
    Trials,
    of_kinds,
    pinned_pool,
    try_pool,
    try_usual_problems,
)
from bayesmeta.checking.proving import Attempt
from bayesmeta.core.display import listing
from bayesmeta.core.errors import InputError
from bayesmeta.core.parallel import results_of
from bayesmeta.core.problem import Problem, text_of
from bayesmeta.core.sampling import MAX_SEED, require_integer
from bayesmeta.kinds import kind_named
from bayesmeta.theory.catalogue import Selection, select, select_one
from bayesmeta.theory.claim import Claim, formula_of

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    Problems = SearchStrategy[Problem] | Iterable[Problem] | None

MAX_EXAMPLES = 100_000
MAX_EFFORT = 1000


def verify(
    claims: Selection = "*",
    *,
    problems: Problems = None,
    examples: int = 200,
    search: bool = False,
    seed: int = 0,
    effort: float | None = None,
) -> dict[str, Verification]:
    """Try to refute claims: on the stored problems, and then on random ones of each kind.

    Args:
        claims: A Claim, an id, a pattern such as "lit.*", or a list of these.
        problems: A list of problems, or a Hypothesis strategy such as `bm.problems` gives. It
            takes the place of both the stored and the random ones.
        examples: How many random problems to draw of each kind; a costly kind gets a share.
        search: Whether to grow problems and climb the ratio of a claim that still stands.
        seed: The same seed gives the same problems and the same result.
        effort: Implies `search`, and multiplies its sizes and its time. A plain search has 1.

    Returns:
        A Verification for each claim, by its id.

    Example:
        >>> import bayesmeta as bm
        >>> results = bm.verify(["ood.thm2", "ood.thm2.repaired"], examples=10)
        >>> {id: result.verdict for id, result in results.items()}
        {'ood.thm2': 'refuted', 'ood.thm2.repaired': 'survived'}
    """
    results = verify_claims(select(claims), problems, examples, search, seed, effort=effort)
    return listing(_warn(results))


def _warn(results: dict[str, Verification]) -> dict[str, Verification]:
    for id, result in results.items():
        if result.verdict == "survived" and result.reason:
            warnings.warn(f"{id}: {result.reason.removeprefix('warning: ')}", stacklevel=3)
    return results


def assert_claim(
    claim: Claim | str,
    *,
    problems: Problems = None,
    examples: int = 200,
    search: bool = False,
    seed: int = 0,
    effort: float | None = None,
) -> Verification:
    """For a test: verify one claim, and fail unless its verdict is the expected one.

    The AssertionError shows both sides, and the counterexample as the text of a file.

    Args:
        claim: A Claim, or the id of one in the catalogue.
        problems: A list or a Hypothesis strategy, in place of the stored and random problems.
        examples: How many random problems to draw of each kind.
        search: Whether to climb the claim's ratio, if it still stands.
        seed: The same seed gives the same problems and the same result.
        effort: Implies `search`, and multiplies its sizes and its time. A plain search has 1.

    Example:
        >>> import bayesmeta as bm
        >>> @bm.claim("my.information", kind="supervised")
        ... def information(q):
        ...     return q.mi_meta <= q.mi_joint
        >>> bm.assert_claim(information, examples=10).verdict
        'survived'
    """
    __tracebackhide__ = True
    claim = select_one("assert_claim", claim)
    results = verify_claims({claim.id: claim}, problems, examples, search, seed, effort=effort)
    result = _warn(results)[claim.id]
    if result.verdict != result.expected:
        raise AssertionError(_describe_failure(claim, result))
    return result


def verify_claims(
    claims: Mapping[str, Claim],
    problems: Problems = None,
    examples: int = 200,
    search: bool = False,
    seed: int = 0,
    *,
    effort: float | None = None,
    stored: bool = True,
    executor: Executor | None = None,
    attempts: Mapping[str, Attempt] | None = None,
) -> dict[str, Verification]:
    """`verify`, with the switches that only commands and benchmarks have.

    `attempts` are the proofs that were already tried, by the name of a line of the only claim.
    """
    effort = 1 if search and effort is None else effort
    trials, latitude = first_trials(claims, problems, examples, seed, effort, stored, executor)
    latitude = replace(latitude, attempts=attempts or {})
    jobs = [partial(conclude, c, trials[id], _usual(c, latitude)) for id, c in claims.items()]
    # Only a search is worth sending to a worker, and a user's strategy cannot be sent.
    workers = executor if effort and latitude.strategy is None else None
    results = dict(zip(claims, results_of(jobs, workers, "claims"), strict=True))
    if effort is None or problems is not None:
        return results
    # A search wants one counterexample, so the costly kinds come last, for claims that still stand.
    standing = {id: claim for id, claim in claims.items() if results[id].verdict != "refuted"}
    rest = of_kinds(standing, searched=False)
    for id, more in try_usual_problems(rest, examples, seed, executor, stored=stored).items():
        if more:
            so_far = trials[id] if results[id].steps else list(trials_of(results[id]))
            found = conclude(claims[id], so_far + more, replace(latitude, effort=None))
            searched = found.verdict != "refuted" and results[id].problems > 0
            results[id] = replace(found, reach=results[id].reach) if searched else found
    return results


def _usual(claim: Claim, latitude: Latitude) -> Latitude:
    """Some kinds are searched unasked, unless only the user's own problems will do."""
    if latitude.effort is not None or latitude.pins is None:
        return latitude
    return replace(latitude, effort=kind_named(claim.kinds[0]).usual_effort)


def first_trials(
    claims: Mapping[str, Claim],
    problems: Problems,
    examples: int,
    seed: int,
    effort: float | None,
    stored: bool = True,
    executor: Executor | None = None,
) -> tuple[Trials, Latitude]:
    """The claims on the problems that were asked for, and what may be done after that."""
    require_integer("examples", examples, 1, MAX_EXAMPLES)
    require_integer("seed", seed, 0, MAX_SEED)
    examples, seed = int(examples), int(seed)
    if effort is not None and not (isinstance(effort, Real) and 0 < float(effort) <= MAX_EFFORT):
        raise InputError(
            f"effort: expected a number above 0 and up to {MAX_EFFORT}, got {effort!r}"
        )
    from hypothesis.strategies import SearchStrategy

    strategy = problems if isinstance(problems, SearchStrategy) else None
    if problems is None:
        pins, offered = {}, examples
        first = claims if effort is None else of_kinds(claims, searched=True)
        trials = try_usual_problems(first, examples, seed, executor, stored=stored)
    elif strategy is not None and (recipe := generation.recipe_of(strategy)):
        pins, (pool, offered) = recipe.pins, pinned_pool(claims, recipe, examples, seed)
        trials = try_pool(pool, claims, seed, executor)
    else:
        own = (
            _list_problems(problems)
            if strategy is None
            else generation.draw(strategy, examples, seed)
        )
        pins, offered = None, len(own)
        trials = try_pool([Assignment(problem, claims) for problem in own], claims, seed, executor)
    least = max(1, min(MIN_DECIDED, offered))
    return trials, Latitude(pins, strategy, examples, effort, seed, least)


def _list_problems(problems: object) -> list[Problem]:
    listed = list(problems) if isinstance(problems, Iterable) else [problems]
    for problem in listed:
        require_problem(problem)
    return cast(list[Problem], listed)


def _describe_failure(claim: Claim, result: Verification) -> str:
    lines = [
        f"{claim.id}: {result.verdict}, but expected {result.expected}",
        f"  {formula_of(claim)}",
    ]
    check = result.check
    if result.counterexample is None or check is None or check.lhs is None or check.rhs is None:
        lines.append(result.reason or f"none of {result.problems} problems violates it")
    else:
        basis = "certified" if check.certified else "not certified"
        sides = f"{check.lhs:.6g} > {check.rhs:.6g}"
        lines += [f"  {result.reason}"] if result.reason else []
        lines += [f"  {sides} ({basis}), on this problem:\n", text_of(result.counterexample)]
    return "\n".join(lines)
