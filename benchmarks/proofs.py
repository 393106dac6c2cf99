"""Proofs at 4 to 10 variables, beside PSITIP if it is installed; and the climb on Ingleton's.

    pip install --no-deps psitip && pip install ortools lark-parser
    python benchmarks/proofs.py

PSITIP decides each in floats. We also shorten the proof, and check it in fractions.
"""

import importlib.util
import random

from timing import timed

import bayesmeta as bm
from bayesmeta import notation
from bayesmeta.checking.search.climbing import climb
from bayesmeta.checking.search.proposals import Search
from bayesmeta.theory.claim import kind_for

SIZES = (4, 6, 7, 8, 9, 10)
PATIENCE = 20  # seconds; after a slower proof, the peer is not given a larger one


def han(count):
    """The parents of each variable, and the terms (weight, x, y, given) of a nonnegative sum."""
    every = list(range(count))
    parts = [[k for k in every if k != out] for out in every]
    return free(count), [(1 - count, every, every, []), *((1, x, x, []) for x in parts)]


def superadditive(count):
    samples, w = list(range(count - 1)), [count - 1]
    terms = [(1, w, samples, []), *((-1, w, [j], []) for j in samples)]
    return [*([] for _ in samples), samples], terms


def random_sum(count):
    """Of elemental inequalities, so many that their entropies cancel and hide them."""
    chance, terms = random.Random(count), []
    for _ in range(2**count):
        x, y, *others = chance.sample(range(count), count)
        terms.append((chance.randint(1, 9), [x], [y], others[: chance.randint(0, count - 2)]))
    return free(count), terms


def no_proof(count):
    """Ingleton's inequality, and a term for each further variable."""
    terms = [(-1, [0], [1], []), (1, [0], [1], [2]), (1, [0], [1], [3]), (1, [2], [3], [])]
    return free(count), [*terms, *((1, [k], [k], []) for k in range(4, count))]


def free(count):
    return [list(range(k)) for k in range(count)]


def total(terms):
    """In halves, since a long sum is too deep for Python."""
    half = len(terms) // 2
    return total(terms[:half]) + total(terms[half:]) if half else terms[0]


def as_claim(parents, terms):
    def statement(q):
        made = []
        for k, own in enumerate(parents):
            made.append(q.variable(f"X{k}", [made[parent] for parent in own]))
        sides = [[], []]
        for weight, *groups in terms:
            information = notation.I(*([made[k] for k in group] for group in groups))
            sides[weight > 0].append(abs(weight) * information)
        return total(sides[0] or [0]) <= total(sides[1])

    return bm.claim("bench", kind="joint")(statement)


def ours(parents, terms):
    return bm.prove(as_claim(parents, terms)) is not None


def psitips(parents, terms):
    import psitip

    psitip.PsiOpts.setting(solver="ortools.GLOP")
    made = psitip.rv(", ".join(f"X{k}" for k in range(len(parents))))

    def group(members):
        return sum((made[k] for k in members), psitip.Comp.empty())

    roots = [made[k] for k, own in enumerate(parents) if not own]
    claim = total([w * psitip.I(group(x) & group(y) | group(z)) for w, x, y, z in terms]) >= 0
    return bool(psitip.indep(*roots) >> claim if len(roots) > 1 else claim)


def compare(family, has_peer):
    for count in SIZES:
        proved, seconds = timed(ours, *family(count))
        assert proved == (family is not no_proof)
        row = f"{family.__name__:14} {count:2} variables  {seconds:6.2f} s"
        if has_peer:
            agreed, theirs = timed(psitips, *family(count))
            assert agreed == proved
            row += f"  PSITIP {theirs:6.2f} s  ratio {theirs / seconds:5.1f}"
            has_peer = theirs < PATIENCE
        print(row, flush=True)


def climb_ingleton():
    claim = as_claim(*no_proof(4))
    for seed in range(3):
        search = Search(claim, seed, {}, 1)
        template = search._templates([kind_for(claim, "joint")])[0]
        problem = search._excess(template, 1), search._tunables(template)
        peaks, seconds = timed(climb, *problem, seed, starts=256, nearby=False)
        print(f"Ingleton, 256 starts: violated is {peaks[0][0] > 0}, in {seconds:.1f} s")


if __name__ == "__main__":
    has_peer = importlib.util.find_spec("psitip") is not None
    for prover in (ours, psitips)[: 1 + has_peer]:  # their imports are not timed
        prover(*han(3))
    for family in (han, superadditive, random_sum, no_proof):
        compare(family, has_peer)
    climb_ingleton()
