"""Compiles a controller, the runtime and a board's port into a firmware image."""

import os
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from ..codegen.c_stages import GOALS, check_goal
from ..errors import DeviceError, InputError
from ..evolve.circuit.controller import ControllerLike, as_controller
from ..files import PathLike, cache_folder
from . import elf
from .boards import Board, load_board
from .image import NativeImage
from .outputs import write_outputs
from .protocol import ANY_MODULE
from .sources import LINKER_SCRIPT, gather

LEVELS = {"speed": "-O2", "size": "-Os"}
FLAGS = (
    "-std=c99",
    "-g",  # or zig would strip the symbols at -Os
    "-ffreestanding",
    "-fno-delete-null-pointer-checks",  # flash may start at address 0
    "-ffunction-sections",
    "-fdata-sections",
    "-fstack-size-section",
    "-Wl,--gc-sections",
    "-Wl,-e,ef_reset",
)


def build_native(controller, target, module, out, optimize, compiler):
    board, module = target.name, module.id
    if optimize is not None:
        check_goal(optimize)
    module_id = ANY_MODULE if module is None else module

    with tempfile.TemporaryDirectory(prefix="evoflash-") as scratch:
        folder = Path(scratch)
        for goal in [optimize] if optimize else GOALS:
            flags = ["-target", target.target, f"-mcpu={target.cpu}", LEVELS[goal], *FLAGS]
            sources, build_hash = gather(controller, target, module_id, [version("ziglang"), *flags], goal)
            program = _link(sources, flags, folder)
            flash_bytes, static_bytes = _sizes(program)
            stack_bytes = elf.stack_bound(program)
            shortage = _shortage(target, flash_bytes, static_bytes, stack_bytes)
            if not shortage:
                break
        else:
            raise InputError(f"optimized for {goal}, the image does not fit {board}: it needs {shortage}")
        _zig(folder, "objcopy", "-O", "hex", program.name, "image.hex")
        _zig(folder, "objcopy", "-O", "binary", program.name, "image.bin")
        contents = {kind: (folder / f"image.{kind}").read_bytes() for kind in ("elf", "hex", "bin")}

    paths = {kind: Path(out) / f"{board}.{kind}" for kind in contents}
    write_outputs({paths[kind]: contents[kind] for kind in paths}, Path(out) / f"{board}.build.json")
    return NativeImage(board_reference=target.reference, compiler='zig',
        board=board,
        module=module,
        optimize=goal,
        **paths,
        flash_bytes=flash_bytes,
        ram_bytes=static_bytes + stack_bytes,
        stack_bytes=stack_bytes,
        flash_capacity=target.flash.size,
        ram_capacity=target.ram.size,
        controller_hash=controller.hash,
        build_hash=build_hash,
        crc=zlib.crc32(contents["bin"]),
    )


def _link(sources: dict[str, str], flags: list[str], folder: Path) -> Path:
    for name, text in sources.items():
        (folder / name).write_text(text, encoding="utf-8")
    units = sorted(name for name in sources if name.endswith(".c"))
    # Relative names and a fixed compilation folder keep the scratch path out of the ELF file.
    _zig(folder, "cc", *flags, "-fdebug-compilation-dir=.", "-T", LINKER_SCRIPT, *units, "-o", "image.elf")
    return folder / "image.elf"


def _sizes(program: Path) -> tuple[int, int]:
    address = elf.symbols(program)
    return address["ef_image_end"] - address["ef_image_start"], address["ef_bss_end"] - address[
        "ef_data_start"
    ]


def _shortage(board: Board, flash_bytes: int, static_bytes: int, stack_bytes: int) -> str | None:
    if flash_bytes > board.flash.size:
        return f"{flash_bytes:,} bytes of flash, and there are {board.flash.size:,}"
    if static_bytes + stack_bytes > board.ram.size:
        return (
            f"{static_bytes + stack_bytes:,} bytes of RAM ({stack_bytes:,} of them stack), "
            f"and there are {board.ram.size:,}"
        )
    return None


def _zig(folder: Path, *arguments: str) -> None:
    caches = {"ZIG_GLOBAL_CACHE_DIR": cache_folder("zig").absolute(), "ZIG_LOCAL_CACHE_DIR": folder / "cache"}
    run = subprocess.run(
        [sys.executable, "-m", "ziglang", *arguments],
        cwd=folder,
        env=os.environ | {name: str(path) for name, path in caches.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if run.returncode != 0:
        raise DeviceError(f"zig {arguments[0]} failed (status {run.returncode}): {run.stderr.strip()[:2000]}")
