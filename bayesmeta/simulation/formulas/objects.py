"""Names for what a run holds: tasks, samples, thetas and hypotheses; and what is measured of them.

Equal names are the same thing in every run, and any others are drawn with keys of their own.
"""

from __future__ import annotations

from dataclasses import dataclass, field

TRAINING = "training"  # the name of the tasks, samples and outputs of the procedure itself


@dataclass(frozen=True)
class Task:
    environment: str  # "train" or "test"
    name: str
    index: int = 0  # among the training tasks


@dataclass(frozen=True)
class SampleSet:
    task: Task
    name: str
    count: int


@dataclass(frozen=True)
class Sample:
    among: SampleSet
    position: int


Dataset = tuple[Sample, ...]


@dataclass(frozen=True)
class Output:
    """A theta or a hypothesis. Its level, name and index say which, and the rest how it is made:
    by the learner from `data`, as the number `fixed`, or else from the prior."""

    level: str  # "meta" or "base"
    name: str
    index: int = 0  # among the training tasks
    theta: Output | None = field(default=None, compare=False)
    data: tuple[Dataset, ...] | None = field(default=None, compare=False)  # one, for "base"
    fixed: int | None = None


Thing = Task | SampleSet | Output


@dataclass(frozen=True)
class LossesOf:
    """[run, sample]; or if they are `summarised`, their mean and standard deviation."""

    w: Output
    samples: SampleSet
    summarised: bool = False


@dataclass(frozen=True)
class Contents:
    """[run, number]. Those of a SampleSet follow each other, sample by sample."""

    of: Thing


Measurement = LossesOf | Contents


def whole_set(dataset: Dataset) -> SampleSet | None:
    """The SampleSet that it lists in full and in order, if it does."""
    among = dataset[0].among
    in_order = all(x.among == among and x.position == k for k, x in enumerate(dataset))
    return among if in_order and len(dataset) == among.count else None
