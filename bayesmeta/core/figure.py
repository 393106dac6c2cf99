"""A number with its interval: the form of every result."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal, localcontext
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bayesmeta.core.diagnostics import Diagnostics

if TYPE_CHECKING:
    from xarray import DataTree


@dataclass(frozen=True)
class Figure:
    """A value, and an interval that holds the truth. Every quantity is one.

    An exact figure's interval covers rounding. A sampled one's holds with its `confidence`.
    `float(figure)` is its value. A format such as `:.3f` shows it, with any sampled interval.

    Args:
        value: The result, or for a sampled figure an estimate inside the interval.
        low: The lower end, which may be minus infinity.
        high: The upper end, which may be infinite.
        confidence: The chance that the interval holds the truth; None unless it is sampled.
        diagnostics: Of a sampled figure: `draws` (how many), the estimators that gave its `lower`
            and `upper` ends and, where a chain must have mixed, `rhat`, `ess` and `acceptance`.
            `failure` is present if the figure decides nothing, and says why.
        draws: The draws behind a sampled figure, as a tree that ArviZ reads.
        reason: Why an end of the interval is trivial, or why its ends are far apart.

    Example:
        >>> import bayesmeta as bm
        >>> figure = bm.Figure(0.5, 0.4, 0.7, confidence=0.99)
        >>> float(figure), figure.low <= 0.6 <= figure.high
        (0.5, True)
        >>> f"{figure:.3f}"
        '0.500 [0.400, 0.700]'
    """

    value: float
    low: float
    high: float
    confidence: float | None = None
    diagnostics: Mapping[str, float | str] | None = None
    draws: DataTree | None = field(default=None, repr=False, compare=False)
    reason: str | None = None

    def __float__(self) -> float:
        return self.value

    def __format__(self, spec: str) -> str:
        """The value in that format, and if it is sampled its interval too, rounded outwards."""
        if not spec or self.confidence is None:
            return format(self.value, spec) if spec else str(self)
        low, high = _rounded(self.low, spec, ROUND_FLOOR), _rounded(self.high, spec, ROUND_CEILING)
        return f"{self.value:{spec}} [{low}, {high}]"


def _rounded(end: float, spec: str, way: str) -> str:
    with localcontext(rounding=way):
        return format(Decimal(str(end)) if math.isfinite(end) else end, spec)


def within(value: float, error: float = 0.0) -> Figure:
    """A figure that is not sampled, and is off by at most `error`."""
    value = float(value)
    return Figure(value, value - float(error), value + float(error))


def sampled(
    value: float,
    low: float,
    high: float,
    *,
    confidence: float,
    draws: Mapping[str, ArrayLike],
    diagnostics: Diagnostics | None = None,
    reason: str | None = None,
) -> Figure:
    """A sampled figure.

    Each array of `draws` has axes [chain, draw, ...], or [draw] for independent draws. They
    become the `posterior` group of a tree that ArviZ reads.
    """
    import xarray

    variables = {}
    for name, values in draws.items():
        values = np.atleast_2d(np.asarray(values))
        # Variables of one Dataset must agree on their lengths; ArviZ needs these two names.
        extra = [f"{name}_dim_{axis}" for axis in range(values.ndim - 2)]
        variables[name] = (["chain", "draw", *extra], values)
    posterior = xarray.Dataset(variables)
    chains, length = posterior.sizes["chain"], posterior.sizes["draw"]
    posterior = posterior.assign_coords(chain=np.arange(chains), draw=np.arange(length))
    low, high = float(low), float(high)
    return Figure(
        min(max(float(value), low), high),
        low,
        high,
        confidence,
        {"draws": chains * length, **(diagnostics or Diagnostics()).as_dict()},
        xarray.DataTree.from_dict({"posterior": posterior}),
        reason,
    )


def certain(value: float, confidence: float) -> Figure:
    """A sampled figure that no draw could change."""
    return sampled(value, value, value, confidence=confidence, draws={"value": np.array([value])})


def clipped(figure: Figure, low: float, high: float) -> Figure:
    """The figure, cut to a range that is known to hold the truth."""
    value, below, above = (
        float(min(max(x, low), high)) + 0.0 for x in (figure.value, figure.low, figure.high)
    )
    return replace(figure, value=value, low=below, high=above)


def is_sharp(figure: Figure, tolerance: float = 1e-6) -> bool:
    """Whether the interval is too narrow to be worth showing beside the value."""
    width = 0 if figure.low == figure.high else figure.high - figure.low
    return figure.confidence is None and width <= tolerance * max(1, abs(figure.value))


def failure(figure: Figure) -> str | None:
    """What is wrong with the chains behind a figure, if anything is."""
    found = (figure.diagnostics or {}).get("failure")
    return None if found is None else str(found)
