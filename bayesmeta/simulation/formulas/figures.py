"""The Figure of a term, from the runs of a simulation."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np

from bayesmeta.core.arrays import Floats
from bayesmeta.core.errors import TooLarge
from bayesmeta.core.figure import Figure, failure, is_sharp, sampled, within
from bayesmeta.formula.interpreting import TOO_DEEP, identify
from bayesmeta.formula.tree import Term, Undefined
from bayesmeta.samplers.precision import precision
from bayesmeta.simulation.formulas import variables
from bayesmeta.simulation.formulas.interpreter import SimulatedTerm
from bayesmeta.simulation.formulas.measuring import Measurements
from bayesmeta.simulation.formulas.objects import Measurement
from bayesmeta.simulation.formulas.value_types import ValueTypes
from bayesmeta.simulation.formulas.variables import RunBounds, Variable
from bayesmeta.simulation.quantities import Simulation

# The figure of a named scalar, or of the one that a term spells out; None if there is none.
Scalars = Callable[[Term | str], Figure | None]
MAX_REASONS = 3
NO_VALUE = "it has no value, as with the root of a negative number"


class TermFigures:
    """Each figure has the simulation's confidence, less the error rates of the scalars in it."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation, self._types = simulation, ValueTypes(simulation.setting)
        self._measurements = Measurements(simulation.training, self._types)
        self._figures: dict[Hashable, Figure] = {}

    @precision()
    def figure(
        self,
        term: Term,
        parameters: Mapping[str, Fraction],
        scalars: Scalars,
    ) -> Figure:
        key = identify(term, parameters)
        if key not in self._figures:
            try:
                self._figures[key] = self._estimate(term, parameters, scalars)
            except RecursionError:
                raise TooLarge(TOO_DEEP) from None
        return self._figures[key]

    def _estimate(self, term: Term, parameters: Mapping[str, Fraction], scalars: Scalars) -> Figure:
        simulation, used = self._simulation, {}

        def quantity(node: Term | str) -> Variable | None:
            if (figure := scalars(node)) is None:
                return None
            if figure.confidence is None and is_sharp(figure, variables.ROUNDING):
                return variables.constant(figure.value)
            used[id(figure)] = figure
            return variables.between(
                RunBounds(*map(np.asarray, (figure.value, figure.low, figure.high)))
            )

        runs, sampling = simulation.training.draws, simulation.sampling
        root = SimulatedTerm(simulation.setting, self._types, runs, quantity).read(term, parameters)
        if root.constant is not None:
            return _of_constant(root.constant)
        graph = list(variables.below(root))
        statistics = sum(x.is_statistic for x in graph)
        self._measurements.take(x.measurement for x in graph if x.measurement)
        reader = _AllRuns(
            self._measurements, sampling.seed, runs, sampling.alpha / 2 / max(statistics, 1)
        )
        with np.errstate(all="ignore"):
            value, low, high = map(float, reader.read(root)[:3])
        if math.isnan(low) or math.isnan(high):
            raise Undefined(NO_VALUE)
        reasons = [*(x.lacks for x in graph), *reader.reasons, *(x.reason for x in used.values())]
        chains = simulation.chains(base=any(x.measurement for x in graph))
        figure = sampled(
            np.nan_to_num(value),
            low,
            high,
            confidence=sampling.confidence - sum(1 - (x.confidence or 1) for x in used.values()),
            draws=chains.draws or {"term": reader.draws[0] if reader.draws else [value]},
            diagnostics=replace(chains.diagnostics, draws=runs),
            reason="; ".join(list(dict.fromkeys(filter(None, reasons)))[:MAX_REASONS]) or None,
        )
        if fault := next(filter(None, map(failure, used.values())), None):
            return replace(figure, diagnostics={**(figure.diagnostics or {}), "failure": fault})
        return figure


def _of_constant(value: float) -> Figure:
    if math.isnan(value):
        raise Undefined(NO_VALUE)
    is_exact = value.is_integer() or math.isinf(value)
    return within(value, 0.0 if is_exact else variables.ROUNDING * abs(value))


@dataclass
class _AllRuns:
    """A `RunReader`. What is not random is computed once, even by readers that are made apart."""

    measurements: Measurements
    seed: int
    runs: int
    alpha: float
    reasons: list[str | None] = field(default_factory=list)
    draws: list[Floats] = field(default_factory=list)  # those of the first statistic
    _fixed: dict[Variable, RunBounds] = field(default_factory=dict)
    _varying: dict[Variable, RunBounds] = field(default_factory=dict)

    def read(self, variable: Variable) -> RunBounds:
        held = self._varying if variable.random else self._fixed
        if variable not in held:
            held[variable] = variable.compute(self)
        return held[variable]

    def measured(self, measurement: Measurement) -> Floats:
        return self.measurements[measurement]

    def uniform(self, name: str) -> Floats:
        digest = hashlib.blake2b(name.encode(), digest_size=16).digest()
        return np.random.default_rng([self.seed, int.from_bytes(digest)]).random(self.runs)

    def note(self, reason: str | None, draws: Floats) -> None:
        self.reasons.append(reason)
        self.draws[:] = self.draws or [draws]

    def apart(self) -> _AllRuns:
        return replace(self, _varying={})
