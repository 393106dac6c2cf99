"""How often the 99% intervals of `mutual_information` and `kl_divergence` hold the truth.

    python benchmarks/calibration.py

Each problem's estimators are fitted and compiled once, and then give many intervals from fresh
draws. Beside their median width is that of plain nested Monte Carlo, on as many draws, and with as
many copies from the prior as take the same CPU time. Neither time counts fitting or compiling.
Last comes a nearest-neighbour estimate, with its spread over five samples.

The second group of problems is that of hard_models.py. Where a truth is known only as a range, an
interval covers if it meets that range.
"""

import math
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from scipy import special, stats
from scipy.spatial import KDTree

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from bayesmeta.estimators.bracket import bracket
from bayesmeta.estimators.variational import possible
from bayesmeta.models import methods
from bayesmeta.models.divergence import divergence_estimator
from bayesmeta.models.graph import read_graph
from bayesmeta.models.information import Question, information_estimator
from bayesmeta.models.integrand import Integrand
from bayesmeta.models.sampler import ModelSampler
from benchmarks.hard_models import ROWS, integral, truth_of
from tests.models.oracles import outlier_divergence
from tests.models.sites import rewritten

CONFIDENCE, TARGET = 0.99, 0.99
INTERVALS, HARD_INTERVALS, DRAWS = 30, 12, 512
NESTED_BLOCK = 32  # copies
NEIGHBOURS, NEIGHBOUR_DRAWS, NEIGHBOUR_REPEATS = 3, 2000, 5
X, Y = frozenset("x"), frozenset("y")


class Case(NamedTuple):
    """I(x; y) of `model` or, given `other`, the divergence between their laws of y."""

    name: str
    truth: float
    model: Any
    other: Any = None
    methods: Any = methods.METHODS


def channel(prior, likelihood):
    return lambda: numpyro.sample("y", likelihood(numpyro.sample("x", prior())))


def gaussian(dimension, information):
    variance = math.exp(-2 * information / dimension)
    return channel(
        lambda: dist.Normal().expand([dimension]),
        lambda x: dist.Normal((1 - variance) ** 0.5 * x, variance**0.5),
    )


def coins(a, b):
    return channel(lambda: dist.Beta(a, b), lambda x: dist.Binomial(10, x))


def noisy_information(centres, weights, noise):
    """I(x; x + Gaussian noise), for an x that takes the values `centres`."""

    def density(y):
        return weights @ stats.norm.pdf(y, centres, noise)

    ends = centres.min() - 8 * noise, centres.max() + 8 * noise
    return integral(lambda y: special.entr(density(y)), *ends) - stats.norm.entropy(0, noise)


def cases():
    heads = stats.betabinom.pmf(range(11), 10, 2, 2)
    coin = integral(lambda p: stats.beta.pdf(p, 2, 2) * stats.binom.entropy(10, p), 0, 1)
    count = integral(lambda r: stats.gamma.pdf(r, 3, scale=2) * stats.poisson.entropy(r), 0, 80)
    grid = np.linspace(-6, 6, 2401)
    beta, skewed = stats.beta(2, 2), stats.beta(2, 5)
    return [
        Case("Gaussian, 16 dimensions", 8 * math.log(4 / 3), gaussian(16, 8 * math.log(4 / 3))),
        Case("Gaussian, 25 dimensions", 10, gaussian(25, 10)),
        Case("a coin's bias, ten flips", stats.entropy(heads) - coin, coins(2.0, 2.0)),
        Case(
            "Gamma rate, Poisson count",
            stats.nbinom.entropy(3, 1 / 3) - count,
            channel(lambda: dist.Gamma(3.0, 0.5), dist.Poisson),
        ),
        Case(
            "uniform below a uniform",
            np.euler_gamma,
            channel(dist.Uniform, lambda x: dist.Uniform(0, x)),
        ),
        Case("Cauchy plus Cauchy", math.log(2), channel(dist.Cauchy, dist.Cauchy)),
        Case(
            "a rare bit in noise",
            noisy_information(np.array([0, 5]), np.array([0.995, 0.005]), 1),
            channel(lambda: dist.Bernoulli(0.005), lambda x: dist.Normal(5 * x, 1)),
        ),
        Case(
            "a square in noise, by annealing",
            noisy_information(grid**2, special.softmax(-(grid**2) / 2), 0.3),
            channel(dist.Normal, lambda x: dist.Normal(x**2, 0.3)),
            methods=[methods.annealed],
        ),
        Case(
            "KL of two Beta laws",
            integral(lambda p: special.rel_entr(beta.pdf(p), skewed.pdf(p)), 0, 1),
            lambda: numpyro.sample("y", dist.Beta(2.0, 2.0)),
            lambda: numpyro.sample("y", dist.Beta(2.0, 5.0)),
        ),
        Case(
            "KL of two scale mixtures",
            integral(lambda y: special.rel_entr(*stats.lomax.pdf(y, [2, 5])), 0, np.inf),
            channel(lambda: dist.Gamma(2.0), dist.Exponential),
            channel(lambda: dist.Gamma(5.0), dist.Exponential),
        ),
        Case(
            "KL with an outlier of chance 1e-5",
            outlier_divergence(1e-5, 1000),
            channel(lambda: dist.Bernoulli(1e-5), lambda x: dist.Normal(0, 1 + 999 * x)),
            lambda: numpyro.sample("y", dist.Normal()),
        ),
        Case(
            "KL with a log-normal tail",
            math.exp(0.5) - stats.lognorm.entropy(1),
            lambda: numpyro.sample("y", dist.LogNormal()),
            lambda: numpyro.sample("y", dist.Exponential()),
        ),
    ]


def points(source, name, repeat):
    """[draw, coordinate], with ties broken, as nearest neighbours need."""
    x = source.examples[name][repeat * NEIGHBOUR_DRAWS :][:NEIGHBOUR_DRAWS]
    x = x.reshape(NEIGHBOUR_DRAWS, -1)
    return x + 1e-9 * np.random.default_rng([repeat, ord(name)]).normal(size=x.shape)


def neighbour_information(x, y):
    """The estimator of Kraskov, Stögbauer and Grassberger."""
    both = np.hstack([x, y])
    radii = np.nextafter(KDTree(both).query(both, [NEIGHBOURS + 1], p=np.inf)[0][:, 0], 0)
    counts = [KDTree(z).query_ball_point(z, radii, p=np.inf, return_length=True) for z in (x, y)]
    return special.digamma([NEIGHBOURS, len(x)]).sum() - special.digamma(counts).sum(axis=0).mean()


def neighbour_divergence(p, q):
    """The estimator of Wang, Kulkarni and Verdú."""
    own, other = KDTree(p).query(p, [NEIGHBOURS + 1])[0], KDTree(q).query(p, [NEIGHBOURS])[0]
    return p.shape[1] * np.log(other / own).mean() + math.log(len(q) / (len(p) - 1))


def nested_width(source, question, seconds, key):
    """Of the interval between the contrastive bound and the nested one, and its copies."""
    graph, (x, y, given), powers = source.graph, question, Counter()
    for names, sign in ((x | y | given, 1), (given, 1), (x | given, -1), (y | given, -1)):
        for factor in graph.factors(names):
            powers[factor] += sign

    def sides(integrand, key, values, blocks):
        """A factor's logarithm from below and from above."""
        observed = integrand.factor.observed
        own = integrand.as_drawn(values).log_density(observed)
        if not integrand.factor.latent:
            return jnp.array([own, own])

        def more(block, total):
            keys = jax.random.split(jax.random.fold_in(key, block), NESTED_BLOCK)
            logs = jax.vmap(lambda k: integrand.redrawn(k, values).log_density(observed))(keys)
            return jnp.logaddexp(total, jax.nn.logsumexp(possible(logs)))

        total, copies = jax.lax.fori_loop(0, blocks, more, -jnp.inf), blocks * NESTED_BLOCK
        return jnp.array([total - jnp.log(copies), jnp.logaddexp(total, own) - jnp.log(copies + 1)])

    def summands(key, values, blocks):
        return sum(
            power * sides(Integrand(graph, factor), key, values, blocks)[:: np.sign(power)]
            for factor, power in powers.items()
            if power
        )

    batched = jax.jit(jax.vmap(summands, (0, 0, None)))

    def timed(blocks):
        start = time.process_time()
        found = source.map(lambda keys, values: batched(keys, values, blocks), key, DRAWS)
        return found.T, time.process_time() - start

    blocks = 1
    timed(blocks)  # which compiles
    for _ in range(2):
        blocks = max(round(blocks * seconds / timed(blocks)[1]), 1)
    lower, upper = timed(blocks)[0]
    figure = bracket({"contrastive": lower}, {"nested": upper}, confidence=CONFIDENCE)
    return figure.high - figure.low, blocks * NESTED_BLOCK


def report(name, truth, estimate, keys, asked=None, near=()):
    """Print a row, and return for each of its intervals whether it held the truth."""
    figures, seconds = [], []
    for key in keys:
        start = time.process_time()
        figures.append(estimate(key))
        seconds.append(time.process_time() - start)
    ends = np.array([(figure.low, figure.high) for figure in figures])
    covers = (ends[:, 0] <= np.max(truth)) & (np.min(truth) <= ends[:, 1])
    interval = "[{:.3f}, {:.3f}]".format(*np.median(ends, axis=0))
    row = f"{name:<35}{np.mean(truth):7.3f}{interval:>19}{covers.sum():6}/{len(keys)}"
    nested = (
        ""
        if asked is None
        else "{:.3g} ({})".format(*nested_width(*asked, np.median(seconds), keys[0]))
    )
    row += f"{np.median(ends[:, 1] - ends[:, 0]):8.3f}{nested:>19}"
    print(row + (f"{np.mean(near):10.3f} ± {np.std(near, ddof=1):.3f}" if near else ""), flush=True)
    return list(covers)


def study(case, key):
    p_key, q_key, *keys = jax.random.split(key, 2 + INTERVALS)
    p, repeats = ModelSampler(read_graph(case.model), DRAWS, p_key), range(NEIGHBOUR_REPEATS)
    if case.other is None:
        estimate = information_estimator(p, Question(X, Y), CONFIDENCE, case.methods)
        near = [neighbour_information(points(p, "x", i), points(p, "y", i)) for i in repeats]
        return report(case.name, case.truth, estimate, keys, (p, Question(X, Y)), near)
    q = ModelSampler(read_graph(case.other), DRAWS, q_key)
    near = [neighbour_divergence(points(p, "y", i), points(q, "y", i)) for i in repeats]
    return report(case.name, case.truth, divergence_estimator(p, q, Y, CONFIDENCE), keys, near=near)


def hard_study(name, key):
    row, (fit_key, *keys) = ROWS[name], jax.random.split(key, 1 + HARD_INTERVALS)
    sides = [set(np.ravel(x).tolist()) for x in (row.x, row.y, row.given)]
    model = rewritten(row.model, *sorted(set().union(*sides)))
    source, question = ModelSampler(model.graph, DRAWS, fit_key), Question(*map(model.sites, sides))
    estimate = information_estimator(source, question, CONFIDENCE)
    return report(name, truth_of(row), estimate, keys, (source, question))


def fifty_nats():
    """A task in 42 dimensions and ten samples of it, by annealing alone."""
    model = channel(
        lambda: dist.Normal().expand([42]), lambda x: dist.Normal(x, 1).expand([10, 42])
    )
    start = time.process_time()
    source = ModelSampler(read_graph(model), 1536, jax.random.key(1))
    estimate = information_estimator(source, Question(X, Y), CONFIDENCE, [methods.annealed])
    figure = estimate(jax.random.key(2))
    print(
        f"\nBy annealing, {21 * math.log(11):.3f} nats are in [{figure.low:.2f}, {figure.high:.2f}]"
        f", of width {figure.high - figure.low:.2f} (target 2), in "
        f"{time.process_time() - start:.0f} CPU seconds with compiling (target 30)"
    )


if __name__ == "__main__":
    print(f"Intervals at {CONFIDENCE:.0%} from {DRAWS} draws each, in nats")
    columns = f"{'covered':>9}{'width':>8}{'nested (copies)':>19}{'neighbours':>18}"
    print(f"{'problem':<35}{'truth':>7}{'median interval':>19}{columns}")
    with jax.enable_x64(True):
        held = [x for i, case in enumerate(cases()) for x in study(case, jax.random.key(i))]
        print()
        held += [
            x for i, name in enumerate(ROWS) for x in hard_study(name, jax.random.key(100 + i))
        ]
        print(f"\n{sum(held)} of {len(held)} cover: {np.mean(held):.1%} (target {TARGET:.0%})")
        fifty_nats()
    sys.exit(int(np.mean(held) < TARGET))
