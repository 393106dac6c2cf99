import jax
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree
from scipy.signal import correlate
from scipy.special import logsumexp

from bayesmeta.kinds.continual.images import network
from bayesmeta.kinds.continual.images.stream import Batch

pytestmark = pytest.mark.usefixtures("quick_compiles")


def textbook_loss(weights, batch):
    """Convolution, batch norm, ReLU and max-pool, in that order."""
    x = batch.images
    for kernel, scale, offset in weights.blocks:
        padded = np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])
        planes = [correlate(padded, k[None], "valid") for k in np.moveaxis(kernel, -1, 0)]
        x = np.concatenate(planes, axis=-1)
        x = (x - x.mean((0, 1, 2))) / np.sqrt(x.var((0, 1, 2)) + 1e-5) * scale + offset
        x, end = np.maximum(x, 0), x.shape[1] // 2 * 2
        x = np.max([x[:, i:end:2, j:end:2] for i in (0, 1) for j in (0, 1)], axis=0)
    logits = x.reshape(len(x), -1) @ weights.head.matrix + weights.head.bias
    return np.mean(logsumexp(logits, axis=1) - logits[np.arange(len(x)), batch.labels])


def test_the_loss_and_its_gradient_are_the_textbook_networks():
    """Some scales are negative, and a side of 35 leaves odd rows and a map of 2×2."""
    rng = np.random.default_rng(0)
    shaped = network.initial(rng, (35, 35, 3), channels=3, ways=2)
    weights = jax.tree.map(lambda leaf: rng.normal(size=leaf.shape), shaped)
    batch = Batch(rng.random((4, 35, 35, 3)), np.array([0, 1, 1, 0]))
    assert any((block.scale < 0).any() for block in weights.blocks)
    with jax.enable_x64(True):
        loss, gradient = jax.device_get(jax.jit(jax.value_and_grad(network.loss))(weights, batch))
    assert loss == pytest.approx(textbook_loss(weights, batch), rel=1e-9)
    for leaf, slope in zip(jax.tree.leaves(weights), jax.tree.leaves(gradient), strict=True):
        move = 1e-7 * rng.normal(size=leaf.shape)
        leaf += move
        rise = textbook_loss(weights, batch) - loss
        leaf -= move
        assert rise == pytest.approx(np.sum(slope * move), rel=1e-3, abs=1e-13)


def test_the_convolutions_of_the_cpu_and_of_accelerators_agree():
    rng = np.random.default_rng(0)
    x, kernel, cotangent = (
        rng.normal(size=shape).astype(np.float32)
        for shape in [(2, 5, 4, 3), (3, 3, 3, 2), (2, 5, 4, 2)]
    )

    def value_and_gradients(convolve):
        value, pull = jax.vjp(convolve, x, kernel)
        return ravel_pytree((value, pull(cotangent)))[0]

    found = jax.jit(value_and_gradients, static_argnums=0)
    with jax.default_matmul_precision("highest"):
        expected = found(network.convolve_natively)
        np.testing.assert_allclose(found(network.convolve_patches), expected, atol=1e-5)
