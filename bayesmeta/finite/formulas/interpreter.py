"""The value of each term in one frame: a field, a row or a law."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from fractions import Fraction
from functools import cached_property
from functools import reduce as fold
from typing import NamedTuple, Protocol

import numpy as np

from bayesmeta.core.limits import Limit
from bayesmeta.fields import numbers
from bayesmeta.fields.distinct import DistinctValues
from bayesmeta.fields.field import Field, constant, integers, settle
from bayesmeta.finite.formulas import laws, rows, symmetry
from bayesmeta.finite.formulas.frame import Frame
from bayesmeta.finite.formulas.labels import Label, Labeller
from bayesmeta.finite.formulas.laws import Law
from bayesmeta.finite.formulas.learners import FiniteLearner, MetaLevel, TaskLearner
from bayesmeta.finite.formulas.network import DeclaredVariables, NetworkTables
from bayesmeta.finite.formulas.rows import Entry, Row, Run, as_field, as_row, row_of
from bayesmeta.finite.formulas.setting_fields import SettingFields
from bayesmeta.formula.interpreting import COMPARISONS, EXTREMES, identify, require_count, slice_end
from bayesmeta.formula.sorts import SAMPLES, TASKS, sort_of
from bayesmeta.formula.tree import Term, Undefined, is_arithmetic, meaning_of

TERMS = Limit(5000, "terms")
# A number that one of these gives, and that is not random, is free to have a plan of its own.
SELF_CONTAINED = frozenset({"expect", "sup", "chance", "KL", "TV", "renyi", "largest_log_ratio"})


class Typical(NamedTuple):
    """For an index: the typical position of a row's run."""

    run: int


Bindings = Mapping[str, int | Typical | Fraction | Field]  # of indices and parameters


class Context(Protocol):
    """What all frames of a problem share."""

    values: DistinctValues

    @property
    def tables(self) -> SettingFields: ...
    @property
    def network(self) -> NetworkTables: ...
    def quantity(self, name: str) -> Field: ...
    def compile(self, term: Term, bindings: Bindings) -> Field: ...
    def spend(self, cells: int) -> None: ...


class Interpreter:
    def __init__(self, frame: Frame, context: Context) -> None:
        self._frame, self.space, self._context = frame, frame.space, context
        self._labeller = Labeller(frame, context.values)
        self._found: dict[Hashable, Entry | Law] = {}

    def evaluate(self, term: Term, bindings: Bindings) -> Entry | Law:
        """In this frame, even if the term could have one of its own."""
        term = meaning_of(term)
        key = identify(term, bindings)
        if key not in self._found:
            self._found[key] = found = self._compute(term, bindings)
            self._context.spend(found.cells if isinstance(found, Field) else 0)
        return self._found[key]

    def _value(self, term: Term, bindings: Bindings) -> Entry | Law:
        term = meaning_of(term)
        if term.op in SELF_CONTAINED and not term.facts.random:
            return self._context.compile(term, bindings)
        return self.evaluate(term, bindings)

    def _entry(self, term: Term, bindings: Bindings) -> Entry:
        found = self._value(term, bindings)
        assert not isinstance(found, Law)
        return found

    def _field(self, term: Term, bindings: Bindings) -> Field:
        return as_field(self._entry(term, bindings))

    def _law(self, term: Term, bindings: Bindings) -> Law:
        found = self._value(term, bindings)
        assert isinstance(found, Law)
        return found

    def _label(self, term: Term, bindings: Bindings) -> Label:
        return self._labeller.label(self._entry(term, bindings))

    def _whole(self, term: Term, bindings: Bindings, what: str) -> int:
        return int(self._frame.whole(self._field(term, bindings), what).known_among(()))

    def _compute(self, term: Term, bindings: Bindings) -> Entry | Law:
        op, args = term.op, term.args
        if is_arithmetic(term):
            return numbers.calculate_with_care(term, [self._field(x, bindings) for x in args])
        if op == "<" and args[0].op == "kl_inverse":  # this needs no bisection
            a, c, b = (self._field(x, bindings) for x in (*args[0].args, args[1]))
            return numbers.above_kl_inverse(a, c, b)
        if op in _BY_OUTCOME:
            return _BY_OUTCOME[op](*(self._field(x, bindings) for x in args))
        match op:
            case "symbol":
                return self._context.quantity(term.value)
            case "index" | "parameter":
                [bound] = (bindings[name] for name in term.facts.free)
                assert not isinstance(bound, Typical)
                return bound if isinstance(bound, Field) else constant(bound)
            case "variable":
                return self._variable(term, bindings)
            case "declared":
                return self._declared.variable(term.value.name)
            case "function":
                arguments = [self._field(x, bindings) for x in args]
                return self._declared.function(term.value.name, arguments)
            case "loop":
                return self._loop(term, bindings)
            case "group":
                return row_of(self._entry(x, bindings) for x in args)
            case "entry" | "without" | "replace" | "span":
                return self._of_row(term, bindings)
            case "expect" | "sup":
                x, at = self._field(args[0], bindings), self._label(args[1], bindings)
                return getattr(self.space, op)(x, at.codes)
            case "surprisal":
                label = self._label(args[0], bindings)
                log_chance = self.space.log_chance(label.codes)
                return numbers.subtract(label.log_orders or numbers.ZERO, log_chance)
        return self._of_laws(term, bindings)

    def _of_laws(self, term: Term, bindings: Bindings) -> Entry | Law:
        first, *others = term.args
        if term.op == "law":
            labels = self._label(first, bindings), self._label(others[0], bindings)
            return laws.law_of(self._frame, self._entry(first, bindings), *labels)
        if term.op == "coin":
            return laws.coin(self._frame, self._field(first, bindings))
        law = self._law(first, bindings)
        if term.op == "draw":
            return laws.draw(self._frame, law)
        if term.op == "chance":
            return laws.chance(law, self._label(others[0], bindings))
        pair = laws.match(law, self._law(others[0], bindings))
        if term.op == "renyi":
            return pair.renyi(self._field(others[1], bindings))
        return {"KL": pair.kl, "TV": pair.total_variation}.get(term.op, pair.largest_log_ratio)()

    @cached_property
    def _declared(self) -> DeclaredVariables:
        return DeclaredVariables(self._frame, self._context.network)

    # Learners.

    @cached_property
    def _main(self) -> TaskLearner:
        tables, first = self._context.tables, numbers.ZERO
        return TaskLearner(self._frame, tables, "main", first, lambda: first, target=numbers.ONE)

    @cached_property
    def _meta(self) -> MetaLevel:
        return MetaLevel(self._frame, self._context.tables)

    def _learner(self, who: Term, bindings: Bindings) -> FiniteLearner:
        if who.op == "training":
            return self._meta.training(self._whole(who.args[0], bindings, "the index of a task"))
        if who.op == "task":
            name = identify(who, bindings)
            return self._meta.task(name, lambda: self._field(who.args[0], bindings))
        return self._meta if who.op == "meta" else self._main

    def _variable(self, term: Term, bindings: Bindings) -> Entry | Law:
        (who, *args), name = term.args, term.value.name
        learner = self._learner(who, bindings)
        if name == "m":
            return constant(learner.m)
        if name in ("train", "test"):
            return self._meta.environment(name)
        if who.op == "meta" and name in ("data", "target"):
            environment = "train" if name == "data" else "test"
            dataset = self._meta.task_from(environment, environment).S
            labels = self._labeller.label(dataset), self._labeller.label(row_of([]))
            return laws.law_of(self._frame, dataset, *labels)
        found = getattr(learner, name)
        found = found(*(self._entry(x, bindings) for x in args)) if args else found
        if isinstance(found, Row) and sort_of(term) is None:
            raise Undefined("the meta-learner's loss is taken on a dataset with no samples")
        return found

    # Rows.

    def _of_row(self, term: Term, bindings: Bindings) -> Entry:
        row, place = as_row(self._entry(term.args[0], bindings)), term.args[1]
        if term.op == "span":
            start, stop = (self._end(end, row, bindings) for end in term.args[1:])
            return Row(row.cut(start, max(start, stop))[1])
        if place.op == "index" and isinstance(at := bindings[min(place.facts.free)], Typical):
            return row.runs[at.run].entry
        index = self._frame.whole(self._field(place, bindings), "an index")
        new = [self._entry(x, bindings) for x in term.args[2:]]
        if index.axes:
            index = self._frame.index(index, row.length, "an index")
            return _at_random_index(term.op, row.entries(), index, new)
        before, entry, after = row.around(int(index.known_among(())))
        return entry if term.op == "entry" else Row((*before, *map(Run, new), *after))

    def _end(self, end: Term, row: Row, bindings: Bindings) -> int:
        position = row.length if end.op == "literal" else self._whole(end, bindings, "an index")
        return slice_end(position, row.length)

    # Means and their kin.

    def _loop(self, loop: Term, bindings: Bindings) -> Field:
        (index, _, body), kind = loop.args, loop.value
        count = require_count(loop, self._whole(loop.args[1], bindings, "a count"))
        [name] = index.facts.free

        def at(position: int | Typical) -> Field:
            return self._field(body, {**bindings, name: position})

        if count and self._all_alike(loop, count):
            return numbers.multiply(constant(count), at(0)) if kind == "total" else at(0)
        if kind in ("mean", "total") and (bags := self._shared_runs(loop, count, bindings)):
            found = rows.add_runs([Run(at(Typical(k)), bag) for k, bag in enumerate(bags)])
        else:
            TERMS.require(count, f"the problem is too large to compute exactly: its {kind} has")
            op = EXTREMES.get(kind, "add")
            terms = [at(position) for position in range(count)] or [numbers.ZERO]
            found = fold(lambda x, y: numbers.calculate(op, x, y), terms)
        return numbers.divide(found, constant(count)) if kind == "mean" else found

    def _all_alike(self, loop: Term, count: int) -> bool:
        if (positions := symmetry.exchangeable_over(loop)) is None:
            return False
        setting = self._context.tables.setting
        if setting.meta is not None and setting.meta.minds_order:
            return False
        if positions == SAMPLES:
            return count <= setting.m and not setting.base.minds_order
        return positions == TASKS and count <= setting.n

    def _shared_runs(self, loop: Term, count: int, bindings: Bindings) -> list[rows.Bag | None]:
        """The bag of each run, if the body reads rows by position and they all run alike."""
        read = [as_row(self._entry(row, bindings)) for row in symmetry.rows_by_position(loop)]
        runs = {tuple(run.bag for run in row.runs) for row in read}
        return list(runs.pop()) if len(runs) == 1 and read[0].length == count else []


def _at_random_index(op: str, entries: list[Entry], index: Field, new: list[Entry]) -> Entry:
    if op == "entry":
        return rows.choose(index, entries)
    test, others = (
        (np.less_equal, entries[1:]) if op == "without" else (np.equal, new * len(entries))
    )
    return row_of(
        rows.choose(integers(lambda j, k=k: test(j, k), index), [entries[k], other])
        for k, other in enumerate(others)
    )


_BY_OUTCOME = {
    "rounded": lambda x: settle(x, "whole"),
    **{op: (lambda x, y, op=op: numbers.compare(op, x, y)) for op in COMPARISONS},
    "and": lambda x, y: numbers.calculate("minimum", x, y),
    "or": lambda x, y: numbers.calculate("maximum", x, y),
    "not": numbers.negate,
    "where": numbers.where,
    "kl": numbers.kl_of_coins,
    "not_negative": numbers.not_negative,
}
