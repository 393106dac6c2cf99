"""Ordinary learners on coin flips that violate Theorem 1 as printed, and satisfy its repair.

There is one training coin, nearly fair, with 200 flips. Test coins lean far to tails, so they are
easier. The gap that this opens does not close as the flips grow, though the printed bound does.

    python examples/coins_shift.py
    bayesmeta check examples/coins_shift.py --claim ood.thm1 --claim ood.thm1.repaired
"""

from pathlib import Path

import numpyro
import numpyro.distributions as dist

import bayesmeta as bm

problem = bm.load(Path(__file__).with_name("coins.py")).replace(
    {
        "n": 1,
        "m": 200,
        "train": lambda: numpyro.sample("bias", dist.Beta(4, 4)),
        "test": lambda: numpyro.sample("bias", dist.Beta(1, 6)),
        "meta.beta": 50,
    }
)

if __name__ == "__main__":
    for id, check in bm.check(problem, ["ood.thm1", "ood.thm1.repaired"]).items():
        left, right = (f"[{side.low:.4f}, {side.high:.4f}]" for side in (check.lhs, check.rhs))
        print(f"{id:18} {check.verdict:9} left side {left}, right side {right}")
