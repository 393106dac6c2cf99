"""The outputs of one learner on numbered runs: kept if they fit, and otherwise drawn again."""

from collections.abc import Callable

import jax
import numpy as np

from bayesmeta.core.arrays import Integers
from bayesmeta.samplers.chunks import take
from bayesmeta.simulation.learners.protocol import Runs


class Outputs:
    """`compute` gives `each` rows for every run that it is asked for. If it is `kept`, it is asked
    once for the `pilot` runs and once for the `summarised` ones, when one of them is needed."""

    def __init__(
        self,
        compute: Callable[[Integers], Runs],
        pilot: range,
        summarised: range,
        *,
        each: int,
        kept: bool,
    ) -> None:
        self._compute, self._parts, self._each, self.kept = compute, (pilot, summarised), each, kept
        self._held: dict[range, Runs] = {}

    def __call__(self, runs: range) -> Runs:
        """`runs` lie among the pilot runs, or among the others."""
        part = next(part for part in self._parts if runs.start in part) if self.kept else runs
        if part not in self._held:
            if not self.kept:
                self._held.clear()
            self._held[part] = self._compute(np.asarray(part))
        start, stop = ((end - part.start) * self._each for end in (runs.start, runs.stop))
        return take(self._held[part], slice(start, stop))

    def whole(self) -> Runs:
        return jax.tree.map(lambda *parts: np.concatenate(parts), *map(self, self._parts))
