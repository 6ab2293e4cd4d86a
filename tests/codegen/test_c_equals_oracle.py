import re
import signal
import subprocess
from functools import cache

import numpy as np
import pytest

from evoflash.circuit import operations as ops
from evoflash.circuit.arithmetic import ACTIVATIONS
from evoflash.circuit.builder import Builder
from evoflash.circuit.circuit import Circuit
from evoflash.circuit.controller import Controller
from evoflash.codegen.export import render_c
from evoflash.codegen.plan.lower import specialise

from support.exports.c_exports import FULL, WARNINGS, corner_cases, expected, exports_of, layers_of_every_form
from support.oracle import FUNCTIONS
from support.random_circuits import interface_of, random_circuit, random_inputs, random_mlp_controller
from support.tools import require


def assert_equal_to_oracle(bench, circuits, steps=25):
    for index, circuit in enumerate(circuits):
        rows = random_inputs(circuit, index, steps)
        wanted = expected(circuit, rows)
        assert bench.run(index, rows) == wanted, f"circuit {index}"
        assert bench.run(index, rows, overlap=True) == wanted, f"circuit {index}, one buffer"


@cache
def assorted():
    stored = [random_circuit(seed) for seed in range(80)]
    return [
        *corner_cases(),
        layers_of_every_form(),
        *stored,
        *(random_circuit(seed, lookup=True) for seed in range(8)),
    ]


def test_the_random_circuits_use_every_operation_and_function():
    operations = [op for circuit in assorted() for op in circuit.operations]
    assert {type(op) for op in operations} == set(ops.Operation.__args__)
    functions = {op.function for op in operations if hasattr(op, "function")}
    assert functions == {*ACTIVATIONS, "add", "subtract", "multiply", "min", "max"}


@pytest.mark.parametrize("optimize", ["speed", "size"])
def test_outputs_and_checksums(bench, optimize):
    bench.build(exports_of(assorted(), optimize))
    assert_equal_to_oracle(bench, assorted())


@pytest.mark.parametrize("optimize", ["speed", "size"])
def test_gcc_has_no_warning_either(bench, optimize):
    require("gcc")
    bench.gather(exports_of(assorted(), optimize))
    subprocess.run(["gcc", "-std=c99", *WARNINGS, "-fsyntax-only", "all.c"], cwd=bench.folder, check=True)


def test_where_int_has_16_bits(bench):
    """The compiler's front end applies the MSP430's integer rules, and its result runs on this host."""
    circuits = assorted()[:40] + assorted()[-3:]
    exports = exports_of(circuits)
    bench.gather(exports)
    bench.write({"narrow.c": 'typedef char int_has_16_bits[sizeof(int) == 2 ? 1 : -1];\n#include "all.c"\n'})
    flags = ["-O0", "-g0", "-fsanitize=signed-integer-overflow,shift", "-fsanitize-trap=all"]
    flags.append("-fno-sanitize=pointer-overflow")  # it would judge the host's addresses by their low 16 bits
    bench.compile(
        "-target",
        "msp430-freestanding",
        *flags,
        "-Wno-unused-command-line-argument",
        "-S",
        "-emit-llvm",
        "narrow.c",
        "-o",
        "narrow.ll",
    )
    code = (bench.folder / "narrow.ll").read_text()
    bench.write({"host.ll": re.sub(r'(?m)^target .*$|"target-(cpu|features)"="[^"]*"', "", code)})
    bench.compile("-O0", "-c", "host.ll", "-o", "host.o", warnings=["-w"])
    bench.link(list(exports), "host.o")
    assert_equal_to_oracle(bench, circuits)


def test_every_activation_on_every_16_bit_input(bench):
    operations, joined = [], "input"
    for name in ACTIVATIONS:
        operations.append(ops.Activate(name=name, source="input", function=name, shift=0))
        operations.append(ops.Join(name=f"to_{name}", source=joined, other=name))
        joined = f"to_{name}"
    # log2 reaches -32768, one less than a channel can carry.
    operations.append(ops.Activate(name="output", source=joined, function="identity", shift=0))
    circuit = Circuit(interface_of([FULL], [FULL] * (1 + len(ACTIVATIONS))), tuple(operations))
    bench.build({"sweep": render_c(Controller(circuit, 0.01), "sweep")})
    inputs = range(-32767, 32768)
    wanted = [[x, *(max(FUNCTIONS[name](x), -32767) for name in ACTIVATIONS), 0] for x in inputs]
    assert bench.run(0, [[x] for x in inputs]) == wanted


def test_large_layers_stay_loops_in_little_memory(bench):
    rng = np.random.default_rng(0)
    builder = Builder(interface_of([(-64, 63)] * 30, [(-64, 63)] * 4))
    sums = builder.dense(
        "sums", builder.inputs(), rng.normal(size=(1, 30, 20, 1)), rng.normal(size=(1, 600)), limit=4
    )
    hidden = builder.activate("hidden", sums, "sigmoid")
    compartments = builder.finish(builder.dense("motor", hidden, rng.normal(0, 0.03, (1, 4, 600)), limit=1))

    builder = Builder(interface_of([(-64, 63)] * 4, [(-64, 63)] * 2))
    seen = builder.join("seen", builder.inputs(12), builder.delay("memory", "echo", 100))
    echo = builder.activate(
        "echo", builder.dense("sums", seen, rng.normal(0, 0.1, (1, 100, 104)), limit=1), "tanh"
    )
    reservoir = builder.finish(builder.dense("motor", echo, rng.normal(0, 0.1, (1, 2, 100)), limit=1))

    circuits = [compartments, reservoir]
    assert [specialise(circuit).scratch_bytes for circuit in circuits] == [2 * (30 + 600), 2 * (104 + 100)]
    exports = exports_of(circuits, "size")
    assert all(text.count(";") < 80 for files in exports.values() for text in files.values())
    bench.build(exports)
    assert_equal_to_oracle(bench, circuits, steps=8)


def test_the_sanitiser_stops_an_overflow(bench):
    controller = random_mlp_controller(0, 4, 5, 2)
    files = render_c(controller, "broken")
    assert "sum += " in files["broken.c"]
    files["broken.c"] = files["broken.c"].replace("sum += ", "sum += 65536 * ")
    bench.build({"broken": files})
    with pytest.raises(subprocess.CalledProcessError) as stop:
        bench.run(0, [[2047] * 4])
    assert -stop.value.returncode in (signal.SIGILL, signal.SIGTRAP)
