import numpy as np
import pytest

from evoflash.circuit import operations as ops
from evoflash.circuit.circuit import Circuit
from evoflash.circuit.interpreter.machine import Machine

from support.oracle import FUNCTIONS, Oracle
from support.random_circuits import interface_of, random_circuit, random_inputs


def assert_equal_to_oracle(circuit, owners, seed, steps):
    machine = Machine(circuit, owners=owners)
    oracles = [Oracle(circuit.individual(owner)) for owner in owners]
    for episode in range(2):
        machine.reset()
        for oracle in oracles:
            oracle.reset()
        inputs = np.reshape(
            random_inputs(circuit, [seed, episode], steps * len(owners)), (steps, len(owners), -1)
        )
        for step, rows in enumerate(inputs):
            place = f"seed {seed}, episode {episode}, step {step}"
            wanted = [oracle.step(row) for oracle, row in zip(oracles, rows, strict=True)]
            assert machine.step(rows).tolist() == wanted, place
            assert machine.state() == [oracle.state() for oracle in oracles], place
        assert machine.checksums() == [oracle.checksum() for oracle in oracles], place
        for op in circuit.operations:
            wanted = [oracle.signals[op.name] for oracle in oracles]
            assert machine.signal(op.name).tolist() == wanted, f"{place}, {op.op} {op.name}"


@pytest.mark.parametrize(("lanes", "circuits", "steps"), [(1, 100, 12), (17, 25, 4), (40, 12, 4)])
@pytest.mark.parametrize("population", [1, 5])
def test_random_circuits(lanes, circuits, steps, population):
    for seed in range(1000 * lanes, 1000 * lanes + circuits):
        circuit = random_circuit(seed, population, lookup=seed % 6 == 0)
        owners = np.random.default_rng(seed).integers(0, population, lanes).tolist()
        assert_equal_to_oracle(circuit, owners, seed, steps)


def test_many_steps_in_one_call():
    for seed in range(30):
        circuit = random_circuit(seed, 1)
        machine, oracle, rows = Machine(circuit), Oracle(circuit), random_inputs(circuit, [seed], 12)
        outputs = [*machine.run(rows[:5]).tolist(), *machine.run(rows[5:]).tolist()]
        assert outputs == [oracle.step(row) for row in rows], seed


@pytest.mark.parametrize("order", ["abc", "cba"])
def test_a_chain_of_delays_in_either_order(order):
    sources = {"a": "input", "b": "a", "c": "b"}
    delays = [ops.Delay(name=name, source=sources[name], size=1, low=-99, high=99) for name in order]
    assert_equal_to_oracle(Circuit(interface_of([(-99, 99)], [(-99, 99)]), tuple(delays)), [0, 0], 0, 6)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_an_activation_on_every_16_bit_input(function):
    interface = interface_of([(-32767, 32767)] * 64, [(-32767, 32767)] * 64)
    result = ops.Activate(name="result", source="input", function=function, shift=0)
    output = ops.Activate(name="output", source="result", function="identity", shift=0)
    machine = Machine(Circuit(interface, (result, output)), owners=[0] * 1024)
    inputs = np.arange(-32768, 32768).clip(-32767)
    machine.reset()
    machine.step(inputs.reshape(1024, 64))
    assert machine.signal("result").ravel().tolist() == list(map(FUNCTIONS[function], inputs.tolist()))
