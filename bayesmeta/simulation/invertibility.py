"""How a program's output depends on its sites, and whether it determines them in turn.

This is read from its JAX program. "One to one" is claimed only for chains of operations that are
known to be, so a program that is may still be said not to be.
"""

import hashlib
from collections.abc import Sequence, Set
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import ClosedJaxpr, JaxprEqn, Literal, Var
from jax.tree_util import Partial

from bayesmeta.models.program import run

# One to one in each operand, once the others are known.
ONE_TO_ONE = frozenset(
    {"add", "sub", "neg", "cumsum", "exp", "exp2", "expm1", "log", "log1p", "sqrt", "rsqrt", "cbrt"}
    | {"logistic", "tanh", "atanh", "sinh", "asinh", "atan", "erf", "erf_inv"}
    | {"reshape", "broadcast_in_dim", "squeeze", "transpose", "rev", "copy"}
)
ARITHMETIC = ONE_TO_ONE | {"mul", "div", "convert_element_type"}  # evaluated on constants
JOINS = frozenset({"concatenate", "stack"})
CALLS = frozenset({"jit", "pjit", "closed_call", "custom_jvp_call"})
ONE_TO_ONE_CALLS = frozenset({"softplus", "log_sigmoid", "logit", "ndtr"})


class Dependence(NamedTuple):
    sites: frozenset[str]
    one_to_one: bool
    formula: str  # equal for two programs only if they apply the same operations to their sites


class _Flow(NamedTuple):
    """What is known of one intermediate value."""

    sites: frozenset[str]  # that it is a function of
    reveals: Set[tuple[str, frozenset[str]]]  # each site that it determines, given some others
    formula: str  # a digest of the operations and constants that make it
    constant: np.ndarray | None = None  # its value, if that is known


def read_dependence(program: Partial) -> Dependence:
    forms = jax.eval_shape(lambda: run(program).drawn)
    traced = jax.make_jaxpr(lambda values: run(program, values=values).output)(forms)
    inputs = [
        _Flow(frozenset([name]), {(name, frozenset())}, _digest(name)) for name in sorted(forms)
    ]
    outputs = _follow(traced, inputs)
    known: set[str] = set()
    for _ in forms:
        known |= {name for out in outputs for name, given in out.reveals if given <= known}
    sites = _sites(outputs)
    return Dependence(sites, sites <= known, _digest(*(out.formula for out in outputs)))


def _sites(flows: Sequence[_Flow]) -> frozenset[str]:
    return frozenset(name for flow in flows for name in flow.sites)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _constant(value: Array | np.ndarray) -> _Flow:
    if jnp.issubdtype(value.dtype, jax.dtypes.prng_key):
        value = jax.random.key_data(value)
    value = np.asarray(value)
    return _Flow(frozenset(), set(), _digest(value.dtype, value.shape, value.tobytes()), value)


def _follow(program: ClosedJaxpr, inputs: Sequence[_Flow]) -> list[_Flow]:
    jaxpr = program.jaxpr
    flows = dict(zip(jaxpr.invars, inputs, strict=True))
    flows |= zip(jaxpr.constvars, map(_constant, program.consts), strict=True)

    def read(atom: Var | Literal) -> _Flow:
        if isinstance(atom, Literal):
            return _constant(np.asarray(atom.val, atom.aval.dtype))  # pyright: ignore[reportAttributeAccessIssue]
        return flows[atom]

    for equation in jaxpr.eqns:
        results = _apply(equation, [read(atom) for atom in equation.invars])
        flows |= zip(equation.outvars, results, strict=True)
    return [read(atom) for atom in jaxpr.outvars]


def _apply(equation: JaxprEqn, operands: Sequence[_Flow]) -> list[_Flow]:
    primitive, params = equation.primitive, equation.params
    sites = _sites(operands)
    if primitive.name in CALLS and not (sites and params.get("name") in ONE_TO_ONE_CALLS):
        body = params.get("jaxpr") or params["call_jaxpr"]
        return _follow(body, operands)
    if not sites and primitive.name in ARITHMETIC and all(x.constant is not None for x in operands):
        found = primitive.bind(*(each.constant for each in operands), **params)
        return [_constant(x) for x in (found if primitive.multiple_results else [found])]
    reveals = set()
    if sites and _is_one_to_one(equation, operands):
        for i, operand in enumerate(operands):
            others = () if primitive.name in JOINS else [*operands[:i], *operands[i + 1 :]]
            reveals |= {(name, given | _sites(others)) for name, given in operand.reveals}
    formula = _digest(primitive.name, params, *(each.formula for each in operands))
    return [_Flow(sites, reveals, _digest(formula, i)) for i in range(len(equation.outvars))]


def _is_one_to_one(equation: JaxprEqn, operands: Sequence[_Flow]) -> bool:
    name = equation.primitive.name
    if name in ("mul", "div"):
        factors = [each.constant for each in operands if each.constant is not None]
        floats = jnp.issubdtype(equation.outvars[0].aval.dtype, jnp.floating)  # pyright: ignore[reportAttributeAccessIssue]
        return (floats or name == "mul") and any(
            np.all(np.isfinite(factor) & (factor != 0)) for factor in factors
        )
    if name == "convert_element_type":
        new = equation.params["new_dtype"]  # half precision merges values that matter
        return jnp.issubdtype(new, jnp.floating) and jnp.finfo(new).bits >= 32
    return name in ONE_TO_ONE | JOINS | CALLS
