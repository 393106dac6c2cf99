"""What the first release gave its users, they keep: its files, values, names, flags and JSON keys.

The files in `data/format-1` are as it saved them, and `data/release-1` is what it gave for them
(see `release.py`). Neither is ever rewritten. A later release may add to these, and change none.
"""

import json

import pytest

import bayesmeta as bm
from tests import release
from tests.common import DATA
from tests.release import CASES, FOLDERS, SAVED

SURFACE, VALUES, STREAM = (
    json.loads((DATA / "release-1" / f"{name}.json").read_text())
    for name in ("surface", "values", "stream")
)
BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def as_before(value):
    return pytest.approx(float(value), abs=1e-12, rel=1e-12)


def assert_includes(now, then, path=""):
    """Today's tables may have more keys than they had."""
    if not isinstance(then, dict):
        assert now == then, path
        return
    assert set(then) <= set(now), path
    for key in then:
        assert_includes(now[key], then[key], f"{path}.{key}")


def assert_takes_the_same_calls(now, then):
    """Each parameter keeps its name, default and position, and a new one may be left out."""
    positional = [parameter for parameter in then if parameter[1] in BY_POSITION]
    assert now[: len(positional)] == positional
    assert [parameter for parameter in then if parameter not in now] == []
    added = [parameter for parameter in now if parameter not in then]
    assert all(default is not None or way.startswith("VAR") for _, way, default in added)


def test_the_record_is_of_the_first_release_and_of_every_saved_file():
    assert SURFACE["version"] == "0.1.0"
    assert {f"format-1/{path.name}" for path in SAVED.glob("*.toml")} <= set(VALUES)


@pytest.mark.parametrize("name", VALUES)
def test_a_problem_has_the_keys_values_and_verdicts_that_it_had(name):
    folder, file = name.split("/")
    problem, then = bm.load(FOLDERS[folder] / file), VALUES[name]
    for key, value in then.get("keys", {}).items():
        assert_includes(release.as_text(getattr(problem, key)), value, key)
    for quantity, figure in bm.quantities(problem, list(then["quantities"])).items():
        assert figure.confidence is None
        assert figure.value == as_before(then["quantities"][quantity]), quantity
    verdicts = {id: verdict for verdict, ids in then["verdicts"].items() for id in ids.split()}
    assert {id: check.verdict for id, check in bm.check(problem, verdicts).items()} == verdicts


def test_a_saved_sweep_holds_its_problem_and_is_computed_again_to_the_same_values():
    saved = json.loads((SAVED / "sweep.json").read_text())
    problem = bm.load(saved["problem"])
    assert problem == bm.load(CASES / saved["file"])
    now = bm.sweep(problem, {"base.beta": [1, "inf"]}, claims="ood.thm1")
    for index, row in enumerate(saved["rows"]):
        point, [check] = now.isel({"base.beta": index, "claim": 0}), row["claims"]
        assert point["verdict"] == check["verdict"]
        for name, figure in (row["quantities"] | {s: check[s] for s in ("lhs", "rhs")}).items():
            assert float(point[name]) == as_before(figure["value"]), name


@pytest.mark.parametrize("name", SURFACE["names"])
def test_a_public_name_is_used_as_it_was(name):
    assert name in bm.__all__
    now, then = release.describe_name(name), SURFACE["names"][name]
    if "parameters" in then:
        assert_takes_the_same_calls(now["parameters"], then["parameters"])
        return
    assert now["bases"] == then["bases"]
    assert now["fields"][: len(then["fields"])] == then["fields"]
    assert set(then["members"]) <= set(now["members"])
    for member, parameters in then["members"].items():
        if parameters is not None:
            assert_takes_the_same_calls(now["members"][member], parameters)


def test_every_command_keeps_its_arguments_and_flags():
    now = release.describe_commands()
    assert_includes(now, SURFACE["commands"])
    for command, then in SURFACE["commands"].items():
        assert [name for name, one in now[command].items() if one["required"]] == [
            name for name, one in then.items() if one["required"]
        ]


def test_every_claim_keeps_its_id_and_its_expected_verdict():
    assert_includes({id: claim.expected for id, claim in bm.claims().items()}, SURFACE["claims"])


@pytest.mark.parametrize("name", SURFACE["documents"])
def test_a_document_keeps_its_keys(name):
    document = release.run_for_document(release.COMMANDS[name])
    assert document["format"] == 1
    assert set(SURFACE["documents"][name]) <= release.key_paths(document)
    if name == "run":  # the saved stream has no exact value, but its seed fixes its draws
        for result, value in STREAM.items():
            assert float(document["results"][result]["value"]) == as_before(value), result
