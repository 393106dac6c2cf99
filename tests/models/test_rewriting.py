"""The models that stand for the user's in a sampled question have its law, and have densities."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro.contrib.control_flow import scan
from scipy import stats

import bayesmeta as bm
from bayesmeta.models.program import run
from tests.models.sites import rewritten

pytestmark = pytest.mark.usefixtures("quick_compiles", "float64")

MEANS = np.array([[0.5, -1.0, 2.0], [0.0, 1.0, -3.0]])
COVARIANCE = np.array([[2.0, 0.5, -0.4], [0.5, 1.0, 0.3], [-0.4, 0.3, 1.5]])
SHARES = np.array([0.1, 0.2, 0.3, 0.25, 0.15])
KEPT = np.ix_([2, 0], [2, 0])


def one_run(found, values=None):
    """The values of the sites, and the log density of each sampled one."""

    def both():
        trace = run(found.graph.model, key=jax.random.key(3), values=values)
        return trace.values, {name: trace.log_density([name]) for name in trace.laws}

    return jax.device_get(jax.jit(both)())


def normal(x, mean):
    return stats.multivariate_normal.logpdf(x, mean[[2, 0]], COVARIANCE[KEPT])


@pytest.mark.parametrize(
    ("law", "marginal"),
    [
        (
            lambda: dist.MultivariateNormal(MEANS, COVARIANCE),
            lambda x: normal(x[0], MEANS[0]) + normal(x[1], MEANS[1]),
        ),
        (
            lambda: dist.MultivariateStudentT(3.0, MEANS[0], np.linalg.cholesky(COVARIANCE)),
            stats.multivariate_t(MEANS[0, [2, 0]], COVARIANCE[KEPT], df=3).logpdf,
        ),
        (
            lambda: dist.GaussianRandomWalk(2.0, 5),
            stats.multivariate_normal(cov=[[12, 4], [4, 4]]).logpdf,
        ),
        (
            lambda: dist.MixtureSameFamily(
                dist.Categorical(jnp.array([0.25, 0.75])),
                dist.MultivariateNormal(MEANS, COVARIANCE),
            ),
            lambda x: np.log(np.exp([normal(x, mean) for mean in MEANS]) @ [0.25, 0.75]),
        ),
        (
            lambda: dist.Dirichlet(10 * SHARES),
            lambda x: stats.dirichlet.logpdf([*x, 1 - sum(x)], [3, 1, 6]),
        ),
        (
            lambda: dist.Multinomial(9, SHARES),
            lambda x: stats.multinomial.logpmf([*x, 9 - sum(x)], 9, [0.3, 0.1, 0.6]),
        ),
    ],
)
def test_coordinates_of_a_vector_have_their_marginal_density(law, marginal):
    found = rewritten(lambda: numpyro.sample("v", law()), "v[..., 2]", "v[..., 0]")
    named = found.sites({"v[..., 2]", "v[..., 0]"})
    assert found.graph.ancestors(named) == named == {"v[..., 2]", "v[..., 0]"}
    given = {name: np.full(found.graph.sites[name].shape, 2) for name in named}
    if not found.graph.sites["v[..., 0]"].discrete:
        given = {"v[..., 2]": 0.15 * given["v[..., 2]"], "v[..., 0]": 0.1 * given["v[..., 0]"]}

    def densities():  # nothing is drawn, which would be slow to compile
        trace = run(found.graph.model, values=given)
        return trace.log_density(named), trace.values["v"][..., np.array([2, 0])]

    density, x = jax.device_get(jax.jit(densities)())
    np.testing.assert_array_equal(x, np.stack([given["v[..., 2]"], given["v[..., 0]"]], axis=-1))
    assert density == pytest.approx(marginal(x))


@pytest.mark.parametrize("reverse", [False, True])
def test_a_scan_in_segments(reverse):
    drifts = np.arange(7.0)

    def step(x, drift):
        x = numpyro.sample("x", dist.Normal(0.5 * x + drift).expand([2]))
        numpyro.sample("y", dist.Normal(x.sum()))
        return x, x

    def model():
        _, path = scan(step, jnp.zeros(2), drifts, reverse=reverse)
        numpyro.deterministic("path", path)

    found = rewritten(model, "x[1:3]", "x[4, 1]")
    named, sites = found.sites({"x[1:3]", "x[4, 1]"}), found.graph.sites
    assert named == found.graph.sampled(named) == {"x[1:3]", "x[4, 1]"}
    assert not any(name.startswith("y") for name in found.graph.ancestors(named))
    assert ("x, step 0" in found.graph.ancestors(named)) != reverse
    values, _ = one_run(found)
    _, densities = one_run(found, {n: jnp.asarray(values[n]) for n in found.graph.sampled(sites)})
    path, way = values["path"], -1 if reverse else 1
    np.testing.assert_array_equal(values["x[1:3]"], path[1:3])
    assert values["x[4, 1]"] == path[4, 1]
    before = np.vstack([np.zeros(2), path[::way][:-1]])[::way]
    truth = stats.norm.logpdf(path, 0.5 * before + drifts[:, None]).sum()
    assert sum(x for name, x in densities.items() if name[0] != "y") == pytest.approx(truth)


@pytest.mark.parametrize(
    ("law", "function", "density"),
    [
        (dist.Uniform, lambda a, e: a - 2 * e, lambda a: stats.uniform(a - 2, 2)),
        (dist.Exponential, lambda a, e: 1 + e / a, lambda a: stats.expon(1, 1 / a)),
        (
            dist.Normal,
            lambda a, e: a * jnp.cumsum(e),
            lambda a: stats.multivariate_normal(cov=a**2 * np.array([[1, 1], [1, 2]])),
        ),
        (dist.Normal, lambda a, e: a + e.mean(), lambda a: stats.norm(a, 0.5**0.5)),
    ],
)
def test_an_affine_site_is_drawn(law, function, density):
    def model():
        noise = numpyro.sample("noise", law().expand([2]))  # before the site that it is added to
        a = numpyro.sample("a", dist.LogNormal(numpyro.sample("top", dist.Normal())))
        numpyro.deterministic("b", b := function(a, noise))
        numpyro.deterministic("twice", 2 * b)

    values, densities = one_run(rewritten(model, "a", "b"))
    assert densities.keys() == {"top", "a", "b"}
    assert densities["b"] == pytest.approx(np.sum(density(values["a"]).logpdf(values["b"])))
    np.testing.assert_allclose(values["twice"], 2 * values["b"])


@pytest.mark.parametrize(
    "function",
    [
        lambda a, e: a + e + jnp.floor(e),  # whose derivative is constant
        lambda a, e: a + e * e,
        lambda a, e: a / e,
        lambda a, e: jnp.where(e > 0, e, a),
        lambda a, e: a + e.astype(jnp.float32),
        lambda a, e: a + e * jnp.ones(2),
        lambda a, e: a + e + 0 * numpyro.sample("reader", dist.Poisson(jnp.exp(e))),
    ],
)
def test_other_functions_of_noise_are_left_as_they_are(function):
    def model():
        a, noise = (numpyro.sample(name, dist.Normal()) for name in ("a", "noise"))
        numpyro.deterministic("b", function(a, noise))

    assert rewritten(model, "a", "b").is_plain


def test_noise_that_is_sometimes_off_gives_no_density():
    def model():
        a = numpyro.sample("a", dist.Normal())
        b = numpyro.deterministic("b", a + (a > 0) * numpyro.sample("noise", dist.Normal()))
        numpyro.sample("y", dist.Normal(b))

    assert bm.mutual_information(model, "b", ["b", "y"], draws=256).high == np.inf


def test_a_scale_that_is_rarely_0_leaves_the_upper_end_open():
    def gated():
        gate = numpyro.sample("gate", dist.Bernoulli(1e-6))
        numpyro.deterministic("y", (1 - gate) * numpyro.sample("noise", dist.Normal()))

    found = bm.kl_divergence(gated, lambda: numpyro.sample("y", dist.Normal()), "y", draws=512)
    assert found.high == np.inf


def test_bounds_and_counts_may_be_jax_arrays_of_32_bits():
    counts, top = jnp.array([5, 10], jnp.int32), jnp.array([1.0], jnp.float32)

    def model():
        numpyro.sample("k", dist.Binomial(counts, numpyro.sample("p", dist.Uniform(0.0, top))))

    found = bm.mutual_information(model, "p", "k", draws=512)
    chances = stats.binom.pmf(np.arange(16)[:, None], 15, (np.arange(4000) + 0.5) / 4000)
    assert found.low < np.log(16) - stats.entropy(chances).mean() < found.high < 1.3
