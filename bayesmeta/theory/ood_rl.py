"""Theorems 3 and 4, suboptimality and offline RL, from the out-of-distribution paper."""

import numpy as np

from bayesmeta.formula.tree import Term, number
from bayesmeta.theory.claim import claim
from bayesmeta.theory.scorecard import OOD, OURS, ScorecardRow
from bayesmeta.theory.statements import Symbols

HEADING = "Meta-RL: Theorems 3 and 4, suboptimality and offline RL"

DISCOUNTED = {"γ < 1": lambda p: p.gamma < 1}
COVERED = {"finite concentrability": lambda p: np.isfinite(p.concentrability)}


@claim("ood.thm3", kind="rl", assumes=DISCOUNTED, source="Theorem 3, as printed")
def thm3(q: Symbols) -> Term:
    """Theorem 3: the out-of-distribution gap of meta-RL.

    One step of its printed proof fails, but the theorem is true. It follows from
    `ood.thm3.sharp`, with a factor 2 to spare, as R ≤ 1/(1 − γ) and mi_meta ≤ mi_joint.
    """
    return q.gap <= np.sqrt(2 * (q.mi_joint / q.n + q.kl_tasks)) / (1 - q.gamma)


@claim(
    "ood.thm3.split",
    kind="rl",
    assumes=DISCOUNTED,
    source="the three-term form after Theorem 3, as printed",
)
def thm3_split(q: Symbols) -> Term:
    """Theorem 3, split into shift, environment and task.

    Proof. Take `ood.thm3.sharp`, split its root, and add a term that is not negative.
    """
    roots = np.sqrt(2 * q.kl_tasks) + np.sqrt(2 * q.mi_meta / q.n) + np.sqrt(2 * q.mi_task)
    return q.gap <= roots / (1 - q.gamma)


@claim(
    "ood.thm3.step-term2",
    kind="rl",
    source="Term (2) in the proof of Theorem 3",
    expected="refuted",
)
def thm3_step_term2(q: Symbols) -> Term:
    """Term (2) is taken for the population return.

    In Term (2) the policy never sees the test MDP; in the population return it is adapted to it.
    The proof equates the two. It needs only this inequality, and that fails too.
    """
    return q.decoupled <= q.population


@claim("ood.thm3.sharp", kind="rl", source=OURS)
def thm3_sharp(q: Symbols) -> Term:
    """Theorem 3, sharpened: only the meta-learner's information counts.

    Proof. At a fixed θ, with M_1:n drawn from U, J_{M_1:n}(θ) is a mean of n independent terms in
    [0, R] whose mean is J_U(θ), so their difference is R/(2√n)-sub-Gaussian. By Lemma 9 the true
    joint law is mi_meta + n·kl_tasks away from that one. Apply Lemma 6 to λ times the difference,
    and take the best λ of either sign.
    """
    return abs(q.gap) <= q.return_range / 2 * np.sqrt(2 * (q.mi_meta / q.n + q.kl_tasks))


@claim(
    "ood.thm4",
    kind="rl",
    assumes=DISCOUNTED,
    source="Theorem 4, as printed, with the information at a fixed S as in its proof",
)
def thm4(q: Symbols) -> Term:
    """Theorem 4: the subtask gap of meta-RL.

    Proof. At a fixed super-sample, with U_i and f_i made independent, U_i f_i has mean 0 and lies
    in [−R, R]. Apply Lemma 6.

    The paper does not define n̂. Its proof moves it outside the mean over the signs, so we read it
    as half the number of the 2n MDPs that equal the target.
    """
    return q.gap_subtask <= np.sqrt(2) * q.root_cmi / (1 - q.gamma)


@claim(
    "ood.thm4.averaged",
    kind="rl",
    assumes=DISCOUNTED,
    source="Theorem 4, read with the conditional information of Section 2.1",
    expected="refuted",
)
def thm4_averaged(q: Symbols) -> Term:
    """Theorem 4 with the conditional information read as a mean over the super-sample.

    This fails because 1/n̂ and the information are large together. It is a slip of notation, and
    not a false theorem.
    """
    return q.gap_subtask <= np.sqrt(2) * q.root_cmi_averaged / (1 - q.gamma)


@claim(
    "ood.eq4",
    kind="rl",
    assumes={"an exact maximiser": lambda p: p.meta_regret == 0},
    source="Equation 4, as printed",
)
def eq4(q: Symbols) -> Term:
    """Equation 4: suboptimality is at most a difference of two gaps.

    Proof. It is `ood.eq4.general` with no regret.
    """
    return q.suboptimality <= q.gap - q.gap_best


@claim("ood.eq4.inexact", kind="rl", source=OURS, expected="refuted")
def eq4_inexact(q: Symbols) -> Term:
    """Equation 4 without its assumption of an exact maximiser.

    This is not a claim of the paper. It shows that the assumption is needed.
    """
    return q.suboptimality <= q.gap - q.gap_best


@claim("ood.eq4.general", kind="rl", source=OURS)
def eq4_general(q: Symbols) -> Term:
    """Equation 4, for any meta-learner.

    Proof. gap − gap_best − suboptimality = empirical − E J_{M_1:n}(θ*), which is at least
    −meta_regret.
    """
    return q.suboptimality <= q.gap - q.gap_best + q.meta_regret


def offline_bound(q: Symbols) -> Term:
    return np.sqrt(64 * q.horizon**2 * (q.mi_joint / q.n + q.kl_data) / q.m)


@claim(
    "ood.offline",
    kind="offline-rl",
    source="the offline bound of Section 4.3, as printed",
    expected="refuted",
)
def offline(q: Symbols) -> Term:
    """The offline bound: the gap in Bellman error falls as H/√m.

    It fails in two separate ways. The 1/m treats a task's samples as independent, but they share
    an MDP, so a gap can stay as m grows. And the paper's own range for the loss, [−2H², 4H²],
    gives a variance term in H⁴, not H².
    """
    return q.gap <= offline_bound(q)


@claim(
    "ood.offline.reversed",
    kind="offline-rl",
    source="the offline bound, with the sign that Equation 5 needs",
    expected="refuted",
)
def offline_reversed(q: Symbols) -> Term:
    """The offline bound with the other sign of the gap.

    It fails even with U = T, where every reading of the KL term is 0. The text has the
    meta-learner maximise the Bellman error, which we take for a slip; here it minimises.
    """
    return -q.gap <= offline_bound(q)


@claim("ood.offline.repaired", kind="offline-rl", source=OURS)
def offline_repaired(q: Symbols) -> Term:
    """The offline bound, repaired: one root for each level.

    Proof. Offline RL is a supervised problem whose samples are a transition for each step, so
    this is `ood.thm1.repaired`. Here σ is at most 3H²/4.
    """
    levels = np.sqrt(2 * (q.mi_meta / q.n + q.kl_data)) + np.sqrt(2 * q.mi_task_fresh / q.m)
    return abs(q.gap) <= q.sigma * levels


def positive_part(x: Term) -> Term:
    return Term("maximum", (x, number(0)))


def value_bound(q: Symbols, gap: Term, empirical: Term) -> Term:
    return 2 * q.horizon * np.sqrt(q.concentrability) * (np.sqrt(gap) + np.sqrt(empirical))


@claim(
    "ood.eq5",
    kind="offline-rl",
    assumes=COVERED
    | {"gap ≥ 0": lambda p: p.gap >= 0, "empirical ≥ 0": lambda p: p.empirical >= 0},
    source="Equation 5, as printed, wherever its roots are real",
)
def eq5(q: Symbols) -> Term:
    """Equation 5: the value of the greedy policy, from the Bellman error.

    It has the wrong sign, but is true wherever its roots are real, by `ood.eq5.repaired`. A
    learner that overfits has a negative gap, and the right side is then undefined.
    """
    return q.value_gap <= value_bound(q, q.gap, q.empirical)


@claim(
    "ood.eq5.clipped",
    kind="offline-rl",
    assumes=COVERED,
    source="this project's reading of Equation 5, with an undefined root as 0",
    expected="refuted",
)
def eq5_clipped(q: Symbols) -> Term:
    """Equation 5 with the root of a negative number read as 0."""
    return q.value_gap <= value_bound(q, positive_part(q.gap), positive_part(q.empirical))


@claim("ood.eq5.repaired", kind="offline-rl", assumes=COVERED, source=OURS)
def eq5_repaired(q: Symbols) -> Term:
    """Equation 5, with the sign of the gap reversed.

    Proof. Let δ_h = q_h − r − E V_{h+1}. Telescoping along an optimal policy and along π gives
    V* − V^π ≤ Σ_h (E_π δ_h − E_* δ_h). By Cauchy-Schwarz each term is at most √(C E_data δ_h²) in
    size, so the sum is at most 2H√C times the root of the Bellman error. Jensen's inequality puts
    `population` under that root, and population = empirical − gap.
    """
    return q.value_gap <= value_bound(q, positive_part(-q.gap), positive_part(q.empirical))


SCORECARD = (
    ScorecardRow(
        OOD,
        "Theorem 3",
        (thm3,),
        "The theorem is true, but one step of its proof fails: Term (2) is not the population "
        "return. Another proof gives a sharper bound.",
        steps=(thm3_step_term2,),
        repaired=thm3_sharp,
    ),
    ScorecardRow(
        OOD,
        "Theorem 4",
        (thm4,),
        "The theorem is true if the information is taken at each super-sample, as in its proof. "
        "It is false if the information is first averaged over super-samples.",
        steps=(thm4_averaged,),
    ),
    ScorecardRow(
        OOD,
        "Equation 4",
        (eq4,),
        "The equation needs a meta-learner that maximises exactly. With a term for its regret "
        "added, it holds for any meta-learner.",
        repaired=eq4_general,
        minor=True,
    ),
    ScorecardRow(
        OOD,
        "Offline bound",
        (offline,),
        "The bound falls as 1/√m, but the samples of a task share one MDP, so the gap need not "
        "fall at all. The range of the loss also puts H⁴ under the root, where the paper has H².",
        repaired=offline_repaired,
        minor=True,
    ),
    ScorecardRow(
        OOD,
        "Equation 5",
        (eq5,),
        "The gap under the root has the wrong sign. When a learner overfits that gap is "
        "negative, and the bound is undefined. Wherever it is defined, it holds.",
        steps=(eq5_clipped,),
        repaired=eq5_repaired,
        minor=True,
    ),
)
