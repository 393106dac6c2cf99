"""What the engine for formulas is told of a problem."""

from fractions import Fraction

import numpy as np

from bayesmeta.arithmetic.floats import RATIONALS, Array
from bayesmeta.core.problem import Problem
from bayesmeta.fields import field
from bayesmeta.finite.formulas.compiler import Compiler
from bayesmeta.finite.formulas.setting import FiniteSetting, NetworkSetting
from bayesmeta.formula.tree import Term
from bayesmeta.kinds.kind import kind_of
from bayesmeta.kinds.numbers import Numbers

QUANTITY = "q."  # a field with such a name is that quantity, and any other is a table


def compiler_for(problem: Problem, slowness: int = field.LEAST_SLOWNESS) -> Compiler:
    kind = kind_of(problem)

    def setting() -> FiniteSetting | NetworkSetting:
        assert kind.variables is not None and kind.variables.setting is not None
        return kind.variables.setting(problem)

    def quantity(name: str) -> field.Field | Term:
        found = kind.quantities[name]
        if found.exact is None and found.formula is not None:
            return found.formula
        if found.exact is None or not found.rational:
            return field.supplied([], QUANTITY + name)
        value = np.asarray(found.exact(kind.solve(Numbers(problem, RATIONALS))), dtype=object)
        if name in kind.sizes:
            return field.constant(Fraction(value.item()))
        return field.table([], value, QUANTITY + name)

    return Compiler(setting, quantity, slowness)


def table_of(numbers: Numbers, name: str) -> Array:
    variables = kind_of(numbers.problem).variables
    assert variables is not None
    return variables.table(numbers, name)
