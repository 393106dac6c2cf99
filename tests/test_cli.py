"""The commands, as scripts rely on them."""

import csv
import html
import re
import shlex

import pytest

from bayesmeta.theory.catalogue import CASES

HOSTILE = r"""=1+1 <b>[red]$\bad{ & ../x"""
HOSTILE_CLAIMS = f'''
import bayesmeta as bm

@bm.claim({HOSTILE!r}, kind="supervised", source="<i>me", assumes={{"<u>": lambda p: True}})
def hostile(q):
    """<script>alert(1)</script>"""
    return q.mi_task <= 0.01
'''


def test_quantities(command, example, tmp_path):
    example.replace({"n": 10, "m": 4, "test": [0, 1]}).save(tmp_path / "p.toml")
    document = command("quantities", "p.toml", "--json").document
    assert (document["kind"], document["method"]) == ("supervised", "exact")
    assert document["quantities"]["kl_tasks"] == {"value": "inf", "low": "inf", "high": "inf"}
    assert "super-samples" in document["skipped"]["gap_subtask"]
    assert re.search(r"kl_tasks +inf +nats", command("quantities", "p.toml").stdout)


def test_sampled_quantities_carry_their_intervals(command, example_path):
    words = "quantities", example_path, "--method", "mcmc", "--draws", 500, "--quantity", "gap"
    document = command(*words, "--json").document
    assert (document["method"], list(document["quantities"])) == ("mcmc", ["gap"])
    assert re.search(r"99% interval(?s:.*)gap .*\[-0\.\d+, -0\.\d+\]", command(*words).stdout)


def test_check_exits_1_on_a_violation(command):
    path = CASES / "constant-learner.toml"
    done = command("check", path, "--claim", "ood.thm1", "--claim", "ood.thm2", "--json")
    first, second = done.document["claims"]
    assert (done.returncode, first["id"], first["verdict"], first["certified"]) == (
        1,
        "ood.thm1",
        "violated",
        True,
    )
    assert first["rhs"]["value"] == pytest.approx(0.370575951842)
    assert (second["verdict"], second["lhs"], second["rhs"]) == ("not-applicable", None, None)
    assert command("check", path, "--claim", "*.repaired").returncode == 0


def test_claims(command):
    entries = command("claims", "--json").document["claims"]
    assert len(entries) == 115 and {"id", "statement", "source", "expected"} <= set(entries[0])
    assert "mi_meta/n" in command("claims", "--claim", "lit.masiha").stdout


def test_verify_writes_a_report_whose_commands_repeat_its_counterexamples(
    command, fresh_command, tmp_path
):
    done = fresh_command("verify", "--claim", "ood.thm2*", "--examples", 30, "--json")
    entries = {entry["id"]: entry for entry in done.document["claims"]}
    assert done.returncode == 0 and len(entries) == 6
    assert entries["ood.thm2.repaired"]["counterexample"] is None
    page = (tmp_path / "reports/latest/index.html").read_text()
    assert not re.search(r"""(src|href)=["'](?!data:|#)""", page)  # it works offline
    assert set(re.findall(r'href="#([^"]+)', page)) <= set(re.findall(r'id="([^"]+)', page))
    commands = re.findall(r"<pre>bayesmeta (check .*)</pre>", page)
    assert len(commands) == 5 and entries["ood.thm2"]["counterexample"] in commands[0]
    assert command(*shlex.split(commands[0])).returncode == 1
    assert "| Theorem 2 | refuted |" in (tmp_path / "reports/latest/summary.md").read_text()


def test_a_users_text_stays_text(command, example_path, tmp_path):
    (tmp_path / "mine.py").write_text(HOSTILE_CLAIMS)
    mine = "--claims", "mine.py", "--claim", HOSTILE
    done = command("verify", *mine, "--examples", 10, "--out", "out")
    assert done.returncode == 1 and HOSTILE in done.stdout  # refuted, but expected to survive
    page = (tmp_path / "out/index.html").read_text()
    assert not re.search(r"<script|<b>\[|<i>me|<u>", page) and HOSTILE in html.unescape(page)
    [repeat] = re.findall(r"<pre>bayesmeta (check .*)</pre>", page)
    words = shlex.split(html.unescape(repeat))
    assert (tmp_path / words[1]).parent == tmp_path / "out/counterexamples"
    table = command(*words, "--latex")
    assert table.returncode == 1 and r"\bad" not in table.stdout and "<b>" not in table.stdout

    assert command("sweep", example_path, "--over", "m=1,2", *mine, "--out", "fig").returncode == 0
    with (tmp_path / "fig/sweep.csv").open() as file:
        assert f"'{HOSTILE}.rhs" in next(csv.reader(file))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["quantities", "missing.toml"], "missing.toml: cannot be read: No such file"),
        (["quantities", "."], "Is a directory"),
        (["quantities", "big.toml"], "big.toml: mi_joint: the problem is too large"),
        (["check", "big.toml"], "--method mcmc"),
        (["check", "big.toml", "--claim", "ood.thm9"], "no claim matches 'ood.thm9'"),
        (["check", "big.toml", "--claims", "none.py"], "none.py: cannot be read"),
        (["run", "big.toml"], "is no experiment"),
        (["search", "ood.*"], "search takes one claim"),
        (["verify", "--out", "big.toml"], "big.toml: cannot be used as a folder"),
        (["sweep", "big.toml", "--over", "n=1", "--jobs", "0"], "--jobs"),
    ],
)
def test_bad_input_exits_2_with_one_message(command, example, tmp_path, arguments, message):
    example.replace({"n": 1000, "m": 100}).save(tmp_path / "big.toml")
    done = command(*arguments, "--json")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


@pytest.mark.parametrize(
    ("arguments", "missing"), [(["check"], "file"), (["sweep", "any.toml"], "--over")]
)
def test_a_missing_argument_is_named(command, arguments, missing):
    """Typer 0.16 mishandles this, which is why the floor is higher."""
    done = command(*arguments)
    assert done.returncode == 2 and re.search(f"missing .*{missing}", done.stderr.lower())
