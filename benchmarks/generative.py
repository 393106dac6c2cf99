"""The accuracy of sampled quantities: 99% intervals at default draws, beside known truths.

    python benchmarks/generative.py                 # every row, in a few minutes
    python benchmarks/generative.py coins langevin  # some of them

Times are CPU seconds, and include compiling. The exit status is 1 if an interval misses its truth
or is wider than its target.
"""

import sys
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

import bayesmeta as bm  # noqa: E402

DIMENSION, SAMPLES, BETA = 10, 10, 4
PULL, VARIANCE = 2 * BETA / (1 + 2 * BETA), 1 / (1 + 2 * BETA)  # of the Gibbs learner's W
GRID = np.linspace(-7, 7, 351)

# By quadrature: empirical, population, gap, kl_tasks, kl_data, mi_meta, mi_task, mi_task_fresh.
COINS = {
    "coins": (0.20350, 0.21224, -0.00874, 0.89056, 0.48450, 0.23522, 0.46600, 0.18085),
    "coins_shift": (0.24309, 0.14206, 0.10103, 2.39036, 2.31950, 0.02676, 0.28291, 0.00595),
}
RISKS = ("empirical", "population", "gap")
INFORMATIONS = ("kl_tasks", "kl_data", "mi_meta", "mi_task", "mi_task_fresh")


def coins(name):
    targets = dict.fromkeys(RISKS, 0.02) | dict.fromkeys(INFORMATIONS, 0.5)
    truths = dict(zip(targets, COINS[name], strict=True))
    return bm.load(ROOT / "examples" / f"{name}.py"), truths, targets if name == "coins" else {}


def gaussian(changes):
    problem = bm.load(ROOT / "bayesmeta/theory/cases/gaussian-shift.toml").replace(changes)
    targets = {"mi_joint": 0.6, "mi_task": 0.15, "mi_meta": 0.03, "kl_data": 0.1}
    targets |= {"mi_task_fresh": 0.15, "gap": 0.5}
    truths = bm.quantities(problem, [*RISKS, *INFORMATIONS, "mi_joint"], method="exact")
    return problem, {name: figure.value for name, figure in truths.items()}, targets


def standard_task():
    return numpyro.sample("task", dist.Normal(jnp.zeros(DIMENSION), 1))


def two_sided_task():
    sides = dist.Normal(jnp.tile(jnp.array([-2.0, 2.0]), (DIMENSION, 1)), 0.5)
    return numpyro.sample("task", dist.MixtureSameFamily(dist.Categorical(jnp.ones(2) / 2), sides))


def squared(w, sample):
    return jnp.sum((w - sample) ** 2)


def robust(w, sample):
    return jnp.sum(2 * jnp.sqrt(1 + (w - sample) ** 2))


def learner(truth, target=None, train=standard_task, loss=squared, **base):
    """One learner in ten dimensions, with no meta-learner."""
    keys = {"kind": "generative", "n": 1, "m": SAMPLES, "train": train, "loss": loss}
    keys["sample"] = lambda task: numpyro.sample("sample", dist.Normal(task, 1))
    keys["base"] = {"prior": dist.Normal(jnp.zeros(DIMENSION), 1), "beta": BETA, **base}
    return bm.load(keys), {"mi_task": truth}, {"mi_task": target} if target else {}


def channel(pull, variance):
    return DIMENSION / 2 * np.log1p(pull**2 * (1 + 1 / SAMPLES) / variance)


def langevin(steps, step_size=0.02):
    a = 1 - step_size / VARIANCE
    truth = channel(PULL * (1 - a**steps), 2 * step_size * (1 - a ** (2 * steps)) / (1 - a**2))
    return learner(truth, 0.4, learner="sgld", steps=steps, step_size=step_size)


def entropy(weights):
    p = weights / weights.sum(axis=-1, keepdims=True)
    return -(p * np.log(p + 1e-300)).sum(axis=-1)


def two_sided_truth():
    spread = PULL**2 * (0.25 + 1 / SAMPLES) + VARIANCE
    marginal = sum(np.exp(-((GRID - PULL * mean) ** 2) / (2 * spread)) for mean in (-2, 2))
    return DIMENSION * (entropy(marginal) - entropy(np.exp(-(GRID**2) / (2 * VARIANCE))))


def robust_truth(count=20_000):
    """Coordinates are independent, so one is integrated on a grid. Good to about 0.01."""
    tasks = np.asarray(jax.scipy.special.ndtri((np.arange(count) + 0.5) / count))
    samples = tasks + np.random.default_rng(0).normal(size=(SAMPLES, count))
    risks = sum(2 * np.sqrt(1 + (GRID - sample[:, None]) ** 2) for sample in samples) / SAMPLES
    laws = np.exp(-(GRID**2) / 2 - BETA * risks)
    laws /= laws.sum(axis=1, keepdims=True)
    return DIMENSION * (entropy(laws.mean(axis=0)) - entropy(laws).mean())


ROWS = {
    "coins": lambda: coins("coins"),
    "coins-shift": lambda: coins("coins_shift"),
    "gaussian": lambda: gaussian({}),
    "gaussian-sgld": lambda: gaussian(
        {"meta.learner": "sgld", "meta.steps": 20, "meta.step_size": 0.05}
    ),
    "gibbs": lambda: learner(channel(PULL, VARIANCE), 0.6),
    "gibbs-robust-loss": lambda: learner(robust_truth(), loss=robust),
    "gibbs-two-sided-tasks": lambda: learner(two_sided_truth(), 2, train=two_sided_task),
    "langevin": lambda: langevin(20),
    "langevin-200-steps": lambda: langevin(200),
}


def measure(row):
    """Print one problem's figures, and return whether all of them are good."""
    problem, truths, targets = ROWS[row]()
    start = time.process_time()
    figures = bm.quantities(problem, list(truths), method="mcmc")
    print(f"{row}: {time.process_time() - start:.0f} s")
    good = []
    for name, figure in figures.items():
        width, target = figure.high - figure.low, targets.get(name, np.inf)
        good.append(figure.low <= truths[name] <= figure.high and width <= target)
        print(
            f"  {name:14} truth {truths[name]:8.4f}  [{figure.low:8.4f}, {figure.high:8.4f}]"
            f"  width {width:6.4f}"
            + (f" = {width / target:.2f} of its target" if name in targets else "")
            + ("" if good[-1] else "  FAILED"),
            flush=True,
        )
    return all(good)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(ROWS):
        sys.exit(f"unknown row {unknown.pop()}; the rows are {', '.join(ROWS)}")
    print("device:", jax.devices()[0].device_kind)
    results = [measure(row) for row in sys.argv[1:] or ROWS]
    sys.exit(0 if all(results) else 1)
