import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import multivariate_normal

from bayesmeta.kinds.continual.detectors import Observation, detector

pytestmark = pytest.mark.usefixtures("quick_compiles")

BOCD = {"hazard": 0.15, "prior_mean": 0.5, "prior_var": 4.0, "var": 0.3}
VALUES = np.array([[0.1, 1], [-0.2, 1.3], [0.3, 0.8], [3.1, -2], [2.8, -2.2], [3, 2], [-1, 2.1]])


def watch(name, numbers, changed=False, losses=0.0):
    """The states after each task, and the tasks that were flagged."""
    tasks = np.arange(len(VALUES)) + 1
    seen = Observation(*np.broadcast_arrays(tasks, changed, losses), {"w": VALUES})

    def one(state, evidence):
        state, flagged = step(state, evidence)
        return state, (state, flagged)

    with jax.enable_x64(True):
        init, step = detector(name, numbers, len(VALUES))
        states, flags = jax.device_get(jax.lax.scan(one, init({"w": jnp.zeros(2)}), seen)[1])
    return states, tasks[flags].tolist()


def by_segmentations(values):
    """The law of the run length after these values: a cut may follow each of them."""

    def marginal(run):
        covariance = BOCD["prior_var"] + BOCD["var"] * np.eye(len(run))
        return multivariate_normal.pdf(run, np.full(len(run), BOCD["prior_mean"]), covariance)

    count = len(values)
    marginals = {(i, j): marginal(values[i:j]) for j in range(count + 1) for i in range(j)}
    law = np.zeros(len(VALUES) + 1)
    for cuts in itertools.product([False, True], repeat=count):
        starts = [0, *(np.flatnonzero(cuts) + 1)]
        prior = np.where(cuts, BOCD["hazard"], 1 - BOCD["hazard"]).prod()
        runs = [run for run in itertools.pairwise([*starts, count]) if run[0] < run[1]]
        law[count - starts[-1]] += prior * np.prod([marginals[run] for run in runs])
    return law / law.sum()


def test_bocd_matches_a_direct_sum_over_segmentations():
    states, flagged = watch("bocd", BOCD)
    laws = np.array([[by_segmentations(x[: t + 1]) for x in VALUES.T] for t in range(len(VALUES))])
    assert np.exp(states.log_probability) == pytest.approx(laws, abs=1e-12)
    falls = np.diff(laws.sum(axis=1).argmax(axis=1), prepend=0) < 0
    assert flagged == (np.flatnonzero(falls) + 1).tolist()
    assert 4 in flagged


@pytest.mark.parametrize("hazard, likeliest", [(0.0, 7), (1.0, 0), (0.5, 0)])
def test_bocd_at_extreme_hazards_and_on_a_tie(hazard, likeliest):
    states, flagged = watch("bocd", BOCD | {"hazard": hazard})
    assert (states.likeliest[-1], flagged) == (likeliest, [])


def test_the_state_of_bocd_grows_as_the_stream():
    def size(tasks):
        state = jax.eval_shape(detector("bocd", BOCD, tasks).init, jnp.zeros(2))
        return sum(leaf.size for leaf in jax.tree.leaves(state))

    assert size(10_000) <= 10 * size(1000)


@pytest.mark.parametrize(
    "name, numbers, flagged",
    [
        ("none", {}, []),
        ("oracle", {}, [3, 4]),
        ("window", {"size": 3.0}, [4, 7]),
        ("window", {"size": 1.0}, [2, 3, 4, 5, 6, 7]),
        ("loss", {"threshold": 2.0}, [5]),
    ],
)
def test_the_simple_detectors_never_flag_the_first_task(name, numbers, flagged):
    changed, losses = np.array([1, 0, 1, 1, 0, 0, 0], bool), np.array([9.0, 1, 2, 0, 3, 1, 1])
    assert watch(name, numbers, changed, losses)[1] == flagged
