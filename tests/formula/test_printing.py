"""A statement in the notation shows what is checked, and cannot be read another way."""

import re

import numpy as np
import pytest

import bayesmeta as bm
from bayesmeta.formula.learner_names import SPELLINGS, TASK_LEGENDS
from bayesmeta.formula.operators import LEGENDS
from bayesmeta.notation import KL, E, H, I, Pr, draw, greatest, least, mean, total, where
from bayesmeta.report.formulas import image
from bayesmeta.theory.claim import formula_of


def bare(latex):
    """Without what only sets sizes, spaces and fonts."""
    return re.sub(r"\\(left|right|mathrm|quad)(?![a-z])|\\[, ]|[{} ]", "", latex)


def each(q):
    return total(lambda j: E(q.S[j]), q.m)


SUM = r"\sum_j=0^m-1E[S_j]"
CASES = [
    (lambda q: E(abs(E(q.gen, at=q.S))), "E[|E[gen|S]|]"),
    (lambda q: E(I(q.W, q.U, given=q.S[0], at=q.S[1])), "E[I^S_1(W;U|S_0)]"),
    (lambda q: Pr(q.gen > 0), "Pr[gen>0]"),
    (lambda q: Pr(q.gen <= 0), r"Pr[gen\leq0]"),
    (lambda q: E(Pr(q.gen >= 0, at=q.W == 0)), r"E[Pr[gen\geq0|\mathbf1[W=0]]]"),
    (lambda q: E(where(q.W == 0, 2, q.W > 1)), r"E[(ifW=0then2else\mathbf1[W>1])]"),
    (lambda q: each(q) * q.m, f"({SUM})m"),
    (lambda q: each(q) + 1, f"({SUM})+1"),
    (lambda q: 2 * each(q) * 3, rf"(2{SUM})\cdot3"),
    (lambda q: 1 - each(q) - 2, f"(1-{SUM})-2"),
    (lambda q: each(q) ** 2, f"({SUM})^2"),
    (lambda q: mean(lambda j: j + 1, q.m + 1), r"\frac1m+1\sum_j=0^m(j+1)"),
    (lambda q: least(lambda j: j, q.m), r"\min_0\leqj<mj"),
    (lambda q: greatest(lambda w: q.risk(w), q.hypotheses), r"\max_w\in\mathcalWL(w)"),
    (lambda q: H([q.S[:2], q.S[1:], q.S[1:3]]), r"H(S_<2,S_\geq1,S_[1,3))"),
    (lambda q: E(q.pairs[0][1] + q.S.without(0)[1]), r"E[\tildeS_0,1+(S_\setminus0)_1]"),
    (lambda q: E(KL(q.posterior, q.prior)), r"E[D(\rho_S\|\pi)]"),
    (lambda q: np.pi * q.prior[0], r"3.14159\ldots\pi(0)"),
    (lambda q: np.pi * q.m, r"\pim"),
    (lambda q: total(lambda m: m, q.m), r"\sum_m'=0^m-1m'"),
    (lambda q: q.m * (1 - 0.99999), r"m\cdot9.999999999954\times10^-6"),
]


@pytest.mark.parametrize(("left", "expected"), CASES)
def test_a_term_is_typeset_unambiguously(left, expected):
    statement = bm.claim("mine", kind="learning")(lambda q: left(q) <= 7).statement
    assert bare(statement) == expected + r"\leq7"
    assert "data:image" in image(statement, "", display=True)


def test_a_parameter_is_told_from_a_variable_and_an_index_with_its_letter():
    @bm.claim("mine", kind="learning", for_all={"mu": (0, 1), "t": (1, np.inf)})
    def mine(q):
        return q.mu * q.data[0] <= total(lambda t: t * q.t, 2)

    assert bare(mine.statement).startswith(r"\mu'\mu(0)\leq\sum_t'=0^2-1t't")
    assert bare(mine.statement).endswith(r",\forall\mu'\in(0,1),\forallt\in(1,\infty)")
    assert formula_of(mine) == (
        "mu·data[0] ≤ total(t'·t for t' < 2), for all mu in (0, 1), for all t in (1, inf)"
    )


def test_new_variables_and_tasks_come_with_their_laws():
    @bm.claim("mine", kind="supervised")
    def mine(q):
        return E(q.new_task(q.test).gen) <= E(draw(q.training[0].prior))

    assert bare(mine.statement) == (
        r"E[gen^(\star1)]\leqE[V^(2)],where"
        r"\tau^(\star1)\sim\mathcalUafresh,V^(2)\sim\pi_\theta^(0)afresh"
    )


def test_a_sum_among_the_quantities_swallows_no_factor():
    mine = bm.claim("mine", kind="continual")(lambda q: q.slot_roots * q.slots <= 1)
    assert bare(mine.statement) == r"(\Sigma_n\sqrtM_n-1)N\leq1"


def test_every_symbol_of_the_glossary_renders():
    symbols = [legend.symbol for legend in (*LEGENDS.values(), *TASK_LEGENDS.values())]
    symbols += [symbol for spelling in SPELLINGS.values() for symbol in spelling[:2] if symbol]
    assert all("data:image" in image(symbol, "") for symbol in symbols)
