"""`bayesmeta run`: the results of an experiment, and its charts along the meta steps."""

import math

import numpy as np

from bayesmeta.core.chart import Chart, Panel, Series
from bayesmeta.core.kind import Experiment
from bayesmeta.core.problem import Problem
from bayesmeta.core.sampling import Sampling
from bayesmeta.kinds.meta_gradient.results import Figures, Simulated

POINTS = 21  # of a curve, at most
RESULTS = (
    *("empirical", "population", "gap", "population_initial", "kl_tasks", "return_range"),
    *("e1_low", "e1_high", "e2_low", "e2_high", "bound_printed", "bound_repaired"),
)


def run(problem: Problem, sampling: Sampling) -> Experiment:
    steps = np.unique(np.linspace(0, problem.meta.steps, POINTS).round().astype(int)).tolist()
    history = Simulated(problem, sampling).history(steps)
    results = {name: history[-1][name] for name in RESULTS}
    return Experiment(results, _charts(steps, history))


def _charts(steps: list[int], history: list[Figures]) -> list[Chart]:
    def curve(label: str, name: str) -> Series:
        ends = np.array([(at[name].value, at[name].low, at[name].high) for at in history])
        return Series(label, steps, *ends.T)

    def bound(label: str, name: str) -> list[Series]:
        return [curve(label, name)] if math.isfinite(history[-1][name].high) else []

    returns = [curve("training tasks (empirical)", "empirical")]
    returns += [curve("test tasks (population)", "population")]
    learning = Panel("meta steps", "return after adaptation", returns, title="Learning curve")

    gap = [curve("gap", "gap"), *bound("Theorem 5, repaired", "bound_repaired")]
    largest = Series(
        "largest possible gap", steps, [history[-1]["return_range"].value] * len(steps)
    )
    bounds = [*gap, *bound("Theorem 5, as printed", "bound_printed"), largest]
    # The bounds can be hundreds of times the gap, so the gap also has a panel of its own.
    panels = [
        Panel("meta steps", "return", bounds, title="Gap against bound", yscale="log"),
        Panel("meta steps", "empirical − population", gap[:1], title="The gap alone"),
    ]
    return [Chart("learning-curve", [learning]), Chart("gap-and-bounds", panels, columns=2)]
