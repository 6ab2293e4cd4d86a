"""What every flasher is: one subclass of `Flasher` in `flashers/NAME.py`, or in a file of a board's folder."""

import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from ...common.errors import DeviceError
from ...common.schema import Options
from ..hardware.board_file import Board
from ..hardware.usb_ports import PortLocation
from ..image import Image
from ..tools import ToolUser

LONGEST_RUN_SECONDS = 180
LAST_LINES = 6


class Flasher(Options, ToolUser):
    """Writes to one board. The fields that a subclass adds are its keys in the board's `[flashing]` table.

    With `uses_probe`, it reaches the board through the debug probe whose serial number is `probe`.
    """

    uses_probe: ClassVar[bool] = False

    name: str
    board: Board
    location: PortLocation
    probe: str = ""

    def write(self, image: Image) -> None:
        """Writes the image and restarts the board, or raises DeviceError."""
        raise NotImplementedError

    def stored_module(self) -> int | None:
        """Called unless the user forces the write. Gives the module id that the board stores, if that can be
        read without a handshake, and raises InputError if writing would destroy the user's work."""
        return None

    def run(self, command: Sequence[str], folder: Path, keeps_port: bool = False) -> str:
        """Runs a program in `folder`, and gives its output. It is a DeviceError if the program fails or hangs.

        `keeps_port` says that the serial port stays throughout, so that its loss means a pulled cable.
        """
        port = Path(self.location.current_port()) if keeps_port else None
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            )
        except OSError as error:
            raise DeviceError(f"cannot run {command[0]}: {error.strerror}") from error
        with process:
            try:
                output = self._await_output(process, port if port and port.exists() else None)
            finally:
                process.kill()
        if process.returncode == 0:
            return output
        lines = list(dict.fromkeys(filter(None, map(str.strip, output.splitlines()))))
        last = lines[-1:] if "Traceback (most recent call last):" in lines else lines[-LAST_LINES:]
        raise DeviceError(f"{self.name} failed (status {process.returncode}): {' | '.join(last)}")

    def _await_output(self, process: subprocess.Popen[str], port: Path | None) -> str:
        """Gives up once `port` is unplugged, since avrdude would wait on it for ever."""
        for _ in range(LONGEST_RUN_SECONDS):
            is_gone = port is not None and not port.exists()
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=1)[0]
            if is_gone:
                raise DeviceError(f"{self.name} failed: {port} was unplugged")
        raise DeviceError(f"{self.name} did not finish in {LONGEST_RUN_SECONDS} s")
