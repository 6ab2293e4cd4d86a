import json
import re
import struct
import zlib
from dataclasses import asdict, replace

import pytest

from evoflash.circuit import operations as ops
from evoflash.circuit.controller import Controller
from evoflash.common.errors import DeviceError, InputError
from evoflash.evolve.analysis.evaluate import evaluate
from evoflash.evolve.analysis.replay import replay
from evoflash.evolve.engine.episode import Episode
from evoflash.firmware.build import build
from evoflash.firmware.builders import compilers, native, sources
from evoflash.firmware.emulate import emulate, emulate_image
from evoflash.hil.validate.harness import hil

from support.boards.altered_images import delay_controller, patched, step_offset
from support.boards.faulty_line import FaultyLine
from support.boards.robots import robot_of
from support.random_circuits import random_circuit, random_mlp_controller


def build_with_code(controller, folder, monkeypatch, alter):
    """An image that names `controller` in its handshake, but whose controller.c is `alter(original)`."""

    original = native.gather

    def gather(*arguments):
        files, build_hash = original(*arguments)
        return files | {"controller.c": alter(files["controller.c"])}, build_hash

    with monkeypatch.context() as patch:
        patch.setattr(native, "gather", gather)
        return build(controller, folder)


def test_one_emulated_board_a_cart_earns_the_simulators_fitness(controller):
    seen = []
    result = hil(controller, emulate="microbit", progress=lambda check, steps: seen.append(steps))
    assert (result.passed, result.failure, result.mismatches) == (True, None, 0)
    assert result.fitness == evaluate(controller).fitness == controller.fitness
    assert result.steps > result.closed_loop_steps > 0
    assert len({board.port for board in result.boards}) == 3
    assert result.worst_step_us is None
    assert seen == sorted(seen)
    assert 0 < seen[-1] <= result.steps
    assert "emulated" in json.dumps(asdict(result)["not_covered"])
    assert json.loads(json.dumps(asdict(result)))["passed"] is True


def test_the_runs_of_a_check_are_one_stage_of_progress(delay, delay_image):
    stages = set()
    hil(delay, emulate="microbit", image=delay_image, soak=4097, progress=lambda stage, _: stages.add(stage))
    assert stages == {"boundary vectors", "random vectors", "soak", "timed vectors"}


def test_modules_without_a_port_are_simulated_and_the_result_says_so(controller, short_episodes):
    with emulate(controller) as board:
        result = hil(controller, ports=[board.port], overrides=["task.modules=5"])
    assert (result.passed, result.modules, result.simulated_modules) == (True, 5, 4)
    assert result.fitness == evaluate(controller, ["task.modules=5"]).fitness
    assert any("simulated" in gap for gap in result.not_covered)
    assert result.not_covered[0].startswith("real hardware")


@pytest.mark.parametrize("seed", range(3))
def test_a_controller_with_no_task_gets_the_vectors_alone(seed):
    result = hil(Controller(random_circuit(seed), period=0.01), emulate="microbit")
    assert (result.failure, result.fitness, result.closed_loop_steps) == (None, None, 0)
    assert result.steps > 300
    assert any("closed loop" in gap for gap in result.not_covered)


def test_one_wrong_weight_fails_naming_module_step_and_channel(controller, image, tmp_path, monkeypatch):
    operations = list(controller.circuit.operations)
    index = max(index for index, operation in enumerate(operations) if isinstance(operation, ops.Dense))
    weights = operations[index].weights.copy()
    weights.flat[0] += -64 if weights.flat[0] > 0 else 64
    operations[index] = replace(operations[index], weights=weights)
    wrong = replace(controller, circuit=replace(controller.circuit, operations=tuple(operations)))
    wrong_code = sources.render_c(wrong, "controller")["controller.c"]
    bad = build_with_code(controller, tmp_path, monkeypatch, lambda code: wrong_code)

    with emulate_image(image) as first, emulate_image(bad) as second:
        result = hil(controller, ports=[first.port, second.port], traces=tmp_path)
    mismatch = result.first_mismatch
    assert not result.passed
    assert result.mismatches > 0
    assert (mismatch.module, mismatch.channel) == (1, controller.interface.outputs[0].name)
    assert result.failure.startswith(f"module 1, step {mismatch.step} of the boundary vectors, channel '")
    assert "flash CRC" in result.failure
    for replayed, value in ((controller, mismatch.simulator), (wrong, mismatch.board)):
        outputs = replay(replayed, result.trace)
        assert (len(outputs), outputs[-1, 0]) == (mismatch.step + 1, value)


def test_wrong_state_fails_though_the_outputs_agree(tmp_path, monkeypatch):
    controller = delay_controller(3)
    wrapper = "uint16_t controller_checksum(const controller_state_t *s) { return right_checksum(s) ^ 1; }\n"

    def alter(code):
        return code.replace("controller_checksum", "right_checksum") + wrapper

    result = hil(
        controller, emulate="microbit", image=build_with_code(controller, tmp_path, monkeypatch, alter)
    )
    assert not result.passed
    assert (result.first_mismatch.step, result.first_mismatch.channel) == (0, "state checksum")


def test_a_fault_that_only_the_closed_loop_reaches_fails(controller, tmp_path, monkeypatch):
    wrapper = """
        static int resets;
        void controller_reset(controller_state_t *s) { resets++; right_reset(s); }
        void controller_step(controller_state_t *s, const int16_t *in, int16_t *out)
        { right_step(s, in, out); out[1] ^= resets > 2; }
    """

    def alter(code):
        return (
            code.replace("controller_reset", "right_reset").replace("controller_step", "right_step") + wrapper
        )

    result = hil(
        controller, emulate="microbit", image=build_with_code(controller, tmp_path, monkeypatch, alter)
    )
    assert (result.passed, result.fitness) == (False, None)
    assert result.failure.startswith("module 0, step 0 of the closed loop (trial 0)")


def test_damage_that_no_step_shows_still_fails(controller, image, tmp_path, short_episodes):
    unused_vector = patched(image, tmp_path, 8 * 4, b"\x01")
    result = hil(controller, emulate="microbit", image=unused_vector, overrides=["task.modules=1"])
    assert (result.passed, result.mismatches) == (False, 0)
    assert "damaged image" in result.failure


def test_another_controller_fails_with_no_step(controller):
    with emulate(random_mlp_controller(0, 3, 2, 1)) as board:
        result = hil(controller, ports=[board.port])
    assert (result.passed, result.steps) == (False, 0)
    assert "another controller" in result.failure


def test_stale_firmware_fails(controller, tmp_path, monkeypatch, short_episodes):
    with monkeypatch.context() as patch:
        patch.setattr(compilers, "FLAGS", (*compilers.FLAGS, "-DOLDER"))
        stale = build(controller, tmp_path)
    with emulate_image(stale) as board:
        result = hil(controller, ports=[board.port])
    assert not result.passed
    assert "stale firmware" in result.failure


def test_ports_a_robot_file_emulators_and_the_simulator_mix(controller, tmp_path, short_episodes):
    four = ["task.modules=4"]
    with emulate_image(build(controller, tmp_path, module=1)) as board:
        result = hil(controller, ports=["simulate", board.port, "emulate:microbit"], overrides=four)
        assert (result.passed, result.board_modules, result.emulated_modules) == (True, [1, 2], [2])
        assert "modules 0, 3: simulated, for lack of a board" in result.not_covered
        assert result.fitness == evaluate(controller, four).fitness

        robot = robot_of(tmp_path, {"board": "microbit"}, {"board": "microbit", "port": board.port})
        result = hil(controller, robot=robot, emulate="microbit")
        assert (result.passed, result.emulated_modules) == (True, [0, 2])
        assert [found.module for found in result.boards] == [0, 1, None]


def test_swapped_boards_fail(tmp_path):
    controller = delay_controller(3)
    first, second = (build(controller, tmp_path / str(module), module=module) for module in range(2))
    with FaultyLine(first) as left, FaultyLine(second) as right:
        result = hil(controller, ports=[right.port, left.port])
    assert not result.passed
    assert result.failure == f"the board on {right.port} is module 1, not 0; are the ports swapped?"


def test_a_closed_loop_of_no_steps_does_not_pass(controller, image, monkeypatch):
    restart = Episode.restart

    def end_at_once(episode, *keys):
        restart(episode, *keys)
        episode.done = True

    monkeypatch.setattr(Episode, "restart", end_at_once)
    result = hil(controller, emulate="microbit", image=image, overrides=["task.modules=1"])
    assert (result.passed, result.failure) == (False, "the closed loop ran no steps")


def test_an_m3_instruction_is_reported_as_a_crash(controller, image, tmp_path):
    udiv = patched(image, tmp_path, step_offset(image), struct.pack("<HH", 0xFBB0, 0xF0F1))
    result = hil(controller, emulate="microbit", image=udiv, overrides=["task.modules=1"])
    assert not result.passed
    assert re.search("damaged image.*; then lost the link", result.failure)

    udiv = replace(udiv, crc=zlib.crc32(udiv.bin.read_bytes()))  # as if the compiler had made it
    with pytest.raises(DeviceError, match=f"crashed near {step_offset(image):#x}"):
        hil(controller, emulate="microbit", image=udiv, overrides=["task.modules=1"])


def test_bad_choices_of_boards_are_named(controller, tmp_path):
    ports = [str(tmp_path / name) for name in "abcd"]
    (tmp_path / "link").symlink_to(ports[0])
    for options, message in [
        ({}, "give the ports"),
        ({"ports": ["simulate"]}, "no module has a board"),
        ({"ports": ports[:1], "soak": -1}, "soak is at least 0"),
        ({"ports": [ports[0], str(tmp_path / "link")]}, "twice"),
        ({"ports": ["socket://localhost:1", "socket://127.0.0.1:1"]}, "twice"),
        ({"ports": ports[:1] * 2}, "twice"),
        ({"ports": ports}, "only 3"),
        ({"emulate": "pdp11"}, "unknown board"),
        ({"ports": ["nonsense://x"]}, "not a serial port"),
    ]:
        with pytest.raises(InputError, match=message):
            hil(controller, **options)
