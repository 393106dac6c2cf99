"""Drawing a vector in blocks of coordinates, each from its law given the blocks before it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from jax.core import Tracer
from numpyro.distributions import constraints
from numpyro.distributions.transforms import AffineTransform

from bayesmeta.core.arrays import Integers
from bayesmeta.models.density import log_weights
from bayesmeta.models.laws import Law, core, known

# From a parameter, and the number of axes that it has for one entry: that of the entries meant.
Pick = Callable[[Array, int], Array]
# From coordinates, or one, and their law or their value: the site that stands for them.
Draw = Callable[[Integers, Law | Array], Array]

_GAUSSIAN = (dist.MultivariateNormal, dist.LowRankMultivariateNormal, dist.GaussianRandomWalk)
_ELLIPTICAL = (*_GAUSSIAN, dist.MultivariateStudentT)
_WITH_A_TOTAL = (dist.Dirichlet, dist.MultinomialProbs, dist.MultinomialLogits)


class _Shape(NamedTuple):
    centre: Array  # [..., coordinate]
    scatter: Array  # [..., coordinate, coordinate]
    freedom: Array | None  # of a Student law


def is_divisible(law: Law) -> bool:
    if type(law) is dist.MixtureSameFamily:
        family = core(law.component_distribution)
        return law.event_dim == 1 and type(family) in (*_ELLIPTICAL, dist.Normal)
    if isinstance(law, dist.MultinomialProbs | dist.MultinomialLogits):
        return type(law) in _WITH_A_TOTAL and not isinstance(law.total_count, Tracer)
    return type(law) in (*_ELLIPTICAL, dist.Dirichlet)


def count_blocks(law: Law, labels: Integers, unnamed: int) -> int:
    """About how many sites it takes to draw vectors with these [vector, coordinate] labels."""
    if isinstance(law, _WITH_A_TOTAL):
        return int((labels != unnamed).sum()) + len(labels)
    return sum(len(np.unique(own)) for own in labels)


def draw_in_blocks(law: Law, pick: Pick, named: Sequence[Integers], draw: Draw) -> Array:
    """[..., coordinate]. The coordinates that are in no named block are drawn last."""
    rest = np.setdiff1d(np.arange(law.event_shape[0]), np.concatenate([[], *named]))
    order = np.concatenate([*named, rest])
    if isinstance(law, _WITH_A_TOTAL):
        values = _by_shares(law, pick, order, len(rest), draw)
    else:
        values = _by_regression(law, pick, [*named, rest] if len(rest) else named, draw)
    return jnp.concatenate(values, axis=-1)[..., np.argsort(order)]


def _shape_of(law: Law, size: int) -> _Shape:
    if isinstance(law, dist.Normal):
        centre, spread = (jnp.asarray(x) * np.ones(size) for x in (law.loc, law.scale))
        return _Shape(centre, spread[..., None] ** 2 * np.eye(size), None)
    if isinstance(law, dist.GaussianRandomWalk):
        steps = np.arange(1, size + 1)
        scatter = jnp.square(law.scale)[..., None, None] * np.minimum.outer(steps, steps)
        return _Shape(jnp.zeros(size), scatter, None)
    root = jnp.asarray(law.scale_tril)
    return _Shape(jnp.asarray(law.loc), root @ root.mT, getattr(law, "df", None))


def _by_regression(law: Law, pick: Pick, blocks: Sequence[Integers], draw: Draw) -> list[Array]:
    """A mixture has one more axis, and each block that is drawn reweighs its components."""
    is_mixed, order = isinstance(law, dist.MixtureSameFamily), np.concatenate(blocks)
    family = core(law.component_distribution) if is_mixed else law
    weights = pick(log_weights(law), 1) if is_mixed else None
    centre, scatter, freedom = _shape_of(family, len(order))
    if weights is not None:
        centre = centre + jnp.zeros((weights.shape[-1], 1))
        scatter = scatter + jnp.zeros((weights.shape[-1], 1, 1))
        freedom = None if freedom is None else freedom + jnp.zeros(weights.shape[-1])
    centre = pick(centre, 1 + is_mixed)[..., order]
    root = jnp.linalg.cholesky(pick(scatter, 2 + is_mixed)[..., order[:, None], order])
    freedom = None if freedom is None else pick(freedom, int(is_mixed))
    noise, values = centre[..., :0], []
    for block in blocks:
        done = noise.shape[-1]
        own = slice(done, done + len(block))
        mean = centre[..., own] + (root[..., own, :done] * noise[..., None, :]).sum(axis=-1)
        part = _given_noise(mean, root[..., own, own], freedom, noise)
        whole = (
            part
            if weights is None
            else dist.MixtureSameFamily(dist.Categorical(logits=weights), part)
        )
        value = draw(block if len(block) > 1 else block[0], whole)
        values.append(value if len(block) > 1 else value[..., None])
        seen = values[-1][..., None, :] if is_mixed else values[-1]
        if weights is not None:
            weights = weights + part.log_prob(seen if len(block) > 1 else seen[..., 0])
        fresh = jax.scipy.linalg.solve_triangular(
            root[..., own, own], (seen - mean)[..., None], lower=True
        )
        noise = jnp.concatenate([noise, fresh[..., 0]], axis=-1)
    return values


def _given_noise(mean: Array, root: Array, freedom: Array | None, noise: Array) -> Law:
    """A Student law learns its scale from the standard noise of the earlier blocks."""
    is_single = mean.shape[-1] == 1
    if freedom is None and is_single:
        return dist.Normal(mean[..., 0], root[..., 0, 0])
    if freedom is None:
        return dist.MultivariateNormal(mean, scale_tril=root)
    more = freedom + noise.shape[-1]
    root = root * jnp.sqrt((freedom + (noise**2).sum(axis=-1)) / more)[..., None, None]
    if is_single:
        return dist.StudentT(more, mean[..., 0], root[..., 0, 0])
    return dist.MultivariateStudentT(more, mean, root)


def _by_shares(law: Law, pick: Pick, order: Integers, unnamed: int, draw: Draw) -> list[Array]:
    """Each named coordinate takes its share of what is left. The very last has no choice."""
    is_real = isinstance(law, dist.Dirichlet)
    masses = pick(jnp.asarray(law.concentration if is_real else law.probs), 1)[..., order]
    total_count: Any = getattr(law, "total_count", jnp.ones(()))
    left, values = pick(total_count, 0) if np.ndim(total_count) else total_count, []
    for place in range(len(order) - max(unnamed, 1)):
        own, others = masses[..., place], masses[..., place + 1 :].sum(axis=-1)
        if not is_real:
            part = dist.Binomial(left, jnp.where(own > 0, own / (own + others), 0))
        elif place:
            stretch = AffineTransform(0.0, left, domain=constraints.unit_interval)
            part = dist.TransformedDistribution(dist.Beta(own, others), stretch)
        else:
            part = dist.Beta(own, others)
        values.append(draw(order[place], part)[..., None])
        left = left - values[-1][..., 0]
    if unnamed <= 1:
        return [*values, draw(order[-1], left)[..., None]]
    rest, masses = order[-unnamed:], masses[..., -unnamed:]
    if is_real:
        return [*values, left[..., None] * draw(rest, dist.Dirichlet(masses))]
    total, most = masses.sum(axis=-1, keepdims=True), int(np.max(known(total_count)))
    chances = jnp.where(total > 0, masses / total, 1 / unnamed)
    return [*values, draw(rest, dist.Multinomial(left, chances, total_count_max=most))]
