"""The MicroPython runtime on the emulated board, in real time. test_scenarios.py has its states and links."""

import csv
import struct
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace

import mpy_cross
import numpy as np
import pytest
import serial

from evoflash.common.errors import DeviceError, InputError
from evoflash.firmware import protocol
from evoflash.firmware.build import build, build_module
from evoflash.firmware.builders.python import repl_prompts
from evoflash.firmware.hardware.robot_file import Module
from evoflash.hil.monitor import monitor
from evoflash.hil.validate.harness import hil

from support.boards.micropython_bench import bench, join, passing_through, until
from support.exports.board_stubs import type_check
from support.oracle import Oracle
from support.tools import require

SENSOR, MOTOR, SWITCH = 26, 10, 15
SAFE_DUTY, FULL_DUTY = 32768, 65520
WIRING = {
    "sensors": {"angle": {"adc": SENSOR}},
    "actuators": {"motor": {"pwm": MOTOR, "safe_duty": 50}},
    "watchdog_ms": 1500,
}


def wired(tmp_path, hooks=None, **changes):
    """A board whose motor follows its sensor, which stands at full scale."""
    if hooks:
        (tmp_path / "hooks.py").write_text(hooks)
        changes["hooks"] = str(tmp_path / "hooks.py")
    module = Module.model_validate({"board": "micropython", "id": 0, **WIRING, **changes})
    image = build_module(passing_through(), module, tmp_path / "image")
    return bench(tmp_path / "board", image, {SENSOR: 65535})


def driving(board):
    board.hello()
    board.arm()
    until(lambda: board.log(MOTOR)[-1] == FULL_DUTY)


def hooks_that(sense="pass", drive="pass"):
    return (
        f"import time\ndef start(): pass\ndef sense(step, sensors):\n    {sense}\n    return True\n"
        f"def drive(actuators):\n    {drive}\n"
    )


@pytest.mark.parametrize("optimize", ["speed", "size"])
def test_the_harness_passes(three_carts, tmp_path, optimize):
    require("micropython")
    controller = (
        replace(three_carts.controller, experiment=None) if optimize == "size" else three_carts.controller
    )
    image = build(controller, tmp_path, board="micropython", optimize=optimize)
    result = hil(controller, emulate="micropython", image=image)
    assert result.passed, result.failure
    assert result.steps > 100


def test_the_harness_fails_a_changed_file(tmp_path):
    require("micropython")
    image = build(passing_through(), tmp_path, board="micropython")
    with image.files[0].open("a") as file:
        file.write("#")
    assert "damaged image" in hil(passing_through(), emulate="micropython", image=image).failure


def test_every_byte_value_passes_and_a_repeated_request_gets_the_stored_reply(tmp_path):
    with bench(tmp_path / "board", build(passing_through(32767), tmp_path, board="micropython")) as board:
        board.hello()
        with pytest.raises(DeviceError, match="no wiring"):
            board.arm()
        board.hello()
        board.ask(protocol.BEGIN_TEST, b"", 0)
        oracle = Oracle(passing_through(32767).circuit)
        for pair in (bytes([byte, byte]) for byte in range(256)):
            expected = oracle.step(struct.unpack("<h", pair))
            assert board.ask(protocol.STEP, pair, 8)[:2] == struct.pack("<h", *expected)
        board.hang_up()
        nonce = 0x0D0D  # the frames then begin much as mpremote's greeting does
        with serial.Serial(board.port, timeout=5) as line:

            def answer(*request):
                line.write(protocol.encode(*request))
                return protocol.decode(line.read_until(b"\0")[:-1])

            answer(protocol.HELLO, nonce, 1, b"\x01")
            answer(protocol.BEGIN_TEST, nonce, 2)
            first = [answer(protocol.STEP, nonce, 3 + n, bytes([n, 3])) for n in range(5)]
            assert answer(protocol.STEP, nonce, 4, b"zz") == first[1]
            assert answer(protocol.STEP, nonce, 3, b"zz")[3] == bytes([protocol.REFUSED_OUT_OF_ORDER])


@pytest.mark.parametrize(
    ("wire", "expected"),
    [
        ({"servo": MOTOR}, {MOTOR: [0, 1_500_000, 2_000_000]}),
        ({"pwm": MOTOR, "direction": 12, "sign": -1}, {MOTOR: [0, 65504], 12: [0, 1]}),
    ],
)
def test_servos_and_direction_pins(tmp_path, wire, expected):
    with wired(tmp_path, actuators={"motor": wire}) as board:
        board.hello()
        board.arm()
        until(lambda: board.status().steps > 0)
        assert {pin: board.log(pin) for pin in expected} == expected


def test_the_real_clock_ends_a_heartbeat_and_a_power_cycle_ends_the_stop(tmp_path):
    with wired(tmp_path) as board:
        board.hello()
        board.arm(heartbeat_ms=300)
        until(lambda: board.log(MOTOR) == [0, SAFE_DUTY, FULL_DUTY, SAFE_DUTY])
        assert board.status()[:2] == (protocol.STATE_STOPPED, protocol.STOP_HEARTBEAT)
        with pytest.raises(DeviceError, match="not disarmed"):
            board.arm()
        board.cycle_power()
        board.hello()
        assert board.status().state == protocol.STATE_DISARMED
        assert board.log(MOTOR)[4:] == [0, SAFE_DUTY]


def test_a_hung_hook_resets_the_board_and_autostart_is_then_refused(tmp_path):
    hooks = hooks_that(sense="while step == 3: time.sleep(1)")
    with wired(tmp_path, hooks, autostart=True, autostart_ms=1000) as board:
        until(lambda: board.log("reset"))
        time.sleep(2)  # a handshake within the delay would cancel the start anyway
        board.hello()
        status = board.status()
        assert (status.state, status.reset_cause) == (protocol.STATE_DISARMED, protocol.RESET_WATCHDOG)
        assert board.log(MOTOR) == [0, SAFE_DUTY, FULL_DUTY, 0, SAFE_DUTY]


def test_an_exception_in_a_sensing_hook_stops_the_module(tmp_path):
    hooks = hooks_that(sense="sensors[0] = 1024 + 0 // (step - 5)")
    with wired(tmp_path, hooks, sensors={"angle": {"hook": True}}) as board:
        board.hello()
        board.arm()
        until(lambda: board.status()[:2] == (protocol.STATE_STOPPED, protocol.STOP_SENSOR))
        assert board.status().steps == 5
        assert board.log(MOTOR) == [0, SAFE_DUTY, 49152, SAFE_DUTY]


def test_a_crash_leaves_the_pins_safe_and_overruns_are_counted(tmp_path):
    hooks = hooks_that(sense="time.sleep_ms(30)", drive="assert actuators[0] >= 0")
    with wired(tmp_path, hooks) as board:
        driving(board)
        status = until(lambda: (status := board.status()).steps > 2 and status)
        assert status.overruns == status.steps
        board.set_pin(SENSOR, 16384)
        until(lambda: board.log(MOTOR)[:5] == [0, SAFE_DUTY, FULL_DUTY, 16384, SAFE_DUTY])


def test_an_open_switch_refuses_the_host_by_its_pin(tmp_path):
    with wired(tmp_path, arm_pin=SWITCH) as board:
        board.hello()
        with pytest.raises(DeviceError, match=f"arm switch on pin {SWITCH} is open"):
            board.arm()
        board.hello()
        assert board.status().state == protocol.STATE_DISARMED
        assert board.log(MOTOR) == [0, SAFE_DUTY]


def test_a_soft_reset_never_autostarts_and_the_next_power_on_does(tmp_path):
    with wired(tmp_path, autostart=True, autostart_ms=2000) as board:
        board.hello()
        assert board.status().reset_cause == protocol.RESET_POWER
        board.hang_up()
        with serial.Serial(board.port, timeout=10) as line:
            line.write(b"\x03")
            line.read_until(b">>> ")
            line.write(b"\x04")
        until(lambda: board.log(MOTOR) == [0, SAFE_DUTY] * 2)
        time.sleep(2.5)  # a handshake within the delay would cancel the start anyway
        board.hello()
        status = board.status()
        assert (status.state, status.reset_cause) == (protocol.STATE_DISARMED, protocol.RESET_OTHER)
        board.cycle_power()
        until(lambda: board.log(MOTOR)[-1] == FULL_DUTY)


RESET_OF_A_PORT = """
import sys
class time:
    ticks_ms = staticmethod(lambda: %d)
class machine:
    PWRON_RESET, WDT_RESET = 1, 3
    reset_cause = staticmethod(lambda: 1)
memory = %s
if memory:
    machine.mem_backup = staticmethod(lambda: memoryview(memory))
sys.modules.update(time=time, machine=machine)
from ef_reset import reset_cause
print(reset_cause(), reset_cause())
"""


@pytest.mark.parametrize(
    ("uptime_ms", "memory", "first"),
    [
        (500, "bytearray(2048)", protocol.RESET_POWER),
        (500, "bytearray(1)", protocol.RESET_POWER),
        (60_000, "bytearray(2048)", protocol.RESET_OTHER),  # the files were copied by hand, then Ctrl-D
        (500, "None", protocol.RESET_OTHER),
    ],
)
def test_power_on_needs_proof(uptime_ms, memory, first, tmp_path):
    require("micropython")
    module = Module.model_validate({"board": "micropython", "autostart": True, **WIRING})
    folder = build_module(passing_through(), module, tmp_path).files[0].parent
    said = subprocess.check_output(["micropython", "-c", RESET_OF_A_PORT % (uptime_ms, memory)], cwd=folder)
    assert list(map(int, said.split())) == [first, protocol.RESET_OTHER]


def test_ctrl_c_stops_a_driving_module_and_plain_mpremote_gets_in(tmp_path):
    with wired(tmp_path) as board:
        driving(board)
        board.hang_up()
        with serial.Serial(board.port) as line:
            time.sleep(0.4)
            line.write(b"\x03")
        until(lambda: board.log("reset"))
        assert board.log(MOTOR)[:4] == [0, SAFE_DUTY, FULL_DUTY, SAFE_DUTY]
        assert not repl_prompts(board.port)
        command = [sys.executable, "-m", "mpremote", "connect", board.port, "exec", "print(6 * 7)"]
        assert subprocess.check_output(command, timeout=30).strip() == b"42"


def test_ctrl_c_ends_a_hook_that_hangs_at_boot(tmp_path):
    with wired(tmp_path, "import time\nwhile True: time.sleep(0.1)") as board:
        until(lambda: board.log(MOTOR) == [0, SAFE_DUTY])
        with serial.Serial(board.port, timeout=10) as line:
            time.sleep(0.3)
            line.write(b"\x03")
            assert line.read_until(b">>> ").endswith(b">>> ")


def chain(stack, controller, tmp_path, ids=(0, 1, 2)):
    interface, boards = controller.interface, []
    wiring = {
        "sensors": {channel.name: {"adc": 100 + n} for n, channel in enumerate(interface.sensors)},
        "actuators": {channel.name: {"pwm": MOTOR + n} for n, channel in enumerate(interface.actuators)},
    }
    for place in range(len(ids) - 1):
        join(tmp_path / str(place), tmp_path / str(place + 1))
    for place, module in enumerate(ids):
        sides = {"left": module - 1 if place else None, "right": module + 1 if place + 1 < len(ids) else None}
        described = {"board": "micropython", "id": module, "patience_ms": 500, **sides, **wiring}
        image = build_module(controller, Module.model_validate(described), tmp_path / f"image{place}")
        levels = {100 + n: (9001 * (place + 1) * (n + 1)) % 65536 for n in range(len(interface.sensors))}
        boards.append(stack.enter_context(bench(tmp_path / str(place), image, levels)))
    for board in boards:
        board.hello()
    return boards


def test_three_linked_modules_give_the_simulators_outputs(three_carts, tmp_path):
    controller = three_carts.controller
    interface = controller.interface
    with ExitStack() as stack:
        boards = chain(stack, controller, tmp_path)
        for board in boards:
            board.hang_up()
        ports = [board.port for board in boards]
        result = monitor(controller, ports=ports, arm=True, seconds=1.5, csv=tmp_path / "log.csv")
    assert result.failure is None
    with (tmp_path / "log.csv").open() as stream:
        rows = [row for row in csv.reader(stream) if row[2] == "running"]
    steps = [[list(map(int, row[6:])) for row in rows if row[0] == str(module)] for module in range(3)]
    assert min(map(len, steps)) >= 10
    sensors, width, inputs = len(interface.sensors), interface.message_width, len(interface.inputs)
    oracles, sent = [Oracle(controller.circuit) for _ in boards], np.zeros((5, 2, width), int)
    for heard in zip(*steps, strict=False):
        fed = [
            [*row[:sensors], *sent[n, 1].tolist(), *sent[n + 2, 0].tolist()] for n, row in enumerate(heard)
        ]
        outputs = [list(oracle.step(row)) for oracle, row in zip(oracles, fed, strict=True)]
        assert [(row[:inputs], row[inputs:]) for row in heard] == list(zip(fed, outputs, strict=True))
        sent[1:4] = np.array(outputs)[:, -2 * width :].reshape(3, 2, width)
    assert sent.any()


def test_bad_wiring_and_hooks_are_refused(tmp_path):
    with pytest.raises(InputError, match="link to the right"):
        wired(tmp_path, right=1, actuators={"motor": {"pwm": 4, "safe_duty": 50}})
    with pytest.raises(InputError, match="is not Python"):
        wired(tmp_path, "void start(void) {}")


def test_it_type_checks_against_the_rp2_stubs_and_compiles_for_a_pico(three_carts, tmp_path):
    require("micropython")
    with ExitStack() as stack:
        folder = chain(stack, three_carts.controller, tmp_path, ids=(0, 1))[0].files
    for file in folder.glob("*.py"):
        assert mpy_cross.run("-march=armv6m", str(file)).wait() == 0
    (folder / "wrong.py").write_text("import machine\nmachine.WDT(seconds=1)\n")
    faulted, said = type_check(folder)
    assert faulted == {"wrong.py"}, said
