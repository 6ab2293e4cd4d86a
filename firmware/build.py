"""Builds the image of one module, or of each module of a robot, for whichever kind of board."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

from ..circuit.controller import Controller, ControllerLike, as_controller
from ..codegen.c.tune import check_goal
from ..common.files import PathLike
from .hardware.board_file import DEFAULT_BOARD, BuildOptions, load_board
from .hardware.module import Module
from .hardware.robot_file import RobotLike, choose_modules
from .hardware.wiring import wire
from .image import Image
from .image_folder import remove_other_images


def build(
    controller: ControllerLike,
    out: PathLike,
    *,
    board: PathLike = DEFAULT_BOARD,
    module: int | None = None,
    **options: Unpack[BuildOptions],
) -> Image:
    """An image without wiring, for the harness. With no `module` id, it suits any place in a robot.

    With no `optimize`, the code is made for speed if that fits the board, and else for size.
    `compiler` is "zig", "gcc" (the one that the board names) or the path of a GNU compiler.
    """
    (unwired,) = choose_modules(board, None, module)
    return build_module(controller, unwired, out, **options)


def build_robot(
    controller: ControllerLike,
    robot: RobotLike,
    out: PathLike,
    *,
    module: int | None = None,
    **options: Unpack[BuildOptions],
) -> list[Image]:
    """The image of each module, or only of `module`, with its wiring, in `out`/module-ID."""
    controller, modules = as_controller(controller), choose_modules(None, robot, module)
    _make_way(controller, modules, Path(out), options)
    return [build_module(controller, each, Path(out, f"module-{each.id}"), **options) for each in modules]


def build_module(
    controller: ControllerLike, module: Module, out: PathLike, **options: Unpack[BuildOptions]
) -> Image:
    controller = as_controller(controller)
    _make_way(controller, [module], Path(out), options)
    return load_board(module.board).build(controller, module, Path(out), options)


def _make_way(controller: Controller, modules: list[Module], out: Path, options: BuildOptions) -> None:
    """Checks the input, then removes other controllers' images, so that a failed build leaves none behind."""
    if unknown := options.keys() - BuildOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    for module in modules:
        wire(controller, load_board(module.board), module)
    if (goal := options.get("optimize")) is not None:
        check_goal(goal)
    remove_other_images(out, controller.hash)


@contextmanager
def temporary_image(controller: ControllerLike, board: PathLike) -> Iterator[Image]:
    with tempfile.TemporaryDirectory(prefix="evoflash-") as folder:
        yield build(controller, folder, board=board)
