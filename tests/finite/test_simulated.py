"""Sampled counts, and the NumPyro model, against the exact engine."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesmeta as bm
from bayesmeta.finite.training_sets import TrainingSets
from bayesmeta.theory.catalogue import CASES
from tests.common import DATA

FOLDER = DATA / "cases"


def covered(problem, **sampling):
    exact, estimates = bm.quantities(problem), bm.quantities(problem, method="mcmc", **sampling)
    for name, figure in estimates.items():
        assert figure.low - 1e-12 <= exact[name].value <= figure.high + 1e-12, name
    return estimates


@settings(max_examples=40)
@given(st.one_of(*map(bm.problems, ("supervised", "rl", "offline-rl"))))
def test_intervals_hold_the_exact_values(problem):
    assert covered(problem, draws=2000, confidence=0.9999)["gap"].confidence == 0.9999


@pytest.mark.parametrize("name", ["large/n12-m8.toml", "rl/offline-two-steps.toml"])
@pytest.mark.parametrize("listed", [True, False])
def test_intervals_are_narrow_whether_or_not_datasets_are_listed(name, listed, monkeypatch):
    if not listed:
        monkeypatch.setattr(TrainingSets, "listed", None)
    for quantity, figure in covered(bm.load(FOLDER / name), draws=20_000).items():
        assert figure.high - figure.low < (0.6 if quantity == "mi_joint" else 0.05), quantity


def test_a_thousand_tasks_of_a_hundred_samples():
    problem = bm.load(FOLDER / "large/n12-m8.toml").replace({"n": 1000, "m": 100})
    figures = bm.quantities(problem, ["gap", "mi_meta"], method="mcmc")
    assert figures["gap"].high - figures["gap"].low <= 2 * 0.0005
    assert figures["mi_meta"].high - figures["mi_meta"].low <= 2 * 0.01


def test_too_many_datasets_to_list():
    """With no learning, the gap is a difference of means, and 500 samples reveal their task."""
    tasks = [[0.1] * 10, [0.55] + [0.05] * 9]
    keys = {"kind": "supervised", "n": 2, "m": 500, "tasks": tasks, "loss": [[1] + [0] * 9]}
    base = {"prior": [[1]], "beta": 0}
    problem = bm.load(keys | {"train": [0.5, 0.5], "test": [0.9, 0.1], "base": base})
    figures = bm.quantities(problem, ["gap", "kl_data"], method="mcmc", draws=20_000)
    assert figures["gap"].low < 0.4 * 0.45 < figures["gap"].high < 0.2
    assert figures["kl_data"].low < math.log(0.5 / 0.3) < figures["kl_data"].high < 0.6


def test_the_seed_decides_the_draws(example):
    first, again, other = (
        bm.quantities(example, "gap", method="mcmc", draws=100, seed=seed)["gap"]
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert first.draws["posterior"]["gap"].shape == (1, 100)


@pytest.mark.parametrize(
    "path",
    [CASES / "two-coins.toml", CASES / "ties-and-tables.toml", CASES / "thm4-averaged.toml"],
    ids=lambda path: path.stem,
)
def test_the_model_has_the_same_informations(path):
    problem = bm.load(path)
    exact = bm.quantities(problem)
    for name, sites in ("mi_meta", "theta"), ("mi_joint", ["theta", "w"]):
        found = bm.mutual_information(problem.model, sites, "data")
        assert found.value == pytest.approx(exact[name].value, abs=1e-9)


def test_a_rare_task_that_test_lacks_is_not_missed(example):
    tasks = [[0.7, 0.1, 0.1, 0.1], [0.1, 0.1, 0.1, 0.7]]
    keys = {"n": 1, "m": 10_000, "tasks": tasks, "train": [0.999999, 0.000001], "test": [1, 0]}
    problem = example.replace(keys | {"loss": [[0, 1, 0, 1], [1, 0, 1, 0]]})
    figure = bm.quantities(problem, "kl_data", method="mcmc", draws=1000)["kl_data"]
    truth = 1e-6 * (10_000 * 0.6 * math.log(7) + math.log(1e-6)) + 0.999999 * math.log(0.999999)
    assert figure.low <= truth <= figure.high < 1.01 * truth and figure.reason


def test_a_beta_that_floats_cannot_draw_is_refused(example):
    with pytest.raises(bm.InputError, match="too large to sample in floats; write inf"):
        bm.quantities(example.replace({"base.beta": 1e20}), method="mcmc")


def test_an_exact_minimiser_on_many_datasets():
    """Only two symbols tell the hypotheses apart, so the training risk is a trinomial sum."""
    keys = {"kind": "supervised", "n": 2, "m": 30, "tasks": [[0.2] * 5], "train": [1]}
    base = {"prior": [[0.5, 0.5]], "beta": math.inf}
    problem = bm.load(keys | {"loss": [[0, 1, 1, 0, 1], [1, 1, 0, 0, 1]], "base": base})
    least = sum(
        min(a, b) * math.comb(30, a) * math.comb(30 - a, b) * 0.2 ** (a + b) * 0.6 ** (30 - a - b)
        for a in range(31)
        for b in range(31 - a)
    )
    assert bm.quantities(problem, "empirical")["empirical"].value == pytest.approx(0.4 + least / 30)
    sampled = bm.quantities(problem, "empirical", method="mcmc", draws=5000)["empirical"]
    assert sampled.low < 0.4 + least / 30 < sampled.high
