import pytest

from evoflash.common.errors import InputError
from evoflash.evolve.analysis.evaluate import evaluate
from evoflash.evolve.run.resumable import evolve

from support.command_line import evoflash_json

SOURCE = """\
from pathlib import Path
from typing import NamedTuple
from evoflash.task import Robot, Task, analog
import wages

Path(__file__).with_name("ran").touch()

class State(NamedTuple):
    x: float

def reset(index, count, key, p):
    return State(0.0)

def sense(s, left, right, p):
    return (s.x,)

def step(s, left, right, act, p):
    reward = wages.pay(s.x)
    return State(s.x + 1), reward, False

class Walker(Task):
    steps: int = 3

    def robot(self):
        channels = dict(sensors=[analog("x", 0, 9)], actuators=[analog("u", -1, 1)])
        return Robot(**channels, period=0.1, steps=self.steps, reset=reset, sense=sense, step=step)
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "e.toml").write_text('task.name = "my_robot.py:Walker"\nsearch.evaluations = 5')
    (tmp_path / "my_robot.py").write_text(SOURCE)
    (tmp_path / "wages.py").write_text("def pay(x):\n    return 1 * x\n")
    return tmp_path


def test_an_edit_to_a_helper_file_takes_effect(project):
    assert evolve(project / "e.toml", project / "one").fitness == 3
    (project / "wages.py").write_text("def pay(x):\n    return 2 * x\n")
    assert evolve(project / "e.toml", project / "two").fitness == 6
    with pytest.raises(InputError, match="code has changed"):
        evolve(project / "e.toml", project / "one")


def test_cached_code_serves_another_process_and_a_renamed_file(project):
    path = evolve(project / "e.toml", project / "out").path
    assert evoflash_json("evaluate", path, "--task", "my_robot.py:Walker", cwd=project)["fitness"] == 3
    (project / "my_robot.py").rename(project / "walker.py")
    assert evoflash_json("evaluate", path, "--task", "walker.py:Walker", cwd=project)["fitness"] == 3


def test_a_stored_controller_runs_no_file_unless_it_is_named(project, monkeypatch):
    result = evolve(project / "e.toml", project / "out")
    assert evaluate(result.controller, ["task.steps=4"]).fitness == 6
    (project / "ran").unlink()
    monkeypatch.chdir(project)
    for overrides in ([], ["task.steps=4"], ["task.names=1"]):
        with pytest.raises(InputError, match="only if you name it"):
            evaluate(result.path, overrides)
    assert not (project / "ran").exists()
    assert evaluate(result.path, ["task.name=my_robot.py:Walker"]).fitness == 3


def test_code_that_numba_refuses_is_pointed_at_and_runs_as_plain_python(project):
    (project / "my_robot.py").write_text(SOURCE.replace("wages.pay(s.x)", "len(Path('abc').name) + s.x"))
    with pytest.raises(InputError, match=r'my_robot.py, line 18: .*Path.*task.engine = "python"'):
        evolve(project / "e.toml", project / "out")
    assert evolve(project / "e.toml", project / "out", ["task.engine=python"]).fitness == 12


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("class Walker", "class Walkers", "did you mean 'Walkers'"),
        ("return (s.x,)", "return (s.x", "my_robot.py, line 15"),
        ("return (s.x,)", "return s.x, s.x", "a tuple of 1 values"),
        ("State(0.0)", "(0.0,)", "NamedTuple"),
        (", reward, False", ", reward", r"\(State, reward, done\)"),
        ("wages.pay(s.x)", "1 / (s.x - 2)", "ZeroDivisionError at .*my_robot.py, line 18"),
        ('"x", 0, 9', '"x", 9, 0', "line 25: channel 'x' needs low < high"),
        ("steps=self.steps", "steps=10**9", "steps must be a whole number from 1 to"),
    ],
)
def test_a_mistake_is_named(project, old, new, message):
    (project / "my_robot.py").write_text(SOURCE.replace(old, new))
    with pytest.raises(InputError, match=message):
        evolve(project / "e.toml", project / "out", ["task.engine=python"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("import wages", "import sys; sys.exit(0)", "SystemExit at .*line 4"),
        ("reward = wages.pay(s.x)", "reward = s.x if s.x < 2 else exit()", "line 18: exit would end"),
        (
            "    steps: int = 3",
            "    def solved(self, fitness): pass",
            r"solved must take \(self, fitness, score\)",
        ),
        ("import wages", "\0", "my_robot.py.*null bytes"),
    ],
)
def test_an_exit_a_wrong_method_and_a_binary_file_are_named(project, old, new, message):
    (project / "my_robot.py").write_text(SOURCE.replace(old, new))
    with pytest.raises(InputError, match=message):
        evolve(project / "e.toml", project / "out")


def test_what_a_task_prints_stays_out_of_the_json(project):
    noisy = SOURCE.replace("import wages", "print('loaded')").replace("wages.pay(s.x)", "print(s) or act[0]")
    (project / "my_robot.py").write_text(noisy)
    assert evoflash_json("check", project / "e.toml", "--set", "task.engine=python")["passed"]


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("recommended(self): return {'family': 'rnn'}", "two dicts"),
        ("solved(self, fitness, score): return fitness / 0", "ZeroDivisionError at .*my_robot.py"),
    ],
)
def test_a_mistake_in_an_optional_method_is_named(project, method, message):
    (project / "my_robot.py").write_text(f"{SOURCE}    def {method}\n")
    with pytest.raises(InputError, match=message):
        evolve(project / "e.toml", project / "out", ["task.engine=python"])


def test_evolve_and_evaluate_keep_a_tasks_prints_out_of_their_json(project):
    (project / "my_robot.py").write_text(SOURCE.replace("    reward = ", "    print(s.x)\n    reward = "))
    assert evoflash_json("evolve", "e.toml", "--out", "out", cwd=project)["fitness"] == 3
    assert (
        evoflash_json("evaluate", "out/controller.json", "--task", "my_robot.py:Walker", cwd=project)[
            "fitness"
        ]
        == 3
    )


@pytest.mark.parametrize("engine", ["compiled", "python"])
@pytest.mark.parametrize(
    ("statement", "use"),
    [
        ("lazy from wages import pay", "pay(s.x)"),
        ("lazy import wages", "wages.pay(s.x)"),
        ("lazy import office.wages", "office.wages.pay(s.x)"),
        ("lazy from office.desk import pay", "pay(s.x)"),
        (
            "from office import wages; lazy import math; lazy import not_installed",
            "wages.pay(math.fabs(s.x))",
        ),
    ],
)
def test_a_lazy_import_works_as_a_plain_one_and_follows_an_edit(project, engine, statement, use):
    (project / "my_robot.py").write_text(
        SOURCE.replace("import wages", statement).replace("wages.pay(s.x)", use)
    )
    (project / "office").mkdir()
    (project / "office/desk.py").write_text("lazy from .wages import pay\n")
    for rate in (1, 22):
        for file in ("wages.py", "office/wages.py"):
            (project / file).write_text(f"def pay(x):\n    return {rate} * x\n")
        assert evolve(project / "e.toml", project / str(rate), [f"task.engine={engine}"]).fitness == 3 * rate


def test_a_lazy_import_is_read_for_mistakes_too(project):
    source = SOURCE.replace("import wages", "lazy from random import random").replace(
        "wages.pay(s.x)", "random()"
    )
    (project / "my_robot.py").write_text(source)
    with pytest.raises(InputError, match="line 18: random would make scores unrepeatable"):
        evolve(project / "e.toml", project / "out")


def test_annotations_are_never_evaluated(project):
    (project / "my_robot.py").write_text(SOURCE.replace("def sense(s,", "def sense(s: NotImported,"))
    assert evolve(project / "e.toml", project / "out").fitness == 3


def test_a_file_beside_the_task_can_be_imported_in_a_method(project):
    (project / "length.py").write_text("STEPS = 4\n")
    source = SOURCE.replace("        channels =", "        from length import STEPS\n        channels =")
    (project / "my_robot.py").write_text(source.replace("steps=self.steps", "steps=STEPS"))
    assert evolve(project / "e.toml", project / "out").fitness == 6
