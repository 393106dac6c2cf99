"""The keys of a finite problem's environments and learners."""

from collections.abc import Callable
from fractions import Fraction

from bayesmeta.core.keys import Keys, Section
from bayesmeta.core.problem import Problem
from bayesmeta.kinds.shared.table_rows import Table, TableRows

_NOT_BOTH = "give either a table, or prior and beta, not both"
MAX_SIZE = 1_000_000  # of n, and of m


def is_table(learner: Section | None) -> bool:
    return learner is not None and learner.learner == "table"


def minds_order(learner: Section | None) -> bool:
    return learner is not None and is_table(learner) and not learner.get("symmetric")


def count_thetas(problem: Problem) -> int:
    return len(problem.base.prior or problem.base.table)


def loss_extremes(problem: Problem) -> tuple[Fraction, Fraction]:
    """The least and the greatest entry of its table of losses."""
    return min(map(min, problem.loss)), max(map(max, problem.loss))


def read_environments(keys: Keys, tasks: int, *, subtask: bool) -> None:
    keys.rows("test", task=tasks, default=keys.rows("train", task=tasks))
    if subtask:
        keys.rows("subtask", task=tasks, default=None)


def read_learners(
    keys: Keys, n: int, hypotheses: int, dataset: tuple[int, tuple[int, ...]] | None
) -> None:
    """Read `[base]` and `[meta]`. They may be tables if a `dataset` is given, as the number of
    values of one entry and the shape of the array of entries. In Python a table may be a function:
    `f(z, theta)` for the base learner, and `f(z_1:n)` for the meta-learner."""
    base, meta = keys.section("base"), keys.section("meta", None)
    values, shape = dataset or (1, ())
    tables = ["table"] if dataset else []
    _read_form(base, *tables, *(["symmetric"] if shape else []))
    if meta is not None:
        _read_form(meta, *tables)
    for learner in filter(None, (base, meta)):
        if "table" in learner and "prior" in learner:
            raise learner.error("table", _NOT_BOTH)
    rows = TableRows(base, values, shape)
    # A function does not say how many thetas there are, so then the meta-learner does.
    thetas = None if callable(base.raw("table")) else _read_base(base, hypotheses, rows)
    if meta is not None:
        thetas = _read_meta(meta, thetas, TableRows(meta, values, (n, *shape)))
    elif thetas and thetas > 1:
        raise keys.error("meta", f"this table is missing, and base has {thetas} thetas to choose")
    if callable(base.raw("table")):
        rows.count(hypotheses * (thetas or 1))

        def tabulate(function: Callable[..., object]) -> tuple[Table, ...]:
            each = range(thetas or 1)
            return tuple(rows.tabulate(function, hypotheses, "hypothesis", t) for t in each)

        base.take("table", tabulate)


def read_one_learner(keys: Keys, hypotheses: int, symbols: int, m: int) -> None:
    """Read `[learner]`, which has no θ. Its function is `f(z)`, and a table may have a prior."""
    learner = keys.section("learner")
    _read_form(learner, "table", "symmetric")
    if "table" not in learner:
        learner.rows("prior", hypothesis=hypotheses)
        return
    learner.rows("prior", hypothesis=hypotheses, default=(Fraction(1, hypotheses),) * hypotheses)
    rows = TableRows(learner, symbols, (m,))
    datasets = rows.count(hypotheses)
    if callable(learner.raw("table")):
        learner.take("table", lambda function: rows.tabulate(function, hypotheses, "hypothesis"))
    else:
        learner.rows("table", **{rows.axis: datasets, "hypothesis": hypotheses})


def _read_form(learner: Keys, *further: str) -> None:
    learner.allow("prior", "beta", *further)
    learner.put("table", None)
    if "table" in learner and "beta" in learner:
        raise learner.error("table", _NOT_BOTH)
    if "symmetric" in learner:
        learner.flag("symmetric")
    learner.put("learner", "table" if "table" in learner else "gibbs")
    if "table" not in learner:
        learner.number("beta", low=0, infinite=True)


def _read_base(base: Keys, hypotheses: int, rows: TableRows) -> int:
    if "table" not in base:
        return len(base.rows("prior", theta=None, hypothesis=hypotheses))
    axes = {"theta": None, rows.axis: rows.count(hypotheses), "hypothesis": hypotheses}
    return len(base.rows("table", **axes))


def _read_meta(meta: Keys, thetas: int | None, rows: TableRows) -> int:
    if "table" not in meta:
        return len(meta.rows("prior", theta=thetas))
    if callable(meta.raw("table")):
        rows.count(thetas or 1)
        return len(meta.take("table", lambda f: rows.tabulate(f, thetas, "theta"))[0])
    axes = {"sequence of n datasets": rows.count(1), "theta": thetas}
    return len(meta.rows("table", **axes)[0])
