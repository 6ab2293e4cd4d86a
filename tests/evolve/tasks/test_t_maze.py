import ctypes
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from evoflash.api import Controller, evaluate, evolve, export, hil
from evoflash.circuit.arithmetic import UNIT_BITS
from evoflash.circuit.builder import Builder
from evoflash.circuit.channels import Interface
from evoflash.circuit.network import Link, Network, Node
from evoflash.evolve.analysis.evaluate import evaluator_of
from evoflash.evolve.engine.episode import Episode
from evoflash.evolve.engine.physics.choose import physics_of
from evoflash.evolve.tasks.t_maze import TMaze

ROBOT = TMaze().robot()
INTERFACE = Interface.of(ROBOT.sensors, ROBOT.actuators)
LEFT, STRAIGHT, RIGHT = -2047, 0, 2047
START, JUNCTION, RICH, POOR = [0, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 4095], [0, 0, 0, 819]
# Evolved by Hebbian DXNN. No link is recurrent, so its weights are its only memory.
LEARNER = (
    Node("tanh", -13147, (Link(0, 977), Link(1, 3101), Link(2, 5868), Link(3, 414)), (-6097, 0, 0, 0, 0)),
    Node("tanh", 0, (Link(4, 1009),), (-16384, 0, 0, 0, 0)),
    Node("tanh", 0, (Link(5, 657),), (3411, 0, 0, 0, 0)),
)


def start(key=0.0):
    return Episode(physics_of(ROBOT), INTERFACE, key)


def play(episode, policy):
    while not episode.done:
        episode.advance([[policy(episode.inputs[0].tolist())]])
    return episode.fitness


def controller_of(nodes):
    builder = Builder(INTERFACE)
    circuit = builder.finish(builder.graph("network", builder.inputs(UNIT_BITS), [Network(nodes, (2,))]))
    return Controller(circuit, ROBOT.period, experiment={"task": {"name": "t-maze"}})


def test_a_run_shows_the_start_the_junction_and_the_reward():
    episode, seen = start(), []
    for steer in (STRAIGHT, RIGHT, LEFT, STRAIGHT, LEFT, STRAIGHT):
        seen.append(episode.inputs[0].tolist())
        episode.advance([[steer]])
    assert seen == [START, JUNCTION, RICH, START, JUNCTION, POOR]
    assert episode.fitness == pytest.approx(50 + 1 + 0.2)


@pytest.mark.parametrize(
    ("steer", "steps"),
    [(676, 100), (-676, 100), (675, 200), (-675, 200)],  # 0.33 is 675.5 of 2047
)
def test_turning_at_the_start_or_not_at_the_junction_crashes(steer, steps):
    episode = start()
    assert play(episode, lambda _: steer) == pytest.approx(50 - 100 * 0.4)
    assert episode.steps == steps


def test_the_rewards_swap_once_after_36_to_65_runs():
    assert {ROBOT.reset(0, 1, float(key), ROBOT.params).swap for key in range(500)} == set(range(36, 66))
    for key in range(3):
        episode, ends = start(key), []
        swap = int(episode.states[0].swap)

        def always_right(seen, ends=ends):
            ends += [seen] if seen not in (START, JUNCTION) else []
            return RIGHT if seen == JUNCTION else STRAIGHT

        assert play(episode, always_right) == pytest.approx(50 + swap + 0.2 * (100 - swap))
        assert ends == [RICH] * swap + [POOR] * (100 - swap)


def test_changing_arms_after_a_poor_reward_earns_the_ideal():
    arm = RIGHT

    def policy(seen):
        nonlocal arm
        arm = -arm if seen == POOR else arm
        return arm if seen == JUNCTION else STRAIGHT

    assert play(start(), policy) == pytest.approx(149.2)


def test_solved_needs_the_ideal_at_every_swap():
    def score(robot):
        swaps = [robot.reset(0, 1, float(key), robot.params).swap for key in range(robot.trials)]
        assert not robot.random
        assert swaps == list(range(36, 66))
        return np.array([149.2] * 29 + [last])

    for fitness, last, solved in ((149.2, 149.2, True), (149.2, 148.4, False), (148.4, 149.2, False)):  # noqa: B007
        assert TMaze().solved(fitness, score) == solved


def test_it_is_the_plasticity_that_learns():
    learner = controller_of(LEARNER)
    assert evaluator_of(learner).solved(evaluate(learner).fitness, lambda: learner.circuit)
    frozen = controller_of(tuple(node._replace(rates=(0,) * 5) for node in LEARNER))
    assert evaluate(frozen).fitness <= 50 + 65 + 35 * 0.2  # the most that keeping to one arm can earn


def test_the_exported_c_learns(tmp_path):
    learner, library = controller_of(LEARNER), tmp_path / "maze.so"
    export(learner, tmp_path, name="maze")
    compiler = [sys.executable, "-m", "ziglang", "cc", "-shared", "-fPIC", "-O1"]
    subprocess.run([*compiler, tmp_path / "maze.c", "-o", library], check=True)
    maze, state, output = ctypes.CDLL(str(library)), (ctypes.c_int32 * 256)(), (ctypes.c_int16 * 1)()

    def policy(seen):
        maze.maze_step(state, (ctypes.c_int16 * 4)(*seen), output)
        return output[0]

    for episode in evaluator_of(learner).report_episodes():
        maze.maze_reset(state)
        assert play(episode, policy) == pytest.approx(149.2)


def test_the_emulated_board_learns_bit_for_bit():
    result = hil(controller_of(LEARNER), emulate="microbit")
    assert (result.passed, result.mismatches, result.closed_loop_steps) == (True, 0, 16 * 300)
    assert result.fitness == result.simulator_fitness == pytest.approx(149.2)


def test_the_example_evolves_a_learner(tmp_path):
    assert evolve(Path(__file__).parents[3] / "examples/t-maze.toml", tmp_path, threads=1).fitness >= 145
