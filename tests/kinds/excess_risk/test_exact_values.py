import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import minimize_scalar

import bayesmeta as bm
from bayesmeta.core.errors import TooLarge
from bayesmeta.theory.catalogue import CASES
from tests.common import EXAMPLES

GIBBS = bm.load(EXAMPLES / "excess-risk.toml")
FLAT = bm.load(CASES / "rlm-flat-risk.toml")
NAMES = ("excess", "gap", "shift", "spread", "bound", "cost")
POINTS, WEIGHTS, START = np.array([0.5, -1, 0.2]), np.array([0.3, 0.45, 0.25]), 0.9


def values(problem, names=None):
    return {name: figure.value for name, figure in bm.quantities(problem, names).items()}


def small(learner, loss, beta):
    keys = {"m": 3, "task.points": POINTS[:, None], "task.weights": WEIGHTS, "loss.name": loss}
    return GIBBS.replace(keys | {"base": {"learner": learner, "start": [START], "beta": beta}})


def by_enumeration(loss, expectation):
    """Over ordered samples. `expectation(L_S)` gives the function that takes g to E g(W)."""

    def mean_loss(weights):
        return lambda w: 0.25 * weights @ abs(w - POINTS) ** (2 if loss == "squared" else 1)

    risk, totals = mean_loss(WEIGHTS), np.zeros(4)
    for picks in itertools.product(range(3), repeat=3):
        fit = mean_loss(np.bincount(picks, minlength=3) / 3)
        means = map(expectation(fit), (risk, fit, lambda w: w, lambda w: w * w))
        totals += WEIGHTS[list(picks)].prod() * np.array(list(means))
    population, empirical, mean, square = totals
    least = min(map(risk, [*POINTS, WEIGHTS @ POINTS]))
    shift = square - 2 * START * mean + START**2
    return [population - least, empirical - population, shift, square - mean**2]


def test_reference_values():
    gibbs = (0.0215282, -0.0110727, 0.600725, 0.0591824, 1.51815, 2.93139)
    assert values(GIBBS) == pytest.approx(dict(zip(NAMES, gibbs, strict=True)), rel=5e-6)
    flat = (0.0449997, -0.000498362, 0.0439896, 0.00398423, 0.252)
    assert values(FLAT) == pytest.approx(dict(zip(NAMES[:5], flat, strict=True)), rel=5e-6)
    assert values(FLAT, "cost_per_sample")["cost_per_sample"] == pytest.approx(0.0279869, rel=5e-6)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
@pytest.mark.parametrize("beta", [1, 9, 100])
def test_rlm_matches_numerical_minimisation(loss, beta):
    def expectation(fit):
        found = minimize_scalar(lambda w: fit(w) + (w - START) ** 2 / beta, (-1, 1), tol=1e-12)
        return lambda g: g(found.x)

    found = values(small("rlm", loss, beta), NAMES[:4]).values()
    assert list(found) == pytest.approx(by_enumeration(loss, expectation), abs=1e-6)


@pytest.mark.parametrize("loss, lipschitz, beta", [("squared", 1, 2), ("absolute", 0.25, 60)])
def test_gibbs_matches_adaptive_quadrature(loss, lipschitz, beta):
    def expectation(fit):
        def integral(g):
            def term(v):
                w = min(max(v, -1), 1)
                return g(w) * math.exp(-lipschitz * 3**0.5 * (v - START) ** 2 / 2 - beta * fit(w))

            return quad(term, -15, 15, points=[1, *POINTS], epsabs=1e-13)[0]

        mass = integral(lambda w: 1)
        return lambda g: integral(g) / mass

    figures = bm.quantities(small("gibbs", loss, beta), NAMES[:4]).values()
    assert [f.value for f in figures] == pytest.approx(by_enumeration(loss, expectation), abs=1e-7)
    assert all(0 < f.high - f.low < 1e-10 for f in figures)


def test_a_very_cold_gibbs_learner_is_the_sample_mean():
    found = bm.quantities(GIBBS.replace({"base.beta": 1e9, "radius": 2}))["spread"]
    variance = 0.4 * 0.6 * 1.5**2 / 20
    assert found.value == pytest.approx(variance, rel=1e-6)
    assert found.low <= variance <= found.high


@pytest.mark.parametrize(
    "weights, start, growth, distance",
    [
        ([0.475, 0.525], -1, Fraction(1, 40), 4),
        ([0.5, 0.5], 0.3, 0, 0),  # every point between the two is a minimiser
        ([0, 1], 0, Fraction(1, 2), 1),
    ],
)
def test_growth_and_minimiser_of_the_absolute_loss(weights, start, growth, distance):
    problem = FLAT.replace({"task.weights": weights, "base.start": [start]})
    assert values(problem, ["growth", "distance"]) == {
        "growth": float(growth),
        "distance": distance,
    }


def test_the_cost_appears_exactly_past_its_threshold():
    # With m = 16: L = 1, 4 c1 = 2 L √m = 8 and α = 1/2.
    assert "cost" not in values(GIBBS.replace({"m": 16, "base.beta": 16}))
    past = GIBBS.replace({"m": 16, "base.beta": "16.000000000000000001"})
    assert 1e18 < values(past)["cost"] < 1e21


def test_rlm_under_the_squared_loss_is_exact_at_any_size():
    problem = GIBBS.replace({"m": 10**9, "base.learner": "rlm", "base.beta": 4})
    assert values(problem)["spread"] == pytest.approx(0.25 * 0.54e-9, rel=1e-12)


@pytest.mark.parametrize("problem", [GIBBS, FLAT])
def test_a_sum_that_is_too_long_offers_sampling(problem):
    with pytest.raises(TooLarge, match=r"m: 100,000,000 samples .* --method mcmc"):
        bm.quantities(problem.replace({"m": 10**8}))


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"task.points": [[0], [1.01]]}, r"task.points\[1\]: lies outside the domain"),
        ({"task.weights": [1.5, -0.5]}, r"task.weights\[1\]: must be at least 0"),
        ({"base.start": [-2]}, "base.start: lies outside the domain"),
        ({"base.start": [0, 0]}, "base.start: has 2 entries"),
        ({"base.beta": math.inf}, "base.beta: expected a finite number"),
        ({"base.beta": 0}, "base.beta: must be more than 0"),
        ({"base.learner": "sgd"}, "base.steps: this key is missing"),
        ({"base.learner": "sgld", "base.steps": 3}, "base.noise: this key is missing"),
        ({"base.steps": 3}, "base.steps: only sgd and sgld"),
        ({"loss.name": "absolute", "task.points": [[0, 0], [0, 1]]}, "loss.name: .* d = 1 only"),
        ({"loss.scale": 1e-300}, "loss.scale: must be from"),
    ],
)
def test_bad_settings_name_their_key(changes, message):
    with pytest.raises(bm.InputError, match=message):
        GIBBS.replace(changes)
