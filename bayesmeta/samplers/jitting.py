"""How hard XLA optimises a program. On a CPU, most of ours take longer to compile than to run.

The options belong to each program, since a library must not change how its user's own compile.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
from jax.core import Tracer

Jitted = Callable[..., Any]  # it takes NumPy arrays wherever the function names JAX's

# Against XLA's default, ROUGH compiles in a quarter of the time, for code four times as slow, and
# QUICK in half the time, for code nearly as fast.
ROUGH, QUICK = 0, 1
STATIC = {"static": True}  # the metadata of a field that a compilation depends on


@functools.cache
def compiler_options(level: int) -> dict[str, Any] | None:
    """None on an accelerator, and if this release of XLA lacks one of the options."""
    if jax.default_backend() != "cpu":
        return None
    options = {
        "xla_backend_optimization_level": level,
        "xla_cpu_use_fusion_emitters": False,
        "xla_cpu_parallel_codegen_split_count": 1,
    }
    try:
        jax.jit(lambda: 0).lower().compile({**options})
    except jax.errors.JaxRuntimeError:
        return None
    return options


def is_traced(*trees: object) -> bool:
    """Whether any number in them is known only when a program runs."""
    return any(isinstance(leaf, Tracer) for leaf in jax.tree.leaves(trees))


def jit(level: int, static: tuple[str, ...] = ()) -> Callable[[Callable], Jitted]:
    """`jax.jit` at that level. Called on traced values, the function joins its caller's program."""

    def decorate(function: Callable) -> Jitted:
        @functools.cache
        def jitted() -> Jitted:  # on first use, so that no import starts a device
            options = compiler_options(level)
            return jax.jit(function, static_argnames=static, compiler_options=options)

        @functools.wraps(function)
        def call(*arguments: object, **named: object) -> object:
            return (function if is_traced(arguments, named) else jitted())(*arguments, **named)

        return call

    return decorate
