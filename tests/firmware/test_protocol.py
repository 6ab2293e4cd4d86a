import binascii
import struct

from cobs import cobs
from hypothesis import example, given, settings, strategies as st

from evoflash.firmware import protocol

runs = st.sampled_from([0, 1, 247, 248, 249, 253, 254, 255, 508]).map(lambda length: b"\x07" * length)
payloads = st.binary(max_size=40) | st.lists(runs, max_size=3).map(b"\0".join)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 255), st.integers(0, 65535), st.integers(0, 65535), payloads)
@example(1, 0x101, 0x101, b"\x07" * 247)
def test_frames_agree_with_independent_cobs_and_crc(kind, nonce, counter, payload):
    message = struct.pack("<BHH", kind, nonce, counter) + payload
    message += struct.pack("<H", binascii.crc_hqx(message, 0xFFFF))
    frame = protocol.encode(kind, nonce, counter, payload)
    assert frame.index(0) == len(frame) - 1
    assert cobs.decode(frame[:-1]) == message
    assert (
        protocol.decode(frame[:-1])
        == protocol.decode(cobs.encode(message))
        == (kind, nonce, counter, payload)
    )


def test_a_frame_with_a_flipped_bit_or_a_lost_end_is_rejected():
    frame = protocol.encode(protocol.STEP, 7, 9, bytes(range(24)))[:-1]
    for position in range(len(frame)):
        assert protocol.decode(frame[:position]) is None
        for bit in range(8):
            damaged = bytearray(frame)
            damaged[position] ^= 1 << bit
            assert protocol.decode(bytes(damaged)) is None


def test_a_step_of_12_inputs_and_4_outputs_takes_56_bytes():
    request = protocol.encode(protocol.STEP, 1, 1, bytes(24))
    reply = protocol.encode(protocol.STEP | protocol.REPLY, 1, 1, bytes(8 + protocol.STEP_TRAILER_BYTES))
    assert len(request) == protocol.wire_bytes(24)
    assert len(request) + len(reply) == 56
