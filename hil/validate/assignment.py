"""Decides what stands for each module, a port, an emulated board or the simulator, and which image it holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

from ...circuit.controller import Controller
from ...common.errors import InputError
from ...firmware.build import build_module
from ...firmware.hardware.board_file import BuildOptions, board_names, load_board
from ...firmware.hardware.module import Module
from ...firmware.hardware.robot_file import RobotConfig
from ...firmware.hardware.usb_ports import device_of, locate
from ...firmware.image import Image
from ..link.session import Identity

EMULATE, SIMULATE = "emulate:", "simulate"


@dataclass(frozen=True)
class Slot:
    """A module that has a board: one on `port`, or else an emulated `board`."""

    module: int
    port: str | None
    board: str | None = None


def check_port_count(ports: Sequence[str], modules: int) -> None:
    if len(ports) > modules:
        raise InputError(f"{len(ports)} ports were given, but the robot has only {modules} module(s)")


def assign_boards(
    ports: Sequence[str], emulate: str | None, robot: RobotConfig | None, modules: int
) -> list[Slot]:
    if not (ports or emulate or robot):
        raise InputError("give the ports of boards, a robot file, or a board to emulate")
    if robot and len(robot.modules) > modules:
        raise InputError(
            f"{robot.file} has {len(robot.modules)} modules, but the task has only {modules}; set task.modules"
        )
    check_port_count(ports, len(robot.modules) if robot else modules)
    wired = robot.modules if robot and not ports else ()
    named = [*ports, *(locate(each).port if each.port or each.usb_serial else None for each in wired)]
    otherwise = EMULATE + load_board(emulate).reference if emulate else SIMULATE
    slots = []
    for module, given in zip_longest(range(modules), named):
        port = otherwise if given is None else given
        if port.startswith(EMULATE):
            slots.append(Slot(module, None, load_board(port.removeprefix(EMULATE)).reference))
        elif port != SIMULATE:
            if any(slot.port and device_of(slot.port) == device_of(port) for slot in slots):
                raise InputError(f"the port {port} was given twice")
            slots.append(Slot(module, port))
    if not slots:
        raise InputError("no module has a board, so there is nothing to validate; give a port or --emulate")
    return slots


@dataclass
class Images:
    """What each board should hold: the `image` given, the robot file's, or a build without wiring."""

    controller: Controller
    image: Image | None
    modules: Sequence[Module]
    folder: Path
    options: BuildOptions
    _built: dict[str, Image] = field(default_factory=dict)

    def named(self, slot: Slot) -> Image | None:
        """None for a port of which nothing was said."""
        if self.image:
            if slot.board and self.image.board != load_board(slot.board).name:
                raise InputError(f"the image is for {self.image.board}, not {slot.board}")
            return self.image
        if slot.module < len(self.modules) and slot.board in (None, self.modules[slot.module].board):
            return self._build(self.modules[slot.module])
        return self._build(Module(board=slot.board)) if slot.board else None

    def guess(self, found: Identity) -> Image | None:
        is_built_in = found.board in board_names()
        return self._build(Module(board=found.board, id=found.module)) if is_built_in else None

    def _build(self, module: Module) -> Image:
        key = module.model_dump_json()
        if key not in self._built:
            out = self.folder / str(len(self._built))
            self._built[key] = build_module(self.controller, module, out, **self.options)
        return self._built[key]
