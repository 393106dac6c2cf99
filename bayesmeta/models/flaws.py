"""What can be said against a law before it is drawn from: its parameters, and how it is built."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints, transforms

from bayesmeta.core.errors import InputError
from bayesmeta.models.density import log_prob
from bayesmeta.models.laws import (
    Law,
    as_floats,
    components,
    core,
    dimension,
    has_atom,
    is_box,
    is_gated,
    is_mixture,
    is_transformed,
    nested,
    steps,
    support,
    unwrapped,
)

MASS_TOLERANCE = 1e-6  # a table in float32 is off by 2e-8

_CENSORED = (
    dist.LeftCensoredDistribution,
    dist.RightCensoredDistribution,
    dist.IntervalCensoredDistribution,
)
_SPLIT = "draw its parts as sites, and combine them with numpyro.deterministic"


class Flaw(NamedTuple):
    """Why a site's density does not describe its draws."""

    cause: str
    cure: str | None = None
    can_draw: bool = True  # whether the draws may still be used, without the density

    def refusal(self, site: str) -> InputError:
        return InputError(f"site '{site}': {self.cause}", cure=self.cure)


def find_flaw(law: Law) -> Flaw | None:
    """The worst flaw in how the law, or any law inside it, is put together."""
    flaws = [flaw for part in nested(law) if (flaw := _own_flaw(part))]
    if not flaws and any(isinstance(part, dist.Delta) for part in nested(law)):
        return Flaw(f"{type(core(law)).__name__} holds a Delta, which has no density", _SPLIT)
    return min(flaws, key=lambda flaw: flaw.can_draw, default=None)


def scored(law: Law, value: Array) -> Array | Flaw:
    """The log density of each entry, or why there is none that describes the draws."""
    if flaw := find_flaw(law):
        return flaw
    try:
        return log_prob(law, value)
    except (ImportError, NotImplementedError) as error:
        detail = f" ({str(error).rstrip('.')})" if str(error) else ""
        return Flaw(f"NumPyro has no density for this {type(core(law)).__name__}{detail}")


def _own_flaw(law: Law) -> Flaw | None:
    name = type(law).__name__
    if isinstance(law, _CENSORED):
        return Flaw(
            f"{name} scores censored observations, but draws uncensored ones",
            "draw the base law, and censor it with numpyro.deterministic",
            can_draw=False,
        )
    if is_mixture(law) and len({_measure(part) for part in components(law)}) > 1:
        return Flaw(
            f"{name} mixes laws with no common density, such as an atom and a curve", _SPLIT
        )
    if is_transformed(law) or isinstance(law, dist.FoldedDistribution):
        return _transform_flaw(law)
    if is_gated(law) and has_atom(law.base_dist):
        return Flaw(f"{name} puts a second atom on a law that has one", _SPLIT)
    if isinstance(law, dist.GaussianCopula) and not _is_smooth(law.marginal_dist):
        return Flaw(f"{name} has no density if its marginals have atoms", _SPLIT)
    if isinstance(law, dist.EulerMaruyama) and not _is_smooth(law.init_dist):
        return Flaw(f"{name} has no density if its start has atoms", _SPLIT)
    return None


def _is_smooth(law: Law) -> bool:
    return dimension(law) > 0 and not has_atom(law)


def _measure(law: Law) -> tuple[int, bool, type | None]:
    """What its density is taken against. Densities can be added only if this is the same."""
    found = unwrapped(support(law))
    is_plain = is_box(found) or (found.is_discrete and found.event_dim == 0)
    return _event_dimension(law), has_atom(law), None if is_plain else type(found)


def _event_dimension(law: Law) -> int:
    return dimension(law) * math.prod(law.event_shape) // max(math.prod(core(law).event_shape), 1)


def _transform_flaw(law: Law) -> Flaw | None:
    name = type(law).__name__
    if not _is_smooth(law.base_dist):
        return Flaw(f"{name} has no density if its base is discrete or has an atom", _SPLIT)
    if isinstance(law, dist.FoldedDistribution):
        return None
    chain = list(steps(law.transforms))
    if any(unwrapped(step.codomain) is constraints.complex for step in chain):
        return Flaw(f"{name} has complex values", "keep the real parts", can_draw=False)
    if any(isinstance(step, transforms.AbsTransform) for step in chain):
        return Flaw("AbsTransform is not one to one", "use FoldedDistribution, or " + _SPLIT)
    if _event_dimension(law.base_dist) != _event_dimension(law):
        return Flaw(f"{name} declares a support of another dimension than its base's", _SPLIT)
    return None


def parameter_checks(law: Law) -> Iterator[tuple[str, Array, Array]]:
    """For each rule on a parameter: a message with a gap, where it is broken, and by what number.

    NumPyro checks nothing under `jit`, so these are arrays, to be looked at afterwards.
    """
    for part in nested(law):
        yield from _own_checks(part)


def _own_checks(law: Law) -> Iterator[tuple[str, Array, Array]]:
    for name, constraint in law.arg_constraints.items():
        if name not in vars(law) or constraints.is_dependent(constraint):
            continue
        value, what = as_floats(getattr(law, name)), f"{type(law).__name__} has {name}"
        if constraint is constraints.simplex:
            total = value.sum(axis=-1)
            yield f"{what} with an entry of {{}}", ~(value >= 0), value
            yield f"{what} that sum to {{}}, not 1", ~(abs(total - 1) <= MASS_TOLERANCE), total
        elif name == "logits":  # −∞ is an outcome of probability 0
            yield f"{what} with an entry of {{}}", jnp.isnan(value), value
        else:
            entry = value.min(axis=tuple(range(-constraint.event_dim, 0)))
            yield f"{what} = {{}}, outside its domain {constraint}", ~constraint(value), entry
    if isinstance(law, dist.Uniform | dist.DiscreteUniform):
        width = as_floats(law.high) - as_floats(law.low)
        empty = ~(width >= 0) if isinstance(law, dist.DiscreteUniform) else ~(width > 0)
        yield f"{type(law).__name__} has high − low = {{}}", empty, width
