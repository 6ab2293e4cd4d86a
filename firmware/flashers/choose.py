"""Writes an image to one board, with the tool that the board names."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from ...common.errors import DeviceError, InputError
from ...common.files import suggest
from ..hardware.board_file import Board
from ..image import Image
from ..tools import tool
from . import mpremote as micropython_flash
from .process import run_flasher
from .usb_ports import Place

PROBE_TOOLS = ("pyocd", "openocd", "drive")


@dataclass(frozen=True)
class Flasher:
    board: Board
    tool: str
    place: Place
    probe: str = ""

    def write(self, image: Image) -> None:
        if self.tool == "mpremote":
            micropython_flash.write(self.place, image)
        elif self.tool == "drive":
            self._copy_to_drive(image.files[0])
        else:
            port = None if self.tool in PROBE_TOOLS else self.place.current_port()
            run_flasher(self.tool, self.command(image.files[0].name), image.files[0].parent, port)

    def command(self, hex_name: str) -> list[str]:
        commands: dict[str, Callable[[str], list[str]]] = {
            "avrdude": self._avrdude,
            "pyocd": self._pyocd,
            "openocd": self._openocd,
        }
        return [self.tool, *commands[self.tool](hex_name)]

    def _avrdude(self, file: str) -> list[str]:
        chip = self._needed(self.board.flashing.avrdude, "avrdude")
        line = ["-P", self.place.absolute_port(), "-b", str(chip.baud)]
        return ["-q", "-c", chip.programmer, "-p", chip.part, *line, "-D", "-U", f"flash:w:{file}:i"]

    def _pyocd(self, file: str) -> list[str]:
        target = self._needed(self.board.flashing.pyocd_target, "pyocd_target")
        return ["load", "--no-wait", f"--target={target}", f"--uid={self.probe}", file]

    def _openocd(self, file: str) -> list[str]:
        scripts = self._needed(self.board.flashing.openocd_scripts or None, "openocd_scripts")
        words = ["-s", str(self.board.folder), *(word for script in scripts for word in ("-f", script))]
        for server in ("gdb", "tcl", "telnet"):
            words += ["-c", f"{server}_port disabled"]
        return [*words, "-c", f"adapter serial {self.probe}", "-c", f"program {file} verify reset exit"]

    def _copy_to_drive(self, file: Path) -> None:
        """A DAPLink drive names its probe in DETAILS.TXT, which tells it from its twins."""
        for partition in psutil.disk_partitions():
            drive, details = Path(partition.mountpoint), ""
            with suppress(OSError):
                details = (drive / "DETAILS.TXT").read_text(errors="replace")
            if re.search(rf"^Unique ID: {re.escape(self.probe)}\s*$", details, re.MULTILINE | re.IGNORECASE):
                try:
                    with (drive / file.name).open("wb") as copy:
                        copy.write(file.read_bytes())
                        copy.flush()
                        os.fsync(copy.fileno())
                except OSError as error:
                    raise DeviceError(f"cannot copy the image to {drive}: {error.strerror}") from error
                return
        label = self.board.flashing.drive_label or "board's"
        raise DeviceError(f"no {label} drive with the unique ID {self.probe} is mounted")

    def _needed[Setting](self, setting: Setting | None, key: str) -> Setting:
        if setting is None:
            raise InputError(f"the board {self.board.name} needs flashing.{key} for {self.tool}")
        return setting


def choose_flasher(
    board: Board, place: Place, probe: str | None = None, wanted: str | None = None
) -> Flasher:
    """The first of the board's tools that is installed. A probe is always named, never left to the tool."""
    names: list[str] = list(board.flashing.tools)
    if not names:
        raise InputError(
            f"the board {board.name} names no tool in flashing.tools; build it, and use your own"
        )
    if wanted is not None and wanted not in names:
        raise InputError(f"{board.name} is not flashed with {wanted!r}; {suggest(wanted, names)}")
    tools = [tool(name) for name in ([wanted] if wanted else names)]
    chosen = next((each.name for each in tools if each.found), None)
    if chosen is None:
        ways = " or ".join(f"{each.name} ({each.install})" for each in tools)
        raise DeviceError(f"flashing {board.name} needs {ways}")
    if chosen not in PROBE_TOOLS:
        return Flasher(board, chosen, place)
    probe = probe or place.usb_serial
    if probe is None:
        raise InputError(
            f"{place.port} has no USB serial number to find its debug probe by; "
            "give the probe's with --probe, or as probe in the robot file"
        )
    if not re.fullmatch(r"\w[\w:.-]*", probe, re.ASCII):  # OpenOCD would read other characters as Tcl
        raise InputError(f"{probe!r} is not a probe's serial number")
    return Flasher(board, chosen, place, probe)
