"""Random problems with a single task."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from hypothesis import strategies as st

from bayesmeta.arithmetic import cost
from bayesmeta.kinds.shared.strategies import (
    BETAS,
    LOSS_SCALES,
    MAX_TABLE_ROWS,
    outputs_of,
    pinned,
    rows,
    size,
    sparse_rows,
    table,
    unit_numbers,
)

# m, symbols
SIZES = ((1, 2), (2, 2), (3, 2), (2, 3), (1, 3), (4, 2), (1, 4), (3, 3), (2, 4), (6, 2))


@st.composite
def problems(draw: st.DrawFn, fixed: Mapping[str, Any]) -> dict[str, Any]:
    m, symbols = draw(st.sampled_from(SIZES))
    m, function = fixed.get("m", m), pinned(fixed, "learner.table")
    places = ("data", 0), ("target", 0), ("loss", 1), ("predictions", 1)
    if any(pinned(fixed, key) is not None for key, _ in places):
        symbols = size(draw, fixed, symbols, *places)
    elif m > 3 or function is not None:
        symbols = 2
    places = ("loss", 0), ("predictions", 0), ("learner.prior", 0), ("learner.table", 1)
    hypotheses = outputs_of(function, m) or size(draw, fixed, 4, *places)
    return {
        "m": m,
        "data": draw(st.one_of(rows(symbols), rows(symbols), sparse_rows(symbols))),
        "target": draw(st.none() | rows(symbols)),
        **_losses(draw, fixed, hypotheses, symbols),
        "learner": _learner(draw, fixed, hypotheses, symbols, m),
    }


def _losses(
    draw: st.DrawFn, fixed: Mapping[str, Any], hypotheses: int, symbols: int
) -> dict[str, Any]:
    """Often by way of predictions, so that equal predictions have equal losses."""
    scale, shift = draw(st.sampled_from(LOSS_SCALES))
    value = draw(st.sampled_from((unit_numbers(), st.integers(0, 1))))
    loss = draw(table(value.map(lambda x: scale * x + shift), hypotheses, symbols))
    predictions = fixed.get("predictions")
    if predictions is None and not {"loss", "predictions"} & fixed.keys() and draw(st.booleans()):
        predictions = draw(table(st.integers(0, 2), hypotheses, symbols))
    if predictions is None:
        return {"loss": loss}
    first: dict[tuple[int, object], Fraction] = {}
    loss = [
        [first.setdefault((s, label), loss[w][s]) for s, label in enumerate(labels)]
        for w, labels in enumerate(predictions)
    ]
    return {"loss": loss, "predictions": predictions}


def _learner(
    draw: st.DrawFn, fixed: Mapping[str, Any], hypotheses: int, symbols: int, m: int
) -> dict[str, Any]:
    prior = draw(rows(hypotheses))
    if pinned(fixed, "learner.table") is not None:
        return {"prior": prior} if draw(st.booleans()) else {}
    symmetric = pinned(fixed, "learner.symmetric")
    symmetric = draw(st.booleans()) if symmetric is None else symmetric
    datasets = cost.multisets(symbols, m) if symmetric else cost.power(symbols, m)
    gibbs = pinned(fixed, "learner.beta") is not None or datasets > MAX_TABLE_ROWS // 2
    if gibbs or draw(st.sampled_from((True, False, True))):
        return {"prior": prior, "beta": draw(st.sampled_from(BETAS))}
    entries = draw(table(rows(hypotheses), datasets) | table(sparse_rows(hypotheses), datasets))
    return {"prior": prior, "table": entries, "symmetric": symmetric or None}
