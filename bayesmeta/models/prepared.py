"""A model with its arguments, read once for any number of questions."""

import functools
import inspect
import math
import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bayesmeta.core.errors import InputError, TooLarge
from bayesmeta.models.graph import Graph, Names, read_graph
from bayesmeta.models.network.faults import require_unreached
from bayesmeta.models.network.nodes import Origin, lineage
from bayesmeta.models.network.reader import Network, not_finite
from bayesmeta.models.network.snapshot import ProgramSnapshot
from bayesmeta.models.program import Model, Untraceable, narrowing_error, require_no_outer_handler
from bayesmeta.models.sampler import CHUNK_DRAWS, ModelSampler
from bayesmeta.models.selection import Selection, select
from bayesmeta.models.untraced import read_untraced
from bayesmeta.samplers.precision import precision

CHECKED_SIZE = 256  # a larger site that a single question does not need is checked by draws
UNCUT_ENTRIES = 22  # more have too many joint states for a table

Arguments = Sequence[Any]
Keywords = Mapping[str, Any] | None


class PreparedModel:
    """What `prepare` gives. A single question makes one too, which reads only what it needs."""

    def __init__(self, model: Model, args: Arguments, kwargs: Keywords) -> None:
        require_no_outer_handler()
        self._model, self._read = _traced(model, args, kwargs)
        self._with_arrays = (
            _bound(model, args, kwargs, jnp.array) if _has_numbers(args, kwargs) else None
        )
        self._program: ProgramSnapshot | None = None
        self._network: Network | None = None
        self._is_kept = False

    def __repr__(self) -> str:
        return f"<a prepared model of {len(self._shapes)} sites>"

    def keep(self) -> "PreparedModel":
        """Read all that a later question may need, while the model is as it is now."""
        self._first_network(lambda name, size: True)
        self.check_the_rest()
        self._is_kept = True
        return self

    def select(self, names: Names) -> dict[str, Selection]:
        return {name: select(name, self._shapes) for name in sorted(names)}

    def require_finite(self, sites: Names) -> None:
        """Refuse sites that plainly depend on an infinite one, before any table is made."""
        if isinstance(graph := self._read, Graph):
            above = graph.random_ancestors(sites)
            # The graph takes every site of a cond to depend on all that the cond reads.
            is_coarse = any(graph.sites[name].is_scanned for name in above)
            for name in graph.ordered(graph.sampled(sites) if is_coarse else above):
                if not graph.sites[name].finite:
                    raise not_finite(name)

    def networks(self, selections: Mapping[str, Selection]) -> Iterator[Network]:
        """Readings of the model. Each later one may answer a question that was too large."""
        if not isinstance(graph := self._read, Graph):
            yield self._first_network(lambda name, size: True)
            return
        sites = {selection.site for selection in selections.values()}
        above = graph.ancestors(sites)

        def is_needed(name: str) -> bool:
            return name in above or name in graph.renamed

        def read(*, cuts: bool, sides: Mapping[Origin, Hashable] | None = None) -> Network:
            assert self._program is not None
            found = self._program.read(lambda name, size: is_needed(name), cuts=cuts, sides=sides)
            require_unreached(found.faults)
            return found

        network = self._first_network(lambda name, size: is_needed(name) or size <= CHECKED_SIZE)
        yield network
        # Other sites may have used up the work that is allowed.
        is_crowded = any(isinstance(network.sites[name], TooLarge) for name in sites)
        if is_crowded and graph.sampled(graph.sites) - above:
            yield (network := read(cuts=True))
        # A total over z has a part that z[1:] fixes only if it is added up that way.
        if sides := _sides(network, selections):
            yield read(cuts=True, sides=sides)
        # Many totals of the same few entries have more joint values than those entries have.
        entries = sum(math.prod(graph.sites[name].entry_shape) for name in graph.sampled(above))
        if entries <= UNCUT_ENTRIES:
            yield read(cuts=False)

    def check_the_rest(self) -> None:
        """Look for bad parameters in the sites that have no tables, on some draws of the model."""
        assert self._network is not None
        is_whole = not any(isinstance(x, InputError) for x in self._network.sites.values())
        if isinstance(self._read, Graph) and not (is_whole or self._is_kept):
            source = ModelSampler(self._read, CHUNK_DRAWS, jax.random.key(0))
            source.map(lambda keys, values: (), source.key, source.chunk)  # which checks each run

    def require_traced(self) -> Graph:
        if not isinstance(self._read, Graph):
            raise Untraceable(self._read.cause)
        return self._read

    def graph(self) -> Graph:
        """For sampling, which runs the model's function again."""
        graph = self.require_traced()
        for name in graph.renamed:
            raise InputError(
                f"site '{name}' is renamed by a handler outside its scan or cond, so NumPyro "
                "cannot replay it for a sampled question",
                cure="apply the handler to the function that is scanned",
            )
        if self._is_kept:
            assert self._program is not None
            if ProgramSnapshot(self._model).fingerprint != self._program.fingerprint:
                raise InputError(
                    "the model has changed since it was prepared, and a sampled question runs it "
                    "again",
                    cure="prepare it again, or pass what changes in `args`",
                )
        return self._with_traced_arguments or graph

    @functools.cached_property
    def _with_traced_arguments(self) -> Graph | None:
        """The graph with floats and NumPy arrays as JAX's, which are no part of a compiled program.

        None if the model needs them as they are, or its finite sites would lose their known ends.
        """
        if self._with_arrays is None:
            return None
        try:
            graph = read_graph(self._with_arrays)
        except Exception:
            return None

        def traits(graph: Graph) -> list[tuple]:
            return [(n, s.shape, s.dtype, s.finite and s.extent) for n, s in graph.sites.items()]

        return graph if traits(graph) == traits(self.require_traced()) else None

    @functools.cached_property
    def _shapes(self) -> dict[str, tuple[int, ...]]:
        if isinstance(self._read, Graph):
            return {name: site.shape for name, site in self._read.sites.items()}
        sites = self._first_network(lambda name, size: True).sites
        return {name: getattr(tables, "shape", ()) for name, tables in sites.items()}

    def _first_network(self, wanted: Callable[[str, int], bool]) -> Network:
        if self._network is not None:
            return self._network
        if not isinstance(graph := self._read, Graph):
            self._network = read_untraced(self._model, graph)
            return self._network
        self._program = ProgramSnapshot(self._model)
        network = self._program.read(wanted, cuts=True)
        require_unreached(network.faults)
        self._network = network
        return network


def prepare(model: Model, *, args: Arguments = (), kwargs: Keywords = None) -> PreparedModel:
    """Read a NumPyro model once, for many calls of `mutual_information` and `kl_divergence`.

    The result stands in for the model. It is a snapshot: if the model reads a global that later
    changes, exact answers are still those of the model as it was, and a sampled question is
    refused.

    Args:
        model: A model, as for `mutual_information`.
        args: The positional arguments that the model is called with; `args` is empty by default.
        kwargs: Its keyword arguments, if `kwargs` is given.

    Raises:
        InputError: If the model cannot be used. The message names the site and the cause.

    Example:
        >>> import bayesmeta as bm
        >>> import numpyro
        >>> import numpyro.distributions as dist
        >>> def relay(length):  # each link flips the bit one time in ten
        ...     bit = numpyro.sample("x0", dist.Bernoulli(0.5))
        ...     for step in range(1, length + 1):
        ...         bit = numpyro.sample(f"x{step}", dist.Bernoulli(0.1 + 0.8 * bit))
        >>> chain = bm.prepare(relay, args=(3,))
        >>> [round(bm.mutual_information(chain, "x0", x).value, 4) for x in ("x1", "x2", "x3")]
        [0.3681, 0.2218, 0.1375]
    """
    with in_float64():
        return as_prepared(model, args, kwargs).keep()


def as_prepared(model: Model | PreparedModel, args: Arguments, kwargs: Keywords) -> PreparedModel:
    if not isinstance(args, tuple | list):
        raise InputError(
            f"args: expected a tuple of the model's arguments, got {type(args).__name__}",
            cure="for a single one, write args=(x,)",
        )
    if not isinstance(kwargs, Mapping | None):
        raise InputError(f"kwargs: expected a dictionary, got {type(kwargs).__name__}")
    if not isinstance(model, PreparedModel):
        return PreparedModel(model, args, kwargs)
    if args or kwargs:
        raise InputError("a prepared model has its arguments already", cure="pass them to prepare")
    require_no_outer_handler()
    return model


@contextmanager
def in_float64() -> Iterator[None]:
    try:
        with precision():
            yield
    except (ValueError, jax.errors.JaxRuntimeError) as error:
        # JAX's compiler has no error type of its own for a program whose types do not match.
        if isinstance(error, InputError) or "verifier" not in str(error):
            raise
        raise narrowing_error() from error


def _sides(network: Network, selections: Mapping[str, Selection]) -> dict[Origin, Hashable]:
    """The names that read each entry of a site that is named in part; empty if no total is cut."""
    named = {name: network.sites[own.site] for name, own in selections.items()}
    names, axes = defaultdict(set), set()
    for name, tables in named.items():
        if isinstance(tables, InputError):
            return {}
        for entry in map(tables.item, selections[name].places.flat):
            axes.update(entry.axes)
            if name != selections[name].site:
                for node in entry.axes:
                    names[node.origin].add(name)
    if all(kernel.output is None for kernel in lineage(axes).values()):
        return {}
    return {origin: frozenset(own) for origin, own in names.items() if origin}


def _traced(model: Model, args: Arguments, kwargs: Keywords) -> tuple[Model, Graph | Untraceable]:
    """The model without arguments, and its graph or why JAX cannot trace it."""
    try:
        inspect.signature(model).bind(*args, **kwargs or {})
    except TypeError as error:
        if args or kwargs:
            raise InputError(
                f"the model cannot be called with these args and kwargs: {error}"
            ) from None
        raise InputError(
            f"a model is a function that takes no arguments but its `args` and `kwargs`: {error}"
        ) from None
    as_given = _bound(model, args, kwargs, lambda x: np.copy(x) if _is_array(x) else x)
    try:
        return as_given, read_graph(as_given)
    except Untraceable as error:
        cause = error
    if any(map(_is_array, jax.tree.leaves((args, dict(kwargs or {}))))):
        # A site can index an array of JAX's, but not one of NumPy's.
        with suppress(Untraceable):
            traced = _bound(model, args, kwargs, lambda x: jnp.array(x) if _is_array(x) else x)
            return traced, read_graph(traced)
    return as_given, cause


def _bound(model: Model, args: Arguments, kwargs: Keywords, convert: Callable) -> Model:
    """The model without arguments. `convert` is applied to the floats and arrays among them."""

    def converted(argument: object) -> object:
        leaves, structure = jax.tree.flatten(argument)
        found = [convert(x) if _is_numeric(x) else x for x in leaves]
        return argument if all(map(operator.is_, found, leaves)) else structure.unflatten(found)

    own = {key: converted(x) for key, x in (kwargs or {}).items()}
    return functools.partial(model, *map(converted, args), **own)


def _has_numbers(args: Arguments, kwargs: Keywords) -> bool:
    return any(map(_is_numeric, jax.tree.leaves((args, dict(kwargs or {})))))


def _is_numeric(leaf: object) -> bool:
    return isinstance(leaf, float | np.floating) or _is_array(leaf)


def _is_array(leaf: object) -> bool:
    return type(leaf) is np.ndarray and leaf.dtype.kind in "biuf"
