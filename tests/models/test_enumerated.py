"""Finite models, against sums written out here or closed forms."""

import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro.contrib.control_flow import scan
from scipy import stats

from bayesmeta.core.errors import InputError, TooLarge
from bayesmeta.models import kl_divergence, mutual_information
from tests.models.oracles import information_of
from tests.models.sites import one_site

pytestmark = pytest.mark.usefixtures("quick_compiles")


def story():
    task = numpyro.sample("task", dist.Bernoulli(0.5))
    with numpyro.plate("samples", 3):
        z = numpyro.sample("z", dist.Bernoulli(jnp.array([0.1, 0.8])[task]))
    numpyro.deterministic("first", z[0])
    numpyro.deterministic("mean", z.mean())
    numpyro.sample("w", dist.Bernoulli(logits=4 * (2 * z.mean() - 1)))


def assert_exact(figure, truth, digits=1e-12):
    assert figure.value == pytest.approx(truth, abs=digits)
    assert 0 <= figure.low <= truth + digits and truth - digits <= figure.high
    assert figure.high - figure.low < 1e-9
    assert (figure.confidence, figure.diagnostics, figure.draws) == (None, None, None)


@pytest.mark.parametrize(
    ("x", "y", "given", "truth"),
    [
        ("task", "z", (), 0.516641656),
        ("task", "first", (), 0.275396115),
        ("w", "mean", ["task"], 0.128842425),
        (["w", "mean"], ("task",), [], 0.516641656),
        ("task", "task", (), math.log(2)),
    ],
)
def test_a_plate_that_feeds_a_later_site(x, y, given, truth):
    assert_exact(mutual_information(story, x, y, given=given), truth, digits=1e-9)
    assert not jax.config.jax_enable_x64


def test_a_logit_of_minus_infinity_is_an_impossible_outcome():
    def model():
        k = numpyro.sample("k", dist.Categorical(logits=jnp.array([0.0, -jnp.inf, 0.0])))
        logit = jnp.array([-jnp.inf, jnp.nan, jnp.inf])[k]  # the middle row is never reached
        numpyro.sample("bit", dist.Bernoulli(logits=logit))
        numpyro.sample("count", dist.Binomial(2, logits=logit))
        numpyro.sample("counts", dist.Multinomial(2, logits=jnp.log(jnp.eye(3)[k])))

    assert_exact(mutual_information(model, ["k", "bit"], ["count", "counts"]), math.log(2))


@pytest.mark.parametrize(
    ("p", "q"),
    [
        (lambda: dist.Bernoulli(0.5), lambda: dist.Bernoulli(0.0)),
        (lambda: dist.Bernoulli(0.5), lambda: dist.Bernoulli(1.0)),
        (lambda: dist.Binomial(3, 0.5), lambda: dist.Binomial(3, 1.0)),
        (lambda: dist.Binomial(3, 0.5), lambda: dist.Binomial(2, 0.5)),
        (lambda: dist.Bernoulli(0.5), lambda: dist.Categorical(jnp.array([1.0, 0.0]))),
        (lambda: dist.Bernoulli(0.5), lambda: dist.Bernoulli(0.5).expand([2])),
    ],
)
def test_a_divergence_from_a_zero_is_infinite(p, q):
    figure = kl_divergence(one_site(p), one_site(q), "x")
    assert figure.low == figure.value == figure.high == math.inf


def test_a_tiny_probability_is_not_a_zero():
    sure, rare = (
        one_site(lambda: dist.Bernoulli(1.0)),
        one_site(lambda: dist.Bernoulli(logits=-800.0)),
    )
    assert kl_divergence(sure, rare, "x").value == pytest.approx(800, abs=1e-9)


def test_a_divergence_sums_out_the_other_sites_of_each_model():
    def direct():
        numpyro.deterministic("mean", numpyro.sample("heads", dist.Binomial(3, 0.5)) / 3)

    mixture = (stats.binom.pmf(range(4), 3, 0.1) + stats.binom.pmf(range(4), 3, 0.8)) / 2
    truth = stats.entropy(mixture, stats.binom.pmf(range(4), 3, 0.5))
    assert_exact(kl_divergence(story, direct, ["mean"]), truth)


def test_a_support_that_depends_on_a_parent():
    def model():
        n = numpyro.sample("n", dist.DiscreteUniform(1, 4))
        k = numpyro.sample("k", dist.Binomial(n, 0.3))
        numpyro.sample("split", dist.Multinomial(k, jnp.array([0.5, 0.5]), total_count_max=4))

    joint = [stats.binom.pmf(range(5), n, 0.3) / 4 for n in range(1, 5)]
    assert_exact(mutual_information(model, "n", "split"), information_of(joint))


def test_nested_plates_event_axes_and_a_float32_table():
    table = jnp.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]], dtype="float32")

    def model():
        with numpyro.plate("tasks", 2, dim=-2):
            task = numpyro.sample("task", dist.Bernoulli(0.5))
            with numpyro.plate("samples", 2, dim=-1):
                z = numpyro.sample("z", dist.Categorical(table[task]))
        numpyro.sample("copy", dist.Delta(z).to_event(2))
        numpyro.sample("unrelated", dist.Normal(z.sum(), 1))

    joint = [np.outer(row, row).ravel() / 2 for row in np.array(table, dtype=float)]
    assert_exact(mutual_information(model, "task", "copy"), 2 * information_of(joint), 1e-7)


def test_a_scanned_markov_chain():
    def model():
        def step(previous, _):
            state = numpyro.sample("state", dist.Bernoulli(jnp.where(previous, 0.9, 0.1)))
            return state, None

        start = numpyro.sample("start", dist.Bernoulli(0.5))
        numpyro.deterministic("end", scan(step, start, None, length=3)[0])

    joint = np.linalg.matrix_power([[0.9, 0.1], [0.1, 0.9]], 3) / 2
    assert_exact(mutual_information(model, "start", "end"), information_of(joint))


def test_sums_that_differ_by_rounding_are_one_value():
    def model():
        bits = numpyro.sample("bits", dist.Bernoulli(0.5), sample_shape=(3,))
        numpyro.deterministic("sum", 0.1 * bits[0] + 0.2 * bits[1] + 0.3 * bits[2])

    sums = [a + 2 * b + 3 * c for a, b, c in itertools.product((0, 1), repeat=3)]
    assert_exact(mutual_information(model, "bits", "sum"), stats.entropy(np.bincount(sums)))


def branching():
    task = numpyro.sample("task", dist.Bernoulli(0.5))
    if task:
        numpyro.sample("extra", dist.Bernoulli(0.3))
    with numpyro.plate("samples", 3):
        numpyro.sample("z", dist.Bernoulli([0.1, 0.8][task]))


def test_python_control_flow_is_enumerated_as_written():
    assert_exact(mutual_information(branching, "task", "z"), 0.516641656, digits=1e-9)
    with pytest.raises(InputError, match=r"cannot trace the model: use jnp\.where"):
        mutual_information(branching, "task", "z", method="mcmc")
    with pytest.raises(InputError, match="'extra'"):
        mutual_information(branching, "task", "extra")


def test_a_model_too_large_to_run_says_so():
    def model():
        task = numpyro.sample("task", dist.Bernoulli(0.5))
        with numpyro.plate("samples", 10**10):
            numpyro.sample("z", dist.Bernoulli(0.2 + 0.5 * task))

    with pytest.raises(TooLarge, match="one run holds"):
        mutual_information(model, "task", "z")
