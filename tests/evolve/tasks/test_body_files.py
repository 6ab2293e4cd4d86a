"""Body files: where parts end up, how their motors behave, and how mistakes are named."""

import math
import re
from pathlib import Path

import mujoco
import numpy as np
import pytest

from evoflash.common.errors import InputError
from evoflash.evolve.tasks.mujoco.parts.data_sheets import PRESETS
from evoflash.evolve.tasks.mujoco.parts.reading import read_body
from evoflash.evolve.tasks.mujoco.source import compile_spec, lists_all_sensors, load_spec

ROOT = Path(__file__).parents[3]
CORE = 'servo = "MG996R"\n[parts.core]\nkind = "core"\nsize = [0.2, 0.1, 0.04]\nmass = 0.3\n'
ROD = {"length": 0.06, "diameter": 0.02, "mass": 0.03}


def part(name, kind="hinge", **keys):
    usual = {"hinge": ROD | {"axis": "yaw"}, "passive": ROD | {"axis": "pitch"}, "brick": ROD}.get(kind, {})
    table = {"kind": kind, "on": "core.left"} | usual | keys
    values = {
        key: str(value).lower() if isinstance(value, bool) else repr(value) for key, value in table.items()
    }
    return f"[parts.{name}]\n" + "".join(
        f"{key} = {values[key]}\n" for key in table if table[key] is not None
    )


def example(name):
    return (ROOT / "examples" / name / "body.toml").read_text()


@pytest.fixture
def build(tmp_path):
    def compiled(text):
        (tmp_path / "body.toml").write_text(text)
        model = compile_spec(load_spec(tmp_path / "body.toml"), "body.toml")
        data = mujoco.MjData(model)
        mujoco.mj_forward(model, data)
        return model, data

    return compiled


def place(data, name):
    return data.geom(name).xpos - data.geom("core").xpos


def actuators(model):
    return [model.actuator(index).name for index in range(model.nactuator)]


def own_contacts(model, data):
    return [pair for pair in data.contact.geom.tolist() if model.geom_bodyid[pair].all()]


@pytest.mark.parametrize(("name", "driven"), [("spider", 8), ("snake", 8), ("hexapod", 18), ("rover", 2)])
def test_an_example_starts_on_the_floor_and_stays_as_written(build, name, driven):
    model, data = build(example(name))
    gaps = [mujoco.mj_geomDistance(model, data, 0, geom, 1, None) for geom in range(1, model.ngeom)]
    assert 0 < min(gaps) < 1e-4
    mujoco.mj_step(model, data, 400)
    assert (model.nactuator, own_contacts(model, data)) == (driven, [])
    assert data.qpos == pytest.approx(model.qpos0, abs=0.05)
    assert np.abs(data.qvel).max() < 0.01
    assert lists_all_sensors(model)


@pytest.mark.parametrize("name", ["spider", "snake", "hexapod"])
def test_no_servo_of_an_example_makes_a_hit_on_its_own(build, name):
    model, data = build(example(name))
    for joint in range(1, model.njnt):
        for end in model.jnt_range[joint]:
            data.qpos = model.qpos0
            data.qpos[model.jnt_qposadr[joint]] = end
            mujoco.mj_forward(model, data)
            assert own_contacts(model, data) == []


def test_the_manuals_bodies_load(build):
    page = (ROOT / "docs/reference/body-file.md").read_text()
    bodies = [text for text in re.findall(r"```toml\n(.*?)```", page, re.DOTALL) if '"core"\nsize' in text]
    assert bodies
    assert all(build(text)[0].nactuator for text in bodies)


@pytest.mark.parametrize(
    ("keys", "centre"),
    [
        ({"on": "core"}, (0.14, 0, 0)),
        ({"on": "core.back"}, (-0.14, 0, 0)),
        ({"on": "core.left"}, (0, 0.09, 0)),
        ({"on": "core.right"}, (0, -0.09, 0)),
        ({"on": "core.top"}, (0, 0, 0.06)),
        ({"on": "core.bottom"}, (0, 0, -0.06)),
        ({"shift": [0.05, 0, -0.01]}, (0.05, 0.09, -0.01)),
        ({"turn": 90}, (-0.03, 0.06, 0)),
        ({"tilt": 30}, (0, 0.06 + 0.03 * math.sqrt(0.75), -0.015)),
    ],
)
def test_a_part_lies_where_its_face_and_angles_say(build, keys, centre):
    assert place(build(CORE + part("arm", "brick", **keys))[1], "arm") == pytest.approx(centre, abs=1e-9)


def test_roll_turns_the_faces_of_a_part(build):
    text = (
        CORE
        + part("arm", "brick", on="core", roll=90)
        + part("tip", "foot", on="arm.left", diameter=0.01, mass=0.001)
    )
    assert place(build(text)[1], "tip") == pytest.approx((0.14, 0, 0.01), abs=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_mirrored_limbs_are_mirror_images_at_any_joint_angles(build, seed):
    random, text = np.random.default_rng(seed), CORE
    for name, on in (("a", "core.right"), ("b", "a"), ("c", f"b.{random.choice(['left', 'top', 'front'])}")):
        angles = {key: int(random.integers(-25, 25)) for key in ("turn", "tilt", "roll")}
        axis, shift = str(random.choice(["yaw", "pitch", "roll"])), random.uniform(0, 0.004, 3).tolist()
        text += part(name, on=on, axis=axis, shift=shift, mirror=name == "a", **angles)
    model, data = build(text + part("d", "brick", on="c.left", length=0.02))
    for name in "abc":
        data.joint(f"{name}_left").qpos = data.joint(f"{name}_right").qpos = random.uniform(-1, 1)
    mujoco.mj_kinematics(model, data)
    assert place(data, "a_left")[1] > 0
    for name in "abcd":
        assert place(data, f"{name}_left") == pytest.approx(
            place(data, f"{name}_right") * [1, -1, 1], abs=1e-9
        )


def test_copies_are_numbered_and_carry_their_own_parts(build):
    model, data = build(
        CORE
        + part("tail", "brick", on="spine")  # before the part that it sits on
        + part("spine", on="core.back", repeat=2, axis=["yaw", "pitch"])
        + part("leg", on="spine.left", mirror=True)
        + part("claw", on="leg_1_left")
    )
    assert actuators(model) == [
        *("spine_0", "spine_1", "leg_1_left", "claw_1_left", "leg_1_right", "leg_0_left", "leg_0_right")
    ]
    assert np.abs(data.xaxis[1:3]) == pytest.approx(np.array([[0, 0, 1], [0, 1, 0]]))
    assert place(data, "tail") == pytest.approx((-0.26, 0, 0))
    assert place(data, "leg_0_left")[1] > 0  # the robot's left, though the spine points backwards


def test_a_body_is_a_plain_value():
    first, second = (read_body(ROOT / "examples/hexapod/body.toml") for _ in range(2))
    assert len({first, second}) == 1


@pytest.mark.parametrize("sheet", ["torque_kg_cm = 5\nseconds_per_60 = 0.2", "torque_n_m = 0.4903\nrpm = 50"])
def test_a_servo_has_the_torque_and_speed_of_its_data_sheet(build, sheet):
    arm = part("arm", on="core.top", axis="roll", servo="mine", range=170)
    model, data = build(f"{CORE}{arm}[motors.mine]\n{sheet}")
    data.ctrl[0] = 2.9
    mujoco.mj_step(model, data, 60)
    assert data.actuator_force[0] == pytest.approx(0.4903, rel=1e-3)
    assert data.joint("arm").qvel[0] == pytest.approx(math.radians(60) / 0.2, rel=0.01)


@pytest.mark.parametrize("servo", PRESETS)
def test_every_preset_reaches_its_target_and_comes_to_rest(build, servo):
    model, data = build(CORE + part("arm", on="core.top", axis="roll", servo=servo.lower(), mass=0.001))
    data.ctrl[0] = 0.5
    mujoco.mj_step(model, data, 200)
    assert (data.joint("arm").qpos[0], data.joint("arm").qvel[0]) == pytest.approx((0.5, 0), abs=2e-3)


def test_both_wheels_drive_forwards_at_the_commanded_speed(build):
    model, data = build(example("rover"))
    data.ctrl[:] = 10
    mujoco.mj_step(model, data, 400)
    assert data.qvel[:2] == pytest.approx((10 * 0.065 / 2, 0), abs=0.02)
    assert data.sensor("wheel_right_speed").data[0] == pytest.approx(10, rel=0.06)


def test_a_passive_joint_sags_as_far_as_its_spring_lets_it(build):
    model, data = build(CORE + part("tail", "passive", spring=0.2, damping=0.01))
    mujoco.mj_step(model, data, 400)
    assert model.nactuator == 0
    assert data.joint("tail").qpos[0] == pytest.approx(0.03 * 9.81 * 0.03 / 0.2, rel=0.02)


def test_only_parts_that_report_get_sensors(build):
    model, _ = build(
        f"{CORE}imu = true\n"
        + part("hobby")
        + part("bus", on="core.right", servo="STS3215")
        + part("tapped", on="core.front", feedback=True)
        + part("unread", on="core.back", servo="XL330", feedback=False)
    )
    assert [model.sensor(own).name for own in range(model.nsensor)] == [
        "gyro",
        "accel",
        "bus_angle",
        "tapped_angle",
    ]


def test_limbs_hit_each_other_but_a_hip_of_two_servos_does_not_hit_the_core(build):
    hips = part("hip", shift=[[0.02, 0, 0], [-0.02, 0, 0]], length=0.005, range=90)
    model, data = build(CORE + hips + part("leg", on="hip", axis="pitch"))
    data.joint("hip_1").qpos = 1.7
    mujoco.mj_forward(model, data)
    assert mujoco.mj_geomDistance(model, data, model.geom("core").id, model.geom("leg_1").id, 1, None) < 0
    assert own_contacts(model, data) == []
    data.joint("hip_1").qpos = -0.8
    mujoco.mj_forward(model, data)
    assert own_contacts(model, data)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (part("a", on="core.lft"), r"parts\.a\.on: there is no face 'lft'; did you mean 'left'"),
        (part("a", on="cor.left"), r"parts\.a\.on: there is no part 'cor'; did you mean 'core'"),
        (part("a", on="b") + part("b", on="c"), r"parts\.b\.on: there is no part 'c'"),
        (part("a", mirror=True) + part("b", on="a_2"), r"parts\.b\.on: there is no part 'a_2'"),
        (part("a", on="b") + part("b", on="a"), "circle.*: a on b on a"),
        (part("a", on="a"), "circle.*: a on a"),
        (part("a") + part("b"), r"parts\.b: the face core\.left is taken by a"),
        (part("a", on="core", mirror=True), r"parts\.a \(a_right\): the face core\.front is taken by a_left"),
        (
            part("a") + part("b", on="a.back"),
            r"parts\.b: the face a\.back is taken, since a is mounted by it",
        ),
        (part("a") + part("a"), "not valid TOML.*twice.*line 13"),
        (part("a", repeat=2) + part("a_1", on="core"), r"parts\.a_1: that name is taken by parts\.a \(a_1\)"),
        (part("a") + part("b", shift=[0.015, 0, 0]), r"parts\.b overlaps a by 5\.0 mm"),
        (part("a", "brick") + part("b", "brick", on="a", turn=175, length=0.09), r"parts\.b overlaps core"),
        (part("a", length=60), r"parts\.a\.length: lengths are in metres.*for 60 mm write 0\.06"),
        (part("a", shift=[1, 0, 0]), r"parts\.a: its shift takes it off core\.left"),
        (part("a", mass=30), r"parts\.a: 30 kg .* denser than lead.*write 0\.03"),
        (part("a", length=1.5, diameter=1), r"parts\.a: 0\.03 kg .* lighter than any foam"),
        (part("a", range=0.8), r"parts\.a\.range: angles are in degrees"),
        (part("a", range=[10, 90]), r"parts\.a\.range: .* around 0"),
        (part("a", "hing"), r"parts\.a\.kind: there is no kind 'hing'; did you mean 'hinge'"),
        (part("a", lenght=1), r"unknown key parts\.a\.lenght; did you mean 'length'"),
        (part("a", axis="z"), r"parts\.a\.axis: should be 'roll', 'pitch' or 'yaw'"),
        (part("a", diameter=None), r"parts\.a: give either size"),
        (part("a", turn=[1, 2], tilt=[1, 2, 3]), r"parts\.a\.turn has 2 values"),
        (part("a", servo="MG9"), r"parts\.a\.servo: 'MG9' is not known.*MG90S"),
        (part("a", "wheel", diameter=0.06, width=0.01, mass=0.02), r"parts\.a\.motor is missing"),
        ("[motors.m]\nrpm = 60", r"motors\.m: give either torque_kg_cm or torque_n_m"),
        (part('"a b"'), "'a b' cannot name a part"),
        (CORE.partition("\n")[2].replace("parts.core", "parts.b"), "core and b both have it"),
        ("imu = true\n" + part("a", imu=True), r"parts\.a\.imu: a body has one IMU"),
        (part("a", repeat=65), "65 driven joints, and the limit is 64"),
        (part("a", "brick", repeat=200, mirror=True), "limit of 256 parts"),
    ],
    ids=lambda value: "" if "\n" in value else value[:30],
)
def test_a_mistake_is_named_with_its_place(build, text, message):
    with pytest.raises(InputError, match=rf"body\.toml.*{message}"):
        build(CORE + text)


def test_servos_that_cannot_hold_the_pose_are_refused_and_strained_ones_noted(build, caplog):
    def spider(torque):
        return (
            example("spider").replace("MG996R", "small")
            + f"[motors.small]\ntorque_kg_cm = {torque}\nrpm = 60"
        )

    with pytest.raises(InputError, match=r"parts\.knee \(knee_\d\): its servo is too weak") as refusal:
        build(spider(0.5))
    needed = float(re.search(r"takes (\S+) kg cm", str(refusal.value))[1])
    assert 0.5 < needed < 0.86 / 4 * 9  # a quarter of the weight, 9 cm out; friction carries some of it
    build(spider(3 * needed))
    assert not caplog.text
    build(spider(1.5 * needed))
    assert "little left to walk with" in caplog.text
