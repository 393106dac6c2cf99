"""A setting as a NumPyro program, with a sampled site wherever a law is known."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.core import Tracer

from bayesmeta.models.laws import NUMPYRO_LOCK
from bayesmeta.models.repeating import repeat
from bayesmeta.samplers.chain import PyTree
from bayesmeta.samplers.chunks import Tree
from bayesmeta.samplers.jitting import is_traced
from bayesmeta.samplers.precision import precision
from bayesmeta.simulation import cost
from bayesmeta.simulation.environments import Environments
from bayesmeta.simulation.learners import langevin
from bayesmeta.simulation.learners.functions import FunctionLearner
from bayesmeta.simulation.learners.priors import draw_laws
from bayesmeta.simulation.learners.protocol import Trainer
from bayesmeta.simulation.setting import AnyLearner, Learner, Setting, widened
from bayesmeta.simulation.training import Training


@precision()
def model(setting: Setting) -> Callable[[], None]:
    """One run of the training procedure, with its chains tuned now.

    What a learner draws without a law in closed form is computed from the sampled site `seed`.
    """
    training, n, m = Training(Environments(setting, seed=0), cost.MIN_DRAWS), setting.n, setting.m
    base = _LearnerProgram(setting.base, lambda: training.base)
    meta = setting.meta and _LearnerProgram(training.meta_learner, lambda: training.meta)

    def program() -> None:
        with NUMPYRO_LOCK:
            record()

    def record() -> None:
        seed = numpyro.sample("seed", dist.DiscreteUniform(0, 2**30).expand([2]).to_event())
        apart = partial(_apart, setting.base.wide and not is_traced(seed))
        first, second = jnp.asarray(seed)
        keys = jax.random.split(jax.random.fold_in(jax.random.key(first), second), n + 1)
        train, sample = jax.tree.map(_on_device, (setting.train, setting.sample))
        tasks = repeat("task", lambda nothing: train(), None, (n,), apart)
        spread = jax.tree.map(lambda x: jnp.repeat(x[:, None], m, axis=1), tasks)
        data = repeat("data", sample, spread, (n, m), apart)
        if meta is None:
            theta = numpyro.deterministic("theta", jnp.zeros(()))
        else:
            theta = repeat("theta", meta.finish, apart(meta.start, keys[n], None, data), (), apart)
        started = apart(jax.vmap(base.start, (0, None, 0)), keys[:n], theta, data)
        repeat("w", base.finish, started, (n,), apart)

    return program


class _LearnerProgram:
    """A learner in two parts. `start` does all that has no law, and `finish` is a program."""

    def __init__(self, learner: AnyLearner, trainer: Callable[[], Trainer]) -> None:
        self._learner, self._chains = learner, trainer() if learner.has_chains else None
        self._compiled = jax.jit(self._start)

    def start(self, key: Array, context: PyTree, data: PyTree) -> PyTree:
        """A key that is not read is not passed, so that no question sees it as a parent."""
        return self._compiled(key if self._learner.reads_key else jax.random.key(0), context, data)

    def _start(self, key: Array, context: PyTree, data: PyTree) -> PyTree:
        learner = _recast(self._learner)
        if isinstance(learner, FunctionLearner):
            return learner.returned(key, context, data)
        if context is None:  # the meta-learner reads its estimate of each task's risk
            key, inner_key = jax.random.split(key)
            data = learner.objective.prepare(inner_key, data)
        if learner.finite:
            grid = jnp.asarray(learner.prior.layout.grid)
            weights = jax.vmap(learner.log_weight, (0, None, None))(grid, context, data)
            return weights, jax.vmap(learner.prior.value, (0, None))(grid, context)
        if self._chains is None:
            return _last_step(key, learner, context, data)
        return learner.prior.value(_tuned(self._chains).draw(key, context, data), context)

    def finish(self, started: PyTree) -> PyTree:
        if isinstance(self._learner, FunctionLearner) or not self._learner.finite:
            return draw_laws(started)
        weights, values = started
        index = numpyro.sample("index", dist.CategoricalLogits(weights))
        return jax.tree.map(lambda each: each[index], values)


def _last_step(key: Array, learner: Learner, context: PyTree, data: PyTree) -> PyTree:
    """The law of a Langevin learner's output, given its steps before the last."""
    path, size = langevin.descend(key, learner, context, data), learner.step_size
    assert size is not None
    mean = learner.prior.value(path.points[-2] + size * path.gradients[-1], context)
    return jax.tree.map(lambda leaf: dist.Normal(leaf, jnp.sqrt(2 * size)), mean)


def _apart(widen: bool, function: Callable[..., Tree], *arguments: PyTree) -> Tree:
    """Call it where no handler sees its sites. Programs that were traced in float64 are so again,
    but inside a caller's `jit` the precision must stay the caller's."""
    widen &= not is_traced(arguments)
    with precision() if widen else nullcontext(), numpyro.handlers.block():
        found = function(*(widened(jax.tree.map(jnp.asarray, arguments)) if widen else arguments))
    return _recast(found) if widen else found


def _on_device(leaf: Array) -> Array:
    """A Partial's arrays may be indexed by a site."""
    return _recast(leaf) if isinstance(leaf, np.ndarray) else leaf


def _recast(tree: Tree) -> Tree:
    """With arrays of the precision now in force."""
    return jax.tree.map(lambda x: jnp.asarray(x if isinstance(x, Tracer) else np.array(x)), tree)


def _tuned(trainer: Trainer) -> Trainer:
    fields = vars(trainer)
    return replace(trainer, **_recast({name: fields[name] for name in ("learner", "schedule")}))  # pyright: ignore[reportArgumentType]
