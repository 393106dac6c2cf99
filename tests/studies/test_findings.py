"""The continual paper's nine findings. A finding's first figure is pinned with its verdict."""

import re

import pytest

from bayesmeta.studies.moving_gaussian import replicate

PINNED = [
    ("tracks its moving centre", True, 8.71, 0.61),
    ("BOCD the next worst", True, 2.69, 0.31),
    ("A window of 10", True, -0.186, 0.050),
    ("BOCD flags changes late", True, 9.99, 0.57),
    ("static AER bound is much larger", False, 138, 20),
    ("follows the mean test loss", True, 0.8626, 0.0081),
    ("the oracle beats a window", False, -0.016, 0.072),
    ("lead over the window grows", True, 0.292, 0.098),
    ("overlap more give a smaller", False, -0.016, 0.048),
]


@pytest.fixture(scope="module")
def about():
    findings = replicate(0).findings
    assert len(findings) == len(PINNED)

    def find(words):
        [finding] = (one for one in findings if words in one.statement)
        return finding

    return find


@pytest.mark.parametrize(("words", "reproduced", "mean", "margin"), PINNED)
def test_a_finding_has_its_verdict_and_its_first_figure(about, words, reproduced, mean, margin):
    finding = about(words)
    figure = re.search(r"(-?[\d.]+) ± ([\d.]*\d)( lower)?", finding.evidence.replace(",", ""))
    assert finding.reproduced == reproduced
    assert float(figure[1]) * (-1 if figure[3] else 1) == pytest.approx(mean, abs=margin)
    assert float(figure[2]) == pytest.approx(margin, rel=0.25)


def test_the_curves_agree_with_the_reference_runs(about):
    curves = about("BOCD the next worst").chart.panels[0].series
    losses = {series.label: (series.low[3], series.high[3]) for series in curves}  # at p = 0.2
    for detector, aer in {"none": 48.5, "oracle": 1.269, "window": 3.763}.items():
        assert losses[detector][0] < aer + 0.2 < losses[detector][1]
