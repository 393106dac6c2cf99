"""Do sampled terms hold the exact engine's values? Run it as `python -m benchmarks.sampled_terms`.

Each trial draws a finite problem, writes it as programs, and checks every term of
validation/sampled_terms.py on both. It fails if any interval misses, which 99% of trials must not.
"""

import argparse
import sys

import numpy as np

from validation.sampled_terms import TERMS, as_claim, both_sides, random_problem


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    trials = parser.parse_args().trials
    claims, rng = list(map(as_claim, TERMS)), np.random.default_rng(0)
    widths, failed = {name: [] for name in TERMS}, set()
    for trial in range(trials):
        draws = (256, 1024)[trial % 2]
        for name, (exact, sampled) in both_sides(
            random_problem(rng), claims, draws=draws, seed=trial
        ).items():
            widths[name].append(sampled.high - sampled.low)
            if exact.high < sampled.low or sampled.high < exact.low:
                failed.add(trial)
                print(f"trial {trial}, {name}: {exact.value} is not in {sampled}", flush=True)
    for name, found in widths.items():
        print(f"{name:20} median width at 1,024 draws {np.median(found[1::2]):.3f}")
    print(f"all {len(TERMS)} terms held in {trials - len(failed)} of {trials} trials")
    sys.exit(len(failed) > trials / 100)


if __name__ == "__main__":
    main()
