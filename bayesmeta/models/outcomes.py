"""The joint outcomes of finite sites, counted first and then listed by their index."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import jax.numpy as jnp
import numpy as np
from jax import Array

from bayesmeta.arithmetic.counting import compositions
from bayesmeta.core.arrays import Integers


@dataclass(frozen=True)
class Outcomes:
    """The values of one site. An entry is an integer from `low` to `high` or, if it has an
    `event` axis, a vector of counts with such a total."""

    shape: tuple[int, ...]
    event: tuple[int, ...]
    low: int
    high: int

    @property
    def entries(self) -> int:
        return math.prod(self.shape) // math.prod(self.event)

    @property
    def choices(self) -> int:
        """The outcomes of one entry."""
        if not self.event:
            return self.high - self.low + 1
        (parts,) = self.event
        return math.comb(self.high + parts, parts) - math.comb(self.low - 1 + parts, parts)

    @property
    def count(self) -> int:
        return self.choices**self.entries

    def at(self, index: Array | int) -> Array:
        """The value with this index, from 0 to `count` − 1. Each entry is one of its digits."""
        return self.with_digits(index // self.choices ** np.arange(self.entries) % self.choices)

    def with_digits(self, digits: Array | Integers) -> Array:
        """The value whose entries have these places among their choices."""
        digits = jnp.asarray(digits)  # a scan indexes the value with a traced step
        entries = jnp.asarray(self._counts)[digits] if self.event else self.low + digits
        return jnp.reshape(entries, self.shape)

    def listed(self) -> Integers:
        """[choice, number]: the outcomes of one entry."""
        return self._counts if self.event else np.arange(self.low, self.high + 1)[:, None]

    @cached_property
    def _counts(self) -> Integers:
        """[choice, part]"""
        totals = range(self.low, self.high + 1)
        return np.concatenate([compositions(total, self.event[0]) for total in totals])


def count_states(sites: Mapping[str, Outcomes]) -> int:
    return math.prod(outcomes.count for outcomes in sites.values())


def state_at(sites: Mapping[str, Outcomes], index: Array) -> dict[str, Array]:
    """The joint outcome with this index, from 0 to `count_states` − 1."""
    values = {}
    for name, outcomes in sites.items():
        index, own = divmod(index, outcomes.count)
        values[name] = outcomes.at(own)
    return values
