"""The link to one neighbour."""

import struct
import time
from array import array

import ef_config as config
import ef_protocol as protocol
from ef_frames import Receiver
from machine import UART, Pin

BAUD = 115200
SLOTS = protocol.MESSAGE_SLOTS
READY_US = protocol.MISSES_TO_STOP * (config.PERIOD_US + config.MESSAGE_TIMEOUT_US)
READY_HASH = config.CONTROLLER_HASH[: protocol.READY_HASH_BYTES]
WIDTH = config.MESSAGE_WIDTH
MESSAGE_FORMAT = f"<{WIDTH}h"


class Neighbour:
    def __init__(self, side: int, module: int, uart: tuple) -> None:
        number, tx, rx = uart
        self._uart = UART(number, BAUD, tx=Pin(tx), rx=Pin(rx))
        self._receiver = Receiver(max(2 * WIDTH, len(READY_HASH)))
        self._outgoing = config.MODULE + 256 * module
        self._incoming = module + 256 * config.MODULE
        self._first_input = len(config.SENSORS) + side * WIDTH
        self._first_output = len(config.ACTUATORS) + side * WIDTH
        self.reset()

    def reset(self) -> None:
        self.misses_in_a_row = 0
        self.was_told = False
        self._ready = False
        self._ready_at = time.ticks_us()
        self._numbers = [-1] * SLOTS
        self._messages = [b""] * SLOTS

    def receive(self, armed: bool) -> int:
        """Takes in what has come. Gives a reason to stop, or STOP_NONE."""
        for _ in range(protocol.RECEIVE_BYTES):
            byte = self._uart.read(1) if self._uart.any() else None
            if not byte:
                break
            frame = self._receiver.take(byte[0])
            if frame and armed and (reason := self._handle_frame(*frame)):
                return reason
        return protocol.STOP_NONE

    def _handle_frame(self, kind: int, ids: int, number: int, payload: bytes) -> int:
        if ids != self._incoming or (kind == protocol.LINK_READY and payload != READY_HASH):
            return protocol.STOP_WRONG_NEIGHBOUR
        if kind == protocol.LINK_STOP:
            return protocol.STOP_NEIGHBOUR
        is_message = kind == protocol.LINK_MESSAGE and len(payload) == 2 * WIDTH
        if is_message:
            self._numbers[number % SLOTS], self._messages[number % SLOTS] = number, payload
        if kind == protocol.LINK_READY or (is_message and number == 0):
            self._ready, self._ready_at = True, time.ticks_us()
        return protocol.STOP_NONE

    def is_ready(self) -> bool:
        self._ready = self._ready and time.ticks_diff(time.ticks_us(), self._ready_at) < READY_US
        return self._ready

    def has_message(self, step: int) -> bool:
        return self._numbers[step % SLOTS] == step & 0xFFFF

    def deliver(self, step: int, inputs: array) -> bool:
        """Copies that step's message into the inputs; after a miss they keep the last one."""
        if not self.has_message(step):
            self.misses_in_a_row += 1
            return False
        self.misses_in_a_row = 0
        for index, value in enumerate(struct.unpack(MESSAGE_FORMAT, self._messages[step % SLOTS])):
            inputs[self._first_input + index] = value
        return True

    def send_ready(self) -> None:
        self._send(protocol.LINK_READY, 0, READY_HASH)

    def send_message(self, step: int, outputs: array) -> None:
        values = outputs[self._first_output : self._first_output + WIDTH]
        self._send(protocol.LINK_MESSAGE, step & 0xFFFF, struct.pack(MESSAGE_FORMAT, *values))

    def send_stop(self) -> None:
        self._send(protocol.LINK_STOP, 0, b"")

    def _send(self, kind: int, number: int, payload: bytes) -> None:
        self._uart.write(protocol.DELIMITER + protocol.encode(kind, self._outgoing, number, payload))
