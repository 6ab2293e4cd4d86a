"""The C runtime on the bench: compiled for this computer, and loaded into this process."""

import ctypes
import shutil
import subprocess
from itertools import count
from pathlib import Path

from evoflash.firmware import protocol
from evoflash.firmware.builders.native import gather
from evoflash.firmware.hardware.board_file import load_board

from support.tools import require

BOARDS = Path(__file__).parent
HOST_BOARD = BOARDS / "host"
OUTPUT_PINS = {"PWM": 20, "SERVO": 21, "DIRECTION": 22}


class CRuntime:
    board, hook_suffix = HOST_BOARD, ".c"
    autostarts_after = (protocol.RESET_POWER, protocol.RESET_PIN)
    _boots = count()

    @staticmethod
    def build(controller, module, folder, flags=("-shared", "-fPIC")):
        require("gcc")
        files, _ = gather(controller, load_board(HOST_BOARD), module, [], "size")
        del files["serve.c"]
        for name, text in files.items():
            (folder / name).write_text(text)
        units = [name for name in files if name.endswith(".c")]
        subprocess.run(
            ["gcc", "-Wall", "-Werror", "-I.", *flags, *units, "-o", "bench"], cwd=folder, check=True
        )
        return folder / "bench"

    def __init__(self, image, cause, now):
        """The port's variables are the library's, so each boot loads a copy."""
        self._c = c = ctypes.CDLL(shutil.copy(image, image.with_name(f"boot{next(self._boots)}.so")))
        self._pins = (ctypes.c_uint16 * 256).in_dll(c, "bench_pins")
        self._readings = (ctypes.c_int16 * 256).in_dll(c, "bench_readings")
        self._switch_is_open = ctypes.c_uint8.in_dll(c, "bench_switch_is_open")
        self._clock = ctypes.c_uint32.in_dll(c, "bench_now")
        self._module = (ctypes.c_uint8 * 2).in_dll(c, "bench_module")
        self._taken = ctypes.create_string_buffer(protocol.RECEIVE_BYTES)
        ctypes.c_uint8.in_dll(c, "bench_reset_cause").value = cause
        self._clock.value = now
        c.bench_start()

    state = property(lambda self: self._module[0])
    stop_reason = property(lambda self: self._module[1])

    def pin(self, name):
        return self._pins[OUTPUT_PINS[name]]

    def give(self, link, data):
        return self._c.bench_give(link, data, len(data))

    def take(self, link, most):
        return ctypes.string_at(self._taken, self._c.bench_take(link, self._taken, most))

    def poll(self, now, switch_is_open, readings):
        self._clock.value, self._switch_is_open.value, self._readings[:2] = now, switch_is_open, readings
        idle_us = self._c.ef_module_poll(self._module)
        return (self._clock.value - now) % 2**32, idle_us

    def close(self):
        pass
