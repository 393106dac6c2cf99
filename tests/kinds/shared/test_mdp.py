import itertools
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesmeta.arithmetic.balls import BALLS, ball
from bayesmeta.arithmetic.floats import FLOATS, RATIONALS
from bayesmeta.core.errors import InputError, TooLarge
from bayesmeta.core.problem import read
from bayesmeta.kinds.numbers import Numbers
from bayesmeta.kinds.shared.mdp import MdpShape, read_discount, read_mdps, return_range, returns
from bayesmeta.kinds.shared.mdp_strategies import GAMMAS, blocks, pinned_shape
from bayesmeta.kinds.shared.strategies import rows, table

BANDIT = {"start": [1], "transition": [[[1], [1]]], "reward": [[1, 0]]}
SHAPES = st.builds(MdpShape, st.integers(1, 3), st.integers(1, 3), st.integers(1, 2))
QUICK = settings(max_examples=20)


def loaded(mdp, gamma=0.5, horizon=1, logged=False):
    def reader(keys):
        read_discount(keys)
        read_mdps(keys, logged=logged)

    keys = {"kind": "mdps", "mdp": mdp, "gamma": gamma, "horizon": horizon}
    return read(SimpleNamespace(name="mdps", read=reader), keys)


def over_all_trajectories(mdp, policy, gamma, horizon):
    cells = list(itertools.product(range(len(policy)), range(len(policy[0]))))
    total = 0
    for path in itertools.product(cells, repeat=horizon + 1):
        chance, reward, row = 1, 0, mdp.start
        for h, (s, a) in enumerate(path):
            chance *= row[s] * policy[s][a]
            reward += gamma**h * mdp.reward[s][a]
            row = mdp.transition[s][a]
        total += chance * reward
    return total


@QUICK
@given(st.data(), SHAPES, st.sampled_from(GAMMAS), st.integers(0, 2))
def test_returns_are_the_mean_over_all_trajectories(data, shape, gamma, horizon):
    problem = loaded(data.draw(blocks(shape)), gamma, horizon)
    policies = data.draw(table(rows(shape.actions), 2, shape.states))
    expected = np.array(
        [[over_all_trajectories(mdp, p, gamma, horizon) for p in policies] for mdp in problem.mdp]
    )
    assert (returns(Numbers(problem, RATIONALS), RATIONALS.lift(policies)) == expected).all()
    assert returns(Numbers(problem), FLOATS.lift(policies)) == pytest.approx(expected.astype(float))
    balls = returns(Numbers(problem, BALLS), BALLS.lift(policies))
    assert all(x.overlaps(ball(y)) for x, y in zip(balls.flat, expected.flat, strict=True))


@pytest.mark.parametrize(
    ("gamma", "horizon", "expected"), [(0, 5, 1), (1, 5, 6), (0.9, 4, "4.0951"), (0.5, 0, 1)]
)
def test_return_range(gamma, horizon, expected):
    assert return_range(Numbers(loaded([BANDIT], gamma, horizon), RATIONALS)) == Fraction(expected)


@QUICK
@given(SHAPES.flatmap(lambda shape: blocks(shape, logged=True)))
def test_drawn_data_sums_to_one_as_a_whole(mdp):
    assert all(np.sum(block.data) == 1 for block in loaded(mdp, logged=True).mdp)


def test_data_within_the_tolerance_is_normalised():
    problem = loaded([BANDIT | {"data": [[0.4999999, 0.4999999]]}], logged=True)
    assert problem.mdp[0].data == ((Fraction(1, 2), Fraction(1, 2)),)


def test_pinned_keys_set_the_shape():
    free = MdpShape(3, 3, 3)
    assert pinned_shape({"mdp": [BANDIT] * 2}, free) == (2, 1, 2)
    assert pinned_shape({"test": [1], "policies": [[[1], [1]]]}, free, policies=1) == (1, 2, 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reward": [[1.5, 0]]}, r"mdp\[1\].reward\[0\]\[0\]: must be in \[0, 1\], got 1.5"),
        ({"reward": [[0, -1]]}, r"mdp\[1\].reward\[0\]\[1\]: must be in \[0, 1\]"),
        ({"start": [1, 0]}, r"mdp\[1\].start: has 2 entries, but needs 1"),
        ({"transition": [[[1]]]}, r"mdp\[1\].transition\[0\]: .* one for each action"),
        ({"transition": [[[1], [0.5]]]}, r"mdp\[1\].transition\[0\]\[1\]: the row sums to 0.5"),
        ({"rewards": [[1, 0]]}, r"mdp\[1\].rewards: unknown key; did you mean 'reward'"),
        ({"data": [[1, 1]]}, r"mdp\[1\].data: the whole table sums to 2, not 1"),
        ({"data": None}, r"mdp\[1\].data: this key is missing"),
    ],
)
def test_a_bad_block_is_named(change, message):
    block = BANDIT | {"data": [[0.5, 0.5]]}
    with pytest.raises(InputError, match=message):
        loaded([block, block | change], logged=True)


def test_sizes_past_the_limits_are_refused():
    wide = {"start": np.eye(20)[0], "transition": np.eye(20)[:, None], "reward": np.eye(20, 1)}
    with pytest.raises(TooLarge, match="400,000 numbers in all"):
        loaded([wide] * 1000)
    with pytest.raises(TooLarge, match="horizon: the returns of 1,000 policies"):
        returns(Numbers(loaded([wide], horizon=10_000)), np.ones((1000, 20, 1)))
