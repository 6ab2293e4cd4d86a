"""A host that keeps to the protocol, written apart from the product's own."""

import struct
from collections import namedtuple

import numpy as np

from evoflash.firmware import protocol

Status = namedtuple("Status", "state stop_reason reset_cause steps overruns misses worst_us")
Sample = namedtuple("Sample", "status inputs outputs")


class Session:
    """A host's side of the protocol. `exchange` sends bytes, lets some time pass and gives what came."""

    def __init__(self, exchange, controller, nonce=7):
        self.samples = []
        self._exchange, self._nonce, self._counter, self._unread = exchange, nonce, 0, b""
        self._inputs = len(controller.interface.inputs)
        self.ask(protocol.HELLO)

    def listen(self, sent=b""):
        *frames, self._unread = (self._unread + self._exchange(sent)).split(b"\0")
        frames = list(filter(None, map(protocol.decode, frames)))
        for kind, _, _, payload in frames:
            if kind == protocol.SAMPLE:
                values = np.frombuffer(payload[protocol.STATUS_BYTES :], "<i2").tolist()
                self.samples.append(
                    Sample(status_of(payload), values[: self._inputs], values[self._inputs :])
                )
        return frames

    def ask(self, kind, payload=b""):
        """The reply's payload, or the reason of a refusal."""
        request = b"\0" + protocol.encode(kind, self._nonce, self._counter + 1, payload)
        for attempt in range(1000):
            for reply, nonce, counter, answer in self.listen(b"" if attempt % 50 else request):
                if reply != protocol.SAMPLE and (nonce, counter) == (self._nonce, self._counter + 1):
                    self._counter += reply != protocol.REFUSAL
                    return answer[0] if reply == protocol.REFUSAL else answer
        raise AssertionError("no answer")

    def status(self):
        return status_of(self.ask(protocol.STATUS))

    def arm(self, heartbeat_ms=60_000):
        return self.ask(protocol.ARM, struct.pack("<H", heartbeat_ms))

    def record(self, every=1):
        self.ask(protocol.TELEMETRY, struct.pack("<H", every))

    @property
    def steps(self):
        return [sample for sample in self.samples if sample.status.state == protocol.STATE_RUNNING]


def status_of(payload):
    return Status(*struct.unpack_from(protocol.STATUS_FORMAT, payload))
