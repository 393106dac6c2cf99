"""Published bounds with two levels, written over the random variables of both learners."""

import numpy as np

from bayesmeta.formula.operators import E, I, Pr, coin, kl, least, mean
from bayesmeta.formula.tree import Term
from bayesmeta.theory.claim import claim
from bayesmeta.theory.lit import DELTA, also_simulated, complexity, posterior_risks
from bayesmeta.theory.requirements import UNIT_LOSS
from bayesmeta.theory.statements import Symbols

HEADING = "Two levels, over random variables"
SCORECARD = ()


@claim(
    "lit.meta.cmi",
    kind="supervised",
    assumes=UNIT_LOSS,
    source="after Steinke and Zakynthinou 2020, at each level",
)
def meta_cmi(q: Symbols) -> Term:
    """A super-sample at each level bounds the gap to a new task from the training environment.

    Proof. Add and subtract the new task's training risk, whose mean is the meta-learner's true
    risk. Use `lit.cmi` on the meta-learner, and on the base learner at each θ and task. Then use
    Jensen's inequality: given the pairs, the task says nothing more about W or the bits.
    """
    task = q.new_task(q.train)
    environment = np.sqrt(2 * I(q.theta, q.meta.U, given=q.meta.pairs) / q.n)
    within = np.sqrt(2 * I(task.W, task.U, given=[task.pairs, q.theta]) / q.m)
    return abs(E(task.risk(task.W) - q.meta.empirical_risk(q.theta))) <= environment + within


@claim(
    "lit.meta.pac-bayes",
    kind="supervised",
    assumes=UNIT_LOSS,
    for_all=DELTA,
    source="after Seeger 2002, one level up as in Pentina and Lampert 2014",
)
def hyperposterior(q: Symbols) -> Term:
    """The PAC-Bayes bound for the hyper-posterior, at the level of the environment.

    Proof. As for `lit.pac-bayes.seeger`: the n datasets are independent samples, and the base
    learner's mean training risk on one is a loss of θ in [0, 1].
    """
    fit, risk = posterior_risks(q.meta)
    return Pr(kl(fit, risk) > complexity(q.meta, q.n, q.delta) / q.n) <= q.delta


@also_simulated("meta.loss-difference", "Wang and Mao 2023, with two levels", UNIT_LOSS)
def loss_difference(q: Symbols) -> Term:
    """The information in one loss on a training sample and one on a new task.

    It reads only losses, so it applies to a network of any size and to a learner with no density.

    Proof. A coin keeps the mean of a loss. So the gap is the mean over i and j of E[±Δ], where Δ is
    the difference of the two coins in the order that a fair bit gives, and the sign is that bit's.
    For an independent bit this has mean 0, and |Δ| ≤ 1. Use (D), and then Jensen's inequality.
    """
    new = q.new_task(q.test)

    def information(i: Term, j: Term) -> Term:
        task = q.training[i]
        seen, unseen = task.loss(task.W, task.S[j]), new.loss(new.W, new.ghost[j])
        return I((2 * task.U[j] - 1) * (coin(unseen) - coin(seen)), task.U[j])

    return abs(q.gap) <= np.sqrt(2 * mean(lambda i: mean(lambda j: information(i, j), q.m), q.n))


@also_simulated("meta.loss-difference.task", "Wang and Mao 2023, on a new task", UNIT_LOSS)
def loss_difference_on_a_task(q: Symbols) -> Term:
    """The same for the base learner alone, between its losses on a pair of a new task's samples.

    Proof. As for `lit.cmi.loss-difference`, with a coin in the place of each loss. Then use
    Jensen's inequality.
    """
    task = q.new_task(q.test)

    def information(j: Term) -> Term:
        first, second = task.loss(task.W, task.pairs[j])
        return I(coin(second) - coin(first), task.U[j])

    return abs(q.gen) <= np.sqrt(2 * mean(information, q.m))


@also_simulated(
    "meta.within-tasks", "Chen, Shui and Marchand 2021, for the training tasks", UNIT_LOSS
)
def within_tasks(q: Symbols) -> Term:
    """The joint information does give the rate 1/(nm), for the gap on the training tasks.

    Proof. Given the tasks, the nm samples are independent, so (D) bounds the gap by the information
    given the tasks. The learners see the tasks only through Z, so that is at most I(θ, W_1:n; Z).
    """
    gap = mean(lambda i: E(q.training[i].gen), q.n)
    return abs(gap) <= np.sqrt(I([q.theta, q.W], q.Z) / (2 * q.n * q.m))


@claim(
    "lit.meta.excess-risk",
    kind="supervised",
    assumes=UNIT_LOSS,
    source="after Xu and Raginsky 2022",
)
def minimum_excess_risk(q: Symbols) -> Term:
    """The minimum excess risk: the best learner that sees samples, against one that knows the task.

    Proof. Let X be one more sample. Given S, the task's best hypothesis has at least the first
    term's loss on a copy of X that is independent of the task. By (D), the excess is at most
    √(I(τ; X | S)/2). The m terms of the chain rule for I(τ; S) are each at least I(τ; X | S).
    """
    task = q.training[0]

    def best(known: Term) -> Term:
        return E(least(lambda w: E(task.risk(w), at=known), task.hypotheses))

    return best(task.S) - best(task.tau) <= np.sqrt(I(task.tau, task.S) / (2 * q.m))
