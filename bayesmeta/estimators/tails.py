"""A fitted density with heavy tails, which keeps the logarithm of a poor estimate finite.

If f̂ is an unbiased estimate of the density f of the data, and q is any density, then
E log((1 − ε) f̂ + ε q) ≤ E log f, by Jensen's inequality and then Gibbs's. Where f̂ has missed
everything, q takes over.
"""

import math

import numpy as np
from scipy.linalg import solve_triangular

from bayesmeta.core.arrays import Floats
from bayesmeta.estimators.densities import LogDensity

FIT_DRAWS, EM_STEPS = 2048, 12
MAX_COUPLED = 128  # more coordinates get neither a covariance nor a regression
DRAWS_A_COORDINATE = 8
LARGEST = 1e50  # in units of a coordinate's spread; its square must not overflow


def heavy_tailed(outputs: Floats, inputs: Floats) -> LogDensity:
    """A density of real [draw, coordinate] outputs given inputs.

    It mixes a Cauchy law, which suits outputs that share a heavy-tailed scale, with a Student law
    of their inverse hyperbolic sines, which suits those that have a heavy tail each.
    """
    outputs, inputs = outputs[:FIT_DRAWS], inputs[:FIT_DRAWS]
    most = min(MAX_COUPLED, len(outputs) // DRAWS_A_COORDINATE)
    is_coupled = outputs.shape[1] <= most
    used = slice(None) if is_coupled and inputs.shape[1] <= most else slice(0)
    (centre, spread), (input_centre, input_spread) = map(_location, (outputs, inputs[:, used]))

    def standard(outputs: Floats, inputs: Floats) -> tuple[Floats, Floats]:
        x = np.nan_to_num((inputs[:, used] - input_centre) / input_spread)
        return (outputs - centre) / spread, np.c_[np.ones(len(x)), x.clip(-LARGEST, LARGEST)]

    y, x = standard(outputs, inputs)
    plain = _student(y.clip(-LARGEST, LARGEST), x, 1.0, is_coupled)
    warped = _student(np.arcsinh(y.clip(-LARGEST, LARGEST)), np.arcsinh(x), 5.0, is_coupled)

    def log_density(outputs: Floats, inputs: Floats) -> Floats:
        with np.errstate(all="ignore"):
            y, x = standard(outputs, inputs)
            stretch = np.log(np.hypot(1, y)).sum(axis=1)
            both = np.array([plain(y, x), warped(np.arcsinh(y), np.arcsinh(x)) - stretch])
            total = np.logaddexp.reduce(np.where(np.isnan(both), -np.inf, both))
        return total - math.log(2) - np.log(spread).sum()

    return log_density


def heavy_tailed_counts(outputs: Floats) -> LogDensity:
    """A mass function of whole numbers: each is a rounded Cauchy draw, whatever the inputs."""
    centre, spread = _location(outputs[:FIT_DRAWS])

    def log_mass(outputs: Floats, inputs: Floats) -> Floats:
        # The difference of the arctangents at the two ends of a cell, without cancellation.
        with np.errstate(all="ignore"):
            angle = np.arctan2(spread, spread**2 + (outputs - centre) ** 2 - 0.25)
            return np.log(angle / np.pi).sum(axis=1)

    return log_mass


def _location(values: Floats) -> tuple[Floats, Floats]:
    """[coordinate]: a centre and a spread that wild draws do not move."""
    low, centre, high = np.quantile(values, [0.16, 0.5, 0.84], axis=0)
    return centre, np.where(high > low, (high - low) / 2, 0.25)


def _student(y: Floats, x: Floats, freedom: float, is_coupled: bool) -> LogDensity:
    """A regression with multivariate Student errors, by expectation-maximisation."""
    size = y.shape[1]
    slopes, root = np.zeros((x.shape[1], size)), np.eye(size) if is_coupled else None

    def distances(y: Floats, x: Floats) -> Floats:
        errors = y - x @ slopes
        if root is not None:
            errors = solve_triangular(root, errors.T, lower=True, check_finite=False).T
        return (errors**2).sum(axis=1)

    # A wild input must not decide the slopes alone.
    reach = 1 / np.maximum((x**2).mean(axis=1) / 100, 1)
    for _ in range(EM_STEPS if is_coupled else 0):
        weights = reach * (freedom + size) / (freedom + distances(y, x))
        weights = (weights / weights.sum())[:, None]
        slopes = np.linalg.solve(_steadied(x.T @ (weights * x)), x.T @ (weights * y))
        errors = y - x @ slopes
        root = np.linalg.cholesky(_steadied(errors.T @ (weights * errors)))
    volume = 0.0 if root is None else np.log(np.diag(root)).sum()
    power = (freedom + size) / 2
    constant = math.lgamma(power) - math.lgamma(freedom / 2) - size / 2 * np.log(freedom * np.pi)
    return lambda y, x: constant - volume - power * np.log1p(distances(y, x) / freedom)


def _steadied(scatter: Floats) -> Floats:
    return scatter + np.diag(1e-9 * np.diag(scatter) + 1e-30)
