"""The closed forms, against the covariance matrices of the whole linear system."""

import math

import numpy as np
import pytest

import bayesmeta as bm
from bayesmeta.theory.catalogue import CASES

PROBLEM = bm.load(CASES / "gaussian-narrow.toml")
LANGEVIN = {"meta.learner": "sgld", "meta.steps": 7, "meta.step_size": 0.05}


def test_langevin_meta_learner():
    """Each variable is a row of weights on independent standard normals."""
    n, steps, size = PROBLEM.n, 7, 0.05
    noise = iter(np.eye(2 * n + steps))
    means = np.array([next(noise) * math.sqrt(1.2**2 + 0.8**2 / 4) for _ in range(n)])
    c = 1 / (1 / 0.5**2 + 2 * 1.5)
    k, theta = 2 * 1.5 * c, np.zeros(2 * n + steps)
    for _ in range(steps):
        gradient = -theta / 2.0**2 - 6 * 2 * (1 - k) ** 2 * (theta - means.mean(axis=0))
        theta = theta + size * gradient + math.sqrt(2 * size) * next(noise)
    w = np.array([(1 - k) * theta + k * mean + math.sqrt(c) * next(noise) for mean in means])

    def entropy(*rows):
        return np.linalg.slogdet(np.vstack(rows) @ np.vstack(rows).T)[1] / 2

    figures = bm.quantities(PROBLEM.replace(LANGEVIN))
    for name, outputs in ("mi_meta", [theta]), ("mi_joint", [theta, w]):
        expected = entropy(*outputs) + entropy(means) - entropy(*outputs, means)
        assert figures[name].value == pytest.approx(expected, rel=1e-10)


def test_a_diverging_step_is_refused():
    with pytest.raises(bm.InputError, match=r"meta\.step_size: the chain diverges"):
        PROBLEM.replace(LANGEVIN | {"meta.step_size": 0.5})


def test_an_exact_minimiser_holds_infinite_information():
    figures = bm.quantities(PROBLEM.replace({"base.beta": math.inf, "meta.beta": math.inf}))
    assert (figures["mi_task"].low, figures["mi_meta"].high) == (math.inf, 0)
    assert figures["gap"].value == pytest.approx(-2 * 0.8**2 / 4)


def test_a_far_mean_does_not_cancel_the_gap():
    """Without a shift, the gap does not depend on where the environment is."""
    near, far = (PROBLEM.replace({"test": None, "train.mean": [x]}) for x in (0, 10**8))
    assert bm.quantities(far)["gap"].value == pytest.approx(bm.quantities(near)["gap"].value)


def test_a_spread_past_floats_is_refused():
    with pytest.raises(bm.InputError, match=r"train\.std: must be in"):
        PROBLEM.replace({"train.std": 1e-200})
