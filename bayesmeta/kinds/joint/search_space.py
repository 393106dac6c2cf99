"""Where the search starts among joint laws, and how one is made smaller."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from random import Random

import numpy as np

from bayesmeta.arithmetic.floats import fractions
from bayesmeta.core.limits import Limit
from bayesmeta.core.problem import Problem
from bayesmeta.formula.declarations import Declarations, Declared
from bayesmeta.kinds.joint.keys import is_deterministic
from bayesmeta.kinds.joint.tables import Inputs, Row, certain, count_numbers, tabulate
from bayesmeta.kinds.kind import Changes, Family, Ladder, Rungs, SearchSpace, Tunable
from bayesmeta.kinds.shared.ladders import COUNTS, ODDS, skewed
from bayesmeta.kinds.shared.search_space import renormalised

CLIMBED, GROWN = Limit(400, "numbers"), Limit(1200, "numbers")
# What a variable makes of its parents' values, before any noise.
GATES: dict[str, Callable[[Inputs], int]] = {
    "parities": sum,
    "copies of the last parent": lambda parents: parents[-1],
    "copies of the first parent": lambda parents: parents[0],
    "maxima": max,
    "minima": min,
    "tests of equality": lambda parents: len(set(parents)) > 1 if parents[1:] else parents[0] != 0,
}
NOISES = (0, *(Fraction(1, k) for k in (10**6, 1000, 100, 10, 4, 2)), Fraction(9, 10))
NOISES += (Fraction(99, 100), Fraction(999, 1000))
SHIFTS = tuple(Fraction(k) ** s for k, s in ((100, -1), (3, -1), (1, 1), (3, 1), (100, 1)))


def templates(declarations: Declarations) -> list[list[Changes]]:
    """A climb cannot change a deterministic table, so each size comes with several."""

    def template(size: int, gate: Callable[[Inputs], int]) -> Changes:
        chance = Random(size)

        def generic() -> Fraction:
            return Fraction(chance.randrange(10**4, 10**5), 10**5)

        def row(declared: Declared, parents: Inputs) -> Row:
            if declared.deterministic:
                return certain(gate(parents or (0,)) % size, size)
            return renormalised([generic() for _ in range(size)])

        return tabulate(declarations, size, lambda x: partial(row, x), lambda _: generic())

    some_are_fixed = any(declared.deterministic for declared in declarations.variables)
    gates = [GATES[name] for name in ("parities", "maxima", "tests of equality")]
    affordable = [k for k in range(2, 17) if CLIMBED.admits(_count_cells(declarations, k))]
    sizes = dict.fromkeys([*affordable[:2], *affordable[-1:], *affordable[2:3]])
    return [
        [template(size, gate) for gate in (gates if some_are_fixed else gates[:1])]
        for size in sizes
        if declarations.variables
    ]


def _count_cells(declarations: Declarations, size: int) -> int:
    """Those of its tables, or of a term that reads up to four variables."""
    return max(count_numbers(declarations, size), size ** min(len(declarations.variables), 4))


def families(declarations: Declarations) -> list[Family]:
    """Each variable is a gate of its parents, or with some chance a fresh draw from a skewed law.
    The skew grows from each variable to the next, so that those with no parents differ."""

    def keys(gate: Callable[[Inputs], int], at: Rungs) -> Changes:
        size, noise = at["size"], at["noise"]
        GROWN.require(count_numbers(declarations, size), "its tables have")

        def rule(declared: Declared) -> Callable[[Inputs], Row]:
            if declared.deterministic:
                return lambda parents: certain(gate(parents or (0,)) % size, size)
            odds = at["odds of a symbol"] * at["shift"] ** declarations.variables.index(declared)
            fresh = skewed(size, odds)
            rows = [
                [noise * p + (1 - noise) * (k == x) for k, p in enumerate(fresh)]
                for x in range(size)
            ]
            return lambda parents: rows[gate(parents) % size] if parents else fresh

        return tabulate(declarations, size, rule, lambda inputs: Fraction(gate(inputs) % size > 0))

    ladders = [
        Ladder("size", (*COUNTS, 256, 512), 2),
        Ladder("noise", NOISES, Fraction(1, 10)),
        Ladder("odds of a symbol", ODDS, 1),
        Ladder("shift", SHIFTS, 1),
    ]
    names = (
        list(GATES)
        if any(len(x.parents) > 1 for x in declarations.variables)
        else ["maxima", "tests of equality"]
    )
    return [
        Family(name, ladders, partial(keys, GATES[name]))
        for name in names
        if declarations.variables
    ]


def tunables(problem: Problem) -> list[Tunable]:
    tables = [Tunable(f"variables.{name}.table", "rows") for name in problem.variables]
    return [*tables, *(Tunable(f"functions.{name}", "box") for name in problem.functions or ())]


def smaller(problem: Problem) -> Iterator[Changes]:
    """Without one value, or with a variable that ignores a parent or is certain."""
    size = problem.size
    halves = [range(size // 2)] if size > 3 else []
    without_one = (np.delete(range(size), value) for value in reversed(range(size)) if size > 1)
    for kept in (*halves, *without_one):
        yield _on_values(problem, list(kept))
    for name, variable in reversed(list(problem.variables.items())):
        key, table = f"variables.{name}.table", fractions(variable.table)
        yield {key: np.broadcast_to(fractions(certain(0, size)), table.shape).tolist()}
        for axis in range(table.ndim - 1):
            for value in range(min(size, 2)):
                yield {key: np.take(table, [value] * size, axis).tolist()}


def _on_values(problem: Problem, kept: list[int]) -> Changes:
    def part(table: object) -> np.ndarray:
        entries = fractions(table)
        return entries[np.ix_(*[kept] * entries.ndim)]

    changes: Changes = {"size": len(kept)}
    for name, variable in problem.variables.items():
        rows = part(variable.table)
        if is_deterministic(variable.table):  # it stays so
            rows[..., 0] += 1 - rows.sum(axis=-1)
        changes[f"variables.{name}.table"] = renormalised(rows)
    return changes | {
        f"functions.{f}": part(x).tolist() for f, x in (problem.functions or {}).items()
    }


def search_space(declarations: Declarations) -> SearchSpace:
    return SearchSpace(
        partial(templates, declarations), tunables, smaller, (), partial(families, declarations)
    )
