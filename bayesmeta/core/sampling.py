"""The settings of a computation that may sample."""

import numbers
from dataclasses import dataclass

import numpy as np

from bayesmeta.core.errors import InputError, nearest

METHODS = ("auto", "exact", "mcmc")
MIN_DRAWS, MAX_DRAWS = 16, 10_000_000
MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Sampling:
    """A `method` of "auto" is kept as None. `draws` is None for the estimator's own default.
    `confidence` is that of each figure."""

    method: str | None = None
    draws: int | None = None
    confidence: float = 0.99
    seed: int = 0

    def __post_init__(self) -> None:
        if self.method not in (None, *METHODS):
            raise InputError(f"method: unknown '{self.method}'; {nearest(self.method, METHODS)}")
        if self.method == "auto":
            object.__setattr__(self, "method", None)
        if self.draws is not None:
            require_integer("draws", self.draws, MIN_DRAWS, MAX_DRAWS)
        if not (isinstance(self.confidence, numbers.Real) and 0 < self.confidence < 1):
            raise InputError(f"confidence: expected a number in (0, 1), got {self.confidence!r}")
        require_integer("seed", self.seed, 0, MAX_SEED)

    @property
    def alpha(self) -> float:
        """The chance that a figure's interval misses."""
        return 1 - self.confidence


def require_integer(name: str, value: object, low: int, high: int) -> None:
    """Refuse an argument that is not a whole number from `low` to `high`."""
    whole = isinstance(value, int | np.integer)
    if not whole or isinstance(value, bool) or not low <= value <= high:
        raise InputError(f"{name}: expected an integer from {low} to {high:,}, got {value!r}")
