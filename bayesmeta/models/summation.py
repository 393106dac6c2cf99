"""Summing the finite latent sites of a factor, by variable elimination.

Each entry of a density reads only a few latent entries. Latent entries that no density reads
together get one colour, and take their values in step. So the tables of a plate of labels with K
classes come from K runs of the model, and those of a hidden chain from K².
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayesmeta.core.arrays import Integers
from bayesmeta.core.errors import TooLarge
from bayesmeta.estimators.regression import AnyArray
from bayesmeta.estimators.variational import possible
from bayesmeta.fields.backends.floats import FloatBackend
from bayesmeta.fields.elimination import eliminate
from bayesmeta.fields.evaluator import Evaluator
from bayesmeta.fields.field import Axis, Field, in_order, shape_over
from bayesmeta.models.integrand import Integrand
from bayesmeta.models.network.nodes import linked
from bayesmeta.models.outcomes import Outcomes, count_states
from bayesmeta.models.program import Values

ALWAYS_SUMMED = 4  # states, however large the model
LISTED_STATES = 16  # so few are listed sooner than their dependences are read
MAX_RUNS = 4096
MAX_CELLS = 2**20  # for one sum, at an effort of 1: in its runs, and in its elimination

Scope = tuple[int, ...]  # latent entries


class _Pattern(NamedTuple):
    """What the members of a plate have in common. Entries are numbered within the member."""

    colours: tuple[int, ...]  # [entry]
    scopes: tuple[Scope, ...]  # [table]


@dataclass(frozen=True, eq=False)
class Summation:
    """A term is the log density of one entry of a site. A table sums the terms of one scope."""

    integrand: Integrand
    space: dict[str, Outcomes]
    colours: tuple[int, ...]  # [latent entry]
    choices: tuple[int, ...]  # [colour]
    terms: list[Integers]  # [table, term], for the tables with each number of terms
    patterns: dict[_Pattern, Integers]  # [member, table]

    @property
    def runs(self) -> int:
        return math.prod(self.choices)

    @property
    def steps(self) -> int:
        """Of the elimination. Under JAX, each is compiled on its own."""
        return sum(len(pattern.colours) for pattern in self.patterns)

    @cached_property
    def cells(self) -> int:
        """About how many numbers one sum computes."""
        total = self.runs * self.integrand.graph.size
        for pattern, members in self.patterns.items():
            waiting = [self._eliminated(pattern, np.zeros((1, *self.choices, members.shape[1])))]
            while waiting:
                total += (field := waiting.pop()).cells * len(members)
                waiting += field.args
        return total

    def tables(self, position: Values, values: Values) -> Array:
        """[colour..., table], with the other latent sites at `position`."""

        def terms(digits: Array) -> Array:
            return self.integrand.terms({**position, **self._state(digits)}, values)

        grid = np.indices(self.choices).reshape(len(self.choices), -1).T
        found = possible(jax.vmap(terms)(jnp.asarray(grid)))
        tables = jnp.hstack([found[:, places].sum(axis=-1) for places in self.terms])
        return tables.reshape(*self.choices, -1)

    def totals(self, tables: AnyArray, xp: ModuleType) -> AnyArray:
        """[row]: the logarithm of the sum over all states, from [row, colour..., table]."""
        total = xp.zeros(len(tables))
        for pattern, members in self.patterns.items():
            own = xp.moveaxis(tables[..., members], -2, 1)
            field = self._eliminated(pattern, own.reshape(-1, *own.shape[2:]))
            total += Evaluator(FloatBackend(xp)).value(field).reshape(len(tables), -1).sum(axis=1)
        return total

    def _state(self, digits: Array) -> dict[str, Array]:
        state, first = {}, 0
        for name, outcomes in self.space.items():
            own = np.array(self.colours[first : first + outcomes.entries], dtype=int)
            state[name], first = outcomes.with_digits(digits[own]), first + outcomes.entries
        return state

    def _eliminated(self, pattern: _Pattern, tables: AnyArray) -> Field:
        """Over the rows of [row, colour..., table]."""
        rows, axes = Axis(len(tables)), [Axis(self.choices[c]) for c in pattern.colours]

        def weights(index: int, scope: Scope) -> Field:
            own = [pattern.colours[entry] for entry in scope]
            at = (slice(None) if colour in own else 0 for colour in range(len(self.choices)))
            order = (1 + sorted(own).index(colour) for colour in own)
            table = tables[(slice(None), *at, index)].transpose(0, *order)
            kept = in_order([rows, *(axes[entry] for entry in scope)])
            return Field(kept, lambda backend: table.reshape(shape_over(kept)))

        return eliminate([weights(*pair) for pair in enumerate(pattern.scopes)], axes)


def plan_summation(
    integrand: Integrand, space: dict[str, Outcomes], effort: float, *, terms: int | None = None
) -> Summation | None:
    """For the product of the first `terms` terms, or of all. None if it costs too much."""
    choices = [own.choices for own in space.values() for _ in range(own.entries)]
    scopes = integrand.scopes(tuple(space)) if count_states(space) > LISTED_STATES else None
    if scopes is None:
        if count_states(space) > MAX_RUNS:
            return None
        scopes = [tuple(range(len(choices)))] * integrand.count_terms(integrand.scored)
    by_scope: dict[Scope, list[int]] = defaultdict(list)
    for term, scope in enumerate(scopes[:terms]):
        by_scope[scope].append(term)
    if any(math.prod(choices[entry] for entry in scope) > MAX_RUNS for scope in by_scope):
        return None
    by_length: dict[int, list[Scope]] = defaultdict(list)
    for scope, own in by_scope.items():
        by_length[len(own)].append(scope)
    tables = [scope for same in by_length.values() for scope in same]
    colours, sizes = _colouring(choices, tables)
    places = [np.array([by_scope[scope] for scope in same]) for same in by_length.values()]
    plan = Summation(integrand, space, colours, sizes, places, _patterns(tables, colours))
    if count_states(space) <= ALWAYS_SUMMED:
        return plan
    try:
        is_cheap = plan.runs <= MAX_RUNS and plan.cells <= MAX_CELLS * effort
    except TooLarge:
        return None
    return plan if is_cheap else None


def _colouring(choices: list[int], scopes: list[Scope]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The colour of each entry, and the number of values that each colour takes."""
    neighbours: dict[int, set[int]] = defaultdict(set)
    for scope in scopes:
        for entry in scope:
            neighbours[entry].update(scope)
    colours: dict[int, int] = {}
    sizes: list[int] = []
    # Outwards from the entries that have a colour, so that a chain or a tree takes only two.
    waiting = list(reversed(range(len(choices))))
    while waiting:
        if (entry := waiting.pop()) in colours:
            continue
        taken = {colours.get(other) for other in neighbours[entry]}
        free = (c for c, size in enumerate(sizes) if size == choices[entry] and c not in taken)
        colours[entry] = next(free, len(sizes))
        if colours[entry] == len(sizes):
            sizes.append(choices[entry])
        waiting += sorted(neighbours[entry] - colours.keys(), reverse=True)
    return tuple(colours[entry] for entry in range(len(choices))), tuple(sizes)


def _patterns(scopes: list[Scope], colours: tuple[int, ...]) -> dict[_Pattern, Integers]:
    """The groups of tables that share no entry. Those of one pattern are summed side by side."""
    groups: dict[int, list[int]] = defaultdict(list)
    for table, leader in enumerate(linked(scopes)):
        groups[leader].append(table)
    patterns: dict[_Pattern, list[list[int]]] = defaultdict(list)
    for tables in groups.values():
        entries = sorted({entry for table in tables for entry in scopes[table]})
        numbers = {entry: number for number, entry in enumerate(entries)}
        own = tuple(tuple(numbers[entry] for entry in scopes[table]) for table in tables)
        patterns[_Pattern(tuple(colours[entry] for entry in entries), own)].append(tables)
    return {pattern: np.array(members) for pattern, members in patterns.items()}
