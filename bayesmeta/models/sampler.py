"""Checked draws of a model, and the values of estimators on them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayesmeta.core.arrays import Floats, Integers
from bayesmeta.core.sampling import MAX_DRAWS
from bayesmeta.models.audit import audit
from bayesmeta.models.bounds import Bounds, Estimator, Side, Sum, Summands
from bayesmeta.models.flaws import Flaw
from bayesmeta.models.graph import Graph, Names
from bayesmeta.models.outcomes import Outcomes
from bayesmeta.models.program import Values, require_sound, run
from bayesmeta.models.rare import RareChoices, has_choices, rare_states
from bayesmeta.samplers.chunks import even_chunks, in_chunks, join, take
from bayesmeta.samplers.compiling import compiled
from bayesmeta.samplers.jitting import QUICK, ROUGH

DEFAULT_DRAWS = 4096
PILOT_DRAWS = 256
FIT_DRAWS = 16384
CHUNK_DRAWS, CHUNK_CELLS = 256, 2**21
FIT_CELLS = 2**24
BRIEF_CELLS = 2**17  # of all the draws, if they take less time than optimising their program
COPY_CELLS = 2**17  # for one draw: copies × the numbers in one run
SURVEY_DRAWS = (4096, 65536)
RARE_DRAWS, MAX_RARE_MASS = 8, 0.01  # choices are rare if together they are in so few draws
RARE_PILOT_DRAWS = 1024
RARE_SHIFT = 2.0  # times log(draws) / draws; at 99% the margin for rare events is 5.3 times that

Tree = TypeVar("Tree")  # of arrays
Totals = Callable[[Array, Values], Floats]  # of a chunk of draws: [draw, sum]


@dataclass(frozen=True, eq=False)
class ModelSampler:
    """Checked draws of a model, always in chunks of one size, so that all is compiled once.

    The draws that fit and choose estimators come from `key`, and are never used for a result.
    """

    graph: Graph
    count: int  # of the draws behind a result
    key: Array
    names: Names | None = None  # the sites that are asked about, if not all
    effort: float = 1.0  # the factor on copies and temperatures

    @property
    def chunk(self) -> int:
        most = min(CHUNK_DRAWS, max(CHUNK_CELLS // self.graph.size, 1))
        return even_chunks(self.count, most)[1]

    def copies(self, most: int) -> int:
        """How many further runs of the model each draw can afford."""
        return int(min(max(COPY_CELLS // self.graph.size, 4), most) * self.effort)

    def outcomes(self, names: Iterable[str]) -> dict[str, Outcomes]:
        """Of those sites whose outcomes can be listed and scored."""
        found = {name: self.graph.sites[name].outcomes for name in names if name not in self.flaws}
        return {name: outcomes for name, outcomes in found.items() if outcomes}

    def map(self, function: Callable[[Array, Values], Tree], key: Array, count: int) -> Tree:
        """`function(keys, values)`, over chunks of fresh draws, joined as NumPy arrays."""

        def batched(keys: Array) -> Tree:
            spare, values, faults = self._draw(keys)
            require_sound(jax.device_get(faults))
            return function(spare, values)

        keys = jax.random.split(key, count)
        return in_chunks(lambda rows: batched(keys[rows]), count, self.chunk, "sampling the model")

    def check(self) -> None:
        """Refuse a model that gives bad parameters or NaN values, or draws a site wrongly."""
        self.map(lambda keys, values: (), self.key, self.count)
        _ = self.flaws

    def check_rare_runs(self) -> None:
        """Refuse bad parameters after a rare choice too, such as a scale that is then 0."""
        if self._rare is not None:
            require_sound(self.explore(lambda key, values: self.graph.replay(values).faults()))

    def pilot(self, estimator: Estimator, repeat: int = 0) -> Mapping[Side, np.ndarray]:
        """The estimator on the pilot draws, which are the same each time but for its own noise."""
        found = self.map(
            lambda keys, values: estimator.batched(_fold(keys, repeat), values),
            jax.random.fold_in(self.key, 0),
            PILOT_DRAWS,
        )
        return {side: np.asarray(values) for side, values in found.items()}

    @cached_property
    def pilot_draws(self) -> dict[str, np.ndarray]:
        """[draw, ...] for each site."""
        return self.map(
            lambda keys, values: dict(values), jax.random.fold_in(self.key, 0), PILOT_DRAWS
        )

    @cached_property
    def examples(self) -> dict[str, np.ndarray]:
        """[draw, ...] for each site, to fit to."""
        count = min(FIT_DRAWS, max(FIT_CELLS // self.graph.size, 16))
        return self.map(lambda keys, values: dict(values), jax.random.fold_in(self.key, 1), count)

    @cached_property
    def flaws(self) -> dict[str, Flaw]:
        """The sites whose draws may be used, but not their densities. Worse ones are refused."""
        return audit(self.graph, self._relevant, self.survey)

    def require_densities(self, names: Iterable[str]) -> None:
        for name in self.graph.ordered(self.flaws.keys() & set(names)):
            raise self.flaws[name].refusal(name)

    def survey(self, function: Callable[[Array, Values], dict]) -> dict:
        """`function(key, values)` for each of many draws, which no result uses."""
        count = min(int(np.clip(self.count, *SURVEY_DRAWS)), max(FIT_CELLS // self.graph.size, 16))
        return self.map(compiled(jax.vmap(function), ROUGH), jax.random.fold_in(self.key, 3), count)

    def explore(self, function: Callable[[Array, Values], Tree]) -> Tree:
        """`function(key, values)` for the pilot draws, and for runs that take rare choices."""
        batched, key = compiled(jax.vmap(function), ROUGH), jax.random.fold_in(self.key, 0)
        found = self.map(batched, key, PILOT_DRAWS)
        if self._rare is None:
            return found
        forced, weights = self._map_forced(batched, key, RARE_PILOT_DRAWS)
        return join([found, take(forced, np.flatnonzero(weights > 0))], PILOT_DRAWS + len(weights))

    def summands(
        self, bounds: Bounds, infinity: float = np.inf
    ) -> Callable[[Array], tuple[Summands, Summands]]:
        """For each key, the lower and the upper bounds by name, with one summand a fresh draw.

        A run whose summand is +∞ counts as `infinity`.
        """
        sums = bounds.lower + bounds.upper
        used = list(dict.fromkeys(term.estimator for terms in sums for term in terms))

        def totals(keys: Array, values: Values) -> np.ndarray:
            """[draw, sum]"""
            found = {e: e.batched(_fold(keys, i), values) for i, e in enumerate(used)}
            rows = np.zeros((len(keys), len(sums)))
            with np.errstate(invalid="ignore"):
                for column, terms in zip(rows.T, sums, strict=True):
                    for weight, estimator, side in terms:
                        column += weight * np.asarray(found[estimator][side])
            return np.where(rows == np.inf, infinity, rows)

        def centred(keys: Array, values: Values) -> np.ndarray:
            return totals(keys, values) - centre

        are_exact = [all(term.estimator.is_exact for term in terms) for terms in sums]
        may_be_rare = bool(used) and self._rare is not None
        # The weights of a pair of runs sum to 1 only on average, so they must not scale the bulk.
        centre = self._typical(totals) if may_be_rare else 0.0
        sums_rare = may_be_rare and self._rare_choices_matter(centred, are_exact)

        def draw(key: Array) -> tuple[Summands, Summands]:
            if sums_rare:
                rows = centre + self._with_rare(centred, key)
            else:
                rows = self.map(totals, key, self.count)
            split = len(bounds.lower)
            lower = dict(zip(_names(bounds.lower), rows.T[:split], strict=True))
            return lower, dict(zip(_names(bounds.upper), rows.T[split:], strict=True))

        return draw

    def _typical(self, totals: Totals) -> Floats:
        """[sum]: its median on the pilot draws."""
        rows = self.map(totals, jax.random.fold_in(self.key, 0), PILOT_DRAWS)
        return np.median(np.nan_to_num(rows, posinf=0, neginf=0), axis=0)

    def _rare_choices_matter(self, totals: Totals, are_exact: list[bool]) -> bool:
        """Whether they move a mean by much of the margin that is kept for rare events anyway."""
        key = jax.random.fold_in(self.key, 4)
        rows, weights = self._map_forced(totals, key, RARE_PILOT_DRAWS)
        # An estimator that is not exact may be infinite just because none of its copies fits.
        if np.isinf(rows[weights > 0][:, are_exact]).any():
            return True
        shifts = weights @ abs(np.nan_to_num(rows, posinf=0, neginf=0)) / len(rows)
        return bool(shifts.max() > RARE_SHIFT * np.log(self.count) / self.count)

    def _with_rare(self, totals: Totals, key: Array) -> Floats:
        """[draw, sum]: an ordinary run and a forced one, each with its weight."""
        assert self._rare is not None
        weigh = self._rare.ordinary_weights
        ordinary = self.map(lambda keys, v: (totals(keys, v), weigh(v)), key, self.count)
        forced = self._map_forced(totals, jax.random.fold_in(key, MAX_DRAWS), self.count)
        with np.errstate(invalid="ignore"):
            first, second = (np.where(w > 0, w * rows.T, 0).T for rows, w in (ordinary, forced))
            return first + second

    def _map_forced(
        self, function: Callable[[Array, Values], Tree], key: Array, count: int
    ) -> tuple[Tree, Floats]:
        """As `map`, over runs in which one choice is rare; and their weights."""
        keys = jax.random.split(key, count)

        def batched(rows: Integers) -> tuple[Tree, Floats]:
            assert self._rare is not None
            values, weights = self._rare.forced_runs(_fold(keys[rows], 0))
            return function(_fold(keys[rows], 1), values), np.nan_to_num(weights)

        return in_chunks(batched, count, self.chunk, "summing rare outcomes")

    @cached_property
    def _rare(self) -> RareChoices | None:
        """None if the model has no rare choice."""
        names = self.graph.ordered(n for n in self._relevant if has_choices(self.graph.sites[n]))
        mass = min(RARE_DRAWS / self.count, MAX_RARE_MASS)
        states = rare_states(self.graph, self._relevant, mass)
        if not names and states is None:
            return None
        rare = RareChoices(self.graph, names, mass, states)
        key = jax.random.fold_in(self.key, 0)
        found = self.map(lambda keys, values: rare.are_open(values), key, PILOT_DRAWS)
        return rare if found.any() else None

    @property
    def _relevant(self) -> Names:
        return self.graph.random_ancestors(self.graph.sites if self.names is None else self.names)

    @cached_property
    def _draw(self) -> Callable:
        def draw(key: Array) -> tuple:
            model_key, spare = jax.random.split(key)
            trace = run(self.graph.model, key=model_key)
            return spare, trace.values, trace.faults()

        is_brief = self.graph.size * self.count <= BRIEF_CELLS
        return compiled(jax.vmap(draw), ROUGH if is_brief else QUICK)


def as_vector(values: Values, names: Iterable[str]) -> Array:
    """The named sites of one draw, as one vector."""
    return jnp.concatenate([jnp.zeros(0), *(jnp.ravel(values[n]).astype(float) for n in names)])


def as_rows(examples: Values, names: Iterable[str]) -> Floats:
    """[draw, coordinate]: the vector of each draw."""
    count = len(next(iter(examples.values())))
    return np.hstack([np.zeros((count, 0)), *(np.reshape(examples[n], (count, -1)) for n in names)])


def _names(sums: Iterable[Sum]) -> list[str]:
    names: list[str] = []
    for terms in sums:
        methods = dict.fromkeys(term.estimator.name for term in terms)
        name = " + ".join(method for method in methods if method != "densities") or "densities"
        names.append(f"{name} ({len(names) + 1})" if name in names else name)
    return names


_fold = jax.jit(jax.vmap(jax.random.fold_in, (0, None)))
