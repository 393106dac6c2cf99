"""One result in a few sentences, for the commands, the prompt and a notebook alike."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bayesmeta.checking.conclusions import Verification, constant_of
from bayesmeta.checking.verdicts import Check, subject_of
from bayesmeta.core.display import Stated
from bayesmeta.core.figure import Figure
from bayesmeta.core.problem import Problem, source_of, text_of
from bayesmeta.kinds.kind import kind_of
from bayesmeta.report import wording
from bayesmeta.theory.catalogue import paper_of
from bayesmeta.theory.claim import Claim, notes_of, stated, stated_steps

MOST_LINES, MOST_COLUMNS = 60, 200  # of a problem's file, where it is only looked at


class StepSummary(NamedTuple):
    stated: Stated
    verdict: str = ""
    sides: str = ""


@dataclass(frozen=True)
class Summary:
    """All of it is plain text, and may be a user's, but for the LaTeX of what is `stated`."""

    stated: Stated
    verdict: str = ""
    sentences: Sequence[str] = ()
    steps: Sequence[StepSummary] = ()
    values: Mapping[str, Figure] = field(default_factory=dict)
    problem: Problem | None = None
    afterword: Sequence[str] = ()


def of_claim(claim: Claim) -> Summary:
    sentences = [*notes_of(claim)[:1], f"It is about problems of kind {' or '.join(claim.kinds)}."]
    if claim.assumes:
        sentences.append(f"It assumes {' and '.join(claim.assumes)}.")
    if claim.source:
        sentences.append(f"Source: {claim.source}.")
    steps = list(map(StepSummary, stated_steps(claim).values()))
    return Summary(stated(claim), "", sentences, steps)


def of_check(check: Check) -> Summary:
    sides, remarks = wording.sides(check), wording.remarks(check)
    text = f"{sides} ({remarks})" if sides and remarks else sides or remarks
    sentences = [text] if text else []  # no capital, since it may begin with a name
    subject = subject_of(check) or Stated("check", "", "")
    if check.verdict == "violated":
        sentences += _caveat(subject.name)
    return Summary(subject, check.verdict, sentences, _steps(check), check.quantities)


def of_verification(result: Verification) -> Summary:
    subject = subject_of(result) or Stated("claim", "", "")
    return Summary(
        subject,
        wording.standing(result),
        [*_caveat(subject.name if result.counterexample else ""), *_findings(result)],
        _verified_steps(result),
        problem=result.counterexample or result.tightest,
        afterword=list(_best_constant(result)),
    )


def _caveat(id: str) -> list[str]:
    paper = paper_of(id)
    return [wording.sentence(paper.if_refuted.rstrip("."))] if paper and paper.if_refuted else []


def _steps(check: Check) -> list[StepSummary]:
    return [
        StepSummary(subject_of(step) or Stated(name, "", ""), step.verdict, wording.sides_at(step))
        for name, step in check.steps.items()
    ]


def _verified_steps(result: Verification) -> list[StepSummary]:
    """Each line's verdict is over all the problems tried, and its sides are those on one."""
    shown = []
    for name, step in result.steps.items():
        there = result.check and result.check.steps.get(name)
        sides = there and (wording.sides_at(there) or there.verdict)
        subject = subject_of(step) or Stated(name, "", "")
        remark = f"on the problem below, {sides}" if sides else ""
        shown.append(StepSummary(subject, wording.standing(step), remark))
    return shown


def _findings(result: Verification) -> Iterator[str]:
    if result.expected not in (result.verdict, "survived"):
        yield f"It was expected to be {result.expected}."
    if result.proof:
        yield f"It is proved {result.proof.scope}."
    elif result.verdict == "survived":
        yield "No problem that was tried violates it. That is no proof."
    if result.reach and (result.proof or result.verdict == "survived"):
        yield result.reach
    if result.reason:
        yield wording.sentence(result.reason)
    if check := result.check:
        where = ", ".join(filter(None, [wording.sides(check), wording.parameters(check)]))
        if result.counterexample:
            yield f"{where} ({wording.basis(check)}), on this problem:"
        else:
            ratio = wording.number(result.max_ratio)
            yield f"The largest ratio of left to right is {ratio} ({where}), on this problem:"


def _best_constant(result: Verification) -> Iterator[str]:
    if (name := constant_of(result)) and result.counterexample and not result.reason:
        value = wording.number(float(result.counterexample.parameters[name]), 7)
        yield f"It is refuted at {name} = {value}, so no smaller constant is right."
        if result.conjecture:
            yield f"Conjecture: the best constant is {result.conjecture}."


def title_of(problem: Problem) -> str:
    source = f", from {source_of(problem)}" if source_of(problem) else ""
    return f"A problem of kind {problem.kind}{source}."


def description_of(problem: Problem) -> str:
    describe = kind_of(problem).describe
    return " ".join(describe(problem)) if describe else ""


def excerpt(problem: Problem) -> str:
    """Its file, cut short if that would fill the screen."""
    lines = text_of(problem).splitlines()
    kept = [x if len(x) <= MOST_COLUMNS else f"{x[:MOST_COLUMNS]} …" for x in lines[:MOST_LINES]]
    note = [] if kept == lines else ["# … This is cut short. problem.save(path) writes all of it."]
    return "\n".join([*kept, *note])


def as_lines(summary: Summary, *, whole: bool = False) -> str:
    """With `whole`, the problem is never cut short."""
    lines = [] if summary.steps else [summary.stated.plain]
    for step in summary.steps:
        lines.append(f"{step.stated.name}: {step.stated.plain}")
        if step.verdict:
            lines.append(f"  {'; '.join(filter(None, [step.verdict, step.sides]))}")
    lines += summary.sentences
    lines += [f"{name} = {wording.amount(figure)}" for name, figure in summary.values.items()]
    heading = ": ".join(filter(None, [summary.stated.name, summary.verdict]))
    parts = ["\n".join([heading, *(textwrap.indent(line, "  ") for line in lines if line)])]
    if summary.problem:
        parts.append(text_of(summary.problem).rstrip() if whole else excerpt(summary.problem))
    return "\n\n".join(filter(None, [*parts, "\n".join(summary.afterword)]))
