"""Theorem 5 of the out-of-distribution paper, the step of its proof that fails, and a repair.

E1 and E2 have no cheap estimate. `e1_bracket` and `e2_bracket` have intervals that reach from an
estimate from below to one from above, so no verdict rests on a bias.
"""

from typing import Any

from bayesmeta.formula.tree import Relation
from bayesmeta.kinds.meta_gradient.bounds import printed_bound, repaired_bound
from bayesmeta.theory.claim import claim
from bayesmeta.theory.scorecard import OOD, ScorecardRow

HEADING = "Noisy meta-gradient reinforcement learning: Theorem 5"

KIND = "meta-gradient"


@claim(
    "ood.thm5",
    kind=KIND,
    assumes={"gamma < 1": lambda p: p.gamma < 1},
    source="Theorem 5, as printed",
)
def thm5(q: Any) -> Relation:
    """Theorem 5: the gap of the noisy meta-gradient algorithm.

    It is true whether or not the tasks share their noise, although eq. 7 in its proof needs the
    noise to be independent. It follows from the repaired form, since E2 ≥ 0 and R ≤ 1/(1 − γ).

    E1 and E2 grow with every step, so the bound soon exceeds R, the largest possible gap, and is
    then vacuous.
    """
    return q.gap <= printed_bound(q.e1_bracket + q.e2_bracket, q.kl_tasks, q.n, 1 - q.gamma)


@claim("ood.thm5.repaired", kind=KIND, source="this project's statement")
def thm5_repaired(q: Any) -> Relation:
    """Theorem 5, sharpened: no E2, half the constant, both signs, and any γ.

    Proof. θ depends on the tasks only through its updates αG + ξ. By the chain rule and data
    processing, I(θ; M_1:n) is at most the sum over meta steps of I(αG + ξ; M_1:n | θ), taken at
    that step's θ. The noise ξ is an independent Gaussian, so by Lemma 8 a term is at most
    ½ E log det(I + (α/κ̃)² cov(G | θ)). Hence I(θ; M_1:n) ≤ E1/2. Put this in the sharp form of
    Theorem 3. The inner noise plays no part, so it may be shared.
    """
    return abs(q.gap) <= repaired_bound(q.e1_bracket, q.kl_tasks, q.n, q.return_range)


@claim(
    "ood.eq7",
    kind=KIND,
    source="Eq. 7 in the proof of Theorem 5, with the shared noise that it prints",
    expected="refuted",
)
def eq7(q: Any) -> Relation:
    """Eq. 7: the information in θ and φ_1:n is at most (E1 + E2)/2.

    We test a consequence. The contrasts φ_i − φ_1 are a function of φ_1:n, so they hold no more
    information. On a one-step problem both sides are finite sums.

    Appendix D.3 stacks n copies of one noise vector, and then gives the stack the covariance
    κ² I of independent noise. Shared noise cancels in φ_i − φ_1, which then reveals the tasks
    however small β is, while E2 falls as β². A small α > 0 adds only O(α²) to the right side.

    This is a slip. With independent noise, which the authors probably mean, that covariance is
    right and eq. 7 stands.
    """
    return q.mi_contrast <= (q.e1 + q.e2) / 2


SCORECARD = (
    ScorecardRow(
        OOD,
        "Theorem 5",
        (thm5,),
        "The theorem is true, even without its term E2, but the bound is vacuous after a few "
        "steps. Equation 7 of its proof is false if all tasks get the same noise, as printed. It "
        "is true if each gets its own.",
        steps=(eq7,),
        repaired=thm5_repaired,
    ),
)
