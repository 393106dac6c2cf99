"""Write a bound as its paper does: over random variables, with every expectation in its place.

Everything is a random variable on one probability space, and a number is a constant one. Wherever
an operator takes a variable, a list or a row of variables stands for their tuple.

The examples here evaluate a formula on a learner that sees two flips of a coin with the bias 0.3,
and guesses the commoner side:

    >>> import numpy as np
    >>> import bayesmeta as bm
    >>> from bayesmeta.notation import *
    >>> flips = bm.load({
    ...     "kind": "learning", "m": 2, "data": [0.7, 0.3], "loss": [[0, 1], [1, 0]],
    ...     "learner": {"prior": [0.5, 0.5], "beta": "inf"},
    ... })
    >>> def show(formula):
    ...     mine = bm.claim("mine", kind="learning")(lambda q: formula(q) <= np.inf)
    ...     return round(bm.check(flips, mine)["mine"].lhs.value, 4)
    >>> show(lambda q: E(q.gen))
    0.21

`UNIT_LOSS`, `ZERO_ONE_LOSS`, `GIBBS`, `ERM` and `INTERPOLATING` are dicts for `assumes`, to be
joined by `|`. Random problems and the search are made to meet them.
"""

from bayesmeta.formula.operators import (
    KL,
    TV,
    E,
    H,
    I,
    Pr,
    Var,
    coin,
    density,
    draw,
    greatest,
    kl,
    kl_inverse,
    law,
    leakage,
    least,
    mean,
    renyi,
    sibson,
    sup,
    total,
    where,
)
from bayesmeta.theory.requirements import ERM, GIBBS, INTERPOLATING, UNIT_LOSS, ZERO_ONE_LOSS

__all__ = [
    "ERM",
    "GIBBS",
    "INTERPOLATING",
    "KL",
    "TV",
    "UNIT_LOSS",
    "ZERO_ONE_LOSS",
    "E",
    "H",
    "I",
    "Pr",
    "Var",
    "coin",
    "density",
    "draw",
    "greatest",
    "kl",
    "kl_inverse",
    "law",
    "leakage",
    "least",
    "mean",
    "renyi",
    "sibson",
    "sup",
    "total",
    "where",
]
