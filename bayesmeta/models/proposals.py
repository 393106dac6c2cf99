"""A law for the latent sites of a factor that is fitted to be near their posterior.

The finite sites are drawn from the known ones, and then the continuous sites from both. It is
exact for linear Gaussian models, and a poor fit only makes importance sampling loose.
"""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree

from bayesmeta.estimators.regression import (
    Classifier,
    Regression,
    fit_classifier,
    fit_least_squares,
)
from bayesmeta.models.integrand import Integrand
from bayesmeta.models.program import Values
from bayesmeta.models.sampler import as_rows, as_vector
from bayesmeta.samplers.compiling import compiled
from bayesmeta.samplers.jitting import ROUGH

MAX_INDICATORS = 1024  # entries × classes, for one site


@dataclass(frozen=True)
class Proposal:
    integrand: Integrand
    classifiers: dict[str, Classifier]
    regression: Regression
    unravel: Callable[[Array], dict[str, Array]]  # to the continuous sites, unconstrained

    def draw(self, key: Array, values: Values) -> dict[str, Array]:
        position = {}
        for i, (name, classifier) in enumerate(self.classifiers.items()):
            chances = classifier.log_chances(as_vector(values, self.integrand.known))
            drawn = jax.random.categorical(jax.random.fold_in(key, i + 1), chances)
            shape = self.integrand.graph.sites[name].shape
            position[name] = drawn.reshape(shape) + _classes(self.integrand, name).start
        features = _features(self.integrand, position, values)
        return position | self.unravel(self.regression.draw(jax.random.fold_in(key, 0), features))

    def log_density(self, position: Values, values: Values) -> Array:
        point = as_vector(position, sorted(self.integrand.smooth))
        total = self.regression.log_density(point, _features(self.integrand, position, values))
        for name, classifier in self.classifiers.items():
            chances = classifier.log_chances(as_vector(values, self.integrand.known))
            total += jnp.sum(chances * _indicators(self.integrand, position, name))
        return total


def fit_proposal(integrand: Integrand, examples: Values) -> Proposal | None:
    """None if some latent site is of a sort that is not fitted, or the fit is too large."""
    classifiers, known = {}, as_rows(examples, integrand.known)
    for name in integrand.factor.latent:
        if name in integrand.smooth:
            continue
        site, classes = integrand.graph.sites[name], _classes(integrand, name)
        if not 0 < site.size * len(classes) <= MAX_INDICATORS:
            return None
        classifiers[name] = fit_classifier(
            as_rows(examples, [name]) - classes.start, known, len(classes)
        )
        if classifiers[name] is None:
            return None

    def row(values: Values) -> tuple[Values, Array]:
        position = integrand.posterior(values)
        return {n: position[n] for n in integrand.smooth}, _features(integrand, position, values)

    free, features = jax.device_get(compiled(jax.vmap(row), ROUGH)(examples))
    regression = fit_least_squares(as_rows(examples | free, sorted(free)), features)
    _, unravel = ravel_pytree({name: np.zeros(x.shape[1:]) for name, x in free.items()})
    if regression is None:
        return None
    return Proposal(integrand, classifiers, regression, unravel)


def _classes(integrand: Integrand, name: str) -> range:
    """The values of an entry, or none unless they are finitely many integers."""
    site = integrand.graph.sites[name]
    if not site.finite or site.event or site.extent is None:
        return range(0)
    return range(int(site.extent[0]), int(site.extent[1]) + 1)


def _indicators(integrand: Integrand, position: Values, name: str) -> Array:
    """[entry, class]"""
    return position[name].reshape(-1, 1) == np.array(_classes(integrand, name))


def _features(integrand: Integrand, position: Values, values: Values) -> Array:
    indicators = (_indicators(integrand, position, n)[:, 1:].ravel() for n in integrand.discrete)
    return jnp.concatenate([as_vector(values, integrand.known), *indicators])
