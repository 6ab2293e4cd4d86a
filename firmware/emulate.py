"""Runs a real image in a separate process, behind a port that pyserial opens like any other."""

import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from ..common.errors import DeviceError, InputError
from ..common.files import PathLike
from .emulators.base import Emulator
from .emulators.process import in_own_process
from .hardware.board_file import BOARD_FILE, DEFAULT_BOARD, Board, load_board
from .image import Image
from .lookup import find_class
lazy from ..circuit.controller import ControllerLike
lazy from .build import temporary_image

# A crashing emulator closes its socket a moment before it exits.
LAST_WORDS_SECONDS = 0.3

Links = tuple[socket.socket | None, socket.socket | None]


class EmulatedBoard:
    def __init__(self, image: Image, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout is not None
        self.image = image
        self._process = process
        self.port = process.stdout.readline().decode().strip()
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
        lines: list[str] = self._process.stderr.read().decode(errors="replace").splitlines()
        return lines[-1] if lines else f"its process ended with status {self._process.returncode}"


@contextmanager
def emulate(controller: ControllerLike, *, board: PathLike = DEFAULT_BOARD) -> Iterator[EmulatedBoard]:
    """Builds the controller's image, and serves it for as long as the `with` block lasts."""
    with temporary_image(controller, board) as image, emulate_image(image) as emulated:
        yield emulated


@contextmanager
def emulate_image(
    image: Image, links: Links = (None, None), bootloader: Path | None = None
) -> Iterator[EmulatedBoard]:
    """Serves what the image's files hold now. `links` are connected sockets for the neighbours' UARTs."""
    board = load_board(image.board_reference)
    emulator, core = emulator_of(board), board.core()
    if any(links) and not (emulator.has_neighbour_links and board.neighbour_links):
        raise InputError(f"the emulator of {board.name} has no neighbour links")
    if bootloader and not emulator.has_bootloader:
        raise InputError(f"the board {board.name} has no bootloader to emulate")
    if emulator.program and not emulator.is_installed():
        raise DeviceError(f"{emulator.program} is not installed; get it with `{emulator.install}`")
    with TemporaryDirectory(prefix="evoflash-", ignore_cleanup_errors=True) as scratch:
        serve = emulator(
            machine=board.emulator.machine if board.emulator else "",
            image=image.file(emulator.takes) if emulator.takes else image.files[0].parent,
            memory=core.memory if core else (),
            neighbours=[link.fileno() if link else None for link in links if board.neighbour_links],
            bootloader=bootloader,
            scratch=Path(scratch),
        ).serve
        with in_own_process(serve, [link.fileno() for link in links if link]) as process:
            emulated = EmulatedBoard(image, process)
            try:
                yield emulated
            except DeviceError:
                emulated.wait(LAST_WORDS_SECONDS)  # reports a crash, rather than the dead link that it caused
                raise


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


def emulate_bootloader(image: Image, bootloader: PathLike) -> AbstractContextManager[EmulatedBoard]:
    """A chip that holds `image` and the bootloader of a HEX file, on a pty. Opening that resets it."""
    return emulate_image(image, bootloader=Path(bootloader))


def emulator_of(board: Board) -> type[Emulator]:
    if board.emulator is None:
        raise InputError(f"the board {board.name} has no emulator; `run` and `hil` can take a --port")
    key = f"{board.folder / BOARD_FILE}: emulator.program"
    return find_class(Emulator, "emulators", board.emulator.program, key)
