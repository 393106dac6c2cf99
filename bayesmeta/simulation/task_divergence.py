"""D(T ‖ U), between the tasks that the two environments return.

The programs give densities for their sites, not for their tasks. If both make the task by the same
function of the same sites, the divergence of those sites is an upper bound, and it is the truth
only if that function is one to one.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import jax
import numpyro
from jax.tree_util import Partial

from bayesmeta.core.errors import TooLarge
from bayesmeta.core.figure import Figure, certain, clipped
from bayesmeta.core.sampling import Sampling
from bayesmeta.estimators.bracket import bracket
from bayesmeta.estimators.confidence import rare_event_allowance
from bayesmeta.models.network.reader import NotFinite
from bayesmeta.models.program import run
from bayesmeta.models.questions import kl_divergence
from bayesmeta.simulation import cost, shift
from bayesmeta.simulation.datasets import flat
from bayesmeta.simulation.environments import Environments
from bayesmeta.simulation.invertibility import read_dependence

TASK = "the returned task"  # the name of a site


def task_divergence(environments: Environments, sampling: Sampling) -> Figure:
    train, test = environments.setting.train, environments.setting.test
    ours, theirs = read_dependence(train), read_dependence(test)
    sites = sorted(ours.sites)
    comparable = ours.sites == theirs.sites and shift.same_tasks(environments, sites)

    def between_sites(confidence: float) -> Figure:
        return kl_divergence(
            lambda: train(),
            lambda: test(),
            sites,
            draws=sampling.draws,
            confidence=confidence,
            seed=sampling.seed,
        )

    if not ours.sites and not theirs.sites:  # one fixed task each
        return certain(0.0 if comparable else math.inf, sampling.confidence)
    if comparable and ours.one_to_one and theirs.one_to_one:
        return between_sites(sampling.confidence)
    if _is_finite(train) and _is_finite(test):
        with suppress(TooLarge, NotFinite):
            return kl_divergence(
                _with_task_site(train), _with_task_site(test), TASK, method="exact"
            )

    alpha = sampling.alpha / 2
    count = cost.count_datasets(environments.setting, sampling.draws)
    below = bracket(
        shift.contrast(environments, count, lambda summary: summary.task),
        {},
        confidence=1 - alpha,
        least_margin=rare_event_allowance(alpha, count, 1.0),
        reason="train and test do not make their tasks in the same way from the same sites",
    )
    figure = replace(below, confidence=sampling.confidence)
    if not comparable:
        return figure
    reason = (
        "the task may not be a one-to-one function of its sites, so their divergence is only an "
        "upper bound"
    )
    return clipped(replace(figure, reason=reason), 0.0, between_sites(1 - alpha).high)


def _is_finite(program: Partial) -> bool:
    finite = []
    jax.eval_shape(
        lambda: finite.extend(law.has_enumerate_support for law in run(program).laws.values())
    )
    return all(finite)


def _with_task_site(program: Partial) -> Callable[[], object]:
    return lambda: numpyro.deterministic(TASK, flat(program()).astype(float))
