"""What a simulation needs of a learner, at either level.

A learner maps a key, a context and data to a flat vector of coordinates. The base learner's context
is theta, and the meta-learner has none. Drawing is all that it must be able to do: that gives the
risks and the lower ends of the informations. What it knows of its density gives the upper ends.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol, runtime_checkable

from jax import Array

from bayesmeta.core.arrays import Floats, Integers
from bayesmeta.samplers.chain import PyTree
from bayesmeta.samplers.tuning import Mixing

Case = tuple[PyTree, PyTree]  # a context and data
Cases = Callable[[Integers], Case]  # those of some rows, on the first axis


class Runs(NamedTuple):
    """A learner's outputs on numbered cases, with whatever it knows that bounds their information.

    Given the case, the mean of `log_density` is at least that of log p(x), and the mean of
    `log_ratio` is at least the divergence of x from a law that ignores the data.
    """

    x: Floats  # [row, coordinate]
    log_density: Floats | None = None
    log_ratio: Floats | None = None
    # For a Gibbs learner with normaliser C, logarithms of unbiased estimates of C and 1/C.
    log_evidence: Floats | None = None
    log_inverse: Floats | None = None


class Trainer(Protocol):
    """A learner that is ready to run."""

    @property
    def width(self) -> int:
        """How many runs make a chunk."""
        ...

    @property
    def choices(self) -> tuple[int, ...] | None:
        """How many values each coordinate has, if they are finitely many."""
        ...

    @property
    def mixing(self) -> Mixing | None:
        """The diagnostics of its chains, if its law is right only where they have mixed."""
        ...

    def draw(self, key: Array, context: PyTree, data: PyTree) -> Array:
        """One output. It is pure, for use under `jit` and `vmap`."""
        ...

    def run(
        self, key: Array, cases: Cases, rows: Integers | int, label: str, *, ends: int = 1
    ) -> Runs:
        """The outputs on the cases of some rows, or of the first so many.

        `ends` is from how many sides a normaliser is wanted, if there is one: 1 (below) or 2.
        With 0, only `x` is wanted.
        """
        ...


@runtime_checkable
class Weighted(Protocol):
    """A trainer that knows its density up to a normaliser, which allows tighter bounds."""

    def log_weights(self, cases: Case, x: Floats) -> Array:
        """[case, candidate], for `x` with the axes [case, candidate, coordinate]."""
        ...
