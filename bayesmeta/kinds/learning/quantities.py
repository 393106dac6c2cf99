"""The named scalars of a single task. They mean what they do with two levels."""

from dataclasses import replace
from typing import Any

from bayesmeta.core.numbers import outwards
from bayesmeta.core.problem import Problem
from bayesmeta.formula.operators import E, I
from bayesmeta.formula.readings.printed import latex
from bayesmeta.formula.tree import Term
from bayesmeta.kinds.kind import NONNEGATIVE, KeysOnly, Quantity, Range, by_name, constant
from bayesmeta.kinds.learning.exact import VARIABLES, table
from bayesmeta.kinds.shared.learner_keys import is_table, loss_extremes
from bayesmeta.kinds.shared.vocabulary import shared

_NAMES: Any = VARIABLES.names()


def _losses(problem: Problem) -> Range:
    return outwards(*loss_extremes(problem))


def _differences(problem: Problem) -> Range:
    low, high = loss_extremes(problem)
    return outwards(low - high, high - low)


def _named(name: str, meaning: str, formula: Term) -> Quantity[KeysOnly, object]:
    return Quantity(name, latex(formula, {}), meaning, formula=formula)


_FIT, _RISK = (_NAMES[risk](_NAMES["W"]) for risk in ("empirical_risk", "risk"))

QUANTITIES: dict[str, Quantity[KeysOnly, object]] = by_name(
    replace(_named("empirical", "the mean training risk", E(_FIT)), range=_losses),
    replace(_named("population", "the mean true risk", E(_RISK)), range=_losses),
    replace(_named("gap", "empirical − population: −E gen", E(_FIT - _RISK)), range=_differences),
    replace(
        _named("mi_task", "I(W; S)", I(_NAMES["W"], _NAMES["S"])), range=NONNEGATIVE, unit="nats"
    ),
    constant("m", "m", "the number of samples"),
    shared(
        "sigma",
        lambda solved: solved.numbers.exactly(lambda numbers: table(numbers, "sigma")),
        scale=lambda p: 0.0,
        rational=True,
    ),
    replace(
        constant("learner.beta", r"\beta", "the key learner.beta"),
        name="beta",
        missing=lambda p: "needs a Gibbs [learner]" if is_table(p.learner) else None,
    ),
)
