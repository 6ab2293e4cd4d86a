"""The commands that build for boards and speak to them."""

import signal
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated
lazy from functools import partial
lazy from tempfile import TemporaryDirectory

import typer

from ...common.errors import DeviceError, InputError
from ..options import (
    AsJson,
    Board,
    Compiler,
    ControllerFile,
    Goal,
    ModuleId,
    Out,
    Overrides,
    Ports,
    RobotFile,
    TaskFile,
    with_task,
)
from ..output import device as display_device, terminal as display
lazy from ...firmware.build import build_module, build_robot
lazy from ...firmware.emulate import emulate_image
lazy from ...firmware.hardware.robot_file import choose_modules
lazy from ...firmware.inventory import boards
lazy from ...hil.flash import FlashError, flash
lazy from ...hil.monitor import monitor
lazy from ...hil.validate.harness import hil
lazy from ...reports.validation import REPORTS, hil_with_reports, withdraw_reports

app = typer.Typer()


@app.command("boards")
def boards_command(board: Board = None, as_json: AsJson = False) -> None:
    """List the built-in boards or the one given, the tools that are missing for them, and the USB serial ports."""
    display_device.inventory(boards(board), as_json)


@app.command("build")
def build_command(
    controller: ControllerFile,
    out: Out,
    board: Board = None,
    robot: RobotFile = None,
    module: ModuleId = None,
    optimize: Goal = None,
    compiler: Compiler = None,
    as_json: AsJson = False,
) -> None:
    """Build a firmware image (by default for microbit), or one for each module of a robot."""
    first, *_ = choose_modules(board, robot, module)
    if robot is None:
        images = [build_module(controller, first, out, optimize=optimize, compiler=compiler)]
    else:
        images = build_robot(controller, robot, out, module=module, optimize=optimize, compiler=compiler)
    if robot is not None and module is None:
        display_device.images(images, as_json)
    else:
        display_device.image(images[0], as_json)


@app.command("emulate")
def emulate_command(
    controller: ControllerFile,
    board: Board = None,
    robot: RobotFile = None,
    module: ModuleId = None,
    optimize: Goal = None,
    compiler: Compiler = None,
    as_json: AsJson = False,
) -> None:
    """Serve one emulated module until stopped. The first line of output is its port."""
    chosen, *more = choose_modules(board, robot, module)
    if more:
        raise InputError(f"choose a module of {robot} with --module, from 0 to {len(more)}")
    with TemporaryDirectory(prefix="evoflash-") as out:
        image = build_module(controller, chosen, out, optimize=optimize, compiler=compiler)
        with emulate_image(image) as emulated:
            display.port(emulated.port, as_json)
            emulated.wait()


@app.command("flash")
def flash_command(
    controller: ControllerFile,
    board: Board = None,
    port: Annotated[
        str | None, typer.Option("--port", metavar="PORT", help="The module's serial port.")
    ] = None,
    robot: RobotFile = None,
    module: ModuleId = None,
    probe: Annotated[
        str | None,
        typer.Option(metavar="SERIAL", help="The debug probe, if it is not the port's own device."),
    ] = None,
    tool: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The flasher. Default: the board's first that is installed."),
    ] = None,
    optimize: Goal = None,
    compiler: Compiler = None,
    force: Annotated[
        bool, typer.Option("--force", help="Change a module's id, and set a user's main.py aside.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Program one module, or each module of a robot, and verify by handshake."""
    try:
        with display.progress() as report:
            result = flash(
                controller,
                board=board,
                port=port,
                robot=robot,
                module=module,
                probe=probe,
                tool=tool,
                optimize=optimize,
                compiler=compiler,
                force=force,
                progress=report,
            )
    except FlashError as error:
        if as_json:
            display_device.flashed(error.result, as_json)
        raise
    display_device.flashed(result, as_json)


@app.command("hil")
def hil_command(
    controller: ControllerFile,
    ports: Annotated[
        list[str] | None,
        typer.Option(
            "--port",
            metavar="PORT",
            help="One for each module, in order: a serial port, a pyserial URL, emulate:BOARD or simulate.",
        ),
    ] = None,
    emulate: Annotated[
        str | None, typer.Option(metavar="BOARD", help="Emulate a board for each module with no port.")
    ] = None,
    robot: RobotFile = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write JSON, JUnit XML, a page and any trace here.")
    ] = None,
    realtime: Annotated[
        bool, typer.Option("--realtime", help="Pace the loop to the period, and count missed deadlines.")
    ] = False,
    max_missed: Annotated[
        int | None, typer.Option(metavar="N", help="As --realtime, and fail at more than N misses.")
    ] = None,
    soak: Annotated[int, typer.Option(metavar="N", help="Compare N more random steps.")] = 0,
    baud: Annotated[int, typer.Option(metavar="RATE", help="The rate of the serial ports.")] = 115_200,
    bridged: Annotated[
        bool,
        typer.Option("--bridged", help="Local sockets and ptys lead to real boards: trust their clocks."),
    ] = False,
    optimize: Goal = None,
    compiler: Compiler = None,
    task: TaskFile = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Check boards against the simulator, bit for bit."""
    validate = hil if out is None else partial(hil_with_reports, out=out)
    with display.progress() as report:
        result = validate(
            controller,
            ports=ports or (),
            emulate=emulate,
            robot=robot,
            overrides=with_task(overrides, task),
            baud=baud,
            optimize=optimize,
            compiler=compiler,
            soak=soak,
            realtime=realtime,
            max_missed=max_missed,
            bridged=bridged,
            progress=report,
        )
    display.validation(result, [] if out is None else [out / name for name in REPORTS], as_json)
    raise typer.Exit(0 if result.passed else 1)


def withdraw_unearned_pass(arguments: Sequence[str]) -> None:
    """For a command line that ended before its command did, and that the parser may not have understood."""
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    if next((word for word in words if not word.startswith("-")), None) == "hil":
        for folder in (value for option, value in pairwise(words) if option == "--out"):
            try:
                withdraw_reports(Path(folder), "the command line was wrong, or the command was stopped")
            except InputError as error:
                print(f"error: {error}", file=sys.stderr)


@app.command("monitor")
def monitor_command(
    controller: ControllerFile,
    ports: Ports = None,
    robot: RobotFile = None,
    arm: Annotated[bool, typer.Option("--arm", help="Arm the modules: the robot will move.")] = False,
    seconds: Annotated[float | None, typer.Option(metavar="S", help="Default: until Ctrl-C.")] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Record telemetry to a new file.")] = None,
    every: Annotated[int, typer.Option(metavar="N", help="Record every Nth tick.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Watch modules, arm them and record them. They are disarmed at the end."""
    for ending in {"SIGTERM", "SIGHUP"} & set(signal.Signals.__members__):
        signal.signal(signal.Signals[ending], signal.default_int_handler)
    with display.progress() as report:
        result = monitor(
            controller,
            ports=ports or (),
            robot=robot,
            arm=arm,
            seconds=seconds,
            csv=csv,
            every=every,
            progress=report,
        )
    display_device.monitored(result, as_json)
    if result.failure:
        raise DeviceError(result.failure)
