"""Flashes modules: build all, disarm all, then write and verify each."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Literal

from ..circuit.controller import ControllerLike, as_controller
from ..common.errors import DeviceError, InputError
from ..common.files import PathLike
from ..common.progress import Progress, silent
from ..firmware import protocol
from ..firmware.build import build_module, build_robot
from ..firmware.flashers import mpremote as micropython_flash
from ..firmware.flashers.choose import Flasher, choose_flasher
from ..firmware.flashers.usb_ports import Place, is_url, locate, locate_all
from ..firmware.hardware.board_file import load_board
from ..firmware.hardware.robot_file import Module, RobotLike, load_robot, unwired_module
from ..firmware.image import Image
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
    optimize: str | None = None,
    compiler: str | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> FlashResult:
    """Flashes the `board` on `port`, without wiring; or each module of `robot`, or only its `module`.

    `force` flashes a board that has another module's id, and sets a user's main.py aside.
    """
    controller = as_controller(controller)
    modules, chosen = _modules(board, port, robot, module, probe)
    targets = [modules[index] for index in chosen]
    flashers = choose_flashers(targets, tool)
    progress("building")
    with TemporaryDirectory(prefix="evoflash-") as out:
        if robot is None:
            images = [build_module(controller, modules[0], out, optimize=optimize, compiler=compiler)]
        else:
            images = build_robot(controller, robot, out, optimize=optimize, compiler=compiler)
        for other in (each for each in modules if each not in targets):
            with suppress(DeviceError, InputError):  # with one cable, the others are out of reach
                _disarm(locate(other), load_board(other.board).kind)
        return flash_images(flashers, [images[index] for index in chosen], force, progress)


def choose_flashers(modules: list[Module], tool: str | None = None) -> list[Flasher]:
    places = locate_all(modules)
    if urls := [place.port for place in places if is_url(place.port)]:
        raise InputError(f"{urls[0]} is a URL, and only a serial port can be flashed")
    flashers = [
        choose_flasher(load_board(module.board), place, module.probe, tool)
        for module, place in zip(modules, places, strict=True)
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
    with ThreadPoolExecutor() as pool:  # a blank board keeps the host waiting
        held = list(pool.map(lambda flasher: _disarm(flasher.place, flasher.board.kind), flashers))
    records = [
        FlashedModule(image.module, image.board, flasher.place.port, flasher.tool, holds=identity)
        for flasher, image, identity in zip(flashers, images, held, strict=True)
    ]
    if not force:
        for record in records:
            _check_id(record, record.holds.module if record.holds else None)
        for flasher, record in zip(flashers, records, strict=True):
            if flasher.board.kind == "python":
                _check_files(flasher.place, record)
    for done, (flasher, image, record) in enumerate(zip(flashers, images, records, strict=True)):
        progress("flashing", done, len(records), f"{_who(image.module)} on {record.port}, by {flasher.tool}")
        record.outcome, record.holds = "failed", None
        try:
            _write_and_verify(flasher, image, record)
        except KeyboardInterrupt:
            record.error = "interrupted"
            break
    if any(record.outcome != "flashed" for record in records):
        raise FlashError(FlashResult(records))
    return FlashResult(records)


def _modules(
    board: PathLike | None, port: str | None, robot: RobotLike | None, module: int | None, probe: str | None
) -> tuple[list[Module], list[int]]:
    """All modules, and the indices of those to flash."""
    if robot is None:
        if board is None or port is None:
            raise InputError("give a robot file, or both the board and its port; no port is ever guessed")
        return [unwired_module(board, module, port, probe)], [0]
    modules = list(load_robot(robot).modules)
    if board is not None:
        raise InputError("the robot file names the boards, so give no other")
    if module is None:
        if port is not None or probe is not None:
            raise InputError("with a robot file, a port or a probe needs the module that it belongs to")
        return modules, list(range(len(modules)))
    if not 0 <= module < len(modules):
        raise InputError(f"the robot has the modules 0 to {len(modules) - 1}, not {module}")
    changes = {"port": port, "usb_serial": None} if port else {}
    modules[module] = modules[module].model_copy(update=changes | ({"probe": probe} if probe else {}))
    return modules, [module]


def _disarm(place: Place, kind: str) -> Identity | None:
    """What the module is, or None if no firmware answers. A port that does not open is a DeviceError."""
    port = place.current_port()
    if kind == "python" and micropython_flash.is_at_repl(port):
        return None
    with connect([port], 0) as boards, suppress(DeviceError):
        (identity,) = boards.identify()
        if isinstance(identity, Identity):
            boards.links[0].send(protocol.DISARM)
            boards.links[0].receive(protocol.STATUS_BYTES)
            return identity
    return None


def _check_files(place: Place, record: FlashedModule) -> None:
    contents = micropython_flash.survey(place)
    _check_id(record, None if contents.module == protocol.ANY_MODULE else contents.module)
    if contents.has_users_main:
        raise InputError(
            f"the board on {record.port} has a main.py that evoflash did not write, so nothing was flashed. "
            "`evoflash flash --force` keeps it on the board as main_saved_N.py"
        )


def _check_id(record: FlashedModule, held: int | None) -> None:
    if None not in (held, record.module) and held != record.module:
        raise InputError(
            f"the board on {record.port} is module {held}, not {record.module}, so nothing was flashed. "
            "Are the ports swapped? --force gives it the new id"
        )


def _write_and_verify(flasher: Flasher, image: Image, record: FlashedModule) -> None:
    try:
        flasher.write(image)
    except DeviceError as error:
        record.error = str(error)
        with suppress(DeviceError):
            record.holds = _disarm(flasher.place, flasher.board.kind)
        return
    give_up = time.monotonic() + COMEBACK_SECONDS
    while record.holds is None and time.monotonic() < give_up:
        time.sleep(RESTART_SECONDS)
        with suppress(DeviceError):
            record.port = flasher.place.current_port()
            record.holds = _disarm(flasher.place, flasher.board.kind)
    record.error = _difference(record.holds, image)
    if record.error is None:
        record.outcome = "flashed"


def _difference(found: Identity | None, image: Image) -> str | None:
    if found is None:
        return "it was written, but gives no handshake"
    pairs = {
        "board": (found.board, image.board),
        "module id": (found.module, image.module),
        "controller hash": (found.controller_hash, image.controller_hash[: len(found.controller_hash)]),
        "build hash": (found.build_hash, image.build_hash),
        "image CRC": (found.image_crc, image.crc),
    }
    wrong = (f"it reports the {what} {was}, not {due}" for what, (was, due) in pairs.items() if was != due)
    return next(wrong, None)


def _who(module: int | None) -> str:
    return "the module" if module is None else f"module {module}"
