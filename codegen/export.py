"""Exports a controller as source code."""

from pathlib import Path

from ..circuit.circuit import Circuit
from ..circuit.controller import Controller, ControllerLike, as_controller
from ..circuit.folding import find_fold, fold
from ..common.errors import InputError
from ..common.files import PathLike, suggest, write_atomically
from ..common.leftovers import leftover_exports, remove_all
from ..common.owned_files import check_stamp
from .arduino.render import render_library
from .c.render import render_c_plan
from .c.self_test import golden_vectors
from .c.tune import check_goal
from .micropython.render import render_plan
from .plan.lower import specialise
from .plan.stages import Plan
from .rendering import render_source

TARGETS = ("c", "micropython", "arduino")
_MAX_C_TABLE_ENTRIES = 8191  # of a folded circuit: an AVR has no array of 32 KB
_MAX_MICROPYTHON_TABLE_ENTRIES = 8192  # up to 32 KB of heap


def render_c(
    controller: Controller, name: str, *, optimize: str = "speed", self_test: bool = False
) -> dict[str, str]:
    """The texts of `NAME.h` and `NAME.c`, by file name."""
    plan = c_plan(controller, optimize)
    golden = golden_vectors(controller.circuit) if self_test else None
    return render_c_plan(plan, controller, name, optimize, golden)


def render_micropython(controller: Controller, name: str, viper: bool = False) -> dict[str, str]:
    """The text of `NAME.py`, by file name. With `viper` it needs a port that has the native emitter."""
    return render_plan(micropython_plan(controller), controller, name, viper)


def c_plan(controller: Controller, optimize: str) -> Plan:
    check_goal(optimize)
    plan = _fastest_plan(controller.circuit, _MAX_C_TABLE_ENTRIES)
    if optimize == "speed":
        return plan
    return min(plan, specialise(controller.circuit), key=lambda each: each.table_bytes)


def micropython_plan(controller: Controller) -> Plan:
    return _fastest_plan(controller.circuit, _MAX_MICROPYTHON_TABLE_ENTRIES)


def _fastest_plan(circuit: Circuit, most_table_entries: int) -> Plan:
    found = find_fold(circuit)
    fits = found is not None and found.table_entries <= most_table_entries
    return specialise(fold(circuit, found) if fits else circuit)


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
    """Writes the source files into the folder `out`, replacing only an earlier export that is unedited.

    Another controller's export of the same name is removed, whatever its target.
    """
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
        texts |= {f"{name}.cmake": render_source("library.cmake", name)}
    if target == "arduino":
        texts = render_library(texts, loaded, name)
    files = {Path(out) / file: text for file, text in texts.items()}
    for path in files:
        check_stamp(path)
    remove_all(leftover_exports(Path(out), name, loaded.hash), Path(out))
    for path, text in files.items():
        write_atomically(path, text)
    return list(files)
