"""What the types and supports of a setting's programs say of their values, before any run."""

import math
from functools import cached_property
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer
from jax.tree_util import Partial

from bayesmeta.models import laws
from bayesmeta.models.program import Trace, run
from bayesmeta.samplers.chain import PyTree
from bayesmeta.simulation.datasets import MAX_SUMMARY
from bayesmeta.simulation.formulas.objects import Output, Sample, Task, Thing
from bayesmeta.simulation.formulas.variables import Extent, hull
from bayesmeta.simulation.learners.functions import FunctionLearner
from bayesmeta.simulation.learners.priors import draw_laws
from bayesmeta.simulation.setting import AnyLearner, Setting, widened


class _Read(NamedTuple):
    """What some program returns."""

    shapes: PyTree
    extents: list[Extent]  # of each number


class ValueTypes:
    def __init__(self, setting: Setting) -> None:
        self._setting = setting

    def of(self, thing: Thing | Sample) -> list[Extent]:
        """Of each of its numbers; of one sample's, for a SampleSet."""
        if isinstance(thing, Output):
            return self.named(thing.level)
        return self.named("task" if isinstance(thing, Task) else "sample")

    def named(self, name: str) -> list[Extent]:
        """Of a "task", a "sample", or the output of "meta" or "base"."""
        return self._read[name].extents

    def count(self, name: str) -> float:
        """How many values it can have, if they are few."""
        return math.prod(extent.distinct for extent in self.named(name))

    def is_number(self, name: str) -> bool:
        return len(self.named(name)) == 1

    def filled(self, level: str, value: int, count: int) -> PyTree:
        """So many outputs, each of which is that number."""
        shapes = self._read[level].shapes
        return jax.tree.map(lambda x: np.full((count, *x.shape), value, x.dtype), shapes)

    @cached_property
    def loss(self) -> Extent:
        [typed] = self.named("loss")
        low, high = self._setting.loss_range or (-math.inf, math.inf)
        count = self.count("base") * self.count("sample")
        return Extent.of(max(low, typed.low), min(high, typed.high), typed.whole, count)

    @cached_property
    def _read(self) -> dict[str, _Read]:
        setting, found = self._setting, {}

        def note(name: str, trace: Trace) -> PyTree:
            read = _Read(jax.eval_shape(lambda: trace.output), _extents(trace))
            if name in found:  # the two environments' tasks need not even be alike
                both = zip(found[name].extents, read.extents, strict=False)
                is_alike = len(read.extents) == len(found[name].extents)
                read = read._replace(
                    extents=[hull(pair) for pair in both] if is_alike else [Extent.of()] * 2
                )
            found[name] = read
            return trace.output

        def trace_programs(
            meta: AnyLearner | None,
            base: AnyLearner,
            sample: Partial,
            loss: Partial,
            *environments: Partial,
        ) -> None:
            w = note("base", _drawn(base, note("meta", _drawn(meta, None))))
            for environment in environments:
                z = note("sample", run(sample, note("task", run(environment))))
                note("loss", run(loss, widened(w), z))

        programs = setting.sample, setting.loss.loss, setting.train, setting.test
        jax.eval_shape(trace_programs, setting.meta, setting.base, *programs)
        for level in ("meta", "base"):
            learner = getattr(setting, level)
            if isinstance(learner, FunctionLearner) and learner.choices:
                extents = [Extent.of(0, count - 1, True) for count in learner.choices]
                found[level] = found[level]._replace(extents=extents)
        if setting.meta is None:
            found["meta"] = found["meta"]._replace(extents=[Extent.of(0, 0, True)])
        if len(found["task"].extents) > MAX_SUMMARY:  # no more of a task is kept
            found["task"] = found["task"]._replace(extents=[Extent.of()] * 2)
        return found


def _drawn(learner: AnyLearner | None, context: PyTree) -> Trace:
    """Something with the types of its output."""
    if learner is None:
        return run(lambda: jnp.zeros(()))
    if isinstance(learner, FunctionLearner):
        return run(lambda: learner.value(jnp.zeros(learner.size)))
    return run(lambda: draw_laws(learner.prior.make(context)))


def _extents(trace: Trace) -> list[Extent]:
    law_of = {id(trace.values[name]): law for name, law in trace.laws.items()}
    extents = []
    for leaf in map(jnp.asarray, jax.tree.leaves(trace.output)):
        extents += [_extent(leaf.dtype, law_of.get(id(leaf)))] * leaf.size
    return extents


def _extent(dtype: np.dtype, law: laws.Law | None) -> Extent:
    if dtype == np.dtype(bool):
        return Extent.of(0, 1, True)
    whole = bool(jnp.issubdtype(dtype, jnp.integer))
    if law is None or laws.core(law).event_shape:
        return Extent.of(whole=whole)
    low, high = laws.extent(law)
    low = -math.inf if isinstance(low, Tracer) else float(np.min(low))
    high = math.inf if isinstance(high, Tracer) else float(np.max(high))
    return Extent.of(low, high, whole)
