"""Bounds on the expected logarithm of a marginal density: the best estimator of each factor."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from jax import Array

from bayesmeta.core.arrays import Floats
from bayesmeta.core.progress import track
from bayesmeta.estimators import tails
from bayesmeta.models.bounds import Bounds, Estimator, Side, Sum, Summand
from bayesmeta.models.graph import Factor
from bayesmeta.models.integrand import Integrand
from bayesmeta.models.methods import METHODS, FactorQuery, Method, contrastive, summed
from bayesmeta.models.program import Values
from bayesmeta.models.sampler import ModelSampler, as_rows

NEGLIGIBLE_GAP = 0.05  # nats
CHEAP_TRIALS, TOLERATED_GAP = 2, 0.15  # after so many estimators, such a gap is not worth another
FALLBACK_SHARES = (0.002, 0.02, 0.2, 0.9)

Pilot = Mapping[Side, Floats]
Fallback = Callable[[Values], Floats]  # [draw]: a log density of a factor's observed sites


@dataclass(frozen=True)
class Evidence:
    """Bounds on E Σ weight · log factor, for factors of `own` and draws of `data`."""

    own: ModelSampler
    data: ModelSampler
    methods: Sequence[Method] = METHODS
    _chosen: dict[Factor, Mapping[Side, Estimator]] = field(default_factory=dict)

    def bounds(self, factors: Counter[Factor]) -> Bounds:
        def sums(positive: Side, negative: Side) -> tuple[Sum, ...]:
            sides: dict[Factor, Side] = {
                f: positive if weight > 0 else negative for f, weight in factors.items() if weight
            }
            if any(side not in self._best(f) for f, side in sides.items()):
                return ()
            return (tuple(Summand(factors[f], self._best(f)[s], s) for f, s in sides.items()),)

        return Bounds(sums("below", "above"), sums("above", "below"))

    def _best(self, factor: Factor) -> Mapping[Side, Estimator]:
        if factor not in self._chosen:
            query = FactorQuery(Integrand(self.own.graph, factor), self.own, self.data)
            self.own.require_densities(factor.observed)
            methods = self.methods if factor.latent else [summed]
            if self.own.flaws.keys() & factor.latent:
                methods = [contrastive]  # which draws the latent sites, and never scores them
            self._chosen[factor] = _choose(query, methods)
        return self._chosen[factor]


def _choose(query: FactorQuery, methods: Sequence[Method]) -> Mapping[Side, Estimator]:
    """The tightest estimator of each side on the pilot draws. No costlier method is tried once
    the gap between the sides is small beside the sampling error."""
    tried: dict[Estimator, Pilot] = {}
    fallback = None
    for method in track(methods, "choosing an estimator"):
        if (estimator := method(query)) is None:
            continue
        if estimator.is_exact:
            return {"below": estimator, "above": estimator}
        pilot = query.data.pilot(estimator)
        if fallback := fallback or _fit_fallback(query):
            estimator, pilot = _mixed(estimator, pilot, fallback, query.data.pilot_draws)
        tried[estimator] = pilot
        if _gap(query, tried, estimator) <= _tolerance(query, len(tried)):
            break
    sides: list[Side] = ["below", "above"] if query.has_posterior else ["below"]
    return {side: _tightest(tried, side) for side in sides}


def _tightest(tried: Mapping[Estimator, Pilot], side: Side) -> Estimator:
    """An infinity on the wrong side is an overflow, and no tight bound."""
    means = {estimator: pilot[side].mean() for estimator, pilot in tried.items()}
    sign = -1 if side == "below" else 1
    return min(means, key=lambda e: sign * means[e] if np.isfinite(means[e]) else np.inf)


def _fit_fallback(query: FactorQuery) -> Fallback | None:
    """A heavy-tailed density of the observed sites, given known sites that do not depend on them.

    In the factor's place it gives another joint law, so by Gibbs's inequality its logarithm is
    lower on average. That holds only on the model's own draws.
    """
    graph, observed = query.integrand.graph, query.integrand.factor.observed
    counts = [name for name in observed if graph.sites[name].discrete]
    reals = [name for name in observed if graph.sites[name].fills_its_space]
    if not query.has_posterior or len(counts + reals) < len(observed):
        return None
    given = [n for n in query.integrand.known if graph.ancestors([n]).isdisjoint(observed)]
    examples, parts = query.own.examples, []
    if counts:
        parts.append((counts, tails.heavy_tailed_counts(as_rows(examples, counts))))
    if any(graph.sites[name].size for name in reals):
        parts.append(
            (reals, tails.heavy_tailed(as_rows(examples, reals), as_rows(examples, given)))
        )

    def log_density(values: Values) -> Floats:
        inputs = as_rows(values, given)
        return sum((q(as_rows(values, own), inputs) for own, q in parts), np.zeros(len(inputs)))

    return log_density


def _mixed(
    estimator: Estimator, pilot: Pilot, fallback: Fallback, pilot_draws: Values
) -> tuple[Estimator, Pilot]:
    """The estimator with a share of the fallback in its lower side: the best on the pilot."""

    def mix(found: Pilot, log_q: Floats, share: float) -> Pilot:
        return {
            **found,
            "below": np.logaddexp(np.log1p(-share) + found["below"], np.log(share) + log_q),
        }

    log_q = fallback(pilot_draws)
    share = max(FALLBACK_SHARES, key=lambda share: mix(pilot, log_q, share)["below"].mean())

    def batched(keys: Array, values: Values) -> Pilot:
        return mix(estimator.batched(keys, values), fallback(values), share)

    return Estimator(estimator.name, batched), mix(pilot, log_q, share)


def _gap(query: FactorQuery, tried: Mapping[Estimator, Pilot], latest: Estimator) -> float:
    """Between the best sides so far, in nats. It is NaN or infinite if a side is."""
    with np.errstate(invalid="ignore"):
        if query.has_posterior:
            above, below = (tried[_tightest(tried, side)][side] for side in ("above", "below"))
            return abs(float(np.mean(above - below)))
        # The gap of a log-normal weight is its variance, which a second run shows. On another
        # model's draws both runs can miss the same mass, so that is far too hopeful.
        again = query.data.pilot(latest, repeat=1)["below"]
        return 20 * float(np.mean((again - tried[latest]["below"]) ** 2)) / 2


def _tolerance(query: FactorQuery, trials: int) -> float:
    # The summands of an information spread by about one nat for each root of a dimension.
    sites = (query.own.graph.sites[name] for name in query.integrand.factor.latent)
    dimension = sum(site.size for site in sites if not site.finite)
    least = NEGLIGIBLE_GAP if trials <= CHEAP_TRIALS else TOLERATED_GAP
    return max(least, 2 * (dimension / query.data.count) ** 0.5) / query.own.effort
