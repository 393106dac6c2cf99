"""Random networks against pyAgrum, and large models against closed forms."""

import functools
import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro import handlers
from numpyro.contrib.control_flow import cond, scan
from scipy import special, stats

import bayesmeta as bm
from bayesmeta.core.errors import TooLarge
from bayesmeta.models import exact
from bayesmeta.models.network import integrals
from benchmarks.finite_models import chain_as_a_loop, chain_as_a_scan, flips
from tests.models.oracles import information_of

pytestmark = pytest.mark.usefixtures("quick_compiles")

KINDS = ("sampled", "sampled", "deterministic", "plate", "scan")
NUMPY_DRAWS = np.random.default_rng(0)
LENGTH = 3  # of a plate or a scan


class RandomNetwork:
    """One list of tables, as a NumPyro model and as pyAgrum's network with a node for each entry.

    Two that have the same `seed` differ in their probabilities alone.
    """

    def __init__(self, seed, numbers=0, zeros=0.2):
        shapes, self.sites, self.nodes = np.random.default_rng(seed), [], {}
        rng = np.random.default_rng([seed, numbers])
        for index, kind in enumerate(["sampled", *shapes.permutation(2 * KINDS)]):
            name, size = f"s{index}", int(shapes.integers(2, 4))
            count = min(len(self.nodes), shapes.integers(1, 4))
            parents = (
                list(map(str, shapes.choice(list(self.nodes), count, replace=False)))
                if index
                else []
            )
            sizes = [self.nodes[parent][1].shape[-1] for parent in parents]
            sizes += [size] * (kind == "scan")
            table = rng.dirichlet(np.ones(size), sizes) * (rng.random([*sizes, size]) > zeros)
            table[..., 0] += table.sum(axis=-1) == 0
            table /= table.sum(axis=-1, keepdims=True)
            if kind == "deterministic":
                table = np.eye(size)[shapes.integers(size, size=sizes)]
            self.sites.append((name, kind, parents, table))
            if kind in ("sampled", "deterministic"):
                self.nodes[name] = parents, table
            for step in range(LENGTH * (kind in ("plate", "scan"))):
                if kind == "scan" and step:
                    self.nodes[f"{name}[{step}]"] = [*parents, f"{name}[{step - 1}]"], table
                else:
                    self.nodes[f"{name}[{step}]"] = (
                        parents,
                        table[..., 0, :] if kind == "scan" else table,
                    )

    def model(self):
        values = {}
        for name, kind, parents, table in self.sites:
            row = jnp.array(table)[tuple(values[parent] for parent in parents)]

            def step(last, _, name=name, row=row):
                return (numpyro.sample(name, dist.Categorical(row[last])),) * 2

            if kind == "sampled":
                values[name] = numpyro.sample(name, dist.Categorical(row))
            elif kind == "deterministic":
                values[name] = numpyro.deterministic(name, row.argmax())
            elif kind == "plate":
                with numpyro.plate(f"{name} members", LENGTH):
                    entries = numpyro.sample(name, dist.Categorical(row))
            else:
                _, entries = scan(step, 0, None, length=LENGTH)
            if kind in ("plate", "scan"):
                values |= {f"{name}[{index}]": entries[index] for index in range(LENGTH)}

    def joint(self, names):
        """With an axis for each node, in their order."""
        gum = pytest.importorskip("pyagrum")
        net, ids = gum.BayesNet(), {name: f"n{index}" for index, name in enumerate(self.nodes)}
        for name, (parents, table) in self.nodes.items():
            net.add(ids[name], table.shape[-1])
            for parent in reversed(parents):
                net.addArc(ids[parent], ids[name])
            net.cpt(ids[name]).fillWith(table.ravel().tolist())
        inference, wanted = gum.ShaferShenoyInference(net), [ids[name] for name in names]
        inference.addJointTarget(set(wanted))
        return inference.jointPosterior(set(wanted)).reorganize(wanted[::-1]).toarray()


@pytest.mark.parametrize("seed", range(6))
def test_random_networks_match_pyagrum(seed, monkeypatch):
    ours, theirs = RandomNetwork(seed), RandomNetwork(seed, 1, zeros=0.1 * (seed % 2))
    p, q, rng = bm.prepare(ours.model), bm.prepare(theirs.model), np.random.default_rng(seed)
    for question in range(16):
        if question == 8:  # the way that large questions go
            monkeypatch.setattr(exact, "FEW_STATES", 0)
            monkeypatch.setattr(integrals, "SMALL_CELLS", 4)
        names = list(map(str, rng.choice(list(ours.nodes), rng.integers(2, 9), replace=False)))
        sides = np.array([0, 1, *rng.integers(3, size=len(names) - 2)])
        x, y, given = ([n for n, s in zip(names, sides, strict=True) if s == k] for k in range(3))
        joint = ours.joint(names)
        entropies = [
            special.entr(joint.sum(axis=tuple(np.flatnonzero(np.isin(sides, gone))))).sum()
            for gone in ([0], [1], [], [0, 1])
        ]
        truths = (
            np.dot(entropies, [1, 1, -1, -1]),
            special.rel_entr(joint, theirs.joint(names)).sum(),
        )
        figures = bm.mutual_information(p, x, y, given=given), bm.kl_divergence(p, q, names)
        for figure, truth in zip(figures, truths, strict=True):
            assert_exact(figure, truth)


def assert_exact(figure, truth):
    assert figure.confidence is None and figure.reason is None
    assert [figure.low, figure.value, figure.high] == pytest.approx(
        [truth] * 3, abs=1e-9, rel=1e-10
    )


@pytest.mark.parametrize(("chain", "length"), [(chain_as_a_loop, 30), (chain_as_a_scan, 200)])
def test_a_long_chain(chain, length):
    p, q = (bm.prepare(chain, args=(length, flip)) for flip in (0.01, 0.2))
    step, names = np.array([[0.99, 0.01], [0.01, 0.99]]), [f"x[{t}]" for t in range(length)]
    ends = np.linalg.matrix_power(step, length) / 2
    assert_exact(bm.mutual_information(p, "start", names[-1]), information_of(ends))
    assert_exact(bm.mutual_information(p, names[:9], names[9:]), information_of(step / 2))
    assert bm.mutual_information(p, names[:9], names[10:], given=names[9]).value == 0
    assert_exact(
        bm.kl_divergence(p, q, ["start", *names]), length * stats.entropy(step[0], [0.8, 0.2])
    )
    assert bm.kl_divergence(p, p, names).high == 0


def test_a_path_that_no_float_could_hold_the_chance_of():
    def ladder(climb):
        def step(height, _):
            return height + numpyro.sample("up", dist.Bernoulli(climb)), None

        numpyro.deterministic("top", scan(step, 0, None, length=60)[0] == 60)

    sure, rare, never = (bm.prepare(ladder, args=(climb,)) for climb in (1.0, 1e-10, 0.0))
    assert_exact(bm.kl_divergence(sure, rare, "top"), 600 * math.log(10))
    assert bm.kl_divergence(rare, never, "top").low == math.inf
    assert bm.kl_divergence(rare, never, "up").low == math.inf


def flips_and_their_mean(count, biases):
    numpyro.deterministic("mean", flips(count, biases).mean())


def heads(count, biases=(0.48, 0.52)):
    """[task, heads]"""
    return stats.binom.pmf(range(count + 1), count, np.array(biases)[:, None]) / 2


def test_a_plate_of_300_flips():
    model, other = (
        bm.prepare(flips_and_their_mean, args=(300, own)) for own in ((0.48, 0.52), (0.4, 0.5))
    )
    for data in ("z", "mean", ["z", "w"]):
        assert_exact(bm.mutual_information(model, "task", data), information_of(heads(300)))
    learner = special.expit(np.outer(np.linspace(-40, 40, 301), [-1, 1]))  # [heads, w]
    given_task = sum(information_of(2 * row[:, None] * learner) for row in heads(300)) / 2
    assert_exact(bm.mutual_information(model, "w", "z", given="task"), given_task)
    first = np.array([[0.52, 0.48], [0.48, 0.52]])  # [task, z[0]]
    with_first = (
        np.stack([heads(299) @ learner[:-1], heads(299) @ learner[1:]], 1) * first[..., None]
    )
    assert_exact(bm.mutual_information(model, "w", "z[0]"), information_of(with_first.sum(0)))
    assert_exact(
        bm.mutual_information(model, "z[0]", "z[1:]"), information_of(first.T @ heads(299))
    )
    truth = stats.entropy(heads(300).sum(0), heads(300, (0.4, 0.5)).sum(0))
    assert_exact(bm.kl_divergence(model, other, "z"), truth)


def test_one_sample_given_all_the_others():
    """Here the data matter both to the hidden task, and through their mean to the learner."""
    learner = special.expit(np.outer(np.linspace(-40, 40, 41), [-1, 1]))  # [heads, w]
    counts = np.array([[0.8, 0.2], [0.3, 0.7]]).T @ heads(39, (0.2, 0.7))  # [z[0], the other heads]
    joint = counts[..., None] * np.stack([learner[:-1], learner[1:]])
    truth = sum(own.sum() * information_of(own / own.sum()) for own in joint.swapaxes(0, 1))
    model = bm.prepare(flips_and_their_mean, args=(40, (0.2, 0.7)))
    assert_exact(bm.mutual_information(model, "w", "z[0]", given="z[1:]"), truth)
    assert_exact(bm.mutual_information(model, "w", "z[1:]"), information_of(joint.sum(0)))


@pytest.mark.parametrize("dimensions", [(-1, -2), (-2, -1)])
def test_the_mean_of_many_tasks_whichever_axis_they_are_on(dimensions):
    def model():
        with numpyro.plate("tasks", 25, dim=dimensions[0]):
            task = numpyro.sample("task", dist.Bernoulli(0.5))
            with numpyro.plate("samples", 3, dim=dimensions[1]):
                z = numpyro.sample("z", dist.Bernoulli(0.2 + 0.5 * task))
        numpyro.deterministic("mean", z.mean())

    total = functools.reduce(np.convolve, [heads(3, (0.2, 0.7)).sum(0)] * 25)
    assert_exact(bm.mutual_information(model, "z", "mean"), stats.entropy(total))


def test_a_plate_of_plates_with_inputs_and_labels():
    def model():
        world = numpyro.sample("world", dist.Bernoulli(0.5))
        with numpyro.plate("tasks", 12):
            task = numpyro.sample("task", dist.Bernoulli(0.4 + 0.3 * world))
            with numpyro.plate("samples", 4):
                x = numpyro.sample("x", dist.Bernoulli(0.3))
                numpyro.sample("y", dist.Bernoulli(jnp.where(x == task, 0.8, 0.2)))

    # All that a task's data say is how often y is x.
    agreements = np.array([[0.6, 0.4], [0.3, 0.7]]) @ (2 * heads(4, (0.2, 0.8)))
    counts = [
        np.bincount(c, minlength=5) for c in itertools.combinations_with_replacement(range(5), 12)
    ]
    joint = [stats.multinomial.pmf(counts, 12, row) / 2 for row in agreements]
    assert_exact(bm.mutual_information(model, "world", ["x", "y"]), information_of(joint))


def test_many_totals_of_a_few_bits():
    weights = np.random.default_rng(0).integers(-1, 2, (10, 14))

    def model():
        bits = numpyro.sample("bits", dist.Bernoulli(0.5), sample_shape=(10,))
        totals = [bits[np.flatnonzero(column)].sum() for column in weights.T]
        numpyro.deterministic("totals", jnp.stack(totals) // 2)

    totals = np.array(list(itertools.product((0, 1), repeat=10))) @ abs(weights) // 2
    truth = stats.entropy(np.unique(totals, axis=0, return_counts=True)[1])
    assert_exact(bm.mutual_information(model, "bits", "totals"), truth)


def test_what_is_too_large_is_refused_or_sampled():
    def model():  # no two members are alike, though all but the first differ by very little
        task = numpyro.sample("task", dist.Bernoulli(0.5))
        gaps = np.append(0.4, 1e-9 * np.arange(1, 40))
        numpyro.sample("z", dist.Bernoulli(0.5 + (2 * task - 1) * gaps))

    prepared, first = bm.prepare(model), information_of([[0.45, 0.05], [0.05, 0.45]])
    with pytest.raises(TooLarge, match=r'too large to compute exactly.*method="mcmc"'):
        bm.mutual_information(prepared, "task", "z", method="exact")
    figure = bm.mutual_information(prepared, "task", "z", draws=1024)
    assert figure.confidence == 0.99 and figure.low <= first <= figure.high < figure.low + 0.2
    assert_exact(bm.mutual_information(prepared, "task", "z[:9]"), first)


def test_the_limits_come_before_the_work():
    def wide(count):
        numpyro.sample("z", dist.Bernoulli(0.5), sample_shape=(count,))

    def deep(count):
        numpyro.sample("z", dist.Binomial(numpyro.sample("n", dist.DiscreteUniform(0, count)), 0.5))

    for model, count, cause in (
        (wide, 200_000, "numbers"),
        (deep, 10**5, "cells"),
        (deep, 10**9, "cells"),
    ):
        with pytest.raises(TooLarge, match=f"{cause}; the limit is"):
            bm.mutual_information(model, "z", "z", args=(count,), method="exact")


def test_the_finite_states_of_a_scan_that_has_continuous_sites():
    def model():
        def step(x, _):
            x = numpyro.sample("x", dist.Bernoulli(0.1 + 0.8 * x))
            numpyro.sample("reading", dist.Normal(x))
            return x, None

        scan(step, numpyro.sample("start", dist.Bernoulli(0.5)), None, length=3)

    truth = information_of(np.linalg.matrix_power([[0.9, 0.1], [0.1, 0.9]], 3) / 2)
    figure = bm.mutual_information(handlers.scope(model, "a"), "a/start", "a/x[2]")
    assert_exact(figure, truth)
    with pytest.raises(bm.InputError, match="'x' is renamed by a handler outside its scan"):
        bm.mutual_information(handlers.scope(model, "a"), "a/start", "a/reading")


def in_a_scan(step):
    def model():
        scan(
            lambda x, t: (step(x, t), None),
            numpyro.sample("start", dist.Bernoulli(0.5)),
            jnp.arange(9),
        )

    return model


def test_a_bad_row_counts_only_if_it_can_occur():
    def climbing(chance):
        return in_a_scan(
            lambda x, t: x + numpyro.sample("x", dist.Bernoulli(jnp.where(x > 8, 1.5, chance)))
        )

    assert_exact(bm.mutual_information(climbing(0.0), "start", "x"), 0)
    with pytest.raises(bm.InputError, match=r"'x'.* probs = 1\.5"):
        bm.mutual_information(climbing(1e-200), "start", "start")

    def branches(x, t):
        def side(chance):
            return lambda _: numpyro.sample("x", dist.Bernoulli(chance))

        return cond(x == 1, side(x * 3.0 - 2), side(x * 3.0), None)

    assert_exact(bm.mutual_information(in_a_scan(branches), "start", "x[8]"), math.log(2))


def hidden_draw(x, t):
    flip = jax.random.bernoulli(numpyro.prng_key(), 0.1)
    return numpyro.sample("x", dist.Bernoulli(jnp.where(flip, 1.0 - x, x)))


def drawn_by_numpy(x, t):
    return numpyro.sample("x", dist.Bernoulli(NUMPY_DRAWS.uniform() * x))


def inner_scan(x, t):
    return scan(lambda y, _: (numpyro.sample("x", dist.Bernoulli(y / 2)), None), x, None, 2)[0]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (hidden_draw, "prng_key"),
        (drawn_by_numpy, "change from call to call"),
        (inner_scan, "a scan within a scan"),
    ],
)
def test_what_is_refused_inside_a_scan(step, message):
    with pytest.raises(bm.InputError, match=message):
        bm.mutual_information(in_a_scan(step), "start", "x")


@pytest.mark.parametrize(
    ("log_prob", "message"),
    [
        (lambda value: 0.0 * value - 1, r"'x': its probabilities sum to 0\.7357589,"),
        (lambda value: jnp.log(jnp.where(value == value[::-1], 0.9, 0.1)), "each entry on its own"),
    ],
)
def test_a_log_prob_that_is_no_law_of_each_entry(log_prob, message):
    class Own(dist.DiscreteUniform):
        def log_prob(self, value):
            return log_prob(value)

    with pytest.raises(bm.InputError, match=message):
        bm.mutual_information(lambda: numpyro.sample("x", Own(0, 1).expand([2])), "x", "x")
