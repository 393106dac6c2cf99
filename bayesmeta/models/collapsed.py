"""A factor as a function of one vector: its continuous latents, with the finite ones summed out."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array

from bayesmeta.estimators.adaptive import Target
from bayesmeta.models.integrand import Integrand
from bayesmeta.models.program import Values
from bayesmeta.models.sampler import ModelSampler, as_vector
from bayesmeta.models.summation import Summation, plan_summation
from bayesmeta.samplers.annealing import Path

MAX_STEPS = 128  # of an elimination that is compiled
MAX_CELLS = 2**14  # in one sum, of which a draw needs thousands
SLOWNESS = 3  # of a cell in a sum, which takes an exponential, beside one in a run


@dataclass(frozen=True)
class Collapsed:
    integrand: Integrand
    shapes: dict[str, tuple[int, ...]]  # of the continuous sites, unconstrained
    joint: Summation | None  # None if no latent site is finite
    prior: Summation | None  # None if no continuous one depends on a finite one

    @property
    def size(self) -> int:
        return sum(int(np.prod(shape)) for shape in self.shapes.values())

    @property
    def cells(self) -> int:
        return SLOWNESS * self.joint.cells if self.joint else self.integrand.graph.size

    @property
    def steps(self) -> int:
        return self.joint.steps if self.joint else 0

    def posterior(self, values: Values) -> Array:
        return as_vector(self.integrand.posterior(values), self.shapes)

    def draw(self, key: Array, values: Values) -> Array:
        return as_vector(
            self.integrand.redrawn(key, values).unconstrained(self.shapes), self.shapes
        )

    def log_densities(self, x: Array, values: Values) -> tuple[Array, Array]:
        """The prior, and the prior times the likelihood."""
        integrand, position, first = self.integrand, {}, 0
        for name, shape in self.shapes.items():
            last = first + int(np.prod(shape))
            position[name], first = x[first:last].reshape(shape), last
        if self.joint is None:
            trace = integrand.at(position, values)
            prior = trace.log_density(integrand.factor.latent)
            return prior, prior + trace.log_density(integrand.factor.observed)

        def total(plan: Summation) -> Array:
            return plan.totals(plan.tables(position, values)[None], jnp)[0]

        if self.prior is not None:
            return total(self.prior), total(self.joint)
        any_state = {
            name: own.with_digits(np.zeros(own.entries, int))
            for name, own in self.joint.space.items()
        }
        return integrand.at(position | any_state, values).log_density(self.shapes), total(
            self.joint
        )

    def target(self, values: Values) -> Target:
        return Target(lambda key: self.draw(key, values), lambda x: self.log_densities(x, values))

    def path(self) -> Path:
        def log_likelihood(x: Array, values: Values) -> Array:
            prior, joint = self.log_densities(x, values)
            return joint - prior

        return Path(self.draw, lambda x, values: self.log_densities(x, values)[0], log_likelihood)


def collapse(integrand: Integrand, source: ModelSampler) -> Collapsed | None:
    """None unless some latent sites are continuous, and all the others can be summed."""
    latent, smooth, graph = integrand.factor.latent, integrand.smooth, integrand.graph
    space = source.outcomes(latent)
    if len(space) + len(smooth) < len(latent) or not any(graph.sites[n].size for n in smooth):
        return None
    position = integrand.position_shapes
    shapes = {name: position[name].shape for name in smooth}
    if not space:
        return Collapsed(integrand, shapes, None, None)
    joint = plan_summation(integrand, space, source.effort)
    if joint is None or joint.steps > MAX_STEPS or joint.cells > MAX_CELLS * source.effort:
        return None
    if not any(graph.scope(name) & space.keys() for name in smooth):
        return Collapsed(integrand, shapes, joint, None)
    prior = plan_summation(integrand, space, source.effort, terms=integrand.count_terms(latent))
    return prior and Collapsed(integrand, shapes, joint, prior)
