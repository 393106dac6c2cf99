"""A learner that its user wrote as a JAX function, which returns an output or the law of one."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial, PyTreeDef, register_dataclass
from numpyro import handlers

from bayesmeta.core.arrays import Floats, Integers
from bayesmeta.core.errors import InputError, blaming
from bayesmeta.models import laws
from bayesmeta.models.flaws import find_flaw
from bayesmeta.models.program import Faults, Trace, require_sound, run
from bayesmeta.samplers.chain import PyTree
from bayesmeta.samplers.chunks import row_keys
from bayesmeta.samplers.jaxprs import reads, trace_repeatable
from bayesmeta.samplers.jitting import STATIC, is_traced
from bayesmeta.samplers.precision import COARSEST
from bayesmeta.simulation.footprint import Footprint, footprint
from bayesmeta.simulation.learners.pieces import InPieces
from bayesmeta.simulation.learners.priors import VALUES, draw_laws, is_law
from bayesmeta.simulation.learners.protocol import Case, Runs


class OutputForm(NamedTuple):
    """What is known of a learner's output before it runs."""

    tree: PyTreeDef  # pyright: ignore[reportInvalidTypeForm]
    shapes: tuple[tuple[int, ...], ...]
    dtypes: tuple[np.dtype, ...]
    choices: tuple[int, ...] | None  # how many values each number has, if they are 0, 1, …
    no_density: str | None  # why it has none, if it has none
    gives_laws: bool  # whether it returns any distribution
    reads_key: bool
    footprint: Footprint


@register_dataclass
@dataclass(frozen=True)
class FunctionLearner:
    """`function(key, context, data)`. Its coordinates are the numbers of its output, in a row."""

    function: Partial
    form: OutputForm = field(metadata=STATIC)
    wide: bool = field(metadata=STATIC)  # whether it runs in float64

    has_chains = is_blind = False
    minds_order = True  # of its data, for all that is known

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.form.shapes))

    @property
    def choices(self) -> tuple[int, ...] | None:
        return self.form.choices

    @property
    def no_density(self) -> str | None:
        return self.form.no_density

    @property
    def reads_key(self) -> bool:
        return self.form.reads_key

    @property
    def is_random(self) -> bool:
        return self.form.reads_key or self.form.gives_laws

    def returned(self, key: Array, context: PyTree, data: PyTree) -> PyTree:
        return _returned(self.function, key, context, data)

    def draw(self, key: Array, context: PyTree, data: PyTree) -> Trace:
        """A run of it, whose sites are the distributions that it returned."""
        own_key, site_key = jax.random.split(key)
        return run(draw_laws, self.returned(own_key, context, data), key=site_key)

    def value(self, x: Array | Floats) -> PyTree:
        """The output that has these coordinates, which are on the last axis."""
        form, leaves, start = self.form, [], 0
        for shape, dtype in zip(form.shapes, form.dtypes, strict=True):
            piece = x[..., start : start + math.prod(shape)]
            leaves.append(piece.reshape((*x.shape[:-1], *shape)).astype(dtype))
            start += math.prod(shape)
        return jax.tree.unflatten(form.tree, leaves)

    def values(self, x: Floats, contexts: PyTree, name: str) -> PyTree:
        return self.value(x)


def read_function(
    function: Partial, context: PyTree, data: PyTree, *, wide: bool
) -> tuple[FunctionLearner, PyTree]:
    """The learner, and the shapes of its output. Nothing is computed."""
    traits = []

    def traced(key: Array, site_key: Array, context: PyTree, data: PyTree) -> PyTree:
        returned = _returned(function, key, context, data)
        traits[:] = map(_trait, jax.tree.leaves(returned, is_leaf=is_law))
        return run(draw_laws, returned, key=site_key).output

    with jax.enable_x64(wide):
        key = jax.random.key(0)
        context, data = jax.tree.map(_shape_in_force, (context, data))
        program, output = trace_repeatable(traced, key, key, context, data)
    leaves, tree = jax.tree.flatten(output)
    if not sum(leaf.size for leaf in leaves):
        raise InputError("it returns nothing; it must return its output, or a distribution of it")
    for leaf in leaves:
        if not any(jnp.issubdtype(leaf.dtype, kind) for kind in (jnp.floating, jnp.integer, bool)):
            raise InputError(f"its output must be real numbers, and holds a {leaf.dtype}")
    choices = _choices(traits, [leaf.size for leaf in leaves])
    form = OutputForm(
        tree,
        tuple(leaf.shape for leaf in leaves),
        tuple(leaf.dtype for leaf in leaves),
        choices,
        _why_no_density(traits, choices),
        gives_laws=any(trait.is_law for trait in traits),
        reads_key=reads(program, 0),
        footprint=footprint(program),
    )
    return FunctionLearner(function, form, wide), output


def _shape_in_force(shape: jax.ShapeDtypeStruct) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(shape.shape, jax.dtypes.canonicalize_dtype(shape.dtype))


def _returned(function: Partial, key: Array, context: PyTree, data: PyTree) -> PyTree:
    """A learner may run NumPyro models of its own, whose sites are none of ours."""
    with laws.unvalidated(), handlers.block():
        returned = function(key, context, data)
    return jax.tree.map(lambda x: x if is_law(x) else jnp.asarray(x), returned, is_leaf=is_law)


class _Trait(NamedTuple):
    """Of one leaf of what a learner returns."""

    is_law: bool
    values: int | None  # how many each number has, if they are 0, 1, …
    flaw: str | None  # why its density cannot be used
    is_continuous: bool


def _trait(leaf: laws.Law) -> _Trait:
    if not is_law(leaf):
        return _Trait(False, 2 if leaf.dtype == bool else None, None, False)
    flaw, support = find_flaw(leaf), laws.support(leaf)
    if flaw and not flaw.can_draw:
        raise InputError(flaw.cause)
    low, high = laws.extent(leaf)
    count = None
    if laws.is_finite(leaf) and not laws.core(leaf).event_shape and not is_traced(low, high):
        count = int(np.max(high)) + 1 if np.min(low) >= 0 else None
    # Its density must be one on the whole space of its numbers, which a Dirichlet's is not.
    is_continuous = laws.is_box(support) and laws.dimension(leaf) > 0 and not laws.has_atom(leaf)
    return _Trait(True, count, flaw and flaw.cause, is_continuous)


def _choices(traits: list[_Trait], sizes: list[int]) -> tuple[int, ...] | None:
    counts = [trait.values or 0 for trait in traits]
    if not all(counts) or np.log(counts) @ sizes > math.log(VALUES.most) + 1e-9:
        return None
    return tuple(np.repeat(counts, sizes).tolist())


def _why_no_density(traits: list[_Trait], choices: tuple[int, ...] | None) -> str | None:
    """Flags count as having the chance 1, which is at least their own, and so gives a bound."""
    if flaw := next((trait.flaw for trait in traits if trait.flaw), None):
        return flaw
    if choices is not None or all(trait.is_continuous for trait in traits):
        return None
    if not all(trait.is_law for trait in traits):
        return "it returns values, and not a distribution of them"
    return (
        "its distribution is neither continuous in each of its numbers, nor on at most "
        f"{VALUES.most:,} values that count from 0"
    )


def _resolved_density(trace: Trace) -> Array:
    """∞, which bounds nothing, where a law is so narrow that its draws are mostly rounding."""
    density = trace.log_density()
    for name in trace.continuous:
        entries, value = trace.entry_densities(name), trace.values[name]
        spacings = jnp.log(jnp.abs(value) * jnp.finfo(value.dtype).eps).reshape(*entries.shape, -1)
        steps = entries / spacings.shape[-1] + spacings.mean(axis=-1)  # a float's chance, in logs
        density = jnp.where((steps > math.log(COARSEST)).any(), jnp.inf, density)
    return density


@jax.jit
def _run(
    key: Array, rows: Array, learner: FunctionLearner, cases: Case
) -> tuple[Array | list[Array], Array, Array | None, Faults]:
    """The outputs' numbers, which of them hold a NaN, their densities, and their faults."""

    def one(key: Array, case: Case) -> tuple[Array | list[Array], Array, Array | None, Faults]:
        trace = learner.draw(key, *case)
        density = None if learner.no_density else _resolved_density(trace)
        leaves = [leaf.ravel() for leaf in jax.tree.leaves(trace.output)]
        is_nan = jnp.array([jnp.isnan(leaf).any() for leaf in leaves]).any()
        # Integers need float64 to stay exact, which only the host is sure to have.
        if all(leaf.dtype.kind not in "iu" for leaf in leaves):
            leaves = jnp.concatenate([x.astype(jnp.promote_types(x.dtype, "f")) for x in leaves])
        return leaves, is_nan, density, trace.faults()

    return jax.vmap(one)(row_keys(key, rows), cases)


@jax.jit
def _log_densities(learner: FunctionLearner, cases: Case, x: Array) -> Array:
    def of_case(case: Case, x: Array) -> Array:
        returned = learner.returned(jax.random.key(0), *case)
        names = list(run(draw_laws, returned).laws)

        def score(x: Array) -> Array:
            values = dict(zip(names, jax.tree.leaves(learner.value(x)), strict=True))
            return run(draw_laws, returned, values=values).log_density()

        return jax.vmap(score)(x)

    return jax.vmap(of_case)(cases, x)


@dataclass(frozen=True)
class FunctionTrainer(InPieces):
    """Whatever its key draws is taken as known, which can only raise the mean of its density."""

    learner: FunctionLearner
    width: int
    name: str
    mixing = None

    @property
    def choices(self) -> tuple[int, ...] | None:
        return self.learner.choices

    def draw(self, key: Array, context: PyTree, data: PyTree) -> Array:
        leaves = jax.tree.leaves(self.learner.draw(key, context, data).output)
        return jnp.concatenate([leaf.ravel().astype(float) for leaf in leaves])

    def piece(self, key: Array, rows: Integers, cases: Case, ends: int) -> Runs:
        with self._in_its_precision() as cast:
            x, is_nan, density, faults = jax.device_get(_run(key, rows, self.learner, cast(cases)))
        if isinstance(x, list):
            x = np.concatenate([leaf.astype(float) for leaf in x], axis=1)
        with blaming(f"{self.name}.learner"):
            require_sound(faults)
            if failed := int(is_nan.sum()):
                raise InputError(
                    f"it returned NaN, in {failed} of {len(x)} runs",
                    cure="look for steps that diverge, or a division by 0",
                )
        if density is not None and np.isposinf(density).mean() > 0.5:
            raise InputError(
                f"{self.name}.learner: the noise of its distribution is lost in rounding",
                cure="widen it, enable 64 bits in JAX, or return the values themselves",
            )
        return Runs(x, None if density is None else np.asarray(density, float))

    @contextmanager
    def _in_its_precision(self) -> Iterator[Callable[[PyTree], PyTree]]:
        def cast(tree: PyTree) -> PyTree:
            return jax.tree.map(
                lambda x: np.asarray(x, jax.dtypes.canonicalize_dtype(x.dtype)), tree
            )

        with jax.enable_x64(self.learner.wide):
            yield cast


@dataclass(frozen=True)
class LawTrainer(FunctionTrainer):
    """One that returns the very law of its output, which can be scored on other data too."""

    def log_weights(self, cases: Case, x: Floats) -> Array:
        with self._in_its_precision() as cast:
            return _log_densities(self.learner, *cast((cases, x)))

    def piece(self, key: Array, rows: Integers, cases: Case, ends: int) -> Runs:
        runs, normalised = super().piece(key, rows, cases, ends), np.zeros(len(rows))
        return runs._replace(log_evidence=normalised, log_inverse=normalised)


def trainer(learner: FunctionLearner, width: int, name: str) -> FunctionTrainer:
    form = learner.form
    is_own_law = form.gives_laws and not (form.no_density or form.reads_key)
    has_flags = np.dtype(bool) in form.dtypes  # they are no sites, so nothing scores them
    return (LawTrainer if is_own_law and not has_flags else FunctionTrainer)(learner, width, name)
