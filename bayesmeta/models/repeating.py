"""Many independent runs of a NumPyro program, as sites of the model that calls it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array
from jax.core import Tracer
from jax.tree_util import KeyPath

from bayesmeta.models.laws import ENTRY_PARAMETERS, Law, core
from bayesmeta.models.program import Model, Trace, Values, run
from bayesmeta.samplers.chain import PyTree
from bayesmeta.samplers.jitting import is_traced

# It calls a function on its arguments, unseen by NumPyro's handlers and in a precision that suits.
Apart = Callable[..., Any]


def repeat(
    name: str, program: Model, argument: PyTree, shape: tuple[int, ...], apart: Apart
) -> PyTree:
    """Run `program` on each entry of `argument`, whose arrays have `shape` as their first axes.

    The result has those axes too, and is the site `name`. If it is a pytree, each array of it is a
    site as well, such as `name.0`. Those that the program drew are sampled sites, and its other
    draws are called `name/site`. Where NumPyro cannot stack a law, each run has sites of its own.
    """

    def mapped(function: Callable[[Trace], PyTree]) -> Callable[[PyTree, Values], PyTree]:
        def one(argument: PyTree, values: Values) -> PyTree:
            return function(run(program, argument, values=values))

        for size in reversed(shape):
            one = jax.vmap(one, axis_size=size)
        return one

    def each(function: Callable[[Trace], PyTree], values: Values) -> PyTree:
        return apart(mapped(function), argument, values)

    names: dict[str, str] = {}  # of the program's sampled sites, in its order
    stackable: list[bool] = []

    def survey(trace: Trace) -> None:
        leaves = jax.tree.leaves_with_path(trace.output)
        returned = {id(leaf): _path(name, path) for path, leaf in reversed(leaves)}
        names.update({n: returned.get(id(trace.values[n]), f"{name}/{n}") for n in trace.laws})
        stackable.extend(not shape or _can_stack(law) for law in trace.laws.values())
        stackable.append(not trace.scanned)

    apart(partial(jax.eval_shape, mapped(survey)), argument, {})
    if all(stackable):
        values: dict[str, Array] = {}
        for site, new_name in names.items():
            values[site] = jnp.asarray(
                numpyro.sample(new_name, _stacked(each, site, values, shape))
            )
        output, sampled = each(lambda trace: trace.output, values), set(names.values())
    else:
        output, sampled = _one_by_one(name, program, argument, shape), set()
    recorded = {_path(name, path): leaf for path, leaf in jax.tree.leaves_with_path(output)}
    for site, value in (recorded | {name: output}).items():
        if site not in sampled:
            numpyro.deterministic(site, value)
    return output


def _path(name: str, path: KeyPath) -> str:
    return ".".join(filter(None, [name, jax.tree_util.keystr(path, simple=True, separator=".")]))


def _law_of(trace: Trace, site: str) -> Law:
    """With any axes that the program asked for by `sample_shape`."""
    law, shape = trace.laws[site], trace.values[site].shape
    extra = shape[: len(shape) - len(law.shape())]
    return law.expand_by(extra) if extra else law


def _can_stack(law: Law) -> bool:
    return not is_traced(law) or type(core(law)) in ENTRY_PARAMETERS


def _stacked(
    each: Callable[..., PyTree], site: str, values: dict[str, Array], shape: tuple[int, ...]
) -> Law:
    """The law of a site in all the runs, given the values of the sites before it."""
    if not shape:
        return each(lambda trace: _law_of(trace, site), values)
    builders: list[Callable[[dict[str, Array]], Law]] = []

    def varying(trace: Trace) -> dict[str, Array]:
        law, inner = _law_of(trace, site), core(trace.laws[site])
        if not is_traced(law):
            builders.append(lambda parameters: law.expand(shape + law.batch_shape))
            return {}
        entries = law.shape()[: len(law.shape()) - inner.event_dim]
        kind, events, fixed, found = type(inner), law.event_dim - inner.event_dim, {}, {}
        for parameter, axes in ENTRY_PARAMETERS[kind].items():
            value = getattr(inner, parameter)
            if isinstance(value, Tracer):
                found[parameter] = jnp.broadcast_to(
                    value, entries + value.shape[value.ndim - axes :]
                )
            else:  # kept as it is, so that a known bound stays known
                fixed[parameter] = value
        builders.append(
            lambda parameters: kind(**fixed, **parameters).expand(shape + entries).to_event(events)
        )
        return found

    parameters = each(varying, values)
    return builders[0](parameters)


def _one_by_one(name: str, program: Model, argument: PyTree, shape: tuple[int, ...]) -> PyTree:
    def one(place: tuple[int, ...]) -> PyTree:
        scoped = numpyro.handlers.scope(program, "/".join([name, *map(str, place)]))
        return scoped(jax.tree.map(lambda leaf: leaf[place], argument))

    def joined(*leaves: Array) -> Array:
        return jnp.stack(leaves).reshape(shape + jnp.shape(leaves[0]))

    return jax.tree.map(joined, *map(one, np.ndindex(shape)))
