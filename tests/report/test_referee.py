"""The report on a user's own claims, and the sentences that describe a counterexample."""

import shutil
import subprocess
from pathlib import Path

import pytest

import bayesmeta as bm
from bayesmeta.checking.generation import draw
from bayesmeta.kinds.kind import kind_of
from bayesmeta.notation import ERM, E, H, I
from bayesmeta.report import html, latex, referee
from tests.common import EXAMPLES

MARKUP = r"[<i>$x^$ & 50% \bad | *σ* ≤ é 中"
# One throw of a fair die is memorised: E gen is 2/3, and the information is log 3.
DIE = {"kind": "learning", "m": 1, "data": ["1/3"] * 3, "loss": [[0, 1, 1], [1, 0, 1], [1, 1, 0]]}
DIE |= {"learner": {"prior": ["1/3"] * 3, "beta": "inf"}}


@bm.claim(MARKUP, kind="learning", assumes=ERM | {MARKUP: lambda p: True}, source=MARKUP)
def proof(q):
    information = I(q.W, q.S)
    return {"true": E(q.gen) <= information, MARKUP: information <= 0.5, "late": E(q.gen) <= 0}


@bm.claim("my.true", kind="learning")
def true(q):
    return I(q.W, q.S) <= 2 * H(q.W)


@bm.claim("my.identity", kind="learning")
def identity(q):
    return E(q.gen) == 1


def write(folder, *claims):
    chosen = {claim.id: claim for claim in (*bm.claims("lit.xu-raginsky").values(), *claims)}
    results = bm.verify(list(chosen.values()), problems=[bm.load(DIE)])
    html.require_report_folder(folder, chosen)
    html.write_report(folder, chosen, results, [], 0, [Path("paper.py")])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write(path := tmp_path_factory.mktemp("report"), proof, true, identity)
    return path


@pytest.mark.parametrize("name", [referee.TEX, referee.MARKDOWN])
def test_it_tells_the_counterexample_and_the_reach_of_own_claims_alone(folder, name):
    text = (folder / name).read_text().replace("-{}", "-")
    assert "One fair 3-sided die is thrown once." in text
    assert "among 3 hypotheses, one with the least training loss" in text
    assert "The left side is then 1.099 and the right 0.5, certified in ball arithmetic." in text
    assert "The larger side is then 1 and the smaller 0.6667" in text
    assert "ratio of left side to right was 0.5." in text and "There was no search." in text
    assert "xu-raginsky" not in text
    assert all(line.startswith("    ") for line in text.splitlines() if MARKUP in line)  # as code


def test_it_names_the_first_false_line_and_gives_the_sides_of_each(folder):
    text = (folder / referee.MARKDOWN).read_text()
    name = r"\[\<i\>\$x^\$ \& 50% \\bad \| \*σ\* ≤ é 中"
    assert f"The first false line is '{name}'." in text
    assert "| true | survived | holds: 0.666667 ≤ 1.09861 |" in text
    assert rf"| {name} | refuted | violated: 1.09861 \> 0.5 |" in text
    assert r"| late | refuted | violated: 0.666667 \> 0 |" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_document_compiles(folder, tmp_path):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", folder / referee.TEX]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stdout


def test_the_page_gives_the_reach_of_a_claim_and_of_a_line(folder):
    page = (folder / html.PAGE).read_text()
    assert "<b>Reach:</b>" in page and "<b>Reach of true:</b>" in page


@pytest.mark.filterwarnings("ignore:ood.thm1")
def test_the_page_puts_own_claims_before_the_scorecards(tmp_path):
    chosen = {**bm.claims("ood.thm1"), "my.true": true}
    results = bm.verify("ood.thm1", problems=[bm.load(EXAMPLES / "two-coins.toml")])
    results |= bm.verify(true, problems=[bm.load(DIE)])
    html.write_report(tmp_path, chosen, results, [], 0, [])
    page = (tmp_path / html.PAGE).read_text()
    assert page.index("<h2>Your claims</h2>") < page.index('<table class="scorecard')


@pytest.mark.parametrize("name", [referee.TEX, referee.MARKDOWN])
def test_only_a_report_of_ours_is_replaced(folder, tmp_path, name):
    shutil.copy(folder / name, tmp_path)
    html.require_report_folder(tmp_path, ["my.true"])
    (tmp_path / name).write_text("% My review\n")
    html.require_report_folder(tmp_path, ["lit.xu-raginsky"])  # which writes no such file
    with pytest.raises(bm.InputError, match=name):
        html.require_report_folder(tmp_path, ["my.true"])


def test_a_run_without_own_claims_removes_our_report_alone(folder, tmp_path):
    shutil.copy(folder / referee.TEX, tmp_path)
    (tmp_path / referee.MARKDOWN).write_text("My review\n")
    write(tmp_path)
    assert [path.name for path in tmp_path.glob("referee.*")] == [referee.MARKDOWN]


def test_a_long_key_is_left_out_of_a_table():
    problem = bm.load(DIE)
    check = bm.check(problem, identity)["my.identity"]
    table = latex.table(problem, identity, check, None, most_numbers=3)
    assert "9 numbers, too many" in table and "[$1/3$, $1/3$, $1/3$]" in table


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (
            {"data": [0.5, 0.25, 0.25], "m": 4},
            "0.5, 0.25 and 0.25, is thrown 4 times",
        ),
        ({"target": [1, 0, 0]}, "a test sample the sides come up with probabilities 1, 0 and 0"),
        ({"learner.beta": 0}, "ignores the data"),
        ({"learner.beta": 2.5}, "Gibbs learner on the training loss, with β = 2.5"),
        ({"learner.prior": [0.5, 0.5, 0]}, "Of those that the prior allows"),
        ({"learner": {"table": [[1, 0, 0]] * 3}}, "ignores the data"),
        ({"learner": {"table": [[1, 0, 0], [0, 1, 0], [0, 1, 0]]}}, "deterministically"),
        ({"loss": [[0, 0, 1], [1, 0, 1], [1, 1, 0]]}, "The loss is 0 or 1."),
    ],
)
def test_the_sentences_follow_the_problem(changes, said):
    describe = kind_of(die := bm.load(DIE)).describe
    assert said in " ".join(describe(die.replace(changes)))
    assert said not in " ".join(describe(die))


@pytest.mark.parametrize("kind", ["learning", "supervised", "rl", "offline-rl"])
def test_random_problems_are_described_in_whole_sentences(kind):
    for problem in draw(bm.problems(kind), 15, 0):
        sentences = kind_of(problem).describe(problem)
        assert all(s[0].isupper() and s.endswith(".") and "None" not in s for s in sentences)
