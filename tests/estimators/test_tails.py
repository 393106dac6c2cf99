"""A fallback is a bound only if it is a density, wherever its inputs lie."""

import numpy as np
import pytest

from bayesmeta.estimators import tails

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("count", [2000, 12])  # too few draws get no regression
@pytest.mark.parametrize("given", [0.3, -4.0])
def test_the_mass_is_one(count, given):
    inputs = RNG.standard_cauchy((count, 1))
    outputs = 0.1 * inputs + RNG.normal(size=(count, 2)) @ [[1, 0.5], [0, 3]]
    grid = np.arange(-14, 14, 0.03)
    t = np.stack(np.meshgrid(grid, grid), axis=-1).reshape(-1, 2)
    log_q = tails.heavy_tailed(outputs, inputs)(np.sinh(t), np.full((len(t), 1), given))
    assert np.exp(log_q) @ np.cosh(t).prod(axis=1) * 0.03**2 == pytest.approx(1, abs=2e-3)


def test_no_draw_is_too_wild():
    wild = np.exp(100 * RNG.normal(size=(500, 3)))
    assert np.isfinite(tails.heavy_tailed(wild[:, :2], wild[:, 2:])(wild[:, 1:], wild[:, :1])).all()


@pytest.mark.parametrize("rate", [0.01, 40])
def test_the_mass_of_counts_is_one(rate):
    every = np.arange(-100_000.0, 100_000)[:, None]
    log_q = tails.heavy_tailed_counts(RNG.poisson(rate, (500, 1)))(every, every[:, :0])
    assert np.exp(log_q).sum() == pytest.approx(1, abs=1e-4)
