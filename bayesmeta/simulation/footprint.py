"""What a user's function will cost, read from its JAX program without running it."""

import math
from typing import NamedTuple

from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn

from bayesmeta.samplers.jaxprs import called

LOOP_GUESS = 100  # rounds of a while loop, whose length no one knows beforehand
# Entries, or multiply-adds of a product, that take about a nanosecond.
ENTRY_RATE, PRODUCT_RATE = 8, 8
RANDOM_COST = 20  # of one random number, in entries
_FACTORISATIONS = frozenset({"cholesky", "lu", "qr", "eigh", "svd", "triangular_solve"})


class Footprint(NamedTuple):
    """In the units of `simulation.cost`. Both are rough, and the same on every machine."""

    work: int
    cells: int


def footprint(program: ClosedJaxpr) -> Footprint:
    work, cells = _count(program.jaxpr)
    return Footprint(math.ceil(work) + 1, cells + 1)


def _count(program: ClosedJaxpr | Jaxpr) -> tuple[float, int]:
    """The cells are those of the largest few arrays, since a compiler reuses the others' room."""
    work, sizes = 0.0, []
    for equation in program.eqns:
        size = sum(math.prod(getattr(x.aval, "shape", ())) for x in equation.outvars)
        if counts := [_count(inner) for inner in called(equation)]:
            rounds = LOOP_GUESS if equation.primitive.name == "while" else 1
            work += equation.params.get("length", rounds) * sum(each for each, _ in counts)
            size += max(cells for _, cells in counts)
        else:
            work += _own_work(equation, size)
        sizes.append(size)
    return work, sum(sorted(sizes)[-8:])


def _own_work(equation: JaxprEqn, size: int) -> float:
    name = equation.primitive.name
    shapes: list[tuple[int, ...]] = [getattr(x.aval, "shape", ()) for x in equation.invars]
    if name == "dot_general":
        (summed, _), _ = equation.params["dimension_numbers"]
        return size * math.prod(shapes[0][axis] for axis in summed) / PRODUCT_RATE
    if name == "conv_general_dilated":
        outputs = shapes[1][equation.params["dimension_numbers"].rhs_spec[0]]
        return size * math.prod(shapes[1]) / outputs / PRODUCT_RATE
    if name in _FACTORISATIONS:
        return size * shapes[0][-1]
    if name.startswith("random_"):
        return size * RANDOM_COST / ENTRY_RATE
    return max([size, *map(math.prod, shapes)]) / ENTRY_RATE
