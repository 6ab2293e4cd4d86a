"""`kind = "native"`: the image is C, compiled with the board's own sources and checked to fit."""

import shutil
import tempfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from ...common.errors import DeviceError, InputError
from ...common.files import read_text
from ...common.schema import Options
from ..hardware.board_file import BUILT_IN_BOARDS, Board, BuildOptions, Core
from ..hardware.module import Module
from ..hardware.wiring import wire
from ..image import Image
from ..image_folder import write_image
from ..tools import Tool
from .intel_hex import intel_hex
lazy from ...circuit.controller import Controller
lazy from ...codegen.c.tune import GOALS, tune
lazy from ...codegen.export import c_plan
lazy from . import elf
lazy from .compilers import INSTALL, Compiler, gnu, zig
lazy from .sources import render_file, runtime_sources, with_identity

LEVELS = {"speed": "-O2", "size": "-Os"}
LINKER_SCRIPT = "link.ld"
HOOK_FILE = "user_hooks.c"

PinNumbers = dict[str, Annotated[int, Field(ge=0, le=254)]]


class Pins(Options):
    """For each use, the names in a robot file and the numbers that the board's C hooks get."""

    adc: PinNumbers = Field(default_factory=dict)
    pwm: PinNumbers = Field(default_factory=dict)
    servo: PinNumbers = Field(default_factory=dict)
    digital: PinNumbers = Field(default_factory=dict)


class Region(Options):
    origin: int = Field(ge=0)
    size: int = Field(gt=0)


@dataclass(frozen=True, kw_only=True)
class NativeImage(Image):
    """`ram_bytes` includes `stack_bytes`, an upper bound."""

    flash_bytes: int
    ram_bytes: int
    optimize: str
    compiler: str
    elf: Path
    hex: Path
    bin: Path
    stack_bytes: int
    flash_capacity: int
    ram_capacity: int

    @property
    def files(self) -> list[Path]:
        return [self.hex]

    @property
    def written(self) -> list[Path]:
        return [self.elf, self.hex, self.bin]

    def summary(self) -> list[tuple[str, str]]:
        flash = f"{self.flash_bytes:,} of {self.flash_capacity:,} bytes on {self.board}"
        ram = f"{self.ram_bytes:,} of {self.ram_capacity:,} bytes, stack included"
        return [("flash", f"{flash}, made for {self.optimize}"), ("RAM", ram)]


class NativeBoard(Board):
    """`target` is for zig, and `gcc` names the GNU compiler."""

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

    def build_tool(self) -> Tool | None:
        if self.target:
            return Tool("zig", True, None)
        return Tool(self.gcc, bool(shutil.which(self.gcc)), INSTALL.get(self.gcc)) if self.gcc else None

    def core(self) -> Core:
        memory = self.flash.origin, self.flash.size, self.ram.origin, self.ram.size
        return Core(self.cpu, self.clock_mhz, memory)

    def pin_id(self, use: str, pin: object, user: str) -> int:
        numbers: dict[str, int] = getattr(self.pins, use)
        if str(pin) not in numbers:
            choices = ", ".join(numbers) or "none"
            raise InputError(f"{user}: {self.name} has no {use} pin {str(pin)!r}; it has {choices}")
        return numbers[str(pin)]

    def build(self, controller: Controller, module: Module, out: Path, options: BuildOptions) -> NativeImage:
        """Writes BOARD.elf, .hex and .bin into `out`."""
        tool, optimize = self._compiler(options.get("compiler")), options.get("optimize")
        for goal in [optimize] if optimize else GOALS:
            recipe = [tool.name, *tool.flags, LEVELS[goal]]
            sources, build_hash = gather(controller, self, module, recipe, goal)
            with tempfile.TemporaryDirectory(prefix="evoflash-") as scratch:
                try:
                    program = _link(tool, sources, LEVELS[goal], Path(scratch), module.hooks)
                except DeviceError:
                    self._check_tables(controller, optimize or "size")
                    raise
                origin, flash = elf.flash_contents(program)
                stack_bytes = elf.stack_bound(program)
                ram_bytes = elf.static_ram_bytes(program) + stack_bytes
                linked = program.read_bytes()
            shortage = self._shortage(len(flash), ram_bytes, stack_bytes)
            if not shortage:
                break
        else:
            raise InputError(f"optimized for {goal}, the image does not fit {self.name}: it needs {shortage}")
        if self.linker_script is not None and origin != self.flash.origin:
            raise InputError(
                f"the image starts at {origin:#x}, and the flash of {self.name} at {self.flash.origin:#x}"
            )

        contents = {"elf": linked, "hex": intel_hex(origin, flash).encode(), "bin": flash}
        paths: dict[str, Any] = {kind: out / f"{self.name}.{kind}" for kind in contents}
        write_image({paths[kind]: contents[kind] for kind in paths}, out, self.name, controller.hash)
        return NativeImage(
            **self.image_fields(controller, module),
            optimize=goal,
            compiler=tool.name,
            **paths,
            flash_bytes=len(flash),
            ram_bytes=ram_bytes,
            stack_bytes=stack_bytes,
            flash_capacity=self.flash.size,
            ram_capacity=self.ram.size,
            build_hash=build_hash,
            crc=zlib.crc32(flash),
        )

    def source_file(self, name: str) -> Path:
        """The file in the board's folder, or else evoflash's own, such as cortex_m/start.c."""
        own, shared = self.folder / name, BUILT_IN_BOARDS / name
        return shared if shared.is_file() and not own.is_file() else own

    def _compiler(self, choice: str | None) -> Compiler:
        if choice == "zig" or (choice is None and self.target is not None):
            if self.target is None or self.cpu is None:
                raise InputError(f"zig cannot build for {self.name}: its board.toml has no target and cpu")
            return zig(self.target, self.cpu)
        program = self.gcc if choice in (None, "gcc") else choice
        if program is None:
            raise InputError(f"the board.toml of {self.name} names no gcc")
        return gnu(program, self.gcc_flags, self.name)

    def _check_tables(self, controller: Controller, goal: str) -> None:
        """Names tables that are too large as the cause of a failed compilation, which leaves nothing to measure."""
        needed = tune(c_plan(controller, goal), goal).table_bytes
        if needed > self.flash.size:
            raise InputError(
                f"optimized for {goal}, the image does not fit {self.name}: its tables alone need "
                f"{needed:,} bytes of flash, and there are {self.flash.size:,}"
            )

    def _shortage(self, flash_bytes: int, ram_bytes: int, stack_bytes: int) -> str | None:
        if flash_bytes > self.flash.size:
            return f"{flash_bytes:,} bytes of flash, and there are {self.flash.size:,}"
        if ram_bytes > self.ram.size:
            return (
                f"{ram_bytes:,} bytes of RAM ({stack_bytes:,} of them stack), and there are {self.ram.size:,}"
            )
        return None


def gather(
    controller: Controller, board: NativeBoard, module: Module, tools: Sequence[str], optimize: str = "speed"
) -> tuple[dict[str, str], str]:
    """The source files of an image by name, and the build hash."""
    if module.hooks and not module.hooks.endswith(".c"):
        raise InputError(f"the hook file of a {board.name} is C, and its name ends in .c: {module.hooks}")
    files = runtime_sources(controller, wire(controller, board, module), module.hooks, optimize)
    if board.linker_script is not None:
        files[LINKER_SCRIPT] = render_file(board.source_file(board.linker_script), board=board)
    for source in board.sources:
        file = board.source_file(source)
        if file.name in files:
            raise InputError(f"the board {board.name} has a source named {file.name}, as another file is")
        files[file.name] = read_text(file)
    return with_identity(files, controller, board.name, module.id, tools)


def _link(tool: Compiler, sources: dict[str, str], level: str, folder: Path, hooks: str | None) -> Path:
    for name, text in sources.items():
        (folder / name).write_text(text, encoding="utf-8")
    units = sorted(name for name in sources if name.endswith((".c", ".S")))
    script = ["-T", LINKER_SCRIPT] if LINKER_SCRIPT in sources else []
    try:
        tool.run([level, *script, *units, "-o", "image.elf"], folder)
    except DeviceError as error:
        if hooks is not None and (HOOK_FILE in str(error) or "ef_user_" in str(error)):
            raise InputError(f"{hooks} does not build: {str(error).replace(HOOK_FILE, hooks)}") from error
        raise
    return folder / "image.elf"
