"""From a term of the notation to a graph of variables.

What no run can compute becomes a variable that is known only to lie in its range, and says why. So
every term has honest ends, however wide.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from functools import cache

from bayesmeta.core.limits import Limit
from bayesmeta.formula.interpreting import (
    COMPARISONS,
    EXTREMES,
    SIGNS,
    entry_at,
    identify,
    require_count,
    slice_end,
)
from bayesmeta.formula.readings.printed import plain
from bayesmeta.formula.tree import Term, Undefined, is_arithmetic, meaning_of, walk
from bayesmeta.simulation.formulas import statistics, variables
from bayesmeta.simulation.formulas.learners import Drawable, Noise, SimulatedLearner, SimulatedMeta
from bayesmeta.simulation.formulas.objects import Contents, Sample, Task
from bayesmeta.simulation.formulas.outcomes import (
    Choice,
    Lacking,
    Object,
    Outcome,
    choose,
    through_choices,
)
from bayesmeta.simulation.formulas.statistics import Label, Linear
from bayesmeta.simulation.formulas.value_types import ValueTypes
from bayesmeta.simulation.formulas.variables import Extent, Variable, constant
from bayesmeta.simulation.setting import Setting

Bindings = Mapping[str, int | Fraction]  # of indices and parameters

TERMS = Limit(20_000, "terms")  # of all the means and sums in one term
RISKS = frozenset({"loss", "prediction", "empirical_risk", "risk", "target_risk", "meta_risk"})
FEW_VALUES = (
    "an information that is no named quantity is counted over runs, which needs variables whose "
    "types have few values, such as bits, a loss that returns a bool, or coin(loss)"
)
_OF_LAWS = {
    "KL": Extent.of(0),
    "renyi": Extent.of(0),
    "largest_log_ratio": Extent.of(0),
    "TV": Extent.of(0, 1),
    "chance": Extent.of(0, 1),
}
_REPEATS = "#"  # among the bindings: the product of the counts of the open loops


class SimulatedTerm:
    """`quantity` gives the named scalar that a term is or spells out, if there is one."""

    def __init__(
        self,
        setting: Setting,
        types: ValueTypes,
        runs: int,
        quantity: Callable[[Term | str], Variable | None],
    ) -> None:
        self._types, self._runs, self._quantity = types, runs, quantity
        self._meta = SimulatedMeta(setting, types)
        self._found: dict[Hashable, Outcome | Drawable] = {}
        self._contents = cache(self._numbers_in)
        self._within: list[Term] = []  # the operators and variables, as written, that are open
        self._terms = 0
        self._whole_term: Term | None = None

    def read(self, term: Term, parameters: Bindings) -> Variable:
        self._whole_term = term
        return self.number(term, {**parameters, _REPEATS: 1})

    def number(self, term: Term, bindings: Bindings, noise: Noise = None) -> Variable:
        try:
            return self._as_number(self._outcome(term, bindings, noise))
        except Lacking as lack:
            is_risk = _variable_name(meaning_of(term)) in RISKS
            loss = self._types.loss
            extent = Extent.of(loss.low, loss.high) if is_risk else Extent.of()
            return self._unknown(term, extent, str(lack))

    def _unknown(self, term: Term, extent: Extent, why: str) -> Variable:
        written = self._within[0] if self._within else term
        name = "it" if written is self._whole_term else plain(written)
        found = variables.unknown(extent, f"{name} cannot be simulated: {why}")
        return replace(found, random=bool(term.facts.random))

    @contextmanager
    def _inside(self, term: Term) -> Iterator[Term]:
        """Its meaning. Whatever lacks within an operator such as I is told under that name."""
        depth = len(self._within)
        while term.op == "named":
            self._within += [term] if term.value.legend else []
            term = term.value.meaning
        try:
            yield term
        finally:
            del self._within[depth:]

    def _outcome(self, term: Term, bindings: Bindings, noise: Noise = None) -> Outcome:
        found = self._value(term, bindings, noise)
        assert not isinstance(found, Drawable)
        return found

    def _value(self, term: Term, bindings: Bindings, noise: Noise = None) -> Outcome | Drawable:
        noise = noise if noise and _reads_true_risk(term) else None
        key = _name(term, bindings), noise
        if key not in self._found:
            with self._inside(term) as node:
                self._found[key] = self._named(node) or self._compute(term, node, bindings, noise)
        return self._found[key]

    def _named(self, node: Term) -> Variable | None:
        return None if node.facts.random or node.facts.free else self._quantity(node)

    def _compute(
        self, written: Term, term: Term, bindings: Bindings, noise: Noise
    ) -> Outcome | Drawable:
        op, args = term.op, term.args
        if _is_linear(term) and not (term.facts.random or is_arithmetic(term) or op == "surprisal"):
            return self._linear_node(term, bindings).estimate()
        if is_arithmetic(term):
            noises = _noise_of_parts(term, noise)
            parts = [self.number(x, bindings, own) for x, own in zip(args, noises, strict=True)]
            return variables.calculate(term, parts)
        if op in _OF_LAWS:
            return self._unknown(written, _OF_LAWS[op], "it needs the laws themselves")
        if op in _BY_OUTCOME:
            return _BY_OUTCOME[op](*(self.number(x, bindings) for x in args))
        match op:
            case "index" | "parameter":
                return constant(float(bindings[min(term.facts.free)]))
            case "variable":
                return self._variable(term, bindings, noise)
            case "where":
                options = [self._option(x, bindings, noise) for x in (args[2], args[1])]
                return choose(self.number(args[0], bindings), options)
            case "loop":
                own = None if term.value in EXTREMES else noise
                each = [self.number(args[2], at, own) for at in self._positions(term, bindings)]
                found = variables.folded(EXTREMES.get(term.value, "add"), each)
                return variables.scaled(1 / len(each), found) if term.value == "mean" else found
            case "group":
                return tuple(self._outcome(x, bindings) for x in args)
            case "entry" | "without" | "replace" | "span":
                return self._of_row(term, bindings)
            case "draw":
                return self._draw(term, bindings)
            case "sup" if not term.facts.random:
                return statistics.supremum(self.number(args[0], bindings))
            case "expect" | "sup":
                extent = self.number(args[0], bindings).extent
                why = "a run cannot condition on its own values"
                return self._unknown(written, Extent.of(extent.low, extent.high), why)
            case "surprisal":
                why = "counts over runs give its mean, and not its value in one run"
                return self._unknown(written, Extent.of(0), why)
        raise Lacking("a run cannot draw from the law of a variable")

    def _option(self, term: Term, bindings: Bindings, noise: Noise) -> Outcome:
        try:
            return self._outcome(term, bindings, noise)
        except Lacking:
            return self.number(term, bindings, noise)

    # Expectations.

    def _linear(self, term: Term, bindings: Bindings) -> Linear:
        """The expectation of a term."""
        with self._inside(term) as node:
            if (named := self._named(node)) is not None:
                return Linear.of(named)
            if _is_linear(node):
                return self._linear_node(node, bindings)
        return Linear.of(self.number(term, bindings, "the mean"))

    def _linear_node(self, term: Term, bindings: Bindings) -> Linear:
        op, args = term.op, term.args
        if op == "expect":
            return self._linear(args[0], bindings)
        if op == "not_negative":
            found = self._linear(args[0], bindings)
            return replace(found, low=max(found.low, 0.0))
        if op == "surprisal":
            return self._entropy(term, bindings)
        if op == "loop":
            each = [self._linear(args[2], at) for at in self._positions(term, bindings)]
            return Linear.total(each).times(1 / len(each) if term.value == "mean" else 1)
        if op in SIGNS:
            signed = zip(SIGNS[op], args, strict=True)
            return Linear.total([self._linear(x, bindings).times(sign) for sign, x in signed])
        for x, by in [args] if op == "divide" else [args, args[::-1]]:
            factor = None if _has_chance(by) else self.number(by, bindings).constant
            if factor is not None and 0 < abs(factor) < math.inf:
                return self._linear(x, bindings).times(1 / factor if op == "divide" else factor)
        return Linear.of(self.number(term, bindings, "the mean"))

    def _entropy(self, surprisal: Term, bindings: Bindings) -> Linear:
        try:
            label: Label = frozenset(self._labels(self._outcome(surprisal.args[0], bindings)))
            if statistics.possible_values(label) > self._runs:
                raise Lacking(f"its variables have more values than the {self._runs:,} runs")
        except Lacking as lack:
            return Linear.of(self._unknown(surprisal, Extent.of(0), str(lack)))
        return Linear((), {label: 1.0}, 0.0, math.log(statistics.possible_values(label)))

    def _labels(self, outcome: Outcome) -> Iterator[Variable]:
        for x in self._numbers(outcome):
            if not x.exact or x.extent.distinct == math.inf:
                raise Lacking(FEW_VALUES)
            if x.random:
                yield x

    # Objects as numbers.

    def _numbers(self, outcome: Outcome) -> list[Variable]:
        if isinstance(outcome, Variable):
            return [outcome]
        if isinstance(outcome, tuple):
            return [x for entry in outcome for x in self._numbers(entry)]
        return self._contents(outcome)

    def _numbers_in(self, outcome: Object | Choice) -> list[Variable]:
        if isinstance(outcome, Choice):
            options = list(map(self._numbers, outcome.options))
            if len(set(map(len, options))) > 1:
                raise Lacking("it chooses among things of different sizes")
            return [variables.chosen(outcome.index, x) for x in zip(*options, strict=True)]
        extents = self._types.of(outcome)
        if len(extents) > 1 and math.prod(extent.distinct for extent in extents) == math.inf:
            raise Lacking(FEW_VALUES)
        thing, start = outcome, 0
        if isinstance(outcome, Sample):
            thing, start = outcome.among, outcome.position * len(extents)
        assert not isinstance(thing, Sample)
        return [
            variables.measured(Contents(thing), lambda found, k=start + k: found[:, k], extent)
            for k, extent in enumerate(extents)
        ]

    def _as_number(self, outcome: Outcome) -> Variable:
        if len(numbers := self._numbers(outcome)) != 1:
            raise Lacking("it holds several numbers, where one belongs")
        return numbers[0]

    # Learners.

    def _learner(self, who: Term, bindings: Bindings) -> SimulatedLearner:
        if who.op == "training":
            return self._meta.training(self._whole(who.args[0], bindings, "the index of a task"))
        if who.op != "task":
            return self._meta
        if not isinstance(task := self._outcome(who.args[0], bindings), Task):
            raise Lacking("a new task must come from q.train or q.test")
        return self._meta.task(task, task.name)

    def _variable(self, term: Term, bindings: Bindings, noise: Noise) -> Outcome | Drawable:
        (who, *args), name = term.args, term.value.name
        if name == "sigma":
            if (sigma := self._quantity(name)) is None:
                raise Undefined("sigma needs the key loss_range, or the key sigma")
            return sigma
        found = getattr(self._learner(who, bindings), name)
        given = [self._outcome(x, bindings) for x in args]
        if name in RISKS:
            return found(*given, noise and f"{noise}, {_name(term, bindings)}")
        return found(*given) if args else found

    def _draw(self, term: Term, bindings: Bindings) -> Outcome:
        law, name = meaning_of(term.args[0]), _name(term, bindings)
        if law.op != "coin":
            found = self._value(law, bindings)
            assert isinstance(found, Drawable)
            return found.draw(name)
        # An unbiased draw of its own gives the coin the right law, if that too is a probability.
        bias = self.number(law.args[0], bindings, name)
        if not -variables.TIE <= bias.extent.low <= bias.extent.high <= 1 + variables.TIE:
            bias = self.number(law.args[0], bindings)
        return variables.coin(bias, name)

    # Rows and loops.

    def _whole(self, term: Term, bindings: Bindings, what: str) -> int:
        if (value := self.number(term, bindings).constant) is None:
            raise Lacking(f"{what} is not known before the runs")
        if not math.isfinite(value) or abs(value - round(value)) > 1e-9:
            raise Undefined(f"{what} is not a whole number")
        return round(value)

    def _positions(self, loop: Term, bindings: Bindings) -> list[Bindings]:
        count = require_count(loop, self._whole(loop.args[1], bindings, "a count"))
        [name] = loop.args[0].facts.free
        self._terms += count
        repeats = bindings[_REPEATS] * count if loop.facts.free else count
        what = "its means and sums have at least"
        TERMS.require(max(self._terms, int(repeats)), what, cure="lower n or m")
        return [{**bindings, name: position, _REPEATS: repeats} for position in range(count)]

    def _of_row(self, term: Term, bindings: Bindings) -> Outcome:
        def of(row: Outcome) -> Outcome:
            assert isinstance(row, tuple)
            if term.op == "span":
                return row[slice(*(self._end(end, row, bindings) for end in term.args[1:]))]
            new = tuple(self._outcome(x, bindings) for x in term.args[2:])

            def at(k: int) -> Outcome:
                return row[k] if term.op == "entry" else (*row[:k], *new, *row[k + 1 :])

            if term.args[1].facts.random:
                return choose(self.number(term.args[1], bindings), list(map(at, range(len(row)))))
            return at(entry_at(self._whole(term.args[1], bindings, "an index"), len(row)))

        return through_choices(of, self._outcome(term.args[0], bindings))

    def _end(self, end: Term, row: tuple[Outcome, ...], bindings: Bindings) -> int:
        place = len(row) if end.op == "literal" else self._whole(end, bindings, "an index")
        return slice_end(place, len(row))


_BY_OUTCOME: dict[str, Callable[..., Variable]] = {
    **{op: (lambda x, y, op=op: variables.compared(op, x, y)) for op in COMPARISONS},
    "and": lambda x, y: variables.folded("minimum", [x, y]),
    "or": lambda x, y: variables.folded("maximum", [x, y]),
    "not": lambda x: variables.calculate(Term("subtract"), [constant(1), x]),
    "rounded": lambda x: x,
    "kl": variables.kl_of_coins,
    "not_negative": lambda x: variables.clipped_to(x, 0.0, math.inf),
}


def _name(term: Term, bindings: Bindings) -> str:
    """What identifies a variable, as the text from which its random key is made."""
    key, values = identify(term, bindings)
    return " ".join([key.hex(), *map(str, values)])


def _variable_name(node: Term) -> str | None:
    return node.value.name if node.op == "variable" else None


def _is_linear(node: Term) -> bool:
    """Whether its expectation may follow from those of its parts."""
    if node.op == "loop":
        return node.value not in EXTREMES
    return node.op in (*SIGNS, "expect", "not_negative", "surprisal", "multiply", "divide")


def _remembered(question: Callable[[Term], bool]) -> Callable[[Term], bool]:
    """Whether it is true of any part of a term."""

    def ask(term: Term) -> bool:
        if question.__name__ not in vars(term):
            vars(term)[question.__name__] = any(map(question, walk(term)))
        return vars(term)[question.__name__]

    return ask


@_remembered
def _reads_true_risk(node: Term) -> bool:
    """A mean that a run can only draw from: every risk of the meta-learner's is one."""
    name = _variable_name(node)
    return name in RISKS and (node.args[0].op == "meta" or name in ("risk", "target_risk"))


@_remembered
def _has_chance(node: Term) -> bool:
    return bool(node.facts.random)


def _noise_of_parts(node: Term, noise: Noise) -> list[Noise]:
    """An unbiased draw may stand for a part only where the operation is linear in it."""
    if node.op in SIGNS:
        return [noise] * len(node.args)
    if node.op == "multiply" and not _reads_true_risk(node.args[0]):
        return [None, noise]
    return [noise, None] if node.op in ("multiply", "divide") else [None] * len(node.args)
