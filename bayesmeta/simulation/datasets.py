"""Datasets of an environment, drawn by number, and the summaries that estimators read."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from jax.scipy.linalg import solve_triangular
from jax.scipy.special import ndtri
from jax.tree_util import Partial
from numpyro.primitives import Messenger

from bayesmeta.core.arrays import Floats, Integers
from bayesmeta.core.errors import InputError, blaming
from bayesmeta.models.laws import NUMPYRO_LOCK, Law, core
from bayesmeta.models.program import Faults, Trace, require_sound, run
from bayesmeta.samplers.chain import PyTree
from bayesmeta.samplers.chunks import in_chunks, named_key, row_keys, take
from bayesmeta.samplers.jitting import QUICK, jit
from bayesmeta.simulation.setting import MeanLoss
from bayesmeta.simulation.tallies import Tally

MAX_SUMMARY = 64  # numbers kept of a task, and normal scores kept of a task or a sample
MAX_DIRECTIONS = 24  # of a sample, in the features of a dataset
WAVES = 8

# Laws whose distribution function is a short formula.
_SCORED = (
    *(dist.Uniform, dist.Laplace, dist.Logistic, dist.Cauchy),
    *(dist.Exponential, dist.Gumbel, dist.LogNormal, dist.HalfNormal),
)


class DrawnDataset(NamedTuple):
    """One dataset. The scores are independent standard normal variables, whatever the programs."""

    samples: PyTree  # [sample, ...]
    task: Array  # flat
    task_scores: Array
    sample_scores: Array  # summed over the samples, and scaled


class DrawnTask(NamedTuple):
    output: PyTree
    sites: dict[str, Array]  # those that are sampled
    summary: Array  # flat
    scores: Array
    faults: Faults


def _draw_task(key: Array, environment: Partial) -> DrawnTask:
    task = run(environment, key=key)
    summary = flat(task.output)[:MAX_SUMMARY]
    return DrawnTask(task.output, task.drawn, summary, _normal_scores(task), task.faults())


class _NumberedKeys(Messenger):
    """Gives each site a key from its number, in place of the one that NumPyro has split off. On a
    CPU those splits were half the cost of a dataset."""

    def __init__(self, key: Array) -> None:
        super().__init__()
        self._key, self._sites = key, 0

    def process_message(self, msg: dict) -> None:
        if msg["type"] in ("sample", "control_flow") and msg["kwargs"]["rng_key"] is not None:
            self._sites += 1
            msg["kwargs"]["rng_key"] = jax.random.fold_in(self._key, self._sites)


def _draw_samples(
    key: Array, task: PyTree, sample: Partial, m: int
) -> tuple[PyTree, Array, Faults]:
    def one(key: Array) -> tuple[PyTree, Array, Faults]:
        with NUMPYRO_LOCK, _NumberedKeys(key):
            trace = run(sample, task, key=key)
        return jax.tree.map(jnp.asarray, trace.output), _normal_scores(trace), trace.faults()

    samples, scores, faults = jax.vmap(one)(jax.random.split(key, m))
    return samples, scores.sum(axis=0) / m**0.5, faults


def flat(tree: PyTree) -> Array:
    return jnp.concatenate([jnp.zeros(0), *(jnp.ravel(x) for x in jax.tree.leaves(tree))])


def _normal_scores(trace: Trace) -> Array:
    """Each site that allows it, mapped to N(0, 1) given its parents (Rosenblatt, 1952)."""
    scores = []
    for name, site in trace.laws.items():
        law, value = core(site), trace.values[name]
        family = type(law)
        if family is dist.Normal:
            scores.append((value - law.loc) / law.scale)
        elif family is dist.MultivariateNormal:
            solve = jnp.vectorize(partial(solve_triangular, lower=True), signature="(d,d),(d)->(d)")
            scores.append(solve(law.scale_tril, value - law.loc))
        elif family in _SCORED or _is_normal_mixture(law):
            scores.append(ndtri(jnp.clip(law.cdf(value), 1e-15, 1 - 1e-15)))
    return flat(scores)[:MAX_SUMMARY]


def _is_normal_mixture(law: Law) -> bool:
    return type(law) is dist.MixtureSameFamily and type(law.component_distribution) is dist.Normal


@jit(QUICK)
def draw_tasks(bits: Array, environment: Partial) -> DrawnTask:
    """A task for the bits of each key. Samplers by rejection, such as the Beta's, take a second
    each to compile, so all that needs tasks shares this one program."""
    return jax.vmap(_draw_task, (0, None))(jax.random.wrap_key_data(bits), environment)


@jit(QUICK, static=("m",))
def _samples_of(
    bits: Array, tasks: PyTree, sample: Partial, m: int
) -> tuple[PyTree, Array, Faults]:
    keys = jax.random.wrap_key_data(bits)
    return jax.vmap(lambda key, task: _draw_samples(key, task, sample, m))(keys, tasks)


@jit(QUICK)
def _row_bits(key: Array, rows: Array) -> Array:
    return jax.random.key_data(row_keys(key, rows))


@dataclass(frozen=True)
class DatasetSource:
    """An endless, repeatable list of datasets, in which each task has `per_task` in a row."""

    name: str  # the key of the environment
    environment: Partial
    sample: Partial
    m: int
    keys: tuple[Array, Array]  # of the tasks, and of their samples
    width: int
    per_task: int = 1
    kept: int = 0  # how many of the first are drawn once, and then held

    def with_other_samples(self, name: str) -> "DatasetSource":
        """The same tasks, with samples that are independent of those of any other name."""
        keys = self.keys[0], named_key(self.keys[1], name)
        return replace(self, keys=keys, kept=0)

    def __call__(self, rows: Integers) -> DrawnDataset:
        """The datasets of these rows, whose axes come first in every array."""
        if rows.max() < self.kept:
            return take(self._held, rows)
        drawn = in_chunks(self._checked, rows.ravel(), self.width)
        return jax.tree.map(lambda leaf: leaf.reshape(*rows.shape, *leaf.shape[1:]), drawn)

    @cached_property
    def _held(self) -> DrawnDataset:
        return in_chunks(self._checked, self.kept, self.width, "drawing datasets")

    def _checked(self, rows: Integers) -> DrawnDataset:
        tasks = draw_tasks(_row_bits(self.keys[0], 2 * (rows // self.per_task)), self.environment)
        samples, scores, sample_faults = _samples_of(
            _row_bits(self.keys[1], 2 * rows + 1), tasks.output, self.sample, self.m
        )
        drawn = DrawnDataset(samples, tasks.summary, tasks.scores, scores)
        drawn, task_faults, sample_faults = jax.device_get((drawn, tasks.faults, sample_faults))
        for name, faults, output in (
            (self.name, task_faults, drawn.task),
            ("sample", sample_faults, drawn.samples),
        ):
            with blaming(name):
                require_sound(faults)
                if any(np.isnan(leaf).any() for leaf in jax.tree.leaves(output)):
                    raise InputError("the program returned NaN")
        return drawn


class FeatureMap(NamedTuple):
    """What turns a dataset into features: means, over its samples, of their first two powers, of
    waves in random directions, and of the losses of some fixed hypotheses."""

    centre: Floats  # [number of a sample]
    directions: Floats  # [number of a sample, direction]
    waves: Floats  # [direction, wave]
    hypotheses: PyTree  # [hypothesis, ...]


def choose_features(rng: np.random.Generator, samples: PyTree, hypotheses: PyTree) -> FeatureMap:
    """`samples` has the axes [dataset, sample, ...]."""
    leaves = [x.reshape(x.shape[0] * x.shape[1], -1) for x in jax.tree.leaves(samples)]
    z = np.concatenate(leaves, axis=1, dtype=float)
    low, centre, high = np.quantile(z, [0.16, 0.5, 0.84], axis=0)
    scale = np.where(high > low, (high - low) / 2, np.where(z.std(axis=0) > 0, z.std(axis=0), 1))
    size = len(centre)
    mixing = np.eye(size)
    if size > MAX_DIRECTIONS:
        mixing = rng.normal(size=(size, MAX_DIRECTIONS)) / size**0.5
    waves = rng.normal(size=(mixing.shape[1], WAVES)) * np.geomspace(0.5, 3, WAVES)
    return FeatureMap(centre, mixing / scale[:, None], waves / len(waves) ** 0.5, hypotheses)


def _cos(x: Array) -> Array:
    """To seven digits, by its series. On a CPU `jnp.cos` takes the numbers one at a time, and was
    most of the cost of a feature."""
    square = (x - 2 * np.pi * jnp.floor(x / (2 * np.pi) + 0.5)) ** 2
    total = jnp.ones_like(x)
    for power in range(18, 0, -2):
        total = 1 - total * square * (1 / (power * (power - 1)))
    return jnp.clip(total, -1, 1)


@jit(QUICK)
def features(feature_map: FeatureMap, loss: MeanLoss, datasets: PyTree) -> Array:
    """[dataset, feature]. They depend on nothing but what the sample program returns."""

    def one(samples: PyTree) -> Array:
        data = loss.condensed(samples)
        samples, shares = data if isinstance(data, Tally) else (data, None)
        y = ((jax.vmap(flat)(samples) - feature_map.centre) @ feature_map.directions).T
        terms = y, y**2, _cos(jnp.matmul(feature_map.waves.T, y) + 1)
        means = jnp.concatenate([x.mean(axis=1) if shares is None else x @ shares for x in terms])
        risks = jax.vmap(loss.risk, (0, None))(feature_map.hypotheses, data)
        return jnp.nan_to_num(jnp.concatenate([means, risks]))

    return jax.vmap(one)(datasets)
