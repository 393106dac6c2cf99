"""The costly work on one task. Each function is compiled once, for all methods and all rates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
from jax import Array

from bayesmeta.kinds.continual.images import network
from bayesmeta.kinds.continual.images.network import Head, Weights
from bayesmeta.kinds.continual.images.stream import Batch
from bayesmeta.kinds.shared.convex.descent import batch_gradient, descend
from bayesmeta.samplers.chain import PyTree
from bayesmeta.samplers.jitting import STATIC


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Descent:
    """The base learner: the keys of `[base]`."""

    steps: int
    step_size: float
    batch: int | str = field(metadata=STATIC)
    output: str = field(metadata=STATIC)

    def __call__(
        self, key: Array, loss: Callable[[PyTree, Batch], Array], start: PyTree, train: Batch
    ) -> PyTree:
        gradient = batch_gradient(loss, self.batch)
        return descend(
            key,
            gradient,
            start,
            train,
            steps=self.steps,
            step_size=self.step_size,
            output=self.output,
        )


loss = jax.jit(network.loss)
loss_and_gradient = jax.jit(jax.value_and_grad(network.loss))


@jax.jit
def accuracy(weights: Weights, test: Batch) -> Array:
    """The share of the images that are classified rightly, or NaN if the network has overflowed."""
    logits = network.logits(weights, test.images)
    right = jnp.mean(logits.argmax(axis=1) == test.labels)
    return jnp.where(jnp.isfinite(logits).all(), right, jnp.nan)


@jax.jit
def adapt_all(key: Array, descent: Descent, phi: Weights, train: Batch) -> Weights:
    return descent(key, network.loss, phi, train)


@jax.jit
def adapt_head(key: Array, descent: Descent, phi: Weights, train: Batch) -> Weights:
    """The blocks are frozen, so the features of the training images are computed once."""

    def head_loss(head: Head, batch: Batch) -> Array:
        return network.cross_entropy(network.head_logits(head, batch.images), batch.labels)

    features = Batch(network.features(phi.blocks, train.images), train.labels)
    return Weights(phi.blocks, descent(key, head_loss, phi.head, features))


@jax.jit
def adapt_masks(key: Array, descent: Descent, phi: Weights, train: Batch, mask: float) -> Weights:
    """Adapt the head, and a multiplier on each convolution weight that starts at `mask`."""

    def assemble(free: tuple[Sequence[Array], Head]) -> Weights:
        masks, head = free
        return apply_masks(Weights(phi.blocks, head), masks)

    start = [jnp.full_like(block.kernel, mask) for block in phi.blocks], phi.head
    adapted = descent(key, lambda free, batch: network.loss(assemble(free), batch), start, train)
    return assemble(adapted)


@jax.jit
def apply_masks(weights: Weights, masks: Sequence[Array | float]) -> Weights:
    """The weights, with each block's kernel multiplied by its mask."""
    blocks = zip(weights.blocks, masks, strict=True)
    return Weights(tuple(b._replace(kernel=b.kernel * mask) for b, mask in blocks), weights.head)
