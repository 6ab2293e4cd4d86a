import copy
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings, strategies as st

from evoflash.circuit.controller import Controller
from evoflash.common.errors import InputError

from support.oracle import Oracle
from support.random_circuits import KINDS, random_circuit, random_inputs, random_mlp_controller

MLP = random_mlp_controller(0, 2, 3, 1)
VALUES = st.one_of(
    st.sampled_from([None, True, "", "input", "\ud800", [], [[]], {}, [1, [2]], [[1.5]], [True, 1], [2**63]]),
    st.sampled_from([0, -1, 1, 30, 32768, 2**30, -(2**31), 2**63, -(2**63), 10**400]),
    st.sampled_from([0.5, 1.0, 1e308, float("nan"), float("inf")]),
    st.integers(-5, 40),
)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("controller") / "controller.json"


def document_of(controller, file):
    controller.save(file)
    return json.loads(file.read_text())


def load(document, file):
    file.write_text(json.dumps(document))
    return Controller.load(file)


def test_a_round_trip_keeps_behaviour_and_bytes(file):
    for seed in range(20):
        saved = Controller(random_circuit(seed), 0.02, 0.75, {"note": "[\n 1, 2 ]"}, {"genes": [0.1, -2e-9]})
        saved.save(file)
        text = file.read_text()
        loaded = Controller.load(file)
        assert (loaded.hash, loaded.interface, loaded.period) == (saved.hash, saved.interface, 0.02)
        assert (loaded.fitness, loaded.experiment, loaded.genome) == (0.75, saved.experiment, saved.genome)
        before, after = Oracle(saved.circuit), Oracle(loaded.circuit)
        for row in random_inputs(saved.circuit, seed, 5):
            assert (after.step(row), after.state()) == (before.step(row), before.state())
        loaded.save(file)
        assert file.read_text() == text


def test_a_fitness_that_is_not_finite_leaves_a_file_that_loads(file):
    replace(MLP, fitness=float("-inf")).save(file)
    assert Controller.load(file).fitness is None


def test_the_hash_follows_behaviour_alone():
    assert replace(MLP, fitness=1.0, genome=[1], experiment={"seed": 2}).hash == MLP.hash
    assert replace(MLP, period=0.01).hash != MLP.hash
    assert random_mlp_controller(1, 2, 3, 1).hash != MLP.hash


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"period": 0.0}, "period"),
        ({"period": float("nan")}, "period"),
        ({"period": 1e308}, "period"),
        ({"circuit": random_circuit(0, population=2)}, "one individual"),
        ({"circuit": random_circuit(0, lookup=True)}, "lookup"),
    ],
)
def test_a_controller_that_could_not_be_loaded_again_cannot_be_made(change, reason):
    with pytest.raises(InputError, match=reason):
        replace(MLP, **change)


def test_a_file_cut_short_anywhere_is_refused(file):
    MLP.save(file)
    text = file.read_text().rstrip()
    for length in range(0, len(text), 11):
        file.write_text(text[:length])
        with pytest.raises(InputError, match="cut short"):
            Controller.load(file)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"version": 3}, "newer evoflash"),
        ({"version": "1"}, "unknown format version"),
        ({"format": "evoflash-checkpoint"}, "not an evoflash controller"),
        ({"period": 0.5}, "changed or damaged"),
        ({"period": "fast"}, "period"),
        ({"inputs": []}, "input channels"),
        ({"circuit": []}, "operations"),
        ({"circuit": [{"op": "lookup", "name": "t", "tables": [[[[0]]]]}]}, "lookup"),
        ({"peroid": 1}, "did you mean 'period'"),
    ],
)
def test_a_wrong_field_is_named(file, change, reason):
    with pytest.raises(InputError, match=reason):
        load(document_of(MLP, file) | change, file)


def test_one_edited_weight_is_noticed(file):
    document = document_of(MLP, file)
    document["circuit"][0]["weights"][0][0][0][0] ^= 1
    with pytest.raises(InputError, match="changed or damaged"):
        load(document, file)


@pytest.mark.parametrize(
    "content", [b"[]", b"\x80\x04pickle", b"[" * 100_000], ids=["list", "binary", "deep"]
)
def test_another_kind_of_file_is_refused(file, content):
    file.write_bytes(content)
    with pytest.raises(InputError, match=r"controller\.json"):
        Controller.load(file)


def places(value, path=()):
    """The path to each value, looking at only the first two elements of an array of numbers."""
    if isinstance(value, dict):
        keys = list(value)
    elif isinstance(value, list):
        keys = range(len(value) if value and isinstance(value[0], dict | str) else min(len(value), 2))
    else:
        return
    for key in keys:
        yield (*path, key)
        yield from places(value[key], (*path, key))


@pytest.fixture(scope="module")
def varied(file):
    circuits = map(random_circuit, range(1000))
    circuit = next(circuit for circuit in circuits if {op.op for op in circuit.operations} == set(KINDS))
    document = document_of(Controller(circuit, 0.02), file)
    return document, list(places(document))


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(data=st.data())
def test_a_mutated_file_is_refused_or_behaves_the_same(file, varied, data):
    original, paths = varied
    parent = document = copy.deepcopy(original)
    *way, key = data.draw(st.sampled_from(paths))
    for step in way:
        parent = parent[step]
    match data.draw(st.sampled_from(["replace", "replace", "replace", "delete", "nest"])):
        case "replace":
            parent[key] = data.draw(VALUES)
        case "delete":
            del parent[key]
        case "nest":
            parent[key] = [parent[key]] * data.draw(st.integers(1, 2))
    try:
        loaded = load(document, file)
    except InputError:
        return
    assert loaded.hash == original["hash"]
