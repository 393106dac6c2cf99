"""What every finite kind has in common, as a Kind."""

from collections.abc import Callable
from functools import partial
from typing import Any

from bayesmeta.core.arithmetic import FLOATS
from bayesmeta.core.kind import Kind
from bayesmeta.core.problem import Problem
from bayesmeta.core.sampling import Sampling
from bayesmeta.engine.solved import rounding
from bayesmeta.engine.world import World


def finite_kind(world: type[World], **particulars: Any) -> Kind:
    def simulate(problem: Problem, sampling: Sampling) -> Any:
        from bayesmeta.engine.simulated import Simulated

        return Simulated(world(problem, FLOATS), sampling)

    def model(problem: Problem) -> Callable[[], Any]:
        from bayesmeta.engine.model import program

        return program(world(problem, FLOATS))

    return Kind(simulate=simulate, model=model, rounding=partial(rounding, world), **particulars)
