"""JAX as an arithmetic, for gradients and batches. Constants stay NumPy arrays."""

import jax.numpy as jnp

from bayesmeta.arithmetic.floats import SOFTENING, Arithmetic, Array


class Tracers(Arithmetic):
    xp = jnp
    traced = True
    slowness = 2000  # each operation is run for a whole batch, for many steps

    def sqrt(self, x: Array) -> Array:
        return self.xp.sqrt(self.xp.maximum(x, 0.0) + SOFTENING)

    def difference(self, x: Array, y: Array) -> Array:
        return x - y

    def divergence_of_logs(self, p: Array, log_p: Array, q: Array, log_q: Array) -> Array:
        return p * (log_p - log_q) - p + q


TRACERS = Tracers()
