"""Few-shot sinusoid regression with a small neural network, and how little can be said of it.

A task is a sine wave's amplitude and phase, and a sample is a pair (x, y). The base learner takes
a few Langevin steps from theta, the network's starting weights. The meta-learner moves theta by
differentiating through those steps. Test waves are larger than training ones.

The risks have narrow intervals. The informations do not: a network has 25 weights here, and no
estimator pins down what they hold. Both ends are still bounds, so a verdict can still be trusted.

    python examples/sinusoid.py
    bayesmeta check examples/sinusoid.py --claim ood.thm1.repaired
"""

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist

import bayesmeta as bm

HIDDEN = 8
START = {
    "slopes": jnp.ones(HIDDEN),
    "offsets": jnp.linspace(-3, 3, HIDDEN),
    "weights": jnp.zeros(HIDDEN),
    "bias": 0.0,
}


def waves(log_amplitude):
    def task():
        amplitude = numpyro.sample("amplitude", dist.LogNormal(log_amplitude, 0.3))
        return amplitude, numpyro.sample("phase", dist.Uniform(0, jnp.pi / 2))

    return task


def point(task):
    amplitude, phase = task
    x = numpyro.sample("x", dist.Uniform(-3, 3))
    return x, numpyro.sample("y", dist.Normal(amplitude * jnp.sin(x + phase), 0.1))


def loss(w, sample):
    x, y = sample
    error = w["weights"] @ jnp.tanh(w["slopes"] * x + w["offsets"]) + w["bias"] - y
    return error**2 / (1 + error**2)


def around(weights):
    return jax.tree.map(lambda centre: dist.Normal(centre, 1.0), weights)


problem = bm.load(
    {
        "kind": "generative",
        "n": 8,
        "m": 5,
        "train": waves(0.0),
        "test": waves(0.3),
        "sample": point,
        "loss": loss,
        "loss_range": [0, 1],
        "base": {"learner": "sgld", "prior": around, "beta": 200, "steps": 5, "step_size": 0.0005},
        "meta": {
            "learner": "sgld",
            "prior": around(START),
            "beta": 1000,
            "start": START,
            "steps": 20,
            "step_size": 0.0002,
            "batch": 4,
            "inner_draws": 1,
        },
    }
)

if __name__ == "__main__":
    print("99% intervals; informations are in nats")
    for name, figure in bm.quantities(problem, draws=2048).items():
        low, high = figure.low, figure.high
        print(f"{name:14} [{low:8.3f}, {high:8.3f}]  width {high - low:8.3f}")
