"""Trainings a second of examples/maml.py, through bayesmeta and in a loop that is batched by hand.

    python benchmarks/maml.py [DRAWS]

A training is 100 meta-steps on 8 tasks, and the scoring of its adapted networks. Both rates leave
out compiling. The loop runs at several chunk sizes, and its best is the one that counts.
"""

import resource
import runpy
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp

import bayesmeta as bm

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "maml.py"))
PROBLEM, adapt, loss, maml = (EXAMPLE[name] for name in ("problem", "adapt", "loss", "maml"))
TARGET = 0.7  # of the loop's rate
FEWEST_DRAWS = 256


class Rate(NamedTuple):
    """Trainings in a second of the clock, and in a second of one CPU."""

    wall: float
    cpu: float


def rate(work: Callable[[], object], trainings: int) -> Rate:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return Rate(trainings / (time.perf_counter() - wall), trainings / (time.process_time() - cpu))


def dataset(key):
    amplitude, phase, x = jax.random.split(key, 3)
    x = jax.random.uniform(x, (2, PROBLEM.m), minval=-5, maxval=5)
    amplitude = jax.random.uniform(amplitude, minval=0.1, maxval=5)
    y = amplitude * jnp.sin(x + jax.random.uniform(phase, maxval=jnp.pi))
    return (x[0], y[0]), (x[1], y[1])


@jax.jit
@jax.vmap
def gaps_by_hand(key):
    train_key, meta_key, test_key = jax.random.split(key, 3)
    seen, _ = jax.vmap(dataset)(jax.random.split(train_key, PROBLEM.n))
    theta = maml(meta_key, seen)

    def risk(support, query):
        return jax.vmap(loss, (None, 0))(adapt(key, theta, support), query).mean()

    return jax.vmap(risk)(seen, seen).mean() - risk(*dataset(test_key))


def by_hand(draws: int, chunk: int) -> Rate:
    chunks = list(jax.random.split(jax.random.key(0), (max(draws // chunk, 1), chunk)))
    jax.block_until_ready(gaps_by_hand(chunks[0]))
    return rate(lambda: jax.device_get(list(map(gaps_by_hand, chunks))), len(chunks) * chunk)


def through_bayesmeta(draws: int) -> Rate:
    gap = partial(bm.quantities, PROBLEM, "gap")
    gap(draws=FEWEST_DRAWS, seed=1)
    return rate(partial(gap, draws=draws), draws)


def main(draws: int = 8192) -> None:
    print(f"{jax.devices()[0].device_kind}; trainings a second, and a CPU second")
    ours = through_bayesmeta(draws)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"bayesmeta, {draws:,} draws: {ours.wall:.0f}, {ours.cpu:.0f}; peak {peak:.1f} GiB")
    is_cpu = jax.default_backend() == "cpu"
    rates = []
    for chunk in (4, 16, 64, 256) if is_cpu else (1024, 4096):
        rates.append(by_hand(draws // 8 if is_cpu else draws, chunk))
        print(f"by hand, {chunk} a chunk: {rates[-1].wall:.0f}, {rates[-1].cpu:.0f}")
    wall, cpu = (mine / max(theirs) for mine, *theirs in zip(ours, *rates, strict=True))
    print(f"ratio: {wall:.2f} by the clock, {cpu:.2f} in CPU time (target {TARGET})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
