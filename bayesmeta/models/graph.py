"""Which sites of a model depend on which, read from its JAX program without running it.

A dependence may be overstated, which loosens a bound, but is never missed.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer
from jax.extend.core import Jaxpr, JaxprEqn, Literal, Var
from jax.typing import ArrayLike

from bayesmeta.core.limits import Limit
from bayesmeta.models import laws
from bayesmeta.models.branches import has_branches
from bayesmeta.models.flaws import Flaw, scored
from bayesmeta.models.outcomes import Outcomes
from bayesmeta.models.program import Model, Trace, Values, run
from bayesmeta.samplers.jaxprs import trace_repeatable
from bayesmeta.samplers.jitting import is_traced

Names = frozenset[str]
RUN_SIZE = Limit(2**20, "numbers")


@dataclass(frozen=True)
class Site:
    """A sampled site is an array of entries of shape `event`. A deterministic one has no law."""

    shape: tuple[int, ...]
    dtype: np.dtype
    parents: Names
    sampled: bool = False
    is_copy: bool = False  # a deterministic site that only renames its parent
    event: tuple[int, ...] = ()
    discrete: bool = False
    finite: bool = False
    free_size: int | None = None
    extent: tuple[float, float] | None = None  # of all its entries, if known without a run
    extent_parents: Names = frozenset()
    law_name: str = ""
    dimension: int = 0  # of the set that an entry lies in
    has_atom: bool = False  # it is continuous but for mass at 0
    has_branches: bool = False
    is_scanned: bool = False
    scan: int | None = None  # which scan it is in, by the scans and conds before that
    flaw: Flaw | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def fills_its_space(self) -> bool:
        """Whether its density is taken against Lebesgue measure on all of its numbers."""
        return self.free_size == math.prod(self.event)

    @property
    def entry_shape(self) -> tuple[int, ...]:
        return self.shape[: len(self.shape) - len(self.event)]

    @property
    def form(self) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct(self.shape, self.dtype)

    @property
    def outcomes(self) -> Outcomes | None:
        """None unless they are finitely many, and known without a run."""
        if not self.finite or self.extent is None:
            return None
        return Outcomes(self.shape, self.event, *map(int, self.extent))


class Factor(NamedTuple):
    """∫ p(latent | parents) · p(observed | parents) d latent, a part of a marginal density."""

    latent: tuple[str, ...]
    observed: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Graph:
    model: Model
    sites: dict[str, Site]  # in the order of the model
    size: int  # about how many numbers one run holds at a time
    # Sites that have another name inside their scan or cond. A run cannot be given their values.
    renamed: tuple[str, ...] = ()

    def ordered(self, names: Iterable[str]) -> tuple[str, ...]:
        names = set(names)
        return tuple(name for name in self.sites if name in names)

    def sampled(self, names: Iterable[str]) -> Names:
        return frozenset(name for name in names if self.sites[name].sampled)

    def replay(self, values: Values) -> Trace:
        """The run that gave these values of all the sites."""
        return run(self.model, values={name: values[name] for name in self.sampled(values)})

    def ancestors(self, names: Iterable[str]) -> Names:
        """The sites themselves, and all that they depend on."""
        return _reach(names, lambda name: self.sites[name].parents)

    def sources(self, names: Iterable[str]) -> Names:
        """The nearest sampled sites of which these are a function."""
        sites = self.sites
        return self.sampled(_reach(names, lambda n: () if sites[n].sampled else sites[n].parents))

    def scope(self, name: str) -> Names:
        """The sampled sites on which the density of a sampled site depends, itself included."""
        return self.sources(self.sites[name].parents) | {name}

    def determined(self, known: Names) -> Names:
        """The known sites, and every site that is a function of them."""
        found = set(known)
        for name, site in self.sites.items():
            if not site.sampled and site.parents <= found:
                found.add(name)
        return frozenset(found)

    def separated(self, x: Names, y: Names, given: Names) -> bool:
        """Whether the graph alone shows x and y to be independent (d-separation)."""
        given = self.determined(given)
        families = [(self.sites[n].parents | {n}) - given for n in self.ancestors(x | y | given)]
        return not _linked(x - given, families) & y

    def random_ancestors(self, names: Iterable[str]) -> Names:
        """The sampled sites that fix the values of these."""
        return self.sampled(self.ancestors(names))

    def factors(self, names: Names) -> Counter[Factor]:
        """The marginal density of sampled sites, as a product of integrals that share no latent.

        Equal factors of two marginals cancel in their ratio, before anything is estimated.
        """
        hidden = self.random_ancestors(names) - names
        families = [self.scope(name) & hidden for name in names | hidden]
        latents = {name: _linked(self.scope(name) & hidden, families) for name in names}
        return Counter(
            dict.fromkeys(
                (
                    Factor(
                        self.ordered(latents[name]),
                        self.ordered(n for n in names if n == name or latents[n] & latents[name]),
                    )
                    for name in self.ordered(names)
                ),
                1,
            )
        )


def read_graph(model: Model) -> Graph:
    shapes: dict[str, jax.ShapeDtypeStruct] = {}

    def draw() -> None:
        trace = run(model)
        for name in trace.laws:
            shapes[name] = jax.ShapeDtypeStruct(trace.values[name].shape, trace.values[name].dtype)

    if any(map(_may_be_narrowed, jax.make_jaxpr(draw)().consts)):
        jax.clear_caches()
        jax.eval_shape(draw)
    traits: dict[str, dict[str, Any]] = {}
    renamed: dict[str, None] = {}

    def replay(*values: jax.Array) -> list[ArrayLike]:
        """Three outputs a site: what depends on its parents, and the two ends of its extent."""
        given = dict(zip(shapes, values, strict=True))
        trace = run(model, values=given, choose=lambda site: renamed.setdefault(site["name"]))
        outputs = []
        for name, value in trace.values.items():
            traits[name] = _traits(trace, name)
            if name in trace.laws:
                witness, traits[name]["flaw"] = _witness(trace, name)
                outputs += [witness, *laws.extent(trace.laws[name])]
            else:
                outputs += [value, 0, 0]
        return outputs

    program = trace_repeatable(replay, *shapes.values(), subject="the model's")[0].jaxpr
    sites = _sites(program, list(shapes), traits)
    made = (math.prod(v.aval.shape) for equation in program.eqns for v in equation.outvars)
    size = sum(site.size for site in sites.values()) + max(made, default=1)
    RUN_SIZE.require(size, "the model is too large: one run holds")
    return Graph(model, sites, size, tuple(renamed))


def _may_be_narrowed(constant: object) -> bool:
    """Whether it may be a NumPy array of 64 bits that JAX remembers in 32.

    JAX does so for as long as its caches hold a function that has traced the array that way.
    """
    return isinstance(constant, np.ndarray) and constant.dtype in (np.float32, np.int32)


def _witness(trace: Trace, name: str) -> tuple[jax.Array, Flaw | None]:
    """An array that depends on all that a sampled site does, and the flaw of its law, if any.

    That is its density and its parameters or, if the density is not to be trusted, a draw.
    """
    law = laws.core(trace.laws[name])
    parameters = [jnp.sum(leaf) for leaf in jax.tree.leaves(law) if isinstance(leaf, Tracer)]
    if not isinstance(found := scored(law, trace.values[name]), Flaw):
        return sum(parameters, found), None
    if name in trace.scanned:  # whose stacked law cannot be drawn from
        return sum(parameters, trace.values[name]), found
    with laws.unvalidated():
        return jnp.asarray(law.sample(jax.random.key(0))), found


def _traits(trace: Trace, name: str) -> dict[str, Any]:
    value, law = trace.values[name], trace.laws.get(name)
    traits = {"shape": value.shape, "dtype": value.dtype}
    traits |= {"is_scanned": name in trace.scanned, "scan": trace.scans.get(name)}
    if law is None:
        return traits | {"discrete": value.dtype.kind in "biu"}
    low, high = laws.extent(law)
    if not is_traced(low, high):
        traits["extent"] = float(np.min(low)), float(np.max(high))
    return traits | {
        "sampled": True,
        "event": laws.core(law).event_shape,
        "discrete": laws.support(law).is_discrete,
        "finite": laws.is_finite(law),
        "free_size": laws.free_size(law),
        "law_name": type(laws.core(law)).__name__,
        "dimension": laws.dimension(law),
        "has_atom": laws.has_atom(law),
        "has_branches": has_branches(law),
    }


def _sites(program: Jaxpr, inputs: list[str], traits: dict[str, dict[str, Any]]) -> dict[str, Site]:
    """Follow the sites through the program. What uses a deterministic site depends on it alone."""
    outputs = {name: program.outvars[3 * i : 3 * i + 3] for i, name in enumerate(traits)}
    derived = [name for name in traits if name not in inputs]
    origins = {var: frozenset([name]) for var, name in zip(program.invars, inputs, strict=True)}
    defines = {
        outputs[n][0]: n for n in reversed(derived) if not isinstance(outputs[n][0], Literal)
    }
    parents: dict[str, Names] = {}

    def origin(variables: Iterable[Any]) -> Names:
        return frozenset().union(*_origins(variables, origins))

    for equation in program.eqns:
        results = _through(equation, _origins(equation.invars, origins))
        for var, found in zip(equation.outvars, results, strict=True):
            origins[var] = found
            if var in defines:
                parents[defines[var]], origins[var] = found, frozenset([defines[var]])

    sites = {}
    for name, (main, *ends) in outputs.items():
        above = parents.get(name, origin([main]) - {name})
        is_copy = name in derived and name not in parents and bool(above)
        sites[name] = Site(
            parents=above, is_copy=is_copy, extent_parents=origin(ends), **traits[name]
        )
    return sites


def _origins(variables: Iterable[Any], origins: Mapping[Var, Names]) -> list[Names]:
    return [
        frozenset() if isinstance(v, Literal) else origins.get(v, frozenset()) for v in variables
    ]


def _through(equation: JaxprEqn, inputs: list[Names]) -> list[Names]:
    """The sites that each result depends on. The sites of one scan need not read each other."""
    if equation.primitive.name != "scan":
        return [frozenset().union(*inputs)] * len(equation.outvars)
    body, first = equation.params["jaxpr"].jaxpr, equation.params["num_consts"]
    carried = slice(first, first + equation.params["num_carry"])
    while True:
        origins = dict(zip(body.invars, inputs, strict=True))
        for step in body.eqns:
            results = _through(step, _origins(step.invars, origins))
            origins.update(zip(step.outvars, results, strict=True))
        results = _origins(body.outvars, origins)
        carry = [old | new for old, new in zip(inputs[carried], results, strict=False)]
        if carry == inputs[carried]:
            return carry + results[len(carry) :]
        inputs[carried] = carry


def _reach(start: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> Names:
    found = set(start)
    waiting = list(found)
    while waiting:
        new = set(neighbours(waiting.pop())) - found
        found |= new
        waiting += new
    return frozenset(found)


def _linked(start: Names, families: list[Names]) -> Names:
    """The sites joined to `start` by a chain of overlapping families."""
    return _reach(start, lambda name: (n for family in families if name in family for n in family))
