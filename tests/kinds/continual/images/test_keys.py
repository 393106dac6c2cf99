import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

import bayesmeta as bm
from bayesmeta.core.errors import TooLarge
from tests.common import EXAMPLES


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"m": 9}, "m: an image stream takes no m"),
        ({"meta.start": [0]}, "meta.start: an image stream takes no start"),
        ({"detector.type": "bocd"}, "detector.type: 'bocd'"),
        ({"detector": None}, "detector: this key is missing"),
        ({"meta": {"learner": "maml"}}, "detector: only meta.learner = 'dcml'"),
        ({"meta.learner": "cmaml"}, "meta.beta: not a key of cmaml, which takes rate, modulation"),
        ({"meta.learner": "metacgo"}, "meta.learner: .* 'metacog'"),
        ({"base.learner": "gibbs"}, "base.learner"),
        ({"base.growth": None}, "base.growth: this key is missing"),
        ({"stream.p": 1.5}, "stream.p"),
        ({"stream.ways": 1}, "stream.ways"),
        ({"stream.size": 15}, "stream.size"),
        ({"stream.environments.0.weight": 0.4}, "stream.environments: weight: .* 0.9"),
        ({"stream.environments.1.source": "fashion"}, r"\[1\].source: .* 'fashion-mnist'"),
        ({"stream.environments.1.name": "a.b"}, r"\[1\].name"),
        ({"stream.environments.1.path": 3}, r"\[1\].path: expected text"),
        ({"stream.environments.0": {"source": "mnist", "weight": 0.5, "labels": "y"}}, "'npz'"),
        ({"pretrain.classes": 2}, "pretrain.classes: must be at least stream.ways"),
        ({"network.chanels": 2}, "network.chanels: .* 'channels'"),
    ],
)
def test_bad_keys_are_named(problem, changes, message):
    with pytest.raises(bm.InputError, match=message):
        problem.replace(changes)


@pytest.mark.parametrize(
    "changes",
    [
        {"network.channels": 513},
        {"tasks": 1_000_000, "runs": 11},
        {"stream.queries": 10_000, "network.channels": 1},
    ],
)
def test_limits(problem, changes):
    with pytest.raises(TooLarge):
        problem.replace(changes)


def test_a_baseline_has_the_authors_values_and_needs_no_constants(problem):
    unused = {"detector": None, "base.lipschitz": None, "base.growth": None}
    meta = problem.replace({"meta": {"learner": "metacog"}, **unused}).meta
    assert (meta.rate, meta.std, meta.samples, meta.mask) == (
        10,
        Fraction(1, 100),
        5,
        Fraction(2, 5),
    )


@pytest.mark.parametrize(("name", "m"), [("omf-small", 25), ("omf-paper", 50)])
def test_examples_load_without_data_and_keep_their_paths_when_saved(name, m, tmp_path):
    problem = bm.load(EXAMPLES / f"{name}.toml")
    assert problem.m == m
    assert Path(problem.stream.environments[0].path) == EXAMPLES.resolve().parent / "data/omniglot"
    problem.save(tmp_path / "copy.toml")
    assert bm.load(tmp_path / "copy.toml") == problem


def test_loading_imports_nothing_heavy():
    code = (
        f"import sys, bayesmeta; bayesmeta.load({str(EXAMPLES / 'omf-small.toml')!r}); "
        "assert not {'jax', 'PIL', 'mlxtend'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=EXAMPLES.parent)
