"""The C runtime's states and links, in simulated time."""

import struct
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from evoflash.firmware import protocol
from evoflash.firmware.protocol import STATE_DISARMED, STATE_RUNNING, STATE_STOPPED, STATE_TEST, STATE_WAITING

from support.boards.c_bench import (
    BOARDS,
    DIRECTION,
    HOST,
    HOST_BOARD,
    PWM,
    SERVO,
    Bench,
    compile_bench,
    simulated_chain,
)
from support.boards.robots import robot_of, talking_controller
from support.boards.switch_stories import SWITCH_STORIES

CONTROLLER = talking_controller()
LOW, HIGH = CONTROLLER.interface.outputs[0].range
SAFE_DUTY = 1023
MODULE = {
    "board": HOST_BOARD,
    "sensors": {"a": {"adc": "A0"}, "b": {"adc": "A1"}},
    "actuators": {"motor": {"pwm": "PWM", "safe": LOW // 2, "safe_duty": 25}},
}


def libraries_of(folder, *modules, controller=CONTROLLER):
    robot = robot_of(folder, *modules, chained=True)
    return [compile_bench(controller, module, folder / str(module.id)) for module in robot.modules]


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    return libraries_of(tmp_path_factory.mktemp("chain"), *[MODULE | {"arm_pin": "SWITCH"}] * 3)


@pytest.fixture
def chain(libraries):
    """At the end: no module ever drove anything but its safe value outside RUNNING."""
    bench = Bench(CONTROLLER, libraries, rates=[1.01, 0.99, 1.0])
    yield bench
    for module in bench.modules:
        assert {duty for state, duty in module.history if state != STATE_RUNNING} == {SAFE_DUTY}


def started(chain, heartbeats=(60_000,) * 3):
    sessions = [chain.connect(index) for index in range(3)]
    for session in sessions:
        session.record()
    for session, heartbeat in zip(sessions, heartbeats, strict=True):
        session.arm(heartbeat)
    chain.run(100)
    assert states(chain) == [STATE_RUNNING] * 3
    return sessions


def states(chain):
    return [module.state for module in chain.modules]


def reasons(chain):
    return [module.stop_reason for module in chain.modules]


def test_a_chain_with_clocks_apart_has_the_simulators_lag_and_the_slowest_pace(chain):
    sessions = started(chain)
    chain.run(6000)  # the fastest clock gains six periods on the slowest
    statuses = [session.status() for session in sessions]
    assert [(status.misses, status.overruns) for status in statuses] == [(0, 0)] * 3
    assert all(abs(status.steps - 6130 * 0.99 / 20) < 3 for status in statuses)
    steps = list(zip(*(session.steps for session in sessions), strict=False))
    outputs = np.array([[sample.outputs for sample in step] for step in steps])
    sensors = [[sample.inputs[:2] for sample in step] for step in steps]
    assert np.array_equal(outputs, simulated_chain(CONTROLLER, sensors))
    assert len(np.unique(outputs[:, 1, 1])) > 100


def test_nothing_moves_until_the_whole_chain_is_armed(chain):
    sessions = [chain.connect(index) for index in range(3)]
    sessions[0].arm()
    sessions[1].arm()
    chain.run(500)
    assert states(chain) == [STATE_WAITING, STATE_WAITING, STATE_DISARMED]
    sessions[2].arm()
    chain.run(20)
    assert states(chain) == [STATE_RUNNING] * 3


def test_a_cut_link_stops_the_chain_until_it_is_disarmed(chain):
    sessions = started(chain)
    chain.line = lambda index, data: data if index else b""
    chain.run(160)
    assert states(chain) == [STATE_STOPPED] * 3
    assert reasons(chain)[0] == protocol.STOP_LINK_SILENT
    chain.line = lambda index, data: data
    chain.run(200)
    assert sessions[0].arm() == protocol.REFUSED_NOT_DISARMED
    assert states(chain) == [STATE_STOPPED] * 3
    for session in sessions:
        session.ask(protocol.DISARM)
    started(chain)


def test_a_lost_message_is_counted_and_the_last_one_held(chain):
    sessions = started(chain)
    chain.line = lambda index, data: data if index else b""
    chain.run(20)
    chain.line = lambda index, data: data
    chain.run(500)
    status = sessions[0].status()
    assert status.state == STATE_RUNNING
    assert 1 <= status.misses <= 2
    steps = sessions[0].steps
    late = next(index for index, sample in enumerate(steps) if sample.status.misses)
    assert steps[late].inputs[3] == steps[late - 1].inputs[3]
    sessions[1].listen()
    assert steps[-3].inputs[3] == sessions[1].steps[len(steps) - 4].outputs[1]


def test_only_the_arming_host_keeps_the_heartbeat(chain):
    sessions = started(chain, heartbeats=(60_000, 60_000, 200))
    for _ in range(5):
        sessions[2].status()
        chain.run(150)
    assert states(chain) == [STATE_RUNNING] * 3
    other = chain.connect(2, nonce=9)
    for _ in range(6):
        other.status()
        chain.run(5)
    assert reasons(chain) == [protocol.STOP_NEIGHBOUR, protocol.STOP_NEIGHBOUR, protocol.STOP_HEARTBEAT]


def test_disarming_needs_no_session_and_stops_the_chain(chain):
    started(chain)
    chain.modules[0].give(HOST, protocol.encode(protocol.DISARM, 999, 999))
    chain.run(6)
    assert states(chain) == [STATE_DISARMED, STATE_STOPPED, STATE_STOPPED]


def test_a_failed_sensor_stops_the_chain(chain):
    started(chain)
    chain.noisy, chain.modules[1].readings[1] = False, -1
    chain.run(45)
    assert reasons(chain) == [protocol.STOP_NEIGHBOUR, protocol.STOP_SENSOR, protocol.STOP_NEIGHBOUR]


def test_a_reset_module_comes_back_disarmed_and_the_others_stop(chain):
    started(chain)
    chain.modules[1].reset(protocol.RESET_POWER)
    chain.run(200)
    assert states(chain) == [STATE_STOPPED, STATE_DISARMED, STATE_STOPPED]


@pytest.mark.parametrize("cause", range(protocol.RESET_OTHER + 1))
def test_a_module_reset_while_waiting_is_disarmed_and_its_chain_does_not_start(chain, cause):
    chain.connect(0).arm()
    chain.connect(1).arm()
    chain.run(100)
    assert states(chain)[:2] == [STATE_WAITING] * 2
    chain.modules[1].reset(cause)
    chain.connect(2).arm()
    chain.run(500)
    assert states(chain) == [STATE_WAITING, STATE_DISARMED, STATE_WAITING]
    assert {duty for module in chain.modules for _, duty in module.history} == {SAFE_DUTY}


def test_modules_in_the_wrong_order_do_not_start(libraries):
    chain = Bench(CONTROLLER, [libraries[0], libraries[2], libraries[1]])
    for index in range(3):
        chain.connect(index).arm()
    chain.run(100)
    assert protocol.STOP_WRONG_NEIGHBOUR in reasons(chain)
    assert not any(state == STATE_RUNNING for module in chain.modules for state, _ in module.history)


def test_modules_with_different_controllers_do_not_start(libraries, tmp_path):
    module = robot_of(tmp_path, MODULE, MODULE, chained=True).modules[1]
    chain = Bench(
        CONTROLLER, [libraries[0], compile_bench(talking_controller(4), module, tmp_path / "other")]
    )
    for index in range(2):
        chain.connect(index).arm()
    chain.run(100)
    assert states(chain) == [STATE_STOPPED] * 2
    assert not any(state == STATE_RUNNING for module in chain.modules for state, _ in module.history)


def test_test_mode_never_falls_into_driving(chain):
    session = started(chain)[0]
    session.ask(protocol.BEGIN_TEST)
    assert session.ask(protocol.STEP, struct.pack("<4h", 900, -900, 0, 0))[:2] != struct.pack("<h", LOW // 2)
    session.ask(protocol.DISARM)
    assert session.arm() == protocol.REFUSED_NOT_DISARMED
    for is_open in (True, False):
        chain.modules[0].switch_is_open.value = is_open
        chain.run(500)
    assert states(chain) == [STATE_TEST, STATE_STOPPED, STATE_STOPPED]


@pytest.fixture(scope="module", params=[0.001, 0.02, 1.0])
def switched(request, tmp_path_factory):
    controller = replace(CONTROLLER, period=request.param)
    folder = tmp_path_factory.mktemp("switched")
    return controller, libraries_of(folder, MODULE | {"arm_pin": "SWITCH"}, controller=controller)


@pytest.mark.parametrize("story", SWITCH_STORIES)
def test_only_a_deliberate_use_of_the_switch_arms_at_any_period(switched, story):
    bench = Bench(*switched)
    for is_open, milliseconds, is_armed in SWITCH_STORIES[story]:
        bench.modules[0].switch_is_open.value = is_open
        bench.run(milliseconds)
        assert states(bench) == [STATE_RUNNING if is_armed else STATE_DISARMED]


def test_a_host_arms_only_once_the_switch_has_stayed_closed(switched):
    bench = Bench(*switched)
    module = bench.modules[0]
    module.reset(protocol.RESET_POWER, switch_open=True)
    session = bench.connect()
    assert session.arm() == protocol.REFUSED_SWITCH_OPEN
    module.switch_is_open.value = False
    assert session.arm() == protocol.REFUSED_SWITCH_OPEN
    bench.run(200)
    assert set(module.history) == {(STATE_DISARMED, SAFE_DUTY)}
    session.arm()
    assert states(bench) == [STATE_RUNNING]


def test_autostart_is_refused_after_a_watchdog_or_a_brown_out(tmp_path):
    bench = Bench(CONTROLLER, libraries_of(tmp_path, MODULE | {"autostart": True, "autostart_ms": 1000}))
    for cause in range(protocol.RESET_OTHER + 1):
        bench.modules[0].reset(cause)
        bench.run(1100)
        is_clean = cause in (protocol.RESET_POWER, protocol.RESET_PIN)
        assert states(bench) == [STATE_RUNNING if is_clean else STATE_DISARMED]


def test_autostart_waits_five_seconds_and_a_handshake_cancels_it(tmp_path):
    bench = Bench(CONTROLLER, libraries_of(tmp_path, MODULE | {"autostart": True}))
    bench.run(4990)
    bench.connect()
    bench.run(6000)
    bench.modules[0].reset(protocol.RESET_PIN)
    bench.run(4990)
    assert set(bench.modules[0].history) == {(STATE_DISARMED, SAFE_DUTY)}
    bench.run(50)
    assert states(bench) == [STATE_RUNNING]


def test_a_step_longer_than_the_period_is_an_overrun(tmp_path):
    (tmp_path / "slow.c").write_text("""
        #include "bench.h"
        #include "ef_user.h"
        void ef_user_start(void) {}
        bool ef_user_sense(uint32_t step, int16_t *sensors) { bench_now += step == 5 ? 25000 : 0; return true; }
        void ef_user_drive(const int16_t *actuators) {}
    """)
    bench = Bench(CONTROLLER, libraries_of(tmp_path, MODULE | {"hooks": "slow.c"}))
    session = bench.connect()
    session.arm()
    bench.run(300)
    assert session.status()[-3:] == (1, 0, 25000)


@pytest.mark.parametrize(
    ("wire", "pins"),
    [
        ({"pwm": "PWM", "sign": -1, "safe_duty": 50}, lambda x: {PWM: 4096 * (HIGH - x) / (HIGH - LOW)}),
        (
            {"pwm": "PWM", "direction": "DIRECTION"},
            lambda x: {PWM: 4096 * abs(x) / HIGH, DIRECTION: int(x < 0)},
        ),
        (
            {"servo": "SERVO", "pulse_us": [900, 2100], "offset": 100, "limits": [-500, 700]}
            | {"safe_pulse_us": 1529},
            lambda x: {SERVO: 900 + 1200 * (min(max(x, -500), 700) + 100 - LOW) / (HIGH - LOW)},
        ),
    ],
    ids=["reversed", "bridge", "servo"],
)
def test_wires_convert_as_the_robot_file_says(wire, pins, tmp_path):
    sensors = {
        "a": {"adc": "A0", "span": [-1000, 3096], "offset": 5},
        "b": {"adc": "A1", "span": [0, 2048], "sign": -1, "limits": [100, 2000]},
    }
    bench = Bench(
        CONTROLLER, libraries_of(tmp_path, MODULE | {"sensors": sensors, "actuators": {"motor": wire}})
    )
    module, session, bench.noisy = bench.modules[0], bench.connect(), False
    session.record()
    session.arm()
    for a, b in np.random.default_rng(0).integers(2048, size=(30, 2)).tolist():
        module.readings[:2] = a, 2 * b
        bench.run(50)
        session.listen()
        sample = session.steps[-1]
        assert sample.inputs[:2] == [a - 995, min(max(2048 - b, 100), 2000)]
        for pin, expected in pins(sample.outputs[0]).items():
            assert module.pins[pin] == pytest.approx(expected, abs=0.7)


def test_the_runtime_survives_a_fuzzer_under_sanitizers(tmp_path):
    module = robot_of(tmp_path, MODULE, MODULE, MODULE, chained=True).modules[1]
    flags = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", BOARDS / "fuzz.c")
    fuzzer = compile_bench(CONTROLLER, module, tmp_path / "fuzz", *flags)
    for seed in "123":
        command = [fuzzer, seed, "15000", str(SAFE_DUTY)]
        visits = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=100).stdout.split()
        assert min(map(int, visits)) > 20  # of each state
