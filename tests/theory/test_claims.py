"""Writing a claim, and the errors that teach how."""

import math
from collections import Counter

import numpy as np
import pytest

import bayesmeta as bm
from bayesmeta.kinds import NAMES, kind_named
from bayesmeta.report.formulas import image


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda q: q.gap <= q.mi_tsak, "did you mean 'mi_task'"),
        (lambda q: q.gap <= (1 if q.n > 1 else 2), "`if`.*np.minimum.*`assumes`"),
        (lambda q: q.gap <= max(q.n, q.m), "np.maximum"),
        (lambda q: -1 <= q.gap <= 1, "chained"),
        (lambda q: q.gap <= math.sqrt(q.mi_task), "use np.sqrt"),
        (lambda q: q.gap <= np.sin(q.mi_task), "np.sin cannot take a quantity"),
        (lambda q: q.gap <= q.mi_task ^ 2, "a claim may use"),
        (lambda q: q.gap <= "1", "made of quantities and numbers"),
        (lambda q: q.gap - q.mi_task, "must return `lhs <= rhs`"),
        (lambda q: True, "must return `lhs <= rhs`"),
        (lambda q: q.gap < 1, "write <="),
    ],
)
def test_a_slip_fails_at_definition_and_says_what_to_write(function, message):
    with pytest.raises(bm.InputError, match=f"^claim mine: .*{message}"):
        bm.claim("mine", kind="supervised")(function)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "superviced"}, "did you mean 'supervised'"),
        ({"kind": "rl", "expected": "proved"}, "expected: unknown 'proved'"),
        ({"kind": "rl", "assumes": [lambda p: True]}, "assumes: expected a dict"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(bm.InputError, match=message):
        bm.claim("mine", **options)


@pytest.mark.parametrize(
    ("assumption", "verdict"),
    [
        (lambda p: p.base.beta == 4, "holds"),
        (lambda p: p.test == p.train, "not-applicable"),
        (lambda p: p.base.table[0][0][0] > 0, "not-applicable"),
        (lambda p: p.gap >= 0, "not-applicable"),
        (lambda p: p.gap < 0, "holds"),
        (lambda p: p.sigma > 0.5, "not-applicable"),
        (lambda p: p.sigma >= 0.5, "holds"),
        (lambda p: p.sigma != 0.5, "not-applicable"),
        (lambda p: np.isfinite(p.kl_data), "holds"),
    ],
)
def test_assumptions_read_keys_and_quantities(example, assumption, verdict):
    mine = bm.claim("mine", kind="supervised", assumes={"it": assumption})(lambda q: q.gap <= 1)
    assert bm.check(example, mine)["mine"].verdict == verdict


def test_a_misspelt_key_in_an_assumption_is_an_error(example):
    assumes = {"no shift": lambda p: p.tset == p.train}
    with pytest.raises(bm.InputError, match=r"'no shift'.*did you mean 'test'"):
        bm.check(
            example, bm.claim("mine", kind="supervised", assumes=assumes)(lambda q: q.gap <= 1)
        )


def test_the_catalogue():
    tally = Counter((id.split(".")[0], claim.expected) for id, claim in bm.claims().items())
    assert tally == {
        ("ood", "refuted"): 24,
        ("ood", "survived"): 24,
        ("dcml", "refuted"): 2,
        ("dcml", "survived"): 14,
        ("lit", "survived"): 51,
    }
    assert all(c.source.startswith("reconstructed from") for c in bm.claims("dcml.*").values())
    with pytest.raises(bm.InputError, match=r"did you mean 'ood\.thm1'"):
        bm.claims("odd.thm1")


def test_every_statement_and_symbol_renders():
    symbols = {q.symbol for kind in NAMES for q in kind_named(kind).quantities.values()}
    for text in symbols | {claim.statement for claim in bm.claims().values()}:
        assert "data:image" in image(text, "")


@pytest.mark.parametrize(
    ("assumption", "message"),
    [
        (lambda p: (p.gap >= 0, p.n == 1), "an entry of its own"),
        (lambda p: p.gap, "True, False or one comparison"),
        (lambda p: 1 / p.subtask[1] > 2, "(?s)ZeroDivisionError.*subtask = "),
    ],
)
def test_an_assumption_that_cannot_be_read_is_an_error(example, assumption, message):
    mine = bm.claim("mine", kind="supervised", assumes={"it": assumption})(lambda q: q.gap <= 1)
    with pytest.raises(bm.InputError, match=message):
        bm.check(example, mine)
