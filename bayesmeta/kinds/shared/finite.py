"""From the keys of a finite problem to the structure and tables that the engine takes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache

from bayesmeta.arithmetic import cost
from bayesmeta.arithmetic.counting import rank_of_counts
from bayesmeta.arithmetic.floats import Array, Scalar, fractions, support
from bayesmeta.arithmetic.information import Distribution, kl
from bayesmeta.core.arrays import Mask
from bayesmeta.core.keys import Section
from bayesmeta.core.numbers import outwards
from bayesmeta.core.problem import Problem
from bayesmeta.core.sampling import Sampling
from bayesmeta.finite.datasets import Datasets, Samples
from bayesmeta.finite.exact import ExactQuantities
from bayesmeta.finite.learners import LearnerForm, LearnerNumbers
from bayesmeta.finite.sampled import SampledQuantities
from bayesmeta.finite.structure import Structure, Tables
from bayesmeta.finite.tasks import SampledTasks, Tasks
from bayesmeta.kinds.kind import Range
from bayesmeta.kinds.numbers import Numbers
from bayesmeta.kinds.shared.learner_keys import is_table, minds_order


class Reduction(ABC):
    """What one finite kind has to say for itself. The keys of its learners are common to all."""

    sign = 1  # learners minimise sign · score

    @abstractmethod
    def datasets(self, problem: Problem) -> Datasets: ...

    @abstractmethod
    def tasks(self, numbers: Numbers, datasets: Datasets) -> Tasks: ...

    @abstractmethod
    def extremes(self, problem: Problem) -> tuple[Fraction, Fraction]:
        """The least and the greatest that a score can be."""

    def samples(self, numbers: Numbers) -> tuple[Array, Array]:
        """[k, s]: the law of one whole sample, and [w, s]: its loss. A sample has a symbol for
        each step."""
        ar, tasks = numbers.ar, self.tasks(numbers, self.datasets(numbers.problem))
        assert isinstance(tasks, SampledTasks)
        (_, symbols), steps = tasks.datasets.symbols.shape, tasks.datasets.steps
        cells = cost.power(symbols, steps) * (len(tasks.law) + len(tasks.loss))
        cost.require(ar, "the values of one sample", cells=cells if steps > 1 else 0)
        law, loss = tasks.law, tasks.loss[:, 0]
        for step in range(1, steps):
            law = (law[:, :, None] * tasks.law[:, None]).reshape(len(law), -1)
            loss = (loss[:, :, None] + tasks.loss[:, step, None]).reshape(len(loss), -1)
        return law, loss / steps

    def sigma(self, numbers: Numbers) -> Array:
        """Half the range of one sample's loss, for a kind whose tasks give samples."""
        tasks = self.tasks(numbers, self.datasets(numbers.problem))
        assert isinstance(tasks, SampledTasks)
        low, high = tasks.loss_range
        return (high - low) / 2

    def bounds(self, problem: Problem) -> Range:
        """Floats that enclose the `extremes`."""
        return _bounds(self, problem)

    def differences(self, problem: Problem) -> Range:
        """The range of a difference of two scores."""
        low, high = self.bounds(problem)
        width = math.nextafter(high - low, math.inf) if high > low else 0.0
        return -width, width

    def magnitude(self, problem: Problem) -> float:
        """The size of the largest number that a score is made of, which its rounding follows."""
        return max(map(abs, self.bounds(problem)))

    def structure(self, problem: Problem) -> Structure:
        datasets = self.datasets(problem)
        return Structure(
            n=problem.n,
            sign=self.sign,
            shifted=problem.test != problem.train,
            base=learner_form(problem.base, datasets),
            meta=problem.meta and learner_form(problem.meta, datasets),
            datasets=datasets,
            magnitude=self.magnitude(problem),
            tasks=lambda datasets, ar: self.tasks(Numbers(problem, ar), datasets),
        )

    def tables(self, numbers: Numbers, structure: Structure) -> Tables:
        has_subtask = getattr(numbers.problem, "subtask", None) is not None
        return Tables(
            ar=numbers.ar,
            tasks=self.tasks(numbers, structure.datasets),
            train=numbers.distribution("train"),
            test=numbers.distribution("test"),
            subtask=numbers.distribution("subtask") if has_subtask else None,
            base=learner_numbers(numbers, "base", structure.base),
            meta=structure.meta and learner_numbers(numbers, "meta", structure.meta),
        )

    def rounding(self, problem: Problem) -> float:
        return self.structure(problem).rounding

    def depth(self, problem: Problem) -> float:
        """A term may be as small as the rarest training set times the least weight of a learner."""
        structure = self.structure(problem)
        tables = self.tables(Numbers(problem), structure)
        log_rarest = min(tables.train.log.min(), tables.test.log.min())
        if isinstance(tasks := tables.tasks, SampledTasks):
            log_rarest += tasks.datasets.m * tasks.datasets.steps * tasks.log_law.min()
        rarity = -log_rarest / math.log(2) * (structure.n if structure.meta_learns else 1)
        return rarity + structure.tilt_depth(self.differences(problem)[1])

    def simulate(self, problem: Problem, sampling: Sampling) -> SampledQuantities:
        structure, (low, high) = self.structure(problem), self.bounds(problem)
        tables = self.tables(Numbers(problem), structure)
        return SampledQuantities(structure, tables, high - low, sampling)

    def model(self, problem: Problem) -> Callable[[], object]:
        from bayesmeta.finite.model import program

        structure = self.structure(problem)
        return program(structure, self.tables(Numbers(problem), structure))


class FiniteQuantities(ExactQuantities):
    """The engine's quantities, with the problem at hand for those that a kind adds."""

    def __init__(self, reduction: Reduction, numbers: Numbers) -> None:
        structure = reduction.structure(numbers.problem)
        super().__init__(structure, reduction.tables(numbers, structure))
        self.numbers, self.problem = numbers, numbers.problem


@lru_cache(maxsize=16)
def _bounds(reduction: Reduction, problem: Problem) -> Range:
    return outwards(*reduction.extremes(problem))


def samples(problem: Problem, symbols: Mask, steps: int = 1) -> Samples:
    """The datasets that a task of either environment can give, for symbols[k, s]."""
    used = support(problem.train) | support(problem.test)
    ordered = minds_order(problem.base) or minds_order(problem.meta)
    return Samples(symbols, symbols[used], problem.m, steps, ordered)


def learner_form(learner: Section, datasets: Datasets) -> LearnerForm:
    if not is_table(learner):
        return LearnerForm(fractions(learner.prior), learner.beta)
    if not learner.get("symmetric"):
        return LearnerForm(fractions(learner.table), None)
    assert isinstance(datasets, Samples)
    rows = rank_of_counts(*datasets.counts[:, 0].T)
    return LearnerForm(fractions(learner.table)[:, rows], None, rows)


def learner_numbers(numbers: Numbers, key: str, form: LearnerForm) -> LearnerNumbers:
    beta = None if form.finite_beta is None else numbers.array(f"{key}.beta")
    if form.rows is None:
        weights = numbers.distribution(f"{key}.table" if form.is_table else f"{key}.prior")
        return LearnerNumbers(weights, beta)
    moved = numbers.moved.get(f"{key}.table")
    moved = None if moved is None else moved[:, form.rows]
    return LearnerNumbers(Distribution(numbers.ar, form.weights, moved), beta)


def kl_tasks(numbers: Numbers) -> Scalar:
    """D(train ‖ test), for a kind that has those keys and no use for the rest of the engine."""
    return kl(numbers.ar, *(numbers.distribution(key).log_law for key in ("train", "test")))
