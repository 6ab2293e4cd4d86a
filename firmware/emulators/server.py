"""The process behind an emulated board: `python -m evoflash.firmware.emulators.server PROGRAM MACHINE BIN MORE...`.

It prints its port, then joins the chip's UART to one client after another. The chip keeps its state
between clients, as a powered board does.
"""

import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Protocol
lazy import tty

from ...common.errors import DeviceError
lazy from ..avr import BOOT_SECONDS, Avr
lazy from .cortex_m0 import Memory
lazy from .nrf51 import Nrf51

QEMU = "qemu-system-arm"
LONGEST_JUMP_SECONDS = 0.02  # a stalled host must not look like a stalled chip


class Chip(Protocol):
    @property
    def idle_seconds(self) -> float:
        """For how long it can be left alone."""

    def exchange(self, received: bytes) -> bytes: ...

    def elapse(self, seconds: float) -> bytes: ...


def main(program: str, machine: str, image: str, *more: str) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if program == "bootloader":
        _serve_bootloader(machine, Path(image), Path(more[0]))
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = f"socket://127.0.0.1:{server.getsockname()[1]}"
        if program == "qemu":
            _run(
                _qemu_command(machine, image, server.fileno(), *more),
                [server.fileno(), *map(int, more)],
                port,
            )
        elif program == "host":
            Path(image).chmod(0o700)  # a build writes plain files
            _run([str(Path(image).absolute()), str(server.fileno()), *more], [server.fileno()], port)
        else:
            chip = _chip(program, machine, Path(image).read_bytes(), *more)
            print(port, flush=True)
            _serve_socket(chip, server)


def _chip(program: str, machine: str, flash: bytes, *memory: str) -> Chip:
    if program == "simavr":
        avr = Avr(flash, machine)
        avr.elapse(BOOT_SECONDS)
        return avr
    if machine != "nrf51":
        raise DeviceError(f"unicorn has a model of the nrf51 alone, not of {machine!r}")
    return Nrf51(flash, Memory(*map(int, memory)))


class _Pacer:
    """Lets a chip's time follow the wall clock."""

    def __init__(self, chip: Chip) -> None:
        self._chip, self._last = chip, time.monotonic()

    def wait_for(self, descriptor: int) -> tuple[bool, bytes]:
        """Whether there is something to read, and what the chip sent meanwhile."""
        idle = self._chip.idle_seconds
        readable = bool(select.select([descriptor], [], [], idle)[0])
        now = time.monotonic()
        if readable and now - self._last < idle:
            return True, b""
        elapsed, self._last = min(now - self._last, idle + LONGEST_JUMP_SECONDS), now
        return readable, self._chip.elapse(elapsed)


def _serve_socket(chip: Chip, server: socket.socket) -> None:
    pacer = _Pacer(chip)
    while True:
        if not pacer.wait_for(server.fileno())[0]:
            continue
        with suppress(ConnectionError), server.accept()[0] as client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                readable, sent = pacer.wait_for(client.fileno())
                if readable:
                    if not (received := client.recv(4096)):
                        break
                    sent += chip.exchange(received)
                if sent:
                    client.sendall(sent)


def _serve_bootloader(machine: str, image: Path, bootloader: Path) -> None:
    """On a pty, since avrdude wants a terminal. Opening it resets the chip, as DTR does on an Uno."""
    chip = Avr(image.read_bytes(), machine, bootloader)
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    print(os.ttyname(theirs), flush=True)
    os.close(theirs)
    hang_up = select.poll()
    hang_up.register(ours, select.POLLHUP)
    while True:
        while hang_up.poll(0):
            time.sleep(chip.idle_seconds)
        chip.reset()
        chip.elapse(LONGEST_JUMP_SECONDS)
        pacer = _Pacer(chip)
        with suppress(OSError):  # reading fails once the client has closed it
            while True:
                readable, sent = pacer.wait_for(ours)
                os.write(ours, sent + (chip.exchange(os.read(ours, 4096)) if readable else b""))


def _qemu_command(machine: str, image: str, server: int, *neighbours: str) -> list[str]:
    """`neighbours` are connected sockets for the second and third UART, or -1."""
    command = [QEMU, "-M", machine, "-display", "none", "-monitor", "none", "-nic", "none", "-kernel", image]
    command += [
        "-chardev",
        f"socket,id=host,fd={server},server=on,wait=off,nodelay=on",
        "-serial",
        "chardev:host",
    ]
    for index, descriptor in enumerate(neighbours):
        device = "null" if int(descriptor) < 0 else f"socket,fd={descriptor}"
        command += ["-chardev", f"{device},id=link{index}", "-serial", f"chardev:link{index}"]
    return command


def _run(command: list[str], descriptors: list[int], port: str) -> None:
    shared = [descriptor for descriptor in descriptors if descriptor >= 0]
    try:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, pass_fds=shared
        )
    except FileNotFoundError as error:
        raise DeviceError(f"{command[0]} is not installed") from error
    print(port, flush=True)
    sys.exit(process.wait())


def _exit_with_parent() -> None:
    """The parent holds the other end of standard input, which closes however the parent dies."""
    os.read(0, 1)
    if os.name == "posix" and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)  # QEMU too
    os._exit(0)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (DeviceError, OSError) as error:
        sys.exit(str(error))
