"""No command replaces a file that bayesmeta did not write, or loses a result that it has found."""

import io
import json
import os
import shutil
import tempfile
from operator import attrgetter
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import bayesmeta as bm
from bayesmeta import cli
from bayesmeta.checking.sweeps import running
from bayesmeta.core.sampling import Sampling
from bayesmeta.kinds.kind import kind_of
from bayesmeta.report.outputs import is_ours
from bayesmeta.theory.catalogue import CASES
from tests.release import SAVED

CLAIM = "import bayesmeta as bm\nbm.claim('mine', kind='supervised')(lambda q: q.mi_task <= {})"
VERIFY = "verify", "--claims", "mine.py", "--claim", "mine", "--examples", "10", "--out", "out"
SEARCH = "search", "mine", "--claims", "mine.py", "--examples", "10", "--out"
SWEEP = "sweep", CASES / "two-coins.toml", "--over", "m=1,2", "--out", "out"
RUN = "run", CASES / "moving-gaussian.toml", "--out", "out"


@pytest.fixture
def run(command):
    """Runs a command beside a file with one false claim, and gives its status and streams."""
    Path("mine.py").write_text(CLAIM.format(0.1))
    return lambda *words: attrgetter("returncode", "stdout", "stderr")(command(*words))


@pytest.fixture
def no_work(monkeypatch):
    for module, name in (cli, "verify_claims"), (running, "run_sweep"), (cli.experiments, "run"):
        monkeypatch.setattr(module, name, lambda *_, **__: pytest.fail("the work began"))


@pytest.mark.parametrize(
    ("words", "name"),
    [
        *((VERIFY, name) for name in ("index.html", "summary.md", "verify.json")),
        *((VERIFY, name) for name in ("counterexamples/mine.toml", "counterexamples")),
        *((SWEEP, name) for name in ("sweep.json", "sweep.csv", "sweep.pdf", "points")),
        *((RUN, name) for name in ("results.json", "tracking.png", "over-time.csv")),
        ((*SEARCH, "out/notes.toml"), "notes.toml"),
    ],
)
def test_my_own_file_is_refused_before_the_work(run, no_work, words, name):
    (mine := Path("out", name)).parent.mkdir(parents=True)
    mine.write_text("My notes on bayesmeta 0.1.0")
    status, out, err = run(*words)
    assert (status, out, mine.read_text()) == (2, "", "My notes on bayesmeta 0.1.0")
    assert err.startswith(f"bayesmeta: {mine}: ")


def test_search_and_save_leave_code_links_and_pipes(run, no_work, example):
    shutil.copyfile(SAVED / "counterexample.toml", "ours.toml")
    os.symlink("ours.toml", "link.toml")
    os.symlink("nowhere.toml", "dangling.toml")
    os.mkfifo("pipe.toml")
    causes = {
        "mine.py": "not write",
        "link.toml": "link",
        "dangling.toml": "link",
        "pipe.toml": "pipe",
    }
    for name, cause in causes.items():
        status, _, err = run(*SEARCH, name)
        assert status == 2 and cause in err.partition("replaced")[2]
        with pytest.raises(bm.InputError, match=f"replaced.*{cause}"):
            example.save(name)
    assert Path("mine.py").read_text() == CLAIM.format(0.1) and Path("pipe.toml").is_fifo()
    for name in "ours.toml", "saved", "saved":
        example.save(name)
        assert bm.load(name) == example


def test_a_problem_is_saved_over_an_empty_file_or_a_problem_and_over_no_other_toml(
    example, example_path, tmp_path
):
    with tempfile.NamedTemporaryFile(dir=tmp_path) as file:
        example.save(file.name)
        assert bm.load(file.name) == example and os.stat(file.name).st_mode & 0o777 == 0o600
    changed, by_hand = example.replace({"m": 9}), example_path.read_text()
    for name, text in ("mine.txt", by_hand), ("mine.toml", by_hand), ("slip.toml", "n = 1/2"):
        (tmp_path / name).write_text(text)
        changed.save(tmp_path / name)
        assert bm.load(tmp_path / name) == changed
    for name, text in ("pyproject.toml", "[project]"), ("a.py", "kind = 'rl'"), ("a.md", "# Mine"):
        (tmp_path / name).write_text(text)
        with pytest.raises(bm.InputError, match="will not be replaced"):
            changed.save(tmp_path / name)
        assert (tmp_path / name).read_text() == text


def test_search_saves_in_a_folder_and_over_an_earlier_counterexample(run):
    Path("found").mkdir()
    Path("found/counterexample-mine.toml").write_text("mine")
    shutil.copyfile(SAVED / "counterexample.toml", "old.toml")
    for out, path in ("found", "found/counterexample-mine-2.toml"), ("old.toml", "old.toml"):
        status, document, _ = run(*SEARCH, out, "--json")
        assert (status, json.loads(document)["counterexample"]) == (1, path)
        assert "violates 'mine'" in Path(path).read_text()
    assert Path("found/counterexample-mine.toml").read_text() == "mine"


def test_a_counterexample_that_cannot_be_saved_is_printed(run, monkeypatch):
    def full_disk(self, target):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "replace", full_disk)
    status, document, err = run(*SEARCH, "ce.toml", "--json")
    assert (status, json.loads(document)["counterexample"]) == (1, None) and "No space" in err
    Path("ce.toml").write_text(err.partition("\n")[2])
    assert bm.quantities(bm.load("ce.toml"))["mi_task"].low > 0.1


def test_a_repaired_claim_loses_its_counterexample_and_no_other_does(run):
    assert run(*VERIFY)[0] == 1
    shutil.copyfile("out/counterexamples/mine.toml", "out/counterexamples/other.toml")
    Path("mine.py").write_text(CLAIM.format(100))
    assert run(*VERIFY)[0] == 0
    assert os.listdir("out/counterexamples") == ["other.toml"]


def test_a_sweep_replaces_its_own_files(run):
    assert run(*SWEEP)[0] == 0
    assert len(files := list(Path("out").glob("sweep.*"))) == 5 and all(map(is_ours, files))


@pytest.mark.parametrize("format", ["pdf", "svg", "png"])
def test_the_first_releases_unsigned_figures_are_ours_and_my_own_are_not(tmp_path, format):
    def figure(**options):
        Figure((1, 1)).savefig(buffer := io.BytesIO(), format=format, **options)
        (path := tmp_path / f"sweep.{format}").write_bytes(buffer.getvalue())
        return path

    then = {
        "dpi": 200,
        "metadata": {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format),
    }
    assert not is_ours(figure(**then))
    shutil.copyfile(SAVED / "sweep.json", tmp_path / "sweep.json")
    assert is_ours(figure(**then)) and is_ours(tmp_path / "sweep.json") and not is_ours(figure())


def test_a_kind_names_its_charts_beforehand():
    problem = bm.load(CASES / "moving-gaussian.toml").replace({"tasks": 20, "runs": 4})
    kind = kind_of(problem)
    assert [c.name for c in kind.run(problem, Sampling()).charts] == list(kind.chart_names(problem))


@pytest.mark.parametrize("out", ["new/", "new/deeper/", "new/."])
def test_search_makes_a_folder_of_a_path_that_is_written_as_one(run, out):
    assert run(*SEARCH, out)[0] == 1
    assert bm.load(Path(out, "counterexample-mine.toml")).kind == "supervised"


def test_search_does_not_take_a_file_for_the_folder_of_that_name(run, no_work):
    Path("empty").touch()
    status, _, err = run(*SEARCH, "empty/")
    assert status == 2 and "cannot be used as a folder" in err


@pytest.mark.parametrize(
    "moving",
    [
        "os.chdir(AWAY)",
        "bm.claim('b', kind='supervised', assumes={'a': lambda p: not os.chdir(AWAY)})"
        "(lambda q: q.n >= 1)",
    ],
)
def test_code_that_changes_the_working_folder_moves_no_path(run, tmp_path, moving):
    (away := tmp_path / "away").mkdir()
    true = "bm.claim('a', kind='supervised')(lambda q: q.n >= 1)"
    Path("moves.py").write_text(
        f"import os, bayesmeta as bm\nAWAY = {str(away)!r}\n{true}\n{moving}"
    )
    both = "--claims", "moves.py", "--claims", "mine.py", "--claim", "?"
    assert run("verify", *both, "--examples", "2", "--out", "report")[0] == 0
    assert run(*SWEEP, *both)[0] == 0
    assert (tmp_path / "report/index.html").is_file() and (tmp_path / "out/sweep.json").is_file()
    assert len(list(tmp_path.glob("out/points/*"))) == 2 and not list(away.iterdir())


def test_a_counterexample_that_random_problems_miss_is_kept_while_it_violates(run, example):
    claim = "import bayesmeta as bm\nbm.claim('mine', kind='supervised')(lambda q: q.m <= {})"
    (path := Path("out/counterexamples/mine.toml")).parent.mkdir(parents=True)
    example.replace({"n": 1, "m": 41}).save(path)
    path.write_text(f"# bayesmeta 0.1.0: violates 'mine'\n{path.read_text()}")
    Path("mine.py").write_text(claim.format(40))
    status, document, _ = run(*VERIFY, "--json")
    assert (status, json.loads(document)["claims"][0]["verdict"]) == (1, "refuted")
    assert bm.load(path).m == 41
    Path("mine.py").write_text(claim.format(41))
    assert run(*VERIFY)[0] == 0 and not path.exists()


def test_a_skip_in_a_claims_file_is_no_verdict(run):
    Path("mine.py").write_text("class Skipped(BaseException): ...\nraise Skipped('no torch')")
    status, _, err = run(*VERIFY)
    assert status == 2 and "line 2: Skipped: no torch" in err
