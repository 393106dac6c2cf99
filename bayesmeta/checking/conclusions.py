"""From the trials of a claim to its verdict: searching further, shrinking, and saying why."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from bayesmeta.checking import generation, proving
from bayesmeta.checking.generation import Pins, has_pins
from bayesmeta.checking.proof import Proof
from bayesmeta.checking.search import reach
from bayesmeta.checking.search.shrinking import shrink, size
from bayesmeta.checking.trials import Trial, try_claim
from bayesmeta.checking.verdicts import Check, ratio, with_subject
from bayesmeta.core.display import Displayed, Stated
from bayesmeta.core.problem import Problem
from bayesmeta.formula.tree import leaves
from bayesmeta.kinds import kind_named
from bayesmeta.kinds.kind import kind_of
from bayesmeta.proofs.variables import Unprovable
from bayesmeta.theory.assumptions import problem_of
from bayesmeta.theory.claim import Claim, lines_of, with_line
from bayesmeta.theory.statements import ONLY_LINE

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

SHRUNK = 3  # of the smallest violations


@dataclass(frozen=True, repr=False)
class Verification(Displayed):
    """The result of trying to refute a claim on many problems, as `verify` gives it.

    Args:
        verdict: "refuted", "survived" (which alone is no proof), or "inconclusive" if too few
            problems were decided.
        expected: The verdict that the claim expects.
        problems: How many problems were decided.
        max_ratio: The largest left side over right, or None if no problem has a ratio.
        counterexample: The smallest problem found that violates the claim, or None.
        tightest: The problem that reaches `max_ratio`.
        check: The claim on the counterexample, or else on `tightest`.
        reason: Why the verdict is inconclusive, or a warning that a claim survived for no reason.
        reach: For a claim that stands, how far the trials went, and whether the ratio was still
            rising there.
        steps: For a claim in steps, each line's own Verification. The counterexample above is that
            of the first false line.
        conjecture: From `sharpest`, a simple closed form that fits the constant, such as "√2".
        proof: For a claim that stands, what `prove` gives. Outputs then show "proved".
        unproved: Why a claim that stands has no proof.

    Example:
        >>> import bayesmeta as bm
        >>> draft = bm.claim("my.draft", kind="supervised")(lambda q: q.mi_task <= 0.5)
        >>> result = bm.verify(draft, examples=10)["my.draft"]
        >>> result.verdict, result.check.certified
        ('refuted', True)
        >>> bm.check(result.counterexample, draft)["my.draft"].verdict
        'violated'
    """

    verdict: str
    expected: str
    problems: int
    max_ratio: float | None
    counterexample: Problem | None
    tightest: Problem | None
    check: Check | None
    reason: str | None
    _trials: Sequence[Trial] = field(compare=False)
    reach: str | None = None
    steps: Mapping[str, Verification] = field(default_factory=dict)
    conjecture: str | None = None
    proof: Proof | None = None
    unproved: str | None = None
    _subject: Stated | None = field(default=None, compare=False)
    _constant: str | None = field(default=None, compare=False)  # the one that `sharpest` sought

    def __setstate__(self, state: Mapping[str, object]) -> None:
        """What release 0.1 pickled has no steps."""
        vars(self).update({"steps": {}, **state})


def trials_of(verification: Verification) -> Sequence[Trial]:
    return verification._trials


def constant_of(verification: Verification) -> str | None:
    return verification._constant


@dataclass(frozen=True)
class Latitude:
    """What may be done with a claim once the pool has been tried."""

    pins: Pins | None  # any problem with these keys will do; None if only the user's own will
    strategy: SearchStrategy[Problem] | None  # the user's
    examples: int
    effort: float | None  # of the search, if there is to be one
    seed: int
    least_decided: int  # for a claim to survive
    attempts: Mapping[str, proving.Attempt] = field(default_factory=dict)  # made already, by line


def conclude(claim: Claim, trials: list[Trial], latitude: Latitude) -> Verification:
    """Search further if that is asked, shrink any violation, and give the verdict."""
    if latitude.pins:
        claim = assume_pins(claim, latitude.pins)
    if ONLY_LINE in lines_of(claim):
        result = _conclude_line(claim, ONLY_LINE, trials, latitude)
    else:
        result = _conclude_steps(claim, trials, latitude)
    check = result.check and with_subject(result.check, claim)
    return with_subject(replace(result, check=check), claim)


def _conclude_steps(claim: Claim, trials: list[Trial], latitude: Latitude) -> Verification:
    """Each line is concluded by itself, and every line is then judged on what any of them found."""
    lines = lines_of(claim)

    def of_line(name: str) -> list[Trial]:
        return [Trial(t.problem, t.check.steps.get(name, t.check)) for t in trials]

    shared = replace(latitude, effort=latitude.effort and latitude.effort / len(lines))
    steps = {name: _conclude_line(claim, name, of_line(name), shared) for name in lines}
    found = [step.counterexample for step in steps.values() if step.counterexample]
    on_found = [try_claim(claim, problem) for problem in found]
    trials = [*trials, *on_found]
    for name in lines:
        if steps[name].verdict != "refuted" and any(t.violated for t in of_line(name)):
            steps[name] = _conclude_line(claim, name, of_line(name), replace(latitude, effort=None))

    def gravity(name: str) -> tuple[int, float]:
        step = steps[name]
        closeness = (step.max_ratio or 0.0) if step.verdict == "survived" else 0.0
        return ("survived", "inconclusive", "refuted").index(step.verdict), closeness

    name = max(steps, key=gravity)  # the first, among equals
    worst, problem = steps[name], steps[name].counterexample or steps[name].tightest
    reasons = {
        "refuted": f"the first false line is '{name}'",
        "inconclusive": f"the line '{name}' is inconclusive: {worst.reason}",
    }
    check = None if problem is None else try_claim(claim, problem).check
    whole = replace(worst, check=check, reason=reasons.get(worst.verdict), steps=steps)
    attempts = ((name, step.proof or Unprovable(step.unproved)) for name, step in steps.items())
    return _with_proof(whole, proving.join(attempts))


def _with_proof(result: Verification, found: proving.Attempt) -> Verification:
    """A proof at some sizes says nothing of a claim that is refuted at another."""
    if result.verdict == "refuted":
        return replace(result, proof=None, unproved=None)
    if isinstance(found, Unprovable):
        return replace(result, proof=None, unproved=str(found))
    return replace(result, proof=found, unproved=None)


def _conclude_line(
    whole: Claim, name: str, trials: list[Trial], latitude: Latitude
) -> Verification:
    line = lines_of(whole)[name]
    claim = with_line(whole, line)
    describe = reach.without_search
    searchable = any(kind_named(kind).search_space for kind in claim.kinds)
    stands = not any(trial.violated for trial in trials)
    found = latitude.attempts.get(name) or (
        proving.attempt_line(claim, line) if stands else Unprovable()
    )
    settled = isinstance(found, Proof) and found.sizes == [{}] and found.kinds == claim.kinds
    if latitude.effort and searchable and stands and not settled:
        from bayesmeta.checking.search.proposals import Search

        search = Search(claim, latitude.seed, latitude.pins, latitude.effort)
        trials, describe = trials + search.run(trials), search.reach
    smallest = _shrink_violations(claim, [trial for trial in trials if trial.violated], latitude)
    if smallest and smallest.check.parameters:
        pins = {f"parameters.{key}": x for key, x in smallest.check.parameters.items()}
        smallest = Trial(smallest.problem.replace(pins), smallest.check)
    if smallest and smallest not in trials:
        trials = [*trials, smallest]
    decided = [trial for trial in trials if trial.decided]
    ratios = [(value, trial) for trial in decided if (value := ratio(trial.check)) is not None]
    max_ratio, tightest = max(ratios, key=lambda pair: pair[0], default=(None, None))
    if smallest:
        verdict, reason = "refuted", None
    elif len(decided) < latitude.least_decided:
        verdict, reason = "inconclusive", _explain_undecided(trials)
        if settled:
            verdict, reason = "survived", f"warning: it is proved, but {reason}"
    else:
        verdict, reason = "survived", _sign_warning(claim, decided)
    shown = smallest or tightest
    result = Verification(
        verdict=verdict,
        expected=claim.expected,
        problems=len(decided),
        max_ratio=max_ratio,
        counterexample=smallest.problem if smallest else None,
        tightest=tightest.problem if tightest else None,
        check=shown.check if shown else None,
        reason=reason,
        _trials=trials,
        reach=None if smallest else describe([trial.problem for trial in decided]),
    )
    return _with_proof(result, found)


def assume_pins(claim: Claim, pins: Pins) -> Claim:
    """The search and the shrinker stay inside a claim's assumptions, so the pins become one."""
    pinned = {"the pinned keys": lambda view: has_pins(problem_of(view), pins)}
    return replace(claim, assumes={**claim.assumes, **pinned})


def _shrink_violations(
    claim: Claim, violations: Sequence[Trial], latitude: Latitude
) -> Trial | None:
    """The smallest violation that can be reached from these, among the problems asked for."""
    if not violations:
        return None
    starts = sorted(violations, key=size)[:SHRUNK]
    if not starts[0].check.certified:
        return starts[0]
    if latitude.pins is not None and kind_of(starts[0].problem).search_space:
        return min((shrink(claim, start) for start in starts), key=size)
    if latitude.strategy is not None:

        def violates(problem: Problem) -> bool:
            return try_claim(claim, problem).violated

        simplest = generation.simplest(
            latitude.strategy, violates, latitude.examples, latitude.seed
        )
        if simplest is not None:
            starts.append(try_claim(claim, simplest))
    return min(starts, key=size)


def _sign_warning(claim: Claim, decided: Sequence[Trial]) -> str | None:
    """A bound on something that is never positive says nothing, and is usually a slip of sign."""
    [line] = lines_of(claim).values()
    if line.op != "<=" or not leaves(line.left):
        return None
    sides = [(t.check.lhs, t.check.rhs) for t in decided if t.check.lhs and t.check.rhs]
    never_positive = all(lhs.low <= 0 <= rhs.high for lhs, rhs in sides)
    if not (never_positive and any(rhs.low > 0 for _, rhs in sides)):
        return None
    if not any(lhs.high < 0 for lhs, _ in sides):
        return "warning: the left side was 0 on every problem, so any bound would survive"
    warning = "warning: the left side was never positive, so any bound would survive"
    if any("gap" in kind_named(kind).quantities for kind in claim.kinds):
        warning += (
            "; `gap` is the training risk less the true risk, and the literature's gen is its "
            "negative"
        )
    return warning


def _explain_undecided(trials: Sequence[Trial]) -> str:
    reasons = Counter(trial.check.reason for trial in trials if not trial.decided)
    decided = f"only {len(trials) - reasons.total()} of {len(trials)} problems were decided"
    if not reasons:
        return decided
    [(commonest, count)] = reasons.most_common(1)
    return f"{decided}; on {count} of them, {commonest}"
