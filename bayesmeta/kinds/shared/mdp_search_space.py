"""How the search and the shrinker move through `[[mdp]]` blocks."""

from collections.abc import Iterator

from bayesmeta.arithmetic.floats import fractions
from bayesmeta.core.keys import Section
from bayesmeta.core.problem import Problem
from bayesmeta.kinds.kind import Changes, Form, Tunable
from bayesmeta.kinds.shared.mdp import shape_of
from bayesmeta.kinds.shared.search_space import (
    generic_numbers,
    generic_rows,
    removable,
    renormalised,
    without,
    without_task,
)

FORMS: dict[str, Form] = {"start": "rows", "transition": "rows", "reward": "box", "data": "joint"}


def generic_blocks(mdps: int, states: int, *, logged: bool = False) -> list[Changes]:
    """Blocks with two actions, for a template."""

    def block(salt: int) -> Changes:
        data = fractions(generic_rows(2 * states, salt=salt)).reshape(states, 2).tolist()
        return {
            "start": generic_rows(states, salt=salt),
            "transition": generic_rows(states, 2, states, salt=salt),
            "reward": generic_numbers(states, 2, salt=salt),
        } | ({"data": data} if logged else {})

    return [block(10 + k) for k in range(mdps)]


def tunables(problem: Problem) -> list[Tunable]:
    return [
        Tunable(f"mdp.{k}.{name}", FORMS[name])
        for k, block in enumerate(problem.mdp)
        for name in block
    ]


def without_each_mdp(problem: Problem) -> Iterator[Changes]:
    blocks = list(map(dict, problem.mdp))
    for k in removable(len(blocks)):
        yield {"mdp": blocks[:k] + blocks[k + 1 :]} | without_task(problem, k)


def without_each_state_and_action(problem: Problem) -> Iterator[tuple[int, int, list[Changes]]]:
    """The axis (0 for a state, 1 for an action), the index, and the blocks without it."""
    for axis, length in enumerate(shape_of(problem)[1:]):
        for index in removable(length):
            yield axis, index, [_cut(block, axis, index) for block in problem.mdp]


def _cut(block: Section, axis: int, index: int) -> Changes:
    cut = {name: without(block[name], index, axis) for name in block if name != "start"}
    cut["start"] = block.start
    if axis == 0:
        cut["start"] = renormalised(without(block.start, index))
        cut["transition"] = renormalised(without(cut["transition"], index, axis=2))
    if "data" in cut:
        data = fractions(cut["data"])
        cut["data"] = fractions(renormalised(data.ravel())).reshape(data.shape).tolist()
    return cut
