"""The continual paper's experimental findings on the Moving Gaussian, tried at our settings.

The paper gives them in words, so each has a criterion here, which its evidence states. A finding
is reproduced if the 99% intervals meet the criterion. Detectors are compared on the same streams.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmeta.core.arrays import Floats
from bayesmeta.core.chart import Chart, Panel, Series
from bayesmeta.core.figure import Figure, within
from bayesmeta.core.problem import Problem
from bayesmeta.core.progress import track
from bayesmeta.core.sampling import Sampling
from bayesmeta.estimators.confidence import student_margin
from bayesmeta.kinds import load
from bayesmeta.studies.study import Finding, Replication
from bayesmeta.theory.catalogue import CASES
from bayesmeta.theory.scorecard import DCML

if TYPE_CHECKING:
    from bayesmeta.kinds.continual.gaussian.sampled import SampledStream

USUAL_P = 0.05
CHANCES = (0.02, 0.05, 0.1, 0.2, 0.5)  # the values of p, the probability of a change
TREND_RUNS = 3000  # a correlation varies much more between runs than a loss does
DETECTORS = ("none", "bocd", "window", "oracle")
OVERLAPS = {"much": {}, "little": {"stream.env_var": 0.1, "stream.shift": [2, 2]}}


@dataclass(frozen=True)
class Variants:
    """The stored Moving Gaussian, with another detector, p or overlap."""

    seed: int
    _done: dict[str, SampledStream] = field(default_factory=dict)

    @cached_property
    def problem(self) -> Problem:
        return load(CASES / "moving-gaussian.toml")

    def simulate(self, changes: Mapping[str, Any]) -> SampledStream:
        from bayesmeta.kinds.continual.gaussian.sampled import SampledStream

        return SampledStream(self.problem.replace(changes), Sampling(seed=self.seed))

    def values(
        self, name: str, detector: str, p: float = USUAL_P, size: int = 10, overlap: str = "much"
    ) -> Floats:
        """A result in each run. `size` is that of a window."""
        keys = {
            "window": {"size": size},
            "bocd": {"hazard": p, "prior_mean": 0, "prior_var": 0.1, "var": 1},  # the authors'
        }.get(detector, {})
        changes = {"stream.p": p, "detector": {"type": detector, **keys}, **OVERLAPS[overlap]}
        if (label := repr(changes)) not in self._done:
            self._done[label] = self.simulate(changes)
        return self._done[label].values(name)


def replicate(seed: int = 0) -> Replication:
    """Try each of the nine findings on the streams of `seed`."""
    study = Variants(seed)
    criteria = (
        _oracle_tracks,
        _detectors_rank,
        _window_suffices,
        _bocd_is_late,
        _static_bound_is_larger,
        _dynamic_bound_follows,
        _oracle_leads,
        _lead_grows,
        _overlap_helps,
    )
    findings = [criterion(study) for criterion in track(criteria, "experimental findings")]
    return Replication(DCML, "The Moving Gaussian", findings)


def _mean(values: Floats) -> Figure:
    return within(values.mean(), float(student_margin(values, Sampling().alpha / 2)))


def _text(values: Floats) -> str:
    """A mean and its margin, to the margin's second digit."""
    mean = _mean(values)
    margin = mean.high - mean.value
    places = max(1 - int(np.floor(np.log10(margin))), 0) if margin else 0
    return f"{mean.value:,.{places}f} ± {margin:,.{places}f}"


def _offset(differences: Floats) -> str:
    """`0.19 ± 0.05 lower`."""
    if differences.mean() < 0:
        return f"{_text(-differences)} lower"
    return f"{_text(differences)} higher"


def _exceeds(larger: Floats | float, smaller: Floats | float) -> bool:
    """Whether the interval of the difference, paired by run, lies above 0."""
    return _mean(np.subtract(larger, smaller)).low > 0


def _curves(curves: Mapping[str, Iterable[Floats]]) -> list[Series]:
    series = []
    for label, losses in curves.items():
        ends = [(mean.value, mean.low, mean.high) for mean in map(_mean, losses)]
        series.append(Series(label, CHANCES, *np.transpose(ends)))
    return series


def _oracle_tracks(study: Variants) -> Finding:
    hopping, static = (study.values("tracking", name) for name in ("oracle", "none"))
    return Finding(
        "Told when the environment changes, DCML tracks its moving centre (Figure 3).",
        _exceeds(static, hopping),
        f"At p = {USUAL_P} the mean squared distance from φ to the centre is {_text(hopping)} with "
        f"the oracle, against {_text(static)} with no detection.",
    )


def _detectors_rank(study: Variants) -> Finding:
    none, bocd, window, oracle = (study.values("test_loss", name) for name in DETECTORS)
    curves = {name: [study.values("test_loss", name, p) for p in CHANCES] for name in DETECTORS}
    return Finding(
        "No detection gives the worst test loss, and BOCD the next worst (Figure 7).",
        _exceeds(none, bocd) and _exceeds(bocd, window) and _exceeds(bocd, oracle),
        f"At p = {USUAL_P} the test loss is {_text(none)} with no detection, {_text(bocd)} with "
        f"BOCD, {_text(oracle)} with the oracle and {_text(window)} with a window of 10.",
        Chart("dcml-detectors", [Panel("p", "test loss", _curves(curves), yscale="log")]),
    )


def _window_suffices(study: Variants) -> Finding:
    window, oracle = (study.values("test_loss", name) for name in ("window", "oracle"))
    return Finding(
        "A window of 10 does about as well as the oracle when changes are not frequent (Figure 7).",
        _exceeds(1.1 * oracle, window),
        f"At p = {USUAL_P} the window's test loss is {_offset(window - oracle)} than the "
        "oracle's. The finding would fail if it were more than 10% higher.",
    )


def _bocd_is_late(study: Variants) -> Finding:
    changes, flags, hits = (study.values(name, "bocd") for name in ("changes", "flags", "hits"))
    return Finding(
        "BOCD flags changes late, and misses more than it invents (Figure 7).",
        _exceeds(changes, flags) and _exceeds(flags / 2, hits),
        f"At p = {USUAL_P} a run has {_text(changes)} changes and {_text(flags)} flags, of which "
        f"{_text(hits)} fall on the task that moved. The finding would fail if there were "
        "as many flags as changes, or if half of the flags were on time.",
    )


def _static_bound_is_larger(study: Variants) -> Finding:
    def pair(p: float) -> list[Floats]:
        return [study.values(f"bound_{name}", "oracle", p) for name in ("static", "dynamic")]

    (static, dynamic), (often_static, often_dynamic) = pair(USUAL_P), pair(0.2)
    return Finding(
        "The static AER bound is much larger than the dynamic one (Figure 3).",
        _exceeds(static, 2 * dynamic),
        f"With the oracle at p = {USUAL_P}, the static bound is {_text(static / 1000)} thousand "
        f"and the dynamic one {_text(dynamic / 1000)} thousand. The finding needs the first to be "
        f"over twice the second. At p = 0.2 they are {_text(often_static / 1000)} and "
        f"{_text(often_dynamic / 1000)} thousand. The average excess risk that they bound is "
        f"{_text(study.values('aer', 'oracle'))} at p = {USUAL_P}.",
    )


def _dynamic_bound_follows(study: Variants) -> Finding:
    from bayesmeta.kinds.continual.gaussian.hindsight import Slots, bounds_so_far

    simulated = study.simulate({"runs": TREND_RUNS})
    ends = np.arange(10, study.problem.tasks + 1, 10)
    correlations = []  # [run, bound]
    for history in simulated.histories():
        bounds = bounds_so_far(Slots(simulated.settings, history.w, history.flagged), ends)
        losses = history.test_loss.cumsum(axis=1)[:, ends - 1] / ends
        runs = zip(losses, bounds["bound_dynamic"], bounds["bound_static"], strict=True)
        correlations += [np.corrcoef(run)[0, 1:] for run in runs]
    dynamic, static = np.transpose(correlations)
    return Finding(
        "Over time the dynamic bound follows the mean test loss, and the static does not "
        "(Figure 3).",
        _exceeds(dynamic, 1 / 2) and _exceeds(1 / 2, static),
        f"With the oracle at p = {USUAL_P}, a run's mean test loss so far has a correlation of "
        f"{_text(dynamic)} with its dynamic bound, and {_text(static)} with its static bound. The "
        "finding would fail if the first were below 0.5, or the second above it.",
    )


def _losses(study: Variants, detector: str, overlap: str) -> dict[float, Floats]:
    """At each p, with a window of 1/p."""
    return {p: study.values("test_loss", detector, p, round(1 / p), overlap) for p in CHANCES}


def _leads(study: Variants, overlap: str) -> dict[float, Floats]:
    """The window's test loss minus the oracle's, at each p below 0.1."""
    window, oracle = (_losses(study, name, overlap) for name in ("window", "oracle"))
    return {p: window[p] - oracle[p] for p in CHANCES if p < 0.1}


def _at_each(values: Mapping[float, Floats], write: Callable[[Floats], str]) -> str:
    return " and ".join(f"{write(runs)} at p = {p}" for p, runs in values.items())


def _oracle_leads(study: Variants) -> Finding:
    def panel(overlap: str) -> Panel:
        curves = {name: _losses(study, name, overlap).values() for name in ("window", "oracle")}
        return Panel("p", "test loss", _curves(curves), title=f"Environments overlap {overlap}")

    much, little = (_leads(study, overlap) for overlap in OVERLAPS)
    return Finding(
        "For p < 0.1 the oracle beats a window of 1/p (Figure 8).",
        all(_exceeds(lead, 0) for lead in (*much.values(), *little.values())),
        "Where the environments overlap much, the window's test loss against the oracle's is "
        f"{_at_each(much, _offset)}. Where they overlap little, it is {_at_each(little, _offset)}. "
        "The finding needs it to be clearly higher in all four cases.",
        Chart("dcml-overlap", [panel(overlap) for overlap in OVERLAPS], columns=2),
    )


def _lead_grows(study: Variants) -> Finding:
    much, little = (_leads(study, overlap) for overlap in OVERLAPS)
    growth = {p: little[p] - much[p] for p in much}
    return Finding(
        "The oracle's lead over the window grows when environments overlap less (Figure 8).",
        all(_exceeds(more, 0) for more in growth.values()),
        "When the environments overlap little instead of much, the oracle's lead in test loss "
        f"grows by {_at_each(growth, _text)}.",
    )


def _overlap_helps(study: Variants) -> Finding:
    much, little = (_losses(study, "oracle", overlap) for overlap in OVERLAPS)
    rises = {p: little[p] - much[p] for p in CHANCES}
    shown = [p for p in CHANCES if _exceeds(rises[p], 0)]
    ends = {p: rises[p] for p in (CHANCES[0], CHANCES[-1])}
    return Finding(
        "Environments that overlap more give a smaller test loss (Remark E.2).",
        len(shown) == len(CHANCES),
        f"With the oracle, less overlap makes the test loss {_at_each(ends, _offset)}. The finding "
        f"needs it to be clearly higher at all {len(CHANCES)} values of p, and it is at "
        f"{len(shown)}.",
    )
