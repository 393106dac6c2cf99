"""Sampled intervals, against closed forms and quadrature."""

import functools
import math
import runpy

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from scipy import integrate, stats

from bayesmeta.models import kl_divergence, methods, mutual_information
from bayesmeta.models.graph import read_graph
from bayesmeta.models.information import Question, information_estimator
from bayesmeta.models.sampler import ModelSampler
from benchmarks.hard_models import through_a_window, window_as_a_sum
from tests.common import EXAMPLES
from tests.models.sites import one_site

EXAMPLE = EXAMPLES / "site_information.py"


def assert_encloses(figure, truth, width):
    assert figure.low <= truth <= figure.high
    assert figure.high - figure.low <= width
    assert figure.confidence == 0.99 and figure.reason is None


def by_method(method, model, x, y, draws, *given, effort=1):
    with jax.enable_x64(True):
        source = ModelSampler(read_graph(model), draws, jax.random.key(0), effort=effort)
        question = Question(frozenset([x]), frozenset([y]), frozenset(given))
        return information_estimator(source, question, 0.99, [method])(jax.random.key(1))


def gaussian(dimension, slope, variance):
    def model():
        x = numpyro.sample("x", dist.Normal().expand([dimension]).to_event(1))
        numpyro.sample("y", dist.Normal(slope * x, variance**0.5).to_event(1))

    return model


def entropy_of(density, low, high):
    return integrate.quad(lambda y: -density(y) * np.log(density(y)), low, high)[0]


def test_the_example():
    plain, given_task, given_z, channel = runpy.run_path(str(EXAMPLE))["figures"]().values()
    assert plain.value == pytest.approx(0.441009245, abs=1e-9) and plain.confidence is None
    assert given_task.value == pytest.approx(0.128842425, abs=1e-9)
    assert given_z.value == given_z.low == 0
    assert_encloses(channel, 10.050598, 0.5)
    assert channel.diagnostics["draws"] == channel.draws["posterior"].sizes["draw"] == 4096


@pytest.mark.usefixtures("quick_compiles")
def test_sixteen_dimensions():
    figure = mutual_information(gaussian(16, 0.5, 0.75), "x", "y", draws=1024)
    assert_encloses(figure, 2.301456580, 0.5)


def test_a_contrastive_bracket_saturates_unless_the_members_are_apart():
    def model(turn):
        x = numpyro.sample("x", dist.Normal().expand([25]))
        numpyro.sample("y", dist.Normal(turn(x), math.expm1(20 / 25) ** -0.5))

    rotation = stats.ortho_group.rvs(25, random_state=0)
    turned = functools.partial(model, lambda x: rotation @ x)
    figure = by_method(methods.contrastive, turned, "x", "y", 256, effort=8)
    ceilings = np.log([methods.PRIOR_COPIES + 1, 8 * methods.PRIOR_COPIES + 1])
    assert ceilings[0] < figure.low < ceilings[1] < 10 < figure.high < math.inf
    assert "nats apart" in figure.reason and "effort" in figure.reason
    assert_encloses(by_method(methods.contrastive, lambda: model(jnp.flip), "x", "y", 256), 10, 1.5)


def test_fifty_nats_by_annealing():
    def model():
        task = numpyro.sample("task", dist.Normal().expand([42]).to_event(1))
        with numpyro.plate("samples", 10):
            numpyro.sample("z", dist.Normal(task, 1).to_event(1))

    assert_encloses(by_method(methods.annealed, model, "task", "z", 1280), 21 * math.log(11), 2)


@pytest.mark.usefixtures("quick_compiles")
def test_a_window_that_some_draws_miss_with_all_their_copies():
    figure = mutual_information(window_as_a_sum, "a", "b", draws=2048)
    assert_encloses(figure, through_a_window(), 0.15)


def test_a_scale_with_a_heavy_tail_is_met_at_each_mode():
    def model():
        scale = numpyro.sample("scale", dist.HalfCauchy())
        numpyro.sample("y", dist.Normal(numpyro.sample("x", dist.Normal(0, scale)), 1))

    # The mean of log(1 + scale²) / 2 is log 2.
    assert_encloses(by_method(methods.at_a_mode, model, "x", "y", 1024, "scale"), math.log(2), 0.4)


def test_a_population_keeps_two_sharp_modes():
    def model():
        numpyro.sample("y", dist.Normal(abs(numpyro.sample("x", dist.Normal())), 1e-4))

    truth = stats.halfnorm.entropy() - stats.norm.entropy(0, 1e-4)
    assert_encloses(by_method(methods.on_a_population(3), model, "x", "y", 256), truth, 0.6)


def mixture():
    side = numpyro.sample("side", dist.Bernoulli(0.3))
    x = numpyro.sample("x", dist.Normal(4 * side, 0.6))
    numpyro.sample("y", dist.Normal(x, 0.8))


def mixture_information():
    def density(y):
        return 0.7 * stats.norm.pdf(y) + 0.3 * stats.norm.pdf(y, 4)

    return entropy_of(density, -9, 13) - stats.norm.entropy(0, 0.8)


@pytest.mark.parametrize("method", [methods.fitted, methods.annealed])
def test_a_discrete_and_a_continuous_latent(method):
    assert_encloses(by_method(method, mixture, "x", "y", 256), mixture_information(), 0.4)


@pytest.mark.usefixtures("quick_compiles")
def test_a_finite_model_can_be_sampled_and_a_seed_repeats():
    learner = runpy.run_path(str(EXAMPLE))["learner"]
    first, again, other = (
        mutual_information(learner, "task", "z", method="mcmc", draws=1024, seed=seed)
        for seed in (1, 1, 2)
    )
    assert_encloses(first, 0.516641656, 0.1)
    assert first == again != other


@pytest.mark.usefixtures("quick_compiles")
def test_an_event_too_rare_to_be_drawn_is_still_covered():
    def model():
        rare = numpyro.sample("rare", dist.Bernoulli(1e-4))
        numpyro.sample("y", dist.Normal(30 * rare, 1))

    figure = mutual_information(model, "rare", "y", draws=256)
    assert_encloses(figure, stats.entropy([1e-4, 1 - 1e-4]), 0.15)


@pytest.mark.usefixtures("quick_compiles")
def test_a_support_that_moves_with_its_parent():
    def model():
        numpyro.sample("y", dist.Uniform(0, numpyro.sample("x", dist.Uniform(0, 1))))

    assert_encloses(mutual_information(model, "x", "y", draws=1024), np.euler_gamma, 0.25)


def derived():
    x = numpyro.sample("x", dist.Normal())
    numpyro.deterministic("positive", x > 0)
    shifted = numpyro.deterministic("shifted", x + numpyro.sample("noise", dist.Normal()))
    numpyro.sample("y", dist.Normal(shifted, 1))
    numpyro.deterministic("cubed", (x + numpyro.sample("other noise", dist.Normal())) ** 3)


@pytest.mark.usefixtures("quick_compiles")
def test_a_deterministic_site_that_stands_for_its_parents():
    assert_encloses(mutual_information(derived, "shifted", "y", draws=1024), math.log(3) / 2, 0.2)
    assert mutual_information(derived, "x", "y", given="shifted", draws=256).high == 0
    assert mutual_information(derived, "x", ["x", "y"], draws=256).low == math.inf


def test_an_integer_function_of_a_site_is_bounded_by_its_entropy():
    assert_encloses(mutual_information(derived, "x", "positive", draws=1024), math.log(2), 0.12)


def test_an_end_with_no_density_is_infinite_and_says_why():
    figure = mutual_information(derived, "x", "cubed", draws=1024)
    assert 0.25 < figure.low <= math.log(2) / 2 and figure.high == math.inf
    assert "'cubed' is deterministic" in figure.reason


def test_a_divergence_with_a_latent_site_in_each_model():
    def environment(mean):
        def model():
            task = numpyro.sample("task", dist.Normal(mean, 1))
            numpyro.sample("z", dist.Normal(task, 1), sample_shape=(3,))

        return model

    truth = 1 / (2 * (1 + 1 / 3))  # the mean of z is sufficient
    assert_encloses(kl_divergence(environment(0), environment(1), "z", draws=512), truth, 0.3)


@pytest.mark.usefixtures("quick_compiles")
@pytest.mark.parametrize(
    ("p", "q"),
    [
        (lambda: dist.Normal(20.0, 1), lambda: dist.Exponential(0.05)),  # no draw is negative
        (lambda: dist.Uniform(0, 1 + 1e-9), lambda: dist.Uniform(0, 1)),
        (lambda: dist.Bernoulli(0.5), lambda: dist.Normal()),
        (lambda: dist.Normal(), lambda: dist.Normal().expand([2])),
    ],
)
def test_supports_that_allow_no_finite_divergence(p, q):
    assert kl_divergence(one_site(p), one_site(q), "x", draws=256).low == math.inf


@pytest.mark.usefixtures("quick_compiles")
def test_an_infinite_mean_gets_no_finite_upper_end():
    figure = kl_divergence(one_site(dist.Cauchy), one_site(dist.Normal), "x")
    assert figure.low > 1 and figure.high == math.inf and "heavy a tail" in figure.reason


@pytest.mark.usefixtures("quick_compiles")
def test_a_rare_zero_in_a_mixed_model_makes_a_divergence_infinite():
    def model(chance):
        numpyro.sample("x", dist.Normal(numpyro.sample("k", dist.Bernoulli(jnp.array(chance))), 1))

    assert kl_divergence(lambda: model(1e-9), lambda: model(0.0), ["k", "x"]).low == math.inf
