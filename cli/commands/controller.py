"""The commands that make, study and export a controller."""

from pathlib import Path
from typing import Annotated

import typer

from ..options import (
    AsJson,
    Board,
    ControllerFile,
    ExperimentFile,
    Out,
    Overrides,
    Ports,
    TaskFile,
    Threads,
    with_task,
)
from ..output import terminal
from ..output.run import show_evaluation, show_evolution, show_run
from ..output.task import show_inspection, show_robustness
lazy from ...circuit.controller import Controller
lazy from ...codegen.export import export
lazy from ...evolve.analysis.evaluate import evaluate
lazy from ...evolve.analysis.range_usage import usage
lazy from ...evolve.analysis.replay import replay
lazy from ...evolve.analysis.robustness import robustness
lazy from ...evolve.run.resumable import evolve
lazy from ...pipeline import run
lazy from ...reports.pictures.run import plot_robustness
lazy from ...reports.pictures.save import draw, prepare_picture

app = typer.Typer()


@app.command("run")
def run_command(
    experiment: ExperimentFile,
    out: Out,
    board: Board = None,
    ports: Ports = None,
    overrides: Overrides = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Evolve, export, build, and validate on emulated boards, or flash each --port and validate there."""
    with terminal.progress() as report:
        result = run(
            experiment, out, overrides or (), board=board, ports=ports or (), threads=threads, progress=report
        )
    show_run(result, as_json)
    raise typer.Exit(0 if result.validation.passed else 1)


@app.command("evolve")
def evolve_command(
    experiment: ExperimentFile,
    out: Out,
    overrides: Overrides = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Evolve DIR/controller.json. The same command again resumes."""
    with terminal.progress() as report:
        result = evolve(experiment, out, overrides or (), threads=threads, progress=report)
    show_evolution(result, as_json)


@app.command("evaluate")
def evaluate_command(
    controller: ControllerFile,
    sweep: Annotated[bool, typer.Option("--robustness", help="Sweep each disturbance.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Plot the sweeps, as a .png or .svg file.")
    ] = None,
    task: TaskFile = None,
    overrides: Overrides = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Score a controller again, or under growing noise, delay and other disturbances."""
    if not (sweep or out):
        with terminal.progress():
            evaluation = evaluate(controller, with_task(overrides, task), threads=threads)
        show_evaluation(evaluation, as_json)
        return
    if out:
        prepare_picture(out)  # refuse a wrong name now, not after the sweeps
    with terminal.progress() as report:
        result = robustness(controller, with_task(overrides, task), threads=threads, progress=report)
    show_robustness(result, [plot_robustness(result, out)] if out else [], as_json)


@app.command("replay")
def replay_command(
    controller: ControllerFile,
    inputs: Annotated[
        Path, typer.Argument(metavar="INPUTS.csv", help="Raw inputs, as CSV or as lines of label:value.")
    ],
    as_json: AsJson = False,
) -> None:
    """Run one module from reset on rows of inputs, and print its outputs as CSV."""
    loaded = Controller.load(controller)
    terminal.table([channel.name for channel in loaded.interface.outputs], replay(loaded, inputs), as_json)


@app.command("inspect")
def inspect_command(
    controller: ControllerFile,
    picture: Annotated[
        Path | None, typer.Option("--draw", metavar="FILE", help="Also draw it, as a .png or .svg file.")
    ] = None,
    measure: Annotated[
        bool, typer.Option("--usage", help="Run its task, and show how much of each range is used.")
    ] = False,
    task: TaskFile = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Show a controller's channels, signals, proven ranges, operation counts and network."""
    loaded = Controller.load(controller)
    used = usage(loaded, with_task(overrides, task)) if measure or task or overrides else None
    show_inspection(loaded, used, [draw(loaded, picture)] if picture else [], as_json)


@app.command("export")
def export_command(
    controller: ControllerFile,
    out: Out,
    target: Annotated[
        str, typer.Option("--target", metavar="TARGET", help="c, micropython or arduino.")
    ] = "c",
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help="Names the files and symbols.")
    ] = "controller",
    viper: Annotated[bool, typer.Option("--viper", help="MicroPython for the viper emitter.")] = False,
    optimize: Annotated[
        str | None, typer.Option(metavar="GOAL", help="C for speed (default) or size.")
    ] = None,
    self_test: Annotated[bool, typer.Option("--self-test", help="Add NAME_self_test to the C.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write a controller as source code."""
    files = export(
        controller, out, target=target, name=name, viper=viper, optimize=optimize, self_test=self_test
    )
    terminal.files(files, as_json)
