"""The C runtime, a controller and a module's wiring as an Arduino library."""

import re
from dataclasses import dataclass
from pathlib import Path

from ...circuit.controller import Controller
from ...common.errors import InputError
from ...common.files import read_text
from ...common.leftovers import ARDUINO_LIBRARY
from ..hardware.board_file import LibraryBoard
from ..hardware.robot_file import Module
from ..hardware.wiring import Wiring, wire
from ..image import Image
from ..image_folder import write_image
from .sources import runtime_sources, with_identity

MANIFEST = "library.properties"
PORT_FILES = (MANIFEST, "src/Evoflash.h", "src/ef_arduino.cpp", "examples/Module/Module.ino")


@dataclass(frozen=True, kw_only=True)
class LibraryImage(Image):
    """Its sizes are known only once a sketch is compiled, and it reports a CRC of 0."""

    library: Path

    @property
    def files(self) -> list[Path]:
        return [self.library / MANIFEST]


def build_library(
    controller: Controller,
    board: LibraryBoard,
    module: Module,
    out: Path,
    optimize: str | None,
    compiler: str | None,
) -> LibraryImage:
    if compiler is not None:
        raise InputError(f"the board {board.name} is a library, which your own Arduino tools compile")
    wiring, pins = _numbered(wire(controller, board, module))
    sources = runtime_sources(
        controller, wiring, module.hooks is not None, "size" if optimize is None else optimize
    )
    sources["ef_arduino_pins.h"] = f"/* Rendered from the robot file. */\n{', '.join([*pins, '-1'])}\n"
    if module.hooks is not None:
        suffix = Path(module.hooks).suffix
        if suffix not in (".c", ".cpp"):
            raise InputError(f"the hook file of an Arduino library ends in .c or .cpp: {module.hooks}")
        sources[f"user_hooks{suffix}"] = read_text(module.hooks)
    port = {name: read_text(board.folder / name) for name in PORT_FILES}
    sources, build_hash = with_identity(sources, controller, board.name, module.id, list(port.values()))
    texts = port | {f"src/{name}": text for name, text in sources.items()}
    files = {out / ARDUINO_LIBRARY / name: text.encode() for name, text in texts.items()}
    write_image(files, out / ARDUINO_LIBRARY, board.name, controller.hash)
    return LibraryImage(
        board=board.name,
        board_reference=board.reference,
        module=module.id,
        library=out / ARDUINO_LIBRARY,
        flash_bytes=None,
        ram_bytes=None,
        controller_hash=controller.hash,
        build_hash=build_hash,
        crc=0,
    )


def _numbered(wiring: Wiring) -> tuple[Wiring, list[str]]:
    """Names such as A0 mean something only to the core's C++, so the C gets indices into a table of them."""
    pins: list[str] = []

    def index(pin: object) -> int | None:
        if pin is None:
            return None
        if not re.fullmatch(r"0|[1-9]\d*|[A-Za-z_]\w*", str(pin), re.ASCII):
            raise InputError(f"an Arduino pin is a number or a name such as A0, not {pin!r}")
        pins.append(str(pin))
        return len(pins) - 1

    if any(actuator.use == "servo" for actuator in wiring.actuators):
        raise InputError("the Arduino API has no servo; drive it from a hook, with your core's servo library")
    numbered = wiring._replace(
        sensors=[sensor._replace(pin=index(sensor.pin)) for sensor in wiring.sensors],
        actuators=[
            each._replace(pin=index(each.pin), direction=index(each.direction)) for each in wiring.actuators
        ],
        arm_pin=index(wiring.arm_pin),
    )
    return numbered, pins
