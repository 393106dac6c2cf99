"""Reference problems, whose values and verdicts were computed independently of the engine."""

import json

import pytest

import bayesmeta as bm
from bayesmeta.theory.catalogue import CASES
from tests.common import DATA
from tests.references import compute_entry

FOLDER = DATA / "cases"
REFERENCES = {
    name: (CASES / name if (CASES / name).exists() else FOLDER / folder / name, entry)
    for folder in ("supervised", "large", "rl")
    for name, entry in json.loads((FOLDER / folder / "expected.json").read_text()).items()
}


def near(value, tolerance):
    return pytest.approx(float(value), abs=tolerance, rel=tolerance)


@pytest.mark.parametrize("name", REFERENCES)
def test_values_and_verdicts(name):
    path, expected = REFERENCES[name]
    problem = bm.load(path)
    figures = bm.quantities(problem)
    for quantity, value in expected["quantities"].items():
        assert figures[quantity].value == near(value, 1e-9), quantity
    for id, found in bm.check(problem, list(expected.get("claims", []))).items():
        entry = expected["claims"][id]
        assert found.verdict == entry["verdict"], id
        if entry["lhs"] is None:
            assert (found.lhs, found.rhs) == (None, None) and found.reason
        else:
            assert (found.lhs.value, found.rhs.value) == (
                near(entry["lhs"], 1e-7),
                near(entry["rhs"], 1e-7),
            )
            assert found.certified


@pytest.mark.parametrize("name", REFERENCES)
def test_the_generator_gives_the_stored_references(name):
    path, stored = REFERENCES[name]
    entry = compute_entry(bm.load(path))
    for quantity, value in stored["quantities"].items():
        assert entry["quantities"][quantity] == near(value, 1e-10), quantity
    for id, sides in stored.get("claims", {}).items():
        numbers = {key: near(sides[key], 1e-10) for key in ("lhs", "rhs") if sides[key] is not None}
        assert entry["claims"][id] == sides | numbers, id
