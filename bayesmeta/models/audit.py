"""Tests, on a model's own draws, of whether each site's density describes them.

Samplers clip, overflow and round, and some are approximate. Each test is made given the site's
parents, and its threshold is far beyond chance, so that a sound site is not refused.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints

from bayesmeta.models.density import log_prob, meets
from bayesmeta.models.flaws import Flaw
from bayesmeta.models.graph import Graph, Names, Site
from bayesmeta.models.laws import (
    BERNOULLI,
    CATEGORICAL,
    Law,
    core,
    edges,
    is_gated,
    is_transformed,
    nested,
    steps,
    support,
    unvalidated,
    unwrapped,
)
from bayesmeta.models.program import Values

TOLERATED_RUNS = 4  # so few are within an interval's allowance for rare events
TOLERATED_REPEATS = 8  # of one value
MAX_POISSON_RATE = 2e5  # JAX draws in float32: at 1e8 the variance is 1.46 times too large
MAX_SHAPE = 1e10  # beyond it a log density is a difference of terms above 2e11
NEGLIGIBLE_CHANGE = 1e-3  # nats

_SHAPES = ("concentration", "concentration0", "concentration1", "df", "total_count")
_RESCALE = "rescale the site, or write it on another scale, such as its logarithm"


class Findings(NamedTuple):
    """Of one site, in one run or with a first axis for many."""

    broken: dict[str, Array]  # by cause: whether the law is drawn wrongly
    unscored: dict[str, Array]  # by cause: whether the density is not that of the draw
    rounded: dict[str, Array]  # by cause: whether floats are too coarse for the law
    imbalance: Array  # [test, 2]: the sum of a statistic over entries, and of its square
    fingerprint: Array  # of its first entry; NaN if that may repeat


Survey = Callable[[Callable[[Array, Values], dict]], dict]  # maps a function over runs


def audit(graph: Graph, names: Names, survey: Survey) -> dict[str, Flaw]:
    """The flaws of the named sampled sites. A site that cannot even be drawn is refused."""
    flaws = {n: flaw for n in graph.ordered(names) if (flaw := graph.sites[n].flaw)}
    require_drawable(flaws)

    def examine(key: Array, values: Values) -> dict[str, Findings]:
        laws = graph.replay(values).laws
        return {
            name: _examine(jax.random.fold_in(key, i), graph.sites[name], laws[name], values[name])
            for i, name in enumerate(graph.ordered(names - flaws.keys()))
            if graph.sites[name].size and not isinstance(core(laws[name]), BERNOULLI | CATEGORICAL)
        }

    surveyed = survey(examine)
    for name in graph.ordered(surveyed):
        found, law = surveyed[name], graph.sites[name].law_name
        if cause := _frequent(found.broken):
            flaws[name] = Flaw(cause, can_draw=False)
        elif cause := _frequent(found.rounded) or _repeated(found.fingerprint):
            harmless = not _is_felt(graph, names, name, survey)
            flaws[name] = Flaw(f"{law} {cause}", _RESCALE, can_draw=harmless)
        elif cause := _frequent(found.unscored):
            flaws[name] = Flaw(f"{law} {cause}")
        elif _is_imbalanced(found.imbalance):
            flaws[name] = Flaw(f"the draws of {law} do not follow its log_prob", can_draw=False)
    require_drawable(flaws)
    return flaws


def require_drawable(flaws: Mapping[str, Flaw]) -> None:
    for name, flaw in flaws.items():
        if not flaw.can_draw:
            raise flaw.refusal(name)


def _examine(key: Array, site: Site, law: Law, value: Array) -> Findings:
    """NumPyro can score the law that `scan` has stacked, but cannot draw from it again."""
    twin_key, base_key = jax.random.split(key)
    value, event = value.astype(float), tuple(range(-len(site.event), 0))
    twins, unscored = jnp.full((2, *site.shape), jnp.nan), {}
    underflows = jnp.array(False)
    if not site.is_scanned:
        with unvalidated():
            twins = jnp.asarray(core(law).expand(site.entry_shape).sample(twin_key, (2,)), float)
            unscored = dict(_outside_domains(base_key, law))
            for part in filter(is_gated, nested(law) if site.has_atom else ()):
                underflows |= jnp.any(part.base_dist.sample(base_key) == 0)
    density = log_prob(law, value)
    unscored["gives its own draws a density of 0, infinity or NaN"] = ~jnp.isfinite(density).all()

    at_atom = (value == 0) & site.has_atom
    rounded, fingerprint = {}, jnp.array(jnp.nan)
    if site.dimension:
        repeats = ((value == twins[0]) & ~at_atom).all(axis=event)
        rounded["has draws that are rounded onto a bound"] = (_on_edge(law, value) & ~at_atom).any()
        rounded["is too narrow for floats, so that its draws repeat"] = repeats.any()
        rounded["has draws that underflow onto its atom"] = underflows
        first = jnp.where(at_atom, jnp.nan, value).reshape(-1, math.prod(site.event))[0]
        fingerprint = first @ np.sqrt(np.arange(1, len(first) + 1))

    step = (twins[0] - twins[1]) / math.sqrt(max(site.dimension, 1))
    gain = log_prob(law, value + step) - density
    if site.has_atom:
        gain = jnp.where((at_atom | (value + step == 0)).any(axis=event), jnp.nan, gain)
    imbalance = _flows(gain, jnp.sign(step.reshape(*site.entry_shape, -1)[..., 0]))
    return Findings(dict(_beyond_reach(law)), unscored, rounded, imbalance, fingerprint)


def _flows(gain: Array, direction: Array) -> Array:
    """[test, 2]. A step by the difference of two more draws is symmetric. So if it is accepted
    with Barker's chance, detailed balance says that as much mass flows to the left as to the
    right, and as much up the density as down it."""
    flows = jax.nn.sigmoid(gain) * jnp.stack([direction, jnp.tanh(gain / 2)])
    flows = jnp.nan_to_num(flows).reshape(2, -1)
    return jnp.stack([flows.sum(axis=1), (flows**2).sum(axis=1)], axis=1)


def _is_imbalanced(imbalance: Array) -> bool:
    """By Bernstein's inequality, sound draws fail about once in a hundred million times."""
    total, squares = np.sum(imbalance, axis=0).T
    return bool(np.any(abs(total) > 6 * np.sqrt(squares) + 20))


def _on_edge(law: Law, value: Array) -> Array:
    floats = jnp.finfo(float)
    found = [0.0] if unwrapped(support(law)) is constraints.simplex else edges(law)
    near = jnp.zeros(value.shape, dtype=bool)
    for edge in map(jnp.asarray, found):
        near |= jnp.isfinite(edge) & (
            abs(value - edge) <= 2 * (floats.eps * abs(edge) + floats.tiny)
        )
    return near


def _beyond_reach(law: Law) -> Iterator[tuple[str, Array]]:
    """Parameters at which a sampler or a normalising constant is known to lose its digits."""
    for index, part in enumerate(nested(law)):
        name = type(part).__name__ + (f" (part {index} of its law)" if index else "")
        if isinstance(part, dist.Poisson):
            cause = f"{name} has a rate above {MAX_POISSON_RATE:g}, where JAX draws it wrongly"
            yield cause, jnp.any(jnp.asarray(part.rate) > MAX_POISSON_RATE)
        for shape in _SHAPES:
            if shape in vars(part):
                cause = f"{name} has {shape} above {MAX_SHAPE:g}, where rounding swamps its density"
                yield cause, jnp.any(jnp.asarray(getattr(part, shape)) > MAX_SHAPE)


def _outside_domains(key: Array, law: Law) -> Iterator[tuple[str, Array]]:
    """Outside its domain a transform need not be one to one, as a square is not."""
    for part in filter(is_transformed, nested(law)):
        value = jnp.asarray(part.base_dist.sample(key))
        for step in steps(part.transforms):
            inside = meets(step.domain, value, step.domain.event_dim, closed=True)
            yield f"applies {type(step).__name__} outside its domain", ~inside.all()
            value = jnp.asarray(step(value))


def _frequent(causes: Mapping[str, Array]) -> str | None:
    return next((cause for cause, runs in causes.items() if runs.sum() > TOLERATED_RUNS), None)


def _repeated(fingerprints: Array) -> str | None:
    counts = np.unique(fingerprints[~np.isnan(fingerprints)], return_counts=True)[1]
    return (
        "is continuous, but its draws repeat" if counts.max(initial=0) > TOLERATED_REPEATS else None
    )


def _is_felt(graph: Graph, names: Names, name: str, survey: Survey) -> bool:
    """Whether a few roundings of a site change the density of another.

    A coin does not feel that its bias was rounded to 1 − ε, but a function of log(1 − bias) does.
    """
    children = [child for child in graph.ordered(names - {name}) if name in graph.scope(child)]
    if any(graph.sites[child].flaw for child in children):
        return True

    def change(key: Array, values: Values) -> dict[str, Array]:
        floats = jnp.finfo(values[name].dtype)
        nudged = {**values, name: values[name] * (1 - 4 * floats.eps) + 4 * floats.tiny}
        before, after = (graph.replay(own).log_density(children) for own in (values, nudged))
        return {"felt": ~(abs(after - before) <= NEGLIGIBLE_CHANGE)}

    return _frequent(survey(change)) is not None
