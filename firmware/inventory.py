"""What `evoflash boards` lists: the boards with their tools, and the USB serial ports."""

from dataclasses import dataclass

from serial.tools.list_ports import comports

from ..common.files import PathLike
from .emulate import emulator_of
from .flashers.choose import flashers_of
from .hardware.board_file import Board, board_names, load_board
from .tools import Tool


@dataclass(frozen=True)
class BoardTools:
    """Any one of `flash` is enough."""

    name: str
    description: str
    build: Tool | None
    emulate: Tool | None
    flash: list[Tool]


@dataclass(frozen=True)
class SerialPort:
    port: str
    usb_serial: str | None
    description: str


@dataclass(frozen=True)
class Inventory:
    boards: list[BoardTools]
    ports: list[SerialPort]


def boards(board: PathLike | None = None) -> Inventory:
    """Lists one `board`, or else the built-in ones. No port is opened."""
    ports = [
        SerialPort(found.device, found.serial_number, found.description)
        for found in sorted(comports())
        if found.vid is not None
    ]
    return Inventory([_tools_of(load_board(name)) for name in ([board] if board else board_names())], ports)


def _tools_of(board: Board) -> BoardTools:
    emulate = None
    if board.emulator:
        emulator = emulator_of(board)
        emulate = Tool(emulator.program or board.emulator.program, emulator.is_installed(), emulator.install)
    flash = [Tool(name, each.is_installed(), each.install) for name, each in flashers_of(board).items()]
    return BoardTools(board.name, board.description, board.build_tool(), emulate, flash)
