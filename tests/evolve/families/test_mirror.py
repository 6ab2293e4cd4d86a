"""The mirror family: its symmetry, its equations and the channels that it refuses."""

import numpy as np
import pytest

from evoflash.circuit.interpreter.machine import Machine
from evoflash.common.errors import InputError
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.run.evolution import Evolution

RIGHT, LEFT = [0, 2, 5, 7], [3, 1, 4, 6]  # of the pendulums' inputs without velocities


def population(count, **options):
    task = {"name": "coupled-pendulums", "modules": 2, "velocities": False}
    run = Evolution(load_experiment({"task": task, "controller": {"family": "mirror", **options}}))
    rng = np.random.default_rng(0)
    genomes = run.space.start(rng) + rng.normal(0, 0.3, (count, run.space.size))
    return run.space.split(genomes), run.experiment.family.lower(run.interface, run.space, genomes)


def wandering_inputs(steps, count):
    """Slow walks that wrap around, and rest at 0 for a while."""
    rng = np.random.default_rng(1)
    walks = rng.integers(0, 160, (count, 8)) + rng.integers(-5, 7, (steps, count, 8)).cumsum(axis=0)
    return (walks % 160 - 32).clip(0)


def test_without_biases_a_mirrored_robot_gets_mirrored_commands():
    _, circuit = population(8, bias=False)
    plain, mirrored = Machine(circuit, range(8)), Machine(circuit, range(8))
    order = np.zeros(8, int)
    order[RIGHT], order[LEFT] = LEFT, RIGHT
    seen = set()
    for inputs in wandering_inputs(200, 8):
        outputs = plain.step(inputs)
        assert np.array_equal(outputs[:, [1, 0, 3, 2]], mirrored.step(inputs[:, order]))
        seen |= set(outputs[:, 0] - outputs[:, 1])
    assert len(seen) > 50


def test_follows_its_equations_in_floats():
    genes, circuit = population(1)
    genes, machine = {name: block[0] for name, block in genes.items()}, Machine(circuit, [0])
    top, rate, drive, last = 127 / 128, np.zeros(3), 0.0, None
    for inputs in wandering_inputs(300, 1):
        right, left = inputs[0, RIGHT] / 128, inputs[0, LEFT] / 128
        odd, on_right, on_left = right - left, top * (right > 0), top * (left > 0)
        change = odd[:3] - (odd[:3] if last is None else last)
        change -= top * np.sign(change) * np.floor(abs(change) + 0.5)
        rate, last = 0.75 * rate + 0.25 * (8 * change).clip(-1, 1), odd[:3]
        odds = np.concatenate([odd, on_right - on_left - odd, rate, [drive]])
        evens = np.concatenate([right + left, on_right + on_left, rate**2])
        first, second = gates = 1 / (1 + np.exp(-genes["gate"] @ evens - genes["gate_bias"]))
        laws = genes["law"] @ odds + genes["law_bias"]
        drive += first * laws[0] + (1 - first) * (second * laws[1] + (1 - second) * laws[2])
        drive = np.clip(drive, -1, 1)
        (message,), (common, chatter) = genes["odd_message"] @ odds, genes["even_output"] @ gates
        wanted = np.clip([common + drive, common - drive, chatter - message, chatter + message], -1, 1)
        assert machine.step(inputs)[0] == pytest.approx(63.5 * (1 + wanted), abs=2)


def test_a_channel_without_a_partner_is_named():
    with pytest.raises(InputError, match=r"needs channels in pairs.*is not in such a pair"):
        Evolution(load_experiment({"task": {"name": "double-pole"}, "controller": {"family": "mirror"}}))
