"""The problems that `verify` tries claims on, and the trying of them."""

import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np

from bayesmeta.checking import generation
from bayesmeta.checking.trials import Trial, judge_problem
from bayesmeta.checking.verdicts import Judge
from bayesmeta.core.parallel import results_of
from bayesmeta.core.problem import Problem
from bayesmeta.core.progress import track
from bayesmeta.core.sampling import Sampling
from bayesmeta.kinds import NAMES, kind_named, load
from bayesmeta.kinds.kind import Kind, kind_of
from bayesmeta.theory.catalogue import stored_cases
from bayesmeta.theory.claim import Claim, conditions, kind_for, restrict_trials, trial_kinds_of
from bayesmeta.theory.requirements import impose, requirements_among

ALPHA = 0.01  # the chance that any sampled interval of one pool misses
MIN_DECIDED = 10  # problems, for a claim to have survived
TOP_UP_ROUNDS = 4
TOP_UP_FACTOR = 8  # problems drawn in a round, for each one that is wanted

Trials = dict[str, list[Trial]]  # by the claim's id


class Assignment(NamedTuple):
    """A problem, and the claims to try on it."""

    problem: Problem
    claims: Mapping[str, Claim]


def try_usual_problems(
    claims: Mapping[str, Claim],
    examples: int,
    seed: int,
    executor: Executor | None,
    *,
    stored: bool,
) -> Trials:
    """Try each claim on the stored problems of its kinds, and on random ones."""
    return try_pool(usual_pool(claims, examples, seed, stored), claims, seed, executor)


def of_kinds(claims: Mapping[str, Claim], *, searched: bool) -> dict[str, Claim]:
    """The claims, with trials only of the kinds that can be searched, or only of the others."""
    kinds = [name for name in NAMES if bool(kind_named(name).search_space) == searched]
    return {id: restrict_trials(claim, kinds) for id, claim in claims.items()}


def usual_pool(
    claims: Mapping[str, Claim], examples: int, seed: int, stored: bool
) -> list[Assignment]:
    """The stored problems, and then each kind's share of `examples` random ones."""
    by_kind = group_by_kind(claims, trial_kinds_of)
    cases = [load(path) for path in stored_cases()] if stored and by_kind else []
    pool = [Assignment(case, by_kind[kind_of(case)]) for case in cases if kind_of(case) in by_kind]
    for kind, about_kind in track(by_kind.items(), "drawing problems"):
        count = math.ceil(examples * kind.share)
        drawn = generation.draw(generation.problems_of(kind, {}), count, seed)
        pool += [assignment for problem in drawn for assignment in assign(problem, about_kind)]
        chiefly_about = [claim for claim in about_kind.values() if claim.kinds[0] == kind.name]
        wanted = min(count, max(2 * MIN_DECIDED, count // 8))
        pool += _top_up(kind, chiefly_about, drawn, seed, wanted)
    return pool


def pinned_pool(
    claims: Mapping[str, Claim], recipe: generation.Recipe, examples: int, seed: int
) -> tuple[list[Assignment], int]:
    """Random problems with some keys pinned, and how many different ones were drawn."""
    pool, offered = [], examples
    for kind, about_kind in group_by_kind(claims, lambda claim: [recipe.kind]).items():
        drawn = generation.draw(generation.problems_of(kind, recipe.pins), examples, seed)
        pool += [assignment for problem in drawn for assignment in assign(problem, about_kind)]
        offered = min(offered, len(drawn))
    return [x for x in pool if generation.has_pins(x.problem, recipe.pins)], offered


def group_by_kind(
    claims: Mapping[str, Claim], names: Callable[[Claim], Sequence[str]]
) -> dict[Kind, dict[str, Claim]]:
    """Claims share their problems, unless they declare different variables."""
    groups: dict[Kind, dict[str, Claim]] = {}
    for id, claim in claims.items():
        for name in names(claim):
            groups.setdefault(kind_for(claim, name), {})[id] = claim
    return groups


def assign(problem: Problem, claims: Mapping[str, Claim]) -> list[Assignment]:
    """A drawn problem for each claim, changed where that makes it meet the claim's assumptions."""
    made: dict[tuple[object, ...], Problem] = {}
    assigned: dict[Problem, dict[str, Claim]] = {}
    for id, claim in claims.items():
        if (required := tuple(requirements_among(claim.assumes.values()))) not in made:
            made[required] = impose(required, problem)
        assigned.setdefault(made[required], {})[id] = claim
    return [Assignment(*pair) for pair in assigned.items()]


def _top_up(
    kind: Kind, claims: Sequence[Claim], drawn: Sequence[Problem], seed: int, wanted: int
) -> list[Assignment]:
    """More problems for each claim whose assumptions fewer than `wanted` of the drawn ones meet."""

    def applies(claim: Claim, problem: Problem) -> bool:
        return not isinstance(conditions(claim, impose(claim.assumes.values(), problem)), str)

    lacking = {claim: wanted - sum(applies(claim, p) for p in drawn) for claim in claims}
    # If every claim applied to every problem, only Hypothesis's repeats are to be made up for.
    count = wanted * (
        1 if max(lacking.values(), default=0) == wanted - len(drawn) else TOP_UP_FACTOR
    )
    pool: list[Assignment] = []
    for attempt in range(1, TOP_UP_ROUNDS + 1):
        if max(lacking.values(), default=0) <= 0:
            break
        fresh_seed = seed + attempt * 2**32  # past every seed that a user can give
        for problem in generation.draw(generation.problems_of(kind, {}), count, fresh_seed):
            takers = [claim for claim in claims if lacking[claim] > 0 and applies(claim, problem)]
            if takers and problem not in drawn:
                pool += assign(problem, {claim.id: claim for claim in takers})
                for claim in takers:
                    lacking[claim] -= 1
    return pool


def try_pool(
    pool: Sequence[Assignment], claims: Mapping[str, Claim], seed: int, executor: Executor | None
) -> Trials:
    """The trials of each claim, in the pool's order. Sampled problems share one error budget."""
    sampled = sum(bool(Judge(problem, about, Sampling()).sampled) for problem, about in pool)
    confidence = 1 - ALPHA / max(sampled, 1)
    seeds = np.random.SeedSequence(seed).generate_state(len(pool)).tolist()
    jobs = []
    for (problem, about), own_seed in zip(pool, seeds, strict=True):
        sampling = Sampling(None, kind_of(problem).trial_draws, confidence, own_seed)
        jobs.append(partial(judge_problem, problem, about, sampling))
    checks = results_of(jobs, executor, "problems")
    trials: Trials = {id: [] for id in claims}
    for assignment, found in zip(pool, checks, strict=True):
        for id, check in found.items():
            trials[id].append(Trial(assignment.problem, check))
    return trials
