"""A supervised problem as the engine's tables, and the quantities of single samples."""

from fractions import Fraction
from functools import cached_property

import numpy as np

from bayesmeta.arithmetic import cost
from bayesmeta.arithmetic.floats import INFINITE, Array, Scalar, support
from bayesmeta.core.problem import Problem
from bayesmeta.finite.datasets import Datasets, Samples
from bayesmeta.finite.tasks import SampledTasks
from bayesmeta.kinds.numbers import Numbers
from bayesmeta.kinds.shared.finite import FiniteQuantities, Reduction, samples
from bayesmeta.kinds.shared.learner_keys import loss_extremes
from bayesmeta.kinds.supervised.paired_samples import PairedSamples


class Losses(SampledTasks):
    def __init__(self, numbers: Numbers, datasets: Datasets) -> None:
        super().__init__(numbers.ar, datasets)
        self._numbers, self._laws = numbers, numbers.distribution("tasks")

    @cached_property
    def law(self) -> Array:
        return self._laws.p

    @cached_property
    def log_law(self) -> Array:
        return self._laws.log

    @cached_property
    def loss(self) -> Array:
        return self._numbers.array("loss")[:, None, :]


class Supervised(Reduction):
    def datasets(self, problem: Problem) -> Samples:
        return samples(problem, support(problem.tasks))

    def tasks(self, numbers: Numbers, datasets: Datasets) -> Losses:
        return Losses(numbers, datasets)

    def extremes(self, problem: Problem) -> tuple[Fraction, Fraction]:
        return loss_extremes(problem)


SUPERVISED = Supervised()


class SupervisedQuantities(FiniteQuantities):
    def __init__(self, numbers: Numbers) -> None:
        super().__init__(SUPERVISED, numbers)
        self._laws = numbers.distribution("tasks")

    @cached_property
    def paired(self) -> PairedSamples:
        return PairedSamples(self)

    @property
    def kl_pairs(self) -> Scalar:
        laws = self._laws
        first, second = (
            np.flatnonzero(row.support) for row in (self.tables.train, self.tables.test)
        )
        cost.require(self.ar, "the pairs of tasks", cells=len(first) * laws.support[second].size)
        if (laws.support[first] @ ~laws.support[second].T).any():
            return INFINITE
        terms = self.ar.divergence_of_logs(
            laws.p[first, None], laws.log[first, None], laws.p[second], laws.log[second]
        )
        return self.train[first] @ terms.sum(axis=2) @ self.test[second]

    @property
    def donsker_varadhan(self) -> Array:
        log_q, possible = self.tasks.mixture(self.tables.test)
        log_moment = self.ar.log_sum_exp(self.tasks.fit.T + log_q, possible)
        return self.ar.max(self.train @ self.tasks.risk - log_moment)
