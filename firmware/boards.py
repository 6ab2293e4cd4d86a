"""A board is a folder under `ports/`: a `board.toml`, and the C that it names."""

import tomllib
from pathlib import Path

from ..errors import InputError
from ..files import read_text, suggest
from ..validation import Options, validate

PORTS = Path(__file__).parent / "ports"


class Region(Options):
    origin: int
    size: int


class Board(Options):
    name: str
    folder: Path
    description: str
    target: str
    cpu: str
    chip: str  # the emulator's model of it
    sources: list[str]
    linker_script: str
    flash: Region
    ram: Region


def board_names() -> list[str]:
    return sorted(file.parent.name for file in PORTS.glob("*/board.toml"))


def load_board(name: str) -> Board:
    if name not in board_names():
        raise InputError(f"unknown board {name!r}; {suggest(name, board_names())}")
    folder = PORTS / name
    return validate(
        Board, {**tomllib.loads(read_text(folder / "board.toml")), "name": name, "folder": folder}
    )
