"""Builds the image of one module, or of each module of a robot, for whichever kind of board."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..circuit.controller import Controller, ControllerLike, as_controller
from ..codegen.c.tune import check_goal
from ..common.files import PathLike
from .builders.arduino import build_library
from .builders.micropython import build_python
from .builders.native import build_native
from .hardware.board_file import NativeBoard, load_board
from .hardware.robot_file import Module, RobotLike, load_robot, unwired_module
from .hardware.wiring import wire
from .image import Image
from .image_folder import remove_other_images


def build(
    controller: ControllerLike,
    out: PathLike,
    *,
    board: PathLike = "microbit",
    module: int | None = None,
    optimize: str | None = None,
    compiler: str | None = None,
) -> Image:
    """An image without wiring, for the harness. With no `module` id, it suits any place in a robot.

    With no `optimize`, the code is made for speed if that fits the board, and else for size.
    `compiler` is "zig", "gcc" (the one that the board names) or the path of a GNU compiler.
    """
    return build_module(controller, unwired_module(board, module), out, optimize=optimize, compiler=compiler)


def build_robot(
    controller: ControllerLike,
    robot: RobotLike,
    out: PathLike,
    *,
    optimize: str | None = None,
    compiler: str | None = None,
) -> list[Image]:
    """Each module's image, with its wiring, in `out`/module-ID."""
    controller, robot = as_controller(controller), load_robot(robot)
    for module in robot.modules:
        wire(controller, load_board(module.board), module)
    return [
        build_in_robot(controller, module, out, optimize=optimize, compiler=compiler)
        for module in robot.modules
    ]


def build_in_robot(
    controller: ControllerLike,
    module: Module,
    out: PathLike,
    *,
    optimize: str | None = None,
    compiler: str | None = None,
) -> Image:
    """One module's image in `out`/module-ID. No other module there keeps another controller's."""
    controller = as_controller(controller)
    _make_way(controller, module, Path(out), optimize)
    folder = Path(out) / f"module-{module.id}"
    return build_module(controller, module, folder, optimize=optimize, compiler=compiler)


def build_module(
    controller: ControllerLike,
    module: Module,
    out: PathLike,
    *,
    optimize: str | None = None,
    compiler: str | None = None,
) -> Image:
    controller, board = as_controller(controller), load_board(module.board)
    _make_way(controller, module, Path(out), optimize)
    if isinstance(board, NativeBoard):
        return build_native(controller, board, module, Path(out), optimize, compiler)
    if board.kind == "library":
        return build_library(controller, board, module, Path(out), optimize, compiler)
    return build_python(controller, board, module, Path(out), optimize, compiler)


def _make_way(controller: Controller, module: Module, out: Path, optimize: str | None) -> None:
    """Before compiling, so that a build that fails leaves no earlier image. A mere typing mistake removes none."""
    wire(controller, load_board(module.board), module)
    if optimize is not None:
        check_goal(optimize)
    remove_other_images(out, controller.hash)


@contextmanager
def temporary_image(
    controller: ControllerLike, board: PathLike, module: int | None = None
) -> Iterator[Image]:
    with tempfile.TemporaryDirectory(prefix="evoflash-") as folder:
        yield build(controller, folder, board=board, module=module)
