"""A sweep of heavy points on one worker and on two, as whole commands, with one thread each."""

import os
import subprocess
import sys
import time
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples" / "two-coins.toml"
SWEEP = ["--over", "n=15", "--over", "m=9", "--over", "meta.beta=1:12", "--claim", "ood.thm1"]


def main():
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    outputs, seconds = [], []
    for jobs in ("1", "2"):
        words = [
            sys.executable,
            "-m",
            "bayesmeta",
            "sweep",
            EXAMPLE,
            *SWEEP,
            "--json",
            "--jobs",
            jobs,
        ]
        start = time.perf_counter()
        outputs.append(
            subprocess.run(words, env=environment, check=True, capture_output=True).stdout
        )
        seconds.append(time.perf_counter() - start)
    print("One worker {:.1f} s, two {:.1f} s".format(*seconds), end=": ")
    print(f"{seconds[0] / seconds[1]:.2f} times; identical results: {outputs[0] == outputs[1]}")
    return outputs[0] != outputs[1]


if __name__ == "__main__":
    sys.exit(main())
