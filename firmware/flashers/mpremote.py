"""Copies an image to a MicroPython board with mpremote, and keeps the user's own main.py."""

import ast
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import serial

from ...common.errors import DeviceError
from ...common.owned_files import is_untouched
from ..builders.micropython import CONFIG, MAIN
from ..image import Image
from .process import run_flasher
from .usb_ports import BAUD, Place, close_port

CTRL_B, CTRL_C, PROMPT = b"\x02", b"\x03", b">>> "
LISTEN_SECONDS = 0.5  # longer than the pause by which the runtime knows a Ctrl-C
PATIENCE_SECONDS = 10.0
DRAFT = "ef_main.tmp"
SURVEY = f"""
import os
names, main, module = os.listdir(), None, None
if {MAIN!r} in names:
    with open({MAIN!r}, "rb") as file:
        main = file.read(2000)
try:
    module = __import__({Path(CONFIG).stem!r}).MODULE
except Exception:
    pass
print(repr((names, main, module)))
"""


@dataclass(frozen=True)
class Contents:
    names: list[str]
    has_users_main: bool
    module: int | None


def is_at_repl(port: str) -> bool:
    """Asks with a key that neither stops a program nor starts one. A frame typed at a REPL might."""
    return _prompts(port, CTRL_B)


def survey(place: Place) -> Contents:
    """Stops whatever the board runs, and leaves it at the REPL."""
    with TemporaryDirectory(prefix="evoflash-") as empty:
        _reach_repl(place)
        answer = _mpremote(place, Path(empty), [["exec", SURVEY]])
    try:
        names, main, module = ast.literal_eval(answer.strip().splitlines()[-1])
    except (ValueError, SyntaxError, IndexError, TypeError) as error:
        raise DeviceError(f"cannot list the files on {place.port}: it said {answer[-200:]!r}") from error
    return Contents(names, main is not None and not is_untouched(main), module)


def write(place: Place, image: Image) -> None:
    """main.py goes first and comes back last, so a board with half an image starts nothing."""
    found = survey(place)
    steps = []
    if found.has_users_main:
        spare = next(name for n in count(1) if (name := f"main_saved_{n}.py") not in found.names)
        steps.append(_rename(MAIN, spare))
    elif MAIN in found.names:
        steps.append(["rm", f":{MAIN}"])
    steps += [["cp", file.name, f":{DRAFT if file.name == MAIN else file.name}"] for file in image.files]
    _mpremote(place, image.files[0].parent, [*steps, _rename(DRAFT, MAIN), ["reset"]])


def _rename(old: str, new: str) -> list[str]:
    return ["exec", f"import os; os.rename({old!r}, {new!r})"]


def _mpremote(place: Place, folder: Path, steps: list[list[str]]) -> str:
    command = [sys.executable, "-P", "-m", "mpremote", "connect", f"port:{place.absolute_port()}"]
    return run_flasher("mpremote", [*command, *(word for step in steps for word in ("+", *step))], folder)


def _reach_repl(place: Place) -> None:
    """A runtime whose watchdog runs answers the first Ctrl-C with a reset, and its port may vanish."""
    give_up = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < give_up:
        with suppress(DeviceError):
            if _prompts(place.current_port(), CTRL_C + CTRL_B):
                return
        time.sleep(0.1)
    raise DeviceError(f"no MicroPython prompt on {place.port}; is MicroPython installed, and the port free?")


def _prompts(port: str, keys: bytes) -> bool:
    try:
        line = serial.serial_for_url(port, BAUD, timeout=LISTEN_SECONDS, write_timeout=1, exclusive=True)
        try:
            line.write(keys)
            return bool(line.read_until(PROMPT).endswith(PROMPT))
        finally:
            close_port(line)
    except OSError:
        return False
