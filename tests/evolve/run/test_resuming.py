"""What a run is known by: the keys that its user wrote, its behaviour, and its user's own code."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from evoflash import api
from evoflash.common.errors import InputError
from evoflash.evolve.experiment.catalogue import ALGORITHMS
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.families import mlp
from evoflash.evolve.genomes.vector import Genes
from evoflash.evolve.run.checkpoint import Checkpoint
from evoflash.evolve.run.evolution import Evolution
from evoflash.evolve.tasks.pendulums import CoupledPendulums

from support.command_line import evoflash, evoflash_json
from support.studies import write_study

STORED = Path(__file__).parents[2] / "stored/0.2.0"
CART = {"task": {"name": "coupled-pendulums"}, "search": {"evaluations": 60}}
MORE = ["search.evaluations=120"]
ENVIRONMENT = """\
import gymnasium as gym
import numpy as np

PULL = 0.2

class Slider(gym.Env):
    \"""Bring x to zero.\"""
    observation_space, action_space = gym.spaces.Box(-2.0, 2.0, (1,)), gym.spaces.Box(-1.0, 1.0, (1,))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1)
        return np.float32([self.x]), {}

    def step(self, action):
        self.x += PULL * float(action[0])
        return np.float32([self.x]), -abs(self.x), False, False, {}

gym.register("Resumed-v0", entry_point=Slider, max_episode_steps=5)
"""


@pytest.fixture
def project(tmp_path):
    for name in ("experiment.toml", "slider.py", "rail.py"):
        shutil.copy(STORED / "task-file" / name, tmp_path)
    return tmp_path


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def evolve(project, evaluations, out="out"):
    return api.evolve(project / "experiment.toml", project / out, [f"search.evaluations={evaluations}"])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_words_layout_and_drawing_may_change(project):
    whole = evolve(project, 120, "whole")
    evolve(project, 60)
    edit(project / "slider.py", "One step of Euler's rule.", "One tick.")
    edit(project / "slider.py", "PERIOD = 0.05", "\n# seconds\nPERIOD = (\n    5e-2\n)")
    edit(
        project / "slider.py", "(Task):\n", '(Task):\n    """New."""\n    def draw(self, axes, states): ...\n'
    )
    (project / "rail.py").write_text(
        '"""Air."""\r\nDRAG = 0.3\r\nif __name__ == "__main__":\r\n    print(DRAG)'
    )
    assert evolve(project, 120).path.read_bytes() == whole.path.read_bytes()


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("rail.py", "0.3", "0.31", "rail.py: `DRAG = 0.3` is now `DRAG = 0.31`"),
        ("slider.py", "PERIOD = 0.05", "PERIOD = 0.5", "slider.py: `PERIOD = 0.05` is now `PERIOD = 0.5`"),
        (
            "slider.py",
            "-abs(s.x), False",
            "-abs(s.x), s.x > 1e6",
            "slider.py: `return",
        ),  # no episode gets there
    ],
)
def test_an_edit_to_the_code_is_named_and_nothing_is_touched(project, file, old, new, named):
    evolve(project, 60)
    before = contents(project / "out")
    edit(project / file, old, new)
    with pytest.raises(InputError, match="the task's code has changed") as refusal:
        evolve(project, 120)
    assert named in str(refusal.value)
    assert contents(project / "out") == before
    edit(project / file, new, old)
    assert evolve(project, 120).evaluations == 120


def test_an_edit_to_an_environment_is_named(tmp_path):
    (tmp_path / "experiment.toml").write_text('task.name = "gymnasium:resumed_env:Resumed-v0"')
    (tmp_path / "resumed_env.py").write_text(ENVIRONMENT)
    first = evolve(tmp_path, 24)
    edit(tmp_path / "resumed_env.py", "Bring x to zero.", "Centre x.")
    assert evolve(tmp_path, 48).evaluations == 48
    edit(tmp_path / "resumed_env.py", "0.2", "0.1")
    with pytest.raises(InputError, match=r"`PULL = 0\.2` is now `PULL = 0\.1`"):
        evolve(tmp_path, 72)
    assert evolve(tmp_path, 24, "other").fitness != first.fitness


@pytest.mark.parametrize("evaluations", [5, 60])  # the first is less than one batch
def test_a_changed_gene_scale_is_refused(tmp_path, monkeypatch, evaluations):
    api.evolve(CART, tmp_path, [f"search.evaluations={evaluations}"])
    before = contents(tmp_path)
    monkeypatch.setattr(mlp, "Genes", lambda shape, scale: Genes(shape, scale / 2))
    with pytest.raises(InputError, match="the family's code has changed: mlp"):
        api.evolve(CART, tmp_path, MORE)
    assert contents(tmp_path) == before


def test_a_changed_constant_is_noticed_though_the_champion_scores_the_same(tmp_path):
    """Each sitting has a process of its own, in which the task is compiled with the constant that it has."""
    (tmp_path / "e.toml").write_text('task.name = "double-pole"')
    assert evoflash_json("evolve", "e.toml", "--out", "out", cwd=tmp_path)["solved"]
    (tmp_path / "sitecustomize.py").write_text(
        "import evoflash.evolve.tasks.double_pole.cart as cart; cart.GOMEZ_GRAVITY *= 1.001"
    )
    finished = evoflash(
        "evolve", "e.toml", "--out", "out", cwd=tmp_path, env=os.environ | {"PYTHONPATH": "."}
    )
    assert finished.returncode == 2
    assert "in double-pole: " in finished.stderr
    assert "fixed episode" in finished.stderr


def test_a_key_that_was_never_written_keeps_its_value_when_the_default_changes(tmp_path, monkeypatch):
    whole = api.evolve(CART, tmp_path / "whole", MORE)
    api.evolve(CART, tmp_path / "parts")
    monkeypatch.setattr(CoupledPendulums, "recommended", lambda _: ({"family": "rnn"}, {"patience": 2}))
    resumed = api.evolve(CART, tmp_path / "parts", MORE)
    assert resumed.path.read_bytes() == whole.path.read_bytes()
    assert "controller.family = mlp" in resumed.notes[0]
    assert api.evolve(CART, tmp_path / "new").controller.experiment["controller"]["family"] == "rnn"


def test_a_budget_that_was_never_written_is_kept_too(tmp_path, monkeypatch):
    for budget in (60, 30, 90):
        monkeypatch.setattr(CoupledPendulums, "recommended", lambda _, n=budget: ({}, {"evaluations": n}))
        assert api.evolve({"task": CART["task"]}, tmp_path).evaluations == 60


def test_taking_a_key_out_is_refused_by_name_but_the_budget_may_rise(tmp_path, monkeypatch):
    api.evolve(CART, tmp_path, ["reality.sensor_noise=0.01"])
    with pytest.raises(InputError, match=r"reality\.sensor_noise was 0\.01, now taken out"):
        api.evolve(CART, tmp_path, MORE)
    monkeypatch.setattr(CoupledPendulums, "recommended", lambda _: ({}, {"evaluations": 90}))
    assert api.evolve({"task": CART["task"]}, tmp_path, ["reality.sensor_noise=0.01"]).evaluations == 90


def test_a_study_keeps_its_runs_through_a_comment_and_a_new_default(tmp_path, monkeypatch):
    study = write_study(tmp_path, "seeds = 1", "task.modules = [1]")
    api.study(study, tmp_path / "out", workers=1)
    edit(tmp_path / "wages.py", "def pay", "# What a step earns.\ndef pay")
    assert api.study(study, tmp_path / "out", workers=1).ran == 0
    monkeypatch.setattr("evoflash.task.Task.recommended", lambda _: ({"hidden": 3}, {}))
    assert api.study(study, tmp_path / "out", workers=1).ran == 0
    edit(tmp_path / "wages.py", "/ 4", "/ 5")
    assert api.study(study, tmp_path / "out", workers=1).ran == 1


@pytest.mark.parametrize("search", ALGORITHMS)
def test_a_searchs_state_is_plain_data(search, tmp_path):
    like = "cma-es" if search == "natural-es" else search
    evolution = Evolution(load_experiment(STORED / like / "experiment.toml", [f"search.algorithm={search}"]))
    evolution.finish()
    state = evolution.search.state()
    arrays = {name for name, value in state.items() if isinstance(value, np.ndarray)}
    assert {state[name].dtype.kind for name in arrays} <= {"f", "i"}
    json.dumps({name: state[name] for name in state.keys() - arrays}, allow_nan=False)
    Checkpoint({}, {}, state).save(tmp_path / "state.npz")
    assert Checkpoint.load(tmp_path / "state.npz").search.keys() == state.keys()
