"""`kind = "library"`: the image is an Arduino library of the C runtime, a controller and a module's wiring."""

import re
from dataclasses import dataclass
from pathlib import Path

from ...common.errors import InputError
from ...common.files import read_text
from ...common.leftovers import ARDUINO_LIBRARY
from ..hardware.board_file import Board, BuildOptions
from ..hardware.module import Module
from ..hardware.wiring import ModuleWiring, wire
from ..image import Image
from ..image_folder import write_image
lazy from ...circuit.controller import Controller
lazy from .sources import runtime_sources, with_identity

MANIFEST = "library.properties"
BOARD_FILES = (MANIFEST, "src/Evoflash.h", "src/ef_arduino.cpp", "examples/Module/Module.ino")


@dataclass(frozen=True, kw_only=True)
class LibraryImage(Image):
    """Its sizes are known only once a sketch is compiled, and it reports a CRC of 0."""

    library: Path

    @property
    def files(self) -> list[Path]:
        return [self.library / MANIFEST]

    def summary(self) -> list[tuple[str, str]]:
        return [("library", "to compile and upload with your Arduino tools")]


class LibraryBoard(Board):
    """Its pins are whatever the Arduino core calls them."""

    def build(self, controller: Controller, module: Module, out: Path, options: BuildOptions) -> LibraryImage:
        if options.get("compiler") is not None:
            raise InputError(f"the board {self.name} is a library, which your own Arduino tools compile")
        if module.hooks and not module.hooks.endswith((".c", ".cpp")):
            raise InputError(f"the hook file of an Arduino library ends in .c or .cpp: {module.hooks}")
        wiring, pins = _numbered(wire(controller, self, module))
        sources = runtime_sources(controller, wiring, module.hooks, options.get("optimize") or "size")
        sources["ef_arduino_pins.h"] = f"/* Rendered from the robot file. */\n{', '.join([*pins, '-1'])}\n"
        fixed = {name: read_text(self.folder / name) for name in BOARD_FILES}
        sources, build_hash = with_identity(sources, controller, self.name, module.id, list(fixed.values()))
        texts = fixed | {f"src/{name}": text for name, text in sources.items()}
        files = {out / ARDUINO_LIBRARY / name: text.encode() for name, text in texts.items()}
        write_image(files, out / ARDUINO_LIBRARY, self.name, controller.hash)
        return LibraryImage(
            **self.image_fields(controller, module),
            library=out / ARDUINO_LIBRARY,
            flash_bytes=None,
            ram_bytes=None,
            build_hash=build_hash,
            crc=0,
        )


def _numbered(wiring: ModuleWiring) -> tuple[ModuleWiring, list[str]]:
    """Replaces each pin by its index in a table of names, since only the core's C++ knows a name such as A0."""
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
