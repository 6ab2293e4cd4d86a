"""A model under one central controller: its channels, and how its episodes end."""

import math
from pathlib import Path

import numpy as np
import pytest

from evoflash import api
from evoflash.common.errors import InputError
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.run.evolution import Evolution

from support.bodies import EXAMPLES, NO_VARIATION, SPIDER, crawler, driven, evolution_of, robot_of, tables

IMU = [f"{kind}_{axis}" for kind in ("gyro", "accel") for axis in "xyz"]
TAIL = '<body pos="0.08 0 0"><joint name="tail" axis="0 1 0" range="-1 1"/><geom pos="0.02 0 0" size="0.01"/></body>'
SENSORS = """<sensor><framequat name="pose" objtype="site" objname="middle"/><gyro name="spin" site="middle"/>
    <velocimeter name="odometer" site="middle" cutoff="2"/></sensor>"""


def spans(channels):
    return {
        own.name: (*(round(raw * own.scale + own.offset, 3) for raw in own.range), own.unit)
        for own in channels
    }


def test_a_steered_body_has_its_commands_its_own_sensors_and_its_joints():
    robot = robot_of(goal="steer", top_speed=0.3, top_turn=2.0)
    assert list(spans(robot.sensors)) == ["command_speed", "command_turn", *IMU]
    assert spans(robot.sensors[:2]) == {"command_speed": (-0.3, 0.3, "m/s"), "command_turn": (-2, 2, "rad/s")}
    assert spans(robot.actuators)["hip_0"] == (-0.785, 0.785, "rad")
    assert (len(robot.actuators), robot.modules, robot.period) == (8, 1, 0.02)


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        ({}, ["waist_angle", "spin_x", "spin_y", "spin_z", "pose_w", "pose_x", "pose_y", "pose_z"]),
        ({"feedback": []}, ["pause"]),
        ({"feedback": ["angles"]}, ["waist_angle"]),
        ({"feedback": ["imu"]}, ["spin_x", "spin_y", "spin_z", *IMU[3:]]),
        ({"feedback": [], "sensors": [["odometer"]]}, ["odometer_x", "odometer_y", "odometer_z"]),
    ],
)
def test_feedback_gives_what_it_names_and_no_more(keys, names, tmp_path):
    assert list(spans(robot_of(crawler(tmp_path, rest=SENSORS), **keys).sensors)) == names


def test_an_imu_reads_gravity_and_an_angle_follows_its_servo(tmp_path):
    evolution = evolution_of(crawler(tmp_path), NO_VARIATION, feedback=["angles", "imu"], seconds=1.0)
    assert driven(evolution, lambda step: 0.0).readings[0] == pytest.approx(
        [0, 0, 0, 0, 0, 0, 9.81], abs=0.05
    )
    assert driven(evolution, lambda step: -0.3).readings[0, 0] == pytest.approx(-0.3, abs=0.02)


@pytest.mark.parametrize(
    ("joint", "actuator", "sensor", "control"),
    [
        ("", 'position ctrlrange="-.5 1"', ("waist_angle", -0.5, 1, "rad"), (-0.5, 1, "rad")),
        ('range="0 2"', "position", ("waist_angle", 0, 2, "rad"), (0, 2, "rad")),
        ("", 'velocity kv=".01" ctrlrange="-9 9"', ("waist_speed", -30, 30, "rad/s"), (-9, 9, "rad/s")),
        ('range="-1 1"', 'motor forcerange="-.2 .2"', ("waist_angle", -1, 1, "rad"), (-0.2, 0.2, "N m")),
        ('range="-1 1"', 'motor gear="3" ctrlrange="-1 1"', ("waist_angle", -1, 1, "rad"), (-1, 1, "")),
    ],
)
def test_ranges_and_units_follow_from_the_model(joint, actuator, sensor, control, tmp_path):
    robot = robot_of(crawler(tmp_path, joint, f'<{actuator} joint="waist"/>'))
    assert (spans(robot.sensors), spans(robot.actuators)) == ({sensor[0]: sensor[1:]}, {"waist": control})


def test_a_tendon_drives_its_joints_and_trains_in_mujoco(tmp_path):
    tendon = '<tendon><fixed name="curl"><joint joint="waist" coef="1"/><joint joint="tail" coef="1"/></fixed></tendon>'
    file = crawler(tmp_path, actuator='<position tendon="curl" ctrlrange="-1 1"/>', tail=TAIL, rest=tendon)
    result = api.evolve(tables(file, seconds=0.5, evaluations=8), tmp_path / "out")
    interface = result.controller.interface
    assert [own.name for own in (*interface.inputs, *interface.outputs)] == [
        "waist_angle",
        "tail_angle",
        "curl",
    ]
    assert result.fast_fitness is None
    assert result.notes == [
        "the run trains in MuJoCo, since the fast engine does not cover the tendon 'curl'"
    ]


def test_a_servo_rests_in_the_pose_of_the_keyframe(tmp_path):
    file = crawler(tmp_path, rest='<keyframe><key qpos="0 0 0.02 1 0 0 0 -0.5"/></keyframe>')
    (servo,) = robot_of(file).actuators
    assert servo.safe * servo.scale + servo.offset == pytest.approx(-0.5, abs=1e-3)


def test_a_chain_senses_a_passive_joint_and_a_wheel_within_one_turn(tmp_path):
    motor = '<velocity joint="waist" kv="0.5" ctrlrange="-9 9"/>'
    file = crawler(tmp_path, "", motor, TAIL)
    evolution = evolution_of(file, joints=[["waist", "tail"]], seconds=2.0)
    assert list(spans(evolution.robot.sensors).items()) == [
        ("position_0", (-3.142, 3.142, "rad")),
        ("position_1", (-1, 1, "rad")),
    ]
    assert evolution.robot.notes["control_0"] == "waist (rad/s)"
    episode = driven(evolution, lambda step: np.array([9.0, 0.0, 0.0]))
    angle, read = episode.states[0].data.qpos[7], episode.readings[0, 0]
    assert angle > 2 * math.pi
    assert abs(read) <= math.pi
    assert math.cos(read - angle) > 0.8  # it was read one step ago


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"feedback": ["angles"]}, "task.feedback: this body has no part that reports an angle"),
        ({"feedback": ["gps"]}, "task.feedback.0: should be 'angles' or 'imu'"),
        ({"goal": "stear"}, "task.goal: should be 'forward', 'turn' or 'steer'"),
        ({"sensors": ["giro"]}, "task.sensors: the model has no 'giro'.*gyro"),
        ({"top_speed": 0.0}, "task.top_speed: should be greater than 0"),
        ({"period": 0.012}, "must be a multiple of the timestep"),
        ({"control": "modular"}, "task.control: .* task.joints"),
        ({"goal": "steer", "joints": [["hip_0"]]}, "goal = 'steer' does not apply to a chain"),
    ],
)
def test_a_mistake_is_named(keys, cause):
    with pytest.raises(InputError, match=cause):
        robot_of(**keys)


def test_a_model_without_actuators_or_a_range_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no actuator that moves a joint"):
        robot_of(crawler(tmp_path, actuator=""))
    with pytest.raises(InputError, match="the actuator of 'waist' needs a ctrlrange"):
        robot_of(crawler(tmp_path, actuator='<motor joint="waist"/>'))


def test_a_limb_that_hits_the_body_ends_the_episode(tmp_path):
    whip = """<body pos="0.08 0 0"><joint name="tail" axis="0 0 1" range="-3.1 3.1"/>
        <geom name="whip" type="capsule" fromto="0 0 0 0.12 0 0" size="0.005" mass="0.01"/></body>"""
    file = crawler(tmp_path, actuator='<position joint="tail" kp="1"/>', tail=whip)
    evolution = evolution_of(file, NO_VARIATION, goal="steer")
    clear, struck = (driven(evolution, lambda step, most=most: min(step / 25, most)) for most in (1.5, 3.1))
    assert (clear.steps, struck.steps < 100) == (300, True)
    assert 0 < struck.fitness < 0.02 < clear.fitness


def test_pushes_and_slopes_move_a_body_and_are_refused_elsewhere():
    def moved(**reality):
        evolution = evolution_of(str(EXAMPLES / "rover/body.toml"), NO_VARIATION | reality, seconds=3.0)
        return np.hypot(*driven(evolution, lambda step: 0.0, key=4.0).states[0].data.qpos[:2])

    assert 4 * moved() < min(moved(push=1.0), moved(slope=20.0))
    with pytest.raises(InputError, match=r"reality\.push needs a MuJoCo body"):
        Evolution(load_experiment({"task": {"name": "double-pole"}, "reality": {"push": 1.0}}))


def test_the_defaults_vary_the_body_and_yield_to_the_user():
    default, own = (evolution_of(SPIDER, keys).experiment for keys in ({}, NO_VARIATION))
    assert default.family_name == "cpg"
    assert default.scenario.reality.vary_params.keys() == {"mass", "friction", "strength"}
    assert (default.scenario.reality.delay_jitter, own.scenario.reality.is_random) == (1, False)


def rewritten(file, *changes):
    text = Path(file).read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    Path(file).write_text(text)
    return file


@pytest.mark.parametrize("level", [-1, 1])
def test_the_least_height_counts_from_the_floor(level, tmp_path):
    moved = ('size="0 0 1"', f'size="0 0 1" pos="0 0 {level}"'), ('"0 0 0.02"', f'"0 0 {level + 0.02}"')
    file = rewritten(crawler(tmp_path), *moved)
    assert robot_of(file, min_height=0.01).rig.rules.least_height == pytest.approx(level + 0.01)
    with pytest.raises(InputError, match=r"starts at a height of 0\.02 m, below task\.min_height"):
        robot_of(file, min_height=0.5)


def test_a_body_that_is_dropped_from_high_up_has_a_least_height_too(tmp_path):
    file = rewritten(crawler(tmp_path), ('"0 0 0.02"', '"0 0 2"'))
    assert robot_of(file).rig.rules.least_height == pytest.approx(0.01, abs=0.002)


RAIL = '<joint type="slide" axis="1 0 0"/>'
PLANAR = f'{RAIL}<joint type="slide" axis="0 0 1"/><joint axis="0 1 0"/>'


@pytest.mark.parametrize(
    ("changes", "note"),
    [
        ([], None),
        ([("<freejoint/>", PLANAR)], "do not let it turn"),
        ([("<freejoint/>", f'{PLANAR}<joint axis="0 0 1"/>')], None),
        (
            [("<freejoint/>", f'{RAIL}<joint axis="0 0 1"/>'), ("0 0 0.02", "0 0 1")],
            "does not touch the floor",
        ),
        ([('kp="2"', 'kp="2" ctrlrange="-57 57"')], "a ctrlrange is in radians"),
        (
            [
                ('range="-1 1"', ""),
                ('position joint="waist" kp="2"', 'velocity joint="waist" kv="0.1"'),
                ("</actuator>", '</actuator><sensor><jointpos joint="waist"/></sensor>'),
            ],
            "no further than half a turn",
        ),
    ],
)
def test_a_likely_mistake_in_a_model_gets_a_note(changes, note, tmp_path, caplog):
    robot_of(rewritten(crawler(tmp_path), *changes), goal="steer")
    assert [note in message for message in caplog.messages] == ([True] if note else [])


def test_a_body_file_is_not_taken_for_an_experiment():
    with pytest.raises(InputError, match=r"this is a body file; name it as task\.file"):
        load_experiment(SPIDER)


def test_other_tops_than_the_controller_s_are_refused_with_the_channel():
    with pytest.raises(InputError, match=r"\(command_turn .*scale .* from the task's \(command_turn .*scale"):
        api.evaluate(EXAMPLES / "spider/controller.json", ["task.top_turn=0.5"])


def test_an_encoder_reads_all_the_speed_of_a_quick_motor(tmp_path):
    file = crawler(tmp_path, "", '<velocity joint="waist" kv="0.1" ctrlrange="-80 100"/>')
    assert spans(robot_of(file).sensors) == {"waist_speed": (-100, 100, "rad/s")}
