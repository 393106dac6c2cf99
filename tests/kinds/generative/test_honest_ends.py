"""An end that is no bound is not reported as one."""

import math
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from jax.tree_util import Partial
from scipy.special import entr, rel_entr

import bayesmeta as bm
from bayesmeta.kinds.generative.sampled import setting
from bayesmeta.samplers.precision import precision
from bayesmeta.simulation.environments import Environments
from bayesmeta.simulation.invertibility import read_dependence
from bayesmeta.simulation.shift import data_above, same_tasks
from tests.common import EXAMPLES


def normal(name, mean=0.0):
    return numpyro.sample(name, dist.Normal(mean, 1.0))


def flip(chance):
    return numpyro.sample("flip", dist.Bernoulli(chance))


def folded(mean, shift, fold):
    x = normal("x", mean)
    return jnp.where(fold, jnp.abs(x), x) + shift


def observation(chance, noise, wild, task):
    """A flip, plus normal noise, plus noise that is Student's with 2 degrees of freedom."""
    heads = flip(chance)
    student = normal("a") / jnp.sqrt(numpyro.sample("b", dist.Exponential()))
    return heads + noise * normal("c") + wild * student


def squared(weight, w, sample):
    return (sample - weight * w) ** 2


# Its relatives differ in numbers alone, and so share its compilations.
GUESS = bm.load(
    {
        "kind": "generative",
        "n": 1,
        "m": 1,
        "train": Partial(folded, 0.0, 0.0, False),
        "sample": Partial(observation, 0.5, 0.0, 0.0),
        "loss": Partial(squared, 1.0),
        "base": {"prior": dist.Bernoulli(0.5), "beta": 20},
    }
)


def observing(*numbers, weight=0.0):
    return GUESS.replace(
        {"sample": Partial(observation, *numbers), "loss": Partial(squared, weight)}
    )


@pytest.mark.parametrize("noise", [0.0, 0.03])
def test_a_rare_loss_stays_inside_the_interval(noise):
    problem = observing(0.002, noise, 0.0)
    for seed in range(4):
        figures = bm.quantities(problem, ["empirical", "gap"], draws=256, seed=seed)
        for figure, truth in zip(figures.values(), (0.002 + noise**2, 0), strict=True):
            assert figure.low < truth < figure.high
            assert figure.high < 0.1 or "loss_range" in figure.reason


def test_a_rare_hypothesis_stays_inside_the_interval():
    rare = {"base.prior": dist.Bernoulli(0.002), "base.beta": 0}
    problem = observing(0.0, 0.01, 0.0, weight=1.0).replace(rare)
    for seed in range(3):
        for figure in bm.quantities(
            problem, ["empirical", "population"], draws=256, seed=seed
        ).values():
            assert figure.low < 0.002 + 0.01**2 < figure.high


def test_a_rare_dataset_stays_inside_the_interval_of_an_information():
    problem, truth = observing(0.004, 0.0, 0.0, weight=1.0), entr([0.004, 0.996]).sum()
    for seed in range(6):
        figure = bm.quantities(problem, "mi_task", draws=256, seed=seed)["mi_task"]
        assert figure.low <= truth <= figure.high < 0.2


def test_a_loss_with_no_mean_has_no_upper_end():
    figures = bm.quantities(observing(0.5, 0.0, 1.0), ["population", "gap"], draws=256)
    assert figures["population"].high == math.inf and "heavy" in figures["population"].reason
    assert (figures["gap"].low, figures["gap"].high) == (-math.inf, math.inf)


def test_a_plain_loss_keeps_a_narrow_interval():
    figure = bm.quantities(observing(0.5, 1.0, 0.0), "population", draws=1024)["population"]
    assert figure.low < 1.5 < figure.high < figure.low + 0.4 and figure.reason is None


def test_threads_give_the_serial_results():
    def information(seed):
        # Only a new function is traced again, and it is tracing that uses NumPyro's globals.
        problem = GUESS.replace({"train": lambda: normal("x")}) if seed < 2 else GUESS
        return bm.quantities(problem, "mi_task", draws=256, seed=seed % 2)["mi_task"]

    with ThreadPoolExecutor(2) as pool:
        threaded = list(pool.map(information, (0, 1)))
    assert threaded == [information(2), information(3)]


def test_what_theta_holds_of_the_inner_draws_is_no_information_about_the_data():
    base = {"learner": "sgld", "prior": lambda theta: dist.Normal(0.0, 1.0 + theta), "beta": 1}
    problem = observing(0.01, 0.0, 0.0, weight=1.0).replace(
        {
            "base": base | {"steps": 3, "step_size": 0.1},
            "meta": {"prior": dist.Bernoulli(0.5), "beta": 200, "inner_draws": 4},
        }
    )
    figure = bm.quantities(problem, "mi_meta", draws=1024)["mi_meta"]
    assert figure.low <= entr([0.01, 0.99]).sum() and "failure" not in figure.diagnostics


def clipped_draw(shape):
    return numpyro.sample("z", dist.Beta(1.0, shape))


def noisy_total(task):
    return task.sum() + 0.01 * normal("z")


@pytest.mark.parametrize(
    ("train", "test", "sample", "cause"),
    [
        # The divergences are 45.1 and 3.19. The sites' densities give upper ends of 22 and 2.7.
        (lambda: 0.02, lambda: 1.0, clipped_draw, "'sample/train/z': Beta has draws"),
        (
            lambda: numpyro.sample("t", dist.Dirichlet(jnp.ones(2))),
            lambda: numpyro.sample("t", dist.Uniform(0, 1).expand([2]).to_event(1)),
            noisy_total,
            "'t' has no common density",
        ),
    ],
)
def test_a_density_that_is_not_that_of_the_draws_bounds_nothing(train, test, sample, cause):
    problem = GUESS.replace({"train": train, "test": test, "sample": sample})
    with precision():
        upper, reason = data_above(Environments(setting(problem), 0), 256)
    assert not upper and cause in reason


def kl_tasks(train, test):
    return bm.quantities(GUESS.replace({"train": train, "test": test}), "kl_tasks")["kl_tasks"]


def test_tasks_that_are_made_differently_have_only_a_lower_end():
    figure = kl_tasks(Partial(folded, 0.0, 0.0, False), Partial(folded, 0.0, 1.0, False))
    assert 0.4 < figure.low <= 0.5 and figure.high == math.inf and "same sites" in figure.reason


@pytest.mark.parametrize(
    ("train", "test", "same"),
    [
        (lambda: jax.nn.sigmoid(normal("x")), lambda: 1 / (1 + jnp.exp(-normal("x", 1.0))), True),
        (lambda: jnp.clip(normal("x"), -1, 1), lambda: jnp.clip(normal("x", 1.0), -1, 1), True),
        (lambda: jnp.clip(normal("x"), -9, 9), lambda: jnp.clip(normal("x"), -9, 8), False),
        (lambda: normal("x", 1e8), lambda: 1 + normal("x", 1e8), False),
        (lambda: 0.5, lambda: 0.5 + 1e-9, False),
        (lambda: flip(1e-6) * 1.0, lambda: flip(1e-6) * 2.0, False),
    ],
)
def test_draws_that_agree_do_not_make_two_programs_the_same(train, test, same):
    with precision():
        environments = Environments(setting(GUESS.replace({"train": train, "test": test})), 0)
        assert same_tasks(environments) == same


def test_the_divergence_of_the_sites_is_only_an_upper_end():
    figure = kl_tasks(Partial(folded, 1.0, 0.0, True), Partial(folded, -1.0, 0.0, True))
    assert figure.low == 0 and 2 <= figure.high < 2.2 and "one-to-one" in figure.reason


def test_finite_tasks_are_compared_exactly_whatever_their_sites():
    figure = kl_tasks(
        lambda: numpyro.sample("die", dist.Categorical(jnp.ones(4) / 4)) % 2,
        lambda: numpyro.sample("coin", dist.Bernoulli(0.75)),
    )
    assert figure.value == pytest.approx(rel_entr([0.5, 0.5], [0.25, 0.75]).sum())


@pytest.mark.parametrize(
    ("program", "sites", "one_to_one"),
    [
        (lambda: jax.nn.sigmoid(2 * normal("a") - 1), "a", True),
        (lambda: jax.nn.softplus(normal("a")) / 3, "a", True),
        (lambda: normal("b", normal("a")), "b", True),
        (lambda: jnp.stack([a := normal("a"), a + normal("b")]), "ab", True),
        (lambda: normal("a") + normal("b"), "ab", False),
        (lambda: (a := normal("a")) - jnp.exp(a), "a", False),
        (lambda: normal("a") ** 2, "a", False),
        (lambda: normal("a") * 0.0, "a", False),
        (lambda: normal("a").astype(int), "a", False),
        (lambda: normal("a").astype(jnp.bfloat16), "a", False),
        (lambda: normal("a", jnp.zeros(2))[0], "a", False),
    ],
)
def test_a_task_is_one_to_one_only_if_that_is_proved(program, sites, one_to_one):
    assert read_dependence(Partial(program))[:2] == (set(sites), one_to_one)


def test_mi_task_has_a_lower_end_where_mi_meta_is_the_larger():
    problem = bm.load(EXAMPLES / "coins.py")
    figure = bm.quantities(problem.replace({"n": 2, "base.beta": 4}), "mi_task")["mi_task"]
    assert 0.0367 / 3 < figure.low <= 0.0367 <= figure.high


def test_a_learner_with_no_density_has_risks_and_lower_ends():
    copier = GUESS.replace({"base": {"learner": lambda key, theta, flips: flips[0]}})
    found = bm.quantities(copier, ["population", "mi_task", "mi_task_fresh"], draws=1024)
    assert found["population"].low < 0.5 < found["population"].high
    for figure in (found["mi_task"], found["mi_task_fresh"]):
        assert 0.5 < figure.low <= np.log(2) and "no density" in figure.reason
