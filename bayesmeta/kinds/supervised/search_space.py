"""Where the search starts among supervised problems, and how one is made smaller."""

from collections.abc import Iterator

from bayesmeta.arithmetic.floats import fractions
from bayesmeta.core.problem import Problem
from bayesmeta.kinds.kind import Changes, Family, SearchSpace, Tunable
from bayesmeta.kinds.shared import search_space as shared
from bayesmeta.kinds.shared.families import two_level_families, with_any_loss
from bayesmeta.kinds.shared.search_space import generic_rows

# n, m, symbols, tasks, thetas, whether the learners are tables; the likeliest to refute come first.
SHAPES = (
    (1, 1, 2, 2, 2, True),
    (1, 2, 2, 2, 2, True),
    (2, 2, 2, 2, 2, False),
    (1, 1, 3, 2, 2, True),
    (1, 2, 2, 1, 1, False),
    (2, 1, 2, 2, 2, True),
    (1, 2, 2, 2, 1, True),
    (1, 3, 3, 2, 1, False),
    (2, 2, 2, 1, 2, True),
)


def templates() -> list[list[Changes]]:
    return [
        [
            {"n": n, "m": m, "tasks": generic_rows(tasks, symbols, salt=4)}
            | {"loss": shared.generic_numbers(2, symbols, salt=5)}
            | environments
            | shared.template_learners(n, symbols**m, 2, thetas, tables=tables)
            for environments in shared.template_environments(tasks, subtask=True)
        ]
        for n, m, symbols, tasks, thetas, tables in SHAPES
    ]


def tunables(problem: Problem) -> list[Tunable]:
    return [Tunable("tasks", "rows"), Tunable("loss", "box"), *shared.tunables(problem)]


def smaller(problem: Problem) -> Iterator[Changes]:
    (tasks, symbols), loss = fractions(problem.tasks).shape, fractions(problem.loss)
    for key in ("n", "m"):
        if (size := getattr(problem, key)) > 1:
            yield shared.tables_on(problem, symbols, problem.m, range(symbols), {key: size - 1})
    yield from shared.plainer_learners(problem)
    for k in shared.removable(tasks):
        yield {"tasks": shared.without(problem.tasks, k)} | shared.without_task(problem, k)
    for s in shared.removable(symbols):
        kept = shared.without(range(symbols), s)
        yield shared.tables_on(problem, symbols, problem.m, kept, {}) | {
            "tasks": shared.renormalised(shared.without(problem.tasks, s, axis=1)),
            "loss": shared.without(loss, s, axis=1),
        }
    for w in shared.removable(len(loss)):
        yield {"loss": shared.without(loss, w)} | shared.without_hypothesis(problem, w)
    yield from shared.unit_losses(problem, shared.tunables(problem))


def families() -> list[Family]:
    return list(map(with_any_loss, two_level_families()))


SEARCH_SPACE = SearchSpace(templates, tunables, smaller, ("n", "m"), families)
