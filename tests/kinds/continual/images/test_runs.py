import numpy as np
import pytest
from scipy import stats

import bayesmeta as bm
from bayesmeta.core.progress import listening
from bayesmeta.core.sampling import Sampling
from bayesmeta.kinds.continual import images
from bayesmeta.kinds.continual.images.results import Records, experiment

pytestmark = pytest.mark.usefixtures("shallow")
MAML = {"meta": {"learner": "maml"}, "detector": None}


def watched(problem, seed=0):
    """The results, and how many networks were trained and runs played for them."""
    started = []
    with listening(lambda label, done, total: done == 0 and started.append(label)):
        results = images.run(problem, Sampling(seed=seed)).results
    return results, (started.count("Pre-training"), started.count("Tasks"))


def test_the_command_learns_and_reports(problem, command, tmp_path):
    problem.save(tmp_path / "problem.toml")
    document = command("run", "problem.toml", "--json").document
    results = {name: f["value"] for name, f in document["results"].items()}
    sources = {"accuracy.first", "accuracy.second"}
    assert set(results) == {"accuracy", *sources, "changes", "flags", "hits"}
    assert results["accuracy"] > 0.6  # chance is 1/3
    assert results["flags"] == 3  # tasks 4, 7 and 10


def test_all_methods_meet_the_same_changes_and_the_oracle_flags_them(problem):
    oracle, _ = watched(problem.replace({"detector": {"type": "oracle"}}))
    maml, _ = watched(problem.replace(MAML))
    assert maml["changes"].value > 0
    assert maml["changes"] == oracle["changes"] == oracle["flags"] == oracle["hits"]
    assert "flags" not in maml


def test_work_is_repeated_only_when_what_it_depends_on_changes(problem, folder, tmp_path):
    first, work = watched(problem)
    assert work == (1, 3)
    assert watched(problem) == (first, (0, 0))
    assert watched(problem, seed=1)[1] == (0, 3)
    arrays = dict(np.load(folder / "first.npz"))
    np.savez(tmp_path / "same.npz", **arrays)
    np.savez(tmp_path / "other.npz", images=arrays["images"], labels=np.roll(arrays["labels"], 1))
    for changes, expected in [
        ({"runs": 4}, (0, 1)),
        ({"stream.environments.0.path": str(tmp_path / "same.npz")}, (0, 0)),
        ({"stream.environments.0.path": str(tmp_path / "other.npz")}, (1, 3)),
        ({"stream.environments.1.path": str(tmp_path / "other.npz")}, (0, 3)),
        ({"stream.p": 1}, (0, 3)),
        ({"meta.hop": 0.2}, (0, 3)),
        ({"detector.size": 2}, (0, 3)),
        (MAML, (0, 3)),
        ({"base.step_size": 0.3}, (1, 3)),
        ({**MAML, "base.step_size": 0.4, "pretrain.step_size": 0.2}, (0, 3)),
        ({"base.steps": 2, "pretrain.inner_steps": 3}, (0, 3)),
        ({"pretrain.seed": 1}, (1, 3)),
    ]:
        assert watched(problem.replace(changes))[1] == expected, changes


def test_an_interrupted_or_damaged_run_is_redone_with_the_same_result(problem, cache, monkeypatch):
    def interrupt(label, done, total):
        if label.startswith("Runs") and done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), listening(interrupt):
        images.run(problem, Sampling())
    resumed, work = watched(problem)
    assert work == (0, 1)
    kept = next(cache.glob("images/runs/*.npz"))
    kept.write_bytes(kept.read_bytes()[:50])
    assert watched(problem) == (resumed, (0, 1))
    monkeypatch.setenv("BAYESMETA_CACHE", str(cache / "empty"))
    assert watched(problem) == (resumed, (1, 3))


def test_a_network_that_overflows_scores_nothing(problem):
    changes = {"meta": {"learner": "metabgd", "std": 1e12, "rate": 1e12}, "detector": None}
    results, _ = watched(problem.replace(changes))
    assert results["overflows"].value > 5
    assert results["accuracy"].value <= 1 - results["overflows"].value / 10


def test_what_stops_pretraining_is_named(problem, tmp_path, monkeypatch):
    with pytest.raises(bm.InputError, match=r"pretrain\.classes: 7 .* has 6"):
        watched(problem.replace({"pretrain.classes": 7}))
    with pytest.raises(bm.InputError, match="pretrain: the loss overflowed"):
        watched(problem.replace({"base.step_size": 1e12, "pretrain.rate": 1e12}))
    (tmp_path / "file").touch()
    monkeypatch.setenv("BAYESMETA_CACHE", str(tmp_path / "file"))
    with pytest.raises(bm.InputError, match="set BAYESMETA_CACHE"):
        watched(problem)


def test_figures_by_source():
    visited = np.array([[0, 1, 1, 0], [0, 0, 0, 0], [0, 3, 1, 2]])
    accuracy = np.array([[0.5, 0.2, 0.4, 0.7], [0.5, 0.5, 0.6, 0.6], [0.7, 0.5, 0.3, 0.9]])
    flagged = np.array([[0, 1, 1, 0], [0, 0, 0, 1], [0, 1, 0, 1]], bool)
    records = Records(("a", "b", "c", "a", "unmet"), visited, accuracy, flagged)
    results = experiment(records, 0.9).results
    values = {name: figure.value for name, figure in results.items()}
    by_source = {"accuracy.a": 1.75 / 3, "accuracy.b": 0.3, "accuracy.c": 0.9}
    counts = {"changes": 5 / 3, "flags": 5 / 3, "hits": 1}
    assert values == pytest.approx({"accuracy": 1.6 / 3, **by_source, **counts})
    expected = stats.ttest_1samp([0.45, 0.55, 0.6], 0).confidence_interval(0.9)
    assert (results["accuracy"].low, results["accuracy"].high) == pytest.approx(expected)
    assert (results["accuracy.c"].low, results["accuracy.c"].high) == (0, 1)
    curve = records.curve("", "b")
    assert list(curve.x) == [2, 3, 4]
    assert curve.y == pytest.approx([0.2, 0.3, 0.3])


def test_runs_that_agree_by_chance_leave_room_for_a_rarer_one():
    """A run that differs with chance 0.04 is missed by all 100 more often than 0.5% of the time."""
    flagged = np.tile([False, True], (100, 1))
    records = Records(("a",), np.zeros((100, 2), int), np.ones((100, 2)), flagged)
    results = experiment(records, 0.99, certain={"flags"}).results
    assert 0.9 < results["accuracy"].low < 0.96 and results["accuracy"].high == 1
    assert results["changes"].low == 0 and results["changes"].high > 0.04
    assert results["flags"].low == results["flags"].high == 1
