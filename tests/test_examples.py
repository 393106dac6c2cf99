"""The examples that no other test runs. Each is held to NumPy or a closed form, at a small size."""

import importlib
import sys

import jax
import numpy as np
import pytest
from scipy import special, stats

import bayesmeta as bm
from tests.common import EXAMPLES, assert_holds
from tests.models.oracles import information_of

pytestmark = pytest.mark.usefixtures("quick_compiles")

BOUND, DRAWS = "lit.meta.loss-difference", 256
KEY = jax.random.key(0)


@pytest.fixture
def load(monkeypatch):
    """Imports an example afresh. It finds its neighbours, and its settings can be changed."""
    monkeypatch.syspath_prepend(EXAMPLES)
    yield importlib.import_module
    for path in EXAMPLES.glob("*.py"):
        sys.modules.pop(path.stem, None)


def waves(tasks, samples):
    rng = np.random.default_rng(0)
    x = rng.uniform(-5, 5, (tasks, samples))
    return x, rng.uniform(0.1, 5, (tasks, 1)) * np.sin(x + rng.uniform(0, np.pi, (tasks, 1)))


def errors(layers, x, y):
    """The input of each layer of the network, and its error at each x."""
    inputs = [x[:, None]]
    for matrix, bias in layers[:-1]:
        inputs.append(np.maximum(inputs[-1] @ matrix + bias, 0))
    return inputs, inputs[-1] @ layers[-1][0] + layers[-1][1] - y[:, None]


def descended(layers, x, y, steps=1):
    """Gradient steps of 0.01 on the mean squared error, by backpropagation."""
    for _ in range(steps):
        inputs, error = errors(layers, x, y)
        slope, moved = 2 * error / len(x), []
        for (matrix, bias), below in zip(layers[::-1], inputs[::-1], strict=True):
            moved.insert(0, (matrix - 0.01 * below.T @ slope, bias - 0.01 * slope.sum(axis=0)))
            slope = slope @ matrix.T * (below > 0)
        layers = moved
    return layers


def flat(layers):
    return np.concatenate([np.ravel(part) for layer in layers for part in layer])


def test_maml_adapts_by_one_step_and_learns_a_start_that_adapts_better(load):
    maml, (x, y) = load("maml"), waves(8, 10)

    def both(key):
        learnt = maml.problem.meta.learner(key, (x, y))
        return (
            maml.initial_weights(key),
            learnt,
            maml.problem.base.learner(key, learnt, (x[0], y[0])),
        )

    def on_the_other_half(theta):
        adapted = (descended(theta, x[i, :5], y[i, :5]) for i in range(8))
        return np.mean([errors(w, x[i, 5:], y[i, 5:])[1] ** 2 for i, w in enumerate(adapted)])

    start, learnt, adapted = jax.device_get(jax.jit(both)(KEY))
    assert len(flat(start)) == 1761
    np.testing.assert_allclose(flat(adapted), flat(descended(learnt, x[0], y[0])), atol=1e-5)
    assert on_the_other_half(learnt) < on_the_other_half(start) / 2


def test_reptile_moves_half_of_the_way_and_its_bound_is_drawn(load, tmp_path):
    reptile, (x, y) = load("reptile"), waves(1, 4)
    reptile.META_STEPS = 2

    def both(key, datasets):
        start = reptile.initial_weights(jax.random.split(key)[0])
        return start, reptile.problem.meta.learner(key, datasets)

    theta, learnt = jax.device_get(jax.jit(both)(KEY, (x, y)))
    for _ in range(2):
        theta = jax.tree.map(lambda a, b: (a + b) / 2, theta, descended(theta, x[0], y[0], 6))
    np.testing.assert_allclose(flat(learnt), flat(theta), atol=1e-5)

    found = bm.check(reptile.problem.replace({"n": 1}), BOUND, draws=DRAWS)[BOUND]
    assert found.verdict != "violated" and 0 <= found.lhs.low < found.rhs.high < 2
    reptile.draw([1], [found], tmp_path / "reptile.pdf")
    assert (tmp_path / "reptile.pdf").read_bytes().startswith(b"%PDF")


def test_ridge_has_the_risks_of_a_simulation_in_numpy(load):
    rng, runs = np.random.default_rng(0), 4000
    tasks = rng.normal(1, 0.5, (runs, 6, 3, 1))  # five to train on, and one to test on
    x = rng.normal(size=(runs, 6, 12, 3))  # six samples of each are seen
    y = rng.normal(x @ tasks, 0.5)

    def fitted(centre):  # least squares, with rows that pull towards the centre
        pull = np.broadcast_to(0.5**0.5 * np.eye(3), (runs, 6, 3, 3))
        rows = np.concatenate([x[:, :, :6], pull], axis=2)
        return np.linalg.pinv(rows) @ np.concatenate([y[:, :, :6], pull @ centre], axis=2)

    theta = fitted(np.zeros((3, 1)))[:, :5].mean(axis=1, keepdims=True)
    losses = np.minimum((x @ fitted(theta) - y) ** 2 / 4, 1)
    found = bm.quantities(load("ridge").problem, ["empirical", "population"], draws=4096)
    assert_holds(found["empirical"], losses[:, :5, :6].mean(), 0.01)
    assert_holds(found["population"], losses[:, 5, 6:].mean(), 0.03)


def test_the_gain_of_a_design_is_that_of_quadrature_and_is_drawn(load, tmp_path, monkeypatch):
    """With one dose for all, only the number of responses matters."""
    designs, estimate = load("designs"), bm.mutual_information
    monkeypatch.setattr(
        bm, "mutual_information", lambda *a, **k: estimate(*a, **k | {"draws": 1024})
    )
    median = stats.norm.ppf((np.arange(200) + 0.5) / 200)
    chances = special.expit(np.outer(np.exp(1 + median / 2), -median)).reshape(-1, 1)
    truth = information_of(stats.binom.pmf(range(13), 12, chances) / len(chances))
    found = designs.gain(designs.DESIGNS["all at 0"])
    assert_holds(found, truth, 0.3)
    designs.draw({"all at 0": found}, tmp_path / "designs.png")
    assert (tmp_path / "designs.png").read_bytes().startswith(b"\x89PNG")


def test_the_shifted_coins_have_the_divergence_of_their_beta_laws(load):
    truth = stats.beta(4, 4).expect(
        lambda p: stats.beta.logpdf(p, 4, 4) - stats.beta.logpdf(p, 1, 6)
    )
    found = bm.quantities(load("coins_shift").problem, "kl_tasks", draws=2048)
    assert_holds(found["kl_tasks"], truth, 0.5)


def test_the_langevin_learners_of_the_sinusoid_fit_better_than_their_start(load):
    """The start predicts 0."""
    rng = np.random.default_rng(0)
    x, phase = rng.uniform([-3, 0], [3, np.pi / 2], (100_000, 2)).T
    y = rng.normal(rng.lognormal(0, 0.3, len(x)) * np.sin(x + phase), 0.1)
    found = bm.quantities(load("sinusoid").problem, "empirical", draws=DRAWS)["empirical"]
    assert 0 < found.low < found.high < np.mean(y**2 / (1 + y**2))
