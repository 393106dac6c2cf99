"""The manual's code runs, its links lead somewhere, and it lists what the product has."""

import re
from pathlib import Path

import pytest

import bayesmeta as bm
from bayesmeta.kinds import NAMES, kind_named

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    namespace = {"__name__": "manual"}
    for code in blocks(page, "python"):
        compiled = compile(code, page.name, "exec")
        if not code.startswith("# slow"):
            exec(compiled, namespace)
    for text in blocks(page, "toml"):
        if kind := re.match(r'kind = "(.*?)"', text):
            (tmp_path / "page.toml").write_text(text)
            assert bm.load(tmp_path / "page.toml").kind == kind[1]
    text = page.read_text()
    links = [page.parent / link for link in re.findall(r"\]\((?!http)([^)#]+)", text)]
    files = [ROOT / name for name in re.findall(r"\b(?:examples|benchmarks)/[\w-]+\.\w+", text)]
    assert [path for path in links + files if not path.exists()] == []


@pytest.mark.parametrize("kind", NAMES)
def test_every_quantity_is_defined(kind):
    sections = (ROOT / "docs/quantities.md").read_text().split("\n## ")
    [section] = [text for text in sections if text.startswith(f"`{kind}`")]
    documented = set(re.findall(r"^\| `(\w+)`", section, re.M))
    if also := re.search(r"As for `supervised`: (.*?)\.\n", section, re.S):
        documented |= set(re.findall(r"`(\w+)`", also[1]))
    assert documented == set(kind_named(kind).quantities)


def test_the_summary_has_every_expected_verdict():
    summary = (ROOT / "reports/summary.md").read_text()
    for verdict in ("refuted", "survived"):
        [line] = re.findall(rf"\*\*{verdict.title()}:\*\* (.*)", summary)
        expected = {id for id, claim in bm.claims().items() if claim.expected == verdict}
        assert set(re.findall(r"`(.*?)`", line)) == expected
