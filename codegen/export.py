"""Exports a controller as source code."""

from pathlib import Path

from ..errors import InputError
from ..evolve.circuit.controller import Controller, ControllerLike, as_controller
from ..evolve.circuit.folding import find_fold, fold
from ..files import PathLike, suggest, write_atomically
from . import arduino, c, micropython
from .c_stages import check_goal
from .golden import golden_vectors
from .plan import Plan
from .specialise import specialise
from .stamp import is_untouched

TARGETS = ("c", "micropython", "arduino")
MAX_TABLE_ENTRIES = 8191  # an AVR has no array of 32 KB

_COMMENT_FORMS = {".h": c.COMMENT_FORM, ".c": c.COMMENT_FORM, ".py": micropython.COMMENT_FORM}
_COMMENT_FORMS |= arduino.COMMENT_FORMS | {".cmake": c.CMAKE_COMMENT_FORM}


def render_c(
    controller: Controller, name: str, *, optimize: str = "speed", self_test: bool = False
) -> dict[str, str]:
    """The texts of `NAME.h` and `NAME.c`, by file name."""
    check_goal(optimize)
    circuit = controller.circuit
    plan = specialise(circuit)
    found = find_fold(circuit)
    if found is not None and found.table_entries <= MAX_TABLE_ENTRIES:
        folded = specialise(fold(circuit, found))
        if optimize == "speed" or folded.table_bytes <= plan.table_bytes:
            plan = folded
    return c.render_plan(plan, controller, name, optimize, golden_vectors(circuit) if self_test else None)


def render_micropython(controller: Controller, name: str, viper: bool = False) -> dict[str, str]:
    """The text of `NAME.py`, by file name. With `viper` it needs a port that has the native emitter."""
    return micropython.render_plan(micropython_plan(controller), controller, name, viper)


def micropython_plan(controller: Controller) -> Plan:
    found = find_fold(controller.circuit)
    fits = found is not None and found.table_entries <= micropython.MAX_TABLE_ENTRIES
    circuit = fold(controller.circuit, found) if fits else controller.circuit
    return specialise(circuit)


def export(
    controller: ControllerLike,
    out: PathLike,
    *,
    target: str = "c",
    name: str = "controller",
    viper: bool = False,
    optimize: str | None = None,
    self_test: bool = False,
) -> list[Path]:
    """Writes the source files into the folder `out`, replacing only an earlier export that is unedited."""
    if target not in TARGETS:
        raise InputError(f"unknown target {target!r}; {suggest(target, TARGETS)}")
    if viper and target != "micropython":
        raise InputError(f"viper is a form of the target 'micropython', not of {target!r}")
    loaded = as_controller(controller)
    if target == "micropython":
        if optimize is not None or self_test:
            raise InputError("optimize and the self-test belong to the targets 'c' and 'arduino'")
        texts = render_micropython(loaded, name, viper)
    else:
        texts = render_c(
            loaded, name, optimize="speed" if optimize is None else optimize, self_test=self_test
        )
    if target == "c":
        texts |= c.render_cmake(name)
    if target == "arduino":
        texts = arduino.render_library(texts, loaded, name)
    files = {Path(out) / file: text for file, text in texts.items()}
    for path in files:
        _check_replaceable(path)
    for path, text in files.items():
        write_atomically(path, text)
    return list(files)


def _check_replaceable(path: Path) -> None:
    try:
        if not path.is_symlink() and (
            not path.exists()
            or (path.is_file() and is_untouched(path.read_bytes(), _COMMENT_FORMS[path.suffix]))
        ):
            return
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    raise InputError(
        f"{path} exists, and evoflash did not write it or it was edited since. "
        "Move it away, or choose another name or folder"
    )
