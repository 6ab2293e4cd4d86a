"""Answers the host's requests, and sends the telemetry that it asks for."""

import binascii
import struct
import time
from array import array

import ef_config as config
import ef_protocol as protocol
from ef_console import MPREMOTE_GREETING, Console
from ef_frames import Receiver
from ef_module import Module

INPUTS, OUTPUTS = len(config.REST_INPUTS), len(config.SAFE_OUTPUTS)
PAYLOAD_BYTES = {
    protocol.BEGIN_TEST: 0,
    protocol.STEP: 2 * INPUTS,
    protocol.ARM: 2,
    protocol.DISARM: 0,
    protocol.STATUS: 0,
    protocol.TELEMETRY: 2,
}


def crc_of_files() -> int:
    crc = 0
    for name in config.FILES:
        with open(name, "rb") as file:
            while block := file.read(256):
                crc = binascii.crc32(block, crc)
    return crc


class Session:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._receiver = Receiver(2 * INPUTS)
        self._crc = crc_of_files()
        self._nonce = -1
        self._counter = 0
        self._may_step = self._has_armed = False
        self._replies: list = []
        self._outputs = array("h", config.SAFE_OUTPUTS)
        self._sample_every = self._ticks = self._samples = 0

    def poll(self, module: Module) -> None:
        """Answers one request at most, so that a busy host cannot starve the loop."""
        for _ in range(protocol.RECEIVE_BYTES):
            byte = self._console.read()
            if byte < 0:
                return
            frame = self._receiver.take(byte)
            # Replies are ignored: on a line that echoes, answering them would never end.
            if frame and frame[0] < protocol.REPLY:
                self._console.write(self._answer(module, *frame))
                return

    def sample(self, module: Module) -> None:
        if not config.WIRED or not self._sample_every or module.state == protocol.STATE_TEST:
            return
        if self._ticks == 0:
            if self._console.has_room():
                values = module.status() + bytes(module.inputs) + bytes(module.outputs)
                self._console.write(protocol.encode(protocol.SAMPLE, self._nonce, self._samples, values))
            self._samples = (self._samples + 1) & 0xFFFF
        self._ticks = (self._ticks + 1) % self._sample_every

    def _answer(self, module: Module, kind: int, nonce: int, counter: int, payload: bytes) -> bytes:
        module.will_autostart = False
        if kind != protocol.HELLO:
            is_next = nonce == self._nonce and counter == (self._counter + 1) & 0xFFFF
            if kind == protocol.DISARM and (payload or not is_next):
                module.halt(protocol.STATE_DISARMED)
                return protocol.encode(kind | protocol.REPLY, nonce, counter, module.status())
            for request, reply in self._replies:
                if request == (kind, nonce, counter):
                    return reply
            if nonce != self._nonce:
                reason = protocol.REFUSED_NO_SESSION
            else:
                reason = (
                    self._refusal_reason(module, kind, payload) if is_next else protocol.REFUSED_OUT_OF_ORDER
                )
            if reason:
                pin = config.ARM_PIN_NAME if reason == protocol.REFUSED_SWITCH_OPEN else b""
                return protocol.encode(protocol.REFUSAL, nonce, counter, bytes((reason,)) + pin)
        self._nonce, self._counter = nonce, counter
        reply = protocol.encode(kind | protocol.REPLY, nonce, counter, self._carry_out(module, kind, payload))
        self._replies = self._replies[1 - protocol.STORED_REPLIES :]
        self._replies.append(((kind, nonce, counter), reply))
        if self._has_armed:
            module.last_heartbeat = time.ticks_us()
        return reply

    def _refusal_reason(self, module: Module, kind: int, payload: bytes) -> int:
        """Why the session's next request cannot be carried out, or 0."""
        if kind not in PAYLOAD_BYTES:
            return protocol.REFUSED_UNKNOWN_KIND
        if kind == protocol.STEP and not self._may_step:
            return protocol.REFUSED_NOT_TESTING
        if len(payload) != PAYLOAD_BYTES[kind]:
            return protocol.REFUSED_WRONG_LENGTH
        if kind == protocol.ARM:
            if not config.WIRED:
                return protocol.REFUSED_NOT_WIRED
            if module.state != protocol.STATE_DISARMED:
                return protocol.REFUSED_NOT_DISARMED
            if not any(payload):
                return protocol.REFUSED_NO_HEARTBEAT
            if module.switch.is_off:
                return protocol.REFUSED_SWITCH_OPEN
        return 0

    def _carry_out(self, module: Module, kind: int, payload: bytes) -> bytes:
        if kind == protocol.STEP:
            return self._step(module, payload)
        if kind == protocol.HELLO:
            return self._hello(module)
        if kind == protocol.BEGIN_TEST:
            module.halt(protocol.STATE_TEST)
            module.controller.reset()
            self._may_step = True
            return b""
        if kind == protocol.TELEMETRY:
            self._sample_every, self._ticks, self._samples = struct.unpack("<H", payload)[0], 0, 0
            if self._sample_every:
                module.start_watchdog()
            return b""
        if kind == protocol.ARM:
            self._has_armed = True
            module.arm(struct.unpack("<H", payload)[0])
        elif kind == protocol.DISARM:
            module.halt(protocol.STATE_DISARMED)
        return module.status()

    def _hello(self, module: Module) -> bytes:
        self._replies, self._may_step, self._has_armed, self._sample_every = [], False, False, 0
        self._console.greeting_may_be_a_frame = self._nonce & 0xFF == MPREMOTE_GREETING[2]
        who = config.MODULE, config.BOARD, config.CONTROLLER_HASH, config.BUILD_HASH
        shape = INPUTS, OUTPUTS, config.PERIOD_US, self._crc
        return struct.pack(protocol.IDENTITY_FORMAT, protocol.VERSION, module.state, *(who + shape))

    def _step(self, module: Module, payload: bytes) -> bytes:
        inputs = array("h", struct.unpack(f"<{INPUTS}h", payload))
        start = time.ticks_us()
        module.controller.step(inputs, self._outputs)
        elapsed = time.ticks_diff(time.ticks_us(), start)
        trailer = struct.pack(protocol.STEP_TRAILER_FORMAT, module.controller.checksum(), elapsed)
        return bytes(self._outputs) + trailer
