"""Planted false claims: a tight bound with its right side times 0.9 must be refuted."""

import pytest

import bayesmeta as bm
from bayesmeta.checking.verification import verify_claims
from validation.mutation import scaled

TIGHT = ("ood.thm1.repaired", "ood.thm2.repaired", "ood.thm3.sharp", "lit.catoni", "lit.aminian")


@pytest.fixture(scope="module")
def results():
    mutants = {id: scaled(bm.claims(id)[id], 0.9) for id in TIGHT}
    return verify_claims(mutants, examples=50, search=True, stored=False)


@pytest.mark.parametrize("id", TIGHT)
def test_a_smaller_constant_is_refuted_without_the_stored_problems(results, id):
    assert results[id].verdict == "refuted" and results[id].check.certified
