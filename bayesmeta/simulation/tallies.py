"""A long dataset of few distinct samples, such as coin flips, as those samples and their shares.

A risk is a mean over the samples, so this changes only its cost.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from jax.tree_util import Partial

from bayesmeta.models.laws import Law, core
from bayesmeta.models.program import run
from bayesmeta.samplers.chain import PyTree
from bayesmeta.samplers.chunks import take

MAX_DISTINCT, LEAST_GAIN = 32, 8
_BERNOULLI = (dist.BernoulliProbs, dist.BernoulliLogits)
_CATEGORICAL = (dist.CategoricalProbs, dist.CategoricalLogits)


class Tally(NamedTuple):
    samples: PyTree  # [distinct sample, ...]
    shares: Array  # 0 for a sample that only fills a place


def count_distinct(sample: Partial, task: PyTree, m: int) -> int | None:
    """The most distinct samples that one task can give, if they are certainly few beside m."""
    counts = []

    def read(sample: Partial, task: PyTree) -> PyTree:
        trace = run(sample, task)
        counts.extend(_outcomes(law, trace.values[name].size) for name, law in trace.laws.items())
        return trace.output

    leaves = jax.tree.leaves(jax.eval_shape(read, sample, task))
    # Two floats that are computed alike might still differ in their last bit.
    is_exact = all(x.dtype.kind in "biu" for x in leaves)
    count = math.prod(counts)
    return int(count) if is_exact and count <= min(MAX_DISTINCT, m / LEAST_GAIN) else None


def _outcomes(law: Law, entries: int) -> float:
    law = core(law)
    if entries > MAX_DISTINCT or type(law) not in (*_BERNOULLI, *_CATEGORICAL):
        return math.inf
    return (2 if type(law) in _BERNOULLI else law.probs.shape[-1]) ** entries


def tally(samples: PyTree, distinct: int) -> Tally:
    """`samples` has the axes [sample, ...], and at most so many distinct ones."""
    rows = [leaf.reshape(len(leaf), -1) for leaf in map(jnp.asarray, jax.tree.leaves(samples))]

    def count_next(left: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
        first = left.argmax()
        same = left & jnp.stack([(x == x[first]).all(axis=1) for x in rows]).all(axis=0)
        return left & ~same, (first, same.sum())

    places, counts = jax.lax.scan(count_next, jnp.ones(len(rows[0]), bool), length=distinct)[1]
    return Tally(
        take(jax.tree.map(jnp.asarray, samples), places), counts.astype(float) / len(rows[0])
    )
