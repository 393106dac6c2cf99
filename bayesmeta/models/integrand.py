"""One factor of a marginal density, as a prior and a likelihood over its latent sites."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro.distributions.transforms import biject_to

from bayesmeta.models.dependence import MAX_ENTRIES, listed, nothing, sets_read, singletons
from bayesmeta.models.graph import Factor, Graph
from bayesmeta.models.laws import support
from bayesmeta.models.program import Trace, Values, run
from bayesmeta.samplers.annealing import Path


@dataclass(frozen=True)
class Integrand:
    """`values` is one draw of the model. A `position` holds the latent sites: the continuous
    ones unconstrained, and the discrete ones as integers."""

    graph: Graph
    factor: Factor

    @property
    def smooth(self) -> tuple[str, ...]:
        return tuple(n for n in self.factor.latent if self.graph.sites[n].free_size is not None)

    @property
    def discrete(self) -> tuple[str, ...]:
        return tuple(n for n in self.factor.latent if self.graph.sites[n].discrete)

    @property
    def known(self) -> tuple[str, ...]:
        """The sites of which the factor is a function."""
        scopes = (self.graph.scope(name) for name in self.factor.latent + self.factor.observed)
        return self.graph.ordered(frozenset().union(*scopes) - set(self.factor.latent))

    @property
    def scored(self) -> tuple[str, ...]:
        return self.factor.latent + self.factor.observed

    @cached_property
    def position_shapes(self) -> dict[str, jax.ShapeDtypeStruct]:
        return jax.eval_shape(self.posterior, self._shapes(self.known + self.factor.latent))

    def count_terms(self, names: Iterable[str]) -> int:
        """A term is the log density of one entry of a site."""
        return sum(math.prod(self.graph.sites[name].entry_shape) for name in names)

    def terms(self, position: Values, values: Values) -> Array:
        """Those of the latent sites, and then those of the observed ones."""
        return self.at(position, values).terms(self.scored)

    def scopes(self, names: tuple[str, ...]) -> list[tuple[int, ...]] | None:
        """For each term, the entries of these latent sites that it may read, numbered in order.

        None if they are too many to follow.
        """
        if self.count_terms(names) > MAX_ENTRIES:
            return None
        shapes = self._shapes(self.known + self.factor.latent)
        # The map to the real line may read other entries, so a summed site is followed through it.
        free = {n: self.position_shapes[n] for n in self.smooth if n not in names}
        sets, own_bits, first = {n: nothing(x.shape) for n, x in (shapes | free).items()}, [], 0
        for name in self.scored:
            site, count = self.graph.sites[name], self.count_terms([name])
            bits = nothing([count])
            if name in names:
                bits, first = singletons(first, count), first + count
                sets[name] |= bits.reshape(site.entry_shape + (1,) * len(site.event))
            own_bits.append(bits)

        def terms(*arrays: Array) -> Array:
            given = dict(zip(sets, arrays, strict=True))
            unconstrained = {name: given.pop(name) for name in free}
            return run(self.graph.model, values=given, free=unconstrained).terms(self.scored)

        found = sets_read(terms, list((shapes | free).values()), list(sets.values()))
        return None if found is None else listed(found | np.concatenate(own_bits))

    def redrawn(self, key: Array, values: Values) -> Trace:
        """A run with the latent sites drawn from their prior."""
        return run(self.graph.model, key=key, values=self._known(values))

    def as_drawn(self, values: Values) -> Trace:
        """The run that gave `values`, whose latent sites are an exact draw from their posterior."""
        latent = {name: values[name] for name in self.factor.latent}
        return run(self.graph.model, values=self._known(values) | latent)

    def at(self, position: Values, values: Values) -> Trace:
        fixed = {n: position[n].astype(self.graph.sites[n].dtype) for n in self.discrete}
        free = {name: position[name] for name in self.smooth}
        return run(self.graph.model, values=self._known(values) | fixed, free=free)

    def position(self, trace: Trace) -> dict[str, Array]:
        discrete = {name: trace.values[name].astype(int) for name in self.discrete}
        return trace.unconstrained(self.smooth) | discrete

    def posterior(self, values: Values) -> dict[str, Array]:
        return self.position(self.as_drawn(values))

    def log_joint(self, position: Values, values: Values) -> Array:
        return self.at(position, values).log_density(self.scored)

    def path(self) -> Path:
        return Path(
            lambda key, values: self.position(self.redrawn(key, values)),
            lambda position, values: self.at(position, values).log_density(self.factor.latent),
            lambda position, values: self.at(position, values).log_density(self.factor.observed),
            self._jump if self.discrete else None,
        )

    def _jump(self, key: Array, position: Values, values: Values) -> tuple[Values, Array]:
        """Propose to redraw some entries from their priors: from about one of them to all."""
        shapes = {name: self.graph.sites[name].entry_shape for name in self.factor.latent}
        model_key, rate_key, *mask_keys = jax.random.split(key, 2 + len(shapes))
        entries = sum(math.prod(shape) for shape in shapes.values())
        rate = (entries + 1.0) ** -jnp.sqrt(jax.random.uniform(rate_key))
        masks = {
            name: jax.random.bernoulli(mask_key, rate, shape)
            for mask_key, (name, shape) in zip(mask_keys, shapes.items(), strict=True)
        }

        def choose(site: dict) -> Array | None:
            if (name := site["name"]) not in masks:
                return None
            old, fresh = position[name], site["fn"](**site["kwargs"])
            if name in self.smooth:
                old = biject_to(support(site["fn"]))(old)
            mask = masks[name].reshape(shapes[name] + (1,) * len(self.graph.sites[name].event))
            return jnp.where(mask, fresh, old)

        redrawn = run(self.graph.model, key=model_key, values=self._known(values), choose=choose)
        proposal = self.position(redrawn)
        old, new = self.at(position, values), self.at(proposal, values)
        ratios = (
            jnp.where(mask, old.entry_densities(name) - new.entry_densities(name), 0).sum()
            for name, mask in masks.items()
        )
        return proposal, sum(ratios, jnp.zeros(()))

    def _shapes(self, names: Iterable[str]) -> dict[str, jax.ShapeDtypeStruct]:
        return {name: self.graph.sites[name].form for name in names}

    def _known(self, values: Values) -> dict[str, Array]:
        return {name: values[name] for name in self.known}
