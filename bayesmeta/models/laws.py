"""The structure of a site's law: the laws nested in it, and where its values lie.

A NumPyro distribution declares a support, but a composite one may declare too much or too little.
"""

import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from types import ModuleType
from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.core import Tracer
from jax.typing import ArrayLike
from numpyro.distributions import constraints, transforms
from numpyro.distributions.constraints import Constraint
from numpyro.distributions.discrete import HurdleProbs, ZeroInflatedProbs
from numpyro.distributions.transforms import Transform, biject_to

from bayesmeta.samplers.jitting import is_traced

Law = Any  # a NumPyro distribution, whose parameters are attributes of its subclass alone

# NumPyro keeps its stack of handlers, and whether it validates, in globals. So whatever runs a
# NumPyro program, or applies a handler, holds this lock. `run` takes it itself. A compiled
# function needs it only while it is traced.
NUMPYRO_LOCK = threading.RLock()

BERNOULLI = dist.BernoulliProbs | dist.BernoulliLogits
CATEGORICAL = dist.CategoricalProbs | dist.CategoricalLogits
_WRAPPERS = (dist.ExpandedDistribution, dist.Independent, dist.MaskedDistribution)
_BOXES = (constraints.greater_than, constraints.less_than, constraints.interval)
_MONOTONE = (
    transforms.AffineTransform,
    transforms.ExpTransform,
    transforms.IdentityTransform,
    transforms.PowerTransform,
    transforms.SigmoidTransform,
    transforms.SoftplusTransform,
)

_LOCATED = {"loc": 0, "scale": 0}
# The laws that can be built again from some entries of their parameters. Each parameter is given
# with the number of axes that it has for one entry.
ENTRY_PARAMETERS: dict[type, dict[str, int]] = {
    dist.BernoulliLogits: {"logits": 0},
    dist.BernoulliProbs: {"probs": 0},
    dist.Beta: {"concentration1": 0, "concentration0": 0},
    dist.BinomialLogits: {"logits": 0, "total_count": 0},
    dist.BinomialProbs: {"probs": 0, "total_count": 0},
    dist.CategoricalLogits: {"logits": 1},
    dist.CategoricalProbs: {"probs": 1},
    dist.Cauchy: _LOCATED,
    dist.Dirichlet: {"concentration": 1},
    dist.Exponential: {"rate": 0},
    dist.Gamma: {"concentration": 0, "rate": 0},
    dist.Gumbel: _LOCATED,
    dist.HalfCauchy: {"scale": 0},
    dist.HalfNormal: {"scale": 0},
    dist.Laplace: _LOCATED,
    dist.Logistic: _LOCATED,
    dist.LogNormal: _LOCATED,
    dist.MultivariateNormal: {"loc": 1, "scale_tril": 2},
    dist.Normal: _LOCATED,
    dist.Poisson: {"rate": 0},
    dist.StudentT: {"df": 0, **_LOCATED},
    dist.Uniform: {"low": 0, "high": 0},
}


@contextmanager
def unvalidated() -> Iterator[None]:
    """Without NumPyro's own checks, which name no site, and differ by version and under `jit`."""
    with NUMPYRO_LOCK, numpyro.validation_enabled(False):
        yield


def core(law: Law) -> Law:
    """The law without plates, event axes and masks, none of which changes how an entry is drawn."""
    return core(law.base_dist) if isinstance(law, _WRAPPERS) else law


def is_mixture(law: Law) -> bool:
    return isinstance(law, dist.MixtureSameFamily | dist.MixtureGeneral)


def is_gated(law: Law) -> bool:
    """Whether a gate chooses between 0 and a draw of `base_dist`."""
    return isinstance(law, ZeroInflatedProbs | HurdleProbs)


def is_transformed(law: Law) -> bool:
    """Whether the user put it together from transforms, unlike a LogNormal or a Wishart."""
    generic = dist.TransformedDistribution
    return type(law) is generic or (type(law).log_prob is generic.log_prob and not is_stock(law))


def is_stock(part: Law | Transform) -> bool:
    """Whether NumPyro ships its class."""
    return type(part).__module__.startswith("numpyro.")


def components(mixture: Law) -> list[Law]:
    """One law for each component or, if they are of one family, one that has an axis for them."""
    if isinstance(mixture, dist.MixtureSameFamily):
        return [mixture.component_distribution]
    return list(mixture.component_distributions)


def nested(law: Law) -> Iterator[Law]:
    """The core of the law, and of every law that it is built from."""
    yield (law := core(law))
    parts = [part for name, part in vars(law).items() if not name.startswith("_")]
    for part in [law.mixing_distribution, *components(law)] if is_mixture(law) else parts:
        if isinstance(part, dist.Distribution):
            yield from nested(part)


def steps(chain: Iterable[Transform]) -> Iterator[Transform]:
    """The single transforms of a chain, in the order in which they are applied."""
    for transform in chain:
        if isinstance(transform, transforms.ComposeTransform):
            yield from steps(transform.parts)
        elif isinstance(transform, transforms.IndependentTransform):
            yield from steps([transform.base_transform])
        else:
            yield transform


def is_monotone(step: Transform) -> bool:
    """Whether it maps each number on its own, and keeps or reverses their order."""
    is_inverse = isinstance(step, transforms._InverseTransform)
    return isinstance(step.inv if is_inverse else step, _MONOTONE)


def unwrapped(constraint: Constraint) -> Constraint:
    """The constraint without its event axes."""
    inner = getattr(constraint, "base_constraint", None)
    return constraint if inner is None else unwrapped(inner)


def is_box(constraint: Constraint) -> bool:
    """Whether it holds each real number between two bounds of its own, which may be infinite."""
    constraint = unwrapped(constraint)
    return isinstance(constraint, (type(constraints.real), *_BOXES))


def support(law: Law) -> Constraint:
    """A constraint that the values of an entry meet. For bounds on integers, ask `extent`."""
    law = core(law)
    if not is_mixture(law):
        return law.support
    first, *others = each = [support(component) for component in components(law)]
    if not first.is_discrete and any(unwrapped(c) is not unwrapped(first) for c in others):
        first = constraints.real if all(map(is_box, each)) else first
    elif first.is_discrete:
        first = next((c for c in each if not _is_bounded_count(c)), first)
    missing = law.event_dim - first.event_dim
    return constraints.independent(first, missing) if missing > 0 else first


def is_finite(law: Law) -> bool:
    """Whether an entry has finitely many outcomes, which `Outcomes` can list."""
    found = support(law)
    return unwrapped(found) is found and _is_bounded_count(found)


def _is_bounded_count(constraint: Constraint) -> bool:
    kinds = (type(constraints.boolean), constraints.integer_interval, constraints.multinomial)
    return isinstance(unwrapped(constraint), kinds)


def has_atom(law: Law) -> bool:
    """Whether it is continuous but for mass at 0, as a hurdle makes it."""
    return not support(law).is_discrete and any(map(is_gated, nested(law)))


def bounds(constraint: Constraint) -> tuple[ArrayLike, ArrayLike]:
    """The least and the greatest value; for a multinomial, of its total."""
    constraint = unwrapped(constraint)
    if isinstance(constraint, type(constraints.boolean)):
        return 0, 1
    high = getattr(constraint, "upper_bound", math.inf)
    if isinstance(constraint, constraints.multinomial):
        return high, high
    return getattr(constraint, "lower_bound", -math.inf), high


def extent(law: Law) -> tuple[ArrayLike, ArrayLike]:
    """Bounds on the values of an entry, which need not be reached."""
    law = core(law)
    if is_gated(law):
        return _hull([(0, 0), extent(law.base_dist)])
    if isinstance(law, dist.MixtureSameFamily):  # its components' bounds have an axis more
        low, high = extent(law.component_distribution)
        return _library(low).min(low), _library(high).max(high)
    if is_mixture(law):
        return _hull([extent(component) for component in components(law)])
    low, high = bounds(law.support)
    return known(low), known(high)


def known(array: ArrayLike) -> ArrayLike:
    """In NumPy if it is not traced, since even the least of a JAX array is, inside a trace."""
    return (
        np.asarray(array) if isinstance(array, Array) and not isinstance(array, Tracer) else array
    )


def _hull(extents: list[tuple[ArrayLike, ArrayLike]]) -> tuple[ArrayLike, ArrayLike]:
    lows, highs = zip(*extents, strict=True)
    return reduce(_library(*lows).minimum, lows), reduce(_library(*highs).maximum, highs)


def _library(*arrays: ArrayLike) -> ModuleType:
    """NumPy where it can be used, so that what is known without a run stays known."""
    return jnp if is_traced(arrays) else np


def edges(law: Law) -> list[ArrayLike]:
    """The numbers at which the support of an entry may begin or end, gaps included."""
    law = core(law)
    if isinstance(law, dist.MixtureGeneral):
        return [edge for component in components(law) for edge in edges(component)]
    if isinstance(law, dist.MixtureSameFamily):
        family = law.component_distribution
        each = (jnp.broadcast_to(edge, family.shape()) for edge in edges(family))
        return [own for edge in each for own in jnp.moveaxis(edge, law.mixture_dim, 0)]
    if is_gated(law):
        return [0, *edges(law.base_dist)]
    if isinstance(law, dist.FoldedDistribution):
        return [0, *(jnp.abs(edge) for edge in edges(law.base_dist))]
    if is_transformed(law) and all(map(is_monotone, steps(law.transforms))):
        found = [jnp.asarray(edge, dtype=float) for edge in edges(law.base_dist)]
        for step in steps(law.transforms):
            found = [step(edge) for edge in found]
        return [*found, *extent(law)]
    return list(extent(law))


def free_size(law: Law) -> int | None:
    """How many real numbers fix an entry; None if no smooth map takes them to its support."""
    if support(law).is_discrete or has_atom(law):
        return None
    if is_box(support(law)):  # whose bounds may have the axes of a plate
        return math.prod(core(law).event_shape)
    try:
        return math.prod(biject_to(support(law)).inverse_shape(core(law).event_shape))
    except NotImplementedError:
        return None


def dimension(law: Law) -> int:
    """Of the set that a continuous entry lies in. It is 0 for a discrete one."""
    law = core(law)
    if support(law).is_discrete or isinstance(law, dist.Delta):
        return 0
    size = math.prod(law.event_shape)
    if unwrapped(support(law)) is constraints.sphere:
        return size - size // law.event_shape[-1]
    return size if (free := free_size(law)) is None else free


def as_floats(parameter: object) -> Array:
    return jnp.asarray(parameter, dtype=float)
