"""The command line. Each command imports its work only when called, so that it starts quickly."""

import gc
import io
import sys
from pathlib import Path
from typing import Annotated
lazy from importlib.metadata import version

import typer

from ..common.errors import DeviceError, EvoflashError
from ..common.interrupts import end_a_stuck_task_at_the_second_ctrl_c
from .commands import controller, device, study, task

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # collect seldom: imports make many objects and little garbage

app = typer.Typer(
    help="Evolve neural controllers in fixed point, and flash them bit for bit.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (task, controller, device, study):
    app.add_typer(commands.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"evoflash {version('evoflash')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    end_a_stuck_task_at_the_second_ctrl_c(str(Path(__file__).parents[1] / "evolve" / "engine"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # escape the letters that a console lacks
    try:
        app(prog_name="evoflash")
    except SystemExit as ending:
        if ending.code not in (0, 1):  # the command ended without a verdict of PASS or FAIL
            device.withdraw_unearned_pass(sys.argv[1:])
        raise
    except EvoflashError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except (OSError, MemoryError) as error:
        print(f"error: {str(error) or 'out of memory'}", file=sys.stderr)
        sys.exit(DeviceError.exit_status)
    finally:
        _skip_the_collections_at_exit()


def _skip_the_collections_at_exit() -> None:
    """Saves a quarter of a short command's time. Not after a user's code, whose open files a collection closes."""
    if not any(name.startswith(("evoflash_task_", "gymnasium")) for name in list(sys.modules)):
        gc.freeze()
