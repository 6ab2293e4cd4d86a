"""Gathers the source files of an image: controller, runtime, wiring, hooks and board port."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from jinja2 import TemplateError

from ...circuit.controller import Controller
from ...codegen.export import render_c
from ...common.errors import InputError
from ...common.files import read_text
from ...common.templates import jinja_environment
from .. import protocol
from ..hardware.board_file import PORTS, NativeBoard
from ..hardware.robot_file import Module
from ..hardware.wiring import Wiring, wire

RUNTIME = Path(__file__).parents[1] / "runtime" / "c"
LINKER_SCRIPT = "link.ld"
HOOK_FILE = "user_hooks.c"


def runtime_sources(controller: Controller, wiring: Wiring, hooks: bool, optimize: str) -> dict[str, str]:
    """All that is portable but `ef_identity.h`, by file name."""
    constants = {name: value for name, value in vars(protocol).items() if type(value) is int}
    values = {"constants": constants, "wiring": wiring, "hooks": hooks, "interface": controller.interface}
    return {
        **{file.name: read_text(file) for file in sorted(RUNTIME.glob("*.[ch]"))},
        **render_c(controller, "controller", optimize=optimize),
        **{
            name: _render(RUNTIME / f"{name}.j2", **values)
            for name in ("ef_protocol.h", "ef_wiring.h", "ef_wiring.c")
        },
    }


def with_identity(
    files: Mapping[str, str], controller: Controller, board: str, module: int | None, tools: Sequence[str]
) -> tuple[dict[str, str], str]:
    """Adds `ef_identity.h`, and gives the build hash: of the files and `tools`, but not of the module id."""
    recipe = json.dumps([files, board, controller.hash, list(tools)], sort_keys=True)
    build_hash = hashlib.sha256(recipe.encode()).digest()[: protocol.BUILD_HASH_BYTES]
    identity = _render(
        RUNTIME / "ef_identity.h.j2",
        module=protocol.ANY_MODULE if module is None else module,
        period_us=controller.period_us,
        board_name=board.encode(),
        controller_hash=bytes.fromhex(controller.hash)[: protocol.CONTROLLER_HASH_BYTES],
        build_hash=build_hash,
    )
    return {**files, "ef_identity.h": identity}, build_hash.hex()


def gather(
    controller: Controller, board: NativeBoard, module: Module, tools: Sequence[str], optimize: str = "speed"
) -> tuple[dict[str, str], str]:
    """The files of a native board's image by name, and the build hash."""
    files = runtime_sources(controller, wire(controller, board, module), module.hooks is not None, optimize)
    if module.hooks is not None:
        if not module.hooks.endswith(".c"):
            raise InputError(f"the hook file of a {board.name} is C, and its name ends in .c: {module.hooks}")
        files[HOOK_FILE] = read_text(module.hooks)
    if board.linker_script is not None:
        files[LINKER_SCRIPT] = _render(_port_file(board, board.linker_script), board=board)
    for source in board.sources:
        file = _port_file(board, source)
        if file.name in files:
            raise InputError(f"the board {board.name} has a source named {file.name}, as another file is")
        files[file.name] = read_text(file)
    return with_identity(files, controller, board.name, module.id, tools)


def _port_file(board: NativeBoard, name: str) -> Path:
    """A board may use evoflash's own files, such as cortex_m/start.c."""
    own, shared = board.folder / name, PORTS / name
    return shared if shared.is_file() and not own.is_file() else own


def _render(template: Path, **values: object) -> str:
    text = read_text(template)
    try:
        return jinja_environment().from_string(text).render(values)
    except TemplateError as error:
        raise InputError(f"{template}: {error}") from error
