import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

from evoflash.circuit.builder import Builder
from evoflash.circuit.channels import Channel, Interface
from evoflash.circuit.controller import Controller
from evoflash.circuit.inspection import inspect
from evoflash.circuit.network import Link, Network, Node
from evoflash.cli.output.inspection import describe
from evoflash.codegen.export import export, render_c
from evoflash.common.errors import InputError

from support.random_circuits import random_circuit, random_mlp_controller
from support.tools import require

MLP = random_mlp_controller(0, 3, 5, 2)
AWKWARD_TEXTS = [
    "*/ #error escaped /*",
    "**//**/*/",
    "two\n#error lines\r#error more",
    "splice *\\\n/ #error",
    "ends in \\",
    "trigraph ???/",
    "{{ 7 * 7 }} {% raw %}",
    "nul \0 and reversed \u202e",
    "°/s",
    "int",
    "9",
]


def random_exports(count):
    return {f"c{seed}": render_c(Controller(random_circuit(seed), 0.01), f"c{seed}") for seed in range(count)}


def test_a_saved_controller_exports_the_same_bytes_in_another_process_without_numba(tmp_path):
    controller = Controller(random_circuit(5), 0.01)
    controller.save(tmp_path / "controller.json")
    script = (
        "import sys; from evoflash.codegen.export import export;"
        "export('controller.json', 'a/b', name='walk');"
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert {file.name: file.read_text() for file in (tmp_path / "a/b").glob("*.[ch]")} == render_c(
        controller, "walk"
    )


def test_the_header_describes_the_controller():
    angle = Channel(name="angle", unit="rad", range=(-100, 2047), scale=0.25, offset=-1.5, safe=3)
    builder = Builder(Interface.of([angle], [Channel(name="force", unit="N", range=(-9, 9))]))
    controller = Controller(builder.finish(builder.inputs()), 0.005)
    header = render_c(controller, "walk")["walk.h"]
    assert re.search(r"0 +angle +-100\.\.2047 +3 +0\.25 +-1\.5 +rad\n.*0 +force +-9\.\.9 ", header, re.DOTALL)
    assert "#define WALK_PERIOD_US 5000UL" in header
    assert f'#define WALK_HASH "{controller.hash}"' in header


def test_a_cortex_m0_object_is_self_contained_and_the_header_is_right_about_its_state(bench):
    exports = random_exports(20)
    bench.gather(exports)
    checks = ['#include "all.c"']
    for name, files in exports.items():
        size = re.search(r"(\d+) bytes of state", files[f"{name}.h"])[1]
        checks.append(f"typedef char {name}_size[sizeof({name}_state_t) == {size} ? 1 : -1];")
    bench.write({"checked.c": "\n".join(checks) + "\n"})
    target = ["-target", "thumb-freestanding-eabi", "-mcpu=cortex_m0", "-ffreestanding"]
    bench.compile(*target, "-Os", "-c", "checked.c", "-o", "m0.o")
    with (bench.folder / "m0.o").open("rb") as stream:
        elf = ELFFile(stream)
        symbols = [s for s in elf.get_section_by_name(".symtab").iter_symbols() if s.name]
        assert not [s.name for s in elf.iter_sections() if s["sh_flags"] & 1 and s["sh_size"]], "writable"
    needed = {s.name for s in symbols if s["st_shndx"] == "SHN_UNDEF"}
    # A compiler may turn any loop into a block copy or fill; division, float or 64 bits would show here.
    assert not {name for name in needed if not re.match("__aeabi_(mem|unwind)", name)}
    offered = {s.name for s in symbols if s["st_info"]["bind"] == "STB_GLOBAL"} - needed
    assert offered == {f"{name}_{verb}" for name in exports for verb in ("reset", "step", "checksum")}


def test_it_compiles_as_cpp_with_c_linkage(bench):
    bench.gather(random_exports(12))
    bench.compile("-x", "c++", "-O0", "-c", "all.c", "-o", "cpp.o", standard="c++11")
    with (bench.folder / "cpp.o").open("rb") as stream:
        assert ELFFile(stream).get_section_by_name(".symtab").get_symbol_by_name("c3_step"), "not mangled"


def test_users_text_stays_text(bench):
    channels = [Channel(name=text, unit=text, range=(-4096, 4096)) for text in AWKWARD_TEXTS]
    builder = Builder(Interface.of(channels, channels))
    signal = builder.inputs()
    for text in AWKWARD_TEXTS:
        signal = builder.select(text, signal, np.arange(signal.size))
    network = Network((Node("tanh", 0, (Link(0, 9),)),), (0,) * signal.size)
    signal = builder.graph("*/ graph", signal, [network])
    builder.delay("*/ delay", signal.name, signal.size)
    notes = {text: f"of {text}" for text in AWKWARD_TEXTS}
    files = render_c(Controller(builder.finish(signal), 0.01, notes=notes), "walk")
    bench.gather({"walk": files})
    bench.compile("-trigraphs", "-O0", "-c", "walk.c")
    assert "of {{ 7 * 7 }} {% raw %}" in files["walk.h"]
    assert "°/s" in files["walk.h"]
    assert all(line.isprintable() for text in files.values() for line in text.split("\n"))


def test_each_joint_keeps_its_own_macros_and_its_unit(bench, tmp_path):
    joints = [
        "leg-1",
        "leg_1",
        "leg 1",
        "Leg.1",
        "leg_1_1",
        "leg_1_scale",
        "arm/elbow",
        "2nd hip",
        "hüfte",
        "膝",
        "9",
    ]
    channels = [
        Channel(name=name, unit="rad/s", range=(-9, 9), scale=index + 1.0)
        for index, name in enumerate(joints)
    ]
    builder = Builder(Interface.of(channels, channels))
    controller = Controller(
        builder.finish(builder.select("same", builder.inputs(), np.arange(len(joints)))), 0.01
    )
    files = render_c(controller, "walk")
    bench.gather({"walk": files})
    bench.compile("-O0", "-c", "walk.c")
    macros = dict(re.findall(r"#define (WALK_OUT_\w+) (\S+)", files["walk.h"], re.ASCII))
    scales = {int(value): macros[f"{name}_SCALE"] for name, value in macros.items() if value.isdigit()}
    assert scales == {index: f"{index + 1}.0f" for index in range(len(joints))}
    assert (macros["WALK_OUT_LEG_1"], macros["WALK_OUT_LEG_1_1"], macros["WALK_OUT_2ND_HIP"]) == (
        "0",
        "1",
        "7",
    )
    (module,) = export(controller, tmp_path / "py", target="micropython")
    for text in (files["walk.h"], module.read_text("utf-8")):
        assert re.findall(r"^ ?[*#] +\d+ +(.+?) +-9\.\.9 .* rad/s$", text, re.M) == joints * 2


def test_notes_are_stored_outside_the_hash_and_shown_beside_their_channels(tmp_path):
    channel = MLP.interface.outputs[1].name
    replace(MLP, notes={channel: "hip0, hip1"}).save(tmp_path / "noted.json")
    assert Controller.load(tmp_path / "noted.json").hash == MLP.hash
    assert '"version": 2' in (tmp_path / "noted.json").read_text()
    assert "notes" not in MLP.to_json(tmp_path / "plain.json")
    texts = [describe(inspect(tmp_path / "noted.json"), MLP.circuit)]
    for target in ("c", "micropython"):
        texts.append(export(tmp_path / "noted.json", tmp_path / target, target=target)[0].read_text())
    assert all(re.search(f"{channel} .* hip0, hip1$", text, re.M) for text in texts)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        *((name, "not a C identifier") for name in ("", "2legs", "my-robot", "../up", "walk\n", "größe")),
        *((name, "keyword") for name in ("int", "class", "restrict")),
        *((name, "reserved") for name in ("_walk", "a__b", "walk_")),
        ("stdint", "standard header"),
        ("w" * 300, "longer than"),
    ],
)
def test_a_bad_name_is_refused(tmp_path, name, reason):
    with pytest.raises(InputError, match=reason):
        export(MLP, tmp_path / "out", name=name)
    assert not list(tmp_path.iterdir())


def test_an_unknown_target_or_unusable_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="unknown target 'rust'"):
        export(MLP, tmp_path, target="rust")
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match="cannot write"):
        export(MLP, tmp_path / "file")
    assert (tmp_path / "file").read_text() == "mine"


def test_an_earlier_export_is_replaced_even_with_windows_line_ends(tmp_path):
    header, source, cmake = export(MLP, tmp_path)
    source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n"))
    faster = replace(MLP, period=0.001)
    assert export(faster, tmp_path) == [tmp_path / "controller.h", tmp_path / "controller.c", cmake]
    assert faster.hash in header.read_text()
    assert sorted(tmp_path.iterdir()) == [source, cmake, header]


@pytest.mark.parametrize(
    "obstacle", ["foreign", "binary", "empty", "edited", "link", "broken link", "folder"]
)
def test_nothing_is_written_if_one_file_is_not_ours(tmp_path, obstacle):
    source = tmp_path / "controller.c"
    ours = render_c(MLP, "controller")["controller.c"].encode()
    (tmp_path / "elsewhere").write_bytes(ours)
    contents = {
        "foreign": b"int mine;\n",
        "binary": b"\xff\xfe",
        "empty": b"",
        "edited": ours + b"/* tuned */",
    }
    if obstacle in contents:
        source.write_bytes(contents[obstacle])
    elif obstacle == "folder":
        source.mkdir()
    else:
        source.symlink_to("elsewhere" if obstacle == "link" else "nowhere")
    before = source.lstat()
    with pytest.raises(InputError, match=r"controller\.c exists"):
        export(MLP, tmp_path)
    assert (source.lstat().st_ino, source.lstat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert not (tmp_path / "controller.h").exists()


def test_an_unknown_goal_is_refused(tmp_path):
    with pytest.raises(InputError, match="did you mean 'speed'"):
        export(MLP, tmp_path, optimize="sped")
    assert not list(tmp_path.iterdir())


def test_the_unit_constants_convert_and_never_clash(bench):
    channels = [
        Channel(name=name, range=(-9, 9), scale=0.25 * (index + 1), offset=-1.5)
        for index, name in enumerate(["arm angle", "arm_angle", "arm-angle-scale", "°"])
    ]
    builder = Builder(Interface.of(channels, channels))
    bench.write(render_c(Controller(builder.finish(builder.inputs()), 0.01), "walk"))
    checks = "WALK_IN_ARM_ANGLE_1 == 1 && WALK_OUT_3 == 3 && 8 * WALK_IN_ARM_ANGLE_1_SCALE + WALK_OUT_3_OFFSET > 2.4f"
    checks += " && WALK_IN_ARM_ANGLE_SCALE < 0.3f && WALK_IN_ARM_ANGLE_SCALE_2 == 2"
    bench.write({"main.c": f'#include "walk.h"\nint main(void) {{ return !({checks}); }}\n'})
    bench.compile("main.c", "-o", "main", warnings=["-Werror", "-Wno-constant-logical-operand"])
    subprocess.run([bench.folder / "main"], check=True)


def test_a_cmake_project_runs_the_self_test_which_sees_a_wrong_build(tmp_path):
    require("cmake", "make", "cc")
    source = export(MLP, tmp_path / "my net", name="walk", self_test=True)[1]
    export(Controller(random_circuit(5), 0.01), tmp_path, name="turn", optimize="size", self_test=True)
    (tmp_path / "main.c").write_text(
        '#include "walk.h"\n#include "turn.h"\nint main(void) { return walk_self_test() + 100 * !!turn_self_test(); }'
    )
    (tmp_path / "CMakeLists.txt").write_text(
        'cmake_minimum_required(VERSION 3.13)\nproject(robot C)\ninclude("my net/walk.cmake")\ninclude(turn.cmake)\n'
        "add_executable(walk main.c)\ntarget_link_libraries(walk PRIVATE evoflash::walk evoflash::turn)\n"
    )
    flags = "-DCMAKE_C_FLAGS=-O2 -Wall -Wextra -Wconversion -Werror"
    subprocess.run(["cmake", "-B", "build", flags], cwd=tmp_path, check=True)

    def status():
        subprocess.run(["cmake", "--build", "build", "--clean-first"], cwd=tmp_path, check=True)
        return subprocess.run([tmp_path / "build/walk"]).returncode

    assert status() == 0
    source.write_text(source.read_text().replace("return sum;", "return sum + 4096;"))
    assert status() == 1


@pytest.mark.parametrize("target", ["c", "micropython", "arduino"])
def test_a_period_that_would_be_written_as_zero_is_refused(target, tmp_path):
    with pytest.raises(InputError, match="whole microseconds"):
        export(replace(MLP, period=1e-9), tmp_path, target=target)
    assert not list(tmp_path.iterdir())
