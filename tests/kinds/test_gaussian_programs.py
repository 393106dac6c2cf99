"""The samplers, held to the closed forms of Gaussian problems."""

import jax
import numpy as np
import pytest
from numpyro.infer import Predictive

import bayesmeta as bm

PROBLEM = bm.load(
    {
        "kind": "gaussian",
        "n": 3,
        "m": 4,
        "noise": 0.8,
        "train": {"mean": [1.5], "std": 1.2},
        "test": {"mean": [1.0], "std": 0.6},
        "base": {"std": 0.5, "beta": 1.5},
        "meta": {"std": 2.0, "beta": 6},
    }
)
WIDTHS = {"gap": 0.25, "mi_meta": 0.25, "mi_task": 0.25, "mi_joint": 0.8, "mi_task_fresh": 0.2}


def test_intervals_hold_the_closed_forms():
    exact = bm.quantities(PROBLEM, list(WIDTHS))
    sampled = bm.quantities(PROBLEM, list(WIDTHS), method="mcmc", draws=2048, confidence=0.999)
    for name, figure in sampled.items():
        assert figure.low <= exact[name].value <= figure.high <= figure.low + WIDTHS[name], name
    assert set(sampled["gap"].draws["posterior"].data_vars) == {"theta", "w"}


def test_the_model_has_the_empirical_risk():
    sites = Predictive(PROBLEM.model, num_samples=20_000, parallel=True)(jax.random.key(0))
    risks = np.square(sites["w"][:, None] - sites["data"]).sum(axis=-1).mean(axis=(1, 2))
    exact = bm.quantities(PROBLEM, "empirical")["empirical"].value
    assert abs(risks.mean() - exact) < 4 * risks.std() / len(risks) ** 0.5


def test_an_infinite_beta_cannot_be_sampled():
    with pytest.raises(bm.InputError, match=r"base\.beta.*--method exact"):
        bm.quantities(PROBLEM.replace({"base.beta": np.inf}), "gap", method="mcmc")
