"""The quantities that the engine gives any finite kind, with that kind's ranges."""

import math
from collections.abc import Callable
from dataclasses import replace

from bayesmeta.arithmetic.floats import Scalar
from bayesmeta.core.problem import Problem
from bayesmeta.finite.sampled import SampledQuantities
from bayesmeta.kinds.kind import NONNEGATIVE, Details, Quantity, by_name
from bayesmeta.kinds.shared.finite import FiniteQuantities, Reduction
from bayesmeta.kinds.shared.formulas import of_any_finite_kind, with_formulas
from bayesmeta.kinds.shared.learner_keys import count_thetas
from bayesmeta.kinds.shared.vocabulary import central, shared

FiniteQuantity = Quantity[FiniteQuantities, SampledQuantities]
_OF_N_OUTPUTS: Details = {"scale": lambda p: 5.0 * p.n}  # differences of entropies of n outputs


def in_scores(reduction: Reduction) -> Details:
    """The details of a quantity that is a mean score."""
    return {"range": reduction.bounds, "scale": reduction.magnitude}


def in_differences(reduction: Reduction) -> Details:
    """The details of a quantity that is a difference of two mean scores."""
    return {"range": reduction.differences, "scale": reduction.magnitude}


def central_quantities(reduction: Reduction) -> dict[str, FiniteQuantity]:
    quantities = central(
        empirical=in_scores(reduction),
        population=in_scores(reduction),
        gap=in_differences(reduction),
        mi_meta={"range": lambda p: (0.0, math.log(count_thetas(p)) * (1 + 1e-15))},
        mi_joint=_OF_N_OUTPUTS | {"costliest": True},
    )
    quantities["kl_tasks"] = replace(quantities["kl_tasks"], sampled=None)  # it is always cheap
    return with_formulas(quantities, of_any_finite_kind())


def further_quantities(reduction: Reduction) -> dict[str, FiniteQuantity]:
    quantities: list[FiniteQuantity] = [
        shared("decoupled", lambda solved: solved.decoupled, **in_scores(reduction)),
        shared("kl_joint", lambda solved: solved.kl_joint, **_OF_N_OUTPUTS),
        shared("mi_meta_tasks", lambda solved: solved.mi_meta_tasks, **_OF_N_OUTPUTS),
        Quantity(
            "gap_subtask",
            r"\mathrm{gap}_{\mathrm{sub}}",
            "the subtask gap: picked minus other, on the super-sample's copies of a target task",
            lambda solved: solved.subtask.gap,
            missing=_no_subtask,
            optional=True,
            range=reduction.differences,
            scale=lambda p: 2.0 * p.n * reduction.magnitude(p),
        ),
    ]
    return with_formulas(by_name(*quantities), of_any_finite_kind())


def of_subtask(
    name: str, symbol: str, meaning: str, rule: Callable[[FiniteQuantities], Scalar]
) -> FiniteQuantity:
    """A mean of roots of conditional informations."""
    return Quantity(
        name,
        symbol,
        meaning,
        rule,
        range=NONNEGATIVE,
        missing=_no_subtask,
        scale=lambda p: 2.0 * p.n,
        optional=True,
    )


def sigma(reduction: Reduction) -> FiniteQuantity:
    """For a kind whose tasks give samples."""
    details: Details = {"scale": lambda p: 0.0, "rational": True}
    return shared("sigma", lambda solved: solved.numbers.exactly(reduction.sigma), **details)


def _no_subtask(problem: Problem) -> str | None:
    return "needs the key `subtask`" if problem.subtask is None else None
