"""The rows of a learner's table, and tabulating a user's function on them."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

import numpy as np

from bayesmeta.arithmetic import cost
from bayesmeta.core.errors import InputError, TooLarge, blaming
from bayesmeta.core.keys import MAX_ENTRIES, Keys, distribution

Table = tuple[tuple[Fraction, ...], ...]
MAX_SAMPLES = 20_000_000  # that a function is shown in all
EVERY_ORDER = 1024  # up to so many sequences, a symmetric function is checked on each
SHUFFLED = 200  # and otherwise on so many, shuffled
SAME = 1e-9  # probabilities that differ by less differ by the order of a float sum


def datasets(values: Sequence[int], length: int, *, symmetric: bool) -> Iterator[tuple[int, ...]]:
    """In the order of a table's rows, which is a dictionary's. A symmetric table has only those
    whose entries never fall."""
    if symmetric:
        return itertools.combinations_with_replacement(values, length)
    return itertools.product(values, repeat=length)


class TableRows:
    """A learner's input is an array of that `shape`, whose entries have so many `values`."""

    def __init__(self, learner: Keys, values: int, shape: tuple[int, ...]) -> None:
        self._learner, self._values, self._shape = learner, values, shape
        self._length, self._symmetric = math.prod(shape), learner.raw("symmetric") is True
        self.axis = "dataset in rising order" if self._symmetric else "dataset"

    def count(self, width: int) -> int:
        """How many there are. TooLarge if so many rows of that width are past the limit."""
        if self._symmetric:
            rows = cost.multisets(self._values, self._length)
            needed = f"a row for each multiset of {self._length} samples"
        else:
            rows, needed = (
                cost.power(self._values, self._length),
                f"{self._values}^{self._length} rows",
            )
        if (
            self._length > MAX_ENTRIES
            or rows * width > MAX_ENTRIES
            or rows * self._length > MAX_SAMPLES
        ):
            by_counts = len(self._shape) == 1 and not self._symmetric
            cure = "if it ignores order, write symmetric = true" if by_counts else None
            cause = f"it would need {needed}; the limit is {MAX_ENTRIES:,} numbers"
            raise TooLarge(cause, cure=cure).at(self._learner.path_of("table"))
        return rows

    def tabulate(
        self, function: Callable[..., object], width: int | None, axis: str, *theta: int
    ) -> Table:
        def call(z: Sequence[int]) -> tuple[Fraction, ...]:
            nonlocal width
            given = np.reshape(z, self._shape)
            with blaming(f"at z = {_brief(given)}{''.join(f', theta = {t}' for t in theta)}"):
                try:
                    row = np.asarray(function(given.copy()[()], *theta))
                except Exception as error:  # shrinking may ask for sizes that it cannot take
                    raise InputError(f"its function raised {error!r}") from error
                width = width or row.size
                if row.shape != (width,):
                    cause = f"expected a probability for each {axis}, got shape {row.shape}"
                    raise InputError(cause)
                return distribution(list(row.astype(int) if row.dtype == bool else row))

        rows = {z: call(z) for z in self._listed(symmetric=self._symmetric)}
        for z in self._reordered(list(rows)):
            if max(abs(a - b) for a, b in zip(call(z), rows[tuple(sorted(z))], strict=True)) > SAME:
                both = f"{_brief(np.array(z))} and {_brief(np.sort(z))}"
                raise InputError(f"it is declared symmetric, but differs between {both}")
        return tuple(rows.values())

    def _listed(self, *, symmetric: bool) -> Iterator[tuple[int, ...]]:
        return datasets(range(self._values), self._length, symmetric=symmetric)

    def _reordered(self, rising: list[tuple[int, ...]]) -> Iterator[tuple[int, ...]]:
        """The inputs on which a function that is declared symmetric is checked."""
        if not self._symmetric:
            return iter(())
        if cost.power(self._values, self._length) <= EVERY_ORDER:
            return self._listed(symmetric=False)
        rng = np.random.default_rng(0)
        picked = rng.integers(len(rising), size=SHUFFLED)
        return (tuple(rng.permutation(rising[k]).tolist()) for k in picked)


def _brief(z: np.ndarray) -> str:
    text = str(z.tolist())
    return text if len(text) <= 80 else f"{text[:60]} … {text[-15:]}"
