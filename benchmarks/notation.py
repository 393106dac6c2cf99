"""Claims in the notation: how far they reach, and how long `verify` takes on each. In CPU time."""

import resource
import runpy
import sys
from pathlib import Path

import numpy as np
from timing import timed

import bayesmeta as bm

BOUNDS = Path(__file__).parents[1] / "tests" / "data" / "notation" / "bounds.py"


def coin(m, hypotheses, beta):
    """A Gibbs learner picks the bias of a coin from a grid, under the absolute loss."""
    grid = [f"{w}/{hypotheses - 1}" for w in range(hypotheses)]
    loss = [[guess, grid[hypotheses - 1 - w]] for w, guess in enumerate(grid)]
    learner = {"prior": [f"1/{hypotheses}"] * hypotheses, "beta": beta}
    return bm.load(
        {"kind": "learning", "m": m, "data": [0.6, 0.4], "loss": loss, "learner": learner}
    )


def main():
    claims = {c.id: c for c in runpy.run_path(str(BOUNDS)).values() if isinstance(c, bm.Claim)}
    for id, problem in ("ref.seeger", coin(1000, 10, 100)), ("ref.cmi", coin(8, 10, 4)):
        checks, seconds = timed(bm.check, problem, claims[id])
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        found = f"{checks[id].verdict} {checks[id].reason or ''}".strip()
        print(f"{id} at m = {problem.m}: {found}; {seconds:.2f} s, {peak:.0f} MiB")
    if "--reach" in sys.argv:
        return
    times = {}
    for id, claim in claims.items():
        results, times[id] = timed(bm.verify, claim)
        print(
            f"{id}: {results[id].verdict} on {results[id].problems}; {times[id]:.1f} s", flush=True
        )
    slowest = max(times, key=times.get)
    print(f"median {np.median(list(times.values())):.1f} s; {slowest} {times[slowest]:.1f} s")


if __name__ == "__main__":
    main()
