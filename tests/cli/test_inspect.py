from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from evoflash import api
from evoflash.circuit.builder import Builder
from evoflash.circuit.channels import Channel, Interface
from evoflash.circuit.interpreter.machine import Machine
from evoflash.circuit.network import Link, Network, Node
from evoflash.cli.output.inspection import describe

from support.command_line import evoflash, evoflash_json
from support.random_circuits import random_circuit, random_inputs

NAMES = [r"$\nonsense$", "[bold]<b>&", "\x1b[2J\n速"]


@pytest.fixture(scope="module")
def recurrent():
    sensors = [Channel(name=name, range=(-4096, 4096)) for name in NAMES]
    builder = Builder(Interface.of(sensors, [Channel(name="$out$", range=(0, 100))]))
    nodes = (
        Node("tanh", 0, (Link(0, 1024), Link(3, -512, delayed=True))),
        Node("sigmoid", 2048, (Link(3, 2048), Link(1, 256, modulatory=True)), (1, 0, 0, 0, 0)),
    )
    return api.Controller(
        builder.finish(builder.graph("net", builder.inputs(), [Network(nodes, (1,))])), 0.01
    )


def test_the_command_reports_an_mlp(three_carts, tmp_path):
    found = evoflash_json("inspect", three_carts.path, "--draw", tmp_path / "net.png")
    assert (found["family"], found["hash"]) == ("mlp", three_carts.controller.hash)
    assert (len(found["inputs"]), len(found["outputs"]), found["activations"], found["state"]) == (
        12,
        4,
        24,
        0,
    )
    hidden = next(signal for signal in found["signals"] if signal["name"] == "hidden_sum")
    assert (hidden["detail"], hidden["word_bits"]) == ("20x12", 32)
    assert 230 <= hidden["multiplies"] <= 240  # less any weight that is 0
    with Image.open(found["files"][0]) as picture:
        assert np.asarray(picture.convert("L")).std() > 10
    text = evoflash("inspect", three_carts.path).stdout
    assert "dense 20x12 > tanh" in text
    assert "message_to_right" in text


@pytest.mark.parametrize("seed", range(12))
def test_ranges_and_state_agree_with_the_running_circuit(seed):
    circuit = random_circuit(seed)
    found, machine = api.inspect(api.Controller(circuit, 0.01)), Machine(circuit)
    for row in random_inputs(circuit, seed, 10):
        machine.step([row])
        for signal in found.signals:
            values = machine.signal(signal.name)
            assert signal.low <= values.min() <= values.max() <= signal.high
    assert found.state == len(machine.state()[0])
    assert all(op.name in describe(found, circuit) for op in circuit.operations)


@pytest.mark.parametrize("seed", range(2))
def test_any_circuit_can_be_drawn(seed, tmp_path):
    with Image.open(api.draw(api.Controller(random_circuit(seed), 0.01), tmp_path / "net.PNG")) as picture:
        assert np.asarray(picture.convert("L")).std() > 10


def test_names_stay_text(recurrent, tmp_path):
    found = api.inspect(recurrent)
    assert (found.state, found.activations) == (2, 3)
    text = describe(found, recurrent.circuit)
    assert r"n0 = tanh(+1.00 $\nonsense$ -0.50 n0')" in text
    assert "n1 = sigmoid(+2.00 n0 +0.25 ~[bold]<b>& +0.50), learns -> $out$" in text
    assert r"\x1b[2J\n速" in text
    assert "\x1b" not in text
    assert ElementTree.parse(api.draw(recurrent, tmp_path / "net.svg")).getroot().tag.endswith("svg")


@pytest.mark.parametrize("name", ["net.png", "net.svg"])
def test_only_its_own_picture_is_replaced(recurrent, tmp_path, name):
    path = tmp_path / name
    first = api.draw(recurrent, path).read_bytes()
    assert api.draw(recurrent, path).read_bytes() == first
    Image.new("L", (4, 4)).save(path, "PNG")
    for users in (path.read_bytes(), first + b" "):
        path.write_bytes(users)
        with pytest.raises(api.InputError, match="not written by evoflash, or was edited"):
            api.draw(recurrent, path)
        assert path.read_bytes() == users
    path.with_stem("link").symlink_to("nowhere")
    with pytest.raises(api.InputError, match="symbolic link"):
        api.draw(recurrent, path.with_stem("link"))


def test_a_picture_of_0_2_0_is_kept_beside_the_new_one(recurrent, tmp_path):
    (tmp_path / "net.svg").write_text("<svg><dc:title>evoflash inspect</dc:title></svg>")
    api.draw(recurrent, tmp_path / "net.svg")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["net-earlier-1.svg", "net.svg"]


def test_drawing_over_the_controller_is_refused(three_carts):
    finished = evoflash("inspect", three_carts.path, "--draw", three_carts.path)
    assert (finished.returncode, finished.stdout) == (2, "")
    assert "must end in .png or .svg" in finished.stderr
    assert api.Controller.load(three_carts.path).hash == three_carts.controller.hash
