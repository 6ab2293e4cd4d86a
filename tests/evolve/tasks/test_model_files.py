"""URDF and MJCF as people bring them, and the commands that take any kind of body."""

import math
import struct
from itertools import product
from pathlib import Path

import mujoco
import numpy as np
import pytest
from scipy.spatial import ConvexHull

from evoflash import api
from evoflash.common.errors import InputError
from evoflash.evolve.tasks.mujoco import limits
from evoflash.evolve.tasks.mujoco.source import (
    add_floor_if_none,
    compile_spec,
    files_of,
    lists_all_sensors,
    load_spec,
)

from support.command_line import evoflash
from support.studies import rows

SPIDER = Path(__file__).parents[3] / "examples/spider/body.toml"
BOX = '<box size="0.3 0.16 0.04"/>'
LIMB = '<origin xyz="0 0 -0.05"/><geometry><box size="0.02 0.02 0.1"/></geometry>'
TYRE = '<origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.05" length="0.02"/></geometry>'
LIMIT = '<limit effort="2" velocity="6" lower="-1" upper="1"/>'
NESTED_COPIES = '<replicate count="50"><replicate count="50"><body/></replicate></replicate>'
CORNERS = [(f"{x}{y}", f"{0.12 - 0.24 * x} {0.1 - 0.2 * y} 0") for x in (0, 1) for y in (0, 1)]


def link(name, solid=LIMB, mass=0.1, inertia=1e-4, more=""):
    moments = f'ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"'
    inertial = f'<inertial><mass value="{mass}"/><inertia {moments}/></inertial>' if mass else ""
    return f'<link name="{name}">{inertial}{solid and f"<collision>{solid}</collision>"}{more}</link>\n'


def joint(name, parent, child, kind="revolute", at="0 0 0", more=LIMIT, axis="0 1 0"):
    ends = f'<parent link="{parent}"/><child link="{child}"/><origin xyz="{at}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}<axis xyz="{axis}"/>{more}</joint>\n'


def robot(*parts, shape=BOX, **trunk):
    trunk = link("trunk", f"<geometry>{shape}</geometry>", **({"mass": 1, "inertia": 0.005} | trunk))
    return f'<robot name="r">\n{trunk}{"".join(parts)}</robot>'


def legs(kind="revolute", hip=LIMIT, knee=LIMIT, **links):
    return "".join(
        link(f"thigh{n}", **links)
        + link(f"shin{n}", **links)
        + joint(f"hip{n}", "trunk", f"thigh{n}", kind, at, hip)
        + joint(f"knee{n}", f"thigh{n}", f"shin{n}", kind, "0 0 -0.1", knee)
        for n, at in CORNERS
    )


def wheels(*names):
    return "".join(
        link(f"tyre{n}", TYRE)
        + joint(name, "trunk", f"tyre{n}", "continuous", at, '<limit effort="0.3" velocity="20"/>')
        for name, (n, at) in zip(names, CORNERS, strict=True)
    )


def write_box(path, half=(0.15, 0.08, 0.02), centre=(0, 0, 0)):
    points = np.array(list(product((-1, 1), repeat=3))) * half + centre
    hull, faces = ConvexHull(points), b""
    for (a, b, c), plane in zip(points[hull.simplices], hull.equations, strict=True):
        corners = (a, b, c) if np.cross(b - a, c - a) @ plane[:3] > 0 else (a, c, b)
        faces += struct.pack("<12fH", *plane[:3], *np.ravel(corners), 0)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(80) + struct.pack("<I", len(hull.simplices)) + faces)
    return path


@pytest.fixture
def write(tmp_path):
    def written(text, name="pkg/urdf/robot.urdf"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return written


def started(path):
    spec = load_spec(path)
    add_floor_if_none(spec)
    model = compile_spec(spec, str(path))
    data = mujoco.MjData(model)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_forward(model, data)
    return model, data


def assert_it_stands(model, data):
    start = data.qpos.copy()
    mujoco.mj_step(model, data, round(2 / model.opt.timestep))
    assert data.qpos[2] == pytest.approx(start[2], abs=0.01)
    assert data.qpos == pytest.approx(start, abs=0.12)
    assert np.abs(data.qvel).max() < 0.02
    assert data.ncon
    assert not data.warning.number.any()


def test_a_urdf_gets_a_floor_a_free_base_and_the_servos_of_its_limits(write, caplog):
    model, data = started(path := write(robot(legs())))
    assert data.qpos[2] == pytest.approx(0.2, abs=1e-4)
    assert_it_stands(model, data)
    found = api.body(path)
    assert found.mass == pytest.approx(1.8)
    assert {(own.drive, own.range, own.stall, round(own.free_speed, 9)) for own in found.joints} == {
        ("position", (-1, 1), 2, 6)
    }
    assert not caplog.text
    assert not lists_all_sensors(model)


@pytest.mark.parametrize(
    ("kind", "limit"),
    [
        ("continuous", ""),
        ("revolute", '<limit effort="0" velocity="0" lower="0" upper="0"/>'),
        ("revolute", '<limit effort="1000" velocity="100" lower="-1e16" upper="1e16"/>'),
    ],
)
def test_legs_with_placeholder_limits_get_servos_that_suit_them(write, caplog, kind, limit):
    model, data = started(write(robot(legs(kind, limit, limit))))
    assert_it_stands(model, data)
    assert model.actuator_ctrlrange == pytest.approx(np.tile([-math.pi / 2, math.pi / 2], (8, 1)))
    assert 1 < model.actuator_forcerange.max() < 5
    assert "effort or velocity of 'hip00', 'knee00', 'hip01' and 5 more" in caplog.text


@pytest.mark.parametrize("links", [{"inertia": 0}, {"inertia": -1}, {"inertia": 100}, {"mass": 0}])
def test_missing_and_absurd_inertias_are_estimated(write, links):
    model, data = started(write(robot(legs(**links))))
    assert_it_stands(model, data)
    assert 1e-5 < model.body("shin00").inertia.max() < 2e-4


def test_a_link_with_no_mass_adds_none_to_the_link_that_it_is_fixed_to(write):
    camera = link("camera", mass=0) + joint("mount", "trunk", "camera", "fixed", "0 0 0.12", "")
    assert api.body(write(robot(legs(), camera))).mass == pytest.approx(1.8)


def test_a_knee_that_cannot_straighten_starts_bent_under_its_hip(write):
    model, data = started(write(robot(legs(knee=LIMIT.replace('"-1"', '"-2"').replace('"1"', '"-0.4"')))))
    assert data.qpos[7:9] == pytest.approx([0.6, -1.2])
    assert_it_stands(model, data)


@pytest.mark.parametrize("kind", ["fixed", "floating"])
def test_a_world_link_does_not_hold_the_robot(write, kind):
    anchor = '<link name="world"/>' + joint("anchor", "world", "trunk", kind, "0 0 3", "")
    model, data = started(write(robot(legs(), anchor)))
    assert (model.nv, data.qpos[2]) == (14, pytest.approx(0.2, abs=1e-4))
    assert_it_stands(model, data)


def test_wheels_get_gear_motors_and_casters_none(write):
    model, data = started(write(robot(wheels("left", "right", "caster_left", "caster_right"))))
    data.ctrl[:] = 10
    mujoco.mj_step(model, data, 400)
    assert model.actuator_ctrlrange.tolist() == [[-20, 20]] * 2
    assert data.qvel[0] == pytest.approx(0.5, rel=0.03)


@pytest.mark.parametrize(
    "tag",
    [
        '<transmission name="t"><joint name="c"/></transmission>',
        '<ros2_control><joint name="c"><command_interface/></joint><joint name="d"/></ros2_control>',
    ],
)
def test_only_joints_with_a_transmission_are_driven(write, tag):
    drives = [own.drive for own in api.body(write(robot(wheels(*"abcd"), tag))).joints]
    assert drives == ["passive", "passive", "velocity", "passive"]


def test_a_mimic_joint_follows_its_leader(write):
    mimic = '<mimic joint="hip00" multiplier="-0.5" offset="0.1"/>'
    flag = link("flag") + joint("wave", "trunk", "flag", at="0 0 0.2", more=LIMIT + mimic)
    model, data = started(write(robot(legs(), flag)))
    data.actuator("hip00").ctrl = 0.4
    mujoco.mj_step(model, data, 200)
    assert model.nactuator == 8
    assert data.joint("wave").qpos == pytest.approx(0.1 - 0.5 * data.joint("hip00").qpos, abs=0.01)
    assert data.joint("hip00").qpos > 0.3


def test_a_slide_holds_its_load(write):
    limit = '<limit effort="20" velocity="4" lower="0" upper="0.01"/>'
    mast = link("mast") + joint("lift", "trunk", "mast", "prismatic", "0 0 0.2", limit, "0 0 1")
    model, data = started(write(robot(legs(), mast)))
    data.actuator("lift").ctrl = 0.005
    assert_it_stands(model, data)
    assert data.joint("lift").qpos == pytest.approx(0.005, abs=5e-4)


def test_only_links_that_overlap_at_rest_pass_through_each_other(write):
    hub = link("hub", "", mass=0) + joint("pan", "trunk", "hub", at="0 0 0.1", axis="0 0 1")
    model, data = started(write(robot(legs(), hub, link("head"), joint("nod", "hub", "head"))))
    assert model.nexclude == 1
    assert_it_stands(model, data)


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("package://pkg/meshes/trunk.stl", "pkg/meshes/trunk.stl"),
        ("package://renamed/meshes/trunk.stl", "pkg/meshes/trunk.stl"),
        ("package://trunk.stl", "pkg/urdf/assets/trunk.stl"),
        ("../meshes/trunk.stl", "pkg/meshes/trunk.stl"),
        ("file:///home/maker/ws/meshes/trunk.stl", "pkg/meshes/trunk.stl"),
        ("meshes\\Trunk.STL", "pkg/urdf/meshes/trunk.stl"),
        ("meshes/trunk.dae", "pkg/urdf/meshes/trunk.stl"),
    ],
)
def test_meshes_are_found_and_visual_ones_not_needed(write, tmp_path, name, place):
    mesh = write_box(tmp_path / place)
    visual = '<visual><geometry><mesh filename="gone.dae"/></geometry><material name="red"/></visual>'
    red = '<material name="red"><color rgba="1 0 0 1"/></material>'
    path = write(robot(red, shape=f'<mesh filename="{name}"/>', more=visual))
    model, data = started(path)
    assert data.qpos[2] == pytest.approx(0.02, abs=1e-4)
    assert model.geom_rgba[1].tolist() == [1, 0, 0, 1]
    assert files_of(path) == [path, mesh]


def test_meshes_with_one_name_stay_apart_and_keep_their_place_and_scale(write, tmp_path):
    write_box(tmp_path / "pkg/a/part.stl")
    write_box(tmp_path / "pkg/b/part.stl", (10, 20, 30), (0, 0, 100))
    solid = '<geometry><mesh filename="package://pkg/b/part.stl" scale="0.001 0.001 -0.001"/></geometry>'
    foot = link("foot", solid) + joint("ankle", "trunk", "foot")
    _, data = started(write(robot(foot, shape='<mesh filename="package://pkg/a/part.stl"/>')))
    assert data.qpos[2] == pytest.approx(0.13, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("trunk.stl", "  vertex {} {} {}\r\n"),
        ("trunk.obj", "v {} {} {}\nvn 0 0 -1\n"),
        ("pieces.obj", "o piece\nv {} {} {}\n"),  # MuJoCo's own reader takes only the first object's faces
    ],
)
def test_a_mesh_may_be_text(write, name, line):
    path = write(robot(shape=f'<mesh filename="{name}"/>'), "r.urdf")
    lines = [line.format(*corner) for corner in product((-0.1, 0.1), (-0.1, 0.1), (-0.03, 0.01))]
    write("".join(lines), name)
    assert started(path)[1].qpos[2] == pytest.approx(0.03, abs=1e-4)
    for damaged in ("", "".join(lines[:4]), line.format(1, 2, "x")):
        write(damaged, name)
        with pytest.raises(InputError, match=f"{name} is damaged, empty or flat"):
            load_spec(path)


def test_what_other_tools_leave_in_a_urdf_does_no_harm(write):
    gazebo = '<gazebo><sensor:camera name="eye"/><material>Grey</material></gazebo>'
    text = robot(legs(), gazebo).replace('xyz="0 0 -0.1"', 'xyz="$(optenv KNEE 0 0 -0.1)"')
    only_visuals = text.replace("collision>", "visual>")
    assert_it_stands(*started(write(f'\n<?xml version="0.0" ?><!-- <mujoco> -->{only_visuals}', "robot.xml")))


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (robot(), "r.urdf.xacro", "xacro FILE > robot.urdf"),
        (robot('<xacro:leg side="1"/>'), "r.urdf", "is a xacro file"),
        (
            robot(shape='<mesh filename="t.dae"/>'),
            "r.urdf",
            "line 2: .*collision mesh 't.dae'; save it .* as STL",
        ),
        (robot(shape='<mesh filename="t.stl"/>'), "r.urdf", "line 2: cannot find the mesh 't.stl'"),
        (robot(link("spare")), "r.urdf", "nothing joins 'trunk' and 'spare'"),
        (robot(legs())[:-3], "r.urdf", "not valid XML.*line 19"),
        (robot(legs()).replace("0 0 -0.1", "0 0 x"), "r.urdf", "'xyz'.*line 6"),
        (robot(legs(knee='<mimic joint="hip"/>')), "r.urdf", "'knee00' mimics 'hip'"),
        (robot(legs(hip='<limit velocity="fast"/>')), "r.urdf", "velocity='fast' is not a number"),
        ('<robot name="r"><link name="a"/></robot>', "r.urdf", "no link has a <collision>"),
        (robot(*(link(n) + joint(n, "trunk", n) for n in range(65))), "r.urdf", "65 driven joints"),
        (robot('<link name="a"/>' * 3000), "r.urdf", "3,001 links, and the limit is 2,048"),
        (f"<mujoco><worldbody>{'<body/>' * 3000}</worldbody></mujoco>", "r.xml", "3,000 bodies"),
        (f"<mujoco><worldbody>{NESTED_COPIES}</worldbody></mujoco>", "r.xml", "2,501 bodies"),
        ("", "r.urdf", "neither MJCF nor URDF"),
        (
            '<mujoco><worldbody><replicate count="99999999"/></worldbody></mujoco>',
            "r.xml",
            "99,999,999 copies",
        ),
        ('[task]\nname = "mujoco"', "r.toml", "an experiment, not a body file"),
    ],
    ids=lambda value: "" if "<" in value else value[:24],
)
def test_a_refusal_names_the_file_and_the_cause(write, text, name, message):
    with pytest.raises(InputError, match=rf"{name}: .*{message}"):
        load_spec(write(text, name))


def test_files_past_their_limits_are_refused_unread(write, tmp_path):
    path = write(robot(shape='<mesh filename="huge.stl"/>'), "r.urdf")
    for file, size in ((tmp_path / "huge.stl", limits.MAX_MESH_BYTES), (path, limits.MAX_XML_BYTES)):
        with file.open("ab") as stream:
            stream.truncate(size + 2**20)
        with pytest.raises(InputError, match=f"limit (is|of) {size // 2**20}"):
            load_spec(path)


def mjcf(scene="", height=0.0, more="", solid=""):
    return f"""<mujoco>{more}<worldbody>{scene}<body pos="0 0 {height}"><freejoint/>
      <inertial pos="0 0 0" mass="1" diaginertia="0.01 0.01 0.01"/>
      <geom type="box" size="0.1 0.1 0.05" contype="4" conaffinity="0"/>{solid}</body></worldbody></mujoco>"""


FLOOR = '<geom type="plane" size="0 0 1" conaffinity="4"/>'
LOST = '<compiler meshdir="../kit/assets"/><asset><mesh file="../../kit/assets/shell.stl"/></asset>'


@pytest.mark.parametrize("name", ["m.xml", "m.mjcf", "model"])
def test_mjcf_compiles_to_the_very_model_that_mujoco_makes(write, tmp_path, name):
    write_box(tmp_path / "shell.stl")
    write('<mujoco><asset><mesh file="shell.stl"/></asset></mujoco>', "assets.xml")
    asset = '<include file="assets.xml"/>'
    path = write(mjcf(FLOOR, more=asset, solid='<geom type="mesh" mesh="shell"/>'), name)
    ours, theirs = compile_spec(load_spec(path), name), mujoco.MjModel.from_xml_path(str(path))
    assert ours.__getstate__() == theirs.__getstate__()


@pytest.mark.parametrize(
    ("keys", "is_added", "height"),
    [
        ({"height": 1}, True, 0.05),
        ({"height": -1, "more": '<keyframe><key qpos="0 0 2 1 0 0 0"/></keyframe>'}, True, 0.05),
        ({"scene": FLOOR}, False, 0.05),
        ({"scene": FLOOR, "height": 0.048}, False, 0.048),
        ({"scene": FLOOR, "height": 1}, False, 1),
        ({"more": '<option density="1000"/>'}, False, 0),
    ],
)
def test_mjcf_gets_a_floor_if_it_has_no_scene_and_is_lifted_if_it_is_buried(write, keys, is_added, height):
    path = write(mjcf(**keys), "m.xml")
    assert add_floor_if_none(load_spec(path)) == is_added
    model, data = started(path)
    assert data.qpos[2] == pytest.approx(height, abs=1e-4)
    if is_added:
        assert_it_stands(model, data)


def test_a_misplaced_mesh_is_found_and_a_missing_one_left_out_if_it_is_only_for_show(write, tmp_path, caplog):
    shown = '<geom type="mesh" mesh="shell" contype="0" conaffinity="0"/>'
    with pytest.raises(InputError, match=r"shell\.stl"):
        started(write(mjcf(FLOOR, more=LOST, solid='<geom type="mesh" mesh="shell"/>'), "a/b/m.xml"))
    path = write(mjcf(FLOOR, more=LOST, solid=shown), "a/b/m.xml")
    assert started(path)[0].nmesh == 0
    assert "only for show: shell.stl" in caplog.text
    mesh = write_box(tmp_path / "a/kit/assets/shell.stl")
    assert files_of(path) == [path, mesh]


def test_a_warning_of_the_compiler_is_said_once(write, caplog):
    path = write(mjcf(FLOOR, more='<compiler settotalmass="2"/>'), "m.xml")
    started(path)
    api.body(path, path.with_name("saved.xml"))
    assert caplog.text.count("MuJoCo warns") == 1


@pytest.fixture(params=["body", "urdf", "mjcf"])
def any_body(request, write, tmp_path):
    write_box(tmp_path / "pkg/meshes/trunk.stl")
    if request.param == "body":
        return write(SPIDER.read_text(), "pkg/body.toml")
    if request.param == "urdf":
        return write(robot(legs(), shape='<mesh filename="package://pkg/meshes/trunk.stl"/>'))
    asset = '<compiler meshdir="meshes"/><asset><mesh file="trunk.stl"/></asset>'
    return write(mjcf(more=asset, solid='<geom type="mesh" mesh="trunk"/>'), "pkg/m.xml")


def test_a_saved_body_moves_as_its_source_does(any_body, tmp_path):
    (saved,) = api.body(any_body, tmp_path / "far/away/saved.xml").files
    ends, marks = [], set()
    for model, data in (started(any_body), started(saved)):
        data.ctrl += 0.2
        mujoco.mj_step(model, data, 100)
        ends.append(data.qpos.copy())
        marks.add(lists_all_sensors(model))
    assert ends[0] == pytest.approx(ends[1], abs=1e-3)
    assert marks == {any_body.suffix == ".toml"}


def test_saving_replaces_only_its_own_untouched_file(tmp_path):
    saved = tmp_path / "spider.xml"
    for _ in range(2):
        api.body(SPIDER, saved)
    saved.write_text(edited := saved.read_text().replace("0.005", "0.002"))
    with pytest.raises(InputError, match="edited since"):
        api.body(SPIDER, saved)
    with pytest.raises(InputError, match=r"must end in \.xml"):
        api.body(SPIDER, tmp_path / "spider.urdf")
    assert saved.read_text() == edited


def test_init_writes_a_body_that_the_body_command_lists(tmp_path):
    assert evoflash("init", "--body", cwd=tmp_path).returncode == 0
    listed = evoflash("body", "body.toml", cwd=tmp_path)
    assert "knee_1_right  position  -40 .. 40 deg  0.216 N m  13.1 rad/s" in listed.stdout
    assert not listed.stderr
    with pytest.raises(InputError, match="already exists"):
        api.init(tmp_path / "other.toml", body=True)
    with pytest.raises(InputError, match="where the body goes"):
        api.init(tmp_path / "new/body.toml", body=True)


def test_a_study_carries_a_body_file_and_a_urdf_with_its_mesh(write, tmp_path):
    experiment, _ = api.init(tmp_path / "study", body=True)
    write_box(tmp_path / "pkg/meshes/trunk.stl")
    write(robot(legs(), shape='<mesh filename="package://pkg/meshes/trunk.stl"/>'))
    task = experiment.read_text().replace("seed = 1", "seeds = 1") + 'seconds = 0.2\nsimulator = "mujoco"\n'
    search = '[search]\nalgorithm = "hill-climb"\nevaluations = 4\n'
    grid = '[grid]\ntask.file = ["body.toml", "../pkg/urdf/robot.urdf"]'
    result = api.study(write(task + search + grid, "study/study.toml"), tmp_path / "out", workers=1)
    assert (result.finished, len(rows(tmp_path / "out"))) == (2, 2)
