"""What the terms of a claim may cost, beyond the runs themselves."""

from typing import NamedTuple

from bayesmeta.simulation import cost
from bayesmeta.simulation.setting import Setting

LONGEST, SHORTEST = 2048, 256  # samples from which one run bounds a true risk
LONG_WORK = 2**21  # of scoring them
LONG_CELLS = 2**22  # of a chunk of them


class LongSample(NamedTuple):
    length: int
    width: int  # how many runs make a chunk


def long_sample(setting: Setting) -> LongSample:
    loss, size = setting.loss_footprint, setting.sample_size
    count = min(max(LONG_WORK // (loss.work + 10 * size), SHORTEST), LONGEST)
    cells = count * (loss.cells + size)
    on_a_cpu = max(1, min(LONG_CELLS // cells, cost.MAX_GROUP))
    return LongSample(count, cost.widened_chunk(on_a_cpu, cells, count * loss.work))


def require_reruns(setting: Setting, draws: int, base: int, meta: int) -> None:
    """Refuse a term that runs each learner so many times in every run, if that is too long."""
    work = base * cost.base_level(setting).work
    if setting.meta is not None:
        work += meta * cost.meta_level(setting, setting.meta).work
    cost.work_limit(setting).require(draws * work, "its runs need", cure="lower the draws, n or m")
