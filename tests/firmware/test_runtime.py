"""A real image on an emulated chip in this process. test_scenarios.py has the rest of the protocol."""

import struct
import zlib

import pytest

from evoflash.common.errors import DeviceError
from evoflash.firmware import protocol
from evoflash.firmware.build import build
from evoflash.firmware.emulators.cortex_m0 import POWER_ON_JUNK, Memory
from evoflash.firmware.emulators.nrf51 import Nrf51
from evoflash.firmware.protocol import BEGIN_TEST, HELLO, REPLY, STEP

from support.boards.altered_images import delay_controller

MICROBIT = Memory(0, 256 * 1024, 0x20000000, 16 * 1024)
CHANNELS = 300  # frames longer than two COBS runs


@pytest.fixture
def testing(tmp_path):
    chip = Nrf51(build(delay_controller(CHANNELS), tmp_path).bin.read_bytes(), MICROBIT)
    ask(chip, HELLO, 0xFFFE)
    ask(chip, BEGIN_TEST, 0xFFFF)
    return chip


def ask(chip, kind, counter, payload=b"", nonce=0x4242):
    reply = protocol.decode(chip.exchange(protocol.encode(kind, nonce, counter, payload))[:-1])
    assert reply[1:3] == (nonce, counter)
    return reply[0], reply[3]


def test_the_handshake_describes_the_image(controller, image):
    flash = image.bin.read_bytes()
    kind, payload = ask(Nrf51(flash, MICROBIT), HELLO, 0, b"\x01")
    assert kind == HELLO | REPLY
    assert struct.unpack(protocol.IDENTITY_FORMAT, payload) == (
        *(protocol.VERSION, protocol.STATE_DISARMED, protocol.ANY_MODULE, b"microbit".ljust(16, b"\0")),
        *(bytes.fromhex(controller.hash)[:16], bytes.fromhex(image.build_hash)),
        *(12, 4, 20_000, zlib.crc32(flash)),
    )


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
