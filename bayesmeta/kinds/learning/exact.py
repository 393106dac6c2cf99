"""A single task as the tables that the engine for formulas takes."""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from bayesmeta.arithmetic.floats import FLOATS, RATIONALS, Array
from bayesmeta.core.problem import Problem, given, read
from bayesmeta.finite.formulas.setting import FiniteSetting
from bayesmeta.formula.learner_names import one_learner
from bayesmeta.kinds import supervised
from bayesmeta.kinds.kind import Variables
from bayesmeta.kinds.numbers import Numbers
from bayesmeta.kinds.shared.learner_keys import loss_extremes
from bayesmeta.kinds.shared.variables import rule_of


def table(numbers: Numbers, name: str) -> Array:
    ar, problem = numbers.ar, numbers.problem
    if name == "laws":
        return ar.xp.stack([numbers.array("data"), numbers.array("target")])
    if name == "sigma":
        return (ar.max(numbers.array("loss")) + ar.max(-numbers.array("loss"))) / 2
    if name == "predictions" and name not in given(problem):
        return numbers.array("loss")
    if name == "base.beta":
        infinite = problem.learner.beta == math.inf
        return np.asarray(math.inf) if infinite else numbers.array("learner.beta")
    if name.startswith("base."):  # there is one θ
        return numbers.array(name.replace("base", "learner"))[None]
    return numbers.array(name)


def setting(problem: Problem) -> FiniteSetting:
    exact = partial(table, Numbers(problem, RATIONALS))
    return FiniteSetting(1, problem.m, 1, rule_of(problem.learner), None, exact)


VARIABLES = Variables(cache(one_learner), setting, table, learner="learner")


def depth(problem: Problem) -> float:
    """A term may be as small as the rarest dataset times the least weight of the learner."""
    rarity = -problem.m * FLOATS.lift_log(problem.data).min()
    beta = problem.learner.beta if problem.learner.beta not in (None, math.inf) else 0
    low, high = loss_extremes(problem)
    return float(rarity + beta * (high - low)) / math.log(2)


def model(problem: Problem) -> Callable[[], object]:
    """That of the supervised problem with this one task."""
    learner = dict(given(problem)["learner"])
    if "table" in learner:
        learner |= {"table": [learner["table"]], "prior": None}
    else:
        learner |= {"prior": [learner["prior"]]}
    keys = {"kind": "supervised", "n": 1, "m": problem.m, "tasks": [problem.data], "train": [1]}
    return read(supervised.KIND, keys | {"loss": problem.loss, "base": learner}).model
