"""`kind = "python"`: the image is source files for the file system of a MicroPython board."""

import ast
import hashlib
import zlib
from dataclasses import dataclass
from pathlib import Path

import serial

from ...common.errors import InputError
from ...common.files import read_text
from ...common.owned_files import stamped
from ...common.schema import Options
from .. import protocol
from ..hardware.board_file import Board, BuildOptions
from ..hardware.module import Module
from ..hardware.usb_ports import BAUD, close_port
from ..hardware.wiring import ModuleWiring, wire
from ..image import Image
from ..image_folder import write_image
lazy from ...circuit.controller import Controller
lazy from ...codegen.export import micropython_plan
lazy from ...codegen.micropython.render import render_plan

RUNTIME = Path(__file__).parents[1] / "runtime" / "micropython"
MAIN, CONFIG, HOOKS = "main.py", "ef_config.py", "ef_hooks.py"
CTRL_B, CTRL_C, PROMPT = b"\x02", b"\x03", b">>> "
LISTEN_SECONDS = 0.5  # longer than the pause by which the runtime knows a Ctrl-C


@dataclass(frozen=True, kw_only=True)
class PythonImage(Image):
    """`flash_bytes` is the size of the files. `ram_bytes` counts only the controller's arrays."""

    optimize: str
    sources: list[Path]

    @property
    def files(self) -> list[Path]:
        return self.sources

    def summary(self) -> list[tuple[str, str]]:
        return [
            ("flash", f"{self.flash_bytes:,} bytes in {len(self.files)} files for {self.board}"),
            ("RAM", f"{self.ram_bytes:,} bytes of arrays, besides the interpreter and the code"),
        ]


class Uart(Options):
    id: int
    tx: int | str
    rx: int | str


class PythonBoard(Board):
    """Its pins are whatever `machine.Pin` takes."""

    left_uart: Uart | None = None
    right_uart: Uart | None = None

    def takes_frames(self, port: str) -> bool:
        """Not at its REPL, where the bytes of a frame could start a program."""
        return not repl_prompts(port)

    def build(self, controller: Controller, module: Module, out: Path, options: BuildOptions) -> PythonImage:
        """For speed the controller is viper code; for size it is bytecode, which every MicroPython runs."""
        if options.get("compiler") is not None:
            raise InputError(f"the board {self.name} takes source files, so it has no use for a compiler")
        optimize = options.get("optimize") or "speed"
        texts = {file.name: read_text(file) for file in sorted(RUNTIME.glob("*.py"))}
        texts[MAIN] = stamped(texts[MAIN], MAIN)
        texts["ef_protocol.py"] = read_text(protocol.__file__)
        plan = micropython_plan(controller)
        texts |= render_plan(plan, controller, "ef_controller", viper=optimize == "speed")
        if module.hooks is not None:
            texts[HOOKS] = _hooks(Path(module.hooks))

        names = sorted([*texts, CONFIG])
        settings = _settings(controller, self, wire(controller, self, module))
        settings |= {"HOOKS": HOOKS in texts, "FILES": names}
        build_hash = hashlib.sha256(repr((texts, settings)).encode()).digest()[: protocol.BUILD_HASH_BYTES]
        module_id = protocol.ANY_MODULE if module.id is None else module.id
        settings |= {"BUILD_HASH": build_hash, "MODULE": module_id}
        texts[CONFIG] = "".join(f"{name} = {value!a}\n" for name, value in settings.items())

        files = {out / self.name / name: texts[name].encode() for name in names}
        write_image(files, out, self.name, controller.hash)
        whole = b"".join(files.values())
        return PythonImage(
            **self.image_fields(controller, module),
            optimize=optimize,
            sources=list(files),
            flash_bytes=len(whole),
            ram_bytes=plan.table_bytes + sum(array.bytes for array in {*plan.state, *plan.places}),
            build_hash=build_hash.hex(),
            crc=zlib.crc32(whole),
        )


def repl_prompts(port: str, interrupt: bool = False) -> bool:
    """Types Ctrl-B, which neither stops a program nor starts one. With `interrupt`, Ctrl-C goes first."""
    try:
        line = serial.serial_for_url(port, BAUD, timeout=LISTEN_SECONDS, write_timeout=1, exclusive=True)
        try:
            line.write(CTRL_C + CTRL_B if interrupt else CTRL_B)
            return bool(line.read_until(PROMPT).endswith(PROMPT))
        finally:
            close_port(line)
    except OSError:
        return False


def _hooks(file: Path) -> str:
    text = read_text(file)
    try:
        ast.parse(text)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"the hook file {file} is not Python: {error}") from error
    return text


def _settings(controller: Controller, board: PythonBoard, wiring: ModuleWiring) -> dict[str, object]:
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
        "MESSAGE_TIMEOUT_US": wiring.message_timeout_us,
    }


def _neighbours(board: PythonBoard, wiring: ModuleWiring) -> list[object]:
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
