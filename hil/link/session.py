"""The named operations by which commands speak to boards. The layout of payloads is known here alone."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Thread

from ...common.errors import DeviceError
from ...firmware import protocol
from ...firmware.hardware.usb_ports import BAUD
from .link import NoHandshake, SerialLink
from .open_port import COMMON_BAUDS

TIME_BYTES = 4  # the end of a step's reply
STATES = ("disarmed", "test", "waiting", "running", "stopped")
STOPS = (
    None,
    "the heartbeat was lost",
    "a link fell silent",
    "a neighbour stopped",
    "a neighbour is the wrong one",
    "a sensor failed",
)
RESETS = ("power-on", "reset pin", "watchdog", "brown-out", "other")


@dataclass(frozen=True)
class Identity:
    """What a board says in the handshake. The hashes are in hex, and are the start of the full ones."""

    port: str
    board: str
    module: int | None
    controller_hash: str
    build_hash: str
    inputs: int
    outputs: int
    period_us: int
    image_crc: int


class ForeignProtocol(DeviceError):
    """A board's handshake cannot be read past its version."""


@dataclass
class Status:
    state: str = ""
    stop_reason: str | None = None
    reset_cause: str = ""
    steps: int = 0
    overruns: int = 0
    missed_messages: int = 0
    worst_step_us: int = 0


class Session:
    """Speaks to several boards together: each request goes to all before any reply is awaited."""

    def __init__(self, links: Sequence[SerialLink]) -> None:
        self.links = links
        self._longest_frame = protocol.STATUS_BYTES

    def identify(self, try_other_bauds: bool = False) -> list[Identity]:
        self._send(protocol.HELLO, bytes([protocol.VERSION]))
        return [_identity(link, _handshake(link, try_other_bauds)) for link in self.links]

    def arm(self, heartbeat_ms: int) -> None:
        """A board stops unless it is asked for its `status` at least this often."""
        self._ask(protocol.ARM, struct.pack("<H", heartbeat_ms))

    def disarm(self) -> list[Status]:
        """Also clears a latched stop."""
        return list(map(_status, self.links, self._ask(protocol.DISARM), strict=True))

    def status(self) -> list[Status]:
        return list(map(_status, self.links, self._ask(protocol.STATUS), strict=True))

    def start_telemetry(self, every: int, channels: int) -> None:
        self._longest_frame = protocol.STATUS_BYTES + 2 * channels
        self._ask(protocol.TELEMETRY, struct.pack("<H", every))

    def samples(self, board: int) -> Iterator[tuple[int, Status, list[int]]]:
        """The counter, status and channel values of each sample that was heard since the last call."""
        link = self.links[board]
        while link.samples:
            counter, payload = link.samples.popleft()
            if len(payload) == self._longest_frame:
                values = [value for (value,) in struct.iter_unpack("<h", payload[protocol.STATUS_BYTES :])]
                yield counter, _status(link, payload[: protocol.STATUS_BYTES]), values

    def release(self) -> None:
        """Disarms every board that can be reached and ends its telemetry, even if another's link is dead."""
        for link in self.links:
            with suppress(DeviceError):
                link.send(protocol.DISARM)
        faults = []
        for link in self.links:
            try:
                link.receive(protocol.STATUS_BYTES)
                link.send(protocol.HELLO, bytes([protocol.VERSION]))
                link.receive(protocol.IDENTITY_BYTES)
            except DeviceError as error:
                faults.append(str(error))
        if faults:
            raise DeviceError(f"could not confirm that every module is disarmed: {'; '.join(faults)}")

    def begin_test(self) -> None:
        """Puts every board in test mode, with its controller reset."""
        self._send(protocol.BEGIN_TEST)
        self._replies(0)

    def send_step(self, inputs: Sequence[bytes]) -> None:
        for link, payload in zip(self.links, inputs, strict=True):
            link.send_ahead(protocol.STEP, payload)

    def receive_step(self, outputs: int) -> list[tuple[bytes, int]]:
        """Each board's answer to the oldest step, as 16-bit outputs and state checksum, and its microseconds."""
        replies = self._replies(2 * outputs + protocol.STEP_TRAILER_BYTES)
        return [(reply[:-TIME_BYTES], int.from_bytes(reply[-TIME_BYTES:], "little")) for reply in replies]

    def _send(self, kind: int, payload: bytes = b"") -> None:
        for link in self.links:
            link.send(kind, payload)

    def _ask(self, kind: int, payload: bytes = b"") -> list[bytes]:
        self._send(kind, payload)
        return [link.receive(self._longest_frame) for link in self.links]

    def _replies(self, length: int) -> list[bytes]:
        return [_of_length(link, link.receive(length), length) for link in self.links]


@contextmanager
def connect(ports: Sequence[str], baud: int = BAUD, disposable: bool = False) -> Iterator[Session]:
    """`disposable` says that nobody will open these ports again, so their closing is not waited for."""
    links: list[SerialLink] = []
    try:
        for port in ports:
            links.append(SerialLink(port, baud))
        yield Session(links)
    finally:
        # Each closes in a thread, since pyserial sleeps for 0.3 s as it closes a socket.
        closing = [Thread(target=link.close, daemon=True) for link in links]
        for thread in closing:
            thread.start()
        for thread in () if disposable else closing:
            thread.join()


def _handshake(link: SerialLink, try_other_bauds: bool) -> bytes:
    try:
        return link.receive(protocol.IDENTITY_BYTES)
    except NoHandshake as error:
        # A board at another rate understands nothing and so says nothing; only trying the rates shows it.
        baud = next(filter(link.handshake_at, COMMON_BAUDS if try_other_bauds else ()), None)
        if baud is None:
            raise
        if payload := link.handshake_at(link.baud):  # it was only slow to boot; USB and TCP ignore the rate
            return payload
        raise DeviceError(
            f"wrong baud rate: the board on {link.port} answers at {baud}, not {link.baud}; give --baud {baud}"
        ) from error


def _of_length(link: SerialLink, payload: bytes, length: int) -> bytes:
    if len(payload) != length:
        raise DeviceError(f"the board on {link.port} sent a reply of {len(payload)} bytes, not {length}")
    return payload


def _status(link: SerialLink, payload: bytes) -> Status:
    try:
        state, reason, cause, *counts = struct.unpack(protocol.STATUS_FORMAT, payload)
        return Status(STATES[state], STOPS[reason], RESETS[cause], *counts)
    except (struct.error, IndexError) as error:
        raise DeviceError(f"the board on {link.port} sent a status that cannot be read") from error


def _identity(link: SerialLink, payload: bytes) -> Identity:
    if payload and payload[0] != protocol.VERSION:
        versions = f"{payload[0]}, not {protocol.VERSION}"
        raise ForeignProtocol(f"the board on {link.port} speaks protocol {versions}; flash it again")
    fields = struct.unpack(protocol.IDENTITY_FORMAT, _of_length(link, payload, protocol.IDENTITY_BYTES))
    _version, _state, module, board, controller_hash, build_hash, *numbers = fields
    return Identity(
        link.port,
        board.rstrip(b"\0").decode(errors="replace"),
        None if module == protocol.ANY_MODULE else module,
        controller_hash.hex(),
        build_hash.hex(),
        *numbers,
    )
