"""Proving a claim, at each size that can be afforded."""

import itertools
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from bayesmeta.checking.proof import Proof, ProvedLine, Sizes, common_sizes, lines_of_proof
from bayesmeta.core.progress import track
from bayesmeta.formula.interpreting import TOO_DEEP
from bayesmeta.formula.tree import Relation, Term, Undefined, symbols
from bayesmeta.kinds import kind_named
from bayesmeta.kinds.kind import Kind
from bayesmeta.proofs.derivation import Derivation, Spelling, TooManyVariables, derive
from bayesmeta.proofs.expansion import NotLinear
from bayesmeta.proofs.variables import Unprovable
from bayesmeta.theory.assumptions import excludes
from bayesmeta.theory.catalogue import select_one
from bayesmeta.theory.claim import (
    Claim,
    declarations_of,
    formula_of,
    lines_of,
    typeset,
    variables_of,
    with_line,
)

LARGEST = {1: 10, 2: 5}  # of each size, by how many sizes the kind has

Attempt = Proof | Unprovable  # a proof, or why there is none


def prove(claim: Claim | str) -> Proof | None:
    """Prove a claim that is linear in `H` and `I`, with rational weights.

    A solver proposes a sum of Shannon's inequalities and of the independences that the claim's
    variables have. It counts only once it has been checked in fractions. A claim about a learner
    is proved for any learner, at each n and m up to a limit, and the proof says which.

    Args:
        claim: A Claim, or the id of one in the catalogue.

    Returns:
        A Proof, or None, which does not mean that the claim is false. If it is not linear, or has
        too many variables, a warning says so.

    Example:
        >>> import bayesmeta as bm
        >>> from bayesmeta.notation import I
        >>> @bm.claim("my.processing", kind="joint")
        ... def processing(q):
        ...     X = q.variable("X")
        ...     Y = q.variable("Y", parents=X)
        ...     Z = q.variable("Z", parents=Y)
        ...     return I(X, Z) <= I(X, Y)
        >>> bm.prove(processing)
        Proved for every size of alphabet.
        I(X; Z) ≤ I(X; Y), for any P(X, Y)·P(Z | Y)
        The right side less the left is the sum of
          + I(X; Y | Z)  ≥ 0  Shannon
          - I(X; Z | Y)  = 0  X and Z are independent given Y
    """
    claim = select_one("prove", claim)
    found = attempt(claim)
    if isinstance(found, NotLinear | TooManyVariables):
        warnings.warn(f"{claim.id} is not proved: {found}; bm.verify can test it", stacklevel=2)
    return found if isinstance(found, Proof) else None


def attempt(claim: Claim) -> Attempt:
    return join(attempt_lines(claim))


def attempt_line(claim: Claim, line: Relation) -> Attempt:
    try:
        return _prove_line(claim, line)
    except Unprovable as failure:
        return failure


def attempt_lines(claim: Claim) -> Iterator[tuple[str, Attempt]]:
    """Each line's name and its attempt, which is made only when it is asked for."""
    return ((name, attempt_line(claim, line)) for name, line in lines_of(claim).items())


def join(attempts: Iterable[tuple[str, Attempt]]) -> Attempt:
    """The proof of a claim from those of its named lines, or the first line that has none."""
    proofs: dict[str, Proof] = {}
    for name, found in attempts:
        if isinstance(found, Unprovable):
            return found.within(f"in the line '{name}'") if name else found
        proofs[name] = found
    lines = tuple(x._replace(name=name) for name, p in proofs.items() for x in lines_of_proof(p))
    if not common_sizes(lines):
        return Unprovable("its lines are proved at different sizes")
    narrowest = min(proofs.values(), key=lambda proof: len(proof.kinds))
    return Proof(narrowest.kinds, lines, narrowest._is_partial)


def _prove_line(claim: Claim, line: Relation) -> Proof:
    kinds = [kind for kind in map(kind_named, claim.kinds) if _has_terms(kind, claim, line)]
    if not kinds:
        raise NotLinear(f"{' and '.join(claim.kinds)} problems have no finite variables for it")
    # Kinds with the same sizes and the same formulas have the same networks.
    covered = [kind.name for kind in kinds if _reading(kind, line) == _reading(kinds[0], line)]
    statement = Spelling(formula_of(with_line(claim, line)), typeset(claim, line))
    proved = ProvedLine("", statement, _prove_each_size(claim, line, kinds[0]))
    return Proof(tuple(covered), (proved,), len(covered) < len(claim.kinds))


def _has_terms(kind: Kind, claim: Claim, line: Relation) -> bool:
    if (
        kind.variables is None
        or kind.sample_terms
        or not set(symbols(line)) <= kind.quantities.keys()
    ):
        return False
    return set(variables_of(claim)) <= kind.variables.names().keys()


def _size_names(kind: Kind) -> list[str]:
    """A proof holds for any alphabet, so only a learner's sizes matter."""
    return [name for name in ("n", "m") if name in kind.sizes]


def _formula(kind: Kind, name: str) -> Term | None:
    return kind.quantities[name].formula if name in kind.quantities else None


def _reading(kind: Kind, line: Relation) -> object:
    formulas = (_formula(kind, name) for name in symbols(line))
    return _size_names(kind), [None if x is None else x.facts.key for x in formulas]


def _prove_each_size(claim: Claim, line: Relation, kind: Kind) -> dict[Sizes, Sequence[Derivation]]:
    """Sizes at which the claim says nothing, or has too many variables, are left out."""
    names, cases = _size_names(kind), {}
    values = itertools.product(range(1, LARGEST.get(len(names), 0) + 1), repeat=len(names))
    too_large: dict[Sizes, Unprovable] = {}
    for case in track([tuple(zip(names, x, strict=True)) for x in values], "proving"):
        sizes = dict(case)
        beyond = any(all(sizes[name] >= k for name, k in other) for other in too_large)
        if beyond or any(excludes(assumption, sizes) for assumption in claim.assumes.values()):
            continue
        try:
            cases[case] = derive(line, declarations_of(claim), sizes, partial(_formula, kind))
        except Undefined:
            continue
        except RecursionError:
            raise NotLinear(TOO_DEEP) from None
        except TooManyVariables as failure:
            too_large[case] = failure
        except NotLinear:
            raise
        except Unprovable as failure:
            where = " and ".join(f"{name} = {value}" for name, value in case)
            raise (failure.within(f"at {where}") if case else failure) from None
    if not cases:
        raise next(iter(too_large.values()), Unprovable("it applies at no size that was tried"))
    return cases
