"""What a verdict on one problem may rest on."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import reduce
from itertools import accumulate

import numpy as np
import pytest

import bayesmeta as bm
from bayesmeta.core import limits
from bayesmeta.core.limits import Limit
from bayesmeta.finite.sampled import SampledQuantities
from bayesmeta.theory.catalogue import CASES


def judged(problem, function, **sampling):
    return bm.check(problem, bm.claim("mine", kind="supervised")(function), **sampling)["mine"]


def test_an_exact_tie_holds(example):
    found = judged(example, lambda q: q.gap == q.gap_env + q.gap_task)
    assert (found.verdict, found.certified) == ("holds", True)


@pytest.mark.parametrize("places", [14, 30, 80])
def test_a_violation_far_below_floats_is_certified(example, places):
    found = judged(example, lambda q: q.gap + Fraction(1, 10**places) <= q.gap_env + q.gap_task)
    assert (found.verdict, found.certified) == ("violated", True)


def test_floats_alone_never_refute(example, monkeypatch):
    monkeypatch.setattr(
        limits, "EXACT_CELLS", Limit(5000, "cells")
    )  # enough for floats, and too few for balls
    found = judged(example, lambda q: q.mi_meta <= 0)
    assert found.verdict == "inconclusive" and "floats cannot refute" in found.reason
    assert judged(example, lambda q: q.mi_meta <= 1).verdict == "holds"


def test_the_root_of_a_negative_number_is_not_applicable(example):
    found = judged(example, lambda q: q.mi_task <= np.sqrt(q.gap))
    assert found.verdict == "not-applicable" and "root of a negative" in found.reason


def test_infinities(example):
    problem = example.replace({"test": [0, 1]})
    assert judged(problem, lambda q: q.kl_tasks <= 1e90).verdict == "violated"
    assert judged(problem, lambda q: q.kl_tasks == 2 * q.kl_tasks).verdict == "holds"
    assert judged(problem, lambda q: q.kl_tasks - q.kl_tasks <= 1).verdict == "inconclusive"
    flat = problem.replace({"loss": [["1/3"] * 2] * 2})
    assert judged(flat, lambda q: q.sigma * q.kl_tasks <= 0).verdict == "holds"


def test_a_claim_of_another_kind_is_not_applicable(example):
    assert bm.check(example, "ood.thm3")["ood.thm3"].verdict == "not-applicable"
    assert "ood.thm3" not in bm.check(example)


def test_sampled_verdicts_share_one_error_budget():
    problem = bm.load(CASES / "constant-learner.toml")
    checks = bm.check(problem, ["ood.thm1", "ood.thm1.repaired"], method="mcmc", draws=100_000)
    assert [(c.verdict, c.certified) for c in checks.values()] == [
        ("holds", False),
        ("violated", False),
    ]
    used = {name: f for c in checks.values() for name, f in c.quantities.items() if f.confidence}
    assert 0 < sum(1 - figure.confidence for figure in used.values()) <= 0.01 + 1e-12


def test_equal_sampled_sides_stay_inconclusive(example):
    found = judged(example, lambda q: q.gap == q.empirical - q.population, method="mcmc", draws=999)
    assert found.verdict == "inconclusive"


def test_a_violation_that_a_fresh_seed_does_not_repeat(example, monkeypatch):
    honest = SampledQuantities.gap.fget

    def unlucky(self):
        return (
            dataclasses.replace(honest(self), low=0.9, high=1)
            if self.sampling.seed == 0
            else honest(self)
        )

    monkeypatch.setattr(SampledQuantities, "gap", property(unlucky))
    found = judged(example, lambda q: q.gap <= 0, method="mcmc", draws=999)
    assert found.verdict == "inconclusive" and "fresh seed" in found.reason


def test_a_failed_diagnostic_decides_nothing(example, monkeypatch):
    honest = SampledQuantities.gap.fget
    stuck = property(
        lambda self: dataclasses.replace(honest(self), diagnostics={"failure": "stuck"})
    )
    monkeypatch.setattr(SampledQuantities, "gap", stuck)
    found = judged(example, lambda q: q.gap <= 2, method="mcmc", draws=999)
    assert (found.verdict, found.reason) == ("inconclusive", "gap: stuck")


@pytest.mark.parametrize(
    "sampling", [{"method": "mcmx"}, {"draws": 1}, {"confidence": 99}, {"seed": -1}, {"seed": 0.5}]
)
def test_bad_settings_are_named(example, sampling):
    with pytest.raises(bm.InputError, match=f"^{next(iter(sampling))}: "):
        bm.check(example, **sampling)


def test_blurred_floats_are_no_tie(example, monkeypatch):
    offset = 10**13
    blurred = example.replace({"loss": [[offset, offset + 1], [offset + 1, offset]]})
    assert bm.quantities(blurred)["gap"].value == pytest.approx(-0.137188264)
    faint = example.replace({"meta.beta": 1e-6})
    monkeypatch.setattr(limits, "EXACT_CELLS", Limit(5000, "cells"))
    assert judged(blurred, lambda q: abs(q.gap) <= 0).verdict == "inconclusive"
    assert judged(faint, lambda q: q.mi_meta <= 0).verdict == "inconclusive"


def test_a_product_that_underflows_is_not_zero(example):
    tiny = example.replace({"loss": [[0, "1e-170"], ["1e-170", 0]], "base.beta": "inf"})
    assert judged(tiny, lambda q: q.gap**2 <= 0).verdict == "violated"
    [sampled] = bm.check(tiny, "ood.thm1.repaired", method="mcmc", draws=2000).values()
    assert sampled.verdict != "violated"


def test_sides_that_are_equal_up_to_an_irrational_float(example):
    found = judged(example, lambda q: np.sqrt(2 * q.mi_task) == np.sqrt(2) * np.sqrt(q.mi_task))
    assert found.verdict == "holds"


def everywhere(problem, function, **options):
    """The verdict of `check`, once `sweep` and `verify` are seen to agree with it."""
    mine = bm.claim("mine", kind="supervised", **options)(function)
    verdict = bm.check(problem, mine)["mine"].verdict
    swept = bm.sweep(problem, {"m": [problem.m]}, claims=mine)
    assert swept["verdict"].values.ravel().tolist() == [verdict]
    verified = bm.verify(mine, problems=[problem])["mine"]
    assert (verified.verdict == "refuted") == (verdict == "violated")
    return verdict


def test_a_tiny_information_is_not_zero(example):
    faint = example.replace({"n": 7, "m": 10, "loss": [[0, "1e-7"], ["1e-7", 0]]})
    blind = {"blind": lambda p: p.mi_joint == 0}
    assert everywhere(faint, lambda q: q.mi_task <= 0, assumes=blind) == "not-applicable"
    assert everywhere(faint, lambda q: q.mi_joint <= 0) == "violated"


def test_sides_that_both_overflow_are_still_compared(example):
    def exponentials(q):
        return np.exp(2000 * q.mi_joint) <= np.exp(1000 * q.mi_joint)

    assert everywhere(example.replace({"n": 7, "m": 10}), exponentials) == "violated"
    alone = example.replace({"meta": None, "base.prior": [[0.5, 0.5]], "m": 1000})
    assert everywhere(alone, lambda q: 5**q.m <= 2**q.m * 2**q.m) == "violated"
    assert everywhere(alone, lambda q: 4**q.m <= 2**q.m * 2**q.m) == "holds"


@pytest.mark.parametrize(
    ("made", "meant"),
    [(1 - 0.95, "1/20"), (1 - 0.999, "1/1000"), (0.1 + 0.2, "3/10"), (1.1 * 1.1, "121/100")],
)
def test_a_constant_that_python_rounded_refutes_nothing(example, made, meant):
    assert everywhere(example, lambda q: made * q.mi_task == q.mi_task * Fraction(meant)) == "holds"


def test_infinity_over_infinity_has_no_value(example):
    unseen = example.replace({"tasks": [[1, 0], [0, 1]], "test": [0, 1]})
    assert bm.quantities(unseen, "kl_data")["kl_data"].value == np.inf
    assert everywhere(unseen, lambda q: q.kl_data / (1 + q.kl_data) <= 0.5) == "inconclusive"


def test_a_slip_in_an_assumption_is_shown_and_an_absent_part_is_not_met(example):
    alone = example.replace({"meta": None, "base.prior": [[0.5, 0.5]]})
    for slip in (lambda p: p.n > {}.get("x"), lambda p: p.meta or p.n > {}.get("x")):
        with pytest.raises(bm.InputError, match=r"assumption 'a': TypeError.*NoneType"):
            everywhere(alone, lambda q: q.gap <= 1, assumes={"a": slip})
    hot = {"hot": lambda p: p.meta.beta > 1}
    assert everywhere(alone, lambda q: q.gap <= 1, assumes=hot) == "not-applicable"


def test_a_part_that_is_used_twice_is_read_once(example):
    def newton(q):
        root = 1 + q.mi_task
        for _ in range(60):  # written out, the formula would have 2^60 nodes
            root = (root + q.mi_task / root) / 2
        return root <= np.sqrt(q.mi_task) * 1.000001

    assert everywhere(example, newton) == "holds"


def test_threads_give_the_serial_verdicts(example):
    def tie(m):
        found = judged(example.replace({"m": m}), lambda q: q.gap == q.gap_env + q.gap_task)
        return found.verdict, found.lhs

    sizes = [1, 2, 3, 4] * 8
    with ThreadPoolExecutor(8) as pool:
        threaded = list(pool.map(tie, sizes))
    assert threaded == list(map(tie, sizes[:4])) * 8
    assert {verdict for verdict, _ in threaded} == {"holds"}


def test_a_long_formula_that_only_nearly_ties_is_no_tie(example):
    def newton(q):
        return reduce(lambda x, _: (x + q.n / x) / 2, range(9), q.n) <= np.sqrt(q.n)

    def series(q):
        terms = accumulate(range(1, 150), lambda last, k: last * q.mi_task / k, initial=1)
        return np.exp(q.mi_task) <= sum(terms)

    assert judged(example, newton).verdict == "violated"
    assert judged(example, series).verdict in ("violated", "inconclusive")


def test_a_constant_of_32_bits_refutes_nothing(example):
    assert judged(example, lambda q: q.n * np.float32(0.1) <= q.n / 10).verdict == "holds"
    assert judged(example, lambda q: q.n * np.float32(1 / 3) <= q.n / 3).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("assumption", "met"),
    [
        (lambda p: p.test[0] < 0.1, False),
        (lambda p: p.test[0] == 0.1, True),
        (lambda p: 0.9 in p.test, True),
        (lambda p: p.loss == [[0, 1], [1, 0]], True),
        (lambda p: p.test != [0.1, 0.9], False),
        (lambda p: np.array(p.base.table).max() > 0, False),
    ],
)
def test_keys_compare_as_they_were_typed(example, assumption, met):
    mine = bm.claim("mine", kind="supervised", assumes={"a": assumption})(lambda q: q.n <= 2)
    assert bm.check(example, mine)["mine"].verdict == ("holds" if met else "not-applicable")


def test_the_method_auto_is_the_default(example):
    assert bm.quantities(example, "gap", method="auto") == bm.quantities(example, "gap")
    assert bm.check(example, "ood.thm1", method="auto") == bm.check(example, "ood.thm1")
    large = bm.sweep(example.replace({"m": 30}), {"n": [40]}, method="auto", draws=16)
    assert large["method"].item() == "mcmc"
