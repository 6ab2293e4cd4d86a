"""The robot file of docs/reference/robot-file.md: which modules there are, and what is wired to each."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from ...common.errors import InputError
from ...common.files import PathLike
from ...common.schema import Options
from ...common.toml_files import read_tables, validate_table
from ..protocol import ANY_MODULE
from .board_file import DEFAULT_BOARD, load_board
from .module import Module


class _Document(Options):
    defaults: dict[str, Any] = Field(default_factory=dict)
    module: list[dict[str, Any]] = Field(min_length=1, max_length=ANY_MODULE)


@dataclass(frozen=True)
class RobotConfig:
    """`modules[i].id` is i."""

    file: Path
    modules: tuple[Module, ...]


RobotLike = RobotConfig | PathLike


def load_robot(robot: RobotLike) -> RobotConfig:
    if isinstance(robot, RobotConfig):
        return robot
    file = Path(robot)
    tables = read_tables(file)
    if isinstance(tables.get("module"), dict):
        raise InputError(f"{file}: each module starts with [[module]], in double brackets")
    document = validate_table(_Document, tables, file)
    modules = []
    for index, table in enumerate(document.module):
        keys = _merged({"id": index, **document.defaults}, table)
        modules.append(_located(validate_table(Module, keys, file, f"module[{index}]"), file))
    modules.sort(key=lambda module: module.id or 0)
    if fault := _fault(modules):
        raise InputError(f"{file}: {fault}")
    return RobotConfig(file, tuple(modules))


def choose_modules(board: PathLike | None, robot: RobotLike | None, module: int | None) -> list[Module]:
    """The modules that a command's arguments name: all or one of a `robot`, or else one without wiring."""
    if robot is None:
        if module is not None and not 0 <= module < ANY_MODULE:
            raise InputError(f"a module id is from 0 to {ANY_MODULE - 1}, not {module}")
        return [Module(board=DEFAULT_BOARD if board is None else str(board), id=module)]
    if board is not None:
        raise InputError("the robot file names the boards, so give no other")
    modules = load_robot(robot).modules
    if chosen := [each for each in modules if module in (None, each.id)]:
        return chosen
    raise InputError(f"the robot has the modules 0 to {len(modules) - 1}, not {module}")


def _merged(defaults: dict[str, Any], table: dict[str, Any]) -> dict[str, Any]:
    merged = {**defaults, **table}
    for key, value in table.items():
        if isinstance(value, dict) and isinstance(defaults.get(key), dict):
            merged[key] = _merged(defaults[key], value)
    return merged


def _located(module: Module, file: Path) -> Module:
    try:
        board = load_board(module.board, file.parent)
    except InputError as error:
        raise InputError(f"{file}: module {module.id}: {error}") from error
    hooks = None if module.hooks is None else str((file.parent / module.hooks).absolute())
    return module.model_copy(update={"board": board.reference, "hooks": hooks})


def _fault(modules: list[Module]) -> str | None:
    ids = [module.id for module in modules]
    if ids != list(range(len(modules))):
        return f"the module ids must be 0 to {len(modules) - 1}, each once, not {ids}"
    for key in ("port", "usb_serial"):
        given = [value for module in modules if (value := getattr(module, key)) is not None]
        if twice := [value for value in given if given.count(value) > 1]:
            return f"two modules have the {key} {twice[0]!r}"
    for index, module in enumerate(modules):
        for side, back, adjacent in (("left", "right", index - 1), ("right", "left", index + 1)):
            named = getattr(module, side)
            if named is not None and (named != adjacent or named >= len(modules)):
                return f"module {index} cannot have {side} = {named}: ids count along the chain from the left"
            if named is not None and getattr(modules[named], back) != index:
                return f"module {index} has {side} = {named}, so module {named} needs {back} = {index}"
    return None
