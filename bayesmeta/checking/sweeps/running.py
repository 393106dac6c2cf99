"""Running a sweep, point by point, and its result as a Dataset."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmeta.checking.evaluation import require_problem
from bayesmeta.checking.sweeps import grids
from bayesmeta.checking.sweeps.grids import Grid
from bayesmeta.checking.sweeps.journal import load_point, record_path, save_point
from bayesmeta.checking.sweeps.points import Point, compute_point
from bayesmeta.checking.verdicts import Check
from bayesmeta.core.arrays import Floats
from bayesmeta.core.errors import InputError
from bayesmeta.core.figure import Figure
from bayesmeta.core.parallel import run_jobs
from bayesmeta.core.problem import Problem, text_of
from bayesmeta.core.sampling import Sampling
from bayesmeta.core.version import FORMAT, VERSION
from bayesmeta.theory.catalogue import Selection, select
from bayesmeta.theory.claim import Claim

if TYPE_CHECKING:
    import xarray

ENDS = {"": "value", ".low": "low", ".high": "high"}  # the suffixes of a figure's three columns


@dataclass(frozen=True)
class Sweep:
    """What was asked for, and the result at each point."""

    problem: Problem
    grid: Grid
    claims: Mapping[str, Claim]
    sampling: Sampling
    points: Sequence[Point]  # in the order of `grids.points`

    @property
    def names(self) -> list[str]:
        """The quantities that some point has."""
        return list(dict.fromkeys(name for point in self.points for name in point.quantities))

    def figures(self, name: str) -> list[Figure | None]:
        return [point.quantities.get(name) for point in self.points]

    def checks(self, id: str) -> list[Check]:
        return [p.checks.get(id) or Check("inconclusive", reason=p.error) for p in self.points]


def column(figures: Iterable[Figure | None], end: str = "value") -> Floats:
    """The value, or one end, of each figure; NaN where there is none."""
    return np.array([np.nan if figure is None else getattr(figure, end) for figure in figures])


def sweep(
    problem: Problem,
    over: Mapping[str, Iterable[Any]],
    *,
    claims: Selection = (),
    executor: Executor | None = None,
    **sampling: Any,
) -> xarray.Dataset:
    """Compute quantities and claims at every combination of some keys' values.

    A point that is too large to be exact is sampled, as its `method` and `note` say. One that
    fails is NaN, with its `error`, and the others go on.

    Args:
        problem: The problem whose keys are varied.
        over: The values of each key, as in `{"m": range(1, 9), "base.beta": [1, 4]}`.
        claims: A Claim, an id, a pattern or a list of these, to judge at every point.
        executor: Any `concurrent.futures` executor, of threads, of processes or of a cluster.
            The results do not depend on it.
        **sampling: `method`, `draws`, `confidence` and `seed`, as for `quantities`.

    Returns:
        An xarray Dataset with a dimension for each key. A quantity is `gap`, `gap.low` and
        `gap.high`. The claims are `lhs`, `rhs` (likewise) and `verdict`, along `claim`.

    Example:
        >>> import bayesmeta as bm
        >>> coin = bm.load({
        ...     "kind": "supervised", "n": 1, "m": 1, "tasks": [[0.5, 0.5]], "train": [1],
        ...     "loss": [[0, 1], [1, 0]], "base": {"prior": [[0.5, 0.5]], "beta": "inf"},
        ... })
        >>> found = bm.sweep(coin, {"m": [1, 2, 4]}, claims="lit.xu-raginsky")
        >>> found["gap"].values.round(4).tolist()
        [-0.5, -0.25, -0.1875]
        >>> found["verdict"].values.tolist()
        [['holds', 'holds', 'holds']]
    """
    require_problem(problem)
    chosen = select(claims, kind=problem.kind)
    return _dataset(
        run_sweep(problem, grids.read_grid(over), chosen, Sampling(**sampling), executor)
    )


def run_sweep(
    problem: Problem,
    grid: Grid,
    claims: Mapping[str, Claim],
    sampling: Sampling,
    executor: Executor | None = None,
    journal: Path | None = None,
) -> Sweep:
    """Every point has the same seed. With claims, the points share one error budget."""
    changes = grids.points(grid)
    each = replace(sampling, confidence=1 - sampling.alpha / len(changes)) if claims else sampling
    done: dict[int, Point] = {}
    waiting: list[tuple[int, Problem, Path | None]] = []
    for index, change in enumerate(changes):
        try:
            variant = problem.replace(change)
        except InputError as error:
            done[index] = Point(error=str(error))
            continue
        path = None if journal is None else record_path(journal, variant, claims, each)
        if path is not None and (earlier := load_point(path)):
            done[index] = earlier
        else:
            waiting.append((index, variant, path))
    jobs = [partial(compute_point, variant, claims, each) for _, variant, _ in waiting]
    for job, point in run_jobs(jobs, executor, "points", lambda reason: Point(error=reason)):
        index, _, path = waiting[job]
        done[index] = point
        if path is not None and point.error is None:
            save_point(path, point)
    if all(point.error for point in done.values()):
        others = " (and no other point could be computed)" if len(done) > 1 else ""
        raise InputError(f"{done[0].error}{others}")
    return Sweep(problem, grid, claims, sampling, [done[index] for index in range(len(changes))])


def _dataset(result: Sweep) -> xarray.Dataset:
    import xarray

    keys, shape = list(result.grid), list(map(len, result.grid.values()))
    coordinates = {key: grids.coordinates(values) for key, values in result.grid.items()}
    variables = {
        f"{name}{suffix}": (keys, column(result.figures(name), end).reshape(shape))
        for name in result.names
        for suffix, end in ENDS.items()
        if name not in keys
    }
    for name in ("method", "note", "error"):
        variables[name] = keys, np.reshape([getattr(p, name) or "" for p in result.points], shape)
    if result.claims:
        coordinates["claim"] = list(result.claims)
        checks = [check for id in result.claims for check in result.checks(id)]
        by_claim = {"verdict": np.array([check.verdict for check in checks])} | {
            f"{side}{suffix}": column((getattr(check, side) for check in checks), end)
            for side in ("lhs", "rhs")
            for suffix, end in ENDS.items()
        }
        for name, values in by_claim.items():
            variables[name] = ["claim", *keys], values.reshape(-1, *shape)
    origin = {"seed": result.sampling.seed, "problem": text_of(result.problem)}
    return xarray.Dataset(variables, coordinates, {"format": FORMAT, "version": VERSION, **origin})
