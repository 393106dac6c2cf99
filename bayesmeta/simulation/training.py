"""Independent runs of the whole two-level procedure. Each stage is computed once, if it is needed.

The first `pilot` runs tune chains and fit models, and the `draws` after them are summarised.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from bayesmeta.core.arrays import Floats, Integers
from bayesmeta.core.diagnostics import Failure
from bayesmeta.core.progress import track
from bayesmeta.samplers.chain import PyTree
from bayesmeta.samplers.chunks import in_chunks, take
from bayesmeta.samplers.tuning import Mixing
from bayesmeta.simulation import cost
from bayesmeta.simulation.datasets import DatasetSource
from bayesmeta.simulation.environments import Environments
from bayesmeta.simulation.learners import functions, gibbs, langevin, meta_risk
from bayesmeta.simulation.learners.functions import FunctionLearner
from bayesmeta.simulation.learners.meta_risk import OverTasks, Reweighted
from bayesmeta.simulation.learners.protocol import Case, Cases, Runs, Trainer
from bayesmeta.simulation.outputs import Outputs
from bayesmeta.simulation.setting import AnyLearner, Learner

MAX_REWEIGHTED = 16  # coordinates of a hypothesis, past which Langevin steps always use chains
# Effective particles for each task: enough to do without chains, and too few to stand for anything.
ENOUGH_PARTICLES, FEWEST_PARTICLES = 32, 6


class Risks(NamedTuple):
    """Of each run that is summarised."""

    empirical: Floats  # the mean over its training tasks
    adapted: Floats  # on the samples of one test task, after adapting to them
    population: Floats  # then, on new samples of that task


def meta_case(key: Array, rows: Integers, learner: AnyLearner, datasets: PyTree) -> Case:
    """What a meta-learner reads of datasets with the axes [row, task, sample, ...]."""
    if isinstance(learner, FunctionLearner):
        return None, datasets
    return None, meta_risk.task_states(key, rows, learner.objective, datasets)


@dataclass(frozen=True)
class Training:
    environments: Environments
    asked: int | None  # draws

    @cached_property
    def draws(self) -> int:
        setting = self.environments.setting
        draws = cost.count_draws(setting, self.asked)  # refuses before anything is run
        if setting.meta and self._has_inner_chains:
            return cost.count_draws(setting, self.asked, chains=True)
        return draws

    @property
    def pilot(self) -> int:
        return min(self.draws // 3, 4096)

    @property
    def total(self) -> int:
        return self.pilot + self.draws

    @cached_property
    def source(self) -> DatasetSource:
        """Task i of run r has the row r·n + i."""
        kept = cost.kept_datasets(self.environments.setting, self.total)
        return replace(self.environments.source("train", "training"), kept=kept)

    @cached_property
    def meta(self) -> Trainer:
        learner = self.meta_learner
        level = cost.meta_level(self.environments.setting, learner, chains=self._has_inner_chains)
        return self._prepared("meta", level, self.meta_cases(learner, "pilot"))

    @cached_property
    def meta_outputs(self) -> Outputs:
        meta = self.environments.setting.meta

        def compute(runs: Integers) -> Runs:
            if meta is None:
                return Runs(np.zeros((len(runs), 0)), np.zeros(len(runs)), np.zeros(len(runs)))
            cases = self.meta_cases(self.meta_learner, "training")
            return self.meta.run(self.environments.key("meta"), cases, runs, "meta-learner")

        kept = cost.KEPT.admits(self.total * (meta.size if meta else 0))
        return self._outputs(compute, each=1, kept=kept)

    @cached_property
    def meta_runs(self) -> Runs:
        return self.meta_outputs.whole()

    def thetas(self, runs: range) -> PyTree:
        return self.environments.thetas(self.meta_outputs(runs).x)

    @cached_property
    def base(self) -> Trainer:
        """Tuned at learned thetas, on datasets of both environments."""
        sources = [self.environments.source(name, "base pilot") for name in ("train", "test")]
        thetas = cache(lambda: self.thetas(range(self.pilot)))

        def cases(rows: Integers) -> Case:
            both = (source(rows).samples for source in sources)
            samples = jax.tree.map(lambda *two: np.stack(two)[rows % 2, rows - rows[0]], *both)
            return take(thetas(), rows % self.pilot), samples

        _ = self.environments.prior_draws
        return self._prepared("base", cost.base_level(self.environments.setting), cases)

    def base_cases(self, source: DatasetSource, run_of: Integers) -> Cases:
        """Each dataset of the source, with the theta of the run that `run_of` gives its row."""
        return lambda rows: (take(self._all_thetas, run_of[rows]), source(rows).samples)

    def meta_cases(self, learner: AnyLearner, purpose: str, *, redrawn: bool = False) -> Cases:
        """The n datasets of each run, as the meta-learner reads them. If `redrawn`, the datasets
        are the same, and the inner draws of the meta-risk are independent of the usual ones."""
        environments, n = self.environments, self.environments.setting.n
        source = self.source if purpose == "training" else environments.source("train", purpose)
        key = environments.key(f"{'other ' if redrawn else ''}inner draws for {purpose}")
        return lambda rows: meta_case(
            key, rows, learner, source(rows[:, None] * n + np.arange(n)).samples
        )

    @cached_property
    def base_outputs(self) -> Outputs:
        """On the training tasks. They are kept for the informations, if those can read them."""
        setting = self.environments.setting
        kept = not (cost.unreadable(setting.base) or cost.unreadable(setting.meta))

        def compute(runs: Integers) -> Runs:
            cases = self._cases(range(runs[0], runs[-1] + 1), self.source, setting.n)
            rows = (runs[:, None] * setting.n + np.arange(setting.n)).ravel()
            key = self.environments.key("base")
            return self.base.run(key, cases, rows, "base learner", ends=int(kept))

        return self._outputs(compute, each=setting.n, kept=kept)

    @cached_property
    def base_runs(self) -> Runs:
        return self.base_outputs.whole()

    def batches(self, label: str) -> Iterator[range]:
        """The runs that are summarised, as many at a time as may be held."""
        setting = self.environments.setting
        size = cost.runs_in_a_batch(setting, self.meta.width if setting.meta else self.base.width)
        starts = range(self.pilot, self.total, size)
        return track([range(start, min(start + size, self.total)) for start in starts], label)

    @cached_property
    def risks(self) -> Risks:
        found = [(self._empirical(runs), *self._tested(runs)) for runs in self.batches("risks")]
        return Risks(*map(np.concatenate, zip(*found, strict=True)))

    def _empirical(self, runs: range) -> Floats:
        n = self.environments.setting.n
        rows, cases = np.arange(runs.start * n, runs.stop * n), self._cases(runs, self.source, n)
        return self._risks(self.base_outputs(runs).x, cases, rows).reshape(-1, n).mean(axis=1)

    def _tested(self, runs: range) -> tuple[Floats, Floats]:
        source, rows = self.environments.source("test", "testing"), np.asarray(runs)
        key, cases = self.environments.key("test"), self._cases(runs, source, 1)
        x = self.base.run(key, cases, rows, "test tasks", ends=0).x
        unseen = self._cases(runs, source.with_other_samples("unseen"), 1)
        return self._risks(x, cases, rows), self._risks(x, unseen, rows)

    def survey(self, environment: str, count: int) -> Floats:
        """The base learner's risks on `count` further tasks, at the thetas of some runs.

        They are training risks for "train", and risks on new samples for "test".
        """
        source = self.environments.source(environment, "survey of runs")
        setting = self.environments.setting
        held = cost.runs_in_a_batch(setting, 1)
        runs = range(self.pilot, min(self.pilot + held, self.total))
        thetas = self.thetas(runs)

        def cases(source: DatasetSource) -> Cases:
            return lambda rows: (take(thetas, rows % len(runs)), source(rows).samples)

        key = self.environments.key(f"survey of runs on {environment}")
        x = self.base.run(key, cases(source), count, "looking for rare losses", ends=0).x
        scored = source.with_other_samples("unseen") if environment == "test" else source
        return self._risks(x, cases(scored), np.arange(count))

    @cached_property
    def meta_mixing(self) -> Mixing | None:
        return self.meta.mixing if self.environments.setting.meta else None

    @cached_property
    def meta_failure(self) -> Failure | None:
        """Whether a Gibbs meta-learner's estimate of the meta-risk is too poor to stand for it."""
        meta = self.environments.setting.meta
        if not isinstance(meta, Learner) or meta.steps:
            return None
        learner, base = self.meta_learner, self.environments.setting.base
        assert isinstance(learner, Learner)
        if not isinstance(learner.objective.estimate, Reweighted) or base.choices is not None:
            return None
        rows = np.arange(cost.meta_level(self.environments.setting, learner).group, dtype=np.int32)
        rows %= self.pilot
        states = self.meta_cases(learner, "training")(rows)[1]
        effective = self._effective(learner, self.meta_outputs(range(self.pilot)).x[rows], states)
        if effective >= FEWEST_PARTICLES:
            return None
        return Failure(
            f"only {effective:.1f} of a task's inner draws count, too few to stand for the base "
            "learner",
            'raise meta.inner_draws, or use meta.learner = "sgld"',
        )

    @cached_property
    def _all_thetas(self) -> PyTree:
        return self.environments.thetas(self.meta_runs.x)

    @property
    def _has_inner_chains(self) -> bool:
        learner = self.meta_learner
        return isinstance(learner, Learner) and learner.objective.remembers

    def _outputs(self, compute: Callable[[Integers], Runs], *, each: int, kept: bool) -> Outputs:
        parts = range(self.pilot), range(self.pilot, self.total)
        return Outputs(compute, *parts, each=each, kept=kept)

    def _cases(self, runs: range, source: DatasetSource, each: int) -> Cases:
        """Those of some runs, which have `each` rows of the source."""
        thetas = self.thetas(runs)
        return lambda rows: (take(thetas, rows // each - runs.start), source(rows).samples)

    def _risks(self, x: Floats, cases: Cases, rows: Integers) -> Floats:
        def piece(places: Integers) -> Floats:
            return self.environments.risks(x[places], *cases(rows[places]))

        return in_chunks(piece, len(x), self.environments.width)

    def _prepared(
        self, name: str, level: cost.LearnerCost | cost.FunctionCost, cases: Cases
    ) -> Trainer:
        if isinstance(level, cost.FunctionCost):
            return functions.trainer(level.learner, level.width, name)
        key, learner = self.environments.key(f"{name} pilot"), level.learner
        if learner.steps and cost.unreadable(learner):
            return langevin.LangevinDraws(learner, level.width, name)
        if learner.steps:
            return langevin.prepare(key, learner, cases, level.group, level.width, name, self.pilot)
        return gibbs.prepare(key, learner, cases, level.group, level.width, name, level.effort)

    @cached_property
    def meta_learner(self) -> AnyLearner:
        """The meta-learner, with the estimate of the meta-risk that suits its base learner."""
        environments, setting = self.environments, self.environments.setting
        meta, base, draws = setting.meta, setting.base, setting.inner_draws
        assert meta is not None
        if isinstance(meta, FunctionLearner):
            return meta

        def using(estimate: meta_risk.TaskRisk) -> Learner:
            return replace(meta, objective=OverTasks(estimate, setting.batch))

        (thetas, x), rows = environments.prior_draws, np.arange(environments.group, dtype=np.int32)
        if setting.task_risk is not None:
            return using(meta_risk.KnownRisk(setting.task_risk))
        if isinstance(base, FunctionLearner):
            return using(meta_risk.Unrolled(base, setting.loss, draws if base.is_random else 1))
        # The first of these thetas is the meta-learner's start, if it has one.
        at_start = take(thetas, rows * 0), environments.source("train", "anchors")(rows).samples
        if base.steps:
            if not cost.unreadable(base):  # steps that diverge are the base learner's fault
                langevin.run_descents(environments.key("trial"), rows, base, at_start, "base")
            return using(meta_risk.Unrolled(base, setting.loss, draws))
        reweighted = using(Reweighted(base, take(thetas, 0), x.mean(axis=0), x.std(axis=0), draws))
        if base.finite or not meta.steps or self._reweighting_suffices(reweighted):
            return reweighted
        schedule = gibbs.tune(environments.key("inner chains"), base, at_start)
        return using(meta_risk.WarmChains(base, schedule, take(thetas, 0), draws))

    def _reweighting_suffices(self, learner: Learner) -> bool:
        setting = self.environments.setting
        if (
            setting.base.size > MAX_REWEIGHTED
            or cost.unreadable(learner)
            or setting.inner_draws <= ENOUGH_PARTICLES
        ):
            return False
        rows = np.arange(cost.meta_level(setting, learner).group, dtype=np.int32)
        cases = self.meta_cases(learner, "pilot")(rows)
        points = langevin.run_descents(
            self.environments.key("trial"), rows, learner, cases, "meta"
        ).points
        places = points[:, [0, points.shape[1] // 2, -1]].swapaxes(0, 1)
        return all(self._effective(learner, x, cases[1]) >= ENOUGH_PARTICLES for x in places)

    def _effective(self, learner: Learner, x: Floats, states: PyTree) -> float:
        estimate = learner.objective.estimate
        return 1 / float(meta_risk.concentration(estimate, self.environments.thetas(x), states))
