import numpy as np
import pytest
from scipy.stats import binom

import bayesmeta as bm
from bayesmeta.core.errors import TooLarge
from bayesmeta.theory.catalogue import CASES
from tests.common import DATA

SGD = bm.load(DATA / "sgd-squared.toml")
SGLD = bm.load(CASES / "sgld-large-loss.toml")
NAMES = ("excess", "gap", "shift", "spread", "bound", "cost")


def assert_covered(figures, truths, slack=0.0):
    for (name, figure), truth in zip(figures.items(), truths, strict=True):
        margin = slack * abs(truth)
        assert figure.low - margin <= truth <= figure.high + margin, name
        assert figure.value == pytest.approx(truth, rel=0.1), name


def test_sgd_reference_values():
    truths = (0.0291256, -0.00669330, 1.27334, 0.0400297, 0.5462, 1.18779)
    assert_covered(bm.quantities(SGD, NAMES), truths, slack=1e-12)


def test_sgld_reference_values():
    truths = (118.4, -346.1, 0.214, 0.1606, 57.0711, 165.0)
    assert_covered(bm.quantities(SGLD, NAMES, draws=10_000), truths, slack=1e-6)


def test_sgd_does_not_move_from_a_kink():
    keys = {"base.learner": "sgd", "base.noise": None, "task.weights": [1, 0], "base.steps": 4}
    assert bm.quantities(SGLD.replace(keys), "shift", draws=16)["shift"].value == 0


def test_sampled_rlm_agrees_with_exact():
    problem = SGD.replace({"base": {"learner": "rlm", "start": [-1, 0], "beta": 10}})
    exact = [figure.value for figure in bm.quantities(problem).values()]
    assert_covered(bm.quantities(problem, method="mcmc"), exact)


def test_gibbs_in_the_plane_matches_a_grid():
    points, start, m, beta = np.array([[1, 0], [0, -0.5]]), np.array([-0.6, 0.8]), 2, 5
    keys = {"m": m, "task": {"points": points, "weights": [0.7, 0.3]}}
    problem = SGD.replace(keys | {"base": {"learner": "gibbs", "start": start, "beta": beta}})
    v = np.stack(np.meshgrid(*[np.linspace(-6, 6, 400)] * 2), axis=-1).reshape(-1, 2)
    w = v / np.maximum(np.linalg.norm(v, axis=1, keepdims=True), 1)
    losses = 0.25 * ((w[:, None] - points) ** 2).sum(axis=-1)
    risk, law, gap = losses @ [0.7, 0.3], np.zeros(len(v)), 0
    for count in range(m + 1):
        fit = losses @ [count / m, 1 - count / m]
        mass = np.exp(-((v - start) ** 2).sum(axis=1) - beta * fit)  # 1/σ² = L √(md) = 2
        mass *= binom.pmf(count, m, 0.7) / mass.sum()
        law, gap = law + mass, gap + mass @ (fit - risk)
    shift, spread = (law @ ((w - centre) ** 2).sum(axis=1) for centre in (start, law @ w))
    figures = bm.quantities(problem, NAMES[:4], draws=10_000)
    assert_covered(figures, (law @ risk - risk.min(), gap, shift, spread))
    assert figures["excess"].diagnostics["rhat"] < 1.01


def test_a_rare_point_that_is_never_drawn_stays_inside_the_interval():
    keys = {"m": 1, "task": {"points": [[0], [1]], "weights": ["999999/1000000", "1/1000000"]}}
    problem = SGLD.replace(keys | {"base": {"learner": "rlm", "start": [0], "beta": 1}})
    sampled = bm.quantities(problem, "excess", method="mcmc", draws=1000)["excess"]
    assert sampled.value == 0 < bm.quantities(problem)["excess"].value < sampled.high


def test_the_seed_fixes_the_draws():
    first, again, other = (bm.quantities(SGD, "gap", draws=100, seed=s) for s in (3, 3, 4))
    assert first == again != other


def test_refusals():
    with pytest.raises(bm.InputError, match="this is sgd at d = 2; use --method mcmc"):
        bm.quantities(SGD, method="exact")
    with pytest.raises(TooLarge, match=r"lower draws or base\.steps"):
        bm.quantities(SGD.replace({"base.steps": 100_000}), draws=10**6)
