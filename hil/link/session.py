"""The boards of a robot, spoken to together: each request goes to all before any reply is awaited."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Thread

from ...common.errors import DeviceError
from ...firmware import protocol
from ...firmware.flashers.usb_ports import BAUD
from .link import Link, NoHandshake
from .open_port import COMMON_BAUDS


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


@dataclass(frozen=True)
class ForeignProtocol:
    """A board whose handshake cannot be read past its version."""

    port: str
    version: int


class Boards:
    def __init__(self, links: Sequence[Link], outputs: int) -> None:
        self.links = links
        self._step_reply_bytes = 2 * outputs + protocol.STEP_TRAILER_BYTES

    def identify(self, try_other_bauds: bool = False) -> list[Identity | ForeignProtocol]:
        for link in self.links:
            link.send(protocol.HELLO, bytes([protocol.VERSION]))
        return [_identity(link, _handshake(link, try_other_bauds)) for link in self.links]

    def reset(self) -> None:
        """Puts every board in test mode, with its controller reset."""
        for link in self.links:
            link.send(protocol.BEGIN_TEST)
        self._replies(0)

    def send_step(self, inputs: Sequence[bytes]) -> None:
        for link, payload in zip(self.links, inputs, strict=True):
            link.send_ahead(protocol.STEP, payload)

    def receive_step(self) -> list[bytes]:
        """Each board's reply to the oldest step that is under way."""
        return self._replies(self._step_reply_bytes)

    def _replies(self, length: int) -> list[bytes]:
        return [_of_length(link, link.receive(length), length) for link in self.links]


@contextmanager
def connect(
    ports: Sequence[str], outputs: int, baud: int = BAUD, disposable: bool = False
) -> Iterator[Boards]:
    """`disposable` says that nobody will open these ports again, so their closing is not waited for."""
    links: list[Link] = []
    try:
        for port in ports:
            links.append(Link(port, baud))
        yield Boards(links, outputs)
    finally:
        # pyserial sleeps for 0.3 s as it closes a socket, in case the far end is slow to listen again.
        closing = [Thread(target=link.close, daemon=True) for link in links]
        for thread in closing:
            thread.start()
        for thread in () if disposable else closing:
            thread.join()


def _handshake(link: Link, try_other_bauds: bool) -> bytes:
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


def _of_length(link: Link, payload: bytes, length: int) -> bytes:
    if len(payload) != length:
        raise DeviceError(f"the board on {link.port} sent a reply of {len(payload)} bytes, not {length}")
    return payload


def _identity(link: Link, payload: bytes) -> Identity | ForeignProtocol:
    if payload and payload[0] != protocol.VERSION:
        return ForeignProtocol(link.port, payload[0])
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
