import ast
import json
import subprocess
import sys
from dataclasses import replace
from functools import cache

import mpy_cross
import numpy as np
import pytest

from evoflash.circuit import operations as ops
from evoflash.circuit.arithmetic import ACTIVATIONS
from evoflash.circuit.builder import Builder
from evoflash.circuit.channels import Channel, Interface
from evoflash.circuit.circuit import Circuit
from evoflash.circuit.controller import Controller
from evoflash.circuit.network import PLASTIC_LIMIT, RATE_LIMIT, Link, Network, Node
from evoflash.codegen.export import export, render_micropython
from evoflash.codegen.micropython.render import render_plan
from evoflash.codegen.plan.lower import specialise
from evoflash.common.errors import InputError
from evoflash.evolve.experiment.catalogue import FAMILIES
from evoflash.evolve.run.resumable import evolve

from support.exports.board_stubs import type_check
from support.exports.micropython_runs import micropython, on_interpreter, with_small_integers
from support.exports.viper_on_m0 import on_cortex_m0
from support.oracle import FUNCTIONS, Oracle
from support.random_circuits import interface_of, random_circuit, random_inputs, random_mlp_controller
from support.tools import require

FULL = (-32767, 32767)
MLP = random_mlp_controller(0, 3, 5, 2)
both_forms = pytest.mark.parametrize("viper", [False, True], ids=["bytecode", "viper"])


def text_of(controller, viper):
    return render_micropython(controller, "walk", viper)["walk.py"]


def expected(circuit, rows):
    oracle = Oracle(circuit)
    return [[*oracle.step(row), oracle.checksum()] for row in rows]


def corner_cases():
    def delay(name, source):
        return ops.Delay(name=name, source=source, size=2, low=-32767, high=32767)

    links = (Link(0, PLASTIC_LIMIT), Link(1, -PLASTIC_LIMIT), Link(2, 100, delayed=True))
    eager = Node("identity", 0, links, (RATE_LIMIT,) * 4 + (-RATE_LIMIT,))
    extreme = ops.Constant(
        name="k", values=np.array([[2**30 - 2**16, 2**16 - 2**30]], np.int32), limit=2**30 - 1
    )
    programs = [
        (ops.Activate(name="echo", source="input", function="identity", shift=0),),
        (ops.Constant(name="k", values=np.array([[7, -9]], np.int32), limit=9),),
        (delay("c", "b"), delay("b", "a"), delay("a", "input")),
        (ops.Graph(name="g", source="input", networks=(Network((eager,), (0, 0)),)),),
        (ops.Graph(name="g", source="input", networks=(Network((Node("sine", 99, ()),), (0, 0)),)),),
        (
            extreme,
            ops.Combine(name="sum", source="k", other="input", function="add"),
            ops.Activate(name="y", source="sum", function="identity", shift=15),
        ),
    ]
    return [Circuit(interface_of([FULL] * 2, [FULL] * 2), program) for program in programs]


@cache
def assorted():
    """Circuits with their plans, inputs and the oracle's answers."""
    circuits = [*corner_cases(), *(random_circuit(seed, lookup=seed % 10 == 0) for seed in range(50))]
    rows = [random_inputs(circuit, seed, 16) for seed, circuit in enumerate(circuits)]
    return [(c, specialise(c), r, expected(c, r)) for c, r in zip(circuits, rows, strict=True)]


@cache
def assorted_jobs(viper):
    """A circuit with a `Lookup` is no controller, so the opening comment describes a stand-in."""
    jobs = []
    for circuit, plan, rows, _ in assorted():
        safe = np.array([[channel.safe for channel in circuit.interface.outputs]], np.int32)
        stand_in = Circuit(circuit.interface, (ops.Constant(name="safe", values=safe, limit=32767),))
        jobs.append((render_plan(plan, Controller(stand_in, 0.01), "walk", viper)["walk.py"], rows))
    return jobs


def assorted_answers():
    return [answers for *_, answers in assorted()]


def test_the_random_circuits_use_every_operation_and_function():
    assert {type(op) for circuit, *_ in assorted() for op in circuit.operations} == set(
        ops.Operation.__args__
    )
    functions = set().union(*(plan.functions for _, plan, *_ in assorted()))
    assert functions >= {*ACTIVATIONS, "add", "subtract", "multiply", "min", "max", "learn"}


@both_forms
def test_random_circuits_equal_the_oracle_with_the_heap_locked(tmp_path, viper):
    assert on_interpreter(tmp_path, assorted_jobs(viper)) == assorted_answers()


def test_no_integer_in_the_bytecode_form_reaches_2_to_the_30():
    assert [with_small_integers(*job) for job in assorted_jobs(False)] == assorted_answers()


def test_viper_machine_code_equals_the_oracle_on_a_cortex_m0(tmp_path):
    for (text, rows), answers in zip(assorted_jobs(True), assorted_answers(), strict=True):
        assert on_cortex_m0(tmp_path, text, rows[:6]) == answers[:6]


def test_the_cortex_m0_shows_a_fault_that_64_bits_hide(tmp_path):
    text, rows = text_of(MLP, True).replace("= _spare_bits()", "= 32"), [[100, -200, 300]]
    assert on_interpreter(tmp_path, [(text, rows)]) == [expected(MLP.circuit, rows)]
    assert on_cortex_m0(tmp_path, text, rows) != expected(MLP.circuit, rows)


def test_the_checks_notice_an_allocation_and_a_large_integer(tmp_path):
    text, rows = text_of(MLP, False), [[2047] * 3]
    with pytest.raises(AssertionError, match="MemoryError"):
        on_interpreter(tmp_path, [(text.replace("weight += 1", "weight += [1][0]"), rows)])
    with pytest.raises(OverflowError):
        with_small_integers(text.replace("weight += 1", "weight += 1 + x * 65536 * 0"), rows)


@both_forms
def test_activations_on_every_16_bit_input(tmp_path, viper):
    nodes = tuple(Node(name, 0, (Link(0, 1024),)) for name in ACTIVATIONS)
    graph = ops.Graph(name="g", source="input", networks=(Network(nodes, tuple(range(len(nodes)))),))
    narrow = ops.Activate(name="y", source="g", function="identity", shift=0)
    text = text_of(
        Controller(Circuit(interface_of([FULL], [FULL] * len(nodes)), (graph, narrow)), 0.01), viper
    )
    (tmp_path / "walk.py").write_text(text)
    inputs = "list(range(-32768, 32768)) + [1 - 2**30, 2**30 - 1]"
    script = f"import walk\nfor f in {list(ACTIVATIONS)}: print(list(map(getattr(walk, '_' + f), {inputs})))"
    for name, line in zip(ACTIVATIONS, micropython(tmp_path, script).stdout.splitlines(), strict=True):
        assert json.loads(line) == list(map(FUNCTIONS[name], eval(inputs))), name


@pytest.mark.parametrize("family", FAMILIES)
def test_an_evolved_family_equals_the_oracle(tmp_path, family):
    task = {"name": "coupled-pendulums", "modules": 2}
    experiment = {"task": task, "controller": {"family": family}, "search": {"evaluations": 30}}
    evolve(experiment, tmp_path, threads=1)
    controller = Controller.load(tmp_path / "controller.json")
    rows = random_inputs(controller.circuit, 0, 5)
    jobs = [(text_of(controller, viper), rows) for viper in (False, True)]
    wanted = [expected(controller.circuit, rows)] * 2
    assert on_interpreter(tmp_path, jobs) == wanted
    assert [with_small_integers(*jobs[0]), on_cortex_m0(tmp_path, *jobs[1])] == wanted


@pytest.mark.parametrize("architecture", ["armv6m", "xtensawin", None])
def test_mpy_cross_compiles_it(tmp_path, architecture):
    """With no architecture there is no native emitter, and the bytecode form must do without one."""
    for text, _ in assorted_jobs(architecture is not None):
        (tmp_path / "walk.py").write_text(text)
        flags = [f"-march={architecture}"] if architecture else []
        assert mpy_cross.run(*flags, str(tmp_path / "walk.py")).wait() == 0


def test_it_type_checks_against_the_rp2_stubs(tmp_path):
    require("micropython")
    for viper in (False, True):
        for index, (text, _) in enumerate(assorted_jobs(viper)[:20]):
            (tmp_path / f"walk_{viper}_{index}.py").write_text(text)
    (tmp_path / "wrong.py").write_text("import walk_True_0\nwalk_True_0.Controller().step(1)\n")
    faulted, said = type_check(tmp_path)
    assert faulted == {"wrong.py"}, said


@both_forms
def test_instances_are_independent_and_short_arrays_are_refused(tmp_path, viper):
    (tmp_path / "walk.py").write_text(assorted_jobs(viper)[2][0])
    script = """
from array import array
import walk
a, b, two = walk.Controller(), walk.Controller(), array("h", [5, 6])
for arguments in ((two, two[:1]), (two[:1], two)):
    try:
        a.step(*arguments)
    except ValueError:
        print("refused")
a.step(two, two)
print(a.checksum() != 0, b.checksum())
"""
    assert micropython(tmp_path, script).stdout.split() == ["refused", "refused", "True", "0"]


@both_forms
def test_users_text_stays_text(tmp_path, viper):
    def module(texts):
        channels = [Channel(name=text, unit=text, range=(-4096, 4096)) for text in texts]
        builder = Builder(Interface.of(channels, channels))
        signal = builder.inputs()
        for text in texts:
            signal = builder.select(text, signal, np.arange(signal.size)[::-1])
        controller = Controller(builder.finish(signal), 0.01, notes={text: text for text in texts})
        return controller.circuit, text_of(controller, viper)

    awkward = [
        "a\nraise b\rraise c",
        '"""',
        "ends in \\",
        "{{ 7 * 7 }}",
        "nul \0 \u2028",
        "°/s",
        "class",
        "x",
    ]
    circuit, text = module([*awkward, "self", "stage", "type: ignore", "9"])
    assert "{{ 7 * 7 }}" in text
    assert "°/s" in text
    assert sum(isinstance(node, ast.Raise) for node in ast.walk(ast.parse(text))) == 1
    rows = random_inputs(circuit, 0, 3)
    assert on_interpreter(tmp_path, [(text, rows)]) == [expected(circuit, rows)]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        *((name, "not a module name") for name in ("", "2legs", "my-robot", "../up", "walk\n", "_thread")),
        *((name, "keyword") for name in ("class", "None", "async")),
        *((name, "built-in module") for name in ("array", "machine", "utime", "Time", "uctypes")),
        *((name, "start-up") for name in ("main", "boot")),
        ("w" * 300, "longer than"),
    ],
)
def test_a_bad_name_is_refused(tmp_path, name, reason):
    with pytest.raises(InputError, match=reason):
        export(MLP, tmp_path / "out", target="micropython", name=name)
    assert not list(tmp_path.iterdir())


def test_only_an_unedited_export_is_replaced(tmp_path):
    (file,) = export(MLP, tmp_path, target="micropython", name="walk")
    faster = replace(MLP, period=0.001)
    assert export(faster, tmp_path, target="micropython", name="walk", viper=True) == [tmp_path / "walk.py"]
    edited = file.read_text() + "# tuned\n"
    assert all(part in edited for part in (faster.hash, "PERIOD_US = 1000\n", "@micropython.viper"))
    file.write_text(edited)
    with pytest.raises(InputError, match=r"walk\.py exists"):
        export(MLP, tmp_path, target="micropython", name="walk")
    assert file.read_text() == edited


def test_viper_is_refused_for_another_target(tmp_path):
    with pytest.raises(InputError, match="viper"):
        export(MLP, tmp_path, target="c", viper=True)


def test_the_command_gives_the_same_bytes_in_another_process(tmp_path):
    controller = Controller(random_circuit(5), 0.01)
    controller.save(tmp_path / "c.json")
    arguments = ["export", "c.json", "--target", "micropython", "--viper", "--name", "walk", "--out", "."]
    subprocess.run([sys.executable, "-m", "evoflash", *arguments], cwd=tmp_path, check=True)
    assert (tmp_path / "walk.py").read_text() == text_of(controller, True)
