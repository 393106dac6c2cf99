"""Confidence limits for the mean of independent draws. `alpha` is the error rate of one limit.

Only draws in a known range have limits that hold whatever their law (Bahadur and Savage, 1956).
For others, `unbounded_limits` gives up an end when the draws themselves show that it is no bound.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayesmeta.core.arrays import Floats
from bayesmeta.core.figure import Figure, clipped, sampled

MIN_TAIL = 8  # the fewest extreme draws from which a tail is judged
LIGHT_TAIL = 0.3  # about the tail index that an exponential tail shows on a finite sample
MAX_SPACING = 3.0  # one gap among the extremes is a rare event, and not a tail
AGREEMENT = 1e-12  # draws that differ by less than this, relatively, differ by rounding


class MeanLimits(NamedTuple):
    low: float
    high: float
    reason: str | None = None  # why an end is infinite


def student_margin(values: ArrayLike, alpha: float) -> Floats:
    """The distance from the mean over the first axis to its Student limit."""
    from scipy.special import stdtrit

    values = np.asarray(values, dtype=float)
    count = len(values)
    return -stdtrit(count - 1, alpha) * values.std(axis=0, ddof=1) / math.sqrt(count)


def bernstein_margin(spread: ArrayLike, count: int, span: float, alpha: float) -> Floats:
    """The same for the empirical Bernstein limit, from the standard deviation of the draws."""
    odds = math.log(2 / alpha)
    return np.asarray(spread) * math.sqrt(2 * odds / count) + 7 * span * odds / (3 * (count - 1))


def limits(values: ArrayLike, alpha: float, span: float | None = None) -> tuple[float, float]:
    """A lower and an upper limit for the expectation of `values`, each wrong with chance alpha.

    If the draws are known to lie in a range of length `span`, the limits are empirical Bernstein
    ones (Maurer and Pontil, 2009), valid at any count. Otherwise they are Student's, which miss
    too often on the side of a long tail, so that side is widened by its Cornish-Fisher term.
    """
    from scipy.special import ndtri

    values = np.asarray(values, dtype=float).ravel()
    count, mean, spread = len(values), float(values.mean()), float(values.std(ddof=1))
    if span is not None:
        margin = float(bernstein_margin(spread, count, span, alpha))
        return mean - margin, mean + margin
    margin = float(student_margin(values, alpha))
    skew = float(np.mean(((values - mean) / spread) ** 3)) if spread > 0 else 0.0
    correction = abs(skew) * (2 * float(ndtri(alpha)) ** 2 + 1) / 6 * spread / count
    longer = margin + correction
    if correction > margin / 4:
        # A few draws carry the variance. This second-order form gives Poisson's limit for them.
        longer = math.sqrt(margin**2 + 2 * correction**2) + correction
    return (mean - margin, mean + longer) if skew > 0 else (mean - longer, mean + margin)


def unbounded_limits(
    values: ArrayLike, alpha: float, *, least_margin: float | None = None, unit: float = 0.0
) -> MeanLimits:
    """`limits` for finite draws with no known range, allowing for heavy tails.

    No limit is nearer to the mean than `least_margin`, the caller's `rare_event_allowance`.
    Without one, draws that all agree give no scale, and so no limit. `unit` is as in `tail_margin`.
    """
    values = np.asarray(values, dtype=float).ravel()
    mean = float(values.mean())
    if least_margin is None and all_agree(values):
        reason = f"all {len(values):,} draws agree, which does not bound a rarer value"
        return MeanLimits(-math.inf, math.inf, reason)
    below, above = (tail_margin(side, alpha, unit) for side in (-values, values))
    low, high = limits(values, alpha)
    # Cutting a heavy tail down leaves a valid limit on the other side, and a variance to make it.
    if above == math.inf:
        low = limits(np.minimum(values, np.quantile(values, 0.99)), alpha)[0]
    if below == math.inf:
        high = limits(np.maximum(values, np.quantile(values, 0.01)), alpha)[1]
    least = least_margin or 0.0
    low, high = min(low, mean - max(below, least)), max(high, mean + max(above, least))
    if math.inf in (below, above):
        return MeanLimits(low, high, "the draws have so heavy a tail that it may have no mean")
    return MeanLimits(low, high)


def all_agree(values: ArrayLike) -> bool:
    """Whether the draws differ by rounding at most."""
    values = np.asarray(values, dtype=float)
    return bool(np.ptp(values) <= AGREEMENT * abs(values.mean()))


def tail_margin(values: Floats, alpha: float, unit: float = 0.0) -> float:
    """How much a power-law upper tail may add to the mean, beyond the largest draw.

    It is 0 unless Hill's (1975) estimate of the tail index ξ is clearly that of a heavy tail, and
    infinite if ξ may reach 1, where the mean is. Draws within `unit` of the median are no sign of
    a tail, however large their ratios; for an information that is a nat.
    """
    from scipy.special import gammaincinv

    excess = np.sort(values - np.median(values))[::-1]
    count = min(math.isqrt(len(values)), int((excess > 0).sum()) - 1)
    if count < MIN_TAIL:
        return 0.0
    extremes = np.maximum(excess[: count + 1], unit)
    # Under a power law these spacings are independent and exponential, with mean ξ.
    spacings = -np.arange(1, count + 1) * np.diff(np.log(extremes))
    index = float(np.minimum(spacings, MAX_SPACING).mean())
    if index * (1 - 2 / math.sqrt(count)) <= LIGHT_TAIL:
        return 0.0
    most = index * count / float(gammaincinv(count, alpha))  # the upper confidence limit of ξ
    if most >= 1:
        return math.inf
    return rare_event_allowance(alpha, len(values), float(extremes[0]) / (1 - most))


def missed_margin(survey: Floats, alpha: float, draws: int) -> float:
    """How much large values that `draws` draws could miss may add to a mean.

    `survey` is a much longer sample of a like variable. The margin is 0 if such values would be
    lost in the sampling error of the others, as they are under any ordinary law.
    """
    from scipy.special import ndtri

    if tail_margin(survey, alpha) == math.inf:
        return math.inf
    usual = np.minimum(survey, np.quantile(survey, max(1 + math.log(alpha) / draws, 0.5)))
    error = -float(ndtri(alpha)) * usual.std() / math.sqrt(draws)
    if (survey - usual).mean() <= error / 2 + AGREEMENT * abs(survey.mean()):
        return 0.0
    return rare_event_allowance(alpha, draws, float(survey.max() - usual.mean()))


def rare_event_allowance(alpha: float, draws: int, size: float) -> float:
    """How far an event that none of the draws has met can move their mean.

    The spread of the draws says nothing of such an event. But one with a chance above
    log(1/alpha) / draws is missed with a chance below alpha. `size` is its effect on one draw.
    """
    return -math.log(alpha) / draws * size


def mean_figure(
    name: str, values: ArrayLike, confidence: float, span: float | None = None
) -> Figure:
    """The mean of independent draws, between the two `limits`."""
    values = np.asarray(values)
    low, high = limits(values, (1 - confidence) / 2, span)
    return sampled(values.mean(), low, high, confidence=confidence, draws={name: values})


def student_figure(name: str, values: ArrayLike, confidence: float) -> Figure:
    """The mean over the runs of an experiment, with its plain Student interval."""
    values = np.asarray(values)
    mean, margin = values.mean(), float(student_margin(values, (1 - confidence) / 2))
    return sampled(mean, mean - margin, mean + margin, confidence=confidence, draws={name: values})


def widen_if_all_agree(figure: Figure, values: ArrayLike, least: float, most: float) -> Figure:
    """The sampled mean of `values`, which lie between `least` and `most`.

    Runs that all agree have no spread to make an interval from. It is then made from the furthest
    that a rarer run could lie. Do not call this on a value that is known to be certain.
    """
    assert figure.confidence is not None
    if not all_agree(values):
        return clipped(figure, least, most)
    alpha, runs = (1 - figure.confidence) / 2, np.size(values)
    low = figure.low - rare_event_allowance(alpha, runs, max(figure.value - least, 0))
    high = figure.high + rare_event_allowance(alpha, runs, max(most - figure.value, 0))
    reason = f"all {runs:,} runs agree, which does not rule out a rarer value"
    return clipped(replace(figure, low=low, high=high, reason=reason), least, most)
