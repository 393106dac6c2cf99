"""Reading, changing and saving problems."""

import math
import pickle
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesmeta as bm
from bayesmeta.kinds import NAMES
from tests.common import DATA


def test_keys_are_exact_attributes(example):
    assert example.tasks[0] == (Fraction(9, 10), Fraction(1, 10))
    assert (example.kind, example.n, example.base.beta) == ("supervised", 2, 4)
    with pytest.raises(AttributeError):
        example.n = 3
    with pytest.raises(AttributeError):
        example.base.beta = 3


def test_a_row_near_one_is_normalised(example):
    assert example.replace({"train": [0.4999999, 0.4999999]}) == example


def test_a_test_that_was_left_out_follows_train(example):
    problem = example.replace({"test": None}).replace({"train": ["1/3", "2/3"]})
    assert problem.test == problem.train == (Fraction(1, 3), Fraction(2, 3))


def test_arrays_are_read_as_their_decimals(example):
    assert (
        example.replace({"tasks": np.float32([[0.9, 0.1], [0.2, 0.8]]), "n": np.int64(2)})
        == example
    )


@settings(max_examples=60)
@given(st.one_of(*(bm.problems(kind) for kind in NAMES if kind != "generative")))
def test_a_saved_or_pickled_problem_is_the_same(tmp_path_factory, problem):
    path = tmp_path_factory.getbasetemp() / "saved.toml"
    problem.save(path)
    assert bm.load(path) == problem == pickle.loads(pickle.dumps(problem))


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: f"# Thé problème de Müller, θ ≤ 1\n{text}".encode(),
        lambda text: f"# Thé problème de Müller\n{text}".encode("cp1252"),
        lambda text: text.replace("n = 2", "n = 2.0").replace("0.5,", '" 1 / 2 ",').encode(),
    ],
)
def test_a_file_as_people_save_it(example, example_path, tmp_path, encode):
    (tmp_path / "p.toml").write_bytes(encode(example_path.read_text()))
    assert bm.load(tmp_path / "p.toml") == example


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[0.2, 0.8]]\ntrain", "[0.2, 0.9]]\ntrain", "tasks[1]: the row sums to 1.1"),
        ("[0.2, 0.8]]\ntrain", "[1]]\ntrain", "tasks[1]: has 1 entries, but needs 2"),
        ("train = [0.5, 0.5]", "train = [1.5, -0.5]", "train[1]: must be at least 0"),
        ("train = [0.5, 0.5]", "train = 1", "train: expected a list"),
        ("train = [0.5, 0.5]", "train = []", "train: the list is empty"),
        ("train = [0.5, 0.5]", "train = [1/2, 1/2]", "put a fraction in quotes"),
        ("train = [0.5, 0.5]", "train = [.5, .5]", "a digit on each side"),
        ("train = [0.5, 0.5]", 'train = ["0,5", "0,5"]', "train[0]: expected a number such as"),
        ("train = [0.5, 0.5]", 'train = ["1/0", 1]', "divides by zero"),
        ("train = [0.5, 0.5]", "", "train: this key is missing"),
        ("train =", "trian =", "trian: unknown key; did you mean 'train'?"),
        ("kind =", "Kind =", "Kind: unknown key; did you mean 'kind'?"),
        ('"supervised"', '"supervized"', "did you mean 'supervised'?"),
        ("loss = [[0,", "loss = [[nan,", "loss[0][0]: NaN"),
        ("loss = [[0,", "loss = [[inf,", "loss[0][0]: expected a finite number"),
        ("loss = [[0,", "loss = [[1e999999,", "loss[0][0]: the exponent"),
        ("loss = [[0,", "loss = [[1e200,", "loss[0][0]: the number is too large"),
        ("n = 2", "n = true", "n: expected a number, got true"),
        ("n = 2", "n = 2.5", "n: expected a whole number"),
        ("n = 2", "n = 0", "n: must be at least 1"),
        ("n = 2", "n = 10000000000", "n: 10,000,000,000 is too large"),
        ("n = 2", "n = 2\nformat = 2", "format: this release reads format 1"),
        ("beta = 4", "beta = -inf", "base.beta: expected a finite number"),
        ("beta = 4", "betta = 4", "base.betta: unknown key; did you mean 'beta'?"),
        ("beta = 4", "beta = 4\ntable = [[[1]]]", "base.table: give either"),
        ("prior = [0.5, 0.5]", "prior = [1]", "meta.prior: has 1 entries, but needs 2"),
        ("[meta]\nprior = [0.5, 0.5]\nbeta = 8", "", "meta: this table is missing"),
    ],
)
def test_bad_input_names_the_file_the_key_and_the_cause(example_path, tmp_path, old, new, message):
    path, text = tmp_path / "bad.toml", example_path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))
    with pytest.raises(bm.InputError, match=f"^{re.escape(str(path))}: .*{re.escape(message)}"):
        bm.load(path)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("two-bandits", {"mdp.1.reward": [[0, 2]]}, "mdp[1].reward[0][1]: must be in [0, 1]"),
        ("two-bandits", {"mdp[1].start": [0.5, 0.5]}, "mdp[1].start: has 2 entries"),
        ("two-bandits", {"policies": [[[1]]]}, "policies[0][0]: has 1 entries"),
        ("two-bandits", {"gamma": 1.1}, "gamma: must be in [0, 1]"),
        ("offline-two-steps", {"q.0.1.0.0": 1.5}, "q[0][1][0][0]: must be in [0, 1]"),
        ("offline-two-steps", {"base.table": [[[1]]]}, "base.table: unknown key"),
        ("offline-two-steps", {"subtask": [1, 0]}, "subtask: unknown key"),
    ],
)
def test_bad_mdps(name, changes, message):
    with pytest.raises(bm.InputError, match=re.escape(message)):
        bm.load(DATA / "cases" / "rl" / f"{name}.toml").replace(changes)


def test_a_file_past_the_limit_is_not_parsed(tmp_path):
    (tmp_path / "big.toml").write_text(f"loss = [{'0,' * 300_000}")  # not even valid
    with pytest.raises(bm.InputError, match="too large: it has 300,000 numbers"):
        bm.load(tmp_path / "big.toml")


def test_a_python_file_that_fails_names_its_line(tmp_path):
    (tmp_path / "p.py").write_text("x = 1\nproblem = y\n")
    with pytest.raises(bm.InputError, match=r"p\.py: line 2: NameError"):
        bm.load(tmp_path / "p.py")


def test_a_failed_save_leaves_the_old_file(example, tmp_path, monkeypatch):
    (path := tmp_path / "p.toml").write_text("old")

    def full_disk(self, target):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "replace", full_disk)
    with pytest.raises(bm.InputError, match="No space left"):
        example.save(path)
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]


def test_a_meta_learner_as_a_function(example):
    def first_sample(z):
        return np.eye(2)[z[0, 0]]

    problem = example.replace({"meta": {"table": first_sample}})
    heads = (0.9 + 0.2) / 2
    expected = -heads * math.log(heads) - (1 - heads) * math.log(1 - heads)
    assert bm.quantities(problem)["mi_meta"].value == pytest.approx(expected)
    with pytest.raises(bm.InputError, match=r"meta\.table: it would need 2\^60 rows"):
        example.replace({"n": 20, "meta": {"table": first_sample}})
