"""The same work on a GPU and on two cores of the CPU. `make gpu` runs this, and then the tests.

    python benchmarks/gpu.py [ROW ...]

Each figure comes from a process of its own, by the clock, with no compile cache. Rates leave out
compiling, and seconds include it. Without a GPU there is only the CPU's column.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

CORES = 2
EXAMPLES = Path(__file__).parents[1] / "examples"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def chain_steps(run: Callable, chains: int, dimension: int, steps: int) -> float:
    """A second, for `run(key, start, data)`."""
    import jax
    from samplers import SAMPLES

    keys = jax.random.split(jax.random.key(0), chains)
    data = jax.random.normal(jax.random.key(1), (SAMPLES, dimension))
    call = partial(jax.jit(jax.vmap(run, (0, None, None))), keys, data[0], data)
    call().block_until_ready()
    return chains * steps / seconds(lambda: call().block_until_ready())


def sgld(on_gpu: bool) -> float:
    from samplers import our_sgld

    return chain_steps(partial(our_sgld, batch=8, steps=1000), 2**16 if on_gpu else 2**10, 32, 1000)


def gibbs(on_gpu: bool) -> float:
    from samplers import log_prior, robust_loss

    import bayesmeta as bm
    from bayesmeta.samplers.chain import advance

    sampler = bm.gibbs(robust_loss, log_prior, beta=4, step_size=0.043)

    def run(key, start, data):
        return advance(key, sampler, sampler.init(start, data), data, 500).position

    return chain_steps(run, 2**16 if on_gpu else 2**8, 10, 500)


def engine(on_gpu: bool) -> float:
    from compiled import BATCH, compiled_rate

    return compiled_rate(2**20 if on_gpu else BATCH)[0]


def search(on_gpu: bool) -> float:
    import bayesmeta as bm

    return seconds(lambda: bm.verify("ood.thm2.repaired", examples=20, search=True, effort=0.25))


def maml(on_gpu: bool) -> float:
    from maml import through_bayesmeta

    return through_bayesmeta(2**15 if on_gpu else 2**10).wall


def coins(on_gpu: bool) -> float:
    import bayesmeta as bm

    return seconds(lambda: bm.quantities(bm.load(EXAMPLES / "coins.py")))


class Row(NamedTuple):
    measure: Callable[[bool], float]
    meaning: str
    is_rate: bool = True


ROWS = {
    "sgld": Row(sgld, "chain steps a second, in 32 dimensions"),
    "gibbs": Row(gibbs, "chain steps a second, in 10 dimensions"),
    "engine": Row(engine, "small exact problems a second; the aim is 1e8"),
    "search": Row(search, "seconds, on a claim that survives", is_rate=False),
    "maml": Row(maml, "trainings a second; the aim is 50 times the CPU"),
    "coins": Row(coins, "seconds, for the quantities of examples/coins.py", is_rate=False),
}


def last_line(*arguments: str, **environment: str) -> str | None:
    """Of a Python process. None if it fails, and its message is then on standard error."""
    environment = {**os.environ, "JAX_ENABLE_COMPILATION_CACHE": "false", **environment}
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, stdout=subprocess.PIPE, text=True
    )
    return None if done.returncode else done.stdout.splitlines()[-1]


def measured(name: str, where: str) -> float | None:
    platform = {"JAX_PLATFORMS": "cpu"} if where == "cpu" else {}
    found = last_line(__file__, "--one", name, where, **platform)
    return None if found is None else float(found)


def measure_here(name: str, where: str) -> None:
    if where == "cpu" and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    print(ROWS[name].measure(where == "gpu"))


def main(names: list[str]) -> int:
    if unknown := set(names) - ROWS.keys():
        sys.exit(f"unknown row {min(unknown)}; the rows are {', '.join(ROWS)}")
    ask = "import jax; d = jax.devices(); print(d[0].platform, len(d), '×', d[0].device_kind)"
    if (device := last_line("-c", ask)) is None:
        sys.exit(f"{sys.executable} cannot start JAX; name another with `make gpu PYTHON=...`")
    platform, _, device = device.partition(" ")
    places = ["cpu"] if platform == "cpu" else ["cpu", "gpu"]
    print(f"Device: {device}, from {sys.executable}")
    if platform == "cpu":
        print("There is NO GPU that this JAX can use. Every figure and test below is the CPU's.")
    print(f"{'':8}{f'{CORES} cores':>12}{'GPU':>12}{'speed-up':>10}", flush=True)
    failures = 0
    for name in names or ROWS:
        row, found = ROWS[name], [measured(name, where) for where in places]
        failures += found.count(None)
        cells = ["failed" if x is None else f"{x:.3g}" for x in found]
        if len(found) == 2 and None not in found:
            cpu, gpu = found
            cells.append(f"{gpu / cpu if row.is_rate else cpu / gpu:.1f}")
        cells += ["-"] * (3 - len(cells))
        print(f"{name:8}{cells[0]:>12}{cells[1]:>12}{cells[2]:>10}  {row.meaning}", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        measure_here(*sys.argv[2:])
    else:
        sys.exit(main(sys.argv[1:]))
