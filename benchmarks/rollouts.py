"""Batched rollouts against plain NumPy loops, and the time and memory of the corridor experiment.

Each side draws trajectories of the same softmax policy, and gives their visits and returns.
Times are CPU seconds of all threads, so that JAX gains nothing from a second core.
"""

import resource
import sys
import time
from pathlib import Path

import jax
import numpy as np

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

import bayesmeta as bm  # noqa: E402
from bayesmeta.core.sampling import Sampling  # noqa: E402
from bayesmeta.kinds.kind import kind_of  # noqa: E402
from bayesmeta.kinds.meta_gradient.rollouts import rollout, simulator  # noqa: E402
from bayesmeta.kinds.numbers import Numbers  # noqa: E402
from bayesmeta.kinds.shared.mdp import returns, tables_of  # noqa: E402
from bayesmeta.samplers.jitting import QUICK, jit  # noqa: E402

BATCH, BATCHES, LOOPED = 16_384, 60, 5000


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)


def looped(tables, logits, draw):
    """One trajectory at a time. `draw` picks an outcome from a row of probabilities."""
    start, transition, reward = tables.start[0], tables.transition[0], tables.reward[0]
    gamma, totals = float(tables.gamma), []
    for _ in range(LOOPED):
        policy, visits, total, state = softmax(logits), np.zeros_like(logits), 0.0, draw(start)
        for h in range(tables.horizon + 1):
            action = draw(policy[state])
            visits[state, action] += 1
            total += gamma**h * reward[state, action]
            state = draw(transition[state, action])
        totals.append(total)
    return np.array(totals)


def batched(tables, logits):
    """Compile, and give the work to be timed. As in training, each rollout has its own logits."""
    many = jit(QUICK)(jax.vmap(rollout, (0, 0, None, None)))
    keys = list(jax.random.split(jax.random.key(0), (BATCHES, BATCH)))
    rest = np.tile(logits, (BATCH, 1, 1)), simulator(tables), 0
    jax.block_until_ready(many(keys[0], *rest))
    return lambda: np.concatenate([many(batch, *rest).reward for batch in keys])


def rate(label, work, exact):
    began = time.process_time()
    totals = work()
    per_second = len(totals) / (time.process_time() - began)
    error = totals.std() / np.sqrt(len(totals))
    print(f"{label:26}{per_second:12,.0f} a second; mean return {totals.mean():.4f} ± {error:.4f}")
    assert abs(totals.mean() - exact) < 5 * error
    return per_second


def main():
    problem = bm.load(ROOT / "examples/corridor.toml")
    wall, cpu = time.perf_counter(), time.process_time()
    gap = kind_of(problem).run(problem, Sampling()).results["gap"]
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"corridor, with compiling: {wall:.0f} s, {cpu:.0f} CPU s, {peak:.0f} MiB at most;")
    print(f"gap {gap.value:.3f} in [{gap.low:.3f}, {gap.high:.3f}]\n")

    tables, rng = tables_of(Numbers(problem)), np.random.default_rng(0)
    logits = rng.normal(size=tables.reward.shape[1:])
    exact = returns(Numbers(problem), softmax(logits)[None])[0, 0]
    print(f"trajectories of {problem.horizon + 1} steps; the exact return is {exact:.4f}")
    with jax.enable_x64(True):
        ours = rate("batched, JAX", batched(tables, logits), exact)
    for label, draw in {
        "NumPy loop, choice": lambda row: rng.choice(len(row), p=row),
        "NumPy loop, searchsorted": lambda row: row.cumsum().searchsorted(rng.random()),
    }.items():
        peer = rate(label, lambda draw=draw: looped(tables, logits, draw), exact)
        print(f"{'':26}{ours / peer:12.0f} times as many when batched")


if __name__ == "__main__":
    main()
