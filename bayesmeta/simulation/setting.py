"""A problem of programs, as one pytree.

Its numbers are leaves and its sizes are static, so problems that differ only in their numbers
share their compilations.
"""

from dataclasses import dataclass, field
from typing import Any, Protocol

import jax
import jax.numpy as jnp
from jax import Array
from jax.tree_util import Partial, register_dataclass

from bayesmeta.core.arrays import Floats
from bayesmeta.samplers.chain import PyTree
from bayesmeta.samplers.jitting import STATIC
from bayesmeta.simulation.footprint import Footprint
from bayesmeta.simulation.learners.functions import FunctionLearner
from bayesmeta.simulation.learners.priors import Prior, checked_values
from bayesmeta.simulation.tallies import Tally, tally

LONG_AXIS = 64


class Objective(Protocol):
    """The risk that a learner lowers."""

    @property
    def remembers(self) -> bool:
        """Whether the gradient at a point depends on the path to it."""
        ...

    def condensed(self, data: PyTree) -> PyTree:
        """Data with the same risks, for whoever is about to compute many."""
        ...

    def risk(self, value: PyTree, data: PyTree) -> Array: ...

    def visit(self, key: Array, value: PyTree, data: PyTree) -> tuple[PyTree, PyTree, Array | None]:
        """For a Langevin step: the data that it sees, the data after it, and which tasks it saw."""
        ...


def widened(tree: PyTree) -> PyTree:
    """With floats of the precision now in force, as the samples have."""
    return jax.tree.map(
        lambda x: x.astype(float) if jnp.issubdtype(x.dtype, jnp.floating) else x, tree
    )


@register_dataclass
@dataclass(frozen=True)
class MeanLoss:
    """L(w, Z), the base learner's objective."""

    loss: Partial
    distinct: int | None = field(default=None, metadata=STATIC)  # samples of a dataset, if few
    remembers = False

    def condensed(self, data: PyTree) -> PyTree:
        return tally(data, self.distinct) if self.distinct else data

    def losses(self, w: PyTree, samples: PyTree) -> Array:
        return jax.vmap(self.loss, (None, 0))(widened(w), samples).astype(float).reshape(-1)

    def risk(self, value: PyTree, data: PyTree) -> Array:
        if isinstance(data, Tally):
            return (self.losses(value, data.samples) * data.shares).sum()
        return self.losses(value, data).mean()

    def risks(self, values: PyTree, data: PyTree) -> Array:
        """Of many hypotheses. A CPU is fast along the last axis, if that is long."""
        samples, shares = data if isinstance(data, Tally) else (data, None)
        if len(jax.tree.leaves(samples)[0]) >= LONG_AXIS:
            return jax.vmap(self.risk, (0, None))(values, data)
        on_a_sample = jax.vmap(lambda w, z: jnp.reshape(self.loss(w, z), ()), (0, None))
        losses = jax.vmap(on_a_sample, (None, 0))(widened(values), samples).astype(float)
        return losses.mean(axis=0) if shares is None else (losses * shares[:, None]).sum(axis=0)

    def visit(self, key: Array, value: PyTree, data: PyTree) -> tuple[PyTree, PyTree, None]:
        return data, data, None


@register_dataclass
@dataclass(frozen=True)
class Learner:
    """prior(x | context) · exp(−beta · risk), drawn exactly or approached by Langevin steps.

    The base learner's context is theta. The meta-learner has none.
    """

    prior: Prior
    objective: Any  # an Objective
    beta: float
    step_size: float | None = None
    start: Floats | None = None  # coordinates; without them Langevin steps start at the context
    steps: int | None = field(default=None, metadata=STATIC)  # None for a Gibbs learner

    # As a FunctionLearner has them.
    is_random = reads_key = wide = True
    minds_order, no_density = False, None

    @property
    def size(self) -> int:
        return self.prior.layout.size

    @property
    def choices(self) -> tuple[int, ...] | None:
        return self.prior.layout.choices

    @property
    def finite(self) -> bool:
        return self.choices is not None

    @property
    def has_chains(self) -> bool:
        return not (self.finite or self.steps)

    @property
    def is_blind(self) -> bool:
        """Whether its output is known to be independent of the data."""
        return self.beta == 0

    def values(self, x: Floats, contexts: PyTree, name: str) -> PyTree:
        """The output that each row of coordinates stands for."""
        return checked_values(self.prior, x, contexts, name)

    def risk(self, x: Array, context: PyTree, data: PyTree) -> Array:
        return self.objective.risk(self.prior.value(x, context), data)

    def log_weight(self, x: Array, context: PyTree, data: PyTree) -> Array:
        return self.prior.log_density(x, context) - self.beta * self.risk(x, context, data)


AnyLearner = Learner | FunctionLearner


@dataclass(frozen=True)
class Setting:
    """The meta-learner's objective is None here: `meta_risk` chooses how it is estimated."""

    n: int
    m: int
    train: Partial
    test: Partial  # the same object as `train`, if there is no shift
    sample: Partial
    sample_size: int  # how many numbers one sample holds
    loss: MeanLoss
    loss_footprint: Footprint  # on one sample
    base: AnyLearner
    meta: AnyLearner | None
    batch: int
    inner_draws: int = 0
    loss_range: tuple[float, float] | None = None
    task_risk: Partial | None = None  # (theta, Z) → E L(W, Z), where it is known

    @property
    def has_function(self) -> bool:
        """Whether a learner is the user's own function."""
        return any(isinstance(learner, FunctionLearner) for learner in (self.base, self.meta))
