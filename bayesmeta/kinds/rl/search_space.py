"""Where the search starts among problems of meta-RL, and how one is made smaller."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from bayesmeta.core.problem import Problem
from bayesmeta.kinds.kind import Changes, Family, Ladder, Rungs, SearchSpace, Tunable
from bayesmeta.kinds.shared import mdp_search_space, search_space
from bayesmeta.kinds.shared.families import across_tasks, converted, on_known_tasks
from bayesmeta.kinds.shared.games import ENTRIES, GAMES
from bayesmeta.kinds.shared.ladders import DISCOUNTS, SAMPLES
from bayesmeta.kinds.shared.search_space import generic_rows


def _templates() -> list[list[Changes]]:
    # n, MDPs, states, horizon, thetas, whether the learners are tables
    shapes = (1, 2, 1, 0, 2, True), (2, 2, 1, 0, 2, False), (1, 3, 2, 1, 2, True)
    return [
        [
            {"n": n, "gamma": "1/2" if horizon else 0, "horizon": horizon}
            | {"mdp": mdp_search_space.generic_blocks(mdps, states)}
            | {"policies": generic_rows(2, states, 2, salt=6)}
            | environments
            | search_space.template_learners(n, mdps, 2, thetas, tables=tables)
            for environments in search_space.template_environments(mdps, subtask=True)
        ]
        for n, mdps, states, horizon, thetas, tables in shapes
    ]


def _tunables(problem: Problem) -> list[Tunable]:
    own = [Tunable("policies", "rows")]
    if problem.gamma:
        own.append(Tunable("gamma", "box"))
    return [*own, *mdp_search_space.tunables(problem), *search_space.tunables(problem)]


def _smaller(problem: Problem) -> Iterator[Changes]:
    mdps = len(problem.mdp)
    yield {"gamma": 0, "horizon": 0}
    yield {"horizon": problem.horizon - 1}
    if problem.n > 1:
        yield search_space.tables_on(problem, mdps, 1, range(mdps), {"n": problem.n - 1})
    yield from search_space.plainer_learners(problem)
    for p in search_space.removable(len(problem.policies)):
        policies = search_space.without(problem.policies, p)
        yield {"policies": policies} | search_space.without_hypothesis(problem, p)
    for k, changes in enumerate(mdp_search_space.without_each_mdp(problem)):
        yield changes | search_space.tables_on(
            problem, mdps, 1, search_space.without(range(mdps), k), {}
        )
    for axis, index, blocks in mdp_search_space.without_each_state_and_action(problem):
        policies = search_space.without(problem.policies, index, axis + 1)
        yield {"mdp": blocks, "policies": search_space.renormalised(policies)}


def _as_bandits(keys: Changes, at: Rungs) -> Changes:
    """Each task is a bandit, and each hypothesis a policy that pulls one arm."""
    arms = len(keys["loss"])
    ENTRIES.require(arms * arms, "the policies have")
    mdps = [
        {"start": [1], "transition": [[[1]] * arms], "reward": [[1 - x for x in losses]]}
        for losses in zip(*keys["loss"], strict=True)
    ]
    own = {"gamma": at["gamma"], "horizon": at["horizon"], "mdp": mdps}
    own["policies"] = np.eye(arms, dtype=int)[:, None].tolist()
    return own | {key: x for key, x in keys.items() if key not in ("m", "tasks", "loss")}


def _families() -> list[Family]:
    more = Ladder("horizon", (0, *SAMPLES[:14]), 0), Ladder("gamma", DISCOUNTS, Fraction(1, 2))
    both = (play(game) for game in GAMES for play in (on_known_tasks, across_tasks))
    return [converted(family, _as_bandits, more, without=["m"]) for family in both]


SEARCH_SPACE = SearchSpace(_templates, _tunables, _smaller, ("n", "horizon"), _families)
