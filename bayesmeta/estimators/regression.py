"""Gaussian regressions and linear classifiers, fitted in closed form to [draw, coordinate] arrays.

A fit is made in NumPy. One that is linear in its inputs can also be evaluated under `jit`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np

from bayesmeta.core.arrays import Floats

AnyArray = TypeVar("AnyArray", Floats, jax.Array)
Design = Callable[[Floats], Floats]  # [draw, input] → [draw, term]

MAX_FIT_DRAWS = 16_384
MAX_INPUTS = 2048
MAX_CLASSIFIER_WORK = 10**10  # entries × inputs³
LEAST_RIDGE = 1e-9
RIDGES = (1e-7, 1e-4, 1e-3, 1e-2, 1e-1, 1.0, 1e6)
MAIN_COMPONENTS = 4  # of the inputs, whose products are terms of a quadratic design


def log_normal(x: AnyArray) -> AnyArray:
    """The standard normal log density."""
    return -(x**2 + np.log(2 * np.pi)) / 2


@dataclass(frozen=True)
class Regression:
    """Outputs given inputs: `whiten(outputs) − predict(inputs)` is standard normal."""

    design: Callable  # from inputs to terms
    slopes: Floats  # [term, output]
    centre: Floats  # [output]
    whitener: Floats  # [output, output], upper triangular

    def whiten(self, outputs: AnyArray) -> AnyArray:
        return (outputs - self.centre) @ self.whitener

    def mean(self, inputs: AnyArray) -> AnyArray:
        return self.centre + self.design(inputs) @ self.slopes

    def predict(self, inputs: AnyArray) -> AnyArray:
        """The whitened mean of the outputs."""
        return self.design(inputs) @ self.slopes @ self.whitener

    @property
    def log_jacobian(self) -> float:
        """Of `whiten`."""
        return float(np.log(np.diag(self.whitener)).sum())

    def log_density(self, outputs: AnyArray, inputs: AnyArray) -> AnyArray:
        residuals = self.whiten(outputs) - self.predict(inputs)
        # An array, since JAX would write a single number into its program and compile anew.
        stretches = np.log(np.diag(self.whitener))
        return cast(AnyArray, (log_normal(residuals) + stretches).sum(axis=-1))

    def draw(self, key: jax.Array, inputs: jax.Array) -> jax.Array:
        noise = jax.random.normal(key, self.centre.shape)
        return self.mean(inputs) + noise @ self._root

    @cached_property
    def _root(self) -> Floats:
        return np.linalg.inv(self.whitener)


def fit_least_squares(outputs: Floats, inputs: Floats) -> Regression | None:
    """A linear fit, for draws that far outnumber the inputs. None if they are too few or wild."""
    count, width = inputs.shape
    if not _can_fit(np.hstack([outputs, inputs])):
        return None
    design, centre = _standardise(inputs), outputs.mean(axis=0)
    x, y = design(inputs), outputs - centre
    slopes = np.linalg.solve(x.T @ x + LEAST_RIDGE * count * np.eye(width), x.T @ y)
    residuals = y - x @ slopes
    # A fresh draw also meets the error of the slopes.
    covariance = residuals.T @ residuals / (count - width - 1) * (1 + width / count)
    covariance += np.diag(LEAST_RIDGE * y.var(axis=0) + 1e-200)
    return Regression(design, slopes, centre, _whitener(covariance))


def fit_ridge(outputs: Floats, inputs: Floats) -> Regression:
    """A fit to few draws, with each output's ridge and the design chosen by leave-one-out error."""
    outputs, inputs = outputs[:MAX_FIT_DRAWS], inputs[:MAX_FIT_DRAWS]
    centre, scale = outputs.mean(axis=0), _scales(outputs)
    fits = []
    for design in designs(inputs):
        slopes, residuals = _best_ridge(design(inputs), (outputs - centre) / scale)
        whitener = _whitener(_shrunk_covariance(residuals)) / scale[:, None]
        fits.append(Regression(design, slopes * scale, centre, whitener))
    return max(fits, key=lambda fit: fit.log_jacobian)


def designs(inputs: Floats) -> list[Design]:
    """The inputs alone; and with their squares, and the products of their main components."""
    linear = _standardise(inputs)
    if inputs.shape[1] == 0 or 8 * inputs.shape[1] > len(inputs):
        return [linear]
    axes = np.linalg.eigh(np.atleast_2d(np.cov(linear(inputs).T)))[1][:, -MAIN_COMPONENTS:]
    first, second = np.triu_indices(axes.shape[1])

    def quadratic(inputs: Floats) -> Floats:
        terms = np.clip(linear(inputs), -5, 5)  # a square must not run away on a wild draw
        main = terms @ axes
        return np.hstack([terms, terms**2, main[:, first] * main[:, second]])

    return [linear, _standardise(inputs, quadratic)]


class Classifier(NamedTuple):
    """Independent entries, each with class logits that are linear in the inputs."""

    design: Callable  # from inputs to terms
    intercept: Floats  # [entry, class]
    slopes: Floats  # [term, entry, class]

    def log_chances(self, inputs: jax.Array) -> jax.Array:
        """[entry, class]. No class is ruled out, so that no importance weight is huge."""
        logits = self.intercept + jnp.tensordot(self.design(inputs), self.slopes, 1)
        entries, classes = self.intercept.shape
        spare = 0.01 / entries
        return jnp.log((1 - spare) * jax.nn.softmax(logits) + spare / classes)


def fit_classifier(labels: Floats, inputs: Floats, classes: int) -> Classifier | None:
    """Linear discriminants for [draw, entry] whole numbers below `classes`."""
    count, width = inputs.shape
    if not _can_fit(inputs) or labels.shape[1] * width**3 > MAX_CLASSIFIER_WORK:
        return None
    design = _standardise(inputs)
    x = design(inputs)
    scatter = x.T @ x + 1e-6 * count * np.eye(width)
    intercepts, slopes = [], []
    for column in labels.T:
        is_member = column[:, None] == np.arange(classes)  # [draw, class]
        sizes = np.maximum(is_member.sum(axis=0), 0.5)
        means = x.T @ is_member / sizes  # [term, class]
        weights = np.linalg.solve((scatter - sizes * means @ means.T) / count, means)
        slopes.append(weights)
        intercepts.append(np.log(sizes) - (weights * means).sum(axis=0) / 2)
    return Classifier(design, np.stack(intercepts), np.stack(slopes, axis=1))


def _can_fit(numbers: Floats) -> bool:
    count, width = numbers.shape
    return width <= min(MAX_INPUTS, count // 4) and np.abs(numbers).max(initial=0) < 1e100


def _scales(values: Floats) -> Floats:
    """Standard deviations, with 1 for what is constant but for rounding."""
    spread = values.std(axis=0)
    return np.where(spread > 1e-12 * np.abs(values).max(axis=0), spread, 1.0)


def _standardise(inputs: Floats, design: Design = lambda inputs: inputs) -> Design:
    """The design, shifted and scaled to mean 0 and variance 1 on these inputs."""
    terms = design(inputs)
    centre, scale = terms.mean(axis=0), _scales(terms)
    return lambda inputs: (design(inputs) - centre) / scale


def _whitener(covariance: Floats) -> Floats:
    return np.triu(np.linalg.inv(np.linalg.cholesky(covariance).T))


def _best_ridge(terms: Floats, outputs: Floats) -> tuple[Floats, Floats]:
    """The slopes, and the residuals that each draw would have if it were left out."""
    eigenvalues, axes = np.linalg.eigh(terms.T @ terms)
    rotated = terms @ axes
    slopes = np.zeros((terms.shape[1], outputs.shape[1]))
    residuals = np.full_like(outputs, np.inf)
    for ridge in RIDGES:
        inverse = 1 / (np.maximum(eigenvalues, 0) + ridge * len(terms))
        fitted = inverse[:, None] * (rotated.T @ outputs)
        freedom = np.maximum(1 - 1 / len(terms) - rotated**2 @ inverse, 1e-6)
        errors = (outputs - rotated @ fitted) / freedom[:, None]
        is_better = (errors**2).sum(axis=0) < (residuals**2).sum(axis=0)
        slopes = np.where(is_better, axes @ fitted, slopes)
        residuals = np.where(is_better, errors, residuals)
    return slopes, residuals


def _shrunk_covariance(residuals: Floats) -> Floats:
    """The sample covariance, shrunk to its diagonal as far as held-out draws favour."""

    def shrink(draws: Floats, weight: float) -> Floats:
        full = draws.T @ draws / len(draws)
        return (1 - weight) * full + np.diag(weight * np.diag(full) + 1e-10)

    def held_out_loss(weight: float) -> float:
        trial, held_out = shrink(residuals[:cut], weight), shrink(residuals[cut:], 0)
        return np.linalg.slogdet(trial)[1] + np.trace(np.linalg.solve(trial, held_out))

    cut = 3 * len(residuals) // 4
    return shrink(residuals, min((1e-6, 0.01, 0.1, 0.3, 0.6, 1.0), key=held_out_loss))
