"""Reptile on the sinusoids of maml.py: the gap and its bound against n, as a figure for a paper.

Each task has four samples, on which the base learner takes a few gradient steps. The
meta-learner adapts to one task at a time, and moves theta part of the way to the result.

    python examples/reptile.py [FOLDER]
    bayesmeta sweep examples/reptile.py --over n=1,2,4,8,16 --claim lit.meta.loss-difference
"""

import sys
from pathlib import Path

import jax
import matplotlib.pyplot as plt
from maml import adapt, initial_weights
from maml import problem as sinusoids

import bayesmeta as bm

INNER_STEPS, META_STEPS, META_RATE = 6, 40, 0.5
BOUND = "lit.meta.loss-difference"


def descend(key, theta, data):
    return jax.lax.fori_loop(0, INNER_STEPS, lambda _, weights: adapt(key, weights, data), theta)


def reptile(key, datasets):
    start_key, order_key = jax.random.split(key)

    def step(theta, task):
        adapted = descend(key, theta, jax.tree.map(lambda x: x[task], datasets))
        return jax.tree.map(lambda old, new: old + META_RATE * (new - old), theta, adapted), None

    order = jax.random.randint(order_key, (META_STEPS,), 0, len(datasets[0]))
    return jax.lax.scan(step, initial_weights(start_key), order)[0]


problem = sinusoids.replace({"m": 4, "base.learner": descend, "meta.learner": reptile})


def draw(sizes, checks, path):
    figure, axes = plt.subplots(figsize=(4.5, 3.2), layout="constrained")
    sides = {
        "loss-difference bound": [check.rhs for check in checks],
        "|gap|": [check.lhs for check in checks],
    }
    for (label, side), marker in zip(sides.items(), "so", strict=True):
        axes.plot(sizes, [x.value for x in side], marker=marker, label=label)
        axes.fill_between(sizes, [x.low for x in side], [x.high for x in side], alpha=0.25, lw=0)
    axes.set(xscale="log", xlabel="training tasks, n", ylabel="loss", ylim=(0, None))
    axes.set_xticks(sizes, map(str, sizes))
    axes.minorticks_off()
    axes.legend(title="Reptile, with 99% intervals", frameon=False)
    figure.savefig(path)


if __name__ == "__main__":
    sizes, checks = [1, 2, 4, 8, 16], []
    for n in sizes:
        checks.append(found := bm.check(problem.replace({"n": n}), BOUND)[BOUND])
        gap, bound = (f"[{side.low:.3f}, {side.high:.3f}]" for side in (found.lhs, found.rhs))
        print(f"n = {n:2}  {found.verdict:12}  |gap| in {gap}, bound in {bound}")
    path = Path(*sys.argv[1:2], "reptile.pdf")
    draw(sizes, checks, path)
    print(f"Wrote {path}")
