"""What a simulation will cost, known before it starts: its limits, default draws and chunk sizes.

*Work* is in operations of about a nanosecond. *Cells* are numbers held at once for one run.

Only a *width*, the size of a chunk, depends on the device, and no result depends on a width. What
is tuned or diagnosed on a few runs takes a *group* of them, which is the same on every device.
"""

import math
from dataclasses import dataclass

import jax
import numpy as np

from bayesmeta.core.limits import FUNCTION_WORK, SIMULATION_WORK, Limit
from bayesmeta.simulation.learners.functions import FunctionLearner
from bayesmeta.simulation.learners.gibbs import CHAINS, LENGTH, MAX_RUNGS
from bayesmeta.simulation.learners.meta_risk import ADAPTATIONS
from bayesmeta.simulation.setting import AnyLearner, Learner, Setting

MIN_DRAWS, DEFAULT_DRAWS = 256, 8192
USUAL_WORK = 5 * 10**10
USUAL_CELLS = 2**24  # of a group
BATCH_CELLS = 2**24
RUN_CELLS = Limit(2**23, "numbers")
FUNCTION_CELLS = Limit(2**27, "numbers")  # the same, for a function, whose chunk may be one run
COORDINATES = Limit(2048, "numbers")  # of an output that chains draw, or whose density is bounded
UNSCORED = Limit(
    128, "numbers"
)  # of an output with no density, for the lower end of an information
KEPT = Limit(2**27, "kept numbers")  # of all runs
MIN_SURVEY, MAX_SURVEY, SURVEY_FACTOR = 2**13, 2**15, 16  # datasets; and those for each draw
SURVEY_WORK = USUAL_WORK // 100  # of the base learner, in a survey
SUMMARY = 64  # about how many are kept of one dataset
MAX_GROUP = 256
CACHED_CELLS = 2**21  # of a chunk of a function's runs on a CPU, which is fastest within its cache
# Of a chunk on an accelerator: its runs, its work, and the bytes that are set aside for each cell.
# Those allow for 64 bits, for the copies that gradients make, and for other users of the device.
MAX_WIDTH, CHUNK_WORK, CELL_BYTES = 4096, 2**38, 256
EVALUATIONS = 6  # of the risk, in one move of a chain


@dataclass(frozen=True)
class LearnerCost:
    """The cost of a learner whose risk takes `evaluation` operations and holds `held` numbers."""

    learner: Learner
    evaluation: int
    held: int

    @property
    def work(self) -> int:
        learner = self.learner
        if learner.finite:
            return math.prod(learner.choices or ()) * self.evaluation // 4
        rungs = min(32 * learner.size + 32, int(MAX_RUNGS * self.effort))
        return self.evaluation * (2 * learner.steps if learner.steps else EVALUATIONS * rungs)

    @property
    def cells(self) -> int:
        learner = self.learner
        if learner.finite:
            return math.prod(learner.choices or ()) * self.held
        return self.held + learner.size * self._history

    @property
    def _history(self) -> int:
        """How many points of one chain are held."""
        if not self.learner.steps:
            return LENGTH
        return 24 * self.learner.steps if COORDINATES.admits(self.learner.size) else 8

    @property
    def effort(self) -> float:
        """How much of the longest chains this learner can afford."""
        return min(1.0, max(2000 / self.evaluation, 1 / 8))

    @property
    def group(self) -> int:
        """Diagnostics take a group, so costly chains get a smaller one."""
        share = self.effort if self.learner.has_chains else 1
        most = min(USUAL_CELLS // self.cells, MAX_GROUP * share)
        return _power_of_two(max(most, CHAINS))

    @property
    def width(self) -> int:
        """A multiple of the group. On a CPU it is the group, so that one compilation serves."""
        return widened_chunk(self.group, self.cells, self.work)


@dataclass(frozen=True)
class FunctionCost:
    """The cost of a learner that is a function, with that of scoring its output."""

    learner: FunctionLearner
    work: int
    cells: int

    @property
    def group(self) -> int:
        return _power_of_two(np.clip(USUAL_CELLS // self.cells, 1, MAX_GROUP))

    @property
    def width(self) -> int:
        on_a_cpu = _power_of_two(np.clip(CACHED_CELLS // self.cells, 1, MAX_GROUP))
        return widened_chunk(on_a_cpu, self.cells, self.work)


def device_memory() -> int | None:
    """The bytes that JAX may use on each accelerator. None on a CPU."""
    return min((x.memory_stats() or {}).get("bytes_limit", 0) for x in jax.local_devices()) or None


def widened_chunk(on_a_cpu: int, cells: int, work: int) -> int:
    """The rows of a chunk: as on a CPU, or as many more as fit an accelerator."""
    if (memory := device_memory()) is None:
        return on_a_cpu
    most = min(memory // (CELL_BYTES * cells), CHUNK_WORK // work, MAX_WIDTH)
    return on_a_cpu * _power_of_two(max(most // on_a_cpu, 1))


def _function_cost(learner: FunctionLearner, work: int, cells: int) -> FunctionCost:
    own = learner.form.footprint
    return FunctionCost(learner, 100 + own.work + work, own.cells + learner.size + cells)


def base_level(setting: Setting) -> LearnerCost | FunctionCost:
    size, m, loss = setting.base.size, setting.m, setting.loss_footprint
    if isinstance(setting.base, FunctionLearner):
        return _function_cost(setting.base, m * loss.work, m * (loss.cells + setting.sample_size))
    held = m * (size + setting.sample_size)
    return LearnerCost(setting.base, 100 + 10 * size + held, held)


def meta_level(
    setting: Setting, meta: AnyLearner, *, chains: bool = False
) -> LearnerCost | FunctionCost:
    """With `chains`, the base learner is drawn by chains instead of reweighted."""
    if isinstance(meta, FunctionLearner):
        return _function_cost(meta, 0, setting.n * setting.m * setting.sample_size)
    base, draws = base_level(setting), setting.inner_draws
    if isinstance(base, FunctionCost):
        draws = draws if base.learner.is_random else 1
        work, held = 3 * draws * base.work, draws * base.cells
    elif setting.task_risk is not None:
        work, held = base.evaluation // 2, base.held
    elif base.learner.steps:
        work, held = 3 * draws * base.work, draws * base.learner.steps * base.held
    elif chains:
        work, held = draws * EVALUATIONS * base.evaluation // 2, draws * base.held
    else:
        draws = math.prod(base.learner.choices or [draws])
        fitting = ADAPTATIONS * base.held // (2 * (meta.steps or 100))
        work, held = draws * (10 + 3 * base.learner.size + fitting), draws * base.held
    return LearnerCost(meta, 100 + 10 * meta.size + setting.batch * work, setting.n * held)


def count_draws(setting: Setting, asked: int | None, *, chains: bool = False) -> int:
    """How many runs to summarise: those asked for, or as many as the usual work allows."""
    levels: dict[str, LearnerCost | FunctionCost] = {"base": base_level(setting)}
    # Besides the training tasks, a run has a test task and a share of the fresh ones.
    work = (setting.n + 3) * levels["base"].work
    if setting.meta is not None:
        levels["meta"] = meta_level(setting, setting.meta, chains=chains)
        work += levels["meta"].work
    for name, level in levels.items():
        limit, cure = RUN_CELLS, "lower n, m, the steps or meta.inner_draws"
        if isinstance(level, FunctionCost):
            limit, cure = FUNCTION_CELLS, "lower n or m, or make the learner smaller"
        limit.require(level.cells, f"one run of the {name} learner holds", cure=cure)
    is_read = not (unreadable(setting.base) or unreadable(setting.meta))
    kept = setting.n * (setting.base.size + SUMMARY) if is_read else SUMMARY
    usual_work = 3 * USUAL_WORK if setting.has_function else USUAL_WORK
    return _afforded(asked, work, kept, usual_work, work_limit(setting))


def work_limit(setting: Setting) -> Limit:
    return FUNCTION_WORK if setting.has_function else SIMULATION_WORK


def unreadable(learner: AnyLearner | None) -> str | None:
    """Why the estimators of informations cannot read a learner's outputs, if they cannot."""
    if learner is None:
        return None
    limit, what = (UNSCORED, " and no density") if learner.no_density else (COORDINATES, "")
    if limit.admits(learner.size):
        return None
    return f"has {learner.size:,} numbers{what}; the estimators then read {limit.most:,} at most"


def runs_in_a_batch(setting: Setting, width: int) -> int:
    """How many whole runs are held at a time, with their outputs. It is a multiple of `width`."""
    one = setting.n * (setting.base.size + setting.m * (setting.sample_size + 1))
    one += setting.meta.size if setting.meta else 0
    return max(1, min(BATCH_CELLS // one, DEFAULT_DRAWS) // width) * width


def kept_datasets(setting: Setting, runs: int) -> int:
    """Each stage reads the training datasets. All are kept if they fit, and otherwise none."""
    count = runs * setting.n
    return count if count * (setting.m * setting.sample_size + SUMMARY) <= BATCH_CELLS else 0


def count_datasets(setting: Setting, asked: int | None) -> int:
    """How many datasets to compare the environments on."""
    return _afforded(asked, 1000 * (setting.m * setting.sample_size + 100), 4 * SUMMARY)


def count_survey(setting: Setting, draws: int) -> int:
    """How many datasets to search for what is too rare for the draws."""
    wanted = min(max(SURVEY_FACTOR * draws, MIN_SURVEY), MAX_SURVEY)
    return min(wanted, MAX_SURVEY // DEFAULT_DRAWS * count_datasets(setting, None))


def count_surveyed_runs(setting: Setting, draws: int) -> int:
    """On how many of those to run the base learner: none, unless far more than `draws` is cheap."""
    count = min(count_survey(setting, draws), SURVEY_WORK // base_level(setting).work)
    return count if count >= 4 * draws else 0


def _afforded(
    asked: int | None,
    work: int,
    kept: int,
    usual_work: int = USUAL_WORK,
    most: Limit = SIMULATION_WORK,
) -> int:
    """Draws, in whole groups, given the work and the kept numbers of each."""
    usual = _power_of_two(max(1, min(usual_work // work, KEPT.most // kept, DEFAULT_DRAWS)))
    draws = -(-(asked or usual) // MIN_DRAWS) * MIN_DRAWS
    cure = "lower the draws, n, m, the steps or meta.inner_draws"
    for cost, limit in ((work, most), (kept, KEPT)):
        limit.require(draws * cost, f"{draws:,} draws need", cure=cure)
    return draws


def _power_of_two(most: float) -> int:
    return 2 ** int(math.log2(most))
