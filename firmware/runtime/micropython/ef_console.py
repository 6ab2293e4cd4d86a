"""The serial line that the host shares with the REPL. Frames may hold any byte, so Ctrl-C is found by timing."""

import select
import sys
import time

QUIET_MS = 200
CONTROL_KEYS = b"\r\n\x01\x02\x03\x04"
CTRL_C = b"\x03"
# mpremote sends one byte more, Ctrl-A, and waits. The REPL must be the one to read that.
MPREMOTE_GREETING = b"\r\x03\r"


class Console:
    def __init__(self) -> None:
        self._readable, self._writable = select.poll(), select.poll()
        self._readable.register(sys.stdin, select.POLLIN)
        self._writable.register(sys.stdout, select.POLLOUT)
        self._byte = bytearray(1)
        self._keys: bytes | None = b""  # since the last frame or pause; None after any other byte
        self._after_pause = True
        self._heard = time.ticks_ms()
        self.greeting_may_be_a_frame = False

    def wait(self, milliseconds: int) -> bool:
        for _ in self._readable.ipoll(milliseconds):
            return True
        return False

    def read(self) -> int:
        """The next byte, or -1. Raises KeyboardInterrupt if a person or a tool wants the REPL."""
        if not self.wait(0):
            if time.ticks_diff(time.ticks_ms(), self._heard) >= QUIET_MS:
                if self._keys and CTRL_C in self._keys:
                    raise KeyboardInterrupt
                self._keys, self._after_pause = b"", True
            return -1
        if not sys.stdin.buffer.readinto(self._byte):  # type: ignore[attr-defined]
            raise KeyboardInterrupt
        self._heard = time.ticks_ms()
        if self._byte[0] == 0:
            self._keys, self._after_pause = b"", False
        elif self._keys is not None:
            self._keys = self._keys[-7:] + self._byte if self._byte in CONTROL_KEYS else None
            if self._keys == MPREMOTE_GREETING and self._after_pause and not self.greeting_may_be_a_frame:
                raise KeyboardInterrupt
        return self._byte[0]

    def has_room(self) -> bool:
        return bool(self._writable.poll(0))

    def write(self, frame: bytes) -> None:
        sys.stdout.buffer.write(frame)
