"""Summands whose expectation bounds an information from one side.

Arrays have the axes [draw, member, ...]. Draws are independent, and their members, such as the n
tasks of one run, need not be. The first `pilot` draws fit a model, and the others are summands.
"""

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import logsumexp

from bayesmeta.core.arrays import Floats
from bayesmeta.estimators import densities
from bayesmeta.estimators.regression import AnyArray, fit_ridge, log_normal

MIN_GROUPS, MAX_GROUP = 64, 256  # of the draws that are contrasted with each other
MAX_MEMBERS = 8  # of a draw, that are contrasted


def _pooled(values: Floats) -> Floats:
    """[draw × member, coordinate]"""
    return np.asarray(values, float).reshape(values.shape[0] * values.shape[1], values.shape[2])


def fitted_marginal(
    density: Floats,
    x: Floats,
    given: Floats,
    pilot: int,
    choices: tuple[int, ...] | None,
) -> Floats:
    """Above: I(X; Z | C) ≤ E[log p(X | Z, C) − log q(X | C)], for any q."""
    if choices is None:
        log_q = densities.mixture(_pooled(x[:pilot]), _pooled(given[:pilot]))
    else:
        log_q = densities.frequencies(_pooled(x[:pilot]), choices)
    fitted = log_q(_pooled(x[pilot:]), _pooled(given[pilot:]))
    return (density[pilot:] - fitted.reshape(density[pilot:].shape)).mean(axis=1)


def normal_scores(scores: Floats, seen: Floats, pilot: int) -> Floats:
    """Below: I(X; S) ≥ E[log r(S | X) − log p(S)], for any r (Barber and Agakov, 2003).

    S is standard normal, so its density is known, and the bound can be as large as it needs.
    """
    if scores.size == 0:
        return np.zeros(len(scores) - pilot)
    decoder = densities.of_normal_scores(_pooled(scores[:pilot]), _pooled(seen[:pilot]))
    s = _pooled(scores[pilot:])
    gains = decoder(s, _pooled(seen[pilot:])) - log_normal(s).sum(axis=1)
    return gains.reshape(len(scores) - pilot, -1).mean(axis=1)


def among_members(x: Floats, features: Floats, pilot: int) -> Floats:
    """Below: how well a fitted score tells each member's own data from those of the others."""
    return _contrast_predictions(*_fitted_scores(x, features, pilot))


def among_draws(x: Floats, features: Floats, pilot: int) -> Floats:
    """The same, against the data of other draws. Each group of draws gives one summand."""
    points, predictions = (a[:, :MAX_MEMBERS] for a in _fitted_scores(x, features, pilot))
    size = min(len(points) // MIN_GROUPS, MAX_GROUP)
    groups = np.arange(len(points) // size * size).reshape(-1, size)
    return np.array(
        [
            _contrast_predictions(points[g].swapaxes(0, 1), predictions[g].swapaxes(0, 1)).mean()
            for g in groups
        ]
    )


def _fitted_scores(x: Floats, features: Floats, pilot: int) -> tuple[Floats, Floats]:
    fit = fit_ridge(_pooled(x[:pilot]), _pooled(features[:pilot]))
    points, predictions = fit.whiten(_pooled(x[pilot:])), fit.predict(_pooled(features[pilot:]))
    return points.reshape(x[pilot:].shape), predictions.reshape(x[pilot:].shape)


def _contrast_predictions(points: Floats, predictions: Floats) -> Floats:
    # The squared distance, less the part that is the same for all of a point's candidates.
    scores = points @ predictions.mT - (predictions**2).sum(axis=-1)[:, None] / 2
    return contrast(np.einsum("gkk->gk", scores), _others(scores), with_own=True)


def _others(scores: Floats) -> Floats:
    """[group, member, candidate], without each member's own candidate."""
    size = scores.shape[-1]
    return scores[:, ~np.eye(size, dtype=bool)].reshape(-1, size, size - 1)


def info_nce(scores: AnyArray) -> AnyArray:
    """Below: the first score less log mean exp of them all, over the last axis.

    The first is that of a true draw, and the others of independent copies. It is a bound for any
    score (van den Oord et al., 2018), and at most the logarithm of their number.
    """
    return scores[..., 0] - log_mean_exp(scores)


def log_mean_exp(values: AnyArray) -> AnyArray:
    """Over the last axis, in the library of the array."""
    if isinstance(values, jax.Array):
        return jax.nn.logsumexp(values, axis=-1) - np.log(values.shape[-1])
    return logsumexp(values, axis=-1) - np.log(values.shape[-1])


def possible(log_weights: AnyArray) -> AnyArray:
    """Values that a model never gives together may have a NaN density. They have weight 0."""
    if isinstance(log_weights, jax.Array):
        return jnp.where(jnp.isnan(log_weights), -jnp.inf, log_weights)
    return np.where(np.isnan(log_weights), -np.inf, log_weights)


def contrast(own: Floats, others: Floats, *, with_own: bool) -> Floats:
    """The mean over members of own − log mean exp(others).

    With `own` among the others it is `info_nce`, which is below the information. Without, it is
    above, if the scores are log densities (Poole et al., 2019).
    """
    with np.errstate(invalid="ignore"):
        if with_own:
            return info_nce(np.concatenate([own[..., None], others], axis=-1)).mean(axis=1)
        return (own - log_mean_exp(others)).mean(axis=1)


def gibbs_contrasts(
    weights: Floats, log_evidence: Floats, log_inverse: Floats
) -> tuple[Floats, Floats]:
    """Below and above, from a Gibbs learner's log weights: [group, output, dataset].

    Only an unbiased estimate of 1/C may stand for another dataset's normaliser in the upper one.
    """
    below, above = weights - log_evidence[:, None], weights + log_inverse[:, None]
    own = np.einsum("gkk->gk", below)
    lower = contrast(own, _others(below), with_own=True)
    upper = contrast(own, _others(above), with_own=False)
    return lower, upper
