"""Entries of sites, a model's arguments, and prepared models."""

import math
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro import handlers
from scipy import stats

import bayesmeta as bm
from bayesmeta.models.laws import ENTRY_PARAMETERS
from bayesmeta.models.program import run
from tests.common import assert_holds
from tests.models.oracles import binary_channel
from tests.models.sites import rewritten

pytestmark = pytest.mark.usefixtures("quick_compiles")

CHANCES = np.array([[0.1, 0.2, 0.3], [0.4, 0.45, 0.05]])


def channel(flip=0.1, *, prior=0.5):
    x = numpyro.sample("x", dist.Bernoulli(prior))
    numpyro.sample("y", dist.Bernoulli(jnp.where(x, 1 - flip, flip)))


@pytest.fixture(scope="module")
def grid():
    def model():
        numpyro.sample("z", dist.Bernoulli(CHANCES))
        numpyro.sample("z[1]", dist.Bernoulli(0.5))

    return bm.prepare(model)


@pytest.mark.parametrize(
    "index",
    ["[0]", "[-1]", "[:, 1:]", "[..., 2]", "[1, ::-2]", "[0][1]", "[0, [2, 0]]", "[ 0 ,-2 ]"],
)
def test_an_index_means_what_it_does_in_numpy(grid, index):
    truth = stats.bernoulli.entropy(eval("CHANCES" + index)).sum()
    assert bm.mutual_information(grid, "z", "z" + index).value == pytest.approx(truth, abs=1e-12)


def test_a_site_with_brackets_keeps_its_name(grid):
    assert bm.mutual_information(grid, "z", "z[1]").value == 0


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("z[2]", r"'z\[2\]': site 'z' has shape \(2, 3\); index 2 is out of bounds"),
        ("z[0, 0, 0]", "too many indices"),
        ("z[3:]", r"'z\[3:\]' is empty"),
        ("zz[0]", "unknown site 'zz.*did you mean 'z"),
        *((f"z{index}", "names no entries") for index in ("[", "[]", "[i]", "[0.0]", "[True]")),
        *((f"z{index}", "names no entries") for index in ("[::0]", "[0] + 1", "[0].T", "[exit()]")),
    ],
)
def test_bad_entries(grid, name, message):
    with pytest.raises(bm.InputError, match=message):
        bm.mutual_information(grid, "z", name)


def test_entries_of_an_event_and_of_sites_that_differ_in_length():
    def counts(*chances):
        return lambda: numpyro.sample("n", dist.Multinomial(4, jnp.array(chances)))

    figure = bm.kl_divergence(counts(0.5, 0.2, 0.3), counts(0.4, 0.6), "n[-1]")
    assert figure.value == pytest.approx(4 * stats.entropy([0.3, 0.7], [0.6, 0.4]), abs=1e-12)
    assert bm.kl_divergence(counts(0.5, 0.2, 0.3), counts(0.4, 0.6), "n[1:]").low == math.inf


def gaussian_learner():
    mu = numpyro.sample("mu", dist.Normal())
    with numpyro.plate("samples", 4):
        z = numpyro.sample("z", dist.Normal(mu, jnp.array([1.0, 2.0, 0.5, 1.0])))
    numpyro.sample("w", dist.Normal(z.mean(), 0.3))


def test_entries_of_a_plate_keep_their_densities_when_sampled():
    model = handlers.scope(gaussian_learner, "a")
    figure = bm.mutual_information(model, "a/w", "a/z[1]", given="a/mu", draws=1024)
    assert_holds(figure, math.log((6.25 / 16 + 0.09) / (2.25 / 16 + 0.09)) / 2, 0.2)


def split(model, *names):
    found = rewritten(model, *names)
    return found.graph, {name: set(sites) for name, sites in found.standing.items()}


def test_names_that_overlap_share_their_parts():
    graph, standing = split(gaussian_learner, "z", "z[:3]", "z[2]", "z[[0, 0]]")
    sizes = {name: sum(graph.sites[part].size for part in standing[name]) for name in standing}
    assert sizes == {"z": 4, "z[:3]": 3, "z[2]": 1, "z[[0, 0]]": 1}
    assert standing["z[2]"] | standing["z[[0, 0]]"] < standing["z[:3]"] < standing["z"]
    assert graph.separated(standing["z[2]"], standing["z[[0, 0]]"], frozenset(["mu"]))
    assert graph.sampled(graph.sites) == standing["z"] | {"mu", "w"}


def inside(site):
    """Values of a site that differ from entry to entry, and that every law here can take."""
    numbers = np.arange(site.size).reshape(site.shape)
    if site.discrete:
        return numbers % 2
    numbers = 0.72 + numbers / 40
    return numbers / numbers.sum(axis=-1, keepdims=True) if site.event else numbers


def test_each_law_is_split_into_parts_with_its_own_density():
    rising = np.linspace(0.2, 0.7, 6).reshape(2, 3)
    special = {
        "total_count": np.array([[3], [5]]),
        "high": 2.0,
        "scale_tril": np.array([[1, 0], [0.5, 2]]),
    }
    vectors = np.stack([rising, 1 - rising], axis=-1)
    with jax.enable_x64(True):
        laws = {
            law.__name__: law(
                **{n: special.get(n, vectors if axes else rising) for n, axes in own.items()}
            )
            for law, own in ENTRY_PARAMETERS.items()
        }

    def model():
        for name, law in laws.items():
            numpyro.sample(name, law)

    with jax.enable_x64(True):
        graph, _ = split(model, *(f"{name}[1, ::-2]" for name in laws))
        values = {name: inside(graph.sites[name]) for name in graph.sampled(graph.sites)}

        def densities():
            trace = run(graph.model, values=values)
            parts = [trace.entry_densities(f"{name}[1, ::-2]") for name in laws]
            wholes = [law.log_prob(trace.values[name]) for name, law in laws.items()]
            return parts, trace.log_density(), jnp.stack(wholes)

        parts, total, wholes = jax.device_get(jax.jit(densities)())
    np.testing.assert_allclose(parts, wholes[:, 1, ::-2], 1e-10)
    assert math.isfinite(total) and total == pytest.approx(wholes.sum())


def test_entries_in_a_sampled_divergence():
    def model(*means):
        return lambda: numpyro.sample("z", dist.Normal(jnp.array(means)))

    p, q = model(0.0, 1.0, 5.0), model(9.0, 9.0, 2.0, 5.5)
    assert_holds(bm.kl_divergence(p, q, ["z[-2]", "z[-1]"], draws=1024), 0.625, 0.25)
    with pytest.raises(bm.InputError, match="overlap, and differ between p and q"):
        bm.kl_divergence(p, q, ["z[-2:]", "z[2]"])


def test_arguments():
    figure = bm.mutual_information(channel, "x", "y", args=(0.2,), kwargs={"prior": 0.3})
    assert figure.value == pytest.approx(binary_channel(0.2, 0.3), abs=1e-12)

    def noisier(flip):
        channel(2 * flip)

    figure = bm.kl_divergence(channel, noisier, ["x", "y"], args=[0.2])
    assert figure.value == pytest.approx(stats.entropy([0.2, 0.8], [0.4, 0.6]), abs=1e-12)


def test_designs_share_their_compiled_programs_and_their_random_numbers():
    def experiment(design, noise):
        x = numpyro.sample("x", dist.Normal())
        numpyro.sample("y", dist.Normal(x * design[0] + design[1:], noise))

    def ask(design, noise):
        return bm.mutual_information(experiment, "x", "y", args=(design, noise), draws=256)

    def listen(event, seconds, **_):
        compilations.append(event.endswith("backend_compile_duration"))

    compilations = []
    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        first = ask(np.array([1.0, 0, 0]), 1.0)
        assert any(compilations)
        compilations.clear()
        same, other = ask(np.array([2.0, 5, -1]), 2.0), ask(np.array([3.0, 0, 0]), 0.5)
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert not any(compilations)
    assert same.value == pytest.approx(first.value, abs=1e-6)  # by common random numbers
    assert_holds(first, math.log(3) / 2, 0.4)
    assert_holds(other, math.log(73) / 2, 0.4)


def test_an_array_argument_may_be_indexed_by_a_site_or_give_a_size():
    def indexed(design):
        task = numpyro.sample("task", dist.Bernoulli(0.5))
        numpyro.sample("z", dist.Binomial(1, design["biases"][task]), sample_shape=(40,))

    figure = bm.mutual_information(
        indexed, "task", "z[39]", args=({"biases": np.array([0.1, 0.9])},)
    )
    assert figure.value == pytest.approx(binary_channel(0.1), abs=1e-12)

    def sized(groups):
        numpyro.sample("z", dist.Bernoulli(0.5), sample_shape=(int(groups.max()) + 1,))

    figure = bm.mutual_information(sized, "z", "z", kwargs={"groups": np.arange(40)})
    assert figure.value == pytest.approx(40 * math.log(2), abs=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"args": 0.1}, r"^args: expected a tuple.*args=\(x,\)"),
        ({"args": np.array([0.1])}, "^args: expected a tuple"),
        ({"effort": 0.5}, "^effort: expected a number from 1 to 100"),
        ({"effort": "high"}, "^effort: expected a number"),
        ({"progress": 1}, "^progress: expected True or False"),
        ({"kwargs": [0.1]}, "^kwargs: expected a dictionary"),
        ({"args": (0.1, 0.2)}, "cannot be called with these args and kwargs: too many"),
        ({"kwargs": {"flop": 0.1}}, "unexpected keyword argument 'flop'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(bm.InputError, match=message):
        bm.mutual_information(channel, "x", "y", **arguments)


def test_a_prepared_model_is_a_snapshot():
    flips = np.array([0.1, 0.2])

    def model():
        x = numpyro.sample("x", dist.Bernoulli(0.5))
        y = numpyro.sample("y", dist.Bernoulli(jnp.where(x, 1 - flips, flips)))
        numpyro.deterministic("scaled", y * flips)
        numpyro.sample("reading", dist.Normal(2.0 * x - 1))

    prepared = bm.prepare(model)
    flips[0] = 0.3
    for name in "y[0]", "scaled[0]":
        assert bm.mutual_information(prepared, "x", name).value == pytest.approx(
            binary_channel(0.1)
        )
    assert bm.mutual_information(model, "x", "y[0]").value == pytest.approx(binary_channel(0.3))
    with pytest.raises(bm.InputError, match="has changed since it was prepared"):
        bm.mutual_information(prepared, "x", "reading")
    with pytest.raises(bm.InputError, match="has its arguments already"):
        bm.mutual_information(prepared, "x", "y", args=(1,))
    with pytest.raises(bm.InputError, match=r"probs = 1\.5"):
        bm.prepare(channel, kwargs={"prior": 1.5})


def test_a_model_with_python_control_flow_can_be_prepared():
    def model():
        x = numpyro.sample("x", dist.Bernoulli(0.5))
        numpyro.sample("y", dist.Bernoulli(0.9 if x else 0.1).expand([2]))

    assert bm.mutual_information(bm.prepare(model), "x", "y[1]").value == pytest.approx(
        binary_channel(0.1)
    )


def test_threads_share_a_prepared_model():
    def model():
        z = numpyro.sample("z", dist.Bernoulli(0.3).expand([24]))
        numpyro.deterministic("mean", z.mean())

    def ask(prepared, job):
        return bm.mutual_information(prepared, "mean", f"z[:{job + 1}]")

    shared, own = bm.prepare(model), bm.prepare(model)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(ask, [shared] * 18, range(18))) == [ask(own, job) for job in range(18)]
