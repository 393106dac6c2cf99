"""The kind `joint`: its values, its files and its declarations."""

import itertools
import math
import re
from collections import Counter

import pytest
from hypothesis import given, settings

import bayesmeta as bm
from bayesmeta.checking.generation import problems_of
from bayesmeta.notation import UNIT_LOSS, E, H, I, mean
from bayesmeta.report.formulas import image
from bayesmeta.theory.claim import formula_of, kind_for
from tests.common import DATA

INGLETON = DATA / "notation/witnesses/ingleton.toml"
CHANNEL = {
    "kind": "joint",
    "size": 2,
    "variables": {"X": {"table": [0.5, 0.5]}, "Y": {"parents": "X", "table": [[1, 0], [0.5, 0.5]]}},
}


def lemma(statement, **options):
    return bm.claim("my.lemma", kind="joint", **options)(statement)


@lemma
def mixed(q):
    X, Y = q.variable("θ"), q.variable("Y'")
    Z = q.variable("Z_1", parents=[Y, X])
    F = q.variable("F", parents=[X, Z], deterministic=True)
    return I([X, F], Y, given=Z) <= E(q.function("f")(Z, X) * Y)


@settings(max_examples=30)
@given(problems_of(kind_for(mixed, "joint"), {}))
def test_both_sides_match_a_brute_force_and_the_file_loads(tmp_path_factory, problem):
    tables = [variable.table for variable in problem.variables.values()]
    joint = {
        (x, y, z, f): tables[0][x] * tables[1][y] * tables[2][y][x][z] * tables[3][x][z][f]
        for x, y, z, f in itertools.product(range(problem.size), repeat=4)
    }

    def entropy(*places):
        law = Counter()
        for outcome, chance in joint.items():
            law[tuple(outcome[k] for k in places)] += chance
        return -sum(p * math.log(p) for p in law.values() if p)

    left = entropy(0, 3, 2) + entropy(1, 2) - entropy(0, 1, 2, 3) - entropy(2)
    right = sum(p * problem.functions.f[z][x] * y for (x, y, z, _), p in joint.items())
    [check] = bm.check(problem, mixed).values()
    assert (check.lhs.value, check.rhs.value) == pytest.approx((left, float(right)), abs=1e-12)
    problem.save(path := tmp_path_factory.mktemp("joint") / "law.toml")
    assert bm.load(path) == problem and '[variables."Y\'"]' in path.read_text()


def test_the_statement_says_which_laws_it_is_for():
    laws = "P(θ)·P(Y')·P(Z_1 | Y', θ)·P(F | θ, Z_1) with H(F | θ, Z_1) = 0"
    assert formula_of(mixed).endswith(f", for any {laws}")
    assert r"\forall\, P_{\theta}\,P_{Y'}" in mixed.statement
    assert "data:image" in image(mixed.statement, "")


def test_the_witness_violates_ingletons_inequality():
    def ingleton(q):
        made = []
        for name in "ABCD":
            made.append(q.variable(name, made))
        A, B, C, D = made
        return I(A, B) <= I(A, B, given=C) + I(A, B, given=D) + I(C, D)

    [check] = bm.check(bm.load(INGLETON), lemma(ingleton)).values()
    information = 0.7 * math.log(1 / 0.65) * 0.5 + 0.35 * math.log(1 / 0.65)
    information += 0.3 * math.log(0.3 / 0.65**2)
    assert (check.verdict, check.certified) == ("violated", True)
    assert check.lhs.value == pytest.approx(information)


def test_its_model_has_a_site_for_each_variable():
    information = bm.mutual_information(bm.load(CHANNEL).model, "X", "Y").value
    assert information == pytest.approx(0.75 * math.log(4 / 3))


@pytest.mark.parametrize(
    ("declare", "reason"),
    [
        (lambda q, X: q.variable("Z", X), "it declares X, Z, and the problem has X, Y"),
        (lambda q, X: q.variable("Y"), "the parents of Y are none, and in the problem X"),
        (lambda q, X: q.variable("Y", X, deterministic=True), "its table is not all 0 and 1"),
        (lambda q, X: q.function("f")(q.variable("Y", X)), "it needs functions.f"),
    ],
)
def test_a_claim_applies_only_to_its_own_variables(declare, reason):
    claim = lemma(lambda q: H(declare(q, q.variable("X"))) <= 0)
    [check] = bm.check(bm.load(CHANNEL), claim).values()
    assert check.verdict == "not-applicable" and reason in check.reason


def test_an_assumption_reads_the_claims_variables():
    def verdict(assumes):
        claim = lemma(lambda q: H(q.variable("Y", q.variable("X"))) <= 0, assumes=assumes)
        return bm.check(bm.load(CHANNEL), claim)["my.lemma"].verdict

    assert verdict({"uncertain": lambda p, q: H(q.variable("X")) > 0.69}) == "violated"
    assert verdict({"uncertain": lambda p, q: H(q.variable("X")) > 0.7}) == "not-applicable"
    assert verdict(UNIT_LOSS) == "not-applicable"
    with pytest.raises(bm.InputError, match="the claim declares no 'Z'"):
        verdict({"uncertain": lambda p, q: H(q.variable("Z")) > 0})


def test_a_remainder():
    def parity(q):
        X = q.variable("X")
        return H((X + q.variable("Y", X)) % 2) <= E((X - 3) % 4)

    [check] = bm.check(bm.load(CHANNEL), lemma(parity)).values()
    assert check.lhs.value == pytest.approx(math.log(4) - 0.75 * math.log(3))
    assert check.rhs.value == 1.5


def test_a_pinned_table_gives_the_size_and_a_huge_size_is_refused():
    small = lemma(lambda q: H(q.variable("Y", q.variable("X"))) <= 1)
    pinned = bm.problems("joint", **{"variables.X.table": [0.2, 0.3, 0.5]})
    assert bm.verify(small, problems=pinned, examples=30)["my.lemma"].counterexample.size == 3
    with pytest.raises(bm.InputError, match="size: at 5000, a problem's tables have"):
        bm.verify(small, problems=bm.problems("joint", size=5000))


def test_a_pinned_size_is_kept():
    small = lemma(lambda q: H(q.variable("X")) <= 1)
    [result] = bm.verify(small, problems=bm.problems("joint", size=4), examples=20).values()
    assert (result.verdict, result.counterexample.size) == ("refuted", 4)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (lambda q: [q.variable("X"), q.variable("X")], "X is declared twice"),
        (lambda q: [q.variable("X1"), q.variable("X_1")], "X_1 would be printed just as X1 is"),
        (lambda q: q.variable("Y", parents="X"), "what q.variable returns, and not a name"),
        (lambda q: q.variable("Y", parents=q.variable("X") + 1), "X + 1 is not one of this"),
        (lambda q: q.variable("a.b"), "'a.b' is not a name such as"),
        (lambda q: H(q.variable("X"), q.variable("Y")), "write H([x, y]) or H(x, given=y)"),
        (lambda q: q.variable("items"), "reserved"),
        (lambda q: mean(lambda j: q.variable("X"), 2), "outside of a mean"),
        (lambda q: [(f := q.function("f"))(0), f(0, 1)], "f is called on 1 and 2 values"),
        (lambda q: q.variable("Y", [q.variable(f"X{k}") for k in range(17)]), "the limit is 16"),
    ],
)
def test_a_bad_declaration_is_named(statement, message):
    with pytest.raises(bm.InputError, match=re.escape(message)):
        lemma(lambda q: H(statement(q)) <= 0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"variables.Y.parents": ["x"]}, "variables.Y.parents: there is no variable 'x'"),
        ({"variables.Y.parents": ["Y"]}, "the parents go round in a circle: Y → Y"),
        ({"variables.Y.parents": []}, "variables.Y.table[0]: "),
        ({"variables.Y.table": [1, 0]}, "expected a list with an entry for each value of Y"),
        ({"size": 3}, "variables.X.table: has 2 entries, but needs 3"),
        ({"functions": {"f": [0, 2]}}, "functions.f[1]: must be in [0, 1]"),
        ({"variables": {}}, "give at least one"),
    ],
)
def test_a_bad_file_is_named(changes, message):
    with pytest.raises(bm.InputError, match=re.escape(message)):
        bm.load(CHANNEL).replace(changes)
