"""The pictures of the report, as data addresses, so that the page is one file and works offline."""

import base64
import io
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bayesmeta.checking.trials import Trial
from bayesmeta.core.chart import Chart
from bayesmeta.core.figure import Figure
from bayesmeta.report import charts


class Diagnosis(NamedTuple):
    name: str
    figure: Figure


def _address(content: bytes, media: str = "svg+xml") -> str:
    return f"data:image/{media};base64,{base64.b64encode(content).decode()}"


def picture(chart: Chart) -> str:
    with charts.styled({"svg.fonttype": "none"}):  # as text, which is far smaller
        return _address(charts.render(chart, "svg"))


def worst_chains(trials: Sequence[Trial]) -> Diagnosis | None:
    """Of the figures that rest on chains, the one with the largest R-hat."""
    found = [
        (np.nan_to_num(float(figure.diagnostics["rhat"]), nan=np.inf), Diagnosis(name, figure))
        for trial in trials
        for name, figure in trial.check.quantities.items()
        if figure.diagnostics and "rhat" in figure.diagnostics and figure.draws is not None
    ]
    return max(found, key=lambda pair: pair[0], default=(0, None))[1]


def chains_picture(figure: Figure) -> str:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # ArviZ's notices are not for our readers
        return _chains_picture(figure)


def _chains_picture(figure: Figure) -> str:
    """ArviZ's plot of the chains of the first of a figure's variables."""
    import arviz
    from matplotlib import pyplot

    assert figure.draws is not None
    posterior = figure.draws["posterior"].to_dataset()
    name = next(iter(posterior.data_vars))
    one = posterior[[name]].isel(dict.fromkeys(posterior[name].dims[2:], 0), drop=True)
    with charts.styled(charts.STYLE):
        pyplot.switch_backend("agg")
        if arviz.__version__.startswith("0."):
            arviz.plot_rank(one, ax=pyplot.figure().add_subplot())
        else:  # its rank plot now adds a test that takes the draws to be independent
            tree: Any = type(figure.draws).from_dict({"posterior": one})
            arviz.plot_trace(tree, backend="matplotlib")
        drawn, buffer = pyplot.gcf(), io.BytesIO()
        drawn.set_size_inches(5, 3)
        drawn.savefig(buffer, format="png", dpi=130, bbox_inches="tight")
        pyplot.close(drawn)
    return _address(buffer.getvalue(), "png")
