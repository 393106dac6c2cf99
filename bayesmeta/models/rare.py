"""Sums over the outcomes of a model's discrete choices that are too rare to be drawn.

A choice is an entry of a discrete site, the branch of an entry of a mixture or a gate, or the joint
state of the finite sites, which may be rare though no entry of it is. An expectation is split in
two. Ordinary runs give the part in which no choice is rare. In each forced run one choice is set to
a rare outcome, and the run is weighted by that outcome's probability. With one rare outcome this is
the sum over it; with more, they are shared out among the runs.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayesmeta.fields.field import in_order
from bayesmeta.models.branches import draw_branches, log_branch_posteriors, log_branch_priors
from bayesmeta.models.density import log_prob
from bayesmeta.models.graph import Graph, Names, Site
from bayesmeta.models.laws import Law, core, extent, unvalidated
from bayesmeta.models.network.marginals import joint
from bayesmeta.models.network.snapshot import ProgramSnapshot
from bayesmeta.models.outcomes import Outcomes, count_states
from bayesmeta.models.program import Values, run
from bayesmeta.samplers.compiling import compiled

MAX_OUTCOMES = 4096  # of one entry; of a longer list, the first are taken
SEED_OUTCOMES = 2**20  # of a uniform site, past which the first few tell nothing of the rest
LISTED_COUNTS = 16  # of a count with no upper bound
MAX_CELLS = 2**14  # entries × outcomes, for one site
MAX_STATES, MAX_STATE_CELLS = 4096, 2**24  # joint states, and those × the numbers in one run
CUTOFFS = 4.0 ** -np.arange(12)


class States(NamedTuple):
    log_mass: np.ndarray  # [state]
    values: dict[str, np.ndarray]  # [state, ...]


class Forced(NamedTuple):
    values: dict[str, Array]
    weight: Array


def has_choices(site: Site) -> bool:
    """A site inside `scan` has none that can be forced, since its entries depend on each other."""
    is_seed = site.law_name == "DiscreteUniform" and np.ptp(site.extent or 0) > SEED_OUTCOMES
    is_count = site.discrete and not (site.event or is_seed)
    return (is_count or site.has_branches) and site.size > 0 and not (site.flaw or site.is_scanned)


def rare_states(graph: Graph, names: Names, mass: float) -> States | None:
    """The least likely joint states of the first finite sites that depend on no other kind.

    None if there are none, or if the state is one number, which is a choice already.
    """
    space: dict[str, Outcomes] = {}
    for name in graph.ordered(names):
        site = graph.sites[name]
        is_listed = site.size and not (site.flaw or site.is_scanned)
        if is_listed and site.outcomes and graph.scope(name) - {name} <= space.keys():
            wider = space | {name: site.outcomes}
            if count_states(wider) <= min(MAX_STATES, MAX_STATE_CELLS // graph.size):
                space = wider
    if sum(graph.sites[name].size for name in space) < 2:
        return None
    network = ProgramSnapshot(graph.model).read(lambda name, size: name in space, cuts=False)
    tables = {name: network.tables(name) for name in space}
    axes = in_order(axis for site in tables.values() for x in site.flat for axis in x.axes)
    log_mass = joint(axes).ravel()
    rare = np.flatnonzero(_least_likely(jnp.exp(log_mass), mass))
    values = {
        name: np.stack([x.spread(axes)[rare] for x in site.flat], -1).reshape(
            len(rare), *site.shape
        )
        for name, site in tables.items()
    }
    return States(log_mass[rare], values) if len(rare) else None


@dataclass(frozen=True, eq=False)
class RareChoices:
    graph: Graph
    names: tuple[str, ...]  # of sites that have choices
    mass: float  # the most that the rare outcomes of one site have together
    states: States | None  # the rare joint states

    @cached_property
    def are_open(self) -> Callable[[Values], Array]:
        """[run]: whether some choice of each run could have been rare."""

        def is_open(values: Values) -> Array:
            laws = self._laws(values)
            masses = (self._rare_masses(self.graph.sites[n], laws[n]).sum() for n in self.names)
            return (sum(masses, jnp.zeros(())) > 0) | (self.states is not None)

        return compiled(jax.vmap(is_open))

    @cached_property
    def ordinary_weights(self) -> Callable[[Values], Array]:
        """[run]: the chance, given its values, that none of its choices was rare."""
        return compiled(jax.vmap(lambda values: jnp.prod(1 - self._rare_chances(values))))

    @cached_property
    def forced_runs(self) -> Callable[[Array], Forced]:
        """A run for each key."""
        return compiled(jax.vmap(self._force))

    def _laws(self, values: Values) -> dict[str, Law]:
        trace = self.graph.replay(values)
        return {name: core(trace.laws[name]) for name in self.names}

    def _force(self, key: Array) -> Forced:
        model_key, site_key, cell_key, twin_key = jax.random.split(key, 4)
        count = len(self.names) + (self.states is not None)
        picked = jax.random.randint(site_key, (), 0, count)
        is_joint, weights, state = picked == len(self.names), {}, {}
        if self.states is not None:
            cell, weight = _pick(cell_key, jnp.exp(self.states.log_mass))
            state = {n: jnp.asarray(x)[cell.argmax()] for n, x in self.states.values.items()}
            weights[None] = jnp.where(is_joint, weight * count, 0)

        def choose(message: dict) -> Array | None:
            if (name := message["name"]) not in (*self.names, *state):
                return None
            site, law = self.graph.sites[name], core(message["fn"])
            drawn = message["fn"](**message["kwargs"])
            if name in state:
                drawn = jnp.where(is_joint, state[name].astype(site.dtype), drawn)
            if name not in self.names:
                return drawn
            cell, weight = _pick(cell_key, self._rare_masses(site, law))
            is_picked = picked == self.names.index(name)
            weights[name] = jnp.where(is_picked, weight * count, 0)
            cell &= is_picked & (weight > 0)
            return _with_choice(twin_key, site, law, drawn, cell).astype(site.dtype)

        values = run(self.graph.model, key=model_key, choose=choose).values
        chances = self._rare_chances(values)
        # A run with several rare choices could have been forced through any of them.
        share = -jnp.expm1(jnp.log1p(-chances).sum()) / chances.sum()
        return Forced(values, sum(weights.values()) * jnp.where(chances.sum() > 0, share, 1))

    def _rare_chances(self, values: Values) -> Array:
        """[choice]: the chance that it was rare, given the values."""
        chances = []
        for name, law in self._laws(values).items():
            site = self.graph.sites[name]
            if site.has_branches:
                with unvalidated():
                    taken = jax.nn.softmax(log_branch_posteriors(law, values[name]))
            else:
                taken = values[name][..., None] == _outcomes(site, law)
            is_rare = self._rare_masses(site, law) > 0
            chances.append(jnp.where(is_rare, taken, 0.0).sum(axis=-1).ravel())
        if self.states is not None:
            matches = [  # [site, state]
                (states == values[name]).reshape(len(states), -1).all(axis=1)
                for name, states in self.states.values.items()
            ]
            chances.append(jnp.stack(matches).all(axis=0).any().astype(float)[None])
        return jnp.clip(jnp.concatenate(chances), 0, 1)

    def _rare_masses(self, site: Site, law: Law) -> Array:
        """[entry..., outcome]: the probability of each rare outcome, and 0 for the others."""
        if site.has_branches:
            masses = jnp.exp(log_branch_priors(law))
        else:
            masses = jnp.exp(jax.vmap(lambda x: log_prob(law, x), -1, -1)(_outcomes(site, law)))
        masses = jnp.broadcast_to(masses, (*site.entry_shape, masses.shape[-1]))
        return _least_likely(masses, self.mass)


@jax.jit
def _least_likely(masses: Array, most: float) -> Array:
    """The smallest masses, which together are at most `most`, and 0 for the others."""
    cutoffs = most * CUTOFFS
    totals = jax.vmap(lambda cutoff: jnp.where(masses <= cutoff, masses, 0).sum())(cutoffs)
    cutoff = jnp.max(jnp.where(totals <= most, cutoffs, 0))
    return jnp.where(masses <= cutoff, masses, 0)


def _outcomes(site: Site, law: Law) -> Array:
    """[entry..., outcome], from the least upwards."""
    count = LISTED_COUNTS
    if site.finite and site.extent:
        count = min(int(site.extent[1] - site.extent[0]) + 1, MAX_OUTCOMES)
    count = min(count, max(MAX_CELLS // site.size, 2))
    least = jnp.nan_to_num(jnp.asarray(extent(law)[0], dtype=float), neginf=0)
    return jnp.broadcast_to(least, site.shape)[..., None] + jnp.arange(count)


def _pick(key: Array, masses: Array) -> tuple[Array, Array]:
    """A mask of one rare cell, and its probability over its chance of being picked.

    Half of the picks are even, to reach the rarest, and half by mass, to bound the weight.
    """
    flat = masses.ravel()
    chances = jnp.nan_to_num((flat > 0) / (flat > 0).sum() + flat / flat.sum()) / 2
    index = jax.random.choice(key, flat.size, p=chances)
    weight = jnp.where(flat[index] > 0, flat[index] / chances[index], 0)
    return (jnp.arange(flat.size) == index).reshape(masses.shape), weight


def _with_choice(key: Array, site: Site, law: Law, drawn: Array, cell: Array) -> Array:
    """The drawn value, with the choice that the mask `cell` marks, if it marks one."""
    if site.has_branches:
        entries = math.prod(site.entry_shape)
        with unvalidated():
            options = draw_branches(key, law, site.entry_shape).reshape(entries, cell.shape[-1], -1)
    else:
        options = _outcomes(site, law).reshape(site.size, -1, 1)
    cell = cell.reshape(*options.shape[:2], 1)
    chosen = jnp.where(cell, options, 0).sum(axis=1)
    return jnp.where(cell.any(axis=1), chosen, drawn.reshape(chosen.shape)).reshape(site.shape)
