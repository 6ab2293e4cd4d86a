"""The real image's side of the protocol, on an emulated chip in this process."""

import struct
import zlib

import numpy as np
import pytest

from evoflash.common.errors import DeviceError
from evoflash.firmware import protocol
from evoflash.firmware.build import build
from evoflash.firmware.emulators.cortex_m0 import POWER_ON_JUNK, Memory
from evoflash.firmware.emulators.nrf51 import Nrf51
from evoflash.firmware.protocol import BEGIN_TEST, HELLO, REFUSAL, REPLY, STEP

from support.boards.altered_images import delay_controller

MICROBIT = Memory(0, 256 * 1024, 0x20000000, 16 * 1024)
CHANNELS = 300  # frames longer than two COBS runs


@pytest.fixture(scope="module")
def delay_image(tmp_path_factory):
    return build(delay_controller(CHANNELS), tmp_path_factory.mktemp("delay"))


@pytest.fixture
def chip(delay_image):
    return Nrf51(delay_image.bin.read_bytes(), MICROBIT)


@pytest.fixture
def testing(chip):
    ask(chip, HELLO, 0xFFFE)
    ask(chip, BEGIN_TEST, 0xFFFF)
    return chip


def ask(chip, kind, counter, payload=b"", nonce=0x4242):
    reply = protocol.decode(chip.exchange(protocol.encode(kind, nonce, counter, payload))[:-1])
    assert reply[1:3] == (nonce, counter)
    return reply[0], reply[3]


def step(chip, counter, value):
    kind, payload = ask(chip, STEP, counter, struct.pack("<h", value) * CHANNELS)
    assert kind == STEP | REPLY
    return struct.unpack_from("<h", payload)[0]


def refusal(reason):
    return REFUSAL, bytes([reason])


def test_the_handshake_describes_the_image(controller, image):
    flash = image.bin.read_bytes()
    kind, payload = ask(Nrf51(flash, MICROBIT), HELLO, 0, b"\x01")
    assert kind == HELLO | REPLY
    assert struct.unpack(protocol.IDENTITY_FORMAT, payload) == (
        *(protocol.VERSION, protocol.STATE_DISARMED, protocol.ANY_MODULE, b"microbit".ljust(16, b"\0")),
        *(bytes.fromhex(controller.hash)[:16], bytes.fromhex(image.build_hash)),
        *(12, 4, 20_000, zlib.crc32(flash)),
    )


def test_a_repeated_request_gets_the_stored_reply_and_does_not_step(testing):
    assert [step(testing, 0, 11), step(testing, 0, 11), step(testing, 0, 99)] == [0, 0, 0]
    assert step(testing, 1, 22) == 11


def test_refusals_change_nothing(testing):
    step(testing, 0, 11)
    row = bytes(2 * CHANNELS)
    assert ask(testing, STEP, 2, row) == refusal(protocol.REFUSED_OUT_OF_ORDER)
    assert ask(testing, STEP, 1, row, nonce=1) == refusal(protocol.REFUSED_NO_SESSION)
    assert ask(testing, STEP, 1, row[2:]) == refusal(protocol.REFUSED_WRONG_LENGTH)
    assert ask(testing, 0x55, 1) == refusal(protocol.REFUSED_UNKNOWN_KIND)
    assert [step(testing, 0, 11), step(testing, 1, 22)] == [0, 11]


def test_a_board_steps_only_after_a_handshake_and_a_reset_and_stays_in_test_mode(chip):
    assert ask(chip, BEGIN_TEST, 1, nonce=0) == refusal(protocol.REFUSED_NO_SESSION)
    for state in (protocol.STATE_DISARMED, protocol.STATE_TEST):
        assert ask(chip, HELLO, 0)[1][1] == state
        assert ask(chip, STEP, 1, bytes(2 * CHANNELS)) == refusal(protocol.REFUSED_NOT_TESTING)
        ask(chip, BEGIN_TEST, 1)
        assert step(chip, 2, 5) == 0


def test_noise_damaged_frames_and_echoed_replies_get_no_answer(testing):
    damaged = bytearray(protocol.encode(STEP, 0x4242, 0, b"\x07" * 2 * CHANNELS))
    damaged[20] ^= 1
    too_long = protocol.encode(STEP, 0x4242, 0, b"\x07" * (2 * CHANNELS + 1))
    echo = protocol.encode(STEP | REPLY, 0x4242, 0)
    assert testing.exchange(damaged + too_long + echo + np.random.default_rng(0).bytes(5000) + b"\0") == b""
    assert step(testing, 0, 11) == 0


def test_zeros_anywhere_around_the_end_of_a_cobs_run(testing):
    previous = bytes(2 * CHANNELS)
    for counter, position in enumerate([*range(244, 258), *range(498, 514), 599, 0]):
        row = b"\x07" * position + b"\0" + b"\x07" * (2 * CHANNELS - 1 - position)
        assert ask(testing, STEP, counter, row)[1][: 2 * CHANNELS] == previous
        previous = row


def test_the_stack_stays_within_its_bound(image):
    chip = Nrf51(image.bin.read_bytes(), MICROBIT)
    ask(chip, HELLO, 0)
    ask(chip, BEGIN_TEST, 1)
    ask(chip, STEP, 2, bytes(range(24)))
    free = chip.core.uc.mem_read(MICROBIT.ram_origin, MICROBIT.ram_size)[
        image.ram_bytes - image.stack_bytes :
    ]
    assert 0 < len(free.lstrip(POWER_ON_JUNK)) <= image.stack_bytes


def test_a_uart_at_the_wrong_baud_rate_is_not_forgiven(image):
    flash = image.bin.read_bytes().replace(struct.pack("<I", 0x01D7E000), struct.pack("<I", 0x00275000))
    with pytest.raises(DeviceError, match="115200"):
        Nrf51(flash, MICROBIT)
