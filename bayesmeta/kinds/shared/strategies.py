"""Hypothesis strategies for the parts of small problems.

They reach what bounds break on: zeros, ties, tiny probabilities, tables and infinite betas.
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from hypothesis import strategies as st

from bayesmeta.arithmetic.floats import fractions
from bayesmeta.core.errors import InputError

MAX_TABLE_ROWS = 32
LOSS_SCALES = ((1, 0), (1, 0), (1, 0), (3, -1), (Fraction(1, 5), 2))  # each with its shift
BETAS = (1, 0, math.inf, 4, Fraction(1, 10), Fraction(1, 2), 2, 10, 60)


def rows(size: int) -> st.SearchStrategy[tuple[Fraction, ...]]:
    """A distribution over `size` outcomes."""

    def normalised(weights: Sequence[int]) -> tuple[Fraction, ...]:
        weights = weights if any(weights) else [1] * size
        return tuple(Fraction(weight, sum(weights)) for weight in weights)

    weight = st.sampled_from((1, 0, 2, 3, 0, 4, 5, 9, 19, 999))
    # Hypothesis favours zeros and repeats, on which little is learned; plain chance does not.
    even = st.randoms(use_true_random=True).map(lambda r: [r.randint(1, 9) for _ in range(size)])
    return (even | st.lists(weight, min_size=size, max_size=size)).map(normalised)


def sparse_rows(size: int) -> st.SearchStrategy[list[Fraction]]:
    """Uniform on one or two outcomes. Supports that differ make divergences infinite."""
    supports = st.sets(st.integers(0, size - 1), min_size=1, max_size=2)
    return supports.map(lambda kept: [Fraction(i in kept, len(kept)) for i in range(size)])


def table(entry: st.SearchStrategy[Any], *shape: int) -> st.SearchStrategy[Any]:
    """Nested lists of a shape."""
    for length in reversed(shape):
        entry = st.lists(entry, min_size=length, max_size=length)
    return entry


def unit_numbers() -> st.SearchStrategy[Fraction]:
    """A number in [0, 1]. Sums of these often tie, as 0.1 + 0.2 does with 0.3."""
    even = st.randoms(use_true_random=True).map(lambda r: r.randint(0, 10))
    return (even | st.sampled_from((0, 10, 1, 2, 3))).map(lambda tenths: Fraction(tenths, 10))


def size(draw: st.DrawFn, fixed: Mapping[str, Any], most: int, *places: tuple[str, int]) -> int:
    """The length of an axis: up to `most`, unless a pinned key has it at one of these depths."""
    for key, depth in places:
        if (value := pinned(fixed, key)) is not None and not callable(value):
            if fractions(value).ndim <= depth:
                raise InputError(f"{key}: expected lists nested {depth + 1} deep, or more")
            return fractions(value).shape[depth]
    return draw(st.sampled_from([length for length in (2, 1, 2, 2, 2, 3, 3, 4) if length <= most]))


def outputs_of(table: object, m: int, *theta: int) -> int | None:
    """How many hypotheses a learner has that is pinned as a function."""
    try:
        row = table(np.zeros(m, dtype=int), *theta) if callable(table) else None
        return None if row is None else np.asarray(row).size
    except (TypeError, LookupError, ArithmeticError):  # reading the problem will name the fault
        return None


def pinned(fixed: Mapping[str, Any], key: str) -> Any:
    """The pinned value of a key, given dotted (`base.prior`) or nested, or None."""
    section, _, inner = key.partition(".")
    return fixed.get(key, (fixed.get(section) or {}).get(inner) if inner else None)


def environments(draw: st.DrawFn, tasks: int, *, subtask: bool = False) -> dict[str, Any]:
    """`train`, and often `test` and a `subtask`, which is usually narrower than `train`."""
    keys: dict[str, Any] = {"train": draw(rows(tasks))}
    one_task = st.integers(0, tasks - 1).map(lambda k: [int(i == k) for i in range(tasks)])
    keys["test"] = draw(st.one_of(st.none(), rows(tasks), one_task))
    if subtask:
        keys["subtask"] = draw(st.one_of(one_task, rows(tasks), one_task.map(list), st.none()))
    return keys


def learners(
    draw: st.DrawFn, fixed: Mapping[str, Any], n: int, datasets: int | None, hypotheses: int
) -> dict[str, Any]:
    """`base` and often `meta`. They may be tables, if there are few ordered `datasets`."""

    def tabular(level: str, length: int | None) -> bool:
        if pinned(fixed, f"{level}.table") is not None:
            return True
        others = ("prior", "beta", "symmetric")
        gibbs = any(pinned(fixed, f"{level}.{key}") is not None for key in others)
        small = length is not None and length <= MAX_TABLE_ROWS
        return small and not gibbs and draw(st.sampled_from((False, False, True)))

    places = ("base.prior", 0), ("base.table", 0), ("meta.prior", 0), ("meta.table", 1)
    most = 1 if callable(pinned(fixed, "base.table")) else 3  # it may know no other θ
    thetas = 1 if fixed.get("meta", True) is None else size(draw, fixed, most, *places)
    keys: dict[str, Any] = {}
    if pinned(fixed, "base.table") is not None:
        keys["base"] = {}
    elif tabular("base", datasets):
        keys["base"] = {"table": draw(table(rows(hypotheses), thetas, datasets or 1))}
    else:
        prior = draw(table(rows(hypotheses), thetas))
        keys["base"] = {"prior": prior, "beta": draw(st.sampled_from(BETAS))}
    if thetas == 1 and not any(key.startswith("meta.") for key in fixed):
        return keys
    sequences = None if datasets is None else datasets ** min(n, MAX_TABLE_ROWS)
    if tabular("meta", sequences):
        keys["meta"] = {"table": draw(table(rows(thetas), sequences or 1))}
    else:
        keys["meta"] = {"prior": draw(rows(thetas)), "beta": draw(st.sampled_from(BETAS))}
    return keys
