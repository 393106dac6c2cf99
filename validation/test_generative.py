"""Theorem 1 and its repair on sampled problems: Gibbs base learners and Langevin meta-learners."""

import pytest

import bayesmeta as bm
from bayesmeta.kinds.generative import KIND


@pytest.fixture(scope="module")
def results():
    claims, examples = ["ood.thm1", "ood.thm1.repaired"], round(200 * KIND.share)
    return bm.verify(claims, problems=bm.problems("generative"), examples=examples)


def test_the_repair_survives(results):
    result = results["ood.thm1.repaired"]
    assert result.verdict == "survived", result.reason
    assert result.problems >= 10 and result.max_ratio < 1


def test_the_printed_theorem_is_refuted(results):
    result = results["ood.thm1"]
    assert result.verdict == "refuted", result.reason
    assert result.check.lhs.low > result.check.rhs.high and not result.check.certified
    assert (result.counterexample.base.learner, result.counterexample.meta.learner) == (
        "gibbs",
        "sgld",
    )
