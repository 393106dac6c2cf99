"""`kind = "generative"`: the supervised setting, with NumPyro programs in place of tables."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from bayesmeta.arithmetic.floats import Array
from bayesmeta.core.keys import Keys
from bayesmeta.core.problem import Problem
from bayesmeta.core.sampling import Sampling
from bayesmeta.formula.learner_names import two_levels
from bayesmeta.kinds.kind import (
    ANY,
    KeysOnly,
    Kind,
    Quantity,
    Range,
    SampledTerms,
    Variables,
    by_name,
    constant,
    lazy_strategy,
)
from bayesmeta.kinds.numbers import Numbers
from bayesmeta.kinds.shared.formulas import of_any_finite_kind, of_samples, with_formulas
from bayesmeta.kinds.shared.vocabulary import M, N, central, shared

if TYPE_CHECKING:
    from bayesmeta.simulation.quantities import Simulation


ASSUMED = "it is assumed, and not checked, for the loss and for the adapted risks across tasks"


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
    return None if problem.sigma is None else ASSUMED


def _terms(simulation: "Simulation") -> SampledTerms:
    from bayesmeta.simulation.formulas.figures import TermFigures

    return TermFigures(simulation)


def _losses(numbers: Numbers, name: str) -> Array:
    from bayesmeta.kinds.generative.sampled import loss_extent

    low, high = _risks(numbers.problem)
    typed = loss_extent(numbers.problem)
    if typed.whole and typed.distinct <= 2:
        return np.array([typed.low, typed.high])
    return np.array([low, high if math.isinf(high - low) else (low + high) / 2, high])


def _why_no_beta(problem: Problem) -> str | None:
    return None if problem.base.learner == "gibbs" else "needs a Gibbs base learner"


_NAMED: dict[str, Quantity[KeysOnly, "Simulation"]] = by_name(
    *(shared(name, None, q.sampled, range=q.range) for name, q in _SAMPLED.items()),
    shared("gap_env", None, lambda found: found.gap_env, range=_gaps, listed=False),
    shared("gen", None, lambda found: found.gen, range=_gaps, listed=False),
    shared("sigma", _sigma, missing=_why_no_sigma, caveat=_assumed_sigma, rational=True),
    replace(constant("base.beta", r"\beta", "the key base.beta"), missing=_why_no_beta),
    N,
    M,
)
QUANTITIES = with_formulas(_NAMED, {**of_any_finite_kind(), **of_samples()})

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
    variables=Variables(cache(two_levels), None, _losses, learner="base"),
    sample_terms=_terms,
    share=0.06,
    trial_draws=1024,
)
