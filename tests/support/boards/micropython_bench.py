"""An emulated MicroPython board with its pins, files and power switch at hand."""

import os
import shutil
import signal
import struct
import time
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from evoflash.circuit.builder import Builder
from evoflash.circuit.channels import Channel, Interface
from evoflash.circuit.controller import Controller
from evoflash.firmware import protocol
from evoflash.firmware.emulators.micropython import serve_folder
from evoflash.firmware.emulators.process import in_own_process
from evoflash.hil.link.link import SerialLink

from support.tools import require


class Status(NamedTuple):
    state: int
    reason: int
    reset_cause: int
    steps: int
    overruns: int
    missed: int
    worst_us: int


def passing_through(limit=2048):
    sensor, motor = (Channel(name=name, range=(-limit, limit)) for name in ("angle", "motor"))
    builder = Builder(Interface.of([sensor], [motor]))
    return Controller(builder.finish(builder.inputs()), 0.02)


def until(condition, seconds=15):
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
    return value


class Bench:
    def __init__(self, folder, process):
        self.folder, self.files, self._process = folder, folder / "files", process
        self.port = process.stdout.readline().decode().strip()
        self.link = None

    def set_pin(self, pin, level):
        (self.folder / "draft").write_text(str(level))
        (self.folder / "draft").replace(self.folder / f"pin_{pin}")

    def log(self, name):
        """Each value that a pin has had, or each cause of a "reset"."""
        file = self.folder / "outputs"
        lines = file.read_text().split("\n")[:-1] if file.exists() else []
        return [int(line.split()[2]) for line in lines if line.split()[0] == str(name)]

    def cycle_power(self):
        resets = len(self.log("reset"))
        self._process.send_signal(signal.SIGUSR1)
        until(lambda: len(self.log("reset")) > resets)

    def hello(self):
        self.hang_up()
        time.sleep(0.3)  # until main.py runs, a 0x03 is Ctrl-C
        self.link = SerialLink(self.port)
        return self.ask(protocol.HELLO, b"\x01", protocol.IDENTITY_BYTES)

    def hang_up(self):
        if self.link:
            self.link.close()

    def ask(self, kind, payload=b"", reply_bytes=protocol.STATUS_BYTES):
        self.link.send(kind, payload)
        return self.link.receive(reply_bytes)

    def status(self):
        return Status(*struct.unpack(protocol.STATUS_FORMAT, self.ask(protocol.STATUS)))

    def arm(self, heartbeat_ms=60000):
        self.ask(protocol.ARM, struct.pack("<H", heartbeat_ms))


@contextmanager
def bench(folder, image=None, pins=None):
    require("micropython")
    (folder / "files").mkdir(parents=True)
    for file in image.files if image else ():
        shutil.copy(file, folder / "files")
    for pin, level in (pins or {}).items():
        (folder / f"pin_{pin}").write_text(str(level))
    with in_own_process(partial(serve_folder, folder, on_pty=True)) as process:
        board = Bench(folder, process)
        try:
            yield board
        finally:
            board.hang_up()


def join(left, right):
    """Wires the UARTs of two boards that have not started yet."""
    for sender, receiver in (
        (left / "uart1_tx", right / "uart0_rx"),
        (right / "uart0_tx", left / "uart1_rx"),
    ):
        for end in (sender, receiver):
            end.parent.mkdir(exist_ok=True)
        os.mkfifo(receiver)
        sender.symlink_to(receiver)
