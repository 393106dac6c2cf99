"""All the runs of an experiment, advanced together, a meta step and a chunk of runs at a time.

JAX draws the trajectories and the gradients. The log-determinants and the exact returns of the
adapted policies are NumPy's, which needs no compiling. Only the current theta of a run is kept.
"""

from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from bayesmeta.core.arrays import Floats, Integers
from bayesmeta.core.errors import InputError
from bayesmeta.core.problem import Problem
from bayesmeta.core.progress import track
from bayesmeta.kinds.meta_gradient import brackets
from bayesmeta.kinds.meta_gradient.algorithm import Algorithm, algorithm_of, fresh_passes, meta_step
from bayesmeta.kinds.meta_gradient.cost import chunk_size, passes
from bayesmeta.kinds.meta_gradient.keys import signal_to_noise
from bayesmeta.kinds.numbers import Numbers
from bayesmeta.kinds.shared.mdp import induction, tables_of
from bayesmeta.samplers.chunks import Tree, in_chunks
from bayesmeta.samplers.jitting import QUICK, jit

MAX_GRADIENT = 1e50  # past this, c times its square may not be a float
LEVELS = (0, 1)  # of the meta-gradients, for E1, and of the inner gradients, for E2
TRAINING, EVALUATION = 0, 1  # each has random numbers of its own

RunFunction = Callable[[Any, Algorithm, Any, Any], Tree]  # of a key, the algorithm, theta and tasks


class Snapshot(NamedTuple):
    """Each run's figures after some meta steps."""

    steps: int
    empirical: Floats  # [run]
    population: Floats  # [run]
    low: Floats  # [2, run]: E1 and E2 so far, from below
    high: Floats  # [2, run]: from above, on the half of the runs that is held out of the fits


def snapshots(problem: Problem, runs: int, seed: int, stops: Collection[int]) -> Iterator[Snapshot]:
    """Train, and evaluate after each number of meta steps in `stops`, which changes no draw."""
    state = _TrainingState(problem, runs, seed)
    if 0 in stops:
        yield state.snapshot()
    for step in track(range(1, max(stops) + 1), "meta steps"):
        state.advance()
        if step in stops:
            yield state.snapshot()


def _over_runs(function: RunFunction[Tree]) -> RunFunction[Tree]:
    """Compile f(key, algorithm, theta, tasks) for a chunk of runs, whose keys come as bits."""

    def one(bits: Array, algorithm: Algorithm, theta: Array, tasks: Array) -> Tree:
        key = jax.random.wrap_key_data(bits, impl="threefry2x32")
        return function(key, algorithm, theta, tasks)

    return jit(QUICK)(jax.vmap(one, (0, None, 0, 0)))


@_over_runs
def _train(
    key: Array, algorithm: Algorithm, theta: Array, tasks: Array
) -> tuple[Array, list[Array]]:
    """The next theta, and the draws of G and of g_t, each [task, term, K, d]."""
    meta_key, base_key = jax.random.split(key)
    moved, outer = meta_step(meta_key, algorithm, theta, tasks)
    _, inner = fresh_passes(base_key, algorithm, theta, tasks)
    return moved, [jax.lax.collapse(draws, 3) for draws in (outer[None, None], inner)]


@_over_runs
def _policies(key: Array, algorithm: Algorithm, theta: Array, tasks: Array) -> Array:
    """The policies adapted to the tasks, [task, s, a]."""
    return jax.nn.softmax(fresh_passes(key, algorithm, theta, tasks)[0])


class _TrainingState:
    """The state of every run."""

    def __init__(self, problem: Problem, runs: int, seed: int) -> None:
        self.problem, self.runs, self.seed, self.step = problem, runs, seed, 0
        self.tables = tables_of(Numbers(problem))
        self.algorithm = algorithm_of(problem, self.tables)
        self.chunk = chunk_size(problem)
        # The c of log det(I + cΣ), for E1 and for E2.
        self.c = [float(signal_to_noise(level) ** 2) for level in (problem.meta, problem.base)]
        train = Numbers(problem).array("train")
        self.tasks = np.random.default_rng(seed).choice(len(train), (runs, problem.n), p=train)
        self.theta = np.tile(Numbers(problem).array("init"), (runs, 1, 1))  # [run, s, a]
        self.low, self.high = np.zeros((2, runs)), np.zeros((2, runs))

    def advance(self) -> None:
        """One meta step. The first half of the runs fits what the second half is scored by."""
        self.step += 1
        bits, half = self._key_bits(TRAINING), self.runs // 2
        moments = [brackets.Moments() for _ in LEVELS]
        for part in self._chunks(0, half):
            draws = self._train_chunk(bits, part)
            moments = [moments[level].including(draws[level]) for level in LEVELS]
        fits = [sums.fit() for sums in moments]
        for part in self._chunks(half, self.runs):
            draws = self._train_chunk(bits, part)
            for level in LEVELS:
                self.high[level, part] += brackets.upper(draws[level], self.c[level], fits[level])

    def snapshot(self) -> Snapshot:
        """g(theta, M) of each block is the exact return after fresh passes of the inner loop."""
        mdps, states, actions = self.tables.reward.shape
        blocks = np.repeat(np.arange(mdps), passes(self.problem))
        each_block = np.broadcast_to(blocks, (self.runs, len(blocks)))
        test, bits = Numbers(self.problem).array("test"), self._key_bits(EVALUATION)
        empirical, population = np.empty((2, self.runs))
        for part in self._chunks(0, self.runs):
            policies = self._call(_policies, bits, part, each_block)
            by_block = policies.reshape(len(part), mdps, -1, states, actions).swapaxes(0, 1)
            returns = induction(self.tables, by_block.reshape(mdps, -1, states, actions))
            g = returns.reshape(mdps, len(part), -1).mean(axis=-1).T  # [run, mdp]
            empirical[part] = np.take_along_axis(g, self.tasks[part], axis=1).mean(axis=1)
            population[part] = g @ test
        held_out = self.high[:, self.runs // 2 :].copy()
        return Snapshot(self.step, empirical, population, self.low.copy(), held_out)

    def _train_chunk(self, bits: Integers, part: Integers) -> list[Floats]:
        """Move theta in some runs, add to their lower estimates, and return their gradients."""
        self.theta[part], draws = self._call(_train, bits, part, self.tasks)
        if not all((abs(drawn) < MAX_GRADIENT).all() for drawn in draws):
            raise InputError(
                f"base.rate: the full meta-gradient overflows at meta step {self.step};"
                ' lower base.rate or base.steps, or set meta.estimator = "first-order"'
            )
        for level in LEVELS:
            self.low[level, part] += brackets.lower(draws[level], self.c[level])
        return draws

    def _key_bits(self, purpose: int) -> Integers:
        """A key for each run, so that no result depends on the size of a chunk."""
        generator = np.random.default_rng([self.seed, 1 + purpose, self.step])
        return generator.integers(2**32, size=(self.runs, 2), dtype=np.uint32)

    def _chunks(self, start: int, stop: int) -> Iterator[Integers]:
        """The runs of each chunk. The gradients of all runs would not fit in memory at once."""
        return (np.arange(i, min(i + self.chunk, stop)) for i in range(start, stop, self.chunk))

    def _call(
        self, compiled: RunFunction[Any], bits: Integers, part: Integers, tasks: Integers
    ) -> Any:
        """Call a compiled function on some runs. `bits` and `tasks` are those of every run."""
        with jax.enable_x64(True):
            return in_chunks(
                lambda runs: compiled(bits[runs], self.algorithm, self.theta[runs], tasks[runs]),
                part,
                self.chunk,
            )
