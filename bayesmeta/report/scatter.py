"""A claim's left side against its right, laid out for `parts.html` to draw.

The report has one for each claim, and Matplotlib's would be ten times as large and as slow.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator, SymmetricalLogLocator
from numpy.typing import ArrayLike

from bayesmeta.checking.sweeps.running import column
from bayesmeta.checking.trials import Trial
from bayesmeta.core.arrays import Floats

WIDTH, HEIGHT = 320, 230  # of the area inside the axes, in pixels
MARGIN = 0.04  # of that area, on each side
LINEAR_UP_TO = 5  # past this the axes are logarithmic, but for a linear part near 0
LINEAR_PART = 0.1
MOST_TICKS = 6


class Tick(NamedTuple):
    label: str
    x: int
    y: int


class Cloud(NamedTuple):
    """The problems of one verdict. The marks and the intervals are SVG's path data."""

    verdict: str
    problems: int
    marks: str
    intervals: str


class Scatter(NamedTuple):
    """Both axes have the same scale, so the sides are equal on the diagonal."""

    ticks: Sequence[Tick]
    clouds: Sequence[Cloud]
    width: int = WIDTH
    height: int = HEIGHT


class _Scale:
    def __init__(self, values: Floats) -> None:
        self._low, self._high = float(values.min()), float(values.max())
        if self._high - self._low <= 1e-9 * abs(self._high):
            spread = abs(self._high) / 2 or 1
            self._low, self._high = self._low - spread, self._high + spread
        self._is_linear = max(-self._low, self._high) <= LINEAR_UP_TO

    def _stretched(self, values: ArrayLike) -> Floats:
        x = np.asarray(values, dtype=float)
        if self._is_linear:
            return x
        return np.sign(x) * (np.log(abs(x) + LINEAR_PART) - np.log(LINEAR_PART))

    def share(self, values: ArrayLike) -> Floats:
        """From 0 to 1 along an axis. The end of an interval that lies beyond is at the edge."""
        low, high = self._stretched([self._low, self._high])
        inside = (self._stretched(values) - low) / (high - low)
        return np.clip(MARGIN + (1 - 2 * MARGIN) * inside, 0, 1)

    def ticks(self) -> list[float]:
        def inside(values: ArrayLike) -> list[float]:
            return [x for x in np.asarray(values).tolist() if self._low <= x <= self._high]

        decades = SymmetricalLogLocator(linthresh=1, base=10)
        found = [] if self._is_linear else inside(decades.tick_values(self._low, self._high))
        if len(found) < 2:
            even = MaxNLocator(MOST_TICKS - 1, steps=[1, 2, 5, 10])
            found = inside(even.tick_values(self._low, self._high))
        return found[:: 1 + len(found) // (MOST_TICKS + 1)]


def scatter(trials: Sequence[Trial]) -> Scatter | None:
    """Over the problems on which both sides are finite."""
    checks = [trial.check for trial in trials]
    right, left = column(c.rhs for c in checks), column(c.lhs for c in checks)
    if not (finite := np.isfinite(right) & np.isfinite(left)).any():
        return None
    scale = _Scale(np.concatenate([right[finite], left[finite]]))

    def across(values: ArrayLike) -> list[int]:
        return np.rint(WIDTH * scale.share(values)).astype(int).tolist()

    def down(values: ArrayLike) -> list[int]:
        return np.rint(HEIGHT * (1 - scale.share(values))).astype(int).tolist()

    low, high = (column((c.lhs for c in checks), end) for end in ("low", "high"))
    clouds = []
    for verdict in ("holds", "inconclusive", "violated"):
        if (own := finite & [c.verdict == verdict for c in checks]).any():
            xs = across(right[own])
            # A cross, or a stroke of no length, which its round ends make a dot.
            shape = "m-3-3l6 6m0-6l-6 6" if verdict == "violated" else "h0"
            marks = (f"M{x} {y}{shape}" for x, y in zip(xs, down(left[own]), strict=True))
            ends = zip(xs, down(low[own]), down(high[own]), strict=True)
            bars = (f"M{x} {bottom}V{top}" for x, bottom, top in ends if bottom - top > 1)
            paths = ("".join(dict.fromkeys(parts)) for parts in (marks, bars))
            clouds.append(Cloud(verdict, len(xs), *paths))
    ticks = scale.ticks()
    labels = (f"{tick + 0.0:.4g}" for tick in ticks)
    return Scatter(list(map(Tick, labels, across(ticks), down(ticks))), clouds)
