"""Small networks that score a true draw above independent copies, for a contrastive bound.

They are trained on [draw, coordinate] arrays, and a poor fit only loosens the bound.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from bayesmeta.core.arrays import Floats
from bayesmeta.samplers.compiling import compiled

HIDDEN, EMBEDDING = 32, 16
STEPS, BATCH, LEARNING_RATE = 800, 128, 0.02


class _Layer(NamedTuple):
    weights: Array | Floats
    bias: Array | Floats


_Network = list[_Layer]  # the first goes straight from the inputs to the outputs


def fit_pair_critic(key: Array, x: Floats, y: Floats) -> Callable[[Array, Array], Array]:
    """The score a(x) − ‖f(x) − g(y)‖² of a pair, which is exact for Gaussians.

    The result takes rows of xs and rows of ys, and gives their scores as [y, x].
    """
    scale_x, scale_y = _scaler(x), _scaler(y)

    def scores(networks: list[_Network], xs: Array, ys: Array) -> Array:
        # ‖g(y)‖² is left out, since no comparison between the xs sees it.
        f, g = _apply(networks[0], scale_x(xs)), _apply(networks[1], scale_y(ys))
        return f[:, 0] - (f[:, 1:] ** 2).sum(axis=1) + 2 * g @ f[:, 1:].T

    def loss(networks: list[_Network], xs: Array, ys: Array) -> Array:
        return -jnp.diag(jax.nn.log_softmax(scores(networks, xs, ys))).mean()

    networks = _train(key, loss, [(x.shape[1], EMBEDDING + 1), (y.shape[1], EMBEDDING)], x, y)
    return lambda xs, ys: scores(networks, xs, ys)


def fit_ratio_critic(key: Array, p: Floats, q: Floats) -> Callable[[Array], Array]:
    """A score near log(p/q) plus a constant, from draws of each. It takes rows of points."""
    scale = _scaler(np.vstack([p, q]))

    def scores(networks: list[_Network], points: Array) -> Array:
        return _apply(networks[0], jnp.hstack([scale(points), scale(points) ** 2]))[:, 0]

    def loss(networks: list[_Network], true: Array, copies: Array) -> Array:
        return jax.nn.softplus(jax.nn.logsumexp(scores(networks, copies)) - scores(networks, true))

    count = min(len(p), len(q))
    networks = _train(key, loss, [(2 * p.shape[1], 1)], p[:count], q[:count])
    return lambda points: scores(networks, points)


def _scaler(examples: Floats) -> Callable[[Array], Array]:
    """A map to about unit size, which is linear in the bulk and tames long tails."""
    finite = np.nan_to_num(examples, posinf=0, neginf=0)
    low, middle, high = np.quantile(finite, [0.02, 0.5, 0.98], axis=0)
    spread = np.where(high > low, (high - low) / 4, 1)
    return lambda x: 4 * jnp.arcsinh(jnp.clip((x - middle) / spread / 4, -1e6, 1e6))


def _apply(network: _Network, x: Array) -> Array:
    skip, *hidden, last = network
    activations = x
    for layer in hidden:
        activations = jax.nn.relu(activations @ layer.weights + layer.bias)
    return x @ skip.weights + activations @ last.weights + last.bias


def _train(
    key: Array,
    loss: Callable[[list[_Network], Array, Array], Array],
    shapes: list[tuple[int, int]],
    first: Floats,
    second: Floats,
) -> list[_Network]:
    """One network for each (inputs, outputs) of `shapes`, fitted by Adam on minibatches."""
    rng = np.random.default_rng(np.asarray(jax.random.key_data(key)))

    def initialise(inputs: int, outputs: int) -> _Network:
        sizes = [(inputs, outputs), *itertools.pairwise([inputs, HIDDEN, HIDDEN, outputs])]
        gains = 0.1, 1.0, 1.0, 0.1
        return [
            _Layer(gain * rng.normal(size=size) / size[0] ** 0.5, np.zeros(size[1]))
            for gain, size in zip(gains, sizes, strict=True)
        ]

    optimiser = optax.adam(optax.cosine_decay_schedule(LEARNING_RATE, STEPS))
    gradient = jax.grad(lambda networks, *batch: loss(networks, *batch).mean())

    @compiled
    def fit(networks: optax.Params, first: Array, second: Array, batches: Array) -> optax.Params:
        def step(carry: tuple, batch: Array) -> tuple[tuple, None]:
            networks, state = carry
            updates, state = optimiser.update(
                gradient(networks, first[batch], second[batch]), state
            )
            return (optax.apply_updates(networks, updates), state), None

        return jax.lax.scan(step, (networks, optimiser.init(networks)), batches)[0][0]

    batches = rng.integers(len(first), size=(STEPS, BATCH))
    return fit([initialise(*shape) for shape in shapes], first, second, batches)
