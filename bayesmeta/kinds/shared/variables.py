"""The random variables of the finite kinds that have two levels."""

from collections.abc import Collection
from fractions import Fraction
from functools import cache, partial

import numpy as np

from bayesmeta.arithmetic import cost
from bayesmeta.arithmetic.floats import RATIONALS, Array
from bayesmeta.core.keys import Section
from bayesmeta.core.problem import Problem, lookup
from bayesmeta.finite.formulas.setting import FiniteSetting, Rule
from bayesmeta.formula.learner_names import EVERY_NAME, two_levels
from bayesmeta.kinds.kind import Variables
from bayesmeta.kinds.numbers import Numbers
from bayesmeta.kinds.shared.finite import FiniteQuantities, Reduction
from bayesmeta.kinds.shared.learner_keys import count_thetas, is_table

MANY_TRAINING_SETS = 2000  # past this, the law of θ comes from the engine for central quantities


def rule_of(learner: Section) -> Rule:
    return Rule(learner.beta, bool(learner.get("symmetric")))


def uniform(numbers: Numbers, *shape: int) -> Array:
    return numbers.ar.lift(np.full(shape, Fraction(1, shape[-1])))


def two_level_variables(reduction: Reduction, names: Collection[str] = EVERY_NAME) -> Variables:
    """`names` are those of the base learner that have a meaning in the kind."""

    def table(numbers: Numbers, name: str) -> Array:
        problem, thetas = numbers.problem, count_thetas(numbers.problem)
        if name in ("laws", "loss", "predictions"):
            return reduction.samples(numbers)[name != "laws"]
        if name == "sigma":
            return reduction.sigma(numbers)
        if name == "theta":
            return FiniteQuantities(reduction, numbers).meta.theta
        if name == "base.prior" and is_table(problem.base):
            return uniform(numbers, thetas, len(problem.base.table[0][0]))
        if name == "meta.prior" and (problem.meta is None or is_table(problem.meta)):
            return uniform(numbers, thetas)
        if name.endswith(".beta") and lookup(problem, name) == np.inf:
            return np.asarray(np.inf)
        return numbers.array(name)

    def setting(problem: Problem) -> FiniteSetting:
        m, exact = getattr(problem, "m", 1), cache(partial(table, Numbers(problem, RATIONALS)))
        datasets = cost.multisets(exact("laws").shape[1], m)
        many = cost.multisets(datasets, problem.n) > MANY_TRAINING_SETS
        meta = problem.meta and rule_of(problem.meta)
        found = FiniteSetting(problem.n, m, reduction.sign, rule_of(problem.base), meta, exact)
        if not (many and reduction.structure(problem).meta_learns):
            return found
        central = FiniteQuantities(reduction, Numbers(problem))
        return found._replace(theta_support=lambda: central.meta.theta_support)

    return Variables(cache(lambda: two_levels(names)), setting, table, learner="base")
