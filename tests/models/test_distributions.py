"""The quick part of `benchmarks/distributions.py`."""

import runpy

import pytest

from tests.common import ROOT

pytestmark = pytest.mark.usefixtures("quick_compiles")


@pytest.fixture(scope="module")
def study():
    return runpy.run_path(str(ROOT / "benchmarks" / "distributions.py"))


def test_every_class_that_numpyro_ships_has_a_case(study):
    assert {"Normal", "HaarTransform"} <= study["shipped"]() <= study["CASES"].keys()


@pytest.mark.parametrize(
    ("name", "regime", "question", "outcome"),
    [
        ("OrderedLogistic", "plain", "channel", "holds"),
        ("HurdleLogits", "extreme", "divergence", "holds"),
        ("FoldedDistribution", "plain", "divergence", "holds"),
        ("StickBreakingTransform", "plain", "channel", "holds"),
        ("SigmoidTransform", "extreme", "channel", "refused"),
        ("BlockNeuralAutoregressiveTransform", "plain", "channel", "refused"),
    ],
)
def test_an_interval_holds_the_truth_or_the_site_is_refused(study, name, regime, question, outcome):
    result = study["examine"](name, regime, question)
    assert result.outcome == outcome, result.detail
