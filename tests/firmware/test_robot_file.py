import re
from pathlib import Path

import pytest

from evoflash.circuit.builder import Builder
from evoflash.circuit.channels import Interface
from evoflash.circuit.controller import Controller
from evoflash.common.errors import InputError
from evoflash.evolve.robot.channels import analog
from evoflash.firmware.build import build_module, build_robot
from evoflash.firmware.hardware.board_file import load_board
from evoflash.firmware.hardware.robot_file import Module, load_robot
from evoflash.firmware.hardware.wiring import wire

from support.boards.robots import robot_of, talking_controller

SENSORS = {"a": {"adc": "PA0"}, "b": {"adc": "PA1"}}
BRIDGE = {"pwm": "PC6", "direction": "PB12"}
MODULE = {"board": "stm32f405", "sensors": SENSORS, "actuators": {"motor": BRIDGE}}
EXAMPLE = Path(__file__).parents[2] / "examples" / "robots" / "pendulums.toml"


def motor(**keys):
    return {"actuators": {"motor": BRIDGE | keys}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"autostrat": True}, "unknown key module[0].autostrat; did you mean 'autostart'"),
        (motor(limit=[0, 1]), "unknown key module[0].actuators.motor.limit; did you mean 'limits'"),
        ({"board": "stm32f450"}, "did you mean 'stm32f405'"),
        (
            {"sensors": SENSORS | {"bb": {"adc": "PA4"}}},
            "sensors.bb is not a channel of the controller; did you mean 'b'",
        ),
        ({"sensors": {"a": {"adc": "PA0"}}}, "these sensors are not wired: b"),
        (motor(pwm="PA0"), "the pin PA0 is wired to both a and motor"),
        (motor(pwm="PB6"), "has no pwm pin 'PB6'; it has PC6"),
        (motor(servo="PB6"), "exactly one of pwm, servo"),
        (motor(safe_pulse_us=1500), "safe_pulse_us goes with servo"),
        (motor(limits=[5, 1]), "low below high"),
        (motor(limits=[-9000, 0]), "outside its range"),
        (motor(limits=[100, 200]), "the safe value of motor, 0, is outside its limits"),
        (motor(safe=0, safe_raw=0), "give safe or safe_raw, not both"),
        (motor(sign=2), "should be 1 or -1"),
        ({"sensors": SENSORS | {"a": {"hook": True}}}, "hooks must name the hook file"),
        ({"hooks": "absent.c"}, "cannot read"),
        ({"watchdog_ms": 20}, "at least 40"),
        ({"autostart": True, "arm_pin": "PA8"}, "not both"),
        ({"right": 1}, "cannot have right = 1"),
        ({"id": 3}, "ids must be 0 to 0"),
    ],
)
def test_a_fault_is_named_and_nothing_is_written(change, message, tmp_path):
    with pytest.raises(InputError, match=re.escape(message)):
        build_robot(talking_controller(), robot_of(tmp_path, MODULE | change), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("modules", "message"),
    [
        ([MODULE | {"right": 1}, MODULE], "module 1 needs left = 0"),
        ([MODULE, MODULE], "the controller sends messages"),
        ([MODULE | {"port": "COM3"}] * 2, "two modules have the port 'COM3'"),
        ([MODULE | {"right": 1, "board": "uno"}, MODULE | {"left": 0}], "no UART for a neighbour"),
    ],
)
def test_a_fault_between_modules_is_named(modules, message, tmp_path):
    with pytest.raises(InputError, match=message):
        build_robot(talking_controller(), robot_of(tmp_path, *modules), tmp_path / "out")


def test_one_module_alone_is_not_built_without_the_link_that_its_messages_need(tmp_path):
    with pytest.raises(InputError, match="needs left = 0"):
        build_module(talking_controller(), robot_of(tmp_path, MODULE, MODULE).modules[1], tmp_path / "out")


def wired_for(low, high, sensor=(), **actuator):
    """The wire of a motor that takes `low` to `high` volts."""
    builder = Builder(Interface.of([analog("a", -3, 3, "m")], [analog("motor", low, high, "V")]))
    controller = Controller(builder.finish(builder.inputs()), 0.02)
    wires = {
        "sensors": {"a": {"adc": "PA0", **dict(sensor)}},
        "actuators": {"motor": actuator if {"servo", "hook"} & set(actuator) else {"pwm": "PC6"} | actuator},
    }
    module = Module.model_validate({"board": "stm32f405", "hooks": "hooks.c", **wires})
    return wire(controller, load_board(module.board), module).actuators[0]


@pytest.mark.parametrize(("low", "high", "rest"), [(-6, 6, 0), (0, 6, -2047), (-2, 6, -1024), (-6, 0, 2047)])
def test_a_bridge_rests_at_the_physical_zero_and_reaches_full_duty(low, high, rest):
    found = wired_for(low, high, direction="PB12")
    assert found.safe == found.origin == pytest.approx(rest, abs=1)
    assert ((2047 + abs(found.origin)) * found.gain + 32768) >> 16 == 4096


@pytest.mark.parametrize(
    ("low", "keys", "percent"),
    [
        (-6, {}, 50),
        (-6, {"safe": 0}, 50),
        (0, {"safe_raw": 0}, 50),
        (0, {"sign": -1}, 100),
        (-6, {"direction": "PB12", "offset": 200}, 10),
        (-6, {"direction": "PB12", "offset": -3}, 1),
    ],
)
def test_a_duty_while_disarmed_must_be_asked_for(low, keys, percent):
    with pytest.raises(InputError, match=f"would get {percent}% duty while disarmed"):
        wired_for(low, 6, **keys)
    assert wired_for(low, 6, **keys, safe_duty=percent).use == "pwm"


@pytest.mark.parametrize(
    ("low", "keys", "pulse"),
    [(0, {}, 1000), (0, {"sign": -1}, 2000), (-6, {"offset": 200}, 1549), (-6, {"safe": -1024}, 1250)],
)
def test_a_pulse_off_the_middle_while_disarmed_must_be_asked_for(low, keys, pulse):
    with pytest.raises(InputError, match=f"pulses of {pulse} us while disarmed, not 1500 us"):
        wired_for(low, 6, servo="PB6", **keys)
    assert wired_for(low, 6, servo="PB6", **keys, safe_pulse_us=pulse).use == "servo"


def test_a_speed_controller_without_reverse_is_not_left_at_half_throttle():
    assert wired_for(-6, 6, servo="PB6").safe == 0
    with pytest.raises(InputError, match="pulses of 1500 us while disarmed, not 1000 us"):
        wired_for(-6, 6, servo="PB6", safe_pulse_us=1000)


def test_physical_units_are_not_taken_for_raw_values(tmp_path):
    with pytest.raises(InputError, match=r"looks like V.*\[-1024, 1024\]"):
        wired_for(-6, 6, direction="PB12", limits=[-3, 3])
    with pytest.raises(InputError, match=r"looks like m.*\[-2047, 2047\]"):
        wired_for(0, 6, {"span": [-3, 3]})
    assert wired_for(-6, 6, direction="PB12", limits=[-7, 7]).high == 7
    (tmp_path / "robot.toml").write_text(
        '[[module]]\nboard = "uno"\nsensors.a = { adc = "A0", offset = 0.5 }'
    )
    with pytest.raises(InputError, match="offset: should be a raw whole number"):
        load_robot(tmp_path / "robot.toml")


@pytest.mark.parametrize(
    "driver", [{"servo": "PB6"}, {"hook": True}, {"safe_duty": 50}, {"direction": "PB12"}]
)
@pytest.mark.parametrize(
    ("low", "high", "safe", "message"),
    [
        (0, 1, 0, "raw 0 is 0.5 V. For 0 V, leave safe out"),
        (0, 1000, 0, "raw 0 is 500 V. For 0 V, leave safe out"),
        (0, 180, 90, "For 90 V, write safe_raw = 0; if you do mean raw 90, write safe_raw = 90"),
        (-6, 6, -6, "For -6 V, write safe_raw = -2047"),
    ],
)
def test_a_safe_value_in_physical_units_is_refused(driver, low, high, safe, message):
    with pytest.raises(InputError, match=f"safe = {safe} looks like V.*{message}"):
        wired_for(low, high, **driver, safe=safe)


@pytest.mark.parametrize(
    ("low", "keys", "raw"),
    [(-6, {"safe": 0}, 0), (0, {"safe": -2047}, -2047), (0, {"safe": 500}, 500), (0, {"safe_raw": 0}, 0)],
)
def test_a_safe_value_that_can_only_be_raw_is_taken(low, keys, raw):
    assert wired_for(low, 6, hook=True, **keys).safe == raw


def test_a_hook_file_that_does_not_compile_is_named_with_its_line(tmp_path):
    (tmp_path / "mine.c").write_text('#include "ef_user.h"\nint broken = ;\n')
    with pytest.raises(InputError, match=r"mine\.c:2"):
        build_robot(talking_controller(), robot_of(tmp_path, MODULE | {"hooks": "mine.c"}), tmp_path)


def test_a_misspelt_key_of_a_board_is_named(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "board.toml").write_text("flash = { origin = 0, sise = 1 }")
    with pytest.raises(InputError, match=r"unknown key flash\.sise; did you mean 'size'"):
        load_board(tmp_path / "mine")


def test_the_example_builds_with_its_defaults_and_one_modules_own_trim(three_carts, tmp_path):
    trims = [module.sensors["near_left"] for module in load_robot(EXAMPLE).modules]
    assert [(trim.adc, trim.offset) for trim in trims] == [("PC0", 0), ("PC0", 0), ("PC0", -3)]
    images = build_robot(three_carts.controller, EXAMPLE, tmp_path)
    assert [(image.module, image.hex.parent.name) for image in images] == [
        (n, f"module-{n}") for n in range(3)
    ]
