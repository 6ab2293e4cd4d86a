"""The outside programs that boards need: whether each is there, and how to get it."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from serial.tools.list_ports import comports

from .hardware.board_file import Board, NativeBoard, board_names, load_board

INSTALL = {
    "arm-none-eabi-gcc": "apt install gcc-arm-none-eabi",
    "avr-gcc": "apt install gcc-avr avr-libc",
    "avrdude": "apt install avrdude",
    "micropython": "conda install -c conda-forge micropython",
    "openocd": "apt install openocd",
    "pyocd": "pip install pyocd",
    "qemu-system-arm": "apt install qemu-system-arm",
    "simavr": "apt install gcc libsimavr-dev libelf-dev",
}
BUILT_IN = ("zig", "unicorn", "mpremote", "drive", "host")
SIMAVR_HEADERS = [Path(root) / "simavr" / "sim_avr.h" for root in ("/usr/include", "/usr/local/include")]


@dataclass(frozen=True)
class Tool:
    name: str
    found: bool
    install: str | None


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


def boards() -> Inventory:
    """The built-in boards with their tools, and the USB serial ports. No port is opened."""
    ports = [
        SerialPort(found.device, found.serial_number, found.description)
        for found in sorted(comports())
        if found.vid is not None
    ]
    return Inventory([_tools_of(load_board(name)) for name in board_names()], ports)


def tool(name: str) -> Tool:
    if name == "simavr":  # a library, which a small runner is compiled against
        return Tool(name, any(header.is_file() for header in SIMAVR_HEADERS), INSTALL[name])
    return Tool(name, name in BUILT_IN or shutil.which(name) is not None, INSTALL.get(name))


def _tools_of(board: Board) -> BoardTools:
    compiler = ("zig" if board.target else board.gcc) if isinstance(board, NativeBoard) else None
    program = board.emulator and {"qemu": "qemu-system-arm"}.get(
        board.emulator.program, board.emulator.program
    )
    return BoardTools(
        board.name,
        board.description,
        tool(compiler) if compiler else None,
        tool(program) if program else None,
        [tool(name) for name in board.flashing.tools],
    )
