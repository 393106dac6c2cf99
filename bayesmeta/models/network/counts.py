"""Exchangeable members of a plate, replaced by how many of them have each outcome.

The mean of a function under a law is a sum over outcomes. If n members enter both the law and the
function through equal tables, only their counts matter, and n flips have n + 1 outcomes, not 2ⁿ.
Members are known by those tables alone, so a loop serves as well as a plate.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from bayesmeta.arithmetic.cost import multisets, power
from bayesmeta.arithmetic.counting import compositions
from bayesmeta.arithmetic.floats import FLOATS
from bayesmeta.core.arrays import Floats, Integers
from bayesmeta.core.limits import EXACT_CELLS
from bayesmeta.fields.field import Axes, Axis, in_order, require_cells, shape_over, size_of
from bayesmeta.models.network.marginals import compute, sum_out
from bayesmeta.models.network.nodes import Kernel, Tabled, classes, linked
from bayesmeta.models.network.tabulator import TOO_LARGE

# A node, and whether the function sums over it. That sum is apart from the law's sum over the node.
Role = tuple[Axis, bool]


class _Part(NamedTuple):
    kernel: Kernel
    in_law: bool  # or else in the function
    roles: tuple[Role, ...]


class _Member(NamedTuple):
    parts: list[_Part]
    own: list[Role]  # which no other member has


def by_counts(
    law: Sequence[Kernel], function: Sequence[Kernel], latent: Collection[Axis]
) -> tuple[list[Kernel], list[Kernel]]:
    """Another law and function, with the same mean and fewer axes.

    The function is the product of its kernels, summed over the latent nodes.
    """

    def part(kernel: Kernel, in_law: bool) -> _Part:
        return _Part(kernel, in_law, tuple((a, not in_law and a in latent) for a in kernel.axes))

    parts = [part(kernel, True) for kernel in law] + [part(kernel, False) for kernel in function]
    while groups := _exchangeable(parts):  # again, for a plate of plates
        replaced = {id(own) for group in groups for member in group for own in member.parts}
        parts = [own for own in parts if id(own) not in replaced]
        for group in groups:
            parts += map(part, _counted(group[0], len(group)), (True, False))
    # Members that the law tells apart, as it does if a later site reads their total.
    for group in _exchangeable([own for own in parts if not own.in_law]):
        if tallied := _tallied(group):
            replaced = {id(own) for member in group for own in member.parts}
            parts = [own for own in parts if id(own) not in replaced]
            parts += [*(part(step, True) for step in tallied[0]), part(tallied[1], False)]
    return [p.kernel for p in parts if p.in_law], [p.kernel for p in parts if not p.in_law]


def _exchangeable(parts: list[_Part]) -> list[list[_Member]]:
    """Groups of equal members, the smallest that there are.

    A node that members share is in many parts. So the nodes in the most parts are set aside, and
    the members are what then falls apart.
    """
    uses = Counter(role for part in parts for role in part.roles)
    for most in sorted(set(uses.values())):
        private = [[role for role in part.roles if uses[role] <= most] for part in parts]
        members: dict[int, _Member] = defaultdict(lambda: _Member([], []))
        for part, roles, leader in zip(parts, private, linked(private), strict=True):
            members[leader].parts.append(part)
            members[leader].own.extend(roles)
        groups: dict[Hashable, list[_Member]] = defaultdict(list)
        for member in members.values():
            if _seen(member):
                groups[_signature(member)].append(member)
        if found := [group for group in groups.values() if len(group) > 1]:
            return found
    return []


def _seen(member: _Member) -> Axes:
    """Its own nodes that the function is a function of."""
    own = set(member.own)
    roles = (role for part in member.parts if not part.in_law for role in part.roles)
    return in_order(axis for axis, is_summed in roles if not is_summed and (axis, False) in own)


def _signature(member: _Member) -> Hashable:
    """Equal for two members only if renaming the nodes of one gives the other."""
    names = {role: (name, role[1], role[0].size) for name, role in enumerate(member.own)}
    return tuple(
        (
            in_law,
            kernel.output is None,
            kernel.table.values.tobytes(),
            *(names.get(r, r) for r in roles),
        )
        for kernel, in_law, roles in member.parts
    )


def _counted(member: _Member, size: int) -> tuple[Kernel, Kernel]:
    """The kernels of the law and of the function, over the counts of so many like this one."""
    seen = _seen(member)
    (above, law), (shared, function) = (_by_outcome(member, seen, side) for side in (True, False))
    # Outcomes that never occur are dropped, and those that the function does not tell apart pooled.
    possible = (law > -np.inf).any(axis=0)
    law, function = law[:, possible], function[:, possible]
    kinds, first = classes(function, function.shape[1:])
    law = np.stack([np.logaddexp.reduce(law[:, kinds == k], 1) for k in range(len(first))], 1)

    rows = multisets(len(first), size)
    require_cells(rows * max(len(law), len(function)))
    EXACT_CELLS.require(rows * len(first), f"{TOO_LARGE} the counts of a plate take")
    counts, axis = compositions(size, len(first)), Axis(rows)
    orders = FLOATS.log_factorial(np.array(size)) - FLOATS.log_factorial(counts).sum(axis=1)
    return (
        _kernel((*above, axis), _log_powers(law, counts) + orders),
        _kernel((*shared, axis), _log_powers(function[:, first], counts)),
    )


def _tallied(group: list[_Member]) -> tuple[list[Kernel], Kernel] | None:
    """Running counts to add to the law, and the function's kernel over the last of them.

    Each is a number whose digits count all the kinds of outcome but one. None if it saves nothing.
    """
    seen = _seen(group[0])
    shared, function = _by_outcome(group[0], seen, False)
    kinds, first = classes(function, function.shape[1:])
    digits, size = len(first) - 1, len(group)
    rows = power(size + 1, digits)
    if rows >= power(size_of(seen), size):
        return None
    require_cells(rows * max(len(function), size_of(seen)))
    EXACT_CELLS.require(rows * size_of(seen) * size, f"{TOO_LARGE} the counts of a plate take")

    def counts(base: int) -> Integers:
        """[row, kind]"""
        return np.arange(base**digits)[:, None] // base ** np.arange(digits) % base

    steps, tally = [], Axis(1)
    for done, member in enumerate(group if digits else (), 1):
        renamed = dict(zip(group[0].own, member.own, strict=True))
        axes = (*(renamed[axis, False][0] for axis in seen), tally)
        units = (done + 1) ** np.arange(digits)
        grown = np.add.outer(np.append(units, 0)[kinds], counts(done) @ units)
        tally = Axis((done + 1) ** digits)
        steps.append(Kernel(_kernel(axes, grown).table, tally))
    final = counts(size + 1)
    final = np.column_stack([final, np.maximum(size - final.sum(axis=1), 0)])
    return steps, _kernel((*shared, tally), _log_powers(function[:, first], final))


def _by_outcome(member: _Member, seen: Axes, in_law: bool) -> tuple[Axes, Floats]:
    """The shared nodes of one side, and its log weights: [their state, the member's outcome]."""
    parts, own = [part for part in member.parts if part.in_law == in_law], set(member.own)
    unseen = {role[0] for part in parts for role in part.roles if role in own} - set(seen)
    field = sum_out([part.kernel for part in parts], unseen)
    shared = tuple(axis for axis in field.axes if axis not in seen)
    weights = compute(field)[0].transpose([field.axes.index(axis) for axis in (*shared, *seen)])
    return shared, weights.reshape(size_of(shared), size_of(seen))


def _log_powers(log_weights: Floats, counts: Integers) -> Floats:
    """[state, row]: the logarithm of the product of each weight to the power of its count."""
    is_zero = log_weights == -np.inf
    finite = np.where(is_zero, 0.0, log_weights) @ counts.T
    return np.where(is_zero @ (counts.T > 0), -np.inf, finite)


def _kernel(axes: Axes, values: np.ndarray) -> Kernel:
    """From values whose flat order is that of the axes, which may be in any order."""
    values = values.reshape(shape_over(axes))
    values = values.transpose(np.argsort([axis.serial for axis in axes]))
    return Kernel(Tabled(in_order(axes), values.reshape(shape_over(in_order(axes)))))
