"""Information between the sites of a NumPyro model, as it is written.

Run it with `python examples/site_information.py`.
"""

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist

import bayesmeta as bm


def learner():
    """A task, three samples of it, and a hypothesis that mostly follows their majority."""
    task = numpyro.sample("task", dist.Bernoulli(0.5))
    with numpyro.plate("samples", 3):
        z = numpyro.sample("z", dist.Bernoulli(jnp.array([0.1, 0.8])[task]))
    numpyro.sample("w", dist.Bernoulli(logits=4 * (2 * z.mean() - 1)))


def channel():
    """Its information is 12.5 log(1 + 1/0.81) = 10.050598 nats."""
    with numpyro.plate("dimensions", 25):
        x = numpyro.sample("x", dist.Normal(0, 1))
        numpyro.sample("y", dist.Normal(x, 0.9))


def figures():
    return {
        "I(w; z)": bm.mutual_information(learner, "w", "z"),
        "I(w; z | task)": bm.mutual_information(learner, "w", "z", given="task"),
        "I(w; task | z)": bm.mutual_information(learner, "w", "task", given="z"),
        "I(x; y)": bm.mutual_information(channel, "x", "y"),
    }


if __name__ == "__main__":
    for name, figure in figures().items():
        if figure.confidence is None:
            print(f"{name} = {figure.value:.9f} nats, exact")
        else:
            interval = f"[{figure.low:.3f}, {figure.high:.3f}]"
            print(f"{name} is in {interval} nats, sampled, at {figure.confidence:.0%}")
