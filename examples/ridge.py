"""Ridge regression towards a learned centre, with and without noise on the weights.

A task is a vector of three weights. The meta-learner averages the tasks' own ridge solutions, and
the base learner shrinks towards that average. As it stands it has no density, so only the bounds
that read losses are finite. With Gaussian noise on both outputs, the informations are finite too.

    python examples/ridge.py
    bayesmeta check examples/ridge.py --claim 'lit.meta.loss*'
"""

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist

import bayesmeta as bm

SIZE, PENALTY, NOISE = 3, 0.5, 0.2


def weights():
    return numpyro.sample("weights", dist.Normal(jnp.ones(SIZE), 0.5))


def point(task):
    x = numpyro.sample("x", dist.Normal(jnp.zeros(SIZE), 1.0))
    return x, numpyro.sample("y", dist.Normal(x @ task, 0.5))


def loss(w, sample):
    x, y = sample
    return jnp.minimum((x @ w - y) ** 2 / 4, 1)


def ridge(key, theta, data):
    x, y = data
    return theta + jnp.linalg.solve(x.T @ x + PENALTY * jnp.eye(SIZE), x.T @ (y - x @ theta))


def average(key, datasets):
    return jax.vmap(ridge, (None, None, 0))(key, jnp.zeros(SIZE), datasets).mean(axis=0)


problem = bm.load(
    {
        "kind": "generative",
        "n": 5,
        "m": 6,
        "train": weights,
        "sample": point,
        "loss": loss,
        "loss_range": [0, 1],
        "base": {"learner": ridge},
        "meta": {"learner": average},
    }
)

if __name__ == "__main__":
    noisy = problem.replace(
        {
            "base.learner": lambda key, theta, data: dist.Normal(ridge(key, theta, data), NOISE),
            "meta.learner": lambda key, datasets: dist.Normal(average(key, datasets), NOISE),
        }
    )
    for title, each in (("Ridge regression", problem), ("With noise", noisy)):
        print(f"{title}\n{bm.check(each, ['lit.meta.loss*', 'lit.meta.within-tasks'])}\n")
