"""A board is a folder with a `board.toml`: one of those under `ports/`, or a user's own."""

import re
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from pydantic import ConfigDict, Field

from ...common.errors import InputError
from ...common.files import PathLike, suggest
from ...common.schema import Options
from ...common.toml_files import read_tables, validate_table
from ..image import Image
from ..lookup import find_class
from ..protocol import BOARD_NAME_BYTES
from ..tools import Tool
from .module import Module
lazy from ...circuit.controller import Controller

BUILT_IN_BOARDS = Path(__file__).parents[1] / "ports"
BOARD_FILE = "board.toml"
DEFAULT_BOARD = "microbit"


class Flashing(Options):
    """`tools` are in order of preference. Each flasher declares and checks its own further keys."""

    model_config = ConfigDict(extra="allow")
    tools: list[str] = Field(default_factory=list)


class Emulation(Options):
    program: str
    machine: str = ""


class BuildOptions(TypedDict, total=False):
    optimize: str | None
    compiler: str | None


class Core(NamedTuple):
    """A processor that runs an image directly. `memory` is the origin and size of flash, then of RAM."""

    cpu: str | None
    clock_mhz: int | None
    memory: tuple[int, int, int, int]


class Board(Options):
    """A kind of board is a subclass in `builders/KIND.py`, whose fields are the keys of its board.toml."""

    name: str
    folder: Path
    kind: str
    description: str
    neighbour_links: bool = False
    flashing: Flashing = Flashing()
    emulator: Emulation | None = None

    @property
    def reference(self) -> str:
        """What `load_board` takes to find it again, from any working folder."""
        return self.name if self.folder.parent == BUILT_IN_BOARDS.resolve() else str(self.folder)

    def build(self, controller: Controller, module: Module, out: Path, options: BuildOptions) -> Image:
        raise NotImplementedError

    def image_fields(self, controller: Controller, module: Module) -> dict[str, Any]:
        """The fields of an `Image` that every kind fills alike."""
        names = {"board": self.name, "board_reference": self.reference}
        return {**names, "module": module.id, "controller_hash": controller.hash}

    def build_tool(self) -> Tool | None:
        return None

    def core(self) -> Core | None:
        return None

    def pin_id(self, use: str, pin: object, user: str) -> object:
        """What the runtime calls a pin of a robot file. `user` is what is wired to it."""
        return pin

    def takes_frames(self, port: str) -> bool:
        """Whether the board on this serial port may be sent frames now."""
        return True


def board_names() -> list[str]:
    return sorted(file.parent.name for file in BUILT_IN_BOARDS.glob(f"*/{BOARD_FILE}"))


def load_board(board: PathLike, base: Path = Path()) -> Board:
    """`board` is a built-in name, or a path from `base` to a board's folder or its board.toml."""
    folder = BUILT_IN_BOARDS / board if board in board_names() else base / board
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
    tables = {"kind": "native", **read_tables(file), "name": folder.name, "folder": folder}
    return validate_table(find_class(Board, "builders", tables["kind"], f"{file}: kind"), tables, file)
