"""An Arduino Uno's chip under simavr, which is exact to the cycle. Pins have the Uno's numbers."""

import ctypes
import hashlib
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from ..common.errors import DeviceError
from ..common.files import cache_folder

SHIM = Path(__file__).parent / "emulators" / "simavr.c"
HERTZ = 16_000_000
POWER_ON, RESET_PIN, BROWN_OUT = 1, 2, 4  # the chip's own reset flags
BOOT_SECONDS = 0.5
ANSWER_SECONDS = 0.1
SENT_BYTES = 0x10000


class Avr:
    idle_seconds = 0.005

    def __init__(self, flash: bytes, model: str = "atmega328p", bootloader: Path | None = None) -> None:
        self._shim = _shim()
        self._chip = ctypes.c_void_p(self._shim.chip_open(model.encode(), flash, len(flash)))
        if not self._chip:
            raise DeviceError(f"simavr has no {model} with {len(flash):,} bytes of flash")
        if bootloader and not self._shim.chip_load_bootloader(self._chip, os.fsencode(bootloader)):
            raise DeviceError(f"{bootloader} is not a HEX file that fits the flash")
        self._sent = ctypes.create_string_buffer(SENT_BYTES)
        self.reset(POWER_ON)

    def reset(self, flags: int = RESET_PIN) -> None:
        self._shim.chip_reset(self._chip, flags)

    def exchange(self, received: bytes) -> bytes:
        """Gives bytes to the UART, and returns what the chip sends before it falls quiet."""
        return self._run(received, ANSWER_SECONDS, until_quiet=True)

    def elapse(self, seconds: float) -> bytes:
        return self._run(b"", seconds, until_quiet=False)

    def set_analogue(self, channel: int, millivolts: int) -> None:
        self._shim.chip_set_analogue(self._chip, channel, millivolts)

    def set_digital(self, pin: int, high: bool) -> None:
        self._shim.chip_set_digital(self._chip, pin, high)

    def duty(self, pin: int, seconds: float) -> float:
        """Runs for that long, and gives the share of it for which the pin was driven high."""
        cycles = round(seconds * HERTZ)
        return int(self._shim.chip_measure(self._chip, pin, ctypes.c_uint64(cycles))) / cycles

    def _run(self, received: bytes, seconds: float, until_quiet: bool) -> bytes:
        cycles = ctypes.c_uint64(round(seconds * HERTZ))
        count = self._shim.chip_run(
            self._chip, received, len(received), cycles, until_quiet, self._sent, SENT_BYTES
        )
        if count < 0:
            raise DeviceError("the image crashed")
        return ctypes.string_at(self._sent, count)


@cache
def _shim() -> ctypes.CDLL:
    library = cache_folder("simavr") / f"{hashlib.sha256(SHIM.read_bytes()).hexdigest()[:16]}.so"
    try:
        if not library.exists():
            with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
                draft = Path(scratch) / library.name
                command = ["cc", "-O2", "-shared", "-fPIC", str(SHIM), "-o", str(draft), "-lsimavr", "-lelf"]
                subprocess.run(command, check=True, capture_output=True)
                draft.replace(library)
        shim = ctypes.CDLL(str(library))
    except (OSError, subprocess.CalledProcessError) as error:
        raise DeviceError(
            "emulating an AVR needs a C compiler and simavr (Debian: gcc libsimavr-dev libelf-dev)"
        ) from error
    shim.chip_open.restype = ctypes.c_void_p
    shim.chip_measure.restype = ctypes.c_uint64
    return shim
