"""The commands for writing a task of one's own."""

from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated

import typer

from ...common.errors import InputError
from ..options import AsJson, ExperimentFile, Overrides
from ..output import terminal
from ..output.body import show_body
from ..output.task import show_check
lazy from ...evolve.analysis.body import body
lazy from ...evolve.analysis.check import check
lazy from ...evolve.experiment.starter import init
lazy from ...reports.pictures.run import draw_robot
lazy from ...reports.pictures.save import prepare_picture

app = typer.Typer()


@app.command("init")
def init_command(
    path: Annotated[Path, typer.Argument(help="The experiment to write, or a folder for it.")] = Path(
        "experiment.toml"
    ),
    with_body: Annotated[
        bool,
        typer.Option("--body", help="Write body.toml, a walker made of servos, in place of my_robot.py."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write a commented starter experiment, and my_robot.py beside it."""
    terminal.files(init(path, body=with_body), as_json)


@app.command("body")
def body_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A body file, a URDF file or an MJCF file.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE.xml", help="Also save it as MJCF.")] = None,
    as_json: AsJson = False,
) -> None:
    """List a body's parts, joints and motors as they are simulated."""
    show_body(body(file, out), as_json)


@app.command("check")
def check_command(
    experiment: ExperimentFile,
    picture: Annotated[
        Path | None,
        typer.Option("--draw", metavar="FILE", help="Also draw the robot, as a .png or .svg file."),
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Look for the usual mistakes in an experiment's task."""
    if picture:
        prepare_picture(picture)  # refuse a wrong name now, not after the check
    result = check(experiment, overrides or ())
    written = []
    # A picture helps most where there is a mistake, but some mistakes leave no robot to draw.
    with terminal.progress(), nullcontext() if result.passed else suppress(InputError):
        written = [draw_robot(experiment, picture, overrides or ())] if picture else []
    show_check(result, written, as_json)
    raise typer.Exit(0 if result.passed else 1)
