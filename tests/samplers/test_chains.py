"""The samplers, against the stationary laws of Gaussian targets."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from bayesmeta.core.errors import InputError
from bayesmeta.estimators.confidence import mean_figure
from bayesmeta.samplers.chain import sample
from bayesmeta.samplers.langevin import sgld
from bayesmeta.samplers.metropolis import gibbs
from bayesmeta.samplers.precision import ChainWarning

pytestmark = pytest.mark.usefixtures("quick_compiles")

KEY = jax.random.key(0)


def chains(sampler, start, data=None, *, count=1000, draws=400, warmup=200):
    def run(key):
        return sample(key, sampler, start, data, draws=draws, warmup=warmup)

    return jax.device_get(jax.jit(jax.vmap(run))(jax.random.split(KEY, count)))


def square(x, data=None):
    return sum(jnp.sum(leaf**2) for leaf in jax.tree.leaves(x))


def towards_zero(key, x, data):
    return jax.tree.map(jnp.negative, x)


@pytest.mark.parametrize(("precision", "step", "spread"), [(1, 0.1, 0), (9, 0.02, 0), (9, 0.02, 5)])
def test_the_variance_of_sgld_is_that_of_the_formula(precision, step, spread):
    def gradient(key, x, data):
        return -precision * x + spread * jax.random.normal(key, x.shape)

    # The coordinates are independent chains, with over 1e5 effective draws between them.
    x, _ = sample(KEY, sgld(gradient, step_size=step), np.zeros(1000), draws=1500, warmup=100)
    formula = (1 + step * spread**2 / 2) / (precision * (1 - step * precision / 2))
    assert x.var() == pytest.approx(formula, rel=0.02)


@pytest.mark.parametrize("step", [0.1, 1.0])
def test_gibbs_has_no_step_bias(step):
    x, info = chains(gibbs(square, lambda x, _: -square(x) / 4, beta=0.25, step_size=step), 0.0)
    variance = mean_figure("variance", (x**2).mean(axis=1), 0.99)
    assert 0.98 < variance.low < 1 < variance.high < 1.02
    assert info.accepted.mean() == pytest.approx(info.acceptance.mean(), abs=0.005)


def test_minibatches_scaled_to_the_whole_data():
    def gradient(key, w, data):
        return -w + 100 / 10 * jnp.sum(data[jax.random.randint(key, (10,), 0, 100)] - w)

    w, _ = chains(sgld(gradient, step_size=0.002), 0.0, jnp.ones(100), count=100)
    assert w.mean() == pytest.approx(100 / 101, abs=0.005)  # three standard errors


def test_gibbs_on_a_pytree_with_data_as_an_argument():
    def risk(w, data):
        return jnp.mean((w["a"] - data) ** 2) + square(w["b"])

    sampler = gibbs(risk, lambda w, _: -square(w) / 2, beta=4, step_size=0.03)
    w, _ = chains(sampler, {"a": 0, "b": np.zeros(3)}, jnp.array([1.0, 3.0]), count=200)
    assert (w["a"].mean(), w["b"].var()) == pytest.approx((16 / 9, 1 / 9), abs=0.005)


def test_gibbs_never_enters_where_the_density_is_nan():
    sampler = gibbs(lambda w, _: w, lambda w, _: 2 * jnp.log(w), beta=1, step_size=0.5)
    w, _ = chains(sampler, 1.0, count=200)
    assert w.min() > 0 and w.mean() == pytest.approx(3, abs=0.05)  # Gamma(3, 1)


def test_no_noise_is_gradient_ascent():
    x, info = sample(KEY, sgld(towards_zero, step_size=0.5, noise=0), 8, draws=3)
    assert x.tolist() == [4, 2, 1] and info.gradient_norm.tolist() == [8, 4, 2]


@pytest.mark.parametrize(
    "make",
    [
        lambda h: sgld(towards_zero, step_size=h),
        lambda h: gibbs(square, lambda x, _: 0, beta=1, step_size=h),
    ],
)
@pytest.mark.parametrize(
    ("start", "kinds"),
    [
        ([np.float32(1)], ["float32"]),
        ([np.float16(1), 1, 1.0, np.float32(1)], ["float16", "float64", "float64", "float32"]),
    ],
)
def test_floats_keep_their_precision_and_integers_become_floats(make, start, kinds):
    with jax.enable_x64(True):
        x, _ = sample(KEY, make(np.float64(0.1)), start, draws=20)
        assert [leaf.dtype.name for leaf in x] == kinds
        assert all(len(np.unique(leaf)) > 5 for leaf in x)


PLAIN = sgld(towards_zero, step_size=0.1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sgld(towards_zero, step_size=0), "^step_size"),
        (lambda: sgld(towards_zero, step_size=-0.1), "^step_size"),
        (lambda: sgld(towards_zero, step_size="0.1"), "^step_size"),
        (lambda: sgld(towards_zero, step_size=0.1, noise=math.nan), "^noise"),
        (lambda: sgld(None, step_size=0.1), "^gradient"),
        (lambda: gibbs(square, square, beta=math.inf, step_size=0.1), "^beta"),
        (lambda: sample(KEY, PLAIN, 0.0, draws=0), "^draws"),
        (lambda: sample(KEY, PLAIN, 0.0, draws=1, warmup=1.5), "^warmup"),
        (lambda: sample(0, PLAIN, 0.0, draws=1), "^key"),
        (lambda: sample(KEY, towards_zero, 0.0, draws=1), "^sampler"),
        (lambda: sample(KEY, PLAIN, math.nan, draws=1), "^position"),
        (lambda: sample(KEY, PLAIN, None, draws=1), "^position"),
        (lambda: sample(KEY, sgld(lambda *_: 1.0, step_size=1), np.ones(2), draws=1), "^gradient"),
        (lambda: gibbs(lambda x, _: x, square, beta=1, step_size=1)[0](np.ones(2), None), "^risk"),
        (lambda: sample(KEY, sgld(towards_zero, step_size=5), 1.0, draws=200), "smaller step_size"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call()


def flat(x, data):
    return 0.0


def test_gibbs_leaves_a_kink_where_the_gradient_is_nan():
    sampler = gibbs(lambda w, _: jnp.linalg.norm(w), flat, beta=1, step_size=0.75)
    w, _ = sample(KEY, sampler, np.zeros(2), draws=8000)
    assert np.linalg.norm(w, axis=1).mean() == pytest.approx(2, abs=0.1)  # Gamma(2, 1)


def test_gibbs_from_where_the_density_is_nan_escapes_or_says_so():
    sampler = gibbs(lambda w, _: w, lambda w, _: 2 * jnp.log(w), beta=1, step_size=0.5)
    run = jax.jit(lambda start: sample(KEY, sampler, start, draws=4000, warmup=200)[0])
    assert run(-0.1).mean() == pytest.approx(3, abs=0.2)
    with pytest.warns(ChainWarning, match="start it elsewhere"):
        run(-1e3), jax.effects_barrier()


@pytest.mark.parametrize("compiled", [False, True])
def test_gibbs_warns_once_if_rounding_hides_its_target(compiled):
    sampler = gibbs(lambda w, _: w**2 + 1, flat, beta=1e8, step_size=1e-9)

    def run(key):
        return sample(key, sampler, 0.0, draws=50)

    with pytest.warns(ChainWarning, match="too large for float32") as warned:
        jax.jit(jax.vmap(run))(jax.random.split(KEY, 4)) if compiled else run(KEY)
        jax.effects_barrier()
    assert len(warned) == 1


def test_gibbs_warns_if_one_of_many_chains_never_moves():
    def chain(step_size):
        return sample(KEY, gibbs(square, flat, beta=1, step_size=step_size), 0.0, draws=200)

    with pytest.warns(ChainWarning, match="never moved"):
        jax.vmap(chain)(jnp.array([0.1, 1e4])), jax.effects_barrier()


@pytest.mark.filterwarnings("error")
def test_the_same_target_without_its_constant_is_drawn_in_silence():
    w, _ = sample(KEY, gibbs(square, flat, beta=1e8, step_size=1e-9), 0.0, draws=4000)
    assert w.var() == pytest.approx(0.5e-8, rel=0.1)


@pytest.mark.parametrize(
    "sampler",
    [
        gibbs(lambda w, _: (w - 1e4) ** 2, flat, beta=1e6, step_size=1e-7),
        sgld(lambda key, w, _: 2e6 * (1e4 - w), step_size=1e-7),
    ],
)
def test_a_chain_warns_if_its_steps_are_lost_in_its_position(sampler):
    with pytest.warns(ChainWarning, match="rounding"):
        sample(KEY, sampler, 1e4, draws=200)
