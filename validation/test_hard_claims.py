"""The search, with the stored problems off, on false claims that random problems miss."""

import math

import numpy as np
import pytest

import bayesmeta as bm
from bayesmeta.checking.verification import verify_claims
from bayesmeta.notation import KL, UNIT_LOSS, E, I, Pr, mean
from benchmarks.false_claims import excess_fast, shift_in_variation
from validation.hard_claims import CLAIMS

FALSE = [*CLAIMS, shift_in_variation, excess_fast]


def search(*claims, **options):
    chosen = {claim.id: claim for claim in claims}
    return verify_claims(chosen, examples=20, search=True, stored=False, **options)


@pytest.fixture(scope="module")
def results():
    """The claims share their random problems, whose quantities are computed once."""
    return search(*FALSE)


@pytest.mark.parametrize("claim", FALSE, ids=lambda claim: claim.id)
def test_a_die_a_coin_or_a_new_task_refutes_it(results, claim):
    result = results[claim.id]
    assert result.verdict == "refuted" and result.check.certified
    assert bm.check(result.counterexample, claim)[claim.id].verdict == "violated"


def test_the_counterexample_is_the_three_sided_die(results):
    result = results["hard.one-bit"]
    assert result.check.lhs.value == pytest.approx(math.log(3))
    assert (result.counterexample.n, result.counterexample.m) == (1, 1)


def test_a_probability_that_is_0_on_small_problems_leads_to_large_ones():
    @bm.claim("mine", kind="learning", assumes=UNIT_LOSS, for_all={"delta": (0, 1)})
    def no_root(q):
        complexity = KL(q.posterior, q.prior) + np.log(2 * np.sqrt(q.m) / q.delta)
        return Pr(E(q.gen, at=q.S) > complexity / q.m) <= q.delta

    result = search(no_root)["mine"]
    assert result.verdict == "refuted" and result.check.certified
    assert result.counterexample.parameters.delta == result.check.parameters["delta"]


def test_a_proof_names_its_first_false_line():
    @bm.claim("mine", kind="learning", assumes=UNIT_LOSS)
    def proof(q):
        pooled = mean(lambda j: I(q.W, q.S[j]), q.m)
        return {
            "superadditivity": pooled <= I(q.W, q.S) / q.m,
            "one bit": I(q.W, q.S) <= np.log(2),
            "the other way": I(q.W, q.S) / q.m <= pooled,
        }

    result = search(proof, effort=0.1)["mine"]
    assert [step.verdict for step in result.steps.values()] == ["survived", "refuted", "refuted"]
    assert result.reason == "the first false line is 'one bit'"
    assert result.check.steps.keys() == result.steps.keys()
    assert result.check.lhs == result.check.steps["one bit"].lhs


def test_survived_says_that_the_ratio_was_still_rising():
    """It is false from m of about 10^12 on."""
    late = bm.claim("mine", kind="learning")(lambda q: -q.gap <= 1e6 * q.sigma / q.m)
    result = search(late, effort=0.15)["mine"]
    assert result.verdict == "survived"
    assert "still rising at the edge" in result.reach and "where m reached" in result.reach


def test_a_line_that_does_not_apply_hides_no_other():
    @bm.claim("mine", kind="learning")
    def proof(q):
        return {"sign": q.gap <= 0, "tempered": q.gap <= q.beta + 2 * q.sigma}

    keys = {"kind": "learning", "m": 1, "data": [0.5, 0.5], "loss": [[0, 1], [1, 0]]}
    contrary = bm.load(keys | {"learner": {"table": [[0, 1], [1, 0]]}})
    check = bm.check(contrary, proof)["mine"]
    assert [step.verdict for step in check.steps.values()] == ["violated", "not-applicable"]
    assert (check.verdict, check.lhs.value) == ("violated", 0.5)


def test_the_reach_names_no_range_of_a_pinned_key():
    pinned = bm.problems("learning", data=[0.5, 0.5], loss=[[0, 1], [1, 0]], **{"learner.beta": 2})
    true = bm.claim("mine", kind="learning")(lambda q: q.mi_task <= 1)
    reach = bm.assert_claim(true, problems=pinned, examples=10, effort=0.02).reach
    assert "m up to" in reach and " from 0" not in reach


def coins():
    return bm.problems("learning", loss=[[0, 1], [1, 0]], **{"learner.beta": "inf"})


@pytest.mark.parametrize(("shift", "ends"), [(-6, (-math.inf, 0)), (0, (0, 1e9))])
def test_the_best_constant_in_a_negative_or_a_wide_range(shift, ends):
    one_bit = bm.claim("mine", kind="learning", for_all={"c": ends})(
        lambda q: q.mi_task + shift <= q.c
    )
    found = bm.sharpest(one_bit, "c", problems=coins(), examples=8, effort=0.02)
    assert found.counterexample.parameters.c == pytest.approx(math.log(2) + shift, abs=1e-3)


def test_a_constant_that_grows_with_the_die_is_not_named():
    growing = bm.claim("mine", kind="learning", for_all={"c": (0, np.inf)})(
        lambda q: q.mi_task <= q.c * q.m
    )
    minimisers = bm.problems("learning", m=1, **{"learner.beta": "inf"})
    found = bm.sharpest(growing, "c", problems=minimisers, examples=5, effort=0.1)
    assert found.conjecture is None and "still growing" in found.reason
