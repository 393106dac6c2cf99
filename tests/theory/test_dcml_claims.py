from math import sqrt

import numpy as np
import pytest

import bayesmeta as bm
from bayesmeta.checking.generation import draw
from bayesmeta.theory.catalogue import CASES
from bayesmeta.theory.claim import conditions

FLAT, LARGE, GAUSSIAN = (
    bm.load(CASES / f"{name}.toml")
    for name in ("rlm-flat-risk", "sgld-large-loss", "moving-gaussian")
)
PLANE = {"loss": {"name": "squared", "scale": 0.2}, "task.points": [[0.5, 0.5], [0, -0.3]], "m": 7}


def applicable(problem):
    found = bm.claims("dcml.*").items()
    return {id[5:] for id, claim in found if not isinstance(conditions(claim, problem), str)}


def test_the_growth_of_each_sample_is_refuted_with_a_certificate():
    checks = bm.check(FLAT, "dcml.*")
    found = checks["dcml.thm3.1.per-sample"]
    assert (found.verdict, found.certified) == ("violated", True)
    assert checks["dcml.b6.rlm"].verdict == "holds"
    assert "αβ > 4c1" in checks["dcml.thm3.1.rlm"].reason


def test_sgld_needs_a_bounded_loss():
    checks = bm.check(LARGE, "dcml.b5.*", draws=2048)
    assert checks["dcml.b5.unbounded"].verdict == "violated"
    assert checks["dcml.b5.sgld"].reason == "it assumes a loss in [0, 1]"


def written_bounds(m, d, beta, steps, noise, lipschitz, distance):
    """Theorems B.3 to B.6, written out apart from the library's table of coefficients."""
    prior = lipschitz * sqrt(m * d) * distance / (2 * beta)
    descent = distance / (2 * steps * beta) + beta * lipschitz**2 / 2
    sgld_gap = beta * lipschitz / (2 * noise) * sqrt(steps / m)
    return {
        "gibbs": prior + beta / (2 * m) + sqrt(lipschitz * sqrt(d / m)),
        "sgd": descent + beta * lipschitz**2 * steps / m,
        "sgld": descent + d * noise**2 / (2 * beta) + sgld_gap,
        "rlm": distance / beta + 2 * lipschitz**2 * beta / m,
    }


@pytest.mark.parametrize(
    "id, base",
    [
        ("dcml.b3.gibbs", {"learner": "gibbs"}),
        ("dcml.b4.sgd", {"learner": "sgd", "steps": 5}),
        ("dcml.b5.sgld", {"learner": "sgld", "steps": 5, "noise": 0.3}),
        ("dcml.b6.rlm", {"learner": "rlm"}),
    ],
)
def test_the_claim_and_the_quantity_bound_are_the_theorem(id, base):
    problem = FLAT.replace(PLANE | {"base": base | {"start": [0.1, -0.9], "beta": 3}})
    best = 0.475 * np.array([0.5, 0.5]) + 0.525 * np.array([0, -0.3])  # the mean of the points
    expected = written_bounds(
        m=7,
        d=2,
        beta=3,
        steps=5,
        noise=0.3,
        lipschitz=2 * 0.2 * (1 + sqrt(0.5)),
        distance=np.sum((best - [0.1, -0.9]) ** 2),
    )[base["learner"]]
    assert bm.quantities(problem, "bound")["bound"].value == pytest.approx(expected, rel=1e-12)
    assert bm.check(problem, id, draws=16)[id].rhs.value == pytest.approx(expected, rel=1e-12)


def test_assumptions_are_decided_exactly_at_their_edges():
    sgd = LARGE.replace(
        {"loss": {"name": "squared", "scale": 0.1}, "base.noise": None}
        | {"base.learner": "sgd", "base.beta": 10}
    )
    assert "b4.sgd" in applicable(sgd)
    assert not applicable(sgd.replace({"base.beta": "10.00000000000000000001"}))
    assert not applicable(sgd.replace({"loss.name": "absolute"}))
    assert "b5.sgld" in applicable(LARGE.replace({"loss.scale": 0.5}))
    assert "b5.sgld" not in applicable(LARGE.replace({"loss.scale": "0.50000000000000000001"}))


def test_equal_slots_give_the_bound_of_theorem_5_1():
    problem = GAUSSIAN.replace({"detector": {"type": "window", "size": 50}})
    checks = bm.check(problem, ["dcml.thm5.1.replay", "dcml.thm6.2.replay"])
    general, equal = (check.rhs.value for check in checks.values())
    assert general == pytest.approx(equal, rel=1e-12)
    unequal = bm.check(problem.replace({"detector.size": 60}), "dcml.thm6.2.replay")
    assert unequal["dcml.thm6.2.replay"].reason == "it assumes equal slots"


def test_a_claim_that_holds_only_on_average_is_violated_in_some_run():
    @bm.claim("few.changes", kind="continual")
    def few_changes(q):
        return q.changes <= 12

    mean = bm.quantities(GAUSSIAN, "changes")["changes"]
    found = bm.check(GAUSSIAN, few_changes)["few.changes"]
    assert mean.high < 12
    assert (found.verdict, found.lhs.value) == (
        "violated",
        mean.draws["posterior"]["changes"].max(),
    )


@pytest.mark.parametrize(
    "kind, fixed",
    [
        ("excess-risk", {"base.noise": 0.1, "m": 3}),
        ("excess-risk", {"task.points": [[3, 4], [0, 1]]}),
        ("excess-risk", {"base.start": [0, 0, 2], "task.weights": [0.5, 0.5]}),
        ("excess-risk", {"loss.name": "absolute", "radius": 7}),
        ("continual", {"stream.start": [1, 2, 3], "base.steps": 9}),
        ("continual", {"stream.changes": [40], "detector.type": "bocd"}),
        ("continual", {"tasks": 5, "base.learner": "rlm", "stream.p": 0.5}),
    ],
)
def test_the_strategies_adapt_to_pinned_keys(kind, fixed):
    drawn = draw(bm.problems(kind, **fixed), 15, seed=0)
    assert len(drawn) > 5
    assert all(problem.replace(fixed) == problem for problem in drawn)
