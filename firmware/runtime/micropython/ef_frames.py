"""Gathers the bytes of one link into frames."""

import ef_protocol as protocol


class Receiver:
    def __init__(self, payload_bytes: int) -> None:
        self._buffer = bytearray(protocol.wire_bytes(payload_bytes) + payload_bytes // protocol.COBS_RUN + 1)
        self._length, self._payload_bytes = 0, payload_bytes

    def take(self, byte: int) -> tuple | None:
        """Kind, nonce, counter and payload, if this byte ends a sound frame that is not too long."""
        length = self._length
        if byte == 0:
            self._length = 0
            frame = protocol.decode(bytes(self._buffer[:length])) if length < len(self._buffer) else None
            return frame if frame and len(frame[3]) <= self._payload_bytes else None
        if length < len(self._buffer):
            self._buffer[length] = byte
            self._length = length + 1
        return None
