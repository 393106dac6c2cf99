import math

import numpy as np
import pytest
from scipy import stats

from bayesmeta.estimators.bracket import bracket
from bayesmeta.estimators.confidence import limits, missed_margin, unbounded_limits

ALPHA = 0.005


def repeated(law, draws, times=200):
    rng = np.random.default_rng(0)
    return [unbounded_limits(law(rng, draws), ALPHA) for _ in range(times)]


@pytest.mark.parametrize("value", [0.0, 0.3, -1e9])
def test_draws_that_agree_bound_nothing(value):
    low, high, reason = unbounded_limits(np.full(256, value), ALPHA)
    assert (low, high) == (-math.inf, math.inf) and "agree" in reason


@pytest.mark.parametrize("hits", [1, 2, 3, 5, 8])
def test_a_few_hits_give_the_limit_of_the_binomial(hits):
    exact = stats.beta.ppf(1 - ALPHA, hits + 1, 1000 - hits)
    assert limits(np.arange(1000) < hits, ALPHA)[1] == pytest.approx(exact, rel=0.03)


@pytest.mark.parametrize(
    "law", [lambda rng, n: rng.standard_t(2, n) ** 2, lambda rng, n: abs(rng.standard_cauchy(n))]
)
def test_a_tail_with_no_mean_has_no_upper_limit_but_keeps_a_lower_one(law):
    found = repeated(law, 4096)
    assert sum(each.high < math.inf for each in found) <= 2
    assert all(each.low > 1 for each in found)


@pytest.mark.parametrize(("freedom", "draws"), [(3, 4096), (4, 4096), (5, 1024)])
def test_a_tail_with_a_mean_is_covered(freedom, draws):
    found = repeated(lambda rng, n: rng.standard_t(freedom, n) ** 2, draws)
    truth = freedom / (freedom - 2)
    assert sum(not each.low <= truth <= each.high for each in found) <= 5


@pytest.mark.parametrize("draws", [1024, 8192])
def test_light_tails_keep_their_limits(draws):
    rng = np.random.default_rng(0)
    for _ in range(100):
        values = rng.normal(size=draws) ** 2
        assert unbounded_limits(values, ALPHA)[:2] == limits(values, ALPHA)


def test_a_survey_finds_what_the_draws_could_miss():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=8192)
    assert missed_margin(noise, ALPHA, 256) == missed_margin(noise**2, ALPHA, 256) == 0
    assert 0.002 < missed_margin(noise / 100 + (rng.random(8192) < 0.002), ALPHA, 256) < 0.03


def test_a_bracket_drops_a_heavy_end_but_not_a_rare_event():
    rng = np.random.default_rng(0)
    heavy, rare = rng.standard_cauchy(4096) ** 2, rng.normal(size=4096) / 100
    rare[:30] += 5
    figure = bracket({"a": heavy}, {"a": heavy}, confidence=0.99)
    assert figure.low > 1 and figure.high == math.inf and "heavy" in figure.reason
    assert bracket({"a": rare}, {"a": rare}, confidence=0.99).high < 0.1


@pytest.mark.parametrize("count", [16, 1000])
def test_bounded_draws_that_all_agree_leave_room_for_an_event_that_they_missed(count):
    """A coin of bias p shows no head with the chance (1 − p)^count, so no valid limit is below
    the p at which that is alpha."""
    least = 1 - 0.01 ** (1 / count)
    low, high = limits(np.zeros(count), 0.01, span=1)
    assert least <= high < 4 * least and low == -high
