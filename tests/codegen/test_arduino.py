import json
import subprocess
from dataclasses import replace

import pytest
from elftools.elf.elffile import ELFFile

from evoflash.circuit.builder import Builder
from evoflash.circuit.channels import Channel, Interface
from evoflash.circuit.controller import Controller
from evoflash.codegen.export import export, render_c
from evoflash.common.errors import InputError

from support.oracle import Oracle
from support.random_circuits import random_mlp_controller
from support.tools import require

MLP = random_mlp_controller(0, 12, 20, 4)
SKETCH = "examples/FixedRate/FixedRate.ino"
FILES = ["src/walk.h", "src/walk.c", "library.properties", "library.json", SKETCH]

# All of the core that the sketch may use. The clock is read from standard input.
HOST_CORE = """
#include <stdio.h>
static unsigned long now;
static unsigned long micros() { return now; }
static struct {
    void begin(long) {}
    void print(int value) { printf("%d", value); }
    void print(char letter) { putchar(letter); }
    void println() { printf("%lu\\n", now); }
} Serial;
#include "walk/examples/FixedRate/FixedRate.ino"
#include "walk.c"
int main() { setup(); while (scanf("%lu", &now) == 1) loop(); }
"""


def library(controller, folder):
    export(controller, folder, target="arduino", name="walk")
    return folder / "walk"


def test_the_library_has_the_c_export_and_both_manifests(tmp_path):
    assert export(MLP, tmp_path, target="arduino", name="walk") == [tmp_path / "walk" / f for f in FILES]
    root = tmp_path / "walk"
    assert {file.name: file.read_text() for file in (root / "src").iterdir()} == render_c(MLP, "walk")
    manifest = json.loads((root / "library.json").read_text())
    lines = (root / "library.properties").read_text().splitlines()
    properties = dict(line.split("=", 1) for line in lines if not line.startswith("#"))
    assert (manifest["name"], manifest["version"]) == (properties["name"], properties["version"])
    assert manifest["headers"] == properties["includes"] == "walk.h"


def test_arduino_builder_builds_the_example_and_it_sets_no_pin(tmp_path):
    require("arduino-builder", "avr-gcc")
    root = library(MLP, tmp_path / "libraries")
    (tmp_path / "build").mkdir()
    command = ["arduino-builder", "-compile", "-fqbn", "arduino:avr:uno", "-warnings", "all"]
    command += ["-hardware", "/usr/share/arduino/hardware", "-hardware", "/usr/share/arduino-builder"]
    command += ["-tools", "/usr/bin", "-libraries", root.parent, "-build-path", tmp_path / "build"]
    # Debian's core needs this with Debian's compiler.
    command += ["-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"]
    result = subprocess.run([*command, root / SKETCH], capture_output=True, text=True)
    log = result.stdout + result.stderr
    assert result.returncode == 0, log
    assert not [line for line in log.splitlines() if "warning" in line.lower() and "walk" in line]
    with (tmp_path / "build/FixedRate.ino.elf").open("rb") as stream:
        symbols = {symbol.name for symbol in ELFFile(stream).get_section_by_name(".symtab").iter_symbols()}
    assert "main" in symbols
    assert not [name for name in symbols if name.startswith(("digital_pin", "port_to"))]


def test_the_example_keeps_the_period_and_users_text_stays_text(tmp_path):
    require("g++")
    names = ["*/ #error escaped /*", "two\n#error lines", "ends in \\", "{{ 7 * 7 }}"]
    channels = [Channel(name=name, range=(-900, 900), safe=100 * i) for i, name in enumerate(names)]
    builder = Builder(Interface.of(channels, channels))
    controller = Controller(builder.finish(builder.inputs()), 0.001)
    root = library(controller, tmp_path)
    (tmp_path / "main.cpp").write_text(HOST_CORE)
    subprocess.run(["g++", "-Wall", "-Werror", "-I", root / "src", "main.cpp"], cwd=tmp_path, check=True)
    clock = "999 1000 1001 2300 2999 3000 9500 9501 10499 10500"
    result = subprocess.run([tmp_path / "a.out"], input=clock, capture_output=True, text=True, check=True)
    outputs = Oracle(controller.circuit).step([0, 100, 200, 300])
    printed = [list(map(int, line.split())) for line in result.stdout.splitlines()]
    assert printed == [[*outputs, time] for time in (1000, 2300, 3000, 9500, 10500)]


def test_an_earlier_export_is_replaced_and_the_same_controller_gives_the_same_bytes(tmp_path):
    library(replace(MLP, period=0.5), tmp_path / "a")
    again, fresh = library(MLP, tmp_path / "a"), library(MLP, tmp_path / "b")
    assert [(again / file).read_bytes() for file in FILES] == [(fresh / file).read_bytes() for file in FILES]


@pytest.mark.parametrize("file", FILES)
def test_nothing_is_written_if_one_file_was_edited(tmp_path, file):
    root = library(MLP, tmp_path)
    (root / file).write_text((root / file).read_text() + " ")
    before = [(root / each).read_bytes() for each in FILES]
    with pytest.raises(InputError, match="edited"):
        library(replace(MLP, period=0.5), tmp_path)
    assert [(root / each).read_bytes() for each in FILES] == before


@pytest.mark.parametrize(
    ("name", "reason"), [("Arduino", "header"), ("wire", "header"), ("../up", "identifier")]
)
def test_a_bad_name_is_refused(tmp_path, name, reason):
    with pytest.raises(InputError, match=reason):
        export(MLP, tmp_path / "out", target="arduino", name=name)
    assert not list(tmp_path.iterdir())
