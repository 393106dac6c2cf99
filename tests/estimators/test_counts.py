"""Limits from counts hold a known information, where plug-in estimates are at their worst."""

import numpy as np
import pytest
from scipy.special import entr

from bayesmeta.estimators.counts import Entropy, entropy_sum

RUNS = 512
LAWS = {
    "independent, with many values": np.full((8, 8), 1 / 64),
    "nearly equal": np.eye(4) + 0.5 / RUNS,
    "nearly constant": np.diag([1, 3 / RUNS]),
    "weak": np.array([[0.28, 0.22], [0.22, 0.28]]),
}


@pytest.mark.parametrize("name", LAWS)
def test_coverage_when_a_run_repeats_its_samples(name):
    """Five copies of one draw are the most dependent that the samples of a run can be."""
    law, rng = LAWS[name] / LAWS[name].sum(), np.random.default_rng(0)
    truth, size = entr(law.sum(0)).sum() + entr(law.sum(1)).sum() - entr(law).sum(), len(law)
    found = []
    for pairs in rng.choice(law.size, (200, RUNS), p=law.ravel()):
        parts = [(0.2, pairs // size, size), (0.2, pairs % size, size), (-0.2, pairs, law.size)]
        found.append(entropy_sum([Entropy(*part) for part in parts * 5], RUNS, 0.025)[1:])
    low, high = np.transpose(found)
    assert (low > truth).mean() <= 0.025 and (high < truth).mean() <= 0.025
    assert np.median(high - low) < 0.5
