"""Small inputs on which software for information measures goes wrong."""

import math
import tracemalloc

import pytest

import bayesmeta as bm

COIN = {"kind": "supervised", "n": 1, "m": 1, "tasks": [[0.5, 0.5]], "train": [1]}
INFORMATIONS = ["mi_meta", "mi_task", "mi_joint", "mi_task_fresh", "mi_meta_tasks"]


def value(problem, name):
    return bm.quantities(problem, name)[name].value


def three_tasks(example, train, test):
    tasks = [[0.9, 0.1], [0.2, 0.8], [0.5, 0.5]]
    return example.replace({"tasks": tasks, "train": train, "test": test, "subtask": None})


def test_a_term_of_weight_zero_is_zero(example):
    problem = three_tasks(example, [0, 0.25, 0.75], [0.2, 0.2, 0.6])
    assert value(problem, "kl_tasks") == pytest.approx(math.log(1.25), rel=1e-12)


def test_a_bound_with_an_infinite_divergence_holds(example):
    problem = three_tasks(example, [0.2, 0.2, 0.6], [0, 0.25, 0.75])
    assert value(problem, "kl_tasks") == math.inf
    [found] = bm.check(problem, "ood.thm1.repaired-tasks").values()
    assert (found.verdict, found.rhs.low, found.vacuous) == ("holds", math.inf, True)


def test_a_tiny_divergence_keeps_its_digits(example):
    problem = example.replace({"test": [0.500000001, 0.499999999]})
    figure = bm.quantities(problem)["kl_tasks"]
    assert figure.value == pytest.approx(2e-18, rel=1e-5, abs=0)
    assert 0 <= figure.low <= 2e-18 <= figure.high
    assert all(not c.rhs or not math.isnan(c.rhs.value) for c in bm.check(problem).values())


@pytest.mark.parametrize(
    "changes", [{"base.beta": 0, "meta.beta": 0}, {"base.prior": [[1, 0], [1, 0]]}]
)
def test_learners_that_ignore_their_data_hold_no_information(example, changes):
    for name, figure in bm.quantities(example.replace(changes), INFORMATIONS).items():
        assert (figure.value, figure.low) == (0, 0), name


def test_a_prior_with_zeros(example):
    assert value(example.replace({"base.prior": [[1, 0], [1, 0]]}), "gap") == pytest.approx(-0.28)


def test_a_huge_beta_does_not_underflow(example):
    problem = example.replace({"base.beta": 10000})
    assert value(problem, "gap") == pytest.approx(-0.1234, abs=1e-9)
    assert value(problem, "mi_task") == pytest.approx(0.690256394, abs=1e-9)
    [found] = bm.check(problem, "lit.aminian").values()
    assert found.verdict == "holds" and math.isfinite(found.lhs.high)


def test_a_beta_past_floats_is_computed_in_balls(example):
    sharp, limit = (example.replace({"base.beta": beta, "m": 2}) for beta in (10**40, math.inf))
    assert value(sharp, "mi_task") == pytest.approx(value(limit, "mi_task"), abs=1e-12)


def test_decimals_tie_exactly():
    base = {"prior": [[0.5, 0.5]], "beta": math.inf}
    problem = bm.load(COIN | {"m": 2, "loss": [[0.1, 0.2], [0.3, 0]], "base": base})
    assert value(problem, "mi_task") == pytest.approx(math.log(2) / 2, abs=1e-12)


def test_information_is_in_nats():
    base = {"table": [[[0.9, 0.1], [0.1, 0.9]]]}
    problem = bm.load(COIN | {"loss": [[0, 1], [1, 0]], "base": base})
    assert value(problem, "mi_task") == pytest.approx(0.368064207, abs=1e-9)


@pytest.mark.parametrize("beta", [120, 10000])
def test_thetas_that_differ_past_floats_do_not_tie(example, beta):
    problem = example.replace({"base.beta": beta, "meta.beta": math.inf})
    assert value(problem, "mi_meta") == pytest.approx(0.513760413, abs=1e-9)


def test_a_probability_below_floats_gives_a_finite_divergence(example):
    problem = example.replace({"test": ["1e-400", 1]})
    assert value(problem, "kl_tasks") == pytest.approx(200 * math.log(10) - math.log(2), rel=1e-12)


def test_long_datasets_do_not_underflow(example):
    problem = example.replace({"m": 5000, "train": [1, 0], "test": [0, 1]})
    one = 0.9 * math.log(0.9 / 0.2) + 0.1 * math.log(0.1 / 0.8)
    assert value(problem, "kl_data") == pytest.approx(5000 * one, rel=1e-9)


def test_without_a_meta_learner_any_n_is_exact(example):
    one = example.replace({"n": 1, "meta": None, "base.prior": [[0.8, 0.2]]})
    many = one.replace({"n": 10**6})
    assert value(many, "mi_joint") == pytest.approx(10**6 * value(one, "mi_task"), rel=1e-9)


@pytest.mark.parametrize(("n", "m"), [(1000, 100), (10**6, 10**6), (40, 8)])
def test_a_large_problem_is_refused_before_memory_is_spent(example, n, m):
    tracemalloc.start()
    with pytest.raises(bm.InputError, match=r"too large.*the limit is.*--method mcmc"):
        bm.quantities(example.replace({"n": n, "m": m}))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * 2**20


def test_a_large_super_sample_is_skipped_and_its_claims_are_inconclusive(example):
    problem = example.replace({"n": 10, "m": 4})
    figures = bm.quantities(problem)
    assert "gap_subtask" not in figures
    assert all("skipped gap_subtask: " in text for text in (repr(figures), figures._repr_html_()))
    checks = bm.check(problem, ["ood.thm2", "ood.thm1.repaired"])
    assert checks["ood.thm1.repaired"].verdict == "holds"
    assert checks["ood.thm2"].verdict == "inconclusive" and "skipped" in checks["ood.thm2"].reason
    with pytest.raises(bm.InputError, match="super-samples"):
        bm.quantities(problem, "gap_subtask")


def test_many_tasks_and_hypotheses_are_counted_too():
    base = {"prior": [["1/400"] * 400], "beta": 1}
    keys = {"m": 100, "tasks": [[0.2, 0.3, 0.5]] * 400, "train": ["1/400"] * 400, "base": base}
    with pytest.raises(bm.InputError, match="the informations on each task"):
        value(bm.load(COIN | keys | {"loss": [[0, 1, 0]] * 400}), "mi_task_fresh")
