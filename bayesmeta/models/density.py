"""The log density of a law, with exact zeros.

NumPyro clamps probabilities away from 0, and scores values outside a support as if inside. So a
composite law is scored here from its parts, each within its own support.
"""

import math

import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array, nn
from jax.scipy.special import gammaln, xlog1py, xlogy
from numpyro.distributions.constraints import Constraint
from numpyro.distributions.discrete import HurdleProbs

from bayesmeta.models.laws import (
    BERNOULLI,
    Law,
    as_floats,
    bounds,
    components,
    core,
    is_box,
    is_gated,
    is_mixture,
    is_transformed,
    steps,
    support,
    unvalidated,
    unwrapped,
)


def log_prob(law: Law, value: Array) -> Array:
    """The log density of each independent entry of `value`: −∞ where it is impossible."""
    with unvalidated():
        return _score(core(law), value, flat=False)


def is_possible(law: Law, value: Array) -> Array:
    """Whether each entry is in the closure of the support. A density may underflow there."""
    with unvalidated():
        return _score(core(law), value, flat=True) > -jnp.inf


def log_weights(mixture: Law) -> Array:
    """[..., component]"""
    mixing = mixture.mixing_distribution
    if isinstance(mixing, dist.CategoricalLogits):
        return nn.log_softmax(as_floats(mixing.logits))
    return jnp.log(_normalised(mixing.probs))


def log_gates(law: Law) -> tuple[Array, Array]:
    """The log chances that the gate gives 0, and that it lets a draw of the base pass."""
    if (logits := vars(law).get("gate_logits")) is not None:
        return nn.log_sigmoid(as_floats(logits)), nn.log_sigmoid(-as_floats(logits))
    return jnp.log(as_floats(law.gate)), jnp.log1p(-as_floats(law.gate))


def log_shares(mixture: Law, value: Array, *, flat: bool = False) -> Array:
    """[..., component]: the terms of a mixture's density."""
    if isinstance(mixture, dist.MixtureSameFamily):
        value = jnp.expand_dims(value, mixture.mixture_dim)
        each = _score(mixture.component_distribution, value, flat)
    else:
        scores = (_score(component, value, flat) for component in components(mixture))
        each = jnp.stack(jnp.broadcast_arrays(*scores), axis=-1)
    weights = log_weights(mixture)
    return jnp.where(weights > -jnp.inf, weights + each, -jnp.inf)


def meets(constraint: Constraint, value: Array, event_dim: int, *, closed: bool = False) -> Array:
    """Whether each event of `value` meets the constraint or, if `closed`, lies on its bounds."""
    constraint = unwrapped(constraint)
    if closed and is_box(constraint):
        low, high = bounds(constraint)
        inside = jnp.greater_equal(value, low) & jnp.less_equal(value, high)
    else:
        inside = jnp.asarray(constraint(value))
    return inside.all(axis=tuple(range(constraint.event_dim - event_dim, 0)))


def _score(law: Law, value: Array, flat: bool) -> Array:
    """Over the law's own event axes. If `flat`, a continuous density counts as 1 where it is
    positive."""
    if (inner := core(law)) is not law:
        return _sum_last(_score(inner, value, flat), law.event_dim - inner.event_dim)
    if is_mixture(law):
        return nn.logsumexp(log_shares(law, value, flat=flat), axis=-1)
    if is_gated(law):
        return _gated(law, value, flat)
    if is_transformed(law):
        return _transformed(law, value, flat)
    if isinstance(law, dist.FoldedDistribution):
        both = jnp.logaddexp(*(_score(law.base_dist, x, flat) for x in (value, -value)))
        return jnp.where(value >= 0, both, -jnp.inf)
    inside = meets(law.support, value, law.event_dim, closed=flat)
    is_flat = flat and not law.support.is_discrete
    return jnp.where(inside, 0.0 if is_flat else _unclamped(law, value), -jnp.inf)


def _gated(law: Law, value: Array, flat: bool) -> Array:
    shut, passed = log_gates(law)
    if not isinstance(law, HurdleProbs):
        passed += _score(law.base_dist, value, flat)
        return jnp.where(value == 0, jnp.logaddexp(shut, passed), passed)
    passed += _score(law.base_dist, jnp.where(value == 0, 1, value), flat)
    if support(law.base_dist).is_discrete:  # a hurdle draws again until the value is not 0
        passed -= jnp.log(-jnp.expm1(_score(law.base_dist, jnp.zeros_like(value), flat)))
    return jnp.where(value == 0, shut, passed)


def _transformed(law: Law, value: Array, flat: bool) -> Array:
    event_dim, inside, stretch = law.event_dim, jnp.array(True), jnp.zeros(())
    for step in reversed(list(steps(law.transforms))):
        inside &= meets(step.codomain, value, event_dim, closed=flat)
        source, spare = jnp.asarray(step.inv(value)), event_dim - step.codomain.event_dim
        if not flat:
            slopes = jnp.asarray(step.log_abs_det_jacobian(source, value))
            shape = value.shape[: value.ndim - step.codomain.event_dim]
            stretch += _sum_last(slopes + jnp.zeros(shape), spare)
        value, event_dim = source, step.domain.event_dim + spare
    base = _sum_last(_score(law.base_dist, value, flat), event_dim - law.base_dist.event_dim)
    return jnp.where(inside & (base != -math.inf), base - stretch, -jnp.inf)


def _sum_last(values: Array, axes: int) -> Array:
    return values.sum(axis=tuple(range(-min(axes, values.ndim), 0)))


def _unclamped(law: Law, value: Array) -> Array:
    if isinstance(law, dist.BernoulliProbs | dist.BinomialProbs):
        k, n, p = as_floats(value), as_floats(getattr(law, "total_count", 1)), as_floats(law.probs)
        return _log_choose(law, n, k) + xlogy(k, p) + xlog1py(n - k, -p)
    if isinstance(law, dist.BernoulliLogits | dist.BinomialLogits):
        k, n, x = as_floats(value), as_floats(getattr(law, "total_count", 1)), as_floats(law.logits)
        heads, tails = _times(k, nn.log_sigmoid(x)), _times(n - k, nn.log_sigmoid(-x))
        return _log_choose(law, n, k) + heads + tails
    if isinstance(law, dist.OrderedLogistic):
        cuts = as_floats(law.cutpoints) - as_floats(law.predictor)[..., None]
        return _entry(_ordinal_logs(cuts), value)
    if isinstance(law, dist.CategoricalProbs):
        rows = as_floats(law.probs)
        return jnp.log(_entry(rows, value) / rows.sum(axis=-1))
    if isinstance(law, dist.CategoricalLogits):
        return _entry(nn.log_softmax(as_floats(law.logits)), value)
    if isinstance(law, dist.MultinomialProbs | dist.MultinomialLogits):
        k = as_floats(value)
        if isinstance(law, dist.MultinomialProbs):
            terms = xlogy(k, _normalised(law.probs))
        else:
            terms = _times(k, nn.log_softmax(as_floats(law.logits)))
        return gammaln(as_floats(law.total_count) + 1) + (terms - gammaln(k + 1)).sum(axis=-1)
    return law.log_prob(value)


def _ordinal_logs(cuts: Array) -> Array:
    """[..., class]: log(σ(b) − σ(a)) for neighbouring cuts, whose difference may round to 0."""
    end = jnp.zeros_like(cuts[..., :1])
    under = jnp.concatenate([nn.log_sigmoid(cuts), end], axis=-1)
    over = jnp.concatenate([end, nn.log_sigmoid(-cuts)], axis=-1)
    widths = jnp.concatenate([end, jnp.log(-jnp.expm1(-jnp.diff(cuts))), end], axis=-1)
    return under + over + widths


def _normalised(probs: object) -> Array:
    rows = as_floats(probs)
    return rows / rows.sum(axis=-1, keepdims=True)


def _times(count: Array, log: Array) -> Array:
    return count * jnp.where(count == 0, 0, log)


def _log_choose(law: Law, n: Array, k: Array) -> Array | float:
    if isinstance(law, BERNOULLI):
        return 0.0
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _entry(rows: Array, index: Array) -> Array:
    shape = jnp.broadcast_shapes(rows.shape[:-1], jnp.shape(index))
    rows = jnp.broadcast_to(rows, (*shape, rows.shape[-1]))
    index = jnp.broadcast_to(jnp.asarray(index, dtype=int), shape)
    return jnp.take_along_axis(rows, index[..., None], axis=-1, mode="clip")[..., 0]
