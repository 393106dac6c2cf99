import base64

import bayesmeta as bm
from bayesmeta.checking.trials import Trial
from bayesmeta.report.pictures import chains_picture, worst_chains


def test_a_figure_with_an_r_hat_carries_its_chains_and_they_are_plotted(example_path):
    problem = bm.load(example_path.with_name("excess-risk.toml"))
    [check] = bm.check(problem, "dcml.b3.gibbs", method="mcmc", draws=1024).values()
    name, figure = worst_chains([Trial(problem, check)])
    assert name == "excess" and figure.draws["posterior"].sizes["chain"] >= 4
    assert base64.b64decode(chains_picture(figure).partition(",")[2]).startswith(b"\x89PNG")
