"""Files as the first release saved them. They are never rewritten, and must always open."""

import json
from pathlib import Path

import pytest

import bayesmeta as bm
from bayesmeta.theory.catalogue import CASES

SAVED = Path(__file__).parent / "data" / "format-1"


@pytest.mark.parametrize(
    "name", sorted(path.name for path in SAVED.glob("*.toml") if path.stem != "counterexample")
)
def test_a_saved_problem(name):
    assert bm.load(SAVED / name) == bm.load(CASES / name)


def test_a_saved_counterexample():
    assert bm.check(bm.load(SAVED / "counterexample.toml"))["ood.thm1"].verdict == "violated"


def test_a_saved_result_holds_its_problem_and_keeps_its_keys(command):
    saved = json.loads((SAVED / "sweep.json").read_text())
    path = CASES / saved["file"]
    assert bm.load(saved["problem"]) == bm.load(path)
    now = command("sweep", path, "--over", "base.beta=1,inf", "--claim", "ood.thm1", "--json")
    for old, new in zip(saved["rows"], now.document["rows"], strict=True):
        assert set(old) <= set(new) and set(old["claims"][0]) <= set(new["claims"][0])
        assert new["quantities"]["gap"] == pytest.approx(old["quantities"]["gap"], abs=1e-9)
