"""The bounds of examples/published_bounds.py, against sides in closed form."""

from math import comb, e, log, sqrt
from pathlib import Path

import pytest

import bayesmeta as bm
from examples import published_bounds as paper
from tests.common import MEMORISED_FLIP

M, DELTA = 100, 0.5
ONE_HYPOTHESIS = MEMORISED_FLIP | {
    "m": M,
    "loss": [[0, 1]],
    "learner": {"prior": [1], "beta": 0},
    "parameters": {"delta": DELTA},
}


@pytest.mark.parametrize(
    ("claim", "bound"),
    [
        (paper.data_dependent_prior, sqrt(log(2) / 2)),
        (paper.individually_conditional, sqrt(2 * log(2)) / 2),
        (paper.single_loss, 3 / 2 * log(4 / 3) / log(2)),
    ],
)
def test_one_memorised_flip(claim, bound):
    found = bm.check(bm.load(MEMORISED_FLIP), claim)[claim.id]
    assert found.verdict == "holds"
    assert (found.lhs.value, found.rhs.value) == pytest.approx((1 / 2, bound))


def hoeffding(r):
    return r + sqrt(log(1 / DELTA) / (2 * M))


def best_lambda(r):
    c = log(2 * sqrt(M) / DELTA) / M
    return r + c + sqrt(c**2 + 2 * r * c)


def bernstein(r):
    """Near r = 1/2 the variance is capped at 1/4."""
    grid = log((e - 2) * M / (4 * log(1 / DELTA))) / (2 * log(1.15)) + 2
    return r + 2.15 * sqrt((e - 2) / 4 * log(2 * grid / DELTA) / M)


@pytest.mark.parametrize(
    ("claim", "bound"),
    [
        (paper.uniform_stability, hoeffding),
        (paper.pac_bayes_lambda, best_lambda),
        (paper.empirical_bernstein, bernstein),
    ],
)
def test_one_hypothesis_fails_on_a_binomial_tail(claim, bound):
    tail = sum(comb(M, k) for k in range(M + 1) if bound(k / M) < 1 / 2) / 2**M
    found = bm.check(bm.load(ONE_HYPOTHESIS), claim)[claim.id]
    assert found.verdict == "holds"
    assert found.lhs.value == pytest.approx(tail, rel=1e-9, abs=0)


def test_two_levels_hold_for_every_delta():
    problem = bm.load(Path(paper.__file__).with_name("two-coins.toml")).replace({"test": None})
    found = bm.check(problem, paper.two_level)["paper.two-level"]
    assert (found.verdict, found.reason) == ("holds", "for every delta")
