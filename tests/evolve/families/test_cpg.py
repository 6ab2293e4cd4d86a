"""The oscillator family, on channels like a steered body's."""

import numpy as np
import pytest

from evoflash.circuit.channels import COMMAND, PAUSE, Channel, Interface
from evoflash.circuit.controller import Controller
from evoflash.circuit.interpreter.machine import Machine
from evoflash.circuit.proof import prove
from evoflash.codegen.export import export
from evoflash.evolve.families.cpg import Cpg
from evoflash.evolve.robot.channels import analog

from support.exports.c_exports import expected
from support.exports.micropython_runs import on_interpreter
from support.random_circuits import random_inputs

COMMANDS = [analog(name, -1, 1, group=COMMAND) for name in ("speed", "turn")]
GYRO = [analog("gyro", -9, 9)]
SERVOS = [analog("hip", -1, 1, "rad"), analog("knee", -2.5, -0.5, "rad", safe=-1.8)]
REST = [servo.safe for servo in SERVOS]


def circuit_of(sensors, spread=0.5, period=0.02, seed=0, **keys):
    family, interface = Cpg(**keys).at_period(period), Interface.of(sensors, SERVOS)
    space, rng = family.space(interface), np.random.default_rng(seed)
    return family.lower(interface, space, [space.start(rng) + rng.normal(0, spread, space.size)])


def held(circuit, inputs, steps):
    return Machine(circuit).run(np.tile(inputs, (steps, 1)))


def hertz(outputs, period):
    wave = outputs[:, 0] - outputs[:, 0].mean()
    return np.count_nonzero((wave[:-1] < 0) & (wave[1:] >= 0)) / (len(wave) * period)


@pytest.mark.parametrize("period", [1e-5, 0.001, 0.02, 1.0, 3600.0])
@pytest.mark.parametrize("sensors", [COMMANDS, GYRO, COMMANDS + GYRO], ids=["blind", "unsteered", "both"])
def test_no_genome_can_overflow(sensors, period):
    circuit = circuit_of(sensors, 100, period)
    assert len(prove(circuit, any_genome=True)) == len(circuit.operations) + 1


@pytest.mark.parametrize("waited", [0, 40, 47, 55])
def test_a_gait_starts_gently_from_rest(waited):
    outputs = Machine(circuit_of(COMMANDS)).run([[0, 0]] * waited + [[2047, -2047]] * 200)
    steps = np.abs(np.diff(np.vstack([REST, outputs]), axis=0)).max(axis=1)
    assert steps[: waited + 3].max() < min(0.04 * 4094, steps[100:].max() / 2)


def test_a_gait_neither_drifts_nor_dies_out_in_a_million_steps():
    outputs = held(circuit_of(COMMANDS + GYRO), [1500, 700, 300], 1_000_000)
    early, late = outputs[1000:21_000], outputs[-20_000:]
    assert np.ptp(early, axis=0).min() > 200
    for figure in (np.min, np.max, np.mean):
        assert figure(late, axis=0) == pytest.approx(figure(early, axis=0), abs=2)
    assert hertz(late, 0.02) == pytest.approx(hertz(early, 0.02), abs=0.005)


@pytest.mark.parametrize("period", [0.002, 0.02, 0.05])
def test_the_frequency_is_in_hertz_at_any_period(period):
    family, interface = Cpg(frequency=2.0).at_period(period), Interface.of(GYRO, SERVOS)
    space = family.space(interface)
    genome = np.zeros(space.size)
    genome[0] = 1  # the hip's swing
    outputs = held(family.lower(interface, space, [genome]), [0], round(50 / period))
    assert hertz(outputs, period) == pytest.approx(2.0, rel=0.02)


@pytest.mark.parametrize(
    ("sensors", "going", "standing"),
    [(COMMANDS, [2047, 900], [0, 0]), ([Channel(name=PAUSE, range=(0, 1), group=COMMAND)], [0], [1])],
)
def test_told_to_stand_it_holds_still_whatever_it_feels(sensors, going, standing):
    inputs = np.array([going] * 100 + [standing] * 100)
    felt = np.random.default_rng(0).integers(-2047, 2048, (200, 1))
    outputs = Machine(circuit_of(sensors + GYRO, 1.0)).run(np.hstack([inputs, felt]))
    assert np.ptp(outputs[50:100], axis=0).min() > 100
    assert not np.ptp(outputs[125:], axis=0).any()


def test_feedback_shifts_an_oscillator_and_the_coupling_pulls_it_back():
    circuit = circuit_of(COMMANDS + GYRO, 1.0)
    inputs = np.tile([2047, 0, 0], (300, 1))
    calm = Machine(circuit).run(inputs)
    inputs[100:120, 2] = 2047
    apart = np.abs(Machine(circuit).run(inputs) - calm).max(axis=1)
    assert apart[120:130].max() > 50 > 5 >= apart[250:].max()


def test_micropython_gives_the_same_bits(tmp_path):
    circuit = circuit_of(COMMANDS + GYRO, 2.0)
    (module,) = export(Controller(circuit, 0.02), tmp_path, target="micropython")
    rows = random_inputs(circuit, 0, 120)
    assert on_interpreter(tmp_path, [(module.read_text(), rows)]) == [expected(circuit, rows)]
