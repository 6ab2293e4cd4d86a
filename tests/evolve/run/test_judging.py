"""The fast engine trains, and MuJoCo judges."""

from dataclasses import replace

import pytest

from evoflash import api
from evoflash.evolve.run import judging
from evoflash.evolve.tasks.mujoco.tasks import CentralFile

from support.bodies import evolution_of, tables

SHORT = {"goal": "steer", "seconds": 0.6, "feedback": []}


@pytest.fixture(autouse=True)
def _judge_often(monkeypatch):
    monkeypatch.setattr(judging, "ROUND", 64)
    monkeypatch.setattr(judging, "INTERVALS", (128, 256))
    monkeypatch.setattr(CentralFile, "fresh_trials", 8)


def test_mujoco_gives_the_fitness_whatever_the_sittings_and_threads(tmp_path):
    whole = api.evolve(tables(evaluations=448, **SHORT), tmp_path / "whole", threads=2)
    for budget in (70, 256, 448):
        parts = api.evolve(tables(evaluations=budget, **SHORT), tmp_path / "parts", threads=1)
    assert (parts.path.read_bytes(), parts.module_steps) == (whole.path.read_bytes(), whole.module_steps)
    again = api.evaluate(whole.path, ["task.simulator=mujoco"])
    assert (again.fitness, again.measures) == (whole.fitness, whole.measures)
    assert whole.fast_fitness != whole.fitness == pytest.approx(whole.fast_fitness, rel=0.05)
    assert (whole.notes, {"speed_error", "turn_error"} <= whole.measures.keys()) == ([], True)


def test_the_start_controller_stays_the_champion_until_one_beats_it(tmp_path):
    first = api.evolve(tables(evaluations=320, **SHORT), tmp_path / "first")
    wild = [f"search.start_from={first.path}", "search.step_size=5.0"]
    assert api.evolve(tables(**SHORT), tmp_path / "on", wild).controller.hash == first.controller.hash


def test_a_run_that_lives_off_the_engine_goes_on_in_mujoco(monkeypatch, tmp_path):
    honest = CentralFile.stand_in
    monkeypatch.setattr(
        CentralFile, "stand_in", lambda task: replace(honest(task), substeps=12)
    )  # thrice the time
    keys = {"seconds": 1.0, "feedback": [], "reality": {"trials": 1}}
    result = api.evolve(tables(evaluations=544, **keys), tmp_path)
    assert result.notes[0].startswith("after 512 evaluations the fast engine gave")
    assert result.notes[0].endswith("so the run goes on in MuJoCo")
    assert result.fitness == api.evaluate(result.path).fitness
    assert api.evolve(tables(evaluations=576, **keys), tmp_path).notes[0] == result.notes[0]


def test_asked_for_mujoco_a_run_has_no_fast_engine():
    evolution = evolution_of(simulator="mujoco", seconds=0.2, evaluations=8)
    evolution.finish()
    assert (evolution.fast_fitness(evolution.champion().circuit), evolution.simulator_note) == (None, None)
