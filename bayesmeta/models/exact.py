"""Exact mutual information and divergence between entries of a network's sites.

There are two ways. Entries with few joint states are listed, and all other nodes summed out.
Otherwise each marginal is a product of integrals, whose mean logarithms are taken one by one.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayesmeta.arithmetic.floats import EPSILON
from bayesmeta.core.arrays import Floats, Integers
from bayesmeta.core.errors import TooLarge
from bayesmeta.core.figure import Figure, clipped, is_sharp, within
from bayesmeta.core.limits import Limit
from bayesmeta.fields.backends.floats import FloatBackend
from bayesmeta.fields.field import Axes, Axis, Field, in_order, shape_over, size_of
from bayesmeta.fields.groups import Labelled
from bayesmeta.models.graph import Names
from bayesmeta.models.labels import Column, Columns, label_entries
from bayesmeta.models.network.integrals import Integral, integrals, surprises
from bayesmeta.models.network.marginals import compute, joint
from bayesmeta.models.network.nodes import Kernel, Node, Tabled, classes, classes_of, lineage
from bayesmeta.models.network.reader import Network
from bayesmeta.models.network.tabulator import TOO_LARGE
from bayesmeta.models.selection import Selection

ROUNDING = 1e-12  # relative to the logarithms that are summed
NODE_ROUNDING = 4 * EPSILON  # and more for each node that is summed out
FEW_STATES = 4096
LISTED_CELLS = Limit(10**8, "cells")  # states × entries
UNTOLD = "site '{}' has values so close that they may differ only by rounding"

Entries = list[Tabled]
Selections = Mapping[str, Selection]


def exact_information(
    network: Network, selections: Selections, x: Names, y: Names, given: Names
) -> Figure:
    """E log [p(x, y, g) p(g) / (p(x, g) p(y, g))]."""
    labels = {name: label_entries([network], [own]) for name, own in selections.items()}

    def merged(names: Names) -> Entries:
        return [entry for name in sorted(names) for (entry,) in labels[name].merged]

    def split(names: Names) -> Entries:
        return [entry for name in sorted(names) for (entry,) in labels[name].split]

    least = _information(merged(x), merged(y), merged(given))
    if not (untold := _untold(labels)):
        return least
    if given.isdisjoint(untold):
        return _between(least, _information(split(x), split(y), split(given)), untold[0])
    # I(x; y | g) is I(x; y, g) − I(x; g), and each of those grows as values are told apart.
    both, alone = (
        [_information(side(x), side(names), []) for side in (merged, split)]
        for names in (y | given, given)
    )
    figure = Figure(least.value, max(both[0].low - alone[1].high, 0), both[1].high - alone[0].low)
    return figure if is_sharp(figure, 1e-9) else replace(figure, reason=UNTOLD.format(untold[0]))


def exact_divergence(networks: Sequence[Network], ours: Selections, theirs: Selections) -> Figure:
    """E_p log (p / q), over the same names in the networks of p and of q."""
    if any(ours[name].places.shape != theirs[name].places.shape for name in ours):
        return within(math.inf)
    if networks[0] is networks[1]:
        return within(0)
    labels = {name: label_entries(networks, [ours[name], theirs[name]]) for name in ours}
    least = _divergence([column for own in labels.values() for column in own.merged])
    if not (untold := _untold(labels)):
        return least
    most = _divergence([column for own in labels.values() for column in own.split])
    return _between(least, most, untold[0])


def _untold(labels: Mapping[str, Columns]) -> list[str]:
    return [name for name, columns in labels.items() if columns.is_untold]


def _between(least: Figure, most: Figure, site: str) -> Figure:
    if most.low <= least.high:
        return replace(least, high=max(least.high, most.high))
    return replace(least, high=most.high, reason=UNTOLD.format(site))


def _information(x: Entries, y: Entries, given: Entries) -> Figure:
    def listed() -> Figure:
        log_mass, axes = _states(x + y + given)
        a, b, g = (_by_state(side, axes, log_mass) for side in (x, y, given))
        log_mass = log_mass[log_mass > -np.inf]

        def log_marginal(*sides: Integers) -> Floats:
            groups = Labelled(classes(sides, log_mass.shape)[0])
            return groups.spread(FloatBackend().total(log_mass, groups))

        above = log_marginal(a, b, g) + log_marginal(g)
        below = log_marginal(a, g) + log_marginal(b, g)
        return _figure(_mean(log_mass, -below), _mean(log_mass, -above), axes)

    def factored() -> Figure:
        made: dict[tuple[Axes, bytes], Node] = {}
        a, b, g = (_as_nodes(side, made) for side in (x, y, given))
        above, below = (
            Counter(integral for nodes in sides for integral in integrals(nodes))
            for sides in ((a | b | g, g), (a | g, b | g))
        )
        first, second = surprises((below - above).elements()), surprises((above - below).elements())
        return _difference(first, second, a | b | g)

    return _by_either(listed, factored, x + y + given)


def _divergence(columns: list[Column]) -> Figure:
    ours, theirs = ([column[side] for column in columns] for side in (0, 1))

    def listed() -> Figure:
        (log_p, p_axes), (log_q, q_axes) = _states(ours), _states(theirs)
        p_states, q_states = log_p > -np.inf, log_q > -np.inf
        log_p, log_q = log_p[p_states], log_q[q_states]
        both = (
            np.append(p.spread(p_axes)[p_states], q.spread(q_axes)[q_states]) for p, q in columns
        )
        labels, first = classes(both, [len(log_p) + len(log_q)])

        def log_marginal(log_mass: Floats, own: Integers) -> Floats:
            groups, sums = Labelled(own), np.full(len(first), -np.inf)
            sums[groups.labels] = FloatBackend().total(log_mass, groups)
            return sums[labels[: len(log_p)]]

        above = log_marginal(log_p, labels[: len(log_p)])
        below = log_marginal(log_q, labels[len(log_p) :])
        if np.isneginf(below).any():
            return within(math.inf)
        return _figure(_mean(log_p, -below), _mean(log_p, -above), (*p_axes, *q_axes))

    def factored() -> Figure:
        own, (matched, absent) = _as_nodes(ours, {}), _matched(columns)
        crossed = surprises([*integrals(matched, at_own_states=False), *absent], matched)
        return _difference(crossed, surprises(integrals(own)), [*own, *matched])

    return _by_either(listed, factored, ours, theirs)


def _by_either(
    listed: Callable[[], Figure], factored: Callable[[], Figure], *sides: Entries
) -> Figure:
    is_few = all(size_of(_axes(entries)) <= FEW_STATES for entries in sides)
    first, second = (listed, factored) if is_few else (factored, listed)
    try:
        return first()
    except TooLarge as refusal:
        try:
            return second()
        except TooLarge:
            raise refusal from None


def _axes(entries: Iterable[Tabled]) -> Axes:
    return in_order(axis for entry in entries for axis in entry.axes)


def _states(entries: Entries) -> tuple[Floats, Axes]:
    """[state]: the log probability of each joint state of the nodes that the entries read."""
    axes = _axes(entries)
    LISTED_CELLS.require(size_of(axes) * len(entries), f"{TOO_LARGE} its states take")
    return joint(axes).ravel(), axes


def _by_state(entries: Entries, axes: Axes, log_mass: Floats) -> Integers:
    """[possible state]: equal where the entries are."""
    return classes_of(entries, _axes(entries))[0].spread(axes)[log_mass > -np.inf]


def _as_nodes(entries: Entries, made: dict[tuple[Axes, bytes], Node]) -> set[Axis]:
    """Nodes that tell just what the entries do. `made` holds the functions that were added."""
    by_axes, nodes = defaultdict(list), set()
    for entry in entries:
        entry = entry.trimmed() if len(entry.axes) > 1 else entry
        by_axes[entry.axes].append(entry)
    known: dict[Hashable, tuple[Tabled, Integers]] = {}  # the members of a plate share their arrays
    for axes, group in by_axes.items():
        if (key := tuple(id(entry.values) for entry in group)) not in known:
            known[key] = classes_of(group, axes)
        labels, size = known[key][0].values, len(known[key][1])
        if size == size_of(axes):
            nodes.update(axes)
        elif size > 1:
            nodes.add(made.setdefault((axes, labels.tobytes()), Node(size, Tabled(axes, labels))))
    return nodes


def _matched(columns: list[Column]) -> tuple[dict[Axis, Kernel], list[Integral]]:
    """Nodes of q that tell what its entries do, each as a function of the nodes of p; and weights
    that are 0 where p has a value that q lacks."""
    by_axes = defaultdict(list)
    for column in columns:
        p, q = map(Tabled.trimmed, column)
        by_axes[p.axes, q.axes].append((p, q))
    matched, absent = {}, []
    for (p_axes, q_axes), group in by_axes.items():
        count, states = size_of(q_axes), size_of(q_axes) + size_of(p_axes)
        labels, _ = classes((np.append(q.values, p.values) for p, q in group), [states])
        theirs, size = labels[:count], labels[:count].max() + 1  # q's classes come first
        ours = labels[count:].reshape(shape_over(p_axes))
        if (ours >= size).any():
            absent.append(Integral((Kernel(Tabled(p_axes, np.where(ours < size, 0.0, -np.inf))),)))
        if size == 1:
            continue
        node = q_axes[0]
        if size < count or len(q_axes) > 1 or node in matched:
            node = Node(int(size), Tabled(q_axes, theirs.reshape(shape_over(q_axes))))
        matched[node] = Kernel(Tabled(p_axes, np.where(ours < size, ours, 0)), node)
    return matched, absent


def _mean(log_mass: Floats, values: Floats) -> float:
    mass = np.exp(log_mass)
    return float(np.sum(mass * values) / np.sum(mass))


def _difference(first: list[Field], second: list[Field], nodes: Iterable[Axis]) -> Figure:
    found = compute(*first, *second)
    return _figure(math.fsum(found[: len(first)]), math.fsum(found[len(first) :]), nodes)


def _figure(first: float, second: float, nodes: Iterable[Axis]) -> Figure:
    """The difference of two mean surprises, which cannot be negative."""
    if first == math.inf:
        return within(math.inf)
    value, scale = first - second, 1 + first + second
    error = (ROUNDING + NODE_ROUNDING * len(lineage(nodes))) * scale
    return clipped(within(value if value > EPSILON * scale else 0, error), 0, math.inf)
