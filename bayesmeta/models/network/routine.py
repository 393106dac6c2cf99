"""A JAX program as it is read: its own copy of the constants, and only the steps that count."""

import copy
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import ShapedArray
from jax.extend.core import ClosedJaxpr, JaxprEqn, Literal, Var

from bayesmeta.models.network.markers import DRAW, SCORE
from bayesmeta.models.program import narrowing_error

# By primitive: the parameter that holds the programs that it calls.
BODIES = {
    "closed_call": "call_jaxpr",
    "cond": "branches",
    "custom_jvp_call": "call_jaxpr",
    "custom_vjp_call": "call_jaxpr",
    "jit": "jaxpr",
    "scan": "jaxpr",
}
SAME_TYPES = {"add", "sub", "mul", "div", "max", "min", "concatenate", "stack", "select_n"}
SAME_TYPES |= {"eq", "ne", "lt", "le", "gt", "ge", "rem", "clamp"}
Operand = Var | np.ndarray
Held = TypeVar("Held")  # what a reading of the program has in the place of an array


class Instruction(NamedTuple):
    equation: JaxprEqn
    inputs: list[Operand]
    bodies: list["Routine"]
    has_keys: bool  # whether it reads or makes random keys
    spent: tuple[Var, ...] = ()  # which no later step reads

    @property
    def has_draws(self) -> bool:
        return self.equation.primitive in (DRAW, SCORE) or any(b.has_draws for b in self.bodies)

    def scan_operands(self, inputs: list[Held]) -> tuple[list[Held], list[Held], list[Held]]:
        """Of a scan: what is fixed, the first carry, and the series that it runs over."""
        fixed, carried = (self.equation.params[name] for name in ("num_consts", "num_carry"))
        return inputs[:fixed], inputs[fixed : fixed + carried], inputs[fixed + carried :]

    @property
    def size(self) -> int:
        """About how many numbers it computes on the way."""
        equation, params = self.equation, self.equation.params
        if self.bodies:
            return params.get("length", 1) * sum(body.size for body in self.bodies)
        made = sum(math.prod(type_of(var).shape) for var in equation.outvars)
        if equation.primitive.name == "dot_general":
            summed = params["dimension_numbers"][0][0]
            return made * math.prod(type_of(equation.invars[0]).shape[axis] for axis in summed)
        return made


class Routine:
    """`bodies` holds the routines of the inner programs that have been met, by their ids."""

    def __init__(self, program: ClosedJaxpr, bodies: dict[int, "Routine"] | None = None) -> None:
        known = {} if bodies is None else bodies

        def instruction(equation: JaxprEqn) -> Instruction:
            _require_typed(equation)
            for body in _bodies(equation):
                if id(body) not in known:
                    known[id(body)] = Routine(body, known)
            has_keys = any(map(is_key, (*equation.invars, *equation.outvars)))
            inner = [known[id(body)] for body in _bodies(equation)]
            return Instruction(equation, list(map(_operand, equation.invars)), inner, has_keys)

        self.arguments = program.jaxpr.invars
        self.outputs = list(map(_operand, program.jaxpr.outvars))
        constants = zip(program.jaxpr.constvars, program.consts, strict=True)
        self.constants = {var: _copy(value, var) for var, value in constants}
        self._every_step = list(map(instruction, program.jaxpr.eqns))
        self.has_draws: bool = any(step.has_draws for step in self._every_step)

    @cached_property
    def steps(self) -> list[Instruction]:
        """Those that make an output or a draw."""
        needed, kept = {var for var in self.outputs if isinstance(var, Var)}, []
        for step in reversed(self._every_step):
            if step.has_draws or not needed.isdisjoint(step.equation.outvars):
                read = {var for var in step.inputs if isinstance(var, Var)}
                kept.append(step._replace(spent=tuple(read - needed)))
                needed |= read
        return kept[::-1]

    @cached_property
    def size(self) -> int:
        return sum(step.size for step in self.steps)

    def run(
        self, arguments: Sequence[Any], apply: Callable[[Instruction, list[Any]], Sequence[Any]]
    ) -> list[Any]:
        """Its outputs, where `apply` gives the results of a step from its operands."""
        known = self.constants | dict(zip(self.arguments, arguments, strict=True))

        def read(operands: Sequence[Operand]) -> list[Any]:
            return [known[x] if isinstance(x, Var) else x for x in operands]

        for step in self.steps:
            known.update(zip(step.equation.outvars, apply(step, read(step.inputs)), strict=True))
            for var in step.spent:
                del known[var]
        return read(self.outputs)

    def without_laws(self) -> "Routine":
        """One that computes the values of the sites, but neither their densities nor checks."""
        if not self.has_draws:
            return self
        bare = copy.copy(self)
        vars(bare).pop("steps", None)
        bare._every_step = [
            step._replace(
                inputs=step.inputs[:1] if step.equation.primitive is SCORE else step.inputs,
                bodies=[body.without_laws() for body in step.bodies],
            )
            for step in self._every_step
        ]
        return bare

    def numbers(self) -> Iterator[bytes]:
        """Every constant that it holds."""
        operands = [*self.constants.values(), *self.outputs]
        for step in self._every_step:
            operands += step.inputs
            for body in step.bodies:
                yield from body.numbers()
        yield from (x.tobytes() for x in operands if isinstance(x, np.ndarray))


def type_of(var: Var | Literal) -> ShapedArray:
    return cast(ShapedArray, var.aval)


def is_key(var: Var | Literal) -> bool:
    return jnp.issubdtype(getattr(var.aval, "dtype", float), jax.dtypes.extended)


def _bodies(equation: JaxprEqn) -> list[ClosedJaxpr]:
    found = equation.params.get(BODIES.get(equation.primitive.name, ""), ())
    return list(found) if isinstance(found, tuple) else [found]


def _require_typed(equation: JaxprEqn) -> None:
    """Refuse what JAX's compiler would: a narrowed constant where a wide one is expected."""
    inputs, name = equation.invars, equation.primitive.name
    pairs = [
        pair
        for body in _bodies(equation)
        for pair in zip(inputs[::-1], body.jaxpr.invars[::-1], strict=False)
    ]
    if name in SAME_TYPES:
        pairs = list(itertools.pairwise(inputs[1:] if name == "select_n" else inputs))
    if any(type_of(given).dtype != type_of(expected).dtype for given, expected in pairs):
        raise narrowing_error()


def _operand(var: Var | Literal) -> Operand:
    return _copy(var.val, var) if isinstance(var, Literal) else var


def _copy(value: Any, var: Var | Literal) -> Any:
    """The user may later write into a NumPy array that the model closes over."""
    return value if is_key(var) else np.array(value, dtype=type_of(var).dtype)
