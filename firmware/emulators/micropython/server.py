"""The process behind an emulated MicroPython board: `python -m ... (socket | pty) FOLDER`.

The interpreter is the real one, in its Unix port. This adds what that port lacks and a board has: soft and
hard resets, a watchdog, and Ctrl-C on the serial line. SIGUSR1 cycles the power. FOLDER holds:

    files/                  the board's file system
    pin_N                   the level that input N reads, as a number in text
    backup_N                a word of the memory that outlives every reset but a loss of power
    outputs                 a line for each change of an output pin, and for each hard reset
    uartN_rx, uartN_tx      named pipes

With `image FOLDER`, it serves on a socket a board of its own that holds a copy of FOLDER's files.
"""

import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import tty
from contextlib import suppress
from pathlib import Path

POWER_ON = Path(__file__).parent / "stand_ins" / "power_on.py"
POWER_ON_RESET, WATCHDOG_RESET = 1, 3  # as on an RP2040, whose machine.reset() uses the watchdog
UARTS = 3
CTRL_A, CTRL_C = b"\x01", b"\x03"
RAW_BANNER, FRIENDLY_BANNER = b"raw REPL; CTRL-B to exit", b'Type "help()"'
TICK_SECONDS = 0.05


class Chip:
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

    def receive(self, data: bytes) -> None:
        self._obey()
        if self._interruptible and CTRL_C in data:
            self._process.send_signal(signal.SIGINT)
            data = data.replace(CTRL_C, b"")
        with suppress(OSError):  # a full buffer loses bytes
            os.write(self._input, data)

    def advance(self) -> bytes:
        """What the board sends now."""
        self._obey()
        if self.power_cycle:
            self._hard_reset(POWER_ON_RESET)
        elif self._watchdog_due is not None and time.monotonic() >= self._watchdog_due:
            self._hard_reset(WATCHDOG_RESET)
        if not select.select([self._output], [], [], 0)[0]:
            return b""
        if data := os.read(self._output, 4096):
            return self._heard(data)
        # The Unix port ends where a board would reboot. The raw REPL comes back without running main.py.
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


def serve(chip: Chip, line: int) -> bool:
    """Joins the chip to a descriptor until that closes (True) or the parent ends (False)."""
    os.set_blocking(line, False)
    while True:
        ready = select.select([0, line, *chip.sources()], [], [], TICK_SECONDS)[0]
        if 0 in ready:  # the parent holds the other end, which closes however the parent dies
            return False
        with suppress(OSError):  # nobody listens
            os.write(line, chip.advance())
        if line in ready:
            data = b""
            with suppress(ConnectionError):
                data = os.read(line, 4096)
            if not data:
                return True
            chip.receive(data)


def serve_pty(chip: Chip) -> None:
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    print(os.ttyname(theirs), flush=True)
    serve(chip, ours)


def serve_socket(chip: Chip) -> None:
    with socket.create_server(("127.0.0.1", 0)) as server:
        print(f"socket://127.0.0.1:{server.getsockname()[1]}", flush=True)
        while 0 not in (
            ready := select.select([0, server.fileno(), *chip.sources()], [], [], TICK_SECONDS)[0]
        ):
            chip.advance()
            if server.fileno() in ready:
                with server.accept()[0] as client:
                    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    if not serve(chip, client.fileno()):
                        return


def main(line: str, folder: Path) -> None:
    if line == "image":
        with tempfile.TemporaryDirectory(prefix="evoflash-") as own:
            shutil.copytree(folder, Path(own) / "files")
            main("socket", Path(own))
        return
    (folder / "files").mkdir(parents=True, exist_ok=True)
    for pipe in (f"uart{number}_{end}" for number in range(UARTS) for end in ("rx", "tx")):
        with suppress(FileExistsError):
            os.mkfifo(folder / pipe)
    chip = Chip(folder)
    signal.signal(signal.SIGUSR1, lambda *_: setattr(chip, "power_cycle", True))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        {"pty": serve_pty, "socket": serve_socket}[line](chip)
    finally:
        chip.stop()


if __name__ == "__main__":
    if shutil.which("micropython") is None:
        sys.exit("micropython is not installed; `evoflash boards` says how to get it")
    try:
        main(sys.argv[1], Path(sys.argv[2]))
    except OSError as error:
        sys.exit(str(error))
