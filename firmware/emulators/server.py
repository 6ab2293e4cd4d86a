"""Joins a chip's UART to one client after another. The chip keeps its state between them, as a board does."""

import os
import select
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from io import FileIO, RawIOBase
from subprocess import DEVNULL, call
from typing import Protocol
lazy import tty

LONGEST_JUMP_SECONDS = 0.02  # of the chip's time, so that a stalled host does not look like a stalled chip


class Chip(Protocol):
    """Both methods return what the chip sent meanwhile."""

    @property
    def idle_seconds(self) -> float:
        """For how long it can be left alone."""

    def exchange(self, received: bytes) -> bytes: ...

    def elapse(self, seconds: float) -> bytes: ...


class ChipServer:
    """Lets the chip's time follow the wall clock. `sources` gives descriptors that end its idle time."""

    def __init__(self, chip: Chip, sources: Callable[[], list[int]] = list) -> None:
        self._chip, self._sources, self._last = chip, sources, time.monotonic()

    def serve_socket(self) -> None:
        server = listen()
        while True:
            if self._wait_for(server.fileno())[0]:
                with suppress(ConnectionError), server.accept()[0] as client:
                    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    client.setblocking(False)
                    self._join(client.makefile("rwb", buffering=0))

    def serve_pty(self, reset: Callable[[], None] | None = None) -> None:
        """With `reset`, that is called whenever a client opens the pty, and the chip rests between clients."""
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        os.set_blocking(ours, False)
        print(os.ttyname(theirs), flush=True)
        if reset:  # while this process holds their end open, it cannot see clients come and go
            os.close(theirs)
        line, hang_up = FileIO(ours, "r+"), select.poll()
        hang_up.register(ours, select.POLLHUP)
        while True:
            while hang_up.poll(0):
                time.sleep(self._chip.idle_seconds)
            if reset:
                reset()
                self._chip.elapse(LONGEST_JUMP_SECONDS)
                self._last = time.monotonic()
            with suppress(OSError):  # reading fails once the client has closed the pty
                self._join(line)

    def _join(self, line: RawIOBase) -> None:
        """Until the client leaves. As on a UART, bytes are lost if nobody reads them."""
        while True:
            readable, sent = self._wait_for(line.fileno())
            if readable:
                if not (received := line.read(4096)):
                    return
                sent += self._chip.exchange(received)
            if sent:
                line.write(sent)

    def _wait_for(self, descriptor: int) -> tuple[bool, bytes]:
        """Whether there is something to read, and what the chip sent meanwhile."""
        idle = self._chip.idle_seconds
        readable = descriptor in select.select([descriptor, *self._sources()], [], [], idle)[0]
        now = time.monotonic()
        if readable and now - self._last < idle:
            return True, b""
        elapsed, self._last = min(now - self._last, idle + LONGEST_JUMP_SECONDS), now
        return readable, self._chip.elapse(elapsed)


def listen() -> socket.socket:
    """Opens the socket that clients connect to, and prints its URL for the parent."""
    server = socket.create_server(("127.0.0.1", 0))
    print(f"socket://127.0.0.1:{server.getsockname()[1]}", flush=True)
    return server


def serve_by_program(command: list[str], descriptors: list[int]) -> None:
    """For an emulator that accepts the clients itself, on one of the sockets that it inherits."""
    sys.exit(call(command, stdin=DEVNULL, stdout=DEVNULL, pass_fds=descriptors))
