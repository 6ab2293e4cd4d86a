"""The commands that run many experiments, and that report on one or many."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ...common.text import printable
from ..options import AsJson, Out, Overrides, TaskFile
from ..output import terminal
lazy from ...evolve.study.runner import StudyResult, study
lazy from ...reports.results import report

app = typer.Typer()
_FAILURES_SHOWN = 3


@app.command("study")
def study_command(
    source: Annotated[Path, typer.Argument(metavar="STUDY", help="A TOML file with a [grid].")],
    out: Out,
    overrides: Overrides = None,
    seeds: Annotated[int | None, typer.Option(min=1, metavar="N", help="For now, only seeds 1 to N.")] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="For now, only such cases. Repeatable.")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            "--workers", "--threads", min=1, metavar="N", help="Local processes. Default: one a core."
        ),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster that has this scheduler.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run a grid of experiments over many seeds. The same command again runs what is missing."""
    with terminal.progress() as progress:
        result = study(
            source,
            out,
            overrides or (),
            seeds=seeds,
            only=only or (),
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    terminal.show(asdict(result), _study_lines(result), as_json)
    raise typer.Exit(1 if result.failures else 0)


@app.command("report")
def report_command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The output folder of a run or a study.")],
    task: TaskFile = None,
    brief: Annotated[bool, typer.Option("--brief", help="Leave out builds and animations.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write DIR/report.html, one self-contained page, and its figures as files."""
    with terminal.progress() as progress:
        result = report(folder, task=task, brief=brief, progress=progress)
    figures = f"{len(result.figures)} figure(s) beside it, in report-figures"
    lines = [*(("left out", note) for note in result.left_out), ("wrote", str(result.page)), ("", figures)]
    terminal.show(asdict(result), lines, as_json)


def _study_lines(result: StudyResult) -> terminal.Lines:
    lines = [
        ("finished", f"{result.finished:,} of {result.runs:,} runs; {result.ran:,} ran now"),
        ("cost", f"{result.cpu_seconds:,.0f} CPU seconds in all"),
    ]
    if result.failures:
        lines.append(("failed", f"{len(result.failures):,} run(s); the table has each cause"))
    for failure in result.failures[:_FAILURES_SHOWN]:
        lines.append(
            ("", printable(f"{failure.settings or 'the only case'}, seed {failure.seed}: {failure.cause}"))
        )
    if result.earlier_table:
        lines.append(("kept", f"{result.earlier_table}, which has runs that are no longer in the study"))
    return [*lines, *(("note", note) for note in result.notes), ("wrote", str(result.table))]
