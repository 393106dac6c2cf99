"""MAML on few-shot sinusoid regression, with a 1-40-40-1 network of 1,761 weights.

Both learners are plain JAX functions. They have no density, so no information about the weights
can be bounded from above. A bound that reads only the losses needs none, and it is not vacuous.

    python examples/maml.py
    bayesmeta check examples/maml.py --claim lit.meta.loss-difference
"""

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
import optax

import bayesmeta as bm

LAYERS = [(1, 40), (40, 40), (40, 1)]
META_STEPS, INNER_RATE = 100, 0.01


def wave():
    amplitude = numpyro.sample("amplitude", dist.Uniform(0.1, 5))
    return amplitude, numpyro.sample("phase", dist.Uniform(0, jnp.pi))


def point(task):
    amplitude, phase = task
    x = numpyro.sample("x", dist.Uniform(-5, 5))
    return x, amplitude * jnp.sin(x + phase)


def initial_weights(key):
    keys = jax.random.split(key, len(LAYERS))
    return [
        (0.3 * (2 / inputs) ** 0.5 * jax.random.normal(key, (inputs, outputs)), jnp.zeros(outputs))
        for key, (inputs, outputs) in zip(keys, LAYERS, strict=True)
    ]


def network(weights, x):
    hidden = x[..., None]
    for matrix, bias in weights[:-1]:
        hidden = jax.nn.relu(hidden @ matrix + bias)
    matrix, bias = weights[-1]
    return (hidden @ matrix + bias)[..., 0]


def squared_error(weights, data):
    """What the learners descend. The bound is about `loss`, which is this error, capped."""
    x, y = data
    return jnp.mean((network(weights, x) - y) ** 2)


def loss(weights, sample):
    return jnp.minimum(squared_error(weights, sample) / 25, 1)


def adapt(key, theta, data):
    """The base learner: one gradient step from theta."""
    gradient = jax.grad(squared_error)(theta, data)
    return jax.tree.map(lambda weight, slope: weight - INNER_RATE * slope, theta, gradient)


def maml(key, datasets):
    """The meta-learner. It adapts to half of each task's samples, and is scored on the others."""
    half = datasets[0].shape[1] // 2
    support = jax.tree.map(lambda x: x[:, :half], datasets)
    query = jax.tree.map(lambda x: x[:, half:], datasets)
    optimiser = optax.adam(0.01)

    def meta_risk(theta):
        adapted = jax.vmap(adapt, (None, None, 0))(key, theta, support)
        return jax.vmap(squared_error)(adapted, query).mean()

    def step(carry, _):
        theta, state = carry
        updates, state = optimiser.update(jax.grad(meta_risk)(theta), state)
        return (optax.apply_updates(theta, updates), state), None

    start = initial_weights(key)
    (theta, _), _ = jax.lax.scan(step, (start, optimiser.init(start)), length=META_STEPS)
    return theta


problem = bm.load(
    {
        "kind": "generative",
        "n": 8,
        "m": 10,
        "train": wave,
        "sample": point,
        "loss": loss,
        "loss_range": [0, 1],
        "base": {"learner": adapt},
        "meta": {"learner": maml},
    }
)

if __name__ == "__main__":
    print(bm.check(problem, "lit.meta.loss-difference"))
