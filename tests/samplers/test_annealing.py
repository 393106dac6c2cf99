import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from bayesmeta.samplers import annealing

pytestmark = pytest.mark.usefixtures("quick_compiles")

# x ~ N(0, I) and y ~ N(x, diag(SPREAD²)): coordinates of very different scales.
SPREAD = np.array([1.0, 0.05])
PATH = annealing.Path(
    lambda key, y: {"x": jax.random.normal(key, (2,))},
    lambda position, y: -jnp.sum(position["x"] ** 2) / 2,
    lambda position, y: jax.scipy.stats.norm.logpdf(y, position["x"], SPREAD).sum(),
)


def test_both_directions_are_unbiased_and_enclose_the_evidence():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2064, 2))
    y = rng.normal(x, SPREAD)
    schedule = annealing.tune(jax.random.key(0), PATH, y[2000:], temperatures=128)

    def both(key, x, y):
        _, end = annealing.forward(key, PATH, schedule, y)
        return *annealing.sandwich(key, PATH, schedule, {"x": x}, y), end["x"]

    keys, x, y = jax.random.split(jax.random.key(1), 2000), x[:2000], y[:2000]
    below, above, ends = jax.device_get(jax.jit(jax.vmap(both))(keys, x, y))
    truth = stats.norm.logpdf(y, 0, np.sqrt(1 + SPREAD**2)).sum(axis=1)
    # The path's thermodynamic length is about 6.3, so perfect mixing leaves 6.3² / 256 = 0.16.
    assert -0.3 < np.mean(below - truth) < 0 < np.mean(above - truth) < 0.3
    np.testing.assert_allclose(np.exp([below - truth, truth - above]).mean(axis=1), 1, atol=0.04)
    posterior_spread = SPREAD / np.sqrt(1 + SPREAD**2)
    np.testing.assert_allclose((ends - y / (1 + SPREAD**2)).std(axis=0), posterior_spread, rtol=0.1)
