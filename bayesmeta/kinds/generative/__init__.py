"""`kind = "generative"`: the supervised setting, with NumPyro programs in place of tables."""

from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING

from bayesmeta.core.figure import Figure
from bayesmeta.core.keys import Keys
from bayesmeta.core.problem import Problem
from bayesmeta.core.sampling import Sampling
from bayesmeta.kinds.kind import ANY, KeysOnly, Kind, Quantity, Range, by_name, lazy_strategy
from bayesmeta.kinds.shared.vocabulary import Central, M, N, central, shared

if TYPE_CHECKING:
    from bayesmeta.simulation.quantities import Simulation


def _read(keys: Keys) -> None:
    from bayesmeta.kinds.generative.keys import read

    read(keys)


def _simulate(problem: Problem, sampling: Sampling) -> "Simulation":
    from bayesmeta.kinds.generative.sampled import setting
    from bayesmeta.simulation.quantities import Simulation

    return Simulation(setting(problem), sampling)


def _model(problem: Problem) -> Callable[[], object]:
    from bayesmeta.kinds.generative.sampled import setting
    from bayesmeta.simulation.model import model

    return model(setting(problem))


def _risks(problem: Problem) -> Range:
    low, high = problem.loss_range or ANY
    return float(low), float(high)


def _gaps(problem: Problem) -> Range:
    low, high = _risks(problem)
    return low - high, high - low


_SAMPLED = central(empirical={"range": _risks}, population={"range": _risks}, gap={"range": _gaps})


def _sigma(solved: KeysOnly) -> Fraction:
    if (problem := solved.numbers.problem).sigma is not None:
        return problem.sigma
    low, high = problem.loss_range
    return (high - low) / 2


def _why_no_sigma(problem: Problem) -> str | None:
    if problem.loss_range or problem.sigma is not None:
        return None
    return "needs the key loss_range, or the key sigma"


def _assumed_sigma(problem: Problem) -> str | None:
    return None if problem.sigma is None else "it is assumed, and not checked"


QUANTITIES: dict[str, Quantity[KeysOnly, Central[Figure]]] = by_name(
    *(shared(name, None, q.sampled, range=q.range) for name, q in _SAMPLED.items()),
    shared("sigma", _sigma, missing=_why_no_sigma, caveat=_assumed_sigma),
    N,
    M,
)

KIND = Kind(
    name="generative",
    module=__name__,
    read=_read,
    quantities=QUANTITIES,
    problems=lazy_strategy(__name__),
    solve=KeysOnly,
    simulate=_simulate,
    inexact=lambda problem: "a problem of programs can only be sampled",
    model=_model,
    share=0.06,
    trial_draws=1024,
)
