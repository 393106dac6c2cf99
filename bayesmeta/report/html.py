"""The report of `verify`: one page, a short summary, the counterexamples, and the JSON.

A user's own claims also get the report of `referee.py`.
"""

import os
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bayesmeta.checking.conclusions import Verification, trials_of
from bayesmeta.checking.verification import verify
from bayesmeta.core.display import Stated
from bayesmeta.core.errors import InputError
from bayesmeta.core.files import require_folder, require_replaceable
from bayesmeta.core.progress import track
from bayesmeta.formula.tree import Legend
from bayesmeta.kinds import load
from bayesmeta.report import documents, pictures, referee, wording
from bayesmeta.report.formulas import Typesetter
from bayesmeta.report.glossary import Value, legends_of, values_of
from bayesmeta.report.outputs import is_counterexample, is_ours, require_outputs, write_outputs
from bayesmeta.report.pages import templates
from bayesmeta.report.saving import counterexample_text, slug
from bayesmeta.report.scatter import Scatter, scatter
from bayesmeta.studies.study import Replication, Study
from bayesmeta.theory import catalogue
from bayesmeta.theory.claim import Claim, formula_of, notes_of, stated_steps
from bayesmeta.theory.scorecard import Paper, ScorecardRow

PAGE, SUMMARY, DOCUMENT = "index.html", "summary.md", "verify.json"
OWN = "Your claims"
VERDICTS = ("refuted", "inconclusive", "survived", "proved")  # the worst first
MOST_OPEN = 10  # in a longer report, the evidence on each claim of the catalogue is folded away


@dataclass(frozen=True)
class Card:
    """All that the page shows of one claim."""

    claim: Claim
    result: Verification
    path: Path | None
    command: str | None
    plot: Scatter | None

    @property
    def standing(self) -> str:
        return wording.standing(self.result)

    @property
    def is_own(self) -> bool:
        return bool(own_ids([self.claim.id]))

    @property
    def notes(self) -> list[str]:
        return notes_of(self.claim)

    @property
    def is_argued(self) -> bool:
        return any(paragraph.startswith("Proof.") for paragraph in self.notes)

    @property
    def plain(self) -> str:
        return formula_of(self.claim)

    @property
    def tally(self) -> str:
        """How many problems of each kind were decided, if there are several kinds."""
        counts = Counter(trial.problem.kind for trial in trials_of(self.result) if trial.decided)
        return (
            ", ".join(f"{count} {kind}" for kind, count in counts.items())
            if len(counts) > 1
            else ""
        )

    @property
    def vacuous(self) -> int:
        return sum(trial.check.vacuous for trial in trials_of(self.result))

    @property
    def steps(self) -> list[Stated]:
        return list(stated_steps(self.claim).values())

    @property
    def glossary(self) -> list[Legend]:
        return legends_of(self.claim)

    @property
    def terms(self) -> list[Value]:
        """The values behind the sides that are shown, beside those in the glossary."""
        values = values_of(self.claim, self.result.check) if self.result.check else []
        listed = {legend.name for legend in self.glossary}
        return [value for value in values if value.name not in listed]


def own_ids(ids: Iterable[str]) -> list[str]:
    """Those of the user's claims."""
    published = catalogue.claims()
    return [id for id in ids if id not in published]


def require_report_folder(folder: Path, ids: Collection[str]) -> None:
    """Refuse a folder in which the report on these claims would replace a file of the user's."""
    for id in ids:
        require_replaceable(_counterexample_path(folder, id), is_ours)
    counterexamples = folder / "counterexamples"
    if os.path.lexists(counterexamples):
        require_folder(counterexamples)
    for_referee = referee.referee_paths(folder) if own_ids(ids) else []
    require_outputs([*(folder / name for name in (PAGE, SUMMARY, DOCUMENT)), *for_referee])


def replay_counterexamples(
    folder: Path, claims: Mapping[str, Claim], results: Mapping[str, Verification], seed: int
) -> dict[str, Verification]:
    """The results, but a claim that its counterexample in the folder still violates is refuted.

    Other problems may miss what an earlier run found, and the report would then delete it.
    """
    replayed = dict(results)
    for id, claim in claims.items():
        path = _counterexample_path(folder, id)
        if results[id].verdict == "refuted" or not is_counterexample(path):
            continue
        with suppress(InputError):  # it is no longer a problem that the claim can be judged on
            again = verify(claim, problems=[load(path)], seed=seed)[id]
            if again.verdict == "refuted":
                replayed[id] = again
    return replayed


def _counterexample_path(folder: Path, id: str) -> Path:
    return folder / "counterexamples" / f"{slug(id)}.toml"


def _counterexample_files(
    folder: Path, claims: Mapping[str, Claim], results: Mapping[str, Verification]
) -> dict[str, tuple[Path, str]]:
    """The path and the text of each counterexample that a file can hold, by its claim's id."""
    texts = {id: counterexample_text(claims[id], results[id]) for id in claims}
    return {id: (_counterexample_path(folder, id), text) for id, text in texts.items() if text}


def report_document(
    folder: Path, claims: Mapping[str, Claim], results: Mapping[str, Verification], seed: int
) -> str:
    paths = {id: path for id, (path, _) in _counterexample_files(folder, claims, results).items()}
    entries = [documents.verification_entry(id, results[id], paths.get(id)) for id in claims]
    return documents.document(seed=seed, claims=entries)


def write_report(
    folder: Path,
    claims: Mapping[str, Claim],
    results: Mapping[str, Verification],
    studies: Sequence[Study | Replication],
    seed: int,
    claim_files: Sequence[Path],
) -> None:
    """The verdicts and counterexamples come first, so that a fault in drawing cannot lose them."""
    saved = _counterexample_files(folder, claims, results)
    document = report_document(folder, claims, results, seed)
    write_outputs({folder / DOCUMENT: document, **dict(saved.values())})
    cards = {}
    for id in track(claims, "report"):
        path = _counterexample_path(folder, id)
        if id not in saved and is_counterexample(path):
            path.unlink()  # it is from a run in which the claim said something else
        cards[id] = _card(claims[id], results[id], path if id in saved else None, claim_files)
    if own := own_ids(cards):
        findings = [referee.Reviewed(claims[id], results[id], cards[id].command) for id in own]
        write_outputs(referee.referee_files(folder, findings, seed))
    else:
        for path in filter(is_ours, referee.referee_paths(folder)):
            path.unlink()  # it is on the claims of an earlier run
    content = {
        "own": OWN,
        "cards": cards,
        "scorecards": _scorecards(cards),
        "sections": _sections(cards),
        "studies": [study for study in studies if isinstance(study, Study)],
        "replications": [study for study in studies if isinstance(study, Replication)],
        "chains": _chains(cards),
        "by_verdict": _by_verdict(cards),
        "surprises": [id for id, result in results.items() if result.verdict != result.expected],
        "seed": seed,
        "pictures": pictures,
        "typesetter": Typesetter(),
        "is_short": len(cards) <= MOST_OPEN,
    }
    pages = {folder / name: templates().get_template(name) for name in (PAGE, SUMMARY)}
    write_outputs({path: template.render(content) for path, template in pages.items()})


def _card(
    claim: Claim, result: Verification, path: Path | None, claim_files: Sequence[Path]
) -> Card:
    own = [] if claim.id in catalogue.claims() else claim_files
    files = [word for file in own for word in ("--claims", str(file))]
    command = path and shlex.join(["bayesmeta", "check", str(path), *files, "--claim", claim.id])
    return Card(claim, result, path, command, scatter(trials_of(result)))


def _scorecards(cards: Mapping[str, Card]) -> dict[Paper, list[tuple[ScorecardRow, str]]]:
    """For each paper, the rows whose own claims were verified, each with its verdict."""
    papers: dict[Paper, list[tuple[ScorecardRow, str]]] = {}
    for row in catalogue.scorecard():
        if all(claim.id in cards for claim in row.stated):
            verdicts = {cards[claim.id].standing for claim in row.stated}
            verdict = min(verdicts, key=VERDICTS.index)
            papers.setdefault(row.paper, []).append((row, verdict))
    return papers


def _by_verdict(cards: Mapping[str, Card]) -> dict[str, list[Card]]:
    groups = {v: [card for card in cards.values() if card.standing == v] for v in VERDICTS}
    return {verdict: found for verdict, found in groups.items() if found}


def _sections(cards: Mapping[str, Card]) -> dict[str, list[Card]]:
    """A user's own claims first. In each part, the results and their repairs lead."""
    leading = [c for row in catalogue.scorecard() for c in (*row.stated, row.repaired) if c]
    sections = {OWN: [cards[id] for id in own_ids(cards)]}
    for chapter in catalogue.chapters():
        own = [cards[id] for id in chapter.claims if id in cards]
        sections[chapter.heading] = sorted(own, key=lambda card: card.claim not in leading)
    return {heading: found for heading, found in sections.items() if found}


def _chains(cards: Mapping[str, Card]) -> list[tuple[str, pictures.Diagnosis]]:
    """For each kind that ran chains, its worst."""
    trials = [trial for card in cards.values() for trial in trials_of(card.result)]
    kinds = dict.fromkeys(trial.problem.kind for trial in trials)
    worst = {k: pictures.worst_chains([t for t in trials if t.problem.kind == k]) for k in kinds}
    return [(kind, found) for kind, found in worst.items() if found]
