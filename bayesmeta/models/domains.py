"""Parameters that rounding has put just past a closed end of their domain, as 9 × (1/9) may be."""

import copy
from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import lax
from jax.core import Tracer
from numpyro.distributions import constraints
from numpyro.distributions.constraints import Constraint

from bayesmeta.models.laws import Law, bounds, unwrapped

OVERSHOOT = {np.dtype("float32"): 5e-7, np.dtype("float64"): 1e-13}


def within_domain(law: Law) -> Law:
    """The law with such parameters on their ends. It is a copy, since a model may keep its laws."""
    changed = {}
    for name, part in vars(law).items():
        if isinstance(part, dist.Distribution):
            changed[name] = within_domain(part)
        elif isinstance(part, list) and all(isinstance(x, dist.Distribution) for x in part):
            changed[name] = list(map(within_domain, part))
        elif name == "total_count":
            changed[name] = _as_default_integer(part)
        elif ends := _closed_ends(law.arg_constraints.get(name)):
            changed[name] = _snapped(part, *ends)
    if all(part is vars(law)[name] for name, part in changed.items()):
        return law
    own = copy.copy(law)
    vars(own).update(changed)
    return own


def _as_default_integer(count: Any) -> object:
    """With 64 bits, NumPyro's binomial sampler fails on a count that has 32."""
    dtype, default = getattr(count, "dtype", None), jnp.result_type(int)
    if dtype is None or dtype.kind not in "iu" or dtype.itemsize >= default.itemsize:
        return count
    return (count if isinstance(count, Tracer) else np.asarray(count)).astype(default)


def _closed_ends(constraint: Constraint | None) -> tuple[float, float] | None:
    if constraint is constraints.simplex:
        return 0, np.inf
    if constraint is not None and unwrapped(constraint) in (
        constraints.unit_interval,
        constraints.nonnegative,
    ):
        return 0, float(np.asarray(bounds(constraint)[1]))
    return None


def _snapped(value: object, low: float, high: float) -> object:
    x = jnp.asarray(value) if isinstance(value, Tracer) else np.asarray(value)
    if (tolerance := OVERSHOOT.get(x.dtype)) is None:
        return value
    if not isinstance(x, np.ndarray):
        inside = lax.clamp(x.dtype.type(low), x, x.dtype.type(high))
        return lax.select(abs(x - inside) <= tolerance, inside, x)
    is_past = ((x < low) & (x >= low - tolerance)) | ((x > high) & (x <= high + tolerance))
    return jnp.asarray(np.where(is_past, x.clip(low, high), x)) if is_past.any() else value
