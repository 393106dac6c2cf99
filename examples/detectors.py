"""The appendix's two studies of change detectors, on the Moving 2D Gaussian.

The first gives the test loss against p for each detector (the paper's Figure 7). The second sets a
window of 1/p against the oracle, where consecutive environments overlap much and little (Figure 8).

    python examples/detectors.py                  # prints the tables
    python examples/detectors.py detectors.png    # and draws them
"""

import sys
from pathlib import Path

import bayesmeta as bm

GAUSSIAN = bm.load(Path(__file__).with_name("moving-gaussian.toml"))
APART = GAUSSIAN.replace({"stream.env_var": 0.1, "stream.shift": [2, 2]})
CHANCES = (0.02, 0.05, 0.1, 0.2, 0.5)

# Each detector's table, as a function of p. The settings of BOCD are the authors'.
DETECTORS = {
    "none": lambda p: {"type": "none"},
    "bocd": lambda p: {"type": "bocd", "hazard": p, "prior_mean": 0, "prior_var": 0.1, "var": 1},
    "window of 10": lambda p: {"type": "window", "size": 10},
    "window of 1/p": lambda p: {"type": "window", "size": round(1 / p)},
    "oracle": lambda p: {"type": "oracle"},
    "loss above 10": lambda p: {"type": "loss", "threshold": 10},
}
STUDIES = {
    "Detectors": (GAUSSIAN, ["none", "bocd", "window of 10", "oracle", "loss above 10"]),
    "Much overlap": (GAUSSIAN, ["window of 1/p", "oracle"]),
    "Little overlap": (APART, ["window of 1/p", "oracle"]),
}


def losses(problem, detector):
    """The test loss at each p. One seed gives every detector the same streams."""
    changes = ({"stream.p": p, "detector": DETECTORS[detector](p)} for p in CHANCES)
    return [bm.quantities(problem.replace(keys), "test_loss")["test_loss"] for keys in changes]


def show(title, curves):
    print(f"\n{title}: test loss, with 99% intervals")
    print(f"{'p':<14}", *(f"{p:>14}" for p in CHANCES))
    for name, figures in curves.items():
        print(f"{name:<14}", *(f"{f'{f.value:.2f} ± {f.high - f.value:.2f}':>14}" for f in figures))


def draw(results, path):
    from matplotlib.figure import Figure

    page = Figure(figsize=(11, 3.5), layout="constrained")
    for axes, (title, curves) in zip(page.subplots(1, 3), results.items(), strict=True):
        for name, figures in curves.items():
            values, margins = zip(*((f.value, f.high - f.value) for f in figures), strict=True)
            axes.errorbar(CHANCES, values, margins, marker=".", label=name)
        scale = "log" if "none" in curves else "linear"
        axes.set(title=title, xlabel="p", ylabel="test loss", yscale=scale)
        axes.legend()
    page.savefig(path)


if __name__ == "__main__":
    results = {}
    for title, (problem, names) in STUDIES.items():
        results[title] = {name: losses(problem, name) for name in names}
        show(title, results[title])
    if len(sys.argv) > 1:
        draw(results, sys.argv[1])
