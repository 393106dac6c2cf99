"""The trajectories and the meta-gradient, against sums over every trajectory of a small MDP."""

import itertools

import jax
import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.special import softmax

from bayesmeta.kinds.meta_gradient.algorithm import algorithm_of, task_gradient
from bayesmeta.kinds.meta_gradient.rollouts import rollout, simulator
from bayesmeta.kinds.numbers import Numbers
from bayesmeta.kinds.shared.mdp import returns, tables_of
from bayesmeta.samplers.jitting import QUICK, jit

DRAWS = 200_000


def drawn(function, count):
    with jax.enable_x64(True):
        keys = np.random.default_rng(0).integers(2**32, size=(count, 2), dtype=np.uint32)
        return jax.device_get(jit(QUICK)(jax.vmap(function))(keys))


def standard_errors(values, truth):
    return abs(values.mean(axis=0) - truth) / values.std(axis=0) * np.sqrt(len(values))


def test_sampled_returns_match_dynamic_programming(two_states):
    problem = two_states.replace({"horizon": 6, "gamma": 0.8})
    logits = Numbers(problem).array("init")

    def both(key):
        mdps = jax.tree.map(jax.numpy.asarray, simulator(tables_of(Numbers(problem))))
        return jax.vmap(lambda task: rollout(key, logits, mdps, task))(np.arange(2))

    visits, rewards = drawn(both, DRAWS)
    exact = returns(Numbers(problem), softmax(logits, axis=1)[None])[:, 0]
    assert (standard_errors(rewards, exact) < 4).all()
    assert (visits.sum(axis=(2, 3)) == 7).all()


def histories(problem, theta):
    """For every ω_0, ω_1, ω_2 in the first MDP, with no noise: its probability, the sum of its
    log-probabilities under the policies, and the last return."""
    start, transition, reward, gamma, _ = tables_of(Numbers(problem))
    paths = np.array(list(itertools.product(range(2), repeat=12))).reshape(-1, 3, 4)
    phi, chance, log_policy = np.tile(theta, (len(paths), 1, 1)), 1.0, 0.0
    for s, a, s2, a2 in paths.transpose(1, 2, 0):
        visits = (np.eye(4)[2 * s + a] + np.eye(4)[2 * s2 + a2]).reshape(-1, 2, 2)
        policy, total = softmax(phi, axis=2), reward[0, s, a] + gamma * reward[0, s2, a2]
        chance = chance * start[0, s] * transition[0, s, a, s2]
        log_policy = log_policy + (visits * np.log(policy)).sum(axis=(1, 2))
        score = visits - visits.sum(axis=2, keepdims=True) * policy
        phi = phi + float(problem.base.rate) * total[:, None, None] * score
    return chance * np.exp(log_policy), log_policy, total


def finite_differences(function, theta, h=1e-5):
    moves = h * np.eye(theta.size).reshape(-1, *theta.shape)
    return np.stack([(function(theta + e) - function(theta - e)) / (2 * h) for e in moves], axis=-1)


@pytest.fixture(scope="module")
def full(two_states):
    problem = two_states.replace({"base.steps": 2, "base.noise": 1e-12})
    theta = Numbers(problem).array("init")

    def gradient(key):
        algorithm = algorithm_of(problem, tables_of(Numbers(problem)))
        return task_gradient(key, key, jax.tree.map(jax.numpy.asarray, algorithm), theta, 0).ravel()

    return problem, theta, drawn(gradient, DRAWS)


def test_each_full_meta_gradient_is_a_finite_difference_with_the_trajectories_fixed(full):
    problem, theta, gradients = full
    chance, _, last_return = histories(problem, theta)
    expected = last_return[:, None] * finite_differences(lambda x: histories(problem, x)[1], theta)
    assert KDTree(expected[chance > 0]).query(gradients[:5000])[0].max() < 1e-7


def test_the_mean_full_meta_gradient_is_a_finite_difference_of_the_adapted_return(full):
    problem, theta, gradients = full

    def adapted_return(x):
        chance, _, last_return = histories(problem, x)
        return chance @ last_return

    slope = finite_differences(adapted_return, theta)
    assert (standard_errors(gradients, slope) < 4).all()
    assert standard_errors(gradients, 0.8 * slope).max() > 10  # the comparison has power
