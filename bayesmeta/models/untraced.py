"""The states of a finite model that JAX cannot trace, found by running it once for each."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayesmeta.core.errors import InputError, TooLarge
from bayesmeta.core.limits import Limit
from bayesmeta.fields.field import in_order, shape_over
from bayesmeta.models.density import log_prob
from bayesmeta.models.flaws import MASS_TOLERANCE, find_flaw
from bayesmeta.models.laws import core, extent, is_finite
from bayesmeta.models.network.nodes import Node, Tabled
from bayesmeta.models.network.reader import Network
from bayesmeta.models.network.tabulator import array_of
from bayesmeta.models.outcomes import Outcomes
from bayesmeta.models.program import Model, Untraceable, require_sound, run

UNTRACED_STATES = Limit(1024, "states")


def read_untraced(model: Model, cause: Untraceable) -> Network:
    """A network of one node, the run, of which every site is a function."""
    waiting: list[list[int]] = [[]]
    masses, runs = [], []
    while waiting:
        log_mass, values = _follow(model, waiting, cause)
        masses.append(log_mass)
        runs.append(values)
        if len(runs) + len(waiting) > UNTRACED_STATES.most:
            raise _too_many_runs(cause)
    total = np.exp(masses).sum()
    if not abs(total - 1) <= MASS_TOLERANCE * len(runs):
        raise InputError(f"the probabilities of the model's states sum to {total:.7g}, not 1")
    node = Node(len(runs))
    axes = in_order([node])
    shape = shape_over(axes)
    node.rule = Tabled(axes, np.reshape(masses - np.log(total), shape))

    def tables(name: str) -> np.ndarray | InputError:
        if any(name not in values for values in runs):
            return InputError(f"site '{name}' is missing from some runs of the model")
        if len({values[name].shape for values in runs}) > 1:
            return InputError(f"site '{name}' changes its shape between runs of the model")
        columns = np.stack([values[name].ravel() for values in runs], axis=1)
        return array_of([Tabled(axes, x.reshape(shape)) for x in columns], runs[0][name].shape)

    return Network({name: tables(name) for name in dict.fromkeys(n for r in runs for n in r)})


def _follow(model: Model, waiting: list[list[int]], cause: Untraceable) -> tuple[float, dict]:
    """Run the last waiting path of choices to its end, and leave the other branches waiting."""
    path, sizes = waiting.pop(), []

    def choose(site: dict) -> Array:
        law, depth = site["fn"], len(sizes)
        if not is_finite(law):
            raise cause
        if flaw := find_flaw(law):
            raise flaw.refusal(site["name"])
        low, high = extent(law)
        shape = law.shape(site["kwargs"]["sample_shape"])
        outcomes = Outcomes(shape, core(law).event_shape, int(np.min(low)), int(np.max(high)))
        sizes.append(outcomes.count)
        if math.prod(sizes) > UNTRACED_STATES.most:
            raise _too_many_runs(cause)
        if depth == len(path):
            masses = jax.vmap(lambda i: log_prob(law, outcomes.at(i)).sum())(jnp.arange(sizes[-1]))
            # A law with no possible outcome has bad parameters, which the run then reports.
            first, *others = np.flatnonzero(masses != -np.inf).tolist() or [0]
            waiting.extend([*path, other] for other in others)
            path.append(first)
        return outcomes.at(path[depth])

    trace = run(model, choose=choose)
    require_sound(trace.faults())
    return float(trace.log_density()), jax.device_get(trace.values)


def _too_many_runs(cause: Untraceable) -> TooLarge:
    what = "the model is too large to enumerate untraced: it has"
    return UNTRACED_STATES.refusal(None, what, cure=str(cause))
