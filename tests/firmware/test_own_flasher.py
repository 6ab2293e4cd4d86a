"""A flasher that a board's folder brings. The one that writes is the example of the porting guide."""

import re
import shutil
from pathlib import Path

import pytest

from evoflash import api
from evoflash.firmware.emulate import emulate_bootloader
from evoflash.firmware.hardware.board_file import BUILT_IN_BOARDS

from support.boards.micropython_bench import bench, passing_through
from support.command_line import evoflash_json
from support.tools import require

GUIDE = Path(__file__).parents[2] / "docs" / "guides" / "porting.md"
BOOTLOADER = "/usr/share/arduino/hardware/arduino/avr/bootloaders/atmega/ATmegaBOOT_168_atmega328.hex"
HEAD = "from evoflash.flasher import Flasher\nclass Mine(Flasher):\n"
WRITE = "    def write(self, image): pass\n"
TOOLS = 'tools = ["my_flasher.py:Mine"]\n'


def board_with(folder, source, flashing=TOOLS, like="micropython"):
    board = shutil.copytree(BUILT_IN_BOARDS / like, folder / "my-board")
    keys = re.sub(r"\[flashing\]\n(.+\n)+", "", (board / "board.toml").read_text())
    (board / "board.toml").write_text(f"{keys}\n[flashing]\n{flashing}")
    (board / "my_flasher.py").write_text(source)
    return board


def test_the_guides_flasher_writes_an_uno_through_its_bootloader(tmp_path):
    require("avrdude", "avr-gcc", "arduino-builder")
    section = GUIDE.read_text().partition("## A flasher of your own")[2]
    table, source = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:2]
    board = board_with(tmp_path, source, table.removeprefix("[flashing]\n"), like="uno")
    new = passing_through(1024)
    with emulate_bootloader(api.build(passing_through(), tmp_path, board="uno"), BOOTLOADER) as uno:
        (flashed,) = api.flash(new, board=board, port=uno.port).modules
    assert (flashed.outcome, flashed.tool) == ("flashed", "my_flasher.py:RawAvrdude")
    assert flashed.holds.board == "my-board"
    assert new.hash.startswith(flashed.holds.controller_hash)


def test_the_file_runs_only_to_flash_or_to_list_its_board(tmp_path):
    board = board_with(tmp_path, "raise ValueError('ran')")
    assert api.hil(passing_through(), emulate=str(board)).passed
    api.boards()
    with pytest.raises(api.InputError, match=r"ValueError at .*my_flasher.py, line 1: ran"):
        api.boards(board)


def test_its_missing_program_is_named_and_what_it_prints_spoils_no_json(tmp_path):
    source = HEAD + "    program, install = 'no-such-tool', 'ask me'\n" + WRITE + "print('loaded')\n"
    board = board_with(tmp_path, source)
    (listed,) = evoflash_json("boards", "--board", board)["boards"]
    assert listed["flash"] == [{"name": "my_flasher.py:Mine", "found": False, "install": "ask me"}]
    with pytest.raises(api.DeviceError, match=r"needs my_flasher.py:Mine \(ask me\)"):
        api.flash(passing_through(), board=board, port="none")


def test_an_exception_while_writing_fails_that_module(tmp_path):
    board = board_with(tmp_path, HEAD + "    def write(self, image): 1 / 0\n")
    with (
        bench(tmp_path / "bench") as blank,
        pytest.raises(api.FlashError, match=r"failed .*ZeroDivisionError at .*my_flasher.py, line 3"),
    ):
        api.flash(passing_through(), board=board, port=blank.port)


@pytest.mark.parametrize(
    ("source", "flashing", "complaint"),
    [
        ("", 'tools = ["other.py:Mine"]', "other.py"),
        ("", 'tools = ["avrdud"]', "did you mean 'avrdude'"),
        ("", 'tools = ["avrdude"]\npyocd_targt = ""', "did you mean 'pyocd_target'"),
        ("", 'tools = ["drive"]\ndrive_label = 1', "flashing.drive_label: should be a valid string"),
        ("class Mine: pass", TOOLS, "defines no subclass"),
        ("def (", TOOLS, r"SyntaxError.*my_flasher.py, line 1"),
        ("raise SystemExit", TOOLS, "SystemExit"),
        (HEAD + WRITE, 'tools = ["my_flasher.py"]', "must read my_flasher.py:CLASS"),
        (HEAD + WRITE, 'tools = ["my_flasher.py:Min"]', "Mine"),
        (HEAD + "    pass", TOOLS, "no method write"),
        (HEAD + "    def write(self): pass", TOOLS, r"must take \(self, image\)"),
        (HEAD + "    board: int = 1\n" + WRITE, TOOLS, "declares board"),
        (HEAD + "    speed: Speed\n" + WRITE, TOOLS, "Speed"),
        (HEAD + "    speed: int\n" + WRITE, TOOLS, "flashing.speed is missing"),
        (HEAD + "    speed: int\n" + WRITE, TOOLS + "sped = 1", "did you mean 'speed'"),
    ],
)
def test_mistakes_are_named_before_a_port_is_opened(tmp_path, source, flashing, complaint):
    with pytest.raises(api.InputError, match=complaint):
        api.flash(passing_through(), board=board_with(tmp_path, source, flashing), port="none", probe="1")
