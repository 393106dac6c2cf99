"""A learner's variables in a simulated run. The meta-learner is the same thing one level up."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from bayesmeta.core.lazy import lazy
from bayesmeta.estimators.confidence import bernstein_margin
from bayesmeta.formula.interpreting import entry_at
from bayesmeta.formula.tree import Term, Undefined
from bayesmeta.simulation.formulas import variables
from bayesmeta.simulation.formulas.budget import long_sample
from bayesmeta.simulation.formulas.objects import (
    TRAINING,
    Dataset,
    LossesOf,
    Output,
    Sample,
    SampleSet,
    Task,
    whole_set,
)
from bayesmeta.simulation.formulas.outcomes import Lacking, Outcome, choose, through_choices
from bayesmeta.simulation.formulas.value_types import ValueTypes
from bayesmeta.simulation.formulas.variables import Extent, RunBounds, RunReader, Variable, constant
from bayesmeta.simulation.learners.functions import FunctionLearner
from bayesmeta.simulation.setting import AnyLearner, Setting

MISS = 1e-4  # the chance that the ends of a true risk do not hold it, in one run
THETA = Output("meta", TRAINING)

# Where a mean is all that matters of a risk, one unbiased draw may stand for it. This names that
# draw, and is None where the risk itself is needed.
Noise = str | None


@dataclass(frozen=True)
class Drawable:
    """A law, which is known only by what it draws."""

    draw: Callable[[str], Outcome]  # from the name of the new variable


class SimulatedLearner(ABC):
    level: str

    def __init__(self, setting: Setting, types: ValueTypes, name: str, size: int) -> None:
        self.setting, self.types, self.name, self.size = setting, types, name, size
        self._risks = Extent.of(types.loss.low, types.loss.high)

    @property
    @abstractmethod
    def S(self) -> tuple[Outcome, ...]: ...
    @property
    @abstractmethod
    def ghost(self) -> tuple[Outcome, ...]: ...
    @property
    @abstractmethod
    def theta(self) -> Output | None: ...
    @abstractmethod
    def datasets(self, row: Outcome) -> tuple[Dataset, ...]: ...

    @property
    def m(self) -> Variable:
        return constant(self.size)

    @property
    def _own(self) -> AnyLearner | None:
        return getattr(self.setting, self.level)

    @property
    def beta(self) -> Variable:
        if self._own is None or isinstance(self._own, FunctionLearner):
            raise Undefined(f"the {self.level} learner has no beta")
        return constant(self._own.beta)

    @property
    def hypotheses(self) -> Variable:
        return self._count(self.level, "hypotheses")

    def _count(self, name: str, what: str) -> Variable:
        if (count := self.types.count(name)) == math.inf:
            raise Undefined(f"its {what} are not known to be finitely many")
        return constant(count)

    @cached_property
    def U(self) -> tuple[Variable, ...]:
        return tuple(variables.uniform(f"{self.name} U {j}", 2) for j in range(self.size))

    @cached_property
    def pairs(self) -> tuple[Outcome, ...]:
        return tuple(
            (choose(bit, [seen, unseen]), choose(bit, [unseen, seen]))
            for bit, seen, unseen in zip(self.U, self.S, self.ghost, strict=True)
        )

    @cached_property
    def held_out(self) -> Variable:
        return variables.uniform(f"{self.name} held out", self.size + 1)

    @cached_property
    def pool(self) -> tuple[Outcome, ...]:
        extra = self.ghost[0]

        def entry(k: int, early: Outcome, own: Outcome) -> Outcome:
            passed = [variables.compared(op, constant(k), self.held_out) for op in ("<=", "<")]
            return choose(variables.folded("add", passed), [early, extra, own])

        return tuple(map(entry, range(self.size + 1), [extra, *self.S], [*self.S, extra]))

    @property
    def prior(self) -> Drawable:
        if isinstance(self._own, FunctionLearner):
            raise Undefined(f"the {self.level} learner is a function, which has no prior")
        return Drawable(lambda name: Output(self.level, name, theta=self.theta))

    def learner(self, row: Outcome) -> Drawable:
        def draw(name: str) -> Output:
            return Output(self.level, name, theta=self.theta, data=self.datasets(row))

        return Drawable(draw)

    @property
    def posterior(self) -> Drawable:
        return self.learner(self.S)

    def output(self, w: Outcome, level: str) -> Output:
        """An output as it is, or the one that a constant numbers."""
        if isinstance(w, Output) and w.level == level:
            return w
        if not self.types.is_number(level) or self.types.count(level) == math.inf:
            raise Undefined("it takes something else for a hypothesis")
        if not isinstance(w, Variable) or w.constant is None:
            raise Lacking("a simulation takes only a drawn hypothesis, or a fixed one")
        [extent] = self.types.named(level)
        if not (w.extent.whole and extent.low <= w.constant <= extent.high):
            raise Undefined("a hypothesis is past the end")
        return Output(level, "fixed", fixed=int(w.constant))

    def dataset(self, row: Outcome) -> Dataset:
        if not (isinstance(row, tuple) and len(row) == self.setting.m):
            raise Lacking("a simulated learner takes exactly m samples")
        samples = tuple(x for x in row if isinstance(x, Sample))
        if len(samples) < len(row):
            raise Lacking("a simulated learner takes only drawn samples, in places that are fixed")
        return samples

    def mean_loss(self, w: Output, samples: SampleSet) -> Variable:
        loss, count = self.types.loss, samples.count
        values = (loss.high - loss.low) * count + 1 if loss.whole else math.inf
        if loss.distinct * count < 1000:  # the loss takes each of its values so many times
            values = min(values, math.comb(count + int(loss.distinct) - 1, count))
        extent = Extent.of(loss.low, loss.high, count=values)
        return variables.measured(LossesOf(w, samples), lambda losses: losses.mean(axis=1), extent)

    def true_risk(self, w: Output, task: Task, noise: Noise) -> Variable:
        if noise is not None:
            return self.mean_loss(w, SampleSet(task, f"risk for {noise}", self.setting.m))
        if (span := self._risks.high - self._risks.low) == math.inf:
            raise Lacking("without loss_range, a run cannot bound a true risk")
        count = long_sample(self.setting).length
        losses = LossesOf(w, SampleSet(task, "long", count), summarised=True)

        def compute(reader: RunReader) -> RunBounds:
            mean, spread = reader.measured(losses).T
            margin = bernstein_margin(spread, count, span, MISS / 2)
            ends = np.clip([mean - margin, mean + margin], self._risks.low, self._risks.high)
            return RunBounds(mean, *ends)

        return Variable(compute, self._risks, exact=False, measurement=losses, miss=MISS)


class SimulatedTask(SimulatedLearner):
    """The base learner on one task."""

    level = "base"

    def __init__(self, setting: Setting, types: ValueTypes, task: Task, name: str) -> None:
        super().__init__(setting, types, f"{name} {task.index}", setting.m)
        self.tau, self._seen = task, SampleSet(task, name, setting.m)
        self._loss = cache(self._loss_of_one)  # so that a label knows a loss when it meets it twice

    @property
    def theta(self) -> Output:
        return THETA

    def datasets(self, row: Outcome) -> tuple[Dataset, ...]:
        return (self.dataset(row),)

    @lazy
    def S(self) -> Dataset:
        return listed(self._seen)

    @lazy
    def ghost(self) -> Dataset:
        return listed(SampleSet(self.tau, f"ghost of {self._seen.name}", self.size))

    @cached_property
    def W(self) -> Output:
        return Output("base", self._seen.name, self.tau.index, THETA, (self.S,))

    @property
    def symbols(self) -> Variable:
        return self._count("sample", "samples")

    @property
    def data(self) -> Drawable:
        return Drawable(lambda name: Sample(SampleSet(self.tau, name, self.size), 0))

    target = data

    def loss(self, w: Outcome, z: Outcome, noise: Noise) -> Outcome:
        if isinstance(z, tuple):
            return tuple(self.loss(w, entry, noise) for entry in z)
        return through_choices(self._loss, w, z)

    prediction = loss

    def _loss_of_one(self, w: Outcome, z: Outcome) -> Outcome:
        if isinstance(z, tuple):
            return self.loss(w, z, None)
        if not isinstance(z, Sample):
            raise Lacking("a simulation takes the loss only on a sample that was drawn")
        losses = LossesOf(self.output(w, "base"), z.among)
        return variables.measured(losses, lambda found: found[:, z.position], self.types.loss)

    def empirical_risk(self, w: Outcome, noise: Noise) -> Outcome:
        return through_choices(lambda w: self.mean_loss(self.output(w, "base"), self._seen), w)

    def risk(self, w: Outcome, noise: Noise) -> Outcome:
        return through_choices(lambda w: self.true_risk(self.output(w, "base"), self.tau, noise), w)

    target_risk = risk


class SimulatedMeta(SimulatedLearner):
    """Its samples are datasets, and its hypothesis is θ."""

    level = "meta"
    W = THETA

    def __init__(self, setting: Setting, types: ValueTypes) -> None:
        super().__init__(setting, types, "meta", setting.n)
        self._tasks: dict[tuple[Task, str], SimulatedTask] = {}

    @property
    def theta(self) -> None:
        return None

    def task(self, task: Task, name: str) -> SimulatedTask:
        if (task, name) not in self._tasks:
            self._tasks[task, name] = SimulatedTask(self.setting, self.types, task, name)
        return self._tasks[task, name]

    def training(self, i: int) -> SimulatedTask:
        return self.task(Task("train", TRAINING, entry_at(i, self.size)), TRAINING)

    def datasets(self, row: Outcome) -> tuple[Dataset, ...]:
        if not (isinstance(row, tuple) and len(row) == self.size):
            raise Lacking("a simulated meta-learner takes exactly n datasets")
        return tuple(map(self.dataset, row))

    def _new_dataset(self, environment: str, name: str) -> Dataset:
        return listed(SampleSet(Task(environment, name), name, self.setting.m))

    @lazy
    def S(self) -> tuple[Dataset, ...]:
        return tuple(self.training(i).S for i in range(self.size))

    @lazy
    def ghost(self) -> tuple[Dataset, ...]:
        return tuple(self._new_dataset("train", f"ghost task {i}") for i in range(self.size))

    @property
    def outputs(self) -> tuple[Output, ...]:
        return tuple(self.training(i).W for i in range(self.size))

    @property
    def train(self) -> Drawable:
        return Drawable(lambda name: Task("train", name))

    @property
    def test(self) -> Drawable:
        return Drawable(lambda name: Task("test", name))

    @property
    def data(self) -> Drawable:
        return Drawable(lambda name: self._new_dataset("train", name))

    @property
    def target(self) -> Drawable:
        return Drawable(lambda name: self._new_dataset("test", name))

    def loss(self, theta: Outcome, z: Outcome, noise: Noise) -> Outcome:
        def of(theta: Outcome, z: Outcome) -> Outcome:
            if isinstance(z, tuple) and any(map(_is_row, z)):
                return tuple(self.loss(theta, entry, noise) for entry in z)
            return self._fit(self.output(theta, "meta"), self.dataset(z), noise)

        return through_choices(of, theta, z)

    def _adapted(self, theta: Output, dataset: Dataset, noise: Noise) -> Output:
        if noise is None and self.setting.base.is_random:
            raise Lacking("it is a mean over the base learner, of which a run has only one draw")
        name = f"{noise} at {theta.name} {theta.fixed} on {whole_set(dataset) or dataset}"
        return Output("base", name, theta=theta, data=(dataset,))

    def _fit(self, theta: Output, dataset: Dataset, noise: Noise) -> Variable:
        w = self._adapted(theta, dataset, noise)
        if samples := whole_set(dataset):
            return self.mean_loss(w, samples)
        return _average([self.training(0).loss(w, sample, None) for sample in dataset])

    def empirical_risk(self, theta: Outcome, noise: Noise) -> Variable:
        return _average([self.loss(theta, dataset, noise) for dataset in self.S])

    def _on_new_task(
        self, theta: Outcome, environment: str, noise: Noise, *, seen: bool
    ) -> Outcome:
        if noise is None:
            raise Lacking("it is a mean over tasks, of which a run has only one")
        dataset = self._new_dataset(environment, f"task for {noise}")

        def of(theta: Outcome) -> Variable:
            w, samples = self._adapted(self.output(theta, "meta"), dataset, noise), dataset[0].among
            return self.mean_loss(w, samples) if seen else self.true_risk(w, samples.task, noise)

        return through_choices(of, theta)

    def risk(self, theta: Outcome, noise: Noise) -> Outcome:
        return self._on_new_task(theta, "train", noise, seen=True)

    def target_risk(self, theta: Outcome, noise: Noise) -> Outcome:
        return self._on_new_task(theta, "test", noise, seen=True)

    def meta_risk(self, theta: Outcome, noise: Noise) -> Outcome:
        return self._on_new_task(theta, "test", noise, seen=False)


def listed(samples: SampleSet) -> Dataset:
    return tuple(Sample(samples, position) for position in range(samples.count))


def _is_row(outcome: Outcome) -> bool:
    options = getattr(outcome, "options", None)
    return isinstance(outcome, tuple) or bool(options and _is_row(options[0]))


def _average(losses: list[Outcome]) -> Variable:
    numbers = [x for x in losses if isinstance(x, Variable)]
    assert len(numbers) == len(losses)
    total = variables.folded("add", numbers)
    return variables.calculate(Term("divide"), [total, constant(len(numbers))])
