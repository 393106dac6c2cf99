import pytest

import bayesmeta as bm
from bayesmeta.theory.catalogue import CASES
from tests.common import DATA, EXAMPLES


@pytest.fixture(scope="session")
def bandits():
    return bm.load(DATA / "noisy-bandits.toml")


@pytest.fixture(scope="session")
def corridor():
    return bm.load(EXAMPLES / "corridor.toml")


@pytest.fixture(scope="session")
def one_step():
    return bm.load(CASES / "eq7-shared-noise.toml")


@pytest.fixture(scope="session")
def two_states(one_step):
    """A one-step problem with random starts and moves, and rewards that depend on both."""
    first = {
        "start": [0.3, 0.7],
        "transition": [[[0.2, 0.8], [1, 0]], [[0.5, 0.5], [0, 1]]],
        "reward": [[1, 0], [0.5, 0.25]],
    }
    second = first | {"start": [1, 0], "reward": [[0, 1], [0.5, 1]]}
    changes = {"mdp": [first, second], "train": [0.25, 0.75], "gamma": 0.5, "horizon": 1}
    return one_step.replace(changes | {"init": [[0.5, -0.25], [0, 0]], "base.rate": 2})
