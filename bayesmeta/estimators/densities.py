"""Densities and classifiers fitted to pilot draws. A poor fit only loosens a bound."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import expit, logsumexp, softmax

from bayesmeta.core.arrays import Floats, Integers
from bayesmeta.estimators.regression import MAX_FIT_DRAWS, designs, fit_ridge, log_normal
from bayesmeta.estimators.warps import fit_warp

LogDensity = Callable[[Floats, Floats], Floats]  # of outputs, given inputs

COMPONENTS = 4  # of a mixture
EM_STEPS, NEWTON_STEPS = 40, 12
TABULATED_VALUES = 256


def mixture(outputs: Floats, inputs: Floats) -> LogDensity:
    """A Gaussian regression whose whitened errors are mixtures, where that predicts them better."""
    fit = fit_ridge(outputs, inputs)

    def residuals(outputs: Floats, inputs: Floats) -> Floats:
        return (fit.whiten(outputs) - fit.predict(inputs)).T  # [coordinate, draw]

    laws = [
        _fit_residual_law(x) for x in residuals(outputs[:MAX_FIT_DRAWS], inputs[:MAX_FIT_DRAWS])
    ]
    return lambda *draws: (
        fit.log_jacobian
        + np.sum([law(x) for law, x in zip(laws, residuals(*draws), strict=True)], axis=0)
    )


def of_normal_scores(scores: Floats, inputs: Floats) -> LogDensity:
    """A Gaussian regression of standard normal scores, of which some are warped first."""
    scores, inputs = scores[:MAX_FIT_DRAWS], inputs[:MAX_FIT_DRAWS]
    linear = fit_ridge(scores, inputs)
    fits = map(fit_warp, scores.T, linear.mean(inputs).T)
    if not (warps := {index: warp for index, warp in enumerate(fits) if warp}):
        return linear.log_density

    def warped(scores: Floats, inputs: Floats) -> tuple[Floats, Floats]:
        outputs, predictions = scores.copy(), linear.mean(inputs)
        for index, warp in warps.items():
            outputs[:, index] = warp.apply(scores[:, index])
        curves = [warp.curve(predictions[:, index]) for index, warp in warps.items()]
        return outputs, np.column_stack([inputs, *curves])

    fit = fit_ridge(*warped(scores, inputs))
    return lambda scores, inputs: (
        fit.log_density(*warped(scores, inputs))
        + sum(warp.log_slope(scores[:, index]) for index, warp in warps.items())
    )


def _fit_residual_law(x: Floats) -> Callable[[Floats], Floats]:
    """The standard normal, or a mixture from expectation-maximisation if it is clearly better."""

    def joint(x: Floats) -> Floats:
        return log_normal((x - means) / spreads) + np.log(shares / spreads)  # [component, draw]

    def mixed(x: Floats) -> Floats:
        # A wide component keeps a draw beyond those of the pilot from costing too much.
        wide = np.log(1 / count / 4) + log_normal(x / 4)
        return np.logaddexp(np.log1p(-1 / count) + logsumexp(joint(x), axis=0), wide)

    count = len(x)
    means = np.quantile(x, (np.arange(COMPONENTS)[:, None] + 0.5) / COMPONENTS)
    spreads, shares = np.full_like(means, 0.5), np.full_like(means, 1 / COMPONENTS)
    for _ in range(EM_STEPS):
        memberships = softmax(joint(x), axis=0)
        # Each component has one standard normal draw more.
        counts = memberships.sum(axis=1, keepdims=True) + 1
        means, shares = memberships @ x[:, None] / counts, counts / counts.sum()
        spreads = np.sqrt(
            ((memberships * (x - means) ** 2).sum(axis=1, keepdims=True) + 1) / counts
        )
    return mixed if (mixed(x) - log_normal(x)).sum() > 3 * COMPONENTS else log_normal


def frequencies(outputs: Floats, choices: tuple[int, ...]) -> LogDensity:
    """The smoothed frequency of each value of a discrete output, whatever the inputs."""

    def index(outputs: Floats) -> Integers:
        return np.asarray(np.ravel_multi_index(tuple(outputs.T.astype(int)), choices))

    values = int(np.prod(choices))
    counts = np.bincount(index(outputs), minlength=values) + min(0.5, 8 / values)
    return lambda outputs, inputs: np.log(counts / counts.sum())[index(outputs)]


def integer_code(draws: Floats) -> Callable[[jax.Array], jax.Array]:
    """A log mass for every vector of integers: its frequency in the draws, and a share for all."""
    seen, counts = np.unique(draws, axis=0, return_counts=True)
    common = np.argsort(-counts)[:TABULATED_VALUES]
    total = counts.sum() + 1
    shares, spare = counts[common] / total, 1 - counts[common].sum() / total

    def log_mass(k: jax.Array) -> jax.Array:
        listed = jnp.sum(shares * (k == seen[common]).all(axis=1))
        # Over all integers, 1 / ((|k| + 1)(|k| + 2)) sums to 3/2.
        unlisted = np.log(spare) - jnp.log(1.5 * (abs(k) + 1) * (abs(k) + 2)).sum()
        return jnp.logaddexp(jnp.log(listed), unlisted)

    return log_mass


def log_ratio(first: Floats, second: Floats) -> Callable[[Floats], Floats]:
    """log p/q by logistic regression, from as many draws of p (`first`) as of q."""
    inputs = np.stack([first, second], axis=1).reshape(-1, first.shape[1])[:MAX_FIT_DRAWS]
    signs, cut = np.resize([1.0, -1.0], len(inputs)), len(inputs) // 8 * 6
    trials = []
    for design in designs(inputs):
        signed = np.c_[design(inputs), np.ones(len(inputs))] * signs[:, None]
        slopes = np.zeros(signed.shape[1])
        for ridge in (1e-1, 1e-2, 1e-3, 1e-4, 1e-5):
            slopes = _logistic(signed[:cut], ridge, slopes)
            trials.append((np.logaddexp(0, -signed[cut:] @ slopes).mean(), design, slopes))
    _, design, slopes = min(trials, key=lambda trial: trial[0])
    # Beyond the pilot's scores the fit is a guess, and one wild score would swamp a mean.
    low, high = np.quantile(design(inputs) @ slopes[:-1], [0.002, 0.998])
    return lambda inputs: np.clip(design(inputs) @ slopes[:-1], low, high) + slopes[-1]


def _logistic(signed: Floats, ridge: float, slopes: Floats) -> Floats:
    """Newton's method from `slopes`, on terms that are multiplied by their draw's sign."""
    for _ in range(NEWTON_STEPS):
        wrong = expit(-signed @ slopes)
        gradient = ridge * slopes - wrong @ signed / len(signed)
        curvature = (signed.T * (wrong * (1 - wrong))) @ signed / len(signed)
        step = np.linalg.solve(curvature + ridge * np.eye(len(slopes)), gradient)
        slopes = slopes - step
        if gradient @ step < 1e-5:
            break
    return slopes
