"""The runtime as an Arduino library: built by arduino-builder, and run on the emulated Uno."""

import struct
import subprocess
from dataclasses import replace

import pytest

from evoflash.common.errors import InputError
from evoflash.firmware import protocol
from evoflash.firmware.avr import Avr
from evoflash.firmware.build import build, build_module
from evoflash.firmware.emulate import emulate_image
from evoflash.firmware.hardware.robot_file import Module
from evoflash.hil.validate.harness import hil

from support.boards.micropython_bench import passing_through
from support.tools import require

WIRING = {
    "board": "arduino",
    "id": 0,
    "sensors": {"angle": {"adc": "A2"}},
    "actuators": {"motor": {"pwm": 5, "safe_duty": 50}},
}
HANGING_HOOK = """
#include <Arduino.h>
#include "ef_user.h"
void ef_user_start() {}
bool ef_user_sense(uint32_t, int16_t *sensors) { while (sensors[0] < -2000) { delay(1); } return true; }
void ef_user_drive(const int16_t *) {}
"""


def compiled(image, folder, board="uno"):
    """The flash contents of the library's example."""
    require("arduino-builder", "avr-gcc")
    folder.mkdir()
    command = ["arduino-builder", "-compile", "-fqbn", f"arduino:avr:{board}", "-warnings", "all"]
    command += ["-hardware", "/usr/share/arduino/hardware", "-hardware", "/usr/share/arduino-builder"]
    command += ["-tools", "/usr/bin", "-libraries", image.library.parent, "-build-path", folder]
    command += ["-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"]
    result = subprocess.run(
        [*command, image.library / "examples/Module/Module.ino"], capture_output=True, text=True
    )
    log = result.stdout + result.stderr
    assert result.returncode == 0, log
    assert not [line for line in log.splitlines() if "warning" in line.lower() and "Evoflash" in line]
    subprocess.run(
        ["avr-objcopy", "-Obinary", "-R.eeprom", "Module.ino.elf", "sketch.bin"], cwd=folder, check=True
    )
    return folder / "sketch.bin"


def test_the_harness_passes_on_the_sketch(controller, tmp_path):
    sketch = compiled(build(controller, tmp_path / "libraries", board="arduino"), tmp_path / "build")
    uno = build(passing_through(), tmp_path, board="uno")
    with emulate_image(replace(uno, bin=sketch)) as emulated:
        result = hil(controller, ports=[emulated.port])
    assert result.passed, result.failure
    assert result.boards[0].board == "arduino"


def test_armed_it_drives_and_a_hung_hook_ends_in_safe_values(tmp_path):
    (tmp_path / "hooks.cpp").write_text(HANGING_HOOK)
    module = Module.model_validate({**WIRING, "hooks": str(tmp_path / "hooks.cpp")})
    chip = Avr(
        compiled(
            build_module(passing_through(), module, tmp_path / "libraries"), tmp_path / "build"
        ).read_bytes()
    )

    def settled_duty(millivolts, seconds=0.05):
        chip.set_analogue(2, millivolts)
        chip.elapse(seconds)
        return chip.duty(5, 0.1)

    assert settled_duty(4000) == pytest.approx(0.5, abs=0.02)
    chip.exchange(protocol.encode(protocol.HELLO, 1, 1, b"\x01"))
    chip.exchange(protocol.encode(protocol.ARM, 1, 2, struct.pack("<H", 60000)))
    assert settled_duty(4000) == pytest.approx(0.8, abs=0.02)
    assert settled_duty(1000) == pytest.approx(0.2, abs=0.02)
    assert settled_duty(0, 0.03) == pytest.approx(0.2, abs=0.02)  # hung
    assert settled_duty(4000, 0.3) == pytest.approx(0.5, abs=0.02)


def test_an_open_switch_refuses_the_host_and_closing_it_arms(tmp_path):
    image = build_module(
        passing_through(), Module.model_validate({**WIRING, "arm_pin": 7}), tmp_path / "libraries"
    )
    chip = Avr(compiled(image, tmp_path / "build").read_bytes())
    chip.set_analogue(2, 4000)
    chip.set_digital(7, True)
    chip.elapse(0.4)
    chip.exchange(protocol.encode(protocol.HELLO, 1, 1, b"\x01"))
    reply = chip.exchange(protocol.encode(protocol.ARM, 1, 2, struct.pack("<H", 60000)))
    assert reply == protocol.encode(protocol.REFUSAL, 1, 2, bytes([protocol.REFUSED_SWITCH_OPEN]) + b"7")
    assert chip.duty(5, 0.1) == pytest.approx(0.5, abs=0.02)
    chip.set_digital(7, False)
    chip.elapse(0.2)
    assert chip.duty(5, 0.1) > 0.7


def test_a_module_with_two_neighbours_builds_for_a_mega(tmp_path):
    module = Module.model_validate({**WIRING, "id": 1, "left": 0, "right": 2, "arm_pin": 7})
    image = build_module(passing_through(), module, tmp_path / "libraries")
    assert compiled(image, tmp_path / "build", "mega:cpu=atmega2560").stat().st_size > 0


@pytest.mark.parametrize(
    ("wire", "reason"),
    [({"servo": 9}, "from a hook"), ({"pwm": "3}; int x = {", "safe_duty": 50}, "a number or a name")],
)
def test_what_the_arduino_api_lacks_is_refused(tmp_path, wire, reason):
    with pytest.raises(InputError, match=reason):
        build_module(
            passing_through(), Module.model_validate({**WIRING, "actuators": {"motor": wire}}), tmp_path
        )
