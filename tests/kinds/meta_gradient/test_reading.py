import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesmeta as bm
from bayesmeta.core.errors import TooLarge


def test_defaults(one_step):
    assert (one_step.runs, one_step.replicas, one_step.meta.estimator) == (4000, 8, "full")
    assert (one_step.init, one_step.test) == (((0, 0),), one_step.train)
    assert one_step.replace({"base.shared_noise": None}).base.shared_noise is False


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("meta.batch", 3, "at most n = 2"),
        ("meta.batch", 0, "at least 1"),
        ("meta.estimator", "first order", "did you mean 'first-order'"),
        ("meta.rate", -1, "at least 0"),
        ("meta.noise", 0, "more than 0"),
        ("base.noise", "1e-200", "too small"),
        ("base.steps", 0, "at least 1"),
        ("base.shared_noise", 1, "true or false"),
        ("base", None, "missing"),
        ("gamma", 1.5, r"in \[0, 1\]"),
        ("horizon", -1, "at least 0"),
        ("runs", 3, "at least 4"),
        ("replicas", 1, "at least 2"),
        ("init", [[0, 0], [0, 0]], "one for each state"),
        ("train", [1], "one for each mdp"),
        ("subtask", [1, 0], "unknown key"),
    ],
)
def test_a_bad_key_is_named(bandits, key, value, cause):
    with pytest.raises(bm.InputError, match=f"{key}: .*{cause}"):
        bandits.replace({key: value})


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"runs": 10**7}, "runs"),
        ({"meta.steps": 10**5}, "meta.steps"),
        ({"n": 100, "replicas": 1000, "horizon": 10_000}, "horizon"),
    ],
)
def test_an_experiment_past_the_limits_is_refused(bandits, changes, key):
    with pytest.raises(TooLarge, match=f"{key}: too large"):
        bm.quantities(bandits.replace(changes), ["gap"])


def test_a_saved_problem_loads_as_an_equal_one(corridor, tmp_path):
    corridor.save(tmp_path / "saved.toml")
    assert bm.load(tmp_path / "saved.toml") == corridor


@pytest.mark.parametrize("fixed", [{"n": 1}, {"train": (0, 0, 0, 1)}, {"init": ((0, 1, 2),)}])
@settings(max_examples=10, deadline=None, database=None, derandomize=True)
@given(st.data())
def test_drawn_problems_adapt_to_a_pinned_key(fixed, data):
    problem = data.draw(bm.problems("meta-gradient", **fixed))
    assert {key: getattr(problem, key) for key in fixed} == fixed
