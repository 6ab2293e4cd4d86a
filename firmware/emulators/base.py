"""What every emulator is: one subclass of `Emulator` in `emulators/NAME.py`."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from ..tools import ToolUser


@dataclass(frozen=True)
class Emulator(ToolUser):
    """It is pickled to a process of its own, which starts quickly as long as its file imports nothing heavy."""

    takes: ClassVar[str | None] = ".bin"  # the format of the image; None for the folder of its files
    has_neighbour_links: ClassVar[bool] = False
    has_bootloader: ClassVar[bool] = False
    counts_cycles: ClassVar[bool] = False  # if so, the chip's own clock gives the true time of a step

    machine: str
    image: Path
    memory: tuple[int, ...]  # as in `Core`
    neighbours: list[int | None]  # a connected socket or None for each neighbour UART that the board has
    bootloader: Path | None  # a HEX file
    scratch: Path  # an empty folder, which the parent removes

    def serve(self) -> None:
        """Prints its port, and serves that for ever."""
        raise NotImplementedError
