"""A controller remembers its model, its data files and its period."""

import shutil
from pathlib import Path

import pytest

from evoflash import api
from evoflash.common.errors import InputError

from support.studies import rows

STORED = Path(__file__).parents[2] / "stored/0.2.0"
MODEL = '[task]\nname = "mujoco"\nfile = "models/scene.xml"\njoints = [["knee"]]\nseconds = 0.3\n'
BUDGET = "[search]\nevaluations = 8\n"
SLIDER = ["task.name=slider.py:Slider"]


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture
def worm(tmp_path):
    (tmp_path / "worm/models").mkdir(parents=True)
    shutil.copy(STORED / "keyframe/worm.xml", tmp_path / "worm/models")
    (tmp_path / "worm/models/scene.xml").write_text('<mujoco><include file="worm.xml"/></mujoco>')
    (tmp_path / "worm/e.toml").write_text(f"{MODEL}{BUDGET}")
    return tmp_path / "worm"


@pytest.fixture
def slider(tmp_path, monkeypatch):
    shutil.copy(STORED / "task-file/slider.py", tmp_path)
    (tmp_path / "rail.py").write_text(
        "import numpy as np\nDRAG = float(np.loadtxt(__file__.replace('rail.py', 'drag.txt')))"
    )
    (tmp_path / "drag.txt").write_text("0.3")
    (tmp_path / "e.toml").write_text(f'task.name = "slider.py:Slider"\n{BUDGET}')
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_model_is_found_from_any_folder_and_after_a_move(worm, tmp_path, monkeypatch):
    fitness = api.evolve(worm / "e.toml", worm / "runs/first").fitness
    decoy = shutil.copytree(worm, tmp_path / "decoy")
    edit(decoy / "models/worm.xml", 'mass="0.04"', 'mass="0.4"')
    monkeypatch.chdir(decoy)
    moved = worm.rename(tmp_path / "moved")
    assert api.evaluate(moved / "runs/first/controller.json").fitness == fitness
    monkeypatch.chdir(tmp_path)
    assert api.evaluate(shutil.copy(moved / "runs/first/controller.json", moved)).fitness == fitness


def test_a_controller_of_0_2_finds_a_model_beside_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert api.evaluate(STORED / "keyframe/controller.json").module_steps == 160


def test_a_changed_include_is_named_unless_the_user_asks_for_it(worm, monkeypatch):
    result = api.evolve(worm / "e.toml", worm / "out")
    assert api.evaluate(result.path, ["task.period=0.1"]).fitness != result.fitness
    edit(worm / "models/worm.xml", 'mass="0.04"', 'mass="0.4"')
    for refused in (
        lambda: api.evaluate(result.path),
        lambda: api.evaluate(result.path, ["task.seconds=1", "reality.sensor_noise=0.1"]),
        lambda: api.evaluate(result.path, ["task.period=0.1"]),
        lambda: api.hil(result.path, ports=["simulate"]),
        lambda: api.evolve(worm / "e.toml", worm / "out"),
    ):
        with pytest.raises(InputError, match=r"models/worm\.xml has changed"):
            refused()
    monkeypatch.chdir(worm / "models")
    heavier = api.evaluate(result.path, ["task.file=scene.xml"]).fitness
    assert heavier == api.evaluate(result.path, ["task.accept_changed_files=true"]).fitness != result.fitness


def test_a_study_carries_includes_and_runs_again_when_one_changes(worm, tmp_path, monkeypatch):
    (worm / "s.toml").write_text(f"seeds = 1\n{MODEL}{BUDGET}")
    monkeypatch.chdir(tmp_path)
    assert api.study(worm / "s.toml", "out", workers=1).failures == []
    [row] = rows(tmp_path / "out")
    assert api.evaluate(tmp_path / "out" / row["controller"]).fitness == float(row["fitness"])
    edit(worm / "models/worm.xml", 'mass="0.04"', 'mass="0.05"')
    assert api.study(worm / "s.toml", "out", workers=1).ran == 1


def test_a_data_file_that_the_task_reads_is_remembered(slider):
    result = api.evolve("e.toml", "out")
    assert list(result.controller.task_files.digests) == ["drag.txt"]
    (slider / "s.toml").write_text("seeds = 1\n" + (slider / "e.toml").read_text())
    api.study("s.toml", "study", workers=1)
    assert float(rows(slider / "study")[0]["fitness"]) == result.fitness
    (slider / "drag.txt").write_text("3")
    for refused in (lambda: api.evaluate(result.path, SLIDER), lambda: api.evolve("e.toml", "out")):
        with pytest.raises(InputError, match=r"drag\.txt has changed"):
            refused()
    assert api.study("s.toml", "study", workers=1).ran == 1
    assert float(rows(slider / "study")[0]["fitness"]) != result.fitness


def test_a_changed_period_is_named(slider):
    path = api.evolve("e.toml", "out").path
    edit(slider / "slider.py", "PERIOD = 0.05", "PERIOD = 0.5")
    for keys in (SLIDER, [*SLIDER, "seed=4"]):
        with pytest.raises(
            InputError, match=r"period is 0\.5 s, but this controller was evolved for 0\.05 s"
        ):
            api.evaluate(path, keys)
    with pytest.raises(InputError, match=r"period is 0\.5 s"):
        api.hil(path, ports=["simulate"], overrides=SLIDER)


def test_files_that_swap_or_appear_or_are_read_in_a_step_are_noticed(slider):
    for side, value in (("left", "1"), ("right", "2")):
        (slider / side).mkdir()
        (slider / side / "gain.txt").write_text(value)
    with (slider / "rail.py").open("a") as rail:
        rail.write(
            "\nfrom functools import cache\nfrom pathlib import Path\n@cache\ndef gain():\n"
            "    return [float(file.read_text()) for file in sorted(Path(__file__).parent.glob('*/gain.txt'))][0]"
        )
    edit(slider / "slider.py", "import DRAG", "import DRAG, gain")
    edit(slider / "slider.py", "(push[0] -", "(gain() * push[0] -")
    path = api.evolve("e.toml", "out", ["task.engine=python"]).path
    shutil.copytree(slider / "left", slider / "third")
    with pytest.raises(InputError, match=r"third/gain\.txt has changed"):
        api.evaluate(path, SLIDER)
    shutil.rmtree(slider / "third")
    for side, value in (("left", "2"), ("right", "1")):
        (slider / side / "gain.txt").write_text(value)
    with pytest.raises(InputError, match=r"left/gain\.txt has changed"):
        api.evaluate(path, SLIDER)


def test_a_study_follows_a_module_that_the_task_puts_on_the_path(slider):
    (slider / "lib").mkdir()
    (slider / "lib/rail_model.py").write_text("DRAG = 0.3")
    (slider / "rail.py").write_text(
        "import sys\nsys.path.insert(0, __file__.replace('rail.py', 'lib'))\nfrom rail_model import DRAG"
    )
    (slider / "s.toml").write_text("seeds = 1\n" + (slider / "e.toml").read_text())
    assert api.study("s.toml", "study", workers=1).failures == []
    (slider / "lib/rail_model.py").write_text("DRAG = 3.0")
    assert api.study("s.toml", "study", workers=1).ran == 1
