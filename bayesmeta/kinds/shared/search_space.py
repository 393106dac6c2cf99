"""How the search and the shrinker move through the parts that all finite kinds have."""

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from bayesmeta.arithmetic.floats import fractions
from bayesmeta.core.problem import Problem, given, lookup
from bayesmeta.kinds.kind import Changes, Tunable
from bayesmeta.kinds.shared.learner_keys import count_thetas, is_table, minds_order
from bayesmeta.kinds.shared.table_rows import datasets

Nested = list[Any]  # lists of fractions, to any depth, as a problem's keys take them
ENVIRONMENTS = ("train", "test", "subtask")


def generic_numbers(*shape: int, salt: int = 0) -> Nested:
    """Numbers in (0, 1) with no coincidence, since a template's ties stay as its numbers move."""
    counts = np.random.default_rng([salt, *shape]).integers(10**4, 10**5, shape)
    return (fractions(counts.tolist()) * Fraction(1, 10**5)).tolist()


def generic_rows(*shape: int, salt: int = 0) -> Nested:
    return renormalised(generic_numbers(*shape, salt=salt))


def template_environments(tasks: int, *, subtask: bool) -> Iterator[Changes]:
    """A shift, no shift, and one test task; each with a strict subtask where there can be one."""
    first = [1] + [0] * (tasks - 1)
    keys = {"train": generic_rows(tasks)} | ({"subtask": first} if subtask else {})
    tests = [generic_rows(tasks, salt=1), None, first] if tasks > 1 else [None]
    return (keys | {"test": test} for test in tests)


def template_learners(n: int, rows: int, hypotheses: int, thetas: int, *, tables: bool) -> Changes:
    if tables:
        base = {"table": generic_rows(thetas, rows, hypotheses)}
        meta = {"table": generic_rows(rows**n, thetas)}
    else:
        base = {"prior": generic_rows(thetas, hypotheses, salt=2), "beta": 1}
        meta = {"prior": generic_rows(thetas, salt=3), "beta": 1}
    return {"base": base, "meta": meta if thetas > 1 else None}


def tunables(problem: Problem) -> list[Tunable]:
    """The environments and the learners. A `test` that was left out goes on following `train`."""
    found = [Tunable(key, "rows") for key in ENVIRONMENTS if key in given(problem)]
    for level in ("base", "meta"):
        if (learner := getattr(problem, level)) is not None:
            found.append(Tunable(f"{level}.{'table' if is_table(learner) else 'prior'}", "rows"))
            if learner.beta not in (None, 0, math.inf):
                found.append(Tunable(f"{level}.beta", "positive"))
    return found


def removable(count: int) -> range:
    """The indices of the parts that may be dropped, one at a time. The last part must stay."""
    return range(count if count > 1 else 0)


def without(table: object, index: int, axis: int = 0) -> Nested:
    return np.delete(fractions(table), index, axis).tolist()


def renormalised(table: object) -> Nested:
    """Rows that lost an entry, as distributions again. An empty one becomes uniform."""
    rows = fractions(table)
    rows = np.where(rows.sum(axis=-1, keepdims=True) == 0, 1, rows) * Fraction(1)
    return (rows / rows.sum(axis=-1, keepdims=True)).tolist()


def without_task(problem: Problem, k: int) -> Changes:
    keys = given(problem)
    return {key: renormalised(without(keys[key], k)) for key in ENVIRONMENTS if key in keys}


def without_hypothesis(problem: Problem, w: int) -> Changes:
    key = "table" if is_table(problem.base) else "prior"
    return {f"base.{key}": renormalised(without(problem.base[key], w, axis=-1))}


def tables_on(
    problem: Problem, values: int, length: int, kept: Sequence[int], shorter: Mapping[str, int]
) -> Changes:
    """The learners' tables for datasets of `length` entries, of `values` values each, when only
    the `kept` values remain, and `n` or `m` is `shorter`. What is cut off is read as value 0."""
    n, m = shorter.get("n", problem.n), shorter.get("m", length)

    changes: Changes = dict(shorter)
    if is_table(problem.base):
        rows = kept_rows(values, kept, (1, length), (1, m), symmetric=not minds_order(problem.base))
        changes["base.table"] = np.take(fractions(problem.base.table), rows, axis=1).tolist()
    if is_table(problem.meta):
        rows = kept_rows(values, kept, (problem.n, length), (n, m), symmetric=False)
        changes["meta.table"] = np.take(fractions(problem.meta.table), rows, axis=0).tolist()
    return changes


def kept_rows(
    values: int,
    kept: Sequence[int],
    shape: tuple[int, int],
    smaller: tuple[int, int],
    *,
    symmetric: bool,
) -> list[int]:
    """The rows of a table for inputs of one shape that stand for inputs of a smaller one."""
    listed = datasets(range(values), math.prod(shape), symmetric=symmetric)
    row_of, rows = {z: row for row, z in enumerate(listed)}, []
    for entries in datasets(kept, math.prod(smaller), symmetric=symmetric):
        full = np.zeros(shape, dtype=int)
        full[: smaller[0], : smaller[1]] = np.reshape(entries, smaller)
        rows.append(row_of[tuple(sorted(full.flat) if symmetric else full.flat)])
    return rows


def unit_losses(problem: Problem, tunables: Sequence[Tunable]) -> Iterator[Changes]:
    """The loss rescaled to [0, 1] and rounded, with the betas among the tunables to match."""
    betas = [tunable.key for tunable in tunables if tunable.form == "positive"]
    loss = fractions(problem.loss)
    if width := loss.max() - loss.min():
        for most in (1, 2, 4, 10, 100, 10**4):
            rough = np.frompyfunc(lambda x, most=most: x.limit_denominator(most), 1, 1)
            changes = {"loss": rough((loss - loss.min()) / width).tolist()}
            yield changes | {key: rough(lookup(problem, key) * width) for key in betas}


def plainer_learners(problem: Problem) -> Iterator[Changes]:
    """Drop an optional key or a theta, or make a beta 0, 1 or infinite."""
    yield from ({key: None} for key in ("subtask", "test", "meta") if key in given(problem))
    for theta in removable(count_thetas(problem)):
        base, meta = ("table" if is_table(x) else "prior" for x in (problem.base, problem.meta))
        yield {
            f"base.{base}": without(problem.base[base], theta),
            f"meta.{meta}": renormalised(without(problem.meta[meta], theta, axis=-1)),
        }
    for level in ("base", "meta"):
        if (learner := getattr(problem, level)) is not None and not is_table(learner):
            yield from ({f"{level}.beta": beta} for beta in (0, math.inf, 1))
    if is_table(problem.base):  # perhaps it need not look at the data, or may simply minimise
        prior = [rows[0] for rows in problem.base.table]
        yield {"base": {"prior": prior, "beta": 0}}
        yield {"base": {"prior": renormalised(fractions(prior) * 0), "beta": math.inf}}
    if is_table(problem.meta):
        yield {"meta": {"prior": renormalised([0] * count_thetas(problem)), "beta": math.inf}}
