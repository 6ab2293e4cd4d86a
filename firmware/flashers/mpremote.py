"""Copies an image to a MicroPython board with mpremote, and keeps the user's own main.py."""

import ast
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from ...common.errors import DeviceError, InputError
from ...common.owned_files import is_untouched
from ..builders.python import CONFIG, MAIN, repl_prompts
from ..image import Image
from ..protocol import ANY_MODULE
from .base import Flasher

REPL_TIMEOUT_SECONDS = 10.0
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


class Mpremote(Flasher):
    def write(self, image: Image) -> None:
        """Removes main.py first and puts it back last, so that a board with half an image starts nothing."""
        names, has_users_main, _ = self._survey()
        steps = []
        if has_users_main:
            spare = next(name for n in count(1) if (name := f"main_saved_{n}.py") not in names)
            steps.append(_rename(MAIN, spare))
        elif MAIN in names:
            steps.append(["rm", f":{MAIN}"])
        steps += [["cp", file.name, f":{DRAFT if file.name == MAIN else file.name}"] for file in image.files]
        self._mpremote(image.files[0].parent, [*steps, _rename(DRAFT, MAIN), ["reset"]])

    def stored_module(self) -> int | None:
        _, has_users_main, module = self._survey()
        if has_users_main:
            raise InputError(
                f"the board on {self.location.port} has a main.py that evoflash did not write, so nothing "
                "was flashed. `evoflash flash --force` keeps it on the board as main_saved_N.py"
            )
        return None if module == ANY_MODULE else module

    def _survey(self) -> tuple[list[str], bool, int | None]:
        """The board's file names, whether its main.py is the user's, and its module id. Stops its program."""
        self._reach_repl()
        with TemporaryDirectory(prefix="evoflash-") as empty:
            answer = self._mpremote(Path(empty), [["exec", SURVEY]])
        try:
            names, main, module = ast.literal_eval(answer.strip().splitlines()[-1])
        except (ValueError, SyntaxError, IndexError, TypeError) as error:
            port = self.location.port
            raise DeviceError(f"cannot list the files on {port}: it said {answer[-200:]!r}") from error
        return names, main is not None and not is_untouched(main), module

    def _mpremote(self, folder: Path, steps: list[list[str]]) -> str:
        command = [sys.executable, "-P", "-m", "mpremote", "connect", f"port:{self.location.absolute_port()}"]
        return self.run([*command, *(word for step in steps for word in ("+", *step))], folder)

    def _reach_repl(self) -> None:
        """Keeps trying, since a runtime whose watchdog runs resets at the first Ctrl-C, and its port may vanish."""
        give_up, port = time.monotonic() + REPL_TIMEOUT_SECONDS, self.location.port
        while time.monotonic() < give_up:
            with suppress(DeviceError):
                if repl_prompts(self.location.current_port(), interrupt=True):
                    return
            time.sleep(0.1)
        raise DeviceError(f"no MicroPython prompt on {port}; is MicroPython installed, and the port free?")


def _rename(old: str, new: str) -> list[str]:
    return ["exec", f"import os; os.rename({old!r}, {new!r})"]
