"""Verdicts over many problems, the generators, and the search."""

import math

import jax
import numpy as np
import pytest
from hypothesis import strategies as st

import bayesmeta as bm
from bayesmeta.arithmetic.tracers import TRACERS
from bayesmeta.checking.generation import draw
from bayesmeta.checking.search.climbing import decoder
from bayesmeta.checking.search.objective import Excess
from bayesmeta.checking.verification import verify_claims
from bayesmeta.core.problem import read
from bayesmeta.formula.tree import symbol
from bayesmeta.kinds import kind_named
from bayesmeta.kinds.numbers import Numbers


def mine(function, **options):
    return bm.claim("mine", kind="supervised", **options)(function)


def test_the_generator_reaches_the_corners():
    corners = {
        "a zero": lambda p: 0 in p.tasks[0],
        "equal hypotheses": lambda p: len(set(p.loss)) < len(p.loss),
        "infinite KL": lambda p: bm.quantities(p, "kl_data")["kl_data"].value == math.inf,
        "a base table": lambda p: p.base.table,
        "a meta table": lambda p: p.meta and p.meta.table,
        "an exact minimiser": lambda p: p.meta and p.meta.beta == math.inf,
        "unequal sizes": lambda p: len({len(p.tasks), len(p.tasks[0]), len(p.loss)}) == 3,
        "a negative loss": lambda p: min(map(min, p.loss)) < 0,
    }
    for seed in range(4):
        drawn = draw(bm.problems("supervised"), 120, seed) if corners else []
        corners = {
            name: reached for name, reached in corners.items() if not any(map(reached, drawn))
        }
    assert list(corners) == []


def test_pinned_keys_shape_the_rest():
    pins = {"n": np.int64(3), "tasks": [[1, 0, 0]] * 4, "test": None, "base.beta": 2}
    drawn = draw(bm.problems("supervised", **pins), 30, seed=0)
    assert len(drawn) > 20
    assert all((p.n, len(p.train), p.test, p.base.beta) == (3, 4, p.train, 2) for p in drawn)
    with pytest.raises(bm.InputError, match="did you mean 'tasks'"):
        draw(bm.problems("supervised", taks=1), 5, seed=0)


@pytest.mark.parametrize("pins", [{"n": range(1, 3)}, {"tasks": [0.5, 0.5]}])
def test_a_bad_pin_is_named(pins):
    with pytest.raises(bm.InputError, match=f"^{next(iter(pins))}: "):
        draw(bm.problems("supervised", **pins), 5, seed=0)


def test_a_seed_repeats_a_run_and_may_be_numpys():
    first, again = (bm.verify("lit.catoni", examples=20, seed=seed) for seed in (3, np.uint32(3)))
    assert first == again


def test_an_assumption_that_is_never_met_does_not_pass():
    never = mine(lambda q: q.gap <= 9, assumes={"a hundred tasks": lambda p: p.n == 100})
    with pytest.raises(AssertionError, match=r"(?s)inconclusive.*it assumes a hundred tasks"):
        bm.assert_claim(never, examples=10)


def test_a_failure_shows_both_sides_and_a_file(tmp_path):
    with pytest.raises(AssertionError, match=r"0\.693147 > 0\.5 \(certified\)") as failure:
        bm.assert_claim(mine(lambda q: q.mi_task <= 0.5), examples=20)
    (tmp_path / "ce.toml").write_text(str(failure.value).split("problem:\n")[1])
    assert bm.quantities(bm.load(tmp_path / "ce.toml"))["mi_task"].value == pytest.approx(
        math.log(2)
    )


def test_shrinking_stays_among_the_problems_asked_for(example):
    false = mine(lambda q: q.mi_task <= 0.01)
    pinned = bm.verify(false, problems=bm.problems("supervised", n=2, m=3), examples=60)["mine"]
    assert (pinned.counterexample.n, pinned.counterexample.m) == (2, 3)
    own = st.integers(5, 40).map(lambda m: example.replace({"m": m}))
    assert bm.verify(false, problems=own, examples=9)["mine"].counterexample == example.replace(
        {"m": 5}
    )
    assert bm.verify(false, problems=[example])["mine"].counterexample == example


@pytest.mark.usefixtures("quick_compiles")
@pytest.mark.parametrize("kind", ["supervised", "rl", "offline-rl"])
def test_the_traced_engine_computes_what_floats_do(kind):
    """On every quantity, at numbers that are not the template's."""
    kind = kind_named(kind)
    template = read(kind, {"kind": kind.name, **kind.search_space.templates()[2][0]})
    length, numbers = decoder(template, kind.search_space.tunables(template))
    moved = numbers(np.random.default_rng(0).standard_normal(length), np)
    names = [name for name, quantity in kind.quantities.items() if not quantity.missing(template)]

    def traced(moved):
        value = Excess(template, symbol("n") <= 1).leaves(Numbers(template, TRACERS, moved))
        return {name: value(symbol(name)) for name in names}

    with jax.enable_x64(True):
        found = {name: float(value) for name, value in jax.jit(traced)(moved).items()}
    problem = template.replace({key: value.tolist() for key, value in moved.items()})
    expected = {name: figure.value for name, figure in bm.quantities(problem, names).items()}
    assert found == pytest.approx(expected, abs=1e-6)  # a softened root of 0 is 1e-7


def test_the_search_finds_what_random_problems_miss():
    claims = bm.claims("ood.thm1.control-train-mi")
    [missed] = verify_claims(claims, examples=30, stored=False).values()
    [found] = verify_claims(claims, examples=30, stored=False, search=True).values()
    assert (missed.verdict, found.verdict, found.check.certified) == ("survived", "refuted", True)
    assert found.counterexample.n == 1 and len(found.counterexample.loss) <= 2


def test_the_search_tries_large_sizes():
    """No gap exceeds 2σ, so this wrong rate cannot show below m = 100."""
    slow = mine(lambda q: abs(q.gap) <= 20 * q.sigma / np.sqrt(q.m))
    assert bm.verify(slow, examples=30)["mine"].verdict == "survived"
    assert bm.verify(slow, examples=30, search=True)["mine"].counterexample.m > 100


def test_the_search_also_tries_the_kinds_that_it_cannot_climb_in():
    """Two hypotheses hold at most log 2 nats; a Gaussian learner holds any amount."""
    two = {"two hypotheses": lambda p: p.kind == "gaussian" or len(p.loss) <= 2}
    claim = bm.claim("mine", kind=["supervised", "gaussian"], assumes=two)(lambda q: q.mi_task <= 1)
    assert bm.verify(claim, examples=30, effort=0.02)["mine"].counterexample.kind == "gaussian"
