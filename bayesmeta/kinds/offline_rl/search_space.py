"""Where the search starts among problems of offline meta-RL, and how one is made smaller."""

from collections.abc import Iterator

from bayesmeta.core.problem import Problem
from bayesmeta.kinds.kind import Changes, Family, Ladder, Rungs, SearchSpace, Tunable
from bayesmeta.kinds.offline_rl.keys import ceilings
from bayesmeta.kinds.shared import mdp_search_space, search_space
from bayesmeta.kinds.shared.families import converted, two_level_families
from bayesmeta.kinds.shared.games import ENTRIES, GAMES
from bayesmeta.kinds.shared.ladders import SAMPLES


def _templates() -> list[list[Changes]]:
    # n, m, horizon, states, thetas
    shapes = (1, 1, 1, 1, 2), (1, 2, 1, 1, 1), (1, 1, 2, 1, 2), (1, 1, 1, 2, 1)
    return [
        [
            {"n": n, "m": m, "horizon": horizon}
            | {"mdp": mdp_search_space.generic_blocks(2, states, logged=True)}
            | {"q": search_space.generic_numbers(2, horizon, states, 2, salt=7)}
            | environments
            | search_space.template_learners(n, 0, 2, thetas, tables=False)
            for environments in search_space.template_environments(2, subtask=False)
        ]
        for n, m, horizon, states, thetas in shapes
    ]


def _tunables(problem: Problem) -> list[Tunable]:
    q = Tunable("q", "box", ceilings(problem.horizon))
    return [q, *mdp_search_space.tunables(problem), *search_space.tunables(problem)]


def _smaller(problem: Problem) -> Iterator[Changes]:
    if problem.horizon > 1:
        yield {"horizon": problem.horizon - 1, "q": search_space.without(problem.q, 0, axis=1)}
    yield from search_space.plainer_learners(problem)
    for f in search_space.removable(len(problem.q)):
        yield {"q": search_space.without(problem.q, f)} | search_space.without_hypothesis(
            problem, f
        )
    yield from mdp_search_space.without_each_mdp(problem)
    for axis, index, blocks in mdp_search_space.without_each_state_and_action(problem):
        yield {"mdp": blocks, "q": search_space.without(problem.q, index, axis + 2)}


def _as_logged_bandits(keys: Changes, at: Rungs) -> Changes:
    """A symbol is an action that pays nothing. A hypothesis is a Q-function that misjudges the
    actions on which it has a loss, at the first step alone."""
    horizon, actions = at["horizon"], len(keys["loss"][0])
    ENTRIES.require(len(keys["loss"]) * horizon * actions, "the Q-functions have")
    block = {"start": [1], "transition": [[[1]] * actions], "reward": [[0] * actions]}
    later = [[[0] * actions]] * (horizon - 1)
    own = {"horizon": horizon, "mdp": [block | {"data": [law]} for law in keys["tasks"]]}
    own["q"] = [[[[horizon * x for x in row]], *later] for row in keys["loss"]]
    return own | {key: x for key, x in keys.items() if key not in ("tasks", "loss", "subtask")}


def _families() -> list[Family]:
    horizon = Ladder("horizon", SAMPLES[:11], 1)
    gibbs = [game for game in GAMES if game.choice is None]
    return [converted(f, _as_logged_bandits, [horizon]) for f in two_level_families(gibbs)]


SEARCH_SPACE = SearchSpace(_templates, _tunables, _smaller, ("n", "m"), _families)
