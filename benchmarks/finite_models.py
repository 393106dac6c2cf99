"""Large finite models, which `networks.py` times and `tests/models/test_networks.py` checks."""

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from numpyro.contrib.control_flow import scan


def chain_as_a_loop(length, flip):
    x = numpyro.sample("start", dist.Bernoulli(0.5))
    for step in range(length):
        x = numpyro.sample(f"x[{step}]", dist.Bernoulli(jnp.where(x, 1 - flip, flip)))


def chain_as_a_scan(length, flip):
    def step(x, _):
        return numpyro.sample("x", dist.Bernoulli(jnp.where(x, 1 - flip, flip))), None

    scan(step, numpyro.sample("start", dist.Bernoulli(0.5)), None, length=length)


def flips(count, biases=(0.48, 0.52)):
    task = numpyro.sample("task", dist.Bernoulli(0.5))
    with numpyro.plate("samples", count):
        z = numpyro.sample("z", dist.Bernoulli(jnp.array(biases)[task]))
    numpyro.sample("w", dist.Bernoulli(logits=40 * (2 * z.mean() - 1)))
    return z
