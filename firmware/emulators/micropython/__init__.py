"""Emulates a MicroPython board.

The interpreter is the real one, built for Unix. This adds what that build lacks and a board has: soft and
hard resets, a watchdog, and Ctrl-C on the serial line. SIGUSR1 cycles the power. The board's folder holds:

    files/                  the board's file system
    pin_N                   the level that input N reads, as a number in text
    backup_N                a word of the memory that outlives every reset but a loss of power
    outputs                 a line for each change of an output pin, and for each hard reset
    uartN_rx, uartN_tx      named pipes
"""

import os
import select
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from ..base import Emulator
from ..server import ChipServer

POWER_ON = Path(__file__).parent / "stand_ins" / "power_on.py"
POWER_ON_RESET, WATCHDOG_RESET = 1, 3  # as on an RP2040, whose machine.reset() uses the watchdog
UARTS = 3
CTRL_A, CTRL_C = b"\x01", b"\x03"
RAW_BANNER, FRIENDLY_BANNER = b"raw REPL; CTRL-B to exit", b'Type "help()"'


class MicroPython(Emulator):
    program, install = "micropython", "conda install -c conda-forge micropython"
    takes = None

    def serve(self) -> None:
        shutil.copytree(self.image, self.scratch / "files")
        serve_folder(self.scratch)


class MicroPythonChip:
    """It runs by itself, on the wall clock."""

    idle_seconds = 0.05

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._orders, self._orders_end = os.pipe()
        self._watchdog_due: float | None = None
        self._cause, self._started = POWER_ON_RESET, time.monotonic()
        self.power_cycle = self._muted = False
        self._recent = b""
        self._lose_power()
        self._boot(raw=False)

    def sources(self) -> list[int]:
        return [self._orders, self._output]

    def exchange(self, received: bytes) -> bytes:
        sent = self.elapse(0)
        if self._interruptible and CTRL_C in received:
            self._process.send_signal(signal.SIGINT)
            received = received.replace(CTRL_C, b"")
        with suppress(OSError):  # a full buffer loses bytes
            os.write(self._input, received)
        return sent

    def elapse(self, seconds: float) -> bytes:
        self._obey()
        if self.power_cycle:
            self._hard_reset(POWER_ON_RESET)
        elif self._watchdog_due is not None and time.monotonic() >= self._watchdog_due:
            self._hard_reset(WATCHDOG_RESET)
        if not select.select([self._output], [], [], 0)[0]:
            return b""
        if data := os.read(self._output, 4096):
            return self._heard(data)
        # The interpreter exits where a board would reboot. The raw REPL comes back without running main.py.
        self.stop()
        self._boot(self._raw)
        return b"MPY: soft reboot\r\n"

    def stop(self) -> None:
        with self._process, suppress(OSError):
            self._process.kill()

    def _heard(self, data: bytes) -> bytes:
        self._recent = self._recent[-len(RAW_BANNER) :] + data
        raw_at, friendly_at = self._recent.rfind(RAW_BANNER), self._recent.rfind(FRIENDLY_BANNER)
        if raw_at != friendly_at:
            self._raw = raw_at > friendly_at
        if self._muted and raw_at >= 0:
            self._muted = False
            return self._recent[raw_at:]
        return b"" if self._muted else data

    def _obey(self) -> None:
        while select.select([self._orders], [], [], 0)[0]:
            for line in os.read(self._orders, 65536).decode().splitlines():
                match line.split():
                    case ["interrupt", enabled]:
                        self._interruptible = enabled == "1"
                    case ["watchdog", milliseconds]:
                        self._watchdog_due = time.monotonic() + int(milliseconds) / 1000
                    case ["reset"]:
                        self._watchdog_due = 0.0

    def _hard_reset(self, cause: int) -> None:
        self.stop()
        self._obey()
        self._watchdog_due, self._cause, self.power_cycle = None, cause, False
        self._started = time.monotonic()
        if cause == POWER_ON_RESET:
            self._lose_power()
        with (self._folder / "outputs").open("a") as log:
            log.write(f"reset cause {cause}\n")
        self._boot(raw=False)

    def _lose_power(self) -> None:
        for word in self._folder.glob("backup_*"):
            word.unlink()

    def _boot(self, raw: bool) -> None:
        self._raw = self._muted = raw
        self._recent = b""
        self._interruptible = False
        self._process = subprocess.Popen(
            ["micropython", "-i", POWER_ON, "boot.py", *([] if raw else ["main.py"])],
            cwd=self._folder / "files",
            env={
                "PATH": os.environ["PATH"],
                "EVOFLASH_BENCH": str(self._orders_end),
                "EVOFLASH_RESET_CAUSE": str(self._cause),
                "EVOFLASH_UPTIME_MS": str(round(1000 * (time.monotonic() - self._started))),
            },
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=[self._orders_end],
        )
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._input, self._output = self._process.stdin.fileno(), self._process.stdout.fileno()
        os.set_blocking(self._input, False)
        if raw:
            os.write(self._input, CTRL_A)


def serve_folder(folder: Path, on_pty: bool = False) -> None:
    for pipe in (f"uart{number}_{end}" for number in range(UARTS) for end in ("rx", "tx")):
        with suppress(FileExistsError):
            os.mkfifo(folder / pipe)
    chip = MicroPythonChip(folder)
    server = ChipServer(chip, chip.sources)
    signal.signal(signal.SIGUSR1, lambda *_: setattr(chip, "power_cycle", True))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        (server.serve_pty if on_pty else server.serve_socket)()
    finally:
        chip.stop()
