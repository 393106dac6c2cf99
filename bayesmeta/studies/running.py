"""The studies that go into the report of the whole catalogue."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial

from bayesmeta.core.parallel import results_of
from bayesmeta.studies import moving_gaussian, ood, single_task
from bayesmeta.studies.study import Replication, Study


def run_studies(seed: int, executor: Executor | None) -> list[Study | Replication]:
    jobs: list[Callable[[], Study | Replication]] = [
        partial(moving_gaussian.replicate, seed),  # the longest, so it starts first
        ood.study_rates,
        ood.study_unrelated_tasks,
        ood.study_published_bounds,
        single_task.study_single_task,
    ]
    return results_of(jobs, executor, "studies")
