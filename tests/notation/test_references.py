"""Standard bounds and common mistakes, against both sides as an outside brute force found them."""

import json
import re
import runpy
from functools import cache
from types import SimpleNamespace

import pytest

import bayesmeta as bm
from bayesmeta import notation
from tests.common import DATA
from tests.notation import brute_force

FOLDER = DATA / "notation"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
FILES = "bounds.py", "mistakes.py"


@cache
def claims():
    names = [x for file in FILES for x in runpy.run_path(str(FOLDER / file)).values()]
    return {claim.id: claim for claim in names if isinstance(claim, bm.Claim)}


def test_every_claim_has_its_expected_sides():
    assert {id for sides in EXPECTED.values() for id in sides} == claims().keys()
    assert sum(id.startswith("ref.") for id in claims()) == 34


@pytest.mark.parametrize("file", EXPECTED)
def test_both_sides_and_the_verdict(file):
    checks = bm.check(bm.load(FOLDER / file), [claims()[id] for id in EXPECTED[file]])
    for id, sides in EXPECTED[file].items():
        found = checks[id]
        assert [found.lhs.value, found.rhs.value] == pytest.approx(
            list(map(float, sides)), abs=1e-7
        ), id
        assert found.verdict == ("holds" if id.startswith("ref.") else "violated"), id
        assert found.certified or found.verdict == "holds", id


@pytest.mark.parametrize("file", ["ordered.toml", "two-level.toml"])
def test_our_own_brute_force_finds_the_same_sides(file):
    """It runs the same functions, with its own operators in the place of the imported ones."""
    source = re.sub(
        r"(import bayesmeta|from bayes.* import \([^)]*\)).*", "", (FOLDER / FILES[0]).read_text()
    )
    functions, code = {}, compile(source, FILES[0], "exec")

    def record(id, **options):
        return lambda function: functions.update({id: function})

    names = {name: getattr(notation, name) for name in notation.__all__}
    exec(code, scope := names | {"bm": SimpleNamespace(claim=record)})
    for id, sides in EXPECTED[file].items():
        if id != "ref.meta-cmi":  # it has a million outcomes
            world = brute_force.set_up(bm.load(FOLDER / file))
            scope |= world.operators
            found = [float(side.value) for side in functions[id](world.q).sides]
            assert found == pytest.approx(list(map(float, sides)), abs=1e-7), id
