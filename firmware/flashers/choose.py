"""Finds the flashers that a board names, and chooses one."""

import re

from ...common.errors import DeviceError, InputError
from ...common.files import suggest
from ...common.toml_files import validate_table
from ..hardware.board_file import BOARD_FILE, Board
from ..hardware.usb_ports import PortLocation
from ..lookup import classes_in, find_class
from .base import Flasher
from .user_file import load_flasher


def flashers_of(board: Board) -> dict[str, type[Flasher]]:
    """By name, in order of preference. Runs the files of those that the board's folder brings."""
    file = board.folder / BOARD_FILE
    flashers = {
        name: load_flasher(name, board.folder)
        if ".py" in name
        else find_class(Flasher, "flashers", name, f"{file}: flashing.tools")
        for name in board.flashing.tools
    }
    known = [*flashers.values(), *classes_in(Flasher, "flashers").values()]
    keys = sorted({"tools"}.union(*(each.model_fields for each in known)) - Flasher.model_fields.keys())
    if unknown := [key for key in board.flashing.model_dump() if key not in keys]:
        raise InputError(f"{file}: unknown key flashing.{unknown[0]}; {suggest(unknown[0], keys)}")
    return flashers


def choose_flasher(
    board: Board, location: PortLocation, probe: str | None = None, wanted: str | None = None
) -> Flasher:
    """The `wanted` one of the board's flashers, or else the first that is installed."""
    flashers = flashers_of(board)
    if not flashers:
        raise InputError(f"the board {board.name} has no flashing.tools; build it, and use your own tool")
    if wanted is not None and wanted not in flashers:
        raise InputError(f"{board.name} is not flashed with {wanted!r}; {suggest(wanted, flashers)}")
    names = [wanted] if wanted else list(flashers)
    name = next((each for each in names if flashers[each].is_installed()), None)
    if name is None:
        ways = " or ".join(f"{each} ({flashers[each].install or 'not installed'})" for each in names)
        raise DeviceError(f"flashing {board.name} needs {ways}")
    flasher = flashers[name]
    fields = board.flashing.model_dump(include=set(flasher.model_fields))
    fields |= {"name": name, "board": board, "location": location}
    if flasher.uses_probe:
        fields["probe"] = _probe_serial(probe or location.usb_serial, location.port)
    return validate_table(flasher, fields, board.folder / BOARD_FILE, "flashing")


def _probe_serial(probe: str | None, port: str) -> str:
    """Demands a serial number, since a tool left to choose a probe might flash another board."""
    if probe is None:
        raise InputError(
            f"{port} has no USB serial number to find its debug probe by; "
            "give the probe's with --probe, or as probe in the robot file"
        )
    if not re.fullmatch(r"\w[\w:.-]*", probe, re.ASCII):  # OpenOCD would read other characters as Tcl
        raise InputError(f"{probe!r} is not a probe's serial number")
    return probe
