"""Claims with parameters and steps reach every output, and a user's names stay text there."""

import json
import shutil
import subprocess

import numpy as np
import pytest

import bayesmeta as bm
from bayesmeta.checking.sweeps.charts import sweep_chart
from bayesmeta.checking.sweeps.grids import read_grid
from bayesmeta.checking.sweeps.journal import load_point, save_point
from bayesmeta.checking.sweeps.running import run_sweep
from bayesmeta.core.sampling import Sampling
from bayesmeta.notation import E, I, Pr, mean
from bayesmeta.report import documents, html, latex
from tests.common import MEMORISED_FLIP

MARKUP = r"<i>$x^$ & 50% \bad"
COIN = MEMORISED_FLIP | {"parameters": {"my_c": 0.25}}


@bm.claim(MARKUP, kind="learning", for_all={"my_c": (0, 1)})
def proof(q):
    return {
        "true": E(q.gen) <= mean(lambda a_b: I(q.W, q.S[a_b]), q.m),
        MARKUP: Pr(q.gen > 0) <= q.my_c,
    }


def test_a_card_shows_each_step_and_explains_each_symbol(tmp_path):
    results = bm.verify(proof, problems=[bm.load(COIN)])
    html.write_report(tmp_path, {MARKUP: proof}, results, [], 0, [])
    page = (tmp_path / "index.html").read_text()
    assert MARKUP not in page and "<td>&lt;i&gt;$x^$ &amp; 50% \\bad</td>" in page
    assert "0.5 ≤ 0.693147" in page and "1 &gt; 0.25 at my_c = 0.25" in page
    assert "true minus training risk" in page and 'aria-label="Pr(gen &gt; 0)"' in page


def test_the_json_of_a_claim_has_its_ranges_and_steps():
    [entry] = json.loads(documents.document(claims=[documents.claim_entry(proof)]))["claims"]
    assert entry["for_all"] == {"my_c": [0, 1]}
    assert [(step["id"], "forall" in step["statement"]) for step in entry["steps"]] == [
        ("true", False),
        (MARKUP, True),
    ]


def test_a_sweep_plots_each_step_with_its_own_sides(tmp_path):
    grid = read_grid({"parameters.my_c": [0.25, 0.5]})
    result = run_sweep(bm.load(COIN), grid, {MARKUP: proof}, Sampling())
    curves = {one.label: one.y for panel in sweep_chart(result).panels for one in panel.series}
    assert np.allclose(curves["E(gen)"], 0.5) and np.allclose(curves[f"{MARKUP}: true"], np.log(2))
    assert np.allclose(curves["Pr(gen > 0)"], 1)
    assert np.allclose(curves[f"{MARKUP}: {MARKUP}"], [0.25, 0.5])
    save_point(tmp_path / "point.json", result.points[0])
    assert load_point(tmp_path / "point.json") == result.points[0]


WITH_STEPS = {MARKUP: proof, **bm.claims("lit.pac-bayes.seeger")}


def tables(claims):
    problem = bm.load(COIN)
    return latex.latex_tables(problem, claims, bm.check(problem, claims.values()), "a command")


def test_a_table_has_each_step_and_says_which_parameters_were_checked():
    text = tables(WITH_STEPS)
    assert MARKUP not in text and f"{latex.code(MARKUP)} (violated)" in text
    assert text.count("Left and right side") == 3 and "for every delta" in text


def test_a_long_statement_is_not_in_brackets_that_forbid_a_new_line():
    text = tables(bm.claims("lit.pac-bayes.catoni"))
    assert r"\mathrm{Pr}\Bigl[" in text and r"\pi\left(w\right)" in text
    assert text.count(r"\Bigl") == text.count(r"\Bigr")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_latex_compiles_the_tables_and_every_statement(tmp_path):
    statements = [f"${claim.statement}$" for claim in bm.claims().values()]
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "a.tex").write_text(
        "\n\n".join([start, tables(WITH_STEPS), *statements, r"\end{document}"])
    )
    command = ["pdflatex", "-interaction=nonstopmode", "a.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
