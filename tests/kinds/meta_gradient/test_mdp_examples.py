import runpy

import numpy as np
import pytest

from tests.common import EXAMPLES


@pytest.fixture(scope="module")
def gridworlds():
    return runpy.run_path(str(EXAMPLES / "gridworlds.py"))


@pytest.fixture(scope="module")
def frozen_lake():
    return runpy.run_path(str(EXAMPLES / "frozen_lake.py"))


def test_a_gridworld_has_walls_and_pays_on_its_goal(gridworlds):
    top_left = gridworlds["problem"].mdp[0]
    assert top_left.start.index(1) == 4
    assert [row.index(1) for row in top_left.transition[4]] == [1, 7, 3, 5]
    assert [row.index(1) for row in top_left.transition[0]] == [0, 3, 0, 1]
    assert np.argwhere(top_left.reward).tolist() == [[0, 0], [0, 2], [1, 2], [3, 0]]


def test_training_on_the_top_row_costs_return_on_the_bottom_row(gridworlds, capsys):
    figures = gridworlds["main"]()
    assert figures["population"].high < figures["population_initial"].low
    assert figures["population_initial"].high < figures["empirical"].low
    assert 0 < figures["gap"].low < figures["gap"].high < figures["bound_repaired"].low
    assert "vacuous" in capsys.readouterr().out


def test_the_table_of_a_lake_gives_the_returns_that_gymnasium_plays(frozen_lake):
    import gymnasium

    from bayesmeta.kinds.numbers import Numbers
    from bayesmeta.kinds.shared.mdp import returns

    problem = frozen_lake["problem"]
    policies = Numbers(problem).array("policies")
    exact = returns(Numbers(problem), policies)
    assert exact[0, 0] == pytest.approx(0.95**5)  # on dry ice the goal is six moves away

    lake, totals = gymnasium.make("FrozenLake-v1", is_slippery=True).unwrapped, np.zeros(1000)
    lake.reset(seed=0)
    for episode in range(len(totals)):
        state, _ = lake.reset()
        for h in range(problem.horizon + 1):
            state, paid, *_ = lake.step(policies[2, state].argmax())
            totals[episode] += 0.95**h * paid
    assert abs(totals.mean() - exact[2, 2]) < 4 * totals.std() / np.sqrt(len(totals))


def test_on_the_lakes_only_the_sharp_bound_says_something(frozen_lake):
    checks = frozen_lake["main"]()
    assert [(check.verdict, check.vacuous) for check in checks.values()] == [
        ("holds", False),
        ("holds", True),
    ]


def test_an_episode_pays_nothing_after_its_end(frozen_lake):
    """CliffWalking's goal does not lead to itself, and its shortest path has 13 steps."""
    import gymnasium

    cliff = frozen_lake["read"](gymnasium.make("CliffWalking-v1"))
    policy, law, total = frozen_lake["best_policy"](cliff), cliff["start"], 0
    for _ in range(30):
        total += np.einsum("s,sa,sa", law, policy, cliff["reward"])
        law = np.einsum("s,sa,sat", law, policy, cliff["transition"])
    assert total == -13
