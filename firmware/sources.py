"""Gathers the source files of an image: controller, runtime and board port."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from jinja2 import StrictUndefined, Template

from ..codegen.export import render_c
from ..evolve.circuit.controller import Controller
from ..files import read_text
from . import protocol
from .boards import Board

RUNTIME = Path(__file__).parent / "runtime"
LINKER_SCRIPT = "link.ld"


def period_microseconds(controller: Controller) -> int:
    return min(round(controller.period * 1e6), 2**32 - 1)


def gather(
    controller: Controller, board: Board, module: int, tools: Sequence[str], optimize: str = "speed"
) -> tuple[dict[str, str], str]:
    """The files by name, and the build hash: of the sources and `tools`, but not of the module id."""
    constants = {name: value for name, value in vars(protocol).items() if type(value) is int}
    fixed = [*RUNTIME.glob("*.[ch]"), *(board.folder / source for source in board.sources)]
    files = {
        **{file.name: read_text(file) for file in fixed},
        **render_c(controller, "controller", optimize=optimize),
        "ef_protocol.h": _render(RUNTIME / "ef_protocol.h.j2", constants=constants),
        LINKER_SCRIPT: _render(board.folder / board.linker_script, board=board),
    }
    recipe = json.dumps([files, board.name, controller.hash, list(tools)], sort_keys=True)
    build_hash = hashlib.sha256(recipe.encode()).digest()[: protocol.BUILD_HASH_BYTES]
    files["ef_identity.h"] = _render(
        RUNTIME / "ef_identity.h.j2",
        module=module,
        period_us=period_microseconds(controller),
        board_name=board.name.encode(),
        controller_hash=bytes.fromhex(controller.hash)[: protocol.CONTROLLER_HASH_BYTES],
        build_hash=build_hash,
    )
    return files, build_hash.hex()


def _render(template: Path, **values: object) -> str:
    text = read_text(template)
    compiled: Template = Template(
        text, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    return compiled.render(values)
