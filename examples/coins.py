"""Meta-learning the bias of a coin, with a Gibbs base learner and a Langevin meta-learner.

A task is a coin, and a hypothesis is the log-odds of heads. Test coins lean further to tails than
training coins do. Every quantity is sampled, and comes with an interval.

    python examples/coins.py
    bayesmeta check examples/coins.py
"""

import jax
import numpyro
import numpyro.distributions as dist

import bayesmeta as bm

problem = bm.load(
    {
        "kind": "generative",
        "n": 3,
        "m": 10,
        "train": lambda: numpyro.sample("bias", dist.Beta(2, 2)),
        "test": lambda: numpyro.sample("bias", dist.Beta(2, 5)),
        "sample": lambda bias: numpyro.sample("flip", dist.Bernoulli(bias)),
        "loss": lambda w, flip: (jax.nn.sigmoid(w) - flip) ** 2,
        "loss_range": [0, 1],
        "base": {"prior": lambda theta: dist.Normal(theta, 1.0), "beta": 20},
        "meta": {
            "learner": "sgld",
            "prior": dist.Normal(0.0, 1.0),
            "beta": 200,
            "start": 0.0,
            "steps": 30,
            "step_size": 0.02,
        },
    }
)

if __name__ == "__main__":
    print("99% intervals; informations are in nats")
    for name, figure in bm.quantities(problem).items():
        print(f"{name:14} {figure.value:8.4f}  [{figure.low:8.4f}, {figure.high:8.4f}]")
