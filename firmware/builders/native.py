"""Compiles a controller, the runtime and a board's port into an image, and checks that it fits."""

import tempfile
import zlib
from pathlib import Path

from ...circuit.controller import Controller
from ...codegen.c.tune import GOALS, tune
from ...codegen.export import c_plan
from ...common.errors import DeviceError, InputError
from ..hardware.board_file import NativeBoard
from ..hardware.robot_file import Module
from ..image import NativeImage
from ..image_folder import write_image
from . import elf
from .compilers import Compiler, find_compiler
from .intel_hex import intel_hex
from .sources import HOOK_FILE, LINKER_SCRIPT, gather

LEVELS = {"speed": "-O2", "size": "-Os"}


def build_native(
    controller: Controller,
    board: NativeBoard,
    module: Module,
    out: Path,
    optimize: str | None,
    compiler: str | None,
) -> NativeImage:
    """Writes BOARD.elf, .hex and .bin into `out`."""
    tool = find_compiler(board, compiler)
    for goal in [optimize] if optimize else GOALS:
        sources, build_hash = gather(controller, board, module, [tool.name, *tool.flags, LEVELS[goal]], goal)
        with tempfile.TemporaryDirectory(prefix="evoflash-") as scratch:
            try:
                program = _link(tool, sources, LEVELS[goal], Path(scratch), module.hooks)
            except DeviceError:
                _check_tables(controller, board, optimize or "size")
                raise
            origin, flash = elf.flash_contents(program)
            stack_bytes = elf.stack_bound(program)
            ram_bytes = elf.static_ram_bytes(program) + stack_bytes
            linked = program.read_bytes()
        shortage = _shortage(board, len(flash), ram_bytes, stack_bytes)
        if not shortage:
            break
    else:
        raise InputError(f"optimized for {goal}, the image does not fit {board.name}: it needs {shortage}")
    if board.linker_script is not None and origin != board.flash.origin:
        raise InputError(
            f"the image starts at {origin:#x}, and the flash of {board.name} at {board.flash.origin:#x}"
        )

    contents = {"elf": linked, "hex": intel_hex(origin, flash).encode(), "bin": flash}
    paths = {kind: out / f"{board.name}.{kind}" for kind in contents}
    write_image({paths[kind]: contents[kind] for kind in paths}, out, board.name, controller.hash)
    return NativeImage(
        board=board.name,
        board_reference=board.reference,
        module=module.id,
        optimize=goal,
        compiler=tool.name,
        **paths,
        flash_bytes=len(flash),
        ram_bytes=ram_bytes,
        stack_bytes=stack_bytes,
        flash_capacity=board.flash.size,
        ram_capacity=board.ram.size,
        controller_hash=controller.hash,
        build_hash=build_hash,
        crc=zlib.crc32(flash),
    )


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


def _check_tables(controller: Controller, board: NativeBoard, goal: str) -> None:
    """A compiler gives up on an array beyond the chip's addresses, before there is an image to measure."""
    needed = tune(c_plan(controller, goal), goal).table_bytes
    if needed > board.flash.size:
        raise InputError(
            f"optimized for {goal}, the image does not fit {board.name}: its tables alone need "
            f"{needed:,} bytes of flash, and there are {board.flash.size:,}"
        )


def _shortage(board: NativeBoard, flash_bytes: int, ram_bytes: int, stack_bytes: int) -> str | None:
    if flash_bytes > board.flash.size:
        return f"{flash_bytes:,} bytes of flash, and there are {board.flash.size:,}"
    if ram_bytes > board.ram.size:
        return f"{ram_bytes:,} bytes of RAM ({stack_bytes:,} of them stack), and there are {board.ram.size:,}"
    return None
