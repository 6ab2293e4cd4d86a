"""A quick task in a user's file, which can also fail, crash or hang on demand."""

import csv
import time

TASK = """\
import os
import time
from pathlib import Path
from typing import NamedTuple

from evoflash.task import Robot, Task, analog
from wages import pay

class State(NamedTuple):
    x: float

def reset(index, count, key, p):
    return State(0.0)

def sense(s, left, right, p):
    return (s.x,)

def step(s, left, right, act, p):
    return State(s.x + 1), pay(s.x, act[0]), False

class Walker(Task):
    modules: int = 1
    fault: str = ""
    gate: str = ""  # a folder: the run notes its process there, and waits for a file named open

    def solved(self, fitness, score):  # unlike robot(), it is first called in the run itself
        if self.fault == "crash":
            os.kill(os.getpid(), 9)
        if self.fault:
            raise RuntimeError(self.fault)
        if self.gate:
            (Path(self.gate) / str(os.getpid())).touch()
            while not (Path(self.gate) / "open").exists():
                time.sleep(0.02)
        return False

    def robot(self):
        channels = dict(sensors=[analog("x", 0, 9)], actuators=[analog("u", -1, 1)])
        return Robot(**channels, modules=self.modules, period=0.1, steps=4, reset=reset, sense=sense, step=step)
"""
WAGES = "def pay(x, u):\n    return -abs(u - x / 4)\n"
BASE = """
[task]
name = "robot.py:Walker"
engine = "python"
[search]
algorithm = "hill-climb"
evaluations = 12
"""


def write_study(folder, top="seeds = 2", grid="controller.hidden = [1, 2]"):
    (folder / "robot.py").write_text(TASK)
    (folder / "wages.py").write_text(WAGES)
    (folder / "study.toml").write_text(f"{top}\n{BASE}\n[grid]\n{grid}\n", encoding="utf-8")
    return folder / "study.toml"


def rows(out, name="results.csv"):
    """Without the one column that differs from call to call."""
    with (out / name).open(newline="", encoding="utf-8") as table:
        return [{key: row[key] for key in row if key != "cpu_seconds"} for row in csv.DictReader(table)]


def journal(out):
    return (out / "runs.jsonl").read_text().splitlines() if (out / "runs.jsonl").exists() else []


def wait_until(condition):
    deadline = time.monotonic() + 200
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found
