"""Informations and divergences that owe nothing to the package."""

import itertools
import math
from collections import defaultdict

import jax
import numpy as np
from numpyro import handlers
from scipy import integrate, special, stats


def information_of(joint):
    """Between the rows and the columns of a table of probabilities."""
    joint = np.asarray(joint)
    return special.rel_entr(joint, np.outer(joint.sum(1), joint.sum(0))).sum()


def binary_channel(flip, prior=0.5):
    """The information between a bit and its copy, which is wrong with the chance `flip`."""
    return stats.bernoulli.entropy(flip + prior * (1 - 2 * flip)) - stats.bernoulli.entropy(flip)


def outlier_divergence(chance, scale):
    """D(p ‖ N(0, 1)), where p is N(0, scale²) with this chance, and otherwise N(0, 1)."""

    def over_log_y(t):
        y = math.exp(t)
        log_p = special.logsumexp(stats.norm.logpdf(y, 0, [1, scale]), b=[1 - chance, chance])
        return 2 * y * math.exp(log_p) * (log_p - stats.norm.logpdf(y))

    return integrate.quad(over_log_y, -20, math.log(12 * scale), limit=200)[0]


class BruteForce:
    """From a plain list of every joint state, which NumPyro itself scores. `ranges` gives the
    values of an entry of each sampled site."""

    def __init__(self, model, **ranges):
        def visit(state):
            trace = handlers.trace(handlers.substitute(handlers.seed(model, 0), state)).get_trace()
            log_mass = sum(
                trace[name]["fn"].log_prob(trace[name]["value"]).sum() for name in ranges
            )
            kept = ("sample", "deterministic")
            return log_mass, {
                name: site["value"] for name, site in trace.items() if site["type"] in kept
            }

        with jax.enable_x64(True):
            shapes = {name: x.shape for name, x in jax.eval_shape(visit, {})[1].items()}
            entries = [own for name, own in ranges.items() for _ in range(math.prod(shapes[name]))]
            columns = iter(np.array(list(itertools.product(*entries))).T)
            states = {
                name: np.stack([next(columns) for _ in range(math.prod(shapes[name]))], -1).reshape(
                    -1, *shapes[name]
                )
                for name in ranges
            }
            log_mass, self.values = jax.device_get(jax.jit(jax.vmap(visit))(states))
        self.mass = np.exp(np.nan_to_num(log_mass, nan=-np.inf))
        assert abs(self.mass.sum() - 1) < 1e-9

    def law(self, names):
        columns = [np.zeros((len(self.mass), 0))]
        for name in names:
            site, bracket, index = name.partition("[")
            picked = eval(
                f"values[:, {index}" if bracket else "values", {"values": self.values[site]}
            )
            columns.append(np.round(picked.reshape(len(picked), -1).astype(float), 9) + 0.0)
        law = defaultdict(float)
        for row, mass in zip(np.hstack(columns), self.mass, strict=True):
            law[row.tobytes()] += mass
        return {state: mass for state, mass in law.items() if mass > 0}

    def entropy(self, names):
        return -sum(mass * math.log(mass) for mass in self.law(names).values())

    def information(self, x, y, given=()):
        x, y, given = ([side] if isinstance(side, str) else list(side) for side in (x, y, given))
        apart = self.entropy(x + given) + self.entropy(y + given)
        return apart - self.entropy(x + y + given) - self.entropy(given)

    def divergence(self, other, names):
        p, q = self.law(names), other.law(names)
        return sum(m * math.log(m / q[state]) if state in q else math.inf for state, m in p.items())
