"""The C files that suit any board: controller, runtime, wiring and identity."""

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
from ..hardware.wiring import ModuleWiring

RUNTIME = Path(__file__).parents[1] / "runtime" / "c"


def runtime_sources(
    controller: Controller, wiring: ModuleWiring, hooks: str | None, optimize: str
) -> dict[str, str]:
    """The hook file and all that is portable but `ef_identity.h`, by file name."""
    constants = {name: value for name, value in vars(protocol).items() if type(value) is int}
    values = {"constants": constants, "wiring": wiring, "hooks": hooks, "interface": controller.interface}
    return {
        **{file.name: read_text(file) for file in sorted(RUNTIME.glob("*.[ch]"))},
        **({f"user_hooks{Path(hooks).suffix}": read_text(hooks)} if hooks else {}),
        **render_c(controller, "controller", optimize=optimize),
        **{
            name: render_file(RUNTIME / f"{name}.j2", **values)
            for name in ("ef_protocol.h", "ef_wiring.h", "ef_wiring.c")
        },
    }


def with_identity(
    files: Mapping[str, str], controller: Controller, board: str, module: int | None, tools: Sequence[str]
) -> tuple[dict[str, str], str]:
    """Adds `ef_identity.h`, and gives the build hash: of the files and `tools`, but not of the module id."""
    recipe = json.dumps([files, board, controller.hash, list(tools)], sort_keys=True)
    build_hash = hashlib.sha256(recipe.encode()).digest()[: protocol.BUILD_HASH_BYTES]
    identity = render_file(
        RUNTIME / "ef_identity.h.j2",
        module=protocol.ANY_MODULE if module is None else module,
        period_us=controller.period_us,
        board_name=board.encode(),
        controller_hash=bytes.fromhex(controller.hash)[: protocol.CONTROLLER_HASH_BYTES],
        build_hash=build_hash,
    )
    return {**files, "ef_identity.h": identity}, build_hash.hex()


def render_file(template: Path, **values: object) -> str:
    text = read_text(template)
    try:
        return jinja_environment().from_string(text).render(values)
    except TemplateError as error:
        raise InputError(f"{template}: {error}") from error
