"""Both forms of the C, on emulated chips, against the oracle."""

from dataclasses import replace
from functools import cache

import device
import pytest
from device_chips import CHIPS, Avr

from evoflash.codegen.export import render_c
from evoflash.evolve.experiment.catalogue import FAMILIES
from evoflash.firmware.builders.native import LEVELS

from support.exports.c_exports import WARNINGS, corner_cases, expected, exports_of, layers_of_every_form
from support.random_circuits import random_circuit, random_inputs
from support.tools import require

# The ATmega328P's core, with room for many controllers in one image.
ROOMY_AVR = Avr("atmega1284p", 128 * 1024)


def chip_named(name):
    if name == "atmega328p":
        require("avr-gcc", "cc")
    return CHIPS[name]


def assert_equal_to_oracle(chip_name, optimize, folder, exports, circuits, steps):
    chip, names = chip_named(chip_name), list(exports)
    if isinstance(chip, Avr):
        chip = ROOMY_AVR
    for files in exports.values():
        for file, text in files.items():
            (folder / file).write_text(text, encoding="utf-8")
    size = 5 if isinstance(chip, Avr) else len(names)  # an AVR's tables must end below 64 KB
    for start in range(0, len(names), size):
        batch = names[start : start + size]
        chip.build(folder, batch, [LEVELS[optimize], *WARNINGS])
        for name, circuit in zip(batch, circuits[start:], strict=False):
            rows, wanted = trial(circuit, steps)
            assert chip.run(folder, batch, name, rows, len(circuit.interface.outputs)).rows == wanted, name


@cache
def trial(circuit, steps):
    rows = random_inputs(circuit, 0, steps)
    return rows, expected(circuit, rows)


@cache
def random_circuits():
    stored = [random_circuit(seed) for seed in range(100, 110)]
    return [*corner_cases()[5:], layers_of_every_form(), *stored, random_circuit(9, lookup=True)]


@pytest.fixture(scope="module")
def champions(tmp_path_factory):
    return {
        family.replace("-", "_"): device.evolved(family, 60, tmp_path_factory.mktemp(family))
        for family in FAMILIES
        if not family.endswith("-wp")  # patterns change the genome, not the circuit
    }


@pytest.mark.parametrize("optimize", LEVELS)
@pytest.mark.parametrize("chip", ["m0", "m4", "rv32", "atmega328p"])
class TestEveryChip:
    def test_random_circuits(self, chip, optimize, tmp_path):
        circuits = random_circuits()
        assert_equal_to_oracle(chip, optimize, tmp_path, exports_of(circuits, optimize), circuits, 20)

    def test_evolved_controllers(self, chip, optimize, champions, tmp_path):
        exports = {name: render_c(champion, name, optimize=optimize) for name, champion in champions.items()}
        circuits = [champion.circuit for champion in champions.values()]
        assert_equal_to_oracle(chip, optimize, tmp_path, exports, circuits, 8)


@pytest.mark.parametrize("optimize", LEVELS)
def test_evolved_controllers_on_the_host(optimize, champions, bench):
    bench.build({name: render_c(champion, name, optimize=optimize) for name, champion in champions.items()})
    for index, champion in enumerate(champions.values()):
        rows, wanted = trial(champion.circuit, 8)
        assert bench.run(index, rows) == wanted


@pytest.mark.parametrize(("chip", "limit"), [("m0", 2100), ("m4", 1100), ("atmega328p", 16000)])
def test_the_reference_perceptron_keeps_its_speed(chip, limit, tmp_path):
    assert device.measure(device.reference()[0], "speed", chip_named(chip), tmp_path).worst <= limit


def test_the_reference_perceptron_keeps_its_size(tmp_path):
    assert device.measure(device.reference()[0], "size", CHIPS["m0"], tmp_path).flash <= 1100


def test_a_folded_c_honn_keeps_its_speed(champions, tmp_path):
    assert device.measure(champions["c_honn"], "speed", CHIPS["m0"], tmp_path).worst <= 500


def test_the_emulated_m0_refuses_an_m4s_code(tmp_path):
    with pytest.raises(Exception, match="Invalid instruction"):
        device.measure(
            device.reference()[0], "speed", replace(CHIPS["m4"], model=CHIPS["m0"].model), tmp_path
        )
