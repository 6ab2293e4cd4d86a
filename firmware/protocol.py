"""The wire protocol of docs/reference/protocol.md. The C runtime's constants are rendered from the integers here.

This file also runs under MicroPython, so it imports nothing but `struct`.
"""

import struct

VERSION = 1

# A reply's kind is its request's kind plus REPLY, so an echo is never taken for an answer.
HELLO = 0x01
BEGIN_TEST = 0x02
STEP = 0x03
ARM = 0x04
DISARM = 0x05
STATUS = 0x06
TELEMETRY = 0x07
REPLY = 0x80
SAMPLE = 0xC0
REFUSAL = 0xFF

# Between neighbours
LINK_READY = 0xD0
LINK_MESSAGE = 0xD1
LINK_STOP = 0xD2

REFUSED_NO_SESSION = 1
REFUSED_OUT_OF_ORDER = 2
REFUSED_UNKNOWN_KIND = 3
REFUSED_WRONG_LENGTH = 4
REFUSED_NOT_TESTING = 5
REFUSED_NOT_DISARMED = 6
REFUSED_NOT_WIRED = 7
REFUSED_NO_HEARTBEAT = 8
REFUSED_SWITCH_OPEN = 9  # the pin's name follows

STATE_DISARMED = 0
STATE_TEST = 1
STATE_WAITING = 2
STATE_RUNNING = 3
STATE_STOPPED = 4

STOP_NONE = 0
STOP_HEARTBEAT = 1
STOP_LINK_SILENT = 2
STOP_NEIGHBOUR = 3
STOP_WRONG_NEIGHBOUR = 4
STOP_SENSOR = 5

RESET_POWER = 0
RESET_PIN = 1
RESET_WATCHDOG = 2
RESET_BROWN_OUT = 3
RESET_OTHER = 4

STORED_REPLIES = 4
RECEIVE_BYTES = 127
MISSES_TO_STOP = 3
MESSAGE_SLOTS = 4  # a neighbour is never further ahead: its misses would have stopped it
FULL_SCALE = 4096  # of an ADC reading and of a PWM duty

# The arm switch arms when it has been open and then closed, each for longer than a contact bounces.
SWITCH_OPEN_US = 250_000
SWITCH_CLOSED_US = 100_000
SWITCH_READ_EVERY_US = 2000
SWITCH_LONGEST_GAP_US = 10_000  # two readings say nothing of a longer time between them

ANY_MODULE = 0xFF
PIN_NAME_BYTES = 14  # so that a refusal is no longer than a status
BOARD_NAME_BYTES = 16
CONTROLLER_HASH_BYTES = 16
BUILD_HASH_BYTES = 8
READY_HASH_BYTES = 4

HEADER_FORMAT = "<BHH"  # kind, nonce, counter
# version, state, module, board, controller hash, build hash, inputs, outputs, period in us, image CRC
IDENTITY_FORMAT = f"<BBB{BOARD_NAME_BYTES}s{CONTROLLER_HASH_BYTES}s{BUILD_HASH_BYTES}sHHII"
STEP_TRAILER_FORMAT = "<HI"  # after the outputs: state checksum, device time in us
# state, stop reason, reset cause, steps since arming, overruns, missed messages, worst step in us
STATUS_FORMAT = "<BBBIHHI"

HEADER_BYTES = struct.calcsize(HEADER_FORMAT)
IDENTITY_BYTES = struct.calcsize(IDENTITY_FORMAT)
STEP_TRAILER_BYTES = struct.calcsize(STEP_TRAILER_FORMAT)
STATUS_BYTES = struct.calcsize(STATUS_FORMAT)
CRC_BYTES = 2
COBS_RUN = 254

DELIMITER = b"\x00"


def crc16(data: bytes) -> int:
    """CRC-16/CCITT-FALSE: polynomial 0x1021, starting from 0xFFFF."""
    crc = 0xFFFF
    for byte in data:
        top = (crc >> 8) ^ byte
        top ^= top >> 4
        crc = ((crc << 8) ^ (top << 12) ^ (top << 5) ^ top) & 0xFFFF
    return crc


def encode(kind: int, nonce: int, counter: int, payload: bytes = b"") -> bytes:
    """A frame as it goes on the wire, with its closing delimiter."""
    message = struct.pack(HEADER_FORMAT, kind, nonce, counter) + payload
    stuffed = b""
    for run in (message + struct.pack("<H", crc16(message))).split(DELIMITER):
        while len(run) >= COBS_RUN:
            stuffed += b"\xff" + run[:COBS_RUN]
            run = run[COBS_RUN:]
        stuffed += bytes((len(run) + 1,)) + run
    return stuffed + DELIMITER


def decode(stuffed: bytes) -> tuple[int, int, int, bytes] | None:
    """Kind, nonce, counter and payload of the bytes between two delimiters; None if they are damaged."""
    frame = b""
    position = 0
    while position < len(stuffed):
        code = stuffed[position]
        if code == 0 or position + code > len(stuffed):
            return None
        frame += stuffed[position + 1 : position + code]
        position += code
        if code <= COBS_RUN and position < len(stuffed):
            frame += DELIMITER
    message = frame[:-CRC_BYTES]
    if len(message) < HEADER_BYTES or frame[-CRC_BYTES:] != struct.pack("<H", crc16(message)):
        return None
    kind, nonce, counter = struct.unpack_from(HEADER_FORMAT, message)
    return kind, nonce, counter, message[HEADER_BYTES:]


def wire_bytes(payload_bytes: int) -> int:
    """A frame's length on the wire. One longer than COBS_RUN may take a byte more for each such run."""
    return 1 + HEADER_BYTES + payload_bytes + CRC_BYTES + len(DELIMITER)
