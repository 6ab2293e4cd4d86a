import dataclasses
from typing import NamedTuple

import numpy as np
import pytest

from evoflash.common.errors import InputError
from evoflash.evolve.engine.engine import Engine
from evoflash.evolve.engine.episode import Episode
from evoflash.evolve.engine.physics.choose import physics_of
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.robot.maths import uniform
from evoflash.evolve.run.evolution import Evolution
from evoflash.evolve.tasks.pendulums import CoupledPendulums

from support.oracle import Oracle


def population_of(modules, size):
    evolution = Evolution(load_experiment({"task": {"name": "coupled-pendulums", "modules": modules}}))
    rng = np.random.default_rng(modules)
    genomes = rng.normal(size=(size, evolution.space.size)) * rng.uniform(0.01, 0.5, (size, 1))
    return evolution.robot, evolution.experiment.family.lower(evolution.interface, evolution.space, genomes)


def plain_python_score(robot, circuit, key=0.0):
    """The task's own functions and the oracle, with nothing compiled."""
    count, p = robot.modules, robot.params
    states = [robot.reset(index, count, key, p) for index in range(count)]
    oracles, sent, totals = [Oracle(circuit) for _ in states], [[0] * 4] * count, [0.0] * count

    def chain(states):
        return [(s, states[max(i - 1, 0)], states[min(i + 1, count - 1)]) for i, s in enumerate(states)]

    for _ in range(robot.steps):
        heard = [[sent[i - 1][3] if i else 0, sent[i + 1][2] if i < count - 1 else 0] for i in range(count)]
        sensed = [[round(value) for value in robot.sense(*trio, p)] for trio in chain(states)]
        sent = [oracle.step(own + words) for oracle, own, words in zip(oracles, sensed, heard, strict=True)]
        moves = [robot.step(*trio, out[:2], p) for trio, out in zip(chain(states), sent, strict=True)]
        states = [move[0] for move in moves]
        if robot.broken and any(robot.broken(*trio, p) for trio in chain(states)):
            break
        totals = [total + move[1] for total, move in zip(totals, moves, strict=True)]
        if any(move[2] for move in moves):
            break
    return float(np.cumsum(totals)[-1])


def test_the_engine_equals_plain_python_in_every_bit():
    robot, circuit = population_of(3, 6)
    robot = dataclasses.replace(robot, steps=200)
    scores = Engine(physics_of(robot), circuit.interface).run(circuit).scores[:, 0]
    assert scores.tolist() == [plain_python_score(robot, circuit.individual(index)) for index in range(6)]


@pytest.mark.parametrize("modules", [1, 3, 5])
def test_a_score_does_not_depend_on_company_or_threads(modules):
    robot, circuit = population_of(modules, 90)
    physics = physics_of(robot)
    engine = Engine(physics, circuit.interface, threads=1)
    alone = [engine.run(circuit.individual(index)) for index in range(90)]
    assert len({outcome.module_steps for outcome in alone}) > 10
    for threads in (1, 2):
        together = Engine(physics, circuit.interface, threads).run(circuit)
        assert together.scores[:, 0].tolist() == [outcome.scores[0, 0] for outcome in alone]
        assert together.module_steps == sum(outcome.module_steps for outcome in alone)


class Counter(NamedTuple):
    steps: float


def counting_robot(helper):
    def step(s, left, right, actuators, p):
        return Counter(s.steps + 1), helper(s.steps), False

    return dataclasses.replace(
        CoupledPendulums().robot(),
        steps=3,
        reset=lambda index, count, key, p: Counter(0.0),
        sense=lambda s, left, right, p: (0.0,) * 10,
        step=step,
        broken=None,
    )


def test_an_edited_helper_is_not_served_from_the_cache():
    _, circuit = population_of(1, 1)
    robots = [counting_robot(lambda steps: steps), counting_robot(lambda steps: 2 * steps)]
    assert [Engine(physics_of(robot), circuit.interface).run(circuit).scores[0, 0] for robot in robots] == [
        3,
        6,
    ]


def test_an_exception_in_a_task_stops_the_run():
    _, circuit = population_of(1, 1)
    physics = physics_of(counting_robot(lambda steps: (1.0, 2.0)[int(steps)]))
    with pytest.raises(InputError, match=r"IndexError at .*test_engine\.py"):
        Engine(physics, circuit.interface).run(circuit)
    episode = Episode(physics, circuit.interface)
    episode.advance([[0, 0]])
    episode.advance([[0, 0]])
    with pytest.raises(InputError, match=r"IndexError at .*test_engine\.py"):
        episode.advance([[0, 0]])


class Walker(NamedTuple):
    key: float
    trail: np.ndarray
    steps: float


def walker_step(s, left, right, actuators, p):
    s.trail[int(s.steps) % 3] += uniform(s.key, s.steps) + actuators[0]
    return Walker(s.key, s.trail, s.steps + 1), s.trail.sum(), uniform(s.key, s.steps + 1000) < 0.05


def test_array_state_and_random_streams_follow_their_episode():
    robot, circuit = population_of(2, 20)
    robot = dataclasses.replace(
        robot,
        reset=lambda index, count, key, p: Walker(key + index, np.ones(3), 0.0),
        sense=lambda s, left, right, p: (
            left.trail[0],
            right.trail[1],
            1.0,
            2.0,
            3.0,
            4.0,
            5.0,
            6.0,
            7.0,
            8.0,
        ),
        step=walker_step,
        broken=None,
    )
    keys = [10.0, 2.0**32 - 5, 30.0]
    scores = Engine(physics_of(robot), circuit.interface).run(circuit, keys).scores
    for individual in range(20):
        assert scores[individual].tolist() == [
            plain_python_score(robot, circuit.individual(individual), key) for key in keys
        ]


def test_uniform_is_uniform_and_streams_differ():
    draws = np.array([[uniform(key, draw) for draw in range(4000)] for key in range(3)])
    assert np.abs(np.histogram(draws, 10, (0, 1))[0] - 1200).max() < 120
    assert np.abs(np.corrcoef([*draws[:, 1:], draws[0, :-1]]) - np.eye(4)).max() < 0.06


@pytest.mark.parametrize(
    ("controller", "search"),
    [
        ({"family": "neat"}, {"add_node": 0.4, "add_link": 0.5}),
        (
            {"family": "dxnn", "plasticity": "neuromodulated"},
            {"algorithm": "genetic", "weight_mutation": 0.2},
        ),
        ({"family": "c-mlp-wp"}, {}),
    ],
)
def test_unlike_individuals_share_lanes_threads_and_trials_without_a_trace(controller, search):
    tables = {"task": {"name": "coupled-pendulums", "modules": 3}, "controller": controller}
    evolution = Evolution(
        load_experiment(tables | {"search": search | {"population": 70, "evaluations": 700}})
    )
    evolution.finish()
    circuit = evolution.experiment.family.lower(evolution.interface, evolution.space, evolution.search.ask())
    robot = dataclasses.replace(evolution.robot, steps=60)
    scores = Engine(physics_of(robot), circuit.interface, threads=2).run(circuit, [0.0, 1.0, 2.0]).scores
    assert (scores == scores[:, :1]).all()  # the pendulums ignore the key
    for index in range(0, 70, 9):
        assert scores[index, 0] == plain_python_score(robot, circuit.individual(index))
