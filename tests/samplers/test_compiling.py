import jax
import jax.numpy as jnp
import numpy as np
import pytest

from bayesmeta.samplers.compiling import compiled


def inner(table):
    return jax.jit(lambda x: x * table)


@pytest.mark.parametrize(
    ("make", "first", "second"),
    [
        (lambda table: lambda x: x * table, np.ones(2), np.arange(2.0)),
        (inner, np.ones(2), np.arange(2.0)),
        (lambda c: lambda x: 1 / (x * c), 0.0, -0.0),
        (lambda c: lambda x: jax.lax.scan(lambda y, _: (y * c, y), x, length=2)[0], 2.0, 3.0),
        (lambda c: lambda x: jax.lax.cond(x[0] > 0, lambda: x + c, lambda: x), 2.0, 3.0),
        (lambda power: lambda x: x**power, 2, 3),
        (lambda order: lambda x: jnp.subtract(*(x, 2 * x)[::order]), 1, -1),
    ],
)
def test_functions_that_differ_anywhere_get_their_own_results(make, first, second):
    x = jnp.array([2.0, 3.0])
    for setting in first, second:
        np.testing.assert_array_equal(compiled(make(setting))(x), make(setting)(x))
