"""A sampled interval for the KL divergence between the same sites of two models.

D(p ‖ q) = E_p [log p − log q]. Draws of p come with no posterior draw under q, so where q has
latent sites that cannot be summed, the lower end is contrastive.
"""

import math
from collections.abc import Callable, Sequence

import jax
import numpy as np
from jax import Array

from bayesmeta.core.figure import Figure, within
from bayesmeta.models.bounds import Bounds, figure_of, one_side
from bayesmeta.models.containment import check_containment, draws_escape, is_singular
from bayesmeta.models.evidence import Evidence
from bayesmeta.models.fitted_bounds import divergence_critic
from bayesmeta.models.graph import Names
from bayesmeta.models.methods import METHODS, Method
from bayesmeta.models.program import run
from bayesmeta.models.sampler import ModelSampler

UNDERFLOW = 100.0  # nats, which log(p/q) is taken to exceed where q is below the least float


def divergence_estimator(
    p: ModelSampler,
    q: ModelSampler,
    names: Names,
    confidence: float,
    methods: Sequence[Method] = METHODS,
) -> Callable[[Array], Figure]:
    """Fit and choose the bounds once. The result gives an independent interval for each key."""
    if any(is_singular(n, p.graph.sites[n], q.graph.sites[n]) for n in p.graph.ordered(names)):
        return lambda key: within(math.inf)
    dense = p.graph.sampled(q.graph.sampled(names))
    escapes, doubt = check_containment(p, q, dense)
    if escapes:
        return lambda key: within(math.inf)

    # Fewer sites never have a larger divergence.
    log_p = Evidence(p, p, methods).bounds(p.graph.factors(dense))
    bounds = log_p - Evidence(q, p, methods).bounds(q.graph.factors(dense))
    lower, upper, reason = bounds.lower, bounds.upper, None
    is_exact = bool(lower)  # whether log q is
    if dense != names:
        upper, site = (), p.graph.ordered(names - dense)[0]
        reason = f"site '{site}' is deterministic, so it has no density to bound this end with"
    elif doubt:
        upper, reason = (), doubt
    if dense != names or not is_exact:
        critic = divergence_critic(p, q, p.graph.ordered(names))
        lower = (lower if dense else ()) + one_side(critic, "below")
    summands = p.summands(Bounds(lower, upper))

    def estimate(key: Array) -> Figure:
        below, above = summands(key)
        if is_exact and any(np.isposinf(values).any() for values in below.values()):
            if draws_escape(p, q, dense):
                return within(math.inf)
            why = "q's density is 0 at some draws of p, which may be only by underflow"
            below, _ = p.summands(Bounds(lower), infinity=UNDERFLOW)(key)
            return figure_of(below, {}, p.count, confidence, why)
        is_zero = not any(np.any(values) for values in (*below.values(), *above.values()))
        is_zero = is_zero and _program_text(p, names) == _program_text(q, names)
        return figure_of(below, above, p.count, confidence, reason, is_zero=is_zero)

    return estimate


def _program_text(source: ModelSampler, names: Names) -> str:
    """The compiler's input for a draw of the sites. Equal texts prove that the laws are equal."""

    def draw(key: Array) -> list[Array]:
        values = run(source.graph.model, key=key).values
        return [values[name] for name in sorted(names)]

    return jax.jit(draw).lower(source.key).as_text()
