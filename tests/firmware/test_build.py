import re

import pytest

from evoflash.common.errors import InputError
from evoflash.firmware import build as building
from evoflash.firmware.build import build
from evoflash.firmware.builders.native import Region
from evoflash.firmware.hardware.board_file import load_board
from evoflash.hil.validate.harness import hil

from support.boards.altered_images import delay_controller
from support.random_circuits import random_mlp_controller
from support.tools import require


def test_a_build_is_the_same_in_any_folder(controller, image, tmp_path):
    again = build(controller, tmp_path / "a folder")
    for kind in ("elf", "hex", "bin"):
        assert getattr(again, kind).read_bytes() == getattr(image, kind).read_bytes()


def test_hex_and_bin_hold_the_same_flash(image):
    flash = bytearray(image.flash_bytes)
    for line in image.hex.read_text().split():
        record = bytes.fromhex(line[1:])
        assert sum(record) % 256 == 0
        if record[3] == 0:
            address = int.from_bytes(record[1:3])
            flash[address : address + record[0]] = record[4:-1]
    assert flash == image.bin.read_bytes()
    assert image.bin.stat().st_size == image.flash_bytes


def test_an_image_too_large_for_ram_is_refused_with_numbers(tmp_path):
    with pytest.raises(InputError, match=r"needs [\d,]+ bytes of RAM \([\d,]+ of them stack\).* 16,384"):
        build(delay_controller(1000, delays=6), tmp_path)
    assert not list(tmp_path.iterdir())


def test_an_image_too_large_for_flash_is_refused_with_numbers(controller, image, tmp_path, monkeypatch):
    small = load_board("microbit").model_copy(update={"flash": Region(origin=0, size=1024)})
    monkeypatch.setattr(building, "load_board", lambda name: small)
    with pytest.raises(InputError, match=f"needs {image.flash_bytes:,} bytes of flash, and there are 1,024"):
        build(controller, tmp_path, optimize="speed")
    with pytest.raises(InputError, match="optimized for size"):
        build(controller, tmp_path)


def test_a_table_beyond_the_chips_addresses_is_refused_with_numbers(tmp_path):
    require("avr-gcc")
    with pytest.raises(InputError, match=r"not fit uno: its tables alone need [\d,]+ bytes .* 30,720"):
        build(random_mlp_controller(1, 100, 170, 1), tmp_path, board="uno")


def test_a_build_is_for_speed_if_that_fits_and_else_for_size(controller, image, tmp_path, monkeypatch):
    tight = load_board("microbit").model_copy(update={"flash": Region(origin=0, size=image.flash_bytes - 4)})
    monkeypatch.setattr(building, "load_board", lambda name: tight)
    smaller = build(controller, tmp_path)
    assert (image.optimize, smaller.optimize) == ("speed", "size")
    assert hil(controller, emulate="microbit", image=smaller).passed


def test_a_build_replaces_its_own_files_and_no_others(controller, tmp_path):
    first = build(controller, tmp_path)
    second = build(controller, tmp_path, module=2)
    assert (second.build_hash, second.bin) == (first.build_hash, first.bin)
    assert second.crc != first.crc

    second.hex.write_text("mine")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(InputError, match=re.escape(str(second.hex))):
        build(controller, tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_bad_options_are_named(controller, tmp_path):
    with pytest.raises(InputError, match="did you mean 'microbit'"):
        build(controller, tmp_path, board="micro:bit")
    with pytest.raises(InputError, match="module id"):
        build(controller, tmp_path, module=255)
    with pytest.raises(TypeError, match="optimise"):
        build(controller, tmp_path, optimise="size")


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ('kind = "pyton"', "kind cannot be 'pyton'; did you mean 'python'"),
        ('kind = "sources"', "kind cannot be 'sources'; choose from library, native, python"),
        (
            'kind = "python"\nemulator.program = "qem"',
            "emulator.program cannot be 'qem'; did you mean 'qemu'",
        ),
        ('kind = "python"\nemulator.program = "host"', r"has no \.bin file"),
    ],
)
def test_a_wrong_kind_or_emulator_is_named(controller, tmp_path, keys, complaint):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "board.toml").write_text(f'description = ""\n{keys}')
    with pytest.raises(InputError, match=complaint):
        hil(controller, emulate=str(tmp_path / "mine"))
