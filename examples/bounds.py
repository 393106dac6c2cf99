"""Check a bound before you submit it: `pytest examples/bounds.py`, or

bayesmeta search my.thm2 --claims examples/bounds.py --out ce.toml
"""

import numpy as np

import bayesmeta as bm

NO_SHIFT = {"no shift": lambda p: p.test == p.train}


@bm.claim("my.thm2", kind="supervised", assumes=NO_SHIFT, expected="refuted")
def thm2(q):
    """A draft that lost a factor 2 under its second root."""
    environment = np.sqrt(2 * q.sigma**2 * q.mi_meta / q.n)
    return abs(q.gap) <= environment + np.sqrt(q.sigma**2 * q.mi_task_fresh / q.m)


@bm.claim("my.thm2.fixed", kind="supervised", assumes=NO_SHIFT)
def thm2_fixed(q):
    """The same, with the factor restored."""
    environment = np.sqrt(2 * q.sigma**2 * q.mi_meta / q.n)
    return abs(q.gap) <= environment + np.sqrt(2 * q.sigma**2 * q.mi_task_fresh / q.m)


def test_the_draft_is_refuted():
    bm.assert_claim(thm2, search=True)


def test_the_fixed_bound_survives_and_is_tight():
    assert bm.assert_claim(thm2_fixed, search=True).max_ratio > 0.99
