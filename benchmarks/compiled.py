"""The exact engine under `jit` and `vmap`, beside the same engine in NumPy, on one core.

Each problem has n = m = 2 and two of everything; both sides of Theorem 1 are computed.
"""

import os
import time

import jax
import numpy as np

import bayesmeta as bm
from bayesmeta.arithmetic.tracers import TRACERS
from bayesmeta.checking.search.climbing import decoder
from bayesmeta.checking.search.objective import Excess
from bayesmeta.kinds.kind import kind_of
from bayesmeta.kinds.numbers import Numbers
from bayesmeta.theory.catalogue import CASES
from bayesmeta.theory.claim import lines_of

BATCH, ROUNDS, SINGLES = 1024, 200, 200


TEMPLATE = bm.load(CASES / "two-coins.toml").replace({"m": 2, "subtask": None})
[THEOREM] = lines_of(bm.claims()["ood.thm1"]).values()
LENGTH, numbers = decoder(TEMPLATE, kind_of(TEMPLATE).search_space.tunables(TEMPLATE))


def compiled_rate(batch):
    """Problems a second; and the logits and the values of a batch."""
    excess = Excess(TEMPLATE, THEOREM).at
    logits = np.random.default_rng(0).standard_normal((batch, LENGTH))
    with jax.enable_x64(True):
        batched = jax.jit(jax.vmap(lambda x: excess(Numbers(TEMPLATE, TRACERS, numbers(x)))))
        on_device = jax.device_put(logits)
        values = np.asarray(batched(on_device))
        start = time.perf_counter()
        for _ in range(ROUNDS):
            batched(on_device).block_until_ready()
    return batch * ROUNDS / (time.perf_counter() - start), logits, values


def main():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    compiled, logits, values = compiled_rate(BATCH)
    changes = [{k: v.tolist() for k, v in numbers(x, np).items()} for x in logits[:SINGLES]]
    problems = list(map(TEMPLATE.replace, changes))
    start = time.perf_counter()
    singles = [Excess(problem, THEOREM).at(Numbers(problem)) for problem in problems]
    singly = SINGLES / (time.perf_counter() - start)
    np.testing.assert_allclose(values[:SINGLES], singles, atol=1e-7)
    print(f"{jax.devices()[0].device_kind}: {compiled:,.0f} problems a second, compiled")
    print(f"NumPy, singly: {singly:,.0f}; the ratio is {compiled / singly:.0f}")


if __name__ == "__main__":
    main()
