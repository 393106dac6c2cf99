"""Where the search starts among problems with a single task, and how one is made smaller."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from bayesmeta.arithmetic.floats import fractions
from bayesmeta.core.problem import Problem, given
from bayesmeta.kinds.kind import Changes, Family, SearchSpace, Tunable
from bayesmeta.kinds.shared import search_space as shared
from bayesmeta.kinds.shared.families import on_one_task, with_any_loss
from bayesmeta.kinds.shared.games import GAMES
from bayesmeta.kinds.shared.learner_keys import is_table, minds_order
from bayesmeta.kinds.shared.search_space import generic_rows, removable, renormalised, without

# m, symbols, hypotheses, whether the learner is a table; the likeliest to refute come first.
SHAPES = (
    (1, 2, 2, True),
    (2, 2, 2, True),
    (2, 2, 2, False),
    (1, 3, 3, True),
    (3, 2, 3, True),
    (2, 3, 3, True),
    (4, 2, 3, False),
    (1, 4, 4, False),
    (2, 4, 4, True),
)


def templates() -> list[list[Changes]]:
    def learner(rows: int, hypotheses: int, table: bool) -> Changes:
        form = {"table": generic_rows(rows, hypotheses)} if table else {"beta": 1}
        return {"prior": generic_rows(hypotheses, salt=2), **form}

    return [
        [
            {"m": m, "data": generic_rows(symbols, salt=4), "target": target}
            | {"loss": shared.generic_numbers(hypotheses, symbols, salt=5)}
            | {"learner": learner(symbols**m, hypotheses, table)}
            for target in (generic_rows(symbols, salt=1), None)
        ]
        for m, symbols, hypotheses, table in SHAPES
    ]


def tunables(problem: Problem) -> list[Tunable]:
    """A loss that must follow from the predictions stays as it is."""
    keys = given(problem)
    found = [Tunable(key, "rows") for key in ("data", "target") if key in keys]
    found += [] if "predictions" in keys else [Tunable("loss", "box")]
    found += [
        Tunable(f"learner.{key}", "rows") for key in ("prior", "table") if key in keys["learner"]
    ]
    if problem.learner.beta not in (None, 0, math.inf):
        found.append(Tunable("learner.beta", "positive"))
    return found


def smaller(problem: Problem) -> Iterator[Changes]:
    keys, (hypotheses, symbols) = given(problem), fractions(problem.loss).shape
    scores = [key for key in ("loss", "predictions") if key in keys]
    if problem.m > 1:
        yield {"m": problem.m - 1} | _table_on(problem, range(symbols), problem.m - 1)
    yield from ({key: None} for key in ("target", "predictions") if key in keys)
    yield from _plainer_learners(problem)
    for s in removable(symbols):
        changes = {key: without(keys[key], s, axis=1) for key in scores}
        changes |= {k: renormalised(without(keys[k], s)) for k in ("data", "target") if k in keys}
        yield changes | _table_on(problem, without(range(symbols), s), problem.m)
    for w in removable(hypotheses):
        laws = {key: rows for key, rows in keys["learner"].items() if key in ("prior", "table")}
        yield {key: without(keys[key], w) for key in scores} | {
            f"learner.{key}": renormalised(without(rows, w, axis=-1)) for key, rows in laws.items()
        }
    yield from shared.unit_losses(problem, tunables(problem))


def _plainer_learners(problem: Problem) -> Iterator[Changes]:
    learner = problem.learner
    if not is_table(learner):
        yield from ({"learner.beta": beta} for beta in (0, math.inf, 1))
        return
    yield {"learner.prior": None}
    yield {"learner": {"prior": learner.table[0], "beta": 0}}
    yield {"learner": {"prior": renormalised([0] * len(learner.prior)), "beta": math.inf}}


def _table_on(problem: Problem, kept: Sequence[int], m: int) -> Changes:
    if not is_table(learner := problem.learner):
        return {}
    shapes, symmetric = ((1, problem.m), (1, m)), not minds_order(learner)
    rows = shared.kept_rows(len(problem.data), kept, *shapes, symmetric=symmetric)
    return {"learner.table": np.take(fractions(learner.table), rows, axis=0).tolist()}


def families() -> list[Family]:
    return [with_any_loss(on_one_task(game)) for game in GAMES]


SEARCH_SPACE = SearchSpace(templates, tunables, smaller, ("m",), families)
