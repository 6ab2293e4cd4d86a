"""The arguments and options that several commands share."""

import json
from pathlib import Path
from typing import Annotated

import typer

ExperimentFile = Annotated[Path, typer.Argument(metavar="EXPERIMENT", help="A TOML file; `init` writes one.")]
ControllerFile = Annotated[Path, typer.Argument(metavar="CONTROLLER", help="A controller.json.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The output folder.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a key, such as task.modules=5. Repeatable."),
]
Threads = Annotated[int | None, typer.Option(min=1, metavar="N", help="Use at most N threads.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Board = Annotated[
    str | None, typer.Option("--board", metavar="BOARD", help="A board's name, or the folder of your own.")
]
Ports = Annotated[
    list[str] | None,
    typer.Option(
        "--port", metavar="PORT", help="A serial port or pyserial URL; one for each module, in order."
    ),
]
RobotFile = Annotated[
    Path | None, typer.Option("--robot", metavar="FILE", help="A robot file: modules, ports and wiring.")
]
ModuleId = Annotated[
    int | None,
    typer.Option(
        "--module", metavar="ID", help="Only this module of the robot; without one, the id to give."
    ),
]
Goal = Annotated[
    str | None,
    typer.Option("--optimize", metavar="GOAL", help="speed or size. Default: speed if it fits the board."),
]
Compiler = Annotated[
    str | None, typer.Option("--compiler", metavar="CC", help="zig, gcc, or the path of a GNU compiler.")
]
TaskFile = Annotated[
    str | None,
    typer.Option(
        "--task", metavar="FILE.py:CLASS", help="Run this task file; a controller never does so itself."
    ),
]


def with_task(overrides: list[str] | None, task: str | None) -> list[str]:
    return [*(overrides or ()), *([f"task.name={json.dumps(task, ensure_ascii=False)}"] if task else [])]
