"""A model in which a deterministic site such as `a + scale * noise` is drawn, and has a density.

That is the same model if the site is affine in a noise site that nothing else reads. The noise is
then worked out from the site, and is a site no longer.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.extend.core import ClosedJaxpr, Var, jaxpr_as_fun
from jax.typing import ArrayLike
from numpyro.distributions.transforms import AffineTransform
from numpyro.primitives import Messenger

from bayesmeta.models.dependence import MAX_ENTRIES, nothing, sets_read, singletons
from bayesmeta.models.graph import Graph, Names, read_graph
from bayesmeta.models.laws import Law, core
from bayesmeta.models.network.primitives import MOVES
from bayesmeta.models.network.routine import Routine, type_of
from bayesmeta.models.program import run
from bayesmeta.models.rewriting import hide, outside

MAX_MIXED = 256  # numbers of normal noise, where an entry of the site reads several
LEAST_PIVOT = 1e-6  # of a correlation's root; a smaller one may be the rounding of 0

_SYMMETRIC = (dist.Cauchy, dist.Laplace, dist.Logistic, dist.Normal)
# The primitives that are affine in all their operands together, in one at a time, or in the first.
_JOINTLY = {"add", "add_any", "sub", "neg", "reduce_sum", "cumsum", *MOVES} - {"stop_gradient"}
_SINGLY = {"mul", "dot_general"}
_IN_THE_FIRST = {"div", "gather", "dynamic_slice", "convert_element_type"}


@dataclass(frozen=True)
class _Affine:
    site: str
    noise: str
    others: tuple[str, ...]  # the other sampled sites that it is a function of
    function: Callable[..., Array]  # of the noise, and then of the others
    is_entrywise: bool


def with_densities(graph: Graph, names: Names) -> Graph:
    """The graph of a model with the same law of the named sites, more of which are sampled."""
    for name in graph.ordered(names - graph.sampled(names)):
        noises = reversed(graph.ordered(graph.sites[name].parents - names))
        if affine := next(filter(None, (_affine(graph, name, noise) for noise in noises)), None):
            graph = read_graph(_Drawing(graph, affine))
    return graph


def _affine(graph: Graph, name: str, noise: str) -> _Affine | None:
    site, source = graph.sites[name], graph.sites[noise]
    readers = [n for n, other in graph.sites.items() if noise in other.parents]
    if readers != [name] or not source.fills_its_space or source.flaw or source.is_scanned:
        return None
    if site.is_copy or site.is_scanned or site.dtype != float or not 0 < site.size <= source.size:
        return None
    if source.size > MAX_ENTRIES:
        return None
    others, order = graph.ordered(graph.sources([name]) - {noise}), list(graph.sites)
    later = graph.ancestors(others) & set(order[order.index(noise) :])
    if any(graph.sites[n].is_scanned for n in later):  # which could not be drawn ahead of its turn
        return None
    shapes = [graph.sites[n].form for n in (noise, *others)]

    def value(*given: Array) -> Array:
        return run(graph.model, values=dict(zip((noise, *others), given, strict=True))).values[name]

    program = jax.make_jaxpr(value)(*shapes)
    routine = Routine(program)
    if _varying(routine, [True] + [False] * len(others)) != [True]:
        return None
    live = program.jaxpr.replace(eqns=[step.equation for step in routine.steps])
    evaluate = jaxpr_as_fun(ClosedJaxpr(live, program.consts))

    def function(*given: Array) -> Array:
        return evaluate(*given)[0]

    bits = singletons(0, source.size)
    sets = [bits.reshape(source.shape), *(nothing(shape.shape) for shape in shapes[1:])]
    found = sets_read(function, shapes, sets) if site.shape == source.shape else None
    if found is not None and np.array_equal(found.ravel(), bits):
        return _Affine(name, noise, others, function, True)
    is_normal = source.law_name == "Normal" and source.size <= MAX_MIXED and len(site.shape) <= 1
    return _Affine(name, noise, others, function, False) if is_normal else None


def _varying(routine: Routine, inputs: Sequence[bool]) -> list[bool] | None:
    """Which results vary with the marked inputs. None unless all are affine in them."""
    marked = {var for var, varies in zip(routine.arguments, inputs, strict=True) if varies}
    for step in routine.steps:
        name, results = step.equation.primitive.name, step.equation.outvars
        if not any(read := [isinstance(x, Var) and x in marked for x in step.inputs]):
            continue
        if name == "jit":
            found = _varying(step.bodies[0], read)
        else:
            is_affine = (
                name in _JOINTLY
                or (name in _SINGLY and sum(read) == 1)
                or (name in _IN_THE_FIRST and not any(read[1:]))
                or (name == "select_n" and not read[0])
            )
            is_rounded = any(type_of(var).dtype != float for var in results)
            found = [True] * len(results) if is_affine and not is_rounded else None
        if found is None:
            return None
        marked.update(var for var, varies in zip(results, found, strict=True) if varies)
    return [isinstance(x, Var) and x in marked for x in routine.outputs]


@dataclass(frozen=True)
class _Drawing:
    """The rewritten model."""

    graph: Graph
    affine: _Affine

    def __call__(self) -> None:
        with _InPlaceOfNoise(self.graph, self.affine):
            self.graph.model()


class _InPlaceOfNoise(Messenger):
    def __init__(self, graph: Graph, affine: _Affine) -> None:
        super().__init__()
        self._graph, self._affine = graph, affine
        self._values: dict[str, ArrayLike] = {}

    def process_message(self, msg: dict) -> None:
        if msg["type"] not in ("sample", "deterministic"):
            return
        if msg["name"] == self._affine.noise:
            hide(msg, self._draw(core(msg["fn"])))
        elif msg["name"] in self._values:
            hide(msg, self._values[msg["name"]])

    def postprocess_message(self, msg: dict) -> None:
        if msg["type"] == "sample":
            self._values[msg["name"]] = msg["value"]

    def _draw(self, law: Law) -> Array:
        """Draw the site, after any others that it needs. Gives a value of the noise that fits."""
        graph, affine, values = self._graph, self._affine, self._values
        for name in graph.ordered(graph.random_ancestors(affine.others) - values.keys()):
            with outside(None):
                own = core(run(graph.model, values=values).laws[name])
            with outside(self):
                values[name] = numpyro.sample(name, own.expand(graph.sites[name].entry_shape))
        others = [jnp.asarray(values[n], graph.sites[n].dtype) for n in affine.others]
        shape = graph.sites[affine.noise].shape
        image = _entrywise if affine.is_entrywise else _mixed
        law, preimage = image(lambda noise: affine.function(noise, *others), law, shape)
        with outside(self):
            values[affine.site] = numpyro.sample(affine.site, law)
        return preimage(jnp.asarray(values[affine.site])).reshape(shape)


Image = tuple[Law, Callable[[Array], Array]]  # the law of the site, and a noise for each value


def _entrywise(function: Callable[[Array], Array], law: Law, shape: tuple[int, ...]) -> Image:
    """A law of the same family if there is one, since that can be drawn in parts."""
    shift, scale = jax.jvp(function, (jnp.zeros(shape),), (jnp.ones(shape),))
    if type(law) in _SYMMETRIC:
        image = type(law)(shift + scale * law.loc, abs(scale) * law.scale)
    elif type(law) is dist.StudentT:
        image = dist.StudentT(law.df, shift + scale * law.loc, abs(scale) * law.scale)
    elif type(law) is dist.Uniform:
        ends = shift + scale * law.low, shift + scale * law.high
        image = dist.Uniform(jnp.minimum(*ends), jnp.maximum(*ends))
    else:
        base = law.expand(shift.shape[: shift.ndim - law.event_dim])
        image = dist.TransformedDistribution(base, AffineTransform(shift, scale))
    return image, lambda value: (value - shift) / scale


def _mixed(function: Callable[[Array], Array], law: Law, shape: tuple[int, ...]) -> Image:
    """Of independent normal noise, by any matrix. One of too low a rank gives NaN."""
    centre, spread = (jnp.broadcast_to(x, shape).astype(float) for x in (law.loc, law.scale))
    mean = function(centre)
    slopes = (jax.jacfwd(function)(centre) * spread).reshape(mean.size, -1)
    covariance = slopes @ slopes.T
    root = jnp.linalg.cholesky(covariance)
    has_rank = (jnp.diag(root) > LEAST_PIVOT * jnp.sqrt(jnp.diag(covariance))).all()
    root = jnp.where(has_rank, root, jnp.nan)

    def preimage(value: Array) -> Array:
        weights = jax.scipy.linalg.cho_solve((root, True), jnp.ravel(value - mean))
        return centre + spread * (weights @ slopes).reshape(shape)

    if mean.ndim == 0:
        return dist.Normal(mean, root[0, 0]), preimage
    return dist.MultivariateNormal(mean, scale_tril=root), preimage
