"""A NumPyro model as it is written: drawn, replayed at given values, and scored by site.

`run` and the methods of its Trace are pure, for use under `jit`, `vmap` and `grad`.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, SupportsFloat

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from jax.typing import ArrayLike
from numpyro import handlers
from numpyro.contrib.control_flow.scan import scan_wrapper
from numpyro.distributions.transforms import biject_to
from numpyro.primitives import _PYRO_STACK, Messenger

from bayesmeta.core.errors import InputError
from bayesmeta.models.density import log_prob
from bayesmeta.models.domains import within_domain
from bayesmeta.models.flaws import parameter_checks
from bayesmeta.models.laws import NUMPYRO_LOCK, Law, core, support, unvalidated

Model = Callable[..., Any]
Values = Mapping[str, Any]
Faults = Mapping[str, tuple[Array, Array]]  # by message with a gap: if it applies, the number


class Untraceable(InputError):
    """A model that needs concrete values, as a Python `if` on a site does."""


@dataclass(frozen=True)
class Trace:
    """One run of a model. Sites are in the order in which the model meets them."""

    output: Any  # what the model returned
    values: dict[str, Array]  # of every site
    laws: dict[str, Law]  # of the sampled sites; the others are deterministic
    free: Values  # the unconstrained values that the run was given
    scanned: frozenset[str]  # the sites inside NumPyro's `scan` or `cond`
    scans: Mapping[str, int]  # for a site of a scan: how many scans and conds come before that

    def entry_densities(self, name: str) -> Array:
        """log p(entry | parents), for each independent entry of a site.

        For a site that was given unconstrained, it is the density of the unconstrained value.
        """
        law, value = self.laws[name], self.values[name]
        density = log_prob(law, value)
        if name in self.free:
            stretch = biject_to(support(law)).log_abs_det_jacobian(self.free[name], value)
            density += jnp.sum(stretch, axis=tuple(range(density.ndim, jnp.ndim(stretch))))
        return density

    def log_density(self, names: Iterable[str] | None = None) -> Array:
        """The sum of log p(site | parents) over the named sampled sites, or over all of them."""
        names = self.laws if names is None else names
        return sum((self.entry_densities(name).sum() for name in names), jnp.zeros(()))

    def terms(self, names: Iterable[str]) -> Array:
        """The log densities of all the entries of the named sampled sites, as one vector."""
        return jnp.concatenate([jnp.zeros(0), *(self.entry_densities(n).ravel() for n in names)])

    def unconstrained(self, names: Iterable[str] | None = None) -> dict[str, Array]:
        """The named continuous sites, or all of them, mapped to the whole real line."""
        names = self.continuous if names is None else names
        return {n: biject_to(support(self.laws[n])).inv(self.values[n]) for n in names}

    @property
    def drawn(self) -> dict[str, Array]:
        """The values of the sampled sites."""
        return {name: self.values[name] for name in self.laws}

    @property
    def continuous(self) -> list[str]:
        return [name for name, law in self.laws.items() if not support(law).is_discrete]

    def faults(self, *, possible_only: bool = False) -> Faults:
        """Bad parameters and NaN values, as arrays for `require_sound`.

        With `possible_only`, what follows a value of probability 0 is no fault.
        """
        found, possible = OrderedDict(), jnp.array(True)
        for name, value in self.values.items():
            checks = list(parameter_checks(self.laws[name])) if name in self.laws else []
            wild = ~jnp.isfinite(value) if name in self.laws else jnp.isnan(value)
            for message, broken, numbers in [*checks, ("a value is {}", wild, value)]:
                broken, numbers = (x.ravel() for x in jnp.broadcast_arrays(broken, numbers))
                if broken.size:
                    fault = possible & broken.any(), numbers[broken.argmax()]
                    found[f"site '{name}': {message}"] = fault
            if possible_only and name in self.laws:
                possible &= self.log_density([name]) != -jnp.inf
        return found


def run(
    model: Model,
    *args: Any,
    key: Array | None = None,
    values: Values | None = None,
    free: Values | None = None,
    choose: Callable[[dict], ArrayLike | None] | None = None,
) -> Trace:
    """Run `model(*args)`, with sites fixed at `values` or, unconstrained, at `free`.

    `choose` may give a value for any other site, from its NumPyro message. The rest are drawn.
    """
    values, free = values or {}, free or {}

    def fixed(site: dict) -> ArrayLike | None:
        if site["type"] == "sample" and site["value"] is not None:
            if "_scan_current_index" in site["infer"] and not site["is_observed"]:
                raise InputError(
                    f"site '{site['name']}' is fixed by a handler inside scan",
                    cure="pass its values to scan instead",
                )
            site["fn"] = dist.Delta(jnp.asarray(site["value"]))  # the user's handler has fixed it
        if site["type"] == "sample":
            site["fn"] = within_domain(site["fn"])
        if site["type"] == "sample" and site["name"] in free:
            return biject_to(support(site["fn"]))(free[site["name"]])
        if site["type"] in ("sample", "deterministic") and site["name"] in values:
            return values[site["name"]]
        is_random = site["type"] == "sample" and not isinstance(core(site["fn"]), dist.Delta)
        return choose(site) if choose and is_random else None

    def in_turn(site: dict) -> ArrayLike | None:
        """NumPyro feeds a scan its values from the first on, even if it runs from its end."""
        value = fixed(site)
        if value is None or not generative.is_reversed or site["type"] != "sample":
            return value
        is_series = jnp.ndim(value) > len(site["fn"].shape(site["kwargs"]["sample_shape"]))
        return jnp.flip(value, axis=0) if is_series else value

    generative = _Generative(model)
    seeded = handlers.seed(generative, jax.random.key(0) if key is None else key)
    try:
        with unvalidated(), handlers.trace() as sites:
            output = handlers.substitute(seeded, substitute_fn=in_turn)(*args)
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise Untraceable(
            "JAX cannot trace the model: use jnp.where in place of an `if` on a site, and index "
            f"jnp arrays, not lists or NumPy arrays ({str(error).splitlines()[0]})"
        ) from error
    except (ImportError, NotImplementedError) as error:
        if generative.drawing is None:
            raise
        cause = str(error) or type(error).__name__
        raise InputError(f"site '{generative.drawing}' cannot be drawn: {cause}") from error
    except RuntimeError as error:
        if "nested scan" not in str(error):
            raise
        raise InputError(
            "the model draws in a scan within a scan, which NumPyro cannot replay",
            cure="write the inner one as a Python loop",
        ) from error
    kept = {
        n: site
        for n, site in sites.items()
        if site["type"] == "sample"
        or (site["type"] == "deterministic" and _is_array(site["value"]))
    }
    laws = {
        name: site["fn"]
        for name, site in kept.items()
        if site["type"] == "sample" and not isinstance(core(site["fn"]), dist.Delta)
    }
    drawn = {name: jnp.asarray(site["value"]) for name, site in kept.items()}
    scanned = frozenset(name for name, site in kept.items() if site.get("_control_flow_done"))
    return Trace(output, drawn, laws, free, scanned, generative.scans)


def _is_array(value: object) -> bool:
    """Whether a question could name it, unlike a dictionary or a pair of unlike arrays."""
    if isinstance(value, list | tuple):
        return all(map(_is_array, value)) and len(set(map(jnp.shape, jax.tree.leaves(value)))) < 2
    return jax.tree_util.all_leaves([value])


def require_no_outer_handler() -> None:
    """Refuse a call from inside a handler, which would act on every run. A seed does nothing."""
    with NUMPYRO_LOCK:
        for handler in _PYRO_STACK:
            if not isinstance(handler, handlers.seed):
                raise InputError(
                    f"the call is inside NumPyro's handler '{type(handler).__name__}'",
                    cure="apply the handler to the model instead",
                )


def require_sound(faults: Faults) -> None:
    """Raise the first of a Trace's faults that applies. They may have axes for many runs."""
    for message, (applies, numbers) in faults.items():
        if np.any(applies):
            raise fault_error(message, np.ravel(numbers)[np.argmax(applies)])


def narrowing_error() -> InputError:
    return InputError(
        "JAX cannot compile the model in float64, as when it uses a NumPy array that a live traced "
        "function holds in float32",
        cure="give the model its own copy of the array",
    )


def fault_error(message: str, number: SupportsFloat) -> InputError:
    number = float(number)
    text = "NaN" if np.isnan(number) else f"{number:.7g}"
    # Seven digits could put it on the very bound that it breaks.
    is_misleading = abs(float(text)) == 1 and abs(number) != 1
    return InputError(message.replace("{}", repr(number) if is_misleading else text))


class _Generative(Messenger):
    """Refuses what would make the model's density differ from the law of its draws."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.seen: set[str] = set()
        self.drawing: str | None = None  # the site that is being drawn now
        self.scans: dict[str, int] = {}
        self.is_reversed = False  # whether a scan is being run from its end
        self._flows: list[bool] = []  # for each scan or cond so far: whether it is a scan

    def postprocess_message(self, msg: dict) -> None:
        self.drawing, self.is_reversed = None, False

    def process_message(self, msg: dict) -> None:
        if msg["type"] == "control_flow":
            self._flows.append(msg["fn"] is scan_wrapper)
            self.is_reversed = self._flows[-1] and msg["args"][4]
        elif msg.get("_control_flow_done") and self._flows[-1]:
            self.scans[msg["name"]] = len(self._flows) - 1
        if msg["type"] in ("sample", "deterministic"):
            if msg["name"] in self.seen:
                raise InputError(f"site '{msg['name']}' occurs twice; give each site its own name")
            self.seen.add(msg["name"])
        if msg["type"] == "prng_key":
            raise InputError(
                "the model calls numpyro.prng_key, or hides a site with handlers.block",
                cure="draw with numpyro.sample, in the open, instead",
            )
        is_drawn = msg["type"] in ("sample", "control_flow") and msg["value"] is None
        if is_drawn and msg["kwargs"]["rng_key"] is not None:
            what = f"site '{msg['name']}'" if "name" in msg else "a scan or cond"
            raise InputError(
                f"{what} has a key of its own, so every run would draw the same value",
                cure="remove handlers.seed or rng_key, and pass `seed` to this call",
            )
        if msg["type"] == "plate" and msg["args"][1] not in (None, msg["args"][0]):
            raise InputError(f"plate '{msg['name']}' subsamples; remove its subsample_size")
        if msg["type"] != "sample":
            return
        self.drawing = msg["name"]
        site, law = f"site '{msg['name']}'", core(msg["fn"])
        if isinstance(law, dist.Unit):
            raise InputError(
                f"{site} is a numpyro.factor, which would reweight the sites before it; "
                "write a normalised distribution instead"
            )
        if msg["is_observed"]:
            raise InputError(f"{site} has obs; the model must draw every site, so remove it")
        if isinstance(law, dist.ImproperUniform):
            raise InputError(f"{site} has an improper distribution, which cannot be drawn from")
        for name in law.arg_constraints:
            if isinstance(vars(law).get(name), list | tuple):  # NumPyro builds it, but cannot draw
                setattr(law, name, jnp.asarray(getattr(law, name)))
