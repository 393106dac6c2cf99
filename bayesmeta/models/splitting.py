"""A model in which the entries that a sampled question names are sites of their own.

The entries of a plate are independent given its parents, so it is drawn in parts, each with its
density. A scan is run in segments, and a vector of a known law is drawn in blocks. Any other entry
becomes a deterministic site, which is valid but gets looser bounds.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.typing import ArrayLike
from numpyro.primitives import Messenger

from bayesmeta.core.arrays import Integers
from bayesmeta.models.affine import with_densities
from bayesmeta.models.events import count_blocks, draw_in_blocks, is_divisible
from bayesmeta.models.graph import Graph, Names, Site, read_graph
from bayesmeta.models.laws import ENTRY_PARAMETERS, Law, core
from bayesmeta.models.network.nodes import classes
from bayesmeta.models.rewriting import outside
from bayesmeta.models.segments import Parts, Segment, in_segments
from bayesmeta.models.selection import Selection

MAX_BLOCKS = 32  # sites that the vectors of one site are divided into


class Rewritten(NamedTuple):
    """A model with the same law, in which each name of a question stands for whole sites."""

    graph: Graph
    # By name and site: where the site's numbers are among those that the name takes.
    standing: dict[str, dict[str, Integers]]
    is_plain: bool  # whether plates alone were divided

    def sites(self, names: Names) -> Names:
        return frozenset(site for name in names for site in self.standing[name])

    def matches(self, other: "Rewritten") -> bool:
        """Whether each name stands for the same sites in both, with the same meaning."""
        return all(
            own.keys() == other.standing[name].keys()
            and all(np.array_equal(x, other.standing[name][site]) for site, x in own.items())
            for name, own in self.standing.items()
        )


def with_entries(
    graph: Graph, selections: Mapping[str, Selection], *, plain: bool = False
) -> Rewritten:
    """As many of the named entries as can be have densities or, if `plain`, those of plates."""
    first, sites = graph, frozenset(own.site for own in selections.values())
    parts: dict[str, Parts] = {}
    makeup: dict[str, Names] = {}  # the parts of each name
    for site in graph.ordered(sites):
        own = {name: found.places for name, found in selections.items() if found.site == site}
        parts[site], found = _disjoint(own, graph.sites[site])
        makeup |= found
    segments: dict[str, list[Segment]] = {}
    if not plain:
        graph, segments = in_segments(with_densities(graph, sites), parts)
    is_plain, holders = graph is first, _holders(first, parts, segments)
    graph, divided, has_blocks = _divided(
        graph, {n: own.parts for n, own in holders.items()}, plain
    )
    # By part and site: the flat places, in the user's site, of that site's numbers.
    pieces: dict[str, Parts] = defaultdict(dict)
    for site, holder in holders.items():
        for piece, found in divided[site].items():
            pieces[holder.owners[piece]] |= {n: holder.places[own] for n, own in found.items()}
    standing = {
        name: {
            site: _positions(taken, selections[name].places)
            for part in own
            for site, taken in pieces[part].items()
        }
        for name, own in makeup.items()
    }
    if not is_plain:  # a single step of a scan may be affine in its noise
        graph = with_densities(graph, frozenset().union(*standing.values()))
    return Rewritten(graph, standing, is_plain and not has_blocks)


class _Holder(NamedTuple):
    """A site of the user's, or a segment of one, that holds named entries."""

    places: Integers  # of its numbers, in the user's site
    parts: Parts  # in itself
    owners: dict[str, str]  # the part of the user's site that each of those belongs to


def _holders(
    graph: Graph, parts: Mapping[str, Parts], segments: Mapping[str, list[Segment]]
) -> dict[str, _Holder]:
    holders = {}
    for site, own in parts.items():
        if site not in segments:
            holders[site] = _Holder(np.arange(graph.sites[site].size), own, {n: n for n in own})
        for name, steps in segments.get(site, ()):
            holder = holders[name] = _Holder(steps.ravel(), {}, {})
            for part, taken in own.items():
                if not (local := _within(taken, steps)).size:
                    continue
                piece = part if local.size == taken.size else f"{part} in {name}"
                piece = name if local.size == steps.size else piece
                holder.parts[piece], holder.owners[piece] = local, part
    return holders


def _within(places: Integers, steps: Integers) -> Integers:
    """Those of the places that are in a segment, counted from its start."""
    local = places - steps.min()
    is_inside = (local >= 0) & (local < steps.size)
    if is_inside.sum() == steps.size:
        return steps - steps.min()
    return local if is_inside.all() else local[is_inside]


def _positions(places: Integers, among: Integers) -> Integers:
    order = np.argsort(among, axis=None)
    return order[np.searchsorted(among.ravel(), places, sorter=order)]


def _divided(
    graph: Graph, parts: Mapping[str, Parts], plain: bool
) -> tuple[Graph, dict[str, dict[str, Parts]], bool]:
    """The new graph; by site and part, the sites that stand for it; and whether any is a block."""
    found = {site: {part: {part: own[part]} for part in own} for site, own in parts.items()}
    parts = {site: own for site, own in parts.items() if own.keys() - {site}}
    blocks: dict[str, dict[str, Parts]] = {}

    def model() -> None:
        handler = _Splitting(graph, parts, plain)
        with handler:
            graph.model()
        for site, value in handler.whole.items():
            for name, places in parts[site].items():
                numpyro.deterministic(name, jnp.ravel(value)[places])
        blocks.update(handler.blocks)

    return read_graph(model) if parts else graph, found | blocks, bool(blocks)


def overlap(places: list[Integers]) -> bool:
    every = np.concatenate([[], *(own.ravel() for own in places)])
    return len(np.unique(every)) < len(every)


def _disjoint(named: Parts, site: Site) -> tuple[Parts, dict[str, Names]]:
    """Parts that share no entry, and those that make up each name."""
    if not overlap(list(named.values())):
        return named, {name: frozenset([name]) for name in named}
    holds = {name: np.isin(np.arange(site.size), places) for name, places in named.items()}
    labels, first = classes(holds.values(), [site.size])
    parts, standing = {}, defaultdict(frozenset)
    for label, place in enumerate(first):
        if holders := [name for name in named if holds[name][place]]:
            others = [name for name in named if name not in holders]
            part = " without ".join([" within ".join(holders), *others])
            if part in named:  # one name with repeats, which must not be taken for the site
                part += " (each entry once)"
            places = np.flatnonzero(labels == label)
            is_whole = len(places) % math.prod(site.event) == 0
            parts[part] = places.reshape(-1, *site.event) if is_whole else places
            for name in holders:
                standing[name] |= {part}
    return parts, dict(standing)


class _Splitting(Messenger):
    """Draws sites in parts. `whole` holds the values of those that it could not draw so, and
    `blocks`, by site and part, the sites that stand for pieces of vectors."""

    def __init__(self, graph: Graph, parts: Mapping[str, Parts], plain: bool) -> None:
        super().__init__()
        self._graph, self._parts, self._plain = graph, parts, plain
        self._split: set[str] = set()
        self.whole: dict[str, Array] = {}
        self.blocks: dict[str, dict[str, Parts]] = {}

    def process_message(self, msg: dict) -> None:
        if msg["type"] != "sample" or (name := msg["name"]) not in self._parts:
            return
        site, law = self._graph.sites[name], core(msg["fn"])
        if not site.sampled or site.is_scanned or site.flaw:
            return
        entries, groups = _whole_entries(site, self._parts[name]), None
        with outside(self):
            if entries is not None and (not law.batch_shape or type(law) in ENTRY_PARAMETERS):
                groups = self._by_entries(name, law, entries)
            elif is_divisible(law) and not self._plain:
                groups = self._by_blocks(name, law)
        if groups is None:
            return
        order = np.argsort(np.concatenate([own.ravel() for own, _ in groups]))
        rows = [jnp.reshape(jnp.asarray(x), (-1, *site.event)) for _, x in groups]
        msg["value"] = jnp.concatenate(rows)[order].reshape(site.shape)
        self._split.add(name)

    def _by_entries(self, name: str, law: Law, entries: Parts) -> list[tuple[Integers, ArrayLike]]:
        """Groups of entries, and their values."""
        site = self._graph.sites[name]
        rest = np.ones(math.prod(site.entry_shape), dtype=bool)
        for own in entries.values():
            rest[own] = False
        if rest.any():
            entries[f"the rest of {name}"] = np.flatnonzero(rest)
        return [(own, numpyro.sample(n, _sliced(law, site, own))) for n, own in entries.items()]

    def _by_blocks(self, name: str, law: Law) -> list[tuple[Integers, ArrayLike]] | None:
        """The same, where a group holds the entries whose coordinates are named alike."""
        site, parts = self._graph.sites[name], self._parts[name]
        names, labels = [*parts, f"the rest of {name}"], np.full(site.size, len(parts))
        for label, places in enumerate(parts.values()):
            labels[places] = label
        patterns, kinds = np.unique(labels.reshape(-1, *site.event), axis=0, return_inverse=True)
        if count_blocks(law, patterns, len(parts)) > MAX_BLOCKS:
            return None
        found = self.blocks[name] = {part: {} for part in parts}
        serial = itertools.count(1)

        def group(entries: Integers, pattern: Integers) -> Array:
            def pick(parameter: Array, axes: int) -> Array:
                return _of_entries(parameter, axes, site, entries)

            def draw(coordinates: Integers, law: Law | Array) -> Array:
                part = names[pattern[np.ravel(coordinates)[0]]]
                places = np.add.outer(entries * site.event[0], coordinates)
                is_all = part in parts and np.array_equal(places, parts[part])
                own = part if is_all else f"{part}, block {next(serial)}"
                found.get(part, {})[own] = places
                if isinstance(law, dist.Distribution):
                    return jnp.asarray(numpyro.sample(own, law))
                return jnp.asarray(numpyro.deterministic(own, law))

            named = [np.flatnonzero(pattern == k) for k in np.unique(pattern) if k < len(parts)]
            return draw_in_blocks(law, pick, named, draw)

        members = [np.flatnonzero(kinds.ravel() == kind) for kind in range(len(patterns))]
        members = [own if len(own) > 1 else own[0] for own in members]
        return [(own, group(own, pattern)) for own, pattern in zip(members, patterns, strict=True)]

    def postprocess_message(self, msg: dict) -> None:
        if (
            msg["type"] in ("sample", "deterministic")
            and msg["name"] in self._parts.keys() - self._split
        ):
            self.whole[msg["name"]] = msg["value"]


def _whole_entries(site: Site, parts: Parts) -> Parts | None:
    """The parts by entries, not numbers. None if one takes a piece of an event."""
    size, entries = math.prod(site.event), {}
    for name, places in parts.items():
        outer = places.ndim - len(site.event)
        if outer < 0 or places.shape[outer:] != site.event:
            return None
        rows = places.reshape(-1, size)
        if not np.array_equal(rows, rows[:, :1] // size * size + np.arange(size)):
            return None
        entries[name] = (rows[:, 0] // size).reshape(places.shape[:outer])
    return entries


def _sliced(law: Law, site: Site, entries: Integers) -> Law:
    if not law.batch_shape:
        return law.expand(entries.shape)
    parameters = {}
    for name, axes in ENTRY_PARAMETERS[type(law)].items():
        value = jnp.asarray(getattr(law, name))
        own = value.shape[value.ndim - axes :]
        if value.size == math.prod(own):  # kept as it is, so that a known bound stays known
            parameters[name] = getattr(law, name).reshape(own) if value.ndim else getattr(law, name)
        else:
            parameters[name] = _of_entries(value, axes, site, entries)
    return type(law)(**parameters).expand(entries.shape)


def _of_entries(parameter: Array, axes: int, site: Site, entries: Integers) -> Array:
    """A parameter that has so many axes for one entry, at some entries of its site."""
    own = jnp.shape(parameter)[jnp.ndim(parameter) - axes :]
    return jnp.broadcast_to(parameter, (*site.entry_shape, *own)).reshape(-1, *own)[entries]
