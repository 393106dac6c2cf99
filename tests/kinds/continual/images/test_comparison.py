import json
import math
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import bayesmeta as bm
from bayesmeta.kinds.continual.images.results import Records
from bayesmeta.studies.osaka import comparison, summary
from bayesmeta.studies.osaka.comparison import METHODS, MethodComparison, compare, problem_of_method
from bayesmeta.studies.osaka.tuning import Hyperparameter, TuningTrial, best, tune
from tests.common import EXAMPLES

pytestmark = pytest.mark.usefixtures("shallow")
EXAMPLE = EXAMPLES / "compare_osaka.py"


def test_the_search_climbs_without_repeating_a_trial():
    def score(rates):
        return -(math.log(rates["a"] / 2) ** 2) - math.log(rates["b"] / 0.004) ** 2

    hyperparameters = {"a": Hyperparameter(0.1), "b": Hyperparameter(0.01)}
    few, many = tune(hyperparameters, score, 8), tune(hyperparameters, score, 1000)
    assert few == many[:8]
    assert [trial.rates["a"] for trial in few[:5]] == [0.1, 0.3, 0.9, 2.7, 8.1]
    assert best(few) == {"a": 2.7, "b": 0.0033}
    assert best(many) == {"a": 2, "b": 0.004}
    assert len({tuple(trial.rates.values()) for trial in many}) == len(many)


def test_a_flat_score_keeps_the_first_rates():
    tried = tune({"a": Hyperparameter(1, factor=4)}, lambda rates: 0.5, 5)
    assert [trial.rates["a"] for trial in tried] == [1, 4, 0.25, 2, 0.5]
    assert best(tried) == {"a": 1}


@pytest.mark.parametrize(("p", "size"), [(0, 10), (0.2, 5), (0.4, 3), (1, 1)])
def test_the_window_is_about_one_over_p(problem, p, size):
    windowed = problem_of_method(problem.replace({"stream.p": p}), "dcml-window", {})
    assert windowed.detector.size == size


def test_methods_share_streams_and_a_network_and_are_tuned_on_other_streams(problem, monkeypatch):
    calls, records = [], comparison.records

    def spy(bench, problem, seed):
        calls.append((problem, seed))
        return records(bench, problem, seed)

    monkeypatch.setattr(comparison, "records", spy)
    found = compare(problem.replace({"tasks": 4}), [1, 0.2], trials=3, tuning_tasks=3, seed=5)
    sizes = [(seed, asked.runs, asked.tasks) for asked, seed in calls]
    assert sizes == ([(6, 2, 3)] * 3 + [(5, 3, 4)] * 2) * 9
    assert {asked.pretrain for asked, _ in calls} == {problem.pretrain}
    for index, method in enumerate(METHODS):
        for place, p in enumerate([0.2, 1]):
            asked = problem.replace({"tasks": 4, "stream.p": p, "pretrain.step_size": 0.2})
            tuned = problem_of_method(asked, method, best(found.trials[method]))
            assert calls[5 * index + 3 + place][0] == tuned
            assert np.array_equal(found.runs[method, p].visited, found.runs["maml", p].visited)


def test_pairing_resolves_what_the_plain_intervals_do_not():
    first = np.array([0.5, 0.6, 0.7, 0.8])
    gains = {"a": 0, "b": np.array([0.01, 0.011, 0.009, 0.01]), "c": np.array([1, -1, 1, -1]) / 50}
    runs = {
        (name, 1): Records(("x",), np.zeros((4, 1), int), (first + gain)[:, None], None)
        for name, gain in gains.items()
    }
    found = MethodComparison(
        list(gains), [1], {name: [TuningTrial({"k": 2}, 0)] for name in gains}, runs, 0.99
    )
    expected = stats.ttest_rel(first + gains["b"], first).confidence_interval(0.99)
    difference = found.difference("b", "a", 1)
    assert (difference.low, difference.high) == pytest.approx(expected)
    tables = summary.tables(found)
    assert "| a | 65.0 ± 37.7 |" in tables
    assert "| b | 66.0 (**+1.0 ± 0.2**) |" in tables
    assert "| c | 65.0 (+0.0 ± 6.7) |" in tables


@pytest.mark.parametrize(
    ("changes", "settings", "message"),
    [
        ({}, {"methods": ["mamll"]}, "did you mean 'maml'"),
        ({}, {"trials": 0}, "trials"),
        ({}, {"ps": [2]}, "stream.p"),
        ({"meta": {"learner": "maml"}, "detector": None}, {}, "meta.learner"),
    ],
)
def test_bad_settings(problem, changes, settings, message):
    with pytest.raises(bm.InputError, match=message):
        compare(problem.replace(changes), **{"ps": [1], **settings})


def test_the_example_writes_tables_and_both_figures(problem, tmp_path, monkeypatch, capsys):
    problem.save(tmp_path / "problem.toml")
    options = "--methods maml finetune --p 0.5 1 --trials 1 --runs 2 --out out"
    monkeypatch.setattr(sys, "argv", ["compare_osaka.py", "problem.toml", *options.split()])
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert Path("out/tables.md").read_text() in capsys.readouterr().out
    rows = json.loads(Path("out/results.json").read_text())["rows"]
    assert len(rows) == 2 * 2 * 3
    gain = rows[1]["accuracy"]["value"] - rows[0]["accuracy"]["value"]
    assert rows[1]["differences"]["maml"]["value"] == pytest.approx(gain)
    figures = {path.name for path in Path("out").glob("*.png")}
    assert figures == {"accuracy-against-p.png", "accuracy-by-source.png"}
