"""`coin` on finite problems, against closed forms."""

import numpy as np
import pytest
from scipy.special import entr

import bayesmeta as bm
from bayesmeta.notation import E, H, I, Pr, coin, mean

KEYS = {"kind": "learning", "m": 30, "data": [0.7, 0.3, 0], "loss": [[0.2, 1, 5]]}
PROBLEM = bm.load(KEYS | {"learner": {"prior": [1], "beta": 1}})


def check(term):
    return bm.check(PROBLEM, bm.claim("mine", kind="learning")(lambda q: term(q) <= 9))["mine"]


def bit(p):
    return entr([p, 1 - p]).sum()


@pytest.mark.parametrize(
    ("term", "truth"),
    [
        (lambda q: E(coin(q.loss(q.W, q.S[0]))), 0.44),  # the loss of 5 never occurs
        (lambda q: I(coin(q.loss(q.W, q.S[0])), q.S[0]), bit(0.44) - 0.7 * bit(0.2)),
        (lambda q: Pr(coin(0.2) == coin(0.2)), 0.68),
        (lambda q: H(coin(q.empirical_risk(q.W))), bit(0.44)),
        (lambda q: mean(lambda j: H(coin(q.loss(q.W, q.S[j])), given=q.S[j]), q.m), 0.7 * bit(0.2)),
        (lambda q: E(coin(np.sqrt(1 - q.S[0]))), 0.7),
    ],
)
def test_its_law(term, truth):
    found = check(term)
    assert found.certified and found.lhs.value == pytest.approx(truth, abs=1e-12)


def test_a_bias_that_is_no_probability_is_refused():
    found = check(lambda q: E(coin(q.gen)))
    assert found.verdict == "not-applicable" and "outside [0, 1]" in found.reason


def test_a_coin_is_noise_in_a_proof():
    def processed(q):
        loss = q.loss(q.W, q.S[0])
        return I(coin(loss), q.S[0]) <= I(loss, q.S[0])

    assert bm.prove(bm.claim("mine", kind="learning")(processed)) is not None
    reverse = bm.claim("mine", kind="learning")(lambda q: H(coin(q.S[0] / 2), given=q.S[0]) <= 0)
    assert bm.prove(reverse) is None
