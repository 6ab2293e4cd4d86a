"""Carries requests to one board and replies back, over anything that pyserial opens."""

import secrets
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass

from ...common.errors import DeviceError
from ...firmware import protocol
from ...firmware.hardware.usb_ports import BAUD, close_port
from .open_port import open_port, why_no_handshake

BITS_PER_BYTE = 10
TIMEOUT_SECONDS = 4.0
SHORTEST_WAIT_SECONDS, FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 0.03, 0.25, 0.5
PROBE_SECONDS = 0.25
HEARD_BYTES = 1024

# The limit of a usable line: one retry for so many bytes that arrive, and a reserve for bursts.
BYTES_PER_RETRY = 200
RESERVE_RETRIES = 30

REFUSALS = {
    protocol.REFUSED_NO_SESSION: "it was reset, or another program spoke to it",
    protocol.REFUSED_OUT_OF_ORDER: "the request was out of order",
    protocol.REFUSED_UNKNOWN_KIND: "it does not know that request",
    protocol.REFUSED_WRONG_LENGTH: "the request has the wrong length",
    protocol.REFUSED_NOT_TESTING: "it is not in test mode",
    protocol.REFUSED_NOT_DISARMED: "it is not disarmed",
    protocol.REFUSED_NOT_WIRED: "its image has no wiring; flash it from a robot file",
    protocol.REFUSED_NO_HEARTBEAT: "arming needs a heartbeat",
    protocol.REFUSED_SWITCH_OPEN: "its arm switch on pin {pin} is open; closing the switch arms it",
}

# Opening a port resets many boards, so the first frames may reach a bootloader. Those of AVRs take ASCII for
# commands, and start at 0x1B; an STM32's starts at 0x7F, SAM-BA at 0x80 and an ESP's at 0xC0. Ctrl-C would end
# a MicroPython board's start-up.
BOOTLOADER_BYTES = frozenset([0x03, *range(0x1B, 0x81), 0xC0])
NONCE_STRIDE = 40_503  # odd, so it reaches every nonce, and large, so neighbours lead to different ones


class NoHandshake(DeviceError):
    """The port opened, but no evoflash firmware has answered on it."""


@dataclass
class Traffic:
    """`damaged_frames` counts those seen to be damaged or lost; a retry may also follow a late reply."""

    port: str
    retries: int = 0
    damaged_frames: int = 0
    bytes_sent: int = 0
    bytes_received: int = 0


@dataclass(slots=True)
class _Request:
    kind: int
    counter: int
    frame: bytes
    position: int = 0  # where its latest copy stands among the bytes sent
    repeated: bool = False
    reply: bytes | None = None


class SerialLink:
    """Sending and receiving are apart, so that several boards and several requests can be under way at once.

    Asking again is always safe: the board keeps its last replies, and carries out no request twice.
    """

    def __init__(self, port: str, baud: int = BAUD) -> None:
        self.port, self.baud = port, baud
        self.traffic = Traffic(port)
        self.samples: deque[tuple[int, bytes]] = deque()  # counter and payload, heard while awaiting replies
        self._nonce = self._counter = 0
        self._pending: deque[_Request] = deque()
        self._unread = self._heard = b""
        self._has_answered = self._echoed = False
        self._usual_seconds = self._excess_retries = 0.0
        self._wait = FIRST_WAIT_SECONDS
        self._serial = open_port(port, baud)

    def close(self) -> None:
        close_port(self._serial)

    def send(self, kind: int, payload: bytes = b"") -> None:
        """Gives up on any earlier request."""
        self._pending.clear()
        self.send_ahead(kind, payload)

    def send_ahead(self, kind: int, payload: bytes) -> None:
        """Adds a request to those under way. `window` says how many there may be."""
        if not self._has_answered:  # with no session yet, any nonce and counter will do
            self._nonce, self._counter = harmless_nonce(kind, payload), 0
        self._counter = (self._counter + 1) & 0xFFFF
        request = _Request(kind, self._counter, protocol.encode(kind, self._nonce, self._counter, payload))
        self._pending.append(request)
        self._transmit(request, delimit=kind == protocol.HELLO)

    def receive(self, expected_bytes: int) -> bytes:
        """The payload that answers the oldest request."""
        request, frame_bytes = self._pending[0], protocol.wire_bytes(expected_bytes)
        on_the_wire = (len(request.frame) + frame_bytes) * BITS_PER_BYTE / self.baud
        began = asked = time.monotonic()
        self._heard = b""
        while request.reply is None:
            self._listen(frame_bytes)
            if request.reply is None and (now := time.monotonic()) - asked > self._wait + on_the_wire:
                if now - began > TIMEOUT_SECONDS + on_the_wire:
                    raise self._no_answer()
                self._wait, asked = min(2 * self._wait, LONGEST_WAIT_SECONDS), now
                self._repeat(request)
        if not request.repeated:  # time only a single copy, as a reply does not say which it answers
            self._usual_seconds += (time.monotonic() - began - self._usual_seconds) / 8
            self._expect_the_usual()
        self._forgive((len(request.frame) + frame_bytes) / BYTES_PER_RETRY)
        self._pending.popleft()
        return request.reply

    def handshake_at(self, baud: int) -> bytes | None:
        """Asks once at this rate, and leaves the port at it."""
        with suppress(DeviceError, OSError, ValueError):  # an adapter need not have every rate
            self._serial.baudrate = baud
            self.send(protocol.HELLO, bytes([protocol.VERSION]))
            give_up = time.monotonic() + PROBE_SECONDS
            while self._pending[0].reply is None and time.monotonic() < give_up:
                self._listen(protocol.wire_bytes(protocol.IDENTITY_BYTES))
            return self._pending[0].reply
        return None

    def _listen(self, frame_bytes: int) -> None:
        try:
            data = self._serial.read(max(1, frame_bytes - len(self._unread)))
        except OSError as error:
            raise self._unplugged(error) from error
        self.traffic.bytes_received += len(data)
        self._heard = self._heard[-HEARD_BYTES:] + data
        *frames, unread = (self._unread + data).split(protocol.DELIMITER)
        self._unread = unread[-2 * frame_bytes :]  # endless noise must not fill the memory
        for stuffed in filter(None, frames):
            if frame := protocol.decode(stuffed):
                self._take(*frame)
            elif self._has_answered:
                self._note_damage()

    def _take(self, kind: int, nonce: int, counter: int, payload: bytes) -> None:
        if nonce != self._nonce:
            return
        if kind == protocol.SAMPLE:
            self.samples.append((counter, payload))
            return
        if kind < protocol.REPLY:
            self._echoed = True
            return
        index = (counter - self._pending[0].counter) & 0xFFFF
        if index >= len(self._pending) or self._pending[index].reply is not None:
            self._forgive(1)  # both copies were answered: the board was slow, and the line is sound
            return
        request = self._pending[index]
        skipped = [each for each in list(self._pending)[:index] if each.reply is None] if index else []
        if kind == request.kind | protocol.REPLY:
            request.reply, self._has_answered = payload, True
        elif kind != protocol.REFUSAL:
            return
        elif not skipped or payload != bytes([protocol.REFUSED_OUT_OF_ORDER]):
            reason = REFUSALS.get(int.from_bytes(payload[:1]), "it gave no known reason")
            reason = reason.format(pin=payload[1:].decode(errors="replace"))
            raise DeviceError(f"the board on {self.port} refused a request: {reason}")
        # A line keeps its order, so what was sent earlier and is still unanswered has been lost.
        for lost in (each for each in skipped if each.position < request.position):
            self._note_damage()
            self._repeat(lost)
        if request.reply is None:
            request.repeated = True
            self._transmit(request, delimit=False)

    def _note_damage(self) -> None:
        self.traffic.damaged_frames += 1
        self._expect_the_usual()  # ends the back-off, which helps a slow board but not a noisy line

    def _expect_the_usual(self) -> None:
        self._wait = min(SHORTEST_WAIT_SECONDS + 4 * self._usual_seconds, LONGEST_WAIT_SECONDS)

    def _forgive(self, retries: float) -> None:
        self._excess_retries = max(0.0, self._excess_retries - retries)

    def _repeat(self, request: _Request) -> None:
        self.traffic.retries += 1
        self._excess_retries += self._has_answered
        if self._excess_retries > RESERVE_RETRIES:
            raise DeviceError(
                f"link fault on {self.port}: the line loses more than a frame in {BYTES_PER_RETRY} bytes "
                f"({self.traffic.retries} retries so far), so the controller cannot be judged; check the cable"
            )
        request.repeated = True
        self._transmit(request, delimit=True)

    def _transmit(self, request: _Request, delimit: bool) -> None:
        """A leading delimiter ends whatever part of a frame the board may hold."""
        data = protocol.DELIMITER + request.frame if delimit else request.frame
        request.position = self.traffic.bytes_sent
        self.traffic.bytes_sent += len(data)
        try:
            self._serial.write(data)
        except OSError as error:
            raise self._unplugged(error) from error

    def _unplugged(self, error: OSError) -> DeviceError:
        return DeviceError(f"lost the link to {self.port}; was it unplugged? ({error})")

    def _no_answer(self) -> DeviceError:
        if not self._has_answered:
            heard = self._heard, self._echoed
            return NoHandshake(why_no_handshake(self.port, self.baud, *heard, TIMEOUT_SECONDS))
        if self._heard:
            return DeviceError(
                f"link fault on {self.port}: bytes came for {TIMEOUT_SECONDS:g} s, but no sound reply; "
                "check the cable"
            )
        return DeviceError(
            f"the board on {self.port} fell silent for {TIMEOUT_SECONDS:g} s; it hangs, or lost its power"
        )


def harmless_nonce(kind: int, payload: bytes) -> int:
    """A random nonce with which a first request, as encoded and with its CRC, means nothing to a bootloader."""
    first = secrets.randbits(16)
    nonces = ((first + step * NONCE_STRIDE) & 0xFFFF for step in range(0x10000))
    return next(
        each for each in nonces if BOOTLOADER_BYTES.isdisjoint(protocol.encode(kind, each, 1, payload))
    )


def window(payload_bytes: int) -> int:
    """How many such requests may be unanswered: all but the oldest wait in the board's receive buffer."""
    return min(protocol.STORED_REPLIES, 1 + protocol.RECEIVE_BYTES // protocol.wire_bytes(payload_bytes))
