"""Noisy meta-gradients on a family of gridworlds, whose goals shift at test time.

The agent starts in the middle of a 3 × 3 room, and is paid for each step that it spends on the
goal, which is one of the corners. In training the goal is usually in the top row, and at test
time usually in the bottom one.

    python examples/gridworlds.py
    bayesmeta run examples/gridworlds.py --out reports/gridworlds
"""

import numpy as np

import bayesmeta as bm

SIZE = 3
CELLS = np.array(list(np.ndindex(SIZE, SIZE)))  # [s, row and column]
MOVES = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])  # up, down, left, right


def gridworld(goal):
    after = np.clip(CELLS[:, None] + MOVES, 0, SIZE - 1)  # [s, a, 2]; a wall stops a move
    return {
        "start": (CELLS == SIZE // 2).all(axis=-1) * 1,
        "transition": (after[:, :, None] == CELLS).all(axis=-1) * 1,
        "reward": (after == goal).all(axis=-1) * 1,
    }


problem = bm.load(
    {
        "kind": "meta-gradient",
        "n": 4,
        "gamma": 0.9,
        "horizon": 4,
        "mdp": [gridworld((row, column)) for row in (0, SIZE - 1) for column in (0, SIZE - 1)],
        "train": [0.45, 0.45, 0.05, 0.05],
        "test": [0.05, 0.05, 0.45, 0.45],
        "runs": 500,
        "replicas": 4,
        "base": {"steps": 1, "rate": 0.5, "noise": 0.1},
        "meta": {"steps": 20, "batch": 4, "rate": 0.5, "noise": 0.1, "estimator": "first-order"},
    }
)


def main():
    names = ["population_initial", "empirical", "population", "gap"]
    figures = bm.quantities(problem, [*names, "bound_repaired", "bound_printed"])
    for name, figure in figures.items():
        interval = f"[{figure.low:.3f}, {figure.high:.3f}]"
        print(f"{name:20}{figure.value:8.3f}  {interval}  {figure.reason or ''}".rstrip())
    return figures


if __name__ == "__main__":
    main()
