"""Flashes modules: build all, disarm all, then write and verify each."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Literal, Unpack

from ..circuit.controller import ControllerLike, as_controller
from ..common.errors import DeviceError, EvoflashError, InputError
from ..common.files import PathLike
from ..common.progress import Progress, silent
from ..firmware.build import build_module
from ..firmware.flashers.base import Flasher
from ..firmware.flashers.choose import choose_flasher
from ..firmware.flashers.user_file import blaming_the_flasher
from ..firmware.hardware.board_file import Board, BuildOptions, load_board
from ..firmware.hardware.module import Module
from ..firmware.hardware.robot_file import RobotLike, choose_modules, load_robot
from ..firmware.hardware.usb_ports import PortLocation, is_url, locate, locate_all
from ..firmware.image import Image
from .link.identity import wrong_image, wrong_module
from .link.session import Identity, connect

RESTART_SECONDS = 0.5
COMEBACK_SECONDS = 10.0


@dataclass
class FlashedModule:
    """`holds` is the module's last handshake: None if it gave none."""

    module: int | None
    board: str
    port: str
    tool: str
    outcome: Literal["untouched", "failed", "flashed"] = "untouched"
    holds: Identity | None = None
    error: str | None = None

    def __str__(self) -> str:
        holds = "no firmware that answers"
        if self.holds:
            holds = f"controller {self.holds.controller_hash[:12]}, build {self.holds.build_hash}"
        cause = f" ({self.error})" if self.error else ""
        return f"{_who(self.module)} on {self.port}: {self.outcome}{cause}; it holds {holds}"


@dataclass(frozen=True)
class FlashResult:
    modules: list[FlashedModule]


class FlashError(DeviceError):
    """Some module was not flashed. `result` says what each holds now."""

    def __init__(self, result: FlashResult) -> None:
        lines = ["flashing is incomplete; the same command again mends it", *map(str, result.modules)]
        super().__init__("\n  ".join(lines))
        self.result = result


def flash(
    controller: ControllerLike,
    *,
    board: PathLike | None = None,
    port: str | None = None,
    robot: RobotLike | None = None,
    module: int | None = None,
    probe: str | None = None,
    tool: str | None = None,
    force: bool = False,
    progress: Progress = silent,
    **options: Unpack[BuildOptions],
) -> FlashResult:
    """Flashes the `board` on `port`, without wiring; or each module of `robot`, or only its `module`.

    `force` flashes a board that has another module's id, and sets a user's main.py aside.
    """
    controller = as_controller(controller)
    if robot is None and (board is None or port is None):
        raise InputError("give a robot file, or both the board and its port; no port is ever guessed")
    if robot is not None and module is None and (port is not None or probe is not None):
        raise InputError("with a robot file, a port or a probe needs the module that it belongs to")
    changes = ({"port": port, "usb_serial": None} if port else {}) | ({"probe": probe} if probe else {})
    modules = [each.model_copy(update=changes) for each in choose_modules(board, robot, module)]
    flashers = choose_flashers(modules, tool)
    progress("building")
    with TemporaryDirectory(prefix="evoflash-") as out:
        images = [build_module(controller, each, f"{out}/{each.id}", **options) for each in modules]
        for other in load_robot(robot).modules if robot else ():
            if module not in (None, other.id):
                with suppress(DeviceError, InputError):  # with one cable, the others are out of reach
                    _disarm(load_board(other.board), locate(other))
        return flash_images(flashers, images, force, progress)


def choose_flashers(modules: list[Module], tool: str | None = None) -> list[Flasher]:
    locations = locate_all(modules)
    if urls := [location.port for location in locations if is_url(location.port)]:
        raise InputError(f"{urls[0]} is a URL, and only a serial port can be flashed")
    flashers = [
        choose_flasher(load_board(module.board), location, module.probe, tool)
        for module, location in zip(modules, locations, strict=True)
    ]
    probes = [flasher.probe for flasher in flashers if flasher.probe]
    if len(set(probes)) < len(probes):
        raise InputError("two modules have the same probe; flash them one at a time with --module")
    return flashers


def flash_images(
    flashers: Sequence[Flasher], images: Sequence[Image], force: bool = False, progress: Progress = silent
) -> FlashResult:
    """Raises FlashError unless every board answers with its image."""
    progress("disarming")
    with ThreadPoolExecutor() as pool:  # together, since each blank board costs a timeout
        held = list(pool.map(lambda flasher: _disarm(flasher.board, flasher.location), flashers))
    records = [
        FlashedModule(image.module, image.board, flasher.location.port, flasher.name, holds=identity)
        for flasher, image, identity in zip(flashers, images, held, strict=True)
    ]
    if not force:
        for record in records:
            _check_id(record, record.holds.module if record.holds else None)
        for flasher, record in zip(flashers, records, strict=True):
            with blaming_the_flasher(flasher.name, flasher.board.folder, DeviceError):
                _check_id(record, flasher.stored_module())
    for done, (flasher, image, record) in enumerate(zip(flashers, images, records, strict=True)):
        progress("flashing", done, len(records), f"{_who(image.module)} on {record.port}, by {flasher.name}")
        record.outcome, record.holds = "failed", None
        try:
            _write_and_verify(flasher, image, record)
        except KeyboardInterrupt:
            record.error = "interrupted"
            break
    if any(record.outcome != "flashed" for record in records):
        raise FlashError(FlashResult(records))
    return FlashResult(records)


def _disarm(board: Board, location: PortLocation) -> Identity | None:
    """What the module is, or None if no firmware answers. A port that does not open is a DeviceError."""
    port = location.current_port()
    if not board.takes_frames(port):
        return None
    with connect([port]) as session, suppress(DeviceError):
        (identity,) = session.identify()
        session.disarm()
        return identity
    return None


def _check_id(record: FlashedModule, held: int | None) -> None:
    if fault := wrong_module(record.port, held, record.module):
        raise InputError(f"{fault} Nothing was flashed; --force gives it the new id")


def _write_and_verify(flasher: Flasher, image: Image, record: FlashedModule) -> None:
    try:
        with blaming_the_flasher(flasher.name, flasher.board.folder, DeviceError):
            flasher.write(image)
    except EvoflashError as error:
        record.error = str(error)
        with suppress(DeviceError):
            record.holds = _disarm(flasher.board, flasher.location)
        return
    give_up = time.monotonic() + COMEBACK_SECONDS
    while record.holds is None and time.monotonic() < give_up:
        time.sleep(RESTART_SECONDS)
        with suppress(DeviceError):
            record.port = flasher.location.current_port()
            record.holds = _disarm(flasher.board, flasher.location)
    silent_board = "it was written, but gives no handshake"
    record.error = wrong_image("it", record.holds, image) if record.holds else silent_board
    if record.error is None:
        record.outcome = "flashed"


def _who(module: int | None) -> str:
    return "the module" if module is None else f"module {module}"
