"""A theorist's work, from a bound on paper to a table for the appendix."""

import math
import re
import runpy

import jax.numpy as jnp
import pytest

import bayesmeta as bm
from tests.common import EXAMPLES

BOUNDS = EXAMPLES / "bounds.py"


def test_a_lost_factor_is_refuted_and_the_counterexample_is_typeset(
    command, fresh_command, tmp_path
):
    found = fresh_command("search", "my.thm2", "--claims", BOUNDS, "--out", "ce.toml", "--json")
    assert (found.returncode, found.document["verdict"], found.document["certified"]) == (
        1,
        "refuted",
        True,
    )
    problem = bm.load(tmp_path / found.document["counterexample"])
    assert (problem.n, problem.m, len(problem.tasks), len(problem.loss), problem.meta) == (
        1,
        1,
        1,
        2,
        None,
    )

    problem.replace({"base.beta": 1}).save(tmp_path / "ce.toml")
    table = command("check", "ce.toml", "--claims", BOUNDS, "--claim", "my.thm2", "--latex").stdout
    left, right = map(float, re.search(r"\$([\d.]+) > ([\d.]+)\$", table).groups())
    wrong = 1 / (1 + math.e)
    information = math.log(2) + wrong * math.log(wrong) + (1 - wrong) * math.log(1 - wrong)
    assert 0 < 0.5 - wrong - left < 1e-6 and 0 < right - math.sqrt(information) / 2 < 1e-6
    assert r"\toprule" in table and "$1/2$" in table and f"bayesmeta {bm.__version__}" in table
    assert "bayesmeta check ce.toml" in table


def test_with_the_factor_restored_it_survives_and_is_tight():
    result = bm.assert_claim(runpy.run_path(str(BOUNDS))["thm2_fixed"], effort=0.15, examples=50)
    assert result.verdict == "survived" and result.problems > 50 and 0.99 < result.max_ratio <= 1
    assert bm.check(result.tightest, "lit.xu-raginsky")["lit.xu-raginsky"].verdict == "holds"


def test_my_own_learner(tmp_path):
    story = runpy.run_path(str(BOUNDS.with_name("own_learner.py")))
    problem = story["problem"]
    figures = bm.quantities(problem)
    assert figures["gap"].value == pytest.approx(-0.14112, abs=1e-12)
    assert figures["mi_task"].value == pytest.approx(0.260940965, abs=1e-9)
    checks = bm.check(problem, "lit.*")
    assert checks["lit.xu-raginsky"].rhs.value == pytest.approx(0.208543, abs=1e-6)
    assert checks["lit.bu-zou-veeravalli"].rhs.value == pytest.approx(0.168505, abs=1e-6)
    bounds = [found.rhs.value for found in checks.values() if "gen_abs" in found.quantities]
    assert len(bounds) == 6 and bounds == sorted(bounds)
    assert (
        checks["lit.aminian"].verdict == "not-applicable"
        and "Gibbs" in checks["lit.aminian"].reason
    )
    problem.save(tmp_path / "vote.toml")
    assert bm.load(tmp_path / "vote.toml") == problem

    first = problem.replace({"base.table": lambda z, theta: jnp.eye(2)[z[0]]})
    assert bm.quantities(first)["gap"].value == pytest.approx(-2 * 0.7 * 0.3 / 3)
    with pytest.raises(bm.InputError, match=r"z = \[0, 1, 1\], theta = 0: the row sums to 1.5"):
        problem.replace({"base.table": lambda z, theta: [0.5, 1 if z.sum() == 2 else 0.5]})
