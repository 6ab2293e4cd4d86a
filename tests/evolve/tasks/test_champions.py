"""The stored champions do what docs/results/champions.md says, and their experiment files still fit them."""

import math
from pathlib import Path

import pytest

from evoflash import api
from evoflash.circuit.interpreter.machine import Machine
from evoflash.evolve.analysis.evaluate import evaluator_of
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.tasks.pendulums import CoupledPendulums

from support.tools import require

FOLDER = Path(__file__).parents[3] / "examples" / "champions"


@pytest.mark.parametrize(("carts", "least"), [(3, 0.85), (5, 0.8)])
def test_balances_every_pole_on_the_real_task(carts, least):
    champion = api.Controller.load(FOLDER / f"no-velocity-{carts}.json")
    evaluator = evaluator_of(champion)
    assert evaluator.robot == CoupledPendulums(modules=carts, velocities=False).robot()
    assert (len(champion.interface.inputs), len(champion.interface.outputs)) == (8, 4)
    assert api.evaluate(champion).fitness == champion.fitness >= least
    (episode,), machine = evaluator.report_episodes(), Machine(champion.circuit, [0] * carts)
    while not episode.done:
        episode.advance(machine.step(episode.inputs))
        if episode.steps > 2000:
            assert all(math.cos(cart.angle) > math.cos(math.radians(10)) for cart in episode.states)
    assert episode.steps == 4000


def test_five_carts_pass_on_emulated_unos(tmp_path):
    require("avr-gcc", "arduino-builder")
    champion = api.Controller.load(FOLDER / "no-velocity-5.json")
    result = api.hil(champion, emulate="uno", image=api.build(champion, tmp_path, board="uno"))
    assert result.passed, result.failure
    assert result.fitness == champion.fitness


@pytest.mark.parametrize("file", sorted(FOLDER.glob("*.toml")), ids=lambda file: file.stem)
def test_each_stage_is_the_experiment_that_made_its_controller(file, tmp_path):
    """The whole search takes too long, and its path may differ between processors."""
    stored = file.with_suffix(".json")
    assert load_experiment(file).to_plain() == api.Controller.load(stored).experiment
    again = api.evolve(file, tmp_path, [f"search.start_from={stored}", "search.evaluations=1"])
    assert again.fitness == api.Controller.load(stored).fitness
