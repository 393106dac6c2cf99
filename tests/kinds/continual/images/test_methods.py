"""Each method's update, against its formula in NumPy, on a network of one block and 49 weights."""

import math

import jax
import numpy as np
import pytest

from bayesmeta.kinds.continual.images import methods, network, pretraining, stream
from bayesmeta.kinds.continual.images.network import Block, Head, Weights
from bayesmeta.kinds.continual.images.pixels import group_by_label
from bayesmeta.kinds.continual.images.stream import Batch

pytestmark = pytest.mark.usefixtures("quick_compiles", "float64")

K, STEP, M = 3, 0.2, 9
RNG = np.random.default_rng(0)
SHAPES = [(3, 3, 1, 2), (2,), (2,), (8, 3), (3,)]
LEAVES = [RNG.normal(0, 0.5, shape) for shape in SHAPES]
PHI = Weights((Block(*LEAVES[:3]),), Head(*LEAVES[3:]))
KERNEL, HEAD = np.arange(49) < 18, np.arange(49) >= 22
TASKS = [Batch(RNG.random((M, 4, 4, 1)), np.arange(M) % 3) for _ in range(5)]
CHANGED = [False, False, True, False, True]
KEYS = jax.random.split(jax.random.key(0), len(TASKS))


@jax.jit
@jax.value_and_grad
def _slope(x, batch):
    parts = [x[:18].reshape(3, 3, 1, 2), x[18:20], x[20:22], x[22:46].reshape(8, 3), x[46:]]
    return network.loss(Weights((Block(*parts[:3]),), Head(*parts[3:])), batch)


def flat(tree):
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(tree)]).astype(float)


def loss(x, batch):
    return float(_slope(x, batch)[0])


def gradient(x, batch):
    return np.asarray(_slope(x, batch)[1], float)


def descended(x, batch, step=STEP, free=1):
    for _ in range(K):
        x = x - step * free * gradient(x, batch)
    return x


def adam(x, moments, g, t, rate):
    first, second = 0.9 * moments[0] + 0.1 * g, 0.999 * moments[1] + 0.001 * g**2
    direction = first / (1 - 0.9**t) / (np.sqrt(second / (1 - 0.999**t)) + 1e-8)
    return x - rate * direction, (first, second)


def played(problem):
    """For each task: its number, its samples, and the state and outcome after it."""
    state, step = methods.method(problem, jax.device_put(PHI))
    for t, task in enumerate(TASKS, start=1):
        state, learnt = step(KEYS[t - 1], state, methods.TrainingTask(task, t, CHANGED[t - 1]))
        yield t, task, state, learnt


def baseline(problem, learner, **keys):
    return problem.replace({"meta": {"learner": learner, **keys}, "detector": None})


def assert_close(tree, expected):
    np.testing.assert_allclose(flat(tree), expected, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize(("learner", "free"), [("maml", 1), ("anil", HEAD)])
def test_maml_and_anil_start_each_task_from_the_pretrained_network(problem, learner, free):
    for _, task, _, learnt in played(baseline(problem, learner)):
        assert_close(learnt.output, descended(flat(PHI), task, free=free))


def test_finetuning_starts_from_its_last_output(problem):
    w = flat(PHI)
    for _, task, _, learnt in played(baseline(problem, "finetune")):
        w = descended(w, task)
        assert_close(learnt.output, w)


def test_the_default_base_learner_averages_steps_on_single_images(problem):
    changes = {"base.batch": None, "base.output": None, "base.steps": 2}
    for _, task, _, learnt in played(baseline(problem, "maml").replace(changes)):
        singles = (Batch(task.images[[i]], task.labels[[i]]) for i in range(M))
        options = [flat(PHI) - STEP * gradient(flat(PHI), single) / 2 for single in singles]
        assert np.abs(options - flat(learnt.output)).max(axis=1).min() < 1e-10


def test_cmaml_takes_a_modulated_adam_step(problem):
    phi, moments = flat(PHI), (0, 0)
    for t, task, state, learnt in played(baseline(problem, "cmaml", rate=0.05, modulation=0.7)):
        w = descended(phi, task)
        g = (1 - math.exp(-0.7 * loss(w, task))) * gradient(w, task)
        phi, moments = adam(phi, moments, g, t, 0.05)
        assert_close(learnt.output, w)
        assert_close(state.phi, phi)


def test_cmaml_without_modulation_is_maml(problem):
    *_, (_, _, state, _) = played(baseline(problem, "cmaml", modulation=0))
    assert np.array_equal(flat(state.phi), flat(PHI))


def masked_descent(phi, task, mask):
    """The variables are the multipliers, in the places of the kernel, and the head."""
    factor, variables = np.where(KERNEL, phi, 1), np.where(KERNEL, mask, phi)
    for _ in range(K):
        variables -= STEP * (KERNEL | HEAD) * factor * gradient(factor * variables, task)
    return factor * variables


@pytest.mark.parametrize(("learner", "mask"), [("metabgd", None), ("metacog", 0.4)])
def test_bayesian_gradient_descent(problem, learner, mask):
    phi, std, initial = flat(PHI), np.full(49, 0.1), np.where(KERNEL, mask or 1, 1)
    keys = {"rate": 2, "std": 0.1, "samples": 3, "mask": mask}
    for t, task, state, learnt in played(baseline(problem, learner, **keys)):
        w = masked_descent(phi, task, mask) if mask else descended(phi, task)
        e = np.array([jax.random.normal(k, (49,)) for k in jax.random.split(KEYS[t - 1], 4)[1:]])
        g = np.array([M * initial * gradient(initial * x, task) for x in phi + std * e])
        h = std * np.mean(g * e, axis=0) / 2
        phi, std = phi - 2 * std**2 * g.mean(axis=0), std * (np.sqrt(1 + h**2) - h)
        assert_close(learnt.output, w)
        assert_close(state.phi, phi)
        assert_close(state.std, std)


@pytest.mark.parametrize(
    ("detector", "rule"),
    [
        ({"type": "none"}, lambda t, before: False),
        ({"type": "window", "size": 3}, lambda t, before: t == 4),
        ({"type": "oracle"}, lambda t, before: t in (3, 5)),
        ({"type": "loss", "threshold": 1.09}, lambda t, before: t > 1 and before > 1.09),
    ],
)
def test_dcml(problem, detector, rule):
    kappa = 10 * math.sqrt((1 / K + 2 / M) / 4)  # L = 10 and α = 4
    a, b, eps, eps0 = 0.5, 8, 2 * kappa**2, 1
    phi, beta, k, flags = flat(PHI), 6, 0, []
    changes = {"detector": detector, "meta.hop": 0.3, "meta.rate": 0.1}
    for t, task, (state, _), learnt in played(problem.replace(changes)):
        w = descended(phi, task, step=(beta / (K * kappa) + 2 / K) / 4)
        flags.append(rule(t, loss(phi, task)))
        k = 1 if flags[-1] else k + 1
        size = 0.3 if flags[-1] else 0.1 / math.sqrt(k)
        slope = a - (b * np.sum((phi - w) ** 2) + eps + eps0) / beta**2
        phi, beta = phi + 2 * b * size / beta * (w - phi), beta - size * slope
        assert learnt.flagged == flags[-1]
        assert_close(learnt.output, w)
        assert_close((state.phi, state.beta), np.append(phi, beta))
    assert detector["type"] == "none" or 0 < sum(flags) < 4


def test_pretraining_is_first_order_maml_on_the_first_classes(problem, monkeypatch):
    pixels = np.random.default_rng(1).integers(256, size=(48, 4, 4, 1), dtype=np.uint8)
    images = group_by_label(pixels, np.arange(48) // 8)
    monkeypatch.setattr(network, "initial", lambda *shape: PHI)
    rng, phi, moments = stream.generator(0, stream.PRETRAINING), flat(PHI), (0, 0)
    for t in range(1, 6):
        train, test = stream.draw(rng, images, problem.stream, 4)
        phi, moments = adam(phi, moments, gradient(descended(phi, train), test), t, 0.01)
    assert_close(pretraining.pretrain_network(problem, images), phi)
