"""Results show themselves at the prompt and in a notebook, and are otherwise what they were."""

import ast
import copy
import json
import math
import pickle
import re
from dataclasses import replace
from fractions import Fraction
from html.parser import HTMLParser

import jax
import pytest

import bayesmeta as bm
from bayesmeta.checking.trials import Trial
from bayesmeta.notation import E, H, I
from bayesmeta.report import formulas, html, latex, scatter, wording
from tests.common import EXAMPLES, MEMORISED_FLIP

NOTEBOOK = EXAMPLES / "tour.ipynb"
MARKUP = r"""<u id="a">$x^$ & 'b' \bad"""


class Page(HTMLParser):
    """What a browser makes of some HTML."""

    def __init__(self, source):
        super().__init__()
        self.text, self.elements = "", []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += f" {data}"

    def values(self, tag, attribute):
        return [found.get(attribute) for name, found in self.elements if name == tag]


@pytest.fixture(scope="module")
def coin():
    return bm.load(MEMORISED_FLIP)


@bm.claim("half", kind="learning")
def half(q):
    return E(q.gen) <= I(q.W, q.S) / 2


def test_each_result_shows_its_statement_and_its_numbers(coin):
    checks, results = bm.check(coin, half), bm.verify(half, problems=[coin])
    sides = f"0.5 > {math.log(2) / 2:.6f}"
    for shown in half, checks["half"], results["half"], results["half"].check:
        page = Page(shown._repr_html_())
        assert "E(gen) ≤ I(W; S)/2" in repr(shown) and str(shown) == repr(shown)
        assert page.values("img", "alt") == ["E(gen) ≤ I(W; S)/2"]
        assert shown is half or (sides in repr(shown) and sides in page.text)
    assert "data = [0.5, 0.5]" in repr(results["half"])
    assert re.search(r"half +violated +0.5 +0.346574 +certified", repr(checks))
    assert re.search(rf"half +refuted .* {sides}", repr(results))
    figures = bm.quantities(coin)
    for text in repr(figures), Page(figures._repr_html_()).text:
        assert re.search(r"mi_task\s+0.693147181\s+nats\s+I\(W; S\)", text)


def test_the_best_constant_is_shown(coin):
    open_ended = bm.claim("c", kind="learning", for_all={"c": (0, 9)})(lambda q: q.mi_task <= q.c)
    found = bm.sharpest(open_ended, "c", problems=[coin], effort=0.01)
    for text in repr(found), Page(found._repr_html_()).text:
        assert "refuted at c = 0.69314" in text and "the best constant is log 2" in text


def test_a_users_text_stays_text(coin, tmp_path):
    @bm.claim(MARKUP, kind="learning", source=MARKUP, assumes={MARKUP: lambda p: True})
    def marked(q):
        return {MARKUP: I(q.W, q.S[0]) <= H(q.W)}

    coin.save(path := tmp_path / f"{MARKUP}.toml")
    many = [marked, "lit.cmi", "lit.cmi.f*", "lit.cmi.e*"]
    results = bm.verify(marked, problems=[coin])
    shown = [marked, bm.load(path), bm.prove(marked), results, results[MARKUP].steps[MARKUP]]
    for result in [*shown, bm.check(coin, marked), bm.check(coin, many)]:
        page = Page(result._repr_html_())
        assert MARKUP in page.text and "u" not in dict(page.elements)
        assert "mathjax_ignore" in page.elements[0][1]["class"]


def test_a_problem_prints_as_its_file_and_lists_its_keys(example, tmp_path):
    (tmp_path / "shown.toml").write_text(repr(example))
    assert bm.load(tmp_path / "shown.toml") == example
    assert {"n", "tasks", "base", "replace"} <= set(dir(example))
    assert {"prior", "beta"} <= set(dir(example.base))
    large = bm.load(MEMORISED_FLIP | {"m": 9, "learner": {"table": lambda z: [z[0], 1 - z[0]]}})
    assert len(repr(large)) < 3000 and "cut short" in repr(large)


def test_a_figure_takes_a_format():
    figure = bm.Figure(2 / 3, 0.666666, 0.666667)
    assert f"{figure:.3f} {figure:>6.0%}" == "0.667    67%" and f"{figure}" == repr(figure)


def test_results_are_still_dicts_that_compare_copy_and_pickle(coin):
    figures, checks = bm.quantities(coin), bm.check(coin, half)
    for results in figures, checks, bm.verify(half, problems=[coin]):
        assert isinstance(results, dict) and results == dict(results) == type(results)(results)
        for again in pickle.loads(pickle.dumps(results)), copy.deepcopy(results):
            assert again == results and repr(again) == repr(results)
    assert json.loads(json.dumps(figures, default=float))["gap"] == pytest.approx(-0.5)
    assert jax.tree.map(float, figures) == {name: x.value for name, x in figures.items()}
    assert checks["half"] == bm.check(coin, replace(half, id="other"))["other"]
    figures["mine"] = 3
    assert repr(figures) == repr(dict(figures)) and figures._repr_html_() is None
    assert repr(bm.Check("holds")) == "check: holds\n  in floats"


def test_what_the_first_release_pickled_is_still_shown():
    def as_then(result, *added):
        for name in added:
            del vars(result)[name]
        return result

    check = as_then(bm.Check("holds"), "parameters", "steps", "_subject")
    result = bm.Verification("survived", "survived", 1, None, None, None, check, None, [])
    loaded = pickle.loads(pickle.dumps(as_then(result, "steps", "reach", "_subject")))
    assert "survived" in repr(loaded) and loaded.check == bm.Check("holds")


def test_a_formula_that_cannot_be_typeset_is_shown_as_text():
    assert formulas.image(r"\sqrt{" * 500 + "x" + "}" * 500, "a < b") == "<code>a &lt; b</code>"


def test_the_report_indexes_each_claim_under_its_verdict_and_defines_each_glyph(coin, tmp_path):
    claims = {"half": half, **bm.claims("lit.cmi"), **bm.claims("lit.han")}
    html.write_report(tmp_path, claims, bm.verify(claims.values(), problems=[coin]), [], 0, [])
    source = (tmp_path / "index.html").read_text()
    index = re.findall(r'<h3 id="index-(\w+)">(.*?)</ul>', source, re.S)
    assert {verdict: Page(part).values("a", "href") for verdict, part in index} == {
        "refuted": ["#claim-half"],
        "survived": ["#claim-lit.cmi"],
        "proved": ["#claim-lit.han"],
    }
    page = Page(source)
    ids = {f"#{found.get('id')}" for _, found in page.elements}
    assert {*page.values("a", "href"), *page.values("use", "href")} <= ids
    assert len(source) < 80_000


@pytest.mark.parametrize("top", [1e-200, 1, 1e4, 1e300])
def test_a_plot_has_violations_above_the_diagonal(coin, top):
    def trial(verdict, left, right):
        return Trial(coin, bm.Check(verdict, *(bm.Figure(x, x, x) for x in (left, right))))

    trials = [trial("holds", 0, top), trial("violated", top, 0), trial("holds", 0, math.inf)]
    plot = scatter.scatter(trials)
    places = {c.verdict: tuple(map(int, re.findall(r"\d+", c.marks)[:2])) for c in plot.clouds}
    # 4% of the 320 by 230 pixels is margin, and y runs downwards.
    assert places == {"holds": (307, 221), "violated": (13, 9)}
    assert plot.ticks[0] == ("0", 13, 221) and 2 <= len(plot.ticks) <= 7


def test_the_notebook_runs_and_each_cell_shows_a_result():
    namespace, shown = {}, []
    for cell in json.loads(NOTEBOOK.read_text())["cells"]:
        if cell["cell_type"] == "code":
            *statements, last = ast.parse("".join(cell["source"])).body
            exec(compile(ast.Module(statements, []), NOTEBOOK.name, "exec"), namespace)
            result = eval(compile(ast.Expression(last.value), NOTEBOOK.name, "eval"), namespace)
            shown.append(Page(result._repr_html_()).text)
    verdicts = [
        found[0] for text in shown if (found := re.search("refuted|holds|violated|proved", text))
    ]
    assert verdicts == ["refuted", "holds", "holds", "violated", "proved"]
    assert "the line 'independence' is violated" in shown[-2].lower()


def test_an_interval_is_rounded_outwards_and_shows_its_width():
    figure = bm.Figure(1000.1704, 1000.1628, 1000.1831, confidence=0.99)
    assert wording.amount(figure) == "1000.17 [1000.16, 1000.19]"
    assert latex._figure(bm.Figure(0.5, 0.4999999, 0.6000001, 0.99)) == "[0.499999, 0.600001]"
    assert latex._figure(bm.Figure(2e6, 1e6, math.inf, 0.99)) == r"[1 \times 10^{6}, \infty]"
    assert f"{figure:.3f}" == "1000.170 [1000.162, 1000.184]"
    assert f"{bm.Figure(0.5, 0.25, float('inf'), confidence=0.99):.1f}" == "0.5 [0.2, inf]"


def test_sides_are_not_shown_to_say_what_the_verdict_does_not(example_path):
    def shown(statement, **sampling):
        mine = bm.claim("mine", kind="supervised")(statement)
        return bm.check(bm.load(example_path), mine, **sampling)

    close = shown(lambda q: q.m <= 3 - Fraction(1, 10**9))
    assert re.search(r"violated +3 +2.999999999", repr(close))
    assert "3 = 3" in repr(shown(lambda q: q.m == 3)["mine"])
    assert "larger side of the identity is first" in repr(shown(lambda q: q.m == 4))
    undecided = shown(lambda q: q.empirical <= q.population, method="mcmc", draws=16)["mine"]
    assert undecided.verdict == "inconclusive" and "] against " in repr(undecided)


def test_a_line_that_is_refuted_elsewhere_is_not_shown_to_hold():
    two = bm.claim("two", kind="learning")(lambda q: {"a": q.m <= 0, "b": q.m <= 1})
    shown = repr(bm.verify(two, examples=20)["two"])
    assert "refuted; on the problem below, 1 ≤ 1" in shown
