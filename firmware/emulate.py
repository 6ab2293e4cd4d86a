"""Runs a real image in a separate process, behind a port that pyserial opens like any other."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from ..errors import DeviceError, InputError
from ..evolve.circuit.controller import ControllerLike
from .boards import NativeBoard, load_board
from .build import temporary_image
from .image import Image, NativeImage

# A crashing emulator closes its socket a moment before it exits.
LAST_WORDS_SECONDS = 0.3


class EmulatedBoard:
    def __init__(self, image: Image, process: subprocess.Popen[str]) -> None:
        assert process.stdout is not None
        self.image = image
        self._process = process
        self.port = process.stdout.readline().strip()
        if not self.port:
            self.wait()

    def wait(self, timeout: float | None = None) -> None:
        """Blocks until interrupted, or for `timeout` seconds. Raises DeviceError if the emulator stops."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout)
            raise DeviceError(f"the emulated {self.image.board} stopped: {self._last_words}")

    @cached_property
    def _last_words(self) -> str:
        assert self._process.stderr is not None
        lines: list[str] = self._process.stderr.read().splitlines()
        return lines[-1] if lines else f"its process ended with status {self._process.returncode}"


@contextmanager
def emulate(controller: ControllerLike, *, board: str = "microbit") -> Iterator[EmulatedBoard]:
    """Builds the controller's image, and serves it for as long as the `with` block lasts."""
    with temporary_image(controller, board) as image, emulate_image(image) as emulated:
        yield emulated


@contextmanager
def emulate_image(image: Image) -> Iterator[EmulatedBoard]:
    """Serves what the image's files hold now."""
    with subprocess.Popen(
        _command(image),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        start_new_session=True,  # Ctrl-C is for the parent to handle
    ) as process:
        try:
            emulated = EmulatedBoard(image, process)
            try:
                yield emulated
            except DeviceError:
                emulated.wait(LAST_WORDS_SECONDS)  # a crash says more than the dead link that it caused
                raise
        finally:
            process.kill()


def _command(image: Image) -> list[str]:
    """A process that prints its port as its first line, and ends when its standard input closes."""
    board = load_board(image.board_reference)
    if isinstance(board, NativeBoard) and isinstance(image, NativeImage):
        memory = (board.flash.origin, board.flash.size, board.ram.origin, board.ram.size)
        # -P: files in the user's folder must not shadow modules.
        return [
            sys.executable,
            "-P",
            "-m",
            f"{__package__}.emulator",
            "nrf51",
            str(image.bin),
            *map(str, memory),
        ]
    raise InputError(f"the board {board.name} has no emulator")
