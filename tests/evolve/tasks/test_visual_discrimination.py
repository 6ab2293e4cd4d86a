from pathlib import Path

import numpy as np
import pytest

from evoflash.api import Controller, evolve
from evoflash.circuit.channels import Interface
from evoflash.circuit.interpreter.machine import Machine
from evoflash.evolve.engine.episode import Episode
from evoflash.evolve.engine.physics.choose import physics_of
from evoflash.evolve.tasks.visual_discrimination import VisualDiscrimination

ROBOT = VisualDiscrimination().robot()
INTERFACE = Interface.of(ROBOT.sensors, ROBOT.actuators)
SHIFTED = {1: 6, 3: 8, 5: 9, 7: 1, 9: 3}  # plus 5, modulo 11, kept within 1..9


@pytest.fixture(scope="module")
def physics():
    return physics_of(ROBOT)


def pictures():
    """Each picture as [y, x], with its large box's centre."""
    for y in SHIFTED:
        for x in SHIFTED:
            for centre_x, centre_y in ((SHIFTED[x], y), (x, SHIFTED[y]), (SHIFTED[x], SHIFTED[y])):
                picture = np.zeros((11, 11), int)
                picture[y, x] = picture[centre_y - 1 : centre_y + 2, centre_x - 1 : centre_x + 2] = 1
                yield picture, (centre_x, centre_y)


def test_each_of_the_75_pictures_is_a_trial_of_one_step(physics):
    shown = [Episode(physics, INTERFACE, key).inputs[0].tolist() for key in range(ROBOT.trials)]
    assert shown == [picture.ravel().tolist() for picture, _ in pictures()]
    assert {sum(picture) for picture in shown} == {10}
    assert (ROBOT.steps, ROBOT.random) == (1, False)


def test_pixels_and_outputs_lie_on_one_grid():
    grid = [(x / 5 - 1, y / 5 - 1) for y in range(11) for x in range(11)]
    for channels in (ROBOT.sensors, ROBOT.actuators):
        np.testing.assert_allclose([channel.position for channel in channels], grid, atol=1e-12)


@pytest.mark.parametrize(
    ("strongest", "points"),
    [
        ([(6, 1)], 30),
        ([(8, 4)], 30 - 4 - 9),
        ([(0, 10)], 0),
        ([(6, 1), (7, 2)], 28),  # of a tie the worst counts, whether it comes last
        ([(4, 0), (6, 1)], 25),  # or first
        ([], 0),
    ],
)
def test_the_strongest_output_scores_by_its_distance(physics, strongest, points):
    episode, outputs = Episode(physics, INTERFACE, 0), np.full((11, 11), -30001)
    for x, y in strongest:
        outputs[y, x] = -30000
    episode.advance([outputs.ravel()])
    assert episode.done
    assert episode.fitness == 10 + 75 * points


def test_solved_at_95_percent():
    assert VisualDiscrimination().solved(10 + 2138, None)
    assert not VisualDiscrimination().solved(10 + 2137, None)


def test_the_example_is_solved_by_an_independent_count(tmp_path):
    result = evolve(Path(__file__).parents[3] / "examples/visual-discrimination.toml", tmp_path, threads=1)
    circuit, points = Controller.load(tmp_path / "controller.json").circuit, 0
    for picture, (x, y) in pictures():
        outputs = np.reshape(Machine(circuit, [0]).step(picture.reshape(1, -1)), (11, 11))
        rows, columns = np.nonzero(outputs == outputs.max())
        points += max(0, 30 - ((columns - x) ** 2 + (rows - y) ** 2).max())
    assert result.solved
    assert result.fitness == 10 + points
    assert points >= 0.95 * 2250
