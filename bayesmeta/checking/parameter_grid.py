"""The values of a claim's parameters that are tried where its terms are sampled.

Each takes a share of the error rate, so they are few. None is near an end of its range, since no
number of runs can show that a probability is below a tiny δ.
"""

import itertools
from collections.abc import Iterator, Mapping
from fractions import Fraction

from bayesmeta.checking.terms import Parameters
from bayesmeta.theory.ranges import OpenRange

# Places for `OpenRange.at`. On (0, 1) they are 0.05, 0.1, 0.25, 0.5 and 0.9.
PLACES = (-2.944, -2.2, -1.1, 0, 2.2)


def most_values(parameters: int) -> int:
    return len(PLACES) ** parameters


class ParameterGrid:
    """It stands where a `ParameterSearch` does."""

    def __init__(self, free: Mapping[str, OpenRange]) -> None:
        self._free = free

    def worst(self) -> list[Parameters]:
        each = [[_round(place, ends) for place in PLACES] for ends in self._free.values()]
        return [dict(zip(self._free, values, strict=True)) for values in itertools.product(*each)]

    def simpler(self, violated: Parameters) -> Iterator[Parameters]:
        return iter(())

    def coverage(self) -> str:
        count = most_values(len(self._free))
        return f"at the worst of {count} values tried of {' and '.join(self._free)}"


def _round(place: float, ends: OpenRange) -> Fraction:
    found = ends.rounded(ends.at(place), 2)
    return ends.middle if found is None else found
