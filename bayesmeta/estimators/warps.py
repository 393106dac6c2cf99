"""Increasing maps of standard normal scores, after which a Gaussian regression decodes them better.

The score of a task with two modes is a steep function of it, and no linear decoder follows that.
A map and a curve are fitted so that map(score) − curve(linear prediction) is standard normal.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bayesmeta.core.arrays import Floats

PIECES, CURVE_KNOTS = 32, 10
DRAWS_A_PIECE = 8
NEWTON_STEPS = 50
LEAST_GAIN = 1.5  # nats over all the draws, for each fitted number; chance alone gives 0.5


class Warp(NamedTuple):
    """A map that is linear between its knots, and onto the whole line."""

    knots: Floats
    slopes: Floats  # one more than there are knots
    curve: Callable[[Floats], Floats]  # the mean of the mapped score, from its linear prediction

    def apply(self, scores: Floats) -> Floats:
        return _ramps(scores, self.knots) @ self.slopes

    def log_slope(self, scores: Floats) -> Floats:
        return np.log(self.slopes)[np.searchsorted(self.knots, scores)]


def fit_warp(scores: Floats, predictions: Floats) -> Warp | None:
    """By maximum likelihood, from [draw] arrays. None unless it clearly beats a straight line."""
    count = len(scores)
    pieces = min(PIECES, count // DRAWS_A_PIECE)
    bends = np.unique(np.quantile(predictions, np.linspace(0, 1, CURVE_KNOTS + 2)[1:-1]))
    if pieces < 4 or len(bends) < 2:
        return None
    knots = ndtri(np.arange(1, pieces) / pieces)

    def terms(predictions: Floats) -> Floats:
        return np.c_[np.ones(len(predictions)), _ramps(predictions, bends)]

    ramps, design = _ramps(scores, knots), terms(predictions)
    fits = np.linalg.lstsq(design, ramps)[0]
    errors = ramps - design @ fits
    sizes = np.bincount(np.searchsorted(knots, scores), minlength=pieces)
    spread = scores.std() * np.sqrt(max(1 - np.corrcoef(scores, predictions)[0, 1] ** 2, 1e-12))
    # A faint pull towards a straight line keeps a piece that has no draws from running away.
    slopes = _best_slopes(
        errors.T @ errors + spread**2 / pieces * np.eye(pieces), sizes + 0.5, 1 / spread
    )
    gain = sizes @ np.log(slopes * spread) - (((errors @ slopes) ** 2).sum() - count) / 2
    if not gain > LEAST_GAIN * (pieces + len(bends)):
        return None
    return Warp(knots, slopes, lambda predictions: terms(predictions) @ fits @ slopes)


def _ramps(x: Floats, knots: Floats) -> Floats:
    """[draw, piece]: how far each x reaches into each piece. They sum to x less the first knot."""
    starts, ends = np.r_[-np.inf, knots], np.r_[knots, np.inf]
    return np.clip(x[:, None], starts, ends) - np.r_[knots[0], knots]


def _best_slopes(scatter: Floats, sizes: Floats, start: float) -> Floats:
    """The maximum of sizes · log slopes − slopes' scatter slopes / 2, by damped Newton steps."""
    slopes = np.full(len(sizes), start)
    for _ in range(NEWTON_STEPS):
        gradient = sizes / slopes - scatter @ slopes
        step = np.linalg.solve(scatter + np.diag(sizes / slopes**2), gradient)
        slopes = slopes + step / max(1, 2 * np.max(-step / slopes))  # they stay positive
        if gradient @ step < 1e-3:
            break
    return slopes
