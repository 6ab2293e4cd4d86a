"""A cache that cannot be written, odd names and a narrow console stop nothing."""

import csv
import json
import os
import subprocess
from pathlib import Path

import pytest

from evoflash.common.files import cache_folder
from evoflash.evolve.run.resumable import evolve

from support.command_line import COMMAND, evoflash
from support.tools import require

SENSORS, ACTUATOR = ["x", "X", "角度", "$a_^{$", "two\nlines"], 'ω, "x"'
TASK = f"""
from typing import NamedTuple
from evoflash.task import Robot, Task, analog

class State(NamedTuple):
    x: float

class Odd(Task):
    def robot(self):
        return Robot(
            sensors=[analog(name, -1, 1, "°") for name in {SENSORS!r}],
            actuators=[analog({ACTUATOR!r}, -1, 1)],
            period=0.01,
            steps=5,
            reset=lambda index, count, key, p: State(0.1),
            sense=lambda s, left, right, p: (s.x,) * {len(SENSORS)},
            step=lambda s, left, right, a, p: (State(s.x + 0.1 * a[0]), -abs(s.x), False),
        )
"""


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    (folder / "odd.py").write_text(TASK, encoding="utf-8")
    (folder / "e.toml").write_text('task = {name = "odd.py:Odd", engine = "python"}\nsearch.evaluations = 8')
    with (folder / "in.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([SENSORS, range(len(SENSORS))])
    return evolve(folder / "e.toml", folder / "été", threads=1).path, folder / "in.csv"


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_narrow_console_shows_escapes_and_saved_results_keep_their_names(odd, encoding):
    def output(*arguments):
        return subprocess.check_output(
            [*COMMAND, *arguments], env=os.environ | {"PYTHONIOENCODING": encoding}
        )

    assert rb"\u89d2\u5ea6" in output("inspect", odd[0])
    assert next(csv.reader(output("replay", *odd).decode().splitlines())) == [ACTUATOR]
    assert json.loads(output("replay", *odd, "--json"))["channels"] == [ACTUATOR]


def test_a_cache_that_cannot_be_made_gives_way_to_one_private_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("EVOFLASH_CACHE", str(tmp_path / "cache"))
    assert cache_folder("zig") == tmp_path / "cache/zig"
    (tmp_path / "cache/native").touch()
    root = cache_folder("native").parent
    assert root != tmp_path / "cache"
    assert root.stat().st_mode & 0o077 == 0
    assert root == cache_folder("simavr").parent == Path(os.environ["EVOFLASH_CACHE"])


def test_a_board_is_validated_with_no_folder_for_any_cache_and_nothing_is_left(odd, tmp_path):
    require("avr-gcc", "cc")
    (tmp_path / "file").touch()
    (tmp_path / "tmp").mkdir()
    homes = dict.fromkeys(("EVOFLASH_CACHE", "HOME", "XDG_CACHE_HOME"), str(tmp_path / "file/inside"))
    task = f"{odd[1].with_name('odd.py')}:Odd"
    finished = evoflash(
        *("hil", odd[0], "--task", task, "--emulate", "uno", "--out", tmp_path / "report"),
        env=os.environ | homes | {"TMPDIR": str(tmp_path / "tmp")},
    )
    assert finished.returncode == 0, finished.stderr
    assert not list((tmp_path / "tmp").iterdir())
