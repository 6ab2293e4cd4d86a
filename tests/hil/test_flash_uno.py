"""The real avrdude, through Arduino's real bootloader in simavr."""

import pytest

from evoflash import api
from evoflash.firmware.emulate import emulate_bootloader

from support.boards.loose_cable import loose_cable
from support.boards.micropython_bench import passing_through
from support.tools import require

BOOTLOADER = "/usr/share/arduino/hardware/arduino/avr/bootloaders/atmega/ATmegaBOOT_168_atmega328.hex"


def test_a_nonce_that_spells_a_bootloaders_command_still_gets_an_answer(tmp_path, monkeypatch):
    require("avr-gcc", "arduino-builder")
    monkeypatch.setattr("secrets.randbits", lambda bits: 0x0900 + ord("d"))  # "write a page"
    with emulate_bootloader(api.build(passing_through(), tmp_path, board="uno"), BOOTLOADER) as uno:
        assert api.monitor(passing_through(), ports=[uno.port], seconds=0).modules[0].state == "disarmed"


def test_an_interrupted_flash_is_reported_and_a_second_try_mends_it(tmp_path):
    require("avrdude", "avr-gcc", "arduino-builder")
    old, new = passing_through(), passing_through(1024)
    with emulate_bootloader(api.build(old, tmp_path, board="uno"), BOOTLOADER) as uno:
        with (
            loose_cable(uno.port, 1500) as loose,
            pytest.raises(api.FlashError, match="avrdude failed") as error,
        ):
            api.flash(new, board="uno", port=loose, module=0)
        assert error.value.result.modules[0].outcome == "failed"
        (flashed,) = api.flash(new, board="uno", port=uno.port, module=0).modules
    assert (flashed.outcome, flashed.holds.module) == ("flashed", 0)
    assert new.hash.startswith(flashed.holds.controller_hash)
