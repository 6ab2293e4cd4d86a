"""Runs a real image in a separate process, behind a port that pyserial opens like any other."""

import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property

from ..circuit.controller import ControllerLike
from ..common.errors import DeviceError, InputError
from ..common.files import PathLike
from .build import temporary_image
from .hardware.board_file import NativeBoard, load_board
from .image import Image, NativeImage

# A crashing emulator closes its socket a moment before it exits.
LAST_WORDS_SECONDS = 0.3
EXIT_SECONDS = 5

Links = tuple[socket.socket | None, socket.socket | None]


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
def emulate(controller: ControllerLike, *, board: PathLike = "microbit") -> Iterator[EmulatedBoard]:
    """Builds the controller's image, and serves it for as long as the `with` block lasts."""
    with temporary_image(controller, board) as image, emulate_image(image) as emulated:
        yield emulated


@contextmanager
def emulate_image(image: Image, links: Links = (None, None)) -> Iterator[EmulatedBoard]:
    """Serves what the image's files hold now. `links` are connected sockets for the neighbours' UARTs."""
    descriptors = [-1 if link is None else link.fileno() for link in links]
    with _serve(
        image, _command(image, descriptors), [number for number in descriptors if number >= 0]
    ) as board:
        yield board


@contextmanager
def emulate_chain(images: Sequence[Image]) -> Iterator[list[EmulatedBoard]]:
    """Serves each image, with its right UART joined to the next one's left."""
    with ExitStack() as stack:
        ends = [stack.enter_context(end) for _ in images[1:] for end in socket.socketpair()]
        lefts, rights = [None, *ends[1::2]], [*ends[::2], None]
        yield [
            stack.enter_context(emulate_image(image, (left, right)))
            for image, left, right in zip(images, lefts, rights, strict=True)
        ]


@contextmanager
def emulate_bootloader(image: NativeImage, bootloader: PathLike) -> Iterator[EmulatedBoard]:
    """An AVR that holds `image` and the bootloader of a HEX file, on a pty. Opening that resets it."""
    emulator = load_board(image.board_reference).emulator
    if emulator is None or emulator.program != "simavr":
        raise InputError(f"the board {image.board} has no bootloader to emulate")
    with _serve(
        image, _python("emulators.server", "bootloader", emulator.machine, image.bin, bootloader)
    ) as board:
        yield board


@contextmanager
def _serve(image: Image, command: list[str], descriptors: Sequence[int] = ()) -> Iterator[EmulatedBoard]:
    """The command prints its port as its first line, and ends when its standard input closes."""
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        pass_fds=descriptors,
        start_new_session=True,  # Ctrl-C is for the parent to handle
    ) as process:
        assert process.stdin is not None
        try:
            emulated = EmulatedBoard(image, process)
            try:
                yield emulated
            except DeviceError:
                emulated.wait(LAST_WORDS_SECONDS)  # a crash says more than the dead link that it caused
                raise
        finally:
            process.stdin.close()  # it then takes its own children with it
            with suppress(subprocess.TimeoutExpired):
                process.wait(EXIT_SECONDS)
            process.kill()


def _command(image: Image, links: list[int]) -> list[str]:
    board = load_board(image.board_reference)
    if board.emulator is None:
        raise InputError(f"the board {board.name} has no emulator")
    program, machine = board.emulator.program, board.emulator.machine
    if max(links) >= 0 and not (program == "qemu" and board.neighbour_links):
        raise InputError(f"the emulator of {board.name} has no neighbour links")
    if not (isinstance(board, NativeBoard) and isinstance(image, NativeImage)):
        return _python("emulators.micropython.server", "image", image.files[0].parent)
    if program == "qemu":
        return _python(
            "emulators.server", program, machine, image.bin, *(links if board.neighbour_links else ())
        )
    if program == "host":
        return _python("emulators.server", program, machine, image.elf, image.bin)
    memory = (board.flash.origin, board.flash.size, board.ram.origin, board.ram.size)
    return _python("emulators.server", program, machine, image.bin, *memory)


def _python(module: str, *arguments: object) -> list[str]:
    # -P: files in the user's folder must not shadow modules.
    return [sys.executable, "-P", "-m", f"{__package__}.{module}", *map(str, arguments)]
