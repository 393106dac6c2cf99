"""The excess-risk and regret bounds of the continual meta-learning paper, as we reconstruct them.

Our copy of the paper lacks its displayed formulas, so no claim here is a statement as printed. A
verdict is about our reconstruction, under the reading that its docstring names.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesmeta.core.problem import Problem
from bayesmeta.formula.tree import Relation, Term
from bayesmeta.kinds.continual.bounds import static_bound
from bayesmeta.kinds.excess_risk.task import task_of
from bayesmeta.kinds.shared.convex.constants import LearnerSetting, risk_bound
from bayesmeta.theory.assumptions import Assumption
from bayesmeta.theory.claim import Claim, claim
from bayesmeta.theory.scorecard import DCML, ScorecardRow

HEADING = "Continual meta-learning: our reconstruction of the bounds"

Assumptions = dict[str, Assumption]


def _learner(name: str) -> Assumptions:
    return {f"the learner is {name}": lambda p: p.base.learner == name}


def _unit_loss(p: Problem) -> bool:
    return task_of(p).largest_loss <= 1


def _smooth(p: Problem) -> bool:
    """The squared loss has smoothness s = 2·scale; the absolute loss has none."""
    return p.loss.name == "squared" and p.base.beta * p.loss.scale <= 1


UNIT_LOSS: Assumptions = {"a loss in [0, 1]": _unit_loss}
GIBBS = _learner("gibbs") | UNIT_LOSS
SGD = _learner("sgd") | {"an s-smooth loss, and β ≤ 2/s": _smooth}
SGLD = _learner("sgld") | UNIT_LOSS
RLM = _learner("rlm")
ANY_LEARNER: Assumptions = {
    "a loss in [0, 1] for gibbs and sgld": lambda p: (
        p.base.learner in ("sgd", "rlm") or _unit_loss(p)
    ),
    "an s-smooth loss and β ≤ 2/s for sgd": lambda p: p.base.learner != "sgd" or _smooth(p),
}
HOP: Assumptions = {
    "Λ ≥ 1": lambda p: p.span >= 1,
    "2P ≥ N": lambda p: 2 * p.path_length >= p.slots,
}
EQUAL_SLOTS: Assumptions = {"equal slots": lambda p: p.longest_slot <= p.shortest_slot}


def _dcml(
    label: str, kind: str, origin: str, assumes: Assumptions, expected: str = "survived"
) -> Callable[[Callable[[Any], Relation]], Claim]:
    source = f"reconstructed from {origin}"
    return claim(f"dcml.{label}", kind=kind, assumes=assumes, source=source, expected=expected)


def excess_risk_bound(learner: str, q: Any) -> Term:
    """The learner's bound on symbols, from the formula that gives the quantity `bound`."""
    setting = LearnerSetting(learner, q.m, q.d, q.lipschitz, q.base_steps, q.base_noise)
    return risk_bound(setting, np.sqrt).at(q.base_beta, q.distance)


@_dcml("b3.gibbs", "excess-risk", "Theorem B.3", GIBBS)
def b3_gibbs(q: Any) -> Relation:
    """Our reconstruction of Theorem B.3: the excess risk of the Gibbs learner.

    The prior is N(φ, σ²I) with σ² = 1/(L√(md)). The Gibbs law minimises the empirical risk plus
    its divergence from the prior over β, so it does no worse there than N(w*, σ²I). That costs
    ‖φ − w*‖²/(2σ²β) and Lσ√d, and the generalization gap adds β/(2m).

    On all of R^d a bounded convex loss is constant, so our domain is a ball. The learner draws V
    under the loss of its projection, and returns that projection.
    """
    return q.excess <= excess_risk_bound("gibbs", q)


@_dcml("b4.sgd", "excess-risk", "Theorem B.4", SGD)
def b4_sgd(q: Any) -> Relation:
    """Our reconstruction of Theorem B.4: the excess risk of averaged SGD.

    The descent lemma gives ‖φ − w*‖²/(2Kβ) + βL²/2, for the empirical risk. With β ≤ 2/s a step
    expands no distance, so one changed sample moves the output little, which adds βL²K/m.
    Projecting each step onto the domain expands no distance either.
    """
    return q.excess <= excess_risk_bound("sgd", q)


@_dcml("b5.sgld", "excess-risk", "Theorem B.5, for a loss in [0, 1]", SGLD)
def b5_sgld(q: Any) -> Relation:
    """Our reconstruction of Theorem B.5: the excess risk of SGLD.

    The descent lemma, with the noise's dσ² added at each step, gives all but the last term. That
    one is the generalization gap: the K noisy steps carry at most Kβ²L²/(2σ²) nats about the
    samples, and a loss in [0, 1] is ½-sub-Gaussian. The coefficient of β is cut off in our copy,
    and we derived it.
    """
    return q.excess <= excess_risk_bound("sgld", q)


@_dcml(
    "b5.unbounded",
    "excess-risk",
    "Theorem B.5, for a loss of any size",
    _learner("sgld"),
    "refuted",
)
def b5_unbounded(q: Any) -> Relation:
    """Our reconstruction of Theorem B.5, read without a bound on the loss.

    The paper's section 3 assumes a loss in [0, 1], and Theorem B.5 does not repeat that. It is
    needed. Multiply the loss by c and divide β by c: the iterates are the same, and the excess
    risk grows c times, but the term for the generalization gap does not grow.
    """
    return q.excess <= excess_risk_bound("sgld", q)


@_dcml("b6.rlm", "excess-risk", "Theorem B.6", RLM)
def b6_rlm(q: Any) -> Relation:
    """Our reconstruction of Theorem B.6: the excess risk of regularised loss minimisation.

    The output's objective is at most that of w*, which gives the first term. The objective is
    2/β-strongly convex, so one changed sample moves a loss by at most 2L²β/m.
    """
    return q.excess <= excess_risk_bound("rlm", q)


@_dcml("thm3.1.gibbs", "excess-risk", "Theorem 3.1 and Proposition D.1", GIBBS)
def thm31_gibbs(q: Any) -> Relation:
    """Our reconstruction of Theorem 3.1, for the Gibbs learner.

    Each learner's bound is R ≤ (c0 + c1‖φ − w*‖²)/β + c2β + c3. Equation (1) removes the unknown
    w*: R ≤ E f, with f = κ(aβ′ + (b‖φ − W‖² + ε + ε0)/β′ + Δ), β = (qβ′ + 4c1)/α and
    ε0 = 2α‖W − EW‖².

    Proof. Let the risk grow quadratically: L(w) − L(w*) ≥ (α/2)‖w − w*‖². Jensen gives
    ‖EW − w*‖² ≤ 2R/α. With X = E‖φ − W‖² + E‖W − EW‖², two uses of ‖x + y‖² ≤ 2‖x‖² + 2‖y‖² give
    ‖φ − w*‖² ≤ 4X + 4R/α. Put this in the bound. If αβ > 4c1, then
    R ≤ α(c0 + 4c1X + c2β² + c3β)/(αβ − 4c1), which expands to E f.
    """
    return q.excess <= q.cost


@_dcml("thm3.1.sgd", "excess-risk", "Theorem 3.1 and Proposition D.4", SGD)
def thm31_sgd(q: Any) -> Relation:
    """Our reconstruction of Theorem 3.1, for SGD.

    The proof is that for the Gibbs learner, with β′ scaled so that a = ½. Then
    κ = L√((1/K + 2/m)/α), ε = 2κ² and Δ = 2κ.
    """
    return q.excess <= q.cost


@_dcml("thm3.1.sgld", "excess-risk", "Theorems 3.1 and B.8", SGLD)
def thm31_sgld(q: Any) -> Relation:
    """Our reconstruction of Theorem 3.1, for SGLD.

    The proof is that for the Gibbs learner. The noise adds αdKσ²/2 to ε.
    """
    return q.excess <= q.cost


@_dcml("thm3.1.rlm", "excess-risk", "Theorems 3.1 and B.8", RLM)
def thm31_rlm(q: Any) -> Relation:
    """Our reconstruction of Theorem 3.1, for regularised loss minimisation.

    The proof is that for the Gibbs learner, with c0 = c3 = 0.
    """
    return q.excess <= q.cost


@_dcml(
    "thm3.1.per-sample",
    "excess-risk",
    "Theorem 3.1, with the growth of each sample's loss",
    ANY_LEARNER,
    "refuted",
)
def thm31_per_sample(q: Any) -> Relation:
    """Our reconstruction of Theorem 3.1, read with α the growth of each sample's own loss.

    The text asks that each ℓ(·, z) grow quadratically, and the proof uses the growth of the risk.
    The first does not give the second: under the absolute loss, two samples of almost equal
    weight cancel to an almost flat risk. The output then stops far from w* with a small excess
    risk, but one that this cost is too small to cover.
    """
    return q.excess <= q.cost_per_sample


@_dcml("b9.convex", "continual", "Lemma B.9", {})
def b9_convex(q: Any) -> Relation:
    """Our reconstruction of Lemma B.9: the cost is convex in u = (β′, φ).

    It is checked midway between each u_t of a run and the best u of its slot.

    Proof. For β′ > 0 the second derivative of f along (h0, h) is
    (2κ/β′³)(b‖β′h − h0(φ − w)‖² + (ε + ε0)h0²) ≥ 0.
    """
    return q.cost_midway <= q.tasks * (q.cost + q.lead_dynamic) / 2


@_dcml("c1.replay", "continual", "Theorems C.1, D.2 and D.5", {})
def c1_replay(q: Any) -> Relation:
    """Our reconstruction of Theorem C.1: Meta-OGD approaches the best single meta-parameter.

    The rates γ_t = Λ/(G√t) need hindsight, so no online run has them. A replay freezes the outputs
    of a run, and descends on the frozen costs at those rates, within the smallest box that holds
    the outputs and 0. By Theorem 3.1 the mean cost bounds the average excess risk.

    Proof. Put these rates in the regret bound for any rates, and use Σ 1/√t ≤ 2√T.
    """
    return q.replay_static <= static_bound(q.lead_static, q.span, q.steepness, q.tasks)


@_dcml("thm5.1.replay", "continual", "Theorem 5.1", HOP)
def thm51_replay(q: Any) -> Relation:
    """Our reconstruction of Theorem 5.1: DCML approaches the best meta-parameter of each slot.

    The replay has the rate Λ/(G√k) at step k of a slot, and ρ = (Λ/G)√(2P/N) at its last step.
    All slots share the Λ and G of the whole run, since a slot inherits its first u from the one
    before.

    Proof. In the regret bound for any rates write 1/γ = (1/γ − 1/ρ) + 1/ρ, where ρ ≥ Λ/G as
    2P ≥ N. The first part, with the inner gradient terms, gives (3/2)ΛG√(M_n − 1) for each slot.
    The second telescopes to at most (Λ²/2 + Λ(P − 1))/ρ ≤ Λ²P/ρ, as Λ ≥ 1, and the last steps
    add ρNG²/2.
    """
    steps = 3 * q.slot_roots / 2 + np.sqrt(2 * q.path_length * q.slots)
    return q.replay_dynamic <= q.lead_dynamic + q.span * q.steepness * steps / q.tasks


def equal_slots_bound(q: Any) -> Term:
    steps = 3 * np.sqrt(q.longest_slot - 1) / 2 + np.sqrt(2 * q.path_length / q.slots)
    return q.lead_dynamic + q.span * q.steepness * steps / q.longest_slot


@_dcml("thm6.1.replay", "continual", "Theorems 6.1 and D.3", _learner("gibbs") | EQUAL_SLOTS | HOP)
def thm61_replay(q: Any) -> Relation:
    """Our reconstruction of Theorem 6.1: Theorem 5.1 for the Gibbs learner, with equal slots.

    With V the mean deviation of the outputs in a slot, and H = 1/√M + √(P/N)/M, the rate is
    O((1 + V + H) m^−¼). No instance can test a rate, so the constants are what is checked.
    """
    return q.replay_dynamic <= equal_slots_bound(q)


@_dcml("thm6.2.replay", "continual", "Theorems 6.2 and D.6", _learner("sgd") | EQUAL_SLOTS | HOP)
def thm62_replay(q: Any) -> Relation:
    """Our reconstruction of Theorem 6.2: Theorem 5.1 for SGD, with equal slots.

    With V and H as for Theorem 6.1, the rate is O((V + H)√(1/K + 1/m)).
    """
    return q.replay_dynamic <= equal_slots_bound(q)


@_dcml("thm5.1.any-rate", "continual", "the proof of Theorem 5.1", {})
def thm51_any_rate(q: Any) -> Relation:
    """Our reconstruction of the step behind Theorem 5.1: a regret bound at any positive rates.

    It needs no replay, so it is checked on the run itself. With A_t = ‖u_t − u*_n‖² and Â_n its
    largest value in slot n, the regret is at most Σ_n (Â_n/2) Σ_k max(0, 1/γ_k − 1/γ_k−1) plus
    Σ_t γ_t‖∇f_t‖²/2, where 1/γ is 0 before a slot. Both sides are divided by T.

    Proof. Convexity, and the projection of β′, bound the regret of a step by
    (A_t − A_t+1)/(2γ_t) + γ_t‖∇f_t‖²/2. Sum by parts within each slot.
    """
    return q.regret <= q.regret_bound


SCORECARD = (
    ScorecardRow(
        DCML,
        "Our reconstruction of Theorems B.3, B.4 and B.6",
        (b3_gibbs, b4_sgd, b6_rlm),
        "These bound the excess risk of Gibbs, SGD and regularised loss minimisation. We check "
        "them on a ball, because no loss on all of R^d meets the assumptions of Theorem 3.1.",
    ),
    ScorecardRow(
        DCML,
        "Our reconstruction of Theorem B.5",
        (b5_sgld,),
        "The bound for SGLD needs a loss in [0, 1], which the paper assumes in its section 3. "
        "Our reconstruction is refuted under the reading that drops this assumption.",
        steps=(b5_unbounded,),
    ),
    ScorecardRow(
        DCML,
        "Our reconstruction of Theorem 3.1",
        (thm31_gibbs, thm31_sgd, thm31_sgld, thm31_rlm),
        "Equation (1) needs the risk itself to grow quadratically. Our reconstruction is refuted "
        "under the reading that asks this only of each sample's loss.",
        steps=(thm31_per_sample,),
    ),
    ScorecardRow(
        DCML,
        "Our reconstruction of Lemma B.9",
        (b9_convex,),
        "The cost that DCML descends on is convex in its meta-parameters (β′, φ).",
    ),
    ScorecardRow(
        DCML,
        "Our reconstruction of Theorems C.1 and 5.1",
        (c1_replay, thm51_replay, thm51_any_rate),
        "The learning rates of these theorems are known only once a run has ended, so we check "
        "them on a replay of each run. A further regret bound, which holds for any rates, covers "
        "the run itself.",
    ),
    ScorecardRow(
        DCML,
        "Our reconstruction of Theorems 6.1 and 6.2",
        (thm61_replay, thm62_replay),
        "These are Theorem 5.1 for slots of equal length. We check their constants. No single "
        "problem can test an asymptotic rate.",
    ),
)
