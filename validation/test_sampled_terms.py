"""The sampled value of a term, on a finite problem written as programs, holds the exact one."""

import pytest

import bayesmeta as bm
from tests.common import EXAMPLES
from validation.sampled_terms import TERMS, as_claim, both_sides

# These need a true risk in each run, which a run only brackets.
WIDE = {"absolute gap": 0.2, "tail": 0.7, "weighted risk": 0.15, "loss difference": 0.25}


@pytest.fixture(scope="module")
def sides():
    problem = bm.load(EXAMPLES / "two-coins.toml").replace({"m": 2})
    return both_sides(problem, list(map(as_claim, TERMS)), draws=4096)


@pytest.mark.parametrize("name", TERMS)
def test_the_interval_holds_the_exact_value(sides, name):
    exact, sampled = sides[name]
    assert sampled.low <= exact.high and exact.low <= sampled.high
    assert sampled.high - sampled.low < WIDE.get(name, 0.17)
