"""Rank ten designs of a dose-response experiment by their expected information gain.

Run it with `python examples/designs.py`. It writes designs.png.

A design is the doses of twelve patients, and its gain is I(curve; responses). The doses are an
array in `args`, so only the first design compiles. One seed gives every design the same curves and
the same luck, so their differences are surer than the intervals suggest.
"""

import time

import numpy as np
import numpyro
import numpyro.distributions as dist
from matplotlib.figure import Figure

import bayesmeta as bm

PATIENTS = 12
DESIGNS = {
    "all at 0": np.zeros(PATIENTS),
    "all at 2": np.full(PATIENTS, 2.0),
    "half at each of ±0.5": np.resize([-0.5, 0.5], PATIENTS),
    "half at each of ±1": np.resize([-1.0, 1.0], PATIENTS),
    "half at each of ±3": np.resize([-3.0, 3.0], PATIENTS),
    "a third at each of −1, 0 and 1": np.resize([-1.0, 0.0, 1.0], PATIENTS),
    "even from −1 to 1": np.linspace(-1, 1, PATIENTS),
    "even from −2 to 2": np.linspace(-2, 2, PATIENTS),
    "even from −5 to 5": np.linspace(-5, 5, PATIENTS),
    "even from 0 to 3": np.linspace(0, 3, PATIENTS),
}


def trial(doses):
    """Half of the patients respond at the dose `median`. Doses are on a log scale."""
    median = numpyro.sample("median", dist.Normal(0, 1))
    slope = numpyro.sample("slope", dist.LogNormal(1, 0.5))
    with numpyro.plate("patients", len(doses)):
        numpyro.sample("responses", dist.Bernoulli(logits=slope * (doses - median)))


def gain(doses):
    return bm.mutual_information(
        trial, ["median", "slope"], "responses", args=(doses,), draws=16384
    )


def draw(ranked, path):
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    values, lows, highs = np.array([(g.value, g.low, g.high) for g in ranked.values()]).T
    axes.errorbar(
        values, list(ranked), xerr=[values - lows, highs - values], fmt="o", ms=3, capsize=3
    )
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    axes.set(xlim=0, xlabel="expected information gain (nats), with its 99% interval")
    axes.set(title=f"Log doses for {PATIENTS} patients")
    figure.savefig(path, dpi=150)


if __name__ == "__main__":
    gains, seconds = {}, {}
    for name, doses in DESIGNS.items():
        start = time.process_time()
        gains[name] = gain(doses)
        seconds[name] = time.process_time() - start
    ranked = dict(sorted(gains.items(), key=lambda item: -item[1].value))
    for name, found in ranked.items():
        interval = f"[{found.low:.3f}, {found.high:.3f}]"
        print(f"{name:32}{found.value:.3f} in {interval} nats  {seconds[name]:4.1f} s")
    draw(ranked, "designs.png")
