import re
from pathlib import Path

import pytest
from robots import robot_of, talking_controller

from evoflash.errors import InputError
from evoflash.firmware.boards import load_board
from evoflash.firmware.build import build_robot
from evoflash.firmware.robot_file import load_robot

SENSORS = {"a": {"adc": "PA0"}, "b": {"adc": "PA1"}}
MODULE = {"board": "stm32f405", "sensors": SENSORS, "actuators": {"motor": {"pwm": "PC6"}}}
EXAMPLE = Path(__file__).parents[2] / "examples" / "robots" / "pendulums.toml"


def motor(**keys):
    return {"actuators": {"motor": {"pwm": "PC6"} | keys}}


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
        (motor(limits=[5, 1]), "low below high"),
        (motor(limits=[-9000, 0]), "outside its range"),
        (motor(limits=[100, 200]), "the safe value of motor, 0, is outside its limits"),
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
