"""The boards of a robot, spoken to together: each request goes to all before any reply is awaited."""

import struct
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import DeviceError
from ..firmware import protocol
from .link import Link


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


class Replies(NamedTuple):
    outputs: NDArray[np.int16]  # (boards, channels)
    checksums: list[int]
    microseconds: list[int]


class Boards:
    def __init__(self, links: Sequence[Link], outputs: int) -> None:
        self.links = links
        self._step_reply = np.dtype([("outputs", "<i2", (outputs,)), ("checksum", "<u2"), ("time", "<u4")])

    def __len__(self) -> int:
        return len(self.links)

    def identify(self) -> list[Identity | ForeignProtocol]:
        for link in self.links:
            link.send(protocol.HELLO, bytes([protocol.VERSION]))
        return [_identity(link, link.receive(protocol.IDENTITY_BYTES)) for link in self.links]

    def reset(self) -> None:
        """Puts every board in test mode, with its controller reset."""
        self._ask(protocol.BEGIN_TEST, [b""] * len(self), 0)

    def step(self, inputs: NDArray[np.integer[Any]]) -> Replies:
        requests = [row.tobytes() for row in inputs.astype("<i2")]
        replies = np.frombuffer(
            self._ask(protocol.STEP, requests, self._step_reply.itemsize), self._step_reply
        )
        return Replies(replies["outputs"], replies["checksum"].tolist(), replies["time"].tolist())

    def _ask(self, kind: int, payloads: Sequence[bytes], reply_bytes: int) -> bytes:
        for link, payload in zip(self.links, payloads, strict=True):
            link.send(kind, payload)
        return b"".join(_of_length(link, link.receive(reply_bytes), reply_bytes) for link in self.links)


@contextmanager
def connect(ports: Sequence[str], outputs: int) -> Iterator[Boards]:
    links: list[Link] = []
    try:
        for port in ports:
            links.append(Link(port))
        yield Boards(links, outputs)
    finally:
        with ThreadPoolExecutor(len(ports)) as pool:  # pyserial sleeps as it closes a socket
            pool.map(Link.close, links)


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
