"""Limits for a weighted sum of entropies, from the values that independent runs gave.

A plug-in entropy is the true one, plus a mean of independent terms with expectation 0, less the
divergence of the frequencies from the true law. The mean gets Student's limits. For K values, N
times the divergence has at most the moment generating function of a Gamma(K − 1) variable (Agrawal,
2020), whatever the law. By Hölder's inequality so has a mean of several, however they depend on
each other, as those of the samples of one run do.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bayesmeta.core.arrays import Floats, Integers
from bayesmeta.estimators.confidence import limits, rare_event_allowance


class Entropy(NamedTuple):
    weight: float
    codes: Integers  # [run], equal just where the variable is
    possible: int  # how many values it could take, by its type and not by the runs


class EntropySum(NamedTuple):
    summands: Floats  # [run]; their mean is the plug-in estimate
    low: float
    high: float


def entropy_sum(entropies: Iterable[Entropy], runs: int, alpha: float) -> EntropySum:
    """Each limit is wrong with a chance of about `alpha` at most."""
    summands = np.zeros(runs)
    # Of the terms that are subtracted, and of those that are added.
    weights, freedoms, unseen = np.zeros((3, 2))
    for weight, codes, possible in entropies:
        _, places, counts = np.unique(codes, return_inverse=True, return_counts=True)
        summands -= weight * np.log(counts / runs)[places]
        side = int(weight > 0)
        weights[side] += abs(weight) * (possible > 1)
        freedoms[side] += abs(weight) * (possible - 1)
        # The spread of the runs says nothing of a value that none of them gave.
        unseen[side] += abs(weight) * (len(counts) < possible)
    low, high = limits(summands, alpha / 2)
    # It is allowed on both sides, because the spread is that at the frequencies, not at the law.
    divergences = (
        weight * _gamma_tail(freedom / weight, alpha / 2) / runs
        for weight, freedom in zip(weights, freedoms, strict=True)
        if weight
    )
    curvature = max(divergences, default=0.0)
    below, above = unseen * rare_event_allowance(alpha / 2, runs, math.log(runs))
    return EntropySum(summands, low - curvature - below, high + curvature + above)


def _gamma_tail(shape: float, alpha: float) -> float:
    """The x at which Chernoff's bound on a Gamma variable, exp(shape − x) (x / shape)^shape, is
    alpha. The steps come down to it from above."""
    odds = -math.log(alpha)
    x = 2 * (shape + odds)
    for _ in range(50):
        x = shape + odds + shape * math.log(x / shape)
    return x
