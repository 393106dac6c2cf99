"""Theorems 1 and 2 and Lemmas 6 to 9 of the out-of-distribution paper, with their repairs.

A docstring is what the report says of its claim: a title, then reasons or a proof. The proofs use
(D): if X has mean 0 and is s-sub-Gaussian under Q, then |E_P X| ≤ √(2 s² D(P ‖ Q)).
"""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from bayesmeta.formula.tree import Term
from bayesmeta.theory.assumptions import Assumption
from bayesmeta.theory.claim import Claim, Statement, claim, restrict_trials
from bayesmeta.theory.scorecard import OOD, OURS, ScorecardRow
from bayesmeta.theory.statements import Symbols

HEADING = "Out-of-distribution meta-learning: Theorems 1 and 2"

CONTROL = "this project's control: a tempting repair that is false"
KINDS = ("supervised", "gaussian", "generative")

NO_SHIFT = {"T = U": lambda p: p.test == p.train}
ONE_THETA = {"one theta": lambda p: p.meta is None or (_finite(p) and len(_thetas(p)) == 1)}
ONE_TEST_TASK = {"U is one task": lambda p: _finite(p) and max(p.test) == 1}
GIBBS = {
    "both learners are Gibbs": lambda p: all(
        learner is None or learner.learner == "gibbs" for learner in (p.base, p.meta)
    )
}
STRICT = {
    "a subtask of fewer tasks than T": lambda p: (
        _finite(p) and p.subtask is not None and _support(p.subtask) < _support(p.train)
    )
}


def _finite(p: Any) -> bool:
    return p.kind == "supervised"


def _thetas(p: Any) -> tuple[object, ...]:
    return p.base.prior or p.base.table


def _support(row: Sequence[Fraction]) -> set[int]:
    return {k for k, weight in enumerate(row) if weight}


def _ood(
    label: str,
    source: str,
    expected: str,
    assumes: Mapping[str, Assumption] | None = None,
    *,
    sampled: bool = False,
) -> Callable[[Statement], Claim]:
    """Every claim here can be checked on all three kinds. Generative problems are costly, so
    `verify` draws them only for the claims marked `sampled`."""
    define = claim(f"ood.{label}", kind=KINDS, assumes=assumes, source=source, expected=expected)
    return lambda function: restrict_trials(define(function), KINDS if sampled else KINDS[:2])


def r(q: Symbols, information: Term) -> Term:
    """The root of (D)."""
    return np.sqrt(2 * q.sigma**2 * information)


def printed_bound(q: Symbols) -> Term:
    """The bound of Theorem 1, since D(P_{Z_1:n} ‖ Q_{Z_1:n}) = n·kl_data."""
    return np.sqrt(2 * q.sigma**2 * (q.mi_joint + q.n * q.kl_data) / (q.n * q.m))


@_ood("thm1", "Theorem 1, as printed", "refuted", sampled=True)
def thm1(q: Symbols) -> Term:
    """Theorem 1: the gap falls as 1/√(nm).

    The proof fails at two independent steps. Its Term (2) is not the population risk, and its
    Term (3) treats the nm samples as independent, though those of one task share that task. No
    larger constant helps: there are problems whose gap stays the same as m grows.
    """
    return q.gap <= printed_bound(q)


@_ood("thm1.reversed", "Theorem 1, with the gap signed as in Section 2.1", "refuted")
def thm1_reversed(q: Symbols) -> Term:
    """Theorem 1 with the other sign of the gap.

    For learners given as tables, negating the loss negates the gap and keeps the bound, so
    neither sign stands.
    """
    return -q.gap <= printed_bound(q)


@_ood("thm1.in-distribution", "Theorem 1, the case T = U", "refuted", NO_SHIFT)
def thm1_in_distribution(q: Symbols) -> Term:
    """Theorem 1 without a shift.

    The most charitable reading has one task for training and test. All samples are then i.i.d.
    and every divergence is 0, and the bound still fails.
    """
    return q.gap <= np.sqrt(2 * q.sigma**2 * q.mi_joint / (q.n * q.m))


@_ood("thm1.split", "the three-term form after Theorem 1, as printed", "refuted")
def thm1_split(q: Symbols) -> Term:
    """Theorem 1, split into shift, environment and task.

    The paper's D(τ ‖ μ) is read as kl_data/m, with which it equates it. The bound also
    fails with one task for training and test, where every reading of that term is 0.
    """
    return q.gap <= r(q, q.kl_data / q.m) + r(q, q.mi_meta / (q.n * q.m)) + r(q, q.mi_task / q.m)


@_ood("thm1.kl-remark", "the remark after Theorem 1, read with random tasks", "refuted")
def kl_remark(q: Symbols) -> Term:
    """The remark that kl_data/m equals D(τ ‖ μ): the half that fails.

    The equality is true when T and U are one task each, which is a fair reading of "i.i.d.".
    Otherwise τ and μ are random, and here the divergence is read as its mean over both.
    """
    return q.kl_pairs <= q.kl_data / q.m


@_ood("thm1.kl-remark-repaired", OURS, "survived")
def kl_remark_repaired(q: Symbols) -> Term:
    """The remark as an inequality.

    Proof. KL divergence is jointly convex, and it adds over the m samples of a pair of tasks.
    """
    return q.kl_data / q.m <= q.kl_pairs


@_ood("thm1.step-term2", "Term (2) in the proof of Theorem 1", "refuted")
def step_term2(q: Symbols) -> Term:
    """Term (2) is taken for the population risk.

    In Term (2) the hypothesis was fitted to training data. In the population risk it is adapted
    to the test task. This step alone breaks the theorem at n = m = 1, where Term (3) is sound.
    """
    return q.decoupled == q.population


@_ood("thm1.step-term3", "Term (3) in the proof of Theorem 1", "refuted")
def step_term3(q: Symbols) -> Term:
    """Term (3) takes a mean of m losses to be σ/√m-sub-Gaussian.

    This is the variance that the step would need, even given W. Under the mixture Q_Z the
    samples of one task are dependent, so the variance need not fall with m.
    """
    return q.decoupled_var <= q.sigma**2 / q.m


@_ood("thm1.step-chain", "the chain-rule step after Theorem 1", "survived")
def step_chain(q: Symbols) -> Term:
    """The joint information splits between the two levels.

    Proof. Use the chain rule, with H(W_1:n | θ) ≤ Σ H(W_i | θ).
    """
    return q.mi_joint <= q.mi_meta + q.n * q.mi_task


@_ood("thm1.decoupled", OURS, "survived", ONE_TEST_TASK)
def thm1_decoupled(q: Symbols) -> Term:
    """The printed bound is right for Term (2), with one test task.

    Proof. With one test task the nm losses are independent given W_1:n. Centre them there, and
    use (D) and Lemma 9.
    """
    return abs(q.empirical - q.decoupled) <= printed_bound(q)


@_ood("thm1.no-meta", OURS, "survived", NO_SHIFT | ONE_THETA)
def thm1_no_meta(q: Symbols) -> Term:
    """The printed bound is right with no shift and nothing to meta-learn.

    Proof. In the repaired theorem mi_meta and kl_data are 0. Here mi_joint = n·mi_task, and
    mi_task_fresh ≤ mi_task because task → Z → W is a Markov chain.
    """
    return abs(q.gap) <= printed_bound(q)


@_ood("thm1.gibbs", OURS, "survived", GIBBS)
def thm1_gibbs(q: Symbols) -> Term:
    """Gibbs learners never violate Theorem 1, with its own sign, when T = U or m = 1.

    Proof. For a Gibbs learner, β times (its risk on an independent copy of the data, minus its
    risk on its own data) is a symmetrised KL divergence, so it is not negative; β = ∞ is the
    limit. For the meta-learner this bounds `empirical` by the mean training risk on a fresh
    dataset from T, which by (D) exceeds that on one from U by at most the right side. For the
    base learner it bounds the latter by `population`.
    """
    return q.gap <= r(q, q.kl_data)


@_ood("thm1.repaired", OURS, "survived", sampled=True)
def thm1_repaired(q: Symbols) -> Term:
    """Theorem 1, repaired: one root for each level.

    Proof. Let R(θ) be the mean training risk of the base learner on a dataset from Q_Z. Under
    P_θ ⊗ Q_Zⁿ, at each θ, the empirical meta-risk minus R(θ) is a mean of n independent centred
    terms of range 2σ, so it is σ/√n-sub-Gaussian. (D) and Lemma 9 bound |empirical − E R| by
    the first root.

    At a fixed θ and test task μ the m samples are i.i.d., so L(w, Z) − L_μ(w) is
    σ/√m-sub-Gaussian for each w. (D) against P_W ⊗ μᵐ, and then Jensen's inequality, bound
    |E R − population| by the second root. Add the two.
    """
    return abs(q.gap) <= r(q, q.mi_meta / q.n + q.kl_data) + r(q, q.mi_task_fresh / q.m)


@_ood("thm1.repaired-split", OURS, "survived")
def thm1_repaired_split(q: Symbols) -> Term:
    """The repair, split into shift, environment and task.

    Proof. √(x + y) ≤ √x + √y.
    """
    return abs(q.gap) <= r(q, q.kl_data) + r(q, q.mi_meta / q.n) + r(q, q.mi_task_fresh / q.m)


@_ood("thm1.repaired-tasks", OURS, "survived")
def thm1_repaired_tasks(q: Symbols) -> Term:
    """The repair, with the divergence between the environments.

    Proof. kl_data ≤ kl_tasks, by data processing.
    """
    return abs(q.gap) <= r(q, q.mi_meta / q.n + q.kl_tasks) + r(q, q.mi_task_fresh / q.m)


@_ood("thm1.control-drop-m", CONTROL, "refuted")
def thm1_drop_m(q: Symbols) -> Term:
    """Theorem 1 without its 1/m.

    Dropping the 1/m is not enough: Term (2) is still wrong.
    """
    return abs(q.gap) <= r(q, q.mi_joint / q.n + q.kl_data)


@_ood("thm1.control-train-mi", CONTROL, "refuted")
def thm1_train_mi(q: Symbols) -> Term:
    """Theorem 1's repair, with the task-level information taken on training tasks.

    The task-level information must be that on test tasks.
    """
    return abs(q.gap) <= r(q, q.mi_meta / q.n + q.kl_data) + r(q, q.mi_task / q.m)


@_ood("thm1.control-kl-over-m", CONTROL, "refuted")
def thm1_kl_over_m(q: Symbols) -> Term:
    """Theorem 1's repair, with the shift divided by m.

    The shift cannot be divided by m.
    """
    return abs(q.gap) <= r(q, q.mi_meta / q.n + q.kl_data / q.m) + r(q, q.mi_task_fresh / q.m)


@_ood("thm1.control-meta-over-m", CONTROL, "refuted")
def thm1_meta_over_m(q: Symbols) -> Term:
    """Theorem 1's repair, with the meta-learner's information divided by m.

    The meta-learner's information cannot be divided by m.
    """
    return abs(q.gap) <= r(q, q.mi_meta / (q.n * q.m) + q.kl_data) + r(q, q.mi_task_fresh / q.m)


@_ood("thm1.control-one-root", CONTROL, "refuted")
def thm1_one_root(q: Symbols) -> Term:
    """Theorem 1's repair, with both levels under one root.

    The two levels cannot share one root.
    """
    return abs(q.gap) <= r(q, q.mi_meta / q.n + q.kl_data + q.mi_task_fresh / q.m)


@_ood("thm2", "Theorem 2, as printed, with the information at a fixed S", "refuted", STRICT)
def thm2(q: Symbols) -> Term:
    """Theorem 2: the subtask gap falls as 1/√m.

    The step that bounds the log-moment by λ²σ²/(2m) fails twice. Given the super-sample S the
    samples are fixed, so nothing averages over m. And f_i is a difference of two risks, with
    twice their range.

    The paper does not define n_t. Its proof moves it outside the mean over the signs, so we read
    it as half the number of the 2n tasks that equal the target.
    """
    return q.gap_subtask <= q.sigma * q.cmi_subtask / np.sqrt(q.m)


@_ood("thm2.reversed", "Theorem 2, with the gap signed as in Section 2.1", "refuted", STRICT)
def thm2_reversed(q: Symbols) -> Term:
    """Theorem 2 with the other sign of the gap."""
    return -q.gap_subtask <= q.sigma * q.cmi_subtask / np.sqrt(q.m)


@_ood("thm2.averaged", "Theorem 2, with the information of Section 2.1", "refuted", STRICT)
def thm2_averaged(q: Symbols) -> Term:
    """Theorem 2 with the conditional information read as a mean over the super-sample."""
    return q.gap_subtask <= q.sigma * q.cmi_subtask_averaged / np.sqrt(q.m)


@_ood("thm2.repaired", OURS, "survived")
def thm2_repaired(q: Symbols) -> Term:
    """Theorem 2, repaired: twice the range, and no 1/m.

    Proof. At a fixed target and super-sample, f_i lies in an interval of length 4σ; call its
    midpoint c. As E U_i = 0, E U_i f_i = E U_i (f_i − c). With U_i independent of f_i,
    U_i (f_i − c) has mean 0 and size at most 2σ, so (D) gives |E U_i f_i| ≤ 2σ √(2 I(f_i; U_i)).
    Divide by n_t, sum over i, and average.
    """
    return abs(q.gap_subtask) <= 2 * q.sigma * q.cmi_subtask


@_ood("thm2.control-drop-m", CONTROL, "refuted")
def thm2_drop_m(q: Symbols) -> Term:
    """Theorem 2 without its 1/m.

    Dropping the 1/m is not enough: the range is still twice as wide.
    """
    return abs(q.gap_subtask) <= q.sigma * q.cmi_subtask


@_ood("thm2.control-keep-m", CONTROL, "refuted")
def thm2_keep_m(q: Symbols) -> Term:
    """Theorem 2 with its constant doubled.

    Doubling the constant is not enough: nothing averages over m.
    """
    return abs(q.gap_subtask) <= 2 * q.sigma * q.cmi_subtask / np.sqrt(q.m)


@_ood(
    "lemma6",
    "Lemma 6, one instance",
    "survived",
    {"finite kl_data": lambda p: np.isfinite(p.kl_data)},
)
def lemma6(q: Symbols) -> Term:
    """The Donsker-Varadhan inequality, for each hypothesis's risk on a dataset.

    In the proofs here, (D) is its consequence: if X has mean 0 and is s-sub-Gaussian under Q,
    then |E_P X| ≤ √(2 s² D(P ‖ Q)). Apply the lemma to λX, and take the best λ.
    """
    return q.donsker_varadhan <= q.kl_data


@_ood("lemma7", "Lemma 7, one instance", "survived")
def lemma7(q: Symbols) -> Term:
    """Data processing, along tasks → datasets → θ."""
    return q.mi_meta_tasks <= q.mi_meta


@_ood("lemma8", "Lemma 8, one instance", "survived")
def lemma8(q: Symbols) -> Term:
    """The Gaussian has the most entropy for its variance.

    The variable is the index of one training sample plus uniform noise on [0, 1), which keeps
    the entropy and adds 1/12 to the variance.
    """
    return q.sample_entropy <= np.log((q.sample_var + 1 / 12) * 2 * np.pi * np.e) / 2


@_ood("lemma9", "Lemma 9, one instance", "survived")
def lemma9(q: Symbols) -> Term:
    """The divergence from the decoupled law is information plus shift."""
    return q.kl_joint == q.mi_joint + q.n * q.kl_data


SCORECARD = (
    ScorecardRow(
        OOD,
        "Theorem 1",
        (thm1,),
        "Two steps of the proof fail. Term (2) is taken for the population risk, but its "
        "hypothesis was never adapted to the test task. Term (3) treats the samples of a task as "
        "independent, although they share that task.",
        steps=(step_term2, step_term3),
        repaired=thm1_repaired,
    ),
    ScorecardRow(
        OOD,
        "Theorem 2",
        (thm2,),
        "The bound falls with m, but once the super-sample is fixed there is no average over m "
        "samples left to concentrate. The proof also takes the range of f_i to be half of what "
        "it is.",
        repaired=thm2_repaired,
    ),
    ScorecardRow(
        OOD,
        "Lemmas 6 to 9",
        (lemma6, lemma7, lemma8, lemma9),
        "These are general facts that the proofs use. We check one instance of each.",
        minor=True,
    ),
)
