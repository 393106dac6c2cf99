"""A user's handlers, arrays and threads are respected, or refused."""

import math
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro import handlers
from numpyro.contrib.control_flow import scan

from bayesmeta.core.errors import InputError
from bayesmeta.models import kl_divergence, mutual_information
from tests.models.oracles import binary_channel

pytestmark = pytest.mark.usefixtures("quick_compiles")


RECORDED = {"type": "sample", "value": 0.1, "is_observed": False, "infer": {}}


def noisy_bit():
    x = numpyro.sample("x", dist.Bernoulli(0.5))
    flip = numpyro.sample("flip", dist.Uniform(0, 0.5))
    numpyro.sample("y", dist.Bernoulli(jnp.where(x, 1 - flip, flip)))


def chain():
    def step(previous, _):
        return numpyro.sample("y", dist.Bernoulli(jnp.where(previous, 0.9, 0.1))), None

    scan(step, numpyro.sample("x", dist.Bernoulli(0.5)), None, length=2)


def test_a_substituted_site_is_a_constant():
    def model():
        scale = numpyro.sample("scale", dist.LogNormal())
        numpyro.sample("y", dist.Normal(numpyro.sample("x", dist.Normal()), scale))

    figure = mutual_information(handlers.substitute(model, {"scale": 0.1}), "x", "y", draws=1024)
    assert 2.1 < figure.low <= math.log(101) / 2 <= figure.high < 2.5


@pytest.mark.parametrize(
    "model",
    [
        handlers.substitute(noisy_bit, {"flip": 0.1}),
        handlers.do(noisy_bit, {"flip": 0.1}),
        handlers.replay(noisy_bit, {"flip": RECORDED}),
        handlers.scale(handlers.mask(handlers.substitute(noisy_bit, {"flip": 0.1}), False), 3.0),
    ],
)
def test_handlers_that_fix_a_site(model):
    assert mutual_information(model, "x", "y").value == pytest.approx(
        binary_channel(0.1), abs=1e-12
    )


def drawing_from_numpy(rng):
    return lambda: handlers.substitute(noisy_bit, {"flip": rng.uniform(0, 0.5)})()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (handlers.seed(noisy_bit, 0), r"'x' has a key of its own.*handlers\.seed"),
        (handlers.block(noisy_bit, hide=["flip"]), r"handlers\.block"),
        (handlers.condition(noisy_bit, {"flip": 0.1}), "'flip' has obs"),
        (handlers.substitute(chain, {"y": jnp.array([1, 0])}), "'y' is fixed by a handler inside"),
        (drawing_from_numpy(np.random.default_rng(0)), "change from call to call"),
    ],
)
def test_handlers_that_are_refused(model, message):
    with pytest.raises(InputError, match=message):
        mutual_information(model, "x", "y")


def test_a_call_from_inside_a_handler():
    with handlers.substitute(data={"x": 1}), pytest.raises(InputError, match="'substitute'"):
        mutual_information(chain, "x", "y")
    with handlers.seed(rng_seed=0):
        assert mutual_information(chain, "x", "y").value == pytest.approx(binary_channel(0.1))


def with_table(chances):
    def model():
        x = numpyro.sample("x", dist.Bernoulli(0.5))
        numpyro.sample("y", dist.Bernoulli((jnp.stack([1 - x, x]) * chances).sum()))

    return model


def test_an_array_that_was_traced_in_float32():
    chances = np.array([0.1, 0.9])
    live = jax.jit(lambda x: x * chances)
    live(1.0)
    figure = mutual_information(with_table(chances), "x", "y")
    assert figure.value == pytest.approx(binary_channel(0.1), abs=1e-12)
    assert live(1.0).dtype == np.float32

    held = np.array([0.1, 0.9])
    program = jax.make_jaxpr(lambda x: x * held)(1.0)  # no cache holds this, so none can drop it
    with pytest.raises(InputError, match="its own copy of the array"):
        mutual_information(with_table(held), "x", "y")

    def taken():
        x = numpyro.sample("x", dist.Bernoulli(0.5))
        numpyro.sample("y", dist.Bernoulli(jnp.take(held, x)))

    with pytest.raises(InputError, match="its own copy of the array"):
        mutual_information(taken, "x", "y")
    del program


def test_models_are_traced_at_the_highest_matmul_precision():
    seen = set()

    def model():
        seen.add(jax.config.jax_default_matmul_precision)
        chain()

    with jax.default_matmul_precision("bfloat16"):
        mutual_information(model, "x", "y")
        kl_divergence(model, model, "x")
    assert seen == {"highest"}


def test_threads_give_the_serial_results():
    def ask(job):
        model = with_table(jnp.array([0.1, 0.5 + job / 16]))
        if job % 2:
            return kl_divergence(model, with_table(jnp.array([0.3, 0.4])), "y")
        return mutual_information(model, "x", "y", method="auto" if job else "mcmc", draws=256)

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(ask, range(6))) == [ask(job) for job in range(6)]
