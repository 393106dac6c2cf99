"""What a plot shows, as plain data. Any layer may describe one; only `report` draws it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

Scale = Literal["linear", "log", "symlog"]  # the last is logarithmic but for a linear part near 0


@dataclass(frozen=True)
class Series:
    """Numbers `y` against `x`, with a band from `low` to `high`. For bars, `x` holds names."""

    label: str
    x: Any
    y: Any
    low: Any = None
    high: Any = None
    style: Literal["line", "points", "crosses", "bars"] = "line"


@dataclass(frozen=True)
class Marks:
    """Places along the x axis at which something happened."""

    label: str
    x: Any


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
