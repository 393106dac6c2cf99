"""Gibbs learners on many datasets: exactly if they are finite, and otherwise by annealing.

A chain goes from the prior to the learner's law, which estimates the normaliser from below; stays
there until it has forgotten how it came; and may go back, which estimates it from above.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayesmeta.core.arrays import Floats, Integers
from bayesmeta.samplers import annealing
from bayesmeta.samplers.annealing import Path, Schedule
from bayesmeta.samplers.chain import PyTree
from bayesmeta.samplers.chunks import named_key, row_keys, take
from bayesmeta.samplers.hamiltonian import accept
from bayesmeta.samplers.jitting import QUICK, jit
from bayesmeta.samplers.precision import require_resolved
from bayesmeta.samplers.tuning import Mixing, tune_thinning
from bayesmeta.simulation.learners.pieces import InPieces
from bayesmeta.simulation.learners.protocol import Case, Cases, Runs
from bayesmeta.simulation.setting import Learner

TUNED_RUNGS = 64
MIN_RUNGS, MAX_RUNGS = 16, 1024
SLACK = 0.012  # the bias of a normaliser's logarithm that is aimed at, for each nat learned, plus 1
JUMP_EVERY = 4  # rungs, on the way up or down
CHAINS, LENGTH = 8, 512  # of the diagnostic chains on one dataset
SETTLING = 8  # how many of their draws a learner's own chain waits for
MAX_THINNING = 16
MAX_STAGES = LENGTH + 2


class Stage(NamedTuple):
    """A stretch of a chain, between two heights of the schedule: 0 is the prior, 1 the learner."""

    start: Array | int
    end: Array | int
    rungs: Array | int


class StageEnd(NamedTuple):
    x: Array
    log_weight: Array  # Σ Δt · log likelihood
    moves: Array  # how many rungs changed x


class _Chains(NamedTuple):
    """Every axis starts with the rows. Only diagnostics fetch `ends` from the device."""

    ends: StageEnd  # [row, stage, ...]
    x: Array  # at the end of the second stage
    log_weights: Array  # of the first three
    log_prior: Array  # at x
    tilt: Array


def path(learner: Learner) -> Path:
    """The learner for the annealer, whose data are a context and the learner's own data."""
    return Path(
        lambda key, case: learner.prior.draw(key, case[0]),
        lambda x, case: learner.prior.log_density(x, case[0]),
        lambda x, case: -learner.beta * learner.risk(x, *case),
    )


def _condensed(learner: Learner, case: Case) -> Case:
    return case[0], learner.objective.condensed(case[1])


def _jump(key: Array, learner: Learner, t: Array, x: Array, case: Case) -> Array:
    """Propose a draw of the prior. This crosses between modes, and needs no gradient."""
    draw_key, test_key = jax.random.split(key)
    both = jnp.stack([x, learner.prior.draw(draw_key, case[0])])
    old, new = jax.vmap(lambda x: learner.risk(x, *case))(both)
    return accept(1 - jax.random.uniform(test_key), t * learner.beta * (old - new), both[1], x)[0]


def anneal(
    key: Array, learner: Learner, schedule: Schedule, stage: Stage, x: Array, case: Case
) -> StageEnd:
    """Run one stage. Its number of rungs is traced, so it can be tuned without compiling again."""
    (start, end, rungs), ladder = stage, jnp.linspace(0, 1, len(schedule.temperatures))

    def rung(i: Array, carry: StageEnd) -> StageEnd:
        x, total, moves = carry
        heights = start + (end - start) * (i + jnp.arange(2)) / rungs
        sizes = schedule.step_sizes[jnp.round(heights * (len(ladder) - 1)).astype(int)]
        step = Schedule(jnp.interp(heights, ladder, schedule.temperatures), sizes)
        rise, moved = annealing.forward(
            jax.random.fold_in(key, 2 * i), path(learner), step, case, start=x
        )
        moved = jax.lax.cond(
            (start == end) | (i % JUMP_EVERY == 0),
            lambda x: _jump(
                jax.random.fold_in(key, 2 * i + 1), learner, step.temperatures[1], x, case
            ),
            lambda x: x,
            moved,
        )
        return StageEnd(moved, total + rise, moves + (moved != x).any())

    return jax.lax.fori_loop(0, rungs, rung, StageEnd(x, jnp.zeros(()), jnp.zeros(())))


def draw_finite(key: Array, learner: Learner, case: Case) -> tuple[Array, Array]:
    """A draw from a learner with finitely many outputs, and the logarithm of its normaliser."""
    grid, case = jnp.asarray(learner.prior.layout.grid), _condensed(learner, case)
    weights = jax.vmap(lambda x: learner.log_weight(x, *case))(grid)
    return grid[jax.random.categorical(key, weights)], jax.nn.logsumexp(weights)


@jit(QUICK)
def tune(key: Array, learner: Learner, cases: Case) -> Schedule:
    cases = jax.vmap(_condensed, (None, 0))(learner, cases)
    return annealing.tune(key, path(learner), cases, temperatures=TUNED_RUNGS)


@jit(QUICK)
def _log_weights(learner: Learner, cases: Case, x: Array) -> Array:
    """log(prior · exp(−beta · risk)), for `x` with the axes [case, candidate, coordinate]."""
    return jax.vmap(jax.vmap(lambda x, case: learner.log_weight(x, *case), (0, None)))(x, cases)


def _scores(learner: Learner, x: Array, case: Case) -> tuple[Array, Array]:
    return learner.prior.log_density(x, case[0]), -learner.beta * learner.risk(x, *case)


@jit(QUICK)
def _draw_finite(key: Array, rows: Array, learner: Learner, cases: Case) -> Runs:
    def one(key: Array, case: Case) -> Runs:
        x, evidence = draw_finite(key, learner, case)
        log_prior, tilt = _scores(learner, x, case)
        return Runs(x, log_prior + tilt - evidence, tilt - evidence, evidence, -evidence)  # pyright: ignore[reportArgumentType]

    return jax.vmap(one)(row_keys(key, rows), cases)


@jit(QUICK)
def _run_stages(
    key: Array,
    rows: Array,
    learner: Learner,
    schedule: Schedule,
    stages: tuple[Stage, int],
    cases: Case,
) -> _Chains:
    """From a prior draw."""
    table, count = stages

    def one(key: Array, case: Case) -> _Chains:
        case = _condensed(learner, case)

        def stage(j: Array, carry: tuple[Array, StageEnd]) -> tuple[Array, StageEnd]:
            x, ends = carry
            end = anneal(jax.random.fold_in(key, j + 1), learner, schedule, take(table, j), x, case)
            return end.x, jax.tree.map(lambda old, new: old.at[j].set(new), ends, end)

        x = learner.prior.draw(jax.random.fold_in(key, 0), case[0])
        empty = StageEnd(jnp.zeros((MAX_STAGES, len(x))), *jnp.zeros((2, MAX_STAGES)))
        _, ends = jax.lax.fori_loop(0, count, stage, (x, empty))
        return _Chains(ends, ends.x[1], ends.log_weight[:3], *_scores(learner, ends.x[1], case))

    return jax.vmap(one)(row_keys(key, rows), cases)


def _stages(*stages: Stage) -> tuple[Stage, int]:
    """The stages as columns of one length, so that any list shares a compilation; and how many."""
    table = np.zeros((MAX_STAGES, 3), np.int32)
    table[: len(stages)] = stages
    return Stage._make(table.T), len(stages)


@dataclass(frozen=True)
class _Gibbs(InPieces):
    learner: Learner
    width: int

    @property
    def choices(self) -> tuple[int, ...] | None:
        return self.learner.choices

    def log_weights(self, cases: Case, x: Floats) -> Array:
        return _log_weights(self.learner, cases, x)


@dataclass(frozen=True)
class FiniteGibbs(_Gibbs):
    """A Gibbs learner with finitely many outputs."""

    mixing = None

    def piece(self, key: Array, rows: Integers, cases: Case, ends: int) -> Runs:
        return jax.device_get(_draw_finite(key, rows, self.learner, cases))

    def draw(self, key: Array, context: PyTree, data: PyTree) -> Array:
        return draw_finite(key, self.learner, (context, data))[0]


@dataclass(frozen=True)
class AnnealedGibbs(_Gibbs):
    """A continuous Gibbs learner, with the tuned chains that draw it."""

    schedule: Schedule
    rungs: int
    settling: int
    mixing: Mixing | None = None

    def piece(self, key: Array, rows: Integers, cases: Case, ends: int) -> Runs:
        # Estimates from above are averaged over a panel, so they need fewer rungs than the others.
        up, down = ((MIN_RUNGS, 0), (self.rungs, 0), (2 * self.rungs, self.rungs // 2))[ends]
        return self.up_and_down(key, rows, cases, up, down)

    def up_and_down(self, key: Array, rows: Integers, cases: Case, up: int, down: int) -> Runs:
        stages = _stages(Stage(0, 1, up), Stage(1, 1, self.settling), Stage(1, 0, down))
        found = _run_stages(key, rows, self.learner, self.schedule, stages, cases)
        x, sums, log_prior, tilt = jax.device_get(found[1:])
        below, inverse = sums[:, 0], sums[:, 2] if down else None
        return Runs(x, log_prior + tilt - below, tilt - below, below, inverse)

    def draw(self, key: Array, context: PyTree, data: PyTree) -> Array:
        start_key, up_key, stay_key = jax.random.split(key, 3)
        x = self.learner.prior.draw(start_key, context)
        case = context, data
        x = anneal(up_key, self.learner, self.schedule, Stage(0, 1, MIN_RUNGS), x, case).x
        return anneal(stay_key, self.learner, self.schedule, Stage(1, 1, self.settling), x, case).x


def prepare(
    key: Array, learner: Learner, cases: Cases, group: int, width: int, name: str, effort: float
) -> FiniteGibbs | AnnealedGibbs:
    """Tune a learner on a group of pilot cases. `effort`, up to 1, scales the longest chains."""
    if learner.finite:
        return FiniteGibbs(learner, width)
    rows = np.arange(group, dtype=np.int32)
    pilot = cases(rows)
    schedule = tune(named_key(key, "tune"), learner, pilot)
    mixing = _pilot_chains(named_key(key, "mix"), learner, schedule, pilot, group, name, effort)
    rungs = 2 * MIN_RUNGS
    trial = AnnealedGibbs(learner, width, schedule, rungs, SETTLING * mixing.thinning, mixing)
    runs = trial.up_and_down(named_key(key, "trial"), rows, pilot, rungs, rungs)
    assert runs.log_evidence is not None and runs.log_inverse is not None
    assert runs.log_ratio is not None
    require_resolved(name, runs.x, np.asarray(schedule.step_sizes)[-1], runs.log_evidence)
    # The two ends are apart by twice the bias of one, which falls as 1 / rungs. A narrow gap is
    # measured better by the spread of its draws, whose variance is then twice their mean.
    gaps = -(runs.log_inverse + runs.log_evidence)
    bias = np.nan_to_num(gaps.var() / 4, nan=np.inf)
    wanted = rungs * bias / (SLACK * (1 + max(0.0, np.nan_to_num(runs.log_ratio.mean()))))
    rungs = math.ceil(np.clip(wanted, MIN_RUNGS, MAX_RUNGS * effort))
    return replace(trial, rungs=rungs)


def _pilot_chains(
    key: Array,
    learner: Learner,
    schedule: Schedule,
    pilot: Case,
    group: int,
    name: str,
    effort: float,
) -> Mixing:
    """The fewest steps between draws at which chains from the prior agree, with their draws.

    A learner's own chain starts as these do, and waits for SETTLING such draws. So their R-hat
    speaks for it, which that of longer chains would not.
    """
    rows = np.arange(group, dtype=np.int32)
    cases = take(jax.device_get(pilot), rows // CHAINS)

    def run(thinning: int) -> tuple[Floats, Floats]:
        start = Stage(0, 1, MIN_RUNGS), Stage(1, 1, SETTLING * thinning)
        stages = _stages(*start, *[Stage(1, 1, thinning)] * LENGTH)
        x, _, moves = jax.device_get(_run_stages(key, rows, learner, schedule, stages, cases).ends)
        # [chain, draw, dataset, coordinate]
        chains = x[:, 2:].reshape(-1, CHAINS, LENGTH, learner.size).transpose(1, 2, 0, 3)
        return chains, moves[:, 2:] / thinning

    return tune_thinning(
        run,
        most=max(MAX_THINNING * effort, 2),
        label=f"the {name} learner's chains",
        cure=f"try a smaller {name}.beta",
    )
