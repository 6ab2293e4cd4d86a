"""Decides what stands for each module, a port, an emulated board or the simulator, and which image it holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...circuit.controller import Controller
from ...common.errors import InputError
from ...firmware.build import build_module
from ...firmware.flashers.usb_ports import device_of, locate
from ...firmware.hardware.board_file import board_names, load_board
from ...firmware.hardware.robot_file import Module, Robot
from ...firmware.image import Image
from ..link.session import Identity

EMULATE, SIMULATE = "emulate:", "simulate"


@dataclass(frozen=True)
class Seat:
    """A module that has a board: one on `port`, or else an emulated `board`."""

    module: int
    port: str | None
    board: str | None = None


def check_port_count(ports: Sequence[str], modules: int) -> None:
    if len(ports) > modules:
        raise InputError(f"{len(ports)} ports were given, but the robot has only {modules} module(s)")


def choose_seats(ports: Sequence[str], emulate: str | None, robot: Robot | None, modules: int) -> list[Seat]:
    if not (ports or emulate or robot):
        raise InputError("give the ports of boards, a robot file, or a board to emulate")
    check_port_count(ports, modules)
    if robot and len(robot.modules) > modules:
        raise InputError(
            f"{robot.file} has {len(robot.modules)} modules, but the task has only {modules}; set task.modules"
        )
    if robot and len(ports) > len(robot.modules):
        raise InputError(
            f"{len(ports)} ports were given, but the robot file has {len(robot.modules)} module(s)"
        )
    named: Sequence[str | None] = ports or [_port_of(module) for module in (robot.modules if robot else ())]
    otherwise = EMULATE + load_board(emulate).reference if emulate else SIMULATE
    seats = []
    for module in range(modules):
        port = named[module] if module < len(named) else None
        port = otherwise if port is None else port
        if port.startswith(EMULATE):
            seats.append(Seat(module, None, load_board(port.removeprefix(EMULATE)).reference))
        elif port != SIMULATE:
            if any(seat.port and device_of(seat.port) == device_of(port) for seat in seats):
                raise InputError(f"the port {port} was given twice")
            seats.append(Seat(module, port))
    if not seats:
        raise InputError("no module has a board, so there is nothing to validate; give a port or --emulate")
    return seats


def _port_of(module: Module) -> str | None:
    return None if module.port is None and module.usb_serial is None else locate(module).port


class Images:
    """What each board should hold: the `image` given, the robot file's, or a build without wiring."""

    def __init__(
        self,
        controller: Controller,
        image: Image | None,
        robot: Robot | None,
        folder: Path,
        optimize: str | None,
        compiler: str | None,
    ) -> None:
        if image and robot:
            raise InputError("a robot file says what the boards hold, so give no image")
        self._controller, self._image, self._folder = controller, image, folder
        self._modules = robot.modules if robot else ()
        self._optimize, self._compiler = optimize, compiler
        self._built: dict[str, Image] = {}

    def named(self, seat: Seat) -> Image | None:
        """None for a port of which nothing was said."""
        if self._image:
            if seat.board and self._image.board != load_board(seat.board).name:
                raise InputError(f"the image is for {self._image.board}, not {seat.board}")
            return self._image
        if seat.module < len(self._modules) and seat.board in (None, self._modules[seat.module].board):
            return self._build(self._modules[seat.module])
        return self._build(Module(board=seat.board)) if seat.board else None

    def guess(self, found: Identity) -> Image | None:
        return (
            self._build(Module(board=found.board, id=found.module)) if found.board in board_names() else None
        )

    def _build(self, module: Module) -> Image:
        key = module.model_dump_json()
        if key not in self._built:
            out = self._folder / str(len(self._built))
            self._built[key] = build_module(
                self._controller, module, out, optimize=self._optimize, compiler=self._compiler
            )
        return self._built[key]
