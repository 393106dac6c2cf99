"""The verdict of claims on one problem."""

from __future__ import annotations

import math
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import Any, ClassVar, Protocol, TypeVar

from bayesmeta.checking.comparison import compare
from bayesmeta.checking.evaluation import Evaluation, require_problem
from bayesmeta.checking.leaves import (
    Leaves,
    is_sampled_term,
    name_of,
    quantity_of,
    range_of,
    scalar_within,
)
from bayesmeta.checking.order import Comparison
from bayesmeta.core.display import Displayed, Listing, Stated, listing
from bayesmeta.core.errors import TooLarge, blaming
from bayesmeta.core.figure import Figure
from bayesmeta.core.parallel import spreading
from bayesmeta.core.problem import Problem, pinned_parameters, source_of
from bayesmeta.core.progress import on_request, track
from bayesmeta.core.sampling import Sampling
from bayesmeta.formula.fold import fold
from bayesmeta.formula.readings.intervals import IntervalReading, interval
from bayesmeta.formula.tree import Relation, Undefined, leaves, leaves_of, symbols, walk
from bayesmeta.kinds.kind import ANY, kind_of
from bayesmeta.theory.catalogue import Selection, select
from bayesmeta.theory.claim import (
    Claim,
    conditions,
    lines_of,
    missing_from,
    ranges_of,
    stated,
    stated_steps,
)
from bayesmeta.theory.statements import ONLY_LINE

_VERDICTS = {"below": "holds", "equal": "holds", "above": "violated", "open": "inconclusive"}
_GRAVITY = ("not-applicable", "holds", "inconclusive", "violated")


@dataclass(frozen=True, repr=False)
class Check(Displayed):
    """A claim on one problem, as `check` gives it.

    Args:
        verdict: "holds", "violated", "inconclusive" or "not-applicable".
        lhs: The left side, or None where the sides were not computed or have no value.
        rhs: The right side, likewise.
        certified: Whether it was decided in ball arithmetic.
        reason: Why the claim is undecided or does not apply, or what else there is to say.
        vacuous: Whether the bound exceeds the largest value that its left side could ever take.
        quantities: The figures that the sides were made of.
        parameters: The values of the claim's parameters at which the sides were taken: those that
            the problem pins, or else the worst that were found.
        steps: For a claim in steps, each line's own Check. The sides above are those of the first
            false line.

    Example:
        >>> import bayesmeta as bm
        >>> problem = bm.verify("ood.thm2", examples=1)["ood.thm2"].counterexample
        >>> found = bm.check(problem, "ood.thm2")["ood.thm2"]
        >>> found.verdict, found.certified, found.lhs.low > found.rhs.high
        ('violated', True, True)
    """

    verdict: str
    lhs: Figure | None = None
    rhs: Figure | None = None
    certified: bool = False
    reason: str | None = None
    vacuous: bool = False
    quantities: Mapping[str, Figure] = field(default_factory=dict)
    parameters: Mapping[str, Fraction] = field(default_factory=dict)
    steps: Mapping[str, Check] = field(default_factory=dict)
    _subject: Stated | None = field(default=None, compare=False)

    def __setstate__(self, state: Mapping[str, object]) -> None:
        """What release 0.1 pickled lacks these two."""
        vars(self).update({"parameters": {}, "steps": {}, **state})


_Table = Listing  # the name under which release 0.1 pickled the result of `check`


class HasSubject(Protocol):
    """A Check or a Verification."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def _subject(self) -> Stated | None: ...

    @property
    def steps(self) -> Mapping[str, HasSubject]: ...


Result = TypeVar("Result", bound=HasSubject)


def subject_of(result: HasSubject) -> Stated | None:
    """What a result is about, once it has been handed to the user."""
    return result._subject


def with_subject(result: Result, claim: Claim) -> Result:
    """The result, with the statements that it and its steps are shown under."""
    lines = stated_steps(claim)
    steps = {name: replace(step, _subject=lines[name]) for name, step in result.steps.items()}
    return replace(result, steps=steps, _subject=stated(claim))


def ratio(check: Check) -> float | None:
    """Left side over right, where the check is decided and the quotient means something."""
    if check.lhs is None or check.rhs is None or check.verdict == "inconclusive":
        return None
    lhs, rhs = check.lhs, check.rhs
    if check.verdict == "violated":
        return lhs.value / rhs.value if rhs.value > 0 else math.inf
    blurred = rhs.confidence is None and rhs.high - rhs.low > 1e-4 * rhs.low
    if not 0 < rhs.value < math.inf or blurred:
        return None
    return min(lhs.value / rhs.value, 1.0)


def check(
    problem: Problem,
    claims: Selection = "*",
    *,
    executor: Executor | None = None,
    progress: bool = False,
    **sampling: Any,
) -> dict[str, Check]:
    """Judge claims on a problem. Bounds on the same left side come tightest first.

    Args:
        problem: What `load` gave.
        claims: A Claim, an id, a pattern such as "lit.*", or a list of these.
        executor: Where the runs of simulated learners go, as for `quantities`.
        progress: Whether long work shows its progress and the time left, on standard error.
        **sampling: `method`, `draws`, `confidence` and `seed`, as for `quantities`. The confidence
            is that of all the sampled verdicts together.

    Example:
        >>> import bayesmeta as bm
        >>> memoriser = bm.load({
        ...     "kind": "supervised", "n": 1, "m": 1, "tasks": [[0.5, 0.5]], "train": [1],
        ...     "loss": [[0, 1], [1, 0]], "base": {"prior": [[0.5, 0.5]], "beta": "inf"},
        ... })
        >>> found = bm.check(memoriser, "lit.xu-raginsky")["lit.xu-raginsky"]
        >>> found.verdict, round(found.lhs.value, 3), round(found.rhs.value, 3)
        ('holds', 0.5, 0.589)
    """
    require_problem(problem)
    chosen = select(claims, kind=problem.kind)
    with spreading(executor), on_request(progress):
        checks = Judge(problem, chosen, Sampling(**sampling)).all(certify=True)
    order = _tightest_first(chosen, checks)
    return listing({id: with_subject(checks[id], chosen[id]) for id in order})


class Judge:
    """Some claims on one problem, sharing its quantities and one error budget."""

    def __init__(self, problem: Problem, claims: Mapping[str, Claim], sampling: Sampling) -> None:
        self.claims = claims
        self.conditions = {id: conditions(claim, problem) for id, claim in claims.items()}
        judged = [
            (claims[id], tree)
            for id, assumed in self.conditions.items()
            if not isinstance(assumed, str)
            for tree in (*lines_of(claims[id]).values(), *assumed.values())
            if not missing_from(problem, tree)
        ]
        kind, trees = kind_of(problem), [tree for _, tree in judged]
        own = [quantity_of(kind, leaf) for leaf in leaves_of(*trees)]
        own += [scalar_within(kind, part) for part in walk(*trees)] if kind.sample_terms else []
        self.names = list(dict.fromkeys([*symbols(*trees), *filter(None, own)]))
        self._symbols = symbols(*trees)
        # How many sampled figures may be read.
        self.sampled = sum(map(Evaluation(problem, sampling).is_sampled, self.names))
        self.sampled += _count_sampled_terms(problem, judged)
        each = replace(sampling, confidence=1 - sampling.alpha / max(self.sampled, 1))
        self.evaluation = Evaluation(problem, each)
        self._again = Evaluation(problem, replace(each, seed=(each.seed + 0x9E3779B9) % 2**32))

    def all(self, *, certify: bool) -> dict[str, Check]:
        """Every verdict. A problem too large for one of its central quantities is refused."""
        evaluation, kind = self.evaluation, self.evaluation.kind
        with blaming(source_of(evaluation.problem)):
            if kind.runs and self.names:
                runs = kind.runs(evaluation.simulated)
                each = [Evaluation(evaluation.problem, evaluation.sampling, run) for run in runs]
                return {id: self._worst(id, each) for id in track(self.claims, "claims")}
            evaluation.require(name for name in self._symbols if not kind.quantities[name].optional)
            return {id: self._confirmed(id, certify) for id in track(self.claims, "claims")}

    def _worst(self, id: str, runs: list[Evaluation]) -> Check:
        return max((self._judged(id, run, certify=False) for run in runs), key=_gravity)

    def _confirmed(self, id: str, certify: bool) -> Check:
        found = self._judged(id, self.evaluation, certify)
        if found.verdict != "violated" or not any(f.confidence for f in found.quantities.values()):
            return found
        if self._judged(id, self._again, certify).verdict == "violated":
            return _noting(found, "a fresh seed repeats the violation")
        return _noting(replace(found, verdict="inconclusive"), "a fresh seed does not repeat it")

    def _judged(self, id: str, evaluation: Evaluation, certify: bool) -> Check:
        claim, assumed = self.claims[id], self.conditions[id]
        if isinstance(assumed, str):
            return Check("not-applicable", reason=assumed)
        steps = {
            name: _judge_line(evaluation, claim, line, assumed, certify)
            for name, line in lines_of(claim).items()
        }
        return steps[ONLY_LINE] if ONLY_LINE in steps else _join_steps(steps)


def _count_sampled_terms(problem: Problem, judged: list[tuple[Claim, Relation]]) -> int:
    """Each counts once for every value that is tried of its claim's parameters."""
    counts: dict[tuple[bytes, str], int] = {}
    for claim, tree in judged:
        for leaf in filter(partial(is_sampled_term, kind_of(problem)), leaves_of(tree)):
            if leaf.facts.free <= pinned_parameters(problem).keys():
                counts[leaf.facts.key, ""] = 1
            else:
                from bayesmeta.checking.parameter_grid import most_values

                counts[leaf.facts.key, claim.id] = most_values(len(leaf.facts.free))
    return sum(counts.values())


def _noting(check: Check, note: str) -> Check:
    return replace(check, reason="; ".join(filter(None, [note, check.reason])))


def _gravity(check: Check) -> tuple[int, float]:
    closeness = ratio(check)
    return _GRAVITY.index(check.verdict), -math.inf if closeness is None else closeness


def _join_steps(steps: Mapping[str, Check]) -> Check:
    """The first false line stands for all; failing that an undecided one, or else the tightest."""
    for verdict in ("violated", "inconclusive", "not-applicable"):
        for name, check in steps.items():
            if check.verdict == verdict:
                reason = "; ".join(filter(None, [f"the line '{name}' is {verdict}", check.reason]))
                return replace(check, reason=reason, steps=steps)
    certified = all(check.certified for check in steps.values())
    tightest = max(steps.values(), key=_gravity)
    searched = {name: check.reason for name, check in steps.items() if check.parameters}
    reason = tightest.reason
    if any(own != reason for own in searched.values()):  # each line covers values of its own
        reason = "; ".join(f"'{name}': {own}" for name, own in searched.items() if own) or reason
    return replace(tightest, certified=certified, reason=reason, steps=steps)


def _judge_line(
    evaluation: Evaluation,
    claim: Claim,
    line: Relation,
    assumed: Mapping[str, Relation],
    certify: bool,
) -> Check:
    """At the parameters that the problem pins, and at the worst values of the others."""
    if reason := missing_from(evaluation.problem, line):
        return Check("not-applicable", reason=reason)
    used = line.facts.free.union(*(tree.facts.free for tree in assumed.values()))
    ranges = {name: ends for name, ends in ranges_of(claim).items() if name in used}
    pinned = {n: x for n, x in pinned_parameters(evaluation.problem).items() if n in ranges}

    def judge(values: Mapping[str, Fraction], certify: bool = False) -> Check:
        parameters = {name: (pinned | dict(values))[name] for name in ranges}
        found = _judge_at(Leaves(evaluation, parameters), line, assumed, certify)
        return replace(found, parameters=parameters) if parameters else found

    if len(pinned) == len(ranges):
        return judge({}, certify)
    from bayesmeta.checking.parameter_grid import ParameterGrid
    from bayesmeta.checking.parameters import ParameterSearch

    free = {name: ends for name, ends in ranges.items() if name not in pinned}
    if evaluation.kind.sample_terms:
        search = ParameterGrid(free)
    else:
        search = ParameterSearch(evaluation.terms, line, list(assumed.values()), free, pinned)
    worst = max(map(judge, search.worst()), key=_gravity)
    if worst.verdict == "violated":
        simpler = map(judge, search.simpler(worst.parameters))
        return next((check for check in simpler if check.verdict == "violated"), worst)
    worst = judge(worst.parameters, certify) if certify else worst
    if worst.verdict != "holds":
        return worst
    return _noting(worst, search.coverage())


def _judge_at(
    values: Leaves, line: Relation, assumed: Mapping[str, Relation], certify: bool
) -> Check:
    try:
        met = {name: _true(values, tree) for name, tree in assumed.items()}
        if unmet := [name for name, true in met.items() if true is False]:
            return Check("not-applicable", reason=f"it assumes {unmet[0]}")
        if unsure := [name for name, true in met.items() if true is None]:
            return Check("inconclusive", reason=f"it assumes {unsure[0]}, which is undecided")
        found = compare(values, *line.sides(), certify=certify)
    except Undefined as error:
        return Check("not-applicable", reason=str(error))
    except TooLarge as error:
        return Check("inconclusive", reason=f"a quantity is skipped: {error}")
    figures = {name_of(x): values.figure(x) for x in leaves_of(line) if x.op != "parameter"}
    caveats = [x for x in _caveats(values.evaluation, line) if x not in (found.reason or "")]
    return Check(
        _VERDICTS[found.order],
        found.lhs,
        found.rhs,
        found.certified,
        "; ".join(filter(None, [found.reason, *caveats])) or None,
        _vacuous(values.evaluation, line, found),
        {name: figure for name, figure in figures.items() if figure is not None},
    )


def _caveats(evaluation: Evaluation, line: Relation) -> list[str]:
    """Those of the quantities that it reads, by their own names or as a learner's variables."""
    own = (node.value.name for node in walk(line) if node.op == "variable")
    read = evaluation.kind.quantities.keys() & {*symbols(line), *own}
    found = {name: evaluation.kind.quantities[name].caveat(evaluation.problem) for name in read}
    return [f"{name}: {caveat}" for name, caveat in sorted(found.items()) if caveat]


def _true(values: Leaves, relation: Relation) -> bool | None:
    """Whether an assumption about quantities is met; None if that is open."""
    found = compare(values, *relation.sides(), certify=False)
    if relation.op == "<" and found.order == "below" and not found.apart:
        found = compare(values, *relation.sides(), certify=True)
    if found.order == "open":
        return None
    if relation.op == "<":
        return found.order == "below" and found.apart
    return (found.order == "above") == (relation.op == "!=")


def _vacuous(evaluation: Evaluation, relation: Relation, found: Comparison) -> bool:
    if found.order != "below" or relation.op != "<=" or found.rhs is None:
        return False
    ranges = {x.facts.key: range_of(evaluation, x) for x in leaves(relation.left)}
    if ANY in ranges.values():
        return False
    reading = IntervalReading(strict=False)
    [left] = fold([relation.left], reading, lambda leaf: interval(*ranges[leaf.facts.key]))
    return bool(0 < left.high < found.rhs.low)


def left_side_of(claim: Claim) -> tuple[bytes, ...]:
    """Equal for claims whose left sides are made of the same quantities and terms."""
    lefts = (line.left for line in lines_of(claim).values())
    return tuple(leaf.facts.key for leaf in leaves(*lefts))


def _tightest_first(claims: Mapping[str, Claim], checks: Mapping[str, Check]) -> list[str]:
    """Ids, grouped by the quantities on their left side. A bound that holds comes before one
    that does not, and claims that do not apply come last."""
    groups: dict[tuple[bytes, ...], int] = {}

    def place(id: str) -> tuple[float, ...]:
        if (rhs := checks[id].rhs) is None:
            return (math.inf,)
        group = groups.setdefault(left_side_of(claims[id]), len(groups))
        return group, _GRAVITY.index(checks[id].verdict), rhs.value

    return sorted(claims, key=place)
