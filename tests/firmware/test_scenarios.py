"""Both device runtimes against one table of scenarios, and against what a table cannot state, in simulated time."""

import random
import struct
from contextlib import ExitStack, closing

import numpy as np
import pytest

from evoflash.firmware import protocol
from evoflash.firmware.protocol import STATE_RUNNING, STATE_STOPPED

from support.boards.bench import HOST, LEFT, RIGHT, Bench
from support.boards.c_bench import CRuntime
from support.boards.micropython_lockstep import MicropythonRuntime
from support.boards.robots import simulated_chain, talking_controller
from support.boards.scenario_robots import (
    CHAIN,
    CHAIN_MIDDLE,
    HIGH,
    LOW,
    MODULE,
    SAFE_DUTY,
    TALKING,
    Robot,
    image_builder,
)
from support.boards.scenario_steps import (
    arm,
    cut,
    never_ran,
    play,
    readings,
    record,
    send,
    states,
    switch,
    wait,
)
from support.boards.scenarios import SCENARIOS, from_neighbour, ready_from, started

RUNTIMES = {"c": CRuntime, "micropython": MicropythonRuntime}
IDENTITY = protocol.HELLO | protocol.REPLY  # it names the board and the build


@pytest.fixture(scope="session")
def images_of(tmp_path_factory):
    return image_builder(tmp_path_factory)


@pytest.fixture(params=RUNTIMES)
def bench_of(request, images_of):
    """Puts the modules of one robot or more in a row."""
    runtime = RUNTIMES[request.param]
    with ExitStack() as stack:

        def bench_of(*robots):
            images = [image for robot in robots for image in images_of(runtime, robot)]
            return stack.enter_context(closing(Bench(runtime, robots[0].controller, images)))

        yield bench_of


def assert_safe_unless_running(bench):
    for module in bench.modules:
        assert {duty for state, duty in module.history if state != STATE_RUNNING} == {SAFE_DUTY}


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(bench_of, name):
    robot, steps = SCENARIOS[name]
    bench = bench_of(robot)
    play(bench, steps)
    if "actuators" in robot.modules[0]:
        assert_safe_unless_running(bench)


def test_a_chain_with_clocks_apart_has_the_simulators_lag_and_the_slowest_pace(bench_of):
    chain = bench_of(CHAIN)
    play(chain, [*started(), wait(6000)])  # the fastest clock gains six periods on the slowest
    sessions = [chain.session(index) for index in range(3)]
    statuses = [session.status() for session in sessions]
    assert [(status.misses, status.overruns) for status in statuses] == [(0, 0)] * 3
    assert all(abs(status.steps - 6130 * 0.99 / 20) < 3 for status in statuses)
    steps = list(zip(*(session.steps for session in sessions), strict=False))
    outputs = np.array([[sample.outputs for sample in step] for step in steps])
    sensors = [[sample.inputs[:2] for sample in step] for step in steps]
    assert np.array_equal(outputs, simulated_chain(TALKING, sensors))
    assert len(np.unique(outputs[:, 1, 1])) > 100
    assert_safe_unless_running(chain)


def test_a_lost_message_is_counted_and_the_last_one_held(bench_of):
    chain = bench_of(CHAIN)
    play(chain, [*started(), cut(0), wait(20), cut(), wait(500)])
    status = chain.session(0).status()
    assert status.state == STATE_RUNNING
    assert 1 <= status.misses <= 2
    steps = chain.session(0).steps
    late = next(index for index, sample in enumerate(steps) if sample.status.misses)
    assert steps[late].inputs[3] == steps[late - 1].inputs[3]
    chain.session(1).listen()
    assert steps[-3].inputs[3] == chain.session(1).steps[len(steps) - 4].outputs[1]
    assert_safe_unless_running(chain)


def test_modules_with_different_controllers_do_not_start(bench_of):
    chain = bench_of(CHAIN._replace(places=(0,)), Robot(talking_controller(4), [MODULE] * 2, places=(1,)))
    play(chain, [arm(0), arm(1), wait(100), states(STATE_STOPPED, STATE_STOPPED), never_ran()])


@pytest.mark.parametrize(
    ("wire", "pins"),
    [
        ({"pwm": "PWM", "sign": -1, "safe_duty": 50}, lambda x: {"PWM": 4096 * (HIGH - x) / (HIGH - LOW)}),
        (
            {"pwm": "PWM", "direction": "DIRECTION"},
            lambda x: {"PWM": 4096 * abs(x) / HIGH, "DIRECTION": int(x < 0)},
        ),
        (
            {"servo": "SERVO", "pulse_us": [900, 2100], "offset": 100, "limits": [-500, 700]}
            | {"safe_pulse_us": 1529},
            lambda x: {"SERVO": 900 + 1200 * (min(max(x, -500), 700) + 100 - LOW) / (HIGH - LOW)},
        ),
    ],
    ids=["reversed", "bridge", "servo"],
)
def test_wires_convert_as_the_robot_file_says(bench_of, wire, pins):
    sensors = {
        "a": {"adc": "A0", "span": [-1000, 3096], "offset": 5},
        "b": {"adc": "A1", "span": [0, 2048], "sign": -1, "limits": [100, 2000]},
    }
    bench = bench_of(Robot(TALKING, [{"sensors": sensors, "actuators": {"motor": wire}}]))
    play(bench, [record(), arm()])
    for a, b in np.random.default_rng(0).integers(2048, size=(30, 2)).tolist():
        play(bench, [readings(a, 2 * b), wait(50)])
        bench.session().listen()
        sample = bench.session().steps[-1]
        assert sample.inputs[:2] == [a - 995, min(max(2048 - b, 100), 2000)]
        for pin, expected in pins(sample.outputs[0]).items():
            assert bench.modules[0].board.pin(pin) == pytest.approx(expected, abs=0.7)


def random_events(rng):
    """Mostly what module 1 expects next, so that it gets past the session and into every state."""
    counter = 0
    for number in range(1500):
        kind, payload = rng.choice(
            [
                *[(protocol.ARM, struct.pack("<H", rng.choice([0, 40, 900, 900]))), (protocol.STATUS, b"")]
                * 4,
                *[(protocol.DISARM, b""), (protocol.HELLO, b"")] * 2,
                (protocol.TELEMETRY, struct.pack("<H", rng.choice([0, 4]))),
                (protocol.STEP, rng.randbytes(8)),
                (protocol.TELEMETRY + 1, b""),
                (rng.randrange(3, 8), rng.randbytes(rng.randrange(11))),
            ]
        )
        link = rng.choice([LEFT, RIGHT])
        if number == 1400:  # late, since nothing leaves test mode
            yield send(protocol.encode(protocol.HELLO, 7, 0) + protocol.encode(protocol.BEGIN_TEST, 7, 1))
            counter = 1
        elif rng.random() < 0.4:
            counter += rng.choice([1] * 12 + [0, -1])
            yield send(protocol.encode(kind, rng.choice([7] * 30 + [8]), counter % 65536, payload), HOST)
        else:
            yield rng.choice(
                [
                    *[ready_from(link), from_neighbour(link, protocol.LINK_MESSAGE, rng.randbytes(2))] * 20,
                    from_neighbour(link, rng.choice([protocol.LINK_STOP, protocol.LINK_READY])),
                    readings(rng.randrange(4096), rng.choice([-1, 5, 900, 4000])),
                    send(rng.randbytes(9) + b"\0", link),
                    switch(rng.random() < 0.1),
                ]
            )


@pytest.mark.parametrize("seed", range(2))
def test_the_runtimes_say_and_do_the_same_after_random_events(images_of, seed):
    def behaviour(runtime):
        with closing(Bench(runtime, TALKING, images_of(runtime, CHAIN_MIDDLE))) as bench:
            module = bench.modules[0]
            # MicroPython reads no sensor before the first arming or telemetry.
            play(bench, [readings(1, 2), record(), wait(30), record(every=0), wait(10)])
            for event in random_events(random.Random(seed)):
                play(bench, [event, wait(10)])
                *frames, module.heard = module.heard.split(b"\0")
                said = [frame for frame in map(protocol.decode, frames) if frame[0] != IDENTITY]
                linked = [module.board.take(link, protocol.RECEIVE_BYTES) for link in (LEFT, RIGHT)]
                yield module.board.state, module.board.stop_reason, module.board.pin("PWM"), said, linked

    in_c, in_micropython = (list(behaviour(runtime)) for runtime in RUNTIMES.values())
    assert in_c == in_micropython
    assert {state for state, *_ in in_c} == set(range(STATE_STOPPED + 1))
