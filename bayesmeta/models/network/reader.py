"""Running a marked program on tables, which gives each entry of a site its node and its law."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax.extend.core import JaxprEqn, Var

from bayesmeta.core.errors import InputError, TooLarge
from bayesmeta.core.limits import Limit
from bayesmeta.core.progress import track
from bayesmeta.fields.field import in_order, shape_over, size_of
from bayesmeta.models.flaws import MASS_TOLERANCE
from bayesmeta.models.network.elementwise import RULES
from bayesmeta.models.network.markers import DRAW, SCORE
from bayesmeta.models.network.nodes import Node, Tabled
from bayesmeta.models.network.opaque import (
    TabledKeys,
    admit_whole,
    in_every_state,
    in_jax,
    on_words,
)
from bayesmeta.models.network.primitives import evaluate
from bayesmeta.models.network.routine import Instruction, Routine, is_key, type_of
from bayesmeta.models.network.tabulator import (
    TABLE_CELLS,
    TOO_LARGE,
    Tabulator,
    array_of,
    is_plain,
)
from bayesmeta.models.outcomes import Outcomes

SITE_SIZE = Limit(2**17, "numbers")  # a larger one would run out of work, but only after a while

# An array of numbers, of tables or of random keys; or why it has no tables. That is raised only
# if a question needs the array.
Content = Any


class NotFinite(InputError):
    """A site that cannot be enumerated, though it can be sampled."""


class Fault(NamedTuple):
    """What is wrong with the model if it can reach a state in which `broken` is true."""

    message: str  # with a gap for the number
    broken: Tabled
    number: Tabled


@dataclass
class Network:
    sites: dict[str, np.ndarray | InputError]  # a table for each entry
    faults: list[Fault] = field(default_factory=list)
    # The sites again, with an axis for fewer digits; None if the model cannot be run that way.
    coarse: Callable[[], "Network"] | None = None

    def tables(self, site: str) -> np.ndarray:
        if isinstance(found := self.sites[site], InputError):
            raise type(found)(found.cause, cure=found.cure)  # anew, since callers add to it
        return found


class TableReader:
    """Sites that are not `wanted`, given their name and size, are left without tables."""

    def __init__(self, tabulator: Tabulator, wanted: Callable[[str, int], bool]) -> None:
        self.tabulator, self._wanted = tabulator, wanted
        self._network = Network({})
        self._drawn: list[Node | None] = []  # [entry] of the last draw; None if it has one outcome
        self._steps: Counter[str] = Counter()  # how often each site has been drawn
        self._taken: Content = np.array(True)  # whether the model is in the branch that is read

    def read(self, routine: Routine, sites: Sequence[str]) -> Network:
        hidden = InputError(
            "the model draws inside scan or cond without a site, as numpyro.prng_key and "
            "handlers.block do",
            cure="draw with numpyro.sample, in the open, instead",
        )
        with np.errstate(all="ignore"):
            for name, value in zip(sites, self._run(routine, [hidden]), strict=True):
                [self._network.sites[name]] = self._attempt(self._site, 1, name, value)
        return self._network

    def _site(self, name: str, value: np.ndarray) -> list[np.ndarray]:
        value = self.tabulator.lifted(value)
        if value.size and value.flat[0].values.dtype.kind in "fc":
            self._check(
                f"site '{name}': a value is {{}}",
                self.tabulator.apply(np.isnan, value),
                value,
                self._taken,
            )
        return [value]

    def _run(self, routine: Routine, arguments: Sequence[Content]) -> list[Content]:
        return routine.run(arguments, self._step)

    def _step(self, step: Instruction, inputs: list[Content]) -> Sequence[Content]:
        equation, name = step.equation, step.equation.primitive.name
        try:
            if admit_whole(self.tabulator, step, inputs):
                return self.compute_whole(equation, *inputs)
        except TooLarge as error:
            if self.tabulator.spare:  # a second reading is not worth the time that tables take
                return [error.with_traceback(None)] * len(equation.outvars)
        if name == "scan":
            return self._scan(step, inputs)
        if name == "cond":
            return self._cond(step, *inputs)
        if step.bodies:
            return self._run(step.bodies[0], inputs)
        if equation.primitive is SCORE:
            return self._score(equation, *inputs)
        if equation.primitive is DRAW:
            return self._attempt(self._draw, 1, equation, *inputs)
        rule = self._with_keys if step.has_keys else self.compute
        return self._attempt(rule, len(equation.outvars), equation, *inputs)

    def _attempt(
        self, rule: Callable[..., Sequence[Content]], outputs: int, *inputs: object
    ) -> Sequence[Content]:
        """The rule's results or, for each, why there are none."""
        if missing := [x for x in inputs if isinstance(x, InputError)]:
            return [next((x for x in missing if isinstance(x, NotFinite)), missing[0])] * outputs
        try:
            return rule(*inputs)
        except TooLarge as error:
            return [error.with_traceback(None)] * outputs

    def compute(self, equation: JaxprEqn, *inputs: np.ndarray) -> Sequence[np.ndarray]:
        results = [type_of(var) for var in equation.outvars]
        if not any(math.prod(result.shape) for result in results):
            return [np.zeros(result.shape, result.dtype) for result in results]
        found = evaluate(self.tabulator, equation, inputs)
        return self.compute_whole(equation, *inputs) if found is None else found

    def compute_whole(self, equation: JaxprEqn, *inputs: np.ndarray) -> Sequence[np.ndarray]:
        return in_every_state(self.tabulator, equation, inputs)

    def _with_keys(self, equation: JaxprEqn, *inputs: Content) -> Sequence[Content]:
        """The model may make numbers from a key of its own, as to lay out a random table."""
        if any(isinstance(x, TabledKeys) or not is_plain(x) for x in inputs):
            whole, arrays = on_words(equation, inputs)
            found = zip(self.compute_whole(whole, *arrays), equation.outvars, strict=True)
            return [TabledKeys(x) if is_key(var) else x for x, var in found]
        results = zip(in_jax(equation, inputs), equation.outvars, strict=True)
        return [result if is_key(var) else np.asarray(result) for result, var in results]

    def _scan(self, step: Instruction, inputs: list[Content]) -> list[Content]:
        params, [body] = step.equation.params, step.bodies
        fixed, carry, series = step.scan_operands(inputs)
        carried = len(carry)
        way, rows = -1 if params["reverse"] else 1, []
        for time in track(range(params["length"])[::way], "reading the model"):
            now = [x if isinstance(x, InputError) else x[time, ...] for x in series]
            results = self._run(body, [*fixed, *carry, *now])
            carry = results[:carried]
            rows.append(results[carried:])
        for place, var in enumerate(step.equation.outvars[carried:]):
            carry += self._attempt(self._stack, 1, var, *(row[place] for row in rows[::way]))
        return carry

    def _stack(self, var: Var, *arrays: Content) -> list[Content]:
        if any(isinstance(x, TabledKeys) for x in arrays):
            return [NotFinite("a scan stacks keys made from a site, so it cannot be enumerated")]
        if is_key(var):
            return [jnp.stack(arrays)]
        if not arrays:
            return [np.zeros(type_of(var).shape, type_of(var).dtype)]
        if all(map(is_plain, arrays)):
            return [np.stack(arrays)]
        return [np.stack([self.tabulator.lifted(array) for array in arrays])]

    def _cond(self, step: Instruction, which: Content, *inputs: Content) -> Sequence[Content]:
        """Every branch is read, with draws of its own. Only the one that is taken is used."""
        if not isinstance(which, InputError) and is_plain(which):
            return self._run(step.bodies[int(which.clip(0, len(step.bodies) - 1))], inputs)
        outer, results = self._taken, []
        for index, body in enumerate(step.bodies):
            [self._taken] = self._attempt(self._within, 1, outer, which, index)
            results.append(self._run(body, inputs))
        self._taken = outer
        cases = zip(step.equation.outvars, *results, strict=True)
        return [self._attempt(self._select, 1, which, *case)[0] for case in cases]

    def _within(self, outer: np.ndarray, which: np.ndarray, index: int) -> list[np.ndarray]:
        return [self.tabulator.apply(lambda taken, k: taken & (k == index), outer, which)]

    def _select(self, which: np.ndarray, var: Var, *cases: Content) -> list[Content]:
        if is_key(var):
            return [NotFinite("the model picks a random key by a site, so it cannot be enumerated")]
        if not cases[0].size:
            return [cases[0]]
        return [self.tabulator.apply(RULES["select_n"], which, *cases)]

    def _draw(self, equation: JaxprEqn, *ends: np.ndarray) -> list[Content]:
        params, tabulator = equation.params, self.tabulator
        site, shape, event = params["site"], params["shape"], params["event"]
        self._steps[site] += 1
        if not ends:
            return [not_finite(site)]
        if not self._wanted(site, math.prod(shape)):
            return [TooLarge(f"{TOO_LARGE} site '{site}' was left out")]
        entry_shape = shape[: len(shape) - len(event)]
        SITE_SIZE.require(math.prod(shape), f"{TOO_LARGE} site '{site}' has")
        tabulator.spend(0, 4 * math.prod(shape))
        lows, highs = (np.broadcast_to(tabulator.lifted(end), entry_shape) for end in ends)
        listed: dict[tuple[int, int], list[np.ndarray]] = {}
        self._drawn, entries = [], []
        for low, high in zip(lows.flat, highs.flat, strict=True):
            key = id(low.values), id(high.values)
            if key not in listed:
                sharp = tabulator.sharp(low).values, tabulator.sharp(high).values
                listed[key] = self._outcomes(site, event, params["dtype"], *sharp)
            columns = listed[key]
            origin, size = (site, self._steps[site], len(self._drawn)), len(columns[0])
            node = Node(size, origin=origin) if size > 1 else None
            self._drawn.append(node)
            entries += [Tabled((node,), x) if node else Tabled((), x.reshape(())) for x in columns]
        tabulator.open = {node for node in self._drawn if node}
        return [array_of(entries, shape) if entries else np.zeros(shape, params["dtype"])]

    def _outcomes(
        self, site: str, event: tuple[int, ...], dtype: np.dtype, low: np.ndarray, high: np.ndarray
    ) -> list[np.ndarray]:
        """For each number of an entry: [outcome]. They cover its support under any parents."""
        low, high = low[np.isfinite(low)], high[np.isfinite(high)]
        least = int(low.min()) if low.size else 0
        least = max(least, 0) if event else least
        outcomes = Outcomes(event, event, least, max(int(high.max()) if high.size else 0, least))
        TABLE_CELLS.require(outcomes.choices, f"{TOO_LARGE} an entry of site '{site}' takes")
        self.tabulator.spend(outcomes.choices * math.prod(event))
        return [self.tabulator.shared(column) for column in outcomes.listed().astype(dtype).T]

    def _score(self, equation: JaxprEqn, value: Content, *law: Content) -> Sequence[Content]:
        site = equation.params["site"]
        if flaw := equation.params["flaw"]:
            value = flaw.refusal(site)
        if law:
            density, *arrays = law
            checks = zip(equation.params["checks"], arrays[::2], arrays[1::2], strict=True)
            for text, *pair in checks:
                failed = self._attempt(self._check, 1, f"site '{site}': {text}", *pair, self._taken)
                if failed and not isinstance(value, InputError):  # an unchecked law is not used
                    [value] = failed
            [value] = self._attempt(self._set_laws, 1, site, value, density, self._taken)
        self.tabulator.open = set()
        return [value]

    def _set_laws(
        self, site: str, value: np.ndarray, density: np.ndarray, taken: np.ndarray
    ) -> list[Content]:
        tabulator = self.tabulator
        density = tabulator.lifted(density)
        if density.size != len(self._drawn):
            return [_entangled(site)]
        laws: dict[tuple, tuple[list[int], np.ndarray, np.ndarray, np.ndarray]] = {}
        for node, entry in zip(self._drawn, density.flat, strict=True):
            if any(axis in tabulator.open and axis is not node for axis in entry.axes):
                entry = entry.trimmed(keep=node)
                if any(axis in tabulator.open and axis is not node for axis in entry.axes):
                    return [_entangled(site)]
            axes = in_order([*entry.axes, node] if node else entry.axes)
            place = axes.index(node) if node else None
            # The array is kept with its result, so that its id is not used again.
            if (key := (id(entry.values), len(axes), place)) not in laws:
                TABLE_CELLS.require(size_of(axes), f"{TOO_LARGE} the law of site '{site}' takes")
                tabulator.spend(size_of(axes), 8)
                law, totals = _normalised(entry.spread(axes).reshape(shape_over(axes)), place)
                rule = Tabled(axes, law).trimmed(keep=node)
                laws[key] = [axes.index(a) for a in rule.axes], rule.values, totals, entry.values
            kept, law, totals, _ = laws[key]
            if node:
                node.rule = Tabled(tuple(axes[k] for k in kept), law)
            if (broken := ~(abs(totals - 1) <= MASS_TOLERANCE)).any():
                parents = tuple(axis for axis in axes if axis is not node)
                where, sums = (
                    array_of([Tabled(parents, np.asarray(x))], ()) for x in (broken, totals)
                )
                self._check(
                    f"site '{site}': its probabilities sum to {{}}, not 1", where, sums, taken
                )
        return [value]

    def _check(
        self, message: str, broken: np.ndarray, numbers: np.ndarray, taken: np.ndarray
    ) -> list[Content]:
        """Record the entries that are broken in some state. Gives nothing, unless that fails."""
        if not (broken.any() if is_plain(broken) else any(x.values.any() for x in broken.flat)):
            return []
        broken = self.tabulator.apply(np.logical_and, broken, taken)
        for entry, number in np.broadcast(*map(self.tabulator.lifted, (broken, numbers))):
            if entry.values.any():
                self._network.faults.append(Fault(message, entry, number))
        return []


def not_finite(site: str) -> NotFinite:
    return NotFinite(f"site '{site}' has infinitely many values, so the model cannot be enumerated")


def _entangled(site: str) -> InputError:
    return InputError(f"site '{site}': its log_prob does not score each entry on its own")


def _normalised(law: np.ndarray, place: int | None) -> tuple[np.ndarray, np.ndarray]:
    """A table of log probabilities whose rows sum to 1, and what they did sum to.

    A row that is far off may be for parents that never occur. Any law will do in its place.
    """
    axis = () if place is None else place
    totals = np.exp(law.astype(float)).sum(axis=axis, keepdims=True)
    is_sound = abs(totals - 1) <= MASS_TOLERANCE
    even = -math.log(1 if place is None else law.shape[place])
    return np.where(is_sound, law - np.log(totals), even), np.asarray(totals).squeeze(axis)
