"""Real images on the emulators of each board."""

import shutil
import socket
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from evoflash.common.errors import DeviceError, InputError
from evoflash.firmware import protocol
from evoflash.firmware.avr import BROWN_OUT, RESET_PIN, Avr
from evoflash.firmware.build import build, build_robot
from evoflash.firmware.emulate import emulate_chain, emulate_image
from evoflash.firmware.hardware.board_file import BUILT_IN_BOARDS
from evoflash.firmware.protocol import STATE_DISARMED, STATE_RUNNING, STATE_STOPPED, STATE_TEST
from evoflash.hil.monitor import monitor
from evoflash.hil.validate.harness import hil

from support.boards.altered_images import delay_controller
from support.boards.c_bench import HOST_BOARD
from support.boards.robots import robot_of, simulated_chain, talking_controller
from support.boards.session import Session
from support.tools import require

CONTROLLER = talking_controller()
LOW, HIGH = CONTROLLER.interface.outputs[0].range
TOOLS = {"microbit": (), "stm32f405": ("qemu-system-arm",), "uno": ("avr-gcc", "cc"), HOST_BOARD: ("gcc",)}
HOOKS = """
    #include "ef_user.h"
    void ef_user_start(void) {}
    bool ef_user_sense(uint32_t step, int16_t *sensors) { %s; return true; }
    void ef_user_drive(const int16_t *actuators) {}
"""


@contextmanager
def session_on(board):
    with socket.create_connection(("127.0.0.1", int(board.port.rsplit(":", 1)[1])), timeout=0.02) as client:

        def exchange(sent):
            client.sendall(sent)
            with suppress(TimeoutError):
                return client.recv(65536)
            return b""

        yield Session(exchange, CONTROLLER)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline


@pytest.mark.parametrize("board", ["stm32f405", "uno", HOST_BOARD], ids=lambda board: Path(board).name)
def test_the_harness_passes(controller, board):
    require(*TOOLS[board])
    result = hil(controller, emulate=str(board))
    assert (result.passed, result.failure) == (True, None)
    assert result.steps > 300


@pytest.mark.parametrize("board", ["microbit", "stm32f405"])
def test_the_users_gcc_builds_an_image_that_passes(controller, board, tmp_path):
    require("arm-none-eabi-gcc", *TOOLS[board])
    image = build(controller, tmp_path, board=board, compiler="gcc")
    assert image.compiler.startswith("gcc")
    assert hil(controller, emulate=board, image=image).passed


def test_a_missing_compiler_is_named(controller, tmp_path):
    with pytest.raises(DeviceError, match="needs no-such-gcc"):
        build(controller, tmp_path, compiler="no-such-gcc")


def test_what_does_not_fit_an_uno_is_refused_with_numbers(tmp_path):
    require("avr-gcc")
    with pytest.raises(InputError, match=r"needs [\d,]+ bytes of RAM \([\d,]+ of them stack\).* 2,048"):
        build(delay_controller(300), tmp_path, board="uno")


def test_a_copied_port_is_a_users_own_board_and_qemu_checks_the_microbits_uart(controller, tmp_path):
    require("qemu-system-arm")
    file = shutil.copytree(BUILT_IN_BOARDS / "microbit", tmp_path / "my-board") / "board.toml"
    file.write_text(file.read_text().replace('"unicorn", machine = "nrf51"', '"qemu", machine = "microbit"'))
    result = hil(controller, emulate=str(file))
    assert (result.passed, result.boards[0].board) == (True, "my-board")


def test_a_wired_microbit_runs_and_passes_as_its_robot_file_says(tmp_path):
    sensors = {"a": {"adc": "P0"}, "b": {"adc": "P1", "offset": 300}}
    robot = robot_of(
        tmp_path,
        {"board": "microbit", "sensors": sensors, "actuators": {"motor": {"pwm": "P8", "safe_duty": 50}}},
    )
    with emulate_image(build_robot(CONTROLLER, robot, tmp_path)[0]) as board:
        with session_on(board) as session:
            session.record()
            session.arm()
            until(lambda: session.status() and len(session.steps) > 5)
        assert session.steps[5].outputs == simulated_chain(CONTROLLER, [[[0, 300]]] * 6)[5, 0].tolist()
        assert hil(CONTROLLER, ports=[board.port], robot=robot).passed
        assert "robot file" in hil(CONTROLLER, ports=[board.port]).failure


def test_three_linked_stm32s_give_the_simulators_outputs_and_stop_together(tmp_path):
    require("qemu-system-arm")
    modules = []
    for index in range(3):
        sense = (
            f"sensors[0] = step * {311 + index} % 4000 - 2000; sensors[1] = step * 997 % 3000 - {index}000"
        )
        (tmp_path / f"{index}.c").write_text(HOOKS % sense)
        sensors = {"a": {"hook": True}, "b": {"hook": True}}
        wiring = {
            "hooks": f"{index}.c",
            "sensors": sensors,
            "actuators": {"motor": {"pwm": "PC6", "safe_duty": 50}},
        }
        modules.append(
            {"board": "stm32f405", "patience_ms": 3000, **wiring}
        )  # emulators stall on a busy host
    images = build_robot(CONTROLLER, robot_of(tmp_path, *modules, chained=True), tmp_path)
    with emulate_chain(images) as boards, ExitStack() as stack:
        sessions = [stack.enter_context(session_on(board)) for board in boards]
        for session in sessions:
            session.record()
            session.arm()
        until(lambda: all(session.status() and len(session.steps) >= 100 for session in sessions))
        sessions[0].ask(protocol.DISARM)
        until(lambda: sessions[2].status().stop_reason == protocol.STOP_NEIGHBOUR)
    sensors = [
        [[t * (311 + m) % 4000 - 2000, t * 997 % 3000 - 1000 * m] for m in range(3)] for t in range(100)
    ]
    expected = simulated_chain(CONTROLLER, sensors)
    for index, session in enumerate(sessions):
        compared = [sample for sample in session.steps if sample.status.steps <= 100]
        assert len(compared) > 90  # a full line drops samples
        for sample in compared:
            assert sample.outputs == expected[sample.status.steps - 1, index].tolist()


class Uno:
    """In this process and in simulated time, with the motor's safe value at a quarter of full duty."""

    def __init__(self, folder, motor, **more):
        require("avr-gcc", "cc")
        wiring = {
            "sensors": {"a": {"adc": "A0"}, "b": {"adc": "A3"}},
            "actuators": {
                "motor": motor
                | {"safe": LOW // 2}
                | ({"safe_duty": 25} if "pwm" in motor else {"safe_pulse_us": 1250})
            },
        }
        self.image = build_robot(CONTROLLER, robot_of(folder, {"board": "uno", **wiring, **more}), folder)[0]
        self.chip = Avr(self.image.bin.read_bytes())
        self.chip.set_analogue(0, 300)
        self.chip.set_analogue(3, 2000)

    def connect(self):
        self.chip.elapse(0.2)
        return Session(lambda sent: self.chip.exchange(sent) if sent else self.chip.elapse(0.01), CONTROLLER)

    def duty(self, pin=5):
        self.chip.elapse(0.045)
        return self.chip.duty(pin, 0.02048 if pin != 9 else 0.02)  # whole periods


SAFE = pytest.approx(0.25, abs=0.005)


@pytest.mark.parametrize(("motor", "pin"), [({"pwm": "D5"}, 5), ({"pwm": "D11"}, 11), ({"servo": "D9"}, 9)])
def test_a_voltage_changes_the_pulses_as_the_simulator_predicts(motor, pin, tmp_path):
    uno = Uno(tmp_path, motor)
    session = uno.connect()
    base, span, tolerance = (0.05, 0.05, 0.0002) if pin == 9 else (0, 1, 0.004)
    assert uno.duty(pin) == pytest.approx(base + span / 4, abs=tolerance)
    session.arm()
    low, high = CONTROLLER.interface.inputs[0].range
    levels = []
    for millivolts in (300, 1500, 2500, 3400, 4800):
        uno.chip.set_analogue(0, millivolts)
        sensors = [
            round(low + (high - low) * (voltage * 1023 // 5000) / 1024) for voltage in (millivolts, 2000)
        ]
        levels.append((simulated_chain(CONTROLLER, [[sensors]])[0, 0, 0] - LOW) / (HIGH - LOW))
        assert uno.duty(pin) == pytest.approx(base + span * levels[-1], abs=tolerance)
    assert np.ptp(levels) > 0.1
    assert session.status()[4:6] == (0, 0)


def test_after_a_reset_in_any_state_the_pin_is_safe(tmp_path):
    uno = Uno(tmp_path, {"pwm": "D5"})
    for state in (STATE_DISARMED, STATE_TEST, STATE_RUNNING, STATE_STOPPED):
        session = uno.connect()
        if state == STATE_TEST:
            session.ask(protocol.BEGIN_TEST)
        elif state != STATE_DISARMED:
            session.arm(30 if state == STATE_STOPPED else 5000)
        assert (uno.duty() == SAFE) == (state != STATE_RUNNING)
        assert session.status().state == state
        uno.chip.reset(RESET_PIN)
        assert uno.chip.duty(5, 0.002) < 0.3
        assert all(uno.chip.duty(5, 0.02048) == SAFE for _ in range(15))
        assert uno.connect().status()[:3] == (STATE_DISARMED, 0, protocol.RESET_PIN)


def test_a_hung_hook_ends_in_the_safe_value_and_no_autostart(tmp_path):
    (tmp_path / "hang.c").write_text(HOOKS % "while (step == 30) {}")
    uno = Uno(tmp_path, {"pwm": "D5"}, hooks="hang.c", autostart=True, autostart_ms=1000, watchdog_ms=60)
    uno.chip.elapse(0.9)
    assert uno.duty() == SAFE
    assert uno.connect().status().state == STATE_RUNNING
    assert uno.duty() != SAFE
    uno.chip.elapse(0.5)
    assert uno.duty() == SAFE
    assert uno.connect().status()[:3] == (STATE_DISARMED, 0, protocol.RESET_WATCHDOG)
    uno.chip.reset(BROWN_OUT)
    assert uno.connect().status()[:3] == (STATE_DISARMED, 0, protocol.RESET_BROWN_OUT)


def test_a_switch_runs_an_uno_with_no_host(tmp_path):
    uno = Uno(tmp_path, {"pwm": "D5"}, arm_pin="D2")
    for is_open in (True, False, True):
        uno.chip.set_digital(2, is_open)
        uno.chip.elapse(0.5)
        assert (uno.duty() == SAFE) == is_open


def test_an_open_switch_refuses_the_monitor_by_its_pin(tmp_path):
    with (
        emulate_image(Uno(tmp_path, {"pwm": "D5"}, arm_pin="D12").image) as board,
        pytest.raises(DeviceError, match="arm switch on pin D12 is open"),
    ):
        monitor(CONTROLLER, ports=[board.port], arm=True, seconds=0)


def test_a_brown_out_that_ram_did_not_outlive_is_no_power_on(tmp_path):
    uno = Uno(tmp_path, {"pwm": "D5"}, autostart=True, autostart_ms=1000)
    uno.chip.reset(BROWN_OUT)  # before it has run, so RAM holds junk
    uno.chip.elapse(1.3)
    assert uno.connect().status()[:3] == (STATE_DISARMED, 0, protocol.RESET_BROWN_OUT)


def test_an_uno_takes_a_burst_of_requests_and_keeps_their_replies(controller, tmp_path):
    require("avr-gcc", "cc")
    chip = Avr(build(controller, tmp_path, board="uno").bin.read_bytes())
    chip.elapse(0.2)
    chip.exchange(protocol.encode(protocol.HELLO, 1, 0))
    chip.exchange(protocol.encode(protocol.BEGIN_TEST, 1, 1))
    burst = b"".join(protocol.encode(protocol.STEP, 1, 2 + n, bytes([n]) * 24) for n in range(4))
    first, again = (chip.exchange(burst) + chip.elapse(0.05) for _ in range(2))
    replies = [protocol.decode(frame) for frame in first.split(b"\0")[:-1]]
    assert [reply[:3] for reply in replies] == [(protocol.STEP | protocol.REPLY, 1, 2 + n) for n in range(4)]
    assert again == first
