"""A sweep as a table, a JSON document, a CSV and a figure."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path

from bayesmeta.checking.sweeps import grids
from bayesmeta.checking.sweeps.charts import NAME, sweep_chart
from bayesmeta.checking.sweeps.points import Point
from bayesmeta.checking.sweeps.running import ENDS, Sweep, column
from bayesmeta.core.figure import Figure
from bayesmeta.report import charts, documents, tables, terminal, wording

SHOWN = 6  # quantities in the terminal, when there is no claim


def _settings(result: Sweep) -> list[tuple[object, ...]]:
    return list(itertools.product(*map(grids.coordinates, result.grid.values())))


def sweep_document(result: Sweep) -> str:
    rows = [
        dict(zip(result.grid, setting, strict=True))
        | {
            "quantities": point.quantities,
            "claims": [documents.check_entry(*item) for item in point.checks.items()],
            **{name: getattr(point, name) for name in ("method", "note", "skipped", "error")},
        }
        for setting, point in zip(_settings(result), result.points, strict=True)
    ]
    origin = documents.provenance(result.problem, result.sampling.seed)
    return documents.document(kind=result.problem.kind, rows=rows, **origin)


def sweep_csv(result: Sweep) -> str:
    """A row for each point, and three columns for each figure."""
    columns: list[tuple[str, Sequence[object]]] = list(
        zip(result.grid, zip(*_settings(result), strict=True), strict=True)
    )

    def add(name: str, figures: Sequence[Figure | None]) -> None:
        for suffix, end in ENDS.items():
            values = column(figures, end).tolist()
            columns.append((name + suffix, [None if math.isnan(x) else x for x in values]))

    for name in result.names:
        add(name, result.figures(name))
    for id in result.claims:
        checks = result.checks(id)
        columns.append((f"{id}.verdict", [check.verdict for check in checks]))
        add(f"{id}.lhs", [check.lhs for check in checks])
        add(f"{id}.rhs", [check.rhs for check in checks])
    columns += [
        (key, [getattr(p, key) for p in result.points]) for key in ("method", "note", "error")
    ]
    return charts.csv_text(zip(*([name, *values] for name, values in columns), strict=True))


def sweep_paths(folder: Path) -> list[Path]:
    return [folder / f"{NAME}.json", *charts.chart_paths(NAME, folder)]


def sweep_files(result: Sweep, folder: Path) -> dict[Path, str | bytes]:
    """The document, the figure, and a CSV of every number in place of the plotted ones."""
    return {
        folder / f"{NAME}.json": sweep_document(result),
        **charts.chart_files(sweep_chart(result), folder),
        folder / f"{NAME}.csv": sweep_csv(result),
    }


def show_sweep(result: Sweep) -> None:
    def remark(point: Point) -> str:
        if point.error:
            return f"failed: {point.error}"
        return f"sampled: {point.note}" if point.note else ""

    settings = [list(map(str, setting)) for setting in _settings(result)]
    if result.claims:
        rows = []
        for id in result.claims:
            checks = result.checks(id)
            for setting, check, point in zip(settings, checks, result.points, strict=True):
                note = remark(point) or check.reason or ("vacuous" if check.vacuous else "")
                note = "; ".join(filter(None, [wording.parameters(check), note]))
                sides = wording.amount(check.lhs), wording.amount(check.rhs)
                rows.append([*setting, id, check.verdict, *sides, note])
        terminal.show(tables.table([*result.grid, "claim", "verdict", "left", "right", ""], rows))
        return
    names = result.names[:SHOWN]
    rows = [
        [*setting, *(wording.amount(point.quantities.get(name)) for name in names), remark(point)]
        for setting, point in zip(settings, result.points, strict=True)
    ]
    terminal.show(tables.table([*result.grid, *names, ""], rows))
    print("\nInformation is in nats. --json and --out give every quantity.")
