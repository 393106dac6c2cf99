"""Random supervised problems."""

from collections.abc import Mapping
from typing import Any

from hypothesis import strategies as st

from bayesmeta.arithmetic import cost
from bayesmeta.kinds.shared.strategies import (
    LOSS_SCALES,
    environments,
    learners,
    outputs_of,
    pinned,
    rows,
    size,
    sparse_rows,
    table,
    unit_numbers,
)

SIZES = ((1, 1), (1, 2), (2, 1), (2, 2), (1, 3), (3, 1), (2, 3), (3, 2), (1, 5), (4, 1))  # n, m


@st.composite
def problems(draw: st.DrawFn, fixed: Mapping[str, Any]) -> dict[str, Any]:
    n, m = draw(st.sampled_from(SIZES))
    n, m = fixed.get("n", n), fixed.get("m", m)
    tasks = size(draw, fixed, 3, ("tasks", 0), ("train", 0), ("test", 0), ("subtask", 0))
    outputs = outputs_of(pinned(fixed, "base.table"), m, 0)
    symbols = size(draw, fixed, 3 if n * m <= 4 and not outputs else 2, ("tasks", 1), ("loss", 1))
    hypotheses = outputs or size(draw, fixed, 4, ("loss", 0), ("base.prior", 1), ("base.table", 2))
    scale, shift = draw(st.sampled_from(LOSS_SCALES))
    loss = unit_numbers().map(lambda x: scale * x + shift)
    return {
        "n": n,
        "m": m,
        "tasks": draw(table(rows(symbols), tasks) | table(sparse_rows(symbols), tasks)),
        "loss": draw(table(loss, hypotheses, symbols)),
        **environments(draw, tasks, subtask=True),
        **learners(draw, fixed, n, cost.power(symbols, m), hypotheses),
    }
