"""Assumptions that know how to make a problem meet them, so that no trial is wasted."""

import contextlib
import itertools
import math
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from bayesmeta.arithmetic.floats import RATIONALS, fractions, support
from bayesmeta.core.arrays import Fractions
from bayesmeta.core.errors import InputError
from bayesmeta.core.keys import Section
from bayesmeta.core.problem import (
    Problem,
    given,
    replaces_a_function,
    text_of,
    values_of,
)
from bayesmeta.formula.operators import E, mean
from bayesmeta.formula.tree import Term
from bayesmeta.kinds.kind import Changes, Tunable, kind_of
from bayesmeta.kinds.numbers import Numbers
from bayesmeta.kinds.shared.learner_keys import is_table, minds_order
from bayesmeta.kinds.shared.table_rows import datasets
from bayesmeta.theory.assumptions import Assumption, problem_of

BETAS = (1, 4, Fraction(1, 2), 2, 10, 60, Fraction(1, 10))
MAX_SUBSETS = 1000


@dataclass(frozen=True)
class Requirement:
    """`impose` gives the changes after which a problem passes the `test`. `restrict` says how the
    search may then move its loss."""

    test: Callable[[Problem, Any], object]
    impose: Callable[[Problem], Changes]
    restrict: Callable[[Tunable, Problem], Tunable | None] = lambda loss, problem: loss

    def __call__(self, p: Any, q: object) -> object:
        problem = problem_of(p)
        return kind_of(problem).has_learner and self.test(problem, q)


def requirements_among(assumptions: Iterable[Assumption]) -> list[Requirement]:
    return [assumption for assumption in assumptions if isinstance(assumption, Requirement)]


def impose(assumptions: Iterable[Assumption], problem: Problem) -> Problem:
    """A problem like this one that meets the requirements among some assumptions, as far as its
    kind and a user's own learner allow."""
    if not kind_of(problem).has_learner or kind_of(problem).sample_terms:
        return problem
    for requirement in requirements_among(assumptions):
        changes = requirement.impose(problem)
        if changes and not replaces_a_function(problem, changes):
            with contextlib.suppress(InputError):  # the kind has no such key
                problem = problem.replace(changes)
    return problem


def restrict(
    assumptions: Iterable[Assumption], problem: Problem, tunables: Sequence[Tunable]
) -> list[Tunable]:
    """What the search may move without leaving the requirements."""
    kept: Sequence[Tunable | None] = tunables
    for requirement in requirements_among(assumptions):
        kept = [requirement.restrict(t, problem) if t and t.key == "loss" else t for t in kept]
    return [tunable for tunable in kept if tunable is not None]


def _table(problem: Problem, name: str) -> Fractions:
    variables = kind_of(problem).variables
    assert variables is not None
    return variables.table(Numbers(problem, RATIONALS), name)


def _learner(problem: Problem) -> tuple[str, Section]:
    variables = kind_of(problem).variables
    assert variables is not None and variables.learner is not None
    return variables.learner, values_of(problem)[variables.learner]


def _unit_loss(problem: Problem) -> Fractions:
    loss = _table(problem, "loss")
    low, high = loss.min(), loss.max()
    if low >= 0 and high <= 1:
        return loss
    return (loss - low) / (high - low) if high > low else loss * 0


def _new_loss(problem: Problem, loss: Fractions) -> Changes:
    return {} if (loss == _table(problem, "loss")).all() else {"loss": loss.tolist()}


def _zero_one_loss(problem: Problem) -> Changes:
    return _new_loss(problem, fractions((_unit_loss(problem) * 2 > 1).astype(int)))


def _with_beta(problem: Problem, beta: Fraction | float, prior: object = None) -> Changes:
    key, learner = _learner(problem)
    if prior is None:
        prior = learner.prior or _table(problem, "base.prior").tolist()
    return (
        {}
        if (learner.beta, learner.prior) == (beta, prior)
        else {key: {"prior": prior, "beta": beta}}
    )


def _is_tempered(problem: Problem) -> bool:
    learner = _learner(problem)[1]
    return learner.get("learner") != "sgld" and learner.beta not in (None, 0, math.inf)


def _temper(problem: Problem) -> Changes:
    if _is_tempered(problem):
        return {}
    return _with_beta(problem, BETAS[zlib.crc32(text_of(problem).encode()) % len(BETAS)])


def _training_risk(q: Any) -> Term:
    """With two levels: on the training tasks, and on a new one."""
    if "training" not in dir(q):
        return E(q.empirical_risk(q.W))

    def on(task: Any) -> Term:
        return E(task.empirical_risk(task.W))

    return on(q.new_task(q.test)) + mean(lambda i: on(q.training[i]), q.n)


def _interpolates(problem: Problem, q: Any) -> object:
    has_samples = "m" in values_of(problem)
    return has_samples and _table(problem, "loss").min() >= 0 and _training_risk(q) <= 0


def _is_interpolating_table(problem: Problem) -> bool:
    learner, loss = _learner(problem)[1], _table(problem, "loss")
    if not is_table(learner) or "m" not in values_of(problem) or loss.min() < 0:
        return False
    chosen = np.asarray(support(_table(problem, "base.table")).any(axis=0))  # [z, w]
    listed = datasets(range(loss.shape[1]), problem.m, symmetric=not minds_order(learner))
    return not any(loss[row][:, list(z)].any() for row, z in zip(chosen, listed, strict=True))


def _interpolate(problem: Problem) -> Changes:
    """Give each set of symbols that a dataset can hold a hypothesis with no loss there, and let
    the learner minimise over all hypotheses."""
    if _is_interpolating_table(problem):
        return {}
    loss = _unit_loss(problem).copy()
    (hypotheses, symbols), seen = loss.shape, min(getattr(problem, "m", 1), loss.shape[1])
    if math.comb(symbols, seen) > MAX_SUBSETS:
        seen = symbols
    for k, subset in enumerate(itertools.combinations(range(symbols), seen)):
        if loss[:, subset].any(axis=1).all():
            loss[k % hypotheses, subset] = Fraction(0)
    learner = _learner(problem)[1]
    prior = fractions(learner.prior or _table(problem, "base.prior"))
    prior = prior if support(prior).all() else (prior + Fraction(1, hypotheses)) / 2
    changes = _new_loss(problem, loss) | _with_beta(problem, math.inf, _nested(prior))
    return changes | ({"predictions": None} if changes and "predictions" in given(problem) else {})


def _nested(table: Fractions) -> tuple[object, ...]:
    return tuple(map(_nested, table)) if table.ndim > 1 else tuple(table)


def _keep_zeros(loss: Tunable, problem: Problem) -> Tunable:
    return replace(loss, top=loss.top * support(problem.loss).astype(int))


UNIT_LOSS: dict[str, Assumption] = {
    "a loss in [0, 1]": Requirement(
        lambda problem, q: all(0 <= x <= 1 for x in _table(problem, "loss").ravel().tolist()),
        lambda problem: _new_loss(problem, _unit_loss(problem)),
    )
}
ZERO_ONE_LOSS: dict[str, Assumption] = {
    "a loss of 0 or 1": Requirement(
        lambda problem, q: all(x in (0, 1) for x in _table(problem, "loss").flat),
        _zero_one_loss,
        lambda loss, problem: None,
    )
}
GIBBS: dict[str, Assumption] = {
    "a Gibbs learner with 0 < β < ∞": Requirement(lambda p, q: _is_tempered(p), _temper)
}
ERM: dict[str, Assumption] = {
    "a learner that minimises the training risk": Requirement(
        lambda problem, q: _learner(problem)[1].beta == math.inf,
        lambda problem: _with_beta(problem, math.inf),
    )
}
INTERPOLATING: dict[str, Assumption] = {
    "no negative loss, and a training risk of 0": Requirement(
        _interpolates, _interpolate, _keep_zeros
    )
}
