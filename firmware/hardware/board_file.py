"""A board is a folder with a `board.toml`: one of those under `ports/`, or a user's own."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from ...common.errors import InputError
from ...common.files import PathLike, suggest
from ...common.schema import Options
from ...common.toml_files import read_tables, validate_table
from ..protocol import BOARD_NAME_BYTES

PORTS = Path(__file__).parents[1] / "ports"
BOARD_FILE = "board.toml"

PinNumbers = dict[str, Annotated[int, Field(ge=0, le=254)]]


class Pins(Options):
    """For each use, the names in a robot file and the numbers that the port's hooks get."""

    adc: PinNumbers = Field(default_factory=dict)
    pwm: PinNumbers = Field(default_factory=dict)
    servo: PinNumbers = Field(default_factory=dict)
    digital: PinNumbers = Field(default_factory=dict)


class Avrdude(Options):
    programmer: str
    part: str
    baud: int


class Flashing(Options):
    """`tools` are in order of preference; the other keys are what each of them needs."""

    tools: list[Literal["pyocd", "openocd", "drive", "avrdude", "mpremote"]] = Field(default_factory=list)
    pyocd_target: str | None = None
    openocd_scripts: list[str] = Field(default_factory=list)
    drive_label: str | None = None
    avrdude: Avrdude | None = None


class Emulator(Options):
    program: Literal["unicorn", "qemu", "simavr", "micropython", "host"]
    machine: str = ""


class Region(Options):
    origin: int = Field(ge=0)
    size: int = Field(gt=0)


class BoardBase(Options):
    name: str
    folder: Path
    description: str
    neighbour_links: bool = False
    flashing: Flashing = Flashing()
    emulator: Emulator | None = None

    @property
    def reference(self) -> str:
        """What `load_board` takes to find it again, from any working folder."""
        return self.name if self.folder.parent == PORTS.resolve() else str(self.folder)


class NativeBoard(BoardBase):
    """Its image is compiled C. `target` is for zig, and `gcc` names the GNU compiler."""

    kind: Literal["native"] = "native"
    target: str | None = None
    cpu: str | None = None
    clock_mhz: int | None = Field(default=None, gt=0)
    gcc: str | None = None
    gcc_flags: list[str] = Field(default_factory=list)
    sources: list[str]
    linker_script: str | None = None
    flash: Region
    ram: Region
    pins: Pins = Pins()


class Uart(Options):
    id: int
    tx: int | str
    rx: int | str


class PythonBoard(BoardBase):
    """Its image is MicroPython source, and its pins are whatever `machine.Pin` takes."""

    kind: Literal["python"]
    left_uart: Uart | None = None
    right_uart: Uart | None = None


class LibraryBoard(BoardBase):
    """Its image is an Arduino library, and its pins are whatever the core calls them."""

    kind: Literal["library"]


Board = NativeBoard | PythonBoard | LibraryBoard


def board_names() -> list[str]:
    return sorted(file.parent.name for file in PORTS.glob(f"*/{BOARD_FILE}"))


def load_board(board: PathLike, base: Path = Path()) -> Board:
    """`board` is a built-in name, or a path from `base` to a board's folder or its board.toml."""
    folder = PORTS / board if board in board_names() else base / board
    if folder.name == BOARD_FILE:
        folder = folder.parent
    file = folder / BOARD_FILE
    if not file.is_file():
        hint = suggest(str(board), board_names())
        raise InputError(f"unknown board {str(board)!r}, and not a folder with a {BOARD_FILE}; {hint}")
    folder = folder.resolve()
    if not re.fullmatch(rf"[A-Za-z0-9][\w-]{{0,{BOARD_NAME_BYTES - 1}}}", folder.name, re.ASCII):
        raise InputError(
            f"{folder}: a board's folder is named by 1 to {BOARD_NAME_BYTES} letters, digits, - or _"
        )
    tables = {**read_tables(file), "name": folder.name, "folder": folder}
    if tables.get("kind") == "python":
        return validate_table(PythonBoard, tables, file)
    if tables.get("kind") == "library":
        return validate_table(LibraryBoard, tables, file)
    return validate_table(NativeBoard, tables, file)
