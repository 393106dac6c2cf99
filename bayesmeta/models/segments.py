"""A model whose scans are run in segments, so that some of their steps are sites of their own."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.contrib.control_flow import scan
from numpyro.ops.pytree import PytreeTrace
from numpyro.primitives import Messenger

from bayesmeta.core.arrays import Integers
from bayesmeta.models.graph import Graph, read_graph
from bayesmeta.models.rewriting import hide, outside

MAX_SEGMENTS = 24  # of one scan; each is compiled on its own

Parts = dict[str, Integers]  # by name: flat places in one site
Step = Callable[[Any, Any], tuple[Any, Any]]  # from a carry and an input, to a carry and an output


class Segment(NamedTuple):
    name: str
    places: Integers  # flat ones in the site that it is a segment of


def in_segments(graph: Graph, parts: Mapping[str, Parts]) -> tuple[Graph, dict[str, list[Segment]]]:
    """The graph of a model with the same law, and the segments of each site that is cut."""
    labels: dict[int, list[Integers]] = defaultdict(list)  # by scan: [step, number] for each site
    for name, own in parts.items():
        if (site := graph.sites[name]).scan is not None:
            found = np.zeros(site.size, dtype=int)
            for label, places in enumerate(own.values(), 1):
                found[places] = label
            labels[site.scan].append(found.reshape(site.shape[0], -1))
    cuts = {index: own for index, each in labels.items() if (own := _cuts(each))}
    segments: dict[str, list[Segment]] = {}
    names: dict[tuple[str, int], str] = {}  # by site and first step
    for name, site in graph.sites.items():
        if site.scan not in cuts:
            continue
        every, segments[name] = np.arange(site.size).reshape(site.shape), []
        for first, end in itertools.pairwise(cuts[site.scan]):
            places = every[first:end] if end > first + 1 else every[first]
            same = (n for n, own in parts.get(name, {}).items() if np.array_equal(own, places))
            steps = f"steps {first} to {end - 1}" if end > first + 1 else f"step {first}"
            names[name, first] = next(same, f"{name}, {steps}")
            segments[name].append(Segment(names[name, first], places))

    def model() -> None:
        with _Cutting(cuts, names):
            graph.model()

    return (read_graph(model) if cuts else graph), segments


def _cuts(labels: list[Integers]) -> list[int] | None:
    """The steps at which segments begin, and the length. None if there is one, or too many.

    A step that is named only in part stands alone if it can, so that it can be divided further.
    """
    changes = np.diff(np.hstack(labels), axis=0).any(axis=1)
    is_mixed = np.any([np.ptp(own, axis=1) > 0 for own in labels], axis=0)
    for is_cut in (changes | is_mixed[1:] | is_mixed[:-1], changes):
        if 0 < is_cut.sum() < MAX_SEGMENTS:
            return [0, *(np.flatnonzero(is_cut) + 1).tolist(), len(is_mixed)]
    return None


class _Cutting(Messenger):
    def __init__(self, cuts: Mapping[int, list[int]], names: Mapping[tuple[str, int], str]) -> None:
        super().__init__()
        self._cuts, self._names, self._flows = cuts, names, itertools.count()

    def process_message(self, msg: dict) -> None:
        if msg["type"] != "control_flow" or (index := next(self._flows)) not in self._cuts:
            return
        step, carry, series, _, is_reversed = msg["args"]
        carry, series = jax.tree.map(jnp.asarray, (carry, series))
        way, outputs = -1 if is_reversed else 1, []
        with outside(self):
            for first, end in list(itertools.pairwise(self._cuts[index]))[::way]:
                renamed = _renamed(step, self._names, first)
                own = jax.tree.map(lambda x, steps=slice(first, end): x[steps], series)
                if end > first + 1:
                    carry, output = scan(renamed, carry, own, end - first, is_reversed)
                else:
                    carry, output = renamed(carry, jax.tree.map(lambda x: x[0], own))
                    output = jax.tree.map(lambda x: jnp.asarray(x)[None], output)
                outputs.append(output)
        joined = jax.tree.map(lambda *xs: jnp.concatenate(xs), *outputs[::way])
        hide(msg, ((None, None, carry), (PytreeTrace({}), joined)))


def _renamed(step: Step, names: Mapping[tuple[str, int], str], first: int) -> Step:
    """The step, with the names that its sites have in the segment that begins at `first`."""

    class Renaming(Messenger):
        def process_message(self, msg: dict) -> None:
            if msg["type"] in ("sample", "deterministic"):
                msg["name"] = names[msg["name"], first]

    def renamed(carry: object, x: object) -> tuple[Any, Any]:
        with Renaming():
            return step(carry, x)

    return renamed
