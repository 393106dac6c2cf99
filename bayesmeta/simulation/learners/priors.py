"""A prior over pytrees, read as a law on one flat vector of coordinates."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.tree_util import KeyPath, Partial, PyTreeDef, register_dataclass, register_static
from numpyro.distributions.transforms import IdentityTransform, biject_to

from bayesmeta.core.arrays import Floats
from bayesmeta.core.errors import InputError, blaming
from bayesmeta.core.limits import HUGE, Limit
from bayesmeta.models.laws import core
from bayesmeta.models.program import Faults, Trace, require_sound, run
from bayesmeta.samplers.chain import PyTree
from bayesmeta.samplers.chunks import row_keys
from bayesmeta.samplers.jaxprs import trace_repeatable
from bayesmeta.samplers.jitting import QUICK, ROUGH, STATIC, jit

VALUES = Limit(4096, "values")  # of a discrete prior


@register_static
@dataclass(frozen=True)
class Layout:
    """The sites of a prior, in the order of the leaves that it returns."""

    tree: PyTreeDef  # pyright: ignore[reportInvalidTypeForm]
    names: tuple[str, ...]
    shapes: tuple[tuple[int, ...], ...]  # of the coordinates
    choices: tuple[int, ...] | None  # for each coordinate, if the prior is discrete
    real: bool  # whether the coordinates are the values themselves

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes))

    @property
    def grid(self) -> Floats:
        """Every value of a discrete prior: [value, coordinate]."""
        return np.indices(self.choices or (), dtype=float).reshape(self.size, -1).T


@register_dataclass
@dataclass(frozen=True)
class Prior:
    """`make(context)` gives a distribution, a pytree of them, or the sites of a NumPyro program.

    A continuous site's coordinates are unconstrained; a discrete site's number its outcomes.
    """

    make: Partial
    layout: Layout = field(metadata=STATIC)

    def trace(self, x: Array, context: PyTree) -> Trace:
        names, shapes = self.layout.names, self.layout.shapes
        pieces = jnp.split(x, np.cumsum([math.prod(shape) for shape in shapes])[:-1])
        sites = {n: p.reshape(shape) for n, p, shape in zip(names, pieces, shapes, strict=True)}
        if self.layout.choices is None:
            return run(_program, self.make, context, free=sites)

        def outcome(site: dict) -> Array:
            return _outcomes(site["fn"])[sites[site["name"]].astype(int)]

        return run(_program, self.make, context, choose=outcome)

    def value(self, x: Array, context: PyTree) -> PyTree:
        return self.trace(x, context).output

    def log_density(self, x: Array, context: PyTree) -> Array:
        return self.trace(x, context).log_density()

    def draw(self, key: Array, context: PyTree) -> Array:
        if self.layout.choices is not None:
            grid = jnp.asarray(self.layout.grid)
            return jax.random.choice(
                key, grid, p=jnp.exp(jax.vmap(self.log_density, (0, None))(grid, context))
            )
        free = run(_program, self.make, context, key=key).unconstrained()
        return jnp.concatenate([free[name].ravel() for name in self.layout.names]).astype(float)

    def coordinates(self, value: PyTree) -> Array:
        """Those of a value of a prior over all reals. One array stands for every leaf."""
        tree, shapes = self.layout.tree, self.layout.shapes
        one = isinstance(value, Array | np.ndarray | np.number | float | int)
        leaves = [value] * len(shapes) if one else tree.flatten_up_to(value)
        spread = map(jnp.broadcast_to, (jnp.asarray(leaf, float) for leaf in leaves), shapes)
        return jnp.concatenate([leaf.ravel() for leaf in spread])


def read_prior(make: Partial, context: PyTree) -> tuple[Prior, PyTree]:
    """The prior, and the shapes of its values. Nothing is computed."""
    _, (layout, value) = trace_repeatable(_layout, make, context)
    VALUES.require(min(math.prod(layout.choices or ()), HUGE), "it has")
    return Prior(make, layout), value


@jit(ROUGH)
def draw_coordinates(key: Array, rows: Array, prior: Prior, contexts: PyTree) -> Array:
    return jax.vmap(prior.draw)(row_keys(key, rows), contexts)


def checked_values(prior: Prior, x: Floats, contexts: PyTree, name: str) -> PyTree:
    """The value of each row of `x`. Refuses bad parameters, and draws that are not finite."""
    values, faults = jax.device_get(_values(prior, x, contexts))
    with blaming(f"{name}.prior"):
        require_sound(faults)
    return values


@jit(QUICK)
def _values(prior: Prior, x: Array, contexts: PyTree) -> tuple[PyTree, Faults]:
    def one(x: Array, context: PyTree) -> tuple[PyTree, Faults]:
        trace = prior.trace(x, context)
        return trace.output, trace.faults()

    return jax.vmap(one)(x, contexts)


def _program(make: Partial, context: PyTree) -> PyTree:
    return draw_laws(make(context))


def draw_laws(tree: PyTree) -> PyTree:
    """A NumPyro program that draws each distribution of a pytree, at a site named by its path."""

    def drawn(path: KeyPath, leaf: Any) -> object:
        name = jax.tree_util.keystr(path, simple=True, separator=".") or "value"
        return numpyro.sample(name, leaf) if is_law(leaf) else leaf

    return jax.tree.map_with_path(drawn, tree, is_leaf=is_law)


def is_law(value: object) -> bool:
    return isinstance(value, dist.Distribution)


def _outcomes(law: Any) -> Array:
    with jax.ensure_compile_time_eval():
        return core(law).enumerate_support(expand=False).ravel()


def _layout(make: Partial, context: PyTree) -> tuple[Layout, PyTree]:
    trace = run(_program, make, context)
    leaves, tree = jax.tree.flatten(trace.output)
    site_of = {id(trace.values[name]): name for name in trace.laws}
    names = tuple(site_of.get(id(leaf), "") for leaf in leaves)
    if not names or sorted(names) != sorted(trace.laws):
        raise InputError(
            "expected a NumPyro distribution, a pytree of them, or a program that returns each of "
            "its sites as it was drawn; transform the values inside the loss instead"
        )
    laws = [core(trace.laws[name]) for name in names]
    layout = partial(Layout, tree, names)
    if len(trace.continuous) == len(names):
        free = trace.unconstrained()
        real = all(_is_identity(biject_to(law.support)) for law in laws)
        return layout(tuple(free[name].shape for name in names), None, real), trace.output
    if not all(law.has_enumerate_support for law in laws):
        raise InputError("its sites must all be continuous, or all have finitely many values")
    counts = np.repeat([len(_outcomes(law)) for law in laws], [leaf.size for leaf in leaves])
    return layout(tuple(x.shape for x in leaves), tuple(counts.tolist()), False), trace.output


def _is_identity(transform: object) -> bool:
    return isinstance(getattr(transform, "base_transform", transform), IdentityTransform)
