"""Paths, problems and checks that several folders of tests use."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
EXAMPLES, DATA = ROOT / "examples", ROOT / "tests" / "data"
LOGIT_COINS = DATA / "logit_coins.py"
# One flip of a fair coin is memorised: E gen is 1/2, and the information is log 2.
MEMORISED_FLIP = {"kind": "learning", "m": 1, "data": [0.5, 0.5], "loss": [[0, 1], [1, 0]]}
MEMORISED_FLIP |= {"learner": {"prior": [0.5, 0.5], "beta": "inf"}}


def assert_holds(figure, truth, width):
    assert figure.low <= truth <= figure.high and figure.high - figure.low < width, (truth, figure)
