"""Carries requests to one board and replies back, over anything that pyserial opens."""

import secrets
import time
from collections import deque
from contextlib import suppress

import serial

from ..errors import DeviceError, InputError
from ..firmware import protocol

BAUD = 115_200
SECONDS_PER_BYTE = 10 / BAUD
READ_SECONDS = 0.02
RETRY_SECONDS = 0.25
PATIENCE_SECONDS = 4.0

REFUSALS = {
    protocol.REFUSED_NO_SESSION: "it was reset, or another program spoke to it",
    protocol.REFUSED_OUT_OF_ORDER: "the request was out of order",
    protocol.REFUSED_UNKNOWN_KIND: "it does not know that request",
    protocol.REFUSED_WRONG_LENGTH: "the request has the wrong length",
    protocol.REFUSED_NOT_TESTING: "it is not in test mode",
    protocol.REFUSED_NOT_DISARMED: "it is not disarmed",
    protocol.REFUSED_NOT_WIRED: "its image has no wiring; flash it from a robot file",
    protocol.REFUSED_NO_HEARTBEAT: "arming needs a heartbeat",
}


class Link:
    """One request at a time. `send` and `receive` are apart so that several boards can work at once."""

    def __init__(self, port: str) -> None:
        self.port = port
        self.retries = 0
        self.samples: deque[tuple[int, bytes]] = deque()  # counter and payload, heard while awaiting replies
        self._nonce = secrets.randbits(16)
        self._counter = 0
        self._kind = 0
        self._request = b""
        self._unread = b""
        self._heard_bytes = self._heard_echo = False
        try:
            self._serial = serial.serial_for_url(
                port, BAUD, timeout=READ_SECONDS, write_timeout=PATIENCE_SECONDS, exclusive=True
            )
        except ValueError as error:
            raise InputError(f"{port!r} is not a serial port or a pyserial URL: {error}") from error
        except OSError as error:
            raise DeviceError(f"cannot open {port}: {error.__context__ or error}") from error

    def close(self) -> None:
        with suppress(OSError):
            self._serial.close()

    def send(self, kind: int, payload: bytes = b"") -> None:
        self._kind = kind
        self._counter = (self._counter + 1) & 0xFFFF
        self._request = protocol.encode(kind, self._nonce, self._counter, payload)
        self._heard_bytes = self._heard_echo = False
        # A leading delimiter ends whatever part of a frame the board may hold.
        self._write(protocol.DELIMITER + self._request if kind == protocol.HELLO else self._request)

    def receive(self, expected_bytes: int) -> bytes:
        """The payload that answers the last request. Asking again is safe: the board keeps its reply."""
        frame_bytes = protocol.wire_bytes(expected_bytes)
        interval = RETRY_SECONDS + (len(self._request) + frame_bytes) * SECONDS_PER_BYTE
        give_up = time.monotonic() + PATIENCE_SECONDS
        while (payload := self._listen(frame_bytes, time.monotonic() + interval)) is None:
            if time.monotonic() > give_up:
                raise DeviceError(self._why_no_answer())
            self.retries += 1
            self._write(protocol.DELIMITER + self._request)
        return payload

    def _listen(self, frame_bytes: int, deadline: float) -> bytes | None:
        while time.monotonic() < deadline:
            *frames, self._unread = (self._unread + self._read(frame_bytes)).split(protocol.DELIMITER)
            self._unread = self._unread[-2 * frame_bytes :]  # endless noise must not fill the memory
            sound = list(filter(None, map(protocol.decode, frames)))
            self.samples += [frame[2:] for frame in sound if frame[:2] == (protocol.SAMPLE, self._nonce)]
            for kind, nonce, counter, payload in sound:
                if (nonce, counter) != (self._nonce, self._counter):
                    continue
                if kind == self._kind | protocol.REPLY:
                    return payload
                if kind == protocol.REFUSAL:
                    reason = REFUSALS.get(int.from_bytes(payload), "it gave no known reason")
                    raise DeviceError(f"the board on {self.port} refused a request: {reason}")
                self._heard_echo |= kind == self._kind
        return None

    def _read(self, frame_bytes: int) -> bytes:
        try:
            data = self._serial.read(max(1, frame_bytes - len(self._unread)))
        except OSError as error:
            raise DeviceError(f"lost the link to {self.port}: {error}") from error
        self._heard_bytes |= bool(data)
        return data

    def _write(self, data: bytes) -> None:
        try:
            self._serial.write(data)
        except OSError as error:
            raise DeviceError(f"lost the link to {self.port}: {error}") from error

    def _why_no_answer(self) -> str:
        if self._heard_echo:
            return f"{self.port} only echoes what is sent to it; no evoflash firmware answers there"
        if self._heard_bytes:
            return (
                f"{self.port} sends bytes but no sound reply; check its firmware, the cable and {BAUD} baud"
            )
        return f"no answer from {self.port} in {PATIENCE_SECONDS:g} s; is the board powered and flashed?"
