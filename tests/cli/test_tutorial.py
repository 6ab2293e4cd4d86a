"""Follows docs/guides/tutorial.md: saves its files and runs its commands."""

import json
import re
import shlex
from pathlib import Path

from evoflash import api
from evoflash.firmware.emulate import emulate_bootloader

from support.boards.micropython_bench import passing_through
from support.command_line import evoflash
from support.tools import require

ROOT = Path(__file__).parents[2]
BLOCKS = re.findall(
    r"^```\w+ ?(\S*)\n(.*?)^```", (ROOT / "docs/guides/tutorial.md").read_text("utf-8"), re.M | re.S
)
BOOTLOADER = "/usr/share/arduino/hardware/arduino/avr/bootloaders/atmega/ATmegaBOOT_168_atmega328.hex"


def test_the_example_holds_the_pages_files():
    files = {name: text for name, text in BLOCKS if name}
    assert files == {name: (ROOT / "examples/balancer" / name).read_text() for name in files}
    assert len(files["balancer.py"].splitlines()) < 60


def test_from_an_empty_folder_to_a_flashed_and_validated_uno(tmp_path):
    require("avrdude", "avr-gcc", "arduino-builder")
    folder, printed = tmp_path / "empty", []
    folder.mkdir()
    with emulate_bootloader(api.build(passing_through(), tmp_path, board="uno"), BOOTLOADER) as uno:
        for name, text in BLOCKS:
            if name:
                (folder / name).write_text(text.replace("/dev/ttyACM0", uno.port))
                continue
            for program, *arguments in map(shlex.split, text.splitlines()):
                finished = evoflash(*arguments, cwd=folder)
                assert (program, finished.returncode) == ("evoflash", 0), finished.stdout + finished.stderr
                printed.append(finished.stdout)
    assert json.loads((folder / "out/controller.json").read_text())["fitness"] > 0.9
    assert (folder / "robustness.png").exists()
    assert "flashed" in printed[-2]
    assert "PASS" in printed[-1]
