"""What a plot shows, as plain data. Any layer may describe one; only `report` draws it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from numpy.typing import ArrayLike

Scale = Literal["linear", "log", "symlog"]  # the last is logarithmic but for a linear part near 0


@dataclass(frozen=True)
class Series:
    """Numbers `y` against `x`, with a band from `low` to `high`. For bars, `x` holds names."""

    label: str
    x: ArrayLike
    y: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    style: Literal["line", "points", "crosses", "bars"] = "line"


@dataclass(frozen=True)
class Marks:
    """Places along the x axis at which something happened."""

    label: str
    x: ArrayLike


@dataclass(frozen=True)
class Panel:
    xlabel: str
    ylabel: str
    series: Sequence[Series]
    marks: Sequence[Marks] = ()
    title: str = ""
    xscale: Scale = "linear"
    yscale: Scale = "linear"


@dataclass(frozen=True)
class Chart:
    """Panels in rows of `columns`. `name` is the stem of its files. All labels are plain text."""

    name: str
    panels: Sequence[Panel]
    columns: int = 1
