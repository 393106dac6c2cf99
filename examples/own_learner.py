"""A learner written as a function, beside the published bounds:

bayesmeta check examples/own_learner.py --claim 'lit.*'
"""

import jax.numpy as jnp

import bayesmeta as bm


def vote(z, theta):
    """The probability of each hypothesis: mostly the majority of the three samples."""
    return jnp.where(z.sum() >= 2, jnp.array([0.1, 0.9]), jnp.array([0.9, 0.1]))


problem = bm.load(
    {
        "kind": "supervised",
        "n": 1,
        "m": 3,
        "tasks": [[0.7, 0.3]],
        "train": [1],
        "loss": [[0, 1], [1, 0]],
        "base": {"table": vote},
    }
)

if __name__ == "__main__":
    print(bm.check(problem, "lit.*"))
