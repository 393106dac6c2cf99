"""`prove` on claims, held to the exact engine."""

import itertools
import pickle
import random
import re
import runpy
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import bayesmeta as bm
from bayesmeta.checking import proving
from bayesmeta.checking.generation import problems_of
from bayesmeta.formula.learner_names import EVERY_NAME
from bayesmeta.kinds.shared.search_space import generic_numbers, generic_rows
from bayesmeta.notation import E, H, I, density, draw, law, mean, total
from bayesmeta.proofs import finder
from bayesmeta.proofs.learners import READS, LearnerGraph
from bayesmeta.theory.claim import kind_for, lines_of, with_line
from tests.common import DATA, EXAMPLES

NAMES = runpy.run_path(DATA / "notation/lemmas.py")
LEMMAS = {c.id: c for c in NAMES.values() if isinstance(c, bm.Claim)}


def claim(statement, kind="learning", **options):
    return bm.claim("my.claim", kind=kind, **options)(statement)


@pytest.mark.filterwarnings("ignore:.*is not a sum of H and I")
@pytest.mark.parametrize("id", LEMMAS)
def test_just_the_shannon_lemmas_are_proved(id):
    proof = bm.prove(LEMMAS[id])
    assert (proof is not None) == id.startswith("shannon.")
    assert proof is None or proof.scope == "for every size of alphabet"


@pytest.mark.parametrize("id", [id for id in LEMMAS if id.startswith("false.")])
def test_the_false_lemmas_are_refuted_unasked(id):
    result = bm.verify(LEMMAS[id], examples=20)[id]
    assert (result.verdict, result.check.certified, result.proof) == ("refuted", True, None)
    assert result.counterexample.size == 2


@pytest.mark.parametrize("id", [id for id in LEMMAS if not id.startswith("false.")])
def test_the_true_lemmas_survive(id):
    laws = bm.problems("joint") if id.startswith("shannon.") else own_laws(LEMMAS[id])
    result = bm.verify(LEMMAS[id], problems=laws, examples=25)[id]
    assert result.verdict == "survived" and result.problems >= 15
    assert bool(result.proof) == id.startswith("shannon.") != bool(result.unproved)


def own_laws(lemma):
    """As a strategy of the user's own, which is not searched."""
    return problems_of(kind_for(lemma, "joint"), {}).map(lambda problem: problem)


def test_superadditivity_is_proved_at_each_m_in_two_lines_a_sample():
    proof = bm.prove(claim(lambda q: total(lambda j: I(q.W, q.S[j]), q.m) <= I(q.W, q.S)))
    assert proof.sizes == [{"m": m} for m in range(1, 11)]
    for m in range(1, 7):
        assert len(re.findall("[≥=] 0", str(proof.at(m=m)))) == 2 * (m - 1)
    assert str(pickle.loads(pickle.dumps(proof))) == str(proof)
    with pytest.raises(bm.InputError, match="no proof at m = 11"):
        proof.at(m=11)


@pytest.mark.parametrize(
    "statement",
    [
        lambda q: I(q.W, q.U, given=q.pairs) <= I(q.W, q.S),
        lambda q: total(lambda j: I(q.W, q.U[j], given=q.pairs), q.m) <= I(q.W, q.U, given=q.pairs),
        lambda q: I(q.W, q.U[0], given=q.pairs[0]) <= I(q.W, q.U[0], given=q.pairs),
        lambda q: I(q.loss(q.W, q.pairs[0]), q.U[0]) <= I(q.W, q.U[0], given=q.pairs[0]),
        lambda q: E(I(q.W, q.S[0], at=q.S.without(0))) >= I(q.W, q.S[0]),
        lambda q: E(density(q.W, q.S)) == q.mi_task,
        lambda q: I(q.W, [q.U, q.ghost]) == 0,
        lambda q: H(q.gen) <= H(q.W) + H(q.S) + 0.5,
        lambda q: I(draw(q.posterior), q.W) / 3 <= I(q.W, q.S) / 3,
    ],
)
def test_lines_of_published_proofs(statement):
    assert bm.prove(claim(statement)).sizes[:6] == [{"m": m} for m in range(1, 7)]


@pytest.mark.parametrize("id", ["ood.thm1.step-chain", "ood.lemma7", "lit.chain-rule", "lit.han"])
def test_the_catalogues_own_steps(id):
    [result] = bm.verify(id, problems=bm.problems(bm.claims()[id].kinds[0]), examples=3).values()
    assert result.verdict == "survived" and len(result.proof.sizes) >= 10
    assert ("on supervised problems" in result.proof.scope) == id.startswith("ood.")


def test_every_size_must_be_proved_unless_it_is_excluded():
    def from_two(q):
        return 2 * I(q.W, q.S) <= q.m * H(q.W)

    assert bm.prove(claim(from_two)) is None
    assert bm.prove(claim(lambda q: q.m * I(q.W, q.S) <= 9 * H(q.W))) is None
    assert bm.prove(claim(from_two, assumes={"": lambda p: p.m > 1})).scope.endswith("2 ≤ m ≤ 10")
    assert bm.prove(claim(from_two, assumes={"": lambda p: p.m > 1 or p.learner.beta == 0})) is None
    assert bm.prove(claim(from_two, assumes={"": lambda p: hasattr(p, "data")})) is None
    assert bm.prove(claim(lambda q: I(q.W, q.S[2]) <= I(q.W, q.S))).sizes[0] == {"m": 3}


def test_a_claim_that_fails_past_the_proved_sizes_is_refuted_and_has_no_proof():
    late = claim(lambda q: q.m * I(q.W, q.S) <= 10 * H(q.W))
    keys = {"kind": "learning", "m": 11, "data": [0.5, 0.5], "loss": [[0, 1], [1, 0]]}
    majority = bm.load(keys | {"learner": {"prior": [0.5, 0.5], "beta": "inf"}})
    assert bm.prove(late).scope.endswith("m ≤ 10")
    [result] = bm.verify(late, problems=[majority]).values()
    assert (result.verdict, result.proof) == ("refuted", None)


def test_a_claim_that_is_false_by_less_than_the_solver_sees_is_not_proved():
    def nearly(q):
        X, Y = NAMES["free"](q, "XY")
        return (1 + Fraction(1, 10**20)) * I(X, Y) <= H(X)

    assert bm.prove(claim(nearly, "joint")) is None


def chained(statement):
    return claim(lambda q: statement(q, X := q.variable("X"), q.variable("Y", X)), "joint")


def test_a_row_of_one_constant_is_not_the_variable_with_that_number():
    assert bm.prove(chained(lambda q, X, Y: H(E(Y, at=X)) <= H(E(Y, at=[0])))) is None


def test_a_proof_names_each_variable_as_what_it_is():
    assert "H(Y | 1[X = 0])" in str(bm.prove(chained(lambda q, X, Y: I(Y, X == 0) <= H(Y))))
    on_mdps = bm.prove(claim(lambda q: I(q.theta, q.Z[0]) <= q.mi_meta, "rl"))
    assert "I(Z[1], Z[2]; theta | Z[0])" in str(on_mdps)

    def two_tasks(q):
        seen = q.new_task(q.train)
        return I(seen.W, seen.S, given=[q.theta, seen.tau]) + q.mi_task_fresh >= 0

    text = str(bm.prove(claim(two_tasks, "supervised")))
    assert "new1.W |" in text and "new1.W' |" in text


def test_a_proved_lemma_survives_though_few_laws_meet_its_assumption():
    rare = {"rare": lambda p, q: H(q.variable("X")) > 9}
    lemma = claim(lambda q: H(q.variable("X")) >= 0, "joint", assumes=rare)
    with pytest.warns(match="it is proved, but only 0 of"):
        assert bm.assert_claim(lemma, examples=10).proof


def test_a_wrong_proposal_is_no_proof(monkeypatch):
    right = finder.make_exact
    monkeypatch.setattr(finder, "make_exact", lambda *x: {c: 2 * w for c, w in right(*x).items()})
    assert "does not hold in fractions" in str(proving.attempt(LEMMAS["shannon.han"]))


def test_the_reasons():
    def wide(q):
        A, B, C, D, *rest = NAMES["free"](q, "ABCDFGJKLMN")
        return I(A, B) <= I(A, B, given=C) + I(A, B, given=D) + I(C, D) + sum(map(H, rest)) / 9

    with pytest.warns(match="it tells apart 11 variables; past 10"):
        assert bm.prove(claim(wide, "joint")) is None
    with pytest.warns(match=r"sqrt\(I\(W; S\)\) is not a sum of H and I"):
        assert bm.prove(claim(lambda q: I(q.W, q.S) <= np.sqrt(I(q.W, q.S)))) is None
    halved = claim(lambda q: H(q.W) / (q.m - 1) <= H(q.W))
    assert str(proving.attempt(halved)) == "at m = 1, it divides by 0"


def test_each_step_has_its_own_proof():
    fano = runpy.run_path(EXAMPLES / "lemmas.py")["fano"]
    [result] = bm.verify(fano, problems=own_laws(fano), examples=15).values()
    assert [bool(step.proof) for step in result.steps.values()] == [True, True, False]
    assert result.proof is None and result.unproved.startswith("in the line 'counting', log(2)")


def test_every_name_of_a_learner_has_its_place_in_the_network():
    assert set(EVERY_NAME) <= {*READS, *dir(LearnerGraph), "tau", "gen"}  # gen is spelled out


def of_a_learner(x):
    again = draw(x.learner(x.S.replace(0, x.ghost[1])))
    plain = [x.W, x.S, x.S[0], x.S[1], x.ghost[0], x.U, x.U[0], x.pairs, x.pairs[0], x.pairs[1][0]]
    rows = [x.S.without(0), x.S[:1], x.S[-1], x.S[x.U[0]], x.pool[0], x.held_out, x.loss(x.W, x.S)]
    drawn = [again, draw(x.posterior), draw(x.prior), draw(x.data), draw(law(x.W, at=x.S[0]))]
    computed = [x.risk(0), x.empirical_risk(0), x.posterior[0], E(x.W, at=x.S[1]), x.S[0] == x.W]
    return [*plain, *rows, *drawn, *computed, mean(lambda j: x.S[j], x.m)]


def of_two_levels(q, first, new):
    """Those that need no sample of a task, which a base learner on an MDP does not have."""
    meta = q.meta
    above = [q.theta, q.Z, q.Z[1], q.W, meta.ghost[0], meta.U[0], meta.pairs[0]]
    tasks = [first.tau, first.W, q.training[1].W, new.tau, new.W]
    computed = [first.risk(0), first.prior[0], meta.empirical_risk(0), meta.loss(0, q.Z[0])]
    return [*above, *tasks, *computed, draw(meta.posterior), draw(new.prior)]


def of_tasks_with_samples(q):
    first, new = q.training[0], q.new_task(q.test)
    samples = [first.ghost[0], first.pairs[0], first.U[0], new.S, draw(first.data)]
    return of_two_levels(q, first, new) + samples


def of_mdps(q):
    first, new = q.training[0], q.new_task(q.test)
    return [
        *of_two_levels(q, first, new),
        draw(first.posterior),
        new.risk(new.W),
        q.training[1].tau,
    ]


def bandit(reward):
    return {"start": [1], "transition": [[[1], [1]]], "reward": [reward]}


LOSS = {"loss": generic_numbers(2, 2)}
TWO_TASKS = {"n": 2, "train": generic_rows(2, salt=1)}
TABLES = {"base": {"table": generic_rows(2, 2, 2, salt=3)}, "meta": {"table": generic_rows(4, 2)}}
GIBBS = {
    "base": {"prior": generic_rows(2, 2), "beta": 3},
    "meta": {"prior": generic_rows(2), "beta": 20},
}
# Both MDPs pay alike, since a logged reward would give its task away.
LOGGED = [bandit([1, 0]) | {"data": [row]} for row in generic_rows(2, 2, salt=2)]
GENERIC = {
    "learning": (
        of_a_learner,
        LOSS | {"m": 2, "data": generic_rows(2), "learner": {"table": generic_rows(4, 2)}},
    ),
    "supervised": (
        of_tasks_with_samples,
        LOSS | TWO_TASKS | TABLES | {"m": 1, "tasks": generic_rows(2, 2)},
    ),
    "rl": (
        of_mdps,
        (TWO_TASKS | TABLES | {"gamma": 1, "horizon": 0, "policies": generic_rows(2, 1, 2)})
        | {"mdp": list(map(bandit, generic_numbers(2, 2)))},
    ),
    "offline-rl": (
        of_tasks_with_samples,
        TWO_TASKS | GIBBS | {"m": 1, "horizon": 1, "mdp": LOGGED, "q": generic_numbers(2, 1, 1, 2)},
    ),
}


def generic(kind):
    variables, keys = GENERIC[kind]
    sizes = {name: keys[name] for name in "nm" if name in keys}
    one_size = {"one size": lambda p: all(getattr(p, name) == k for name, k in sizes.items())}
    return variables, bm.load({"kind": kind, **keys}), one_size


@pytest.mark.parametrize("kind", GENERIC)
def test_each_pair_that_is_proved_independent_is(kind, monkeypatch):
    monkeypatch.setattr(finder, "MAX_VARIABLES", 2)
    variables, problem, one_size = generic(kind)

    def pairs(q):
        listed = itertools.combinations(variables(q), 2)
        return {str(k): I(x, y) <= 0 for k, (x, y) in enumerate(listed)}

    whole = claim(pairs, kind, assumes=one_size)
    each = (replace(with_line(whole, line), id=k) for k, line in lines_of(whole).items())
    proved = [x for x in each if isinstance(proving.attempt(x), bm.Proof)]
    assert len(proved) > 50
    problems = [problem]
    if kind in ("supervised", "rl"):  # a table's prior is uniform, whatever θ is
        problems.append(problem.replace({"base": {"prior": generic_rows(2, 2), "beta": 0}}))
    assert {check.verdict for p in problems for check in bm.check(p, proved).values()} == {"holds"}


@pytest.mark.parametrize("kind", GENERIC)
def test_no_claim_is_both_proved_and_violated_at_one_size(kind, monkeypatch):
    """On generic tables an information is 0 only if it always is, so a missing edge would show."""
    monkeypatch.setattr(finder, "MAX_VARIABLES", 6)  # a search that must fail ends sooner
    variables, problem, one_size = generic(kind)
    outcomes = []
    for seed in range(80):

        def statement(q, chance=random.Random(seed)):  # noqa: B008
            x, y, z, *given = chance.sample(variables(q), chance.choice([3, 4, 4, 5]))
            right = chance.choice([0, 0, I(x, z, given=given), H(z) / 2])
            return I(x, y, given=given) <= right

        random_claim = claim(statement, kind, assumes=one_size)
        [check] = bm.check(problem, random_claim).values()
        outcomes.append((isinstance(proving.attempt(random_claim), bm.Proof), check.verdict))
        assert outcomes[-1] != (True, "violated"), random_claim.statement
    assert min(outcomes.count((True, "holds")), outcomes.count((False, "violated"))) > 12


def test_no_lemma_is_both_proved_and_refuted():
    outcomes = []
    for seed in range(30):

        def statement(q, chance=random.Random(seed)):  # noqa: B008
            made = []
            for name in "ABCD":
                parents = chance.sample(made, chance.randint(min(len(made), 1), len(made)))
                made.append(q.variable(name, parents, deterministic=chance.random() < 0.2))
            terms = [I(*chance.choices(made, k=2), chance.sample(made, k % 2)) for k in range(3)]
            return terms[0] <= terms[1] + terms[2] + H(chance.choice(made)) * chance.randint(0, 1)

        lemma = claim(statement, "joint")
        [result] = bm.verify(lemma, problems=own_laws(lemma), examples=5).values()
        outcomes.append((bm.prove(lemma) is not None, result.verdict))
    assert (True, "refuted") not in outcomes
    assert min(outcomes.count((True, "survived")), outcomes.count((False, "refuted"))) >= 8


def test_the_commands_tell_proved_from_survived(command, tmp_path):
    own = "--claims", EXAMPLES / "lemmas.py"
    proof = command("prove", "my.secrecy", *own, "--json").document["proof"]
    assert "M and G are independent given (K, C)" in proof["text"] and proof["latex"].startswith(
        r"\begin{array}"
    )
    failed = command("prove", "my.change-of-measure", *own, "--examples", 30)
    assert failed.returncode == 1 and "is not a sum of H and I" in failed.stdout
    [saved] = tmp_path.glob("counterexample-*.toml")
    assert "violated" in command("check", saved, *own, "--claim", "my.change-of-measure").stdout
    done = command("verify", *own, "--claim", "my.shearer", "--examples", 15, "--out", "out")
    assert re.search("my.shearer +proved .* for every size of alphabet", done.stdout)
    for name in ("index.html", "summary.md", "referee.md", "referee.tex"):
        text = (tmp_path / "out" / name).read_text()
        assert "proved" in text and "for every size of alphabet" in text
    assert '"verdict": "survived"' in (tmp_path / "out/verify.json").read_text()
