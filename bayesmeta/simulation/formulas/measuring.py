"""Simulating the objects of each run, a batch of runs at a time, and keeping what is measured."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

import jax
import numpy as np

from bayesmeta.core.arrays import Floats, Integers
from bayesmeta.samplers.chain import PyTree
from bayesmeta.samplers.chunks import in_chunks, take
from bayesmeta.simulation import cost
from bayesmeta.simulation.datasets import DatasetSource
from bayesmeta.simulation.formulas.budget import long_sample, require_reruns
from bayesmeta.simulation.formulas.objects import (
    TRAINING,
    Contents,
    Dataset,
    LossesOf,
    Measurement,
    Output,
    SampleSet,
    Task,
    whole_set,
)
from bayesmeta.simulation.formulas.value_types import ValueTypes
from bayesmeta.simulation.learners.priors import draw_coordinates
from bayesmeta.simulation.learners.protocol import Case
from bayesmeta.simulation.setting import Learner
from bayesmeta.simulation.training import Training, meta_case

HELD = 8  # outputs, and sets of samples, that a batch remembers


class Measurements:
    """Those of all the runs that are summarised."""

    def __init__(self, training: Training, types: ValueTypes) -> None:
        self._training, self._types = training, types
        self._found: dict[Measurement, Floats] = {}

    def __getitem__(self, measurement: Measurement) -> Floats:
        return self._found[measurement]

    def take(self, wanted: Iterable[Measurement]) -> None:
        """In one pass over the runs. Earlier ones are forgotten if there is no room for both."""
        wanted, draws = list(dict.fromkeys(wanted)), self._training.draws
        cure = "lower the draws, n or m"
        cost.KEPT.require(draws * sum(map(self._size, wanted)), "its runs need", cure=cure)
        if not cost.KEPT.admits(draws * sum(map(self._size, {*wanted, *self._found}))):
            self._found.clear()
        by_output: dict[object, list[Measurement]] = {}
        for measurement in wanted:
            if measurement not in self._found:
                by_output.setdefault(_subject(measurement), []).append(measurement)
        if not by_output:
            return
        self._require_work([x for x in by_output if isinstance(x, Output)])
        parts: dict[Measurement, list[Floats]] = {x: [] for xs in by_output.values() for x in xs}
        for runs in self._training.batches("measuring"):
            batch = _Batch(self._training, self._types, runs)
            for measurement, found in parts.items():
                found.append(batch.measure(measurement))
        self._found |= {measurement: np.concatenate(x) for measurement, x in parts.items()}

    def _size(self, measurement: Measurement) -> int:
        if isinstance(measurement, LossesOf):
            return 2 if measurement.summarised else measurement.samples.count
        of = measurement.of
        return len(self._types.of(of)) * (of.count if isinstance(of, SampleSet) else 1)

    def _require_work(self, outputs: list[Output]) -> None:
        every = {*outputs, *(output.theta for output in outputs if output.theta)}
        trained = [output.level for output in every if output.data is not None]
        setting = self._training.environments.setting
        require_reruns(setting, self._training.draws, *map(trained.count, ("base", "meta")))


def _subject(measurement: Measurement) -> object:
    return measurement.w if isinstance(measurement, LossesOf) else measurement.of


class _Batch:
    """Every value has the runs on its first axis."""

    def __init__(self, training: Training, types: ValueTypes, runs: range) -> None:
        self._training, self._types, self._runs = training, types, runs
        self._environments, self._setting = training.environments, training.environments.setting
        self._rows = np.asarray(runs)
        self._output = lru_cache(HELD)(self._make_output)
        self._samples = lru_cache(HELD)(self._make_samples)

    def measure(self, measurement: Measurement) -> Floats:
        if isinstance(measurement, Contents):
            return self._contents(measurement)
        w, samples, count = self._output(measurement.w), measurement.samples, len(self._runs)
        if not measurement.summarised:
            held = w, self._samples(samples)
            width = self._environments.width
            return in_chunks(lambda at: self._environments.losses(*take(held, at)), count, width)
        source, rows = self._source(samples)

        def summary(at: Integers) -> Floats:
            losses = self._environments.losses(take(w, at), source(rows[at]).samples)
            return np.stack([losses.mean(axis=1), losses.std(axis=1, ddof=1)], axis=1)

        return in_chunks(summary, count, source.width)

    def _contents(self, measurement: Contents) -> Floats:
        of, count = measurement.of, len(self._runs)
        if isinstance(of, Task):
            source, rows = self._source(SampleSet(of, TRAINING, self._setting.m))
            return np.asarray(source(rows).task, float)
        if isinstance(of, SampleSet):
            leaves = [x.reshape(count, of.count, -1) for x in jax.tree.leaves(self._samples(of))]
        else:
            leaves = [x.reshape(count, -1) for x in jax.tree.leaves(self._output(of))]
        return np.concatenate(leaves, axis=-1, dtype=float).reshape(count, -1)

    def _source(self, samples: SampleSet) -> tuple[DatasetSource, Integers]:
        task, m = samples.task, self._setting.m
        if task.name == TRAINING:
            source, rows = self._training.source, self._rows * self._setting.n + task.index
        else:
            source, rows = self._environments.source(task.environment, task.name), self._rows
        if samples.name != TRAINING:
            source = source.with_other_samples(samples.name)
        if samples.count != m:
            source = replace(source, m=samples.count, width=long_sample(self._setting).width)
        return source, rows

    def _make_samples(self, samples: SampleSet) -> PyTree:
        source, rows = self._source(samples)
        return source(rows).samples

    def _dataset(self, dataset: Dataset) -> PyTree:
        if samples := whole_set(dataset):
            return self._samples(samples)
        return _stacked([_column(self._samples(x.among), x.position) for x in dataset])

    def _make_output(self, output: Output) -> PyTree:
        training, count = self._training, len(self._runs)
        learner = getattr(self._setting, output.level)
        if output.fixed is not None:
            return self._types.filled(output.level, output.fixed, count)
        if learner is None or (output.level, output.name) == ("meta", TRAINING):
            return training.thetas(self._runs)
        thetas = output.theta and self._output(output.theta)
        x, width = self._coordinates(output, thetas), self._environments.width
        return in_chunks(
            lambda at: learner.values(x[at], take(thetas, at), output.level), count, width
        )

    def _coordinates(self, output: Output, thetas: PyTree) -> Floats:
        training, start = self._training, self._runs.start
        if output.name == TRAINING:
            return training.base_outputs(self._runs).x[output.index :: self._setting.n]
        key = self._environments.key(f"{output.level} {output.name}")
        if output.data is None:
            learner = getattr(self._setting, output.level)
            assert isinstance(learner, Learner)
            return in_chunks(
                lambda rows: draw_coordinates(key, rows, learner.prior, take(thetas, rows - start)),
                self._rows,
                self._environments.width,
            )
        if output.level == "base":
            held = thetas, self._dataset(output.data[0])
            return training.base.run(
                key, lambda rows: take(held, rows - start), self._rows, "base learner", ends=0
            ).x
        datasets = _stacked(list(map(self._dataset, output.data)))
        inner_key = self._environments.key(f"inner draws for {output.name}")

        def cases(rows: Integers) -> Case:
            return meta_case(inner_key, rows, training.meta_learner, take(datasets, rows - start))

        return training.meta.run(key, cases, self._rows, "meta-learner", ends=0).x


def _column(samples: PyTree, position: int) -> PyTree:
    return jax.tree.map(lambda leaf: leaf[:, position], samples)


def _stacked(trees: list[PyTree]) -> PyTree:
    return jax.tree.map(lambda *leaves: np.stack(leaves, axis=1), *trees)
