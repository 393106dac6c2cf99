"""Estimators of one factor of a marginal density.

Each is an unbiased estimate of the factor, whose logarithm lies below on average. With the latent
values that generated the draw among its samples, the reciprocal is unbiased instead, and the
logarithm lies above.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayesmeta.estimators import adaptive
from bayesmeta.estimators.variational import log_mean_exp, possible
from bayesmeta.models.bounds import Estimator, Side, for_each_draw
from bayesmeta.models.collapsed import Collapsed, collapse
from bayesmeta.models.integrand import Integrand
from bayesmeta.models.network.nodes import linked
from bayesmeta.models.program import Values
from bayesmeta.models.proposals import fit_proposal
from bayesmeta.models.sampler import ModelSampler
from bayesmeta.models.summation import plan_summation
from bayesmeta.samplers import annealing
from bayesmeta.samplers.compiling import compiled

FITTED_COPIES, PRIOR_COPIES, MEMBER_COPIES = 64, 512, 4096
TEMPERATURES, TEMPERATURE_CELLS = (128, 512), 2**19
TUNING_DRAWS = 64
# What a search for one draw's posterior may cost: the least, the most, and between them as many
# as have so many cells.
STARTS, ADAPTED_COPIES, POOL, OFFSPRING = (16, 128), (64, 1024), (512, 16384), (128, 512)
SEARCH_CELLS = 2**17
KERNELS, ROUNDS = 64, (3, 7)
MAX_NEWTON_SIZE, MAX_POPULATION_SIZE = 48, 8  # in coordinates
MAX_DIFFERENTIATED_STEPS = 8  # of an elimination, whose gradient is slow to compile


@dataclass(frozen=True)
class FactorQuery:
    """A factor of the model of `own`, to be estimated on the draws of `data`."""

    integrand: Integrand
    own: ModelSampler
    data: ModelSampler

    @property
    def has_posterior(self) -> bool:
        """Only a model's own draws come with latent values that generated them."""
        return self.own is self.data

    @cached_property
    def collapsed(self) -> Collapsed | None:
        return collapse(self.integrand, self.own)

    @cached_property
    def members(self) -> list[np.ndarray] | None:
        return _members(self)

    def afforded(self, ends: tuple[int, int], cells: int, weight: int = 1) -> int:
        """How many runs of so many cells a search may make."""
        return int(np.clip(weight * SEARCH_CELLS // cells, *ends) * self.own.effort)


Method = Callable[[FactorQuery], Estimator | None]  # None where it does not apply


def summed(query: FactorQuery) -> Estimator | None:
    """The factor itself, if its latent sites are finite and can be eliminated."""
    integrand = query.integrand
    space = query.own.outcomes(integrand.factor.latent)
    if len(space) < len(integrand.factor.latent):
        return None
    if not any(outcomes.entries for outcomes in space.values()):

        def density(key: Array, values: Values) -> dict[Side, Array]:
            total = possible(integrand.as_drawn(values).log_density(integrand.scored))
            return {"below": total, "above": total}

        return Estimator("densities", for_each_draw(density), is_exact=True)
    if (plan := plan_summation(integrand, space, query.own.effort)) is None:
        return None

    def eliminate(tables: np.ndarray) -> dict[Side, np.ndarray]:
        """In NumPy, which need not compile each step of a long chain."""
        total = possible(plan.totals(tables, np))
        return {"below": total, "above": total}

    batched = for_each_draw(lambda key, values: plan.tables({}, values), plan.cells, eliminate)
    return Estimator("summation", batched, is_exact=True)


def fitted(query: FactorQuery) -> Estimator | None:
    """Importance sampling from a fit of the latent sites to the known ones."""
    integrand, copies = query.integrand, query.own.copies(FITTED_COPIES)
    if (proposal := fit_proposal(integrand, query.own.examples)) is None:
        return None

    def estimate(key: Array, values: Values) -> dict[Side, Array]:
        positions = jax.vmap(proposal.draw, (0, None))(jax.random.split(key, copies), values)
        if query.has_posterior:
            own = integrand.posterior(values)
            positions = {n: jnp.concatenate([positions[n], own[n][None]]) for n in positions}
        weigh = jax.vmap(lambda x: integrand.log_joint(x, values) - proposal.log_density(x, values))
        return _importance(weigh(positions), copies)

    cells = copies * integrand.graph.size
    return Estimator("fitted importance sampling", for_each_draw(estimate, cells))


def contrastive(query: FactorQuery, most: int = PRIOR_COPIES) -> Estimator:
    """Importance sampling from the prior, which cannot resolve more than log(copies) nats.

    Where the factor is a product over the members of a plate, that holds for each on its own.
    """
    integrand, copies = query.integrand, query.own.copies(most)
    observed, members = integrand.factor.observed, query.members

    def estimate(key: Array, values: Values) -> dict[Side, Array]:
        weigh = jax.vmap(lambda key: integrand.redrawn(key, values).terms(observed))
        terms = weigh(jax.random.split(key, copies))
        if query.has_posterior:
            terms = jnp.vstack([terms, integrand.as_drawn(values).terms(observed)])
        if members is None:
            return _importance(terms.sum(axis=1), copies)
        return _importance(jnp.hstack([terms[:, own].sum(axis=-1) for own in members]).T, copies)

    return Estimator("contrastive", for_each_draw(estimate, copies * integrand.graph.size))


def contrastive_by_members(query: FactorQuery) -> Estimator | None:
    """With more copies. Each member is a small integral, where they go further than a search."""
    has_more = query.own.copies(MEMBER_COPIES) >= 2 * query.own.copies(PRIOR_COPIES)
    return contrastive(query, MEMBER_COPIES) if has_more and query.members else None


def _members(query: FactorQuery) -> list[np.ndarray] | None:
    """[member, term], for each number of terms: observed terms that share latent entries."""
    integrand, latent = query.integrand, query.integrand.factor.latent
    if integrand.count_terms(integrand.factor.observed) < 2 or integrand.count_terms(latent) < 2:
        return None
    if query.own.flaws.keys() & latent or (scopes := integrand.scopes(latent)) is None:
        return None
    members, by_length = defaultdict(list), defaultdict(list)
    for term, leader in enumerate(linked(scopes)[integrand.count_terms(latent) :]):
        members[leader].append(term)
    for terms in members.values():
        by_length[len(terms)].append(terms)
    return list(map(np.array, by_length.values())) if len(members) > 1 else None


def at_a_mode(query: FactorQuery) -> Estimator | None:
    """Importance sampling around a mode of each draw's own posterior."""
    collapsed = query.collapsed
    if collapsed is None or collapsed.size > MAX_NEWTON_SIZE:
        return None
    if collapsed.steps > MAX_DIFFERENTIATED_STEPS:
        return None
    starts = query.afforded(STARTS, collapsed.cells)
    return _adapted(
        "importance sampling at a mode",
        query,
        lambda key, target: adaptive.at_a_mode(key, target, starts),
        max(starts, 4 * collapsed.size),
    )


def on_a_population(rounds: int) -> Method:
    """Importance sampling from the best of a pool of prior draws, and from their offspring.

    All draws share the pool. It is as fixed as a fit is, and only shapes the proposal, so their
    summands stay independent.
    """

    def method(query: FactorQuery) -> Estimator | None:
        collapsed = query.collapsed
        if collapsed is None or collapsed.size > MAX_POPULATION_SIZE:
            return None
        pool = query.afforded(POOL, collapsed.cells, weight=16)
        # As an array, the number of rounds is no part of the program, which is compiled once.
        count = np.array([round(rounds * query.own.effort**0.5)])
        offspring = query.afforded(OFFSPRING, collapsed.cells)
        pool_key = jax.random.fold_in(query.own.key, 5)

        def search(key: Array, target: adaptive.Target) -> adaptive.Kernels:
            sizes = adaptive.Population(pool, KERNELS, offspring, jnp.asarray(count)[0])
            return adaptive.on_a_population(key, pool_key, target, sizes)

        return _adapted("population importance sampling", query, search, pool // 4)

    return method


def _adapted(
    name: str,
    query: FactorQuery,
    search: Callable[[Array, adaptive.Target], adaptive.Kernels],
    runs: int,
) -> Estimator:
    """`runs` is about how many runs of the model the search holds at a time."""
    collapsed = query.collapsed
    assert collapsed is not None
    copies = query.afforded(ADAPTED_COPIES, collapsed.cells)

    def estimate(key: Array, values: Values) -> dict[Side, Array]:
        search_key, draw_key = jax.random.split(key)
        target = collapsed.target(values)
        own = collapsed.posterior(values) if query.has_posterior else None
        weights = adaptive.log_weights(draw_key, target, search(search_key, target), copies, own)
        return _importance(weights, copies)

    cells = max(runs, copies) * collapsed.cells + copies * KERNELS
    return Estimator(name, for_each_draw(estimate, cells))


def annealed(query: FactorQuery) -> Estimator | None:
    """Annealed importance sampling, with as many temperatures as the model's size allows."""
    integrand, collapsed = query.integrand, query.collapsed
    if len(integrand.smooth + integrand.discrete) < len(integrand.factor.latent):
        return None
    path, posterior, cells = integrand.path(), integrand.posterior, integrand.graph.size
    # Where a finite site shapes the prior of a continuous one, only its jumps cross between modes.
    if collapsed and not collapsed.prior and 0 < collapsed.steps <= MAX_DIFFERENTIATED_STEPS:
        path, posterior, cells = collapsed.path(), collapsed.posterior, collapsed.cells
    temperatures = int(np.clip(TEMPERATURE_CELLS // cells, *TEMPERATURES) * query.own.effort)
    data_key, tuning_key = jax.random.split(jax.random.fold_in(query.own.key, 2))
    datasets = query.data.map(lambda keys, values: values, data_key, TUNING_DRAWS)
    tune = compiled(lambda key, data: annealing.tune(key, path, data, temperatures=temperatures))
    schedule = tune(tuning_key, datasets)

    def estimate(key: Array, values: Values) -> dict[Side, Array]:
        if not query.has_posterior:
            return {"below": possible(annealing.forward(key, path, schedule, values)[0])}
        below, above = annealing.sandwich(key, path, schedule, posterior(values), values)
        return {"below": possible(below), "above": above}

    return Estimator("annealing", for_each_draw(estimate, cells + temperatures))


# The cheapest first.
METHODS: tuple[Method, ...] = (
    summed,
    fitted,
    contrastive,
    contrastive_by_members,
    at_a_mode,
    *map(on_a_population, ROUNDS),
    annealed,
)


def _importance(log_weights: Array, copies: int) -> dict[Side, Array]:
    """Log mean weights over the last axis, summed over any members before it.

    One more weight than `copies` is that of the generating values.
    """
    log_weights = possible(log_weights)
    below = log_mean_exp(log_weights[..., :copies]).sum()
    if log_weights.shape[-1] == copies:
        return {"below": below}
    return {"below": below, "above": log_mean_exp(log_weights).sum()}
