import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.integrate import solve_ivp
from scipy.signal import cont2discrete, place_poles

from evoflash.circuit.channels import Interface
from evoflash.circuit.interpreter.machine import Machine
from evoflash.common.errors import InputError
from evoflash.evolve.engine.episode import Episode
from evoflash.evolve.engine.physics.choose import physics_of
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.run.evolution import Evolution
from evoflash.evolve.tasks.double_pole.cart import advance_gomez, advance_sher
from evoflash.evolve.tasks.double_pole.task import DoublePole
from evoflash.evolve.tasks.double_pole.two_carts import MultiDoublePole

EXAMPLES = Path(__file__).parents[3] / "examples"
MASSES, HALVES = np.array([0.1, 0.01]), np.array([0.5, 0.05])
MOVING = (0.3, 0.8, 0.2, -1.0, -0.3, 3.0)


def lagrange(y, force, gravity=9.8):
    """The derivative from the mass matrix of two uniform rods, not from the published closed form."""
    angles, spins, moments = np.array(y[2::2]), np.array(y[3::2]), MASSES * HALVES
    matrix = np.diag([1 + MASSES.sum(), *(4 / 3 * moments * HALVES)])
    matrix[0, 1:] = matrix[1:, 0] = moments * np.cos(angles)
    push = force - 0.0005 * np.sign(y[1]) + moments @ (spins**2 * np.sin(angles))
    rates = np.linalg.solve(matrix, [push, *(moments * gravity * np.sin(angles) - 2e-6 * spins)])
    return np.ravel([y[1::2], rates], order="F")


def integrated(y, force):
    return solve_ivp(lambda _, y: lagrange(y, force), (0, 0.02), y, "DOP853", rtol=1e-11, atol=1e-12).y[:, -1]


def play(task, controller, most=math.inf):
    """The episode's fitness, and its states from the start."""
    robot = task.robot()
    episode = Episode(physics_of(robot), Interface.of(robot.sensors, robot.actuators))
    states = [episode.states[0][: 6 * len(robot.actuators)]]
    while not episode.done and episode.steps < most:
        episode.advance(controller(episode))
        states.append(episode.states[0][: len(states[0])])
    return episode.fitness, np.array(states)


def regulator(until=math.inf):
    """Pole placement on the linearised model, for each cart; from step `until`, full force."""
    rates = np.array([lagrange(1e-4 * unit, 0) / 1e-4 for unit in np.eye(6)]).T
    rates[1:, 1] = 0  # dry friction has no slope
    a, b, *_ = cont2discrete((rates, lagrange(np.zeros(6), 1.0)[:, None], np.eye(6), np.zeros((6, 1))), 0.02)
    gain = place_poles(a, b, np.linspace(0.8, 0.96, 6)).gain_matrix[0]

    def control(episode, strength=1):
        carts = episode.states[0][: 6 * (len(episode.states[0]) // 6)]
        force = -strength * np.reshape(carts, (-1, 6)) @ gain if episode.steps < until else 10
        return np.rint(np.clip(force, -10, 10) * 204.7)

    return control


def unrest(states):
    return np.abs(states[:, :4]).sum(axis=1)


def test_gomez_motion_matches_an_independent_integrator():
    _, states = play(DoublePole(), lambda episode: [[900 if episode.steps < 4 else 300]])
    assert tuple(states[0]) == (0, 0, 0.07, 0, 0, 0)
    assert len(states) > 5
    for step, (before, after) in enumerate(itertools.pairwise(states)):
        assert after == pytest.approx(integrated(before, (900 if step < 4 else 300) / 204.7), abs=5e-5)
    assert advance_gomez(MOVING, -7.0)[0] == pytest.approx(integrated(MOVING, -7.0), abs=2e-5)


@pytest.mark.parametrize(("asked", "applied"), [(0.0, 10 / 256), (0.01, 10 / 256), (-0.01, -10 / 256)])
def test_gomez_force_has_a_least_size(asked, applied):
    assert advance_gomez(MOVING, asked)[0][1] == pytest.approx(integrated(MOVING, applied)[1], abs=1e-6)


def test_sher_step_has_his_quirks():
    y = np.array(MOVING)
    for force in (6.0, 0.0):  # the second substep has none
        misplaced_friction = 0.75 * 0.01 * math.cos(y[4]) * 2e-6 * y[5] / 0.05 * (1 / 0.1 - 1 / 0.01)
        rates = lagrange(y, force + misplaced_friction, gravity=9.81)
        y[0] += 0.01 * y[1]
        y[1::2] += 0.01 * rates[1::2]
        y[2::2] += 0.01 * y[3::2]
    assert advance_sher(MOVING, 6.0)[0] == pytest.approx(y, abs=1e-9)
    assert advance_sher((0.0,) * 6, 0.0)[0] == (0,) * 6


def test_limits():
    crossing = (2.39, 1.0, 0.0, 0.0, 0.0, 0.0)
    assert advance_gomez(crossing, 0.0)[1]
    beyond, failed = advance_sher(crossing, 0.0)
    assert not failed
    assert advance_sher(beyond, 0.0)[1]
    for advance, pole, side in itertools.product((advance_gomez, advance_sher), (2, 4), (-1, 1)):
        for degrees, falls in ((34, False), (35.99, True)):
            assert advance(tuple(np.eye(6)[pole] * math.radians(side * degrees)), 0.0)[1] == falls


def test_sensors_are_the_state_at_twelve_bits():
    for task, shown in ((DoublePole(), range(6)), (DoublePole(velocities=False), (0, 2, 4))):
        robot = task.robot()
        episode = Episode(physics_of(robot), Interface.of(robot.sensors, robot.actuators))
        for _ in range(3):
            episode.advance([[1000]])
        for raw, channel, index in zip(episode.inputs[0], robot.sensors, shown, strict=True):
            assert channel.range == (-2047, 2047)
            assert raw == round(episode.states[0][index] / channel.scale)


def test_standard_fitness_counts_the_steps_survived():
    fitness, states = play(DoublePole(), regulator(until=50))
    assert fitness == len(states) - 2 > 50


@pytest.mark.parametrize("until", [30, 250, math.inf])
def test_gruau_damping(until):
    fitness, states = play(DoublePole(fitness="damping"), regulator(until))
    survived = states[1:] if until == math.inf else states[1:-1]
    assert min(until, 1000) <= len(survived) <= min(until + 20, 1000)
    calm = 0.75 / unrest(survived[-100:]).sum() if until > 100 else 0
    assert fitness == pytest.approx(0.1 * len(survived) / 1000 + 0.9 * calm)


@pytest.mark.parametrize("task", [DoublePole(physics="sher"), MultiDoublePole()])
def test_sher_damping(task):
    control = regulator(until=150)
    fitness, states = play(task, lambda episode: control(episode, strength=2))
    carts = np.split(states, len(task.prefixes), axis=1)
    assert [cart[0, 2] for cart in carts] == [math.radians(3.6), -math.radians(3.6)][: len(carts)]
    before = np.mean([unrest(cart) for cart in carts], axis=0)
    steps = range(1, len(states) - 1)
    assert len(steps) >= 150
    assert fitness == pytest.approx(sum(0.1 * t / 1000 + (t >= 100) * 0.675 / before[t - 1] for t in steps))


@pytest.mark.parametrize("pushed", [0, 1])
def test_each_cart_has_its_own_force_and_either_ends_the_episode(pushed):
    forces = np.eye(2, dtype=int)[pushed] * 2047
    _, states = play(MultiDoublePole(), lambda _: forces)
    for cart, force in zip(np.split(states, 2, axis=1), forces, strict=True):
        assert advance_sher(tuple(cart[-2]), force / 204.7) == (pytest.approx(cart[-1]), force > 0)


def test_the_generalisation_test_has_the_published_starts():
    robot = DoublePole().generalisation_robot()
    starts = sorted(robot.reset(0, 1, float(key), robot.params) for key in range(robot.trials))
    shares = np.array(list(itertools.product((0.05, 0.25, 0.5, 0.75, 0.95), repeat=4)))
    expected = (2 * shares - 1) * [2.16, 1.35, math.radians(3.6), math.radians(8.6)]
    assert np.array(starts) == pytest.approx(np.pad(expected, ((0, 0), (0, 2))), abs=1e-5)


@pytest.mark.parametrize(
    ("task", "fitness", "endured", "starts", "solved"),
    [
        (DoublePole(), 100_000, 0, 0, True),
        (DoublePole(), 99_999, 100_000, 625, False),
        (DoublePole(fitness="damping"), 0.1, 100_000, 200, True),
        (DoublePole(fitness="damping"), 9.0, 100_000, 199, False),
        (DoublePole(fitness="damping"), 9.0, 99_999, 625, False),
        (DoublePole(physics="sher"), 500_005, 100_000, 0, True),
        (DoublePole(physics="sher"), 9e6, 99_999, 625, False),
    ],
)
def test_what_counts_as_solved(task, fitness, endured, starts, solved):
    def score(robot):
        if robot.trials == 1:
            return np.array([min(endured, robot.steps)])
        return np.where(np.arange(robot.trials) < starts, robot.steps, robot.steps - 1)

    assert task.solved(fitness, score) == solved


@pytest.mark.parametrize("name", ["double-pole", "double-pole-no-velocities", "multi-double-pole"])
def test_the_examples_are_solved_by_controllers_that_balance(name):
    experiment = load_experiment(EXAMPLES / f"{name}.toml")
    evolution = Evolution(experiment, 1)
    assert evolution.finish().solved
    machine, task = Machine(evolution.champion().circuit, [0]), experiment.scenario.task
    _, states = play(task, lambda episode: machine.step(episode.inputs), most=1000)
    assert len(states) == 1001
    axes = Figure().add_subplot()
    task.draw(axes, [tuple(states[-1])])
    assert [bar.get_center()[0] for bar in axes.patches] == pytest.approx(states[-1, ::6])


def settings(*overrides):
    plain = load_experiment({"task": {"name": "double-pole", "velocities": False}}, overrides).to_plain()
    assert load_experiment(plain).to_plain() == plain
    return plain["controller"]["family"], plain["controller"]["hidden"], plain["search"]["patience"]


def test_recommendations_yield_to_the_user():
    assert settings() == ("rnn", 0, 30)
    assert settings("controller.hidden=3", "search.patience=7") == ("rnn", 3, 7)
    assert settings("search.algorithm=sep-cma-es") == ("rnn", 0, 400)
    assert settings("controller.family=mlp") == ("mlp", 20, 400)
    with pytest.raises(InputError, match=r"task\.physics"):
        settings("task.physics=[1]")


@pytest.mark.parametrize(("family", "hidden"), [("mlp", 0), ("mlp", 3), ("rnn", 0), ("rnn", 3)])
def test_a_network_without_bias_is_odd(family, hidden):
    controller = {"family": family, "hidden": hidden, "bias": False}
    evolution = Evolution(load_experiment({"task": {"name": "double-pole"}, "controller": controller}), 1)
    rng = np.random.default_rng(0)
    genome = rng.normal(size=(1, evolution.space.size))
    machine = Machine(evolution.experiment.family.lower(evolution.interface, evolution.space, genome), [0, 0])
    outputs = np.array([machine.step(np.array([row, -row])) for row in rng.integers(-300, 300, (20, 6))])
    assert len(np.unique(outputs)) > 10
    assert (outputs[:, 0] == -outputs[:, 1]).all()
