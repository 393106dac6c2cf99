"""The figures of an experiment, from the numbers of its runs."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmeta.core.arithmetic import FLOATS
from bayesmeta.core.confidence import mean_figure
from bayesmeta.core.figure import Figure, clipped, within
from bayesmeta.core.information import kl_of_keys
from bayesmeta.core.problem import Problem
from bayesmeta.core.sampling import Sampling
from bayesmeta.kinds.mdp import return_range
from bayesmeta.kinds.meta_gradient.cost import require_affordable

if TYPE_CHECKING:
    from bayesmeta.kinds.meta_gradient.experiment import Snapshot

ROUNDING = 1e-12
Figures = dict[str, Figure]


@dataclass(frozen=True)
class Simulated:
    """One experiment, run when a figure is first asked for. `draws` takes the place of `runs`."""

    problem: Problem
    sampling: Sampling

    @cached_property
    def results(self) -> Figures:
        return self.history({0, self.problem.meta.steps})[-1]

    def history(self, stops: Collection[int]) -> list[Figures]:
        """The figures after each of these numbers of meta steps, of which one must be 0.

        Only the last keep their draws, so that memory does not grow with the stops.
        """
        problem, runs = self.problem, self.sampling.draws or self.problem.runs
        require_affordable(problem, runs, len(stops))
        from bayesmeta.kinds.meta_gradient.experiment import snapshots

        history: list[Figures] = []
        for snapshot in snapshots(problem, runs, self.sampling.seed, stops):
            figures = _figures(problem, snapshot, self.sampling.confidence)
            if not history:
                initial = figures["population"]
            else:
                history[-1] = {name: replace(f, draws=None) for name, f in history[-1].items()}
            history.append(figures | {"population_initial": initial})
        return history


def _figures(problem: Problem, snapshot: "Snapshot", confidence: float) -> Figures:
    top = float(return_range(problem))
    shift = float(kl_of_keys(FLOATS, problem, "train", "test"))
    _, empirical, population, low, high = snapshot
    figures = {
        "empirical": _bounded_mean("empirical", empirical, confidence, 0, top),
        "population": _bounded_mean("population", population, confidence, 0, top),
        "gap": _bounded_mean("gap", empirical - population, confidence, -top, top),
        "kl_tasks": within(shift, ROUNDING * shift if math.isfinite(shift) else 0),
        "return_range": within(top, ROUNDING * top),
    }
    for level, name in enumerate(("e1", "e2")):
        below, above, both = _bracket(name, low[level], high[level], confidence)
        figures |= {f"{name}_low": below, f"{name}_high": above, f"{name}_bracket": both}

    def bound(factor: Any, information: Figure) -> Figure:
        """factor · √(2 kl_tasks + information / n)."""
        ends = np.array([information.value, information.low, information.high])
        value, least, most = (factor * np.sqrt(2 * shift + ends / problem.n)).tolist()
        reason = f"vacuous: no gap can exceed {top:.4g}" if least >= top else None
        return replace(information, value=value, low=least, high=most, reason=reason)

    figures["bound_repaired"] = bound(top / 2, figures["e1_bracket"])
    if problem.gamma < 1:
        total = _bracket("e1_plus_e2", low.sum(axis=0), high.sum(axis=0), confidence)[-1]
        figures["bound_printed"] = bound(float(min(1 / (1 - problem.gamma), 1e200)), total)
    else:
        reason = "does not apply: it assumes gamma < 1"
        figures["bound_printed"] = replace(within(math.inf), reason=reason)
    return figures


def _bounded_mean(name: str, values: Any, confidence: float, low: float, high: float) -> Figure:
    """The mean of numbers in [low, high].

    Its interval also allows for a kind of run so rare that none was drawn, as when a task has a
    tiny probability. The spread of the others says nothing of it, but its chance is at most
    log(1/alpha) / runs, at the error rate alpha of one limit.
    """
    figure = mean_figure(name, values, confidence)
    unseen = math.log(2 / (1 - confidence)) / len(values)
    below = figure.low - unseen * (figure.value - low)
    above = figure.high + unseen * (high - figure.value)
    return clipped(replace(figure, low=below, high=above), low, high)


def _bracket(name: str, low: Any, high: Any, confidence: float) -> tuple[Figure, Figure, Figure]:
    """The estimate from below, that from above, and the latter with an interval over both."""
    below = clipped(mean_figure(f"{name}_low", low, confidence), 0, math.inf)
    above = clipped(mean_figure(f"{name}_high", high, confidence), 0, math.inf)
    both = replace(above, low=min(below.low, above.low), high=max(below.high, above.high))
    return below, above, both
