"""The `bayesmeta` command."""

import os
import shlex
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from bayesmeta.checking import constants, experiments, proving, verdicts
from bayesmeta.checking.conclusions import Verification
from bayesmeta.checking.evaluation import Evaluation, compute
from bayesmeta.checking.proof import Proof
from bayesmeta.checking.verification import verify_claims
from bayesmeta.core.errors import InputError
from bayesmeta.core.files import cache_folder, require_folder
from bayesmeta.core.parallel import spreading, workers
from bayesmeta.core.sampling import Sampling
from bayesmeta.core.sources import keeping_working_folder
from bayesmeta.core.version import VERSION
from bayesmeta.kinds import load
from bayesmeta.kinds.kind import kind_of
from bayesmeta.report import charts, documents, outputs, saving, streams, tables, terminal
from bayesmeta.theory.catalogue import select, select_one, with_files
from bayesmeta.theory.claim import Claim

RESULTS = "results.json"

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

File = Annotated[Path, typer.Argument(help="A problem: a TOML file, or a .py that defines one.")]
Ids = Annotated[
    list[str] | None,
    typer.Option("--claim", metavar="ID", help="An id, or a pattern such as 'lit.*'. Repeatable."),
]
ClaimFiles = Annotated[
    list[Path] | None,
    typer.Option("--claims", metavar="FILE.py", help="Add the claims that this file defines."),
]
Method = Annotated[
    str | None,
    typer.Option(metavar="auto|exact|mcmc", help="Default: auto, exact where the kind allows."),
]
Draws = Annotated[int | None, typer.Option(help="Independent draws for each sampled figure.")]
Confidence = Annotated[float, typer.Option(help="Of the sampled intervals.")]
Id = Annotated[str, typer.Argument(help="The claim's id.")]
Effort = Annotated[float, typer.Option(help="Multiplies the sizes and the time of the search.")]
Destination = Annotated[
    str | None,  # a Path would drop the final slash that marks a new folder
    typer.Option(metavar="PATH", help="A file or a folder for the counterexample. Default: here."),
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Examples = Annotated[int, typer.Option(help="Random problems of each kind; fewer of a costly one.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Jobs = Annotated[int, typer.Option(metavar="N", help="Work in N processes.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on a Dask cluster.")]
Folder = Annotated[Path | None, typer.Option(metavar="DIR", help="Write results and plots here.")]


@contextmanager
def _working() -> Iterator[None]:
    """Where the user's code may run. What it prints goes to standard error, with the progress.
    However it fails, the exit status is that of bad input, and never that of a verdict."""
    try:
        with keeping_working_folder(), streams.printing_to_standard_error(), terminal.progress():
            yield
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:  # SystemExit and pytest's Skipped are no Exceptions
        raise InputError(_describe(error)) from error


def _describe(error: BaseException) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{place.filename}: line {place.lineno}: {type(error).__name__}: {error}"


def _require_one_format(latex: bool, json: bool) -> None:
    if latex and json:
        raise InputError("--latex and --json: give one or the other")


def _version(asked: bool) -> None:
    if asked:
        print(f"bayesmeta {VERSION}")
        raise typer.Exit


@app.callback()
def _bayesmeta(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Compute both sides of a generalization bound, and get a verdict."""


@app.command()
def verify(
    claim: Ids = None,
    claims: ClaimFiles = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The report's folder.")] = Path(
        "reports/latest"
    ),
    examples: Examples = 200,
    seed: Seed = 0,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    effort: Annotated[
        float | None,
        typer.Option(help="Search every claim that stands, this hard. `search` uses 1."),
    ] = None,
    own: Annotated[bool, typer.Option("--own", help="Only the claims of --claims.")] = False,
    json: Json = False,
) -> None:
    """Try to refute each claim, and write a report. Exits 1 if a verdict is unexpected."""
    from bayesmeta.report import html, referee
    from bayesmeta.studies.running import run_studies

    with _working():
        if own and not claims:
            raise InputError("--own: name the file of your claims, with --claims")
        known = with_files(claims or [])
        known = {id: c for id, c in known.items() if not (own and id in select("*"))}
        chosen = select(claim or "*", known)
        html.require_report_folder(out, chosen)
        with workers(jobs, scheduler) as executor:
            results = verify_claims(
                chosen, None, examples, False, seed, effort=effort, executor=executor
            )
            studies = [] if claim or own else run_studies(seed, executor)
        results = html.replay_counterexamples(out, chosen, results, seed)
    if json:
        print(html.report_document(out, chosen, results, seed), end="")
    else:
        terminal.show_verifications(results)
    with _working():
        html.write_report(out, chosen, results, studies, seed, claims or [])
    if not json:
        print(f"Report: {out / html.PAGE}")
        if html.own_ids(chosen):
            print(f"On your claims alone: {', '.join(map(str, referee.referee_paths(out)))}")
    raise typer.Exit(int(any(result.verdict != result.expected for result in results.values())))


@app.command()
def quantities(
    file: File,
    quantity: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Compute only this. Repeatable.")
    ] = None,
    method: Method = None,
    draws: Draws = None,
    confidence: Confidence = 0.99,
    seed: Seed = 0,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Compute a problem's gap, divergences and informations."""
    with _working():
        problem = load(file)
        evaluation = Evaluation(problem, Sampling(method, draws, confidence, seed))
        with workers(jobs, scheduler) as executor, spreading(executor):
            figures, skipped = compute(evaluation, quantity or None)
    if json:
        used = "mcmc" if any(map(evaluation.is_sampled, figures)) else "exact"
        content = {"kind": problem.kind, "method": used, "quantities": figures, "skipped": skipped}
        print(documents.document(**content), end="")
        return
    terminal.show_figures(figures, evaluation.kind.quantities)
    for line in tables.omissions(skipped):
        print(line)


@app.command()
def check(
    file: File,
    claim: Ids = None,
    claims: ClaimFiles = None,
    method: Method = None,
    draws: Draws = None,
    confidence: Confidence = 0.99,
    seed: Seed = 0,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    latex: Annotated[bool, typer.Option("--latex", help="Print a table for a paper.")] = False,
    json: Json = False,
) -> None:
    """Judge claims on one problem. Exits 1 if one is violated."""
    _require_one_format(latex, json)
    with _working():
        problem = load(file)
        chosen = select(claim or "*", with_files(claims or []), problem.kind)
        sampling = {"method": method, "draws": draws, "confidence": confidence, "seed": seed}
        with workers(jobs, scheduler) as executor:
            checks = verdicts.check(problem, chosen.values(), executor=executor, **sampling)
    if json:
        entries = [documents.check_entry(*item) for item in checks.items()]
        print(documents.document(kind=problem.kind, claims=entries), end="")
    elif latex:
        from bayesmeta.report.latex import latex_tables

        print(latex_tables(problem, chosen, checks, shlex.join(["bayesmeta", *sys.argv[1:]])))
    else:
        terminal.show_checks(checks, kind_of(problem).quantities)
    raise typer.Exit(int(any(found.verdict == "violated" for found in checks.values())))


@app.command("claims")
def list_claims(claim: Ids = None, claims: ClaimFiles = None, json: Json = False) -> None:
    """List the claims, with their statements."""
    with _working():
        chosen = select(claim or "*", with_files(claims or []))
    if json:
        print(documents.document(claims=list(map(documents.claim_entry, chosen.values()))), end="")
    else:
        terminal.show_claims(chosen)


@app.command()
def search(
    id: Id,
    claims: ClaimFiles = None,
    out: Destination = None,
    examples: Examples = 200,
    effort: Effort = 1,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Look hard for a small counterexample to one claim. Exits 1 if it finds one."""
    with _working():
        claim = _one_claim("search", id, claims, out)
    result = _search(claim, examples, effort, seed)
    _hand_over(claim, result, out, seed, json)
    raise typer.Exit(int(result.verdict == "refuted"))


@app.command()
def sharpest(
    id: Id,
    parameter: Annotated[str, typer.Argument(help="The constant, among the claim's for_all.")],
    claims: ClaimFiles = None,
    out: Destination = None,
    examples: Examples = 200,
    effort: Effort = 1,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Find the largest value of a constant at which a claim is still refuted."""
    with _working():
        claim = _one_claim("sharpest", id, claims, out)
        result = constants.sharpest(claim, parameter, examples=examples, effort=effort, seed=seed)
    _hand_over(claim, result, out, seed, json)


@app.command()
def prove(
    id: Id,
    claims: ClaimFiles = None,
    out: Destination = None,
    examples: Examples = 200,
    effort: Effort = 1,
    seed: Seed = 0,
    latex: Annotated[bool, typer.Option("--latex", help="Print the proof for a paper.")] = False,
    json: Json = False,
) -> None:
    """Prove a claim that is linear in H and I. If that fails, say why, search, and exit 1."""
    _require_one_format(latex, json)
    with _working():
        claim = _one_claim("prove", id, claims, out)
        attempts = dict(proving.attempt_lines(claim))
    found = proving.join(attempts.items())
    if not isinstance(found, Proof):
        if not json:
            print(f"{claim.id} is not proved: {found}. The search follows.\n", flush=True)
        result = replace(_search(claim, examples, effort, seed, attempts), unproved=str(found))
        _hand_over(claim, result, out, seed, json)
        raise typer.Exit(1)
    if json:
        print(documents.document(id=claim.id, proof=documents.proof_entry(found)), end="")
    elif latex:
        print(f"% Proved {found.scope}.\n\\[\n{found.latex}\n\\]")
    else:
        terminal.show_proof(claim, found)


def _search(
    claim: Claim,
    examples: int,
    effort: float,
    seed: int,
    attempts: Mapping[str, proving.Attempt] | None = None,
) -> Verification:
    with _working():
        only = {claim.id: claim}
        results = verify_claims(only, None, examples, True, seed, effort=effort, attempts=attempts)
    return results[claim.id]


def _one_claim(command: str, id: str, files: list[Path] | None, out: str | None) -> Claim:
    claim = select_one(command, id, with_files(files or []))
    if out is not None:
        saving.require_destination(out)
    return claim


def _hand_over(claim: Claim, result: Verification, out: str | None, seed: int, json: bool) -> None:
    """Save any counterexample, and print the result."""
    path = None
    if text := saving.counterexample_text(claim, result):
        try:
            path = saving.save_counterexample(claim.id, text, out or os.curdir)
        except InputError as error:
            streams.tell(f"bayesmeta: {error}. The counterexample is not saved, but is:\n{text}")
    if json:
        entry = documents.verification_entry(claim.id, result, path)
        tightest = result.tightest and documents.provenance(result.tightest, seed)["problem"]
        print(documents.document(**entry, tightest=tightest), end="")
    else:
        terminal.show_search(result, path)


@app.command()
def sweep(
    file: File,
    over: Annotated[
        list[str],
        typer.Option(
            metavar="KEY=VALUES", help="n=1:20, base.beta=1,2,4 or m=10:50:10. Repeatable."
        ),
    ],
    claim: Ids = None,
    claims: ClaimFiles = None,
    out: Folder = None,
    method: Method = None,
    draws: Draws = None,
    confidence: Confidence = 0.99,
    seed: Seed = 0,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Compute quantities and claims over a grid of keys. With --out it resumes where it stopped."""
    from bayesmeta.checking.sweeps.grids import parse_grid
    from bayesmeta.checking.sweeps.running import run_sweep
    from bayesmeta.report import sweeps

    with _working():
        problem, grid = load(file), parse_grid(over)
        chosen = select(claim or [], with_files(claims or []), problem.kind)
        sampling, journal = Sampling(method, draws, confidence, seed), None
        if out is not None:
            outputs.require_outputs(sweeps.sweep_paths(out))
            journal = require_folder(out / "points").absolute()
        with workers(jobs, scheduler) as executor:
            result = run_sweep(problem, grid, chosen, sampling, executor, journal)
    if json:
        print(sweeps.sweep_document(result), end="")
    else:
        sweeps.show_sweep(result)
    if out is not None:
        _write(sweeps.sweep_files(result, out), quietly=json)


@app.command()
def run(
    file: File,
    out: Folder = None,
    confidence: Confidence = 0.99,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Run a meta-gradient or continual experiment."""
    with _working():
        problem = load(file)
        kind = kind_of(problem)
        if out is not None:
            plots = [p for name in kind.chart_names(problem) for p in charts.chart_paths(name, out)]
            outputs.require_outputs([out / RESULTS, *plots])
        experiment = experiments.run(problem, Sampling(confidence=confidence, seed=seed))
    content = {"kind": problem.kind, "results": experiment.results}
    document = documents.document(**content, **documents.provenance(problem, seed))
    if json:
        print(document, end="")
    else:
        terminal.show_figures(experiment.results, kind.quantities)
    if out is not None:
        files: dict[Path, str | bytes] = {out / RESULTS: document}
        for chart in experiment.charts:
            files |= charts.chart_files(chart, out)
        _write(files, quietly=json)


def _write(files: outputs.Outputs, *, quietly: bool) -> None:
    """Results are printed before they are written, so that a full disk does not lose them."""
    written = outputs.write_outputs(files)
    if not quietly:
        terminal.show_written(written)


def main() -> None:
    """Exit 1 is a verdict. Whatever else goes wrong exits 2, with one message."""
    # Only the command turns on JAX's compile cache: a library must not change its user's program.
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache_folder() / "jax"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
    try:
        with streams.holding_output():
            app(prog_name="bayesmeta")
    except Exception as error:
        if sys.flags.dev_mode:
            traceback.print_exc()
        streams.tell(f"bayesmeta: {error if isinstance(error, InputError) else _describe(error)}")
        sys.exit(2)
