"""Both sides of the published bounds, against independently computed values."""

import itertools

import pytest

import bayesmeta as bm
from bayesmeta.theory.claim import essence
from tests.brute_force import BruteForce
from tests.notation.test_references import claims as references

B = {
    "kind": "supervised",
    "n": 2,
    "m": 2,
    "tasks": [[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]],
    "train": [0.25, 0.75],
    "loss": [[1, 3, 2], [1, 3, 3], [3, 1, 1]],
    "base": {"prior": [[0.5, 0.25, 0.25], [0.1, 0.3, 0.6]], "beta": 2},
    "meta": {"prior": [0.4, 0.6], "beta": 3},
}
GEN, ENV, GAP = (0.093639771, 0.244365213), (0.043548492, 0.008511587), (0.137188264, 0.2528768)
SIDES = {  # left and right, each on the two-coins example and on B
    "xu-raginsky": (GEN, (0.158211228, 0.432967510)),
    "bu-zou-veeravalli": (GEN, (0.146573146, 0.404074497)),
    "rodriguez-galvez": (GEN, (0.093639771, 0.253584201)),
    "gibbs-rate": (GEN, (2 / 3, 2)),
    "steinke-zakynthinou": (GEN, (0.221068455, 0.596726742)),
    "haghifam": (GEN, (0.115535919, 0.345589523)),
    "harutyunyan": (GEN, (0.115535919, 0.345516925)),
    "hellstrom-durisi": ((0.006412635, 0.013384675), (0.024030024, 0.044507682)),
    "catoni": ((0.024022625, 0.048084700), (0.052059354, 0.096393501)),
    "mcallester": ((0.310539383, 0.269247922), (0.742340754, 0.717874746)),
    "aminian": (GEN, GEN),
    "masiha": (ENV, (0.444901960, 0.112961472)),
    "wu": (ENV, (0.444672685, 0.112585190)),
    "jose-simeone": ((None, 0.2528768), (None, 0.532728688)),
    "jose-simeone.transfer": (GAP, (0.593498960, 0.532728688)),
    "aminian.meta": ((0.010340386, 0.008511587),) * 2,
}


@pytest.mark.parametrize("column", [0, 1])
def test_reference_values(example, column):
    checks = bm.check([example, bm.load(B)][column], "lit.*")
    assert {id for id in checks if not id.startswith("lit.meta.")} == {f"lit.{n}" for n in SIDES}
    for name, (left, right) in SIDES.items():
        found = checks[f"lit.{name}"]
        if left[column] is None:
            assert found.verdict == "not-applicable"
        else:
            expected = pytest.approx((left[column], right[column]), abs=1e-9)
            assert (found.verdict, (found.lhs.value, found.rhs.value)) == ("holds", expected), name


def test_a_gibbs_learner_written_as_a_table_has_the_same_sides():
    """The table takes the path for ordered samples, and the Gibbs learner that by counts."""
    problem = bm.load(B)
    oracle = BruteForce(problem)
    table = [[oracle.base[theta, z] for z in oracle.datasets] for theta in oracle.thetas]
    meta = [oracle.meta(zs) for zs in itertools.product(oracle.datasets, repeat=2)]
    ordered = bm.check(
        problem.replace({"base": {"table": table}, "meta": {"table": meta}}), "lit.*"
    )
    compared = [id for id, found in ordered.items() if found.verdict != "not-applicable"]
    assert len(compared) == 12
    for id, found in bm.check(problem, compared).items():
        assert ordered[id].rhs.value == pytest.approx(found.rhs.value, abs=1e-9), id


def test_the_catalogue_states_each_bound_whose_sides_have_reference_values():
    def stated(claim):
        return essence(claim), claim.kinds[0], tuple(claim.assumes)

    ours = set(map(stated, bm.claims("lit.*").values()))
    lacking = [id for id, x in references().items() if x.id[:4] == "ref." and stated(x) not in ours]
    assert lacking == ["ref.transfer-meta"]  # which `lit.jose-simeone.transfer` says in scalars
