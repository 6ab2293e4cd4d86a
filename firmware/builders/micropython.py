"""The image of a MicroPython board: source files for its file system."""

import ast
import hashlib
import zlib
from dataclasses import dataclass
from pathlib import Path

from ...circuit.controller import Controller
from ...codegen.export import micropython_plan
from ...codegen.micropython.render import render_plan
from ...common.errors import InputError
from ...common.files import read_text
from ...common.owned_files import stamped
from .. import protocol
from ..hardware.board_file import PythonBoard
from ..hardware.robot_file import Module
from ..hardware.wiring import Wiring, wire
from ..image import Image
from ..image_folder import write_image

RUNTIME = Path(__file__).parents[1] / "runtime" / "micropython"
MAIN, CONFIG, HOOKS = "main.py", "ef_config.py", "ef_hooks.py"


@dataclass(frozen=True, kw_only=True)
class PythonImage(Image):
    """`flash_bytes` is the size of the files. `ram_bytes` counts only the controller's arrays."""

    optimize: str
    sources: list[Path]

    @property
    def files(self) -> list[Path]:
        return self.sources


def build_python(
    controller: Controller,
    board: PythonBoard,
    module: Module,
    out: Path,
    optimize: str | None,
    compiler: str | None,
) -> PythonImage:
    """For speed the controller is viper code; for size it is bytecode, which every port runs."""
    if compiler is not None:
        raise InputError(f"the board {board.name} takes source files, so it has no use for a compiler")
    optimize = "speed" if optimize is None else optimize
    texts = {file.name: read_text(file) for file in sorted(RUNTIME.glob("*.py"))}
    texts[MAIN] = stamped(texts[MAIN], MAIN)
    texts["ef_protocol.py"] = read_text(protocol.__file__)
    plan = micropython_plan(controller)
    texts |= render_plan(plan, controller, "ef_controller", viper=optimize == "speed")
    if module.hooks is not None:
        texts[HOOKS] = _hooks(Path(module.hooks))

    names = sorted([*texts, CONFIG])
    settings = _settings(controller, board, wire(controller, board, module))
    settings |= {"HOOKS": HOOKS in texts, "FILES": names}
    build_hash = hashlib.sha256(repr((texts, settings)).encode()).digest()[: protocol.BUILD_HASH_BYTES]
    settings |= {"BUILD_HASH": build_hash, "MODULE": protocol.ANY_MODULE if module.id is None else module.id}
    texts[CONFIG] = "".join(f"{name} = {value!a}\n" for name, value in settings.items())

    files = {out / board.name / name: texts[name].encode() for name in names}
    write_image(files, out, board.name, controller.hash)
    whole = b"".join(files.values())
    return PythonImage(
        board=board.name,
        board_reference=board.reference,
        module=module.id,
        optimize=optimize,
        sources=list(files),
        flash_bytes=len(whole),
        ram_bytes=plan.table_bytes + sum(array.bytes for array in {*plan.state, *plan.places}),
        controller_hash=controller.hash,
        build_hash=build_hash.hex(),
        crc=zlib.crc32(whole),
    )


def _hooks(file: Path) -> str:
    text = read_text(file)
    try:
        ast.parse(text)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"the hook file {file} is not Python: {error}") from error
    return text


def _settings(controller: Controller, board: PythonBoard, wiring: Wiring) -> dict[str, object]:
    interface = controller.interface
    present = {"left": wiring.left is not None, "right": wiring.right is not None, None: False}
    at_rest = [int(channel.role == "link" and present[channel.side]) for channel in interface.inputs]
    safe = [actuator.safe for actuator in wiring.actuators or interface.actuators]
    return {
        "BOARD": board.name.encode(),
        "CONTROLLER_HASH": bytes.fromhex(controller.hash)[: protocol.CONTROLLER_HASH_BYTES],
        "PERIOD_US": controller.period_us,
        "MESSAGE_WIDTH": interface.message_width,
        "REST_INPUTS": at_rest,
        "SAFE_OUTPUTS": safe + [0] * 2 * interface.message_width,
        "WIRED": wiring.wired,
        "SENSORS": [tuple(sensor) for sensor in wiring.sensors],
        "ACTUATORS": [tuple(actuator) for actuator in wiring.actuators],
        "NEIGHBOURS": _neighbours(board, wiring),
        "ARM_PIN": wiring.arm_pin,
        "ARM_PIN_NAME": wiring.arm_pin_name,
        "AUTOSTART_MS": wiring.autostart_ms,
        "WATCHDOG_MS": wiring.watchdog_ms,
        "MESSAGE_TIMEOUT_US": wiring.patience_us,
    }


def _neighbours(board: PythonBoard, wiring: Wiring) -> list[object]:
    wired = [wiring.arm_pin, *(sensor.pin for sensor in wiring.sensors)]
    wired += [pin for actuator in wiring.actuators for pin in (actuator.pin, actuator.direction)]
    links: list[object] = []
    sides = (("left", wiring.left, board.left_uart), ("right", wiring.right, board.right_uart))
    for index, (side, neighbour, uart) in enumerate(sides):
        if neighbour is None:
            continue
        if uart is None:
            raise InputError(f"the board {board.name} has no {side}_uart for a neighbour")
        if taken := [pin for pin in (uart.tx, uart.rx) if pin in wired]:
            raise InputError(f"the pin {taken[0]} is wired, but the link to the {side} needs it")
        links.append((index, neighbour, (uart.id, uart.tx, uart.rx)))
    return links
