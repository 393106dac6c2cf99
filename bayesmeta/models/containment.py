"""Whether p gives mass to a set to which q gives none, which makes D(p ‖ q) infinite.

That is proved by a witness: a value that is possible under p and impossible under q. A declared
support may be too wide, and a density may underflow, so neither is taken for one.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro.distributions import constraints
from numpyro.distributions.constraints import Constraint

from bayesmeta.core.errors import InputError
from bayesmeta.models.density import is_possible
from bayesmeta.models.graph import Factor, Names, Site
from bayesmeta.models.laws import (
    CATEGORICAL,
    Law,
    components,
    core,
    edges,
    extent,
    is_box,
    is_mixture,
    is_monotone,
    is_stock,
    is_transformed,
    nested,
    steps,
    support,
    unwrapped,
)
from bayesmeta.models.outcomes import count_states, state_at
from bayesmeta.models.program import Values, run
from bayesmeta.models.sampler import ModelSampler

ROUNDINGS = 16  # by which two edges that a transform has moved may differ, and yet be one
STRAY_SHARE = 0.004  # of continuous draws, that rounding may put outside a support
LISTED_STATES = 4096  # of latent sites, in each of which a draw is tried
REACHES = np.outer([1, -1], 4.0 ** np.arange(-1, 12)).ravel()


class Containment(NamedTuple):
    escapes: bool  # proved
    doubt: str | None = None  # why containment is not sure either


class _Probed(NamedTuple):
    """Of the values that were tried at a site, and are possible under p."""

    beyond: Array  # whether one is clearly outside the bounds of q's law
    missing: Array  # whether one is clearly impossible under it
    suspect: Array  # whether one may be
    refused: Array  # [value, ...]: which are impossible under q
    admitted: Array  # and which are possible


def is_singular(name: str, p: Site, q: Site) -> bool:
    """Whether the two laws live on spaces of different shapes or dimensions."""
    if p.shape != q.shape or not (p.sampled and q.sampled):
        return p.shape != q.shape
    if (p.has_atom and q.discrete) or (p.discrete and q.has_atom):
        raise InputError(
            f"site '{name}' is discrete in one model, and has a hurdle in the other, so they have "
            "no common density"
        )
    return p.dimension * math.prod(p.entry_shape) != q.dimension * math.prod(q.entry_shape)


def check_containment(p: ModelSampler, q: ModelSampler, names: Names) -> Containment:
    """Try values around the edges of each site's supports, however unlikely a draw there is."""

    def probe(key: Array, values: Values) -> dict[str, _Probed]:
        own = p.graph.replay(values)
        other = run(q.graph.model, key=key, values={name: values[name] for name in names})
        return {
            name: _probe(key, own.laws[name], other.laws[name], values[name], p.graph.sites[name])
            for name in names
        }

    found, doubt = p.explore(probe), None
    for name in p.graph.ordered(names):
        probed, site = found[name], q.graph.sites[name]
        # The parents under q must be known, and must not have been drawn from the site under p.
        fixed = frozenset(n for n in names if name not in p.graph.ancestors([n]))
        if probed.beyond.any() and q.graph.sources(site.extent_parents) <= fixed:
            return Containment(True)
        if probed.missing.any() and q.graph.scope(name) - {name} <= fixed:
            return Containment(True)
        suspect = probed.suspect.any()
        if site.discrete and q.graph.scope(name) - names and not probed.beyond.any():
            suspect = np.any(probed.refused.any(axis=0) & ~probed.admitted.any(axis=0))
        if suspect:
            doubt = doubt or f"site '{name}' may take values under p that q never gives"
    if doubt and draws_escape(p, q, names):
        return Containment(True)
    return Containment(False, doubt)


def draws_escape(p: ModelSampler, q: ModelSampler, names: Names) -> bool:
    """Whether p draws values that are impossible under q, in every state of q's latent sites."""

    def is_impossible(factor: Factor, values: Values) -> Array:
        space = q.outcomes(factor.latent)
        if len(space) < len(factor.latent) or count_states(space) > q.copies(LISTED_STATES):
            return jnp.array(False)

        def is_allowed(index: Array) -> Array:
            state = {n: x.astype(q.graph.sites[n].dtype) for n, x in state_at(space, index).items()}
            trace = run(q.graph.model, values={name: values[name] for name in names} | state)
            sites = factor.latent + factor.observed
            return jnp.array(
                [is_possible(trace.laws[n], trace.values[n]).all() for n in sites]
            ).all()

        return ~jax.vmap(is_allowed)(jnp.arange(count_states(space))).any()

    factors = q.graph.factors(names)
    found = p.survey(lambda key, values: {"all": [is_impossible(f, values) for f in factors]})
    strays = np.any(found["all"], axis=0)
    is_discrete = all(p.graph.sites[name].discrete for name in names)
    return bool(strays.mean() > (0 if is_discrete else STRAY_SHARE))


def _probe(key: Array, p: Law, q: Law, value: Array, site: Site) -> _Probed:
    p, q, value = core(p), core(q), value.astype(float)
    if site.discrete:
        points = _integer_points(p, q, value)
        is_clear = jnp.ones(points.shape, dtype=bool)
    else:
        points, is_clear = _points_between_edges(p, q, value)
        if p.event_dim or q.event_dim:
            rays = value + jnp.tensordot(REACHES, _direction(key, p, value), axes=0)
            points = jnp.concatenate([points, rays])
            # Rounding moves a distant point off a simplex, or off any other set that is not a box.
            trusted = is_box(support(q)) or _region(p) is not _region(q)
            # The inverse of a transform whose image is not known may overflow there, too.
            are_clear = trusted & ((abs(REACHES) <= 4) | (_region(q) is not None))
            are_clear = np.broadcast_to(are_clear.reshape(-1, *(1,) * value.ndim), rays.shape)
            is_clear = jnp.concatenate([is_clear, are_clear])

    event_dim = max(p.event_dim, q.event_dim)

    def over_events(mask: Array, own_dim: int = 0) -> Array:
        return mask.all(axis=tuple(range(own_dim - event_dim, 0)))

    under_p, under_q = (
        over_events(jax.vmap(lambda x, law=law: is_possible(law, x))(points), law.event_dim)
        for law in (p, q)
    )
    under_p &= over_events(jnp.isfinite(points))
    refused = under_p & ~under_q
    suspect = refused.any() | (not site.discrete and not _edges_decide(p, q))
    # The support that a user's own class declares may be wider than its draws.
    missing = refused & over_events(is_clear) & all(map(is_stock, nested(p)))
    low, high = extent(q)
    if isinstance(support(q), constraints.multinomial):
        totals = points.sum(axis=-1)
        within = over_events((totals >= low) & (totals <= high), 1)
    else:
        within = over_events((points >= low) & (points <= high))
    if site.has_atom and not any(hasattr(part, "gate") for part in nested(q)):
        at_atom = is_possible(p, jnp.zeros_like(value)).any()
        return _Probed(at_atom, at_atom, suspect, refused, under_p & under_q)
    return _Probed((missing & ~within).any(), missing.any(), suspect, refused, under_p & under_q)


def _stacked_edges(p: Law, q: Law, value: Array) -> Array:
    """[edge, ...]"""
    found = (jnp.asarray(edge, dtype=float) for edge in (*edges(p), *edges(q)))
    return jnp.stack([jnp.broadcast_to(edge, value.shape) for edge in found])


def _integer_points(p: Law, q: Law, value: Array) -> Array:
    """[point, ...]: each edge and its neighbours, and every class of a table."""
    if isinstance(support(p), constraints.multinomial):
        corners = np.eye(value.shape[-1]).reshape(value.shape[-1], *(1,) * (value.ndim - 1), -1)
        return value.sum(axis=-1, keepdims=True) * corners
    if isinstance(support(q), constraints.multinomial):
        return jnp.stack([value, value.at[..., 0].add(1), value.at[..., 0].add(-1)])
    tables = (part for part in (*nested(p), *nested(q)) if isinstance(part, CATEGORICAL))
    sizes = [jnp.asarray(table.probs).shape[-1] for table in tables]
    classes = np.arange(max(sizes, default=2)).reshape(-1, *(1,) * value.ndim)
    found = _stacked_edges(p, q, value)
    return jnp.concatenate([found - 1, found, found + 1, classes + jnp.zeros_like(value)])


def _points_between_edges(p: Law, q: Law, value: Array) -> tuple[Array, Array]:
    """[point, ...]: one in each gap between edges, and whether the gap is more than rounding."""
    found = _stacked_edges(p, q, value)
    found = jnp.where(jnp.isfinite(found), found, jnp.nan)
    size = jnp.nan_to_num(jnp.nanmax(abs(found), axis=0))
    outer = jnp.stack([-3 * size - 1, 3 * size + 1])
    found = jnp.sort(jnp.concatenate([outer, found]), axis=0)
    low, high = found[:-1], found[1:]
    are_moved = any(is_transformed(part) for law in (p, q) for part in nested(law))
    slack = ROUNDINGS * jnp.finfo(float).eps * size if are_moved else 0
    middle = low / 2 + high / 2
    # No float lies between two neighbours, so each of them stands for the gap in turn.
    is_tight = (low < high) & ((middle <= low) | (middle >= high))
    points = [
        jnp.where(is_tight, end, jnp.where(low < high, middle, jnp.nan)) for end in (low, high)
    ]
    return jnp.concatenate(points), jnp.concatenate([~is_tight & (high - low > slack)] * 2)


def _direction(key: Array, law: Law, value: Array) -> Array:
    """A random direction, along which a law on a box may leave the support of another."""
    return jax.random.normal(key, value.shape) * (1 + abs(value)) * is_box(support(law))


def _edges_decide(p: Law, q: Law) -> bool:
    """Whether q's support holds p's if none of the values that were tried says otherwise."""
    ours, theirs = _region(p), _region(q)
    if theirs is None or theirs is not constraints.real:
        return theirs is not None and type(unwrapped(support(p))) is type(theirs)
    unbounded = all(isinstance(edge, float) and math.isinf(edge) for edge in extent(q))
    if unbounded and not any(map(is_transformed, nested(q))) and not is_mixture(q):
        return True
    if q.event_dim and is_mixture(q):  # a union of boxes has corners that no edge shows
        return all(_edges_decide(p, core(part)) for part in components(q))
    return ours is constraints.real or not p.event_dim or is_box(support(p)) or _is_whole(q)


def _is_whole(law: Law) -> bool:
    return all(unwrapped(part.support) is constraints.real for part in nested(law))


def _region(law: Law) -> Constraint | None:
    """The set that the law fills: `real` for any that its edges mark out, and None if unknown."""
    law = core(law)
    if not is_transformed(law):
        if is_mixture(law) and any(_region(part) is None for part in components(law)):
            return None
        return constraints.real if is_box(support(law)) else unwrapped(support(law))
    region = _region(law.base_dist)
    if region is constraints.real and all(map(is_monotone, steps(law.transforms))):
        return region
    # A transform fills its codomain if it is given the whole of its domain.
    filled = unwrapped(support(law.base_dist)) if region else None
    if any(map(is_transformed, nested(law.base_dist))) or is_mixture(core(law.base_dist)):
        filled = filled if _is_whole(law.base_dist) else None
    for step in steps(law.transforms):
        if type(filled) is not type(unwrapped(step.domain)):
            return None
        filled = unwrapped(step.codomain)
    return constraints.real if filled and is_box(filled) else filled
