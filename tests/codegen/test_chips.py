"""Both forms of the C, on emulated chips, against the oracle."""

import json
from functools import cache

import numpy as np
import pytest

from evoflash.codegen.export import render_c
from evoflash.evolve.experiment.catalogue import FAMILIES
from evoflash.evolve.run.resumable import evolve
from evoflash.firmware.builders.native import LEVELS

from support.benchmarks import benchmark, table_rows
from support.exports.c_exports import WARNINGS, corner_cases, expected, exports_of, layers_of_every_form
from support.random_circuits import random_circuit, random_inputs
from support.tools import require


def require_tools_of(chip):
    if chip.startswith("atmega"):
        require("avr-gcc", "cc")


def assert_equal_to_oracle(chip, optimize, folder, exports, circuits, steps, options=()):
    require_tools_of(chip)
    given, wanted = {}, {}
    for (name, files), circuit in zip(exports.items(), circuits, strict=True):
        for file, text in files.items():
            (folder / file).write_text(text, encoding="utf-8")
        rows, wanted[name] = trial(circuit, steps)
        given[name] = {"inputs": np.asarray(rows).tolist(), "outputs": len(circuit.interface.outputs)}
    arguments = [*options, chip, folder, LEVELS[optimize], *WARNINGS]
    assert json.loads(benchmark("device/chips.py", *arguments, stdin=json.dumps(given))) == wanted


@cache
def figures(network, chip):
    """For each goal, the worst step and the bytes of flash."""
    require_tools_of(chip)
    rows = table_rows(benchmark("device", "--networks", network, "--chips", chip, "--evaluations", 60))
    return {goal: [int(part.replace(",", "")) for part in cell.split("/")] for _, goal, cell in rows}


@cache
def trial(circuit, steps):
    rows = random_inputs(circuit, 0, steps)
    return rows, expected(circuit, rows)


@cache
def random_circuits():
    stored = [random_circuit(seed) for seed in range(100, 110)]
    return [*corner_cases()[5:], layers_of_every_form(), *stored, random_circuit(9, lookup=True)]


def evolved(family, folder):
    experiment = {"task": {"name": "coupled-pendulums"}, "reality": {"vary_start": {}}}
    return evolve(experiment, folder, [f"controller.family={family}", "search.evaluations=60"]).controller


@pytest.fixture(scope="module")
def champions(tmp_path_factory):
    return {
        family.replace("-", "_"): evolved(family, tmp_path_factory.mktemp(family))
        for family in FAMILIES
        if not family.endswith("-wp")  # patterns change the genome, not the circuit
    }


@pytest.mark.parametrize("optimize", LEVELS)
@pytest.mark.parametrize("chip", ["m0", "m4", "rv32", "atmega1284p"])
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
def test_the_reference_perceptron_keeps_its_speed(chip, limit):
    worst_step, _ = figures("12-20-4", chip)["speed"]
    assert worst_step <= limit


def test_the_reference_perceptron_keeps_its_size():
    _, flash = figures("12-20-4", "m0")["size"]
    assert flash <= 1100


def test_a_folded_c_honn_keeps_its_speed():
    worst_step, _ = figures("c-honn", "m0")["speed"]
    assert worst_step <= 500


def test_the_emulated_m0_refuses_an_m4s_code(tmp_path):
    circuits = [layers_of_every_form()]
    exports = exports_of(circuits, "speed")
    with pytest.raises(RuntimeError, match="Invalid instruction"):
        assert_equal_to_oracle("m4", "speed", tmp_path, exports, circuits, 1, ["--run-on", "m0"])
