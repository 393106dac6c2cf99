"""Claims in the notation, on a learner that copies its first flip of a coin with the bias 0.3."""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from scipy.special import entr
from scipy.stats import binom

import bayesmeta as bm
from bayesmeta.notation import (
    GIBBS,
    KL,
    UNIT_LOSS,
    ZERO_ONE_LOSS,
    E,
    H,
    I,
    Pr,
    coin,
    kl,
    mean,
    total,
)

COPIER = bm.load(
    {
        "kind": "generative",
        "n": 2,
        "m": 3,
        "train": lambda: jnp.array(0.3),
        "sample": lambda bias: numpyro.sample("flip", dist.Bernoulli(bias)),
        "loss": lambda w, flip: w != flip,
        "loss_range": [0, 1],
        "base": {"learner": lambda key, theta, flips: flips[0] == 1},
    }
)
BLURRED = COPIER.replace(
    {"base.learner": lambda key, theta, z: z.mean(), "loss": lambda w, z: abs(w - z)}
)
RISK, ENTROPY = 2 * 0.3 * 0.7, entr([0.3, 0.7]).sum()


def check(statement, problem=COPIER, **options):
    mine = bm.claim("mine", kind="generative", **options)(lambda q: statement(q, q.training[0]))
    return bm.check(problem, mine, draws=2048)["mine"]


def test_a_learner_that_minds_order_has_an_information_for_each_sample():
    def each(q, task):
        return mean(lambda j: I(task.W, task.S[j]), q.m) <= I(task.W, task.S[0])

    found = check(each)
    assert found.verdict == "holds"
    assert found.lhs.low < ENTROPY / 3 < found.lhs.high and found.rhs.low < ENTROPY < found.rhs.high


def test_the_loss_difference_bound_has_its_closed_form():
    """Only the first pair tells its bit, and does so when the unseen flip differs."""
    id = "lit.meta.loss-difference.task"
    found = bm.check(COPIER, id, draws=4096)[id]
    assert found.verdict == "holds" and found.lhs.low < RISK / 3 < found.lhs.high
    assert found.rhs.low < np.sqrt(2 * RISK * np.log(2) / 3) < found.rhs.high < 0.5


def test_a_false_claim_is_violated():
    found = check(lambda q, task: E(task.gen) <= I(task.loss(task.W, task.S[1]), task.U[1]))
    assert found.verdict == "violated" and "fresh seed" in found.reason


@pytest.mark.parametrize(
    ("term", "reason"),
    [
        (lambda task: I(task.W, task.S), "I(training[0].W; training[0].S): it cannot be simulated"),
        (lambda task: mean(lambda j: H(task.W), 2), "H(training[0].W) cannot be simulated"),
        (lambda task: H(task.loss(task.W, task.S[0])), "coin(loss)"),
        (lambda task: E(np.sqrt(I(task.U[0], task.S[0], at=task.S[1]))), "cannot condition"),
        (lambda task: E(KL(task.posterior, task.posterior)), "needs the laws themselves"),
    ],
)
def test_a_term_that_no_run_can_compute_is_named(term, reason):
    found = check(lambda q, task: abs(E(task.gen)) <= term(task), BLURRED)
    assert found.verdict == "inconclusive" and reason in found.reason
    assert (found.rhs.low, found.rhs.high) == (0, np.inf) and found.lhs.high < 1


FLOATS = COPIER.replace({"m": 10, "loss": lambda w, flip: jnp.where(flip == 1, 1.0, 0.0) + 0 * w})
FLOATS = FLOATS.replace({"base.learner": lambda key, theta, flips: theta})
COUNTS = binom.pmf(np.arange(11), 10, 0.3)


def on_ghosts(task):
    return mean(lambda j: task.loss(task.W, task.ghost[j]), task.m)


@pytest.mark.parametrize(
    ("term", "truth"),
    [
        (lambda t: Pr(on_ghosts(t) - t.empirical_risk(t.W) == 0), COUNTS @ COUNTS),
        (lambda t: Pr(np.exp(-300 * t.empirical_risk(t.W)) > 0), 1),
        (lambda t: Pr(np.exp(30 * (t.S[0] + t.S[1] / 10 - 0.05)) > 2), 0.51),
        (lambda t: H(np.floor(1 / (t.U[0] - 0.5))), np.log(2)),
        (lambda t: E(kl(t.empirical_risk(t.W), 1 - np.exp(-9 * t.U[0]) * on_ghosts(t))), np.inf),
    ],
)
def test_rounding_and_poles_do_not_mislead(term, truth):
    found = check(lambda q, task: term(task) <= 0, FLOATS).lhs
    assert found.low <= truth <= found.high and (truth == np.inf or found.high - found.low < 0.1)


def test_an_integer_loss_may_skip_values_and_needs_no_range():
    powers = {"loss": lambda w, flip: jnp.where(w, 10, 1) * flip, "loss_range": None}
    found = check(lambda q, t: H(t.empirical_risk(t.W)) <= 0, COPIER.replace(powers)).lhs
    assert found.low < ENTROPY + entr(binom.pmf(range(3), 2, 0.3)).sum() < found.high
    assert found.high - found.low < 0.3


def test_a_parameter_is_tried_at_a_few_values_or_pinned():
    def tail(q, task):
        return Pr(task.empirical_risk(task.W) > 0.5) <= q.delta

    chance = 0.3 * 0.7**2 + 0.7 * 0.3**2  # both of the other flips differ
    found = check(tail, for_all={"delta": (0, 1)})
    assert found.verdict == "violated" and found.parameters["delta"] < chance
    assert found.lhs.low < chance < found.lhs.high
    assert check(tail, for_all={"delta": (0.3, 1)}).reason.startswith("at the worst of 5 values")
    pinned = COPIER.replace({"parameters.delta": 0.3})
    assert check(tail, pinned, for_all={"delta": (0, 1)}).verdict == "holds"


@pytest.mark.parametrize(
    ("problem", "assumes", "met"),
    [
        (COPIER, UNIT_LOSS | ZERO_ONE_LOSS, True),
        (COPIER, GIBBS, False),
        (BLURRED, UNIT_LOSS, True),
        (BLURRED, ZERO_ONE_LOSS, False),
        (BLURRED.replace({"loss_range": None, "sigma": 0.5}), UNIT_LOSS, False),
        (BLURRED.replace({"loss_range": [0, 2]}), UNIT_LOSS, False),
    ],
)
def test_assumptions_are_read_from_types_and_ranges(problem, assumes, met):
    found = check(lambda q, task: task.m <= 3, problem, assumes=assumes)
    assert found.verdict == ("holds" if met else "not-applicable")


@pytest.mark.parametrize(
    ("term", "verdict", "reason"),
    [
        (lambda t: E(coin(2 * t.loss(t.W, t.S[1]))), "not-applicable", "bias is outside"),
        (lambda t: E(np.sqrt(t.S[0] - 1)), "not-applicable", "no value"),
        (lambda t: E(t.S[3]), "not-applicable", "past the end"),
        (lambda t: t.beta, "not-applicable", "no beta"),
        (lambda t: total(lambda j: E(t.S[0]), 10**6), "inconclusive", "the limit is 20,000"),
    ],
)
def test_a_term_with_no_meaning_gives_no_verdict(term, verdict, reason):
    found = check(lambda q, task: term(task) <= 1)
    assert found.verdict == verdict and reason in found.reason
