"""Published bounds, restated in this project's notation, as baselines and as a check on the engine.

Each rests on the proof given here, and not on its paper's wording. A task-level bound is computed
for each θ and test task, and each side is then averaged. The means over W and the samples come
first, inside the absolute value or the divergence. (D) is as in `ood.lemma6`.

The other `lit_` modules state bounds over random variables, with the helpers that are here.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bayesmeta.formula.operators import KL, E
from bayesmeta.formula.tree import Term
from bayesmeta.theory.assumptions import Assumption
from bayesmeta.theory.claim import Claim, Statement, claim, restrict_trials
from bayesmeta.theory.statements import Symbols

HEADING = "Published bounds, restated"
SCORECARD = ()
DELTA = {"delta": (0.0, 1.0)}


def single_task(
    name: str,
    source: str,
    assumes: Mapping[str, Assumption] | None = None,
    for_all: Mapping[str, tuple[float, float]] | None = None,
) -> Callable[[Statement], Claim]:
    return claim(f"lit.{name}", kind="learning", assumes=assumes, source=source, for_all=for_all)


def posterior_risks(learner: Symbols) -> tuple[Term, Term]:
    """The training risk and the true risk of the posterior. Both are functions of the samples."""
    w, samples = learner.W, learner.S
    return E(learner.empirical_risk(w), at=samples), E(learner.risk(w), at=samples)


def complexity(learner: Symbols, samples: Term, delta: Term) -> Term:
    """The numerator of a PAC-Bayes bound."""
    return KL(learner.posterior, learner.prior) + np.log(2 * np.sqrt(samples) / delta)


def _tempered(level: str) -> dict[str, Assumption]:
    def met(p: Any) -> bool:
        learner = getattr(p, level)
        return learner is not None and learner.learner == "gibbs" and 0 < learner.beta < np.inf

    return {f"a Gibbs {level} learner with 0 < β < ∞": met}


def _after(
    name: str, authors: str, assumes: Mapping[str, Assumption] | None = None
) -> Callable[[Statement], Claim]:
    return claim(f"lit.{name}", kind="supervised", assumes=assumes, source=f"after {authors}")


def also_simulated(
    name: str, authors: str, assumes: Mapping[str, Assumption] | None = None
) -> Callable[[Statement], Claim]:
    """A bound whose terms can all be sampled on a generative problem. Those are costly, so
    `verify` draws only supervised ones."""
    kinds = "supervised", "generative"
    define = claim(f"lit.{name}", kind=kinds, assumes=assumes, source=f"after {authors}")
    return lambda function: restrict_trials(define(function), kinds[:1])


@_after("xu-raginsky", "Xu and Raginsky 2017")
def xu_raginsky(q: Symbols) -> Term:
    """The information between the hypothesis and the whole dataset.

    At each θ and test task it bounds |E gen|, and both sides are then averaged. It does not bound
    E|gen|; for that, see `lit.absolute-gap`.

    Proof. For a fixed w, L(w, Z) − L_μ(w) is σ/√m-sub-Gaussian. Use (D) against P_W ⊗ P_Z.
    """
    return q.gen_abs <= np.sqrt(2 * q.sigma**2 / q.m) * q.root_mi_fresh


@_after("bu-zou-veeravalli", "Bu, Zou and Veeravalli 2020")
def bu_zou_veeravalli(q: Symbols) -> Term:
    """The information about one sample at a time.

    Proof. E gen is the mean over j of the change in E ℓ(W, S_j) from the joint law to the product
    of its marginals. Bound each change by (D).
    """
    return q.gen_abs <= np.sqrt(2 * q.sigma**2) * q.root_mi_sample


@_after("rodriguez-galvez", "Rodríguez-Gálvez et al. 2021")
def rodriguez_galvez(q: Symbols) -> Term:
    """Total variation, one sample at a time.

    Proof. Each of the same changes is at most the range of the loss times the total variation.
    """
    return q.gen_abs <= 2 * q.sigma * q.tv_sample


@_after("steinke-zakynthinou", "Steinke and Zakynthinou 2020")
def steinke_zakynthinou(q: Symbols) -> Term:
    """The information about which half of a super-sample was seen.

    Proof. E gen is the mean over j of the loss on the unseen member of pair j minus that on the
    seen one. Given the super-sample and independent bits, these are independent fair signs times
    numbers of size at most 2σ. Use (D) on their mean.
    """
    return q.gen_abs <= 2 * q.sigma * np.sqrt(2 / q.m) * q.root_cmi_dataset


@_after("haghifam", "Haghifam et al. 2020")
def haghifam(q: Symbols) -> Term:
    """The same, one pair at a time and at each super-sample.

    Proof. Use (D) on each pair's term.
    """
    return q.gen_abs <= 2 * q.sigma * np.sqrt(2) * q.root_cmi_sample


@_after("harutyunyan", "Harutyunyan et al. 2021")
def harutyunyan(q: Symbols) -> Term:
    """The same, with losses in place of the hypothesis.

    Proof. The term of pair j depends on W only through its two losses on that pair.
    """
    return q.gen_abs <= 2 * q.sigma * np.sqrt(2) * q.root_cmi_losses


@_after("hellstrom-durisi", "Hellström and Durisi 2022")
def hellstrom_durisi(q: Symbols) -> Term:
    """A bound on the divergence between the mean training risk and the midpoint of the two means.

    Proof. As for `lit.catoni`, applied to the seen member of each pair, whose mean under an
    independent bit is the mean of the pair.
    """
    return q.kl_risks_midway <= q.cmi_losses


@_after("catoni", "Catoni 2007, in expectation")
def catoni(q: Symbols) -> Term:
    """A bound on the divergence between the mean training risk and the mean true risk.

    Those means are over W and the samples, at each θ and test task. It does not bound the mean
    divergence between the risks of one draw.

    Proof. d_c(q, p) = cq − log(1 − p + p·eᶜ) is jointly convex, its supremum over c is d(q ‖ p),
    and E exp d_c(X, E X) ≤ 1 for X in [0, 1]. Change measure for the m samples at once, use
    Jensen's inequality, and take the supremum.
    """
    return q.kl_risks <= q.mi_task_fresh / q.m


@_after("mcallester", "McAllester 2013, in expectation")
def mcallester(q: Symbols) -> Term:
    """A PAC-Bayes bound on the mean risk, against the learner's own prior.

    Proof. The information is at most the mean divergence K from any prior, and
    d(q ‖ p) ≥ (p − q)²/2p for p ≥ q. So by `lit.catoni` the mean risks satisfy
    R̄ − r̄ ≤ √(2R̄K/m) ≤ R̄/2 + K/m.
    """
    return q.scaled_risk <= 2 * (q.scaled_fit + q.kl_prior / q.m)


@_after("aminian", "Aminian et al. 2021", _tempered("base"))
def aminian(q: Symbols) -> Term:
    """The mean gap of a Gibbs learner is exactly its symmetrised information.

    Proof. Mutual plus lautum information is the mean of log P(w | z) under the joint law minus
    its mean under the product law. The prior and the normaliser cancel, and β E gen is left.
    """
    return q.gen == (q.mi_task_fresh + q.lautum_task) / q.base_beta


@also_simulated("gibbs-rate", "Xu and Raginsky 2017, with Aminian et al. 2021", _tempered("base"))
def gibbs_rate(q: Symbols) -> Term:
    """The mean gap of a Gibbs learner falls as β/m.

    Proof. At each θ and task, β E gen ≥ I ≥ m (E gen)²/2σ², by `lit.aminian` and `lit.xu-raginsky`.
    """
    return q.gen <= 2 * q.sigma**2 * q.base_beta / q.m


def environment_term(q: Symbols) -> Term:
    return np.sqrt(2 * q.sigma**2 * (q.mi_meta / q.n + q.kl_data))


def task_term(q: Symbols) -> Term:
    return np.sqrt(2 * q.sigma**2 / q.m) * q.root_mi_marginal


@also_simulated("masiha", "Masiha et al. 2021")
def masiha(q: Symbols) -> Term:
    """The meta-learner pays for what it memorises, and for the shift.

    Proof. Use (D) on the empirical meta-risk, against P_θ ⊗ Q_Zⁿ. The divergence is
    mi_meta + n·kl_data.
    """
    return abs(q.gap_env) <= environment_term(q)


@_after("wu", "Wu et al. 2020")
def wu(q: Symbols) -> Term:
    """The same, one training task at a time.

    Proof. For one dataset the divergence is I(θ; Z_i) + kl_data.
    """
    return abs(q.gap_env) <= np.sqrt(2 * q.sigma**2) * q.root_mi_one_task


@_after("jose-simeone", "Jose and Simeone 2021", {"T = U": lambda p: p.test == p.train})
def jose_simeone(q: Symbols) -> Term:
    """The meta-generalization gap, without a shift.

    Proof. It is `lit.jose-simeone.transfer` with kl_data = 0.
    """
    return abs(q.gap) <= np.sqrt(2 * q.sigma**2 * q.mi_meta / q.n) + task_term(q)


@_after("jose-simeone.transfer", "Jose, Simeone and Durisi 2020")
def jose_simeone_transfer(q: Symbols) -> Term:
    """The meta-generalization gap, with a shift.

    Proof. Bound gap_env by `lit.masiha`. θ is independent of the fresh task, so it can be summed
    out of the base learner, and `lit.xu-raginsky` bounds gap_task.
    """
    return abs(q.gap) <= environment_term(q) + task_term(q)


@_after("aminian.meta", "Aminian et al. 2021", _tempered("meta"))
def aminian_meta(q: Symbols) -> Term:
    """The same identity for a Gibbs meta-learner.

    Proof. As for `lit.aminian`, one level up: datasets are the samples, and g is the loss.
    """
    return q.gen_meta == (q.mi_meta + q.lautum_meta) / q.meta_beta
