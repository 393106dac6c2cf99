"""The manual's code runs and prints what it says, its links lead somewhere, and it lists what the
product has."""

import ast
import inspect
import io
import os
import re
import runpy
import shlex
import shutil
import subprocess
import tomllib
from collections import defaultdict
from contextlib import redirect_stdout
from decimal import Decimal
from functools import partial
from pathlib import Path
from unittest import mock

import pytest
import typer

import bayesmeta as bm
from bayesmeta import cli
from bayesmeta.kinds import NAMES, kind_named
from tests.common import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("reports/*.md"))]


def name_of(page):
    return str(page.relative_to(ROOT))


NUMBER = r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
TOKEN = rf"{NUMBER}|[^\W\d][\w-]*|√"
JOINING = {"and", "then", "nats"}  # words that a comment may add to what is printed

# Shell commands are run as they stand, but for three things. Some get more options, to be quick.
QUICKER = {
    "bayesmeta verify": "--claim ood.lemma7 --examples 10",
    "bayesmeta verify --claim 'ood.thm2*'": "--examples 10",
    "bayesmeta verify --claims paper.py --own --out review": "--examples 10",
    "bayesmeta sharpest my.interpolating c --claims examples/best_constants.py": (
        "--examples 10 --effort 0.02"
    ),
    "make verify": "--dry-run",
    "make test": "--dry-run",
}
# Some examples are made smaller.
SMALLER = {
    "corridor.toml": {"runs": 16, "horizon": 1, "base.steps": 1, "meta.steps": 2},
    "moving-gaussian.toml": {"runs": 8, "tasks": 20},
}
# And a command with one of these takes minutes, or needs a cluster, so only its flags are checked.
# test_comparison.py runs the image study at a small size, and test_sweeps.py starts a cluster.
NOT_RUN = ("examples/omf-small.toml", "dask ", "--scheduler")
# Where a page quotes a command in its prose, both must have these words.
QUOTED = {"bayesmeta sharpest": ("1.442695", "1/log 2")}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def examples(page, language):
    """Each block of code, with the output that a `text` block straight after it shows, or ""."""
    fenced = r"((?:(?!```).*\n)*)```\n"
    return re.findall(rf"^```{language}\n{fenced}(?:\n```text\n{fenced})?", page.read_text(), re.M)


def is_as_shown(output, shown):
    """A page shows all of an output, or its beginning and then a line of dots, or none of it."""
    if shown.endswith("…\n"):
        return output.startswith(shown.removesuffix("…\n"))
    return shown in ("", output)


def agrees(shown, printed):
    """Whether a number is the printed one to the digits that are shown, or a word is the same."""
    if not (re.fullmatch(NUMBER, shown) and re.fullmatch(NUMBER, printed)):
        return shown == printed
    if shown.lstrip("-").isdecimal():
        return Decimal(shown) == Decimal(printed)
    return Decimal(printed).quantize(Decimal(shown)) == Decimal(shown)


def is_borne_out(comment, output):
    """A comment's numbers and words are printed, in that order, up to a ", which" that explains
    them. "around 0.7" says that the printed interval holds 0.7."""
    if inside := re.match(f"around ({NUMBER})", comment):
        low, high = map(float, re.findall(NUMBER, output)[:2])
        return low <= float(inside[1]) <= high
    printed = iter(re.findall(TOKEN, output))
    shown = re.findall(TOKEN, comment.replace("−", "-").partition(", which")[0])
    return all(any(agrees(x, other) for other in printed) for x in shown if x not in JOINING)


def run_python_block(code, name, namespace):
    """Gives each call of `print` that ends in a comment: that comment, and all that it printed.
    The block's whole output also goes to standard output."""
    outputs = defaultdict(io.StringIO)

    def record(*values, **options):
        print(*values, **options, file=outputs[inspect.currentframe().f_back.f_lineno])
        print(*values, **options)

    namespace["print"] = record
    exec(compile(code, name, "exec"), namespace)
    calls = [
        node
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "print"
    ]
    return [
        (comment, outputs[call.lineno].getvalue())
        for call in calls
        if (comment := code.splitlines()[call.end_lineno - 1].partition("  # ")[2])
    ]


@pytest.mark.parametrize(
    ("comment", "output", "right"),
    [
        ("-0.137, and 0.41 nats", "-0.137188 0.407922", True),
        ("0.137", "-0.137188", False),
        ("0.408 and -0.137", "-0.137188 0.407922", False),
        ("0.407", "0.407922", False),
        ("1", "1.2", False),
        ("violated, then holds", "ood.thm1 holds 0.1\nood.thm1.repaired holds 0.2", False),
        ("holds for every delta", "holds at the values tried of delta", False),
        ("√2", "2", False),
        ("around 0.75", "0.76 0.78", False),
    ],
)
def test_a_wrong_comment_would_be_seen(comment, output, right):
    [found] = run_python_block(f"print({output!r})  # {comment}", "block", {})
    assert is_borne_out(*found) == right


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_python_blocks_print_what_their_comments_say(page, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    namespace = {"__name__": "manual"}
    assert len(examples(page, "python")) == len(blocks(page, "python"))
    for code, shown in examples(page, "python"):
        for comment, output in run_python_block(code, page.name, namespace):
            assert is_borne_out(comment, output), f"it says {comment!r}, and prints {output!r}"
        assert is_as_shown(output := capsys.readouterr().out, shown), output
    monkeypatch.setattr(bm, "assert_claim", partial(bm.assert_claim, examples=20, effort=0.02))
    for name, function in namespace.items():  # a page may show a test of the reader's own
        if name.startswith("test_"):
            function()


def check_flags(words):
    if words[0] == "bayesmeta":
        typer.main.get_command(cli.app).commands[words[1]].make_context(words[1], words[2:])
    elif words[0] == "python":
        script = (ROOT / words[1]).read_text()
        assert [word for word in words if word[:2] == "--" and f'"{word}"' not in script] == []


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A working folder with the files that the commands name."""
    monkeypatch.chdir(tmp_path)
    for name in "examples", "benchmarks":
        shutil.copytree(ROOT / name, name)
    for name in "Makefile", "pyproject.toml", "constraints.txt":
        shutil.copy(ROOT / name, name)
    for name, changes in SMALLER.items():
        bm.load(Path("examples", name)).replace(changes).save(Path("examples", name))


def run_command(words):
    """Its exit status and its output. Python runs in this process, to spare the imports."""
    if words[0] == "make":
        done = subprocess.run(words, stdout=subprocess.PIPE, text=True)
        return done.returncode, done.stdout
    with redirect_stdout(io.StringIO()) as output, mock.patch("sys.argv", words[1:]):
        if words[0] == "python":
            runpy.run_path(words[1], run_name="__main__")
            return 0, output.getvalue()
        assert words[0] == "bayesmeta", words
        return cli.app(words[1:], standalone_mode=False) or 0, output.getvalue()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=name_of)
def test_shell_blocks_run(page, clone):
    for code in blocks(page, "python"):
        if named := re.match(r"# (\w+\.py)\n", code):
            with open(named[1], "a") as file:
                file.write(code)
    for script, shown in examples(page, "sh"):
        output = "".join(map(run_line, script.replace("\\\n", " ").splitlines()))
        assert is_as_shown(output, shown), output
        for words in QUOTED.get(" ".join(script.split()[:2]), ()):
            assert words in output and words in page.read_text()


def run_line(line):
    if not (words := shlex.split(line.partition(" > ")[0], comments=True)):
        return ""
    check_flags(words)
    if any(part in line for part in NOT_RUN):
        return ""
    status, output = run_command(words + QUICKER.get(shlex.join(words), "").split())
    refutes = words[1] in ("check", "search") and bool(re.search("violated|refuted", output))
    refutes |= "--own" in words and "EXPECTED survived" in output
    assert output and status == refutes, (line, output)
    assert all(map(os.path.exists, re.findall(r"--out (\S+)", line))), line
    return output


def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall("^#+ (.*)", re.sub("(?s)```.*?```", "", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_problem_files_load_and_links_lead_somewhere(page, example_path, tmp_path):
    for text in blocks(page, "toml"):
        if text.startswith("["):  # a table that any problem may have
            text = example_path.read_text() + text
        (tmp_path / "page.toml").write_text(text)
        assert bm.load(tmp_path / "page.toml").kind == tomllib.loads(text)["kind"]
    text = page.read_text()
    links = [page.parent / link for link in re.findall(r"\]\((?!http)([^)#]+)", text)]
    files = [ROOT / name for name in re.findall(r"\b(?:examples|benchmarks)/[\w-]+\.\w+", text)]
    assert [path for path in links + files if not path.exists()] == []
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)\)", text):
        assert anchor in anchors(page.parent / file if file else page), (file, anchor)


@pytest.mark.parametrize("folder", ["docs", "reports"])
def test_the_index_lists_every_page(folder):
    index = (ROOT / folder / "README.md").read_text()
    pages = {page.name for page in (ROOT / folder).glob("*.md")} - {"README.md"}
    assert [name for name in pages if f"]({name})" not in index] == []


def test_the_api_page_has_every_public_name_and_parameter():
    page = (ROOT / "docs/api.md").read_text().replace("**sampling", "method draws confidence seed")
    for name in bm.__all__:
        public = getattr(bm, name)
        if inspect.isclass(public):
            assert name in page
        else:
            [call] = re.findall(rf"^\| `{name}\((.*?)\)` \|", page, re.M)
            listed = {*re.findall(r"\w+", call), "sampling"}
            assert set(inspect.signature(public).parameters) <= listed, name


@pytest.mark.parametrize("kind", NAMES)
def test_every_quantity_is_defined(kind):
    sections = (ROOT / "docs/quantities.md").read_text().split("\n## ")
    [section] = [text for text in sections if text.startswith(f"`{kind}`")]
    documented = set(re.findall(r"^\| `(\w+)`", section, re.M))
    if also := re.search(r"As for `supervised`: (.*?)\.\n", section, re.S):
        documented |= set(re.findall(r"`(\w+)`", also[1]))
    assert documented == set(kind_named(kind).quantities)


def test_the_readme_counts_the_claims():
    assert re.findall(r"(\d+) claims", (ROOT / "README.md").read_text()) == [str(len(bm.claims()))]


def test_the_summary_has_every_expected_verdict():
    summary = (ROOT / "reports/summary.md").read_text()
    for verdict, shown in (("refuted", "Refuted"), ("survived", "Survived|Proved")):
        line = "".join(re.findall(rf"\*\*(?:{shown}):\*\* (.*)", summary))
        expected = {id for id, claim in bm.claims().items() if claim.expected == verdict}
        assert set(re.findall(r"`(.*?)`", line)) == expected
