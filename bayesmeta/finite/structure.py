"""The two things that the engine takes: the structure of a problem, and its numbers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import NamedTuple

from bayesmeta.arithmetic.floats import EPSILON, Arithmetic
from bayesmeta.arithmetic.information import Distribution
from bayesmeta.finite.datasets import Datasets, Samples
from bayesmeta.finite.learners import LearnerForm, LearnerNumbers
from bayesmeta.finite.tasks import Tasks
from bayesmeta.finite.ties import Ties


@dataclass(frozen=True, eq=False)
class Structure:
    """Shapes, supports and ties. They follow from fractions, and stay when the numbers move."""

    n: int
    sign: int  # learners minimise sign · score
    shifted: bool  # whether the test environment differs from the training one
    base: LearnerForm
    meta: LearnerForm | None
    datasets: Datasets
    magnitude: float  # of the largest number that a score is made of, which rounding follows
    tasks: Callable[[Datasets, Arithmetic], Tasks]  # from the fractions, to decide ties

    @property
    def thetas(self) -> int:
        return len(self.base.weights)

    @property
    def hypotheses(self) -> int:
        return self.base.weights.shape[-1]

    @property
    def meta_is_table(self) -> bool:
        return self.meta is not None and self.meta.is_table

    @property
    def meta_learns(self) -> bool:
        """Whether theta can depend on the data."""
        return self.thetas > 1 and self.meta is not None and self.meta.beta != 0

    @cached_property
    def ties(self) -> Ties:
        return Ties(self.base, self.sign, partial(self.tasks, self.datasets), self.magnitude)

    @property
    def _betas(self) -> list[Fraction | int]:
        return [learner.finite_beta or 0 for learner in (self.base, self.meta) if learner]

    @property
    def tilt_rounding(self) -> float:
        """The relative error of the learners in floats: it grows with each beta times a score."""
        return 1e-12 + 16 * EPSILON * math.prod(
            1 + float(beta) * self.magnitude for beta in self._betas
        )

    @property
    def rounding(self) -> float:
        """That of the exact rules, which also exponentiate the log-probabilities of datasets."""
        m = self.datasets.m if isinstance(self.datasets, Samples) else 1
        samples = m * (self.n if self.meta_learns else 1)
        return self.tilt_rounding + 16 * EPSILON * samples * (1 + math.log(samples))

    def tilt_depth(self, span: float) -> float:
        """-log2 of the least weight that the betas give, where scores differ by up to `span`."""
        return float(sum(self._betas)) * span / math.log(2)


class Tables(NamedTuple):
    """The numbers of a problem, in one arithmetic."""

    ar: Arithmetic
    tasks: Tasks
    train: Distribution
    test: Distribution
    subtask: Distribution | None
    base: LearnerNumbers
    meta: LearnerNumbers | None
