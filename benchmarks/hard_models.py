"""Sampled questions that plain estimators answer badly, with their truths and the widths wanted.

    python benchmarks/hard_models.py                      # every row, in a few minutes
    python benchmarks/hard_models.py schools two-sources  # some of them

Times are CPU seconds, and include compiling. The exit status is 1 if an interval misses its truth
or is wider than its target. No truth comes from the package: each is a closed form, a quadrature,
or the mean of exact log ratios over many draws, which is given as a range.
"""

import functools
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.contrib.control_flow import scan
from scipy import integrate, special, stats

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
import bayesmeta as bm

ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])  # of the eight schools
PLACES = np.random.default_rng(0).normal(size=(30, 2))  # from which two sources are seen
TIMES = np.sort(np.random.default_rng(1).uniform(0, 10, 40))  # at which a wave is read
DOSES = np.linspace(-2, 2, 400)
STICKY = np.array([[0.9, 0.07, 0.03], [0.05, 0.9, 0.05], [0.1, 0.1, 0.8]])


class Row(NamedTuple):
    """I(x; y | given). The truth is a number, or a range that holds it."""

    model: Callable
    x: str
    y: str
    given: tuple[str, ...]
    truth: Callable[[], float | tuple[float, float]]
    width: float


def integral(function, low, high):
    return integrate.quad(function, low, high, limit=400)[0]


def mean_range(summands):
    error = 3 * stats.sem(summands)
    return summands.mean() - error, summands.mean() + error


def schools(centred=True):
    mu = numpyro.sample("mu", dist.Normal(0, 5))
    tau = numpyro.sample("tau", dist.HalfCauchy(5))
    with numpyro.plate("schools", 8):
        if centred:
            theta = numpyro.sample("theta", dist.Normal(mu, tau))
        else:
            theta = numpyro.deterministic("theta", mu + tau * numpyro.sample("eta", dist.Normal()))
        numpyro.sample("y", dist.Normal(theta, ERRORS))


def schools_given():
    return integral(
        lambda t: np.log1p(np.exp(2 * t) / ERRORS**2).sum() / 2 / np.pi / np.cosh(t - np.log(5)),
        -30,
        60,
    )


@functools.cache
def schools_in_all(count=40_000):
    """That, plus I(mu, tau; y). Given tau, y is Gaussian; log tau is summed on a grid."""
    rng, grid = np.random.default_rng(0), np.arange(-8, 20, 0.05)
    mu, tau = 5 * rng.normal(size=(count, 1)), 5 * abs(rng.standard_cauchy((count, 1)))
    y = rng.normal(mu, np.hypot(tau, ERRORS))
    precisions = 1 / (np.exp(2 * grid) + ERRORS[:, None] ** 2)  # [school, tau]
    total = 1 / 25 + precisions.sum(axis=0)
    logs = (y @ precisions) ** 2 / total - y**2 @ precisions - np.log(25 * total)
    logs = (logs + np.log(precisions / 2 / np.pi).sum(axis=0)) / 2
    marginal = special.logsumexp(logs, b=0.05 / np.pi / np.cosh(grid - np.log(5)), axis=1)
    gains = stats.norm.logpdf(y, mu, np.hypot(tau, ERRORS)).sum(axis=1) - marginal
    return mean_range(schools_given() + gains)


def window(size=(), half=0.1):
    a = numpyro.sample("a", dist.Uniform().expand(size))
    numpyro.sample("b", dist.Uniform(a - half, a + half))


def window_as_a_sum():
    a = numpyro.sample("a", dist.Uniform())
    numpyro.deterministic("b", a + numpyro.sample("noise", dist.Uniform(-0.1, 0.1)))


def through_a_window(half=0.1):
    return half - math.log(2 * half)


def pair():
    numpyro.sample("v", dist.MultivariateNormal(jnp.zeros(2), jnp.array([[1, 0.75], [0.75, 1]])))


def noisy_mean():
    mu = numpyro.sample("mu", dist.Normal())
    with numpyro.plate("samples", 10):
        z = numpyro.sample("z", dist.Normal(mu, 1))
    numpyro.sample("w", dist.Normal(z.mean(), 0.3))


def log_signal(sources, xp):
    """[..., place], from [..., source, coordinate], as in Foster et al. (2021)."""
    squares = ((sources[..., None, :] - PLACES) ** 2).sum(axis=-1)
    return xp.log(0.1 + (1 / (1e-4 + squares)).sum(axis=-2))


def two_sources():
    sources = numpyro.sample("sources", dist.Normal().expand([2, 2]).to_event(2))
    numpyro.sample("y", dist.Normal(log_signal(sources, jnp), 0.5))


def by_a_pool(means, pool, scale, weights=None):
    """I(x; y) for y ~ N(mean(x), scale²), from the means of some draws and of a pool or a grid.

    The range runs from the contrastive bound to the nested one. On a fine grid they agree.
    """
    y = np.random.default_rng(2).normal(means, scale) / scale
    pool, weights = pool / scale, np.full(len(pool), 1 / len(pool)) if weights is None else weights
    heights = np.log(weights) - (pool**2).sum(axis=1) / 2
    marginal = np.concatenate(
        [special.logsumexp(part @ pool.T + heights, axis=1) for part in np.split(y, len(y) // 20)]
    )
    own = (y * means / scale - (means / scale) ** 2 / 2).sum(axis=1)
    lower = own - np.logaddexp(marginal, own - math.log(len(pool)))
    return mean_range(lower)[0], mean_range(own - marginal)[1]


def two_sources_truth():
    rng = np.random.default_rng(1)
    means, pool = (log_signal(rng.normal(size=(n, 2, 2)), np) for n in (4000, 400_000))
    return by_a_pool(means, pool, 0.5)


def wave():
    frequency = numpyro.sample("frequency", dist.Uniform(0, 10))
    phase = numpyro.sample("phase", dist.Uniform(0, 2 * np.pi))
    numpyro.sample("y", dist.Normal(jnp.sin(frequency * TIMES + phase), 0.5))


def wave_truth():
    def means(unit):
        return np.sin(10 * unit[:, :1] * TIMES + 2 * np.pi * unit[:, 1:])

    grid = (np.indices((1000, 80)).reshape(2, -1).T + 0.5) / [1000, 80]
    return by_a_pool(means(np.random.default_rng(0).random((8000, 2))), means(grid), 0.5)


def unsigned():
    x = numpyro.sample("x", dist.Normal().expand([3]))
    numpyro.sample("y", dist.Normal(x**2, 0.05))


def unsigned_truth():
    x, y = np.linspace(-6, 6, 4801), np.arange(-0.5, 30, 0.01)
    density = stats.norm.pdf(y[:, None], x**2, 0.05) @ special.softmax(-(x**2) / 2)
    return 3 * (special.entr(density).sum() * 0.01 - stats.norm.entropy(0, 0.05))


def dose_response():
    w = numpyro.sample("w", dist.Normal(0, 2).expand([2]).to_event(1))
    with numpyro.plate("patients", len(DOSES)):
        numpyro.sample("y", dist.Bernoulli(logits=w[0] + w[1] * DOSES))


def dose_response_truth(count=8000):
    rng, design = np.random.default_rng(0), np.stack([np.ones_like(DOSES), DOSES])
    grid, w = np.indices((241, 241)).reshape(2, -1).T * 0.075 - 9, 2 * rng.normal(size=(count, 2))
    sums = (rng.random((count, len(DOSES))) < special.expit(w @ design)) @ design.T
    heights = special.log_softmax(-(grid**2).sum(1) / 8) - np.logaddexp(0, grid @ design).sum(1)
    marginal = [special.logsumexp(part @ grid.T + heights, axis=1) for part in np.split(sums, 80)]
    own = (sums * w).sum(axis=1) - np.logaddexp(0, w @ design).sum(axis=1)
    return mean_range(own - np.concatenate(marginal))


def endpoint():
    top = numpyro.sample("top", dist.Pareto(1.0, 2.0))
    with numpyro.plate("samples", 20):
        numpyro.sample("y", dist.Uniform(0, top))


def endpoint_truth():
    """The posterior is Pareto(max(1, y), 22), and log top is exponential under each law."""
    return math.log(22 / 2) + 2 / 2 - 22 / 22


def shared_scale():
    precision = numpyro.sample("precision", dist.Gamma(0.5, 0.5))
    with numpyro.plate("samples", 12):
        numpyro.sample("y", dist.Normal(0, precision**-0.5))


def shared_scale_truth():
    """y is a multivariate Cauchy."""
    given = 6 * (math.log(2 * math.pi * math.e) - special.digamma(0.5) + math.log(0.5))
    return stats.multivariate_t(np.zeros(12), df=1).entropy() - given


def scaled_noise():
    noise = numpyro.sample("noise", dist.Laplace().expand([3]))
    scale = numpyro.sample("scale", dist.InverseGamma(3.0, 2.0))
    numpyro.deterministic("y", 1 + scale * noise)


def scaled_noise_truth():
    """The sum of |y − 1| is sufficient: a Gamma(3) variable over another, on a log scale."""
    ratio = integral(
        lambda t: special.entr(stats.betaprime.pdf(np.exp(t), 3, 3) * np.exp(t)), -30, 30
    )
    return ratio - stats.loggamma(3).entropy()


def shares():
    numpyro.sample("p", dist.Dirichlet(jnp.array([2.0, 3.0, 1.0, 0.5])))


def shares_truth():
    singles = stats.beta(2, 4.5).entropy() + stats.beta(3, 3.5).entropy()
    return singles - stats.dirichlet([2, 3, 1.5]).entropy()


def walk():
    scan(lambda x, _: (numpyro.sample("x", dist.Normal(x, 1)), None), 0.0, None, length=50)


def labelled():
    with numpyro.plate("points", 50):
        label = numpyro.sample("label", dist.Bernoulli(0.3))
        numpyro.sample("y", dist.Normal(2.0 * label, 1))


def labelled_truth():
    def entropy(y):
        return special.entr(0.7 * stats.norm.pdf(y) + 0.3 * stats.norm.pdf(y, 2))

    return 50 * (integral(entropy, -9, 11) - stats.norm.entropy())


def clusters():
    means = numpyro.sample("means", dist.Normal(0, 3).expand([2]).to_event(1))
    with numpyro.plate("points", 50):
        label = numpyro.sample("label", dist.Categorical(jnp.ones(2) / 2))
        numpyro.sample("y", dist.Normal(means[label], 1))


def clusters_truth(count=1500):
    rng, grid = np.random.default_rng(0), np.arange(-13, 13, 0.2)
    prior, gains = special.log_softmax(-(grid**2) / 18), []
    for means in 3 * rng.normal(size=(count, 2)):
        y = rng.normal(rng.choice(means, 50))[:, None]
        each = np.exp(-((y - grid) ** 2) / 2)
        logs = np.log(each[:, :, None] + each[:, None]).sum(axis=0) + prior + prior[:, None]
        own = np.log(np.exp(-((y - means) ** 2) / 2).sum(axis=1)).sum()
        gains.append(own - special.logsumexp(logs))
    return mean_range(np.array(gains))


def hidden_chain():
    def step(state, _):
        state = numpyro.sample("state", dist.Categorical(jnp.asarray(STICKY)[state]))
        numpyro.sample("y", dist.Normal(1.5 * state, 1))
        return state, None

    scan(step, 0, None, length=100)


def hidden_chain_truth(count=40_000):
    """By the forward algorithm."""
    rng, state, gains = np.random.default_rng(0), np.zeros(count, int), np.zeros(count)
    belief = np.eye(3)[state]
    for _ in range(100):
        state = (rng.random((count, 1)) > STICKY[state].cumsum(axis=1)).sum(axis=1)
        each = np.exp(-((rng.normal(1.5 * state)[:, None] - 1.5 * np.arange(3)) ** 2) / 2)
        belief = belief @ STICKY * each
        gains += np.log(each[np.arange(count), state] / belief.sum(axis=1))
        belief /= belief.sum(axis=1, keepdims=True)
    return mean_range(gains)


ROWS = {
    "schools-given": Row(schools, "theta", "y", ("mu", "tau"), schools_given, 1.2),
    "schools": Row(schools, "theta", "y", (), schools_in_all, 2.5),
    "window": Row(window, "a", "b", (), through_a_window, 0.15),
    "window-as-a-sum": Row(window_as_a_sum, "a", "b", (), through_a_window, 0.15),
    "pair": Row(pair, "v[0]", "v[1]", (), lambda: -math.log(1 - 0.75**2) / 2, 0.1),
    "one-sample": Row(noisy_mean, "w", "z[0]", ("mu",), lambda: math.log(19 / 18) / 2, 0.06),
    "two-sources": Row(two_sources, "sources", "y", (), two_sources_truth, 0.5),
    "schools-not-centred": Row(lambda: schools(False), "theta", "y", (), schools_in_all, 2.5),
    "shared-scale": Row(shared_scale, "precision", "y", (), shared_scale_truth, 0.3),
    "endpoint": Row(endpoint, "top", "y", (), endpoint_truth, 0.3),
    "six-windows": Row(
        lambda: window([6], 0.02), "a", "b", (), lambda: 6 * through_a_window(0.02), 1.0
    ),
    "scaled-noise": Row(scaled_noise, "scale", "y", (), scaled_noise_truth, 0.15),
    "shares": Row(shares, "p[0]", "p[1]", (), shares_truth, 0.15),
    "dose-response": Row(dose_response, "w", "y", (), dose_response_truth, 0.3),
    "wave": Row(wave, ("frequency", "phase"), "y", (), wave_truth, 0.5),
    "unsigned": Row(unsigned, "x", "y", (), unsigned_truth, 0.5),
    "walk": Row(walk, "x[0]", "x[5]", (), lambda: math.log(6 / 5) / 2, 0.1),
    "labels": Row(labelled, "label", "y", (), labelled_truth, 0.5),
    "clusters": Row(clusters, "means", "y", (), clusters_truth, 0.3),
    "hidden-chain": Row(hidden_chain, "state", "y", (), hidden_chain_truth, 1.0),
}


def truth_of(row):
    """The two ends of a range that holds it."""
    low, high = np.broadcast_to(row.truth(), 2)
    return float(low), float(high)


def measure(name):
    """Print one row, and return whether it is good."""
    row = ROWS[name]
    (least, most), start = truth_of(row), time.process_time()
    figure = bm.mutual_information(row.model, row.x, row.y, given=row.given)
    width = figure.high - figure.low
    is_good = figure.low <= most and least <= figure.high and width <= row.width
    truth = f"{least:.3f}" if least == most else f"{least:.2f} to {most:.2f}"
    print(
        f"{name:20}truth {truth:15}{figure.value:7.3f} in [{figure.low:.3f}, {figure.high:.3f}]"
        f"  width {width:.3f} of {row.width}  {time.process_time() - start:.0f} s"
        f"  {figure.diagnostics.get('upper')}" + ("" if is_good else "  FAILED"),
        flush=True,
    )
    return is_good


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(ROWS):
        sys.exit(f"unknown row {unknown.pop()}; the rows are {', '.join(ROWS)}")
    results = [measure(name) for name in sys.argv[1:] or ROWS]
    sys.exit(0 if all(results) else 1)
