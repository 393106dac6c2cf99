"""The parameters of a claim, each with its open range."""

from collections.abc import Collection, Mapping
from decimal import Context
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from bayesmeta.core.arrays import Floats
from bayesmeta.core.errors import InputError, blaming
from bayesmeta.core.numbers import exact, written
from bayesmeta.formula.tree import as_typed

MAX_PARAMETERS = 4


class OpenRange(NamedTuple):
    low: Fraction | float  # a float is an infinity
    high: Fraction | float

    def holds(self, value: Fraction) -> bool:
        return self.low < value < self.high

    def at(self, place: Floats | float) -> Floats:
        """A smooth map from the line onto the range."""
        place, low, high = np.asarray(place, float), float(self.low), float(self.high)
        if np.isfinite(high - low):
            return low + (high - low) / (1 + np.exp(-place))
        if np.isfinite(low) or np.isfinite(high):
            return low + np.exp(place) if np.isfinite(low) else high - np.exp(-place)
        return np.sinh(place)

    @property
    def middle(self) -> Fraction:
        return Fraction(float(self.at(0)))

    def rounded(
        self, value: Floats | float, digits: int, way: str | None = None
    ) -> Fraction | None:
        """To so many digits, or to as many more as keep it inside. `way` is one of `decimal`'s."""
        shorter = (Context(k, way).create_decimal(float(value)) for k in range(digits, 18))
        return next(filter(self.holds, map(Fraction, shorter)), None)

    def __str__(self) -> str:
        return f"({written(self.low)}, {written(self.high)})"


def read_ranges(for_all: object, taken: Collection[str]) -> dict[str, OpenRange]:
    """`taken` are the names that `q` already has."""
    if for_all is None:
        return {}
    if not isinstance(for_all, Mapping):
        raise InputError('for_all: expected a dict such as {"delta": (0, 1)}')
    if len(for_all) > MAX_PARAMETERS:
        raise InputError(f"for_all: a claim may have {MAX_PARAMETERS} parameters at most")
    ranges = {}
    for name, ends in for_all.items():
        with blaming(f"for_all: {name}"):
            if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
                raise InputError("a parameter needs a name such as delta")
            if name in taken or name.startswith("_"):
                raise InputError(f"q.{name} has a meaning already; choose another name")
            if not isinstance(ends, tuple | list) or len(ends) != 2:
                raise InputError(
                    f"expected the ends of an open range, such as (0, 1), not {ends!r}"
                )
            ranges[name] = OpenRange(*(exact(as_typed(end)) for end in ends))
            if not ranges[name].low < ranges[name].high:
                raise InputError(f"the range {ranges[name]} is empty")
    return ranges
