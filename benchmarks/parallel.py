"""Sweeps of heavy points on one worker and on two, as whole commands, with one thread each."""

import os
import subprocess
import sys
import time
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples" / "two-coins.toml"
SWEEPS = {
    "sampled": "--over n=1000 --over m=100 --over meta.beta=1:10 --method mcmc --draws 300000",
    "exact": "--over n=15 --over m=9 --over meta.beta=1:12",
}


def timed(sweep, jobs):
    options = [*sweep.split(), "--claim", "ood.thm1.repaired", "--json", "--jobs", str(jobs)]
    words = [sys.executable, "-m", "bayesmeta", "sweep", EXAMPLE, *options]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    start = time.perf_counter()
    output = subprocess.run(words, env=environment, check=True, capture_output=True).stdout
    return output, time.perf_counter() - start


def main(names):
    for name in names:
        (first, slow), (second, fast) = timed(SWEEPS[name], 1), timed(SWEEPS[name], 2)
        assert first == second, "the results differ"
        print(f"{name}: {slow:.1f} s on one worker, {fast:.1f} s on two: {slow / fast:.2f} times")


if __name__ == "__main__":
    main(sys.argv[1:] or SWEEPS)
