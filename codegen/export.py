"""Exports a controller as source code."""

from pathlib import Path

from ..errors import InputError
from ..evolve.circuit.controller import Controller, ControllerLike, as_controller
from ..evolve.circuit.folding import find_fold, fold
from ..files import PathLike, suggest, write_atomically
from . import c
from .specialise import specialise
from .stamp import is_untouched

TARGETS = ("c",)
MAX_TABLE_ENTRIES = 8192  # 32 KB of flash


def render_c(controller: Controller, name: str) -> dict[str, str]:
    """The texts of `NAME.h` and `NAME.c`, by file name."""
    found = find_fold(controller.circuit)
    fits = found is not None and found.table_entries <= MAX_TABLE_ENTRIES
    circuit = fold(controller.circuit, found) if fits else controller.circuit
    return c.render_plan(specialise(circuit), controller, name)


def export(
    controller: ControllerLike, out: PathLike, *, target: str = "c", name: str = "controller"
) -> list[Path]:
    """Writes the source files into the folder `out`, replacing only an earlier export that is unedited."""
    if target not in TARGETS:
        raise InputError(f"unknown target {target!r}; {suggest(target, TARGETS)}")
    files = {Path(out) / file: text for file, text in render_c(as_controller(controller), name).items()}
    for path in files:
        _check_replaceable(path)
    for path, text in files.items():
        write_atomically(path, text)
    return list(files)


def _check_replaceable(path: Path) -> None:
    try:
        if not path.is_symlink() and (
            not path.exists() or (path.is_file() and is_untouched(path.read_bytes(), c.COMMENT_FORM))
        ):
            return
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    raise InputError(
        f"{path} exists, and evoflash did not write it or it was edited since. "
        "Move it away, or choose another name or folder"
    )
