"""A density is used only where it describes the draws, and an infinity only where it is proved."""

import math

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro.contrib.control_flow import scan
from numpyro.distributions import transforms
from scipy import special, stats

from bayesmeta.core.errors import InputError
from bayesmeta.models import kl_divergence, mutual_information
from tests.common import assert_holds
from tests.models.oracles import outlier_divergence

pytestmark = pytest.mark.usefixtures("quick_compiles")

SIGN_IN_NOISE = 0.33683


def divergence(p, q, draws=1024):
    return kl_divergence(*(lambda f=f: numpyro.sample("y", f()) for f in (p, q)), "y", draws=draws)


def information(prior, noise, draws=1024):
    def model():
        numpyro.sample("y", noise(numpyro.sample("x", prior())))

    return mutual_information(model, "x", "y", draws=draws)


def bit():
    return dist.Bernoulli(0.5)


def affine(law, loc, scale):
    return dist.TransformedDistribution(law, transforms.AffineTransform(loc, scale))


def mix(weight, *laws):
    weights = dist.Categorical(jnp.array([weight, 1 - weight]))
    return dist.MixtureGeneral(weights, laws, support=dist.constraints.real)


def halves(gap=0.0):
    even = dist.Categorical(jnp.array([0.5, 0.5]))
    return dist.MixtureGeneral(even, [dist.Uniform(0, 1), dist.Uniform(1 + gap, 2)])


class TooWide(dist.Normal):
    def sample(self, key, sample_shape=()):
        return 1.3 * super().sample(key, sample_shape)


@pytest.mark.parametrize(
    ("noise", "cause"),
    [
        (lambda x: dist.RightCensoredDistribution(dist.Normal(2.0 * x - 1), True), "censored"),
        (lambda x: mix(0.1 + 0.8 * x, dist.Delta(0.0), dist.Normal(0, 0.1)), "no common density"),
        (lambda x: mix(0.5, dist.Poisson(1.0 + x), dist.Normal()), "no common density"),
        (lambda x: affine(dist.Poisson(1.0 + x), 0, 2), "base is discrete"),
        (lambda x: dist.Poisson(1e8 + 1e4 * (2 * x - 1)), "JAX draws it wrongly"),
        (lambda x: dist.Normal(1e20 * x, 1), "draws repeat"),
        (lambda x: dist.HurdleLogNormal(0.5, x - 900.0, 100.0), "underflow onto its atom"),
        (lambda x: TooWide(x, 1), "do not follow its log_prob"),
        (
            lambda x: dist.TransformedDistribution(dist.Normal(x), transforms.PowerTransform(2.0)),
            "PowerTransform outside its domain",
        ),
    ],
)
def test_a_channel_whose_density_is_not_that_of_its_draws(noise, cause):
    with pytest.raises(InputError, match=f"^site 'y': .*{cause}"):
        information(bit, noise)


def test_draws_that_are_clipped():
    def clipped():
        return dist.Kumaraswamy(1, 0.05)  # the same law as the Beta, and quicker to draw

    with pytest.raises(InputError, match=r"^p: site 'y': Beta .* rounded onto a bound"):
        divergence(lambda: dist.Beta(1, 0.05), dist.Uniform)
    with pytest.raises(InputError, match=r"^site 'x': Kumaraswamy .* rounded onto a bound"):
        information(clipped, lambda x: dist.Normal(jnp.log1p(-x)))
    # A coin does not feel the clipping of its bias.
    truth = stats.entropy([20, 1]) - stats.beta(1, 0.05).expect(
        lambda p: special.entr(p) + special.entr(1 - p)
    )
    assert_holds(information(clipped, dist.Bernoulli), truth, 0.15)


def test_a_latent_site_needs_no_density():
    assert_holds(information(lambda: affine(bit(), -1, 2), dist.Normal), SIGN_IN_NOISE, 0.12)


def test_a_transformed_law_keeps_the_support_of_its_base():
    with numpyro.validation_enabled(False):
        figure = information(bit, lambda x: affine(dist.Uniform(), x / 2, 1))
    assert_holds(figure, math.log(2) / 2, 0.1)


@pytest.mark.parametrize(
    ("p", "q", "truth"),
    [
        (lambda: dist.Uniform(0, 2), halves, 0),
        (lambda: dist.Uniform(jnp.zeros(2)), lambda: dist.Exponential(jnp.ones(2)), 1),
        (lambda: affine(dist.Beta(2, 2), 0, 2), lambda: dist.Uniform(0, 2), math.log(6) - 5 / 3),
        (
            lambda: dist.Uniform(0, 1),
            lambda: mix(0.5, dist.Uniform().mask(False), halves()),
            0.2877,
        ),
    ],
)
def test_declared_supports_prove_no_infinity(p, q, truth):
    assert_holds(divergence(p, q), truth, 0.1)


@pytest.mark.parametrize(
    ("p", "q"),
    [
        (lambda: dist.Uniform(0, 2), lambda: halves(gap=1e-9)),
        (lambda: dist.Uniform(0, 2), lambda: affine(dist.Uniform(), 1e-9, 2)),
        (lambda: dist.HurdleLogNormal(1e-9, 0.0, 1.0), lambda: dist.Exponential()),
        (lambda: dist.Poisson(1.0), lambda: dist.Binomial(100, 0.01)),
        (
            lambda: dist.MultivariateNormal(jnp.full(2, 20.0), jnp.eye(2)),
            lambda: dist.Exponential(jnp.ones(2)).to_event(1),
        ),
    ],
)
def test_an_infinity_that_no_draw_shows(p, q):
    assert divergence(p, q, draws=256).low == math.inf


def test_an_underflow_proves_no_infinity():
    figure = divergence(lambda: dist.Normal(-800.0), dist.Gumbel, draws=256)
    assert 10 < figure.low < math.inf == figure.high and "underflow" in figure.reason


def test_finite_laws_that_declare_too_little():
    def counts():
        even = dist.Categorical(jnp.array([0.5, 0.5]))
        return dist.MixtureGeneral(even, [dist.DiscreteUniform(0, 0), dist.DiscreteUniform(1, 3)])

    def inflated():
        return dist.ZeroInflatedDistribution(dist.DiscreteUniform(1, 3), gate=0.25)

    truth = stats.entropy([3, 1, 1, 1], [1, 1, 1, 1])
    assert divergence(counts, inflated).value == pytest.approx(truth, abs=1e-12)


def test_composite_laws_inside_scan():
    def model():
        x = numpyro.sample("x", bit())

        def step(carry, _):
            numpyro.sample("unrelated", dist.LogNormal(carry))
            numpyro.sample("y", affine(dist.Uniform(), x / 2, 1))
            return carry + 1, None

        scan(step, 0.0, None, length=3)

    figure = mutual_information(model, "x", ["y", "unrelated"], draws=1024)
    assert_holds(figure, 7 / 8 * math.log(2), 0.1)


def outlier_site():
    is_wild = numpyro.sample("wild", dist.Bernoulli(1e-5))
    numpyro.sample("y", dist.Normal(0, jnp.where(is_wild, 1000.0, 1.0)))


def outlier_component():
    weights = dist.Categorical(jnp.array([1e-5, 1 - 1e-5]))
    numpyro.sample("y", dist.MixtureSameFamily(weights, dist.Normal(0, jnp.array([1000.0, 1.0]))))


@pytest.mark.parametrize("model", [outlier_site, outlier_component])
@pytest.mark.parametrize("members", [1, 3])
def test_a_rare_outlier_is_summed(model, members):
    def plated(model):
        return numpyro.plate("members", members)(model) if members > 1 else model

    figure = kl_divergence(plated(model), plated(lambda: numpyro.sample("y", dist.Normal())), "y")
    assert_holds(figure, members * outlier_divergence(1e-5, 1000), members * 0.8)


def outlier_of_two_coins():
    both = numpyro.sample("coins", dist.Bernoulli(1e-5**0.5).expand([2])).prod()
    numpyro.sample("y", dist.Normal(0, 1 + 999 * both))


def outlier_one_hot():
    counts = numpyro.sample("counts", dist.Multinomial(1, jnp.array([1 - 1e-5, 1e-5])))
    numpyro.sample("y", dist.Normal(0, 1 + 999 * counts[1]))


@pytest.mark.parametrize("model", [outlier_of_two_coins, outlier_one_hot])
def test_a_rare_joint_state_is_summed(model):
    figure = kl_divergence(model, lambda: numpyro.sample("y", dist.Normal()), "y")
    assert_holds(figure, outlier_divergence(1e-5, 1000), 1.5)


def test_a_rare_component_inside_a_transform_is_summed():
    scales = jnp.array([0.5, 500.0])
    mixture = dist.MixtureSameFamily(
        dist.Categorical(jnp.array([1 - 1e-5, 1e-5])), dist.Normal(1, scales)
    )
    figure = divergence(lambda: affine(mixture, -2.0, 2.0), dist.Normal)
    assert_holds(figure, outlier_divergence(1e-5, 1000), 1.5)


def test_the_rare_side_of_a_gate_is_summed():
    chance, rate = 1e-5, 1e5
    figure = divergence(
        lambda: dist.ZeroInflatedPoisson(1 - chance, rate), lambda: dist.Poisson(chance)
    )
    passed = math.log(chance) + rate * math.log(rate / chance) - rate + chance
    assert_holds(figure, chance * passed + (1 - chance) * (math.log1p(-chance) + chance), 0.1)


def test_rare_states_that_change_nothing_do_not_widen_an_interval():
    def model(width):
        numpyro.sample("coins", dist.Bernoulli(0.2).expand([6]))
        numpyro.sample("y", dist.Uniform(0, width))

    figure = kl_divergence(lambda: model(1e-20), lambda: model(1.0), ["coins", "y"])
    assert_holds(figure, 20 * math.log(10), 0.022)


def test_an_ordinal_class_is_possible_however_far_its_cutpoint():
    cuts = jnp.array([0.0, 40.0])
    figure = divergence(
        lambda: dist.Categorical(jnp.ones((2, 3)) / 3),
        lambda: dist.OrderedLogistic(jnp.array([0.0, 1.0]), cuts),
    )
    masses = [-np.diff([1, *special.expit([shift, shift - 40]), 0]) for shift in (0, 1)]
    assert figure.value == pytest.approx(special.rel_entr(1 / 3, masses).sum())


def test_a_rare_outlier_where_the_other_density_underflows():
    figure = kl_divergence(outlier_site, lambda: numpyro.sample("y", dist.Gumbel()), "y", draws=256)
    assert figure.low < figure.high == math.inf and "underflow" in figure.reason


def test_draws_that_agree_give_no_interval_of_width_0():
    figure = information(dist.Normal, lambda x: dist.Normal(jnp.where(x > 6, 100, 0)), draws=256)
    assert figure.high > stats.bernoulli.entropy(stats.norm.sf(6))
    assert divergence(dist.Normal, dist.Normal, draws=256).high == 0  # the programs are the same
