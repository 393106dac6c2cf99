"""The exact engine beside pyAgrum, and alone at sizes that no junction tree reaches."""

import math
import resource
import subprocess
import sys
import time
from functools import partial, reduce
from pathlib import Path

import numpy as np
import timing

import bayesmeta as bm
from bayesmeta.checking.verdicts import Judge
from bayesmeta.core.sampling import Sampling
from bayesmeta.notation import I

EXAMPLE = Path(__file__).parents[1] / "examples" / "two-coins.toml"
NAMES = ["mi_meta", "mi_task", "gap"]
WRITTEN_OUT = bm.claim("mine", kind="supervised")(lambda q: I(q.theta, q.Z) <= 1)
THREE_OF_EACH = {
    "tasks": [[0.9, 0.1], [0.6, 0.4], [0.2, 0.8]],
    "train": [0.25, 0.35, 0.4],
    "test": [0.5, 0.4, 0.1],
    "subtask": None,
    "loss": [[0, 1], [0.5, 0.4], [1, 0]],
    "base.prior": [[0.7, 0.2, 0.1], [0.2, 0.6, 0.2], [0.1, 0.2, 0.7]],
    "meta": {"prior": [0.5, 0.25, 0.25], "beta": 48},
}
timed = partial(timing.timed, clock=time.perf_counter)


def entropy(p):
    return -(p * np.log(p)).sum(axis=-1)


def with_pyagrum(problem):
    """A node for each dataset, whose states are its counts. By symmetry one W is enough, and one
    joint posterior serves two quantities. Tables are filled, and H(θ | Z) summed, in NumPy."""
    import pyagrum as gum

    n, m = problem.n, problem.m
    tasks, train, test, loss, prior, meta_prior = (
        np.array(table, dtype=float)
        for table in (
            *(problem.tasks, problem.train, problem.test, problem.loss),
            *(problem.base.prior, problem.meta.prior),
        )
    )
    counts = np.array([[m - c, c] for c in range(m + 1)])
    data = (tasks[:, None] ** counts).prod(axis=2) * [math.comb(m, c) for c in range(m + 1)]
    fit = counts @ loss.T / m
    base = prior[:, None] * np.exp(-float(problem.base.beta) * fit)
    base /= base.sum(axis=2, keepdims=True)
    score = (base * fit).sum(axis=2)
    tilt = np.exp(-float(problem.meta.beta) * score / n)
    weights = [
        p * reduce(np.multiply.outer, [row] * n) for p, row in zip(meta_prior, tilt, strict=True)
    ]
    meta = np.stack(weights, axis=-1) / sum(weights)[..., None]

    net = gum.BayesNet()
    net.add("theta", len(prior))
    net.add("w", len(loss))
    for i in range(n):
        net.add(f"z{i}", m + 1)
        net.cpt(f"z{i}")[:] = train @ data
        net.addArc(f"z{i}", "theta")
    net.addArc("z0", "w")
    net.addArc("theta", "w")
    net.cpt("w")[:] = base
    net.cpt("theta")[:] = meta
    inference = gum.LazyPropagation(net)
    inference.addJointTarget({"theta", "z0", "w"})
    joint = (
        inference.jointPosterior({"theta", "z0", "w"}).reorganize(["w", "z0", "theta"]).toarray()
    )

    theta, pair = joint.sum(axis=(1, 2)), joint.sum(axis=2)
    population = theta @ ((data @ base) * (tasks @ loss.T)).sum(axis=2) @ test
    return [
        entropy(theta) - reduce(np.matmul, [train @ data] * n, entropy(meta)),
        theta @ entropy(joint.sum(axis=1) / theta[:, None]) - (pair * entropy(base)).sum(),
        (pair * score).sum() - population,
    ]


def ours(problem):
    from bayesmeta.arithmetic import counting

    counting._levels.cache_clear()  # time the index tables too
    return [figure.value for figure in bm.quantities(problem, NAMES).values()]


def written_out(problem):
    """`mi_meta` alone, as a claim in the notation has it."""
    from bayesmeta.arithmetic import counting

    counting._levels.cache_clear()
    [found] = Judge(problem, {"mine": WRITTEN_OUT}, Sampling()).all(certify=False).values()
    return found.lhs.value


def main():
    example = bm.load(EXAMPLE)
    words = [sys.executable, "-m", "bayesmeta", "quantities", str(EXAMPLE)]
    _, seconds = timed(lambda: subprocess.run(words, check=True, capture_output=True), repeats=5)
    print(f"bayesmeta quantities, start to end: {seconds:.2f} s")
    for n, m in (10, 10), (50, 3):
        figures, seconds = timed(bm.quantities, example.replace(THREE_OF_EACH | {"n": n, "m": m}))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"(n, m) = ({n}, {m}): {len(figures)} quantities in {seconds:.2f} s, {peak:.0f} MiB")
    large = example.replace(THREE_OF_EACH | {"n": 1000, "m": 100})
    figures, seconds = timed(lambda: bm.quantities(large, ["gap", "mi_meta"], method="mcmc"))
    margins = ", ".join(f"{k} ± {(f.high - f.low) / 2:.5f}" for k, f in figures.items())
    print(f"(n, m) = (1000, 100), sampled: {margins} in {seconds:.2f} s")
    for n, m in (10, 4), (7, 10):
        problem = example.replace({"n": n, "m": m})
        (mine, fast), (theirs, slow) = (
            timed(ours, problem, repeats=9),
            timed(with_pyagrum, problem, repeats=3),
        )
        np.testing.assert_allclose(mine, theirs, atol=1e-9)
        print(f"({n}, {m}): {fast * 1000:.1f} ms, pyAgrum {slow:.2f} s: {slow / fast:.0f} times")
        value, fast = timed(written_out, problem, repeats=9)
        np.testing.assert_allclose(value, theirs[0], atol=1e-9)
        print(f"  as I(q.theta, q.Z): {fast * 1000:.1f} ms: {slow / fast:.0f} times")


if __name__ == "__main__":
    main()
