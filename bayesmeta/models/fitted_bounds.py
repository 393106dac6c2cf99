"""Bounds that need only draws, for sites with no density. Each is valid however poor its fit.

A contrastive bound scores a true draw against independent copies. It is at most log(copies + 1).
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array

from bayesmeta.estimators.critics import fit_pair_critic, fit_ratio_critic
from bayesmeta.estimators.densities import integer_code
from bayesmeta.estimators.regression import fit_least_squares
from bayesmeta.estimators.variational import info_nce
from bayesmeta.models.bounds import Estimator, Side, for_each_draw
from bayesmeta.models.program import Values, run
from bayesmeta.models.sampler import ModelSampler, as_rows, as_vector

COPIES = 255


def information_critic(source: ModelSampler, x: Sequence[str], y: Sequence[str]) -> Estimator:
    """I(x; y) from below, with copies of x."""
    scores = fit_pair_critic(source.key, as_rows(source.examples, x), as_rows(source.examples, y))
    cells = source.copies(COPIES) * source.graph.size

    def estimate(key: Array, values: Values) -> dict[Side, Array]:
        xs = jnp.vstack([as_vector(values, x), _draw_copies(source, key, x)])
        return {"below": info_nce(scores(xs, as_vector(values, y)[None])[0])}

    return Estimator("fitted contrastive", for_each_draw(estimate, cells))


def divergence_critic(p: ModelSampler, q: ModelSampler, names: Sequence[str]) -> Estimator:
    """D(p ‖ q) from below, with copies drawn from q."""
    scores = fit_ratio_critic(p.key, as_rows(p.examples, names), as_rows(q.examples, names))
    cells = q.copies(COPIES) * q.graph.size

    def estimate(key: Array, values: Values) -> dict[Side, Array]:
        points = jnp.vstack([as_vector(values, names), _draw_copies(q, key, names)])
        return {"below": info_nce(scores(points))}

    return Estimator("fitted contrastive", for_each_draw(estimate, cells))


def decoder(source: ModelSampler, x: Sequence[str], known: Sequence[str]) -> Estimator | None:
    """E log p(x | known) from below, by a Gaussian regression (Barber and Agakov, 2003)."""
    fit = fit_least_squares(as_rows(source.examples, x), as_rows(source.examples, known))
    if fit is None:
        return None

    def estimate(key: Array, values: Values) -> dict[Side, Array]:
        return {"below": fit.log_density(as_vector(values, x), as_vector(values, known))}

    return Estimator("fitted decoder", for_each_draw(estimate))


def code_length(source: ModelSampler, names: Sequence[str]) -> Estimator:
    """The entropy of integer sites from above: −log of their frequency in other draws."""
    log_mass = integer_code(as_rows(source.examples, names))
    return Estimator(
        "code length",
        for_each_draw(lambda key, values: {"above": -log_mass(as_vector(values, names))}),
    )


def _draw_copies(source: ModelSampler, key: Array, names: Sequence[str]) -> Array:
    """[copy, coordinate]. Each draw has its own, so that the summands are independent."""
    draw = jax.vmap(lambda key: as_vector(run(source.graph.model, key=key).values, names))
    return draw(jax.random.split(key, source.copies(COPIES)))
