"""The compilers that link an image: zig, which pip installs, or a GNU compiler of the user's."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from ...common.errors import DeviceError
from ...common.files import cache_folder

FLAGS = (
    "-std=gnu99",
    "-g",  # keeps the symbols, which zig strips at -Os
    "-ffreestanding",
    "-fno-delete-null-pointer-checks",  # flash may start at address 0
    "-ffunction-sections",
    "-fdata-sections",
    "-Werror=implicit-function-declaration",
    "-Wl,--gc-sections",
)
MESSAGE_LIMIT = 2000
INSTALL = {"arm-none-eabi-gcc": "apt install gcc-arm-none-eabi", "avr-gcc": "apt install gcc-avr avr-libc"}


@dataclass(frozen=True)
class Compiler:
    """`name` holds its version. It goes into the build hash, as `flags` do."""

    name: str
    command: list[str]
    flags: list[str]
    is_zig: bool

    def run(self, arguments: Sequence[str], folder: Path) -> None:
        # Relative names and a fixed compilation folder keep the scratch path out of the ELF file.
        for_gcc = ["-gno-record-gcc-switches", f"-fdebug-prefix-map={folder.resolve()}=."]
        hide = ["-fdebug-compilation-dir=."] if self.is_zig else for_gcc
        _run_compiler([*self.command, *self.flags, *hide, *arguments], folder, self.name)


def zig(target: str, cpu: str) -> Compiler:
    flags = ["-target", target, f"-mcpu={cpu}", *FLAGS, "-fstack-size-section", "-Wl,-e,ef_reset"]
    return Compiler(f"zig {version('ziglang')}", [sys.executable, "-P", "-m", "ziglang", "cc"], flags, True)


def gnu(program: str, flags: Sequence[str], board: str) -> Compiler:
    found = shutil.which(program)
    if found is None:
        raise DeviceError(f"building for {board} needs {program}, which is not installed or not on the PATH")
    path = str(Path(found).absolute())
    release = _run_compiler([path, "-dumpversion"], Path(), program).strip()
    return Compiler(f"gcc {release}", [path], [*flags, *FLAGS, "-fstack-usage"], False)


def _run_compiler(command: Sequence[str], folder: Path, name: str) -> str:
    caches = {"ZIG_GLOBAL_CACHE_DIR": cache_folder("zig"), "ZIG_LOCAL_CACHE_DIR": folder / "cache"}
    try:
        run = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | {key: str(path) for key, path in caches.items()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise DeviceError(f"cannot run {name}: {error.strerror}") from error
    if run.returncode != 0:
        raise DeviceError(f"{name} failed (status {run.returncode}): {run.stderr.strip()[:MESSAGE_LIMIT]}")
    return run.stdout
